// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/merge/arbiter.h"

#include "events/stamp.h"
#include "model/gpu_facts.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

/// A repair takes a reset at the least. Readings closer than this are samples of a link that comes and goes.
constexpr Seconds shortestRepair{120};
/// A live reading that is older than this was saved, or has stood open while the machine moved on.
constexpr Seconds longestCurrent{900};
/// Tools round the rate of a port or a lane differently; a real step down costs a quarter or more.
constexpr double sameRateShare = 0.9;

struct HealthFlag {
    fact::Flag key;
    bool whenIll;
    const char* state; ///< null for a setting, or for what comes and goes with the load: the worse is simply kept
    const char* ill = "yes";
    const char* well = "no";
};

constexpr auto healthFlags = std::to_array<HealthFlag>({
    {fact::lost, true, "presence", "lost", "present"},
    {fact::needsReset, true, "need of a reset"},
    {fact::remapPending, true, "pending row remapping"},
    {fact::remapFailed, true, "failed row remapping"},
    {fact::fabricRegistered, false, "fabric registration", "incomplete", "complete"},
    {fact::thermalSlowdown, true, nullptr},
    {fact::powerBrake, true, nullptr},
    {fact::hardwareSlowdown, true, nullptr},
    {fact::acsRedirect, true, nullptr},
    {fact::driverBound, false, nullptr},
    {fact::fabricManagerRunning, false, nullptr},
    {fact::peerMemoryLoaded, false, nullptr},
});

template <class T> const Source& sourceOfFact(const Facts& facts, FactKey<T> key)
{
    return facts.entries().find(key.name)->second.source;
}

/// Makes the fact what it is in `from`, absent included.
template <class T> void adoptFact(Facts& facts, const Facts& from, FactKey<T> key)
{
    facts.entries().erase(key.name);
    if (const auto found = from.entries().find(key.name); found != from.entries().end())
        facts.entries().insert(*found);
}

bool followsAsRepair(const Source& earlier, const Source& later)
{
    return earlier.time.clock && later.time.clock && clockGap(*earlier.time.clock, *later.time.clock) >= shortestRepair;
}

/// Of two equal readings, a repair has to follow both.
void keepLastSeen(Source& held, const Source& other)
{
    if (held.time.clock && (!other.time.clock || isKnownEarlier(held.time, other.time)))
        held = other;
}

int illnessOf(PortState state)
{
    switch (state) {
    case PortState::Active:
        return 0;
    case PortState::Initializing:
        return 1;
    case PortState::Down:
        break;
    }
    return 2;
}

bool differInRate(double first, double second)
{
    return std::min(first, second) < sameRateShare * std::max(first, second);
}

} // namespace

bool isCurrent(const Machine& machine)
{
    if (machine.origin != MachineOrigin::Live)
        return machine.origin == MachineOrigin::Simulated;
    const auto age = gapBetween(parseStamp(machine.captured + " ").time, parseStamp(timestampNow() + " ").time);
    return !age || *age < longestCurrent;
}

Arbiter::Arbiter(const Machine& held, const Machine& other, std::vector<Dispute>& disputes)
    : m_disputes(disputes),
      m_heldIsLater(isCurrent(held)
                    || (held.origin == MachineOrigin::Live && other.origin == MachineOrigin::Live
                        && held.captured > other.captured))
{
}

bool Arbiter::prefersOther(const NodeId& device, std::string state, StateReading held, StateReading other,
                           bool otherIsWorse)
{
    if (otherIsWorse)
        std::swap(held, other);
    Dispute dispute{device, std::move(state), std::move(held), std::move(other)};
    dispute.repaired = m_heldIsLater ? otherIsWorse : followsAsRepair(dispute.worse.source, dispute.better.source);
    const bool keepsOther = otherIsWorse != dispute.repaired;
    m_disputes.push_back(std::move(dispute));
    return keepsOther;
}

void Arbiter::settleGeneration(Link& held, bool heldWorks, const Link& other, bool otherWorks, const NodeId& device)
{
    std::optional<int>& kept = held.mode.generation;
    const std::optional<int>& given = other.mode.generation;
    heldWorks = heldWorks && kept;
    otherWorks = otherWorks && given;
    bool takesOther = !kept || (given > kept && !m_heldIsLater);
    // Links slow down when idle, so a lower generation tells only if data was moving.
    if (kept && given && kept != given && (given < kept ? otherWorks : heldWorks)) {
        takesOther = prefersOther(device, "PCIe speed under load", {fmt::format("Gen{}", *kept), held.source},
                                  {fmt::format("Gen{}", *given), other.source}, given < kept);
    }
    const bool works = kept == given ? heldWorks || otherWorks : (takesOther ? otherWorks : heldWorks);
    if (takesOther)
        kept = given;
    if (heldWorks || otherWorks)
        held.facts.set(fact::underLoad, works, takesOther ? other.source : held.source);
}

