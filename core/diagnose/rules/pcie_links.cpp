// SPDX-License-Identifier: GPL-3.0-or-later
// What the state of each PCIe link shows, whether or not it was measured.
#include "diagnose/rules/rules.h"
#include "model/tool_facts.h"

namespace lanemap::rules {
namespace {

/// Links with the same thing to say of them make one finding.
struct LinkRemark {
    Rule rule = Rule::IdleLink;
    Severity severity = Severity::Note;
    std::string predicate; ///< follows "runs at" or "run at"

    auto operator<=>(const LinkRemark&) const = default;
};

/// nvidia-smi's maximum is that of card and slot together. Only consumer cards come in narrower versions.
PcieMode cardMaximum(const Machine& machine, const Link& link)
{
    PcieMode most = deviceMaximum(machine, link);
    const Node& device = machine.node(link.b);
    const DeviceModel* model = device.kind == NodeKind::Gpu ? modelOf(device) : nullptr;
    if (model && model->form != GpuForm::Consumer && machine.node(link.a).placeholder)
        most.width = std::max(most.width, model->pcie.width);
    return most;
}

class PcieLinkJudge {
public:
    PcieLinkJudge(const Inquiry& inquiry, const Link& link)
        : m_inquiry(inquiry),
          m_link(link),
          m_device(inquiry.machine.node(link.b)),
          m_mode(inquiry.modeOf(link)),
          m_design(inquiry.rates.design(link).mode),
          m_most(cardMaximum(inquiry.machine, link))
    {
    }

    std::optional<LinkRemark> remark() const
    {
        const bool narrow = m_mode.width > 0 && m_mode.width < m_design.width;
        const bool slow = m_mode.generation && m_mode.generation < m_design.generation;
        if (narrow && carriedMoreThanItReads() && !mayShedLanes())
            return LinkRemark{Rule::ReadingsDisagree, Severity::Warning,
                              fmt::format("x{} instead of x{}, though a run got more than that carries", *m_mode.width,
                                          *m_design.width)};
        if ((narrow || slow) && carriedMoreThanItReads())
            return LinkRemark{
                Rule::IdleLink, Severity::Note,
                fmt::format("{} only while idle: more was measured than that can carry", toString(m_mode))};
        if (narrow)
            return narrowRemark();
        if (slow && !mayBeIdle()) {
            const bool certain
                = twinDoesBetter(&PcieMode::generation) && m_inquiry.rates.design(m_link).slotGenerationKnown;
            return LinkRemark{Rule::LowLinkSpeed, certain ? Severity::Fault : Severity::Warning,
                              fmt::format("{} instead of {}", toString(m_mode), toString(m_design))};
        }
        if (m_design.width < m_most.width && cpuHasNoMoreLanes())
            return LinkRemark{Rule::NarrowSlot, Severity::Note,
                              fmt::format("x{}, as cards do that share all of a desktop CPU's lanes", *m_design.width)};
        if (m_design.width && m_design.width < m_most.width && m_device.kind != NodeKind::PcieSwitch) {
            return LinkRemark{Rule::NarrowSlot, slotSuffices() ? Severity::Note : Severity::Warning,
                              fmt::format("x{}, the width of the slot, where the card could use x{}", *m_design.width,
                                          *m_most.width)};
        }
        if (m_device.kind == NodeKind::Gpu && m_mode.width > 0 && twinDoesBetter(&PcieMode::width))
            return LinkRemark{
                Rule::UnevenTwins, Severity::Warning,
                fmt::format("x{}, the most that the slot offers, where a GPU of the same model has more lanes",
                            *m_mode.width)};
        if (m_link.facts.holds(fact::widthDowngraded) && !m_most.width)
            return LinkRemark{
                Rule::NarrowLink, Severity::Warning,
                fmt::format("x{}, which lspci marks as narrower than the card: the slot has no more lanes, "
                            "or some are lost",
                            *m_mode.width)};
        if (m_device.kind == NodeKind::Gpu && twinIsOfferedNewer())
            return LinkRemark{
                Rule::UnevenTwins, Severity::Warning,
                fmt::format("Gen{}, where a GPU of the same model has a newer generation", *m_design.generation)};
        if (slow)
            return LinkRemark{Rule::IdleLink, Severity::Note,
                              fmt::format("{}, as an idle GPU's link does to save power", toString(m_mode))};
        if (m_design.generation && m_design.generation < m_most.generation && m_device.kind != NodeKind::PcieSwitch) {
            return LinkRemark{Rule::OlderSlot, Severity::Note,
                              fmt::format("Gen{}, the most that the slot offers, where the card could use Gen{}",
                                          *m_design.generation, *m_most.generation)};
        }
        return std::nullopt;
    }

private:
    LinkRemark narrowRemark() const
    {
        // Only the width is held against an idle link.
        const PcieMode now{mayBeIdle() ? std::nullopt : m_mode.generation, m_mode.width};
        const PcieMode wanted{mayBeIdle() ? std::nullopt : m_design.generation, m_design.width};
        const bool onBoard = m_device.kind == NodeKind::Gpu && formOf(m_device) == GpuForm::Module;
        const bool slotKnown = m_link.maxA.width.has_value();
        const bool certain = (slotKnown || onBoard) && twinDoesBetter(&PcieMode::width);
        return {Rule::NarrowLink, certain ? Severity::Fault : (slotSuffices() ? Severity::Note : Severity::Warning),
                fmt::format("{} instead of {}{}", toString(now), toString(wanted),
                            slotKnown || onBoard ? "" : ": the slot is narrower than the card, or lanes are lost")};
    }

