// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

// What loggers, launchers and parallel shells put in front of a tool's lines.
namespace lanemap {

/// Takes off the prefixes that can be nothing else, and notes each line's time, host and rank.
void dropKnownPrefixes(PastedLines& lines, LineStore& store);

/// The program in a log's prefix: "check.sh" for "Dec 25 09:00:01 gpu01 check.sh[4711]: ". Empty if it names none.
std::string_view programOfStamp(std::string_view stamp);

} // namespace lanemap
