// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/port_reading.h"
#include "vendor/mad.h"

// What libibnetdisc has found, in the model's terms.
namespace lanemap {

Source fabricSource();

DeviceReading deviceReadingOf(ibnd_node_t& node);
/// `capabilities` is the port that says what this one can report: a switch's port 0, or an adapter's port itself.
/// Without it the speeds are unknown.
PortReading portReadingOf(ibnd_port_t& port, ibnd_port_t* capabilities);

} // namespace lanemap
