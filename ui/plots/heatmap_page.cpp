// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/heatmap_page.h"

#include "hardware/expected_rate.h"
#include "report/export/export.h"
#include "report/results.h"
#include "report/wording.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/plots/grid_plot.h"
#include "ui/session/comparison.h"

#include <QComboBox>

namespace lanemap::ui {
namespace {

Heatmap inGigabits(Heatmap map)
{
    map.unit = "Gb/s";
    map.scaleTop = Rate::fromGbPerSecond(map.scaleTop).gigabits();
    for (HeatmapCell& cell : map.cells) {
        if (cell.value) {
            cell.value = Rate::fromGbPerSecond(*cell.value).gigabits();
            cell.text = (cell.predicted ? "~" : "") + formatFigure(*cell.value);
        }
    }
    return map;
}

Heatmap colouredByRate(Heatmap map)
{
    map.byShare = false;
    for (HeatmapCell& cell : map.cells)
        cell.level = cell.value && !cell.offScale ? std::optional(*cell.value / map.scaleTop) : std::nullopt;
    return map;
}

Grid gridOf(const Heatmap& map, bool asShare)
{
    const bool coloured = (map.byShare || !asShare)
        && std::ranges::any_of(map.cells, [](const HeatmapCell& cell) { return cell.level.has_value(); });
    Grid grid{.rows = map.rows,
              .columns = map.columns,
              .rowTitle = qs(map.rowTitle),
              .columnTitle = qs(joinPresent({map.columnTitle, map.origin.empty() ? "" : "(" + map.origin + ")"}, "  ")),
              .scaleUnit = !coloured ? ""
                  : map.byShare      ? "% of expected"
                                     : qs(map.unit),
              .scaleTop = map.byShare ? 100 * shareScaleTop : map.scaleTop};
    for (const HeatmapCell& cell : map.cells) {
        grid.cells.push_back({.state = cell.state,
                              .level = coloured ? cell.level : std::nullopt,
                              .flagged = cell.flagged,
                              .text = qs(asShare ? cell.shareText : cell.text),
                              .description = qs(cell.description)});
    }
    return grid;
}

} // namespace

HeatmapPage::HeatmapPage(Session& session, Selection& selection)
    : PlotPage(session, selection),
      m_plot(new GridPlot("Heatmap")),
      m_keyChooser(addChooser("Test shown")),
      m_scaleChooser(addChooser("Scale"))
{
    setScrollingPlot(m_plot);
    m_scaleChooser->setMinimumWidth(0); // so that the longer one gives way
    connect(m_keyChooser, &QComboBox::currentIndexChanged, this, [this](int index) {
        m_wanted = m_keys.at(static_cast<std::size_t>(index));
        refresh();
    });
    connect(m_scaleChooser, &QComboBox::currentIndexChanged, this, [this](int index) {
        m_scale = m_scales.at(static_cast<std::size_t>(index));
        refresh();
    });
    connect(m_plot, &GridPlot::cellChosen, this, [this](std::size_t index) {
        const HeatmapCell cell = m_map.cells.at(index);
        m_wanted = m_map.key;
        m_selection.selectTest(cell.test, cell.measurement);
    });
    connect(m_plot, &GridPlot::cellActivated, &selection, &Selection::run);
    connect(&session, &Session::opened, this, [this] { m_wanted.reset(); });
    connect(&session, &Session::added, this, [this] { m_wanted.reset(); });
    connect(&session, &Session::compared, this, [this] { m_scale = Scale::Ratio; });
}

void HeatmapPage::showTest(const TestCase& test)
{
    m_wanted = heatmapKeyOf(m_session.machine(), test);
    refresh();
}

bool HeatmapPage::showAlarm()
{
    const Snapshot& snapshot = m_session.snapshot();
    for (const Finding& finding : snapshot.findings) {
        const Measurement* result = isAlarm(finding) && !finding.measurements.empty()
            ? snapshot.findMeasurement(finding.measurements.front())
            : nullptr;
        if (!result)
            continue;
        m_keys = possibleHeatmaps(snapshot);
        if (const HeatmapKey key = keyOf(*result, result); has(m_keys, key)) {
            m_wanted = key;
            refresh();
            return true;
        }
    }
    return false;
}

HeatmapKey HeatmapPage::keyOf(const TestCase& test, const Measurement* result) const
{
    HeatmapKey key = heatmapKeyOf(m_session.machine(), test, result ? result->run : "");
    if (!has(m_keys, key))
        key.run = allRuns;
    return key;
}

Heatmap HeatmapPage::build(const Snapshot& snapshot, const HeatmapKey& key) const
{
    Heatmap map = buildHeatmap(snapshot, key);
    switch (m_scale) {
    case Scale::Gigabits:
        return inGigabits(std::move(map));
    case Scale::ByRate:
        return colouredByRate(std::move(map));
    case Scale::Ratio:
        return ratioHeatmap(std::move(map), *m_session.diff());
    case Scale::Absolute:
    case Scale::Share:
        break;
    }
    return map;
}

void HeatmapPage::offerScales(const HeatmapKey* key)
{
    QStringList titles;
    m_scales.clear();
    const auto offer = [&](bool applies, Scale scale, const char* title) {
        if (applies) {
            m_scales.push_back(scale);
            titles.append(title);
        }
    };
    const bool ofRates = key && key->test != TestKind::Latency && !key->roundTrip;
    offer(key != nullptr, Scale::Absolute, ofRates ? "GB/s" : "µs");
    offer(ofRates && (isRdma(key->test) || key->test == TestKind::Mpi), Scale::Gigabits, "Gb/s");
    offer(ofRates, Scale::Share, "% of expected");
    offer(ofRates, Scale::ByRate, "GB/s by rate");
    offer(ofRates && m_session.diff(), Scale::Ratio, "Now ÷ before");
    if (!has(m_scales, m_scale))
        m_scale = Scale::Absolute;
    fillChooser(*m_scaleChooser, titles, static_cast<int>(std::ranges::find(m_scales, m_scale) - m_scales.begin()));
}

Figure HeatmapPage::figure(const Snapshot& snapshot, Palette palette)
{
    // By position, since anonymizing may change the name of a run.
    const std::vector<HeatmapKey> keys = possibleHeatmaps(snapshot);
    const auto index = static_cast<std::size_t>(m_keyChooser->currentIndex());
    const Heatmap map = build(snapshot, has(keys, m_map.key) || index >= keys.size() ? m_map.key : keys[index]);
    const bool asShare = m_scale == Scale::Share;
    return {heatmapSvg(map, palette, asShare), heatmapCsv(map, asShare)};
}

/// Each is marked as faulty, normal, not judged or empty.
void HeatmapPage::offerKeys()
{
    const auto states = surveyHeatmaps(m_session.snapshot());
    QStringList titles;
    for (const HeatmapKey& key : m_keys)
        titles.append(qs(heatmapTitle(key)) + (states.contains(key) ? "" : " (empty)"));
    fillChooser(*m_keyChooser, titles, static_cast<int>(std::ranges::find(m_keys, m_map.key) - m_keys.begin()));
    int index = 0;
    for (const HeatmapKey& key : m_keys) {
        const auto found = states.find(key);
        const HeatmapState state = found == states.end() ? HeatmapState() : found->second;
        const bool normal = state.leastShare >= healthyShare && !m_session.isMeasuring();
        m_keyChooser->setItemIcon(index++,
                                  state.flagged ? icon(*state.flagged)
                                      : normal
                                      ? icon(Verdict::Ok)
                                      : icon(state.results > 0 ? Glyph::Partial : Glyph::Empty, Ink::MutedText));
    }
}

void HeatmapPage::refresh()
{
    m_keys = possibleHeatmaps(m_session.snapshot());
    if (m_wanted && !has(m_keys, *m_wanted))
        m_keys.push_back(*m_wanted);
    const HeatmapKey* shown = m_wanted ? &*m_wanted : m_keys.empty() ? nullptr : &m_keys.front();
    offerScales(shown);
    m_map = shown ? build(m_session.snapshot(), *shown) : Heatmap();

    offerKeys();
    m_plot->setGrid(gridOf(m_map, m_scale == Scale::Share));
    m_plot->setMarks(selectedCell(), m_selection.devices());
    explainAbsence(m_keys.empty() ? "No rates yet. Add the output of nvbandwidth, p2pBandwidthLatencyTest, perftest or "
                                    "another benchmark with File ▸ Add."
                       : m_map.cells.empty() ? "No results yet."
                                             : "");
}

void HeatmapPage::followSelection()
{
    const Snapshot& snapshot = m_session.snapshot();
    const Finding* finding = m_selection.kind() == Selection::Kind::Finding ? m_selection.finding() : nullptr;
    const Measurement* result = finding && !finding->measurements.empty()
        ? snapshot.findMeasurement(finding->measurements.front())
        : m_selection.result();
    const TestCase* test = result ? result : m_selection.test() ? &*m_selection.test() : nullptr;
    // A cell of this very heatmap never turns it, though the diagonal's tests have a heatmap of their own.
    if (test && !selectedCell()
        && m_selection.devices().size() > (m_selection.kind() == Selection::Kind::Devices ? 1U : 0U)) {
        const HeatmapKey key = keyOf(*test, result);
        if (key != m_map.key && has(m_keys, key)) {
            m_wanted = key;
            return refresh();
        }
    }
    m_plot->setMarks(selectedCell(), m_selection.devices());
}

std::optional<std::size_t> HeatmapPage::selectedCell() const
{
    if (!m_selection.test())
        return std::nullopt;
    const Measurement* result = m_selection.result();
    auto found = result ? std::ranges::find(m_map.cells, result->id, &HeatmapCell::measurement) : m_map.cells.end();
    if (found == m_map.cells.end() && !result) {
        found = std::ranges::find_if(m_map.cells, [&](const HeatmapCell& cell) {
            return cell.state != CellState::Blank && isSameCell(cell.test, *m_selection.test());
        });
    }
    return found == m_map.cells.end() ? std::nullopt
                                      : std::optional(static_cast<std::size_t>(found - m_map.cells.begin()));
}

} // namespace lanemap::ui
