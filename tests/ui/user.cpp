// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/user.h"

#include "model/files.h"
#include "ui/base/theme.h"
#include "ui/diagram/diagram_view.h"
#include "ui/plots/grid_plot.h"
#include "ui/source/text_pane.h"
#include "ui/window/explorer.h"

#include <QFileDialog>
#include <QMenuBar>
#include <QTabBar>

namespace lanemap::test {
namespace {

[[maybe_unused]] const bool usesWidgets = useApplication([](int& argc, char** argv) {
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    QCoreApplication::setOrganizationName("lanemap-tests");
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    return new QApplication(argc, argv);
});

QAction* entryOf(const QWidget& menu, const QString& start)
{
    for (QAction* action : menu.actions()) {
        if (action->text().remove('&').startsWith(start) && action->isEnabled())
            return action;
    }
    throw Error("no menu entry can be chosen that starts with " + start.toStdString());
}

} // namespace

User::User(OpenOptions options)
{
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, path("settings"));
    qputenv("XDG_DATA_HOME", path("data").toLocal8Bit());
    ui::applyScheme(ui::Scheme::Light);
    if (options.probeProgram.empty())
        options.probeProgram = buildDirectory() / "bin/lanemap";
    m_window = std::make_unique<ui::MainWindow>(std::move(options));
    m_window->resize(1366, 740);
    m_window->show();
    keyboardTarget();
}

User::~User() = default;

void User::open(const std::string& source, bool check)
{
    m_window->open({.sources = {source}, .check = check});
    waitForWork();
    if (!m_window->session().isOpen())
        throw Error(textOf("Message"));
}

void User::waitUntil(const std::function<bool()>& condition, const std::string& what)
{
    if (!QTest::qWaitFor(condition, patienceMs))
        throw Error("waited in vain for " + what);
}

void User::waitForWork()
{
    QTest::qWait(1);
    waitUntil([this] { return !m_window->worker().isBusy(); }, "the work to end");
    QTest::qWait(1);
}

QWidget* User::find(const QString& name) const
{
    for (QWidget* candidate : QApplication::allWidgets()) {
        const auto* button = qobject_cast<QAbstractButton*>(candidate);
        const bool named = candidate->accessibleName() == name || (button && button->text().remove('&') == name);
        const QWidget* modal = QApplication::activeModalWidget();
        if (named && candidate->isVisible() && (!modal || modal == candidate->window()))
            return candidate;
    }
    return nullptr;
}

QWidget& User::widget(const QString& name)
{
    if (!QTest::qWaitFor([&] { return find(name) != nullptr; }, patienceMs / 10))
        throw Error("nothing in sight is called " + name.toStdString());
    return *find(name);
}

std::string User::textOf(const QString& name)
{
    QStringList words;
    QWidget& whole = widget(name);
    for (const QLabel* label : whole.findChildren<QLabel*>()) {
        if (label->isVisible())
            words.append(label->text());
    }
    if (auto* tree = qobject_cast<QTreeWidget*>(&whole)) {
        for (QTreeWidgetItemIterator item(tree, QTreeWidgetItemIterator::NotHidden); *item; ++item)
            words.append((*item)->text(0) + ": " + (*item)->text(1));
    }
    return words.join('\n').toStdString();
}

ui::GridPlot& User::heatmap()
{
    auto& plot = dynamic_cast<ui::GridPlot&>(widget("Heatmap"));
    plot.replot();
    return plot;
}

ui::DiagramView& User::diagram()
{
    return m_window->explorer().diagramView();
}

ui::TextPane& User::sourceText()
{
    return dynamic_cast<ui::TextPane&>(widget("Source text"));
}

QString User::write(const QString& name, const std::string& bytes) const
{
    writeFileAtomically(path(name).toStdString(), bytes);
    return path(name);
}

void User::clickRow(const QString& name, int row)
{
    auto& view = dynamic_cast<QAbstractItemView&>(widget(name));
    const QModelIndex index = view.model()->index(row, 0);
    view.scrollTo(index);
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(index).center());
}

void User::clickTab(const QString& bar, const QString& title)
{
    auto& tabs = dynamic_cast<QTabBar&>(widget(bar));
    for (int index = 0; index < tabs.count(); ++index) {
        if (tabs.isTabVisible(index) && tabs.tabText(index).startsWith(title))
            return QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(index).center());
    }
    throw Error("there is no tab called " + title.toStdString());
}

