// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/cluster.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "support/machines.h"
#include "ui/diagram/diagram_view.h"
#include "ui/pastes.h"
#include "ui/user.h"
#include "ui/window/place_bar.h"

using namespace lanemap;
using test::User;
using Page = ui::MainWindow::Page;

/// No work is lost.
class TabsTest : public QObject {
    Q_OBJECT

    /// Without the start page.
    static int tabsOf(User& user) { return user.window().placeBar().count() - 1; }

private slots:
    void aGoodMachineStaysOpenBesideABadOne()
    {
        User user;
        user.open("example:dgx-1");
        user.clickDevice("gpu0");
        user.clickDevice("gpu1");
        user.press("Return");
        user.waitForWork();
        user.paste(std::string(test::pastedMatrix) + test::pastedRates);
        QCOMPARE(tabsOf(user), 2);
        VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
        QVERIFY(!user.widget("Run a check").isEnabled());

        user.clickTab("Open machines", "dgx-1");
        QCOMPARE(user.snapshot().measurements.size(), 1U);
        QCOMPARE(user.window().selection().devices(), (std::vector{gpuId(0), gpuId(1)}));
        QVERIFY(user.widget("Run a check").isEnabled());
        user.press("Ctrl+Tab");
        QCOMPARE(user.snapshot().verdict, Verdict::Fault);
    }

    void theStartPageLeadsBack()
    {
        User user;
        user.open("example:geforce");
        for (const QString way : {"Esc", "Alt+Left", ""}) {
            user.click("Start");
            QCOMPARE(user.window().page(), Page::Start);
            if (way.isEmpty())
                user.click("Back to geforce (simulated)");
            else
                user.press(way);
            QCOMPARE(user.window().page(), Page::Machine);
        }
    }

    void whatCannotBeOpenedLeavesNoTab()
    {
        User user;
        user.paste("good morning");
        QCOMPARE(user.window().page(), Page::Start);
        QVERIFY(user.find("Message"));
        user.open("example:geforce");
        user.open(user.path("absent.txt").toStdString());
        VERIFY_CONTAINS(user.textOf("Message"), "absent.txt");
        QCOMPARE(tabsOf(user), 1);
        VERIFY_CONTAINS(user.textOf("Verdict"), "geforce");
    }

    void aFileOpensInItsOwnTabAgain()
    {
        User user;
        const std::string file = user.write("topo.txt", test::pastedMatrix).toStdString();
        user.open(file);
        VERIFY_CONTAINS(user.window().windowTitle().toStdString(), "topo.txt");
        user.write("topo.txt", std::string(test::pastedMatrix) + test::pastedRates);
        user.open(file);
        QCOMPARE(tabsOf(user), 1);
        QCOMPARE(user.snapshot().verdict, Verdict::Fault);
    }

    void severalLinesAlwaysReachTheImporter()
    {
        User user;
        user.paste(test::pastedSweep);
        user.paste(test::pastedMatrix);
        user.click("Open as another");
        user.waitForWork();
        QCOMPARE(user.snapshot().machine.nodesOf(NodeKind::Gpu).size(), 4U);

        user.press("Ctrl+F");
        user.paste("gpu1\n");
        QCOMPARE(user.window().selection().devices(), std::vector{gpuId(1)});
        user.paste(test::pastedRates);
        user.click("Add to it");
        user.waitForWork();
        QCOMPARE(user.snapshot().verdict, Verdict::Fault);
    }

    void anAdditionCanBeUndone()
    {
        User user;
        user.open(user.write("topo.txt", test::pastedMatrix).toStdString());
        const std::string before = writeSnapshot(user.snapshot());
        user.paste(test::pastedRates, "Ctrl+Shift+V");
        QCOMPARE(user.snapshot().verdict, Verdict::Fault);
        QVERIFY(user.window().isWindowModified());
        user.press("Ctrl+Z");
        user.waitForWork();
        QCOMPARE(writeSnapshot(user.snapshot()), before);
        QVERIFY(!user.window().isWindowModified());
    }

    void undoKeepsWhatWasMeasuredSince()
    {
        User user;
        user.open("example:geforce");
        user.paste(test::pastedSweep, "Ctrl+Shift+V");
        user.clickDevice("numa0");
        user.clickDevice("gpu0");
        user.press("Return");
        user.waitForWork();
        user.press("Ctrl+Z");
        user.waitForWork();
        QCOMPARE(user.snapshot().measurements.size(), 1U);
        QCOMPARE(user.snapshot().measurements.front().test, TestKind::HostToDevice);
    }

    void filesAreAddedAllOrNone()
    {
        User user;
        user.paste(test::pastedMatrix);
        user.window().session().add(std::vector{user.write("rates.txt", test::pastedRates).toStdString(),
                                                user.path("absent.txt").toStdString()});
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Message"), "absent.txt");
        QVERIFY(user.snapshot().measurements.empty());
    }

    void eachPasteIsAskedAboutBeforeItGoes()
    {
        User user;
        user.paste(test::pastedMatrix);
        user.press("Ctrl+W");
        user.click("Cancel");
        QCOMPARE(tabsOf(user), 1);

        user.paste(test::pastedSweep);
        user.click("Open as another");
        user.waitForWork();
        user.press("Ctrl+Q");
        user.click("Discard");
        user.click("Save…");
        QVERIFY(user.window().isVisible());
        user.answerFileDialog(user.path("kept"));
        QVERIFY(!user.window().isVisible());
        QCOMPARE(readSnapshot(readFile(user.path("kept.json").toStdString())).machine.nodesOf(NodeKind::Gpu).size(),
                 4U);
    }

    void eachMachineOfAClusterCanBeChosen()
    {
        std::vector<Snapshot> machines{test::checkedExample("geforce"),
                                       test::checkedExample("dgx-1", {{"switch1", "x8"}})};
        machines[0].machine.name = "good";
        machines[1].machine.name = "slow";
        for (Snapshot& each : machines)
            each.machine.origin = MachineOrigin::Imported;
        const std::size_t gpus = machines[0].machine.nodesOf(NodeKind::Gpu).size();
        User user;
        user.drop(user.write("both.json", writeSnapshot(clusterOf(std::move(machines)))));
        QCOMPARE(user.snapshot().machine.name, "slow");
        user.clickDevice("gpu7");

        user.pickFromList("Machine", "good");
        QCOMPARE(user.snapshot().verdict, Verdict::Ok);
        QCOMPARE(std::ranges::count(user.diagram().diagram().boxes, NodeKind::Gpu, &DiagramBox::kind), gpus);
        QVERIFY(user.window().selection().devices().empty());
        // The fault next door stays in sight.
        VERIFY_CONTAINS(user.textOf("Cluster"), "GPU2 and GPU3");

        user.press("Ctrl+S");
        user.answerFileDialog(user.path("again.json"));
        QCOMPARE(machinesOf(readSnapshot(readFile(user.path("again.json").toStdString()))).size(), 2U);
    }
};

LANEMAP_SUITE(TabsTest)
#include "tabs_test.moc"
