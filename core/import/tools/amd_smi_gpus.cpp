// SPDX-License-Identifier: GPL-3.0-or-later
// `amd-smi metric` and `amd-smi static`. The text has the keys of the JSON in capitals.
#include "discover/pci_function.h"
#include "import/embedded.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/gpu_facts.h"

#include <algorithm>

namespace lanemap {
namespace {

/// All ones stand for a figure that the chip does not give.
std::optional<std::uint64_t> amdCount(std::string_view value)
{
    const auto count = parseUnsigned(value.substr(0, value.find(' ')));
    return count == 0xffffU || count >= 0xffffffffU ? std::nullopt : count;
}

class AmdGpuScanner : public OutputScanner {
public:
    explicit AmdGpuScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

    void takeDocument(const EmbeddedJson& json)
    {
        using nlohmann::ordered_json;
        const ordered_json& list = json.value.contains("gpu_data") ? json.value.at("gpu_data") : json.value;
        for (const ordered_json& device : list.is_array() ? list : ordered_json::array({list})) {
            if (!device.contains("gpu"))
                continue;
            m_gpu = gpu(device.at("gpu").get<int>(), GpuVendor::Amd, json.first).id;
            for (const auto& [section, fields] : device.items()) {
                m_section = section;
                if (!fields.is_object())
                    continue;
                for (const auto& [key, field] : fields.items()) {
                    const ordered_json& value = field.contains("value") ? field.at("value") : field;
                    state(key, value.is_string() ? value.get<std::string>() : value.dump(), json.first);
                }
            }
        }
        if (json.cutOff)
            note(NoticeKind::Skipped, "The JSON is cut off; what came before the cut was read.", json.end - 1);
        close();
    }

private:
    static bool isKey(std::string_view label)
    {
        return !label.empty() && label != "ERROR" && label != "WARNING"
            && label.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
    }

    std::size_t take(std::size_t line, std::string_view text) override
    {
        const auto entry = splitLabelled(text);
        if (!entry || !isKey(entry->label))
            return 0;
        if (const auto number = entry->label == "GPU" ? parseInt(entry->value) : std::nullopt) {
            if (!isKey(splitLabelled(document()[line + 1]).value_or(LabelledValue()).label))
                return 0;
            if (isOpen() && machine().findNode(gpuId(*number)))
                close();
            m_gpu = gpu(*number, GpuVendor::Amd, line).id;
            m_section.clear();
        } else if (m_gpu.empty() || line > m_lastLine + longestList) {
            return 0;
        } else if (entry->value.empty()) {
            m_section = toLower(entry->label);
        } else if (!document().endsWithin(line)) {
            state(toLower(entry->label), entry->value, line);
        }
        m_lastLine = line;
        return 1;
    }

    void state(std::string_view key, std::string_view value, std::size_t line)
    {
        if (value == "N/A")
            return;
        const Source source = document().sourceAt(line);
        if (m_section == "pcie" || m_section == "bus")
            stateOfLink(key, value, source);
        Node& node = *machine().findNode(m_gpu);
        const auto count = amdCount(value);
        if (key == "bdf") {
            node.pci = parsePciAddress(value);
        } else if (key == "market_name" && !value.starts_with("0x")) {
            node.model = value;
        } else if (const auto id = parseUnsigned(value, 16); key == "device_id" && id && *id <= 0xffff) {
            node.pciId = PciId{pci_vendor::ati, static_cast<std::uint16_t>(*id)};
        } else if (key == "product_serial") {
            node.facts.set(fact::serial, std::string(value), source);
        } else if (key == "total_uncorrectable_count" && count > 0U) {
            node.facts.set(fact::uncorrectableErrors, static_cast<std::int64_t>(*count), source);
        } else if (key == "uncorrectable_count" && m_section == "xgmi_wafl" && count > 0U) {
            node.errors["xgmi"] = *count;
        } else if (key == "xgmi_err" && contains(value, "ERROR") && !contains(value, "NO_ERROR")) {
            node.errors.emplace("xgmi", 1);
        } else if (key.ends_with("_violation_status") && value == "ACTIVE") {
            node.facts.set(key.starts_with("ppt") ? fact::powerCapped : fact::thermalSlowdown, true, source);
        } else if (key == "version" && m_section == "driver") {
            machine().software["amdgpu"] = value;
        } else if (key == "node" && m_section == "numa" && count < importedDeviceLimit && count) {
            const NodeId numa = numaNode(static_cast<int>(*count), line);
            machine().findNode(m_gpu)->numa = numa;
        }
    }

    /// The static maxima are those of the link inside the card, x16 even on a card of eight lanes. The catalogue knows
    /// better.
    void stateOfLink(std::string_view key, std::string_view value, const Source& source)
    {
        constexpr std::uint64_t widest = 32;
        const auto count = amdCount(value);
        if ((key == "width" || key == "current_width") && count > 0U && *count <= widest) {
            ensureOwnLink(machine(), m_gpu, source).mode.width = static_cast<int>(*count);
        } else if (key == "speed" || key == "current_speed") {
            std::string speed(value);
            std::ranges::replace(speed, ',', '.');
            if (const auto generation = generationOfSpeed(speed))
                ensureOwnLink(machine(), m_gpu, source).mode.generation = generation;
        } else if (key == "replay_count" && count) {
            ensureOwnLink(machine(), m_gpu, source).errors["pcie_replay"] = *count;
        }
    }

    void complete() override { m_gpu = {}; }

    /// Lines without a key, as of the cache's properties, can stand between two that have one.
    static constexpr std::size_t longestList = 12;

    NodeId m_gpu;
    std::string m_section;
    std::size_t m_lastLine = 0;
};

} // namespace

std::vector<ReaderOutput> readAmdSmiGpus(Document& document)
{
    AmdGpuScanner scanner(document);
    std::size_t from = 0;
    while (const auto json = takeJson(document, from,
                                      {"\"market_name\"", "\"max_pcie_width\"", "\"l0_to_recovery_count\"",
                                       "\"total_uncorrectable_count\""})) {
        scanner.takeDocument(*json);
        from = json->end;
    }
    std::vector<ReaderOutput> readings = scanner.readings();
    std::ranges::move(scanner.scan({"GPU: "}), std::back_inserter(readings));
    return readings;
}

} // namespace lanemap
