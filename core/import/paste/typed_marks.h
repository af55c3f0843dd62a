// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

// What people type into a tool's output.
namespace lanemap {

/// Takes out arrows with their remarks, and lines that only point at the one above.
void dropArrows(PastedLines& lines, LineStore& store);

/// Takes out "...", "[snip]" and their like, and marks the gaps that they stand for.
void dropElisions(PastedLines& lines, LineStore& store);

// A tool might have printed what these two take out, so they are guesses. Each says whether it changed anything.

/// Signs against or beside a value: "6.00!!", ">>6.00<<", "[6.00]", "(!)".
bool dropSigns(PastedLines& lines, LineStore& store);
/// Words beside a value: "6.00 (slow)", "x4  # should be x16".
bool dropRemarks(PastedLines& lines, LineStore& store);

} // namespace lanemap
