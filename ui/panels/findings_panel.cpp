// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/findings_panel.h"

#include "report/network/network_wording.h"
#include "report/wording.h"
#include "ui/base/strings.h"

#include <QBoxLayout>
#include <QLabel>
#include <QScrollBar>

namespace lanemap::ui {
namespace {

/// Each is a widget, and nobody reads further. The reports list them all.
constexpr std::size_t mostCardsUnderHeading = 100;

FindingCard::Content contentOf(const Machine& machine, const Finding& finding)
{
    FindingCard::Content content{finding.accepted ? Severity::Note : finding.severity,
                                 (finding.accepted ? "Accepted: " : "") + finding.summary, finding.evidence,
                                 finding.next};
    if (!finding.suspects.empty())
        content.evidence.push_back(suspectsText(machine, finding));
    return content;
}

/// "Read (nvbandwidth): 1 GPU and 3 results"
std::string summaryOf(const Notice& notice)
{
    switch (notice.kind) {
    case NoticeKind::Incomplete:
    case NoticeKind::StuckProbe:
    case NoticeKind::Frozen:
        return notice.text;
    case NoticeKind::Read:
    case NoticeKind::Skipped:
    case NoticeKind::Assumed:
    case NoticeKind::Contradiction:
    case NoticeKind::Unavailable:
    case NoticeKind::Suggestion:
    case NoticeKind::Unread:
        break;
    }
    const std::string& tool = notice.source.reader;
    return noticeLabel(notice.kind) + (tool.empty() || contains(notice.text, tool) ? "" : " (" + tool + ")") + ": "
        + notice.text;
}

QLabel* headingLabel(const QString& text)
{
    QLabel* label = paragraph(text, Tone::Strong);
    label->setForegroundRole(QPalette::PlaceholderText);
    label->setContentsMargins(9, 10, 8, 3);
    return label;
}

} // namespace

FindingsPanel::FindingsPanel(Session& session, Selection& selection, NetworkSelection& network)
    : m_session(session), m_selection(selection), m_network(network)
{
    setAccessibleName("Findings");
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(&session, &Session::changed, this, &FindingsPanel::refresh);
    connect(&selection, &Selection::changed, this, &FindingsPanel::followSelection);
    connect(&network, &NetworkSelection::changed, this, &FindingsPanel::followSelection);
}

const NetworkOutline* FindingsPanel::shownNetwork() const
{
    return m_session.showsNetwork() ? m_network.outline() : nullptr;
}

void FindingsPanel::gatherFindings(std::vector<Entry>& entries) const
{
    const std::string heading = entries.empty() ? "" : "Findings";
    const Snapshot& snapshot = m_session.snapshot();
    const NetworkOutline* outline = shownNetwork();
    if (!outline) {
        for (const Finding& finding : snapshot.findings)
            entries.push_back(
                {.heading = heading, .content = contentOf(snapshot.machine, finding), .finding = finding});
        return;
    }
    for (const Finding& finding : outline->findings()) {
        const OutlinedHost* host = outline->findHost(finding.machine);
        const bool described = host && !host->onlyNamed();
        // Each host's notes on its own devices wait inside it.
        if (described && !isAlarm(finding) && finding.cables.empty())
            continue;
        Finding named = finding;
        named.summary = summaryWithHost(finding);
        entries.push_back({.heading = heading,
                           .content = contentOf((described ? *host->machine : snapshot).machine, named),
                           .finding = finding});
    }
}

std::vector<FindingsPanel::Entry> FindingsPanel::gather() const
{
    const Snapshot& snapshot = m_session.snapshot();
    std::vector<Entry> entries;
    if (const auto& diff = m_session.diff()) {
        for (const Change& change : diff->changes) {
            entries.push_back({.heading = "Changes",
                               .content = {change.severity, change.summary},
                               .devices = change.nodes,
                               .link = change.link,
                               .measurement = change.measurement});
        }
        for (const std::string& text : diff->uncompared)
            entries.push_back({.heading = "Not compared", .content = {.summary = capitalised(text)}});
    }
    gatherFindings(entries);
    for (const Unchecked& item : shownNetwork() ? shownNetwork()->network().unchecked : snapshot.unchecked)
        entries.push_back(
            {.heading = "Not checked", .content = {.summary = capitalised(item.what), .next = {item.how}}});
    for (const Notice& notice : noticesWithNetwork(snapshot)) {
        Entry& entry = entries.emplace_back(Entry{.heading = "Sources",
                                                  .content = {.summary = summaryOf(notice)},
                                                  .devices = notice.nodes,
                                                  .source = notice.source});
        if (const std::string source = toString(notice.source); !source.empty())
            entry.content.evidence = {"From " + source};
    }
    return entries;
}

void FindingsPanel::refresh()
{
    std::vector<Entry> entries = gather();
    if (widget() && entries == m_entries)
        return;
    m_entries = std::move(entries);
    m_cards.assign(m_entries.size(), nullptr);

    auto* page = new QWidget;
    page->setBackgroundRole(QPalette::Base);
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins({});
    column->setSpacing(0);
    if ((m_entries.empty() || !m_entries.front().finding) && !m_session.diff())
        column->addWidget(headingLabel("No findings"));
    std::size_t underHeading = 0;
    for (std::size_t index = 0; index < m_entries.size(); ++index) {
        const Entry& entry = m_entries[index];
        underHeading = index > 0 && entry.heading == m_entries[index - 1].heading ? underHeading + 1 : 0;
        if (underHeading == 0 && !entry.heading.empty())
            column->addWidget(headingLabel(qs(entry.heading)));
        if (underHeading == mostCardsUnderHeading)
            column->addWidget(headingLabel("There are more; the command line prints them all."));
        if (underHeading >= mostCardsUnderHeading)
            continue;
        m_cards[index] = new FindingCard(entry.content);
        column->addWidget(m_cards[index]);
        connect(m_cards[index], &FindingCard::chosen, this, [this, index] { choose(index); });
        if (entry.finding)
            connect(
                m_cards[index], &FindingCard::activated, this,
                [this] { shownNetwork() ? m_network.enterHost() : m_selection.run(); }, Qt::QueuedConnection);
    }
    column->addStretch();
    setWidget(page);
    followSelection();
}

void FindingsPanel::choose(std::size_t index)
{
    const Entry entry = m_entries.at(index);
    if (entry.finding && shownNetwork())
        m_network.selectFinding(*entry.finding);
    else if (entry.finding)
        m_selection.selectFinding(*entry.finding);
    else if (shownNetwork() && shownNetwork()->findCable(entry.link))
        m_network.show({.cables = {entry.link}});
    else if (const Measurement* result = m_session.snapshot().findMeasurement(entry.measurement))
        m_selection.selectTest(*result, result->id);
    else if (!entry.link.empty())
        m_selection.selectLinks({entry.link});
    else if (!entry.devices.empty())
        m_selection.selectDevices(entry.devices);
    m_selection.cite({entry.source});
    open(index);
}

void FindingsPanel::open(std::optional<std::size_t> index)
{
    for (std::size_t other = 0; other < m_cards.size(); ++other) {
        if (m_cards[other])
            m_cards[other]->setOpen(other == index);
    }
    // Once the cards have their new heights.
    if (FindingCard* card = index ? m_cards.at(*index) : nullptr) {
        QTimer::singleShot(0, card, [this, card] {
            QScrollBar* bar = verticalScrollBar();
            bar->setValue(
                std::min(card->y(), std::max(bar->value(), card->geometry().bottom() - viewport()->height())));
        });
    }
}

void FindingsPanel::followSelection()
{
    const Finding* finding = shownNetwork() ? m_network.finding() : m_selection.finding();
    const auto found
        = std::ranges::find_if(m_entries, [&](const Entry& entry) { return finding && entry.finding == *finding; });
    if (found != m_entries.end())
        open(static_cast<std::size_t>(found - m_entries.begin()));
    else if (m_selection.kind() == Selection::Kind::Nothing && !m_entries.empty() && m_entries.front().finding
             && m_entries.front().content.severity != Severity::Note)
        open(0); // what to do about the gravest alarm should need no click
    else
        open(std::nullopt);
}

} // namespace lanemap::ui
