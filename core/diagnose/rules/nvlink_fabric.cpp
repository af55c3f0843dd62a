// SPDX-License-Identifier: GPL-3.0-or-later
// Fabric Manager, and each GPU's registration with the fabric that it runs.
#include "diagnose/rules/rules.h"
#include "model/fabric_facts.h"
#include "model/rack_facts.h"

namespace lanemap::rules {
namespace {

/// The GPUs by what each has to complain of. A paste may not say which GPU it is about, and then names none.
template <class Complaint>
std::map<std::string, std::vector<NodeId>> gpusByComplaint(const Inquiry& inquiry, Complaint complaintOf)
{
    std::map<std::string, std::vector<NodeId>> groups;
    if (const std::optional<std::string> complaint = complaintOf(inquiry.machine.facts))
        groups[*complaint] = {};
    for (const Node* gpu : inquiry.gpus) {
        if (const std::optional<std::string> complaint = complaintOf(gpu->facts))
            groups[*complaint].push_back(gpu->id);
    }
    return groups;
}

std::string fabricManagerStatus()
{
    return commandStep("systemctl status nvidia-fabricmanager");
}

std::vector<std::string> fabricSteps(const Inquiry& inquiry)
{
    const std::string state = commandStep("nvidia-smi -q | grep -A12 Fabric");
    if (std::ranges::any_of(inquiry.gpus, [](const Node* gpu) { return formOf(*gpu) == GpuForm::Superchip; }))
        return {"The rack's switch trays run this fabric: check their controller, and this tray's partition.", state};
    return {"See what Fabric Manager says. Its version must be the driver's.", fabricManagerStatus(), state};
}

/// Whether there are any.
bool reportUnregistered(Inquiry& inquiry)
{
    const auto groups = gpusByComplaint(inquiry, [](const Facts& facts) {
        const bool refused = facts.get(fact::fabricRegistered) == false;
        return refused ? std::optional(facts.get(fact::fabricStatus).value_or("no reason given")) : std::nullopt;
    });
    for (const auto& [status, gpus] : groups) {
        Finding& finding
            = inquiry.report(Rule::FabricManager, Severity::Fault,
                             fmt::format("{} {} not joined the NVLink fabric ({}), and until Fabric Manager takes {} "
                                         "in, CUDA does not start there.",
                                         gpus.empty() ? "A GPU" : inquiry.names(gpus), gpus.size() > 1 ? "have" : "has",
                                         status, gpus.size() > 1 ? "them" : "it"),
                             gpus);
        finding.evidence.emplace_back("Joining takes up to a minute after the service starts or a GPU is reset.");
        finding.next = fabricSteps(inquiry);
    }
    return !groups.empty();
}

void reportFabricHealth(Inquiry& inquiry)
{
    for (const auto& [health, gpus] :
         gpusByComplaint(inquiry, [](const Facts& facts) { return facts.get(fact::fabricHealth); })) {
        const Facts& facts = gpus.empty() ? inquiry.machine.facts : inquiry.machine.node(gpus.front()).facts;
        inquiry
            .report(Rule::FabricDegraded, facts.holds(fact::fabricBroken) ? Severity::Fault : Severity::Warning,
                    fmt::format("The driver finds fault with the NVLink fabric{}: {}.",
                                gpus.empty() ? "" : " at " + inquiry.names(gpus), health),
                    gpus)
            .next = fabricSteps(inquiry);
    }
}

/// A tray's own GPUs reach each other through the rack's switches too.
void reportSplitTray(Inquiry& inquiry)
{
    std::map<std::string, std::vector<NodeId>> cliques;
    for (const Node* gpu : inquiry.gpus) {
        const auto clique = gpu->facts.get(fact::fabricClique);
        if (clique && gpu->facts.get(fact::fabricCluster) && formOf(*gpu) == GpuForm::Superchip
            && gpu->facts.get(fact::fabricRegistered) != false)
            cliques[fmt::format("clique {}", *clique)].push_back(gpu->id);
    }
    const auto other = inquiry.machine.facts.get(fact::otherClique);
    if (cliques.size() < 2 && !other)
        return;
    std::string summary = fmt::format("Some of its GPUs are in {} and others are not", other.value_or(""));
    std::vector<NodeId> odd;
    if (cliques.size() > 1) {
        const auto sizeOf = [](const auto& clique) { return clique.second.size(); };
        const auto most = cliques.extract(std::ranges::max_element(cliques, {}, sizeOf));
        odd = cliques.begin()->second;
        summary = fmt::format("{} {} in {} and {} in {}", inquiry.names(odd), odd.size() > 1 ? "are" : "is",
                              cliques.begin()->first, inquiry.names(most.mapped()), most.key());
    }
    inquiry.report(Rule::TrayOutsideClique, Severity::Warning, summary + ", so NVLink does not join them.", odd).next
        = {"Check the partitions on the rack's switch trays.", commandStep("nvidia-smi -q | grep -A12 Fabric")};
}

/// Before Hopper a GPU does not tell, so the service itself is looked for.
void reportStoppedService(Inquiry& inquiry)
{
    const auto switches = inquiry.machine.nodesOf(NodeKind::NvSwitch);
    const bool fabricWorks = std::ranges::any_of(inquiry.readings, [](const Reading& reading) {
        return reading.measurement->peerAccess != false && reading.route.crosses(LinkKind::NvLink);
    });
    const auto running = inquiry.machine.facts.get(fact::fabricManagerRunning);
    if (fabricWorks || switches.empty())
        return;
    // Switches that are not on this machine's bus may be managed from elsewhere.
    if (!running && inquiry.isLive()
        && std::ranges::any_of(switches, [](const Node* node) { return node->pci.has_value(); }))
        inquiry.leaveUnchecked("whether Fabric Manager runs", fabricManagerStatus());
    if (running != false)
        return;
    std::vector<NodeId> gpus;
    for (const Node* gpu : inquiry.gpus)
        gpus.push_back(gpu->id);
    inquiry
        .report(Rule::FabricManager, Severity::Fault,
                "Fabric Manager is not running, and without it the NVSwitches carry nothing and CUDA does not start.",
                gpus)
        .next = {"Its version must be the driver's. See why it stopped, and start it:", fabricManagerStatus(),
                 commandStep("sudo systemctl enable --now nvidia-fabricmanager")};
}

} // namespace

void fabricManager(Inquiry& inquiry)
{
    if (!reportUnregistered(inquiry))
        reportStoppedService(inquiry);
    reportFabricHealth(inquiry);
    reportSplitTray(inquiry);
}

} // namespace lanemap::rules
