// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/selection.h"

#include <QWidget>

namespace lanemap::ui {

class DeviceTree;
class DiagramView;
class DockArea;
class PlotsPanel;
class SourcePanel;
enum class Panel;

/// One machine: its verdict, its diagram, and the panels docked around that.
class Explorer : public QWidget {
    Q_OBJECT

public:
    Explorer(Session& session, Selection& selection);

    DiagramView& diagramView() const { return *m_diagram; }
    PlotsPanel& plots() const { return *m_plots; }
    DockArea& dockArea() const { return *m_dockArea; }

    /// Brings the panel to the front, and gives it the keyboard.
    void reveal(Panel panel);
    /// Selects the devices that match, and lists only them. Returns how many there are.
    std::size_t search(const QString& text);

private:
    void arrange();

    Session& m_session;
    Selection& m_selection;
    DockArea* m_dockArea = nullptr;
    DiagramView* m_diagram;
    PlotsPanel* m_plots;
    DeviceTree* m_tree;
    SourcePanel* m_source;
    QWidget* m_testBar;
    bool m_rewired = false;
};

} // namespace lanemap::ui
