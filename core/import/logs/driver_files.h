// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

namespace lanemap {

/// /proc/driver/nvidia/gpus/*/information
std::vector<ReaderOutput> readDriverInformation(Document& document);

} // namespace lanemap
