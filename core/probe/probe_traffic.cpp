// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/probe_traffic.h"

#include "discover/traffic/traffic_sampler.h"
#include "model/stop.h"
#include "model/traffic_json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {

ProbeTraffic::ProbeTraffic(std::unique_ptr<ProbeConnection> probe, ProbeTarget target, Machine machine,
                           Seconds interval, Seconds timeout, const std::stop_token& stop)
    : m_probe(std::move(probe)),
      m_target(std::move(target)),
      m_machine(std::move(machine)),
      m_timeout(interval + TrafficSampler::patience + timeout)
{
    try {
        m_probe->ask(
            {{"do", "watch"}, {"snapshot", toJson(Snapshot{.machine = m_machine})}, {"interval", interval.count()}},
            TrafficSampler::patience + timeout, stop);
    } catch (const Error& error) {
        // An older probe takes every request that it does not know for a test.
        if (contains(error.what(), "needs 'begin' first"))
            throw MissingRemoteProgram(fmt::format("the lanemap on {} is too old to watch", m_target.label()));
        throw;
    }
    throwIfStopped(stop);
}

/// Another host's probe is not trusted to speak of this machine, or in printable text.
TrafficSample ProbeTraffic::sampleIn(const Json& answer) const
{
    auto sample = fromJson<TrafficSample>(answer.at("sample"));
    const auto expectKnown = [this](const NodeId& id) {
        if (!m_machine.findNode(id))
            throw Error(fmt::format("the machine has no {}", printable(id.text())));
    };
    for (const DeviceTraffic& traffic : sample.traffic)
        expectKnown(traffic.device);
    for (GpuProcess& process : sample.processes) {
        expectKnown(process.gpu);
        process.name = printable(process.name);
    }
    std::ranges::for_each(sample.lost, expectKnown);
    std::ranges::for_each(sample.silent, expectKnown);
    return sample;
}

std::optional<TrafficSample> ProbeTraffic::next(const std::stop_token& stop)
{
    if (!m_probe || stop.stop_requested())
        return std::nullopt;
    try {
        const Json answer = m_probe->ask({{"do", "sample"}}, m_timeout, stop);
        if (stop.stop_requested() && !answer.contains("sample"))
            return std::nullopt;
        return understand(m_target, [&] { return sampleIn(answer); });
    } catch (const ProbeLost& lost) {
        m_probe.reset();
        if (lost.cause == ProbeLost::Cause::Cancelled)
            return std::nullopt;
        throw Error(fmt::format("the probe on {} {}", m_target.label(), lost.what()));
    }
}

} // namespace lanemap
