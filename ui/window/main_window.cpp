// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/main_window.h"

#include "ui/base/dialogs.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/diagram/diagram_view.h"
#include "ui/fleet/fleet_page.h"
#include "ui/network/network_view.h"
#include "ui/panels/strip.h"
#include "ui/watch/live_watch.h"
#include "ui/window/commands.h"
#include "ui/window/dock_area.h"
#include "ui/window/explorer.h"
#include "ui/window/exporter.h"
#include "ui/window/machine_tab.h"
#include "ui/window/place_bar.h"
#include "ui/window/recent.h"
#include "ui/window/start_page.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>

#include <algorithm>
#include <ranges>
#include <utility>

namespace lanemap::ui {

MainWindow::MainWindow(OpenOptions options)
    : m_options(std::move(options)),
      m_places(new PlaceBar),
      m_message(new MessageStrip),
      m_pages(new QStackedWidget),
      m_start(new StartPage),
      m_fleet(new FleetPage(m_fleetWorker, m_options))
{
    setWindowIcon(applicationIcon());
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    m_pages->addWidget(m_start);
    m_pages->addWidget(m_fleet);
    m_current = makeTab();
    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout(centralWidget());
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_places);
    column->addWidget(m_message);
    column->addWidget(m_pages, 1);

    connect(m_places, &PlaceBar::chosen, this, [this](QWidget* page) {
        m_message->hide();
        visit(page);
    });
    connect(m_places, &PlaceBar::closeRequested, this, &MainWindow::requestClosing);
    connect(m_start, &StartPage::chosen, this, &MainWindow::open);
    connect(m_start, &StartPage::backRequested, this, &MainWindow::goBack);
    connect(&m_fleetWorker, &Worker::failed, this, &MainWindow::report);
    connect(&m_fleetWorker, &Worker::changed, this, &MainWindow::stateChanged);
    connect(m_fleet, &FleetPage::loaded, this, [this] { turnTo(Page::Fleet); });
    connect(m_fleet, &FleetPage::exported, this, &MainWindow::say);
    connect(m_fleet, &FleetPage::failed, this, &MainWindow::report);
    connect(m_fleet, &FleetPage::nodeChosen, this,
            [this](const std::string& file) { open({.sources = {file}, .remember = false}); });
    new Commands(*this);

    if (!restoreGeometry(QSettings().value("geometry").toByteArray()))
        resize(QSize(1760, 1010).boundedTo(screen()->availableSize()));
    turnTo(Page::Start);
}

MainWindow::~MainWindow()
{
    // These refer to the members, which would otherwise go first.
    delete findChild<Commands*>();
    delete statusBar();
    delete takeCentralWidget();
}

Session& MainWindow::session()
{
    return m_current->session();
}

Selection& MainWindow::selection()
{
    return m_current->selection();
}

Explorer& MainWindow::explorer() const
{
    return m_current->explorer();
}

Exporter& MainWindow::exporter() const
{
    return m_current->exporter();
}

Worker& MainWindow::worker()
{
    Worker& own = session().worker();
    return page() == Page::Machine && (own.isBusy() || !m_fleetWorker.isBusy()) ? own : m_fleetWorker;
}

MachineTab* MainWindow::makeTab()
{
    auto* tab = new MachineTab(m_exportChoices);
    Session* session = &tab->session();
    m_pages->addWidget(tab);
    connect(&session->worker(), &Worker::failed, this, &MainWindow::report);
    connect(&session->worker(), &Worker::changed, this, [=, this] {
        if (!session->isOpen() && !session->worker().isBusy() && has(m_tabs, tab))
            remove(tab);
        refresh();
    });
    connect(session, &Session::remoteProgramMissing, this, &MainWindow::offerInstallation);
    connect(session, &Session::changed, this, &MainWindow::refresh);
    connect(&session->watch(), &LiveWatch::changed, this, &MainWindow::refresh);
    connect(&session->watch(), &LiveWatch::recorded, this, [this](const std::filesystem::path& file) {
        rememberSources({file.string()});
        say("Recorded " + qs(file.string()));
    });
    connect(session, &Session::saved, this,
            [](const std::filesystem::path& file) { rememberSources({file.string()}); });
    connect(session, &Session::opened, this, [session] {
        if (session->opening().remember)
            rememberSources(session->opening().sources);
    });
    connect(session, &Session::added, this, [=, this] {
        const auto last = session->lastAddition();
        say(last ? "Ctrl+Z takes back " + *last : QString());
    });
    connect(&tab->selection(), &Selection::changed, this, &MainWindow::stateChanged);
    connect(&tab->explorer().diagramView(), &DiagramView::optionsChanged, this, &MainWindow::stateChanged);
    connect(&tab->explorer().diagramView(), &DiagramView::menuRequested, this, &MainWindow::diagramMenuRequested);
    connect(&tab->explorer().networkView(), &NetworkView::menuRequested, this, &MainWindow::diagramMenuRequested);
    connect(&tab->exporter(), &Exporter::done, this, &MainWindow::say);
    connect(&tab->exporter(), &Exporter::failed, this, &MainWindow::report);
    return tab;
}

