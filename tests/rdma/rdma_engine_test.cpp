// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/port_facts.h"
#include "model/snapshot_file.h"
#include "standin_nvml/sysfs_tree.h"
#include "standin_verbs/standin_hcas.h"
#include "support/machines.h"
#include "support/program.h"
#include "support/suite.h"

#include <thread>

using namespace lanemap;
using namespace lanemap::test;
using standin::StandinHcas;

/// The unchanged program, on stand-in GPUs and HCAs. Their rates mean nothing.
class RdmaEngineTest : public QObject {
    Q_OBJECT

    nlohmann::json m_machine;

    Snapshot run(const QString& arguments, const QString& library = "verbs") const
    {
        return runIn(StandinHcas(m_machine).environment(nullptr, library), arguments);
    }

    /// Raises a counter of mlx5_1's port, all the time that it lives.
    static std::jthread keepCounting(const StandinHcas& machine, const char* counter)
    {
        const auto count = [folder = machine.folder(), counter](std::uint64_t value) {
            const std::filesystem::path counters = "sys/class/infiniband/mlx5_1/ports/1/counters";
            standin::SysfsTree(folder).write(counters / "next", std::to_string(value));
            rename(folder / counters / "next", folder / counters / counter);
        };
        count(0);
        return std::jthread([count](const std::stop_token& stop) {
            for (std::uint64_t value = 0; !stop.stop_requested();
                 std::this_thread::sleep_for(std::chrono::milliseconds(1)))
                count(value += 100'000'000);
        });
    }

    static Snapshot runIn(const QStringList& environment, const QString& arguments)
    {
        const ProgramResult result = runLanemap((arguments + " --format json").split(' '), environment);
        if (result.output.empty())
            throw Error(result.errors);
        return readSnapshot(result.output);
    }

    Snapshot gpuToGpu(const QString& more = "--test rdma-write", const QString& library = "verbs") const
    {
        return run("test --from gpu0 --via mlx5_0,mlx5_1 --to gpu1 " + more, library);
    }

    void setOnBothHcas(const char* key, bool value)
    {
        for (auto& hca : m_machine["hcas"])
            hca[key] = value;
    }

    static void verifyRegisteredBy(const Snapshot& snapshot, const std::string& way)
    {
        QVERIFY(!snapshot.measurements.empty());
        for (const Measurement& result : snapshot.measurements) {
            QVERIFY2(result.status == Status::Ok, result.reason.c_str());
            QCOMPARE(result.facts.get(fact::registration), way);
            QCOMPARE(contains(result.facts.get(fact::command).value(), "--use_cuda_dmabuf"), way == "dma-buf");
        }
    }

private slots:
    void init() { m_machine = standin::twoGpusWithHcas(); }

    void registersGpuMemoryByDmaBufForEveryPattern()
    {
        for (const char* pattern : {"", " --duplex", " --round-trip", " --size 100"})
            verifyRegisteredBy(gpuToGpu(QString("--test rdma-write,rdma-read,rdma-send") + pattern), "dma-buf");
    }

    void fallsBackOnThePeerMemoryModule()
    {
        m_machine["peer_memory"] = true;
        verifyRegisteredBy(gpuToGpu("--test rdma-write", "verbs_old"), "peer-memory");
        setOnBothHcas("dma_buf", false);
        verifyRegisteredBy(gpuToGpu(), "peer-memory");
        setOnBothHcas("dma_buf", true);
        for (auto& gpu : m_machine["gpus"])
            gpu["runtime"]["dma_buf"] = false;
        verifyRegisteredBy(gpuToGpu(), "peer-memory");
    }

    void neverSubstitutesHostMemory()
    {
        setOnBothHcas("dma_buf", false);
        const Snapshot snapshot = gpuToGpu();
        QCOMPARE(snapshot.measurements.at(0).status, Status::Skipped);
        QVERIFY(!snapshot.measurements.at(0).rate);
        VERIFY_CONTAINS(snapshot.measurements.at(0).reason, "mlx5_0 cannot register GPU0's memory, either by dma-buf");
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
    }

    void findsTheLegBehindStatus11()
    {
        m_machine["hcas"][1]["cannot_reach"] = "0000:23:00.0";
        const Snapshot snapshot = gpuToGpu();
        const Measurement& result = snapshot.measurements.at(0);
        VERIFY_CONTAINS(result.reason,
                        "(status 11, syndrome 0x89): the other HCA could not reach the memory at its end");
        VERIFY_CONTAINS(result.reason, "With host memory in place of GPU1 it works. The leg between GPU1 and mlx5_1");
        QCOMPARE(snapshot.verdict, Verdict::Fault);
        const Finding finding = findingOf(snapshot, "rdma-failure");
        QCOMPARE(finding.suspects,
                 (std::vector{snapshot.machine.uplink(gpuId(1))->id, snapshot.machine.uplink(NodeId("mlx5_1"))->id}));
        QCOMPARE(finding.affects, (std::vector{gpuId(1), NodeId("mlx5_1")}));
    }

