// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/results.h"
#include "simulate/examples.h"
#include "ui/diagram/diagram_view.h"
#include "ui/panels/strip.h"
#include "ui/pastes.h"
#include "ui/plots/grid_plot.h"
#include "ui/user.h"

#include <QAbstractItemModelTester>
#include <QHeaderView>
#include <QListWidget>
#include <QTableView>

using namespace lanemap;
using test::User;

/// What is proven looks proven, and the fault is the first thing seen.
class EvidenceTest : public QObject {
    Q_OBJECT

    static Ink bannerInk(User& user) { return dynamic_cast<ui::Strip&>(user.widget("Verdict")).ink(); }

    static void testPair(User& user, const char* from, const char* to)
    {
        user.window().selection().clear();
        user.clickDevice(from);
        user.clickDevice(to);
        user.press("Return");
        user.waitForWork();
    }

    static std::string textOf(const Drawing& drawing)
    {
        std::string words;
        for (const Shape& shape : drawing) {
            if (const auto* text = std::get_if<TextShape>(&shape))
                words += text->text + '\n';
        }
        return words;
    }

    static std::string labelsOf(User& user)
    {
        std::string words;
        for (const DiagramTag& tag : user.diagram().diagram().tags)
            words += textOf(tag.drawing);
        return words;
    }

    static double smallestTextOnScreen(const ui::DiagramView& view)
    {
        double smallest = 100;
        for (const DiagramBox& box : view.diagram().boxes) {
            for (const Shape& shape : box.drawing) {
                if (const auto* text = std::get_if<TextShape>(&shape))
                    smallest = std::min(smallest, text->size * view.zoom());
            }
        }
        return smallest;
    }

private slots:
    void theBannerIsNeutralUntilTheHostLinksAreTested()
    {
        User user;
        user.open("example:hidden-slow-link");
        QCOMPARE(bannerInk(user), Ink::MutedText);
        VERIFY_CONTAINS(user.textOf("Verdict"), "Not tested");

        testPair(user, "gpu4", "gpu5");
        QCOMPARE(bannerInk(user), Ink::MutedText);
        for (const char* key : {"Esc", "Ctrl+A", "Return"})
            user.press(key);
        user.waitForWork();
        QCOMPARE(bannerInk(user), Ink::MutedText);
        VERIFY_CONTAINS(user.textOf("Verdict"), "0 of 8 host links");

        user.click("Test the rest");
        user.waitForWork();
        QCOMPARE(bannerInk(user), Ink::Fault);
        QVERIFY(!user.find("Test the rest"));
        // The check has left the heatmap of the pairs for the faulty cells.
        QVERIFY(std::ranges::count(user.heatmap().grid().cells, Severity::Fault, &ui::GridCell::flagged) >= 2);
    }

    void theButtonEarnsTheGreen_data()
    {
        QTest::addColumn<QString>("example");
        for (const char* example : {"dgx-1", "dgx-a100", "mi250x", "geforce"})
            QTest::newRow(example) << example;
    }

    void theButtonEarnsTheGreen()
    {
        QFETCH(QString, example);
        User user;
        user.open("example:" + example.toStdString());
        user.click("Test it");
        user.waitForWork();
        QCOMPARE(bannerInk(user), Ink::Ok);
    }

    void aPasteWithNoRatesIsNeverGreen()
    {
        User user;
        user.paste(test::pastedMatrix);
        QCOMPARE(bannerInk(user), Ink::MutedText);
        QVERIFY(!user.find("Test it"));
    }

    void aHalvedLinkStandsOutAndCanBeRepaired()
    {
        User user;
        user.open("example:dgx-1", true);
        const LinkId link = resolveLink(user.snapshot().machine, "gpu0-gpu4").id;
        user.rightClickLink(link);
        user.pickFromPopup("Slow it to 50%");
        user.waitForWork();
        const ui::Grid grid = user.heatmap().grid();
        QCOMPARE(grid.scaleUnit, "% of expected");
        QCOMPARE(std::ranges::count(grid.cells, Severity::Fault, &ui::GridCell::flagged), 2);
        for (const ui::GridCell& cell : grid.cells)
            QVERIFY(!cell.level || (cell.flagged ? cell.level < 0.55 : cell.level > 0.8));

        user.rightClickLink(link);
        user.pickFromPopup("Repair");
        user.waitForWork();
        QCOMPARE(bannerInk(user), Ink::Ok);
    }

