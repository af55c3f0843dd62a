// SPDX-License-Identifier: GPL-3.0-or-later
// mlxlink and mstlink, of a network port or of the adapter's PCIe link.
#include "import/devices/devices.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/tool_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

/// "IB-NDR" is the rate of one lane, and "100G" or "100GbE" of all together.
std::optional<Rate> mlxlinkRate(std::string_view speed, std::optional<int> width)
{
    constexpr auto lanes = std::to_array<std::pair<std::string_view, double>>({{"IB-SDR", 2.5},
                                                                               {"IB-DDR", 5},
                                                                               {"IB-QDR", 10},
                                                                               {"IB-FDR10", 10},
                                                                               {"IB-FDR", 14},
                                                                               {"IB-EDR", 25},
                                                                               {"IB-HDR", 50},
                                                                               {"IB-NDR", 100},
                                                                               {"IB-XDR", 200}});
    for (const auto& [name, gigabits] : lanes) {
        if (speed == name && width)
            return Rate::fromGigabits(gigabits * *width);
    }
    const auto gigabits = contains(speed, "G") ? parseReading(speed.substr(0, speed.find('G'))) : std::nullopt;
    return gigabits ? std::optional(Rate::fromGigabits(*gigabits)) : std::nullopt;
}

class MlxlinkScanner : public OutputScanner {
public:
    explicit MlxlinkScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        const std::string_view below = trim(document()[line + 1]);
        const bool underlined = below.size() > 4 && below.find_first_not_of('-') == std::string_view::npos;
        const auto entry = contains(text, " :") ? splitLabelled(text) : std::nullopt;
        const std::string_view name = entry ? entry->label : text;
        const bool near = !m_hca.empty() && line <= m_lastLine + 3;
        // grep may leave any of these as the first line. One that comes again is another adapter's.
        if (isTelling(name, entry.has_value())) {
            if (!near || m_seen.contains(name) || contains(name, "Operational"))
                startAdapter(line);
            m_seen.insert(name);
        } else if (!near || (!entry && !underlined)) {
            overhearName(line, text);
            return 0;
        }
        if (entry)
            state(line, *entry);
        m_lastLine = line + (underlined && !entry ? 1 : 0);
        return m_lastLine + 1 - line;
    }

    static bool isTelling(std::string_view name, bool isLabel)
    {
        if (isLabel)
            return name == "Symbol BER" || name == "Effective Physical BER" || name == "Raw Physical BER"
                || name == "Status Opcode";
        return name == "Operational Info" || name == "PCIe Operational (Enabled) Info" || name == "Troubleshooting Info"
            || name == "Physical Counters and BER Info";
    }

    /// The output never names its device, so a loop echoes the name above it.
    void overhearName(std::size_t line, std::string_view text)
    {
        if (!contains(text, "mlx5_") || document().isCommand(line))
            return;
        for (const std::string_view word : splitWords(text)) {
            const std::string_view name = word.substr(0, word.find_last_not_of(":,") + 1);
            if (numberAfterPrefix(name, "mlx5_") || numberAfterPrefix(name, "mlx5_bond_")) {
                endAdapter();
                m_echo = {name, line};
            }
        }
    }

    void startAdapter(std::size_t line)
    {
        constexpr std::size_t farthestEcho = 6;
        endAdapter();
        const PastedCommand* command = document().commandAt(line);
        command = command && containsAny(command->text, {"mlxlink", "mstlink"}) ? command : nullptr;
        std::string name = command && command != m_command ? command->option({"-d", "--device"}).value_or("") : "";
        if (const auto [echoed, at] = std::exchange(m_echo, {});
            !echoed.empty() && line <= at + farthestEcho && !(command && command->line > at))
            name = echoed;
        m_command = command;
        m_port = command ? parseInt(command->option({"-p", "--port"}).value_or("")).value_or(1) : 1;
        const bool verbs = name.starts_with("mlx") && !contains(name, "$");
        if (verbs && isOpen() && machine().findNode(NodeId(name)))
            close();
        const std::size_t count = reading(line).snapshot.machine.nodes().size();
        Node& hca = adapter(verbs ? name : fmt::format("hca{}", count), line);
        hca.pci = parsePciAddress(name);
        m_hca = hca.id;
    }

    void state(std::size_t line, const LabelledValue& entry)
    {
        const auto& [label, value] = entry;
        if (value == "N/A" || document().endsWithin(line) || m_foreign)
            return;
        const Source source = document().sourceAt(line);
        if (label.starts_with("Link Speed Active") || label.starts_with("Link Width Active")) {
            stateOfPcie(label, value, source);
            return;
        }
        Node& hca = *machine().findNode(m_hca);
        const auto port = [&]() -> Port& { return ensurePort(hca, m_port, source); };
        const auto figure = parseFigure(value);
        // It writes 15E-255 for no error at all.
        constexpr double leastCountable = 1e-30;
        if (label == "State") {
            port().state = value == "Active" ? PortState::Active : PortState::Down;
            port().physicalState
                = value == "Active" ? "LinkUp" : physicalStateIn(toLower(value) + (value == "Disable" ? "d" : ""));
        } else if (label == "Physical state" && value.starts_with("ETH_")) {
            port().layer = LinkLayer::Ethernet;
        } else if (label == "Speed") {
            m_speed = value;
            m_foreign = value.starts_with("NV");
            port().layer = value.starts_with("IB-") ? LinkLayer::InfiniBand : LinkLayer::Ethernet;
        } else if (label == "Width" && port().state == PortState::Active && numberAfter(value, "") > 0) {
            port().width = numberAfter(value, "");
            port().rate = mlxlinkRate(m_speed, port().width);
        } else if (label == "Recommendation" && !value.starts_with("No issue was observed")) {
            hca.facts.set(fact::linkAdvice, std::string(value), source);
        } else if (label == "Raw Physical BER" && figure > leastCountable) {
            hca.facts.set(fact::rawBitErrorRate, *figure, source);
        } else if (label == "Symbol BER" || (label == "Effective Physical BER" && !m_hasSymbolRate)) {
            // Where a link also sends again what it could not correct, only the symbol rate tells what is lost.
            m_hasSymbolRate = label == "Symbol BER";
            hca.facts.entries().erase(fact::bitErrorRate.name);
            if (figure > leastCountable)
                hca.facts.set(fact::bitErrorRate, *figure, source);
        } else if (label == "Link Down Counter" || label == "Link Error Recovery Counter") {
            if (const auto count = parseUnsigned(value))
                port().errors[contains(label, "Down") ? "link_downed" : "link_error_recovery"] = *count;
        } else if (label == "Firmware Version") {
            hca.facts.set(fact::firmware, std::string(value), source);
        }
    }

    /// "16G-Gen 4 (32G-Gen 5)" or "8X (16X)": as it runs, and at most.
    void stateOfPcie(std::string_view label, std::string_view value, const Source& source)
    {
        const bool speed = contains(label, "Speed");
        const auto figureIn = [&](std::string_view part) {
            const auto figure = numberAfter(part, speed ? "Gen" : "");
            return figure > 0 && figure <= (speed ? 7 : 32) ? figure : std::nullopt;
        };
        Link& link = ensureOwnLink(machine(), m_hca, source);
        (speed ? link.mode.generation : link.mode.width) = figureIn(value.substr(0, value.find('(')));
        (speed ? link.maxB.generation : link.maxB.width) = figureIn(textAfterMarker(value, "(").value_or(""));
    }

    void endAdapter()
    {
        if (m_foreign) {
            machine().removeNodesIf([&](const Node& node) { return node.id == m_hca; });
            note(NoticeKind::Skipped, "mlxlink's view of an NVLink port is not read.", m_lastLine);
        }
        m_hca = {};
        m_speed = {};
        m_seen.clear();
        m_foreign = m_hasSymbolRate = false;
    }

    void complete() override { endAdapter(); }

    NodeId m_hca;
    int m_port = 1;
    const PastedCommand* m_command = nullptr;        ///< of the output before, whose device the next cannot share
    std::pair<std::string_view, std::size_t> m_echo; ///< the last name that stood by itself, and its line
    std::set<std::string_view> m_seen;
    std::string_view m_speed;
    std::size_t m_lastLine = 0;
    bool m_foreign = false; ///< the port is a GPU's or an NVSwitch's
    bool m_hasSymbolRate = false;
};

} // namespace

std::vector<ReaderOutput> readMlxlink(Document& document)
{
    return MlxlinkScanner(document).scan({"Operational ", "Status Opcode", "Physical BER", "Symbol BER"});
}

} // namespace lanemap
