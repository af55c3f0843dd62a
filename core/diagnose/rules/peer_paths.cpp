// SPDX-License-Identifier: GPL-3.0-or-later
// Settings that hinder traffic from one device straight to another.
#include "diagnose/rules/rules.h"

#include <set>

namespace lanemap::rules {
namespace {

bool isRealUsableHca(const Node& hca)
{
    return !isSoftwareAdapter(hca) && (hca.ports.empty() || hasActivePort(hca));
}

/// The pairs that talk over PCIe: GPUs that no fabric joins, and each GPU with its nearest HCAs.
std::vector<std::pair<NodeId, NodeId>> pciePeers(const Inquiry& inquiry)
{
    const Machine& machine = inquiry.machine;
    std::vector<std::pair<NodeId, NodeId>> peers;
    for (const Node* gpu : inquiry.gpus) {
        if (formOf(*gpu) == GpuForm::Superchip)
            continue;
        const bool onBoard = formOf(*gpu) == GpuForm::Module;
        for (const Node* other : inquiry.gpus) {
            if (onBoard || other == gpu)
                break;
            const bool offered = offersPeerAccess(machine.findPair(gpu->id, other->id), modelOf(*gpu));
            const PathClass distance = pathDistance(machine, gpu->id, other->id).pathClass;
            if (offered && other->vendor == gpu->vendor && distance >= PathClass::Pix && distance < PathClass::Unknown)
                peers.emplace_back(other->id, gpu->id);
        }
        std::map<PathClass, std::vector<NodeId>> hcas;
        for (const Node* hca : inquiry.hcas) {
            if (isRealUsableHca(*hca) && formOf(*gpu) != GpuForm::Consumer)
                hcas[pcieClass(machine, gpu->id, hca->id)].push_back(hca->id);
        }
        if (hcas.empty() || hcas.begin()->first > PathClass::Node)
            continue;
        for (const NodeId& hca : hcas.begin()->second)
            peers.emplace_back(gpu->id, hca);
    }
    return peers;
}

std::optional<IommuMode> iommuModeOf(const Machine& machine, const NodeId& id)
{
    const auto own = machine.node(id).facts.get(choice::iommuMode);
    return own ? own : machine.facts.get(choice::iommuMode);
}

/// Whether peer transfers over PCIe were measured, and all ran at a normal rate.
bool peersRunWell(const Inquiry& inquiry)
{
    bool any = false;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        const auto isGpu = [&](const NodeId& id) { return std::ranges::count(inquiry.gpus, id, &Node::id) > 0; };
        const bool peer = test.test == TestKind::PeerToPeer ? test.peerAccess != false
                                                            : isRdma(test.test) && (isGpu(test.from) || isGpu(test.to));
        if (!peer || !reading.large || !reading.expected || !reading.route.crosses(LinkKind::Pcie))
            continue;
        if (reading.rate < reading.expected->low)
            return false;
        any = true;
    }
    return any;
}

void reportRedirect(Inquiry& inquiry, Severity severity, const std::vector<const Link*>& links,
                    const std::vector<NodeId>& devices)
{
    std::string why = "so their traffic detours through the CPU";
    if (severity == Severity::Note)
        why = inquiry.isVirtual() ? "as a virtual machine needs"
                                  : "but only at root ports, which their traffic passes anyway";
    const std::string where = devices.empty() ? "some PCIe ports, which matters if GPUs or HCAs talk through them"
                                              : fmt::format("the way between {}, {}", inquiry.names(devices), why);
    Finding& finding
        = inquiry.report(Rule::AcsRedirect, severity, fmt::format("ACS redirect is on for {}.", where), devices);
    std::vector<std::string> ports;
    for (const Link* link : links) {
        if (severity != Severity::Note)
            finding.suspects.push_back(link->id);
        if (link->port)
            appendOnce(ports, toString(*link->port));
    }
    finding.seen = !finding.suspects.empty();
    if (!ports.empty())
        finding.evidence.push_back(fmt::format("ACSCtl has ReqRedir+ or CmpltRedir+ at {}.", joinProse(ports)));
    if (severity == Severity::Note)
        return;
    finding.next = {"Unless this machine passes devices to guests, turn ACS off in the firmware."};
    if (ports.empty())
        finding.next.emplace_back("$ sudo lspci -vvv | lanemap check local -");
    else
        finding.next.insert(
            finding.next.end(),
            {"Until the next boot:",
             fmt::format("$ for p in {}; do sudo setpci -s $p ECAP_ACS+6.w=0; done", join(ports, " "))});
}

/// Whether a matrix gives the way between every two GPUs, and none is NVLink. `topo -mp` leaves NVLink out by design.
bool showsPcieAlone(const Inquiry& inquiry)
{
    const Machine& machine = inquiry.machine;
    if (inquiry.gpus.size() < 2 || machine.facts.holds(fact::fabricCutOff))
        return false;
    return std::ranges::all_of(inquiry.gpus, [&](const Node* gpu) {
        const Node* other = gpu == inquiry.gpus.front() ? inquiry.gpus.back() : inquiry.gpus.front();
        const PairFacts* pair = machine.findPair(gpu->id, other->id);
        return pair && !pair->pathClass.empty() && pair->source.reader.ends_with("topo -m")
            && fabricLinksOf(machine, gpu->id).empty() && formOf(*gpu) != GpuForm::Consumer;
    });
}

} // namespace

