// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/gres_conf.h"

#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace lanemap {
namespace {

/// Foreign text, reduced to what cannot end a value or start a comment.
std::string gresWord(std::string_view text, std::string_view alsoAllowed)
{
    std::string word;
    for (const char letter : trim(text)) {
        const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(alsoAllowed, {&letter, 1});
        if (plain || !word.ends_with('_'))
            word += plain ? letter : '_';
    }
    return word;
}

/// Slurm numbers cores socket by socket, whatever the kernel calls them, and wants whole sockets.
std::string slurmCores(const Machine& machine, const Node& gpu)
{
    const Node* own = ancestorOf(machine, gpu.id, NodeKind::Package);
    std::int64_t first = 0;
    for (const Node* package : machine.nodesOf(NodeKind::Package)) {
        const auto cores = package->facts.get(fact::cores).value_or(0);
        if (cores < 1 || cores > 4096)
            return {};
        if (package == own)
            return fmt::format("{}-{}", first, first + cores - 1);
        first += cores;
    }
    return {};
}

std::string slurmLinks(const Machine& machine, const Node& gpu, const std::vector<const Node*>& gpus)
{
    std::vector<std::string> counts;
    bool linked = false;
    for (const Node* other : gpus) {
        const int links = other == &gpu ? -1 : pathDistance(machine, gpu.id, other->id).links;
        linked = linked || links > 0;
        counts.push_back(std::to_string(links));
    }
    return linked ? join(counts, ",") : "";
}

} // namespace

void addGresConf(Advice& advice, const Machine& machine, const std::vector<const Node*>& gpus)
{
    // An imported machine is named after its file.
    const std::string node = machine.origin == MachineOrigin::Live && !machine.name.empty()
        ? fmt::format("NodeName={} ", gresWord(split(machine.name, '.').front(), "-_"))
        : "";
    bool filesAssumed = false;
    bool coresUnknown = false;
    for (const Node* gpu : gpus) {
        const auto known = gpu->facts.get(fact::deviceFile);
        const int index = gpu->index.value_or(0);
        const std::string assumed = gpu->vendor == GpuVendor::Amd ? fmt::format("/dev/dri/renderD{}", 128 + index)
                                                                  : fmt::format("/dev/nvidia{}", index);
        const std::string cores = slurmCores(machine, *gpu);
        filesAssumed = filesAssumed || !known;
        coresUnknown = coresUnknown || cores.empty();

        std::string line = node + "Name=gpu";
        for (const auto& [key, value] : {std::pair("Type", toLower(gresWord(gpu->model, "-"))),
                                         {"File", gresWord(known.value_or(assumed), "/")},
                                         {"Cores", cores},
                                         {"Links", slurmLinks(machine, *gpu, gpus)}}) {
            if (!value.empty())
                line += fmt::format(" {}={}", key, value);
        }
        advice.gresConf.push_back(line);
    }
    if (filesAssumed) {
        advice.gresCaveats.emplace_back(
            "The device files in gres.conf are assumed to follow the GPUs' numbers, which on "
            "some servers they do not. Run lanemap advise on the machine itself to be sure.");
    }
    if (coresUnknown)
        advice.gresCaveats.emplace_back("gres.conf has no Cores where a socket's cores are not known.");
    advice.caveats.insert(advice.caveats.end(), advice.gresCaveats.begin(), advice.gresCaveats.end());
}

} // namespace lanemap
