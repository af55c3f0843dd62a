// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QMainWindow>

#include <array>
#include <functional>
#include <map>
#include <optional>

namespace lanemap::ui {

enum class Panel { Findings, Plots, Inspector, Devices, Source };
inline constexpr std::array allPanels{Panel::Findings, Panel::Plots, Panel::Inspector, Panel::Devices, Panel::Source};
QString titleOf(Panel panel);
/// Whether it has something to say of a network too.
bool servesNetwork(Panel panel);

/// The diagram with the panels around it. They go wherever leaves the diagram most detail, until the user arranges
/// them; from then on they stay, and are remembered. The source is closed until it is asked for.
class DockArea : public QMainWindow {
    Q_OBJECT

public:
    struct Content {
        QWidget* body = nullptr;
        QWidget* header = nullptr; ///< stands in the title bar, instead of the title
    };
    /// How well the diagram would read in a centre of this size: the more, the better.
    using Merit = std::function<double(QSize)>;

    DockArea(QWidget* centre, const std::map<Panel, Content>& panels);

    QDockWidget& dock(Panel panel) const { return *m_docks.at(panel); }
    /// Opens it if need be, and brings it to the front.
    void showPanel(Panel panel);
    /// Empty if there is nothing to draw.
    void setDiagram(Merit merit);
    /// Beside a network's map stand only the findings, the inspector and the source. The others come back afterwards.
    void setNetwork(bool shown);
    /// Forgets the user's arrangement.
    void reset();
    void remember() const;

protected:
    bool event(QEvent* event) override;

private:
    enum class Arrangement { Column, LowColumn, Row, NoDiagram, Network };

    QWidget* makeTitle(QDockWidget& dock, QWidget* header);
    int columnWidth() const;
    int rowHeight() const;
    Arrangement bestArrangement() const;
    void adapt();
    void arrange(Arrangement arrangement);
    void sizeSource();

    std::map<Panel, QDockWidget*> m_docks;
    Merit m_merit;
    std::optional<Arrangement> m_arrangement;
    bool m_byUser = false;
    /// While a network is shown: how the user had arranged the panels before, or empty if they had not.
    std::optional<QByteArray> m_beforeNetwork;
};

} // namespace lanemap::ui
