// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/fact_keys.h"
#include "report/diagram/signs.h"
#include "report/flaws.h"
#include "report/plots/heatmap.h"
#include "report/shown_route.h"
#include "report/standings.h"
#include "support/machines.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <QRegularExpression>

#include <set>

using namespace lanemap;

class DiagramTest : public QObject {
    Q_OBJECT

    Snapshot m_halved = test::checkedExample("half-bandwidth");

    template <class Part>
    static const Part& partOn(const std::vector<Part>& parts, const Snapshot& snapshot, const char* link)
    {
        const auto found = std::ranges::find(parts, std::vector{resolveLink(snapshot.machine, link).id}, &Part::links);
        return parts.at(static_cast<std::size_t>(found - parts.begin()));
    }

    static std::string bandWords(const Diagram& diagram)
    {
        std::string words;
        for (const DiagramBand& band : diagram.bands)
            words += test::wordsOf(band) + '\n';
        return words;
    }

    /// As a file gives it that knows of PCIe alone.
    static Snapshot withoutNvLinks(std::string_view example)
    {
        Snapshot snapshot = loadExample(example).snapshot;
        Machine& machine = snapshot.machine;
        machine.origin = MachineOrigin::Imported;
        machine.pairs.clear();
        machine.removeNodesIf([](const Node& node) { return node.kind == NodeKind::NvSwitch; });
        machine.removeLinksIf([](const Link& link) { return link.kind == LinkKind::NvLink; });
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
            machine.findNode(gpu->id)->facts = {};
        diagnose(snapshot);
        return snapshot;
    }

    static Point centreOf(const Diagram& diagram, int gpu) { return diagram.findBox(gpuId(gpu))->rect.centre(); }

private slots:
    void standingsDifferWithoutColour()
    {
        std::vector<Drawing> wires;
        std::vector<Drawing> signs;
        for (const Standing standing : standingsByTrust()) {
            Drawing wire;
            Drawing sign;
            drawWire(wire, {{0, 0}, {50, 0}}, {standing, Ink::Text});
            drawStandingSign(sign, standing, {}, 10, Ink::Text, Ink::Background);
            QVERIFY2(std::ranges::count(wires, wire) == 0 && std::ranges::count(signs, sign) == 0,
                     spellingOf(standing));
            wires.push_back(wire);
            signs.push_back(sign);
        }
    }

    void onlyWhatWasTestedLooksTested()
    {
        const auto fillOf = [](const Diagram& diagram) {
            return std::get<RectShape>(diagram.findBox(gpuId(0))->drawing.front()).fill;
        };
        Snapshot untried = loadExample("dgx-a100").snapshot;
        diagnose(untried);
        const Diagram before = layOutDiagram(untried);
        QCOMPARE(fillOf(before), Ink::Background);
        QCOMPARE(partOn(before.wires, untried, "gpu0").standing, Standing::ReadsWell);
        VERIFY_CONTAINS(bandWords(before), "reads well, not proven");
        QVERIFY(!contains(bandWords(before), "proven by traffic"));

        const Diagram after = layOutDiagram(m_halved);
        QCOMPARE(fillOf(after), Ink::GpuFill);
        QCOMPARE(partOn(after.wires, m_halved, "gpu0").standing, Standing::Proven);
        VERIFY_CONTAINS(bandWords(after), "proven by traffic");
    }

    void labelsGiveTheRateThatBearsOnHealth()
    {
        const Diagram diagram = layOutDiagram(m_halved);
        const auto matches = [&](const char* link, const char* pattern) {
            const QString words = QString::fromStdString(test::wordsOf(partOn(diagram.tags, m_halved, link)));
            return QRegularExpression(pattern).match(words).hasMatch();
        };
        QVERIFY(matches("switch1", R"(^Gen4 x8 of x16 / 12\.\d of 25\.\d$)"));
        QVERIFY(matches("switch0", R"(^Gen4 x16 / 25\.\d of 25\.2$)"));
        // The loopback avoids the bad uplink, so its rate must not pass for GPU2's host bandwidth.
        QVERIFY(matches("gpu2", R"(^Gen4 x16 / 24\.\d by RDMA$)"));
    }

    void aRouteIsLitAndCarriesItsResult()
    {
        const TestCase route = routeNamed(m_halved, "numa0,gpu2");
        for (const Detail detail : allDetails) {
            const Diagram diagram = layOutDiagram(m_halved, {.detail = detail, .route = route, .lightRoute = false});
            QCOMPARE(std::ranges::count_if(diagram.wires, &DiagramWire::onRoute), 4);
            QVERIFY(partOn(diagram.wires, m_halved, "switch1").onRoute);
            VERIFY_CONTAINS(test::wordsOf(partOn(diagram.tags, m_halved, "gpu2")),
                            detail == Detail::Full ? "50% / 12.5 GB/s" : "50%");
            QCOMPARE(test::flawsOf(diagram), "");
        }
        VERIFY_CONTAINS(test::errorOf([&] { routeNamed(m_halved, "gpu2"); }), "two devices");
        VERIFY_CONTAINS(test::errorOf([&] { routeNamed(m_halved, "gpu2,gpu9"); }), "no device 'gpu9'");
    }

