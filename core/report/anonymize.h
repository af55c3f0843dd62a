// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// Removes host names, serial numbers, UUIDs, GUIDs, network addresses, process names and file names: from their
/// own fields, from every free text, and from the baseline. The findings keep their meaning: a
/// network's switches, GUIDs and racks get aliases, and it is diagnosed anew.
void anonymize(Snapshot& snapshot);

} // namespace lanemap
