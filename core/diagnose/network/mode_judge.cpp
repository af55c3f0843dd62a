// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/mode_judge.h"

#include "hardware/fabric_chips.h"

#include <algorithm>

namespace lanemap::fabric {
namespace {

constexpr int socketLanes = 4;
/// A cable two generations older than its ends gives a quarter of their rate. Less is a link that trained badly.
constexpr double oldestCableShare = 0.24;

/// QDR and FDR10 are one signal, which not every tool tells apart.
bool isFaster(LaneSpeed first, LaneSpeed second)
{
    return first > second && !(first == LaneSpeed::Fdr10 && second == LaneSpeed::Qdr);
}

bool outdoes(const CableMode& first, const CableMode& second)
{
    return rateOf(first) > rateOf(second)
        && (isFaster(*first.speed, *second.speed) || std::min(*first.width, socketLanes) > *second.width);
}

/// The better of the two in each part that both give.
CableMode raisedTo(CableMode mode, const CableMode& limit)
{
    return {std::max(mode.width, limit.width), std::max(mode.speed, limit.speed)};
}

std::optional<FabricChip> chipAt(const EndReadings& end)
{
    return end.chip ? fabricChipOf(*end.chip) : std::nullopt;
}

bool isSetBelow(const EndReadings& end, const CableMode& mode)
{
    return (end.enabled.width && end.enabled.width < mode.width && end.supported.width >= mode.width)
        || (end.enabled.speed && end.enabled.speed < mode.speed && end.supported.speed >= mode.speed);
}

} // namespace

ModeJudge::ModeJudge(const NetworkInquiry& inquiry, AllReadings readings)
    : m_inquiry(inquiry), m_cables(inquiry.network.cables), m_readings(readings)
{
    for (std::size_t at = 0; at < readings.size(); ++at) {
        const Cable& cable = m_cables[at];
        if (!cable.mode.known())
            continue;
        for (const Family& family : familiesOf(at))
            m_families[family][cable.mode].push_back(at);
        for (const CableEnd* end : {&cable.a, &cable.b}) {
            if (end->isSwitch())
                m_fastestAt[end->switchId] = std::max(m_fastestAt[end->switchId], *cable.mode.speed);
        }
    }
}

/// The nearest first: the cables of its switches, then those of the same adapter in every host.
std::vector<ModeJudge::Family> ModeJudge::familiesOf(std::size_t at) const
{
    const Cable& cable = m_cables[at];
    const CableReadings& read = m_readings[at];
    const auto tierOf
        = [&](const CableEnd& end) { return end.isSwitch() ? m_inquiry.switchOf(end.switchId).tier : -1; };
    const auto familyAt = [&](std::string_view place) {
        return Family(place, tierOf(cable.a), read.a.chip.value_or(0), tierOf(cable.b), read.b.chip.value_or(0));
    };
    std::vector<Family> families;
    for (const CableEnd* end : {&cable.a, &cable.b}) {
        if (end->isSwitch())
            families.push_back(familyAt(end->switchId.text()));
    }
    if (!cable.a.isSwitch())
        families.push_back(familyAt(read.a.calledOnFabric.text()));
    return families;
}

std::optional<ModeJudge::Outdone> ModeJudge::outdoneBy(std::size_t at) const
{
    const CableMode& own = m_cables[at].mode;
    std::optional<Outdone> clearest;
    for (const Family& family : familiesOf(at)) {
        const Tally& tally = m_families.at(family);
        for (const auto& [mode, members] : tally) {
            const Outdone rival{mode, members.front(), members.size(), tally.at(own).size()};
            if (outdoes(mode, own) && (!clearest || rival.theirs * clearest->ours > clearest->theirs * rival.ours))
                clearest = rival;
        }
        if (clearest && !m_cables[at].a.isSwitch() && clearest->theirs >= clearest->ours)
            break;
    }
    return clearest;
}

/// The cable's mode, raised to what both its ends say they can do, or another source has seen it do.
CableMode ModeJudge::claimedBy(std::size_t at) const
{
    const Cable& cable = m_cables[at];
    const CableReadings& read = m_readings[at];
    CableMode claimed = raisedTo(cable.mode, read.couldBe);
    claimed = raisedTo(claimed,
                       {std::min(cable.a.ability.width, cable.b.ability.width),
                        std::min(cable.a.ability.speed, cable.b.ability.speed)});
    claimed.width = std::max(cable.mode.width, std::min(claimed.width, std::optional(socketLanes)));
    return read.best ? raisedTo(claimed, read.best->mode) : claimed;
}

bool ModeJudge::hasShown(const CableEnd& end, const CableMode& mode) const
{
    if (end.isSwitch())
        return m_fastestAt.at(end.switchId) >= mode.speed;
    return std::ranges::any_of(m_inquiry.cablesOf(end.machine),
                               [&](std::size_t other) { return m_cables[other].mode == mode; });
}

Shortfall ModeJudge::whyOutdone(std::size_t at, const Outdone& rival) const
{
    const Cable& cable = m_cables[at];
    const CableReadings& read = m_readings[at];
    const bool shown = hasShown(cable.a, rival.mode) && hasShown(cable.b, rival.mode);
    if (isSetBelow(read.a, rival.mode) || isSetBelow(read.b, rival.mode))
        return rival.theirs >= rival.ours ? Shortfall::Configured : Shortfall::Common;
    if (rival.theirs < rival.ours)
        return Shortfall::Common;
    if (outdoes(claimedBy(at), cable.mode) && rateOf(claimedBy(at)) >= rateOf(rival.mode))
        return Shortfall::Proven;
    if (cable.a.isSwitch()) {
        if (shown)
            return Shortfall::Proven;
        return read.a.chip && read.b.chip ? Shortfall::Unlike : Shortfall::Unexplained;
    }
    const std::string& twin = m_cables[rival.example].a.machine;
    // Its host's other adapters may be of another model, unless its twins have this very adapter at that mode.
    if (shown) {
        const auto& inEveryHost = m_families.at(familiesOf(at).back());
        const auto theirs = inEveryHost.find(rival.mode);
        if (theirs != inEveryHost.end() && theirs->second.size() >= inEveryHost.at(cable.mode).size())
            return read.a.chip ? Shortfall::Proven : Shortfall::Unlike;
    }
    if (!cable.a.machine.empty() && !twin.empty() && listsWholeFabric(m_inquiry.network)
        && 2 * m_inquiry.cablesOf(cable.a.machine).size() <= m_inquiry.cablesOf(twin).size())
        return Shortfall::OtherKind;
    const bool claimsNoMore = read.hinted || cable.a.ability.speed;
    return !read.a.chip && claimsNoMore ? Shortfall::Unexplained : Shortfall::Unlike;
}

std::optional<ModeJudgement> ModeJudge::judgeByChips(std::size_t at) const
{
    const Cable& cable = m_cables[at];
    const auto lower = chipAt(m_readings[at].a);
    const auto upper = chipAt(m_readings[at].b);
    if (lower && upper) {
        const LaneSpeed both = std::min(lower->fastest, upper->fastest);
        const CableMode most{cable.mode.width, both};
        if (laneRateOf(*cable.mode.speed) < laneRateOf(both) * oldestCableShare)
            return ModeJudgement{Shortfall::Crippled, most};
        if (isFaster(both, *cable.mode.speed) && cable.a.isSwitch())
            return ModeJudgement{Shortfall::Common, most};
    }
    if (!cable.b.isSwitch() || !isFaster(m_fastestAt.at(cable.b.switchId), *cable.mode.speed))
        return std::nullopt;
    const CableMode usual{cable.mode.width, m_fastestAt.at(cable.b.switchId)};
    if (lower && !isFaster(lower->fastest, *cable.mode.speed))
        return ModeJudgement{Shortfall::Older, usual, 0, lower->name};
    if (lower && !cable.a.isSwitch())
        return ModeJudgement{Shortfall::Common, {cable.mode.width, std::min(lower->fastest, *usual.speed)}};
    return std::nullopt;
}

std::optional<ModeJudgement> ModeJudge::judge(std::size_t at) const
{
    const Cable& cable = m_cables[at];
    const CableMode claimed = claimedBy(at);
    const auto rival = outdoneBy(at);
    std::optional<ModeJudgement> gravest = judgeByChips(at);
    const auto consider = [&](ModeJudgement judgement) {
        if (!gravest || judgement.shortfall < gravest->shortfall)
            gravest = std::move(judgement);
    };
    if (rival) {
        const Shortfall why = whyOutdone(at, *rival);
        // A few newer adapters among many say nothing of the rest.
        if (why != Shortfall::Common || outdoes(claimed, cable.mode) || cable.a.isSwitch())
            consider({why, rival->mode, rival->theirs});
    } else if (outdoes(claimed, cable.mode)) {
        const bool alone = std::ranges::all_of(
            familiesOf(at), [&](const Family& family) { return m_families.at(family).at(cable.mode).size() == 1; });
        const bool chosen = isSetBelow(m_readings[at].a, claimed) || isSetBelow(m_readings[at].b, claimed);
        const bool crawls = *rateOf(cable.mode) < *rateOf(claimed) * oldestCableShare;
        if (!chosen && (alone || crawls))
            consider({crawls ? Shortfall::Crippled : Shortfall::Unlike, claimed});
        else
            consider({Shortfall::Common, claimed});
    }
    if (const PortReading* best = m_readings[at].best)
        consider({Shortfall::Unlike, best->mode});
    // Uplinks that all crawl have no better sibling, but their switch shows what it can do.
    if (!gravest && cable.a.isSwitch() && cable.b.isSwitch() && !chipAt(m_readings[at].b)) {
        const LaneSpeed shown = m_fastestAt.at(cable.a.switchId);
        if (laneRateOf(*cable.mode.speed) < laneRateOf(shown) * oldestCableShare)
            consider({Shortfall::Unexplained, {cable.mode.width, shown}});
    }
    // XDR's ports are split down to single lanes.
    if (cable.mode.width == 1 && cable.mode.speed < LaneSpeed::Xdr)
        consider({Shortfall::Crippled, rival ? rival->mode : CableMode{socketLanes, cable.mode.speed},
                  rival ? rival->theirs : 0});
    return gravest;
}

} // namespace lanemap::fabric
