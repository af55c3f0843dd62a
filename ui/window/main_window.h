// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/selection.h"
#include "ui/window/export_choices.h"

#include <QMainWindow>

class QMimeData;
class QStackedWidget;

namespace lanemap::ui {

class Explorer;
class Exporter;
class FleetPage;
class MachineTab;
class MessageStrip;
class PlaceBar;
class StartPage;

/// Turns between the start page, a fleet and the open machines, and sees that no work is lost on the way.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    enum class Page { Start, Machine, Fleet };

    /// The options apply to every machine that is opened.
    explicit MainWindow(OpenOptions options = {});
    ~MainWindow() override;

    // Of the machine that is shown, or was last. With none, they belong to a session that is not open.
    Session& session();
    Selection& selection();
    Explorer& explorer() const;
    Exporter& exporter() const;

    StartPage& startPage() const { return *m_start; }
    FleetPage& fleetPage() const { return *m_fleet; }
    PlaceBar& placeBar() const { return *m_places; }
    ExportChoices& exportChoices() { return m_exportChoices; }
    /// The one whose work the status bar shows, and Cancel stops.
    Worker& worker();

    Page page() const;
    void turnTo(Page page);
    /// "dgx-1", "the fleet", "the network"; empty if goBack() has nowhere to go.
    QString wayBack() const;
    void goBack();

    /// In a new tab, unless one has these very sources and nothing to lose.
    void open(Opening opening);
    /// Asks first, if work would be lost.
    void closePage();

    enum class Intent { Open, Add, Ask };
    /// Takes the files or the text of a paste or a drop.
    void receive(const QMimeData* offered, Intent intent);

signals:
    void pageChanged();
    /// The page, or its work, snapshot or selection.
    void stateChanged();
    void diagramMenuRequested(QPoint globalPosition);

protected:
    void closeEvent(QCloseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    MachineTab* makeTab();
    MachineTab* tabFor(const Opening& opening);
    void visit(QWidget* page);
    void requestClosing(QWidget* page);
    void remove(QWidget* page);
    bool isInsideHost() const;
    QWidget* pageBehind() const;
    QString titleOf(const QWidget* page) const;
    void whenNothingIsLost(std::vector<MachineTab*> tabs, const std::function<void()>& proceed);
    void offerInstallation(const QString& problem, Opening opening);
    std::string nameForPaste();
    void report(const QString& problem);
    void say(const QString& news);
    void refresh();

    OpenOptions m_options;
    ExportChoices m_exportChoices;
    Worker m_fleetWorker;
    PlaceBar* m_places;
    MessageStrip* m_message;
    QStackedWidget* m_pages;
    StartPage* m_start;
    FleetPage* m_fleet;
    std::vector<MachineTab*> m_tabs;
    MachineTab* m_current = nullptr; ///< one of those, or a blank one while there are none
    std::vector<QWidget*> m_visited; ///< the pages that are open, the latest last
    int m_pastes = 0;
    bool m_mayClose = false;
};

} // namespace lanemap::ui
