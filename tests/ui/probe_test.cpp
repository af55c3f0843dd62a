// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/watch_summary.h"
#include "standin_gpu/standin_gpus.h"
#include "support/loopback_sshd.h"
#include "support/program.h"
#include "ui/diagram/diagram_view.h"
#include "ui/plots/grid_plot.h"
#include "ui/user.h"
#include "ui/watch/live_watch.h"
#include "ui/window/ssh_dialogs.h"

#include <algorithm>
#include <cmath>
#include <csignal>

using namespace lanemap;
using test::User;

/// Live machines: real probes over stand-in GPUs, here and behind a real sshd.
class ProbeTest : public QObject {
    Q_OBJECT

    standin::StandinGpus m_healthy{twoGpus(nlohmann::json::object())};
    standin::StandinGpus m_hanging{twoGpus({{"faults", {{"peer-copy", "hang"}, {"copy", "hang"}}}})};

    static nlohmann::json twoGpus(const nlohmann::json& runtime)
    {
        return {{"gpus", {{{"pci", "0000:07:00.0"}}, {{"pci", "0000:0b:00.0"}}}}, {"runtime", runtime}};
    }

    /// Shell code that puts the GPUs in place, and notes the process that will run the probe.
    static std::string preludeFor(const standin::StandinGpus& gpus)
    {
        std::string code = "echo $$ >" + shellQuote((gpus.folder() / "pid").string()) + '\n';
        for (const QString& setting : gpus.environment())
            code += "export " + shellQuote(setting.toStdString()) + '\n';
        return code;
    }

    static OpenOptions locallyOn(const standin::StandinGpus& gpus, Seconds stepTimeout)
    {
        OpenOptions options;
        options.probeProgram = gpus.folder() / "probe";
        options.stepTimeout = stepTimeout;
        test::writeScript(options.probeProgram,
                          preludeFor(gpus) + "exec " + shellQuote(test::lanemapProgram().toStdString()) + " \"$@\"");
        return options;
    }

    static OpenOptions through(const test::LoopbackSshd& server)
    {
        OpenOptions options;
        options.sshArguments = server.sshArguments();
        return options;
    }

    static bool probeRuns(const standin::StandinGpus& gpus)
    {
        return kill(parseInt(readFile(gpus.folder() / "pid")).value(), 0) == 0;
    }

    static void connectTo(User& user, const QString& host)
    {
        user.press("Ctrl+K");
        user.type(host);
        user.press("Return");
        user.waitForWork();
    }

    static void startPair(User& user, const char* from, const char* to)
    {
        user.press("Esc");
        user.clickDevice(from);
        user.clickDevice(to);
        user.press("Return");
    }

private slots:
    void aHungProbeCostsOneCellAndNeverTheWindow()
    {
        User user(locallyOn(m_hanging, Seconds(3)));
        user.open("local");
        startPair(user, "gpu0", "gpu1");
        user.clickDevice("numa0");
        QCOMPARE(user.window().selection().devices(), std::vector{numaId(0)});
        QVERIFY(user.window().session().worker().isBusy());
        user.waitForWork();

        QCOMPARE(user.snapshot().measurements.at(0).status, Status::Timeout);
        QCOMPARE(user.heatmap().grid().cells.at(1).state, CellState::Failed);
        VERIFY_CONTAINS(user.textOf("Verdict"), "Fault");
        QVERIFY(!probeRuns(m_hanging));
    }

    void closingOnAHungProbeLeavesNothingRunning()
    {
        {
            User user(locallyOn(m_hanging, Seconds(3600)));
            user.open("local");
            startPair(user, "gpu0", "gpu1");
            QTest::qWait(1500);
            QVERIFY(probeRuns(m_hanging));
            user.press("Ctrl+Q");
            QVERIFY(!user.window().isVisible());
        }
        QVERIFY(!probeRuns(m_hanging));
    }

    void aPairIsTestedOverSsh()
    {
        const test::LoopbackSshd server(preludeFor(m_healthy) + "printf 'Welcome to <b>node1</b>'");
        User user(through(server));
        connectTo(user, "node1");
        startPair(user, "gpu0", "gpu1");
        user.waitForWork();
        const Measurement result = user.snapshot().measurements.at(0);
        QVERIFY2(result.rate && result.origin == MeasurementOrigin::Measured, result.reason.c_str());
        QCOMPARE(user.heatmap().grid().cells.at(1).text.toStdString(), formatFigure(result.rate->gbPerSecond()));

        user.press("Ctrl+W");
        user.click("Discard");
        QTRY_VERIFY_WITH_TIMEOUT(!probeRuns(m_healthy), test::patienceMs);
    }

