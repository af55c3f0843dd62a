// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/locate/paths.h"
#include "diagnose/phrases.h"

namespace lanemap {
namespace {

/// Rates within this factor of each other are told as one.
constexpr double sameLoss = 1.2;
/// Likewise for naming the PCIe mode that would carry them, where neighbours lie a factor of two apart.
constexpr double sameMode = 1.15;

class SlowLinkReport {
public:
    SlowLinkReport(Inquiry& inquiry, const SlowLinks& slow) : m_inquiry(inquiry), m_slow(slow) {}

    void write()
    {
        Finding& finding = m_inquiry.report(m_slow.own ? Rule::SlowLink : Rule::SlowSharedLink, m_slow.severity,
                                            asSentence(fmt::format("{}: {}", loss(), cause())), m_slow.affected);
        finding.seen = m_slow.blames.front().seen;
        finding.followUps = m_slow.followUps;
        for (const Blame& blame : m_slow.blames) {
            for (const Link* link : linksOf(machine(), blame))
                appendOnce(finding.suspects, link->id);
            for (const Path* path : blame.paths)
                finding.measurements.push_back(path->test().id);
        }
        addEvidence(finding);
        addSteps(finding);
    }

private:
    const Machine& machine() const { return m_inquiry.machine; }

    std::string partInWords(const Part& part) const
    {
        if (part.link)
            return linkInWords(m_inquiry, *part.link);
        const std::string owner = m_inquiry.name(part.device->id);
        if (part.kind == Part::Kind::Port)
            return owner + "'s port and cable";
        return owner + (part.kind == Part::Kind::Fabric ? "'s links to its peers" : "'s link to the host");
    }

    std::string loss() const
    {
        const TestKind test = m_slow.lead->test().test;
        const Rate reference = m_slow.reference;
        const auto [least, most] = std::ranges::minmax(m_slow.rates);
        const std::string share = most <= least * sameLoss ? shareInWords(upperMedian(m_slow.rates) / reference)
                                                           : "at most " + shareInWords(most / reference);
        const std::string_view what = isHostCopy(test) ? "host" : (isRdma(test) ? "RDMA" : "peer");
        return fmt::format("{} {} {} of the {} bandwidth {} ({} against {})",
                           m_slow.affected.empty() ? "the transfer" : m_inquiry.names(m_slow.affected),
                           m_slow.affected.size() > 1 ? "get" : "gets", share, what,
                           m_slow.lead->bySiblings ? "of the others" : "expected", rateRange(m_slow.rates),
                           toString(reference));
    }

    /// "Gen4 x16", if that is how all the affected GPUs' own links read.
    std::optional<std::string> ownLinksFull() const
    {
        std::optional<std::string> mode;
        for (const NodeId& id : m_slow.affected) {
            const Link* link = machine().uplink(id);
            if (!link || !readsFull(m_inquiry, *link))
                return std::nullopt;
            mode = toString(m_inquiry.modeOf(*link));
        }
        return mode;
    }

    std::string cause() const
    {
        const Blame& first = m_slow.blames.front();
        const std::string likeliest = m_slow.blames.size() > 1 && !first.parts.front()->is(LinkKind::NvLink)
                && !first.parts.front()->is(LinkKind::Xgmi)
            ? "each one's own link"
            : partInWords(*first.parts.front());
        if (first.seen) {
            const Link& link = *first.parts.front()->link;
            return fmt::format("{} runs at {} instead of {}", likeliest, toString(m_inquiry.modeOf(link)),
                               toString(m_inquiry.rates.design(link).mode));
        }
        if (m_slow.own || m_slow.affected.size() < 2)
            return fmt::format("{} {}", first.parts.size() > 1 ? "the first suspect is" : "the suspect is", likeliest);
        const auto full = ownLinksFull();
        return fmt::format("{}suspect what they share, {}{}",
                           full ? fmt::format("their own links read {}, so ", *full) : "",
                           first.parts.size() > 1 ? "first " : "", likeliest);
    }

    void addEvidence(Finding& finding) const
    {
        const Blame& first = m_slow.blames.front();
        const bool overPcie = m_slow.lead->reading->route.crosses(LinkKind::Pcie)
            || first.parts.front()->kind == Part::Kind::Attachment;
        int newest = 1;
        for (const Part* part : first.parts)
            newest = std::max(
                newest, part->is(LinkKind::Pcie) ? m_inquiry.rates.design(*part->link).mode.generation.value_or(1) : 1);
        for (const NodeId& id : m_slow.affected) {
            const DeviceModel* model = modelOf(machine().node(id));
            newest = std::max(newest, model ? model->pcie.generation.value_or(4) : 4);
        }
        std::vector<Rate> levels;
        for (const Rate rate : m_slow.rates) {
            if (!overPcie || first.seen || !m_slow.lead->test().via.empty()
                || std::ranges::any_of(levels,
                                       [&](Rate level) { return rate < level * sameMode && level < rate * sameMode; }))
                continue;
            levels.push_back(rate);
            std::vector<std::string> modes;
            for (const PcieMode& mode : modesCarrying(rate, newest))
                modes.push_back(toString(mode));
            if (!modes.empty())
                finding.evidence.push_back(
                    fmt::format("{} is what {} carries.", toString(rate), joinProse(modes, "or")));
        }
        if (const auto& expected = m_slow.lead->reading->expected) {
            finding.evidence.push_back(fmt::format(
                "Expected: {} ({}){}.", toString(expected->typical), expected->basis,
                expected->assumed && !m_slow.lead->bySiblings ? ", if no slot on the way is narrower by design" : ""));
        }
        addBinding(finding);
        if (!first.seen && first.parts.size() > 1 && m_slow.blames.size() == 1)
            finding.evidence.emplace_back("No measurement so far tells the suspects apart: every slow path crosses "
                                          "them all, and no fast one any.");
        if (!first.seen && overPcie && !m_slow.lead->reading->route.complete && m_slow.affected.size() > 1)
            finding.evidence.emplace_back(
                "The PCIe tree is not fully known, so a link that they share may be the cause instead.");
    }

