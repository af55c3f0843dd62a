// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/commands.h"

#include "report/wording.h"
#include "simulate/cluster_example.h"
#include "simulate/examples.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/diagram/diagram_view.h"
#include "ui/fleet/fleet_page.h"
#include "ui/network/network_selection.h"
#include "ui/panels/work_progress.h"
#include "ui/watch/live_watch.h"
#include "ui/window/explorer.h"
#include "ui/window/main_window.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenuBar>
#include <QMimeData>
#include <QRegularExpression>
#include <QStatusBar>
#include <QToolBar>
#include <QToolButton>

namespace lanemap::ui {
namespace {

QString degradationLabel(const std::string& how)
{
    if (how.ends_with('%'))
        return "Slow it to " + qs(how) + ", leaving no trace";
    if (how == "down")
        return "Take it down";
    if (how == "errors" || how == "swap")
        return how == "swap" ? "Swap it with the next rail's" : "Make it err";
    return parseInt(how) ? "Leave " + qs(how) + " up" : "Retrain it at " + qs(how).replace("gen", "Gen");
}

/// A search field that leaves several lines to the window, since they are a tool's output.
class SearchField : public QLineEdit {
public:
    explicit SearchField(MainWindow& window) : m_window(window)
    {
        setAcceptDrops(false);
        setContextMenuPolicy(Qt::NoContextMenu);
    }

protected:
    void keyPressEvent(QKeyEvent* event) override
    {
        if (!event->matches(QKeySequence::Paste) || !passOn(QClipboard::Clipboard))
            QLineEdit::keyPressEvent(event);
    }

    void mouseReleaseEvent(QMouseEvent* event) override
    {
        if (event->button() != Qt::MiddleButton || !passOn(QClipboard::Selection))
            QLineEdit::mouseReleaseEvent(event);
    }

private:
    bool passOn(QClipboard::Mode mode)
    {
        const QMimeData* offered = QGuiApplication::clipboard()->mimeData(mode);
        if (!offered || (!offered->hasUrls() && !offered->text().trimmed().contains(QRegularExpression("[\r\n]"))))
            return false;
        m_window.receive(offered, MainWindow::Intent::Ask);
        return true;
    }

