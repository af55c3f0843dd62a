// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

// What mail, forums, launchers, loggers and people put around a tool's lines.
namespace lanemap {

/// The lines of visible text, numbered on from `firstLine`, without mail's quoting. Throws Error if they are too many.
PastedLines unquotedLines(std::string_view text, const std::string& name, int firstLine);

/// Narrows each line to what the tool printed, as far as that takes no guess, and takes out lines that it did not
/// print.
void unwrapLines(PastedLines& lines, LineStore& store);

/// Appends the line with its tabs expanded, and without emphasis, Markdown escapes or blanks at its end.
void appendPlainLine(std::string& text, std::string_view line);

} // namespace lanemap
