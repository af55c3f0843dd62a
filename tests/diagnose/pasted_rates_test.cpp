// SPDX-License-Identifier: GPL-3.0-or-later
// Imported figures that must not end in a plain ok, and healthy ones that must.
#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/snapshot_file.h"
#include "support/machines.h"
#include "support/suite.h"

using namespace lanemap;
using namespace lanemap::test;

class PastedRatesTest : public QObject {
    Q_OBJECT

    Snapshot m_snapshot;

    void list(int gpus, const char* model = "NVIDIA H100 80GB HBM3", const char* host = "")
    {
        m_snapshot = {};
        m_snapshot.machine.name = host;
        for (int index = 0; index < gpus; ++index)
            m_snapshot.machine.addNode({.id = gpuId(index), .kind = NodeKind::Gpu, .model = model});
    }

    Measurement& paste(const TestCase& test, double rate, const char* run = "run 1")
    {
        Measurement& result = m_snapshot.add(resultOf(test));
        result.rate = Rate::fromGbPerSecond(rate);
        result.origin = MeasurementOrigin::Imported;
        result.run = run;
        result.source = {"tool", "paste.txt", static_cast<int>(m_snapshot.measurements.size())};
        return result;
    }

    void uploads(const std::vector<double>& rates, const char* run = "run 1")
    {
        for (std::size_t gpu = 0; gpu < rates.size(); ++gpu)
            paste({.to = gpuId(static_cast<int>(gpu))}, rates[gpu], run);
    }

    Measurement& allReduce(double rate, Bytes size, int hosts = 1, const char* run = "run 1")
    {
        TestCase test{.test = TestKind::AllReduce, .engine = CopyEngine::Library, .bytes = size};
        for (const Node* gpu : m_snapshot.machine.nodesOf(NodeKind::Gpu))
            test.participants.push_back(gpu->id);
        Measurement& result = paste(test, rate, run);
        result.facts.set(fact::hosts, hosts);
        result.facts.set(fact::ranks, hosts * std::ssize(test.participants));
        return result;
    }

    Verdict verdict()
    {
        diagnose(m_snapshot);
        return m_snapshot.verdict;
    }

private slots:
    void aFastRunDoesNotHideASlowOne()
    {
        for (const bool slowFirst : {true, false}) {
            list(4);
            uploads({55, 55, slowFirst ? 13.0 : 55, 55});
            uploads({55, 55, slowFirst ? 55 : 13.0, 55}, "run 2");
            QCOMPARE(verdict(), Verdict::Fault);
            QCOMPARE(alarmsOf(m_snapshot), "fault slow-link gpu2");
            VERIFY_CONTAINS(join(m_snapshot.findings.front().evidence, " "), "55.0 GB/s in another");
        }
    }

    void aRunKnownToBeLaterShowsARepair()
    {
        list(1);
        paste({.to = gpuId(0)}, 13).source.time.clock = Seconds(100);
        paste({.to = gpuId(0)}, 55, "run 2").source.time.clock = Seconds(200);
        QCOMPARE(verdict(), Verdict::Ok);
        VERIFY_CONTAINS(findingOf(m_snapshot, "repaired").summary, "good now");
        m_snapshot.measurements.back().source.time.clock = Seconds(50);
        QCOMPARE(verdict(), Verdict::Warning);
    }

    void aRightNumaBindingIsSaidToBeSo()
    {
        list(2);
        m_snapshot.machine.addNode({.id = numaId(1), .kind = NodeKind::Numa});
        m_snapshot.machine.findNode(gpuId(1))->numa = numaId(1);
        paste({.to = gpuId(0)}, 55);
        paste({.from = numaId(1), .to = gpuId(1)}, 13);
        QCOMPARE(verdict(), Verdict::Fault);
        VERIFY_CONTAINS(m_snapshot.findings.front().evidence.front(), "The NUMA binding was right");
    }

