// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <string>

// How much of a machine an OK rests on. No Qt, and no state.
namespace lanemap::ui {

/// Whether any test has given a figure.
bool hasBeenMeasured(const Snapshot& snapshot);
/// That, or a job that was watched has proved a link.
bool hasBeenTried(const Snapshot& snapshot);
/// Whether traffic has crossed every GPU's host link and fabric links, in each machine of a cluster too. HCAs do not
/// count, since they may be unused. Of a machine with no GPU, one figure is enough.
bool isTestedThroughout(const Snapshot& snapshot);
/// The same of the snapshot's own machine alone.
bool isMachineTested(const Snapshot& snapshot);
/// "0 of 8 host links tested, 48 of 48 NVLinks"; empty if the machine has no such links.
std::string describeCoverage(const Snapshot& snapshot);
/// Whether a check has a test that has given no figure yet.
bool checkWouldAddTests(const Snapshot& snapshot);

} // namespace lanemap::ui
