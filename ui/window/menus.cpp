// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/commands.h"

#include "model/resources.h"
#include "simulate/examples.h"
#include "ui/base/dialogs.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"
#include "ui/diagram/diagram_view.h"
#include "ui/fleet/fleet_page.h"
#include "ui/network/network_view.h"
#include "ui/panels/work_progress.h"
#include "ui/plots/plots_panel.h"
#include "ui/window/dock_area.h"
#include "ui/window/explorer.h"
#include "ui/window/exporter.h"
#include "ui/window/main_window.h"
#include "ui/window/place_bar.h"
#include "ui/window/recent.h"
#include "ui/window/ssh_dialogs.h"
#include "ui/window/start_page.h"

#include <QActionGroup>
#include <QApplication>
#include <QClipboard>
#include <QDockWidget>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QStatusBar>
#include <QToolBar>

// What the menus hold, and what each entry does.
namespace lanemap::ui {
namespace {

constexpr const char* riskOfFullTests = "RDMA tests send data into the network, and copies between GPUs on different "
                                        "root complexes have frozen some machines.";

std::vector<std::string> sourcesOf(const QStringList& files)
{
    std::vector<std::string> sources;
    for (const QString& file : files)
        sources.push_back(file.toStdString());
    return sources;
}

} // namespace

void Commands::makeOpeningActions(QMenu& file)
{
    const auto wayIn = [&](QMenu& menu, const QString& text, const QKeySequence& keys, Glyph glyph, const QString& tip,
                           std::function<void()> act) {
        QAction* action = add(menu, text, keys, Needs::Nothing, std::move(act));
        action->setStatusTip(tip);
        m_window.startPage().addWayIn(action, QString(text).remove('&'), icon(glyph, Ink::Highlight));
        return action;
    };
    const auto open = [this](const QStringList& files) { m_window.open({.sources = sourcesOf(files)}); };
    const auto openFleet = [this](const QStringList& files) { m_window.fleetPage().read(sourcesOf(files)); };

    addToToolBar(
        add(file, "Start pa&ge", {"Alt+Home"}, Needs::Nothing, [this] { m_window.turnTo(MainWindow::Page::Start); }),
        "Start", icon(Glyph::Home));
    wayIn(file, "Check &this computer", {"Ctrl+T"}, Glyph::Server, "Discover, measure and judge. It changes nothing.",
          [this] { m_window.open({.sources = {"local"}, .check = true}); });
    QAction* remote
        = wayIn(file, "&Connect to a server…", {"Ctrl+K"}, Glyph::Remote, "Any host that your ssh can reach", [this] {
              chooseHost(&m_window, [this](const std::string& host) { m_window.open({.sources = {host}}); });
          });
    QAction* paste
        = wayIn(file, "&Paste", QKeySequence::Paste, Glyph::Paste, "nvidia-smi, lspci, a benchmark, or a whole mail",
                [this] { m_window.receive(QApplication::clipboard()->mimeData(), MainWindow::Intent::Ask); });
    QAction* files = wayIn(file, "&Open files…", QKeySequence::Open, Glyph::Open,
                           "A bug report, a log, any tool's output. Or drop them here.",
                           [=, this] { chooseFiles(&m_window, "Open the files of one machine", open); });
    add(file, "Open a fol&der…", {}, Needs::Nothing, [=, this] {
        chooseFolder(&m_window, "Open an unpacked report, or a folder that holds sys/",
                     [=](const QString& folder) { open({folder}); });
    });
    add(file, "Read the &InfiniBand fabric", {}, Needs::Nothing, [this] {
        m_window.open({.sources = {"fabric://"}});
    })->setStatusTip("Asks this computer's fabric for its cables and counters. It changes nothing.");
    QMenu* recent = file.addMenu("Open &recent");
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { fillRecentMenu(*recent); });
    QMenu* examples = file.addMenu("Open an e&xample");
    for (const ExampleInfo& example : listExamples()) {
        add(*examples, qs(example.name), {}, Needs::Nothing, [this, source = "example:" + example.name] {
            m_window.open({.sources = {source}, .check = true});
        })->setStatusTip(qs(example.summary));
    }
    QMenu* fleet = file.addMenu("&Fleet");
    wayIn(*fleet, "&Open a fleet…", {"Ctrl+Shift+O"}, Glyph::Fleet, "Many snapshots: find the node unlike its twins",
          [=, this] { chooseFiles(&m_window, "Open a snapshot of each machine", openFleet); });
    add(*fleet, "Open a &folder of snapshots…", {}, Needs::Nothing, [=, this] {
        chooseFolder(&m_window, "Open a folder of snapshots", [=](const QString& folder) { openFleet({folder}); });
    });
    add(*fleet, "&Check hosts over ssh…", {}, Needs::Nothing, [this] {
        chooseHosts(&m_window, [this](const std::vector<std::string>& hosts) { m_window.fleetPage().survey(hosts); });
    });
    addToToolBar(files, "Open", icon(Glyph::Open));
    addToToolBar(paste, "Paste", icon(Glyph::Paste));
    addToToolBar(remote, "Connect", icon(Glyph::Remote));
    m_toolBar->addSeparator();
}

