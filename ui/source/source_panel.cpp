// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/source/source_panel.h"

#include "import/containers/excerpt.h"
#include "report/wording.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/panels/elided_label.h"
#include "ui/source/text_pane.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QToolButton>

#include <algorithm>
#include <set>

namespace lanemap::ui {
namespace {

/// A paste is shown whole, and a log of millions of lines costs no more.
constexpr int linesAround = 2000;

QToolButton* headerButton(const QString& name, const QIcon& icon)
{
    auto* button = new QToolButton;
    button->setIcon(icon);
    button->setIconSize({14, 14});
    button->setAutoRaise(true);
    button->setAccessibleName(name);
    button->setToolTip(name);
    return button;
}

} // namespace

SourcePanel::SourcePanel(Session& session, Selection& selection)
    : m_session(session),
      m_header(new QWidget),
      m_chooser(new QComboBox),
      m_caption(new ElidedLabel),
      m_previous(headerButton("Previous marked line", icon(Glyph::Up))),
      m_next(headerButton("Next marked line", icon(Glyph::Down))),
      m_unread(headerButton("Next unread line", icon(Glyph::Unknown, Ink::Warning))),
      m_absence(paragraph({}, Tone::Muted)),
      m_pane(new TextPane)
{
    setAccessibleName("Source");
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    m_absence->setAlignment(Qt::AlignCenter);
    m_absence->setMargin(12);
    addWidget(m_absence);
    addWidget(m_pane);
    setFocusProxy(m_pane);
    makeHeader();

    connect(&m_reader, &Worker::failed, this, &SourcePanel::explain);
    connect(&selection, &Selection::cited, this, &SourcePanel::cite);
    const auto startAgain = [this] {
        m_cited.clear();
        m_loaded.clear();
        m_place = {};
    };
    connect(&session, &Session::opened, this, startAgain);
    connect(&session, &Session::machineChanged, this, &SourcePanel::refresh);
    connect(&session, &Session::added, this, [this, startAgain] {
        startAgain();
        refresh();
    });
}

void SourcePanel::makeHeader()
{
    QLabel* title = plainLabel("Source", Tone::Strong);
    title->setForegroundRole(QPalette::PlaceholderText);
    m_header->setAccessibleName("Source line");
    m_chooser->setAccessibleName("Text shown");
    m_chooser->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_chooser->setMinimumWidth(80);
    m_chooser->setMaximumWidth(280);
    m_caption->setForegroundRole(QPalette::PlaceholderText);
    m_unread->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    auto* row = new QHBoxLayout(m_header);
    row->setContentsMargins(8, 0, 0, 0);
    row->setSpacing(6);
    for (QWidget* part : std::initializer_list<QWidget*>{title, m_chooser, m_caption, m_previous, m_next, m_unread})
        row->addWidget(part, part == m_caption ? 1 : 0);
    connect(m_chooser, &QComboBox::currentIndexChanged, this,
            [this](int index) { moveTo({.file = m_listed.at(static_cast<std::size_t>(index))}); });
    connect(m_previous, &QToolButton::clicked, this, [this] { stepCitation(-1); });
    connect(m_next, &QToolButton::clicked, this, [this] { stepCitation(1); });
    connect(m_unread, &QToolButton::clicked, this, &SourcePanel::stepUnread);
}

std::vector<std::string> SourcePanel::texts() const
{
    std::vector<std::string> files;
    std::set<std::string> seen;
    const auto add = [&](const std::string& file) {
        if (seen.insert(file).second && m_session.hasRead(file))
            files.push_back(file);
    };
    for (const LineCount& count : m_session.snapshot().lines)
        add(count.file);
    for (const Notice& notice : m_session.snapshot().notices) {
        if (notice.source.line > 0)
            add(notice.source.file);
    }
    return files;
}

LineCount SourcePanel::countOfLines() const
{
    for (const Snapshot* snapshot : {&m_session.snapshot(), &m_session.whole()}) {
        if (const auto found = std::ranges::find(snapshot->lines, m_place.file, &LineCount::file);
            found != snapshot->lines.end())
            return *found;
    }
    return {};
}

void SourcePanel::cite(const std::vector<Source>& sources)
{
    m_cited = sources;
    std::ranges::stable_partition(m_cited, [this](const Source& source) { return m_session.hasRead(source.file); });
    moveTo(m_cited.front());
}

void SourcePanel::stepCitation(int by)
{
    const auto count = std::ssize(m_cited);
    const auto current = std::ranges::find(m_cited, m_place) - m_cited.begin();
    moveTo(m_cited.at(static_cast<std::size_t>(current == count ? 0 : (current + by + count) % count)));
}

void SourcePanel::stepUnread()
{
    const std::vector<int> lines = countOfLines().unreadLines;
    const std::set<int> ordered(lines.begin(), lines.end());
    const auto next = ordered.upper_bound(m_place.line);
    moveTo({.reader = "not read", .file = m_place.file, .line = next == ordered.end() ? *ordered.begin() : *next});
}

void SourcePanel::moveTo(Source place)
{
    m_place = std::move(place);
    refresh();
}

void SourcePanel::showEvent(QShowEvent*)
{
    refresh();
}

void SourcePanel::refresh()
{
    if (!isVisible())
        return;
    m_listed = texts();
    if (m_place.file.empty() && !m_listed.empty())
        m_place.file = m_listed.front();
    if (!m_place.file.empty() && !has(m_listed, m_place.file))
        m_listed.push_back(m_place.file);
    QStringList names;
    for (const std::string& file : m_listed)
        names.append(fontMetrics().elidedText(qs(printable(file)), Qt::ElideLeft, 240));
    fillChooser(*m_chooser, names, static_cast<int>(std::ranges::find(m_listed, m_place.file) - m_listed.begin()));

    const LineCount count = countOfLines();
    m_unread->setText(qs(countOf(static_cast<std::size_t>(count.unread), "unread line")));
    m_unread->setVisible(!count.unreadLines.empty());
    m_previous->setVisible(m_cited.size() > 1);
    m_next->setVisible(m_cited.size() > 1);
    m_caption->setLine({});

    ++m_requests;
    m_reader.cancel();
    if (m_place.file.empty())
        explain("This machine was not read from a paste, a log or a tool's output.");
    else if (!m_session.hasRead(m_place.file))
        explain("This came from " + qs(printable(toString(m_place))) + ". A saved snapshot does not hold that text.");
    else if (m_loaded == m_place.file && m_pane->holdsLine(std::max(m_place.line, 1)))
        showPlace();
    else
        load();
}

void SourcePanel::load()
{
    explain("Reading…");
    Source place = m_place;
    place.line = std::max(place.line, 1);
    m_reader.post("Reading",
                  [this, place, request = m_requests, paste = m_session.pasteOf(place.file)](std::stop_token stop) {
                      const auto excerpt = std::make_shared<const SourceExcerpt>(
                          paste ? readExcerpt(paste->bytes, paste->name, place, linesAround, stop)
                                : readExcerpt(place, linesAround, stop));
                      m_reader.deliver([=, this] {
                          if (request != m_requests)
                              return;
                          m_loaded = place.file;
                          m_partial = excerpt->firstLine > 1 || excerpt->more;
                          m_pane->setLines(excerpt->firstLine, excerpt->lines);
                          if (m_pane->holdsLine(place.line))
                              showPlace();
                          else
                              explain(qs(printable(place.file)) + QString(" has no line %1 any more.").arg(place.line));
                      });
                  });
}

void SourcePanel::showPlace()
{
    std::set<int> cited;
    for (const Source& source : m_cited) {
        if (source.file == m_place.file)
            cited.insert(source.line);
    }
    const std::vector<int> unread = countOfLines().unreadLines;
    setCurrentWidget(m_pane);
    m_pane->setMarks(m_place.line, cited, {unread.begin(), unread.end()});

    const auto position = std::ranges::find(m_cited, m_place) - m_cited.begin();
    const bool oneOfSeveral = m_cited.size() > 1 && position < std::ssize(m_cited);
    m_caption->setLine(qs(
        joinPresent({m_place.line > 0 ? "line " + std::to_string(m_place.line) : "", m_place.reader,
                     oneOfSeveral ? std::to_string(position + 1) + " of " + countOf(m_cited.size(), "marked line") : "",
                     m_partial ? "part of a longer text" : ""},
                    "  ·  ")));
}

void SourcePanel::explain(const QString& why)
{
    m_absence->setText(why);
    setCurrentWidget(m_absence);
}

} // namespace lanemap::ui