    void oneTableHasEveryResultWorstFirst()
    {
        User user;
        user.open("example:half-bandwidth", true);
        user.clickTab("Plots", "Results");
        auto& table = dynamic_cast<QTableView&>(user.widget("Results"));
        const QAbstractItemModel& model = *table.model();
        const QAbstractItemModelTester tester(table.model());
        const auto shareAt = [&](int row) { return model.index(row, 4).data().toString().remove('%').toInt(); };
        QCOMPARE(model.rowCount(), std::ssize(user.snapshot().measurements));
        QVERIFY(shareAt(0) > 40 && shareAt(0) < 60);

        user.clickRow("Results", 0);
        const ui::Selection& selection = user.window().selection();
        QVERIFY(ui::has(selection.litLinks(), user.snapshot().findings.front().suspects.front()));
        const MeasurementId chosen = selection.result()->id;

        QHeaderView& header = *table.horizontalHeader();
        const QPoint shareHeading(header.sectionViewportPosition(4) + 12, 6);
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, shareHeading);
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, shareHeading);
        QVERIFY(shareAt(0) >= 95 && shareAt(0) >= shareAt(1));
        QCOMPARE(selection.result()->id, chosen);
        QVERIFY(shareAt(table.currentIndex().row()) < 60);
    }

    void aPairsResultLiesOnItsRoute()
    {
        User user;
        user.open("example:half-bandwidth");
        testPair(user, "numa0", "gpu2");
        const Measurement& result = user.snapshot().measurements.at(0);
        const std::string share = formatShare(shareOf(result).value());
        VERIFY_CONTAINS(labelsOf(user), formatFigure(result.rate->gbPerSecond()));
        VERIFY_CONTAINS(labelsOf(user), share);
        user.press("Esc");
        QVERIFY(!contains(labelsOf(user), share));
    }

    void aSweepShowsHalfAsHalf()
    {
        User user;
        user.open("example:half-bandwidth");
        user.press("Ctrl+A");
        user.pickFromList("Test", "Host to device");
        user.window().selection().chooseVariants({.sweep = true});
        user.click("Run");
        user.waitForWork();
        const auto& chart = dynamic_cast<QCustomPlot&>(user.widget("Size sweep"));
        QCOMPARE(chart.yAxis->scaleType(), QCPAxis::stLinear);
        QCOMPARE(chart.yAxis->range().lower, 0.0);
        const auto& legend = dynamic_cast<QListWidget&>(user.widget("Curves"));
        QVERIFY(legend.item(0)->text().contains(QRegularExpression("^Outlier.*GPU[23]")));
        QVERIFY(legend.item(legend.count() - 1)->text().contains("others"));
    }

    void zoomingOutDropsDetailAndNeverShrinksText()
    {
        User user;
        user.open("example:hgx-h100");
        ui::DiagramView& view = user.diagram();
        QVERIFY(view.diagram().bounds.width * view.zoom() <= view.width());
        QVERIFY(view.diagram().bounds.height * view.zoom() <= view.height());
        for (int step = 0; step < 4; ++step)
            user.press("Ctrl+=");
        QCOMPARE(view.options().detail, Detail::Full);
        const double fullWidth = view.diagram().bounds.width;
        for (int step = 0; step < 12; ++step) {
            user.press("Ctrl+-");
            QVERIFY(smallestTextOnScreen(view) >= 10);
        }
        QCOMPARE(view.options().detail, allDetails.back());
        QVERIFY(view.diagram().bounds.width * view.zoom() < 0.7 * fullWidth);
    }

    void foldedHcasCanBeAStopOfARoute()
    {
        User user;
        user.open("example:aws-p5");
        const auto& boxes = user.diagram().diagram().boxes;
        const std::vector<NodeId> folded = std::ranges::find(boxes, NodeKind::Hca, &DiagramBox::kind)->nodes;
        QCOMPARE(folded.size(), 4U);
        user.clickDevice("gpu0");
        user.clickDevice(folded.back().text());
        QCOMPARE(user.window().selection().devices(), (std::vector{gpuId(0), folded.front()}));
    }

    void aWideMachineHasItsPanelsBelow()
    {
        std::string matrix;
        for (int row = -1; row < 16; ++row) {
            matrix += row < 0 ? "" : "GPU" + std::to_string(row);
            for (int column = 0; column < 16; ++column)
                matrix += row < 0 ? "\tGPU" + std::to_string(column) : row == column ? "\t X " : "\tPHB";
            matrix += '\n';
        }
        User user;
        user.paste(matrix);
        QTRY_COMPARE(user.diagram().width(), user.window().width());
        QVERIFY(user.diagram().diagram().bounds.width * user.diagram().zoom() <= user.diagram().width());
        user.open("example:dgx-a100");
        QTRY_VERIFY(user.diagram().width() < user.window().width() * 3 / 4);
    }

    void aMeshHasAFabricViewInWhichPairsAreTested()
    {
        User user;
        user.open("example:dgx-1");
        user.press("Ctrl+G");
        QCOMPARE(std::ranges::count(user.diagram().diagram().boxes, NodeKind::PcieSwitch, &DiagramBox::kind), 0);
        testPair(user, "gpu0", "gpu4");
        QCOMPARE(devicesOf(user.snapshot().measurements.at(0)), (std::vector{gpuId(0), gpuId(4)}));
        user.open("example:geforce");
        QVERIFY(!user.diagram().offersFabricView());
    }
};

LANEMAP_SUITE(EvidenceTest)
#include "evidence_test.moc"
