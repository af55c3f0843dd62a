// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/runner.h"
#include "model/snapshot.h"

namespace lanemap {

struct ExampleInfo {
    std::string name;    ///< as in example:NAME
    std::string summary; ///< one line
};

struct ClusterExample;

/// A machine that does not exist, with what only measuring it would reveal.
struct Simulation {
    Snapshot snapshot;
    /// The share of its expected rate that a link really carries, beyond what its state shows. Absent means all.
    std::map<LinkId, double> linkHealth;
    /// The machine before any fault was planted; nothing while it has none.
    std::optional<Machine> intact;
    /// Set where the example is a cluster. The members above then concern the machine at its top.
    std::shared_ptr<const ClusterExample> cluster;
};

std::vector<ExampleInfo> listExamples();
/// Throws Error, listing the names, if there is no such example.
Simulation loadExample(std::string_view name);

/// The link that a user means by its id, by its two ends ("gpu0-gpu1"), or by the device below it ("switch1").
/// Throws Error.
const Link& resolveLink(const Machine& machine, std::string_view text);

/// Plants a fault: "x8" or "gen3" retrains a PCIe link, "down" or a number sets how many NVLinks or xGMI links
/// are up, and "50%" slows any link while its state still reads as healthy. Throws Error on anything else.
void degradeLink(Simulation& simulation, const LinkId& link, std::string_view how);
/// The ways of degrading this link that a menu should offer.
std::vector<std::string> degradationsOf(const Link& link);

/// Shares each link max-min fairly among the flows that cross it. Each run takes `pace`, so that a person can watch.
/// The simulation must outlive the runner.
std::unique_ptr<Runner> makeSimulatedRunner(const Simulation& simulation, Seconds pace = {});

} // namespace lanemap
