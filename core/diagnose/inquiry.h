// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/policy.h"
#include "diagnose/readings.h"
#include "hardware/rate_model.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace lanemap {

/// One diagnosis in progress: what the rules read, and what they have found so far.
class Inquiry {
public:
    explicit Inquiry(const Snapshot& subject);

    const Snapshot& snapshot;
    const Machine& machine;
    const RateModel rates;
    const std::vector<const Node*> gpus;
    const std::vector<const Node*> hcas;
    std::vector<Reading> setAside;
    const std::vector<Reading> readings;

    std::deque<Finding> findings;
    std::map<LinkId, LinkEvidence> evidence;
    std::unordered_map<MeasurementId, Judgement> judgements;
    std::vector<NodeId> hostTested;
    std::vector<Unchecked> unchecked;
    std::string obstacle;             ///< why the verdict cannot be ok, if it cannot
    std::string misgiving;            ///< likewise, but it yields to any warning
    std::vector<std::string> caveats; ///< what an ok must mention, as clauses
    std::string reassurance;          ///< explains what looks wrong and is not, for the headline
    std::string clue;                 ///< the most that can be said, for the headline when nothing could be judged
    std::size_t judgedRates = 0;      ///< measurements that had something to be held against
    std::size_t judgedStates = 0;     ///< links and ports likewise

    double threshold(Threshold which) const { return thresholdOf(snapshot.policy, which); }
    /// Whether the links may be a hypervisor's invention.
    bool isVirtual() const;
    bool isLive() const { return machine.origin == MachineOrigin::Live; }
    /// How the link ran while data moved; nothing if it was never read then.
    std::optional<PcieMode> modeUnderLoad(const Link& link) const;
    /// That, or else how it reads now.
    PcieMode modeOf(const Link& link) const { return modeUnderLoad(link).value_or(link.mode); }
    /// The most that any measurement moved over the link.
    Rate fastestOver(const Link& link) const;
    /// The GPUs and HCAs at or below a node, in order.
    const std::vector<NodeId>& devicesBelow(const NodeId& id) const;
    std::vector<NodeId> gpusBelow(const NodeId& id) const;
    /// Whether an earlier rule has raised an alarm about this device, or has seen the fault in this link.
    bool hasAlarm(const NodeId& id) const;
    bool isSeenFaulty(const LinkId& id) const;

    /// The reference stays valid while more are added.
    Finding& report(Rule rule, Severity severity, std::string summary, std::vector<NodeId> affects = {});
    void leaveUnchecked(std::string what, std::string how);
    /// Records that the link's own state was read, and is as designed.
    void readsWell(const Link& link) { evidence[link.id].readsWell = true; }
    /// Keeps the first reason.
    void obstruct(std::string reason);
    /// Turns an ok into unknown, and hides no warning. Keeps the first reason.
    void doubt(std::string reason);

    /// "GPU2 and GPU3"; beyond eight, the rest are counted.
    std::string names(std::vector<NodeId> ids) const;
    std::string name(const NodeId& id) const { return names({id}); }

private:
    std::unordered_map<LinkId, PcieMode> m_underLoad;
    std::unordered_map<const Link*, Rate> m_fastest;
    std::unordered_map<NodeId, std::vector<NodeId>> m_below;
};

template <class T> void appendOnce(std::vector<T>& list, const T& value)
{
    if (std::ranges::find(list, value) == list.end())
        list.push_back(value);
}

/// The upper of the middle two. The list must not be empty.
template <class T> T upperMedian(std::vector<T> values)
{
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

GpuForm formOf(const Node& gpu);
bool hasActivePort(const Node& hca);

} // namespace lanemap
