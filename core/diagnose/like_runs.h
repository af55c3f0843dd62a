// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <tuple>

// Collectives that should reach the same rate, on one machine or on several.
namespace lanemap {

struct UnevenRun {
    const Measurement* slow = nullptr;
    const Measurement* fast = nullptr;
};

/// It points into the snapshots that it has been shown.
class LikeCollectives {
public:
    void add(const Snapshot& snapshot);
    /// The runs of an added snapshot whose largest size falls far short of a like run's.
    std::vector<UnevenRun> unevenIn(const Snapshot& snapshot) const;

private:
    /// Pattern, ranks, hosts, size, and the GPUs.
    using Likeness = std::tuple<TestKind, std::int64_t, std::int64_t, std::optional<Bytes>, std::string>;
    static Likeness likenessOf(const Machine& machine, const Measurement& test);

    std::map<Likeness, const Measurement*> m_fastest;
};

/// "paste.txt:14", or "live"
std::string placeInWords(const Source& source);
/// "all-reduce gave 45.5 GB/s in one run (a.txt:53) and 470 GB/s in another (a.txt:25)"
std::string bothRuns(const Machine& machine, const UnevenRun& run);
/// The warning that they disagree, as yet without the devices.
Finding unevenRunFinding(const Machine& machine, const UnevenRun& run);

} // namespace lanemap
