// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/gpu_facts.h"

#include <span>
#include <string_view>

// Where a GPU stands in an NVLink rack. A paste that does not say which GPU it is about gives them to the machine.
namespace lanemap::fact {

inline constexpr Text rackSerial{"rack_serial"}; ///< the chassis serial number
inline constexpr Count trayIndex{"tray_index"};  ///< counts compute trays alone
inline constexpr Count traySlot{"tray_slot"};    ///< counts switch trays too
/// Its cluster UUID is all zeros, so NVLink joins it to no other machine.
inline constexpr Flag withoutCluster{"fabric_without_cluster"};
/// Of a machine: some of its GPUs give another cluster or clique than the first, as "clique 7".
inline constexpr Text otherClique{"fabric_other_clique"};

} // namespace lanemap::fact

namespace lanemap {

/// Whether a UUID or a serial number is empty or all zeros, as a driver gives it where there is none.
bool isAllZeros(std::string_view identifier);
/// As nvidia-smi spells it.
std::string uuidInWords(std::span<const unsigned char, 16> bytes);
/// Sets the facts that NVML's health mask of the fabric amounts to.
void noteFabricHealth(Facts& facts, unsigned mask, const Source& source);

} // namespace lanemap
