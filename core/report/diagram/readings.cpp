// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/readings.h"

#include "report/results.h"

#include <algorithm>

namespace lanemap {
namespace {

std::vector<std::pair<NodeId, Gauge>> gaugesFedBy(const Measurement& result)
{
    if (isRdma(result.test) && !result.via.empty()) {
        const auto [from, to] = endsOf(result);
        return {{from.localHca(), Gauge::Rdma}, {to.localHca(), Gauge::Rdma}};
    }
    if (!isLocal(result))
        return {};
    if (isHostCopy(result.test))
        return {result.test == TestKind::HostToDevice ? std::pair(result.to, Gauge::In)
                                                      : std::pair(result.from, Gauge::Out)};
    if (result.test == TestKind::PeerToPeer && result.from != result.to)
        return {{result.from, Gauge::Peer}};
    if (result.test == TestKind::PeerToPeer || result.test == TestKind::Local)
        return {{result.from, Gauge::Own}};
    if (result.test == TestKind::Memory && result.from == result.to)
        return {{result.from, Gauge::Memory}};
    return {};
}

/// The highest in this order is shown.
auto claimOf(const RateBadge& reading)
{
    const Measurement& result = *reading.measurement;
    const double figure = hasFigure(result) ? figureOf(result) : 0;
    return std::tuple(reading.flagged, hasFigure(result) || reading.flagged, result.engine != CopyEngine::Kernel,
                      reading.flagged ? -figure : figure);
}

void setLevels(Readings& readings)
{
    std::map<Gauge, double> fastest;
    for (const auto& [id, gauges] : readings.nodes) {
        for (const auto& [gauge, reading] : gauges) {
            if (hasFigure(*reading.measurement))
                fastest[gauge] = std::max(fastest[gauge], figureOf(*reading.measurement));
        }
    }
    for (auto& [id, gauges] : readings.nodes) {
        for (auto& [gauge, reading] : gauges) {
            const Measurement& result = *reading.measurement;
            if (hasFigure(result) && fastest[gauge] > 0)
                reading.level = std::clamp(shareOf(result).value_or(figureOf(result) / fastest[gauge]), 0.0, 1.0);
        }
    }
}

} // namespace

Readings takeReadings(const Snapshot& snapshot, const AlarmMarks& alarms)
{
    Readings readings;
    for (const auto& [key, results] : placeResults(snapshot)) {
        if (key.duplex || key.pageable || key.roundTrip || key.load != Load::Alone || key.test == TestKind::Latency)
            continue;
        for (const PlacedResult& placed : results) {
            const Measurement& result = *placed.measurement;
            if (result.origin == MeasurementOrigin::Predicted || isTimed(result))
                continue;
            for (const auto& [id, gauge] : gaugesFedBy(result)) {
                if (!snapshot.machine.findNode(id))
                    continue;
                // A slow pair counts against the end that the finding blames, not against its healthy partner.
                const RateBadge reading{&result, alarms.nodes.contains(id) ? placed.flagged : std::nullopt};
                RateBadge& shown = readings.nodes[id][gauge];
                if (!shown.measurement || claimOf(reading) > claimOf(shown))
                    shown = reading;
            }
        }
    }
    for (const Measurement& result : snapshot.measurements) {
        if (hasFigure(result) && result.origin != MeasurementOrigin::Predicted)
            readings.origins.insert(result.origin);
    }
    setLevels(readings);
    return readings;
}

} // namespace lanemap
