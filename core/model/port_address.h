// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/port_reading.h"

namespace lanemap {

/// Nothing for 0 and 65535, which a port has until the subnet manager gives it an address.
std::optional<int> assignedLid(std::optional<int> lid);

/// "leaf4 port 2 (GUID 0x0002c90300000a00)", or as much of that as is known.
std::string addressOf(const PortName& port);
/// "the device on leaf4 port 2 (GUID ...)", for one that gave no answer.
std::string deviceBeyond(const PortName& port);

} // namespace lanemap
