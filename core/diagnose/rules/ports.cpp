// SPDX-License-Identifier: GPL-3.0-or-later
// The state and rate of HCAs' ports.
#include "diagnose/rules/port_groups.h"
#include "diagnose/rules/rules.h"
#include "hardware/adapter_boards.h"
#include "model/port_facts.h"

#include <functional>
#include <iterator>
#include <set>

namespace lanemap::rules {
namespace {

using Ports = std::vector<AdapterPort>;

/// Neighbouring port speeds differ by a fifth at least.
constexpr double samePortRate = 0.9;
/// A switch two generations older than the adapter gives a quarter of its rate. Less is a link that trained badly.
constexpr double oldestSwitchShare = 0.24;
constexpr int highestUnicastLid = 0xbfff;

template <class Test> Ports portsWhere(const Ports& ports, Test test)
{
    Ports chosen;
    std::ranges::copy_if(ports, std::back_inserter(chosen), test);
    return chosen;
}

bool isDown(const AdapterPort& entry)
{
    return entry.port->state == PortState::Down;
}

bool hasSignal(const AdapterPort& entry)
{
    const std::string& physical = entry.port->physicalState;
    return physical == "LinkUp" || physical == "LinkErrorRecovery" || physical == "PortConfigurationTraining";
}

/// Only a port that has had a link has lost one, or been given an address.
bool wasUp(const AdapterPort& entry)
{
    const auto losses = entry.port->errors.find("link_downed");
    return (losses != entry.port->errors.end() && losses->second > 0)
        || (entry.isInfiniBand() && entry.port->lid > 0 && entry.port->lid <= highestUnicastLid);
}

/// Whether every card has the same ports down and the others up, as when only one of each is given a cable.
bool areCabledAlike(const PortGroup& group)
{
    std::set<int> up;
    std::set<int> down;
    for (const AdapterPort& entry : group.ports)
        (isDown(entry) ? down : up).insert(entry.position);
    return group.portsOnCard > 1 && !up.empty()
        && std::ranges::none_of(up, [&](int position) { return down.contains(position); });
}

std::string usualReasonOf(const Ports& down)
{
    const bool disabled = std::ranges::all_of(
        down, [](const AdapterPort& entry) { return entry.isInfiniBand() && entry.port->physicalState == "Disabled"; });
    return disabled ? "having been disabled" : "which is normal for a port without a cable";
}

std::string rateInWords(const Port& port)
{
    const bool lanes = port.width && port.layer == LinkLayer::InfiniBand;
    return fmt::format("{:g} Gb/s{}", port.rate->gigabits(), lanes ? fmt::format(" ({}X)", *port.width) : "");
}

class PortJudge {
public:
    explicit PortJudge(Inquiry& inquiry) : m_inquiry(inquiry), m_groups(groupPorts(inquiry))
    {
        for (const PortGroup& group : m_groups)
            m_all.insert(m_all.end(), group.ports.begin(), group.ports.end());
        m_active = portsWhere(m_all, &AdapterPort::isActive);
    }

    void judge()
    {
        m_inquiry.judgedStates += m_active.size();
        holdToExpectation();
        for (const PortGroup& group : m_groups) {
            judgeWaiting(group);
            judgeDown(group);
            if (!isSoftwareAdapter(*group.ports.front().hca))
                judgeRates(group);
        }
    }

private:
    Finding& report(Rule rule, Severity severity, std::string summary, const Ports& ports)
    {
        std::vector<NodeId> hcas;
        for (const AdapterPort& entry : ports)
            hcas.push_back(entry.hca->id);
        Finding& finding = m_inquiry.report(rule, severity, std::move(summary), hcas);
        for (const AdapterPort& entry : ports)
            appendOnce(finding.sources, entry.port->source);
        if (severity != Severity::Note && !hcas.empty())
            finding.next = {"Check the cable and the switch port at its other end.",
                            commandStep("sudo mlxlink -d " + shellQuote(hcas.front().text()))};
        return finding;
    }

