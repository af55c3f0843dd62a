// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/sampling.h"

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

constexpr double steadySpread = 0.01;
constexpr double agreementOfRounds = 0.005;
/// Events tick about every half microsecond, so two can read alike.
constexpr Seconds shortestSpan{1e-7};

/// The moments that divide the measured time into samples.
std::vector<Seconds> sampleBounds(std::span<const Timeline> round)
{
    if (round.size() == 1)
        return round.front().slotEnds;
    Seconds allWarm{0};
    Seconds firstDone = Seconds::max();
    Seconds lastDone{0};
    for (const Timeline& stream : round) {
        allWarm = std::max(allWarm, stream.slotEnds.front());
        firstDone = std::min(firstDone, stream.slotEnds.back());
        lastDone = std::max(lastDone, stream.slotEnds.back());
    }
    // Streams that took turns on one engine barely overlap. All the bytes over all the time is then the true rate.
    const bool tookTurns = firstDone - allWarm < lastDone / 4;
    const Seconds start = tookTurns ? Seconds(0) : allWarm;
    const Seconds end = tookTurns ? lastDone : firstDone;
    const std::size_t samples = round.front().slotEnds.size() - 1;
    std::vector<Seconds> bounds;
    for (std::size_t index = 0; index <= samples; ++index)
        bounds.push_back(start + (end - start) * static_cast<double>(index) / static_cast<double>(samples));
    return bounds;
}

} // namespace

double Timeline::bytesAt(Seconds moment) const
{
    const auto slot = std::ranges::lower_bound(slotEnds, moment);
    auto slotsDone = static_cast<double>(slot - slotEnds.begin());
    if (slot != slotEnds.end()) {
        const Seconds start = slot == slotEnds.begin() ? Seconds(0) : *(slot - 1);
        slotsDone += (moment - start) / std::max(*slot - start, shortestSpan);
    }
    return slotsDone * static_cast<double>(slotSize.count);
}

double medianOf(std::vector<double> values)
{
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double spreadOf(const std::vector<double>& values)
{
    const auto [smallest, largest] = std::ranges::minmax(values);
    const double median = medianOf(values);
    return (largest - smallest) / (median > 0 ? median : std::max(largest, 1.0));
}

Figure figureOf(std::span<const Timeline> round, std::span<const std::size_t> chosen)
{
    const auto rateBetween = [&](Seconds start, Seconds end) {
        double bytes = 0;
        for (const std::size_t stream : chosen)
            bytes += round[stream].bytesAt(end) - round[stream].bytesAt(start);
        return bytes / std::max(end - start, shortestSpan).count();
    };
    const std::vector<Seconds> bounds = sampleBounds(round);
    std::vector<double> samples;
    for (std::size_t index = 1; index < bounds.size(); ++index)
        samples.push_back(rateBetween(bounds[index - 1], bounds[index]));
    // Streams that share an engine run in bursts, which a median would take for their rate.
    const double rate = round.size() == 1 ? medianOf(samples) : rateBetween(bounds.front(), bounds.back());
    return {Rate::fromBytesPerSecond(rate), spreadOf(samples), samples.size(),
            Rate::fromBytesPerSecond(std::ranges::max(samples))};
}

bool isEven(const Figure& figure)
{
    return figure.spread <= steadySpread;
}

bool isSteady(std::vector<Figure> rounds)
{
    // A stall leaves the median where it was, among the fastest samples.
    if (const Figure& last = rounds.back(); isEven(last) || last.peak / last.rate - 1 <= agreementOfRounds)
        return true;
    std::ranges::sort(rounds, std::greater(), &Figure::rate);
    return rounds.size() > 1 && rounds[0].rate / rounds[1].rate - 1 <= agreementOfRounds;
}

std::vector<Figure> figuresOfRounds(const std::vector<std::vector<Figure>>& history, bool alone)
{
    if (history.empty())
        return {};
    std::vector<std::pair<Rate, std::size_t>> totals;
    for (std::size_t round = 0; round < history.front().size(); ++round) {
        Rate total;
        for (const std::vector<Figure>& rounds : history)
            total = total + rounds[round].rate;
        totals.emplace_back(total, round);
    }
    std::ranges::sort(totals, {}, &std::pair<Rate, std::size_t>::first);
    const std::size_t chosen = (alone ? totals.back() : totals[totals.size() / 2]).second;

    std::vector<Figure> figures;
    for (const std::vector<Figure>& rounds : history) {
        Figure& figure = figures.emplace_back(rounds[chosen]);
        const auto [slowest, fastest] = std::ranges::minmax(rounds, {}, &Figure::rate);
        figure.samples *= rounds.size();
        figure.peak = std::ranges::max(rounds, {}, &Figure::peak).peak;
        figure.spread = std::max(figure.spread, (fastest.rate - slowest.rate) / figure.rate);
    }
    return figures;
}

} // namespace lanemap