    void findsTheSendingLegOrBoth()
    {
        m_machine["hcas"][0]["cannot_reach"] = "0000:13:00.0";
        for (const Measurement& result : gpuToGpu("--test rdma-write,rdma-read,rdma-send").measurements)
            QCOMPARE(result.facts.get(fact::failingEnd), "from");
        m_machine["hcas"][1]["cannot_reach"] = "0000:23:00.0";
        QCOMPARE(gpuToGpu().measurements.at(0).facts.get(fact::failingEnd), "both");
    }

    void oneWrongBitIsAFault()
    {
        m_machine["hcas"][0]["corrupts"] = true;
        const Snapshot snapshot = gpuToGpu("--test rdma-write,rdma-send");
        for (const Measurement& result : snapshot.measurements) {
            QCOMPARE(result.status, Status::Corrupt);
            QCOMPARE(result.facts.get(fact::failingEnd), "fabric");
        }
        QCOMPARE(snapshot.verdict, Verdict::Fault);
    }

    void findsRoceV2OverIpv4WithAnyLibrary()
    {
        setOnBothHcas("ethernet", true);
        for (const char* library : {"verbs", "verbs_old"}) {
            const Measurement result = run("test --test rdma-write --via mlx5_0,mlx5_1", library).measurements.at(0);
            QVERIFY2(result.status == Status::Ok, result.reason.c_str());
            VERIFY_CONTAINS(result.facts.get(fact::command).value(), "-x 3 -m 1024");
        }
        VERIFY_CONTAINS(gpuToGpu("--test rdma-write --gid-index 0").measurements.at(0).reason, "cannot reach");
    }

    void skipsPairsThatCannotReachEachOther_data()
    {
        QTest::addColumn<QString>("setting");
        QTest::addColumn<QString>("reason");
        QTest::newRow("rails") << R"({"rail": 1})" << "separate rails";
        QTest::newRow("layers") << R"({"ethernet": true})" << "one port is InfiniBand and the other Ethernet";
        QTest::newRow("efa") << R"({"efa": true})" << "offers no reliable connections";
    }

    void skipsPairsThatCannotReachEachOther()
    {
        QFETCH(QString, setting);
        QFETCH(QString, reason);
        m_machine["hcas"][1].update(nlohmann::json::parse(setting.toStdString()));
        const Snapshot snapshot = run("test --test rdma-write --from mlx5_0");
        QCOMPARE(snapshot.measurements.at(0).status, Status::Ok);
        QCOMPARE(snapshot.measurements.at(1).status, Status::Skipped);
        VERIFY_CONTAINS(snapshot.measurements.at(1).reason, reason.toStdString());
    }

    void measuresEachLegOnceAndPredictsTheCombinations()
    {
        const auto results = run("test --test rdma-write").measurements;
        QCOMPARE(std::ranges::count(results, MeasurementOrigin::Measured, &Measurement::origin), 4 + 8);
        QCOMPARE(std::ranges::count(results, MeasurementOrigin::Predicted, &Measurement::origin), 16);
    }

    void twoProbesReachEachOthersGpus()
    {
        verifyRegisteredBy(gpuToGpu("--peer local --test rdma-write,rdma-read,rdma-send"), "dma-buf");
        m_machine["hcas"][1]["cannot_reach"] = "0000:23:00.0";
        QCOMPARE(gpuToGpu("--peer local --test rdma-write").measurements.at(0).facts.get(fact::failingEnd), "to");
    }

    void leavesAPeersBusyGpuAloneUnlessForced()
    {
        m_machine["gpus"][1]["processes"] = {1};
        const Snapshot polite = gpuToGpu("--peer local --test rdma-write");
        QCOMPARE(polite.measurements.at(0).facts.get(fact::skipCause), "busy");
        QCOMPARE(polite.verdict, Verdict::Unknown);
        const Measurement forced = gpuToGpu("--peer local --test rdma-write --force").measurements.at(0);
        QVERIFY(forced.rate && forced.contended);
    }

    void takesAPartitionInWhichThePortsMayTalk()
    {
        m_machine["hcas"][0]["pkeys"] = {0x7fff, 0x8005};
        m_machine["hcas"][1]["pkeys"] = {0x7fff, 0x8009, 0x0005};
        const Measurement result = gpuToGpu().measurements.at(0);
        QVERIFY2(result.status == Status::Ok, result.reason.c_str());
        QCOMPARE(result.facts.get(fact::partitionKey), 0x8005);
        VERIFY_CONTAINS(result.facts.get(fact::command).value(), "--pkey_index=2");
        VERIFY_CONTAINS(gpuToGpu("--test rdma-write --pkey 0").measurements.at(0).reason,
                        "0x7fff and 0x7fff, do not let them talk");
    }

    void aPortThatCannotReachItselfIsAFinding()
    {
        m_machine["hcas"][1]["pkeys"] = {0x7fff};
        const Snapshot snapshot = run("check");
        QCOMPARE(findingOf(snapshot, "port-cut-off").affects, std::vector{NodeId("mlx5_1")});
        QVERIFY(snapshot.verdict != Verdict::Ok);
    }

