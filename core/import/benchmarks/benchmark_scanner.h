// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/benchmarks/benchmarks.h"
#include "import/scanning/output_scanner.h"

namespace lanemap {

/// A scanner that also knows the ways in which any benchmark ends badly.
class BenchmarkScanner : public OutputScanner {
public:
    explicit BenchmarkScanner(Document& document) : OutputScanner(document, GpuNumbering::Runtime) {}

protected:
    /// As OutputScanner::take(), for the tool's own lines.
    virtual std::size_t takeOwn(std::size_t line, std::string_view text) = 0;
    /// Whether a test has been announced and has given no result yet.
    virtual bool awaitsResult() const = 0;
    /// Records that the test under way ended so.
    virtual void stopped(RunFailure failure) = 0;

    /// A result with this cell's figure left to be set, or a failed one if the cell says so. Null unless it is the
    /// former.
    Measurement* measureCell(const TestCase& test, std::string_view cell, std::size_t line);

private:
    std::size_t take(std::size_t line, std::string_view text) final;
    std::optional<RunFailure> endingIn(std::string_view text, std::size_t line) const;

    std::size_t m_end = 0; ///< the line after the last that was this tool's
};

} // namespace lanemap
