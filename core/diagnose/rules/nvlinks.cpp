// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

struct NvLinkCount {
    const Node* gpu = nullptr;
    int active = 0;
    bool listed = false; ///< the driver listed each link, whereas a matrix shows only those to GPUs in view
    bool switched = false;
};

std::vector<NvLinkCount> countNvLinks(const Inquiry& inquiry)
{
    std::vector<NvLinkCount> counts;
    for (const Node* gpu : inquiry.gpus) {
        NvLinkCount count{.gpu = gpu};
        bool known = gpu->vendor != GpuVendor::Amd && !gpu->facts.holds(fact::mig) && !gpu->facts.holds(fact::lost)
            && !gpu->facts.holds(fact::hidden) && gpu->facts.get(fact::driverBound) != false;
        for (const Link* link : inquiry.machine.linksOf(gpu->id)) {
            if (link->kind != LinkKind::NvLink)
                continue;
            count.active += link->count.value_or(0);
            count.switched = count.switched || leadsToNvSwitch(inquiry.machine, *link);
            known = known && (link->count || gpu->facts.get(fact::nvlinksActive));
        }
        if (const auto stated = gpu->facts.get(fact::nvlinksActive)) {
            count.active = static_cast<int>(*stated);
            count.listed = true;
        }
        if (known)
            counts.push_back(count);
    }
    return counts;
}

struct NvLinkShortfall {
    Severity severity = Severity::Note;
    int wanted = 0;
};

std::optional<NvLinkShortfall> shortfallOf(const Inquiry& inquiry, const NvLinkCount& own,
                                           const std::vector<NvLinkCount>& all)
{
    std::vector<int> twins;
    bool switched = false;
    for (const NvLinkCount& other : all) {
        if (other.gpu->model == own.gpu->model) {
            twins.push_back(other.active);
            switched = switched || other.switched;
        }
    }
    const int best = std::ranges::max(twins);
    const DeviceModel* model = modelOf(*own.gpu);
    const bool onBoard = model && model->fabric && isOnBoard(model->form);
    if (own.active < best) {
        if (own.listed && onBoard)
            return NvLinkShortfall{Severity::Fault, best};
        // Part of a cube mesh shows uneven counts when healthy; a whole board or a switched one does not.
        const bool wholeBoard = twins.size() == 8 && std::ranges::count(twins, best) >= 6;
        if (own.active > 0 && (own.listed || switched || wholeBoard))
            return NvLinkShortfall{switched || onBoard ? Severity::Fault : Severity::Warning, best};
        if (own.active == 0 && switched && inquiry.machine.facts.holds(fact::allGpusListed))
            return NvLinkShortfall{onBoard ? Severity::Fault : Severity::Warning, best};
    }
    if (!own.listed)
        return std::nullopt;
    // A guest is cut off from the GPUs of other guests, and a lone superchip has no peers.
    const bool cutOff = inquiry.isVirtual() || (twins.size() == 1 && inquiry.isLive())
        || (model && model->form == GpuForm::Superchip);
    // A paste of one GPU whose links are all up may simply stop before the end of its list.
    const bool mayStopEarly = twins.size() == 1 && inquiry.machine.origin == MachineOrigin::Imported && own.active > 0
        && own.active == own.gpu->facts.get(fact::nvlinksTotal);
    if (onBoard && !cutOff && !mayStopEarly && own.active < model->fabric->links
        && (own.active == 0 || model->fabric->generation >= 3))
        return NvLinkShortfall{Severity::Warning, model->fabric->links};
    if (own.active < own.gpu->facts.get(fact::nvlinksTotal))
        return NvLinkShortfall{Severity::Note, 0};
    return std::nullopt;
}

