// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "import/import.h"
#include "model/port_facts.h"
#include "support/machines.h"
#include "support/suite.h"
#include "workflow/site_config.h"

#include <fmt/format.h>

#include <numeric>
#include <random>

using namespace lanemap;
using namespace lanemap::test;

class PortsTest : public QObject {
    Q_OBJECT

    Snapshot m_snapshot;
    std::uint64_t m_guid = 0;

    /// Cards as ibstat shows them, with no word of where they sit.
    void addCards(int cards, int portsOnCard, int gigabits, LinkLayer layer = LinkLayer::InfiniBand,
                  const char* board = nullptr)
    {
        Machine& machine = m_snapshot.machine;
        for (int card = 0; card < cards; ++card) {
            m_guid += 0x100;
            for (int position = 0; position < portsOnCard; ++position) {
                Node& hca
                    = machine.addNode({.id = NodeId(fmt::format("mlx5_{}", machine.nodesOf(NodeKind::Hca).size())),
                                       .kind = NodeKind::Hca,
                                       .pciId = parsePciId("15b3:1021")});
                hca.ports = {{.state = PortState::Active,
                              .physicalState = "LinkUp",
                              .layer = layer,
                              .rate = Rate::fromGigabits(gigabits),
                              .guid = fmt::format("{:#x}", ++m_guid)}};
                if (board)
                    hca.facts.set(fact::boardId, board);
            }
        }
    }

    Port& port(int number)
    {
        return m_snapshot.machine.findNode(NodeId(fmt::format("mlx5_{}", number)))->ports.front();
    }
    void unplug(std::initializer_list<int> numbers)
    {
        for (const int number : numbers) {
            port(number).state = PortState::Down;
            port(number).physicalState = "Polling";
        }
    }
    void halve(int number)
    {
        port(number).rate = *port(number).rate / 2;
        port(number).width = 2;
    }
    std::string alarms()
    {
        diagnose(m_snapshot);
        return alarmsOf(m_snapshot);
    }
    /// Doubt lies between an all-clear and an alarm.
    int gravity() { return !alarms().empty() ? 2 : m_snapshot.verdict == Verdict::Ok ? 0 : 1; }

private slots:
    void init() { m_snapshot = {}; }

    void worsePortsNeverGiveABetterVerdict()
    {
        const std::vector<std::function<void()>> machines{
            [&] { addCards(8, 1, 400, LinkLayer::InfiniBand, "MT_0000000838"); },
            [&] { addCards(10, 1, 400, LinkLayer::InfiniBand, "MT_0000000838"); },
            [&] { addCards(4, 1, 400, LinkLayer::InfiniBand, "MT_0000000838"); },
            [&] {
                addCards(8, 1, 400, LinkLayer::Ethernet);
                addCards(2, 2, 100, LinkLayer::Ethernet);
            },
            [&] { m_snapshot = loadExample("hgx-h100").snapshot; },
            [&] { m_snapshot = loadExample("dgx-1").snapshot; },
            [&] { m_snapshot = loadExample("pcie-box").snapshot; }};
        std::mt19937 random(14);
        for (std::size_t round = 0; round < 6 * machines.size(); ++round) {
            init();
            machines[round % machines.size()]();
            std::vector<int> order(m_snapshot.machine.nodesOf(NodeKind::Hca).size());
            std::iota(order.begin(), order.end(), 0);
            std::ranges::shuffle(order, random);
            int worst = gravity();
            QCOMPARE(worst, 0);
            for (const int number : order) {
                if (round % machines.size() < 3 && round % 3 == 0)
                    halve(number);
                else
                    unplug({number});
                const int now = gravity();
                QVERIFY2(now >= worst, fmt::format("round {}: {}", round, m_snapshot.headline).c_str());
                worst = now;
            }
            QCOMPARE(worst, 2);
        }
    }

    void anyNumberOfRailsDownWarns()
    {
        addCards(8, 1, 400);
        unplug({2});
        QCOMPARE(alarms(), "warning port-down mlx5_2");
        unplug({0, 1});
        QCOMPARE(alarms(), "warning port-down mlx5_0,mlx5_1,mlx5_2");
        VERIFY_CONTAINS(m_snapshot.headline, "while 5 ports of the same kind are up");
    }

