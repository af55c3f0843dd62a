// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/import.h"
#include "model/snapshot_file.h"
#include "support/program.h"
#include "ui/pastes.h"
#include "ui/plots/grid_plot.h"
#include "ui/source/text_pane.h"
#include "ui/user.h"

#include <QAbstractItemModelTester>
#include <QListWidget>
#include <QTreeWidget>

using namespace lanemap;
using test::User;

/// Every claim leads to its line.
class SourceTest : public QObject {
    Q_OBJECT

    static std::string mail() { return std::string(test::pastedMatrix) + '\n' + test::pastedRates; }

    /// A GPU falls off the bus, so many lines down.
    static std::string kernelLog(int linesBefore)
    {
        std::string log;
        for (int line = 0; line < linesBefore; ++line)
            log += "[    5.000000] usb 1-1: new high-speed USB device number " + std::to_string(line)
                + " using xhci_hcd\n";
        return log
            + "[ 4021.100000] NVRM: Xid (PCI:0000:3b:00): 79, pid=1234, name=python, GPU has fallen off the bus.\n"
              "[ 4021.200000] NVRM: Xid (PCI:0000:5e:00): 13, pid=1234, name=python, Graphics Exception: ESR "
              "0x4041b0\n";
    }

    static std::string markedLine(User& user)
    {
        const ui::TextPane& pane = user.sourceText();
        return pane.lineText(pane.currentLine()).toStdString();
    }

private slots:
    void aCellShowsItsLine()
    {
        User user;
        user.paste(mail());
        QVERIFY(!user.find("Source text"));
        const auto& cells = user.heatmap().grid().cells;
        user.clickCell(static_cast<std::size_t>(std::ranges::find(cells, "6.21", &ui::GridCell::text) - cells.begin()));
        VERIFY_CONTAINS(markedLine(user), "6.21");
        VERIFY_CONTAINS(user.textOf("Source line"), "nvbandwidth");
        VERIFY_CONTAINS(user.sourceText().toPlainText().toStdString(), "one of these seems slow");
        QVERIFY(user.find("Diagram") && user.find("Heatmap"));
    }

    void aFindingAndAFactShowTheirLinesInAFile()
    {
        User user;
        user.drop(user.write("mail.txt", QString::fromStdString(mail()).replace("\n", "\r\n").toStdString()));
        user.click("fault: " + QString::fromStdString(user.snapshot().findings.front().summary));
        VERIFY_CONTAINS(markedLine(user), "6.21");

        user.click("Close Source");
        user.window().selection().selectDevices({gpuId(1)});
        user.press("Ctrl+4");
        auto& facts = dynamic_cast<QTreeWidget&>(user.widget("Inspector"));
        const QTreeWidgetItem* fact = facts.findItems("line ", Qt::MatchStartsWith | Qt::MatchRecursive, 2).at(0);
        const QPoint place(facts.columnViewportPosition(2) + 8, facts.visualItemRect(fact).center().y());
        QTest::mouseClick(facts.viewport(), Qt::LeftButton, {}, place);
        VERIFY_CONTAINS(markedLine(user), "GPU1");
    }

    void unreadLinesAreMarked()
    {
        User user;
        user.paste(mail() + "\nfrobnicate: error: widget 7 failed with status 0x2a\n");
        user.press("Ctrl+6");
        QCOMPARE(user.sourceText().unreadLines().size(), 1U);
        user.click("Next unread line");
        VERIFY_CONTAINS(markedLine(user), "frobnicate");
    }

    void anEventShowsItsLineDeepInAnArchive()
    {
        User user;
        QDir().mkpath(user.path("report/var/log"));
        user.write("report/var/log/dmesg", kernelLog(5000));
        QCOMPARE(test::runScript("tar czf report.tar.gz report", user.path("")).status, 0);
        for (const char* name : {"report.tar.gz", "report"}) {
            user.drop(user.path(name));
            VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
            const auto& events = dynamic_cast<QListWidget&>(user.widget("Events"));
            const QAbstractItemModelTester tester(events.model());
            QCOMPARE(events.count(), 2);
            user.clickRow("Events", 0);
            VERIFY_CONTAINS(markedLine(user), "fallen off the bus");
            QCOMPARE(user.sourceText().currentLine(), 5001);
            user.press("Ctrl+W");
        }
    }

    void aSavedSnapshotShowsNoFileThatItNames()
    {
        User user;
        const std::string named = user.write("mail.txt", "written over since\n").toStdString();
        user.drop(user.write("saved.json", writeSnapshot(importText(mail(), named))));
        user.click("fault: " + QString::fromStdString(user.snapshot().findings.front().summary));
        user.press("Ctrl+6");
        VERIFY_CONTAINS(user.textOf("Source"), "does not hold that text");
    }

    void aFileThatHasGoneSaysSo()
    {
        User user;
        user.drop(user.write("mail.txt", mail()));
        QVERIFY(QFile::remove(user.path("mail.txt")));
        user.press("Ctrl+6");
        user.waitUntil([&] { return contains(user.textOf("Source"), "mail.txt"); }, "the reason");
        QVERIFY(!user.find("Source text"));
    }
};

LANEMAP_SUITE(SourceTest)
#include "source_test.moc"
