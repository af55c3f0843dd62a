// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/bug_report.h"

#include "import/import.h"
#include "model/stop.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

constexpr std::string_view reportStart = "Start of NVIDIA bug report log file.";
constexpr std::string_view reportEnd = "End of NVIDIA bug report log file.";

enum class SectionUse {
    Skip,
    Head,    ///< the date and the host
    Output,  ///< of tools that have readers
    Log,     ///< of the kernel or Fabric Manager
    Outside, ///< whatever stands before or after the report
};

bool isSectionRule(std::string_view line)
{
    constexpr std::size_t length = 44;
    return line.size() == length && line.find_first_not_of('_') == std::string_view::npos;
}

/// For a line such as "/usr/bin/nvidia-smi --query"; nothing for one that is no command.
std::optional<SectionUse> useOfCommand(std::string_view line)
{
    const std::string_view path = line.substr(0, line.find(' '));
    if (!path.starts_with('/') || !contains(path, "bin/") || path.ends_with(':'))
        return std::nullopt;
    const std::string_view program = path.substr(path.rfind('/') + 1);
    if (program == "systemctl" && line.ends_with("status nvidia-fabricmanager.service"))
        return SectionUse::Log;
    // A tree without -v names no device. The last two tell of enclosures and of confidential computing.
    if (line.ends_with("lspci -t") || line.ends_with(" --unit") || contains(line, " conf-compute"))
        return SectionUse::Skip;
    const bool read = program == "lspci" || program == "nvidia-smi" || program == "ibstat" || program == "ibv_devinfo"
        || program == "numactl";
    return read ? SectionUse::Output : SectionUse::Skip;
}

SectionUse useOfSection(std::string_view heading)
{
    if (heading.starts_with("Scanning kernel log files") || heading == "dmesg:"
        || (heading.starts_with("*** ") && heading.ends_with("/fabricmanager.log")))
        return SectionUse::Log;
    if (heading.starts_with("*** /proc/driver/nvidia/") && heading.ends_with("/information"))
        return SectionUse::Output;
    return useOfCommand(heading).value_or(SectionUse::Skip);
}

class BugReportSplitter {
public:
    BugReportSplitter(std::string name, std::stop_token stop) : m_name(std::move(name)), m_stop(std::move(stop)) {}

    void take(std::string_view line, int number)
    {
        const std::string_view text = trim(line);
        const bool afterBlank = std::exchange(m_afterBlank, text.empty());
        if (text.starts_with(reportStart)) {
            closeReport();
            m_use = SectionUse::Head;
            m_log.emplace(m_name, false);
            m_headingDue = false;
        } else if (text.starts_with(reportEnd)) {
            m_heading.clear();
            closeReport();
            m_use = SectionUse::Outside;
        } else if (isSectionRule(text)) {
            m_headingDue = m_log.has_value();
        } else if (m_headingDue && !text.empty()) {
            m_headingDue = false;
            enter(useOfSection(text), text, number);
        } else if (const auto use
                   = afterBlank && m_log && m_use != SectionUse::Log ? useOfCommand(text) : std::nullopt) {
            enter(*use, text, number);
        } else {
            takeContent(line, text, number);
        }
    }

    Gathered finish()
    {
        closeReport();
        return std::move(m_gathered);
    }

private:
    void enter(SectionUse use, std::string_view heading, int number)
    {
        constexpr std::size_t longestHeading = 80;
        m_use = use;
        m_heading = heading.substr(0, longestHeading);
        m_headingLine = number;
        if (use == SectionUse::Log)
            m_log->beginLog(LogSpan::Unknown);
        if (use == SectionUse::Output && heading.starts_with('/'))
            keep("$ " + std::string(heading), number);
        else
            ++m_silent;
    }

