// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/snapshot_file.h"
#include "simulate/examples.h"
#include "ui/diagram/diagram_view.h"
#include "ui/plots/grid_plot.h"
#include "ui/plots/sweep_page.h"
#include "ui/user.h"
#include "ui/window/explorer.h"

using namespace lanemap;
using test::User;

class MeasuringTest : public QObject {
    Q_OBJECT

    static void clickFirstFlaggedCell(User& user)
    {
        const std::vector<ui::GridCell>& cells = user.heatmap().grid().cells;
        const auto slow = std::ranges::find(cells, std::optional(Severity::Fault), &ui::GridCell::flagged);
        QVERIFY(slow != cells.end());
        user.clickCell(static_cast<std::size_t>(slow - cells.begin()));
    }

    /// Leaves a slow check in mid-run.
    static void startChecking(User& user)
    {
        user.open("example:dgx-a100");
        user.click("Run a check");
        user.waitUntil([&] { return user.window().session().hasUnsavedMeasurements(); }, "a first result");
    }

private slots:
    void theExampleShowsItsCulprit()
    {
        User user;
        user.click("half-bandwidth");
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
        VERIFY_CONTAINS(user.textOf("Verdict"), "GPU2 and GPU3");
        VERIFY_CONTAINS(user.textOf("Verdict"), "simulated");
        QCOMPARE(user.window().explorer().diagramView().diagram().findBox(gpuId(3))->emphasis, Emphasis::Fault);
        QCOMPARE(user.window().size(), QSize(1366, 740));

        user.click("Copy the command");
        const std::string copied = "$ " + QApplication::clipboard()->text().toStdString();
        QVERIFY(ui::has(user.snapshot().findings.front().next, copied));
    }

    void clickAPairAndTest()
    {
        User user;
        user.open("example:dgx-1");
        QVERIFY(!user.widget("Run").isEnabled());
        user.clickDevice("gpu0");
        user.clickDevice("gpu3");
        QCOMPARE(user.window().selection().litLinks(),
                 std::vector{resolveLink(user.snapshot().machine, "gpu0-gpu3").id});
        VERIFY_CONTAINS(user.textOf("Selection"), "Expected");
        user.press("Return");
        user.waitForWork();

        QCOMPARE(user.snapshot().measurements.size(), 1U);
        const Measurement& result = user.snapshot().measurements.front();
        QVERIFY(result.test == TestKind::PeerToPeer && result.from == gpuId(0) && result.to == gpuId(3));
        VERIFY_CONTAINS(user.textOf("Selection"), toString(*result.rate));
        QCOMPARE(user.heatmap().markedCell(), 3U);
        QCOMPARE(user.heatmap().grid().cells[3].text.toStdString(), formatFigure(result.rate->gbPerSecond()));
        QCOMPARE(user.heatmap().grid().cells[4].state, CellState::Untested);
    }

    void aFirstClickMovesNothing()
    {
        User user;
        user.open("example:mi300x");
        const ui::DiagramView& view = user.window().explorer().diagramView();
        const QPointF before = view.toWidget({500, 500});
        const std::size_t wires = view.diagram().wires.size();
        user.clickDevice("gpu2");
        QCOMPARE(view.diagram().wires.size(), wires + 7);
        QCOMPARE(view.toWidget({500, 500}), before);
    }

    void theKeyboardAloneTestsAPair()
    {
        User user;
        user.open("example:dgx-1");
        for (const char* key : {"Right", "Space", "Right", "Space", "Return"})
            user.press(key);
        user.waitForWork();
        QCOMPARE(devicesOf(user.snapshot().measurements.at(0)), (std::vector{gpuId(0), gpuId(1)}));
        user.press("Esc");
        QVERIFY(user.window().selection().devices().empty());
    }

    void severalGpusGiveAllTheirPairs()
    {
        User user;
        user.open("example:dgx-a100");
        for (const char* gpu : {"gpu1", "gpu4", "gpu6"})
            user.clickDevice(gpu, Qt::ControlModifier);
        user.click("Run");
        user.waitForWork();
        QCOMPARE(user.snapshot().measurements.size(), 6U);
    }

    void fourClicksTestRdma()
    {
        User user;
        user.open("example:hgx-h100");
        for (const char* end : {"gpu0", "mlx5_0", "mlx5_7", "gpu7"})
            user.clickDevice(end);
        user.press("Return");
        user.waitForWork();
        const Measurement result = user.snapshot().measurements.at(0);
        QVERIFY(result.test == TestKind::RdmaWrite && result.from == gpuId(0) && result.to == gpuId(7));
        QCOMPARE(result.via, (std::vector{NodeId("mlx5_0"), NodeId("mlx5_7")}));
        VERIFY_CONTAINS(user.textOf("Selection"), formatFigure(result.rate->gigabits()) + " Gb/s");
        user.pickFromList("Scale", "Gb/s");
        QCOMPARE(user.heatmap().grid().cells.at(user.heatmap().markedCell().value()).text.toStdString(),
                 formatFigure(result.rate->gigabits()));
    }