    void assumedNvLinksAreTheRouteEverywhere()
    {
        const Snapshot snapshot = withoutNvLinks("hgx-h100");
        const TestCase route = routeNamed(snapshot, "gpu0,gpu4");
        VERIFY_CONTAINS(expectedRate(snapshot.machine, route).value().basis, "NVLink ×18");
        QCOMPARE(buildPathMatrix(snapshot.machine).textAt(0, 4), "NV18?");
        const Diagram diagram = layOutDiagram(snapshot, {.route = route});
        VERIFY_CONTAINS(bandWords(diagram), "NVLink ×18 between peers is assumed");
        std::vector<NodeId> lit;
        for (const DiagramWire& wire : diagram.wires) {
            if (wire.onRoute) {
                QVERIFY(wire.inferred && wire.links.empty());
                lit.push_back(wire.nodes.front());
            }
        }
        QCOMPARE(test::textOf(lit), "gpu0,gpu4");
        QCOMPARE(test::flawsOfEveryView(snapshot), "");
    }

    void aGpuIsNotProvenWhileItsAssumedLinksAreNot()
    {
        Snapshot snapshot = withoutNvLinks("hgx-h100");
        const auto standingAfter = [&](const char* ends) {
            Measurement& result = snapshot.add(resultOf(routeNamed(snapshot, ends)));
            result.rate = expectedRate(snapshot.machine, result).value().typical;
            diagnose(snapshot);
            return layOutDiagram(snapshot).findBox(gpuId(0))->standing;
        };
        standingAfter("numa0,gpu0");
        QCOMPARE(standingAfter("gpu0,numa0"), Standing::Untested);
        QCOMPARE(standingAfter("gpu0,gpu1"), Standing::Proven);
    }

    void aSourceThatLacksItsNvLinksSaysSo()
    {
        Snapshot snapshot = withoutNvLinks("dgx-1");
        snapshot.machine.findNode(packageId(0))->model = "POWER9, altivec supported";
        const TestCase route = routeNamed(snapshot, "numa0,gpu0");
        const ShownRoute shown = shownRoute(snapshot.machine, route);
        QVERIFY(shown.links.empty() && !expectedRate(snapshot.machine, route));
        VERIFY_CONTAINS(shown.caveat, "the source does not show");
        VERIFY_CONTAINS(bandWords(layOutDiagram(snapshot)), "lacks these GPUs' NVLinks, to each other and to the CPU");
        QVERIFY(!contains(bandWords(layOutDiagram(loadExample("pcie-box").snapshot)), "NVLink"));
    }

    void likeAdaptersFoldUnlessOneDiffers()
    {
        Snapshot snapshot = loadExample("pcie-box").snapshot;
        Machine& machine = snapshot.machine;
        const NodeId above = machine.uplink(gpuId(0))->a;
        for (int index = 0; index < 5; ++index) {
            const NodeId id(fmt::format("efa_{}", index));
            machine.addNode({.id = id, .kind = NodeKind::Hca, .model = "Elastic Fabric Adapter (EFA)"});
            machine.addLink({.a = above, .b = id, .mode = {4, index == 2 ? 4 : 8}});
        }
        const Diagram diagram = layOutDiagram(snapshot);
        QCOMPARE(test::wordsOf(*diagram.findBox(NodeId("efa_4"))), "4 × EFA");
        QCOMPARE(diagram.findBox(NodeId("efa_2"))->nodes.size(), 1U);
        QCOMPARE(layOutDiagram(snapshot, {.showAllDevices = true}).findBox(NodeId("efa_4"))->nodes.size(), 1U);

        QCOMPARE(test::wordsOf(*layOutDiagram(loadExample("aws-p5").snapshot).findBox(NodeId("efa_0"))),
                 "4 × EFA / 100 Gb/s");

        snapshot.findings = {{.severity = Severity::Fault, .affects = {NodeId("efa_3")}}};
        QCOMPARE(test::wordsOf(*layOutDiagram(snapshot).findBox(NodeId("efa_4"))), "4 × EFA / efa_3");
    }

    void aDeviceInAnAlarmIsNotFoldedAway()
    {
        Snapshot snapshot = loadExample("pcie-box").snapshot;
        const NodeId id("disk");
        snapshot.machine.addNode({.id = id});
        snapshot.machine.addLink({.a = snapshot.machine.uplink(gpuId(0))->a, .b = id});
        QVERIFY(layOutDiagram(snapshot).findBox(id)->folded);
        snapshot.findings = {{.severity = Severity::Fault, .affects = {id}}};
        QVERIFY(!layOutDiagram(snapshot).findBox(id)->folded);
    }

