// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/standing.h"
#include "report/palette.h"

// How reports word and colour what the diagnosis learnt of a link.
namespace lanemap {

/// "traffic crossed it at close to what it should carry"
std::string explainStanding(Standing standing);
/// All of them, the least trusted first.
std::vector<Standing> standingsByTrust();
/// The colour of its sign and its name.
Ink inkOf(Standing standing);
/// As standingOf(), but a GPU is not tested while NVLinks that the source leaves out have carried nothing.
Standing deviceStandingOf(const Snapshot& snapshot, const Node& device);
/// As standingTitle(), but a device is not called faulty: the fault may lie in a link above it.
std::string deviceStandingTitle(Standing standing);
/// Whether the verdict is OK, but traffic has yet to test some GPU's host link or fabric. That is not painted green.
bool isUnprovenOk(const Snapshot& snapshot);
Ink verdictInk(Verdict verdict);
/// Only GPUs and HCAs have a standing of their own.
bool hasStanding(const Node& node);

/// The rate that bears on a link's health.
struct TellingRate {
    Rate rate;
    std::optional<Rate> due; ///< what it should carry
    bool atLeast = false;    ///< a narrower link set the rate
    bool ofBundle = false;   ///< both rates are those of all the GPU's links to the NVSwitches
    /// "RDMA" or "P2P", where the test is not the one that a reader would take it for. Otherwise empty.
    std::string unusualTest;
    const Measurement* measurement = nullptr; ///< null if the snapshot no longer holds it

    std::optional<double> share() const { return due > Rate() ? std::optional(rate / *due) : std::nullopt; }
};

/// Finds measurements by id at once, for reports that ask about every link. It points into the Snapshot.
class TellingRates {
public:
    explicit TellingRates(const Snapshot& snapshot);
    std::optional<TellingRate> of(const Link& link) const;

private:
    const Snapshot& m_snapshot;
    std::unordered_map<MeasurementId, const Measurement*> m_measurements;
};

/// "12.5 of 25.2", "≥12.5 of 25.2"
std::string toString(const TellingRate& telling);
/// "host to device, NUMA 0 → GPU2 (simulated)"; empty if the measurement is gone.
std::string testBehind(const Machine& machine, const TellingRate& telling);
/// "12.5 of 25.2 GB/s: host to device, NUMA 0 → GPU2 (simulated)"
std::string describe(const Machine& machine, const TellingRate& telling);

} // namespace lanemap
