// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/measurement.h"

namespace lanemap {

/// Whether Lanemap only reads other tools' results of this test, and cannot run it.
constexpr bool isImportedOnly(TestKind test)
{
    switch (test) {
    case TestKind::Mpi:
    case TestKind::Reduce:
    case TestKind::Gather:
    case TestKind::Scatter:
    case TestKind::SendReceive:
        return true;
    case TestKind::HostToDevice:
    case TestKind::DeviceToHost:
    case TestKind::PeerToPeer:
    case TestKind::Local:
    case TestKind::Memory:
    case TestKind::Latency:
    case TestKind::RdmaWrite:
    case TestKind::RdmaRead:
    case TestKind::RdmaSend:
    case TestKind::AllReduce:
    case TestKind::AllGather:
    case TestKind::ReduceScatter:
    case TestKind::Broadcast:
    case TestKind::AllToAll:
        break;
    }
    return false;
}

} // namespace lanemap
