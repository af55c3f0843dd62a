// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

namespace lanemap {

enum class Peeled { Nothing, SomeLines, MostLines };

/// Takes one field off the front of each stretch of lines that repeat it, and that were mostly left unread or are most
/// of the text: a time, a level, a line number, a name in brackets or before a colon or a bar. It is a guess.
Peeled peelLabels(PastedLines& lines, const std::vector<bool>& unread);

} // namespace lanemap
