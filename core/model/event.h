// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

namespace lanemap {

/// Something that a log or a tool says happened, as it was said, with its repeats folded in. What it means is decided
/// at diagnosis. It names its device by address, so that it needs no node and survives any renumbering.
struct Event {
    std::string message;     ///< its id in the table of events, which a site can extend: "xid", "aer-fatal"
    std::optional<int> code; ///< the number of an Xid, a BAR or a status
    std::string text;        ///< its first line, without the log's stamp
    std::string detail;      ///< the part that sets it apart: "link 14", "Surprise Down"

    std::optional<PciAddress> pci;
    std::string device;                 ///< a name, where the line gives no address: "mlx5_0", "GPU2", a UUID
    std::optional<NodeKind> deviceKind; ///< where the log shows it; Device for one that is of no concern
    std::optional<PciAddress> port;     ///< the root or downstream port whose link it is about
    PcieMode mode;                      ///< how it says that the link runs
    PcieMode capable;                   ///< and the most that the device can do

    int repeats = 1;
    Source source;            ///< of the first
    Moment last;              ///< the time of the last
    bool earlierBoot = false; ///< its own log shows that the machine has started again since

    bool operator==(const Event&) const = default;
};

} // namespace lanemap