    void aRateThatCannotBeProvesNothing()
    {
        list(2);
        uploads({2500, 2500});
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "more than the hardware can carry");
    }

    void halfOfTheCardsRateIsNormalOnlyInAnOlderSlot()
    {
        list(1);
        uploads({27});
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "normal only if the slot is Gen4 x16");
    }

    void agreementAloneEarnsNoOk()
    {
        list(4, "");
        uploads({25, 25, 25, 25});
        QCOMPARE(verdict(), Verdict::Unknown);
        for (int gpu = 0; gpu < 4; ++gpu)
            paste({.test = TestKind::PeerToPeer, .from = gpuId(gpu), .to = gpuId((gpu + 1) % 4)}, 275);
        QCOMPARE(verdict(), Verdict::Ok);
        VERIFY_CONTAINS(m_snapshot.headline, "normal for a full A100");
        for (Measurement& result : m_snapshot.measurements)
            result.rate = *result.rate / (isHostCopy(result.test) ? 2 : 1);
        QCOMPARE(verdict(), Verdict::Unknown);
    }

    void theTwoDirectionsOfALinkAreCompared()
    {
        list(1, "");
        uploads({25});
        paste({.test = TestKind::DeviceToHost, .from = gpuId(0)}, 3);
        QCOMPARE(verdict(), Verdict::Warning);
        QCOMPARE(alarmsOf(m_snapshot), "warning uneven-directions gpu0");
        m_snapshot.measurements.back().rate = Rate::fromGbPerSecond(16);
        m_snapshot.measurements.front().rate = Rate::fromGbPerSecond(35);
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "the host or the copy engine sets the lower rate");
    }

    void collectivesAreHeldToTheirSystemAndSize_data()
    {
        QTest::addColumn<double>("rate");
        QTest::addColumn<int>("size");
        QTest::addColumn<bool>("slow");
        QTest::newRow("nvls") << 478.0 << 8192 << false;
        QTest::newRow("ring") << 365.0 << 8192 << false;
        QTest::newRow("half") << 200.0 << 8192 << true;
        QTest::newRow("small") << 250.0 << 64 << false;
        QTest::newRow("small and slow") << 120.0 << 64 << true;
    }

    void collectivesAreHeldToTheirSystemAndSize()
    {
        QFETCH(double, rate);
        QFETCH(int, size);
        QFETCH(bool, slow);
        list(8);
        allReduce(rate, mebibytes(size));
        QCOMPARE(verdict(), slow ? Verdict::Warning : Verdict::Ok);
        QCOMPARE(std::ranges::count(m_snapshot.findings, "nvls-off", &Finding::rule), rate == 365 ? 1 : 0);
    }

    void aCollectiveThatIsTooSmallOrTooFastSaysSo()
    {
        list(8);
        allReduce(20, mebibytes(8));
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "8 MiB, is too small");
        list(8);
        allReduce(4000, gibibytes(4));
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "more than the hardware can carry");
    }

    void aSlotIsHeldToTheCardsOwnWidth()
    {
        list(1, "NVIDIA H100 PCIe");
        m_snapshot.machine.addNode({.id = NodeId("bridge0"), .kind = NodeKind::HostBridge, .placeholder = true});
        m_snapshot.machine.addLink({.a = NodeId("bridge0"), .b = gpuId(0), .mode = {5, 4}, .maxB = {5, 4}});
        QCOMPARE(verdict(), Verdict::Warning);
        VERIFY_CONTAINS(m_snapshot.headline, "could use x16");
    }

    void betweenMachinesTheRailsSetTheRate()
    {
        list(8);
        allReduce(45, gibibytes(8), 4);
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "only if each machine has about 383 Gb/s");
        for (int rail = 0; rail < 8; ++rail) {
            const Port port{
                .state = PortState::Active, .layer = LinkLayer::InfiniBand, .rate = Rate::fromGigabits(400)};
            m_snapshot.machine.addNode(
                {.id = NodeId("mlx5_" + std::to_string(rail)), .kind = NodeKind::Hca, .ports = {port}});
            if (rail == 0)
                QCOMPARE(verdict(), Verdict::Ok);
        }
        QCOMPARE(verdict(), Verdict::Warning);
    }

    void theSettingInWhichASlowRunDiffersIsNamed()
    {
        list(8);
        allReduce(470, gibibytes(4)).facts.set(fact::settings, "NCCL_DEBUG=INFO");
        allReduce(40, gibibytes(4), 1, "run 2").facts.set(fact::settings, "NCCL_DEBUG=INFO\nNCCL_MAX_NCHANNELS=2");
        QCOMPARE(verdict(), Verdict::Warning);
        VERIFY_CONTAINS(m_snapshot.headline, "That run alone had NCCL_MAX_NCHANNELS=2.");
    }

    void anUnreadComplaintBlocksAnOkAndHidesNoWarning()
    {
        list(2);
        uploads({55, 55});
        m_snapshot.notices.push_back({NoticeKind::Unread, "\"fatal: the bus melted\"", {"", "paste.txt", 9}, {}});
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "the bus melted");
        m_snapshot.measurements.back().rate = Rate::fromGbPerSecond(39);
        QCOMPARE(verdict(), Verdict::Warning);
    }

    void readingsThatDisagreeAreBothGiven()
    {
        list(1);
        uploads({55});
        m_snapshot.disputes.push_back({gpuId(0), "PCIe width", {"x4", {"", "a.txt", 2}}, {"x16", {"", "b.txt", 2}}});
        QCOMPARE(verdict(), Verdict::Warning);
        VERIFY_CONTAINS(m_snapshot.headline, "x4 (a.txt:2) and also x16 (b.txt:2)");
        m_snapshot.disputes.back().repaired = true;
        QCOMPARE(verdict(), Verdict::Ok);
    }

    void theWorstOfAClusterLeadsAndSurvivesASave()
    {
        std::vector<Snapshot> machines;
        for (const char* host : {"n1", "n2", "n3"}) {
            list(2, "NVIDIA H100 80GB HBM3", host);
            uploads({55, machines.size() == 1 ? 13.0 : 55});
            machines.push_back(m_snapshot);
        }
        m_snapshot = clusterOf(machines);
        QCOMPARE(verdict(), Verdict::Fault);
        QCOMPARE(m_snapshot.machine.name, "n2");
        QCOMPARE(allFindings(m_snapshot).front().machine, "n2");
        const std::string saved = writeSnapshot(m_snapshot);
        m_snapshot = readSnapshot(saved);
        QCOMPARE(membersOf(m_snapshot).size(), 3U);
        diagnose(m_snapshot);
        QCOMPARE(writeSnapshot(m_snapshot), saved);
    }

    void twinsShowWhatOneMachineAloneCannot()
    {
        std::vector<Snapshot> machines;
        for (const char* host : {"n1", "n2", "n3"}) {
            list(2, "NVIDIA H100 80GB HBM3", host);
            uploads(std::vector<double>(2, machines.size() == 2 ? 27 : 55));
            machines.push_back(m_snapshot);
        }
        QCOMPARE(verdict(), Verdict::Unknown);
        m_snapshot = clusterOf(machines);
        QCOMPARE(verdict(), Verdict::Fault);
        VERIFY_CONTAINS(m_snapshot.headline, "On n3 (1 of 3 machines)");
        m_snapshot = clusterOf({machines.front(), machines.back()});
        QCOMPARE(verdict(), Verdict::Warning);
        QCOMPARE(m_snapshot.machine.name, "n3");
    }
};

LANEMAP_SUITE(PastedRatesTest)
#include "pasted_rates_test.moc"
