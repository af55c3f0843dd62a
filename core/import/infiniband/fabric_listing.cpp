// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/fabric_listing.h"

#include "import/infiniband/line_cursor.h"
#include "import/paste/shapes.h"
#include "import/remarks.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace lanemap {
namespace {

/// Blogs and word processors curl the quotes around a name, and lengthen a dash.
std::string withPlainPunctuation(std::string text)
{
    for (const auto& [typeset, plain] :
         {std::pair("“", "\""), {"”", "\""}, {"″", "\""}, {"‘", "'"}, {"’", "'"}, {"–", "-"}}) {
        std::string replaced;
        std::size_t start = 0;
        for (std::size_t at = 0; (at = text.find(typeset, start)) != std::string::npos;
             start = at + std::strlen(typeset))
            replaced.append(text, start, at - start).append(plain);
        if (start > 0)
            text = replaced.append(text, start);
    }
    return text;
}

} // namespace

/// Deals a text's lines out to listings.
class FabricListing::Scan {
public:
    Scan(Document& document, const Factory& make) : m_document(document), m_make(make), m_listing(make()) {}

    std::vector<ReaderOutput> run() &&
    {
        // Past a limit the pipeline refuses the text, so the rest need not be read.
        for (std::size_t line = 0; line < m_document.size() && m_outputs.size() <= importedOutputLimit
             && m_listing->m_network.ports.size() <= networkPortLimit;
             ++line) {
            if (m_document.isCommand(line))
                passCommand(line);
            else if (m_document.claimed(line))
                m_messages.clear();
            else if (!isOrnament(trim(m_document[line])))
                line = offerWithRest(line);
        }
        deliverMessages();
        close();
        return std::move(m_outputs);
    }

private:
    bool isOpen() const { return !m_listing->m_lines.empty(); }

    void passCommand(std::size_t line)
    {
        deliverMessages();
        const PastedCommand* first = m_listing->m_command;
        if (!m_listing->spansCommands() || (first && first->host != m_document.commandAt(line)->host))
            close();
    }

    /// Returns the last line that was offered.
    std::size_t offerWithRest(std::size_t line)
    {
        const std::string text = withPlainPunctuation(std::string(trim(m_document[line])));
        const std::string_view next = trim(m_document[line + 1]);
        if (!m_listing->continuesRow(next) || m_document.claimed(line + 1)) {
            offer(line, text);
            return line;
        }
        offer(line, fmt::format("{} {}", text, next));
        if (m_listing->m_lastTaken != line || m_listing->m_afterUnreadable)
            return line;
        m_listing->m_lastTaken = line + 1;
        m_listing->m_lines.push_back(line + 1);
        return line + 1;
    }

    void offer(std::size_t line, std::string_view text)
    {
        if (auto message = parseMadMessage(text)) {
            m_messages.emplace_back(line, std::move(*message));
            return;
        }
        if (!isOpen())
            m_listing->startAt(line);
        Fit fit = m_listing->take(line, text);
        if (fit == Fit::Another) {
            close();
            m_listing->startAt(line);
            fit = m_listing->take(line, text);
        }
        if (fit == Fit::Foreign) {
            m_messages.clear();
            return;
        }
        FabricListing& listing = *m_listing;
        listing.m_hasGaps = listing.m_hasGaps || listing.followsGap(line);
        listing.m_lastTaken = line;
        listing.m_afterUnreadable = fit == Fit::Unreadable;
        if (fit == Fit::Unreadable)
            listing.giveUpOn(line);
        else
            listing.m_lines.push_back(line);
        deliverMessages();
    }

    /// Messages belong to the output below them, or at a command or the end to the one above.
    void deliverMessages()
    {
        for (auto& [line, message] : std::exchange(m_messages, {})) {
            if (isOpen())
                m_listing->hear(line, std::move(message));
        }
    }

