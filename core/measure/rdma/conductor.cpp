// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/conductor.h"

#include "measure/rdma/addressing.h"
#include "measure/rdma/explain.h"
#include "measure/rdma/perftest.h"
#include "model/port_facts.h"
#include "vendor/verbs.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace lanemap {

struct Conductor::Attempt {
    std::array<EndCard, 2> cards;
    std::array<PortReport, 2> ports;
    std::optional<FabricPath> path;
    bool started = false; ///< both ends were connected
    std::vector<double> secondsPerMessage;
    std::optional<RdmaError> error;
};

namespace {

using Ends = std::array<std::unique_ptr<RdmaEnd>, 2>;

constexpr int mostQueuePairs = 64;
constexpr double shortestSample = 1e-12;
constexpr Bytes largestMessage = gibibytes(1);

/// When one end fails the other soon does too. The higher rank is nearer the cause.
int rankAsCause(const RdmaError& error)
{
    if (error.trouble == Trouble::Abandoned)
        return 0;
    if (error.completionStatus == IBV_WC_WR_FLUSH_ERR)
        return 1;
    return error.trouble == Trouble::Stall ? 2 : 3;
}

/// Calls an end, and says in any error which machine that was.
template <class Call> auto atSide(const Side& side, Call call)
{
    try {
        return call();
    } catch (const RdmaError& error) {
        if (side.host.empty())
            throw;
        RdmaError located = error;
        static_cast<Error&>(located) = Error(fmt::format("on {}, {}", side.host, error.what()));
        throw RdmaError(located);
    }
}

std::vector<double> runBothEnds(const Ends& ends, const std::array<Side, 2>& sides, std::size_t timed,
                                const std::stop_token& stop)
{
    std::stop_source abandon;
    const std::stop_callback passOn(stop, [&] { abandon.request_stop(); });
    std::array<std::vector<double>, 2> samples;
    std::array<std::optional<RdmaError>, 2> errors;
    const auto runEnd = [&](std::size_t index) {
        try {
            samples.at(index) = atSide(sides.at(index), [&] { return ends.at(index)->run(abandon.get_token()); });
        } catch (const RdmaError& error) {
            errors.at(index) = error;
            if (rankAsCause(error) > 1)
                abandon.request_stop();
        }
    };
    std::jthread other(runEnd, 1 - timed);
    runEnd(timed);
    other.join();

    const auto& first = errors.at(timed);
    const auto& second = errors.at(1 - timed);
    if (first || second)
        throw RdmaError(!second || (first && rankAsCause(*first) >= rankAsCause(*second)) ? *first : *second);
    return samples.at(timed);
}

/// A port that went down, or a probe that went away, explains any other error.
std::optional<RdmaError> vanishedEnd(const Ends& ends, const std::array<Side, 2>& sides)
{
    for (std::size_t index = 0; index < ends.size(); ++index) {
        try {
            atSide(sides.at(index), [&] { ends.at(index)->checkPort(); });
        } catch (const RdmaError& error) {
            return error;
        }
    }
    return std::nullopt;
}

PortReport portReportOf(RdmaEnd& end)
{
    try {
        return end.reportPort();
    } catch (const RdmaError&) {
        return {}; // The test's own result tells of an end that is gone.
    }
}

void describePath(Measurement& result, const EndCard& sender, const FabricPath& path)
{
    result.facts.set(fact::linkLayer,
                     std::string(nameOf(sender.ethernet ? LinkLayer::Ethernet : LinkLayer::InfiniBand)));
    result.facts.set(fact::serviceLevel, path.serviceLevel);
    if (path.global)
        result.facts.set(fact::trafficClass, path.trafficClass);
    if (const auto index = static_cast<std::size_t>(path.ownKeyIndex); index < sender.partitionKeys.size())
        result.facts.set(fact::partitionKey, sender.partitionKeys[index]);
}

void addPortReports(Measurement& result, const std::array<Side, 2>& sides, const std::array<PortReport, 2>& ports)
{
    for (const std::size_t index : {0U, 1U}) {
        const Side& side = sides.at(index);
        const PortReport& port = ports.at(index);
        if (!port.otherTraffic.empty() && !std::exchange(result.contended, true)) {
            result.facts.set(fact::contendedBy,
                             fmt::format("{} of traffic on {}", printable(port.otherTraffic), side.nameOf(side.hca)));
        }
        // Within one machine, the watch on the test's route has these counters.
        if (isLocal(result))
            continue;
        for (const auto& [name, count] : port.errorGrowth)
            result.errorGrowth[side.nameOf(side.hca)][printable(name)] = count;
    }
}

Measurement figuresOf(const TestCase& test, std::vector<double> seconds)
{
    std::ranges::sort(seconds);
    const auto quantile = [&](std::size_t tenths) { return seconds.at(seconds.size() * tenths / 10); };
    Measurement result = resultOf(test);
    if (test.roundTrip) {
        result.latency = Seconds(quantile(5));
        // Among a thousand pings, some always meet an interrupt.
        result.spread = (quantile(9) - quantile(1)) / quantile(5);
    } else {
        result.rate = messageSize(test) / Seconds(quantile(5));
        result.spread = quantile(5) / seconds.front() - quantile(5) / seconds.back();
    }
    return result;
}

} // namespace

