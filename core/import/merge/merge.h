// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/merge/combiner.h"

#include <set>

namespace lanemap {

/// Unites sources about one machine. Each costs time in proportion to itself and the machine's graph.
class MachineMerger {
public:
    explicit MachineMerger(Snapshot first);

    void absorb(Snapshot other);
    /// Its ids are provisional.
    const Machine& machine() const { return m_snapshot.machine; }
    /// Gives an imported machine its public ids, and words the notices that name devices.
    Snapshot finish() &&;

private:
    struct Listing {
        std::set<std::pair<std::optional<PciAddress>, NodeId>> gpus;
        Source source;
    };

    void compareListings(const Machine& listing, Arbiter& arbiter);

    Snapshot m_snapshot;
    std::map<std::string, Listing> m_listings;       ///< each tool's longest list of every GPU
    std::map<std::size_t, Contradiction> m_unworded; ///< by the position of the notice, which follows every renaming
};

/// Keeps the verdict from being ok where one tool's lists of every GPU differ in length.
Notice fewerGpusListed(std::size_t fewer, const Source& shorter, std::size_t more, const Source& longer);

void dropRepeatedNotices(std::vector<Notice>& notices);

/// Takes devices that cannot be identified out of the machine. Their measurements stay, as runs with unknown ends, and
/// so does the state of their links, on plain devices.
void setApart(Snapshot& snapshot, const std::vector<NodeId>& devices);

} // namespace lanemap
