// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <string_view>

namespace lanemap {

/// The text as well-formed UTF-8. It comes as UTF-8, unless a byte order mark says otherwise; a stray byte becomes
/// U+FFFD. Throws Error if it is a picture, an archive or the like.
std::string decodeText(std::string_view bytes);
/// The same, within the limit on size. Its errors name the file.
std::string decodeFile(std::string_view bytes, const std::string& name);

/// What a terminal would show of UTF-8 text, line for line: no escape sequences, control characters or overwritten
/// text, no odd spaces, and "\n" alone between lines. Tabs stay.
std::string visibleText(std::string_view text);

} // namespace lanemap
