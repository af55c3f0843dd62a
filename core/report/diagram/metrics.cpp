// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/metrics.h"

namespace lanemap {
namespace {

// clang-format off
constexpr Metrics fullMetrics{.margin = 20, .gpuWidth = 128, .gpuHeight = 90, .gpuPadding = 7, .shoulder = 34,
    .chipWidth = 82, .chipHeight = 36, .chipGap = 30, .barWidth = 82, .barPadding = 8, .cpuWidth = 280,
    .cpuHeight = 42, .bridgeHeight = 30, .switchHeight = 26, .numaWidth = 116, .numaHeight = 34, .foldWidth = 60,
    .socketPadding = 10, .socketGap = 50, .shortGap = 17, .longGap = 48, .stackGap = 34, .combPitch = 7,
    .channelWidth = 52, .stubLength = 44, .lanePitch = 17, .nvSwitchWidth = 96, .nvSwitchHeight = 26, .wireScale = 1,
    .fabricScale = 1, .tagLines = 2, .leastFolded = 3};

constexpr Metrics compactMetrics{.margin = 12, .gpuWidth = 98, .gpuHeight = 68, .gpuPadding = 5, .shoulder = 20,
    .chipWidth = 70, .chipHeight = 32, .chipGap = 24, .barWidth = 66, .barPadding = 5, .cpuWidth = 170,
    .cpuHeight = 32, .bridgeHeight = 18, .switchHeight = 20, .numaWidth = 76, .numaHeight = 30, .foldWidth = 52,
    .socketPadding = 6, .socketGap = 40, .shortGap = 9, .longGap = 40, .stackGap = 26, .combPitch = 6,
    .channelWidth = 50, .stubLength = 38, .lanePitch = 16, .nvSwitchWidth = 80, .nvSwitchHeight = 20,
    .wireScale = 0.9, .fabricScale = 0.85, .tagLines = 2, .leastFolded = 3};

constexpr Metrics briefMetrics{.margin = 10, .gpuWidth = 68, .gpuHeight = 38, .gpuPadding = 4, .shoulder = 11,
    .chipWidth = 52, .chipHeight = 20, .chipGap = 18, .barWidth = 52, .barPadding = 4, .cpuWidth = 90,
    .cpuHeight = 22, .bridgeHeight = 16, .switchHeight = 16, .numaWidth = 56, .numaHeight = 18, .foldWidth = 34,
    .socketPadding = 5, .socketGap = 14, .shortGap = 7, .longGap = 25, .stackGap = 21, .combPitch = 5,
    .channelWidth = 26, .stubLength = 25, .lanePitch = 9, .nvSwitchWidth = 40, .nvSwitchHeight = 18, .wireScale = 0.7,
    .fabricScale = 0.62, .tagLines = 1, .leastFolded = 2};

constexpr Metrics overviewMetrics{.margin = 8, .gpuWidth = 44, .gpuHeight = 24, .gpuPadding = 3, .shoulder = 6,
    .chipWidth = 36, .chipHeight = 18, .chipGap = 8, .barWidth = 26, .barPadding = 3, .cpuWidth = 56, .cpuHeight = 20,
    .bridgeHeight = 8, .switchHeight = 8, .numaWidth = 52, .numaHeight = 16, .foldWidth = 30, .socketPadding = 4,
    .socketGap = 8, .shortGap = 6, .longGap = 16, .stackGap = 15, .combPitch = 4, .channelWidth = 10,
    .stubLength = 17, .lanePitch = 6, .nvSwitchWidth = 26, .nvSwitchHeight = 16, .wireScale = 0.55,
    .fabricScale = 0.52, .tagLines = 0, .leastFolded = 2};
// clang-format on

} // namespace

const Metrics& metricsOf(Detail detail)
{
    switch (detail) {
    case Detail::Full:
        return fullMetrics;
    case Detail::Compact:
        return compactMetrics;
    case Detail::Brief:
        return briefMetrics;
    case Detail::Overview:
        return overviewMetrics;
    }
    return fullMetrics;
}

} // namespace lanemap
