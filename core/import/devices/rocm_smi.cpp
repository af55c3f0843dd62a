// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/devices/amd_scanner.h"
#include "import/devices/devices.h"
#include "import/embedded.h"
#include "import/fields.h"
#include "model/fact_keys.h"

namespace lanemap {
namespace {

class RocmSmiScanner : public AmdTopologyScanner {
public:
    using AmdTopologyScanner::AmdTopologyScanner;

    void takeDocument(const EmbeddedJson& json)
    {
        if (!json.value.is_object())
            return;
        std::size_t line = json.first;
        const auto lineOf = [&](const std::string& key) {
            while (line + 1 < json.end && !contains(document()[line], '"' + key + '"'))
                ++line;
            return line;
        };
        reading(line);
        for (const auto& [section, fields] : json.value.items()) {
            const auto card = numberAfterPrefix(section, "card");
            if (card)
                gpu(*card, GpuVendor::Amd, lineOf(section));
            for (const auto& [key, value] : fields.items()) {
                if (value.is_string() && card)
                    stateField(*card, key, value.get<std::string>(), lineOf(key));
                else if (value.is_string())
                    stateSystemField(key, value.get<std::string>(), lineOf(key));
            }
        }
        if (json.cutOff)
            note(NoticeKind::Skipped, "The JSON is cut off; what came before the cut was read.", json.end - 1);
        close();
    }

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("==") || (text.starts_with("= ") && text.ends_with(" =")))
            return takeTitle(line, text);
        if (const auto number = text.starts_with("GPU[") ? numberAfter(text, "[") : std::nullopt) {
            const auto field = splitLabelled(textAfterMarker(text, ":").value_or(""));
            // It prints its own errors in the same form. A metric that a chip lacks is none.
            if (containsAny(text, {"ERROR", "Unable to", "Failed to", "RSMI_STATUS"})
                && !contains(toLower(text), "not support") && !contains(text, "NOT_SUPPORTED"))
                return 0;
            if (field && !document().endsWithin(line))
                stateField(*number, field->label, field->value, line);
            return 1;
        }
        if (m_inLog && text.starts_with("Driver version:"))
            stateSystemField("Driver version", textAfterMarker(text, ":").value_or(""), line);
        return (m_inLog && text.starts_with("Driver version:"))
                || startsWithAny(text, {"Format: min-max", "\"0-0\" min-max"})
            ? 1
            : 0;
    }

    std::size_t takeTitle(std::size_t line, std::string_view text)
    {
        if (containsAny(text, {"ROCm System Management Interface", "End of ROCm SMI Log"})) {
            m_inLog = !contains(text, "End of");
            return 1;
        }
        const Table table = tableNamed(text);
        const auto label = [](std::string_view word) { return numberAfterPrefix(word, "GPU"); };
        const auto matrix = table == Table::Other ? std::nullopt : readTextMatrix(document(), line + 1, {label});
        if (!matrix)
            return m_inLog || contains(text, "Numa Nodes") ? 1 : 0;
        startTable(table);
        stateMatrix(table, *matrix, line);
        return matrix->end - line;
    }

    void stateSystemField(std::string_view key, std::string_view value, std::size_t line)
    {
        const auto from = numberAfter(key, "devices");
        const auto to = numberAfter(key, " and ");
        if (from && to)
            stateCell(tableNamed(key), *from, *to, value, line);
        else if (key == "Driver version")
            reading(line).snapshot.machine.software["amdgpu"] = value;
    }

    /// The keys' case and wording change from version to version.
    void stateField(int number, std::string_view spelling, std::string_view value, std::size_t line)
    {
        const std::string key = toLower(spelling);
        const Source source = document().sourceAt(line);
        gpu(number, GpuVendor::Amd, line);
        if (value.empty() || value == "N/A")
            return;
        if (containsAny(key, {"numa node", "numa affinity"})) {
            // The affinity is the kernel's word, and -1 or 4294967295 where it has none.
            const auto index = parseInt(value);
            if (index >= 0 && (contains(key, "affinity") || gpu(number, GpuVendor::Amd, line).numa.empty())) {
                const NodeId numa = numaNode(*index, line);
                gpu(number, GpuVendor::Amd, line).numa = numa;
            }
            return;
        }
        Node& node = gpu(number, GpuVendor::Amd, line);
        const auto count = parseUnsigned(value);
        if (key == "pci bus") {
            node.pci = parsePciAddress(value);
        } else if ((key == "card series" || key == "device name") && !value.starts_with("0x")) {
            node.model = value;
        } else if (key == "gpu id" || key == "device id") {
            constexpr std::uint16_t amd = 0x1002;
            if (const auto device = parseUnsigned(value, 16); device && *device <= 0xffff)
                node.pciId = PciId{amd, static_cast<std::uint16_t>(*device)};
        } else if (key == "serial number" && value != "0") {
            node.facts.set(fact::serial, std::string(value), source);
        } else if (key == "vbios version") {
            node.facts.set(fact::firmware, std::string(value), source);
        } else if (key == "pcie replay count" && count) {
            node.errors["pcie_replay"] = *count;
        } else if (key == "vram total memory (b)" && count) {
            node.facts.set(fact::memoryBytes, static_cast<std::int64_t>(*count), source);
        } else if (key == "gpu use (%)" && count) {
            node.facts.set(fact::utilisation, static_cast<std::int64_t>(*count), source);
        }
    }

    bool m_inLog = false;
};

} // namespace

std::vector<ReaderOutput> readRocmSmiText(Document& document)
{
    return RocmSmiScanner(document).scan(
        {"ROCm System Management", "between two GPUs", "(Topology) Numa", "= Bandwidth ="});
}

std::vector<ReaderOutput> readRocmSmiJson(Document& document)
{
    RocmSmiScanner scanner(document);
    std::size_t from = 0;
    while (const auto json = takeJson(document, from, {"\"card0\"", "\"card1\"", "between DRM devices"})) {
        scanner.takeDocument(*json);
        from = json->end;
    }
    return scanner.readings();
}

} // namespace lanemap
