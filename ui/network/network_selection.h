// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/outline.h"
#include "ui/session/selection.h"

namespace lanemap::ui {

/// What the user has chosen between the machines. It lasts while they visit a host.
class NetworkSelection : public QObject {
    Q_OBJECT

public:
    /// Lines are cited through the machine's selection.
    NetworkSelection(Session& session, Selection& selection, QObject* parent);

    /// Null if there is nothing to draw.
    const NetworkOutline* outline() const { return m_outline.get(); }
    const NetworkItems& items() const { return m_items; }
    /// What was last found or asked for, which no fold may hide.
    const NetworkItems& shown() const { return m_shown; }
    /// The selected finding; or the gravest one about the first item.
    const Finding* finding() const;
    /// The one host that is selected, or at the end of the one cable; otherwise null.
    const OutlinedHost* host() const;

    void clear();
    /// Of what is in sight already.
    void select(NetworkItems items);
    /// The same, and takes them out of their folds.
    void show(NetworkItems items);
    void selectFinding(const Finding& finding);
    /// Goes round the faults and warnings.
    void selectNextAlarm();
    /// Shows what matches, and returns how much that is.
    std::size_t search(const QString& text);
    /// Turns to the diagram of host(), unless it is only named.
    void enterHost();

signals:
    /// The outline is another, or none. changed() follows.
    void rebuilt();
    void changed();
    /// After changed(), where the items may be out of sight.
    void revealed();

private:
    void rebuild();

    Session& m_session;
    Selection& m_selection;
    std::shared_ptr<const Cluster> m_cluster; ///< with the outline's network, tells whether it is up to date
    std::unique_ptr<const NetworkOutline> m_outline;
    NetworkItems m_items;
    NetworkItems m_shown;
    const Finding* m_finding = nullptr; ///< of the outline
};

} // namespace lanemap::ui
