// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <stop_token>

namespace lanemap {

/// Walks every InfiniBand fabric that this machine is cabled to, and reads its ports' errors until `allowed` has passed
/// since the call. It only reads. A fabric can hang it, so call it in a probe. Throws Error with the remedy, and
/// Stopped.
Snapshot discoverNetwork(Seconds allowed, const std::stop_token& stop);

} // namespace lanemap
