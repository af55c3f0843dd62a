// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"

namespace lanemap {

std::size_t BenchmarkScanner::take(std::size_t line, std::string_view text)
{
    // Further down, a message may well be about another program.
    constexpr std::size_t widestGap = 6;
    std::size_t taken = takeOwn(line, text);
    if (taken > 0)
        m_end = line + taken;
    if (!isOpen() || line > m_end + widestGap || document().isCommand(line))
        return taken;
    // These tools print a row cell by cell, so the ending may stand on the last line that was taken.
    const std::size_t last = taken > 0 ? m_end - 1 : line;
    if (auto failure = document().endsWithin(last) && !text.ends_with("^C") ? std::nullopt
                                                                            : endingIn(trim(document()[last]), last)) {
        stopped(std::move(*failure));
        taken = last + 1 - line;
        m_end = last + 1;
    }
    // After a result, an interruption only says that someone had seen enough.
    return text == "^C" ? 1 : taken;
}

std::optional<RunFailure> BenchmarkScanner::endingIn(std::string_view text, std::size_t line) const
{
    const bool interrupted
        = text.starts_with("^C") || text.ends_with("^C") || text == "Terminated" || contains(text, "DUE TO TIME LIMIT");
    if (!interrupted)
        return runtimeFailure(text, line);
    if (!awaitsResult())
        return std::nullopt;
    return RunFailure{.reason = "it had printed no result when it was interrupted",
                      .cause = FailureCause::Silence,
                      .line = line,
                      .status = Status::Timeout};
}

Measurement* BenchmarkScanner::measureCell(const TestCase& test, std::string_view cell, std::size_t line)
{
    if (parseReading(cell))
        return &measure(test, line);
    if (isFailedReading(cell))
        missingFigure(cell, line).mark(measure(test, line));
    else if (cell != "N/A")
        noteBadRow(line);
    return nullptr;
}

} // namespace lanemap