void Commands::makeSavingActions(QMenu& file)
{
    file.addSeparator();
    add(file, "&Add files to this machine…", {"Ctrl+I"}, Needs::ShownMachine, [this] {
        chooseFiles(&m_window, "Add to this machine",
                    [this](const QStringList& files) { m_window.session().add(sourcesOf(files)); });
    });
    add(file, "Add the clip&board to it", {"Ctrl+Shift+V"}, Needs::ShownMachine,
        [this] { m_window.receive(QApplication::clipboard()->mimeData(), MainWindow::Intent::Add); });
    QAction* compare = add(file, "Co&mpare with a snapshot…", {"Ctrl+D"}, Needs::ShownMachine, [this] {
        chooseFile(&m_window, "Compare with an earlier or known good snapshot",
                   [this](const QString& earlier) { m_window.session().compareWith(earlier.toStdString()); });
    });
    file.addSeparator();
    QAction* save
        = add(file, "&Save…", QKeySequence::Save, Needs::ShownMachine, [this] { m_window.exporter().save(); });
    QMenu* exports = file.addMenu("&Export");
    m_actions.emplace_back(exports->menuAction(), Needs::ShownMachine);
    for (const auto& [text, keys, act] : {std::tuple("&Report for a ticket…", "Ctrl+E", &Exporter::exportReport),
                                          {"&Diagram…", "Ctrl+Shift+E", &Exporter::exportDiagram},
                                          {"&Plot…", "", &Exporter::exportPlot},
                                          {"&Measurements as CSV…", "", &Exporter::exportMeasurements},
                                          {"&Links as CSV…", "", &Exporter::exportLinks},
                                          {"&Graph as DOT…", "", &Exporter::exportGraph},
                                          {"&Snapshot…", "", &Exporter::exportSnapshot}})
        add(*exports, text, {keys}, Needs::ShownMachine, [this, member = act] { (m_window.exporter().*member)(); });
    exports->addSeparator();
    ExportChoices* choices = &m_window.exportChoices();
    QAction* anonymize = addSwitch(
        *exports, "&Anonymize exports", {}, Needs::ShownMachine, [=] { return choices->anonymized; },
        [=](bool on) { choices->anonymized = on; });
    connect(exports, &QMenu::aboutToShow, this, &Commands::refresh);
    anonymize->setStatusTip("Leaves out host names, serial numbers, UUIDs and GUIDs");
    file.addSeparator();
    add(file, "C&lose the tab", {"Ctrl+W"}, Needs::ClosablePage, [this] { m_window.closePage(); });
    add(file, "&Quit", {"Ctrl+Q"}, Needs::Nothing, [this] { m_window.close(); });

    addToToolBar(save, "Save", icon(Glyph::Save));
    addToToolBar(exports->menuAction(), "Export", icon(Glyph::Export));
    addToToolBar(compare, "Compare", icon(Glyph::Compare));
    m_toolBar->addSeparator();
}

void Commands::makeEditMenu()
{
    QMenu* edit = m_window.menuBar()->addMenu("&Edit");
    m_undo = add(*edit, {}, QKeySequence::Undo, Needs::Addition, [this] { m_window.session().undoAddition(); });
    edit->addSeparator();
    m_diagramActions << add(*edit, "Copy the &diagram", {"Ctrl+Shift+C"}, Needs::ShownMachine,
                            [this] { m_window.exporter().copyDiagram(); });
    add(*edit, "Copy the &plot", {}, Needs::Diagram, [this] { m_window.exporter().copyPlot(); });
    edit->addSeparator();
    add(*edit, "Select &all GPUs", QKeySequence::SelectAll, Needs::Diagram, [this] {
        std::vector<NodeId> gpus;
        for (const Node* gpu : m_window.session().machine().nodesOf(NodeKind::Gpu))
            gpus.push_back(gpu->id);
        m_window.selection().selectDevices(std::move(gpus));
    });
    add(*edit, "&Find", QKeySequence::Find, Needs::Nothing, [this] {
        m_search->setFocus(Qt::ShortcutFocusReason);
        m_search->selectAll();
    });
}

