// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/rdma/end.h"

namespace lanemap {

/// Fills in the partition, traffic class and service level that the options leave open with those that NCCL's jobs
/// would use here: from the environment, or else from /etc/nccl.conf.
RdmaOptions withJobSettings(RdmaOptions options);

/// The way from the first port to the second: the MTU that both take, on Ethernet the best pair of GIDs of one
/// kind, RoCE v2 over IPv4 first, and on InfiniBand the first partition in which they may talk. Throws RdmaError if the
/// ports have nothing in common, or an option does not fit.
FabricPath choosePath(const EndCard& own, const EndCard& peer, const RdmaOptions& options);

} // namespace lanemap
