// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/accounting.h"

#include "events/stamp.h"
#include "import/paste/complaints.h"
#include "import/paste/host_headings.h"
#include "import/paste/prefixes.h"
#include "import/paste/shapes.h"
#include "import/remarks.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

namespace lanemap {
namespace {

enum class Leftover { Silent, Unknown, Complaint, StrayRow };

/// Judges the lines of one part that no reader took, each in the light of those above it.
class LeftoverJudge {
public:
    LeftoverJudge(const Attempt& attempt, const PastePart& part) : m_attempt(attempt), m_part(part)
    {
        for (const PastedLine* line : part.lines) {
            if (attempt.fateOf(*line) == LineFate::Read)
                m_programsRead.insert(programOfStamp(line->stamp));
        }
    }

    template <class Visit> void forEach(Visit visit)
    {
        for (const PastedLine* line : m_part.lines) {
            const LineFate fate = m_attempt.fateOf(*line);
            if (isOrnament(line->text)) {
                m_inParagraph = false;
            } else if (fate != LineFate::Loose) {
                remember(*line, fate);
            } else {
                const Leftover leftover = judge(*line);
                visit(*line, leftover);
                m_linesSinceRead = leftover == Leftover::StrayRow ? 0 : m_linesSinceRead + 1;
            }
        }
    }

private:
    void remember(const PastedLine& line, LineFate fate)
    {
        constexpr std::size_t remembered = 3;
        m_inParagraph = false;
        m_linesSinceRead = 0;
        m_lastRead.push_back(line.text);
        if (fate != LineFate::Read)
            m_lastRead.clear();
        else if (m_lastRead.size() > remembered)
            m_lastRead.pop_front();
    }

    /// Whether it goes on with the table or the list that was read above it.
    bool isStray(const PastedLine& line) const
    {
        constexpr std::size_t reach = 3;
        constexpr std::size_t longestSample = 400;
        if (line.cut || m_linesSinceRead > reach || line.text.find_first_of(decimalDigits) == std::string_view::npos)
            return false;
        const auto words = splitWords(line.text.substr(0, longestSample));
        const bool isRow = looksLikeRow(line.text);
        return std::ranges::any_of(m_lastRead, [&](std::string_view above) {
            const auto others = splitWords(above.substr(0, longestSample));
            if (words.empty() || others.empty())
                return false;
            const bool opensAlike = shapeOf(words[0]) == shapeOf(others[0]);
            if (isRow && looksLikeRow(above))
                return m_linesSinceRead == 0 || (opensAlike && words.size() == others.size());
            return m_linesSinceRead == 0 && opensAlike && words.size() > 1 && others.size() > 1
                && shapeOf(words[1]) == "0:" && shapeOf(others[1]) == "0:" && !isProse(line.text);
        });
    }

    Leftover judge(const PastedLine& line)
    {
        constexpr std::size_t longestTitle = 80;
        const std::string_view text = trim(line.text);
        const std::string_view program = programOfStamp(line.stamp);
        // A system's log is full of other programs' troubles.
        const bool ofSystem = program == "kernel" || (!program.empty() && !m_programsRead.contains(program))
            || (text.starts_with('[') && parseStamp(text).kernelStamp);
        const bool inParagraph = m_inParagraph;
        const bool prose = !ofSystem && isProse(text);
        m_inParagraph = (prose || inParagraph) && !text.ends_with(':');
        if (isComplaint(text, inParagraph) && (!ofSystem || mentionsHardware(text) || mentionsHardware(program)))
            return Leftover::Complaint;
        if (isStray(line))
            return Leftover::StrayRow;
        const bool isTitle = text.size() < longestTitle && (text.ends_with(':') || !hostInHeading(text).empty());
        const bool closesParagraph = inParagraph && text.find_first_of("0123456789=") == std::string_view::npos;
        return prose || isTitle || closesParagraph || std::ranges::none_of(text, isWordCharacter) ? Leftover::Silent
                                                                                                  : Leftover::Unknown;
    }