    void close()
    {
        if (!isOpen())
            return;
        const std::unique_ptr<FabricListing> listing = std::exchange(m_listing, m_make());
        listing->m_hasGaps = listing->m_hasGaps || listing->followsGap(*listing->m_lastTaken + 1);
        if (listing->m_network.ports.size() <= networkPortLimit)
            listing->finish();
        Network& network = listing->m_network;
        const bool hasEvidence = !network.ports.empty() || !network.devices.empty() || !network.sweeps.empty();
        if (!hasEvidence && listing->m_output.snapshot.notices.empty())
            return;
        for (const std::size_t line : listing->m_lines)
            m_document.claim(line, line + 1);
        if (hasEvidence)
            listing->m_output.snapshot.network = std::make_shared<const Network>(std::move(network));
        m_outputs.push_back(std::move(listing->m_output));
    }

    Document& m_document;
    const Factory& m_make;
    std::unique_ptr<FabricListing> m_listing;
    std::vector<std::pair<std::size_t, MadMessage>> m_messages;
    std::vector<ReaderOutput> m_outputs;
};

std::vector<ReaderOutput> FabricListing::readAll(Document& document, std::initializer_list<std::string_view> markers,
                                                 const Factory& make)
{
    if (std::ranges::all_of(markers, [&](auto marker) { return document.find(0, marker) == document.size(); }))
        return {};
    return Scan(document, make).run();
}

void FabricListing::startAt(std::size_t line)
{
    m_output.line = line;
    const PastedCommand* command = m_document.commandAt(line);
    if (std::exchange(m_command, command) == command)
        return;
    m_filtered = command && command->filtered;
    const bool picksLines = m_filtered && !command->has("head") && !command->has("tail");
    m_mayLackHeadings = picksLines && !contains(command->text, "Switch") && !contains(command->text, "Errors")
        && !contains(command->text, " -A") && !contains(command->text, " -v");
}

void FabricListing::hear(std::size_t line, MadMessage message)
{
    if (message.kind == MadMessage::Kind::Other)
        return;
    m_lines.push_back(line);
    if (message.kind != MadMessage::Kind::Unanswered)
        return;
    // The library gives the LID, and then the tool gives it again with the name.
    if (!m_silences.empty() && m_silences.back().name.empty() && message.silence.lid
        && m_silences.back().lid == message.silence.lid)
        m_silences.pop_back();
    m_silences.push_back(std::move(message.silence));
}

void FabricListing::giveUpOn(std::size_t line)
{
    constexpr std::size_t mostQuoted = 10;
    constexpr std::size_t longestQuoted = 200;
    m_hasGaps = true;
    // Further rows are left unclaimed, and so are counted as unread.
    if (++m_quoted > mostQuoted)
        return;
    m_lines.push_back(line);
    if (m_document.endsWithin(line))
        m_output.note(NoticeKind::Skipped, "the last line is cut off", sourceAt(line));
    else
        m_output.note(NoticeKind::Unread, quotedStart(m_document[line], longestQuoted), sourceAt(line));
}

Source FabricListing::sourceAt(std::size_t line) const
{
    Source source = m_document.sourceAt(line);
    source.reader = m_tool;
    if (m_time.clock)
        source.time = m_time;
    return source;
}

void FabricListing::note(NoticeKind kind, std::string text)
{
    m_output.note(kind, std::move(text), sourceAt(m_output.line));
}

bool FabricListing::ranWith(std::initializer_list<std::string_view> options) const
{
    if (!m_command)
        return false;
    LineCursor cursor(m_command->text);
    if (!cursor.upTo(m_tool))
        return false;
    return std::ranges::any_of(splitWords(cursor.rest().substr(0, cursor.rest().find_first_of("|;"))), [&](auto word) {
        return std::ranges::any_of(options, [&](std::string_view option) {
            return option.size() == 2 ? word.starts_with(option) : word.substr(0, word.find('=')) == option;
        });
    });
}

bool FabricListing::followsGap(std::size_t line) const
{
    // Under a filter every line follows a gap, and asking the document so would take long.
    const PastedCommand* command = m_document.commandAt(m_lastTaken.value_or(line));
    return m_afterUnreadable
        || (m_lastTaken && !(command && command->filtered) && m_document.isAbridged(*m_lastTaken, line));
}

FabricSweep& FabricListing::addSweep(SweepKind kind, bool whole)
{
    return m_network.sweeps.emplace_back(FabricSweep{
        .kind = kind, .whole = whole, .timeouts = addressesOf(m_silences), .source = sourceAt(m_output.line)});
}

} // namespace lanemap