MainWindow::Page MainWindow::page() const
{
    const QWidget* shown = m_pages->currentWidget();
    return shown == m_start ? Page::Start : shown == m_fleet ? Page::Fleet : Page::Machine;
}

void MainWindow::turnTo(Page page)
{
    m_message->hide();
    switch (page) {
    case Page::Start:
        return visit(m_start);
    case Page::Fleet:
        return visit(m_fleet);
    case Page::Machine:
        break;
    }
    if (!m_tabs.empty())
        visit(m_current);
}

void MainWindow::visit(QWidget* page)
{
    const bool turning = m_visited.empty() || m_pages->currentWidget() != page;
    std::erase(m_visited, page);
    m_visited.push_back(page);
    if (auto* tab = qobject_cast<MachineTab*>(page))
        m_current = tab;
    if (page == m_start)
        m_start->refreshRecent();
    m_pages->setCurrentWidget(page);
    page->setFocus();
    if (turning)
        emit pageChanged();
    refresh();
}

QWidget* MainWindow::pageBehind() const
{
    for (QWidget* page : m_visited | std::views::reverse) {
        if (page != m_start && page != m_pages->currentWidget())
            return page;
    }
    return nullptr;
}

QString MainWindow::titleOf(const QWidget* page) const
{
    const auto* tab = qobject_cast<const MachineTab*>(page);
    return tab ? tab->title() : page == m_fleet ? "Fleet" : "Start";
}

bool MainWindow::isInsideHost() const
{
    const Session& shown = m_current->session();
    return page() == Page::Machine && hasNetworkMap(shown.whole()) && !shown.showsNetwork();
}

QString MainWindow::wayBack() const
{
    if (isInsideHost())
        return "the network";
    const QWidget* behind = pageBehind();
    return !behind ? QString() : behind == m_fleet ? "the fleet" : titleOf(behind);
}

void MainWindow::goBack()
{
    m_message->hide();
    if (isInsideHost())
        session().showNetwork();
    else if (QWidget* behind = pageBehind())
        visit(behind);
}

void MainWindow::refresh()
{
    std::vector<PlaceBar::Place> places{{m_start, titleOf(m_start), icon(Glyph::Home)}};
    if (has(m_visited, m_fleet))
        places.push_back({m_fleet, titleOf(m_fleet), icon(Glyph::Fleet)});
    for (MachineTab* tab : m_tabs)
        places.push_back({tab, tab->title(), tab->badge()});
    m_places->setPlaces(places, m_pages->currentWidget());
    // With nowhere else to go, the diagram gets the room.
    m_places->setVisible(pageBehind() != nullptr);
    m_start->setWayBack(page() == Page::Start ? wayBack() : QString());

    const QString subject = titleOf(m_pages->currentWidget()).replace("[*]", "[*][*]");
    setWindowTitle(page() == Page::Start ? "Lanemap[*]" : subject + "[*] — Lanemap");
    setWindowModified(page() == Page::Machine && session().hasUnsavedWork());
    emit stateChanged();
}

void MainWindow::report(const QString& problem)
{
    // A message may start with the name of a file or a host, whose case matters.
    m_message->showMessage(problem);
}

void MainWindow::say(const QString& news)
{
    statusBar()->showMessage(news, 8000);
}

MachineTab* MainWindow::tabFor(const Opening& opening)
{
    for (MachineTab* tab : m_tabs) {
        Session& session = tab->session();
        if (!opening.paste && session.isOpen() && !session.opening().paste
            && session.opening().sources == opening.sources && session.isAsOpened() && !session.worker().isBusy())
            return tab;
    }
    if (m_tabs.empty())
        return m_tabs.emplace_back(m_current);
    // So that the new tab has its panels where the user put them.
    explorer().dockArea().remember();
    return m_tabs.emplace_back(makeTab());
}

void MainWindow::open(Opening opening)
{
    const bool install = opening.options.installRemote;
    opening.options = m_options;
    opening.options.installRemote = install;
    MachineTab* tab = tabFor(opening);
    m_message->hide();
    tab->open(opening);
    visit(tab);
}

void MainWindow::closePage()
{
    requestClosing(m_pages->currentWidget());
}

