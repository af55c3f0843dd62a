// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/batches.h"

#include "hardware/expected_rate.h"
#include "measure/flows.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

bool isCopyBetweenDevices(const TestCase& test)
{
    return isHostCopy(test.test) || test.test == TestKind::PeerToPeer;
}

std::string methodKey(const TestCase& test)
{
    // One GPU "together" makes the very copies that it makes alone.
    const Load load = test.load == Load::Together && test.participants.size() == 1 ? Load::Alone : test.load;
    return fmt::format("{}|{}|{}|{}|{}|{}", nameOf(test.engine), nameOf(load), test.duplex, test.pinned.value_or(true),
                       test.peerAccess.value_or(true), test.bytes.value_or(Bytes()).count);
}

std::vector<Experiment> groupByTraffic(const Machine& machine, const Plan& plan)
{
    std::vector<Experiment> experiments;
    std::map<std::pair<std::string, std::vector<Flow>>, std::size_t> known;
    for (const TestCase& test : plan) {
        std::size_t index = experiments.size();
        if (isHostCopy(test.test) || (test.test == TestKind::PeerToPeer && test.duplex)) {
            std::vector<Flow> flows = flowsOf(machine, test).all();
            std::ranges::sort(flows);
            index = known.try_emplace({methodKey(test), std::move(flows)}, index).first->second;
        }
        experiments.resize(std::max(experiments.size(), index + 1));
        experiments[index].push_back(test);
    }
    return experiments;
}

/// The links and GPUs that the test needs to itself; nothing if it needs the whole machine.
std::optional<std::vector<const void*>> claimsOf(const Machine& machine, const TestCase& test)
{
    const bool copy = isCopyBetweenDevices(test) || test.test == TestKind::Local;
    if (!copy || test.load != Load::Alone || test.bytes || test.pinned == false || test.peerAccess == false)
        return std::nullopt;
    const Route route = loadedRoute(machine, test);
    // A PCIe peer copy may freeze the machine, and must then be the only suspect.
    if (!route.complete || (test.test == TestKind::PeerToPeer && route.crosses(LinkKind::Pcie)))
        return std::nullopt;
    // With no expectation, a result that its neighbours lowered would pass unnoticed.
    if (!expectedRate(machine, test))
        return std::nullopt;
    std::vector<const void*> claims;
    for (const Hop& hop : route.hops)
        claims.push_back(hop.link);
    for (const NodeId& gpu : gpusOf(machine, test))
        claims.push_back(&machine.node(gpu));
    return claims;
}

} // namespace

std::vector<Batch> makeBatches(const Machine& machine, const Plan& plan, Scheduling scheduling)
{
    std::vector<Batch> batches;
    std::vector<std::set<const void*>> claimed;
    std::map<std::string, std::vector<std::size_t>> batchesOfKind;
    for (Experiment& experiment : groupByTraffic(machine, plan)) {
        const TestCase& test = experiment.front();
        const auto claims = scheduling == Scheduling::SideBySide ? claimsOf(machine, test) : std::nullopt;
        std::size_t index = batches.size();
        if (claims) {
            const auto vendor = machine.node(gpusOf(machine, test).front()).vendor.value_or(GpuVendor::Nvidia);
            auto& candidates
                = batchesOfKind[fmt::format("{}|{}|{}", nameOf(vendor), nameOf(test.test), methodKey(test))];
            const auto free = std::ranges::find_if(candidates, [&](std::size_t batch) {
                return std::ranges::none_of(*claims, [&](const void* claim) { return claimed[batch].contains(claim); });
            });
            index = free == candidates.end() ? candidates.emplace_back(index) : *free;
        }
        batches.resize(std::max(batches.size(), index + 1));
        claimed.resize(batches.size());
        if (claims)
            claimed[index].insert(claims->begin(), claims->end());
        batches[index].push_back(std::move(experiment));
    }
    return batches;
}

} // namespace lanemap
