// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/collective_rates.h"

#include "hardware/catalogue.h"
#include "model/fact_keys.h"
#include "model/json_codec.h"
#include "model/resources.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

/// All-gather and reduce-scatter are one half of the ring each, and start up as often.
constexpr double halfRingShare = 0.95;
/// Trees, EFA and shared spines all cost something that the ports' rates do not show.
constexpr double leastOverNetwork = 0.6;
/// Trees and in-network reduction lift bus bandwidth above the ring's.
constexpr double mostOverRing = 1.4;

struct CollectiveTable {
    std::vector<CollectiveSystem> systems;
    double railShare = 0;
    Bytes networkHalfSize;
};

const CollectiveTable& collectiveTable()
{
    static const CollectiveTable table = [] {
        const Json file = parseJson(embeddedResources().at("collectives.json"));
        CollectiveTable read{{}, file["network"]["rail_share"], mebibytes(file["network"]["half_size_mib"])};
        for (const Json& row : file["systems"]) {
            CollectiveSystem& system = read.systems.emplace_back();
            row["models"].get_to(system.models);
            system.fewestGpus = row["gpus"][0];
            system.mostGpus = row["gpus"][1];
            system.ring = Rate::fromGbPerSecond(row["ring"]);
            if (row.contains("nvls"))
                system.inSwitch = Rate::fromGbPerSecond(row["nvls"]);
            system.inSwitchFromGpus = row.value("nvls_from_gpus", 0);
            system.halfSize = mebibytes(row["half_size_mib"]);
        }
        return read;
    }();
    return table;
}

std::int64_t ranksOf(const Measurement& test)
{
    return test.facts.get(fact::ranks).value_or(std::ssize(test.participants));
}

std::int64_t ranksPerHost(const Measurement& test)
{
    return ranksOf(test) / std::max<std::int64_t>(1, test.facts.get(fact::hosts).value_or(1));
}

const CollectiveSystem* systemWith(const Machine& machine, const Measurement& test, std::int64_t gpus)
{
    const Node* gpu = test.participants.empty() ? nullptr : machine.findNode(test.participants.front());
    const DeviceModel* model
        = gpu ? modelOf(*gpu) : catalogue().find(NodeKind::Gpu, test.facts.get(fact::deviceModel).value_or(""));
    for (const CollectiveSystem& system : collectiveTable().systems) {
        if (model && std::ranges::count(system.models, model->name) > 0 && gpus >= system.fewestGpus
            && gpus <= system.mostGpus)
            return &system;
    }
    return nullptr;
}

/// The share of a large all-reduce's rate that this one reaches; nothing for a pattern that is no ring.
std::optional<double> shareOfPeak(const Measurement& test, Bytes halfSize)
{
    const bool halfRing = test.test == TestKind::AllGather || test.test == TestKind::ReduceScatter;
    if (!halfRing && test.test != TestKind::AllReduce)
        return std::nullopt;
    const auto size = static_cast<double>(test.bytes.value_or(mebibytes(256)).count);
    return (halfRing ? halfRingShare : 1) * size / (size + static_cast<double>(halfSize.count));
}

std::optional<Expectation> onSystem(const CollectiveSystem& system, const Measurement& test, Bytes halfSize)
{
    const auto share = shareOfPeak(test, halfSize);
    if (!share)
        return std::nullopt;
    return Expectation{.typical = system.ring * *share,
                       .low = system.ring * *share * healthyShare,
                       .high = system.ring * mostOverRing,
                       .basis = fmt::format("the ring on healthy {} systems, {}, × {:.2f} for this size and pattern",
                                            system.models.front(), toString(system.ring), *share)};
}

/// The fastest kind of active port, once for each that a GPU can have to itself.
std::vector<Rate> railsOf(const Machine& machine, std::int64_t gpus)
{
    std::vector<Rate> rails;
    for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
        for (const Port& port : hca->ports) {
            if (const auto rate = dataRate(port); rate && !isSoftwareAdapter(*hca))
                rails.push_back(*rate);
        }
    }
    std::ranges::sort(rails, std::greater());
    std::erase_if(rails, [fastest = rails.empty() ? Rate() : rails.front()](Rate rail) { return rail < fastest; });
    rails.resize(std::min(rails.size(), static_cast<std::size_t>(gpus)));
    return rails;
}

std::optional<Expectation> betweenMachines(const Machine& machine, const Measurement& test)
{
    if (const CollectiveSystem* rack = systemWith(machine, test, ranksOf(test));
        rack && rack->fewestGpus > ranksPerHost(test))
        return onSystem(*rack, test, rack->halfSize);
    const Bytes halfSize = collectiveTable().networkHalfSize;
    const CollectiveSystem* system = systemOf(machine, test);
    const auto inside = system ? onSystem(*system, test, halfSize) : std::nullopt;
    if (inside && test.rate >= inside->low)
        return inside;
    const std::vector<Rate> rails = railsOf(machine, ranksPerHost(test));
    if (rails.empty() || (!inside && ranksPerHost(test) > 1) || !shareOfPeak(test, halfSize))
        return std::nullopt;
    const Rate network = busRateOfRail(rails.front()) * static_cast<double>(rails.size());
    const Rate typical = std::min(network * *shareOfPeak(test, halfSize), inside ? inside->typical : network);
    return Expectation{.typical = typical,
                       .low = typical * leastOverNetwork,
                       .high = std::max(network * 2, inside ? inside->high : Rate()),
                       .basis = fmt::format("{} of {:.0f} Gb/s on each machine, at this size",
                                            countOf(rails.size(), "rail"), rails.front().gigabits()),
                       .loose = true};
}

} // namespace

const CollectiveSystem* systemOf(const Machine& machine, const Measurement& collective)
{
    return systemWith(machine, collective, ranksPerHost(collective));
}

Rate busRateOfRail(Rate port)
{
    return port * collectiveTable().railShare;
}

std::optional<Expectation> expectCollective(const Machine& machine, const RateModel& rates, const Measurement& test)
{
    if (test.facts.get(fact::hosts) > 1)
        return betweenMachines(machine, test);
    if (ranksOf(test) != std::ssize(test.participants))
        return std::nullopt;
    const auto byLinks = rates.expect(test);
    const CollectiveSystem* system = systemOf(machine, test);
    // Where a PCIe link is the narrowest, the ranks do not have the fabric that the figure is for.
    const auto known = system && byLinks && byLinks->narrowest.empty() && byLinks->typical > system->ring * healthyShare
        ? onSystem(*system, test, system->halfSize)
        : std::nullopt;
    return known ? known : byLinks;
}

} // namespace lanemap
