// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QAction>

#include <functional>
#include <vector>

class QLineEdit;
class QMenu;
class QToolBar;

namespace lanemap::ui {

class MainWindow;
class WorkProgress;

/// Every action of the window: its menus, tool bar, status bar and shortcuts, and the diagram's context menu.
class Commands : public QObject {
    Q_OBJECT

public:
    explicit Commands(MainWindow& window);

private:
    /// When an action can be used.
    enum class Needs {
        Nothing,
        OpenMachine,
        ShownMachine,
        Diagram, ///< of a machine, rather than a network's map
        MeasurableMachine,
        WatchableMachine,
        RecordableMachine,
        RunningWatch,
        Traffic,
        Plan,
        Work,
        WayBack,
        ClosablePage,
        Addition,
        Fabric
    };

    QAction* add(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs, std::function<void()> act);
    /// `isOn` says how it stands for the machine that is shown.
    QAction* addSwitch(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                       std::function<bool()> isOn, std::function<void(bool)> act);
    void addToToolBar(QAction* action, const QString& label, const QIcon& icon);

    void makeOpeningActions(QMenu& file);
    void makeSavingActions(QMenu& file);
    void makeEditMenu();
    void makeTestMenu();
    void makeWatchMenu();
    void makeViewMenu();
    void makeDiagramActions(QMenu& view);
    void makeSchemeMenu(QMenu& view);
    void makeHelpMenu();
    void makeSearchField();
    void fillRecentMenu(QMenu& menu);
    void showDiagramMenu(QPoint position);
    void addCableActions(QMenu& menu);
    void showShortcuts();

    /// Empty if it can be used.
    QString whyNot(Needs needs) const;
    void refresh();

    MainWindow& m_window;
    QToolBar* m_toolBar;
    QLineEdit* m_search;
    std::vector<std::pair<QAction*, Needs>> m_actions;
    QAction* m_run = nullptr;
    QAction* m_back = nullptr;
    QAction* m_undo = nullptr;
    WorkProgress* m_progress = nullptr;
    std::vector<std::pair<QAction*, std::function<bool()>>> m_switches;
    QList<QAction*> m_diagramActions;
};

} // namespace lanemap::ui