    /// People who bound a run with numactl suspect their own binding first.
    void addBinding(Finding& finding) const
    {
        for (const Path* path : m_slow.blames.front().paths) {
            const Measurement& test = path->test();
            if (test.test != TestKind::HostToDevice || test.origin != MeasurementOrigin::Imported || test.from.empty()
                || test.from != nearestNuma(machine(), test.to))
                continue;
            finding.evidence.insert(finding.evidence.begin(),
                                    fmt::format("The NUMA binding was right: {} is the nearest to {}.",
                                                m_inquiry.name(test.from), m_inquiry.name(test.to)));
            return;
        }
    }

    void addSteps(Finding& finding) const
    {
        std::vector<const Link*> wires;
        for (const Blame& blame : m_slow.blames) {
            for (const Part* part : blame.parts) {
                if (part->is(LinkKind::Pcie) && machine().node(part->link->b).kind != NodeKind::HostBridge)
                    wires.push_back(part->link);
            }
        }
        const Part& likeliest = *m_slow.blames.front().parts.front();
        const bool unread = std::ranges::any_of(wires, [&](const Link* link) { return !readsFull(m_inquiry, *link); });
        if (finding.seen) {
            finding.next = {
                "Reseat the card, riser or cable there, and check the slot's lane and speed settings in the firmware.",
                linkStateCommand(machine(), wires)};
            return;
        }
        if (unread || likeliest.kind == Part::Kind::Attachment) {
            finding.next = {"Read both ends of each link on the way, and look for a lower width or speed:",
                            linkStateCommand(machine(), wires)};
        } else if (likeliest.is(LinkKind::Pcie) && !wires.empty()) {
            const auto address = machine().node(wires.front()->b).pci;
            finding.next = {"The links read as full, so look for retries and a small payload size on them:",
                            fmt::format("$ sudo lspci -vvv{} | grep -E 'CESta|MaxPayload|LaneErrStat'",
                                        address ? " -s " + toString(*address) : "")};
        } else if (likeliest.kind == Part::Kind::Port) {
            finding.next = {"Check the port's rate, errors and any traffic shaping, then try another cable:",
                            "$ rdma link show " + shellQuote(likeliest.device->id.text())};
        } else if (likeliest.is(LinkKind::Memory)) {
            finding.next = {"Check that every memory channel of that node has a module:",
                            "$ sudo dmidecode -t memory | grep -E 'Locator|Size|Speed'"};
        } else if (likeliest.is(LinkKind::Xgmi)) {
            finding.next = {"$ rocm-smi --shownodesbw --showxgmierr"};
        } else if ((likeliest.kind == Part::Kind::Fabric || likeliest.is(LinkKind::NvLink))
                   && !m_slow.affected.empty()) {
            const std::string gpu = smiSelector(machine().node(m_slow.affected.front()));
            finding.next = {fmt::format("$ nvidia-smi nvlink --status{0}; nvidia-smi nvlink --errorcounters{0}", gpu)};
        }
        addFollowUps(finding);
    }

    void addFollowUps(Finding& finding) const
    {
        constexpr std::size_t mostShown = 3;
        std::size_t shown = 0;
        for (const TestCase& test : finding.followUps) {
            const std::string command = testCommand(test);
            const bool repeated = std::ranges::count(finding.next, command) > 0 || test.test == TestKind::DeviceToHost;
            if (repeated || ++shown > mostShown)
                continue;
            finding.next.push_back(purposeOf(test, finding));
            finding.next.push_back(command);
        }
    }

    std::string purposeOf(const TestCase& test, const Finding& finding) const
    {
        if (test.load == Load::Together)
            return "If each keeps its rate when all copy at once, their own links are at fault after all:";
        const Route route = m_inquiry.rates.route(test);
        std::vector<std::string> spared;
        for (const LinkId& id : finding.suspects) {
            if (!route.crosses(id))
                spared.push_back(linkInWords(m_inquiry, machine().link(id)));
        }
        return fmt::format("If this is fast, the fault is in {}:",
                           spared.size() > 3 ? "one of the links that it avoids" : joinProse(spared, "or"));
    }

    Inquiry& m_inquiry;
    const SlowLinks& m_slow;
};

} // namespace

void reportSlowLinks(Inquiry& inquiry, const SlowLinks& slow)
{
    SlowLinkReport(inquiry, slow).write();
}

} // namespace lanemap
