// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/flaws.h"
#include "simulate/examples.h"
#include "support/machines.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <random>

using namespace lanemap;

class GeometryTest : public QObject {
    Q_OBJECT

private slots:
    void theInspectionFindsPlantedFlaws()
    {
        const Diagram sound = layOutDiagram(loadExample("dgx-a100").snapshot);
        Diagram diagram = sound;
        diagram.boxes[1].rect = diagram.boxes[0].rect;
        VERIFY_CONTAINS(test::flawsOf(diagram), "overlaps");
        VERIFY_CONTAINS(test::flawsOf(diagram), "is clipped");
        diagram = sound;
        diagram.wires[0].points = {{0, diagram.boxes[0].rect.centre().y}, {900, diagram.boxes[0].rect.centre().y}};
        VERIFY_CONTAINS(test::flawsOf(diagram), "runs through");
        diagram = sound;
        const Rect legend = diagram.bands.back().rect;
        diagram.wires[0].points = {{0, legend.y + 8}, {legend.right(), legend.y + 8}};
        VERIFY_CONTAINS(test::flawsOf(diagram), "is crossed by");
        diagram = sound;
        std::get<TextShape>(diagram.bands.back().drawing.back()).size = 9;
        VERIFY_CONTAINS(test::flawsOf(diagram), "is too small");
    }

    void everyExampleIsTidy_data()
    {
        QTest::addColumn<QString>("name");
        for (const ExampleInfo& example : listExamples())
            QTest::newRow(example.name.c_str()) << QString::fromStdString(example.name);
    }

    void everyExampleIsTidy()
    {
        QFETCH(QString, name);
        const Snapshot checked = test::checkedExample(name.toStdString());
        const std::string flaws = test::flawsOfEveryView(checked);
        QVERIFY2(flaws.empty(), flaws.c_str());

        const Diagram after = layOutDiagram(checked);
        QVERIFY(after == layOutDiagram(checked));
        const Diagram before = layOutDiagram(loadExample(name.toStdString()).snapshot);
        QVERIFY(std::ranges::equal(before.boxes, after.boxes, {}, &DiagramBox::rect, &DiagramBox::rect));
        // What a 1920 × 1080 window leaves the diagram, at nine tenths of its size.
        QVERIFY2(after.bounds.width * 0.9 <= 1350 && after.bounds.height * 0.9 <= 850,
                 fmt::format("{} × {}", after.bounds.width, after.bounds.height).c_str());
    }

    void faultsStandOutAndStayTidy_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("link");
        QTest::addColumn<QString>("how");
        QTest::newRow("uplink") << "dgx-a100" << "switch1" << "x8";
        QTest::newRow("cube mesh") << "dgx-1" << "gpu0-gpu1" << "down";
        QTest::newRow("full mesh") << "mi300x" << "gpu2-gpu5" << "down";
        QTest::newRow("die pair") << "mi250x" << "gpu0-gpu1" << "50%";
    }

    void faultsStandOutAndStayTidy()
    {
        QFETCH(QString, name);
        QFETCH(QString, link);
        QFETCH(QString, how);
        const Snapshot snapshot = test::checkedExample(name.toStdString(), {{link.toStdString(), how.toStdString()}});
        const std::string flaws = test::flawsOfEveryView(snapshot);
        QVERIFY2(flaws.empty(), flaws.c_str());
        const std::vector planted{resolveLink(snapshot.machine, link.toStdString()).id};
        for (const Detail detail : allDetails) {
            const Diagram diagram = layOutDiagram(snapshot, {.detail = detail});
            const auto wire = std::ranges::find(diagram.wires, planted, &DiagramWire::links);
            QVERIFY(wire != diagram.wires.end());
            QVERIFY(wire->emphasis >= Emphasis::Warning);
            QVERIFY(std::get<LineShape>(wire->drawing.front()).pen.dash > 0);
            QVERIFY(std::ranges::find(diagram.tags, planted, &DiagramTag::links) != diagram.tags.end());
        }
    }

    void randomFaultsAndRoutesStayTidy()
    {
        std::mt19937 random(7);
        const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
        for (int round = 0; round < 16; ++round) {
            const std::string name = pick(listExamples()).name;
            Simulation simulation = loadExample(name);
            const Machine& machine = simulation.snapshot.machine;
            std::string story = name;
            for (int fault = 0; fault < 3; ++fault) {
                const Link link = pick(machine.links());
                if (const auto ways = degradationsOf(link); !ways.empty()) {
                    const std::string how = pick(ways);
                    degradeLink(simulation, link.id, how);
                    story += fmt::format(" {}={}", link.id.text(), how);
                }
            }
            const Snapshot snapshot = test::checked(simulation);
            const TestCase route = pick(snapshot.measurements);
            for (const Detail detail : allDetails) {
                const std::string flaws = test::flawsOf(layOutDiagram(
                    snapshot, {.detail = detail, .fabricView = round % 2 == 0, .route = route, .lightRoute = false}));
                QVERIFY2(flaws.empty(), fmt::format("{}:\n{}", story, flaws).c_str());
            }
        }
    }
};

LANEMAP_SUITE(GeometryTest)
#include "geometry_test.moc"
