// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/events/timeline.h"
#include "ui/plots/plot_page.h"

#include <vector>

class QListWidget;

namespace lanemap::ui {

/// What the logs say happened, as a timeline, oldest first. An entry selects its device, and shows its line.
class EventsPage : public PlotPage {
    Q_OBJECT

public:
    EventsPage(Session& session, Selection& selection);

protected:
    Figure figure(const Snapshot& snapshot, Palette palette) override;
    void refresh() override;
    void followSelection() override;

private:
    void choose(int row);

    QListWidget* m_list;
    std::vector<TimelineEntry> m_entries;
    bool m_syncing = false;
};

} // namespace lanemap::ui
