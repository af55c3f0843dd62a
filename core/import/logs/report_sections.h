// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string_view>

// The layout of what nvidia-bug-report.sh writes.
namespace lanemap {

inline constexpr std::string_view bugReportStart = "Start of NVIDIA bug report log file.";

enum class SectionUse {
    Outside, ///< whatever stands before or after a report
    Head,    ///< the date and the host
    Output,  ///< of tools that have readers
    Log,     ///< of the kernel or Fabric Manager
    Skip,    ///< it tells nothing of links, or quotes a log of long ago, as the installer's does
};

/// Follows the lines of a text, and tells which section of a bug report each is in.
class ReportSections {
public:
    enum class Mark { None, Start, Heading, End };
    struct Place {
        SectionUse use = SectionUse::Outside;
        Mark mark = Mark::None;
    };

    /// The line must be trimmed.
    Place take(std::string_view line);

private:
    SectionUse m_use = SectionUse::Outside;
    bool m_headingDue = false;
    bool m_afterBlank = false;
};

} // namespace lanemap
