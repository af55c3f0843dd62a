// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/phrases.h"

#include <cmath>

namespace lanemap {

std::string shareInWords(double share)
{
    constexpr std::array<std::pair<double, const char*>, 4> fractions{
        {{0.75, "three quarters"}, {0.5, "half"}, {0.25, "a quarter"}, {0.125, "an eighth"}}};
    for (const auto& [fraction, words] : fractions) {
        if (std::abs(share / fraction - 1) < 0.06)
            return words;
    }
    return share < 0.01 ? "under 1%" : fmt::format("{:.0f}%", share * 100);
}

std::string rateRange(const std::vector<Rate>& rates)
{
    const auto [least, most] = std::ranges::minmax(rates);
    if (most <= least * 1.1)
        return toString(upperMedian(rates));
    return fmt::format("{} to {}", formatFigure(least.gbPerSecond()), toString(most));
}

std::string asSentence(std::string text)
{
    // A device's name, such as mlx5_0, keeps its case.
    const std::string_view word = std::string_view(text).substr(0, text.find(' '));
    if (!word.empty() && word.find_first_of("0123456789_") == std::string_view::npos && text[0] >= 'a'
        && text[0] <= 'z')
        text[0] = static_cast<char>(text[0] - 'a' + 'A');
    return text.ends_with('.') ? text : text + '.';
}

std::string linkInWords(const Inquiry& inquiry, const Link& link)
{
    const std::string below = inquiry.name(link.b);
    const NodeKind kind = inquiry.machine.node(link.b).kind;
    if (link.kind == LinkKind::Memory)
        return "the memory of " + below;
    if (link.kind == LinkKind::Pcie && kind == NodeKind::HostBridge)
        return "the root complex at " + below;
    if (link.kind == LinkKind::Pcie)
        return kind != NodeKind::PcieSwitch ? below + "'s own link" : "the link above " + below;
    const std::string title = link.kind == LinkKind::Network ? "cable" : kindTitle(link.kind);
    return fmt::format("the {}{} between {} and {}", title,
                       link.kind == LinkKind::Xgmi || link.kind == LinkKind::C2c ? " link" : "", inquiry.name(link.a),
                       below);
}

std::string identityOf(const Node& node)
{
    std::vector<std::string> parts;
    if (node.pci && node.kind != NodeKind::HostBridge && node.kind != NodeKind::Device)
        parts.push_back(toString(*node.pci));
    if (const auto slot = node.facts.get(fact::slot)) {
        const std::string label = toLower(*slot);
        parts.push_back(contains(label, "slot") || contains(label, "module") ? *slot : "slot " + *slot);
    }
    if (const auto serial = node.facts.get(fact::serial))
        parts.push_back("serial " + *serial);
    return parts.empty() ? "" : fmt::format("{} is {}.", displayName(node), join(parts, ", "));
}

std::string linkStateCommand(const Machine& machine, const std::vector<const Link*>& links)
{
    std::vector<std::string> addresses;
    for (const Link* link : links) {
        for (const auto& address : {link->port, machine.node(link->b).pci}) {
            if (address)
                appendOnce(addresses, toString(*address));
        }
    }
    if (addresses.empty())
        return "$ sudo lspci -vvv | lanemap check local -";
    if (addresses.size() == 1)
        return fmt::format("$ sudo lspci -vv -s {} | grep -E 'Lnk(Cap|Sta):'", addresses.front());
    return fmt::format("$ for d in {}; do echo $d; sudo lspci -vv -s $d | grep -E 'Lnk(Cap|Sta):'; done",
                       join(addresses, " "));
}

std::string testCommand(const TestCase& test)
{
    const auto listOf = [](const std::vector<NodeId>& ids) {
        std::vector<std::string> texts;
        for (const NodeId& id : ids)
            texts.push_back(id.text());
        return join(texts, ",");
    };
    std::string command = fmt::format("$ lanemap test --test {}", nameOf(test.test));
    const auto add = [&](std::string_view option, const std::string& value) {
        if (!value.empty())
            command += fmt::format(" {} {}", option, shellQuote(value));
    };
    if (test.load == Load::Together || isCollective(test.test)) {
        add("--gpus", listOf(test.participants));
    } else {
        const auto [from, to] = endsOf(test);
        add("--from", from.localNode().text());
        add("--via", from.host == to.host ? listOf(test.via) : "");
        add("--to", to.localNode().text());
    }
    add("--load", test.load == Load::Alone || test.load == Load::Parallel ? "" : std::string(nameOf(test.load)));
    add("--engine", test.engine == CopyEngine::Kernel ? "kernel" : "");
    const bool peer = test.test == TestKind::PeerToPeer;
    command += peer && !test.to.empty() && test.driver == test.to ? " --read" : "";
    command += peer && test.peerAccess == false ? " --through-host" : "";
    return test.duplex ? command + " --duplex" : command;
}

std::string smiSelector(const Node& gpu)
{
    if (gpu.pci)
        return " -i " + toString(*gpu.pci);
    return gpu.index ? fmt::format(" -i {}", *gpu.index) : "";
}

std::string firstFewOf(std::vector<std::string> names)
{
    constexpr std::size_t few = 3;
    if (names.size() > few + 1) {
        names[few] = fmt::format("{} more", names.size() - few);
        names.resize(few + 1);
    }
    return joinProse(names);
}

std::string unreadInWords(const Notice& notice)
{
    // Without a reader, the text is the line itself.
    const std::string text = notice.source.reader.empty() && notice.source.line > 0
        ? fmt::format("{} may tell of a fault, and was not understood: {}", toString(notice.source), notice.text)
        : notice.source.line > 0 ? fmt::format("{}: {}", toString(notice.source), notice.text)
                                 : notice.text;
    return text.ends_with('.') ? text : text + '.';
}

} // namespace lanemap
