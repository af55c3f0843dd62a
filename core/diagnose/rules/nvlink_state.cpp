// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/nvlink_state.h"

#include "model/fabric_facts.h"
#include "model/tool_facts.h"

namespace lanemap::rules {
namespace {

/// Tools give a lane's payload rate or its signalling rate, 6% more. A lane that retrains loses half.
constexpr double slowLaneShare = 0.8;
/// Up to three cards can be bridged in a chain; boards and bridges for more join every pair.
constexpr std::size_t fewestFullyJoined = 4;

bool mayHaveNvLinksUp(const Node& gpu)
{
    const Facts& facts = gpu.facts;
    return gpu.vendor != GpuVendor::Amd && !facts.holds(fact::mig) && !facts.holds(fact::lost)
        && !facts.holds(fact::hidden) && facts.get(fact::driverBound) != false && !facts.get(fact::startFailure)
        && facts.get(fact::nvlinkShare) != 0;
}

bool isSameModel(const Node& first, const Node& second)
{
    const DeviceModel* model = modelOf(first);
    return model ? model == modelOf(second) : first.model == second.model;
}

/// The GPUs of one model, which are held against each other and against the catalogue.
class NvLinkJudge {
public:
    NvLinkJudge(const Inquiry& inquiry, const std::vector<const Node*>& twins)
        : m_machine(inquiry.machine), m_model(modelOf(*twins.front())), m_onBus(static_cast<int>(twins.size()))
    {
        if (m_model && m_model->fabric)
            m_ports = &*m_model->fabric;
        for (const Node* gpu : twins) {
            m_inMig += gpu->facts.holds(fact::mig) ? 1 : 0;
            m_anyShown = m_anyShown || gpu->facts.holds(fact::nvlinksShown);
            m_longestList = std::max(m_longestList, gpu->facts.get(fact::nvlinksTotal).value_or(0));
            m_usualRate = std::max(m_usualRate, laneRateOf(*gpu).value_or(Rate()));
        }
        for (const Node* gpu : twins) {
            if (mayHaveNvLinksUp(*gpu))
                count(*gpu);
        }
        m_switchesSeen = std::ranges::any_of(m_machine.nodesOf(NodeKind::NvSwitch),
                                             [](const Node* node) { return !node->inferred; });
    }

    std::vector<NvLinkJudgement> judgements() const
    {
        std::vector<NvLinkJudgement> all = m_counts;
        for (NvLinkJudgement& own : all) {
            if (own.state != NvLinkState::Abridged && isCounted(own))
                own.state = isBoardModel() ? judgeOnBoard(own) : judgeByTwins(own);
            own.severity = severityOf(own);
            own.usual = std::max(m_usualRate, m_ports ? m_ports->laneRate : Rate());
            const auto rate = laneRateOf(*own.gpu);
            if (rate && (*rate < own.usual * slowLaneShare || own.gpu->facts.get(fact::nvlinksSlow)))
                own.slowest = rate;
        }
        return all;
    }

private:
    static std::optional<Rate> laneRateOf(const Node& gpu)
    {
        const auto stated = gpu.facts.get(fact::nvlinkLaneRate);
        return stated > 0 ? std::optional(Rate::fromGbPerSecond(*stated)) : std::nullopt;
    }

    bool isBoardModel() const { return m_ports && isOnBoard(m_model->form); }
    bool isGuest() const { return m_machine.facts.holds(fact::virtualMachine); }
    bool mayBeGuest() const
    {
        return m_machine.facts.get(fact::virtualMachine).value_or(m_machine.origin == MachineOrigin::Imported);
    }

    void count(const Node& gpu)
    {
        NvLinkJudgement own{.gpu = &gpu};
        bool everyCountKnown = true;
        for (const Link* link : m_machine.linksOf(gpu.id)) {
            if (link->kind != LinkKind::NvLink)
                continue;
            own.active += link->count.value_or(0);
            own.switched = own.switched || leadsToNvSwitch(m_machine, *link);
            everyCountKnown = everyCountKnown && link->count;
        }
        takeList(own);
        if (!own.listed && !everyCountKnown)
            return;
        m_switched = m_switched || own.switched;
        m_best = std::max(m_best, own.active);
        m_counts.push_back(own);
    }

