// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/units.h"

#include <optional>
#include <span>
#include <vector>

// The arithmetic that turns times into rates.
namespace lanemap {

/// One stream's work in one round: equal slots, one after another. The first slot only warms the route up.
struct Timeline {
    Bytes slotSize;
    std::vector<Seconds> slotEnds; ///< counted from the moment when all streams were let go

    /// How much had been copied by then.
    double bytesAt(Seconds moment) const;
};

struct Figure {
    Rate rate;
    double spread = 0;
    std::size_t samples = 0;
    Rate peak; ///< the fastest sample
};

double medianOf(std::vector<double> values);
/// (largest - smallest) / median
double spreadOf(const std::vector<double>& values);

/// The summed rate of the chosen streams, during the time when every stream of the round was warm and at work.
Figure figureOf(std::span<const Timeline> round, std::span<const std::size_t> chosen);
/// Whether its samples agree.
bool isEven(const Figure& figure);
/// Whether more rounds would add nothing: the last was even or as fast as its best sample, or the two fastest agree.
bool isSteady(std::vector<Figure> rounds);
/// Outside traffic only ever slows a lone stream, so its fastest round counts. Streams that run together gain at each
/// other's cost, so all take the one round whose total is the middle one. The spread covers every round.
/// `history` holds each figure's rounds.
std::vector<Figure> figuresOfRounds(const std::vector<std::vector<Figure>>& history, bool alone);

} // namespace lanemap
