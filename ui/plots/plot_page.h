// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/palette.h"
#include "ui/base/picture.h"
#include "ui/session/selection.h"

#include <QWidget>

class QComboBox;
class QHBoxLayout;
class QLabel;
class QStackedLayout;

namespace lanemap::ui {

/// One tab of the plots: a plot, or the reason for having none.
class PlotPage : public QWidget {
    Q_OBJECT

public:
    /// What the page shows, but of this snapshot, which is the open one or its anonymized copy. Nothing if empty.
    std::optional<Figure> exported(const Snapshot& snapshot, Palette palette);

protected:
    PlotPage(Session& session, Selection& selection);

    void setPlot(QWidget* plot);
    /// Inside scroll bars, for when it has too many cells to fit.
    void setScrollingPlot(QWidget* plot);
    QComboBox* addChooser(const QString& name);
    /// Empty shows the plot.
    void explainAbsence(const QString& why);

    /// Reads the session anew. Called only while the page can be seen.
    virtual void refresh() = 0;
    virtual void followSelection() = 0;
    virtual Figure figure(const Snapshot& snapshot, Palette palette) = 0;
    void showEvent(QShowEvent* event) override;

    Session& m_session;
    Selection& m_selection;

private:
    QWidget* m_controls;
    QStackedLayout* m_stack;
    QLabel* m_absence;
};

} // namespace lanemap::ui