Conductor::Conductor(const Machine& machine, const Machine& peer, RdmaOptions options, EndFactory makeEnd)
    : m_machine(machine), m_peer(peer), m_options(withJobSettings(options)), m_makeEnd(std::move(makeEnd))
{
}

Conductor::Attempt Conductor::attempt(const TestCase& test, const std::array<Side, 2>& sides, bool trial,
                                      std::stop_token stop) const
{
    Attempt outcome;
    const Ends ends{m_makeEnd(sides[0], stop), m_makeEnd(sides[1], stop)};
    EndSpec spec{.test = test.test,
                 .duplex = test.duplex && !test.roundTrip,
                 .roundTrip = test.roundTrip,
                 .trial = trial,
                 .messageBytes = messageSize(test).count,
                 .queuePairs = queuePairsFor(test, m_options)};
    try {
        if (spec.queuePairs < 1 || spec.queuePairs > mostQueuePairs)
            throw RdmaError(Trouble::Setup, fmt::format("a test takes 1 to {} queue pairs", mostQueuePairs));
        if (spec.messageBytes < 1 || spec.messageBytes > largestMessage.count)
            throw RdmaError(Trouble::Setup, "an RDMA message holds 1 byte to " + toString(largestMessage));
        for (const std::size_t index : {0U, 1U}) {
            spec.source = index == 0;
            spec.hca = sides.at(index).hca.text();
            spec.port = (spec.source ? m_options.fromPort : m_options.toPort).value_or(0);
            spec.memory = sides.at(index).memory.text();
            outcome.cards.at(index) = atSide(sides.at(index), [&] { return ends.at(index)->open(spec); });
        }
        const FabricPath path = outcome.path.emplace(choosePath(outcome.cards[0], outcome.cards[1], m_options));
        atSide(sides[0], [&] { ends[0]->connect(outcome.cards[1], path); });
        atSide(sides[1], [&] { ends[1]->connect(outcome.cards[0], path.reversed()); });
        outcome.started = true;
        if (atStartingLine && !trial)
            atStartingLine();
        outcome.secondsPerMessage = runBothEnds(ends, sides, spec.timed() ? 1 : 0, stop);
        for (const std::size_t index : {1U, 0U})
            atSide(sides.at(index), [&] { ends.at(index)->verify(); });
        // The figures may come from another host.
        const auto& samples = outcome.secondsPerMessage;
        if (!trial && (samples.empty() || std::ranges::min(samples) < shortestSample))
            throw RdmaError(Trouble::Setup, "the timed end gave no figures");
    } catch (const RdmaError& error) {
        outcome.error = outcome.path && !stop.stop_requested() ? vanishedEnd(ends, sides).value_or(error) : error;
    }
    if (outcome.started && !trial && !stop.stop_requested())
        outcome.ports = {portReportOf(*ends[0]), portReportOf(*ends[1])};
    return outcome;
}

void Conductor::findFailingEnd(Measurement& result, const std::array<Side, 2>& sides, std::stop_token stop) const
{
    const auto worksWithHostAt = [&](bool from, bool to) {
        std::array<Side, 2> changed = sides;
        changed[0].memory = from ? NodeId() : sides[0].memory;
        changed[1].memory = to ? NodeId() : sides[1].memory;
        return !stop.stop_requested() && !attempt(result, changed, true, stop).error;
    };
    const auto conclude = [&](FailingEnd end, const std::string& text) {
        result.facts.set(choice::failingEnd, end);
        result.reason += ". " + text;
    };
    const bool curedAtFrom = sides[0].gpu() && worksWithHostAt(true, false);
    const bool curedAtTo = sides[1].gpu() && worksWithHostAt(false, true);
    if (curedAtFrom != curedAtTo) {
        const Side& side = sides.at(curedAtFrom ? 0 : 1);
        // A failure that would not have come back anyway must not be pinned on a GPU.
        if (sides.at(curedAtFrom ? 1 : 0).gpu() || !worksWithHostAt(false, false)) {
            conclude(
                curedAtFrom ? FailingEnd::From : FailingEnd::To,
                fmt::format("With host memory in place of {} it works. {}", side.nameOf(side.memory), blameLeg(side)));
            return;
        }
    }
    if (curedAtFrom || curedAtTo) {
        result.reason += ". It worked when tried again with host memory, but no single leg fails every time: repeat it";
    } else if (sides[0].gpu() && sides[1].gpu() && worksWithHostAt(true, true)) {
        const bool oneLeg
            = sides[0].host == sides[1].host && sides[0].memory == sides[1].memory && sides[0].hca == sides[1].hca;
        conclude(FailingEnd::Both,
                 fmt::format("It works only with host memory at both ends. {}{}", blameLeg(sides[0]),
                             oneLeg ? "" : ". " + blameLeg(sides[1])));
    } else {
        conclude(FailingEnd::Fabric,
                 "It fails with host memory too, so the GPUs are not the cause: see the ports' error "
                 "counters, and try a smaller --mtu");
    }
}

