// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/inspector_panel.h"

#include "report/wording.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"
#include "ui/watch/chosen_lanes.h"
#include "ui/watch/live_watch.h"

#include <QAction>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>

namespace lanemap::ui {
namespace {

constexpr std::size_t mostSections = 24;

} // namespace

InspectorPanel::InspectorPanel(Session& session, Selection& selection) : m_session(session), m_selection(selection)
{
    setAccessibleName("Inspector");
    setFrameShape(QFrame::NoFrame);
    setHeaderLabels({"Fact", "Value", "Source"});
    setRootIsDecorated(false);
    setIndentation(6);
    setUniformRowHeights(true);
    setSelectionMode(ExtendedSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    header()->setMinimumSectionSize(60);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    connect(addAction("Copy"), &QAction::triggered, this, &InspectorPanel::copySelectedRows);
    connect(&session, &Session::changed, this, &InspectorPanel::refresh);
    connect(&selection, &Selection::changed, this, [this] {
        clearSelection();
        scrollToTop();
        refresh();
    });
    connect(&session.watch(), &LiveWatch::advanced, this, &InspectorPanel::refresh);
    const auto citeRow = [this](const QTreeWidgetItem* item) {
        if (const auto found = m_origins.find(item); found != m_origins.end())
            m_selection.cite({found->second});
    };
    connect(this, &QTreeWidget::itemActivated, this, citeRow);
    connect(this, &QTreeWidget::itemClicked, this, [citeRow](const QTreeWidgetItem* item, int column) {
        if (column == 2)
            citeRow(item);
    });
    onPaletteChange(this, [this] {
        m_shown.clear();
        refresh();
    });
}

void InspectorPanel::showInstead(std::optional<std::vector<Inspection>> sections)
{
    m_instead = std::move(sections);
    refresh();
}

std::vector<Inspection> InspectorPanel::gather() const
{
    if (m_instead)
        return *m_instead;
    const Snapshot& snapshot = m_session.snapshot();
    const Machine& machine = snapshot.machine;
    std::vector<Inspection> sections;
    if (const Measurement* result = m_selection.result())
        sections.push_back(inspect(snapshot, *result));
    if (const auto route = m_selection.route())
        sections.push_back(inspectRoute(snapshot, *route, m_selection.result()));
    for (const LinkId& id : m_selection.links()) {
        if (const Link* link = machine.findLink(id); link && sections.size() < mostSections)
            sections.push_back(inspect(snapshot, *link));
    }
    for (const NodeId& id : m_selection.devices()) {
        if (const Node* node = machine.findNode(id); node && sections.size() < mostSections)
            sections.push_back(inspect(snapshot, *node));
    }
    if (m_selection.kind() == Selection::Kind::Devices && m_selection.devices().size() == 1) {
        // The device comes first, and then its link.
        std::ranges::reverse(sections);
        if (const Link* uplink
            = machine.findNode(m_selection.devices().front()) ? machine.uplink(m_selection.devices().front()) : nullptr)
            sections.push_back(inspect(snapshot, *uplink));
    }
    if (sections.empty())
        sections.push_back(inspect(machine));
    const std::vector<Inspection> traffic = inspectTraffic(m_session, m_selection);
    sections.insert(sections.begin(), traffic.begin(), traffic.end());
    return sections;
}

void InspectorPanel::refresh()
{
    if (!isVisible())
        return;
    const std::vector<Inspection> sections = gather();
    QString text;
    for (const Inspection& section : sections) {
        text += qs(section.title);
        for (const InspectorRow& row : section.rows)
            text += qs(row.label + row.value + row.source);
    }
    if (text == std::exchange(m_shown, text))
        return;

    // Items are reused, so that the list keeps its place and its selection while traffic changes.
    const auto itemAt = [](QTreeWidgetItem* parent, int index) {
        return index < parent->childCount() ? parent->child(index) : new QTreeWidgetItem(parent);
    };
    const auto dropFrom = [](QTreeWidgetItem* parent, int index) {
        while (parent->childCount() > index)
            delete parent->takeChild(index);
    };
    int headings = 0;
    m_origins.clear();
    QFont bold = font();
    bold.setBold(true);
    for (const Inspection& section : sections) {
        QTreeWidgetItem* heading = itemAt(invisibleRootItem(), headings++);
        heading->setText(0, qs(section.title));
        heading->setFirstColumnSpanned(true);
        heading->setSizeHint(0, {0, fontMetrics().height() + 5});
        heading->setFont(0, bold);
        heading->setBackground(0, colour(Ink::Panel));
        int rows = 0;
        for (const InspectorRow& row : section.rows) {
            QTreeWidgetItem* item = itemAt(heading, rows++);
            item->setText(0, qs(row.label));
            item->setText(1, qs(row.value).replace('\n', "; "));
            item->setText(2, qs(row.source));
            for (int column = 0; column < 3; ++column)
                item->setToolTip(column, plainTip(qs(joinPresent({row.label + ": " + row.value, row.source}, "\n"))));
            item->setForeground(0, colour(Ink::MutedText));
            item->setForeground(2, colour(Ink::MutedText));
            if (row.origin.line > 0 && m_session.hasRead(row.origin.file)) {
                m_origins.emplace(item, row.origin);
                item->setText(2, QString("line %1, %2").arg(row.origin.line).arg(qs(row.origin.reader)));
                item->setForeground(2, colour(Ink::Highlight));
            }
        }
        dropFrom(heading, rows);
    }
    dropFrom(invisibleRootItem(), headings);
    expandAll();
    fitColumns();
}

void InspectorPanel::fitColumns()
{
    const int room = viewport()->width();
    setColumnWidth(0, std::min(sizeHintForColumn(0) + 8, room * 38 / 100));
    const int rest = room - columnWidth(0);
    const int source = std::clamp(sizeHintForColumn(2) + 8, 64, std::max(64, rest * 35 / 100));
    setColumnWidth(1, std::min(sizeHintForColumn(1) + 16, rest - source));
    setColumnWidth(2, rest - columnWidth(1));
}

void InspectorPanel::resizeEvent(QResizeEvent* event)
{
    QTreeWidget::resizeEvent(event);
    fitColumns();
}

void InspectorPanel::copySelectedRows() const
{
    QStringList lines;
    const QList<QTreeWidgetItem*> items = selectedItems();
    for (const QTreeWidgetItem* item : items)
        lines.append(!item->parent()         ? item->text(0)
                         : items.size() == 1 ? item->text(1)
                                             : item->text(0) + ": " + item->text(1));
    QGuiApplication::clipboard()->setText(lines.join('\n'));
}

void InspectorPanel::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy))
        copySelectedRows();
    else
        QTreeWidget::keyPressEvent(event);
}

void InspectorPanel::showEvent(QShowEvent* event)
{
    QTreeWidget::showEvent(event);
    refresh();
}

} // namespace lanemap::ui
