// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/devices/devices.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "model/port_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::uint16_t mellanoxVendor = 0x15b3;

std::optional<double> leadingFigure(std::string_view text)
{
    return parseReading(text.substr(0, text.find_first_of(" X")));
}

/// "0x0002c90300a1b2c0", from the last four groups of a GID or a GUID. Empty if those are not whole, or are all zeros.
std::string guidEnding(std::string_view groups)
{
    constexpr std::size_t digits = 16;
    std::string hex(groups);
    std::erase(hex, ':');
    if (hex.size() != digits && hex.size() != 2 * digits)
        return {};
    hex.erase(0, hex.size() - digits);
    return parseUnsigned(hex, 16) > 0U ? "0x" + hex : "";
}

bool isAdapterLabel(std::string_view label)
{
    const std::string name = toLower(label);
    return (contains(name, "_") && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos)
        || name == "port" || name == "state" || name == "rate" || name == "lmc" || name == "transport"
        || startsWithAny(name,
                         {"port ", "ca type", "number of ports", "firmware version", "hardware version", "node guid",
                          "system image", "phys", "base lid", "sm lid", "capability mask", "link layer", "default gid",
                          "gid[", "completion timestamp", "unknown flags", "maximum available"});
}

/// `ibv_devinfo -v` lists flags one a line, as "BAD_PKEY_CNTR".
bool isCapabilityName(std::string_view text)
{
    return text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos
        || startsWithAny(text, {"NO SUPPORT", "Unknown flags", "core clock not supported"});
}

/// ibstat, ibstatus and ibv_devinfo print the same things under slightly different names.
class AdapterScanner : public OutputScanner {
public:
    /// The adapter that a line starts to describe, if it does.
    using Heading = std::string_view (*)(std::string_view text);

