// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_codec.h"
#include "probe/target.h"

// Reading a live InfiniBand fabric through a probe:
//
//   parent: {"id": 1, "do": "network"}
//   probe:  {"id": 1, "snapshot": {...}}, whose machine has no nodes
namespace lanemap {

/// The probe's end. Throws Error.
Json answerNetworkRequest(const Json& request, const std::stop_token& stop);

/// The parent's end. The result is not diagnosed. Throws Error, MissingRemoteProgram and Stopped.
Snapshot discoverNetworkFrom(const ProbeTarget& target, const LaunchOptions& options, const std::stop_token& stop);

} // namespace lanemap
