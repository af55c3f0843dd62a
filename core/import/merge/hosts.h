// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <stop_token>

namespace lanemap {

/// Whether it has devices, results or events, and more than a name and remarks.
bool tellsOfAMachine(const Snapshot& source);
/// Whether it tells of what lies between machines, and nothing of its own.
bool isFabricAlone(const Snapshot& source);

/// Sorts the sources by the host that they name, merges each host's, and makes a cluster where there are several. The
/// first source's machine comes first. With `firstStays`, it also keeps its origin, and its ids if it is live.
Snapshot mergeByHost(std::vector<Snapshot> sources, bool firstStays, const std::stop_token& stop);

} // namespace lanemap
