// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/rules.h"
#include "model/port_facts.h"

#include <iterator>

namespace lanemap::rules {
namespace {

using Gpus = std::vector<const Node*>;

/// The most of its raw rate that a PCIe link carries.
constexpr double mostOverPcie = 0.9;
/// A bridge joins four cards at most, and boards carry their GPUs in fours.
constexpr std::size_t quad = 4;
/// Every die of an MI250 board has three or four peers. A GPU with more is part of a full mesh.
constexpr std::size_t fewestBoardPeers = 3;
constexpr std::size_t mostPartialMeshPeers = 4;
constexpr std::size_t meshBoardGpus = 8;

std::vector<std::string> xgmiSteps()
{
    return {"Reboot. A link that stays down needs its bridge reseated, or the vendor.",
            commandStep("rocm-smi --showtopotype --shownodesbw")};
}

/// A link that is only known to reach counts, since it may be a wire.
std::size_t xgmiPeersOf(const Inquiry& inquiry, const Node& gpu)
{
    return fabricLinksOf(inquiry.machine, gpu.id).size();
}

/// The sets of these GPUs that links, or the driver's hives, hold together.
std::vector<Gpus> hivesOf(const Inquiry& inquiry, Gpus rest)
{
    std::vector<Gpus> hives;
    while (!rest.empty()) {
        Gpus& hive = hives.emplace_back(Gpus{rest.front()});
        rest.erase(rest.begin());
        for (std::size_t member = 0; member < hive.size(); ++member) {
            const Node& gpu = *hive[member];
            const auto named = gpu.facts.get(fact::hive);
            const auto joined = std::ranges::stable_partition(rest, [&](const Node* other) {
                return !inquiry.machine.findLink(LinkKind::Xgmi, gpu.id, other->id)
                    && (!named || other->facts.get(fact::hive) != named);
            });
            hive.insert(hive.end(), joined.begin(), joined.end());
            rest.erase(joined.begin(), joined.end());
        }
    }
    return hives;
}

/// What the wiring of one model's GPUs lacks.
struct XgmiGaps {
    std::vector<std::pair<NodeId, NodeId>> missing; ///< pairs that should have a link
    std::vector<NodeId> lacking;                    ///< GPUs with too few peers, where the design does not say which
    std::vector<const Link*> thinned;               ///< with fewer links side by side than their twins
    std::vector<const Link*> sound;
    std::size_t peers = 0; ///< that each should have
};

void holdToFullMesh(const Inquiry& inquiry, const Gpus& gpus, XgmiGaps& gaps)
{
    std::vector<const Link*> counted;
    for (auto first = gpus.begin(); first != gpus.end(); ++first) {
        for (auto second = first + 1; second != gpus.end(); ++second) {
            const Link* link = inquiry.machine.findLink(LinkKind::Xgmi, (*first)->id, (*second)->id);
            if (!link)
                gaps.missing.emplace_back(std::minmax((*first)->id, (*second)->id));
            else if (link->count > 0)
                counted.push_back(link);
        }
    }
    const int most = counted.empty() ? 0 : *std::ranges::max(counted, {}, &Link::count)->count;
    for (const Link* link : counted)
        (*link->count < most ? gaps.thinned : gaps.sound).push_back(link);
    gaps.peers = gpus.size() - 1;
}

/// For MI250 boards, whose layouts differ, and for GPUs whose model is not known.
void holdToFewestPeers(const Inquiry& inquiry, const Gpus& gpus, bool onBoard, XgmiGaps& gaps)
{
    const auto hasEnough = [&](const Node* gpu) { return xgmiPeersOf(inquiry, *gpu) >= fewestBoardPeers; };
    if (gpus.size() % quad != 0 || (std::ranges::none_of(gpus, hasEnough) && !(onBoard && gpus.size() > quad)))
        return;
    Gpus lacking;
    std::size_t apart = 0;
    for (const Gpus& hive : hivesOf(inquiry, gpus)) {
        std::ranges::remove_copy_if(hive, std::back_inserter(lacking), hasEnough);
        apart += std::ranges::none_of(hive, hasEnough) ? hive.size() : 0;
    }
    // A bridge may join four cards and leave four others out.
    if (!onBoard && apart == lacking.size() && apart % quad == 0)
        lacking.clear();
    for (const Node* gpu : lacking)
        gaps.lacking.push_back(gpu->id);
    if (lacking.size() == 2 && !inquiry.machine.findLink(LinkKind::Xgmi, lacking[0]->id, lacking[1]->id))
        gaps.missing = {std::minmax(lacking[0]->id, lacking[1]->id)};
    gaps.peers = fewestBoardPeers;
    for (const Node* gpu : onBoard&& lacking.empty() ? gpus : Gpus()) {
        std::ranges::copy_if(fabricLinksOf(inquiry.machine, gpu->id), std::back_inserter(gaps.sound),
                             [&](const Link* link) { return link->a == gpu->id && link->count > 0; });
    }
}

/// `gpus` are of one model. `all` of them can be judged unless some are hidden, or have failed in another way.
XgmiGaps xgmiGapsOf(const Inquiry& inquiry, const Gpus& gpus, std::size_t all)
{
    const DeviceModel* model = modelOf(*gpus.front());
    const FabricPorts* ports = model && model->fabric ? &*model->fabric : nullptr;
    const auto peersOf = [&](const Node* gpu) { return xgmiPeersOf(inquiry, *gpu); };
    const std::size_t mostPeers = peersOf(std::ranges::max(gpus, {}, peersOf));
    const bool onBoard = model && isOnBoard(model->form);
    const bool meshBoard
        = ports ? ports->perPeer || model->form == GpuForm::Superchip : mostPeers > mostPartialMeshPeers;
    const auto boardSize = !ports ? meshBoardGpus : static_cast<std::size_t>(model->boardGpus.value_or(quad));
    XgmiGaps gaps;
    // A guest with part of a board is given no links.
    if ((mostPeers == 0 && !inquiry.machine.facts.holds(fact::xgmiListed)) || (inquiry.isVirtual() && all < boardSize))
        return gaps;
    if (meshBoard && all <= boardSize) {
        holdToFullMesh(inquiry, gpus, gaps);
    } else if (meshBoard || (ports && !onBoard && std::cmp_greater_equal(ports->links, quad - 1))) {
        for (const Gpus& hive : hivesOf(inquiry, gpus)) {
            if (hive.size() <= boardSize)
                holdToFullMesh(inquiry, hive, gaps);
            // Cards may be left unbridged, but not one alone, and no GPU of a board.
            const bool alone
                = hive.size() == 1 && gpus.size() == all && (meshBoard || (all % quad == 0 && mostPeers == quad - 2));
            if (alone)
                gaps.lacking.push_back(hive.front()->id);
        }
        gaps.peers = mostPeers;
    } else if (gpus.size() == all && !inquiry.isVirtual()) {
        holdToFewestPeers(inquiry, gpus, onBoard, gaps);
    }
    return gaps;
}

void reportMissingXgmi(Inquiry& inquiry, const XgmiGaps& gaps, Severity severity)
{
    std::vector<NodeId> affected = gaps.lacking;
    std::vector<std::string> pairs;
    for (const auto& [first, second] : gaps.missing) {
        appendOnce(affected, first);
        appendOnce(affected, second);
        pairs.push_back(fmt::format("{}–{}", inquiry.name(first), inquiry.name(second)));
    }
    if (affected.empty())
        return;
    // Where GPUs have lost every link, their peers are not at fault.
    std::vector<NodeId> cutOff = affected;
    std::erase_if(cutOff, [&](const NodeId& id) { return xgmiPeersOf(inquiry, inquiry.machine.node(id)) > 0; });
    const auto isCutOff = [&](const NodeId& id) { return std::ranges::count(cutOff, id) > 0; };
    const bool onlyCutOff = std::ranges::all_of(gaps.lacking, isCutOff)
        && std::ranges::all_of(gaps.missing,
                               [&](const auto& pair) { return isCutOff(pair.first) || isCutOff(pair.second); });
    constexpr std::size_t mostPairsNamed = 6;
    std::string summary;
    if (pairs.size() == 1 && affected.size() == 2)
        summary = fmt::format("The xGMI link between {} is missing.", inquiry.names(affected));
    else if (onlyCutOff)
        summary = fmt::format("{} {} no xGMI link.", inquiry.names(cutOff), byNumber(cutOff, "has", "have"));
    else if (!pairs.empty() && pairs.size() <= mostPairsNamed)
        summary
            = fmt::format("{} missing: {}.", countOf(pairs.size(), "xGMI link is", "xGMI links are"), joinProse(pairs));
    else
        summary = fmt::format("{} {} xGMI links.", inquiry.names(affected), byNumber(affected, "lacks", "lack"));
    Finding& finding = inquiry.report(Rule::XgmiDown, severity, summary, onlyCutOff ? cutOff : affected);
    for (const NodeId& id : finding.affects) {
        const std::size_t peers = xgmiPeersOf(inquiry, inquiry.machine.node(id));
        finding.evidence.push_back(fmt::format("{} is wired to {}, where it should be to {}.", inquiry.name(id),
                                               countOf(peers, "GPU"), std::max(gaps.peers, peers + 1)));
    }
    finding.next = xgmiSteps();
}

void reportBadXgmi(Inquiry& inquiry, const Link& link, Severity severity, std::string_view state)
{
    Finding& finding
        = inquiry.report(Rule::XgmiDown, severity, asSentence(fmt::format("{} {}", linkInWords(inquiry, link), state)),
                         {link.a, link.b});
    finding.suspects = {link.id};
    finding.seen = true;
    finding.next = xgmiSteps();
}

/// The driver lists no link where one has not trained, so a dead one shows only against the design.
void judgeXgmiWiring(Inquiry& inquiry)
{
    std::map<std::string, Gpus> byModel;
    for (const Node* gpu : inquiry.gpus) {
        if (gpu->vendor == GpuVendor::Amd)
            byModel[modelOf(*gpu) ? modelOf(*gpu)->name : gpu->model].push_back(gpu);
    }
    for (auto& [name, gpus] : byModel) {
        const std::size_t all = gpus.size();
        std::erase_if(gpus, [](const Node* gpu) {
            return gpu->facts.holds(fact::hidden) || gpu->facts.holds(fact::lost)
                || gpu->facts.get(fact::driverBound) == false;
        });
        if (gpus.size() < 2)
            continue;
        const XgmiGaps gaps = xgmiGapsOf(inquiry, gpus, all);
        const bool certain = inquiry.machine.origin != MachineOrigin::Imported && !inquiry.isVirtual()
            && isOnBoard(formOf(*gpus.front()));
        const Severity severity = certain ? Severity::Fault : Severity::Warning;
        reportMissingXgmi(inquiry, gaps, severity);
        for (const Link* link : gaps.thinned)
            reportBadXgmi(inquiry, *link, severity,
                          fmt::format("has only {} up, fewer than its twins",
                                      countOf(static_cast<std::size_t>(*link->count), "link")));
        for (const Link* link : gaps.sound)
            inquiry.readsWell(*link);
        inquiry.judgedStates += gaps.sound.size();
    }
}

/// amd-smi gives the state of each port, but not where it leads.
void judgeXgmiPorts(Inquiry& inquiry)
{
    std::vector<NodeId> gpus;
    std::vector<std::string> counts;
    for (const Node* gpu : inquiry.gpus) {
        const auto down = gpu->facts.get(fact::xgmiPortsDown).value_or(0);
        const auto up = gpu->facts.get(fact::xgmiPortsUp).value_or(0);
        inquiry.judgedStates += up > 0 ? 1 : 0;
        if (down > 0) {
            gpus.push_back(gpu->id);
            counts.push_back(fmt::format("{} has {} down and {} up.", displayName(*gpu), down, up));
        }
    }
    if (gpus.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::XgmiDown, Severity::Warning,
        fmt::format("{} {} xGMI ports that are enabled, but down.", inquiry.names(gpus), byNumber(gpus, "has", "have")),
        gpus);
    finding.evidence = counts;
    finding.next = xgmiSteps();
}

/// People paste the table of link types to learn whether their bridge works.
void noteAbsentXgmi(Inquiry& inquiry)
{
    std::vector<NodeId> gpus;
    for (const Node* gpu : inquiry.gpus) {
        const DeviceModel* model = modelOf(*gpu);
        if (gpu->vendor != GpuVendor::Amd || gpu->facts.holds(fact::hidden) || (model && !model->fabric))
            continue;
        if (xgmiPeersOf(inquiry, *gpu) > 0 || inquiry.hasAlarm(gpu->id))
            return;
        gpus.push_back(gpu->id);
    }
    if (gpus.size() < 2 || !inquiry.machine.facts.holds(fact::xgmiListed))
        return;
    Finding& finding = inquiry.report(
        Rule::XgmiUnreported, Severity::Note,
        "No pair of GPUs is joined by xGMI (Infinity Fabric), so peer copies take PCIe: normal without a bridge, but "
        "if one is fitted, it does not work.",
        gpus);
    finding.next = {"If a bridge is fitted, reseat it, and see what the driver said of it:",
                    commandStep("sudo dmesg | grep -i xgmi")};
    if (inquiry.clue.empty())
        inquiry.clue = finding.summary;
}

} // namespace

void xgmiLinks(Inquiry& inquiry)
{
    for (const Link& link : inquiry.machine.links()) {
        if (link.kind == LinkKind::Xgmi && link.count == 0)
            reportBadXgmi(inquiry, link, Severity::Fault, "is down");
    }
    judgeXgmiPorts(inquiry);
    if (inquiry.machine.facts.holds(fact::fabricCutOff))
        return;
    judgeXgmiWiring(inquiry);
    noteAbsentXgmi(inquiry);
}

void unreportedXgmiRate(Inquiry& inquiry)
{
    std::vector<NodeId> gpus;
    for (const Link& link : inquiry.machine.links()) {
        if (link.kind == LinkKind::Xgmi && link.facts.holds(fact::rateUnreported))
            gpus.insert(gpus.end(), {link.a, link.b});
    }
    if (gpus.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::XgmiUnreported, Severity::Note,
        "The xGMI bandwidth \"0-0\" means that the driver does not report it for this chip, not that the link is dead.",
        gpus);
    const Reading* best = nullptr;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        const bool betweenGpus
            = test.test == TestKind::PeerToPeer || (isCollective(test.test) && test.facts.get(fact::ranks) != 1);
        if (betweenGpus && (!best || reading.rate > best->rate))
            best = &reading;
    }
    // Only a rate beyond what PCIe gives proves that the data took the bridge.
    const Link* slot = inquiry.machine.uplink(gpus.front());
    const DeviceModel* model = modelOf(inquiry.machine.node(gpus.front()));
    const auto pcie = slot && inquiry.rates.design(*slot).nominal ? inquiry.rates.design(*slot).nominal
                                                                  : nominalRate(model ? model->pcie : PcieMode{4, 16});
    if (!best || !pcie || best->rate <= *pcie * mostOverPcie)
        return;
    ++inquiry.judgedRates;
    finding.measurements = {best->measurement->id};
    inquiry.reassurance = fmt::format("the xGMI link works. It carries {}, more than PCIe could, and \"0-0\" only "
                                      "means that this chip does not report its rate.",
                                      toString(best->rate));
}

} // namespace lanemap::rules