    void theRdmaHeatmapsCanBeFilled()
    {
        User user;
        user.open("example:dgx-1");
        for (const auto& [title, cells] :
             {std::pair("RDMA write from a GPU", 8 * 4), {"RDMA write into a GPU", 8 * 4}}) {
            user.pickFromList("Test shown", title);
            user.press("F6");
            user.click("Run them all");
            user.waitForWork();
            QCOMPARE(std::ranges::count(user.heatmap().grid().cells, CellState::Measured, &ui::GridCell::state), cells);
        }
    }

    void twoGroupsRunTheSameCollective()
    {
        User user;
        user.open("example:dgx-a100");
        for (const char* gpu : {"gpu0", "gpu1", "gpu2", "gpu3"})
            user.clickDevice(gpu, Qt::ControlModifier);
        user.click("Compare with a group");
        for (const char* gpu : {"gpu4", "gpu5", "gpu6", "gpu7"})
            user.clickDevice(gpu, Qt::ControlModifier);
        user.press("Return");
        user.waitForWork();
        const std::vector<Measurement>& results = user.snapshot().measurements;
        QCOMPARE(results.size(), 2U);
        QCOMPARE(results[0].test, TestKind::AllReduce);
        QCOMPARE(results[1].participants, (std::vector{gpuId(4), gpuId(5), gpuId(6), gpuId(7)}));
        VERIFY_CONTAINS(user.textOf("Selection"), "of the first's bus bandwidth");
    }

    void aSweepTurnsToItsPlot()
    {
        User user;
        user.open("example:dgx-a100");
        user.clickDevice("numa0");
        user.clickDevice("gpu0");
        // The menu has a loop of its own.
        QTimer::singleShot(0, this, [&] { user.pickFromPopup("Sweep sizes"); });
        user.click("Options");
        user.click("Run");
        user.waitForWork();
        QVERIFY(user.find("Size sweep"));
        const SweepPlot plot = user.window().findChild<ui::SweepPage*>()->shownPlot();
        QVERIFY(plot.curves.at(0).ceiling && plot.curves[0].points.size() > 8);
    }

    void everythingIsLinked()
    {
        User user;
        user.open("example:half-bandwidth", true);
        const ui::Selection& selection = user.window().selection();
        const Finding finding = user.snapshot().findings.front();

        clickFirstFlaggedCell(user);
        QVERIFY(ui::has(selection.devices(), gpuId(2)) && ui::has(selection.litLinks(), finding.suspects.front()));
        QCOMPARE(*selection.finding(), finding);

        user.click("fault: " + QString::fromStdString(finding.summary));
        QCOMPARE(selection.links(), finding.suspects);

        user.press("Ctrl+F");
        user.type(QString::fromStdString(toString(*user.snapshot().machine.node(gpuId(5)).pci)));
        QCOMPARE(selection.devices(), std::vector{gpuId(5)});
        user.press("Ctrl+4");
        VERIFY_CONTAINS(user.textOf("Inspector"), toString(*user.snapshot().machine.node(gpuId(5)).pci));
        user.press("Ctrl+5");
        auto& tree = dynamic_cast<QTreeWidget&>(user.widget("Devices"));
        const QTreeWidgetItem* above = tree.selectedItems().at(0)->parent();
        QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualItemRect(above).center());
        QCOMPARE(selection.devices(), std::vector{user.snapshot().machine.uplink(gpuId(5))->a});
    }

    void aRightClickDegradesALink()
    {
        User user;
        user.open("example:dgx-a100", true);
        VERIFY_CONTAINS(user.textOf("Verdict"), "OK");
        user.rightClickLink(user.snapshot().machine.uplink(gpuId(6))->id);
        user.pickFromPopup("Retrain it at x4");
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
        VERIFY_CONTAINS(user.textOf("Verdict"), "GPU6");
    }

    void cancellingKeepsTheResultsAndDropsTheQueue()
    {
        User user({.simulationPace = Seconds(0.5)});
        startChecking(user);
        VERIFY_CONTAINS(user.textOf("Verdict"), "Measuring");
        user.press("F5");
        VERIFY_CONTAINS(user.textOf("Work"), "1 queued");
        user.click("Cancel");
        user.waitForWork();
        const std::size_t kept = user.snapshot().measurements.size();
        QVERIFY(kept > 0 && kept < planCheck(user.snapshot().machine, CheckDepth::Quick).size());
        QCOMPARE(user.snapshot().verdict, Verdict::Unknown);
        QVERIFY(!user.find("Work"));
    }

    void closingDuringATestAsksFirst()
    {
        User user({.simulationPace = Seconds(1)});
        startChecking(user);
        user.press("Ctrl+Q");
        user.click("Cancel");
        QVERIFY(user.window().isVisible() && user.window().session().worker().isBusy());

        user.press("Ctrl+Q");
        user.click("Save…");
        user.answerFileDialog(user.path("partial"));
        QVERIFY(!user.window().isVisible());
        const Snapshot saved = readSnapshot(readFile(user.path("partial.json").toStdString()));
        QVERIFY(!saved.measurements.empty());
        // Half a check is no all-clear.
        QCOMPARE(saved.verdict, Verdict::Unknown);
    }
};

LANEMAP_SUITE(MeasuringTest)
#include "measuring_test.moc"
