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
        const bool first = text == "Operational Info" || text == "PCIe Operational (Enabled) Info";
        if (first || (m_hca.empty() && (text == "Troubleshooting Info" || text == "Physical Counters and BER Info")))
            startAdapter(line);
        else if (m_hca.empty() || line > m_lastLine + 3)
            return 0;
        else if (contains(text, " :"))
            state(line, *splitLabelled(text));
        else if (!underlined)
            return 0;
        m_lastLine = line + (underlined ? 1 : 0);
        return underlined ? 2 : 1;
    }

    /// The output never names its device. A loop echoes the name above it, and otherwise the command has it.
    void startAdapter(std::size_t line)
    {
        endAdapter();
        const PastedCommand* command = document().commandAt(line);
        command = command && containsAny(command->text, {"mlxlink", "mstlink"}) ? command : nullptr;
        std::string name = command && command != m_command ? command->option({"-d", "--device"}).value_or("") : "";
        for (std::size_t above = line;
             above-- > 0 && above + 3 >= line && !document().claimed(above) && !document().isCommand(above);) {
            for (const std::string_view word : splitWords(document()[above])) {
                if (word.starts_with("mlx5_"))
                    name = word.substr(0, word.find_last_not_of(":,") + 1);
            }
        }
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
        m_foreign = m_hasSymbolRate = false;
    }

    void complete() override { endAdapter(); }

    NodeId m_hca;
    int m_port = 1;
    const PastedCommand* m_command = nullptr; ///< of the output before, whose device the next cannot share
    std::string_view m_speed;
    std::size_t m_lastLine = 0;
    bool m_foreign = false; ///< the port is a GPU's or an NVSwitch's
    bool m_hasSymbolRate = false;
};

} // namespace

std::vector<ReaderOutput> readMlxlink(Document& document)
{
    return MlxlinkScanner(document).scan({"Operational ", "Troubleshooting Info", "Physical Counters and BER Info"});
}

} // namespace lanemap
