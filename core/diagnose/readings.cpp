// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/readings.h"

#include "diagnose/collective_rates.h"
#include "model/fact_keys.h"

#include <algorithm>
#include <unordered_set>

namespace lanemap {
namespace {

/// Tools and clocks err, but not by this much.
constexpr double beyondRoute = 1.2;

/// Starting a transfer takes some microseconds, and a collective many such steps.
bool fillsItsRoute(const Measurement& measurement, const std::optional<Expectation>& expected)
{
    if (!measurement.bytes)
        return true;
    // An adapter keeps many messages in flight.
    if (isRdma(measurement.test))
        return *measurement.bytes >= kibibytes(64);
    if (!expected)
        return *measurement.bytes >= mebibytes(4);
    // The expectation of a known system allows for the size.
    if (isCollective(measurement.test) && !expected->loose)
        return *measurement.bytes >= mebibytes(64);
    const double seconds = static_cast<double>(measurement.bytes->count) / expected->typical.bytesPerSecond();
    return seconds >= (isCollective(measurement.test) ? 500e-6 : 75e-6);
}

std::optional<Expectation> expectationOf(const Machine& machine, const RateModel& rates, const Reading& reading)
{
    const Measurement& test = *reading.measurement;
    // A CPU that writes or reads through a GPU's BAR is held back by itself, and not by the link.
    if (isHostCopy(test.test) && test.engine == CopyEngine::Cpu)
        return std::nullopt;
    if (isCollective(test.test))
        return expectCollective(machine, rates, test);
    return test.load == Load::Alone ? rates.expectAlone(test, reading.route) : rates.expect(test);
}

Reading readingOf(const Machine& machine, const RateModel& rates, const Measurement& measurement)
{
    Reading reading{.measurement = &measurement, .rate = *measurement.rate, .route = rates.route(measurement)};
    reading.expected = expectationOf(machine, rates, reading);
    // A rate that the route cannot carry shows that the data took another, such as a bridge that nothing listed.
    const bool cached = measurement.test == TestKind::Local;
    if (reading.expected && !cached
        && (reading.rate > reading.expected->high * beyondRoute || reading.expected->typical <= Rate())) {
        reading.exceeded = std::exchange(reading.expected, {});
        if (!isHostCopy(measurement.test))
            reading.route = {.complete = false};
    }
    reading.large = fillsItsRoute(measurement, reading.expected);
    return reading;
}

/// Equal for runs that should agree; empty for a reading that cannot be held against another.
std::string likeRunKey(const Machine& machine, const Reading& reading)
{
    TestCase test = *reading.measurement;
    const bool overLinks = isHostCopy(test.test) || test.test == TestKind::PeerToPeer || isRdma(test.test);
    if (!overLinks || test.sweep || test.load != Load::Alone || !reading.large || reading.exceeded
        || reading.rate <= Rate() || wasHindered(*reading.measurement) || test.pinned == false
        || test.peerAccess == false || reading.measurement->origin == MeasurementOrigin::Predicted)
        return {};
    if (isHostCopy(test.test)) {
        const bool inward = test.test == TestKind::HostToDevice;
        const NodeId& gpu = inward ? test.to : test.from;
        if (NodeId& memory = inward ? test.from : test.to; memory.empty())
            memory = nearestNuma(machine, gpu);
        return gpu.empty() ? "" : cellKey(test);
    }
    return test.from.empty() || test.to.empty() ? "" : cellKey(test);
}

bool isKnownLater(const Measurement& later, const Measurement& earlier)
{
    return (later.origin == MeasurementOrigin::Measured && earlier.origin == MeasurementOrigin::Imported)
        || isKnownEarlier(earlier.source.time, later.source.time);
}

/// Marks the slow runs of one cell, and returns those that do not count.
std::vector<const Reading*> settleCell(const std::vector<Reading*>& runs)
{
    const Reading* best = *std::ranges::max_element(runs, {}, &Reading::rate);
    const auto isSlow = [&](const Reading* run) { return run->rate < best->rate * disagreeingShare; };
    std::vector<const Reading*> aside;
    bool stillSlow = false;
    for (Reading* run : runs) {
        if (!isSlow(run))
            continue;
        const auto repair = std::ranges::find_if(runs, [&](const Reading* other) {
            return !isSlow(other) && isKnownLater(*other->measurement, *run->measurement);
        });
        run->rival = (repair == runs.end() ? best : *repair)->measurement;
        if (repair == runs.end())
            stillSlow = true;
        else
            aside.push_back(run);
    }
    if (stillSlow)
        std::ranges::remove_copy_if(runs, std::back_inserter(aside), isSlow);
    return aside;
}

} // namespace

bool wasHindered(const Measurement& measurement)
{
    return measurement.contended || measurement.facts.get(fact::hostBusy);
}

std::vector<Reading> readingsThatCount(const Snapshot& snapshot, const RateModel& rates, std::vector<Reading>& setAside)
{
    std::vector<Reading> readings;
    readings.reserve(snapshot.measurements.size());
    for (const Measurement& measurement : snapshot.measurements) {
        if (measurement.status == Status::Ok && measurement.rate && !measurement.roundTrip)
            readings.push_back(readingOf(snapshot.machine, rates, measurement));
    }
    // Lanemap's own runs replace each other, so only an import can repeat a cell.
    if (std::ranges::count(snapshot.measurements, MeasurementOrigin::Imported, &Measurement::origin) == 0)
        return readings;

    std::unordered_map<std::string, std::vector<Reading*>> cells;
    for (Reading& reading : readings) {
        if (std::string key = likeRunKey(snapshot.machine, reading); !key.empty())
            cells[std::move(key)].push_back(&reading);
    }
    std::unordered_set<const Measurement*> aside;
    for (const auto& [key, runs] : cells) {
        for (const Reading* run : settleCell(runs))
            aside.insert(run->measurement);
    }
    const auto isAside = [&](const Reading& reading) { return aside.contains(reading.measurement); };
    std::ranges::copy_if(readings, std::back_inserter(setAside), isAside);
    std::erase_if(readings, isAside);
    return readings;
}

} // namespace lanemap
