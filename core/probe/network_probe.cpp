// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/network_probe.h"

#include "discover/network_discovery.h"
#include "model/stop.h"
#include "model/text.h"
#include "probe/connection.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace lanemap {

Json answerNetworkRequest(const Json& request, const std::stop_token& stop)
{
    // The rest of the parent's patience is for a last query, and for the answer.
    constexpr double shareForReading = 0.75;
    return {{"snapshot", toJson(discoverNetwork(Seconds(request.value("timeout", 60.0) * shareForReading), stop))}};
}

Snapshot discoverNetworkFrom(const ProbeTarget& target, const LaunchOptions& options, const std::stop_token& stop)
{
    constexpr int stepsAllowed = 3;
    ProbeConnection probe(target, options, stop);
    Json answer;
    try {
        answer = probe.ask({{"do", "network"}}, options.stepTimeout * stepsAllowed, stop);
    } catch (const ProbeLost& lost) {
        throwIfStopped(stop);
        throw Error(fmt::format("cannot read the fabric from {}: the probe {}{}", target.label(), lost.what(),
                                lost.cause == ProbeLost::Cause::TimedOut
                                    ? "; the fabric hangs, or is so large that it needs a longer --step-timeout"
                                    : ""));
    } catch (const Error& error) {
        throwIfStopped(stop);
        if (contains(error.what(), "'network'"))
            throw MissingRemoteProgram(fmt::format("the lanemap on {} is too old to read a fabric", target.label()));
        throw Error(fmt::format("cannot read the fabric from {}: {}", target.label(), error.what()));
    }
    Snapshot snapshot = understand(target, [&] { return fromJson<Snapshot>(answer.value("snapshot", Json())); });
    snapshot.policy = {};
    return snapshot;
}

} // namespace lanemap
