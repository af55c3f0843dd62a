// SPDX-License-Identifier: GPL-3.0-or-later
// What the rules make of a fabric's widths, speeds, counters and cabling.
#include "network/planted_fabric.h"
#include "support/suite.h"

#include <algorithm>
#include <random>

using namespace lanemap;
using namespace lanemap::test;

class CableRulesTest : public QObject {
    Q_OBJECT

    static Snapshot withCounters(const ErrorCounters& errors, const ErrorCounters& growth = {})
    {
        Network network = readingsOf({});
        bendPort(network, "leaf2", 5, [&](PortReading& reading) {
            reading.errors = errors;
            reading.growth = growth;
        });
        return judgedNetwork(std::move(network));
    }

    static std::size_t countStanding(const Snapshot& snapshot, Standing standing)
    {
        return static_cast<std::size_t>(std::ranges::count(snapshot.network->cables, standing,
                                                           [](const Cable& cable) { return cable.evidence.standing; }));
    }

private slots:
    void aHealthyFabricRaisesNothingAndSaysWhatThatRestsOn()
    {
        const Snapshot snapshot = judgedNetwork(readingsOf({}));
        QCOMPARE(snapshot.verdict, Verdict::Ok);
        QVERIFY(allFindings(snapshot).empty());
        VERIFY_CONTAINS(snapshot.headline, "All 64 cables run at 4x NDR");
        VERIFY_CONTAINS(snapshot.headline, "No traffic was measured");
        QCOMPARE(countStanding(snapshot, Standing::ReadsWell), 64U);
        QCOMPARE(membersOf(snapshot).size(), 8U);
    }

    void eachPlantedFaultGivesOneFindingThatNamesIt_data()
    {
        QTest::addColumn<QString>("where");
        QTest::addColumn<QString>("how");
        QTest::addColumn<QString>("alarm");
        QTest::addColumn<QString>("words");
        QTest::newRow("narrow uplink") << "leaf2:5" << "2x" << "fault cable-narrow"
                                       << "between leaf2 port 5 and spine1 port 3 runs at 2x NDR";
        QTest::newRow("slow uplink") << "leaf7:8" << "hdr" << "fault cable-slow" << "leaf7 port 8 and spine2";
        QTest::newRow("narrow host") << "leaf3:2" << "1x" << "fault cable-narrow" << "mlx5_2 port 1 and leaf3 port 2";
        QTest::newRow("lost uplink") << "leaf4:7" << "down" << "warning uplink-missing"
                                     << "leaf4 lacks an uplink at port 7 to spine2";
        QTest::newRow("lost host cable") << "leaf4:1" << "down" << "warning cable-lost" << "has no link at mlx5_3";
        QTest::newRow("wrong rail") << "leaf1:3" << "swap" << "warning wrong-rail" << "mlx5_0 and mlx5_1 are swapped";
    }

    void eachPlantedFaultGivesOneFindingThatNamesIt()
    {
        QFETCH(QString, where);
        QFETCH(QString, how);
        QFETCH(QString, alarm);
        QFETCH(QString, words);
        const Snapshot snapshot = judgedNetwork(readingsOf({{where.toStdString(), how.toStdString()}}));
        QCOMPARE(QString::fromStdString(networkAlarmsOf(snapshot)), alarm);
        VERIFY_CONTAINS(snapshot.headline, words.toStdString());
    }

    void anyNarrowOrSlowCableOfThreeTiersIsTheOnlyOneBlamed()
    {
        const FatTree tree{.hosts = 16,
                           .rails = 2,
                           .hostsPerLeaf = 4,
                           .spines = 2,
                           .spineCables = 2,
                           .leavesPerPod = 4,
                           .coresPerSpine = 2,
                           .coreCables = 2};
        const SimulatedFabric fabric(tree);
        std::mt19937 random(19);
        for (int round = 0; round < 40; ++round) {
            const SimulatedFabric::Socket upper = fabric.wires()[random() % fabric.wires().size()].b;
            const Snapshot snapshot
                = judgedNetwork(readingsOf({{fabric.nameOf(upper), round % 2 == 0 ? "2x" : "edr"}}, tree));
            const std::vector<Finding> findings = allFindings(snapshot);
            QCOMPARE(findings.size(), 1U);
            QCOMPARE(findings[0].cables.size(), 1U);
            const Cable& blamed = *snapshot.network->findCable(findings[0].cables[0]);
            QCOMPARE(blamed.b.name, fabric.devices()[upper.device].description);
            QCOMPARE(blamed.b.port, upper.port);
            QCOMPARE(countStanding(snapshot, Standing::Faulty), 1U);
            VERIFY_CONTAINS(findings[0].evidence.at(0), toString(blamed.a.guid));
            VERIFY_CONTAINS(findings[0].evidence.at(0), toString(blamed.b.guid));
        }
    }

