// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/port_address.h"

#include "model/network.h"

namespace lanemap {

std::optional<int> assignedLid(std::optional<int> lid)
{
    constexpr int firstMulticast = 0xc000;
    return lid > 0 && lid < firstMulticast ? lid : std::nullopt;
}

std::string addressOf(const PortName& port)
{
    const Guid guid = port.guid.known() ? port.guid : port.device.guid;
    return endAddress({.port = port.number, .name = port.device.description, .guid = guid, .lid = port.lid});
}

std::string deviceBeyond(const PortName& port)
{
    return "the device on " + addressOf(port);
}

} // namespace lanemap
