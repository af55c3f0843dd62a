// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// Sets the findings, standings, unchecked items, verdict, headline and each measurement's expected rate, from the
/// evidence and the policy alone. Of a cluster it judges every machine, compares twins, and puts the worst at the top.
void diagnose(Snapshot& snapshot);

} // namespace lanemap