void User::click(const QString& name)
{
    QTest::mouseClick(&widget(name), Qt::LeftButton);
}

void User::clickDevice(const std::string& id, Qt::KeyboardModifiers modifiers)
{
    ui::DiagramView& view = m_window->explorer().diagramView();
    const DiagramBox* box = view.diagram().findBox(NodeId(id));
    if (!box)
        throw Error("the diagram has no " + id);
    view.setFocus(Qt::MouseFocusReason);
    QTest::mouseClick(&view, Qt::LeftButton, modifiers, view.toWidget(ui::toRect(box->rect).center()).toPoint());
}

void User::rightClickLink(const LinkId& link)
{
    ui::DiagramView& view = m_window->explorer().diagramView();
    const auto wire = std::ranges::find(view.diagram().wires, std::vector{link}, &DiagramWire::links);
    if (wire == view.diagram().wires.end())
        throw Error("the diagram has no wire for " + link.text());
    const QPolygonF points = ui::toPolygon(wire->points);
    const qsizetype half = points.size() / 2;
    const QPoint place = view.toWidget((points.at(half - 1) + points.at(half)) / 2).toPoint();
    // It is the platform that turns a right click into this.
    QContextMenuEvent event(QContextMenuEvent::Mouse, place, view.mapToGlobal(place));
    QApplication::sendEvent(&view, &event);
}

void User::clickCell(std::size_t cell)
{
    ui::GridPlot& plot = heatmap();
    plot.setFocus(Qt::MouseFocusReason);
    QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.cellRect(cell).center().toPoint());
}

QWidget* User::keyboardTarget()
{
    QTest::qWait(1);
    // There is no window manager to pass the focus on.
    QWidget* front = QApplication::activeModalWidget() ? QApplication::activeModalWidget() : m_window.get();
    front->activateWindow();
    waitUntil([front] { return QApplication::activeWindow() == front; }, "the keyboard");
    return QApplication::focusWidget() ? QApplication::focusWidget() : front;
}

void User::press(const QString& keys)
{
    QTest::keySequence(keyboardTarget(), QKeySequence(keys));
}

void User::type(const QString& text)
{
    QTest::keyClicks(keyboardTarget(), text);
}

void User::pickFromPopup(const QString& entry)
{
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    if (!menu)
        throw Error("no menu is open");
    QAction* action = entryOf(*menu, entry);
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(action).center());
    if (QMenu* next = action->menu())
        waitUntil([next] { return next->isVisible(); }, "a submenu");
}

void User::pickFromMenu(const QStringList& entries)
{
    keyboardTarget();
    QMenuBar* bar = m_window->menuBar();
    QTest::mouseClick(bar, Qt::LeftButton, {}, bar->actionGeometry(entryOf(*bar, entries.front())).center());
    for (const QString& entry : entries.mid(1))
        pickFromPopup(entry);
}

void User::pickFromList(const QString& chooser, const QString& entry)
{
    auto& list = dynamic_cast<QComboBox&>(widget(chooser));
    const int wanted = list.findText(entry, Qt::MatchStartsWith | Qt::MatchCaseSensitive);
    for (int step = list.currentIndex(); wanted >= 0 && step != wanted; step += step < wanted ? 1 : -1)
        QTest::keyClick(&list, step < wanted ? Qt::Key_Down : Qt::Key_Up);
    if (wanted < 0 || list.currentIndex() != wanted)
        throw Error(chooser.toStdString() + " does not offer " + entry.toStdString());
}

void User::answerFileDialog(const QString& file)
{
    waitUntil([] { return qobject_cast<QFileDialog*>(QApplication::activeModalWidget()) != nullptr; }, "a file dialog");
    const QPointer dialog = QApplication::activeModalWidget();
    auto* field = dialog->findChild<QLineEdit*>("fileNameEdit");
    field->setCompleter(nullptr);
    field->setText(file);
    QTest::keyClick(field, Qt::Key_Return);
    waitUntil([&] { return !dialog || !dialog->isVisible(); }, "the file dialog to close");
    waitForWork();
}

void User::paste(const std::string& text, const QString& keys)
{
    QApplication::clipboard()->setText(QString::fromStdString(text));
    press(keys);
    waitForWork();
}

void User::drop(const QString& file)
{
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(file)});
    QDragEnterEvent enter({300, 300}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(m_window.get(), &enter);
    QDropEvent release({300, 300}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(m_window.get(), &release);
    waitForWork();
}

} // namespace lanemap::test
