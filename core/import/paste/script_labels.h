// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

namespace lanemap {

/// Takes one field off the front of each stretch of lines that repeat it and that were mostly left unread: a time, a
/// level, a line number, a name in brackets or before a colon or a bar. It is a guess. Says whether there was any.
bool peelLabels(PastedLines& lines, const std::vector<bool>& unread);

} // namespace lanemap
