// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/snapshot.h"

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::string_view commandMark = "$ ";

} // namespace

Verdict worseOf(Verdict first, Verdict second)
{
    for (const Verdict verdict : {Verdict::Fault, Verdict::Unknown, Verdict::Warning}) {
        if (first == verdict || second == verdict)
            return verdict;
    }
    return Verdict::Ok;
}

bool isAlarm(const Finding& finding)
{
    return finding.severity != Severity::Note && !finding.accepted;
}

void sortGravestFirst(std::vector<Finding>& findings)
{
    std::ranges::stable_sort(findings, std::greater(),
                             [](const Finding& finding) { return std::pair(isAlarm(finding), finding.severity); });
}

std::string commandStep(std::string_view command)
{
    return std::string(commandMark).append(command);
}

std::optional<std::string_view> commandOf(std::string_view step)
{
    return step.starts_with(commandMark) ? std::optional(step.substr(commandMark.size())) : std::nullopt;
}

Measurement& Snapshot::add(Measurement measurement)
{
    // Ids ascend, so the last one is the highest even after some were erased.
    std::uint64_t last = measurements.size();
    if (!measurements.empty() && measurements.back().id.text().starts_with('m'))
        last = std::max(last, parseUnsigned(measurements.back().id.text().substr(1)).value_or(0));
    measurement.id = MeasurementId("m" + std::to_string(last + 1));
    return measurements.emplace_back(std::move(measurement));
}

Measurement& Snapshot::record(Measurement measurement)
{
    const std::string key = cellKey(measurement);
    const auto earlier = std::ranges::find_if(measurements, [&](const Measurement& other) {
        return other.test == measurement.test && other.from == measurement.from && other.to == measurement.to
            && other.origin != MeasurementOrigin::Imported && other.run == measurement.run && cellKey(other) == key;
    });
    if (earlier == measurements.end())
        return add(std::move(measurement));
    measurement.id = earlier->id;
    return *earlier = std::move(measurement);
}

const Measurement* Snapshot::findMeasurement(const MeasurementId& id) const
{
    const auto found = std::ranges::find(measurements, id, &Measurement::id);
    return found == measurements.end() ? nullptr : &*found;
}

} // namespace lanemap
