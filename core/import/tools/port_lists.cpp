// SPDX-License-Identifier: GPL-3.0-or-later
// The tools that give a line to each port of an HCA: `rdma link`, ibdev2netdev and show_gids.
#include "import/devices/devices.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/tool_facts.h"

#include <algorithm>

namespace lanemap {
namespace {

using Words = std::vector<std::string_view>;

std::string_view wordAfter(const Words& words, std::string_view key)
{
    const auto found = std::ranges::find(words, key);
    return words.end() - found < 2 ? std::string_view() : *(found + 1);
}

class PortListScanner : public OutputScanner {
public:
    explicit PortListScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

protected:
    /// A port that recurs starts another listing.
    Port& listPort(std::string_view name, int number, std::size_t line)
    {
        const Node* known = isOpen() ? machine().findNode(NodeId(std::string(name))) : nullptr;
        if (known && std::ranges::count(known->ports, number, &Port::number) > 0)
            close();
        return ensurePort(adapter(name, line), number, document().sourceAt(line));
    }

    static std::optional<int> portNumber(std::string_view word)
    {
        constexpr int highestPort = 254;
        const auto number = parseInt(word);
        return number > 0 && number <= highestPort ? number : std::nullopt;
    }
};

class RdmaLinkScanner : public PortListScanner {
public:
    using PortListScanner::PortListScanner;

private:
    /// "link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth0". Old versions start "0/1: mlx5_0/1:".
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (!contains(text, " physical_state "))
            return 0;
        Words words = splitWords(text);
        if (document().endsWithin(line))
            words.pop_back();
        const Words place = split(words[1].substr(0, words[1].find_last_not_of(':') + 1), '/');
        const auto number = place.size() == 2 && !place[0].empty() ? portNumber(place[1]) : std::nullopt;
        const auto state = portStateIn(toLower(wordAfter(words, "state")));
        if (!number || !state)
            return 0;
        Port& port = listPort(place[0], *number, line);
        port.state = state;
        port.physicalState = physicalStateIn(toLower(wordAfter(words, "physical_state")));
        port.layer = contains(text, "subnet_prefix") ? LinkLayer::InfiniBand : LinkLayer::Ethernet;
        port.lid = parseInt(wordAfter(words, "lid"));
        port.netdev = wordAfter(words, "netdev");
        return 1;
    }
};

class NetdevListScanner : public PortListScanner {
public:
    using PortListScanner::PortListScanner;

private:
    /// "mlx5_0 port 1 ==> ib0 (Up)". With -v: "0000:18:00.0 mlx5_0 (MT4129 - ...) ... port 1 (ACTIVE) ==> ib0 (Up)".
    std::size_t take(std::size_t line, std::string_view text) override
    {
        const std::size_t arrow = text.find("==>");
        if (arrow == std::string_view::npos || !text.ends_with(')'))
            return 0;
        const std::size_t lastPort = text.rfind(" port ", arrow);
        const Words words = splitWords(text.substr(0, arrow));
        const Words interface = splitWords(text.substr(arrow + 3));
        if (lastPort == std::string_view::npos || words.size() < 3 || interface.size() != 2)
            return 0;
        const Words own = splitWords(text.substr(lastPort, arrow - lastPort));
        const auto number = portNumber(wordAfter(own, "port"));
        const auto address = parsePciAddress(words.front());
        const std::string_view name = words[address ? 1 : 0];
        if (!number || (!address && words.size() != 3))
            return 0;
        // Several interfaces can share a port.
        const bool again = std::exchange(m_last, {name, *number}) == std::pair(name, *number) && isOpen();
        Port& port = again ? ensurePort(adapter(name, line), *number, {}) : listPort(name, *number, line);
        Node& hca = adapter(name, line);
        hca.pci = address;
        if (const auto part = numberAfter(text, "(MT"); part > 0 && part <= 0xffff)
            hca.pciId = PciId{0x15b3, static_cast<std::uint16_t>(*part)};
        if (!again)
            port.netdev = interface.front();
        if (own.size() > 2)
            port.state = portStateIn(toLower(own[2]));
        // An interface has no carrier unless its port is active, but may be down over one that is.
        if (interface.back() == "(Up)" && !port.state)
            port.state = PortState::Active;
        else if (interface.back() == "(Down)" && !port.state)
            hca.facts.set(fact::interfaceDown, std::string(interface.front()), port.source);
        if (startsWithAny(interface.front(), {"ib", "en", "eth"}))
            port.layer = interface.front().starts_with("ib") ? LinkLayer::InfiniBand : LinkLayer::Ethernet;
        return 1;
    }

    std::pair<std::string_view, int> m_last;
};

class GidListScanner : public PortListScanner {
public:
    using PortListScanner::PortListScanner;

private:
    /// "mlx5_0  1  3  0000:...:ffff:c000:0202  192.0.2.2  v2  eth0". The address and the interface may be absent.
    std::size_t take(std::size_t line, std::string_view text) override
    {
        constexpr std::size_t gidLength = 39;
        const Words words = splitWords(text);
        if (words.size() > 4 && words[0] == "DEV" && words[1] == "PORT" && words[2] == "INDEX") {
            close();
            reading(line);
            return 1;
        }
        if (words.size() < 5 || words[3].size() != gidLength || std::ranges::count(words[3], ':') != 7)
            return isOpen() && (text.starts_with("n_gids_found") || text.starts_with("--- ")) ? 1 : 0;
        const auto number = portNumber(words[1]);
        const auto index = parseInt(words[2]);
        if (!number || !index)
            return 0;
        Node& hca = adapter(words[0], line);
        Port& port = ensurePort(hca, *number, document().sourceAt(line));
        const std::string_view version = contains(words[4], ".") && words.size() > 5 ? words[5] : words[4];
        if (version == "v2")
            port.layer = LinkLayer::Ethernet;
        if (version == "v2" && contains(words[4], ".") && !hca.facts.get(fact::roceGidIndex))
            hca.facts.set(fact::roceGidIndex, *index, document().sourceAt(line));
        if (port.netdev.empty() && !document().endsWithin(line))
            port.netdev = wordAfter(words, version);
        return 1;
    }
};

} // namespace

std::vector<ReaderOutput> readRdmaLink(Document& document)
{
    return RdmaLinkScanner(document).scan({" physical_state "});
}

std::vector<ReaderOutput> readIbdev2netdev(Document& document)
{
    return NetdevListScanner(document).scan({" ==> "});
}

std::vector<ReaderOutput> readShowGids(Document& document)
{
    return GidListScanner(document).scan({"fe80:0000:", ":0000:ffff:"});
}

} // namespace lanemap
