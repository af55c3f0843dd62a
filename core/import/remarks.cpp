// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/remarks.h"

#include "model/fact_keys.h"
#include "model/network.h"
#include "model/route.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Most useful first.
std::vector<std::string> missingOutputs(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    const auto gpus = machine.nodesOf(NodeKind::Gpu);
    const auto hcas = machine.nodesOf(NodeKind::Hca);
    const auto anyGpu = [&](auto test) { return std::ranges::any_of(gpus, test); };
    const auto anyResult
        = [&](auto test) { return std::ranges::any_of(snapshot.measurements, test, &Measurement::test); };
    const auto hasLinks = [&](LinkKind kind) { return std::ranges::count(machine.links(), kind, &Link::kind) > 0; };
    const auto lacksWidth
        = [&](const Node* node) { return !machine.uplink(node->id) || !machine.uplink(node->id)->mode.width; };
    const bool amd = anyGpu([](const Node* gpu) { return gpu->vendor == GpuVendor::Amd; });
    const bool aboutNetwork = (gpus.empty() && !hcas.empty()) || anyResult(isRdma);

    std::vector<std::string> wanted;
    const auto wantIf = [&](bool missing, std::string_view command, std::string_view adds) {
        if (missing)
            wanted.push_back(fmt::format("`{}` would add {}", command, adds));
    };
    wantIf(aboutNetwork && std::ranges::all_of(hcas, [](const Node* hca) { return hca->ports.empty(); }), "ibstat",
           "the state and rate of each port");
    const bool unplaced
        = gpus.size() > 1 && pathDistance(machine, gpus.front()->id, gpus.back()->id).pathClass == PathClass::Unknown;
    wantIf(unplaced || (gpus.empty() && !aboutNetwork), amd ? "rocm-smi --showtopo" : "nvidia-smi topo -m",
           "how the GPUs are wired, and their NUMA nodes");
    wantIf(gpus.empty() ? std::ranges::all_of(hcas, lacksWidth) : anyGpu(lacksWidth), "sudo lspci -vvv",
           "the real PCIe tree, with the speed and width of every link");
    wantIf(!gpus.empty() && !anyResult([](TestKind test) { return isHostCopy(test) || test == TestKind::PeerToPeer; }),
           amd ? "rocm-bandwidth-test" : "nvbandwidth", "what the links really carry");
    wantIf(hasLinks(LinkKind::NvLink)
               && !anyGpu([](const Node* gpu) { return gpu->facts.get(fact::nvlinksTotal).has_value(); }),
           "nvidia-smi nvlink -s", "the state of every NVLink");
    wantIf(aboutNetwork && !anyResult(isRdma), "ib_write_bw", "what the ports really carry");
    return wanted;
}

} // namespace

std::string quotedStart(std::string_view line, std::size_t longest)
{
    std::string text = join(
        [&] {
            const auto words = splitWords(line.substr(0, 8 * longest));
            return std::vector<std::string>(words.begin(), words.end());
        }(),
        " ");
    if (text.size() > longest) {
        std::size_t end = longest;
        while (end > 0 && (text[end] & 0xc0) == 0x80)
            --end;
        text = text.substr(0, end) + "…";
    }
    return '"' + printable(text) + '"';
}

std::string describeContents(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    std::vector<std::string> parts;
    const auto add = [&](auto count, std::string_view singular, std::string_view plural = {}) {
        if (count > 0)
            parts.push_back(countOf(static_cast<std::size_t>(count), singular, plural));
    };
    const auto seen = [&](NodeKind kind) {
        return std::ranges::count_if(machine.nodes(), [&](const Node& node) {
            return node.kind == kind && (!node.inferred || kind == NodeKind::Hca);
        });
    };
    add(seen(NodeKind::Gpu), "GPU");
    add(seen(NodeKind::Hca), "HCA");
    add(seen(NodeKind::NvSwitch), "NVSwitch", "NVSwitches");
    add(seen(NodeKind::PcieSwitch), "PCIe switch", "PCIe switches");
    add(seen(NodeKind::Numa), "NUMA node");
    if (parts.empty())
        add(seen(NodeKind::Device), "device");
    add(snapshot.measurements.size(), "result");
    add(snapshot.events.size(), "event");
    if (const auto& network = snapshot.network) {
        add(std::ranges::count(network->devices, DeviceRole::Switch,
                               [](const DeviceReading& device) { return device.name.role; }),
            "switch", "switches");
        add(network->ports.size(), "port");
        add(network->imex.empty() ? 0 : network->imex.front().nodes.size(), "node");
        add(network->ranks.size(), "rank");
        add(network->measurements.size(), "result");
        if (parts.empty() && !network->sweeps.empty())
            return network->sweeps.front().kind == SweepKind::Counters ? "no port with errors" : "no cable";
    }
    return parts.empty() ? "no devices" : joinProse(parts);
}

std::vector<Notice> unreadStretches(const Document& document)
{
    constexpr std::size_t mostListed = 10;
    constexpr std::size_t longestQuoted = 48;
    std::vector<Notice> notices;
    std::size_t unlisted = 0;
    const auto hasWords
        = [](std::string_view line) { return line.find_first_not_of("-=#*_+|. ") != std::string_view::npos; };
    for (std::size_t first = document.findIf(0, hasWords); first < document.size();) {
        std::size_t count = 0;
        std::size_t end = first;
        for (; end < document.size() && !document.claimed(end) && !document.isCommand(end); ++end)
            count += hasWords(document[end]) ? 1U : 0U;
        if (notices.size() >= mostListed) {
            unlisted += count;
        } else if (count > 0) {
            notices.push_back({NoticeKind::Skipped,
                               fmt::format("{} in no known format, from {}", countOf(count, "line"),
                                           quotedStart(document[first], longestQuoted)),
                               document.sourceAt(first),
                               {}});
        }
        first = document.findIf(end + 1, hasWords);
    }
    if (unlisted > 0) {
        notices.push_back({NoticeKind::Skipped,
                           countOf(unlisted, "further line") + " in no known format",
                           {.file = document.name()},
                           {}});
    }
    return notices;
}

void dropSuggestions(Snapshot& snapshot)
{
    if (snapshot.machine.origin == MachineOrigin::Imported)
        std::erase_if(snapshot.notices, [](const Notice& notice) { return notice.kind == NoticeKind::Suggestion; });
}

void suggestCommands(Snapshot& snapshot)
{
    constexpr std::size_t mostSuggested = 2;
    if (snapshot.machine.origin != MachineOrigin::Imported)
        return;
    dropSuggestions(snapshot);
    std::vector<std::string> wanted = missingOutputs(snapshot);
    wanted.resize(std::min(wanted.size(), mostSuggested));
    for (const std::string& text : wanted)
        snapshot.notices.push_back({NoticeKind::Suggestion, "the output of " + text, {}, {}});
}

std::string nothingRecognised(const std::string& name, bool blank)
{
    return fmt::format(
        "{}: {}. Lanemap reads the output of nvidia-smi, rocm-smi, lspci, ibstat, nvbandwidth, nccl-tests, "
        "perftest and more, kernel logs, and its own snapshots: see formats.md in its manual",
        name, blank ? "it is empty" : "nothing in it is recognisable");
}

} // namespace lanemap