void Commands::makeTestMenu()
{
    QMenu* test = m_window.menuBar()->addMenu("&Test");
    QAction* check = add(*test, "Run a &check", {"F5"}, Needs::MeasurableMachine,
                         [this] { m_window.session().check(CheckDepth::Quick); });
    check->setStatusTip("Measures what a verdict needs. It sends nothing into the network.");
    add(*test, "&Full check…", {"Shift+F5"}, Needs::MeasurableMachine, [this] {
        ask(&m_window, "Run every test?", riskOfFullTests,
            {{"Run them all", [this] { m_window.session().check(CheckDepth::Full); }}});
    });
    m_run = add(*test, "&Run the selected test", {"Ctrl+R"}, Needs::Plan, [this] { m_window.selection().run(); });
    add(*test, "Fill the &heatmap…", {"F6"}, Needs::MeasurableMachine, [this] {
        if (m_window.session().showsNetwork())
            return m_window.statusBar()->showMessage(whyNot(Needs::Diagram), 8000);
        m_window.explorer().reveal(Panel::Plots);
        const Heatmap& map = m_window.explorer().plots().showHeatmap();
        Plan plan;
        for (const HeatmapCell& cell : map.cells) {
            if (cell.state == CellState::Untested)
                plan.push_back(cell.test);
        }
        if (plan.empty())
            return m_window.statusBar()->showMessage("This heatmap has no untested cell.", 8000);
        ask(&m_window, "Run " + qs(countOf(plan.size(), "test")) + "?",
            qs(map.title) + ", for every untested cell.\n" + riskOfFullTests,
            {{"Run them all", [this, plan, title = qs(map.title)] { m_window.session().run(plan, title); }}});
    });
    QAction* cancel = add(*test, "Ca&ncel", {"Esc"}, Needs::Work, [this] { m_window.worker().cancel(); });
    cancel->setIcon(icon(Glyph::Close));
    addToToolBar(check, "Run a check", icon(Glyph::Run, Ink::Ok));

    m_progress = new WorkProgress(cancel);
    m_window.statusBar()->addPermanentWidget(m_progress, 1);
    m_window.statusBar()->setSizeGripEnabled(false);
    // Or the diagram would jump whenever work starts.
    m_window.statusBar()->setFixedHeight(m_progress->sizeHint().height() + 4);
}

void Commands::makeViewMenu()
{
    QMenu* view = m_window.menuBar()->addMenu("&View");
    makeDiagramActions(*view);
    view->addSeparator();
    add(*view, "&Machine", {"Ctrl+1"}, Needs::OpenMachine, [this] { m_window.turnTo(MainWindow::Page::Machine); });
    int number = 1;
    for (const Panel panel : allPanels)
        add(*view, titleOf(panel), QString("Ctrl+%1").arg(++number),
            servesNetwork(panel) ? Needs::ShownMachine : Needs::Diagram,
            [this, panel] { m_window.explorer().reveal(panel); });
    add(*view, "&Reset the panels", {}, Needs::ShownMachine, [this] { m_window.explorer().dockArea().reset(); });
    view->addSeparator();
    m_back = add(*view, {}, {"Alt+Left"}, Needs::WayBack, [this] { m_window.goBack(); });
    add(*view, "&Next tab", {}, Needs::Nothing, [this] {
        m_window.placeBar().step(1);
    })->setShortcuts({QKeySequence("Ctrl+Tab"), QKeySequence("Ctrl+PgDown")});
    add(*view, "&Previous tab", {}, Needs::Nothing, [this] {
        m_window.placeBar().step(-1);
    })->setShortcuts({QKeySequence("Ctrl+Shift+Tab"), QKeySequence("Ctrl+PgUp")});
    view->addSeparator();
    makeSchemeMenu(*view);
}

