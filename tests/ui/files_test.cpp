// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/snapshot_file.h"
#include "simulate/examples.h"
#include "support/machines.h"
#include "support/program.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"
#include "ui/diagram/diagram_view.h"
#include "ui/fleet/fleet_page.h"
#include "ui/pastes.h"
#include "ui/plots/grid_plot.h"
#include "ui/user.h"
#include "ui/window/explorer.h"

#include <QAbstractItemModelTester>

using namespace lanemap;
using test::User;

class FilesTest : public QObject {
    Q_OBJECT

    static constexpr const char* matrix = test::pastedMatrix;
    static constexpr const char* rates = test::pastedRates;

    /// A slow one has the link above GPU2 and GPU3 at x8.
    static Snapshot checked(const std::string& name, bool slow)
    {
        Snapshot snapshot = slow ? test::checkedExample("dgx-1", {{"switch1", "x8"}}) : test::checkedExample("dgx-1");
        snapshot.machine.name = name;
        return snapshot;
    }

    static QString saved(const User& user, const QString& name, const Snapshot& snapshot)
    {
        writeFileAtomically(user.path(name).toStdString(), writeSnapshot(snapshot));
        return user.path(name);
    }

    static const Diagram& diagramOf(User& user) { return user.window().explorer().diagramView().diagram(); }

private slots:
    void pasteAndSeeTheCulprit()
    {
        User user;
        user.paste(std::string(matrix) + '\n' + rates);
        VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
        VERIFY_CONTAINS(user.textOf("Verdict"), "GPU2");
        QCOMPARE(diagramOf(user).findBox(gpuId(2))->emphasis, Emphasis::Fault);
        QCOMPARE(diagramOf(user).findBox(gpuId(1))->emphasis, Emphasis::None);
        QCOMPARE(std::ranges::count(user.heatmap().grid().cells, "6.21", &ui::GridCell::text), 1);

        user.clickDevice("gpu0");
        user.clickDevice("gpu1");
        QVERIFY(!user.widget("Run").isEnabled() && !user.widget("Run a check").isEnabled());
        VERIFY_CONTAINS(user.textOf("Selection"), "cannot be measured");
    }

    void aDroppedFileIsAddedToThePaste()
    {
        User user;
        user.paste(matrix);
        QVERIFY(user.find("Path classes"));
        writeFileAtomically(user.path("rates.log").toStdString(), rates);
        user.drop(user.path("rates.log"));
        user.click("Add to it");
        user.waitForWork();
        QCOMPARE(user.snapshot().verdict, Verdict::Fault);
        QVERIFY(user.snapshot().machine.uplink(gpuId(2)));
        QVERIFY(user.find("Heatmap"));
    }

    void aSweepWithNoMachineFillsTheWindow()
    {
        User user;
        user.paste(test::pastedSweep);
        QVERIFY(!user.find("Diagram"));
        QVERIFY(user.widget("Size sweep").width() > user.window().width() / 2);
    }

    void badInputLosesNothing()
    {
        User user;
        user.paste(matrix);
        user.paste("<b>good morning</b>", "Ctrl+Shift+V");
        VERIFY_CONTAINS(user.textOf("Message"), "nvbandwidth");
        user.open(user.path("absent.json").toStdString());
        VERIFY_CONTAINS(user.textOf("Message"), "absent.json");
        QCOMPARE(user.snapshot().machine.nodesOf(NodeKind::Gpu).size(), 4U);
    }

    void namesFromAFileStayText()
    {
        User user;
        Snapshot snapshot = checked("<img src=x>&../up", true);
        snapshot.machine.findNode(gpuId(2))->model = "<h1>big</h1>";
        user.drop(saved(user, "odd.json", snapshot));
        user.clickDevice("gpu2");
        VERIFY_CONTAINS(user.textOf("Selection"), "<h1>big</h1>");
        for (const QLabel* label : user.window().findChildren<QLabel*>()) {
            QVERIFY(label->textFormat() == Qt::PlainText || !label->text().contains('<'));
            QVERIFY(!label->toolTip().contains("<h1>"));
        }
        user.press("Ctrl+S");
        const QString suggested = user.window().findChild<QFileDialog*>()->selectedFiles().at(0);
        QCOMPARE(QFileInfo(suggested).fileName(), "_img_src_x_up.json");
    }

    void exportsEveryFormat()
    {
        User user;
        Snapshot snapshot = checked("secret-host", true);
        snapshot.machine.origin = MachineOrigin::Live;
        user.drop(saved(user, "node.json", snapshot));
        const auto exported = [&](const QString& entry, const QString& name) {
            user.pickFromMenu({"File", "Export", entry});
            if (user.find("Export preview"))
                user.click("Save…");
            user.answerFileDialog(user.path(name));
            return readFile(user.path(name).toStdString());
        };
        VERIFY_CONTAINS(exported("Diagram", "a.svg"), "secret-host");
        QVERIFY(exported("Diagram", "a.pdf").starts_with("%PDF"));
        QVERIFY(QImage::fromData(QByteArray::fromStdString(exported("Plot", "a.png"))).width() > 600);
        VERIFY_CONTAINS(exported("Plot", "a.csv"), "Host to device in GB/s");
        VERIFY_CONTAINS(exported("Measurements", "b.csv"), "h2d,");
        VERIFY_CONTAINS(exported("Links", "c.csv"), "nvlink,");
        VERIFY_CONTAINS(exported("Graph", "a.dot"), "graph lanemap");
        user.pickFromMenu({"File", "Export", "Anonymize"});
        const std::string report = exported("Report", "a.html");
        QVERIFY(contains(report, "GPU2 and GPU3") && !contains(report, "secret-host"));

        user.press("Ctrl+Shift+C");
        const QMimeData* copied = QApplication::clipboard()->mimeData();
        QVERIFY(copied->hasImage() && copied->data("image/svg+xml").contains("id=\"gpu2\""));

        user.press("Ctrl+Shift+E");
        user.click("Save…");
        user.answerFileDialog(user.path("a.gif"));
        VERIFY_CONTAINS(user.textOf("Message"), ".svg, .png or .pdf");
    }

