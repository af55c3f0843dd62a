// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/examples.h"
#include "support/suite.h"
#include "ui/watch/traffic_plot.h"

#include <cmath>

using namespace lanemap;
using ui::TrafficHistory;

/// What the window keeps of a watch, and the curves that it makes of it.
class TimelineTest : public QObject {
    Q_OBJECT

    Machine m_machine = loadExample("pcie-box").snapshot.machine;

    /// A second in which GPU n takes in rates[n], over a link that can carry 20.
    static TrafficFrame second(int end, const std::vector<std::optional<double>>& rates)
    {
        TrafficFrame frame{.end = Seconds(end), .length = Seconds(1)};
        int gpu = -1;
        for (const std::optional<double> rate : rates) {
            const NodeId id = gpuId(++gpu);
            if (rate)
                frame.traffic.push_back({.link = unlistedLinkId(LinkKind::Pcie, id, hostEnd, {}),
                                         .from = hostEnd,
                                         .to = id,
                                         .device = id,
                                         .rate = Rate::fromGbPerSecond(*rate),
                                         .certain = Rate::fromGbPerSecond(gpu == 2 ? 0 : *rate),
                                         .capacity = Rate::fromGbPerSecond(20),
                                         .sampled = gpu == 1});
        }
        return frame;
    }

    ui::TrafficPlot plotOf(const TrafficHistory& history, bool asShare) const
    {
        std::vector<ui::LaneBundle> bundles;
        for (const LinkTraffic& lane : history.lanes())
            bundles.push_back({.device = lane.device, .inward = {bundles.size()}});
        return ui::plotTraffic(m_machine, history.lanes(), history.whole(), bundles, asShare);
    }

private slots:
    void aDayIsKeptInBoundedRoomWithItsSumIntact()
    {
        constexpr int day = 86'400;
        TrafficHistory history;
        for (int end = 1; end <= day; ++end)
            history.add(second(end, {end % 4 == 0 ? 16 : 0}));
        QCOMPARE(history.recent().size(), TrafficHistory::mostMoments);
        QVERIFY(history.whole().size() <= TrafficHistory::mostMoments);
        double seconds = 0;
        double gigabytes = 0;
        for (const TrafficHistory::Moment& moment : history.whole()) {
            seconds += moment.frame.length.count();
            gigabytes += moment.readingOf(0)->rate * moment.frame.length.count();
        }
        QCOMPARE(seconds, day);
        QVERIFY(std::abs(gigabytes / (4 * day) - 1) < 1e-3);
        // The latest moments are as they came, and the earlier ones means.
        QCOMPARE(history.frameAt(Seconds(day - 4)).traffic.at(0).rate.gbPerSecond(), 16);
        QVERIFY(std::abs(history.frameAt(Seconds(4)).traffic.at(0).rate.gbPerSecond() - 4) < 0.01);
    }

    void silenceIsAGapAndLowersNoMean()
    {
        TrafficHistory history;
        history.add(second(1, {10, 5}));
        history.add(second(2, {std::nullopt, 0}));
        const ui::TrafficPlot plot = plotOf(history, true);
        QCOMPARE(plot.curves.at(0).inward, (ui::TrafficSeries{50, std::nullopt}));
        QCOMPARE(plot.curves.at(1).inward, (ui::TrafficSeries{25, 0}));
        QCOMPARE(plot.curves.at(1).label, "GPU1 PCIe (sampled)");
        VERIFY_CONTAINS(ui::trafficPlotCsv(plotOf(history, false)), "2.000,,,0.000,");

        for (int end = 3; !history.isLong(); ++end)
            history.add(second(end, {0, 0}));
        QCOMPARE(history.frameAt(Seconds(1)).traffic.at(0).rate.gbPerSecond(), 10);
        QCOMPARE(history.frameAt(Seconds(1)).traffic.at(1).rate.gbPerSecond(), 2.5);
    }

    void manyDevicesBecomeTheirMean()
    {
        TrafficHistory history;
        history.add(second(1, {8, 8, 8, 8, 4, 4, 4, 4}));
        history.add(second(2, {8, 8, 8, 8}));
        const ui::TrafficPlot plot = plotOf(history, false);
        QCOMPARE(plot.curves.size(), 1U);
        QCOMPARE(plot.curves.front().label, "PCIe, mean of 8 GPUs (at most, sampled)");
        QCOMPARE(plot.curves.front().inward, (ui::TrafficSeries{6, 8}));
    }
};

LANEMAP_SUITE(TimelineTest)
#include "timeline_test.moc"