void reportNvLinksDown(Inquiry& inquiry, Severity severity, const std::vector<std::pair<NvLinkCount, int>>& lacking)
{
    Finding& finding = inquiry.report(Rule::NvLinkDown, severity, "");
    int missing = 0;
    for (const auto& [count, wanted] : lacking) {
        const Node& gpu = *count.gpu;
        missing += wanted - count.active;
        finding.affects.push_back(gpu.id);
        const auto inactive = gpu.facts.get(fact::nvlinksInactive);
        finding.evidence.push_back(fmt::format("{} has {} of {} up{}.", displayName(gpu), count.active, wanted,
                                               inactive ? "; inactive: " + *inactive : ""));
    }
    for (const auto& [count, wanted] : lacking) {
        const auto links = fabricLinksOf(inquiry.machine, count.gpu->id);
        for (const Link* link : links) {
            // The switches of a board take different shares, so a link is held against the other GPUs' to the same one.
            const auto isWider
                = [&](const Link* other) { return other->kind == LinkKind::NvLink && other->count > link->count; };
            const bool suspect = leadsToNvSwitch(inquiry.machine, *link)
                ? std::ranges::any_of(inquiry.machine.linksOf(link->b), isWider)
                : std::ranges::count(finding.affects, link->otherEnd(count.gpu->id)) > 0;
            if (suspect)
                appendOnce(finding.suspects, link->id);
        }
    }
    finding.seen = true;
    const auto& [first, wanted] = lacking.front();
    finding.summary = lacking.size() == 1
        ? fmt::format("{} has {} of its {} NVLinks up.", displayName(*first.gpu), first.active, wanted)
        : fmt::format("{} have NVLinks down, {} link ends in all.", inquiry.names(finding.affects), missing);
    if (lacking.size() > 2 && missing == wanted && !first.switched && inquiry.gpus.size() % 2 == 1) {
        finding.summary = fmt::format(
            "{} lack {} NVLinks between them, as many as one GPU has: they probably led to a GPU that is missing.",
            inquiry.names(finding.affects), missing);
    }
    finding.next = {isOnBoard(formOf(*first.gpu)) ? "Reset the GPUs or reboot. Links that stay down are for the vendor."
                                                  : "Reseat the NVLink bridges.",
                    commandStep("nvidia-smi nvlink --status" + (lacking.size() == 1 ? smiSelector(*first.gpu) : ""))};
}

} // namespace

void nvlinks(Inquiry& inquiry)
{
    const std::vector<NvLinkCount> counts = countNvLinks(inquiry);
    std::map<Severity, std::vector<std::pair<NvLinkCount, int>>> bySeverity;
    for (const NvLinkCount& count : counts) {
        inquiry.judgedStates += count.listed ? 1 : 0;
        if (const auto shortfall = shortfallOf(inquiry, count, counts); shortfall && !inquiry.hasAlarm(count.gpu->id))
            bySeverity[shortfall->severity].emplace_back(count, shortfall->wanted);
    }
    for (const auto& [severity, lacking] : bySeverity) {
        if (severity != Severity::Note) {
            reportNvLinksDown(inquiry, severity, lacking);
            continue;
        }
        std::vector<NodeId> gpus;
        for (const auto& entry : lacking)
            gpus.push_back(entry.first.gpu->id);
        inquiry.report(Rule::NvLinkUnused, Severity::Note,
                       fmt::format("The inactive NVLinks of {} are normal: the driver also lists links that lead to no "
                                   "bridge or peer here.",
                                   inquiry.names(gpus)),
                       gpus);
    }
}

void cubeMesh(Inquiry& inquiry)
{
    for (const PartialMesh& mesh : knownMeshes()) {
        std::vector<NodeId> meshed;
        for (const Node* gpu : inquiry.gpus) {
            const auto peers = std::ranges::count_if(fabricLinksOf(inquiry.machine, gpu->id), [&](const Link* link) {
                return link->kind == LinkKind::NvLink && !leadsToNvSwitch(inquiry.machine, *link);
            });
            if (peers == mesh.peers)
                meshed.push_back(gpu->id);
        }
        if (std::ssize(meshed) == mesh.gpus) {
            inquiry.report(
                Rule::CubeMesh, Severity::Note,
                "The NVLinks form a cube mesh: each GPU is wired to four others, so pairs differ in speed by design.",
                meshed);
            return;
        }
    }
}

void fabricManager(Inquiry& inquiry)
{
    const auto switches = inquiry.machine.nodesOf(NodeKind::NvSwitch);
    const bool fabricWorks = std::ranges::any_of(inquiry.readings, [](const Reading& reading) {
        return reading.measurement->peerAccess != false && reading.route.crosses(LinkKind::NvLink);
    });
    // Switches that are not on this machine's bus are managed from elsewhere.
    if (fabricWorks || std::ranges::none_of(switches, [](const Node* node) { return node->pci.has_value(); }))
        return;
    const std::string status = commandStep("systemctl status nvidia-fabricmanager");
    const auto running = inquiry.machine.facts.get(fact::fabricManagerRunning);
    if (!running && inquiry.isLive())
        inquiry.leaveUnchecked("whether Fabric Manager runs", status);
    if (running != false)
        return;
    std::vector<NodeId> gpus;
    for (const Node* gpu : inquiry.gpus)
        gpus.push_back(gpu->id);
    inquiry
        .report(Rule::FabricManager, Severity::Fault,
                "Fabric Manager is not running, and without it the NVSwitches carry nothing and CUDA does not start.",
                gpus)
        .next
        = {"Its version must be the driver's. See why it stopped, and start it:", status,
           commandStep("sudo systemctl enable --now nvidia-fabricmanager")};
}

} // namespace lanemap::rules
