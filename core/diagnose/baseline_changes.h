// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// What differs between two snapshots of a machine, or of two twins: for `check --baseline` and for `diff`.
namespace lanemap {

/// For each node of `before` that is still there, its id in `after`. Devices are matched by their place in the PCIe
/// tree, so that a missing GPU does not shift the others; by number only where nothing better is known.
std::map<NodeId, NodeId> matchNodes(const Machine& before, const Machine& after);

enum class ChangeKind { DeviceGone, DeviceNew, DeviceChanged, Link, Port, Rate, Errors, Version };
constexpr const char* spellingOf(ChangeKind value)
{
    switch (value) {
    case ChangeKind::DeviceGone:
        return "device-gone";
    case ChangeKind::DeviceNew:
        return "device-new";
    case ChangeKind::DeviceChanged:
        return "device-changed";
    case ChangeKind::Link:
        return "link";
    case ChangeKind::Port:
        return "port";
    case ChangeKind::Rate:
        return "rate";
    case ChangeKind::Errors:
        return "errors";
    case ChangeKind::Version:
        return "version";
    }
    return nullptr;
}

struct Change {
    ChangeKind kind = ChangeKind::Version;
    Severity severity = Severity::Note; ///< a note where it is no worse than before
    std::string subject;                ///< "GPU2 (0000:47:00.0)", "nvidia_driver"
    std::string before;                 ///< "Gen4 x16"; empty for what is new
    std::string after;                  ///< empty for what is gone
    std::string summary;                ///< all of it, in one sentence
    std::vector<NodeId> nodes;          ///< to mark in the later snapshot; for a device that is gone, where it hung
    LinkId link;                        ///< in the later snapshot, if it is still there
    NodeId earlierNode;                 ///< the device in the earlier snapshot
    MeasurementId measurement;          ///< in the later snapshot
    std::optional<double> ratio;        ///< of a rate: after / before
};

/// One cell that has a rate in both snapshots.
struct RatePair {
    TestCase test; ///< with the later snapshot's ids
    MeasurementId earlier;
    MeasurementId later;
    Rate before;
    Rate after;
    double noise = 0;     ///< how far from 1 the ratio may lie by chance
    bool changed = false; ///< it lies further
    Severity severity = Severity::Note;

    double ratio() const { return after / before; }
};

struct Changes {
    std::map<NodeId, NodeId> matched;    ///< from matchNodes()
    std::vector<Change> changes;         ///< gravest first
    std::vector<RatePair> rates;         ///< changed or not, for a heatmap of ratios
    std::vector<std::string> uncompared; ///< what only one of the two says, in sentences
};

/// Of the machines in `earlier`, the one of this name, or else the one at the top, which is whichever was worst.
const Snapshot& counterpartIn(const Snapshot& earlier, const Machine& machine);

/// What one snapshot does not mention is not taken to have changed.
Changes findChanges(const Snapshot& before, const Snapshot& after);

} // namespace lanemap