    void storagePortsWithoutCablesAreNoAlarm()
    {
        addCards(8, 1, 400);
        addCards(2, 2, 200);
        unplug({9, 10, 11});
        QCOMPARE(gravity(), 0);
        port(9).errors["link_downed"] = 1;
        QCOMPARE(alarms(), "warning port-down mlx5_9");
        VERIFY_CONTAINS(m_snapshot.headline, "had a link before");
    }

    void secondPortsMayAllBeUnusedButNotJustOne()
    {
        addCards(4, 2, 200);
        unplug({1});
        QCOMPARE(alarms(), "warning port-down mlx5_1");
        unplug({3, 5, 7});
        QCOMPARE(gravity(), 0);
        unplug({0});
        QCOMPARE(gravity(), 2);
    }

    void aPortThatMayBeSpareIsADoubtUntilTheSiteSays()
    {
        addCards(10, 1, 400);
        unplug({8, 9});
        QCOMPARE(gravity(), 1);
        applyExpectation(m_snapshot.policy, "ports=8x400");
        QCOMPARE(gravity(), 0);
        halve(3);
        VERIFY_CONTAINS(alarms(), "fault port-count");
        QCOMPARE(m_snapshot.headline, "7 ports are active at 400 Gb/s, where 8 are expected.");
        for (const char* nonsense : {"ports=8x", "ports=8x0", "gpus=8x400", "ports=8x4x4", "ports"})
            VERIFY_CONTAINS(errorOf([&] { applyExpectation(m_snapshot.policy, nonsense); }), "ports=8x400");
    }

    void expectedPortsAreNotCountedWhereNoneIsListed()
    {
        m_snapshot.machine.addNode({.id = NodeId("mlx5_0"), .kind = NodeKind::Hca});
        m_snapshot.policy.expectedPorts = 8;
        QCOMPARE(gravity(), 1);
    }

    void aGpusSwitchNeedsAnActivePort()
    {
        m_snapshot = loadExample("pcie-box").snapshot;
        unplug({1});
        QCOMPARE(alarms(), "warning port-down mlx5_1");
        VERIFY_CONTAINS(m_snapshot.headline, "GPU4, GPU5, GPU6 and GPU7");
    }

    void aPortThatIsPhysicallyUpHasACable()
    {
        addCards(1, 2, 200);
        port(1).state = PortState::Down;
        QCOMPARE(alarms(), "warning port-down mlx5_1");
        VERIFY_CONTAINS(m_snapshot.headline, "physically up, but no subnet manager");
        port(1).layer = LinkLayer::Ethernet;
        QCOMPARE(alarms(), "warning port-down mlx5_1");
        VERIFY_CONTAINS(m_snapshot.headline, "network interface");
    }

    void mostRailsBeingSlowDoesNotMakeItUsual()
    {
        addCards(8, 1, 400);
        for (const int number : {0, 1, 2, 3, 4})
            halve(number);
        QCOMPARE(alarms(), "warning port-slow mlx5_0,mlx5_1,mlx5_2,mlx5_3,mlx5_4");
        VERIFY_CONTAINS(m_snapshot.headline, "200 Gb/s (2X), where ports of the same kind run at 400 Gb/s");
    }

    void aPortIsHeldToItsModel()
    {
        addCards(1, 1, 200);
        QCOMPARE(gravity(), 0);
        VERIFY_CONTAINS(findingOf(m_snapshot, "port-slow").summary, "a ConnectX-7 can run at 400 Gb/s");
        m_snapshot.machine.findNode(NodeId("mlx5_0"))->facts.set(fact::boardId, "MT_0000000844");
        QCOMPARE(gravity(), 0);
        QVERIFY(!hasFinding(m_snapshot, "port-slow"));
        init();
        addCards(1, 1, 10);
        QCOMPARE(alarms(), "warning port-slow mlx5_0");
    }

    void railsAtAQuarterAreNeverOk()
    {
        addCards(8, 1, 400);
        for (const int number : {5, 1, 7, 0, 2, 3, 4}) {
            port(number).rate = Rate::fromGigabits(100);
            VERIFY_CONTAINS(alarms(), "warning port-slow");
        }
        port(6).rate = Rate::fromGigabits(100);
        QCOMPARE(gravity(), 1);
    }

