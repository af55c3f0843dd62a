// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/heatmap.h"
#include "ui/plots/plot_page.h"

namespace lanemap::ui {

class GridPlot;

/// One test's results, for every pair of ends.
class HeatmapPage : public PlotPage {
    Q_OBJECT

public:
    HeatmapPage(Session& session, Selection& selection);

    const Heatmap& heatmap() const { return m_map; }
    /// Turns to the heatmap on which this test's result will appear.
    void showTest(const TestCase& test);
    /// Turns to the heatmap with the cells of the gravest alarm. False if no alarm rests on a result.
    bool showAlarm();

protected:
    Figure figure(const Snapshot& snapshot, Palette palette) override;
    void refresh() override;
    void followSelection() override;

private:
    /// The first three colour by share of the expected rate, where one is known.
    enum class Scale { Absolute, Gigabits, Share, ByRate, Ratio };

    void offerScales(const HeatmapKey* key);
    void offerKeys();
    HeatmapKey keyOf(const TestCase& test, const Measurement* result) const;
    Heatmap build(const Snapshot& snapshot, const HeatmapKey& key) const;
    std::optional<std::size_t> selectedCell() const;

    GridPlot* m_plot;
    QComboBox* m_keyChooser;
    QComboBox* m_scaleChooser;
    std::vector<HeatmapKey> m_keys;
    std::optional<HeatmapKey> m_wanted; ///< without, the most telling one is shown
    std::vector<Scale> m_scales;        ///< those in the chooser
    Scale m_scale = Scale::Absolute;
    Heatmap m_map;
};

} // namespace lanemap::ui
