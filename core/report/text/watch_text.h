// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"
#include "report/text/text_report.h"

// What `lanemap watch` prints for each interval.
namespace lanemap {

/// The tree with its bars, in at most `height` lines and the style's width. It folds what does not fit.
std::string watchScreen(const Snapshot& snapshot, const TrafficFrame& frame, const TextStyle& style,
                        std::size_t height);
/// A line for each device and switch, then one for each new finding.
std::string watchLines(const Snapshot& snapshot, const TrafficFrame& frame, const std::vector<Finding>& news,
                       const TextStyle& style);
/// One line.
std::string watchJson(const Snapshot& snapshot, const TrafficFrame& frame, const std::vector<Finding>& news);

} // namespace lanemap