    void theOrderOfTheReadingsChangesNothing()
    {
        Network network = readingsOf({{"leaf2:5", "2x"}, {"leaf4:7", "down"}, {"leaf5:3", "swap"}});
        const Snapshot ordered = judgedNetwork(network);
        std::mt19937 random(19);
        std::ranges::shuffle(network.ports, random);
        std::ranges::shuffle(network.devices, random);
        const Snapshot shuffled = judgedNetwork(network);
        QCOMPARE(shuffled.headline, ordered.headline);
        QCOMPARE(networkAlarmsOf(shuffled), networkAlarmsOf(ordered));
    }

    void emptyPortsAreNoFault()
    {
        FatTree tree = smallTree;
        tree.sparePorts = 4;
        QCOMPARE(judgedNetwork(readingsOf({}, tree)).verdict, Verdict::Ok);
    }

    void anOldAdapterIsNoFault()
    {
        constexpr int connectX5 = 0x1017;
        Network network = readingsOf({{"leaf1:1", "edr"}});
        const std::string adapter = SimulatedFabric(smallTree).hosts().front() + " mlx5_0";
        for (DeviceReading& device : network.devices) {
            if (device.name.description == adapter)
                device.deviceId = connectX5;
        }
        for (PortReading& reading : network.ports) {
            reading.couldBe = {};
            if (reading.port.device.description == adapter)
                reading.supported = reading.enabled = reading.mode;
        }
        const Snapshot snapshot = judgedNetwork(network);
        QCOMPARE(snapshot.verdict, Verdict::Ok);
        QCOMPARE(allFindings(snapshot).at(0).rule, "older-adapter");
    }

    void uplinksThatAllCrawlEarnNoOk()
    {
        PlantedFaults faults;
        for (int uplink = 0; uplink < 32; ++uplink)
            faults.emplace_back(fmt::format("leaf{}:{}", uplink / 4 + 1, uplink % 4 + 5), "sdr");
        Network network = readingsOf(faults);
        for (DeviceReading& device : network.devices)
            device.deviceId.reset();
        for (PortReading& reading : network.ports)
            reading.couldBe = reading.supported = reading.enabled = {};
        const Snapshot snapshot = judgedNetwork(network);
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(snapshot.headline, "32 cables run at 4x SDR");
        VERIFY_CONTAINS(snapshot.headline, "of the 4x NDR below them");
    }