    void theCommandLineExportsWithNoDisplay()
    {
        const QTemporaryDir folder;
        const auto result = test::runScript("unset DISPLAY WAYLAND_DISPLAY QT_QPA_PLATFORM\n"
                                            "lanemap export example:half-bandwidth --dark -o a.png &&"
                                            "lanemap export example:half-bandwidth --plot h2d -o a.pdf",
                                            folder.path());
        QVERIFY2(result.status == 0, result.errors.c_str());
        QCOMPARE(QImage(folder.filePath("a.png")).pixelColor(1, 1),
                 ui::toColour(colourOf(Ink::Background, Palette::Dark)));
        QVERIFY(readFile(folder.filePath("a.pdf").toStdString()).starts_with("%PDF"));
    }

    void aComparisonMarksTheDiagramAndShowsRatios()
    {
        User user;
        user.drop(saved(user, "now.json", checked("node7", true)));
        user.click("Compare");
        user.answerFileDialog(saved(user, "before.json", checked("node7", false)));
        VERIFY_CONTAINS(user.textOf("Comparison"), "x8");
        VERIFY_CONTAINS(user.textOf("Findings"), "Changes");
        const LinkId narrowed = user.snapshot().findings.front().suspects.front();
        QCOMPARE(user.window().explorer().diagramView().options().marks.links.at(narrowed), "was x16");
        int halved = 0;
        for (const ui::GridCell& cell : user.heatmap().grid().cells)
            halved += cell.text.endsWith("×") && std::abs(cell.text.chopped(1).toDouble() - 0.5) < 0.05 ? 1 : 0;
        QVERIFY(halved >= 2);
        user.click("Stop comparing");
        QVERIFY(!user.find("Comparison"));
        QCOMPARE(user.heatmap().grid().scaleUnit, "% of expected");
    }

    void aClickInTheFleetOpensTheNode()
    {
        User user;
        QDir().mkdir(user.path("fleet"));
        Snapshot healthy = checked("", false);
        for (const char* name : {"a", "b", "c", "d"}) {
            healthy.machine.name = name;
            saved(user, QString("fleet/%1.json").arg(name), healthy);
        }
        saved(user, "fleet/slow.json", checked("slow", true));
        writeFileAtomically(user.path("fleet/torn.json").toStdString(), "{\"format\": \"lanemap\", ");
        user.pickFromMenu({"File", "Fleet", "Open a folder"});
        user.answerFileDialog(user.path("fleet"));

        auto& table = dynamic_cast<QTableView&>(user.widget("Fleet"));
        const QAbstractItemModelTester tester(table.model());
        const auto cell = [&](int row, int column) { return table.model()->index(row, column); };
        QCOMPARE(table.model()->rowCount(), 6);
        QCOMPARE(cell(0, 0).data(), "slow");
        QVERIFY(cell(0, 3).data().toDouble() < 0.6 * cell(0, 1).data().toDouble());
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(cell(1, 0)).center());
        VERIFY_CONTAINS(user.textOf("Message"), "gave no snapshot");
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(cell(0, 3)).center());
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Verdict"), "GPU2 and GPU3");

        user.clickTab("Open machines", "Fleet");
        user.press("Ctrl+F");
        user.type("torn");
        QCOMPARE(table.model()->rowCount(), 1);
        user.click("Export…");
        user.answerFileDialog(user.path("fleet.html"));
        VERIFY_CONTAINS(readFile(user.path("fleet.html").toStdString()), "GPU2 and GPU3");
    }

    void habitsAreRemembered()
    {
        User user;
        user.drop(saved(user, "last-week.json", loadExample("geforce").snapshot));
        user.pickFromMenu({"View", "Colours", "Dark"});
        QCOMPARE(user.widget("Diagram").grab().toImage().pixelColor(1, 1),
                 ui::toColour(colourOf(Ink::Background, Palette::Dark)));
        user.click("Close Plots");
        user.press("Ctrl+Q");

        ui::MainWindow next;
        next.show();
        user.click("last-week.json");
        QTRY_VERIFY_WITH_TIMEOUT(next.session().isOpen(), test::patienceMs);
        QVERIFY(user.find("Findings") && !user.find("Plots"));
        QCOMPARE(ui::chosenScheme(), ui::Scheme::Dark);
    }
};

LANEMAP_SUITE(FilesTest)
#include "files_test.moc"
