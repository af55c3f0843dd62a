// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/fact_keys.h"

// The state of a GPU itself, which can slow or stop it whatever its links do.
namespace lanemap::fact {

inline constexpr Flag thermalSlowdown{"thermal_slowdown"};
inline constexpr Flag powerBrake{"power_brake"};             ///< the power supply has told it to slow down
inline constexpr Flag hardwareSlowdown{"hardware_slowdown"}; ///< by heat, the power brake or its own power draw
inline constexpr Flag powerCapped{"power_capped"};           ///< held at its power limit, which is usual under load
inline constexpr Figure powerLimit{"power_limit_watts"};
inline constexpr Figure defaultPowerLimit{"default_power_limit_watts"};
inline constexpr Count temperature{"temperature_celsius"};
inline constexpr Count uncorrectableErrors{"ecc_uncorrectable"}; ///< in its memory, since the driver loaded
inline constexpr Count lifetimeUncorrectableErrors{"ecc_uncorrectable_lifetime"};
inline constexpr Flag remapPending{"row_remap_pending"};
inline constexpr Flag remapFailed{"row_remap_failed"};
inline constexpr Flag needsReset{"needs_reset"};
inline constexpr Text recoveryAction{"recovery_action"}; ///< in the driver's words, as "Reboot"; absent if none

// Its registration with the NVLink fabric
inline constexpr Flag fabricRegistered{"fabric_registered"}; ///< completed with success; absent without such a fabric
inline constexpr Text fabricStatus{"fabric_status"};         ///< why not, in the driver's words
inline constexpr Text fabricHealth{"fabric_health"};         ///< what the health mask complains of; absent if nothing
inline constexpr Text fabricCluster{"fabric_cluster_uuid"};
inline constexpr Count fabricClique{"fabric_clique"};

} // namespace lanemap::fact