    MainWindow& m_window;
};

} // namespace

Commands::Commands(MainWindow& window)
    : QObject(&window), m_window(window), m_toolBar(window.addToolBar("Tools")), m_search(new SearchField(window))
{
    m_toolBar->setMovable(false);
    m_toolBar->setIconSize({18, 18});
    m_toolBar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    QMenu* file = window.menuBar()->addMenu("&File");
    makeOpeningActions(*file);
    makeSavingActions(*file);
    makeEditMenu();
    makeTestMenu();
    makeWatchMenu();
    makeViewMenu();
    makeHelpMenu();
    makeSearchField();

    connect(&window, &MainWindow::stateChanged, this, &Commands::refresh);
    connect(&window, &MainWindow::diagramMenuRequested, this, &Commands::showDiagramMenu);
}

QAction* Commands::add(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                       std::function<void()> act)
{
    QAction* action = menu.addAction(text);
    action->setShortcut(keys);
    action->setIconVisibleInMenu(false);
    if (act)
        connect(action, &QAction::triggered, this, std::move(act));
    m_actions.emplace_back(action, needs);
    return action;
}

QAction* Commands::addSwitch(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                             std::function<bool()> isOn, std::function<void(bool)> act)
{
    QAction* action = add(menu, text, keys, needs, {});
    action->setCheckable(true);
    connect(action, &QAction::triggered, this, std::move(act));
    m_switches.emplace_back(action, std::move(isOn));
    return action;
}

void Commands::addToToolBar(QAction* action, const QString& label, const QIcon& icon)
{
    action->setIcon(icon);
    action->setIconText(label);
    action->setIconVisibleInMenu(false);
    m_toolBar->addAction(action);
    if (action->menu())
        qobject_cast<QToolButton*>(m_toolBar->widgetForAction(action))->setPopupMode(QToolButton::InstantPopup);
}

void Commands::makeSearchField()
{
    auto* gap = new QWidget;
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    m_toolBar->addWidget(gap);
    m_toolBar->addWidget(m_search);
    m_toolBar->setContentsMargins(2, 0, 6, 0);
    m_search->setAccessibleName("Find");
    m_search->setMaximumWidth(300);
    m_search->setClearButtonEnabled(true);
    m_search->addAction(icon(Glyph::Search, Ink::MutedText), QLineEdit::LeadingPosition);
    connect(m_search, &QLineEdit::textChanged, this, [this](const QString& text) {
        const std::size_t found = m_window.page() == MainWindow::Page::Fleet ? m_window.fleetPage().search(text)
                                                                             : m_window.explorer().search(text);
        m_window.statusBar()->showMessage(text.isEmpty() ? QString() : qs(countOf(found, "match", "matches")));
    });
    connect(m_search, &QLineEdit::returnPressed, this, [this] { m_window.turnTo(m_window.page()); });
    connect(&m_window, &MainWindow::pageChanged, this, [this] {
        m_search->clear();
        m_window.explorer().search({});
        m_window.fleetPage().search({});
    });
}

void Commands::addCableActions(QMenu& menu)
{
    Session* session = &m_window.session();
    const NetworkSelection& selection = m_window.explorer().networkSelection();
    const NetworkOutline& outline = *selection.outline();
    const std::vector<LinkId>& cables = selection.items().cables;
    const Cable* cable = cables.size() == 1 ? outline.findCable(cables.front()) : nullptr;
    if (cable)
        menu.addAction("Copy both ends", this, [ends = endAddress(cable->a) + " – " + endAddress(cable->b)] {
            QGuiApplication::clipboard()->setText(qs(printable(ends)));
        });
    if (outline.network().origin != MachineOrigin::Simulated || !whyNot(Needs::MeasurableMachine).isEmpty())
        return;
    for (const std::string& how : cable ? degradationsOf(*cable) : std::vector<std::string>())
        menu.addAction(degradationLabel(how), this, [session, id = cable->id, how] { session->degrade(id, how); });
    for (const LinkId& id : session->degradedLinks()) {
        const Cable* degraded = outline.findCable(id);
        menu.addAction(plainEntry("Repair " + qs(degraded ? cableTitle(*degraded) : id.text())), this,
                       [session, id] { session->repair(id); });
    }
}

void Commands::showDiagramMenu(QPoint position)
{
    Session* session = &m_window.session();
    const Selection& selection = m_window.selection();
    auto* menu = new QMenu(&m_window);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const bool linksChosen = selection.kind() == Selection::Kind::Links;
    if (session->showsNetwork()) {
        addCableActions(*menu);
    } else if (linksChosen && session->machine().origin == MachineOrigin::Simulated
               && whyNot(Needs::MeasurableMachine).isEmpty()) {
        const Link& link = session->machine().link(selection.links().front());
        for (const LinkId& id : selection.links()) {
            if (has(session->degradedLinks(), id)) {
                menu->addAction("Repair it", this, [session, id] { session->repair(id); });
                menu->addSeparator();
                break;
            }
        }
        for (const std::string& how : degradationsOf(link))
            menu->addAction(degradationLabel(how), this, [session, id = link.id, how] { session->degrade(id, how); });
    } else if (!selection.offers().empty()) {
        menu->addAction(m_run);
    }
    if (!linksChosen && !session->showsNetwork() && whyNot(Needs::MeasurableMachine).isEmpty()) {
        // A link that is down may have no wire left to click.
        for (const LinkId& id : session->degradedLinks()) {
            if (const Link* link = session->machine().findLink(id))
                menu->addAction(plainEntry("Repair " + qs(describeLink(session->machine(), *link))), this,
                                [session, id] { session->repair(id); });
        }
    }
    menu->addSeparator();
    menu->addActions(m_diagramActions);
    menu->popup(position);
}

QString Commands::whyNot(Needs needs) const
{
    Session& session = m_window.session();
    const QString unseen
        = m_window.page() == MainWindow::Page::Machine && session.isOpen() ? QString() : "No machine is shown.";
    switch (needs) {
    case Needs::Nothing:
        return {};
    case Needs::OpenMachine:
        return session.isOpen() ? QString() : "No machine is open.";
    case Needs::ShownMachine:
        return unseen;
    case Needs::Diagram:
        return session.showsNetwork() ? "Go into a host first." : unseen;
    case Needs::MeasurableMachine:
        return unseen.isEmpty() ? session.whyNotMeasurable() : unseen;
    case Needs::WatchableMachine:
        return unseen.isEmpty() && !session.watch().isRunning() ? session.whyNotWatchable() : unseen;
    case Needs::RecordableMachine:
        return session.watch().isReplay() ? "It is a recording already." : whyNot(Needs::WatchableMachine);
    case Needs::RunningWatch:
        return session.watch().isRunning() ? unseen : "Nothing is being watched.";
    case Needs::Traffic:
        return session.watch().hasTraffic() ? unseen : "This machine has not been watched.";
    case Needs::Plan:
        return unseen.isEmpty() ? m_window.selection().whyNotRunnable() : unseen;
    case Needs::Work:
        return m_window.worker().isBusy() ? QString() : "Nothing is running.";
    case Needs::WayBack:
        return m_window.wayBack().isEmpty() ? "Nothing else is open." : QString();
    case Needs::ClosablePage:
        return m_window.page() == MainWindow::Page::Start ? "The start page stays open." : QString();
    case Needs::Addition:
        return !session.lastAddition()  ? "Nothing has been added."
            : session.worker().isBusy() ? "Work is running."
                                        : unseen;
    case Needs::Fabric:
        break;
    }
    return m_window.explorer().diagramView().offersFabricView() ? whyNot(Needs::Diagram)
                                                                : "The GPUs have no mesh of direct links.";
}

void Commands::refresh()
{
    const MainWindow::Page page = m_window.page();
    const QString behind = m_window.wayBack();
    m_back->setText(behind.isEmpty() ? "&Back" : "&Back to " + plainEntry(behind.left(60)));
    m_undo->setText("&Undo adding " + plainEntry(m_window.session().lastAddition().value_or("a source").left(60)));
    m_progress->showWork(m_window.worker());
    for (const auto& [action, isOn] : m_switches)
        action->setChecked(isOn());
    for (const auto& [action, needs] : m_actions) {
        const QString why = whyNot(needs);
        const QString keys = action->shortcut().toString(QKeySequence::NativeText);
        const QString what = action->statusTip().isEmpty() ? action->text().remove('&') : action->statusTip();
        action->setEnabled(why.isEmpty());
        action->setToolTip(plainTip(!why.isEmpty() ? why : keys.isEmpty() ? what : what + " (" + keys + ")"));
    }

    m_toolBar->setVisible(page != MainWindow::Page::Start || !behind.isEmpty());
    m_search->setEnabled(page != MainWindow::Page::Start);
    m_search->setPlaceholderText(page == MainWindow::Page::Fleet         ? "Find a node"
                                     : m_window.session().showsNetwork() ? "Find a name, GUID or LID"
                                                                         : "Find a device, address or serial");
}

} // namespace lanemap::ui