    bool mayBeIdle() const
    {
        return m_device.kind != NodeKind::Hca && m_device.kind != NodeKind::PcieSwitch
            && !m_inquiry.modeUnderLoad(m_link);
    }

    /// Radeons and consumer cards may power lanes down. A link that Lanemap itself then drove is beyond doubt.
    bool mayShedLanes() const
    {
        return m_inquiry.machine.origin != MachineOrigin::Imported || m_device.vendor == GpuVendor::Amd
            || formOf(m_device) == GpuForm::Consumer;
    }

    bool twinIsOfferedNewer() const
    {
        // Consumer cards step through every generation as their load changes.
        if (formOf(m_device) == GpuForm::Consumer && !m_inquiry.rates.design(m_link).slotGenerationKnown)
            return false;
        return m_design.generation && std::ranges::any_of(m_inquiry.gpus, [&](const Node* other) {
                   const Link* link = m_inquiry.machine.uplink(other->id);
                   return link && isTwin(*other) && link->maxB.generation
                       && m_inquiry.rates.design(*link).mode.generation > m_design.generation
                       && m_inquiry.rates.design(*link).slotGenerationKnown;
               });
    }

    bool cpuHasNoMoreLanes() const
    {
        const Node* cpu = ancestorOf(m_inquiry.machine, m_device.id, NodeKind::Package);
        const DeviceModel* model = cpu ? modelOf(*cpu) : nullptr;
        if (!model || !model->pcie.width || m_device.kind != NodeKind::Gpu)
            return false;
        int lanes = 0;
        for (const Node* gpu : m_inquiry.gpus) {
            const Link* link = m_inquiry.machine.uplink(gpu->id);
            lanes += link ? link->mode.width.value_or(0) : 0;
        }
        return lanes >= *model->pcie.width && m_design.width >= *model->pcie.width / 2;
    }

    bool isTwin(const Node& other) const { return other.pciId == m_device.pciId && other.model == m_device.model; }

    bool carriedMoreThanItReads() const
    {
        const auto nominal = nominalRate(m_mode);
        return nominal && m_inquiry.fastestOver(m_link) > *nominal * 1.05;
    }

    /// Whether an adapter's ports fit through its link as it is.
    bool slotSuffices() const
    {
        Rate ports;
        for (const Port& port : m_device.ports)
            ports = ports + dataRate(port).value_or(Rate());
        return ports > Rate() && nominalRate(m_mode) > ports * 1.1;
    }

    bool twinDoesBetter(std::optional<int> PcieMode::* figure) const
    {
        return std::ranges::any_of(m_inquiry.machine.nodesOf(m_device.kind), [&](const Node* other) {
            const Link* link = m_inquiry.machine.uplink(other->id);
            return link && isTwin(*other) && m_inquiry.modeOf(*link).*figure > m_mode.*figure;
        });
    }