void acsRedirect(Inquiry& inquiry)
{
    const Machine& machine = inquiry.machine;
    const bool anyRedirect
        = std::ranges::any_of(machine.links(), [](const Link& link) { return link.facts.holds(fact::acsRedirect); });
    if (!anyRedirect && machine.facts.holds(fact::acsRedirect))
        reportRedirect(inquiry, inquiry.isVirtual() ? Severity::Note : Severity::Warning, {}, {});
    if (!anyRedirect && !inquiry.isLive())
        return;
    const bool runWell = anyRedirect && peersRunWell(inquiry);
    std::map<Severity, std::pair<std::vector<const Link*>, std::vector<NodeId>>> found;
    for (const auto& [first, second] : pciePeers(inquiry)) {
        const Route route = pcieRoute(machine, first, second);
        const bool throughCpu = passesRootComplex(machine, route);
        const auto iommuMode = iommuModeOf(machine, first);
        const bool harmless = inquiry.isVirtual()
            || (throughCpu && (runWell || iommuMode == IommuMode::Passthrough || iommuMode == IommuMode::Off));
        for (const Hop& hop : route.hops) {
            const auto redirects = hop.link->facts.get(fact::acsRedirect);
            if (!redirects && hop.link->port && inquiry.isLive() && !inquiry.isVirtual())
                inquiry.leaveUnchecked("ACS, which only root can read", "$ sudo lspci -vvv | lanemap check local -");
            // Traffic that is bound for the CPU loses nothing by a switch that sends it there.
            if (redirects != true || (throughCpu && machine.node(hop.link->a).kind != NodeKind::HostBridge))
                continue;
            auto& [links, devices] = found[harmless ? Severity::Note : Severity::Warning];
            appendOnce(links, hop.link);
            devices.insert(devices.end(), {first, second});
        }
    }
    for (const auto& [severity, where] : found)
        reportRedirect(inquiry, severity, where.first, where.second);
}

void iommu(Inquiry& inquiry)
{
    const auto translated
        = [&](const NodeId& id) { return iommuModeOf(inquiry.machine, id) == IommuMode::Translating; };
    if (inquiry.isVirtual() || std::ranges::none_of(inquiry.gpus, translated, &Node::id))
        return;
    std::vector<NodeId> devices;
    for (const auto& [first, second] : pciePeers(inquiry)) {
        if (translated(first) || translated(second))
            devices.insert(devices.end(), {first, second});
    }
    if (devices.empty())
        return;
    const bool runWell = peersRunWell(inquiry);
    inquiry
        .report(Rule::IommuTranslating, runWell ? Severity::Note : Severity::Warning,
                fmt::format("The IOMMU translates the addresses of {}, which can slow or stop traffic between them{}.",
                            inquiry.names(devices), runWell ? ", though it did not in these tests" : ""),
                devices)
        .next = {"Unless this machine passes devices to guests, boot with iommu=pt.", "$ cat /proc/cmdline"};
}

void peerAccess(Inquiry& inquiry)
{
    const Machine& machine = inquiry.machine;
    std::map<std::pair<Severity, std::string_view>, std::set<NodeId>> byCause;
    for (const PairFacts& pair : machine.pairs) {
        const Node* first = machine.findNode(pair.a);
        const Node* second = machine.findNode(pair.b);
        if (pair.peerAccess != false || !first || !second || first == second)
            continue;
        const PathClass distance = pathDistance(machine, pair.a, pair.b).pathClass;
        std::pair<Severity, std::string_view> cause{Severity::Note, "the driver does not offer it on this platform"};
        if (formOf(*first) == GpuForm::Consumer || formOf(*second) == GpuForm::Consumer)
            cause.second = "the driver does not offer it on consumer cards";
        else if (first->facts.holds(fact::mig) || second->facts.holds(fact::mig))
            cause.second = "MIG rules it out";
        else if (first->model != second->model)
            cause.second = "their models differ";
        else if (inquiry.isVirtual())
            cause.second = "a virtual machine often has none";
        else if (distance == PathClass::NvLink || distance == PathClass::Xgmi)
            cause = {Severity::Warning, "yet they are wired to each other"};
        else if (distance <= PathClass::Pxb && modelOf(*first))
            cause = {Severity::Warning, "yet they share a PCIe switch"};
        // It may follow from what an earlier rule found, and is then said without a second alarm.
        if (inquiry.hasAlarm(pair.a) || inquiry.hasAlarm(pair.b))
            cause.first = Severity::Note;
        byCause[cause].insert({pair.a, pair.b});
    }
    for (const auto& [cause, set] : byCause) {
        const std::vector<NodeId> gpus(set.begin(), set.end());
        Finding& finding = inquiry.report(Rule::NoPeerAccess, cause.first,
                                          fmt::format("Copies {} {} go through the host, for lack of peer access; {}.",
                                                      gpus.size() == 2 ? "between" : "between some of",
                                                      inquiry.names(gpus), cause.second),
                                          gpus);
        if (cause.first != Severity::Note)
            finding.next = {"Turn on large BARs (\"Above 4G decoding\") in the firmware, and see what the driver says:",
                            "$ sudo dmesg | grep -iE 'NVRM|amdgpu|BAR'"};
    }
}

