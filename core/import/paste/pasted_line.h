// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// What the name in front of a line stands for.
enum class Naming : std::uint8_t {
    None,
    Label, ///< a host, or only a script's word for one of its steps
    Host,  ///< or a group of them, as "gpu[01-03]"
};

/// One line on its way from a paste to the readers. The views point into the paste, or into a LineStore.
struct PastedLine {
    std::string_view text;
    std::string_view stamp;   ///< the log's prefix that was taken off: the time, and any host and program
    std::string_view speaker; ///< who printed it
    int number = 0;           ///< in the file, counted from 1
    int lastNumber = 0;       ///< higher where wrapped lines were joined
    int rank = -1;
    Naming naming = Naming::None;
    bool gapAbove = false; ///< someone left lines out here
    bool cut = false;      ///< the text stops within it
    bool aside = false;    ///< it interrupts an output, so only the readers of logs see it
};

using PastedLines = std::vector<PastedLine>;

/// Owns the text of lines that had to be rewritten.
class LineStore {
public:
    std::string_view keep(std::string text) { return m_texts.emplace_back(std::move(text)); }

private:
    std::deque<std::string> m_texts;
};

} // namespace lanemap
