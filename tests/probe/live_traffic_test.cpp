// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/watch_summary.h"
#include "probe/watched_machine.h"
#include "standin_nvml/sysfs_tree.h"
#include "support/findings.h"
#include "support/loopback_sshd.h"

#include <chrono>
#include <csignal>

using namespace lanemap;
using namespace lanemap::test;
using nlohmann::json;

namespace {

/// `lanemap watch` on the stand-in GPUs and an HCA, while GPU0 runs a steady job. Its calls throw Error.
class BusyMachine : public WatchedMachine {
public:
    /// `counters` is a list of the kinds that the GPUs have.
    explicit BusyMachine(const char* counters = R"(["pcie", "nvlink"])")
    {
        standin::SysfsTree tree(folder());
        tree.add({.address = "0000:30:01.0"});
        tree.add({.address = "0000:31:00.0", .id = "15b3:101b", .pciClass = "0207", .driver = "mlx5_core"},
                 "0000:30:01.0");
        tree.addVerbsDevice("mlx5_0", "0000:31:00.0", "200 Gb/sec (4X HDR)");
        for (const char* name : {"port_xmit_data", "port_rcv_data", "symbol_error"})
            setPortCounter(name, 5);
        change([&](json& gpus) {
            gpus[0]["processes"] = {4711};
            gpus[0]["nvml"]["traffic"] = {{"pcie", {2, 20}}, {"nvlink", {10, 5}}, {"counters", json::parse(counters)}};
            gpus[1]["nvml"]["traffic"] = {{"pcie", {1, 15}}, {"nvlink", {5, 10}}, {"counters", json::parse(counters)}};
        });
    }

    void change(const std::function<void(json& gpus)>& edit) const
    {
        json description = json::parse(readFile(folder() / "machine.json"));
        edit(description["gpus"]);
        writeFileAtomically(folder() / "machine.json", description.dump());
    }

    std::filesystem::path hcaFolder() const { return folder() / "sys/class/infiniband/mlx5_0"; }

    void setPortCounter(const char* name, std::uint64_t count) const
    {
        create_directories(hcaFolder() / "ports/1/counters");
        writeFileAtomically(hcaFolder() / "ports/1/counters" / name, std::to_string(count));
    }

    void watch(const QString& arguments = "--interval 100ms")
    {
        start(m_watch, "watch -o " + recording() + ' ' + arguments);
    }

