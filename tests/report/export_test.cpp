// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/fact_keys.h"
#include "model/snapshot_file.h"
#include "report/anonymize.h"
#include "report/export/csv.h"
#include "report/export/export.h"
#include "report/inspector.h"
#include "report/wording.h"
#include "support/machines.h"
#include "support/suite.h"

#include <pugixml.hpp>

using namespace lanemap;

class ExportTest : public QObject {
    Q_OBJECT

    Snapshot m_checked = test::checkedExample("half-bandwidth");

    static constexpr const char* markupName = "<script>alert(\"1\")</script>&amp;\\N";

    static std::string allTextOf(const pugi::xml_document& document)
    {
        std::string text;
        for (const pugi::xpath_node& found : document.select_nodes("//text()"))
            text += std::string(found.node().value()) + '\n';
        return text;
    }

    Snapshot withAwkwardNames() const
    {
        Snapshot snapshot = m_checked;
        snapshot.machine.name = markupName;
        for (const Node& node : snapshot.machine.nodes())
            snapshot.machine.findNode(node.id)->model = std::string("=1+1,\x1b[2J\xff") + markupName;
        snapshot.machine.findNode(gpuId(2))->facts.set(fact::serial, markupName);
        snapshot.notices.push_back({.text = markupName});
        for (Measurement& result : snapshot.measurements)
            result.run = markupName;
        diagnose(snapshot);
        return snapshot;
    }

private slots:
    void svgNamesEachNodeAndKeepsRealText()
    {
        const Diagram diagram = layOutDiagram(m_checked, {.title = true});
        pugi::xml_document svg;
        QVERIFY(svg.load_string(diagramSvg(diagram).c_str()));
        const pugi::xml_node box = svg.select_node("//g[@id='gpu2']/rect").node();
        QCOMPARE(box.attribute("x").as_double(), diagram.findBox(gpuId(2))->rect.x);
        QCOMPARE(box.attribute("width").as_double(), diagram.findBox(gpuId(2))->rect.width);
        QVERIFY(svg.select_node("//g[@id='gpu2']/text[.='FAULT']"));
        QVERIFY(!svg.select_node("//g[@id='gpu1']/text[.='FAULT']"));
        VERIFY_CONTAINS(allTextOf(svg), "Gen4 x8");
        VERIFY_CONTAINS(allTextOf(svg), "(simulated)");
    }

    void halfLooksLikeHalfOnAHeatmap()
    {
        const Heatmap map = buildHeatmap(m_checked, measuredHeatmaps(m_checked).front());
        std::size_t measured = 0;
        for (const HeatmapCell& cell : map.cells) {
            if (!cell.value)
                continue;
            ++measured;
            const bool slow = cell.test.to == gpuId(2) || cell.test.to == gpuId(3);
            QVERIFY(std::abs(*cell.value / map.scaleTop - (slow ? 0.5 : 1)) < 0.1);
            QCOMPARE(cell.flagged.has_value(), slow);
        }
        QVERIFY(measured >= 8);
        QCOMPARE(std::ranges::count(heatmapCsv(map), '\n'), std::ssize(map.rows) + 1);
    }

    void runsOfHostCopiesShareOneHeatmap()
    {
        Snapshot snapshot = m_checked;
        snapshot.machine.origin = MachineOrigin::Imported;
        std::erase_if(snapshot.measurements,
                      [](const Measurement& result) { return result.test != TestKind::HostToDevice; });
        for (Measurement& result : snapshot.measurements)
            result.run = "run " + result.id.text();
        QCOMPARE(measuredHeatmaps(snapshot).size(), 1U);
        const Heatmap map = buildHeatmap(snapshot, measuredHeatmaps(snapshot).front());
        QCOMPARE(map.rows.size(), snapshot.measurements.size());
        QCOMPARE(std::ranges::count(map.cells, CellState::Measured, &HeatmapCell::state),
                 std::ssize(snapshot.measurements));
    }

    void anUnknownPlotListsTheOthers()
    {
        VERIFY_CONTAINS(test::errorOf([&] { pictureSvg(m_checked, "nope"); }), "h2d");
    }

    void theReportIsWholeAndLoadsNothing()
    {
        pugi::xml_document page;
        QVERIFY(page.load_string(htmlReport(m_checked).c_str()));
        VERIFY_CONTAINS(allTextOf(page), m_checked.headline);
        VERIFY_CONTAINS(allTextOf(page), m_checked.findings.front().evidence.front());
        QVERIFY(page.select_node("//g[@id='gpu7']"));
        QVERIFY(page.select_node("//figure/svg[@aria-label='Host to device']"));
        QVERIFY(!page.select_node("//script | //link | //*[@src] | //*[@href and not(starts-with(@href, '#'))]"));
    }

    void tablesHaveARowForEachThing()
    {
        QCOMPARE(std::ranges::count(measurementsCsv(m_checked), '\n'), std::ssize(m_checked.measurements) + 1);
        QCOMPARE(std::ranges::count(linksCsv(m_checked.machine), '\n'), std::ssize(m_checked.machine.links()) + 1);
        QCOMPARE(QByteArray::fromStdString(graphDot(m_checked)).count(" -- "), std::ssize(m_checked.machine.links()));
    }