void MainWindow::requestClosing(QWidget* page)
{
    if (auto* tab = qobject_cast<MachineTab*>(page))
        whenNothingIsLost({tab}, [this, tab] { remove(tab); });
    else if (page == m_fleet)
        remove(page);
}

void MainWindow::remove(QWidget* page)
{
    std::erase(m_visited, page);
    if (auto* tab = qobject_cast<MachineTab*>(page)) {
        std::erase(m_tabs, tab);
        if (tab->session().isOpen())
            tab->explorer().dockArea().remember();
        tab->session().worker().cancel();
        tab->deleteLater();
        if (m_current == tab)
            m_current = m_tabs.empty() ? makeTab() : m_tabs.back();
    }
    visit(m_visited.back());
}

void MainWindow::whenNothingIsLost(std::vector<MachineTab*> tabs, const std::function<void()>& proceed)
{
    std::erase_if(tabs, [this](MachineTab* tab) { return !has(m_tabs, tab) || !tab->session().hasUnsavedWork(); });
    if (tabs.empty())
        return proceed();
    MachineTab* tab = tabs.back();
    tabs.pop_back();
    visit(tab);
    const auto next = [=, this] { whenNothingIsLost(tabs, proceed); };
    const bool measured = tab->session().hasUnsavedMeasurements();
    ask(this, measured ? "Save the measurements first?" : "Save what was pasted first?",
        (measured ? "The results for " + tab->title() + " are" : tab->title() + " is") + " in no file yet.",
        {{"Save…", [tab, next] { tab->exporter().save(next); }}, {"Discard", next}});
}

void MainWindow::offerInstallation(const QString& problem, Opening opening)
{
    if (!portableProgram())
        return report(problem
                      + ". Install this version there; or unpack Lanemap's portable archive here and name its "
                        "lanemap in LANEMAP_PORTABLE, so that it can be copied over.");
    opening.options.installRemote = true;
    m_message->showMessage(problem + ". The portable build can be copied into your ~/.cache there; that needs no root.",
                           "Copy it and connect", [this, opening] { open(opening); });
}

/// Not one that the open snapshot has from the day when it was saved.
std::string MainWindow::nameForPaste()
{
    const std::vector<LineCount>& texts = session().whole().lines;
    for (;;) {
        std::string name = "paste " + std::to_string(++m_pastes);
        if (std::ranges::count(texts, name, &LineCount::file) == 0)
            return name;
    }
}

void MainWindow::receive(const QMimeData* offered, Intent intent)
{
    Opening opening;
    for (const QUrl& url : offered ? offered->urls() : QList<QUrl>()) {
        if (url.isLocalFile())
            opening.sources.push_back(url.toLocalFile().toStdString());
    }
    if (opening.sources.empty()) {
        if (!offered || offered->text().trimmed().isEmpty())
            return report("There is no text to read. Copy the output of nvidia-smi topo -m, lspci, a benchmark or a "
                          "whole mail, and paste it here.");
        opening.paste = {nameForPaste(), offered->text().toStdString()};
    }
    const auto add = [this, opening] {
        m_message->hide();
        if (opening.paste)
            session().add(*opening.paste);
        else
            session().add(opening.sources);
    };
    const bool mayBelong
        = page() == Page::Machine && session().isOpen() && session().machine().origin != MachineOrigin::Simulated;
    if (intent == Intent::Add)
        add();
    else if (intent == Intent::Ask && mayBelong)
        ask(this, "Is this about " + session().title() + "?",
            "Several outputs from one machine make a fuller picture. Another machine gets a tab of its own.",
            {{"Open as another", [this, opening] { open(opening); }}, {"Add to it", add}});
    else
        open(opening);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (event->mimeData()->hasUrls() || event->mimeData()->hasText()) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event)
{
    // Never a move, after which the sender would delete its original.
    event->setDropAction(Qt::CopyAction);
    event->accept();
    receive(event->mimeData(), Intent::Ask);
}

void MainWindow::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Escape && page() == Page::Start)
        goBack();
    else
        QMainWindow::keyPressEvent(event);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    const bool unsaved = std::ranges::any_of(m_tabs, [](MachineTab* tab) { return tab->session().hasUnsavedWork(); });
    if (unsaved && !std::exchange(m_mayClose, false)) {
        event->ignore();
        return whenNothingIsLost(m_tabs, [this] {
            m_mayClose = true;
            close();
        });
    }
    m_fleetWorker.cancel();
    for (MachineTab* tab : m_tabs)
        tab->session().worker().cancel();
    QSettings().setValue("geometry", saveGeometry());
    explorer().dockArea().remember();
}

} // namespace lanemap::ui
