// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

/// The most of its raw rate that a PCIe link carries.
constexpr double mostOverPcie = 0.9;

/// Boards and bridges join their GPUs in fours or eights.
constexpr bool areWholeHives(std::size_t gpus)
{
    return gpus % 4 == 0;
}

bool isWiredByBoard(GpuForm form)
{
    switch (form) {
    case GpuForm::Module:
    case GpuForm::Superchip:
        return true;
    case GpuForm::Card:
    case GpuForm::Consumer:
        break;
    }
    return false;
}

std::vector<const Link*> xgmiWiresOf(const Inquiry& inquiry, const NodeId& gpu)
{
    auto links = fabricLinksOf(inquiry.machine, gpu);
    std::erase_if(links,
                  [](const Link* link) { return link->kind != LinkKind::Xgmi || link->facts.holds(fact::reachOnly); });
    return links;
}

std::vector<std::string> xgmiSteps()
{
    return {"Reboot. A link that stays down needs its bridge reseated, or the vendor.",
            commandStep("rocm-smi --showtopotype --shownodesbw")};
}

/// KFD lists only the links that trained, so a dead one shows as GPUs with fewer peers than their twins.
void reportMissingPeers(Inquiry& inquiry)
{
    std::map<std::string, std::map<NodeId, std::ptrdiff_t>> peersByModel;
    for (const Node* gpu : inquiry.gpus) {
        if (gpu->vendor == GpuVendor::Amd && !gpu->facts.holds(fact::hidden) && !inquiry.hasAlarm(gpu->id))
            peersByModel[gpu->model][gpu->id] = std::ssize(xgmiWiresOf(inquiry, gpu->id));
    }
    for (const auto& [model, peers] : peersByModel) {
        if (!areWholeHives(peers.size()))
            continue;
        std::vector<std::ptrdiff_t> counts;
        for (const auto& [gpu, count] : peers)
            counts.push_back(count);
        const std::ptrdiff_t usual = upperMedian(counts);
        std::vector<NodeId> lacking;
        for (const auto& [gpu, count] : peers) {
            // A link that is only known to reach may be the wire that seems to be missing.
            if (count < usual && std::ssize(fabricLinksOf(inquiry.machine, gpu)) < usual)
                lacking.push_back(gpu);
        }
        // A bridge may join some cards and leave others out, and some boards give their dies different numbers of
        // peers.
        if (lacking.empty() || lacking.size() > 2 || usual < 3)
            continue;
        const bool oneLink = lacking.size() == 2 && !inquiry.machine.findLink(LinkKind::Xgmi, lacking[0], lacking[1]);
        const bool certain = inquiry.machine.origin != MachineOrigin::Imported
            && isWiredByBoard(formOf(inquiry.machine.node(lacking[0])));
        Finding& finding = inquiry.report(
            Rule::XgmiDown, certain ? Severity::Fault : Severity::Warning,
            oneLink ? fmt::format("The xGMI link between {} is missing.", inquiry.names(lacking))
                    : fmt::format("{} {} xGMI links.", inquiry.names(lacking), byNumber(lacking, "lacks", "lack")),
            lacking);
        for (const NodeId& gpu : lacking)
            finding.evidence.push_back(
                fmt::format("{} is wired to {} GPUs, and its twins to {}.", inquiry.name(gpu), peers.at(gpu), usual));
        finding.next = xgmiSteps();
    }
}

} // namespace

void xgmiLinks(Inquiry& inquiry)
{
    for (const Link& link : inquiry.machine.links()) {
        if (link.kind != LinkKind::Xgmi || link.count != 0)
            continue;
        Finding& finding = inquiry.report(Rule::XgmiDown, Severity::Fault,
                                          asSentence(linkInWords(inquiry, link) + " is down"), {link.a, link.b});
        finding.suspects = {link.id};
        finding.seen = true;
        finding.next = xgmiSteps();
    }
    if (!inquiry.isVirtual() && !inquiry.machine.facts.holds(fact::fabricCutOff))
        reportMissingPeers(inquiry);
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
