// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/network/network_selection.h"
#include "ui/panels/finding_card.h"
#include "ui/session/selection.h"

#include <QScrollArea>

namespace lanemap::ui {

/// The findings, gravest first; what changed, in a comparison; what could not be checked; and what was read.
class FindingsPanel : public QScrollArea {
    Q_OBJECT

public:
    /// While the map is shown, the findings are those of the network and all its machines.
    FindingsPanel(Session& session, Selection& selection, NetworkSelection& network);

private:
    struct Entry {
        std::string heading; ///< shown above the first entry that has it
        FindingCard::Content content;
        std::optional<Finding> finding;
        std::vector<NodeId> devices;
        LinkId link;
        MeasurementId measurement;
        Source source;

        bool operator==(const Entry&) const = default;
    };

    /// Null unless the map is shown.
    const NetworkOutline* shownNetwork() const;
    std::vector<Entry> gather() const;
    void gatherFindings(std::vector<Entry>& entries) const;
    void refresh();
    void choose(std::size_t index);
    void open(std::optional<std::size_t> index);
    void followSelection();

    Session& m_session;
    Selection& m_selection;
    NetworkSelection& m_network;
    std::vector<Entry> m_entries;
    std::vector<FindingCard*> m_cards; ///< one for each entry
};

} // namespace lanemap::ui
