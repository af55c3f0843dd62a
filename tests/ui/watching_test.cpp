// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/cluster.h"
#include "model/files.h"
#include "model/network.h"
#include "model/watch_summary.h"
#include "simulate/examples.h"
#include "ui/diagram/diagram_view.h"
#include "ui/user.h"
#include "ui/watch/traffic_chart.h"
#include "ui/window/exporter.h"
#include "watch/recording.h"
#include "workflow/watch.h"

#include <algorithm>
#include <cmath>

using namespace lanemap;
using test::User;

/// The simulated job of an example, and recordings.
class WatchingTest : public QObject {
    Q_OBJECT

    static ui::LiveWatch& watchOf(User& user) { return user.window().session().watch(); }
    static const ui::TrafficPlot& timeline(User& user)
    {
        return dynamic_cast<ui::TrafficChart&>(user.widget("Timeline")).shown();
    }

    static void awaitFrames(User& user, std::size_t more)
    {
        const std::size_t count = watchOf(user).history().recent().size() + more;
        user.waitUntil([&] { return watchOf(user).history().recent().size() >= count; }, "frames");
    }

    static void startWatching(User& user, const std::string& source)
    {
        ui::chooseWatchInterval(shortestWatchInterval);
        user.open(source);
        user.press("F7");
        awaitFrames(user, 2);
    }

    static void awaitEnd(User& user)
    {
        user.waitUntil([&] { return !watchOf(user).isRunning(); }, "the watch to end");
        user.waitForWork();
    }

    static std::vector<QRectF> placesOfBoxes(User& user)
    {
        std::vector<QRectF> places;
        for (const DiagramBox& box : user.diagram().diagram().boxes) {
            const QRectF rect = ui::toRect(box.rect);
            const QRectF place(user.diagram().toWidget(rect.topLeft()), user.diagram().toWidget(rect.bottomRight()));
            places.push_back(place.translated(user.diagram().mapToGlobal(QPointF())));
        }
        return places;
    }

    static std::string tipsOf(User& user)
    {
        std::string tips;
        for (const DiagramWire& wire : user.diagram().diagram().wires)
            tips += wire.description + '\n';
        return tips;
    }

    /// Eight intervals, in the nth of which GPU0 takes in n GB/s. GPU1 vanishes in the fourth.
    static QString writeRecording(const User& user)
    {
        Snapshot snapshot = loadExample("pcie-box").snapshot;
        snapshot.machine.name = "secret-host";
        snapshot.machine.origin = MachineOrigin::Live;
        Recorder recorder(user.path("run.jsonl").toStdString(), snapshot);
        for (int count = 1; count <= 8; ++count) {
            recorder.add({.end = Seconds(0.25 * count),
                          .length = Seconds(0.25),
                          .traffic = {{.device = gpuId(0), .sent = Rate(), .received = Rate::fromGbPerSecond(count)}},
                          .processes = {{gpuId(0), 7, "<b>secret-job"}},
                          .lost = count < 4 ? std::vector<NodeId>() : std::vector{gpuId(1)}});
        }
        recorder.finish();
        return user.path("run.jsonl");
    }

private slots:
    void trafficComesAndGoesWithoutMovingAnything()
    {
        User user;
        ui::chooseWatchInterval(shortestWatchInterval);
        user.open("example:dgx-a100");
        QTest::qWait(50); // for the panels to settle
        const std::vector<QRectF> places = placesOfBoxes(user);
        user.click("Watch");
        awaitFrames(user, 2);
        QCOMPARE(placesOfBoxes(user), places);
        VERIFY_CONTAINS(tipsOf(user), "(simulated, inferred)");
        VERIFY_CONTAINS(user.textOf("Verdict"), "Watching");
        QVERIFY(timeline(user).simulated);
        VERIFY_CONTAINS(user.window().session().whyNotMeasurable().toStdString(), "Stop watching");

        user.click("Stop");
        awaitEnd(user);
        QCOMPARE(placesOfBoxes(user), places);
        QCOMPARE(user.snapshot().watched->length, watchOf(user).history().length());
        VERIFY_CONTAINS(user.textOf("Watch status"), "Mean traffic");
        VERIFY_CONTAINS(tipsOf(user), "; peak ");

        user.press("F5");
        user.waitForWork();
        QVERIFY(!user.find("Watch status") && !contains(tipsOf(user), "peak"));
        QVERIFY(user.snapshot().watched);
    }

    void aPauseHoldsThePictureAndNotTheWatch()
    {
        User user;
        startWatching(user, "example:ryzen-desktop");
        user.press("F8");
        const Diagram held = user.diagram().diagram();
        const Seconds pausedAt = watchOf(user).frame()->end;
        awaitFrames(user, 3);
        QVERIFY(user.diagram().diagram() == held);
        VERIFY_CONTAINS(user.textOf("Watch status"), "Paused at");
        user.click("Resume");
        QVERIFY(watchOf(user).frame()->end > pausedAt);
    }

