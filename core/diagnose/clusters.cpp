// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/clusters.h"

#include "diagnose/like_runs.h"
#include "diagnose/network/judge_network.h"
#include "diagnose/network/network_verdict.h"
#include "diagnose/twins/fleet.h"
#include "diagnose/verdict.h"
#include "model/cluster.h"
#include "model/text.h"

#include <fmt/format.h>

#include <set>

namespace lanemap {
namespace {

bool isUntold(const Snapshot& machine)
{
    return isOnlyNamed(machine) && machine.findings.empty();
}

void compareTwins(std::vector<Snapshot>& machines)
{
    std::vector<NodeSummary> summaries;
    std::map<std::string, Snapshot*> byName;
    LikeCollectives collectives;
    for (Snapshot& machine : machines) {
        if (isUntold(machine))
            continue;
        collectives.add(machine);
        summaries.push_back(summarise(machine));
        summaries.back().findings.clear();
        summaries.back().tray.reset();
        byName[machine.machine.name] = &machine;
    }
    if (summaries.size() < 2)
        return;
    // Of two that differ, neither is the odd one. Counting both twice holds the lesser to the better, as a warning.
    const bool pair = summaries.size() == 2;
    if (pair)
        std::ranges::copy(std::vector(summaries), std::back_inserter(summaries));
    for (NodeSummary& node : analyseFleet(std::move(summaries)).nodes) {
        auto entry = byName.extract(node.name);
        if (!entry)
            continue;
        Snapshot& machine = *entry.mapped();
        for (Finding& finding : node.findings)
            finding.severity = pair ? std::min(finding.severity, Severity::Warning) : finding.severity;
        // A paste that was cut short has not lost the GPUs that it leaves out.
        if (!machine.machine.facts.holds(fact::allGpusListed) && !node.allDevicesListed)
            std::erase_if(node.findings,
                          [](const Finding& finding) { return finding.rule == nameOf(Rule::FleetMissingDevice); });
        const auto uneven = collectives.unevenIn(machine);
        if (!uneven.empty() && std::ranges::count(machine.findings, nameOf(Rule::UnevenRuns), &Finding::rule) == 0)
            node.findings.push_back(unevenRunFinding(machine.machine, uneven.front()));
        if (!node.findings.empty())
            diagnoseMachine(machine, node.findings);
    }
}

std::string clusterHeadline(const std::vector<const Snapshot*>& machines, const Snapshot& worst)
{
    const auto alike = static_cast<std::size_t>(std::ranges::count(machines, worst.verdict, &Snapshot::verdict));
    if (std::ranges::count_if(machines, [](const Snapshot* machine) { return !isUntold(*machine); }) < 2)
        return worst.headline;
    const std::string all = machines.size() == 2 ? "both" : fmt::format("all {}", machines.size());
    if (std::ranges::count(machines, worst.headline, &Snapshot::headline) == std::ssize(machines))
        return fmt::format("On {} machines: {}", all, worst.headline);
    const std::string name = worst.machine.name.empty() ? "the unnamed machine" : worst.machine.name;
    if (worst.verdict == Verdict::Ok)
        return fmt::format("No fault shows on {} {} machines. On {}: {}",
                           machines.size() == 2 ? "either of the" : "any of the", machines.size(), name,
                           worst.headline);
    if (alike == 1)
        return fmt::format("On {} (1 of {} machines): {}", name, machines.size(), worst.headline);
    return fmt::format("On {} ({} more of the {} machines {}): {}", name, alike - 1, machines.size(),
                       worst.verdict == Verdict::Unknown ? "could not be judged"
                                                         : fmt::format("gave a {}", nameOf(worst.verdict)),
                       worst.headline);
}

/// The graver verdict, and of equal ones the earlier name.
bool isWorseMachine(const Snapshot& first, const Snapshot& second)
{
    const auto urgency = [](const Snapshot& machine) { return isUntold(machine) ? -1 : urgencyOf(machine.verdict); };
    return urgency(first) == urgency(second) ? naturalLess(first.machine.name, second.machine.name)
                                             : urgency(first) > urgency(second);
}

struct Conclusion {
    Verdict verdict = Verdict::Unknown;
    std::string headline;
    std::size_t machines = 0;
};

std::optional<Conclusion> conclusionOf(const std::vector<const Snapshot*>& machines)
{
    if (machines.empty())
        return std::nullopt;
    const Snapshot& worst = **std::ranges::min_element(
        machines, [](const Snapshot* first, const Snapshot* second) { return isWorseMachine(*first, *second); });
    return Conclusion{worst.verdict, clusterHeadline(machines, worst), machines.size()};
}

Conclusion withNetwork(const Network& network, std::optional<Conclusion> ofMachines)
{
    if (!ofMachines || urgencyOf(network.verdict) > urgencyOf(ofMachines->verdict))
        return {network.verdict, network.headline};
    if (network.verdict != ofMachines->verdict)
        return std::move(*ofMachines);
    if (network.verdict != Verdict::Ok)
        return {network.verdict, network.headline};
    return {Verdict::Ok,
            ofMachines->machines == 1 ? fmt::format("{} {}", network.headline, ofMachines->headline)
                                      : fmt::format("{} No fault shows inside the {} machines that could be judged.",
                                                    network.headline, ofMachines->machines)};
}

/// What an ok that rests on other sources must add about the machines of which nothing could be judged.
std::string unjudgedInWords(const std::vector<const Snapshot*>& all, const std::vector<const Snapshot*>& judged)
{
    std::vector<std::string> names;
    for (const Snapshot* machine : all) {
        if (!isOnlyNamed(*machine) && std::ranges::count(judged, machine) == 0)
            names.push_back(machine->machine.name.empty() ? "the unnamed machine" : machine->machine.name);
    }
    if (names.empty())
        return {};
    return fmt::format(" Nothing shows how the links inside {} run.",
                       names.size() > 2 ? countOf(names.size(), "machine") : joinProse(names));
}

/// A host that a network names is worked out anew each time, as its cables are.
void dropDerivedMachines(std::vector<Snapshot>& machines)
{
    const auto isDerived = [](const Snapshot& machine) {
        return isOnlyNamed(machine) && machine.lines.empty() && machine.notices.empty();
    };
    std::erase_if(machines, isDerived);
    if (machines.empty())
        machines.emplace_back().machine.origin = MachineOrigin::Imported;
}

} // namespace

void diagnoseCluster(Snapshot& snapshot)
{
    const Policy policy = snapshot.policy;
    const std::shared_ptr<const Network> given = std::move(snapshot.network);
    std::vector<Snapshot> machines = machinesOf(std::move(snapshot));
    if (given && !given->cables.empty())
        dropDerivedMachines(machines);
    // A machine that tests can run on stays at the top.
    const bool anchored = machines.front().machine.origin != MachineOrigin::Imported && !isOnlyNamed(machines.front());
    std::vector<const Snapshot*> all;
    std::vector<const Snapshot*> judged;
    for (Snapshot& machine : machines) {
        machine.policy = policy;
        all.push_back(&machine);
        if (given && isOnlyNamed(machine) && machine.notices.empty()) {
            machine.findings.clear();
            machine.verdict = Verdict::Unknown;
            machine.headline = onlyNamedHeadline;
        } else if (diagnoseMachine(machine)) {
            judged.push_back(&machine);
        }
    }
    compareTwins(machines);
    for (const Snapshot* machine : all) {
        if (machine->verdict != Verdict::Unknown)
            appendOnce(judged, machine);
    }
    std::optional<Conclusion> ofJudged = conclusionOf(judged);
    Conclusion whole = conclusionOf(all).value_or(Conclusion());
    // An alarm names its machine, even if no other could be judged.
    if (ofJudged && urgencyOf(ofJudged->verdict) > urgencyOf(Verdict::Unknown))
        ofJudged->headline = whole.headline;

    Network network = given ? *given : Network();
    const std::string unjudged = unjudgedInWords(all, judged);
    if (judgeNetwork(network, machines, policy)) {
        whole = withNetwork(network, ofJudged);
        whole.headline += whole.verdict == Verdict::Ok ? unjudged : "";
    } else if ((given || !network.domains.empty()) && !ofJudged) {
        whole = {network.verdict, network.headline};
    } else if (given && whole.verdict == Verdict::Ok) {
        whole.headline += ' ' + network.headline;
    }
    for (Snapshot& machine : machines) {
        for (Finding& finding : machine.findings)
            finding.machine = machine.machine.name;
    }
    if (!anchored) {
        const auto worst = std::ranges::min_element(machines, isWorseMachine);
        std::rotate(machines.begin(), worst, worst + 1);
    }
    machines.front().policy = policy;
    if (given || !network.cables.empty())
        machines.front().network = std::make_shared<const Network>(std::move(network));
    snapshot = clusterOf(std::move(machines));
    snapshot.verdict = whole.verdict;
    snapshot.headline = std::move(whole.headline);
}

} // namespace lanemap
