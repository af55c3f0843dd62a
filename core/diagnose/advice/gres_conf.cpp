// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/gres_conf.h"

#include "diagnose/advice/gpu_names.h"
#include "model/port_facts.h"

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

/// One for each partition.
std::vector<std::string> deviceFilesOf(const Machine& machine, const Node& gpu)
{
    constexpr int firstRenderMinor = 128;
    const int number = toolNumberOf(machine, gpu);
    const std::string assumed = gpu.vendor == GpuVendor::Amd
        ? fmt::format("/dev/dri/renderD{}", firstRenderMinor + number)
        : fmt::format("/dev/nvidia{}", number);
    const std::string listed
        = gpu.facts.get(fact::partitionFiles).value_or(gpu.facts.get(fact::deviceFile).value_or(assumed));
    std::vector<std::string> files;
    for (const std::string_view file : split(listed, ','))
        files.push_back(gresWord(file, "/"));
    return files;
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
    std::vector<std::pair<std::string, const Node*>> devices;
    for (const Node* gpu : gpus) {
        for (std::string& file : deviceFilesOf(machine, *gpu))
            devices.emplace_back(std::move(file), gpu);
    }
    // Slurm wants the files in rising order, and counts Links in that order too.
    std::ranges::stable_sort(devices, naturalLess, [](const auto& device) { return std::string_view(device.first); });
    std::vector<const Node*> ordered;
    for (const auto& [file, gpu] : devices)
        ordered.push_back(gpu);
    const bool partitioned = devices.size() > gpus.size();
    for (const auto& [file, gpu] : devices) {
        const std::string cores = slurmCores(machine, *gpu);
        filesAssumed = filesAssumed || !gpu->facts.get(fact::deviceFile);
        coresUnknown = coresUnknown || cores.empty();

        std::string line = node + "Name=gpu";
        for (const auto& [key, value] : {std::pair("Type", toLower(gresWord(gpu->model, "-"))),
                                         {"File", file},
                                         {"Cores", cores},
                                         {"Links", partitioned ? "" : slurmLinks(machine, *gpu, ordered)}}) {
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