void peerAgainstHost(Inquiry& inquiry)
{
    const auto cellOf = [](const Measurement& test) { return std::tuple(test.from, test.to, test.duplex); };
    const auto isPlainPeerCopy = [](const Reading& reading) {
        const Measurement& test = *reading.measurement;
        return test.test == TestKind::PeerToPeer && test.load == Load::Alone && reading.large && !test.contended
            && !test.sweep;
    };
    std::map<decltype(cellOf({})), Rate> throughHost;
    for (const Reading& reading : inquiry.readings) {
        if (reading.measurement->peerAccess == false && isPlainPeerCopy(reading))
            throughHost[cellOf(*reading.measurement)]
                = std::max(throughHost[cellOf(*reading.measurement)], reading.rate);
    }
    std::vector<NodeId> gpus;
    std::vector<Rate> direct;
    std::vector<Rate> staged;
    std::vector<MeasurementId> measurements;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (throughHost.empty() || test.peerAccess == false || !isPlainPeerCopy(reading))
            continue;
        const auto other = throughHost.find(cellOf(test));
        if (other == throughHost.end() || reading.rate >= other->second * inquiry.threshold(Threshold::PeerAgainstHost))
            continue;
        gpus.insert(gpus.end(), {test.from, test.to});
        direct.push_back(reading.rate);
        staged.push_back(other->second);
        measurements.push_back(test.id);
    }
    if (gpus.empty())
        return;
    Finding& finding
        = inquiry.report(Rule::PeerSlowerThanHost, Severity::Warning,
                         fmt::format("Peer copies among {} are slower than going through the host ({} against {}).",
                                     inquiry.names(gpus), rateRange(direct), rateRange(staged)),
                         gpus);
    finding.measurements = measurements;
    finding.next = {"The usual causes are ACS and the IOMMU. Meanwhile NCCL_P2P_DISABLE=1 avoids these paths.",
                    "$ sudo lspci -vvv | lanemap check local -"};
}

void peerRoutes(Inquiry& inquiry)
{
    const Machine& machine = inquiry.machine;
    if (inquiry.clue.empty() && showsPcieAlone(inquiry))
        inquiry.clue = "No NVLink joins these GPUs, so their copies go over PCIe, which is a fault only if they should "
                       "have it; nothing here says how fast the links run.";
    const auto isPlainCard = [&](const Node* gpu) {
        return formOf(*gpu) == GpuForm::Card && gpu->pci && fabricLinksOf(machine, gpu->id).empty();
    };
    if (machine.origin != MachineOrigin::Imported || inquiry.gpus.size() < 2 || !inquiry.readings.empty()
        || !machine.pairs.empty() || inquiry.isVirtual() || !std::ranges::all_of(inquiry.gpus, isPlainCard))
        return;
    std::map<NodeId, std::vector<NodeId>> byRoot;
    for (const Node* gpu : inquiry.gpus) {
        const Node* root = ancestorOf(machine, gpu->id, NodeKind::HostBridge);
        byRoot[root && !root->placeholder ? root->id : NodeId()].push_back(gpu->id);
    }
    std::vector<std::string> groups;
    for (const auto& [root, gpus] : byRoot) {
        if (!root.empty() && gpus.size() > 1)
            groups.push_back(inquiry.names(gpus));
    }
    const bool unplaced = byRoot.contains(NodeId());
    // A vendor tool's list of GPUs was not pasted to ask about the tree.
    if (unplaced && std::ranges::any_of(inquiry.gpus, [](const Node* gpu) { return gpu->index.has_value(); }))
        return;
    const std::string where = !groups.empty() ? "can work among " + join(groups, ", and among ")
        : unplaced ? "can work among GPUs under one root complex, though this text does not show which those are"
                   : "would cross root complexes for every pair here";
    const bool crossing = unplaced || byRoot.size() > 1;
    Finding& finding
        = inquiry.report(Rule::PeerRoutes, Severity::Note,
                         fmt::format("Peer copies {}; a PCIe switch on the way does no harm{}.", where,
                                     crossing ? ", but between root complexes they can be slow or hang" : ""));
    finding.next = {"The driver has the last word:",
                    commandStep(inquiry.gpus.front()->vendor == GpuVendor::Amd ? "rocm-smi --showtopoaccess"
                                                                               : "nvidia-smi topo -p2p r")};
    if (inquiry.clue.empty())
        inquiry.clue = finding.summary + " Nothing here says how fast the links run.";
}

} // namespace lanemap::rules
