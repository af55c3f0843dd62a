// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/containers/streamed_log.h"

namespace lanemap {

/// Whether a text that starts so is what nvidia-bug-report.sh writes.
bool isBugReport(std::string_view head);

/// Hands the sections of one or more bug reports to the readers, and passes over those that tell nothing of links.
Gathered readBugReport(ByteStream& stream, const std::string& name, const std::stop_token& stop);

} // namespace lanemap
