// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/selection.h"

#include <QWidget>

class QStackedWidget;

namespace lanemap::ui {

class DeviceTree;
class DiagramView;
class DockArea;
class InspectorPanel;
class NetworkSelection;
class NetworkView;
class PlotsPanel;
class SourcePanel;
enum class Panel;

/// One machine or network: its verdict, its diagram or map, and the panels docked around that.
class Explorer : public QWidget {
    Q_OBJECT

public:
    Explorer(Session& session, Selection& selection);

    DiagramView& diagramView() const { return *m_diagram; }
    NetworkView& networkView() const { return *m_map; }
    NetworkSelection& networkSelection() const { return *m_network; }
    PlotsPanel& plots() const { return *m_plots; }
    DockArea& dockArea() const { return *m_dockArea; }

    /// Brings the panel to the front, and gives it the keyboard.
    void reveal(Panel panel);
    /// Selects the devices that match, and lists only them. Returns how many there are. In the map, it finds switches,
    /// hosts and cables.
    std::size_t search(const QString& text);
    // Of the diagram or the map, whichever is shown.
    void zoomBy(double factor);
    void fit();

private:
    /// Whether the session has gone from the map to a machine, or back, and the view has yet to follow.
    bool isTurning() const;
    void arrange();
    void inspectNetwork();

    Session& m_session;
    Selection& m_selection;
    DockArea* m_dockArea = nullptr;
    NetworkSelection* m_network; ///< first, so that it is up to date for the panels
    QStackedWidget* m_stages;
    NetworkView* m_map;
    InspectorPanel* m_inspector;
    DiagramView* m_diagram;
    PlotsPanel* m_plots;
    DeviceTree* m_tree;
    SourcePanel* m_source;
    QWidget* m_testBar;
    bool m_rewired = false;
};

} // namespace lanemap::ui
