// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "report/results.h"
#include "ui/plots/grid_plot.h"
#include "ui/user.h"

using namespace lanemap;

/// Uses whatever hardware is here. $LANEMAP_PICTURE names a PNG file for the heatmap, with the whole window beside it.
class ThisMachineTest : public QObject {
    Q_OBJECT

private slots:
    void theWindowChecksIt()
    {
        test::User user;
        user.click("Check this computer");
        user.waitForWork();
        QVERIFY2(user.window().session().isOpen(), user.find("Message") ? user.textOf("Message").c_str() : "");
        const Snapshot& snapshot = user.snapshot();
        qInfo("%s", user.textOf("Verdict").c_str());
        for (const Measurement& result : snapshot.measurements)
            qInfo("%s: %s", describe(snapshot.machine, result).c_str(), outcomeText(result).c_str());

        if (const QString picture = qEnvironmentVariable("LANEMAP_PICTURE"); !picture.isEmpty()) {
            QVERIFY(user.heatmap().grab().save(picture, "PNG"));
            QVERIFY(user.window().grab().save(QString(picture).remove(QRegularExpression("\\.png$")) + "-window.png"));
        }

        QCOMPARE(snapshot.machine.origin, MachineOrigin::Live);
        const bool hasGpu = !snapshot.machine.nodesOf(NodeKind::Gpu).empty();
        const auto first = std::ranges::find(snapshot.measurements, hasGpu ? TestKind::HostToDevice : TestKind::Memory,
                                             &Measurement::test);
        QVERIFY(first != snapshot.measurements.end());
        if (first->status == Status::Skipped)
            QSKIP(first->reason.c_str());
        QVERIFY2(first->rate && first->origin == MeasurementOrigin::Measured, first->reason.c_str());
        const QString figure = QString::fromStdString(formatFigure(first->rate->gbPerSecond()));
        QVERIFY(std::ranges::any_of(user.heatmap().grid().cells,
                                    [&](const ui::GridCell& cell) { return cell.text.contains(figure); }));
    }
};

LANEMAP_SUITE(ThisMachineTest)
#include "this_machine_test.moc"