    void holdToExpectation()
    {
        const Policy& policy = m_inquiry.snapshot.policy;
        if (!policy.expectedPorts && !policy.expectedPortRate)
            return;
        // A list of PCI devices shows no port, and a benchmark not even the HCAs.
        if (m_all.empty() && m_inquiry.machine.origin == MachineOrigin::Imported) {
            m_inquiry.leaveUnchecked("the expected ports, whose state is not shown here", commandStep("ibstat"));
            m_inquiry.doubt("Ports are expected, but nothing here shows the state of any.");
            return;
        }
        const auto counts = [&](const AdapterPort& entry) {
            return entry.isActive()
                && (!policy.expectedPortRate || entry.port->rate > *policy.expectedPortRate * samePortRate);
        };
        const auto found = std::ssize(portsWhere(m_all, counts));
        const auto wanted = policy.expectedPorts.value_or(static_cast<int>(std::max<std::size_t>(m_active.size(), 1)));
        const auto unrated
            = std::ranges::count_if(m_active, [](const AdapterPort& entry) { return !entry.port->rate; });
        ++m_inquiry.judgedStates;
        m_asExpected = found >= wanted;
        if (m_asExpected)
            return;
        if (policy.expectedPortRate && found + unrated >= wanted) {
            m_inquiry.leaveUnchecked("the ports' expected rate, which is not shown here", commandStep("ibstat"));
            m_inquiry.doubt("Enough ports are active, but nothing here shows their rates.");
            return;
        }
        const std::string rate
            = policy.expectedPortRate ? fmt::format(" at {:g} Gb/s", policy.expectedPortRate->gigabits()) : "";
        Finding& finding = report(Rule::PortCount, Severity::Fault,
                                  fmt::format("{} {} active{}, where {} {} expected.",
                                              countOf(static_cast<std::size_t>(found), "port"),
                                              found == 1 ? "is" : "are", rate, wanted, wanted == 1 ? "is" : "are"),
                                  {});
        if (const Ports rest = portsWhere(m_all, std::not_fn(counts)); !rest.empty())
            finding.evidence.push_back(fmt::format("Down or slower: {}.", portsInWords(rest)));
        finding.next = {commandStep("ibstat")};
    }

    void judgeWaiting(const PortGroup& group)
    {
        const Ports waiting = portsWhere(group.ports, [](const AdapterPort& entry) {
            return entry.port->state == PortState::Initializing || (isDown(entry) && hasSignal(entry));
        });
        if (waiting.empty())
            return;
        const std::string names = portsInWords(waiting);
        const auto untrained
            = [](const AdapterPort& entry) { return isDown(entry) && entry.port->physicalState != "LinkUp"; };
        if (std::ranges::any_of(waiting, untrained)) {
            report(Rule::PortDown, Severity::Warning,
                   fmt::format("{} {} a signal, but the link does not finish training.", names,
                               byNumber(waiting, "has", "have")),
                   waiting);
        } else if (waiting.front().port->layer == LinkLayer::Ethernet) {
            report(Rule::PortDown, Severity::Warning,
                   fmt::format("{} {} physically up, but the network interface is not.", names,
                               byNumber(waiting, "is", "are")),
                   waiting)
                .next = {"Find the interface, and bring it up:", commandStep("rdma link show")};
        } else {
            Finding& finding
                = report(Rule::PortDown, Severity::Warning,
                         fmt::format("{} {} physically up, but no subnet manager has made the link active.", names,
                                     byNumber(waiting, "is", "are")),
                         waiting);
            finding.next
                = {"The cable works. See whether a subnet manager answers:", commandStep("sudo sminfo"),
                   "If none does, start one on the switch or on one host:", commandStep("sudo systemctl start opensm")};
            // A physical port with a link waits in Initializing.
            if (std::ranges::any_of(waiting, isDown))
                finding.next.emplace_back(
                    "A virtual function stays down until its host has given it a GUID and enabled "
                    "its link, and the subnet manager has virtualisation turned on.");
        }
    }

    /// The GPUs on these ports' PCIe switches that have no other active port there.
    std::vector<NodeId> gpusLeftBy(const Ports& lacking) const
    {
        const Ports others = portsWhere(m_active, [&](const AdapterPort& entry) {
            return std::ranges::count(lacking, entry.port, &AdapterPort::port) == 0;
        });
        std::vector<NodeId> gpus;
        for (const Node* gpu : m_inquiry.gpus) {
            const auto beside
                = [&](const AdapterPort& entry) { return sharesSwitch(m_inquiry.machine, gpu->id, entry.hca->id); };
            if (std::ranges::any_of(lacking, beside) && std::ranges::none_of(others, beside))
                gpus.push_back(gpu->id);
        }
        return gpus;
    }

    /// Why these ports should be up, as a clause. Empty if they may never have had a cable.
    std::string whyNeeded(const PortGroup& group, const Ports& down) const
    {
        const std::size_t up = portsWhere(group.ports, &AdapterPort::isActive).size();
        if (m_asExpected)
            return {};
        if (group.ports.size() - portsWhere(group.ports, isDown).size() < group.rails && !areCabledAlike(group)) {
            return up == 0
                ? fmt::format("so none of the {} ports of this kind is up", group.ports.size())
                : fmt::format("while {} of the same kind {} up", countOf(up, "port"), up == 1 ? "is" : "are");
        }
        if (const auto gpus = gpusLeftBy(down); !gpus.empty())
            return fmt::format("which leaves no active port on the PCIe switch of {}", m_inquiry.names(gpus));
        // An Ethernet card may be there for any purpose.
        return m_active.empty() && down.front().isInfiniBand() ? "so no port is up" : "";
    }

