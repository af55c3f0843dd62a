// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/policy.h"
#include "model/network.h"

#include <deque>
#include <span>

namespace lanemap {

/// One diagnosis of what lies between machines: what its rules read, and what they have found so far.
class NetworkInquiry {
public:
    /// The network has its switches and cables. The machines have been diagnosed, and do not change.
    NetworkInquiry(Network& subject, std::span<const Snapshot> members, const Policy& rules);

    /// Rules fill each cable's `evidence` and each measurement's `expected`. Blame is set from the findings afterwards.
    Network& network;
    const std::span<const Snapshot> machines;
    const Policy& policy;

    std::deque<Finding> findings;
    std::vector<Unchecked> unchecked;
    /// What an ok rests on, as clauses: "all 1,152 cables run at 4x NDR". With none, nothing was judged.
    std::vector<std::string> grounds;
    std::vector<std::string> caveats; ///< what an ok must mention, as clauses
    std::string misgiving;            ///< why the verdict cannot be ok; it yields to any warning
    std::string clue;                 ///< the most that can be said, for the headline when nothing could be judged

    double threshold(Threshold which) const { return thresholdOf(policy, which); }
    const Snapshot* findMachine(std::string_view name) const;
    const Switch& switchOf(const SwitchId& id) const;
    /// As positions in `network.cables`.
    const std::vector<std::size_t>& cablesOf(const SwitchId& id) const;
    const std::vector<std::size_t>& cablesOf(std::string_view machine) const;
    /// The alarm that an earlier rule has raised about this cable, to which a later one may add its evidence.
    Finding* alarmAbout(const Cable& cable) const;

    /// The reference stays valid while more are added. Set its `machine` if it is about one.
    Finding& report(Rule rule, Severity severity, std::string summary);
    /// A finding about these cables. It gives the ends of the first few, and names their machine if they share one.
    Finding& report(Rule rule, Severity severity, std::string summary, const std::vector<const Cable*>& cables);
    void leaveUnchecked(std::string what, std::string how);
    /// Turns an ok into unknown, and hides no warning. Keeps the first reason.
    void doubt(std::string reason);

private:
    std::map<std::string_view, const Snapshot*> m_machines;
    std::unordered_map<SwitchId, const Switch*> m_switches;
    std::unordered_map<SwitchId, std::vector<std::size_t>> m_bySwitch;
    std::map<std::string, std::vector<std::size_t>, std::less<>> m_byMachine;
    std::unordered_map<LinkId, Finding*> m_alarms;
};

} // namespace lanemap