void Arbiter::settle(Link& held, bool heldWorks, const Link& other, bool otherWorks, const NodeId& device)
{
    if (held.kind == LinkKind::Pcie)
        settleGeneration(held, heldWorks, other, otherWorks, device);
    const auto settleFigure = [&](std::optional<int>& kept, std::optional<int> given, const char* state, auto spelt) {
        if (!kept || !given)
            return;
        if (kept == given) {
            keepLastSeen(held.source, other.source);
        } else if (prefersOther(device, state, {spelt(*kept), held.source}, {spelt(*given), other.source},
                                given < kept)) {
            kept = given;
            held.source = other.source;
        }
    };
    settleFigure(held.mode.width, other.mode.width, "PCIe width", [](int width) { return fmt::format("x{}", width); });
    // Formats count parallel links in ways of their own, so only a tool that differs from itself tells of a loss.
    if (held.source.reader == other.source.reader) {
        settleFigure(held.count, other.count, held.kind == LinkKind::Xgmi ? "xGMI links" : "NVLinks",
                     [](int count) { return std::to_string(count); });
    }
}

void Arbiter::settle(Port& held, const Port& other, const NodeId& hca)
{
    const std::string name = fmt::format("port {}", held.number);
    bool takesOther = false;
    if (held.state && other.state && held.state != other.state) {
        takesOther = prefersOther(hca, name, {std::string(nameOf(*held.state)), held.source},
                                  {std::string(nameOf(*other.state)), other.source},
                                  illnessOf(*other.state) > illnessOf(*held.state));
    } else if (held.state != PortState::Down && other.state != PortState::Down && held.rate && other.rate
               && differInRate(held.rate->gigabits(), other.rate->gigabits())) {
        const auto spelt = [](Rate rate) { return fmt::format("{:g} Gb/s", rate.gigabits()); };
        takesOther = prefersOther(hca, "rate of " + name, {spelt(*held.rate), held.source},
                                  {spelt(*other.rate), other.source}, other.rate < held.rate);
    } else if (held.state == other.state) {
        keepLastSeen(held.source, other.source);
    }
    if (!takesOther)
        return;
    held.state = other.state ? other.state : held.state;
    held.physicalState = other.physicalState;
    held.rate = other.rate;
    held.width = other.width;
    held.lid = other.lid;
    held.source = other.source;
}

void Arbiter::settleNvLinks(Facts& held, const Facts& other, const NodeId& gpu)
{
    const auto active = [](const Facts& facts) -> StateReading {
        const auto total = facts.get(fact::nvlinksTotal);
        return {fmt::format("{}{} up", *facts.get(fact::nvlinksActive), total ? fmt::format(" of {}", *total) : ""),
                sourceOfFact(facts, fact::nvlinksActive)};
    };
    const auto keptCount = held.get(fact::nvlinksActive);
    const auto givenCount = other.get(fact::nvlinksActive);
    if (keptCount && givenCount && keptCount != givenCount) {
        // A shorter list with every link up may simply stop early.
        const Facts& fewer = givenCount < keptCount ? other : held;
        const bool stopsEarly = fewer.get(fact::nvlinksActive) == fewer.get(fact::nvlinksTotal);
        if (stopsEarly ? givenCount > keptCount
                       : prefersOther(gpu, "NVLinks", active(held), active(other), givenCount < keptCount)) {
            adoptFact(held, other, fact::nvlinksActive);
            adoptFact(held, other, fact::nvlinksTotal);
            adoptFact(held, other, fact::nvlinksInactive);
        }
    }
    const auto lane = [](const Facts& facts) -> StateReading {
        return {fmt::format("{:g} GB/s", *facts.get(fact::nvlinkLaneRate)), sourceOfFact(facts, fact::nvlinkLaneRate)};
    };
    const auto keptRate = held.get(fact::nvlinkLaneRate);
    const auto givenRate = other.get(fact::nvlinkLaneRate);
    if (keptRate && givenRate && differInRate(*keptRate, *givenRate)
        && prefersOther(gpu, "slowest NVLink", lane(held), lane(other), givenRate < keptRate))
        adoptFact(held, other, fact::nvlinkLaneRate);
}

void Arbiter::settle(Facts& held, const Source& heldFrom, const Facts& other, const NodeId& device)
{
    for (const HealthFlag& flag : healthFlags) {
        // What is read live is not lost, though no fact says so.
        if (m_heldIsLater && flag.key.name == std::string_view(fact::lost.name) && other.holds(flag.key)
            && !held.get(flag.key))
            held.set(flag.key, false, heldFrom);
        const auto kept = held.get(flag.key);
        const auto given = other.get(flag.key);
        if (!kept || !given || kept == given)
            continue;
        const bool otherIsWorse = given == flag.whenIll;
        const auto reading = [&](const Facts& facts, bool ill) {
            return StateReading{ill ? flag.ill : flag.well, sourceOfFact(facts, flag.key)};
        };
        if (flag.state && !device.empty() ? prefersOther(device, flag.state, reading(held, !otherIsWorse),
                                                         reading(other, otherIsWorse), otherIsWorse)
                                          : otherIsWorse && !m_heldIsLater)
            adoptFact(held, other, flag.key);
    }
    settleNvLinks(held, other, device);
    if (m_heldIsLater)
        return;
    for (const fact::Count key : {fact::uncorrectableErrors, fact::lifetimeUncorrectableErrors, fact::temperature}) {
        if (other.get(key) > held.get(key))
            adoptFact(held, other, key);
    }
    if (other.get(fact::powerLimit) && other.get(fact::powerLimit) < held.get(fact::powerLimit))
        adoptFact(held, other, fact::powerLimit);
}

} // namespace lanemap
