// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string_view>

// Tells a program's complaint from a person's words, in lines that no reader knows.
namespace lanemap {

/// Whether it reads as a person's sentence, or a piece of one.
bool isProse(std::string_view line);

/// Whether it starts as programs start bad news: "ERROR", "Failed to", "Unable to".
bool opensWithComplaint(std::string_view line);

/// Whether a program says here that something went wrong. Counts of no errors, names of settings and people's talk of
/// errors are no complaints. `inParagraph` says that the line above is prose that runs on.
bool isComplaint(std::string_view line, bool inParagraph);

/// Whether it names a GPU, an adapter, a link or their software, which most lines of a system's log do not.
bool mentionsHardware(std::string_view line);

} // namespace lanemap