    AdapterScanner(Document& document, Heading heading)
        : OutputScanner(document, GpuNumbering::Tool), m_heading(heading)
    {
    }

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (const std::string_view name = m_heading(text); !name.empty() && !document().endsWithin(line)) {
            startAdapter(line, NodeId(std::string(name)), numberAfter(text, "' port "));
            return 1;
        }
        if (text.starts_with("ibpanic:")) {
            note(NoticeKind::Incomplete,
                 fmt::format("the list from ibstat stopped early, so adapters may be missing: {}", text), line);
            return 1;
        }
        const auto field = splitLabelled(text);
        // An adapter's lines stand together, so another tool's "State:" further down is not taken for one.
        if (m_adapter.empty() || line > m_lastLine + 2 || document().isCommand(line)
            || !(field ? isAdapterLabel(field->label) : isCapabilityName(text)))
            return 0;
        m_lastLine = line;
        if (!field)
            return 1;
        std::string key = toLower(field->label);
        std::ranges::replace(key, '_', ' ');
        Node& adapter = *reading(line).snapshot.machine.findNode(m_adapter);
        if (const auto number = key == "port" ? parseInt(field->value) : numberAfterPrefix(key, "port "))
            addPort(adapter, *number, line);
        else if (document().endsWithin(line) && key != "link layer")
            note(NoticeKind::Skipped, "The text stops within a line, so that line was left out.", line);
        else if (adapter.ports.empty())
            stateOfAdapter(adapter, key, field->value, line);
        else
            stateOfPort(adapter.ports.back(), key, toLower(field->value));
        return 1;
    }

    void startAdapter(std::size_t line, const NodeId& id, std::optional<int> port)
    {
        // ibstatus heads each port with its adapter's name. Otherwise a name that recurs starts another listing.
        if (isOpen() && reading(line).snapshot.machine.findNode(id) && !(port > 1 && id == m_adapter))
            close();
        Node& node = adapter(id.text(), line);
        m_adapter = id;
        m_lastLine = line;
        m_mellanox = false;
        m_nodeGuid.clear();
        if (port)
            addPort(node, *port, line);
    }

    void addPort(Node& adapter, int number, std::size_t line)
    {
        adapter.ports.push_back({.number = number, .guid = m_nodeGuid, .source = document().sourceAt(line)});
    }

    void stateOfAdapter(Node& adapter, const std::string& key, std::string_view value, std::size_t line)
    {
        std::optional<int> part;
        if ((key == "firmware version" || key == "fw ver") && !value.empty())
            adapter.facts.set(fact::firmware, std::string(value), document().sourceAt(line));
        else if (key == "board id" && !value.empty())
            adapter.facts.set(fact::boardId, std::string(value), document().sourceAt(line));
        else if (key == "node guid" && contains(value, ":"))
            m_nodeGuid = guidEnding(toLower(value));
        else if (key == "phys port cnt" && value != "1")
            m_nodeGuid.clear();
        else if (key == "vendor id")
            m_mellanox = value == "0x02c9" || value == "0x15b3"; // its IEEE number, or its PCI one
        else if (key == "ca type")
            part = numberAfterPrefix(value, "MT");
        else if (key == "vendor part id" && m_mellanox)
            part = parseInt(value);
        // Mellanox's part number is the PCI device id in decimal.
        if (part && *part > 0 && *part <= 0xffff)
            adapter.pciId = PciId{mellanoxVendor, static_cast<std::uint16_t>(*part)};
    }

    static void stateOfPort(Port& port, const std::string& key, const std::string& value)
    {
        // A port that is down goes on printing a rate and a width, which mean nothing.
        const bool up = port.state != PortState::Down;
        if (key == "state") {
            port.state = portStateIn(value);
        } else if (key == "physical state" || key == "phys state") {
            port.physicalState = physicalStateIn(value);
        } else if (key == "link layer" && (value == "infiniband" || value == "ib" || value == "ethernet")) {
            port.layer = value == "ethernet" ? LinkLayer::Ethernet : LinkLayer::InfiniBand;
        } else if (const auto gigabits = leadingFigure(value); gigabits && up && key == "rate") {
            port.rate = Rate::fromGigabits(*gigabits);
            port.width = numberAfter(value, "(");
        } else if (gigabits && up && key == "active speed" && port.width) {
            port.rate = Rate::fromGigabits(*gigabits * *port.width);
        } else if (key == "active width" && up) {
            port.width = numberAfter(value, "");
        } else if (key == "active mtu") {
            port.mtu = numberAfter(value, "");
        } else if (key == "base lid" || key == "port lid") {
            port.lid = numberAfter(value, "");
        } else if (key == "port guid") {
            port.guid = value;
        } else if (key == "default gid") {
            port.guid = guidEnding(value);
        }
    }

    void complete() override { m_adapter = {}; }

    Heading m_heading;
    NodeId m_adapter;
    std::size_t m_lastLine = 0;
    std::string m_nodeGuid; ///< of an adapter with one port, which then has the same
    bool m_mellanox = false;
};

std::string_view ibstatHeading(std::string_view text)
{
    if (!startsWithAny(text, {"CA ", "CA:", "Infiniband device "}) || text.starts_with("CA type"))
        return {};
    // Forums and word processors curl the quotes.
    constexpr std::string_view quotes = "'\"‘’";
    const std::size_t first = text.find_first_not_of(quotes, text.find_first_of(quotes));
    const std::size_t end = text.find_first_of(quotes, first);
    return end == std::string_view::npos ? "" : text.substr(first, end - first);
}

std::string_view devinfoHeading(std::string_view text)
{
    return text.starts_with("hca_id:") ? trim(text.substr(7)) : "";
}

} // namespace

std::optional<PortState> portStateIn(const std::string& text)
{
    if (contains(text, "down"))
        return PortState::Down;
    if (containsAny(text, {"init", "armed"}))
        return PortState::Initializing;
    return contains(text, "active") ? std::optional(PortState::Active) : std::nullopt;
}

std::string physicalStateIn(std::string text)
{
    std::erase(text, '_');
    for (const char* state :
         {"LinkUp", "Polling", "Disabled", "Sleep", "PortConfigurationTraining", "LinkErrorRecovery"}) {
        if (contains(text, toLower(state)))
            return state;
    }
    return {};
}

std::vector<ReaderOutput> readIbstat(Document& document)
{
    return AdapterScanner(document, ibstatHeading).scan({"Physical state:", "CA type:", "Infiniband device "});
}

std::vector<ReaderOutput> readIbvDevinfo(Document& document)
{
    return AdapterScanner(document, devinfoHeading).scan({"hca_id:"});
}

} // namespace lanemap