    void onePortCutOffFromItsTwinsIsAFindingButSeparateRailsAreNot()
    {
        m_machine["gpus"].push_back({{"pci", "0000:33:00.0"}, {"pcie_switch", 2}});
        m_machine["pcie_switches"].push_back(nlohmann::json::object());
        m_machine["hcas"].push_back({{"beside", "0000:33:00.0"}, {"lid", 3}, {"rail", 2}});
        const QString fromEach = "test --test rdma-write --from numa0 --to numa0 --all --size 100";
        QCOMPARE(findingOf(run(fromEach), "port-cut-off").affects, std::vector{NodeId("mlx5_2")});
        m_machine["hcas"][1]["rail"] = 1;
        QVERIFY(!hasFinding(run(fromEach), "port-cut-off"));
    }

    void sendsInTheClassThatJobsUse()
    {
        for (auto& hca : m_machine["hcas"])
            hca.update({{"ethernet", true}, {"traffic_class", 106}, {"service_level", 3}});
        const StandinHcas machine(m_machine);
        const auto first = [&](const QStringList& variables, const QString& flags) {
            return runIn(machine.environment() + variables, "test --test rdma-write --via mlx5_0,mlx5_1" + flags)
                .measurements.at(0);
        };
        QCOMPARE(first({}, "").status, Status::Skipped);
        const Measurement flagged = first({"NCCL_IB_TC=8"}, " --tclass 106 --sl 3");
        QCOMPARE(flagged.facts.get(fact::trafficClass), 106);
        QCOMPARE(flagged.status, Status::Ok);
        VERIFY_CONTAINS(flagged.facts.get(fact::command).value(), "--tclass=106 --sl=3");
        standin::SysfsTree(machine.folder()).write("etc/nccl.conf", "# site\nNCCL_IB_TC=8\nNCCL_IB_SL=3\n");
        QCOMPARE(first({"NCCL_IB_TC=106"}, "").status, Status::Ok);
    }

    void anAmdBufferThatMovedToHostMemoryIsNoGpuDirect()
    {
        for (auto& gpu : m_machine["gpus"])
            gpu["vendor"] = "amd";
        QCOMPARE(gpuToGpu().measurements.at(0).facts.get(fact::registration), "dma-buf");
        setOnBothHcas("peer_dma", false);
        const Snapshot snapshot = run("check");
        const Finding finding = findingOf(snapshot, "gpudirect");
        QCOMPARE(finding.severity, Severity::Warning);
        VERIFY_CONTAINS(finding.evidence.at(0), "the driver moved it to host memory");
        QCOMPARE(std::ranges::count_if(
                     snapshot.measurements,
                     [](const Measurement& test) { return isRdma(test.test) && test.rate && test.from == numaId(0); }),
                 2);
        m_machine["peer_memory"] = true;
        QCOMPARE(gpuToGpu().measurements.at(0).facts.get(fact::registration), "peer-memory");
    }

    void leavesABusyHcaAloneUnlessForced()
    {
        const StandinHcas machine(m_machine);
        const std::jthread storage = keepCounting(machine, "port_xmit_data");
        // A loaded test machine can stall the counting for one glance, so each of many tests has its own.
        const QString many = "test --test rdma-write --via mlx5_0,mlx5_1 --sweep --size 16";
        const Snapshot polite = runIn(machine.environment(), many);
        QCOMPARE(polite.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(polite.headline, "mlx5_1 is carrying");
        const auto forced = runIn(machine.environment(), many + " --force").measurements;
        QVERIFY(std::ranges::all_of(forced, [](const Measurement& result) { return result.rate.has_value(); }));
        QVERIFY(std::ranges::any_of(forced, &Measurement::contended));
    }

    void watchesTheFarPortOfATestBetweenNodes()
    {
        const StandinHcas machine(m_machine);
        const std::jthread cable = keepCounting(machine, "port_rcv_errors");
        const Snapshot snapshot
            = runIn(machine.environment(), "test --peer local --test rdma-write --via mlx5_0,mlx5_1");
        VERIFY_CONTAINS(findingOf(snapshot, "errors-grew").summary, "mlx5_1 on ");
    }

    void aContainerTestsOnlyTheHcasThatItWasGiven()
    {
        m_machine["hcas"][0]["device_file"] = false;
        const Snapshot snapshot = run("test --test rdma-write --from gpu1");
        QVERIFY(snapshot.machine.node(NodeId("mlx5_0")).facts.holds(fact::hidden));
        QCOMPARE(snapshot.measurements.size(), 1U);
        QCOMPARE(snapshot.measurements.at(0).status, Status::Ok);
    }

    void saysThatDataDirectWasNotMeasured()
    {
        const StandinHcas machine(m_machine);
        standin::SysfsTree(machine.folder()).add({.address = "0009:01:00.0", .id = "15b3:2100", .pciClass = "0801"});
        const auto unchecked = runIn(machine.environment(), "test --test rdma-write --from gpu0 --to gpu1").unchecked;
        QVERIFY(
            std::ranges::any_of(unchecked, [](const Unchecked& item) { return contains(item.what, "Data Direct"); }));
    }
};

LANEMAP_SUITE(RdmaEngineTest)
#include "rdma_engine_test.moc"
