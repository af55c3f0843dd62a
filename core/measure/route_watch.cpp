// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/route_watch.h"

#include "discover/amd.h"
#include "discover/sysfs.h"
#include "measure/flows.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Whether the device lies on the route, or reaches the host over one of its PCIe links.
bool sharesRoute(const Machine& machine, const NodeId& device, const Route& route)
{
    if (std::ranges::any_of(route.hops, [&](const Hop& hop) { return hop.link->touches(device); }))
        return true;
    std::vector<const Node*> climb = ancestors(machine, device);
    return std::ranges::any_of(climb, [&](const Node* above) {
        const Link* uplink = machine.uplink(above->id);
        return uplink && route.crosses(uplink->id);
    });
}

} // namespace

ErrorCounters errorGrowthBetween(const ErrorCounters& before, const ErrorCounters& after)
{
    ErrorCounters growth;
    for (const auto& [name, count] : after) {
        if (const auto earlier = before.find(name); earlier != before.end() && count > earlier->second)
            growth[name] = count - earlier->second;
    }
    return growth;
}

RouteWatch::RouteWatch(const Machine& machine, const LiveMonitor& monitor, const TestCase& test,
                       const UserLookup& usersOf)
    : m_machine(machine), m_monitor(monitor), m_route(loadedRoute(machine, test))
{
    const std::vector<NodeId> own = devicesOf(test);
    const auto isOwn = [&](const Node* device) { return std::ranges::count(own, device->id) > 0; };
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (isOwn(gpu) || sharesRoute(machine, gpu->id, m_route))
            m_gpus.push_back(gpu->id);
    }
    for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
        // The test's own HCAs count its traffic too, so the RDMA engine looks at them before and after.
        const bool neighbour = !isOwn(hca) && sharesRoute(machine, hca->id, m_route);
        if (const auto traffic = neighbour ? monitor.trafficOf(hca->id) : std::nullopt)
            m_hcaTraffic[hca->id] = *traffic;
    }
    noteUsers(usersOf);
    m_errors = monitor.errorCounters(m_route);
}

void RouteWatch::noteUsers(const UserLookup& usersOf)
{
    for (const NodeId& gpu : m_gpus) {
        if (auto users = usersOf(gpu); !users.empty())
            m_users[gpu] = std::move(users);
    }
}

void RouteWatch::sampleLinks()
{
    m_modes = m_monitor.linkModes(m_route);
}

void RouteWatch::finish(Measurement& result, const UserLookup& usersOf)
{
    if (result.status == Status::Skipped)
        return;
    result.linksUnderLoad.insert(m_modes.begin(), m_modes.end());
    for (const auto& [where, counters] : m_monitor.errorCounters(m_route)) {
        if (ErrorCounters growth = errorGrowthBetween(m_errors[where], counters); !growth.empty())
            result.errorGrowth[where] = std::move(growth);
    }
    // Only where discovery was asked to read them, which cleared them: what is there now is new.
    for (const NodeId& id : devicesOf(result)) {
        const Node* gpu = m_machine.findNode(id);
        if (const auto count = gpu && gpu->errors.contains("xgmi") ? takeXgmiErrorCount(*gpu, liveRoot()) : 0;
            count > 0U)
            result.errorGrowth[id.text()]["xgmi"] = *count;
    }

    noteUsers(usersOf);
    std::vector<std::string> others;
    for (const auto& [gpu, users] : m_users)
        others.push_back(fmt::format("{} on {}", joinProse(users), displayNames(m_machine, {gpu})));
    const Seconds elapsed = std::chrono::steady_clock::now() - m_start;
    for (const auto& [hca, before] : m_hcaTraffic) {
        const Bytes after = std::max(m_monitor.trafficOf(hca).value_or(before), before);
        if (const Rate rate = Bytes{after.count - before.count} / elapsed; rate > noticeableTraffic)
            others.push_back(fmt::format("{} of traffic on {}", toString(rate), hca.text()));
    }
    if (!others.empty()) {
        result.contended = true;
        result.facts.set(fact::contendedBy, join(others, "; "));
    }
}

} // namespace lanemap
