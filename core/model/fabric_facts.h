// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/fact_keys.h"

// What NVIDIA's driver and tools say of a GPU's links, beyond how many are up.
namespace lanemap::fact {

// Of a GPU
inline constexpr Text startFailure{"start_failure"}; ///< its driver holds it, and gives this error on starting it
/// Its source shows every NVLink to the other GPUs in view, so a link that is absent is not up.
inline constexpr Flag nvlinksShown{"nvlinks_shown"};
inline constexpr Text nvlinkMode{"nvlink_bandwidth_mode"};     ///< "half", "8 links"; absent at full bandwidth
inline constexpr Figure nvlinkShare{"nvlink_bandwidth_share"}; ///< what that mode leaves, where it is known
inline constexpr Flag fabricBroken{"fabric_broken"};           ///< fabricHealth tells of more than lost bandwidth

// Of a C2C link
inline constexpr Count c2cLinksTotal{"c2c_links_total"}; ///< up or not

// Of a measurement
inline constexpr Figure secondsIntoRun{"seconds_into_run"}; ///< when it ended, which makes error counts into rates
inline constexpr Flag spoiltProcess{"spoilt_process"};      ///< after this failure only a new process can use a GPU

} // namespace lanemap::fact