Measurement Conductor::explain(const TestCase& test, const std::array<Side, 2>& sides, const Attempt& failed,
                               std::stop_token stop) const
{
    RdmaError error = failed.error.value();
    std::string reason = error.what();
    if (error.trouble == Trouble::PortDown && !failed.path) {
        error.trouble = Trouble::Unreachable;
    } else if (error.trouble == Trouble::PortDown || (error.trouble == Trouble::ProbeLost && failed.started)) {
        reason = "an end vanished during the test: " + reason;
    } else if (error.trouble == Trouble::Unreachable) {
        reason = fmt::format("{} cannot reach {}: {}", sides[0].nameOf(sides[0].hca), sides[1].nameOf(sides[1].hca),
                             reason);
        if (failed.path)
            reason += "; " + unreachableAdvice(sides, failed.cards[0].ethernet);
    } else if (const auto meaning = meaningOfStatus(error.completionStatus); !meaning.empty()) {
        reason += fmt::format(": {}", meaning);
    }

    Measurement result = resultOfError(test, error, reason);
    if (error.trouble == Trouble::Completion || error.trouble == Trouble::Stall || error.trouble == Trouble::Corrupt) {
        if (sides[0].gpu() || sides[1].gpu())
            findFailingEnd(result, sides, stop);
        else
            result.reason += ". See dmesg and the ports' error counters, and try a smaller --mtu";
    }
    return result;
}

Measurement Conductor::measure(const TestCase& test, std::stop_token stop)
{
    if (test.via.empty())
        return resultOfError(test, {Trouble::Setup, ""}, "an RDMA test needs an HCA");
    const auto sides = sidesOf(test, m_machine, m_peer);
    const std::pair<std::string, std::string> pair
        = std::minmax({sides[0].nameOf(sides[0].hca), sides[1].nameOf(sides[1].hca)});
    if (const std::scoped_lock lock(m_mutex); m_unreachable.contains(pair))
        return resultOfError(test, {Trouble::Unreachable, ""}, m_unreachable.at(pair));

    const Attempt outcome = attempt(test, sides, false, stop);
    Measurement result
        = outcome.error ? explain(test, sides, outcome, stop) : figuresOf(test, outcome.secondsPerMessage);
    if (outcome.error && outcome.error->trouble == Trouble::Unreachable) {
        const std::scoped_lock lock(m_mutex);
        m_unreachable[pair] = result.reason;
    }

    result.bytes = messageSize(test);
    auto choices = perftestChoices(m_options);
    std::vector<std::string> cautions;
    for (const std::size_t index : {0U, 1U}) {
        const EndCard& card = outcome.cards.at(index);
        if (card.registration)
            result.facts.set(choice::registration, *card.registration);
        if (!card.contendedBy.empty()) {
            result.contended = true;
            result.facts.set(fact::contendedBy, printable(card.contendedBy));
        }
        if (const auto& path = outcome.path) {
            const auto gid = path->global ? std::optional((index == 0 ? path->own : path->peer).index) : std::nullopt;
            choices.at(index) = {card.port,
                                 gid,
                                 path->mtu,
                                 card.registration == RegistrationKind::DmaBuf,
                                 index == 0 ? path->ownKeyIndex : path->peerKeyIndex,
                                 path->trafficClass,
                                 path->serviceLevel};
        }
        for (std::string& caution : pathCautions(sides.at(index))) {
            if (std::ranges::find(cautions, caution) == cautions.end())
                cautions.push_back(std::move(caution));
        }
    }
    if (outcome.path)
        describePath(result, outcome.cards[0], *outcome.path);
    addPortReports(result, sides, outcome.ports);
    if (!cautions.empty())
        result.facts.set(fact::cautions, join(cautions, "; "));
    result.facts.set(fact::command, perftestLine(test, sides, choices, queuePairsFor(test, m_options)));
    return result;
}

void Conductor::forget()
{
    const std::scoped_lock lock(m_mutex);
    m_unreachable.clear();
}

} // namespace lanemap