    void namesStayTextInMarkup()
    {
        const Snapshot snapshot = withAwkwardNames();
        for (const std::string& text : {htmlReport(snapshot), pictureSvg(snapshot, ""), pictureSvg(snapshot, "h2d")}) {
            pugi::xml_document document;
            QVERIFY(document.load_string(text.c_str()));
            QVERIFY(!document.select_node("//script"));
            VERIFY_CONTAINS(allTextOf(document), markupName);
            QCOMPARE(text.find_first_of("\x1b\xff"), std::string::npos);
        }
    }

    void namesStayTextInDotAndCsv()
    {
        const Snapshot snapshot = withAwkwardNames();
        VERIFY_CONTAINS(graphDot(snapshot), R"(<script>alert(\"1\")</script>&amp;amp;\\N)");
        VERIFY_CONTAINS(linksCsv(snapshot.machine), ",\"'=1+1,");
        QCOMPARE(csvRecord({"@SUM(A1)", " +1", "-2.5", "-x", "a\"b", "a;b"}),
                 "'@SUM(A1),' +1,-2.5,'-x,\"a\"\"b\",\"a;b\"\n");
    }

    void anonymizingLeavesNoSecretAndTheSameVerdict()
    {
        const std::vector<std::string> secrets{"rack12-n7",        "example.org", "1652422008312", "5f2a77c1-0b1e",
                                               "b8cef60300a1b2c4", "10.20.30.40", "/home/dana",    "train.py"};
        Snapshot snapshot = m_checked;
        Machine& machine = snapshot.machine;
        machine.origin = MachineOrigin::Live;
        machine.name = "rack12-n7.example.org";
        Node& gpu = *machine.findNode(gpuId(2));
        gpu.facts.set(fact::serial, "1652422008312", {"nvidia-smi -q", "/home/dana/q.txt", 3});
        gpu.facts.set(fact::uuid, "GPU-5f2a77c1-0b1e-4c55-9d0e-1234567890ab");
        machine.findNode(gpuId(7))->facts.set(fact::processes, "train.py (4711)");
        machine.findNode(machine.nodesOf(NodeKind::Hca).front()->id)->ports.at(0).guid = "0xb8cef60300a1b2c4";
        snapshot.notices.push_back({.text = "rack12-n7 could not reach 10.20.30.40 (see /home/dana/q.txt)"});
        snapshot.policy.baseline = std::make_shared<const Snapshot>(snapshot);
        diagnose(snapshot);
        const std::string before = writeSnapshot(snapshot);
        const std::vector<Finding> findings = snapshot.findings;

        anonymize(snapshot);
        const std::string after = writeSnapshot(snapshot) + htmlReport(snapshot) + pictureSvg(snapshot, "")
            + graphDot(snapshot) + measurementsCsv(snapshot) + linksCsv(snapshot.machine);
        for (const std::string& secret : secrets)
            QVERIFY2(contains(before, secret) && !contains(after, secret), secret.c_str());
        diagnose(snapshot);
        QVERIFY(std::ranges::equal(findings, snapshot.findings, {}, &Finding::affects, &Finding::affects));
        QCOMPARE(snapshot.verdict, Verdict::Fault);
        VERIFY_CONTAINS(after, toString(*m_checked.machine.node(gpuId(2)).pci));
    }

    void theInspectorSaysWhereAFactCameFrom()
    {
        Machine machine = m_checked.machine;
        machine.findNode(gpuId(0))->facts.set(fact::serial, "1652", {"nvidia-smi -q", "mail.txt", 14});
        const std::vector<InspectorRow> rows = inspect(machine, machine.node(gpuId(0))).rows;
        const auto serial = std::ranges::find(rows, "1652", &InspectorRow::value);
        QVERIFY(serial != rows.end());
        QCOMPARE(serial->source, "nvidia-smi -q, mail.txt:14");
    }

    void inferredCpusAreNotCountedAsSockets()
    {
        Machine machine;
        for (const char* id : {"package0", "package1", "package2"})
            machine.addNode({.id = NodeId(id), .kind = NodeKind::Package, .inferred = true});
        QCOMPARE(inventoryOf(machine).front(), "3 CPU domains (inferred)");
    }

    void textIsLegibleInBothPalettes()
    {
        for (const Palette palette : {Palette::Light, Palette::Dark}) {
            for (const Ink fill : {Ink::Background, Ink::Panel, Ink::CpuFill, Ink::MemoryFill, Ink::SwitchFill,
                                   Ink::GpuFill, Ink::HcaFill, Ink::FabricFill, Ink::WarningFill, Ink::FaultFill})
                QVERIFY(contrastRatio(colourOf(Ink::MutedText, palette), colourOf(fill, palette)) >= 4.5);
            for (const Ink plate : {Ink::Ok, Ink::Warning, Ink::Fault, Ink::Changed, Ink::Highlight})
                QVERIFY(contrastRatio(colourOf(Ink::Background, palette), colourOf(plate, palette)) >= 4.5);
        }
        // The heat scale reads in grey, and so with any colour blindness.
        for (int step = 1; step <= 20; ++step)
            QVERIFY(contrastRatio(heatColour(step / 20.0), {}) > contrastRatio(heatColour((step - 1) / 20.0), {}));
    }
};

LANEMAP_SUITE(ExportTest)
#include "export_test.moc"
