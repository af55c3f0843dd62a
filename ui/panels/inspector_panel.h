// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/inspector.h"
#include "ui/session/selection.h"

#include <QTreeWidget>

#include <map>
#include <optional>

namespace lanemap::ui {

/// The facts of whatever is selected, and where each came from.
class InspectorPanel : public QTreeWidget {
    Q_OBJECT

public:
    InspectorPanel(Session& session, Selection& selection);

    /// For a view with a selection of its own. Nothing goes back to the machine's.
    void showInstead(std::optional<std::vector<Inspection>> sections);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    std::vector<Inspection> gather() const;
    void refresh();
    void fitColumns();
    void copySelectedRows() const;

    Session& m_session;
    Selection& m_selection;
    std::optional<std::vector<Inspection>> m_instead;
    std::map<const QTreeWidgetItem*, Source> m_origins; ///< of the rows whose line can be shown
    QString m_shown;                                    ///< all of the text, to tell when nothing has changed
};

} // namespace lanemap::ui
