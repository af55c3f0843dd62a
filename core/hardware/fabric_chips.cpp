// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/fabric_chips.h"

#include "hardware/catalogue.h"
#include "model/json_codec.h"
#include "model/resources.h"
#include "model/text.h"

#include <nlohmann/json.hpp>

#include <map>

namespace lanemap {
namespace {

LaneSpeed speedOfFourLanes(Rate portRate)
{
    // Up to FDR the catalogue gives the signalling rate, which is a little more than the data.
    LaneSpeed fastest = LaneSpeed::Sdr;
    for (const LaneSpeed speed : valuesOf<LaneSpeed>()) {
        if (laneRateOf(speed) * 4 <= portRate * 1.01)
            fastest = speed;
    }
    return fastest == LaneSpeed::Fdr10 ? LaneSpeed::Qdr : fastest;
}

std::map<int, FabricChip> readFabricChips()
{
    constexpr std::uint16_t mellanox = 0x15b3;
    std::map<int, FabricChip> chips;
    for (const DeviceModel* model : catalogue().models()) {
        for (const PciId id : model->ids) {
            if (model->kind == NodeKind::Hca && model->portRate && id.vendor == mellanox)
                chips.emplace(id.device, FabricChip{model->name, speedOfFourLanes(*model->portRate)});
        }
    }
    const Json file = parseJson(embeddedResources().at("infiniband.json"));
    for (const Json& entry : file.at("switches")) {
        for (const Json& id : entry.at("ids")) {
            chips[static_cast<int>(parseUnsigned(id.get<std::string>(), 16).value())]
                = {entry.at("name").get<std::string>(),
                   parseEnum<LaneSpeed>(entry.at("speed").get<std::string>()).value()};
        }
    }
    return chips;
}

} // namespace

std::optional<FabricChip> fabricChipOf(int deviceId)
{
    static const auto chips = readFabricChips();
    const auto found = chips.find(deviceId);
    return found == chips.end() ? std::nullopt : std::optional(found->second);
}

} // namespace lanemap