    /// A paste may hold only part of a list, whose missing lines are then not missing links.
    void takeList(NvLinkJudgement& own) const
    {
        const Facts& facts = own.gpu->facts;
        const auto active = facts.get(fact::nvlinksActive);
        const auto total = facts.get(fact::nvlinksTotal);
        const auto inactive = facts.get(fact::nvlinksInactive);
        const bool partial = m_machine.origin == MachineOrigin::Imported && m_ports
            && (active ? total && m_longestList < m_ports->links : inactive || laneRateOf(*own.gpu));
        if (active && !partial) {
            own.active = static_cast<int>(*active);
            own.listed = true;
        } else if (partial) {
            const auto down = active ? *total - *active : std::ssize(parseIndexList(inactive.value_or("")));
            own.listed = down > 0 && isBoardModel();
            if (own.listed)
                own.active = std::max(0, m_ports->links - static_cast<int>(down));
            else if (own.active == 0 && down == 0)
                own.state = NvLinkState::Abridged;
        }
    }

    std::ptrdiff_t inView() const
    {
        return std::ranges::count_if(m_counts, [&](const NvLinkJudgement& own) {
            return m_anyShown ? own.gpu->facts.holds(fact::nvlinksShown) : own.active > 0;
        });
    }

    /// Where a source marks the GPUs that it covers, the others were cut off. A lone one has no peer to show.
    bool isCounted(const NvLinkJudgement& own) const
    {
        if (own.listed || (own.switched && own.active > 0))
            return true;
        const bool hasPeer = (m_machine.origin == MachineOrigin::Live ? m_onBus : inView()) > 1;
        return m_anyShown ? own.gpu->facts.holds(fact::nvlinksShown) && hasPeer : own.active > 0;
    }

    static NvLinkState holdTo(NvLinkJudgement& own, int wanted)
    {
        own.wanted = wanted;
        return own.active < wanted ? NvLinkState::Down : NvLinkState::Sound;
    }

    int largestBoard() const { return m_ports->mesh ? m_ports->mesh->gpus : m_model->boardGpus.value_or(m_onBus); }
    int smallestBoard() const
    {
        return m_ports->mesh ? m_ports->mesh->gpus / 2 : m_model->smallBoardGpus.value_or(largestBoard());
    }

    /// The links to each peer on a board that has no switches.
    int linksToEachPeer() const { return m_ports->links / std::max(smallestBoard() - 1, 1); }

    NvLinkState judgeOnBoard(NvLinkJudgement& own) const
    {
        if (holdTo(own, m_ports->links) == NvLinkState::Sound)
            return NvLinkState::Sound;
        const bool direct = !m_switched && !m_switchesSeen && m_onBus <= smallestBoard();
        // A GPU in MIG mode takes its links down, at both ends.
        if (direct && m_inMig > 0 && own.active >= m_ports->links - m_inMig * linksToEachPeer())
            return NvLinkState::Unwired;
        // Without a list, links to GPUs that are out of view do not show.
        const int wholeView = m_ports->mesh || m_model->form == GpuForm::Superchip ? largestBoard() : smallestBoard();
        const bool seesPeers = inView() >= wholeView || (own.active == 0 && !m_ports->mesh);
        if (!own.listed && !own.switched && !seesPeers)
            return judgeDirectWiring(own);
        if (m_best == 0)
            return judgeNoneUp(own);
        const bool guestsShare = m_ports->mesh
            ? m_best < m_ports->links
            : m_onBus < smallestBoard() && m_best == own.active && own.active == (m_onBus - 1) * linksToEachPeer();
        if (direct && guestsShare && mayBeGuest())
            return isGuest() ? NvLinkState::Unwired : NvLinkState::LikeAGuests;
        return NvLinkState::Down;
    }

    NvLinkState judgeNoneUp(const NvLinkJudgement& own) const
    {
        if ((m_ports->optional && m_onBus == 1) || (isGuest() && m_onBus < largestBoard()))
            return own.listed ? NvLinkState::Unwired : NvLinkState::Unjudged;
        if (m_onBus >= smallestBoard() || m_switchesSeen)
            return NvLinkState::Down;
        // A sandbox may show neither its hypervisor, nor the rest of the board, nor any link.
        return own.listed || m_machine.origin != MachineOrigin::Live ? NvLinkState::LikeAGuests : NvLinkState::Unjudged;
    }