    const Attempt& m_attempt;
    const PastePart& m_part;
    std::set<std::string_view> m_programsRead;
    std::deque<std::string_view> m_lastRead;
    std::size_t m_linesSinceRead = 0;
    bool m_inParagraph = false;
};

/// The first line of a host that was asked along with others, and gave nothing that could be read. Whatever it says,
/// that host was not judged. A log's hosts were asked nothing.
const PastedLine* unreadAnswerOf(const Attempt& attempt, const PastePart& part)
{
    if (part.naming != Naming::Host || !part.outputs.empty())
        return nullptr;
    const auto answer = std::ranges::find_if(part.lines, [&](const PastedLine* line) {
        return line->speaker == part.speaker && attempt.fateOf(*line) == LineFate::Loose && !isOrnament(line->text)
            && programOfStamp(line->stamp).empty();
    });
    return answer == part.lines.end() ? nullptr : *answer;
}

} // namespace

Troubles countTroubles(const Attempt& attempt)
{
    Troubles troubles;
    for (const PastePart& part : attempt.parts()) {
        LeftoverJudge(attempt, part).forEach([&](const PastedLine&, Leftover leftover) {
            troubles.complaints += leftover == Leftover::Complaint ? 1U : 0U;
            troubles.misread += leftover == Leftover::StrayRow ? 1U : 0U;
            troubles.unknown += leftover == Leftover::Unknown ? 1U : 0U;
        });
        troubles.misread += part.failures.size();
        for (const Output& output : part.outputs) {
            for (const Notice& notice : output.reading.snapshot.notices)
                troubles.misread += notice.kind == NoticeKind::Skipped || notice.kind == NoticeKind::Unread ? 1U : 0U;
        }
    }
    return troubles;
}

std::vector<Notice> unreadNotices(const Attempt& attempt, const PastePart& part)
{
    constexpr std::size_t mostQuoted = 10;
    constexpr std::size_t longestQuoted = 200;
    std::vector<Notice> notices;
    std::set<std::string> quoted;
    LeftoverJudge(attempt, part).forEach([&](const PastedLine& line, Leftover leftover) {
        if ((leftover != Leftover::Complaint && leftover != Leftover::StrayRow) || quoted.size() == mostQuoted)
            return;
        const std::string quote = quotedStart(line.text, longestQuoted);
        if (quoted.insert(shapeOf(quote)).second)
            notices.push_back({NoticeKind::Unread, quote, {.file = part.document.name(), .line = line.number}, {}});
    });
    notices.insert(notices.end(), part.failures.begin(), part.failures.end());
    if (const PastedLine* answer = notices.empty() ? unreadAnswerOf(attempt, part) : nullptr) {
        notices.push_back({NoticeKind::Unread,
                           quotedStart(answer->text, longestQuoted),
                           {.file = part.document.name(), .line = answer->number},
                           {}});
    }
    std::ranges::move(unreadStretches(part.document), std::back_inserter(notices));
    return notices;
}

LineCount countLines(const Attempt& attempt, std::string_view text, const std::string& name, int firstLine)
{
    constexpr std::size_t mostNumbered = 1000;
    const std::vector<std::string_view> lines = split(text, '\n');
    std::vector<bool> read(lines.size());
    std::vector<bool> unread(lines.size());
    const auto mark = [&](std::vector<bool>& marks, int first, int last) {
        for (int number = std::max(first, firstLine + 1); number <= last && number - firstLine <= std::ssize(marks);
             ++number)
            marks[static_cast<std::size_t>(number - firstLine - 1)] = true;
    };
    for (const PastedLine& line : attempt.lines()) {
        if (const LineFate fate = attempt.fateOf(line); fate == LineFate::Read || fate == LineFate::Refused)
            mark(fate == LineFate::Read ? read : unread, line.number, line.lastNumber);
    }
    for (const PastePart& part : attempt.parts()) {
        LeftoverJudge(attempt, part).forEach([&](const PastedLine& line, Leftover leftover) {
            if (leftover != Leftover::Silent)
                mark(unread, line.number, line.lastNumber);
        });
        for (const Output& output : part.outputs) {
            for (const Notice& notice : output.reading.snapshot.notices) {
                if (notice.kind == NoticeKind::Unread)
                    mark(unread, notice.source.line, notice.source.line);
            }
        }
    }
    LineCount count{.file = name};
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (trim(lines[at]).empty())
            continue;
        ++(unread[at] ? count.unread : (read[at] ? count.read : count.silent));
        if (unread[at] && count.unreadLines.size() < mostNumbered)
            count.unreadLines.push_back(firstLine + static_cast<int>(at) + 1);
    }
    return count;
}

} // namespace lanemap
