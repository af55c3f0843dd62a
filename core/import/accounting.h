// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/attempt.h"

// Every line was read, is known to say nothing, or is unread.
namespace lanemap {

struct Troubles {
    std::size_t complaints = 0;
    std::size_t unknown = 0; ///< lines in no known format
    std::size_t misread = 0; ///< stray rows, and outputs or parts of them that their readers had to leave
};

Troubles countTroubles(const Attempt& attempt);

/// An Unread notice for each complaint and stray row and each output that could not be read, and a Skipped one for
/// each stretch of other text.
std::vector<Notice> unreadNotices(const Attempt& attempt, const PastePart& part);

/// Counts the lines of the visible text that the attempt was made from.
LineCount countLines(const Attempt& attempt, std::string_view text, const std::string& name, int firstLine);

} // namespace lanemap
