// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "gpu/gpu_run.h"
#include "measure/scheduler.h"
#include "probe/probe_client.h"
#include "standin_nvml/sysfs_tree.h"
#include "support/program.h"
#include "support/suite.h"

namespace lanemap::test {

/// Whole machines, and what only one vendor has.
class MachinesTest : public QObject {
    Q_OBJECT

    static QStringList alarmsOneAtATime(const standin::StandinGpus& machine)
    {
        const std::filesystem::path script = machine.folder() / "probe";
        writeScript(
            script,
            ("exec env '" + machine.environment().join("' '") + "' '" + lanemapProgram() + "' \"$@\"").toStdString());
        ProbeClient probe({}, {.probeProgram = script}, {});
        Snapshot snapshot = probe.discover(false, {});
        probe.measureOn(snapshot.machine);
        runPlan(snapshot.machine, planCheck(snapshot.machine, CheckDepth::Quick), probe,
                {[&](const Measurement& result) { snapshot.record(result); }}, {}, Scheduling::OneAtATime);
        probe.release();
        snapshot.policy.assumeBareMetal = true;
        diagnose(snapshot);
        return alarmsOf(snapshot);
    }

private slots:
    void checksEightGpusQuicklyWithTheSameFindings_data()
    {
        QTest::addColumn<QString>("setting");
        QTest::addColumn<double>("value");
        QTest::addColumn<QString>("culprits");
        QTest::newRow("healthy") << "/gpus/0/runtime/pcie_share" << 1.0 << "";
        QTest::newRow("narrow uplink") << "/pcie_switches/1/width" << 8.0 << "gpu2 gpu3";
        QTest::newRow("slow NVLinks") << "/gpus/5/runtime/peer_share" << 0.5 << "gpu5";
    }

    void checksEightGpusQuicklyWithTheSameFindings()
    {
        QFETCH(QString, setting);
        QFETCH(double, value);
        QFETCH(QString, culprits);
        nlohmann::json description = standin::eightGpusOnNvSwitches();
        description[nlohmann::json::json_pointer(setting.toStdString())] = value;
        const standin::StandinGpus machine(description);
        const GpuRun run = runOn(machine, "check");
        qInfo("%.2f s of virtual time, %.2f s of it in starting", machine.ledger().seconds,
              machine.ledger().startSeconds);
        COMPARE_STATUS(run, culprits.isEmpty() ? 0 : 2);
        QCOMPARE(run.alarms().join(' ').section(' ', 2), culprits);
        QVERIFY(run.results(Status::Ok).size() >= 8 * 3 + 8 * 7);
        QVERIFY(machine.ledger().seconds - machine.ledger().startSeconds < 1.5);
        QCOMPARE(machine.ledger().mostCopiesAtOnce, 8U);
        QCOMPARE(alarmsOneAtATime(standin::StandinGpus(description)), run.alarms());
    }

    void reportsWhatIsSlowOnlyTogether()
    {
        nlohmann::json machine = standin::eightGpusOnNvSwitches();
        machine["runtime"]["fabric_gb_per_s"] = 300;
        const GpuRun run = runOn(standin::StandinGpus(machine), "test --test p2p --gpus 0-3");
        QVERIFY2(run.alarms() == QStringList{"warning slow-together gpu0 gpu1 gpu2 gpu3"}, run.transcript.c_str());
        for (const Measurement& result : run.results())
            VERIFY_NEAR(result.rate.value().gbPerSecond(), result.load == Load::Alone ? 279 : 150, 0.01);
    }

    void givesTheReasonForAnUnusableGpu_data()
    {
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("reason");
        QTest::newRow("MIG") << R"({"mig": true})" << "MIG mode";
        QTest::newRow("prohibited") << R"({"compute_mode": "prohibited"})" << "prohibited";
        QTest::newRow("exclusive") << R"({"compute_mode": "exclusive", "processes": [9]})" << "exclusive mode";
        QTest::newRow("no Fabric Manager") << R"({"runtime": {"faults": {"start": 802}}})" << "Fabric Manager";
    }

