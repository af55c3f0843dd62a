// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/adapter_boards.h"

#include "hardware/catalogue.h"
#include "model/json_codec.h"
#include "model/port_facts.h"
#include "model/resources.h"

#include <nlohmann/json.hpp>

#include <map>

namespace lanemap {
namespace {

std::map<std::string, AdapterBoard> readAdapterBoards()
{
    const Json file = parseJson(embeddedResources().at("adapters.json"));
    std::map<std::string, AdapterBoard> boards;
    for (const Json& entry : file.at("boards")) {
        for (const Json& id : entry.at("ids")) {
            boards[id.get<std::string>()]
                = {entry.at("name").get<std::string>(), Rate::fromGigabits(entry.at("port_gigabits").get<double>()),
                   entry.at("lanes").get<int>(), entry.value("manages_switches", false)};
        }
    }
    return boards;
}

} // namespace

const AdapterBoard* boardOf(const Node& hca)
{
    const auto id = hca.facts.get(fact::boardId);
    if (!id)
        return nullptr;
    static const auto boards = readAdapterBoards();
    const auto found = boards.find(*id);
    return found == boards.end() ? nullptr : &found->second;
}

bool managesSwitches(const Node& hca)
{
    const AdapterBoard* board = boardOf(hca);
    return hca.facts.holds(fact::managesSwitches) || (board && board->managesSwitches);
}

std::optional<Rate> chipPortRate(const Node& hca)
{
    const DeviceModel* model = modelOf(hca);
    return model ? model->portRate : std::nullopt;
}

} // namespace lanemap