    /// The next frame of which that is true.
    json await(const std::function<bool(const json&)>& holds)
    {
        json frame;
        for (const QDeadlineTimer deadline(30'000); !deadline.hasExpired();) {
            if (!m_watch.canReadLine() && !m_watch.waitForReadyRead(30'000))
                break;
            if (m_watch.canReadLine() && holds(frame = json::parse(m_watch.readLine().toStdString())))
                return frame;
        }
        throw Error("no such frame came after " + frame.dump() + m_watch.readAllStandardError().toStdString());
    }

    /// What `check` makes of the recording once the watch has ended, with the same verdict.
    Snapshot awaitEnd()
    {
        const ProgramResult result = finishProgram(m_watch);
        Snapshot snapshot = run("check " + recording());
        if (result.status != static_cast<int>(snapshot.verdict))
            throw Error(fmt::format("the watch ended with {}, but: {}", result.status, snapshot.headline));
        return snapshot;
    }

    Snapshot interrupt()
    {
        kill(static_cast<pid_t>(m_watch.processId()), SIGINT);
        return awaitEnd();
    }

private:
    QString recording() const { return QString::fromStdString(folder() / "run.jsonl"); }

    QProcess m_watch;
};

/// A frame's entry for one direction of a link, whose ends and id start with these words. Empty if it has none.
json entryIn(const json& frame, const char* from, const char* to, const char* link = "")
{
    for (const json& entry : frame.at("traffic")) {
        const auto starts = [&](const char* key, const char* word) { return entry.value(key, "").starts_with(word); };
        if (starts("from", from) && starts("to", to) && starts("link", link))
            return entry;
    }
    return json::object();
}

bool carries(const json& frame, const char* from, const char* to, double gbPerSecond, const char* link = "")
{
    const json entry = entryIn(frame, from, to, link);
    return !entry.empty() && std::abs(entry.at("gb_per_s").get<double>() - gbPerSecond) <= gbPerSecond * 0.02;
}

bool showsTheJobsPcie(const json& frame)
{
    return carries(frame, "bridge", "gpu0", 20) && carries(frame, "gpu0", "bridge", 2)
        && carries(frame, "bridge", "gpu1", 15);
}

bool showsTheJob(const json& frame)
{
    return showsTheJobsPcie(frame) && carries(frame, "gpu0", "gpu1", 120) && carries(frame, "gpu1", "gpu0", 60);
}

} // namespace

/// Each test waits for the frame that it expects, since a busy host reads some counters late.
class LiveTrafficTest : public QObject {
    Q_OBJECT

private slots:
    void followsCountersThatWrapAndLeavesTheGpusAlone()
    {
        BusyMachine machine;
        machine.watch("--interval 250ms"); // 5 GB an interval
        const json frame = machine.await([](const json& candidate) {
            return showsTheJob(candidate) && !entryIn(candidate, "bridge", "gpu0").value("sampled", false);
        });
        QCOMPARE(entryIn(frame, "bridge", "gpu0").value("origin", ""), "measured");
        QCOMPARE(frame.at("processes").at(0).value("pid", 0), 4711);
        const Snapshot snapshot = machine.interrupt();
        QVERIFY2(snapshot.verdict == Verdict::Ok, snapshot.headline.c_str());
        QCOMPARE(machine.ledger().gpusStarted, 0U);
        QTRY_VERIFY(machine.processes().empty());
    }

    void readsNewerGpusAtAnyInterval_data()
    {
        QTest::addColumn<QByteArray>("counters");
        QTest::addColumn<QString>("interval");
        QTest::newRow("GPM") << QByteArray(R"(["gpm"])") << "150ms";
        QTest::newRow("faster than GPM") << QByteArray(R"(["gpm", "pcie", "nvlink"])") << "50ms";
    }

    void readsNewerGpusAtAnyInterval()
    {
        QFETCH(QByteArray, counters);
        QFETCH(QString, interval);
        BusyMachine machine(counters.constData());
        machine.change([](json& gpus) { gpus[0]["nvml"]["nvlink_5"] = gpus[1]["nvml"]["nvlink_5"] = true; });
        machine.watch("--interval " + interval);
        for (int frames = 0; frames < 3; ++frames) {
            machine.await([](const json& frame) {
                if (carries(frame, "bridge", "gpu0", 0))
                    throw Error("a busy link reads as idle: " + frame.dump());
                return showsTheJob(frame);
            });
        }
        QVERIFY(machine.interrupt().watched);
    }

    void readsASuperchipsLinkToItsCpu()
    {
        BusyMachine machine(R"(["gpm"])");
        machine.change([](json& gpus) {
            gpus[0]["nvml"]["c2c_links"] = 10;
            gpus[0]["nvml"]["traffic"]["c2c"] = {30, 300};
        });
        machine.watch();
        const json frame
            = machine.await([](const json& candidate) { return carries(candidate, "", "gpu0", 300, "c2c"); });
        QVERIFY(carries(frame, "gpu0", "", 30, "c2c"));
        machine.interrupt();
    }

    void marksTheSampledFigureOfAGpuWithoutCounters()
    {
        BusyMachine machine("[]");
        machine.watch();
        const json frame = machine.await(showsTheJobsPcie);
        QCOMPARE(entryIn(frame, "bridge", "gpu0").value("sampled", false), true);
        QVERIFY(entryIn(frame, "gpu0", "gpu1").empty());
        machine.interrupt();
    }

    void aResetIsAGapAndNoAlarm()
    {
        BusyMachine machine;
        machine.watch();
        machine.await(showsTheJob);
        const Seconds now = std::chrono::steady_clock::now().time_since_epoch();
        machine.change([&](json& gpus) {
            gpus[0]["nvml"]["traffic"]["reset_at"] = gpus[1]["nvml"]["traffic"]["reset_at"] = now.count();
        });
        machine.await([](const json& frame) { return entryIn(frame, "gpu0", "gpu1").empty(); });
        machine.await(showsTheJob);
        machine.setPortCounter("symbol_error", 0);
        machine.setPortCounter("port_xmit_data", 0);
        machine.await([](const json& frame) { return entryIn(frame, "mlx5_0", "network").empty(); });
        machine.await([](const json& frame) { return carries(frame, "mlx5_0", "network", 0); });
        const Snapshot snapshot = machine.interrupt();
        QVERIFY2(snapshot.verdict == Verdict::Ok, snapshot.headline.c_str());
        QVERIFY(snapshot.watched->errors.empty());
    }

    void seesALinkNarrowAndErrorsGrowUnderLoad()
    {
        BusyMachine machine(R"(["gpm"])");
        machine.watch("--interval 200ms");
        machine.await(showsTheJob);
        machine.change([](json& gpus) {
            gpus[1]["width"] = 8;
            gpus[1]["nvml"]["replays"] = 9000;
        });
        writeFileAtomically(machine.folder() / "sys/bus/pci/devices/0000:23:00.0/current_link_width", "8\n");
        machine.setPortCounter("symbol_error", 405);
        const auto isNarrow
            = [](const json& frame) { return entryIn(frame, "bridge", "gpu1").value("share", 0.0) > 0.9; };
        const double since = machine.await(isNarrow).at("seconds");
        machine.await([&](const json& frame) { return frame.at("seconds") > since + 2.3; });
        const Snapshot snapshot = machine.interrupt();
        const LinkId uplink = snapshot.machine.uplink(gpuId(1))->id;
        QCOMPARE(toString(snapshot.watched->modesUnderLoad.at(uplink)), "Gen4 x8");
        QCOMPARE(snapshot.watched->errors.at(uplink.text()).total, (ErrorCounters{{"pcie_replay", 9000}}));
        QCOMPARE(snapshot.watched->errors.at("mlx5_0").total, (ErrorCounters{{"symbol_error", 400}}));
        QCOMPARE(snapshot.verdict, Verdict::Fault);
        VERIFY_CONTAINS(snapshot.headline, "GPU1");
    }

    void seesAPortAndAnNvLinkGoDown()
    {
        BusyMachine machine;
        machine.watch();
        machine.await(showsTheJob);
        machine.change([](json& gpus) { gpus[0]["nvlinks"][0]["state"] = "inactive"; });
        writeFileAtomically(machine.hcaFolder() / "ports/1/state", "1: DOWN\n");
        std::string told;
        machine.await([&](const json& frame) {
            told += frame.value("findings", json::array()).dump();
            return contains(told, "mlx5_0 had a port go down") && contains(told, "GPU1 went down");
        });
        QCOMPARE(machine.interrupt().verdict, Verdict::Fault);
    }

    void aLostDeviceIsAFaultAndTheRestIsStillWatched()
    {
        BusyMachine machine;
        machine.watch();
        machine.await(showsTheJob);
        machine.change([](json& gpus) { gpus[1]["lost"] = true; });
        remove(machine.hcaFolder());
        const json frame = machine.await([](const json& candidate) {
            return candidate.value("lost", json::array()).size() == 2 && carries(candidate, "bridge", "gpu0", 20);
        });
        QVERIFY(entryIn(frame, "bridge", "gpu1").empty());
        QVERIFY(entryIn(frame, "mlx5_0", "network").empty());
        const Snapshot snapshot = machine.interrupt();
        QCOMPARE(snapshot.verdict, Verdict::Fault);
        VERIFY_CONTAINS(snapshot.headline, "GPU1");
    }

    void aHungDriverSilencesOnlyItsOwnDevices()
    {
        BusyMachine machine;
        machine.watch();
        machine.await(showsTheJob);
        machine.change([](json& gpus) { gpus[1]["nvml"]["faults"]["nvmlDeviceGetFieldValues"] = "hang"; });
        // As in the real driver, the hung call holds a lock that the other GPU needs too.
        const json frame
            = machine.await([](const json& candidate) { return candidate.value("silent", json::array()).size() == 2; });
        QVERIFY(entryIn(frame, "bridge", "gpu1").empty());
        machine.setPortCounter("port_rcv_data", 1'000'000);
        machine.await([](const json& candidate) { return !carries(candidate, "network", "mlx5_0", 0); });
        const Snapshot snapshot = machine.interrupt();
        QVERIFY2(snapshot.verdict != Verdict::Ok, snapshot.headline.c_str());
        VERIFY_CONTAINS(snapshot.headline, "driver");
        QTRY_VERIFY(machine.processes().empty());
    }

    void aDroppedConnectionKeepsWhatWasSeenAndLeavesNothingRunning()
    {
        BusyMachine machine;
        const LoopbackSshd sshd(exportsOf(machine.environment()) + "echo $PPID >~/session");
        machine.watch("ssh://node1 --interval 100ms --ssh-config " + sshd.configFile());
        machine.await(showsTheJob);
        kill(parseInt(readFile(sshd.home().toStdString() + "/session")).value(), SIGKILL);
        const Snapshot snapshot = machine.awaitEnd();
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(snapshot.headline, "the probe on node1 lost its connection");
        QVERIFY(!snapshot.watched->traffic.empty());
        QTRY_VERIFY_WITH_TIMEOUT(machine.processes().empty(), 30'000);
    }

    void saysThatAProbeIsTooOldToWatch()
    {
        const LoopbackSshd sshd(R"(sed -u 's/"do": *"watch"/"do":"unheard-of"/' | lanemap probe; exit)");
        const ProgramResult result = runLanemap({"watch", "ssh://node1", "--ssh-config", sshd.configFile()});
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.errors, "the lanemap on node1 is too old to watch");
    }
};

LANEMAP_SUITE(LiveTrafficTest)
#include "live_traffic_test.moc"
