// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"

namespace lanemap::test {

std::vector<TextShape> textsOf(const DiagramPart& part);
/// Its texts, joined by " / ".
std::string wordsOf(const DiagramPart& part);
/// A line for each text that is too small, clipped or crossed by a wire, and for each thing that covers another.
std::string flawsOf(const Diagram& diagram);
/// The same for every level of detail and every option, and a line if no level fits a laptop.
std::string flawsOfEveryView(const Snapshot& snapshot);
/// The same for a network's map, narrow and wide, folded and unfolded; and a line for whatever in trouble is hidden.
std::string flawsOfEveryMap(const Snapshot& snapshot);

} // namespace lanemap::test