    void givesTheReasonForAnUnusableGpu()
    {
        QFETCH(QString, settings);
        QFETCH(QString, reason);
        nlohmann::json machine = gpusOnPcie(1);
        machine["gpus"][0].update(nlohmann::json::parse(settings.toStdString()));
        const GpuRun run = runOn(standin::StandinGpus(machine), "test --test local --force");
        COMPARE_STATUS(run, 3);
        VERIFY_CONTAINS(run.snapshot.headline, reason.toStdString());
    }

    void measuresAnIdleExclusiveGpuOnAnOldDriver()
    {
        nlohmann::json machine = gpusOnPcie(2);
        machine["gpus"][0]["compute_mode"] = "exclusive";
        machine["runtime"]["old"] = true;
        const GpuRun run = runOn(standin::StandinGpus(machine), "check");
        COMPARE_STATUS(run, 0);
        QCOMPARE(run.results(Status::Ok).size(), 8U);
    }

    void judgesTheGpusThatAContainerHas()
    {
        nlohmann::json description = gpusOnPcie(2);
        const standin::StandinGpus machine(description);
        standin::SysfsTree tree(machine.folder());
        tree.write(".dockerenv", "");
        // Sysfs lists every GPU of the host, and the libraries only those that were given.
        description["gpus"].erase(1);
        tree.write("machine.json", description.dump());
        const GpuRun run = runOn(machine, "check");
        COMPARE_STATUS(run, 0);
        QCOMPARE(run.results(Status::Ok).size(), 3U);
        VERIFY_CONTAINS(run.results(Status::Skipped).at(0).reason, "not given to this container");
    }

    void keepsWithinEightPeers()
    {
        const standin::StandinGpus machine(gpusOnPcie(10));
        QCOMPARE(runOn(machine, "test --test p2p --from gpu0").results(Status::Ok).size(), 9U);
        const GpuRun fan = runOn(machine, "test --test p2p --from gpu0 --load fan-out");
        VERIFY_CONTAINS(fan.results(Status::Skipped).at(0).reason, "only eight peers");
    }

    void turnsPeerAccessOffAfterACollective()
    {
        nlohmann::json description = standin::eightGpusOnNvSwitches();
        const GpuRun run
            = runOn(standin::StandinGpus(description), "test --test all-reduce,p2p --gpus 0,2 --through-host");
        QVERIFY(run.results().at(0).rate > Rate::fromGbPerSecond(250));
        QVERIFY(run.result(TestKind::PeerToPeer, "gpu0", "gpu2").rate.value() < Rate::fromGbPerSecond(30));
    }

    void fillsXgmiWithKernels()
    {
        nlohmann::json machine = gpusOnPcie(2, "amd");
        for (const std::size_t gpu : {0, 1})
            machine["gpus"][gpu]["nvlinks"] = {{{"to", machine["gpus"][1 - gpu]["pci"]}, {"count", 3}}};
        const GpuRun healthy = runOn(standin::StandinGpus(machine), "check");
        COMPARE_STATUS(healthy, 0);
        // Half of the link still outruns the copy engines.
        for (const std::size_t gpu : {0, 1})
            machine["gpus"][gpu]["runtime"]["peer_share"] = 0.5;
        const GpuRun halved = runOn(standin::StandinGpus(machine), "check");
        COMPARE_STATUS(halved, 2);
        QCOMPARE(halved.snapshot.machine.link(halved.snapshot.findings.at(0).suspects.at(0)).kind, LinkKind::Xgmi);
    }

    void checksBothVendorsInOneMachine()
    {
        nlohmann::json machine = gpusOnPcie(4);
        machine["gpus"][2]["vendor"] = machine["gpus"][3]["vendor"] = "amd";
        const GpuRun run = runOn(standin::StandinGpus(machine), "check");
        COMPARE_STATUS(run, 0);
        QCOMPARE(run.results(Status::Ok).size(), 4U * 3 + 2 * 2);
    }
};

LANEMAP_SUITE(MachinesTest)

} // namespace lanemap::test

#include "machines_test.moc"