    void judgeDown(const PortGroup& group)
    {
        const Ports down
            = portsWhere(group.ports, [](const AdapterPort& entry) { return isDown(entry) && !hasSignal(entry); });
        if (down.empty())
            return;
        const auto lead = [](const Ports& ports) {
            return fmt::format("{} {} down", portsInWords(ports), byNumber(ports, "is", "are"));
        };
        if (const std::string why = whyNeeded(group, down); !why.empty()) {
            Finding& finding = report(Rule::PortDown, Severity::Warning, fmt::format("{}, {}.", lead(down), why), down);
            if (down.front().isInfiniBand() && down.front().port->physicalState == "Disabled")
                finding.evidence.emplace_back("A port that is \"Disabled\" was turned off, as ibportstate does.");
            if (std::ranges::none_of(down, wasUp))
                finding.next.push_back(
                    fmt::format("If no cable is meant to be there, say so with --expect ports={}.", m_active.size()));
            return;
        }
        if (const Ports lost = portsWhere(down, wasUp); !lost.empty() && !m_asExpected) {
            report(Rule::PortDown, Severity::Warning,
                   fmt::format("{}, and {} had a link before.", lead(lost), byNumber(lost, "has", "have")), lost);
        }
        const Ports spare = m_asExpected ? down : portsWhere(down, std::not_fn(wasUp));
        if (spare.empty())
            return;
        if (m_asExpected) {
            report(Rule::PortDown, Severity::Note, lead(spare) + ", but as many ports as expected are up.", spare);
        } else if (group.rails > 0 && !group.placed && !areCabledAlike(group)) {
            Finding& finding = report(
                Rule::PortDown, Severity::Note,
                fmt::format(
                    "{}, and nothing here tells a spare port from a rail that has failed: {} of the same kind are up.",
                    lead(spare), portsWhere(group.ports, &AdapterPort::isActive).size()),
                spare);
            finding.next = {"Say how many should be active with --expect ports=N, or add where they sit:",
                            commandStep("nvidia-smi topo -m")};
            m_inquiry.doubt(finding.summary);
        } else {
            report(Rule::PortDown, Severity::Note, fmt::format("{}, {}.", lead(spare), usualReasonOf(spare)), spare);
        }
    }

    /// Whether the site has said that this rate is enough, or the port's board is made for no more.
    bool isFastEnough(const AdapterPort& entry) const
    {
        const AdapterBoard* board = boardOf(*entry.hca);
        return (m_asExpected && m_inquiry.snapshot.policy.expectedPortRate)
            || (board && entry.port->rate > board->portRate * samePortRate);
    }

    void judgeRates(const PortGroup& group)
    {
        const Ports rated
            = portsWhere(group.ports, [](const AdapterPort& entry) { return dataRate(*entry.port).has_value(); });
        if (rated.empty())
            return;
        const Port& best
            = *std::ranges::max(rated, {}, [](const AdapterPort& entry) { return *entry.port->rate; }).port;
        const Ports open = portsWhere(rated, [&](const AdapterPort& entry) { return !isFastEnough(entry); });
        const Ports slow
            = portsWhere(open, [&](const AdapterPort& entry) { return *entry.port->rate < *best.rate * samePortRate; });
        if (slow.empty()) {
            if (!open.empty())
                judgeAgainstModel(group, open);
            return;
        }
        // Storage ports are often slower than the rails on purpose.
        const bool wrong = group.ports.size() - slow.size() < group.rails || std::ranges::any_of(slow, isBadlyTrained)
            || !gpusLeftBy(slow).empty();
        Finding& finding = report(Rule::PortSlow, wrong ? Severity::Warning : Severity::Note,
                                  fmt::format("{} {} at {}, where {} of the same kind {} at {}.", portsInWords(slow),
                                              byNumber(slow, "runs", "run"), ratesInWords(slow),
                                              rated.size() - slow.size() == 1 ? "a port" : "ports",
                                              rated.size() - slow.size() == 1 ? "runs" : "run", rateInWords(best)),
                                  slow);
        if (wrong)
            finding.next.push_back(stepForIntendedRate(slow));
    }