void Commands::makeDiagramActions(QMenu& view)
{
    const auto diagram = [this] { return &m_window.explorer().diagramView(); };
    const auto addOption
        = [&](const QString& text, const QKeySequence& keys, Needs needs, bool DiagramOptions::* option) {
              QAction* action = addSwitch(
                  view, text, keys, needs, [=] { return diagram()->options().*option; },
                  [=](bool on) { diagram()->setOption(option, on); });
              m_diagramActions << action;
              return action;
          };
    add(view, "Zoom &in", {}, Needs::ShownMachine, [this] {
        m_window.explorer().zoomBy(1.25);
    })->setShortcuts({QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")});
    add(view, "Zoom &out", {"Ctrl+-"}, Needs::ShownMachine, [this] { m_window.explorer().zoomBy(0.8); });
    m_diagramActions << add(view, "&Fit the diagram", {"Ctrl+0"}, Needs::ShownMachine,
                            [this] { m_window.explorer().fit(); });
    const auto map
        = [this] { return m_window.session().showsNetwork() ? &m_window.explorer().networkView() : nullptr; };
    m_diagramActions << addSwitch(
        view, "Show &all devices", {"Ctrl+U"}, Needs::ShownMachine,
        [=] { return map() ? map()->options().unfold : diagram()->options().showAllDevices; },
        [=](bool on) { map() ? map()->setUnfolded(on) : diagram()->setShowAllDevices(on); });
    addOption("Show every fabric &link", {"Ctrl+L"}, Needs::Diagram, &DiagramOptions::expandFabric);
    QAction* fabric = addOption("Fabric &view", {"Ctrl+G"}, Needs::Fabric, &DiagramOptions::fabricView);
    fabric->setStatusTip("Only the GPUs and the links between them, as a ring, a cube or paired dies");
    m_toolBar->addSeparator();
    addToToolBar(fabric, "Fabric", icon(Glyph::Fabric));
}

void Commands::makeSchemeMenu(QMenu& view)
{
    QMenu* menu = view.addMenu("&Colours");
    auto* group = new QActionGroup(menu);
    for (const auto& [text, scheme] :
         {std::pair("As the &desktop", Scheme::System), {"&Light", Scheme::Light}, {"Dar&k", Scheme::Dark}}) {
        QAction* action = add(*menu, text, {}, Needs::Nothing, std::bind_front(chooseScheme, scheme));
        action->setCheckable(true);
        action->setChecked(scheme == chosenScheme());
        group->addAction(action);
    }
}

void Commands::makeHelpMenu()
{
    QMenu* help = m_window.menuBar()->addMenu("&Help");
    add(*help, "&Mouse and keys", {"F1"}, Needs::Nothing, [this] { showShortcuts(); });
    add(*help, "&About Lanemap", {}, Needs::Nothing, [this] {
        QMessageBox::about(&m_window, "About Lanemap",
                           "<b>Lanemap " + qs(programVersion())
                               + "</b><p>Draws a GPU server's wiring, measures its links, and says which is slow.</p>"
                                 "<p>Free software under the GNU GPL, version 3 or later. It uses Qt, QCustomPlot and "
                                 "hwloc.</p>");
    });
}

void Commands::showShortcuts()
{
    QString rows;
    for (const auto& [keys, meaning] :
         {std::pair("Click, click", "The route between two devices"),
          {"GPU, HCA, HCA, GPU", "The four ends of an RDMA test"},
          {"Ctrl+click, Shift+drag", "Several devices, for all their pairs"},
          {"Enter", "Run the test"},
          {"Drag, wheel", "Pan and zoom; zooming out drops detail"},
          {"Arrows, Space", "Move between devices, and choose one"},
          {"L", "Step through that device's links"},
          {"Double click, Enter", "In a network: go into a host, or list a switch's ports"},
          {"N", "In a network: the next fault or warning"},
          {"Shift+arrows", "Pan"},
          {"Click on the timeline", "The traffic at that moment; End goes on"},
          {"Right-click", "Degrade or repair a link of an example"},
          {"Esc", "Cancel the tests, or clear the selection"}})
        rows += QString("<tr><td><b>%1</b></td><td>%2</td></tr>").arg(keys, meaning);
    QMessageBox::about(&m_window, "Mouse and keys",
                       "<table cellspacing='6' style='white-space:pre'>" + rows
                           + "</table><p>The menus show the other shortcuts.</p>");
}

void Commands::fillRecentMenu(QMenu& menu)
{
    menu.clear();
    for (const RecentSources& entry : recentSources()) {
        menu.addAction(plainEntry(entry.title), this, [this, entry] { m_window.open({.sources = entry.sources}); })
            ->setStatusTip(entry.place);
    }
    const bool any = !menu.isEmpty();
    menu.addSeparator();
    menu.addAction("Clear the list", this,
                   [this] {
                       forgetSources();
                       m_window.startPage().refreshRecent();
                   })
        ->setEnabled(any);
}

} // namespace lanemap::ui
