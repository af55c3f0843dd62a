// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"
#include "import/run_context.h"

#include <stop_token>

namespace lanemap {

enum class LineFate : std::uint8_t {
    Loose, ///< no reader took it
    Command,
    Read,
    Refused, ///< it is of an output that its reader could not read
};

/// The lines of one speaker, and what the readers made of them.
struct PastePart {
    std::string_view speaker;
    Naming naming = Naming::None;
    std::vector<const PastedLine*> lines;
    Document document;           ///< without the lines that intrude
    std::vector<Output> outputs; ///< in the order of their lines
    std::vector<Notice> failures;
};

/// One way of cleaning a paste, read by every reader.
class Attempt {
public:
    /// Throws Error past a limit, and Stopped.
    Attempt(PastedLines lines, const std::string& name, const std::stop_token& stop);
    Attempt(Attempt&&) = default;
    Attempt& operator=(Attempt&&) = default;
    ~Attempt() = default;

    const PastedLines& lines() const { return m_lines; }
    LineFate fateOf(const PastedLine& line) const { return m_fates[positionOf(line)]; }
    std::vector<PastePart>& parts() { return m_parts; }
    const std::vector<PastePart>& parts() const { return m_parts; }

private:
    std::size_t positionOf(const PastedLine& line) const { return static_cast<std::size_t>(&line - m_lines.data()); }
    PastePart read(std::vector<const PastedLine*> lines, const std::string& name, const std::stop_token& stop);

    PastedLines m_lines;
    std::vector<LineFate> m_fates;
    std::vector<PastePart> m_parts;
};

/// The most hosts in one text.
inline constexpr std::size_t importedHostLimit = 4096;

} // namespace lanemap