    /// For ports that agree with each other.
    void judgeAgainstModel(const PortGroup& group, const Ports& ports)
    {
        const auto isNarrow = [](const AdapterPort& entry) {
            const AdapterBoard* board = boardOf(*entry.hca);
            return entry.isInfiniBand() && entry.port->width && board && *entry.port->width < board->lanes;
        };
        const Ports wrong = portsWhere(ports, [&](const AdapterPort& entry) {
            return isBadlyTrained(entry) || (group.rails > 0 && isNarrow(entry));
        });
        const Ports& named = wrong.empty() ? ports : wrong;
        const AdapterPort& first = named.front();
        const AdapterBoard* board = boardOf(*first.hca);
        const auto most = board ? std::optional(board->portRate) : chipPortRate(*first.hca);
        const std::string lead
            = fmt::format("{} {} at {}", portsInWords(named), byNumber(named, "runs", "run"), ratesInWords(named));
        const std::string model = most ? fmt::format(", where a {} can run at {:g} Gb/s",
                                                     board ? board->name : modelOf(*first.hca)->name, most->gigabits())
                                       : "";
        if (!wrong.empty()) {
            const bool narrow = isNarrow(first) || first.port->width == 1;
            report(narrow ? Rule::PortNarrow : Rule::PortSlow, Severity::Warning,
                   fmt::format("{}{}{}.", lead, model, narrow ? ": lanes are missing" : ""), wrong)
                .next.push_back(stepForIntendedRate(wrong));
        } else if (most && *first.port->rate < *most * samePortRate && (first.isInfiniBand() || group.rails > 0)) {
            Finding& finding
                = report(Rule::PortSlow, Severity::Note,
                         fmt::format("{}{}: that is normal only if the {}switch or the cable is made for no more.",
                                     lead, model, board ? "" : "card, the "),
                         ports);
            if (isUnlikelyRail(group, first)) {
                finding.next = {stepForIntendedRate(ports)};
                m_inquiry.doubt(finding.summary);
            }
        }
    }

    static bool isBadlyTrained(const AdapterPort& entry)
    {
        const auto most = chipPortRate(*entry.hca);
        return entry.isInfiniBand()
            && (entry.port->width == 1 || (most && *entry.port->rate < *most * oldestSwitchShare));
    }

    /// Rails at half their chip's rate are common. Less is rare, unless the slot could carry no more. The four ports of
    /// one card that manage NVSwitches do run so, and a source may not tell them from four cards.
    bool isUnlikelyRail(const PortGroup& group, const AdapterPort& entry) const
    {
        const auto most = chipPortRate(*entry.hca);
        if (!most || !entry.isInfiniBand() || group.rails == 0
            || (group.portsOnCard != 1 && group.rails <= mostPortsOnCard))
            return false;
        const Link* uplink = m_inquiry.machine.uplink(entry.hca->id);
        const auto slot = uplink ? m_inquiry.rates.design(*uplink).nominal : std::nullopt;
        const Rate usual = *most / 2 * samePortRate;
        return *entry.port->rate < usual && slot.value_or(usual) >= usual;
    }

    static std::string ratesInWords(const Ports& ports)
    {
        std::vector<std::string> rates;
        for (const AdapterPort& entry : ports)
            appendOnce(rates, rateInWords(*entry.port));
        return joinProse(rates);
    }

    std::string stepForIntendedRate(const Ports& slow) const
    {
        const Rate rate = *slow.front().port->rate;
        return fmt::format(
            "If that rate is intended, as with a splitter cable, say so with --expect ports={}x{:g}.",
            std::ranges::count_if(m_active, [&](const AdapterPort& entry) { return entry.port->rate >= rate; }),
            rate.gigabits());
    }

    Inquiry& m_inquiry;
    std::vector<PortGroup> m_groups;
    Ports m_all;
    Ports m_active;
    bool m_asExpected = false; ///< the site has said how many ports it needs, and they are up
};

/// A bond's port is active, at one member's rate, as long as any member is.
void judgeBonds(Inquiry& inquiry)
{
    for (const Node* hca : inquiry.hcas) {
        for (const auto& [key, state] :
             {std::pair(fact::bondMembersDown, "down"), std::pair(fact::bondMembersSlow, "slower than the rest")}) {
            const auto members = hca->facts.get(key);
            if (!members || !hasActivePort(*hca))
                continue;
            const std::string& bond = hca->ports.front().netdev;
            inquiry
                .report(Rule::BondMember, Severity::Warning,
                        fmt::format("{} reads as active, but its bond of {} links has {} {}.", displayName(*hca),
                                    hca->facts.get(fact::bondMembers).value_or(0), *members, state),
                        {hca->id})
                .next = {"Check that cable and the switch port at its other end.",
                         commandStep("cat " + shellQuote("/proc/net/bonding/" + bond))};
        }
    }
}

} // namespace

void ports(Inquiry& inquiry)
{
    PortJudge(inquiry).judge();
    judgeBonds(inquiry);
}

} // namespace lanemap::rules
