// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/bug_report.h"

#include "import/import.h"
#include "import/logs/report_sections.h"
#include "model/stop.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

class BugReportSplitter {
public:
    BugReportSplitter(std::string name, std::stop_token stop) : m_name(std::move(name)), m_stop(std::move(stop)) {}

    void take(std::string_view line, int number)
    {
        const std::string_view text = trim(line);
        const auto [use, mark] = m_sections.take(text);
        switch (mark) {
        case ReportSections::Mark::Start:
            closeReport();
            m_log.emplace(m_name, false);
            enter(use, text, number);
            break;
        case ReportSections::Mark::Heading:
            enter(use, text, number);
            break;
        case ReportSections::Mark::End:
            m_heading.clear();
            closeReport();
            break;
        case ReportSections::Mark::None:
            if (!text.empty())
                takeContent(use, line, number);
            break;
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
        m_heading = heading.substr(0, longestHeading);
        m_headingLine = number;
        if (use == SectionUse::Log)
            m_log->beginLog(LogSpan::Unknown);
        if (use == SectionUse::Output && heading.starts_with('/'))
            keep("$ " + std::string(heading), number);
        else
            ++m_silent;
    }

    void takeContent(SectionUse use, std::string_view line, int number)
    {
        switch (use) {
        case SectionUse::Head:
            if (const auto words = splitWords(line); words.size() > 3 && words[0] == "uname:") {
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
        if (!m_heading.empty()) {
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

    ReportSections m_sections;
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
    const std::size_t start = head.find(bugReportStart);
    // Behind a mail's or a log's prefix, it is read as a paste is.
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