    void aDroppedConnectionKeepsTheResults()
    {
        const test::LoopbackSshd server(preludeFor(m_healthy));
        User user(through(server));
        connectTo(user, "node1");
        startPair(user, "gpu0", "gpu1");
        user.waitForWork();
        test::writeScript(server.home().toStdString() + "/login", "exit 255");
        kill(parseInt(readFile(m_healthy.folder() / "pid")).value(), SIGKILL);
        QTRY_VERIFY_WITH_TIMEOUT(!probeRuns(m_healthy), test::patienceMs);
        startPair(user, "gpu1", "gpu0");
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Message"), "node1");
        QVERIFY(user.snapshot().measurements.at(0).rate);
    }

    void aJobIsWatchedOverSshUntilTheConnectionDrops()
    {
        const standin::StandinGpus busy(nlohmann::json::parse(R"({"gpus": [{"pci": "0000:07:00.0", "processes": [4711],
            "nvml": {"traffic": {"pcie": [2, 12], "counters": ["pcie"]}}}]})"));
        const test::LoopbackSshd server(preludeFor(busy));
        User user(through(server));
        ui::chooseWatchInterval(Seconds(0.1));
        connectTo(user, "node1");
        ui::LiveWatch& watch = user.window().session().watch();
        const auto showsTheJob = [&] {
            const auto frame = watch.frame();
            return frame && std::ranges::any_of(frame->traffic, [](const LinkTraffic& traffic) {
                       return traffic.to == gpuId(0) && traffic.origin == TrafficOrigin::Measured
                           && std::abs(traffic.rate.gbPerSecond() - 12) < 1;
                   });
        };
        user.press("F7");
        user.waitUntil(showsTheJob, "the job's rate");
        VERIFY_CONTAINS(user.diagram().diagram().findBox(gpuId(0))->description, "pid 4711");
        const Verdict before = user.snapshot().verdict;

        kill(parseInt(readFile(busy.folder() / "pid")).value(), SIGKILL);
        user.waitUntil([&] { return !watch.isRunning(); }, "the watch to end");
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Message"), "node1");
        VERIFY_CONTAINS(user.textOf("Watch status"), "broke off");
        QVERIFY(user.snapshot().verdict != Verdict::Ok && user.snapshot().watched->length > Seconds());

        user.click("Watch again");
        user.waitUntil(showsTheJob, "the job's rate");
        QCOMPARE(user.snapshot().verdict, before);
        user.press("Ctrl+W");
        QTRY_VERIFY_WITH_TIMEOUT(!probeRuns(busy), test::patienceMs);
    }

    void aMissingProgramCanBeCopiedOver()
    {
        const test::LoopbackSshd server({}, false);
        User user(through(server));
        const std::string portable = user.path("portable").toStdString();
        test::writeScript(portable, "exec " + shellQuote(test::lanemapProgram().toStdString()) + " \"$@\"");
        qputenv("LANEMAP_PORTABLE", portable.c_str());
        const auto restore = qScopeGuard([] { qunsetenv("LANEMAP_PORTABLE"); });
        connectTo(user, "node2");
        VERIFY_CONTAINS(user.textOf("Message"), "node2 has no lanemap");
        user.click("Copy it and connect");
        user.waitForWork();
        QCOMPARE(user.window().page(), ui::MainWindow::Page::Machine);
    }

    void aHostNameIsNeverAnOption()
    {
        const test::LoopbackSshd server;
        User user(through(server));
        connectTo(user, "-V");
        QVERIFY(QApplication::activeModalWidget());
        user.press("Ctrl+A");
        user.type("unreachable");
        user.press("Return");
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Message"), "cannot reach unreachable");
    }

    void aFleetIsCheckedOverSsh()
    {
        const test::LoopbackSshd server(preludeFor(m_healthy));
        User user(through(server));
        user.pickFromMenu({"File", "Fleet", "Check hosts"});
        user.type("node1,unreachable");
        user.press("Return");
        user.waitForWork();
        user.press("Ctrl+F");
        user.type("node1");
        for (const char* key : {"Return", "Down", "Return"})
            user.press(key);
        user.waitForWork();
        QCOMPARE(user.snapshot().machine.nodesOf(NodeKind::Gpu).size(), 2U);
        QVERIFY(!user.snapshot().measurements.empty());
    }

    void sshQuestionsReachTheUser()
    {
        User user;
        const auto answer = [&](const QString& question, const std::function<void()>& act) {
            QTimer::singleShot(0, this, act);
            return ui::askSshQuestion(question, {});
        };
        const auto typePassword = [&] {
            user.type("open sesame");
            user.press("Return");
        };
        QCOMPARE(answer("me@node1's password: ", typePassword), "open sesame");
        const QString trust = "Are you sure you want to continue connecting (yes/no/[fingerprint])? ";
        QCOMPARE(answer(trust, [&] { user.click("Yes"); }), "yes");
        QVERIFY(!answer(trust, [&] { user.press("Return"); }));
    }
};

LANEMAP_SUITE(ProbeTest)
#include "probe_test.moc"