    const Inquiry& m_inquiry;
    const Link& m_link;
    const Node& m_device;
    PcieMode m_mode;
    PcieMode m_design;
    PcieMode m_most;
};

void reportLinks(Inquiry& inquiry, const LinkRemark& remark, const std::vector<const Link*>& links)
{
    std::vector<NodeId> owners;
    std::vector<NodeId> affected;
    for (const Link* link : links) {
        owners.push_back(link->b);
        std::ranges::copy(inquiry.devicesBelow(link->b), std::back_inserter(affected));
    }
    const std::string subject = links.size() == 1 ? linkInWords(inquiry, *links.front()) + " runs"
                                                  : fmt::format("the links of {} run", inquiry.names(owners));
    const std::string behind
        = affected == owners || affected.empty() ? "" : ", which holds back " + inquiry.names(affected);
    Finding& finding
        = inquiry.report(remark.rule, remark.severity,
                         asSentence(fmt::format("{} at {}{}", subject, remark.predicate, behind)), affected);
    if (remark.severity == Severity::Note)
        return;
    finding.seen = true;
    for (const Link* link : links)
        finding.suspects.push_back(link->id);
    finding.next
        = {remark.rule == Rule::NarrowSlot
               ? "Move the card to a wider slot, or look at how the firmware divides the lanes."
               : "Reseat the card, riser or cable there, and check the slot's lane and speed settings in the firmware.",
           linkStateCommand(inquiry.machine, links)};
}

/// A link that was pasted without the line that names its device was pasted for a reason.
bool isWorthJudging(const Inquiry& inquiry, const Link& link)
{
    const Node& device = inquiry.machine.node(link.b);
    return !inquiry.devicesBelow(link.b).empty()
        || (device.kind == NodeKind::Device && !device.pciId && device.model.empty()
            && !device.facts.get(fact::pciClass));
}

void explainIdleLinks(Inquiry& inquiry, const std::vector<const Link*>& links)
{
    const auto unmeasured = [&](const Link* link) { return inquiry.fastestOver(*link) == Rate(); };
    if (std::ranges::any_of(links, unmeasured)) {
        inquiry.leaveUnchecked("whether the idle links speed up under load", "$ lanemap check");
        appendOnce(inquiry.caveats, std::string("an idle link shows its speed only under load"));
        inquiry.clue = "A low PCIe generation is normal while a GPU is idle; only a reading under load can tell.";
    } else {
        inquiry.reassurance = "the links read slow only while idle, and carry their normal rate under load.";
    }
}

} // namespace

void pcieLinks(Inquiry& inquiry)
{
    std::map<LinkRemark, std::vector<const Link*>> remarks;
    std::size_t readable = 0;
    for (const Link& link : inquiry.machine.links()) {
        if (link.kind != LinkKind::Pcie || !isWorthJudging(inquiry, link) || !inquiry.modeOf(link).width)
            continue;
        ++readable;
        if (inquiry.isVirtual() || inquiry.isSeenFaulty(link.id)
            || inquiry.machine.node(link.b).facts.holds(fact::lost))
            continue;
        if (carriesOnlyControl(inquiry.machine, link))
            continue;
        const auto remark = PcieLinkJudge(inquiry, link).remark();
        if (remark)
            remarks[*remark].push_back(&link);
        if (!deviceMaximum(inquiry.machine, link).width)
            continue;
        ++inquiry.judgedStates;
        if (!remark || remark->severity == Severity::Note)
            inquiry.readsWell(link);
    }
    for (const auto& [remark, links] : remarks) {
        reportLinks(inquiry, remark, links);
        if (remark.rule == Rule::IdleLink)
            explainIdleLinks(inquiry, links);
    }
    if (inquiry.isVirtual() && readable > 0) {
        inquiry
            .report(Rule::VirtualLinks, Severity::Note,
                    "This is a virtual machine, whose PCIe links may be invented, so their speeds and widths are not "
                    "judged.")
            .next = {"If the hypervisor passes the real ones through, add --assume-bare-metal."};
    }
}

void sharedUplinks(Inquiry& inquiry)
{
    std::vector<NodeId> sharing;
    std::vector<std::string> groups;
    for (const Node* bridge : inquiry.machine.nodesOf(NodeKind::HostBridge)) {
        for (const Node* child : inquiry.machine.children(bridge->id)) {
            const auto gpus = inquiry.gpusBelow(child->id);
            if (gpus.size() < 2 || child->placeholder)
                continue;
            sharing.insert(sharing.end(), gpus.begin(), gpus.end());
            groups.push_back(fmt::format("{} share the link above {}.", inquiry.names(gpus), displayName(*child)));
        }
    }
    if (!sharing.empty() && !inquiry.isVirtual()) {
        inquiry
            .report(Rule::SharedUplink, Severity::Note,
                    "GPUs behind one switch share its uplink by design, and divide its rate when they copy to or from "
                    "the host at once.",
                    sharing)
            .evidence = groups;
    }
}

} // namespace lanemap::rules
