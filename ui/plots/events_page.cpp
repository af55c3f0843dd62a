// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/events_page.h"

#include "report/wording.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QListWidget>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <QTimer>

#include <algorithm>

namespace lanemap::ui {
namespace {

/// "GPU3  ·  4 times  ·  Mar 12 04:10:00"
std::string circumstancesOf(const TimelineEntry& entry)
{
    return joinPresent({entry.device, entry.repeats > 1 ? std::to_string(entry.repeats) + " times" : "", entry.when,
                        entry.consequence ? "a consequence" : ""},
                       "  ·  ");
}

/// Two lines beside a rail. A cause has its sign on the rail, and what followed from it only a dot.
class TimelineDelegate : public QStyledItemDelegate {
public:
    TimelineDelegate(const std::vector<TimelineEntry>& entries, QObject* parent)
        : QStyledItemDelegate(parent), m_entries(entries)
    {
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex&) const override
    {
        return {0, 2 * option.fontMetrics.height() + 10};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const TimelineEntry& entry = m_entries.at(static_cast<std::size_t>(index.row()));
        const QRect row = option.rect;
        const int line = option.fontMetrics.height();
        const QPoint mark(row.left() + 18, row.top() + 5 + line / 2);
        const QColor back = colour(option.state.testFlag(QStyle::State_Selected) ? Ink::Panel : Ink::Background);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->fillRect(row, back);
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(row.left(), row.top(), 3, row.height(), colour(Ink::Highlight));
        painter->setPen(QPen(colour(Ink::PanelEdge), 2, entry.earlierBoot ? Qt::DotLine : Qt::SolidLine));
        painter->drawLine(mark.x(), index.row() == 0 ? mark.y() : row.top(), mark.x(),
                          index.row() + 1 == std::ssize(m_entries) ? mark.y() : row.bottom());
        painter->setPen(Qt::NoPen);
        painter->setBrush(entry.consequence ? colour(inkOf(entry.severity)) : back);
        painter->drawEllipse(mark, entry.consequence ? 4 : 10, entry.consequence ? 4 : 10);
        if (!entry.consequence)
            icon(entry.severity).paint(painter, {mark - QPoint(9, 9), QSize(18, 18)});

        QRect words(row.left() + 36, row.top() + 5, row.width() - 42, line);
        painter->setPen(colour(Ink::MutedText));
        painter->drawText(words.translated(0, line),
                          option.fontMetrics.elidedText(qs(circumstancesOf(entry)), Qt::ElideRight, words.width()));
        QFont font = option.font;
        font.setBold(!entry.consequence && entry.severity != Severity::Note);
        painter->setFont(font);
        painter->setPen(colour(Ink::Text));
        painter->drawText(words, QFontMetrics(font).elidedText(sentence(entry.title), Qt::ElideRight, words.width()));
        painter->restore();
    }

private:
    const std::vector<TimelineEntry>& m_entries;
};

} // namespace

EventsPage::EventsPage(Session& session, Selection& selection) : PlotPage(session, selection), m_list(new QListWidget)
{
    m_list->setAccessibleName("Events");
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setUniformItemSizes(true);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_list->setItemDelegate(new TimelineDelegate(m_entries, m_list));
    setPlot(m_list);
    connect(m_list, &QListWidget::itemSelectionChanged, this, [this] { choose(m_list->currentRow()); });
    // The entry that is chosen already shows its line again.
    connect(m_list, &QListWidget::itemClicked, this, [this] { choose(m_list->currentRow()); });
}

Figure EventsPage::figure(const Snapshot&, Palette)
{
    return {};
}

void EventsPage::refresh()
{
    {
        const QScopedValueRollback syncing(m_syncing, true);
        m_list->clear();
        m_entries = timelineOf(m_session.snapshot());
        for (const TimelineEntry& entry : m_entries) {
            auto* item = new QListWidgetItem(sentence(entry.title) + "  ·  " + qs(circumstancesOf(entry)), m_list);
            item->setToolTip(plainTip(item->text() + '\n' + qs(printable(entry.text))));
        }
    }
    explainAbsence(m_entries.empty() ? "The logs tell of nothing that bears on this machine." : "");
    // The first of the gravest is in sight, once the list has its size.
    QTimer::singleShot(0, this, [this] {
        const auto gravest = std::ranges::max_element(m_entries, {}, &TimelineEntry::severity);
        if (m_list->currentRow() < 0 && gravest != m_entries.end())
            m_list->scrollToItem(m_list->item(static_cast<int>(gravest - m_entries.begin())),
                                 QAbstractItemView::PositionAtCenter);
    });
    followSelection();
}

void EventsPage::choose(int row)
{
    if (m_syncing || row < 0)
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    const TimelineEntry entry = m_entries.at(static_cast<std::size_t>(row));
    if (m_session.machine().findLink(entry.link))
        m_selection.selectLinks({entry.link});
    else if (m_session.machine().findNode(entry.node))
        m_selection.selectDevices({entry.node});
    else
        m_selection.clear();
    m_selection.cite({entry.source});
}

void EventsPage::followSelection()
{
    if (m_syncing)
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    const auto first = std::ranges::find_if(m_entries, [this](const TimelineEntry& entry) {
        return has(m_selection.devices(), entry.node) || has(m_selection.links(), entry.link);
    });
    m_list->setCurrentRow(first == m_entries.end() ? -1 : static_cast<int>(first - m_entries.begin()));
}

} // namespace lanemap::ui
