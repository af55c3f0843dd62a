// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/wording.h"

#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace lanemap {
namespace {

char upperCaseLetter(char letter)
{
    return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

std::vector<const Node*> realNodes(const Machine& machine, NodeKind kind)
{
    auto nodes = machine.nodesOf(kind);
    std::erase_if(nodes, [](const Node* node) { return node->placeholder || node->facts.holds(fact::gpuMemory); });
    return nodes;
}

/// "6 × A100 + 2 GPUs"
std::string countModels(const std::vector<const Node*>& nodes, std::string_view noun)
{
    constexpr std::size_t mostModels = 3;
    std::map<std::string, std::size_t> counts;
    for (const Node* node : nodes)
        ++counts[shortModel(node->model)];
    if (counts.size() > mostModels)
        return countOf(nodes.size(), noun);
    std::vector<std::string> parts;
    for (const auto& [model, count] : counts)
        parts.push_back(model.empty() ? countOf(count, noun) : fmt::format("{} × {}", count, model));
    return join(parts, " + ");
}

/// Nothing unless every node has the fact.
std::optional<std::uint64_t> totalOf(const std::vector<const Node*>& nodes, fact::Count key)
{
    std::uint64_t total = 0;
    for (const Node* node : nodes) {
        const auto value = node->facts.get(key);
        if (!value || *value < 0)
            return std::nullopt;
        total += static_cast<std::uint64_t>(*value);
    }
    return total > 0 ? std::optional(total) : std::nullopt;
}

} // namespace

std::string capitalised(std::string text)
{
    if (!text.empty())
        text.front() = upperCaseLetter(text.front());
    return text;
}

std::string upperCase(std::string_view text)
{
    std::string result(text);
    std::ranges::transform(result, result.begin(), upperCaseLetter);
    return result;
}

std::string joinPresent(std::vector<std::string> parts, std::string_view separator)
{
    std::erase(parts, "");
    return join(parts, separator);
}

std::string formatRange(const std::string& low, const std::string& high)
{
    return low == high ? low : low + "–" + high;
}

std::string machineTitle(const Machine& machine)
{
    const std::string name = machine.name.empty() ? machine.facts.get(fact::product).value_or("") : machine.name;
    if (name.empty())
        return capitalised(fmt::format("{} machine", nameOf(machine.origin)));
    return machine.origin == MachineOrigin::Live ? name : fmt::format("{} ({})", name, nameOf(machine.origin));
}

std::string exportTitle(const Machine& machine)
{
    const auto read = std::ranges::find_if(machine.nodes(), [](const Node& node) { return !node.source.file.empty(); });
    if (!machine.name.empty() || machine.facts.get(fact::product) || read == machine.nodes().end())
        return machineTitle(machine);
    return fmt::format("{} from {}", machineTitle(machine), lineText({.file = read->source.file}));
}

std::vector<std::string> inventoryOf(const Machine& machine)
{
    std::vector<std::string> parts;
    if (const auto packages = realNodes(machine, NodeKind::Package); !packages.empty()) {
        const auto cores = totalOf(packages, fact::cores);
        // A matrix's SYS separates the NUMA nodes of one socket too, so it cannot count the sockets.
        if (!cores && std::ranges::any_of(packages, &Node::inferred))
            parts.push_back(countOf(packages.size(), "CPU domain") + " (inferred)");
        else
            parts.push_back(countModels(packages, "CPU") + (cores ? " (" + countOf(*cores, "core") + ")" : ""));
    }
    if (const auto numas = realNodes(machine, NodeKind::Numa); !numas.empty()) {
        const auto bytes = totalOf(numas, fact::memoryBytes);
        parts.push_back((bytes ? toString(Bytes{*bytes}) + " in " : "") + countOf(numas.size(), "NUMA node"));
    }
    if (const auto gpus = realNodes(machine, NodeKind::Gpu); !gpus.empty())
        parts.push_back(countModels(gpus, "GPU"));
    else if (machine.origin != MachineOrigin::Imported || machine.facts.holds(fact::allDevicesListed))
        parts.emplace_back("no GPU");
    if (const auto switches = realNodes(machine, NodeKind::NvSwitch); !switches.empty())
        parts.push_back(std::ranges::any_of(switches, &Node::inferred)
                            ? "NVSwitch (inferred)"
                            : countOf(switches.size(), "NVSwitch", "NVSwitches"));
    if (const auto hcas = realNodes(machine, NodeKind::Hca); !hcas.empty())
        parts.push_back(countOf(hcas.size(), "HCA"));
    if (machine.facts.holds(fact::virtualMachine))
        parts.emplace_back("virtual machine");
    return parts;
}

std::vector<std::string> provenanceOf(const Machine& machine)
{
    const auto serial = machine.facts.get(fact::serial);
    std::vector<std::string> parts{machine.facts.get(fact::product).value_or(""), serial ? "serial " + *serial : "",
                                   machine.captured.empty() ? "date not known" : "captured " + machine.captured};
    const auto addVersion = [&](const char* key, std::string_view title) {
        const auto version = machine.software.find(key);
        if (version != machine.software.end())
            parts.push_back(fmt::format("{} {}", title, version->second));
        return version != machine.software.end();
    };
    const bool nvidia = addVersion("nvidia_driver", "NVIDIA driver");
    if (!addVersion("amdgpu", "amdgpu") && !nvidia)
        parts.emplace_back("GPU driver not known");
    addVersion("rocm", "ROCm");
    addVersion("cuda", "CUDA");
    addVersion("ofed", "OFED");
    addVersion("kernel", "kernel");
    std::erase(parts, "");
    return parts;
}

std::string shortModel(std::string_view model)
{
    // pci.ids writes "GA100 [A100 SXM4 80GB]": the chip, then the name that people know.
    if (const auto open = model.rfind('['); open != std::string_view::npos && open > 0 && model.ends_with(']'))
        model = model.substr(open + 1, model.size() - open - 2);
    std::string text(model.substr(0, model.find(" @ ")));
    for (const std::string_view mark : {"(R)", "(TM)", "(tm)"}) {
        if (const auto at = text.find(mark); at != std::string::npos)
            text.erase(at, mark.size());
    }
    constexpr std::array noise{"nvidia",       "amd",         "intel",        "intel(r)", "mellanox",
                               "technologies", "corporation", "corporation.", "inc.",     "cpu",
                               "processor",    "accelerator", "family"};
    std::vector<std::string> words;
    for (std::string_view word : splitWords(text)) {
        if (word.ends_with("(R)"))
            word.remove_suffix(3);
        const std::string lower = toLower(word);
        if (std::ranges::find(noise, lower) == noise.end() && !lower.ends_with("-core") && !lower.ends_with("-cores"))
            words.emplace_back(word);
    }
    return words.empty() ? std::string(trim(text)) : join(words, " ");
}

std::optional<int> gpuNumberOf(const Machine& machine, const NodeId& id)
{
    const Node* node = machine.findNode(id);
    return node && node->index && gpuId(*node->index) == id ? node->index : std::nullopt;
}

std::string memoryText(const Node& node)
{
    const auto bytes = node.facts.get(fact::memoryBytes);
    return bytes && *bytes > 0 ? toString(Bytes{static_cast<std::uint64_t>(*bytes)}) : "";
}

std::string portText(const Port& port)
{
    if (port.state && port.state != PortState::Active)
        return fmt::format("port {}", nameOf(*port.state));
    const char* layer = port.layer == LinkLayer::InfiniBand ? "InfiniBand"
        : port.layer == LinkLayer::Ethernet                 ? "Ethernet"
                                                            : "";
    return joinPresent({port.rate ? fmt::format("{:g} Gb/s", port.rate->gigabits()) : "", layer}, " ");
}

std::string shortfallText(const Link& link)
{
    if (link.kind != LinkKind::Pcie)
        return {};
    const PcieMode most = lesserOf(link.maxA, link.maxB);
    PcieMode missed;
    if (link.mode.generation && link.mode.generation < most.generation)
        missed.generation = most.generation;
    if (link.mode.width && link.mode.width < most.width)
        missed.width = most.width;
    return missed == PcieMode() ? "" : "of " + toString(missed);
}

std::string describeLink(const Machine& machine, const Link& link)
{
    return fmt::format("{} – {} ({}{})", displayNames(machine, {link.a}), displayNames(machine, {link.b}),
                       linkLabel(link), link.inferred ? ", inferred" : "");
}

std::string identifyNode(const Node& node)
{
    const auto labelled = [&](const char* label, fact::Text key) {
        const auto value = node.facts.get(key);
        return value ? fmt::format("{} {}", label, *value) : "";
    };
    const std::string details
        = joinPresent({node.pci && toString(*node.pci) != displayName(node) ? toString(*node.pci) : "",
                       labelled("slot", fact::slot), labelled("serial", fact::serial)},
                      ", ");
    return details.empty() ? displayName(node) : fmt::format("{} ({})", displayName(node), details);
}

std::string eventText(const TimelineEntry& entry)
{
    return joinPresent({entry.title, entry.repeats > 1 ? fmt::format("{} times", entry.repeats) : "", entry.when},
                       ", ");
}

std::string lineText(const Source& source)
{
    const std::string file = std::filesystem::path(source.file).filename().string();
    if (file.empty())
        return source.reader;
    return source.line > 0 ? fmt::format("{}:{}", file, source.line) : file;
}

std::string noticeLabel(NoticeKind kind)
{
    switch (kind) {
    case NoticeKind::Read:
        return "Read";
    case NoticeKind::Skipped:
        return "Skipped";
    case NoticeKind::Assumed:
        return "Assumed";
    case NoticeKind::Contradiction:
        return "Conflict";
    case NoticeKind::Unavailable:
        return "Missing";
    case NoticeKind::Suggestion:
        return "To add";
    case NoticeKind::Incomplete:
        return "Incomplete";
    case NoticeKind::StuckProbe:
        return "Stuck";
    case NoticeKind::Frozen:
        return "Frozen";
    case NoticeKind::Unread:
        return "Unread";
    }
    return {};
}

std::string suspectsText(const Machine& machine, const Finding& finding)
{
    constexpr std::size_t mostListed = 4;
    std::vector<std::string> links;
    for (const LinkId& id : finding.suspects) {
        const Link* link = machine.findLink(id);
        links.push_back(link ? describeLink(machine, *link) : id.text());
    }
    if (links.size() > mostListed + 1) {
        links[mostListed] = fmt::format("and {} more", links.size() - mostListed);
        links.resize(mostListed + 1);
    }
    return links.empty() ? "" : (finding.seen ? "Seen on: " : "Suspected: ") + join(links, "; ");
}

} // namespace lanemap