    void theFunctionsThatManageNvSwitchesAreNoSlowRails()
    {
        addCards(8, 1, 400);
        addCards(1, 4, 100);
        QCOMPARE(gravity(), 0);
        init();
        addCards(4, 1, 400);
        addCards(4, 1, 100, LinkLayer::InfiniBand, "MT_0000001121");
        QCOMPARE(gravity(), 0);
    }

    void noSlotHelpsACardAtItsOwnMaximum()
    {
        m_snapshot = loadExample("hgx-h100").snapshot;
        Link& link = *m_snapshot.machine.findLink(m_snapshot.machine.uplink(NodeId("mlx5_3"))->id);
        link.mode.generation = link.maxA.generation = 4;
        QCOMPARE(alarms(), "warning port-faster-than-slot mlx5_3");
        link.maxA.generation = 5;
        link.maxB.generation = 4;
        diagnose(m_snapshot);
        QVERIFY(!hasFinding(m_snapshot, "port-faster-than-slot"));
    }

    void moreErrorsNeverGiveABetterVerdict_data()
    {
        QTest::addColumn<QString>("counter");
        QTest::addColumn<int>("firstAlarm");
        QTest::newRow("link_downed") << "link_downed" << 20;
        QTest::newRow("symbol_error") << "symbol_error" << 65535;
        QTest::newRow("four bits") << "local_link_integrity_errors" << 15;
    }

    void moreErrorsNeverGiveABetterVerdict()
    {
        QFETCH(QString, counter);
        QFETCH(int, firstAlarm);
        addCards(2, 1, 400);
        for (const int count : {1, 14, 15, 20, 254, 255, 256, 65534, 65535, 1 << 30}) {
            port(1).errors[counter.toStdString()] = static_cast<std::uint64_t>(count);
            QCOMPARE(alarms(), count >= firstAlarm ? "warning port-errors mlx5_1" : "");
        }
        VERIFY_CONTAINS(join(findingOf(m_snapshot, "port-errors").next, " "), "perfquery -R");
    }

    void aFailedRunIsToldThatItsHcasWereRight()
    {
        m_snapshot = loadExample("dgx-1").snapshot;
        Measurement failed = resultOf(
            {.test = TestKind::RdmaRead, .from = gpuId(0), .to = gpuId(7), .via = {NodeId("mlx5_0"), NodeId("mlx5_3")}},
            Status::Failed);
        failed.origin = MeasurementOrigin::Imported;
        failed.facts.set(choice::failureCause, FailureCause::Completion);
        failed.facts.set(fact::completionStatus, 11);
        Measurement& run = m_snapshot.add(failed);
        diagnose(m_snapshot);
        const Finding finding = findingOf(m_snapshot, "rdma-failure");
        VERIFY_CONTAINS(finding.evidence.at(0), "the right ones: mlx5_0 for GPU0 (PIX) and mlx5_3 for GPU7");
        QCOMPARE(finding.next.back(), commandStep("lanemap test --test rdma-read --all"));
        run.via.back() = NodeId("mlx5_1");
        diagnose(m_snapshot);
        QVERIFY(!contains(join(findingOf(m_snapshot, "rdma-failure").evidence, " "), "right one"));
        VERIFY_CONTAINS(findingOf(m_snapshot, "far-pair").summary, "mlx5_3 is nearer");
    }

    void anMpiSweepOnGpuMemoryIsToldWhatGdrCopyAndOfedDo()
    {
        const auto open = [&](const char* memory) {
            m_snapshot = importText(
                fmt::format("# OSU MPI-CUDA Bandwidth Test v5.3.2\n# Send Buffer on {0} and Receive Buffer on {0}\n"
                            "# Size Bandwidth (MB/s)\n1 0.8\n2 1.5\n4 3.0\n8 6.1\n",
                            memory),
                "osu");
            diagnose(m_snapshot);
        };
        open("DEVICE (D)");
        VERIFY_CONTAINS(findingOf(m_snapshot, "gdrcopy").summary, "only small messages");
        VERIFY_CONTAINS(findingOf(m_snapshot, "gpudirect").summary, "OFED");
        open("HOST (H)");
        QVERIFY(!hasFinding(m_snapshot, "gdrcopy"));
    }
};

LANEMAP_SUITE(PortsTest)
#include "ports_test.moc"
