// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic.h"
#include "probe/connection.h"

#include <memory>

namespace lanemap {

/// The samples of a live machine, from a probe of their own.
class ProbeTraffic final : public TrafficSource {
public:
    /// `timeout` is how late an answer may be. Throws Error, ProbeLost and Stopped.
    ProbeTraffic(std::unique_ptr<ProbeConnection> probe, ProbeTarget target, Machine machine, Seconds interval,
                 Seconds timeout, const std::stop_token& stop);

    std::optional<TrafficSample> next(const std::stop_token& stop) override;

private:
    TrafficSample sampleIn(const Json& answer) const;

    std::unique_ptr<ProbeConnection> m_probe;
    ProbeTarget m_target;
    Machine m_machine;
    Seconds m_timeout;
};

} // namespace lanemap
