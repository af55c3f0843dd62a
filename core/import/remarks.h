// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

// What the user is told about an import.
namespace lanemap {

/// The line in quotes, with single spaces, and shortened to this many bytes.
std::string quotedStart(std::string_view line, std::size_t longest);

/// "8 GPUs, 4 HCAs and 56 results"
std::string describeContents(const Snapshot& snapshot);

/// A notice for each stretch of text that no reader understood.
std::vector<Notice> unreadStretches(const Document& document);

/// Says which commands would add most to an imported machine, in place of any earlier suggestion.
void suggestCommands(Snapshot& snapshot);

/// Takes back what suggestCommands() said.
void dropSuggestions(Snapshot& snapshot);

/// The message for a text that holds no known format.
std::string nothingRecognised(const std::string& name, bool blank);

} // namespace lanemap
