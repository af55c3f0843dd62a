// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/inquiry.h"

// The last steps of a diagnosis, once the snapshot has its findings.
namespace lanemap {

/// Completes the rules' evidence, and gives every link its standing.
void settleStandings(Snapshot& snapshot, Inquiry& inquiry);
/// Sets the verdict and its sentence. It needs the standings.
void conclude(Snapshot& snapshot, Inquiry& inquiry);
/// What an ok rests on, and what it leaves open.
std::string scopeOfAllClear(const Snapshot& snapshot, const Inquiry& inquiry);

/// For ordering the verdicts of several machines: one that could not be judged must not hide another's warning.
int urgencyOf(Verdict verdict);

} // namespace lanemap
