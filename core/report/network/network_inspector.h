// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/inspector.h"
#include "report/network/outline.h"

namespace lanemap {

/// The facts of the first few items: a cable and each of its ends, a switch, or a host. With none, of the whole.
std::vector<Inspection> inspect(const NetworkOutline& outline, const NetworkItems& items);

} // namespace lanemap
