// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_codec.h"
#include "model/traffic.h"

namespace lanemap {

/// For the probe's stream and for recordings. fromJson() reads it.
Json toJson(const TrafficSample& sample);

} // namespace lanemap