    void takeContent(std::string_view line, std::string_view text, int number)
    {
        if (m_use == SectionUse::Output && (text.starts_with("Running InfiniBand") || text.starts_with("Skipping ")))
            m_use = SectionUse::Skip;
        if (text.empty())
            return;
        switch (text.starts_with("*** ls: ") ? SectionUse::Skip : m_use) {
        case SectionUse::Head:
            if (const auto words = splitWords(text); words.size() > 3 && words[0] == "uname:") {
                m_host = printable(words[2]);
                m_kernel = printable(words[3]);
            }
            [[fallthrough]];
        case SectionUse::Skip:
            ++m_silent;
            break;
        case SectionUse::Log:
            m_log->take(line, number);
            break;
        case SectionUse::Output:
        case SectionUse::Outside:
            keep(line, number);
            break;
        }
    }

    /// Neighbouring outputs are read as one text, with empty lines for what lies between them.
    void keep(std::string_view line, int number)
    {
        constexpr int widestGap = 100;
        if (number - m_lastKept > widestGap)
            readKept();
        if (m_text.empty())
            m_firstKept = number;
        else
            m_text.append(static_cast<std::size_t>(number - m_lastKept - 1), '\n');
        m_lastKept = number;
        if (m_text.size() <= inputLimit.count)
            m_text.append(line).push_back('\n');
    }

    void readKept()
    {
        const std::string text = std::exchange(m_text, {});
        if (text.empty())
            return;
        try {
            m_gathered.parts.push_back(importText(text, m_name, ImportOptions{m_firstKept - 1, m_host, m_stop}));
        } catch (const Stopped&) {
            throw;
        } catch (const NothingRecognised&) {
            // As when lspci finds no device of the kind that it was asked for.
        } catch (const Error& error) {
            m_gathered.notices.push_back({NoticeKind::Unread,
                                          fmt::format("a section could not be read: {}", error.what()),
                                          {{}, m_name, m_firstKept},
                                          {}});
        }
    }

    void closeReport()
    {
        readKept();
        if (!m_log)
            return;
        m_log->finish(m_gathered, true);
        m_log.reset();
        Snapshot& last = m_gathered.parts.back();
        last.lines.push_back({m_name, 0, std::exchange(m_silent, 0), 0});
        if (!m_kernel.empty())
            last.machine.software["kernel"] = std::exchange(m_kernel, {});
        for (; m_named < m_gathered.parts.size(); ++m_named)
            m_gathered.parts[m_named].machine.name = m_host;
        m_host.clear();
        if (!m_heading.empty() || m_use == SectionUse::Head) {
            last.notices.push_back({NoticeKind::Unread,
                                    fmt::format("the bug report is cut off, or hung, in its section \"{}\"",
                                                printable(std::exchange(m_heading, {}))),
                                    {{}, m_name, m_headingLine},
                                    {}});
        }
    }

    std::string m_name;
    std::stop_token m_stop;
    Gathered m_gathered;
    std::size_t m_named = 0; ///< how many parts have their host

    SectionUse m_use = SectionUse::Outside;
    bool m_headingDue = false;
    bool m_afterBlank = false;
    std::string m_heading;
    int m_headingLine = 0;
    std::string m_host;
    std::string m_kernel;
    std::optional<StreamedLog> m_log; ///< set within a report
    int m_silent = 0;

    std::string m_text;
    int m_firstKept = 0;
    int m_lastKept = 0;
};

} // namespace

bool isBugReport(std::string_view head)
{
    const std::size_t start = head.find(reportStart);
    // Behind a mail's or a log's prefix, the sections cannot be told apart here.
    return start != std::string_view::npos
        && trim(head.substr(0, start).substr(head.substr(0, start).rfind('\n') + 1)).empty();
}

Gathered readBugReport(ByteStream& stream, const std::string& name, const std::stop_token& stop)
{
    BugReportSplitter splitter(name, stop);
    LineReader lines(stream);
    while (const auto line = lines.next())
        splitter.take(*line, lines.number());
    return splitter.finish();
}

} // namespace lanemap
