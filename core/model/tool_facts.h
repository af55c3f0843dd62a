// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/fact_keys.h"

// What only other tools' output says. Those that tell of trouble are absent where there is none, so that merging a
// healthy reading cannot hide them.
namespace lanemap::fact {

// Of a GPU, or of the machine where the text does not say which GPU. So are those of gpu_facts.h.
inline constexpr Flag notAnswering{"not_answering"};   ///< errors stand in place of its vital readings
inline constexpr Text failedQueries{"failed_queries"}; ///< the readings that gave an error, as "fan speed and width"
inline constexpr Flag infoRomCorrupt{"inforom_corrupt"};
inline constexpr Flag sramWornOut{"sram_threshold_exceeded"};
inline constexpr Count remappedRows{"rows_remapped_uncorrectable"};
inline constexpr Text diagnosticFailures{"diagnostic_failures"}; ///< DCGM's tests with their messages, one a line
inline constexpr Text diagnosticsPassed{"diagnostics_passed"};
inline constexpr Text nvlinksSlow{"nvlinks_slow"}; ///< the numbers of those slower than its fastest, as "0-3,8"

// Of an HCA
inline constexpr Text interfaceDown{"interface_down"};  ///< a network interface without carrier; its port may be up
inline constexpr Count roceGidIndex{"roce_gid_index"};  ///< the GID for RoCE v2 over IPv4
inline constexpr Text linkAdvice{"link_advice"};        ///< what its firmware holds against the link
inline constexpr Figure bitErrorRate{"bit_error_rate"}; ///< after correction, so what traffic suffers
inline constexpr Figure rawBitErrorRate{"raw_bit_error_rate"};

// Of a link
inline constexpr Flag widthDowngraded{"width_downgraded"}; ///< narrower than the device can do, by how much is unknown

} // namespace lanemap::fact