    void whatWasRecordedOpensAsItWasSeen()
    {
        User user;
        startWatching(user, "example:ryzen-desktop");
        user.press("Shift+F7");
        user.answerFileDialog(user.path("run.jsonl"));
        awaitFrames(user, 3);
        VERIFY_CONTAINS(user.textOf("Watch status"), "recording to run.jsonl");
        user.press("F7");
        awaitEnd(user);
        const TrafficFrame seen = watchOf(user).history().frameAt(Seconds(3600));

        user.open(user.path("run.jsonl").toStdString());
        const TrafficFrame read = watchOf(user).history().frameAt(Seconds(3600));
        QVERIFY(watchOf(user).isReplay() && timeline(user).simulated && !seen.traffic.empty());
        const auto isAlike = [](const LinkTraffic& first, const LinkTraffic& second) {
            return first.key() == second.key() && std::abs((first.rate - second.rate).gbPerSecond()) < 0.01;
        };
        QVERIFY(std::ranges::equal(seen.traffic, read.traffic, isAlike));
    }

    void aRecordingThatCannotBeWrittenLeavesTheWatchRunning()
    {
        User user;
        startWatching(user, "example:ryzen-desktop");
        watchOf(user).record(user.path("no-folder/run.jsonl").toStdString());
        VERIFY_CONTAINS(user.textOf("Message"), "no-folder");
        awaitFrames(user, 2);
        QVERIFY(watchOf(user).recording().empty());
    }

    void theTimelineFollowsTheSelectionAndLeadsToAMoment()
    {
        User user;
        user.drop(writeRecording(user));
        VERIFY_CONTAINS(tipsOf(user), "to GPU0: 4.50 GB/s");
        user.clickDevice("gpu0");
        user.pickFromList("Unit of the timeline", "GB/s");
        QCOMPARE(timeline(user).curves.size(), 1U);
        QCOMPARE(timeline(user).curves.front().inward, (ui::TrafficSeries{1, 2, 3, 4, 5, 6, 7, 8}));

        auto& chart = dynamic_cast<ui::TrafficChart&>(user.widget("Timeline"));
        chart.replot();
        QTest::mouseClick(&chart, Qt::LeftButton, {}, {qRound(chart.xAxis->coordToPixel(0.62)), chart.height() / 2});
        VERIFY_CONTAINS(tipsOf(user), "to GPU0: 3.00 GB/s");
        QTest::keyClick(&chart, Qt::Key_Right);
        VERIFY_CONTAINS(tipsOf(user), "to GPU0: 4.00 GB/s");
        user.press("Ctrl+4");
        VERIFY_CONTAINS(user.textOf("Inspector"), "GPU0 PCIe in: 4.00 GB/s");
        VERIFY_CONTAINS(user.textOf("Inspector"), "<b>secret-job (pid 7)");

        user.press("Ctrl+3");
        user.window().selection().selectDevices({gpuId(3)});
        QVERIFY(!user.find("Timeline"));
    }

    void aFindingAppearsWhenItArises()
    {
        User user;
        user.drop(writeRecording(user));
        VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
        std::vector<Verdict> verdicts;
        connect(&watchOf(user), &ui::LiveWatch::advanced, &user.window(), [&] {
            if (const auto frame = watchOf(user).frame(); frame && frame->length > Seconds())
                verdicts.push_back(user.snapshot().verdict);
        });
        user.click("Replay");
        awaitEnd(user);
        QVERIFY(verdicts.at(0) != Verdict::Fault);
        QCOMPARE(verdicts.back(), Verdict::Fault);
        VERIFY_CONTAINS(watchOf(user).arisen().back().summary, "GPU1");
        QVERIFY(watchOf(user).arisen().back().time >= Seconds(1));
        VERIFY_CONTAINS(user.textOf("Watch status"), "GPU1 has vanished");
    }

    void aMomentAndItsTimelineAreExported()
    {
        User user;
        user.drop(writeRecording(user));
        watchOf(user).pauseAt(Seconds(1.6));
        const auto exported = [&](const QString& file) {
            user.press("Return");
            user.answerFileDialog(user.path(file));
            return readFile(user.path(file).toStdString());
        };
        user.press("Ctrl+Shift+E");
        const std::string moment = exported("moment.svg");
        for (const char* text : {">7.0<", "&#60;b&#62;secret-job", "vanished"})
            QVERIFY2(contains(moment, text), text);
        user.press("Ctrl+Shift+E");
        QTest::keyClick(&user.widget("Anonymize"), Qt::Key_Space);
        const std::string anonymous = exported("anonymous.svg");
        QVERIFY(contains(anonymous, ">7.0<") && !contains(anonymous, "secret"));

        user.pickFromList("Unit of the timeline", "GB/s");
        user.window().exporter().exportPlot();
        VERIFY_CONTAINS(exported("timeline.csv"), "1.750,7.000,0.000");
    }

    void aHostOfAClusterIsWatchedAmongTheOthers()
    {
        User user;
        ui::chooseWatchInterval(shortestWatchInterval);
        user.open("example:rail-cluster");
        const Snapshot before = user.window().session().whole();
        user.press("F7");
        awaitFrames(user, 2);
        VERIFY_CONTAINS(user.textOf("Watch status"), "Watching");
        user.press("F7");
        awaitEnd(user);
        const Snapshot& after = user.window().session().whole();
        QVERIFY(user.snapshot().watched && after.cluster && after.network);
        QCOMPARE(after.cluster->others.size(), before.cluster->others.size());
        QCOMPARE(after.network->cables.size(), before.network->cables.size());
    }

    void aFileHasNoTrafficToWatch()
    {
        User user;
        user.paste("\tGPU0\tGPU1\nGPU0\t X \tPHB\nGPU1\tPHB\t X \n");
        QVERIFY(!user.widget("Watch").isEnabled());
    }
};

LANEMAP_SUITE(WatchingTest)
#include "watching_test.moc"
