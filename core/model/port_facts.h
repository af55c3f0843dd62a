// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/fact_keys.h"

// Facts of adapters, their traffic, and AMD's fabric.
namespace lanemap::fact {

// Of a machine
inline constexpr Flag xgmiListed{"xgmi_listed"}; ///< the source would have shown every xGMI link
inline constexpr Flag dataDirect{"data_direct"}; ///< an HCA has a second PCIe function, beside a GPU, for its data

// Of an HCA
inline constexpr Text boardId{"board_id"};                 ///< the firmware's PSID, which names the product
inline constexpr Flag managesSwitches{"manages_switches"}; ///< it leads to the board's NVSwitches, and to no network
inline constexpr Count bondMembers{"bond_members"};
inline constexpr Count bondWidth{"bond_width"};             ///< how many of them carry traffic at once
inline constexpr Text bondMembersDown{"bond_members_down"}; ///< as "eth2 and eth3"
inline constexpr Text bondMembersSlow{"bond_members_slow"}; ///< slower than another member

// Of a GPU
inline constexpr Flag integrated{"integrated"}; ///< the CPU's own graphics, which is then a plain device
inline constexpr Count xgmiPortsUp{"xgmi_ports_up"};
inline constexpr Count xgmiPortsDown{"xgmi_ports_down"}; ///< not counting those that are disabled
inline constexpr Flag xgmiErrorsUnreadable{"xgmi_errors_unreadable"};
inline constexpr Text rocrOrdinals{"rocr_ordinals"};     ///< of its partitions, for ROCR_VISIBLE_DEVICES: "8-15"
inline constexpr Text partitionFiles{"partition_files"}; ///< their device files, with commas between

// Of an RDMA measurement
inline constexpr Count partitionKey{"partition_key"};
inline constexpr Count trafficClass{"traffic_class"};
inline constexpr Count serviceLevel{"service_level"};

} // namespace lanemap::fact
