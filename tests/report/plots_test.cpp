// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "report/export/export.h"
#include "report/inspector.h"
#include "report/plots/result_table.h"
#include "report/results.h"
#include "report/shown_route.h"
#include "support/machines.h"
#include "support/suite.h"

#include <pugixml.hpp>

using namespace lanemap;

class PlotsTest : public QObject {
    Q_OBJECT

    Snapshot m_cube = test::checkedExample("dgx-1", {{"gpu0-gpu4", "50%"}});

    /// Host copies to each GPU, of which GPU2's reach half.
    static Snapshot sweptOver(int gpus)
    {
        Snapshot snapshot = loadExample("dgx-a100").snapshot;
        for (int gpu = 0; gpu < gpus; ++gpu) {
            for (const auto& [size, share] :
                 {std::pair(kibibytes(4), 0.01), {mebibytes(1), 0.7}, {mebibytes(256), 1.0}}) {
                Measurement point = resultOf({.from = nearestNuma(snapshot.machine, gpuId(gpu)),
                                              .to = gpuId(gpu),
                                              .bytes = size,
                                              .sweep = true});
                point.rate = Rate::fromGbPerSecond(share * (gpu == 2 ? 12.5 : 25));
                snapshot.add(point);
            }
        }
        diagnose(snapshot);
        return snapshot;
    }

    static std::string valueOf(const Inspection& inspection, std::string_view label)
    {
        const auto row = std::ranges::find(inspection.rows, label, &InspectorRow::label);
        return row == inspection.rows.end() ? "" : row->value;
    }

private slots:
    void aHalvedDoubleLinkDoesNotLookLikeASingleOne()
    {
        const HeatmapKey key = measuredHeatmaps(m_cube).front();
        const Heatmap map = buildHeatmap(m_cube, key);
        const HeatmapCell& halved = map.at(0, 4);
        const HeatmapCell& single = map.at(0, 1);
        QVERIFY(std::abs(*halved.value - *single.value) < 1);
        QVERIFY(std::abs(*halved.level / *single.level - 0.5) < 0.05);
        QVERIFY(std::abs(*map.at(0, 3).level - *single.level) < 0.05);
        VERIFY_CONTAINS(heatmapSvg(map), toString(heatColour(*halved.level)));

        const auto states = surveyHeatmaps(m_cube);
        QCOMPARE(states.at(key).flagged, Severity::Fault);
        QVERIFY(std::abs(*states.at(key).leastShare - 0.5) < 0.03);
        QCOMPARE(std::ranges::count_if(states, [](const auto& entry) { return entry.second.flagged.has_value(); }), 1);
    }

    void theTableHasEveryResultWorstFirst()
    {
        Snapshot snapshot = m_cube;
        snapshot.add(resultOf({.test = TestKind::DeviceToHost, .from = gpuId(7), .to = numaId(0)}, Status::Timeout));
        const std::vector<ResultRow> rows = listResults(snapshot);
        QCOMPARE(rows.size(), snapshot.measurements.size());
        QCOMPARE(join({rows[0].from, rows[0].to, rows[0].figure}, " "), "GPU7 NUMA 0 timeout");
        QCOMPARE(std::min(rows[1].from, rows[1].to) + std::max(rows[1].from, rows[1].to), "GPU0GPU4");
        QVERIFY(rows[1].flagged && rows[2].flagged && !rows.back().flagged);
        QVERIFY(std::ranges::is_sorted(rows.begin() + 1, rows.end(), {},
                                       [](const ResultRow& row) { return row.share.value_or(9); }));

        const std::vector<ResultRow> sweeps = listResults(sweptOver(3));
        QCOMPARE(sweeps.size(), 3U);
        QCOMPARE(sweeps.front().figure, "12.5 GB/s");
    }

    void aSweepShowsHalfAsHalf()
    {
        pugi::xml_document svg;
        QVERIFY(svg.load_string(sweepSvg(buildSweepPlots(sweptOver(3)).at(0)).c_str()));
        const double zero = svg.select_node("//text[.='0']").node().attribute("y").as_double() - 4;
        const auto heightOf
            = [&](const char* curve) { return zero - svg.select_node(curve).node().attribute("cy").as_double(); };
        QVERIFY(std::abs(heightOf("//g[@class='c2']/circle[3]") / heightOf("//g[@class='c0']/circle[3]") - 0.5) < 0.01);
    }

    void aCliffAtASmallSizeStaysVisible()
    {
        for (const int gpus : {2, 3}) {
            SweepPlot plot = buildSweepPlots(sweptOver(gpus)).at(0);
            plot.curves[0].points[0].cliff = true;
            dressSweepPlot(plot);
            // With three, GPU2's half rate matters more.
            QCOMPARE(plot.logarithmic, gpus == 2);
        }
    }

    void amongManyCurvesOnlyOutliersAreNamed()
    {
        const SweepPlot plot = buildSweepPlots(sweptOver(8)).at(0);
        for (const SweepCurve& curve : plot.curves) {
            QCOMPARE(curve.outlier, curve.test.to == gpuId(2));
            QCOMPARE(curve.colour.has_value(), curve.outlier);
        }
        QCOMPARE(plot.others, "7 others");
        VERIFY_CONTAINS(sweepSvg(plot), "at most 12.5 GB/s, 50% of expected");
    }

    void pathsCountLinksAndHops()
    {
        const PathMatrix matrix = buildPathMatrix(loadExample("mi250x").snapshot.machine);
        QCOMPARE(join({matrix.textAt(0, 1), matrix.textAt(0, 6), matrix.textAt(0, 2), matrix.textAt(0, 3)}, " "),
                 "XGMI×4 XGMI×2 XGMI×1 2 hops");
        QCOMPARE(matrix.descriptionAt(0, 3), "GPU0 to GPU3: over xGMI, forwarded by 1 other GPU");
        QVERIFY(matrix.levelAt(0, 3) < matrix.levelAt(0, 2));
    }

    void theInspectorsRangeAgreesWithTheVerdict()
    {
        const MeasurementFlags flags = flagMeasurements(m_cube);
        std::size_t judged = 0;
        for (const Measurement& result : m_cube.measurements) {
            const std::string range = valueOf(inspectRoute(m_cube, result, &result), "Healthy range");
            if (range.empty())
                continue;
            ++judged;
            QCOMPARE(result.rate->gbPerSecond() < parseDouble(splitWords(range).front()), flags.contains(result.id));
        }
        QVERIFY(judged > 16);
        const Inspection link = inspect(m_cube, resolveLink(m_cube.machine, "gpu0-gpu4"));
        QVERIFY(valueOf(link, "Standing").starts_with("faulty"));
        VERIFY_CONTAINS(valueOf(link, "Carried"), "GPU to GPU");
        VERIFY_CONTAINS(valueOf(link, "Healthy range"), "or more");
    }
};

LANEMAP_SUITE(PlotsTest)
#include "plots_test.moc"
