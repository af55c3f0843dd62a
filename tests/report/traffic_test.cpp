// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/watch_summary.h"
#include "report/diagram/traffic_layer.h"
#include "report/export/export.h"
#include "report/flaws.h"
#include "support/machines.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <algorithm>

using namespace lanemap;

/// Traffic on the diagram.
class TrafficPictureTest : public QObject {
    Q_OBJECT

    Snapshot m_dgx = loadExample("dgx-a100").snapshot;

    static LinkTraffic flow(const Link& link, bool forward, double rate, double capacity = 25)
    {
        return {.link = link.id,
                .kind = link.kind,
                .from = forward ? link.a : link.b,
                .to = forward ? link.b : link.a,
                .device = link.b,
                .rate = Rate::fromGbPerSecond(rate),
                .certain = Rate::fromGbPerSecond(rate),
                .capacity = Rate::fromGbPerSecond(capacity)};
    }

    /// The widest figures that a gauge has to hold, on every link and port, with long names on every GPU.
    static TrafficFrame crowded(const Machine& machine)
    {
        TrafficFrame frame{.end = Seconds(3600), .length = Seconds(1)};
        for (const Link& link : machine.links()) {
            if (link.kind != LinkKind::Socket && link.kind != LinkKind::Memory)
                frame.traffic.insert(frame.traffic.end(), {flow(link, true, 48.88, 50), flow(link, false, 0.88, 50)});
        }
        for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
            const Link port{.id = unlistedLinkId(LinkKind::Network, hca->id, networkEnd, 1),
                            .kind = LinkKind::Network,
                            .a = networkEnd,
                            .b = hca->id};
            frame.traffic.insert(frame.traffic.end(), {flow(port, true, 48.88, 50), flow(port, false, 48.88, 50)});
        }
        for (LinkTraffic& traffic : frame.traffic) {
            traffic.origin = TrafficOrigin::Simulated;
            traffic.sampled = traffic.inferred = true;
        }
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
            frame.processes.insert(frame.processes.end(), 5, {gpu->id, 4711, std::string(60, 'W'), mebibytes(140'000)});
        return frame;
    }

    static std::string legendOf(const Diagram& diagram)
    {
        const auto isLegend = [](const DiagramBand& band) { return band.description.starts_with("Legend"); };
        return test::wordsOf(*std::ranges::find_if(diagram.bands, isLegend));
    }

    static std::string gaugeOn(const Diagram& diagram, const Link& link)
    {
        const auto tag = std::ranges::find(diagram.tags, std::vector{link.id}, &DiagramTag::links);
        return tag == diagram.tags.end() ? "none" : test::wordsOf(*tag);
    }

    static std::string tipOn(const Diagram& diagram, const Link& link)
    {
        return std::ranges::find(diagram.wires, std::vector{link.id}, &DiagramWire::links)->description;
    }

    const Link& linkAbove(const char* device) const { return resolveLink(m_dgx.machine, device); }
    Diagram drawn(const TrafficFrame& frame) const { return withTraffic(layOutForTraffic(m_dgx), m_dgx, &frame); }

private slots:
    void nothingMovesAndEverythingCanBeRead_data()
    {
        QTest::addColumn<QString>("example");
        for (const char* name : {"aws-p5", "dgx-1", "gb200-tray", "geforce", "gh200", "half-bandwidth", "mi250x",
                                 "mi300x", "pcie-box", "ryzen-desktop"})
            QTest::newRow(name) << name;
    }

    void nothingMovesAndEverythingCanBeRead()
    {
        QFETCH(const QString, example);
        const Snapshot snapshot = loadExample(example.toStdString()).snapshot;
        const TrafficFrame frame = crowded(snapshot.machine);
        for (const Detail detail : allDetails) {
            const Diagram plain = layOutDiagram(snapshot, {.detail = detail});
            const Diagram busy = withTraffic(layOutForTraffic(snapshot, {.detail = detail}), snapshot, &frame);
            QCOMPARE(busy.bounds, plain.bounds);
            QVERIFY(std::ranges::equal(busy.boxes, plain.boxes, {}, &DiagramBox::rect, &DiagramBox::rect));
            QVERIFY(std::ranges::equal(busy.wires, plain.wires, {}, &DiagramWire::points, &DiagramWire::points));
            const std::string flaws = test::flawsOf(busy);
            QVERIFY2(flaws.empty(), fmt::format("at detail {}:\n{}", static_cast<int>(detail), flaws).c_str());
            for (const char* mark : {"imulated", "inferred", "sampled", "not known"})
                VERIFY_CONTAINS(legendOf(busy), mark);
        }
    }

    void unknownIsNotIdle()
    {
        const Link& idle = linkAbove("gpu0");
        const Link& half = linkAbove("gpu1");
        const Diagram diagram = drawn({.traffic = {flow(idle, true, 0), flow(idle, false, 0), flow(half, true, 12.5)}});
        QCOMPARE(gaugeOn(diagram, idle), "0 / 0");
        VERIFY_CONTAINS(tipOn(diagram, idle), "idle");
        QCOMPARE(gaugeOn(diagram, half), "12.5 / ?");
        QCOMPARE(gaugeOn(diagram, linkAbove("gpu2")), "none");
        VERIFY_CONTAINS(tipOn(diagram, linkAbove("gpu2")), "No counter");
    }

    void eachDirectionKeepsItsFigure()
    {
        const Link& link = linkAbove("gpu0");
        const Diagram diagram = drawn({.traffic = {flow(link, false, 3), flow(link, true, 20)}});
        QCOMPARE(gaugeOn(diagram, link), "20.0 / 3.0"); // down, then up
        VERIFY_CONTAINS(tipOn(diagram, link), "to GPU0: 20.0 GB/s, 80% of 25.0");
        for (const char* mark : {"imulated", "inferred", "sampled"})
            QVERIFY(!contains(legendOf(diagram), mark));
    }

    void whatWasNotCountedExactlyIsMarked()
    {
        LinkTraffic sampled = flow(linkAbove("gpu0"), true, 10);
        sampled.sampled = true;
        LinkTraffic inferred = flow(linkAbove("switch0"), true, 24);
        inferred.inferred = true;
        inferred.certain = Rate::fromGbPerSecond(4);
        const Diagram diagram = drawn({.traffic = {sampled, inferred}});
        QCOMPARE(gaugeOn(diagram, linkAbove("gpu0")), "~10.0 / ?");
        QCOMPARE(gaugeOn(diagram, linkAbove("switch0")), "≤24.0 / ?");
        VERIFY_CONTAINS(tipOn(diagram, linkAbove("switch0")), "of which 4.00 surely crossed (inferred)");
    }

    void devicesTellOfProcessesAndOfSilence()
    {
        const Diagram diagram = drawn({.processes = {{gpuId(0), 7, "/usr/bin/python", mebibytes(2048)}, {gpuId(1), 8}},
                                       .lost = {gpuId(2)},
                                       .silent = {gpuId(3)}});
        const std::vector<std::string> expected{"2G / python", "pid 8", "vanished", "no answer"};
        for (int gpu = 0; gpu < 4; ++gpu)
            VERIFY_CONTAINS(test::wordsOf(*diagram.findBox(gpuId(gpu))), expected.at(static_cast<std::size_t>(gpu)));
    }

    void aWatchedSnapshotIsExportedWithItsMeans()
    {
        Snapshot watched = m_dgx;
        const WatchedTraffic traffic{
            .mean = flow(linkAbove("gpu0"), true, 7.7), .counted = Seconds(40), .peak = Rate::fromGbPerSecond(21)};
        watched.watched = std::make_shared<WatchSummary>(WatchSummary{.length = Seconds(40), .traffic = {traffic}});
        const std::string svg = pictureSvg(watched, {}, Palette::Light);
        for (const char* text : {">7.7<", "Mean traffic over 40 s", "peak 21.0 GB/s"})
            VERIFY_CONTAINS(svg, text);
        QVERIFY(layOutDiagram(watched, {.overlay = Overlay::Results}) == layOutDiagram(m_dgx));
        QCOMPARE(pictureSvg(watched, {}, Palette::Light, "numa0,gpu0"),
                 pictureSvg(m_dgx, {}, Palette::Light, "numa0,gpu0"));
    }
};

LANEMAP_SUITE(TrafficPictureTest)
#include "traffic_test.moc"