    void countersTellABadCableFromCongestionAndRestarts()
    {
        const Snapshot waiting = withCounters({{"port_xmit_wait", 4'294'967'295}, {"port_xmit_discards", 900}});
        QCOMPARE(waiting.verdict, Verdict::Ok);
        QCOMPARE(allFindings(waiting).at(0).rule, "congestion");
        QCOMPARE(withCounters({{"link_downed", 3}, {"symbol_error", 2}}).verdict, Verdict::Ok);
        QCOMPARE(networkAlarmsOf(withCounters({{"link_downed", 61}})), "warning cable-flaps");
        QCOMPARE(networkAlarmsOf(withCounters({{"symbol_error", 65'535}})), "warning cable-errors");
        QCOMPARE(networkAlarmsOf(withCounters({{"symbol_error", 900}}, {{"symbol_error", 400}})), "fault cable-errors");
    }

    void aSwitchsSumCountsOnlyWhereNoPortExplainsIt()
    {
        const auto withSum = [](std::uint64_t sum) {
            Network network = readingsOf({});
            PortName whole;
            bendPort(network, "leaf2", 5, [&](PortReading& reading) {
                reading.errors = {{"symbol_error", 4000}};
                whole.device = reading.port.device;
            });
            network.ports.push_back({.port = whole, .errors = {{"symbol_error", sum}}, .everyCounter = true});
            network.ports.back().source = {"perfquery", "sum.txt", 1};
            return judgedNetwork(std::move(network));
        };
        QCOMPARE(networkAlarmsOf(withSum(4000)), "warning cable-errors");
        QCOMPARE(withSum(4000).network->cables.size(), 64U);
        QCOMPARE(networkAlarmsOf(withSum(9000)), "warning cable-errors; warning cable-errors");
    }

    void cleanCountersMakeNoCableOfAnEmptyPort()
    {
        Network network = readingsOf({});
        PortName empty;
        bendPort(network, "leaf2", 5, [&](const PortReading& reading) { empty = reading.port; });
        empty.number = 30;
        network.ports.push_back({.port = empty, .everyCounter = true, .source = {"perfquery", "port.txt", 1}});
        QCOMPARE(judgedNetwork(std::move(network)).network->cables.size(), 64U);
    }

    void countersThatGrowFromZeroAreAFault()
    {
        const PortName port{.number = 7, .lid = 2};
        Network network;
        network.ports = {{.port = port, .everyCounter = true, .source = {"perfquery", "twice.txt", 1}},
                         {.port = port, .errors = {{"symbol_error", 900}}, .source = {"perfquery", "twice.txt", 30}}};
        QCOMPARE(networkAlarmsOf(judgedNetwork(std::move(network))), "fault cable-errors");
    }

    void anAdapterThatNamesNoHostIsNotTakenForALostOne()
    {
        const std::string adapter = SimulatedFabric(smallTree).hosts().front() + " mlx5_2";
        Network network = readingsOf({});
        const auto unname = [&](DeviceName& name) {
            if (name.description == adapter)
                name.description = "MT4129 ConnectX7 Mellanox Technologies";
        };
        for (DeviceReading& device : network.devices)
            unname(device.name);
        for (PortReading& reading : network.ports) {
            unname(reading.port.device);
            if (reading.peer)
                unname(reading.peer->device);
        }
        const Snapshot snapshot = judgedNetwork(std::move(network));
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(snapshot.headline, "no link at mlx5_2, unless it is one of the adapters");
    }

    void aFabricThatIsSlowThroughoutSaysWhatItCouldDo()
    {
        Network network = readingsOf({});
        for (PortReading& reading : network.ports)
            reading.mode.speed = LaneSpeed::Hdr;
        VERIFY_CONTAINS(judgedNetwork(std::move(network)).headline, "run at 4x HDR (4x NDR may be possible)");
    }

    void outputThatIsCutOrTimedOutEarnsNoOkAndHidesNoFault()
    {
        for (const bool cut : {false, true}) {
            const auto partly = [&](Network network) {
                for (FabricSweep& sweep : network.sweeps) {
                    sweep.whole = !cut;
                    sweep.timeouts.assign(cut ? 0 : 1, "0,1,7");
                }
                return judgedNetwork(std::move(network));
            };
            QCOMPARE(partly(readingsOf({})).verdict, Verdict::Unknown);
            QCOMPARE(networkAlarmsOf(partly(readingsOf({{"leaf2:5", "2x"}}))), "fault cable-narrow");
        }
    }

    void twoFilesThatDisagreeGiveAWarningWithBoth()
    {
        const auto shared = [](Network network) { return std::make_shared<const Network>(std::move(network)); };
        const Snapshot snapshot = judgedNetwork(*unionOf(
            {shared(readingsOf({{"leaf2:5", "2x"}}, smallTree, "a.txt")), shared(readingsOf({}, smallTree, "b.txt"))}));
        QCOMPARE(networkAlarmsOf(snapshot), "warning cable-narrow");
        VERIFY_CONTAINS(join(allFindings(snapshot).at(0).evidence, " "), "nothing says which is later");
    }

    void aSiteCanAcceptOneCable()
    {
        const Policy policy{.accepted = {{"cable-narrow", {"leaf2:5"}, "on order"}}};
        QCOMPARE(judgedNetwork(readingsOf({{"leaf2:5", "2x"}}), policy).verdict, Verdict::Ok);
        QCOMPARE(judgedNetwork(readingsOf({{"leaf2:6", "2x"}}), policy).verdict, Verdict::Fault);
    }

    void aStrictCheckWantsTraffic()
    {
        QCOMPARE(judgedNetwork(readingsOf({}), {.strict = true}).verdict, Verdict::Unknown);
    }
};

LANEMAP_SUITE(CableRulesTest)
#include "cable_rules_test.moc"
