// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

// Mail programs break long lines between words, and terminals at their last column. Undoing either is a guess.
namespace lanemap {

/// The columns at which the text may have been broken, likeliest first. Longer lines speak against a width, unless only
/// a part of the text is thought to have been mailed.
std::vector<std::size_t> likelyWrapWidths(const PastedLines& lines, bool inPart);

// Each says whether it joined any lines.
bool rejoinWords(PastedLines& lines, std::size_t width, LineStore& store);
bool rejoinColumns(PastedLines& lines, std::size_t width, LineStore& store);

} // namespace lanemap