    void lessRoomDropsDetail()
    {
        QCOMPARE(detailThatFits(m_halved, {}, {1400, 800}), Detail::Full);
        QCOMPARE(detailThatFits(m_halved, {}, {930, 590}), Detail::Compact);
        QCOMPARE(detailThatFits(m_halved, {}, laptopRoom), Detail::Brief);
        QCOMPARE(detailThatFits(m_halved, {}, {10, 10}), Detail::Overview);
        for (const Detail detail : allDetails) {
            const Rect bounds = layOutDiagram(m_halved, {.detail = detail}).bounds;
            QCOMPARE(detailThatFits(m_halved, {}, {bounds.width, bounds.height}), detail);
        }
    }

    void theCubeMeshIsTwoSquares()
    {
        const Diagram diagram
            = layOutDiagram(test::checkedExample("dgx-1", {{"gpu0-gpu4", "down"}}), {.fabricView = true});
        VERIFY_CONTAINS(bandWords(diagram), "NVLink cube mesh");
        for (const int first : {0, 4}) {
            std::set<double> xs;
            std::set<double> ys;
            for (int gpu = first; gpu < first + 4; ++gpu) {
                xs.insert(centreOf(diagram, gpu).x);
                ys.insert(centreOf(diagram, gpu).y);
                QVERIFY(centreOf(diagram, gpu % 4).x < centreOf(diagram, 4).x);
            }
            QVERIFY(xs.size() == 2 && ys.size() == 2);
        }
        QCOMPARE(diagram.wires.size(), 16U);
        QCOMPARE(test::wordsOf(diagram.tags.front()).substr(0, 4), "down");
    }

    void diesStandInPairs()
    {
        const Diagram diagram = layOutDiagram(loadExample("mi250x").snapshot, {.fabricView = true});
        VERIFY_CONTAINS(bandWords(diagram), "paired dies");
        for (int first = 0; first < 8; first += 2) {
            const auto module
                = std::ranges::find(diagram.bands, std::vector{gpuId(first), gpuId(first + 1)}, &DiagramBand::nodes);
            QVERIFY(module != diagram.bands.end());
            QCOMPARE(std::ranges::count_if(diagram.boxes,
                                           [&](const DiagramBox& box) { return module->rect.overlaps(box.rect); }),
                     2);
        }
    }

    void aRingFollowsItsWires()
    {
        Snapshot snapshot = loadExample("mi300x").snapshot;
        QVERIFY(!hasFabricView(loadExample("dgx-a100").snapshot.machine));
        VERIFY_CONTAINS(bandWords(layOutDiagram(snapshot, {.fabricView = true})), "xGMI full mesh");
        // Every third GPU: 0, 3, 6, 1, 4, 7, 2, 5.
        snapshot.machine.removeLinksIf([&](const Link& link) {
            const auto indexOf = [&](const NodeId& id) { return snapshot.machine.node(id).index.value_or(0); };
            const int apart = std::abs(indexOf(link.a) - indexOf(link.b));
            return link.kind == LinkKind::Xgmi && apart != 3 && apart != 5;
        });
        const Diagram diagram = layOutDiagram(snapshot, {.fabricView = true});
        VERIFY_CONTAINS(bandWords(diagram), "xGMI ring");
        const Point middle{(centreOf(diagram, 0).x + centreOf(diagram, 4).x) / 2,
                           (centreOf(diagram, 0).y + centreOf(diagram, 4).y) / 2};
        const Rect inside = Rect{middle.x, middle.y}.grown(130);
        for (const DiagramWire& wire : diagram.wires)
            QVERIFY(!inside.passage(wire.points.front(), wire.points.back()));
    }

    void eventsSitOnTheirDevices()
    {
        Snapshot snapshot = loadExample("dgx-a100").snapshot;
        snapshot.events.push_back(
            {.message = "xid", .code = 79, .text = "Xid 79", .pci = snapshot.machine.node(gpuId(5)).pci});
        diagnose(snapshot);
        const Diagram diagram = layOutDiagram(snapshot);
        VERIFY_CONTAINS(test::wordsOf(*diagram.findBox(gpuId(5))), "Xid 79");
        QVERIFY(!contains(diagram.findBox(gpuId(4))->description, "Xid"));
        VERIFY_CONTAINS(bandWords(diagram), "events in the logs");
        QCOMPARE(test::flawsOfEveryView(snapshot), "");
    }

    void anExportNamesWhatAVendorAsksFor()
    {
        Snapshot snapshot = m_halved;
        VERIFY_CONTAINS(bandWords(layOutDiagram(snapshot, {.title = true})), "date not known · GPU driver not known");
        snapshot.machine.captured = "2026-03-04T05:06:07Z";
        snapshot.machine.software["nvidia_driver"] = "570.86.15";
        const std::string words = bandWords(layOutDiagram(snapshot, {.title = true}));
        const Link& uplink = resolveLink(snapshot.machine, "switch1");
        for (const std::string& part : {toString(*uplink.port), toString(*snapshot.machine.node(gpuId(3)).pci),
                                        std::string("slot 3, serial SIMULATED-3"), snapshot.machine.captured,
                                        std::string("NVIDIA driver 570.86.15")})
            VERIFY_CONTAINS(words, part);
        QVERIFY(!contains(words, "SIMULATED-1"));
    }
};

LANEMAP_SUITE(DiagramTest)
#include "diagram_test.moc"