    /// For cards, and GPUs whose model is unknown.
    NvLinkState judgeByTwins(NvLinkJudgement& own) const
    {
        if (own.switched || (own.active == 0 && !m_model && (m_switched || m_switchesSeen)))
            return holdTo(own, std::max(m_best, 1)) == NvLinkState::Down ? NvLinkState::Down : soundIfListed(own);
        if (!own.listed)
            return judgeDirectWiring(own);
        if (own.active > 0)
            return holdTo(own, m_ports ? m_ports->links : m_best);
        own.wanted = m_best;
        // Bridges join pairs, so one card may be left over; and a card in MIG mode takes its partner's links down.
        const auto bare = std::ranges::count(m_counts, 0, &NvLinkJudgement::active);
        const bool consumer = m_model && m_model->form == GpuForm::Consumer;
        return m_best > 0 && bare > m_inMig + 1 && !consumer ? NvLinkState::Unbridged : NvLinkState::Unwired;
    }

    static NvLinkState soundIfListed(const NvLinkJudgement& own)
    {
        return own.listed ? NvLinkState::Sound : NvLinkState::Unjudged;
    }

    struct Island {
        std::vector<NodeId> gpus;
        int widest = 0;
    };

    /// The GPUs that direct links join to this one.
    Island islandOf(const NodeId& gpu) const
    {
        Island island{{gpu}};
        for (std::size_t next = 0; next < island.gpus.size(); ++next) {
            const NodeId at = island.gpus[next];
            for (const Link* link : fabricLinksOf(m_machine, at)) {
                if (link->count > 0 && !leadsToNvSwitch(m_machine, *link)) {
                    appendOnce(island.gpus, link->otherEnd(at));
                    island.widest = std::max(island.widest, *link->count);
                }
            }
        }
        return island;
    }

    /// A healthy view of part of a cube mesh is uneven. Any other wiring is even, however little of it shows.
    NvLinkState judgeDirectWiring(NvLinkJudgement& own) const
    {
        const Island island = islandOf(own.gpu->id);
        const auto isPartOf = [&](const PartialMesh& mesh) { return island.widest <= mesh.widest; };
        const auto isWhole = [&](const PartialMesh& mesh) {
            return isPartOf(mesh) && inView() == mesh.gpus && std::ssize(island.gpus) > mesh.peers;
        };
        int wanted = 0;
        if (std::ranges::any_of(knownMeshes(), isWhole)) {
            wanted = m_best;
        } else if (island.gpus.size() == 2) {
            for (const NvLinkJudgement& other : m_counts) {
                const Island theirs = islandOf(other.gpu->id);
                const auto mayBeMeshed = [&](const PartialMesh& mesh) { return theirs.widest <= mesh.widest; };
                if (theirs.gpus.size() == 2 && std::ranges::none_of(knownMeshes(), mayBeMeshed))
                    wanted = std::max(wanted, theirs.widest);
            }
        } else if (island.gpus.size() >= fewestFullyJoined && m_anyShown
                   && std::ranges::none_of(knownMeshes(), isPartOf)) {
            wanted = island.widest * static_cast<int>(island.gpus.size() - 1);
        }
        return holdTo(own, wanted) == NvLinkState::Down ? NvLinkState::Down : NvLinkState::Unjudged;
    }

    Severity severityOf(const NvLinkJudgement& own) const
    {
        switch (own.state) {
        case NvLinkState::Down:
            return isBoardModel() || m_switched || m_switchesSeen ? Severity::Fault : Severity::Warning;
        case NvLinkState::LikeAGuests:
        case NvLinkState::Unbridged:
            return Severity::Warning;
        case NvLinkState::Unjudged:
        case NvLinkState::Abridged:
        case NvLinkState::Sound:
        case NvLinkState::Unwired:
            break;
        }
        return Severity::Note;
    }

    const Machine& m_machine;
    const DeviceModel* m_model;
    const FabricPorts* m_ports = nullptr;
    int m_onBus; ///< those that are hidden or lost too
    int m_inMig = 0;
    int m_best = 0;
    std::int64_t m_longestList = 0;
    Rate m_usualRate;
    bool m_anyShown = false;
    bool m_switched = false;
    bool m_switchesSeen = false;
    std::vector<NvLinkJudgement> m_counts;
};

} // namespace

std::vector<NvLinkJudgement> judgeNvLinks(const Inquiry& inquiry)
{
    std::vector<std::vector<const Node*>> groups;
    for (const Node* gpu : inquiry.gpus) {
        const auto group
            = std::ranges::find_if(groups, [&](const auto& twins) { return isSameModel(*twins.front(), *gpu); });
        (group == groups.end() ? groups.emplace_back() : *group).push_back(gpu);
    }
    std::vector<NvLinkJudgement> all;
    for (const auto& twins : groups)
        std::ranges::move(NvLinkJudge(inquiry, twins).judgements(), std::back_inserter(all));
    return all;
}

} // namespace lanemap::rules
