// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/merge/hosts.h"

#include "import/merge/arbiter.h"
#include "import/merge/merge.h"
#include "import/remarks.h"
#include "model/cluster.h"
#include "model/error.h"
#include "model/host_names.h"
#include "model/listing.h"
#include "model/network.h"
#include "model/stop.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

namespace lanemap {
namespace {

/// Each reader keeps to the limit by itself. Several tools may tell of the same ports.
void refuseTooManyPorts(const Network& network)
{
    if (network.ports.size() <= networkPortLimit)
        return;
    std::set<std::pair<Guid, int>> ports;
    for (const PortReading& reading : network.ports) {
        if (const PortName& port = reading.port; port.device.role == DeviceRole::Switch && port.device.guid.known())
            ports.emplace(port.device.guid, port.number.value_or(0));
        else if (port.guid.known())
            ports.emplace(port.guid, 0);
        if (ports.size() > networkPortLimit)
            throw Error(fmt::format("the sources together have more than {} InfiniBand ports", networkPortLimit));
    }
}

/// Docker names a container by twelve hex digits, which say nothing of its host.
bool isContainerName(std::string_view name)
{
    constexpr std::size_t idLength = 12;
    return name.size() == idLength && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A key for each source, equal for those about one machine.
std::vector<std::string> hostKeysOf(const std::vector<Snapshot>& sources)
{
    std::vector<std::string> keys;
    for (const Snapshot& source : sources) {
        const std::string name = toLower(source.machine.name);
        keys.push_back(name == unnamedHost || name == "localhost" || name == "localhost.localdomain" ? "" : name);
    }
    std::set<std::string> names(keys.begin(), keys.end());
    for (std::string& key : keys) {
        // "node7" is "node7.example.org", unless there is a "node7.example.com" too.
        const auto full = names.lower_bound(key + '.');
        const auto extendsKey = [&](auto name) { return name != names.end() && name->starts_with(key + '.'); };
        if (!key.empty() && extendsKey(full) && !extendsKey(std::next(full)))
            key = *full;
    }
    // A host that is only named, as a collective's other hosts are, is not what an unnamed source describes.
    std::set<std::string> described;
    for (std::size_t at = 0; at < keys.size(); ++at) {
        if (!keys[at].empty() && tellsOfAMachine(sources[at]))
            described.insert(keys[at]);
    }
    if (std::ranges::count_if(described, std::not_fn(isContainerName)) == 1) {
        std::erase_if(described, isContainerName);
        std::ranges::replace_if(keys, isContainerName, std::string());
    }
    names = {keys.begin(), keys.end()};
    names.erase("");
    const std::set<std::string>& candidates = described.empty() ? names : described;
    for (std::size_t at = 0; at < keys.size(); ++at) {
        if (keys[at].empty() && !candidates.empty() && (candidates.size() == 1 || !tellsOfAMachine(sources[at])))
            keys[at] = *candidates.begin();
    }
    return keys;
}

/// Sources that identify their GPUs go first, so that the others have the whole machine to be matched against.
void putSurestFirst(std::vector<Snapshot*>& sources, bool firstStays)
{
    const auto vagueness = [](const Snapshot* source) {
        const Machine& machine = source->machine;
        const auto gpus = machine.nodesOf(NodeKind::Gpu);
        const auto anyGpu = [&](auto test) { return std::ranges::any_of(gpus, test); };
        return std::tuple(machine.origin == MachineOrigin::Imported, anyGpu([](const Node* gpu) { return !gpu->pci; }),
                          anyGpu([](const Node* gpu) { return gpu->facts.holds(fact::numberAssumed); }),
                          !listsEveryGpu(machine));
    };
    const auto first = sources.begin() + (firstStays || isCurrent(sources.front()->machine) ? 1 : 0);
    // Where all else is equal, their names decide, so that the order in which they were given never does.
    std::ranges::stable_sort(first, sources.end(), naturalLess, [](const Snapshot* source) {
        return source->lines.empty() ? std::string_view() : std::string_view(source->lines.front().file);
    });
    std::ranges::stable_sort(first, sources.end(), std::greater(), [](const Snapshot* source) {
        return source->machine.origin == MachineOrigin::Live ? source->machine.captured : std::string();
    });
    std::ranges::stable_sort(first, sources.end(), {}, vagueness);
}

/// Every file counts its runs from 1, and a file that is given twice has still run once.
void keepRunsApart(std::vector<Snapshot*>& sources)
{
    std::map<std::string, int> uses;
    std::set<std::string> seen;
    for (Snapshot* source : sources) {
        std::map<std::string, std::string> contents;
        for (const Measurement& result : source->measurements) {
            if (!result.source.file.empty()) {
                contents[result.run] += fmt::format(
                    "{} {} {} {} {}\n", toString(result.source), cellKey(result), nameOf(result.status),
                    result.rate.value_or(Rate()).bytesPerSecond(), result.latency.value_or(Nanoseconds()).count());
            }
        }
        std::erase_if(contents, [&](const auto& run) { return !seen.insert(run.second).second; });
        std::erase_if(source->measurements, [&](const Measurement& result) {
            return !result.source.file.empty() && !contents.contains(result.run);
        });
        std::map<std::string, std::string> names;
        for (Measurement& result : source->measurements) {
            const auto [name, fresh] = names.try_emplace(result.run, result.run);
            if (fresh && uses[result.run]++ > 0 && !result.source.file.empty()) {
                name->second += " of " + result.source.file;
                if (const int earlier = uses[name->second]++; earlier > 0)
                    name->second += fmt::format(" ({})", earlier + 1);
            }
            result.run = name->second;
        }
    }
}

Snapshot mergeOneMachine(std::vector<Snapshot*> sources, bool firstStays, const std::stop_token& stop)
{
    if (sources.size() == 1)
        return std::move(*sources.front());
    const auto named = std::ranges::min(sources, {}, [](const Snapshot* source) {
        const std::string& name = source->machine.name;
        return std::tuple(name.empty() || name == unnamedHost, source->machine.origin == MachineOrigin::Imported,
                          isContainerName(name));
    });
    const std::string name = named->machine.name;
    Policy policy = sources.front()->policy;
    keepRunsApart(sources);
    putSurestFirst(sources, firstStays);
    for (Snapshot* source : sources)
        dropSuggestions(*source);

    MachineMerger merger(std::move(*sources.front()));
    for (auto source = sources.begin() + 1; source != sources.end(); ++source) {
        throwIfStopped(stop);
        merger.absorb(std::move(**source));
    }
    Snapshot merged = std::move(merger).finish();
    merged.machine.name = name;
    merged.policy = std::move(policy);
    dropRepeatedNotices(merged.notices);
    suggestCommands(merged);
    return merged;
}

} // namespace

bool tellsOfAMachine(const Snapshot& source)
{
    return !source.machine.nodes().empty() || !source.measurements.empty() || !source.events.empty();
}

bool isFabricAlone(const Snapshot& source)
{
    return source.network && !tellsOfAMachine(source);
}

Snapshot mergeByHost(std::vector<Snapshot> sources, bool firstStays, const std::stop_token& stop)
{
    std::vector<Snapshot> singles;
    std::vector<std::shared_ptr<const Network>> networks;
    for (Snapshot& source : sources) {
        networks.push_back(std::move(source.network));
        std::ranges::move(machinesOf(std::move(source)), std::back_inserter(singles));
    }
    std::shared_ptr<const Network> network = unionOf(std::move(networks));
    if (network)
        refuseTooManyPorts(*network);
    const std::vector<std::string> keys = hostKeysOf(singles);
    std::map<std::string_view, std::size_t> positions;
    std::vector<std::vector<Snapshot*>> hosts;
    for (std::size_t at = 0; at < singles.size(); ++at) {
        const auto [position, fresh] = positions.emplace(keys[at], hosts.size());
        if (fresh)
            hosts.emplace_back();
        hosts[position->second].push_back(&singles[at]);
    }

    std::vector<Snapshot> machines;
    for (std::vector<Snapshot*>& host : hosts) {
        throwIfStopped(stop);
        Machine& machine
            = machines.emplace_back(mergeOneMachine(std::move(host), firstStays && machines.empty(), stop)).machine;
        if (machine.name.empty() && hosts.size() > 1)
            machine.name = unnamedHost;
        if (network && isOnlyNamed(machines.back()))
            dropSuggestions(machines.back());
    }
    machines.front().network = std::move(network);
    return clusterOf(std::move(machines));
}

} // namespace lanemap
