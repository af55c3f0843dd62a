// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/addressing.h"
#include "measure/rdma/explain.h"
#include "measure/rdma/perftest.h"
#include "measure/rdma/two_nodes.h"
#include "model/fact_keys.h"
#include "simulate/examples.h"
#include "support/program.h"
#include "support/suite.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class RdmaPlanTest : public QObject {
    Q_OBJECT

    const Machine m_dgx = loadExample("dgx-1").snapshot.machine; ///< eight GPUs, four HCAs

    static NodeId hca(int number) { return NodeId(fmt::format("mlx5_{}", number)); }
    Plan writes(const TestRequest& request) const { return planRdmaTests(m_dgx, request, TestKind::RdmaWrite); }

    static Gid ipv4(int index, int version, std::uint8_t subnet)
    {
        return {index, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10, subnet, 0, 1}, version};
    }
    static Gid linkLocal(int index, int version) { return {index, {0xfe, 0x80}, version}; }

private slots:
    void aPlainCheckStaysInLoopbackWithTheNearestHca()
    {
        const Plan plan = planRdmaCheck(m_dgx, CheckDepth::Quick);
        QCOMPARE(plan.size(), 8U);
        for (const TestCase& test : plan)
            QCOMPARE(test.via, std::vector(2, hca(*m_dgx.node(test.from).index / 2)));
        QVERIFY(planRdmaCheck(m_dgx, CheckDepth::Passive).empty());
        const Plan full = planRdmaCheck(m_dgx, CheckDepth::Full);
        QCOMPARE(std::ranges::count_if(full, [](const TestCase& test) { return test.via[0] != test.via[1]; }), 4 * 3);
    }

    void aPlainCheckSaysThatItLeavesTheCablesOut()
    {
        const char* caveat = "cables, which RDMA in loopback does not use";
        VERIFY_CONTAINS(runLanemap({"check", "example:dgx-1"}).output, caveat);
        QVERIFY(!contains(runLanemap({"check", "example:dgx-1", "--full"}).output, caveat));
    }

    void theCommandPrintsPerftestLinesAndFitsATerminal()
    {
        const std::string text = runLanemap({"test", "example:dgx-1", "--test", "rdma-send", "--perftest"}).output;
        VERIFY_CONTAINS(text, "ib_send_bw -d mlx5_3");
        for (const std::string_view line : split(text, '\n'))
            QVERIFY(line.size() < 120 || contains(line, "ib_send_bw"));
    }

    void aPlainCheckNeverCrossesRootComplexes()
    {
        Machine machine = m_dgx;
        for (const int down : {2, 3})
            machine.findNode(hca(down))->ports.front().state = PortState::Down;
        QCOMPARE(planRdmaCheck(machine, CheckDepth::Quick).size(), 4U);
    }

    void aSuperchipIsTestedWithTheHcasOfItsOwnCpu()
    {
        QCOMPARE(planRdmaCheck(loadExample("gb200-tray").snapshot.machine, CheckDepth::Quick).size(), 4U);
    }

    void legsStandForAllCombinationsUnlessAsked()
    {
        QCOMPARE(writes({}).size(), 4U * 4 + 8 * 4 * 2);
        QCOMPARE(writes({.allCombinations = true}).size(), 8U * 4 * 4 * 8);
        QCOMPARE(writes({.from = gpuId(0), .to = gpuId(7)}).at(0).via, (std::vector{hca(0), hca(3)}));
        QCOMPARE(writes({.via = {hca(1)}, .sweep = true}).size(), 24U);
    }

    void refusesRequestsThatMakeNoSense()
    {
        VERIFY_CONTAINS(errorOf([&] { writes({.via = {gpuId(1)}}); }), "--via takes HCAs, and gpu1 is not one");
        VERIFY_CONTAINS(errorOf([&] { writes({.duplex = true, .roundTrip = true}); }), "cannot be duplex");
        VERIFY_CONTAINS(errorOf([&] { writes({.bytes = gibibytes(2)}); }), "1 byte to 1 GiB");
        VERIFY_CONTAINS(errorOf([&] { planRdmaTests({}, {}, TestKind::RdmaRead); }), "has no RDMA device");
        VERIFY_CONTAINS(errorOf([&] { planRdmaBetween(m_dgx, m_dgx, "b", {.tests = {TestKind::PeerToPeer}}); }),
                        "only RDMA tests");
    }

    void twoNodesAreTestedRailByRailBothWays()
    {
        const Plan plan = planRdmaBetween(m_dgx, m_dgx, "b", {.tests = {TestKind::RdmaWrite}});
        QCOMPARE(plan.size(), 8U);
        QCOMPARE(std::ranges::count(plan, "b", &TestCase::toHost), 4);
        for (const TestCase& test : plan)
            QCOMPARE(test.via[0], test.via[1]);
    }

    void predictsTheSlowestOfThreePartsAndNothingOverAFailedOne()
    {
        std::vector<Measurement> results;
        for (const TestCase& test : writes({})) {
            Measurement& result = results.emplace_back(resultOf(test));
            const bool slowLeg = test.from == gpuId(2) && test.via[0] == hca(1);
            const bool slowCable = test.via == std::vector{hca(0), hca(3)};
            result.rate = Rate::fromGigabits(slowLeg ? 30 : slowCable ? 50 : 100);
            result.status = test.to == gpuId(7) ? Status::Failed : Status::Ok;
        }
        const std::vector<Measurement> predictions = predictRdma(m_dgx, results);
        QCOMPARE(predictions.size(), 8U * 4 * 4 * 7);
        for (const Measurement& predicted : predictions) {
            QCOMPARE(predicted.origin, MeasurementOrigin::Predicted);
            const bool slowLeg = predicted.from == gpuId(2) && predicted.via[0] == hca(1);
            const bool slowCable = predicted.via == std::vector{hca(0), hca(3)};
            QCOMPARE(predicted.rate->gigabits(), slowLeg ? 30.0 : slowCable ? 50.0 : 100.0);
        }
    }

    void choosesTheGidsOfOneSubnetAndTheSmallerMtu()
    {
        const EndCard own{.ethernet = true,
                          .gids = {linkLocal(0, 1), linkLocal(1, 2), ipv4(2, 1, 5), ipv4(3, 2, 5), ipv4(5, 2, 6)},
                          .mtu = 4096};
        EndCard peer{.ethernet = true, .gids = {linkLocal(1, 2), ipv4(6, 1, 6), ipv4(7, 2, 6)}, .mtu = 1024};
        const FabricPath path = choosePath(own, peer, {});
        QCOMPARE(std::tuple(path.global, path.own.index, path.peer.index, path.mtu), std::tuple(true, 5, 7, 1024));
        QCOMPARE(choosePath(own, peer, {.gidIndex = 1, .mtu = 512}).mtu, 512);
        VERIFY_CONTAINS(errorOf([&] { choosePath(own, peer, {.mtu = 2048}); }), "from 256 to 1024");
        VERIFY_CONTAINS(errorOf([&] { choosePath(own, peer, {.gidIndex = 3}); }), "no GID at index 3; it has 1,6-7");
        peer.gids = {linkLocal(1, 2)};
        QCOMPARE(choosePath(own, peer, {}).own.index, 1);
    }

    void infiniBandGoesByLidWithinOneSubnet()
    {
        const EndCard own{.lid = 1, .gids = {linkLocal(0, 0)}, .mtu = 4096};
        EndCard peer = own;
        QVERIFY(!choosePath(own, peer, {}).global);
        peer.needsGlobalRoute = true;
        QVERIFY(choosePath(own, peer, {}).global);
        peer.gids[0].bytes[7] = 1;
        VERIFY_CONTAINS(errorOf([&] { choosePath(own, peer, {}); }), "different InfiniBand subnets");
    }

    void perftestsServerIsTheEndThatStartsNothing()
    {
        TestCase test{.test = TestKind::RdmaRead, .from = gpuId(0), .to = numaId(1), .via = {hca(0), hca(3)}};
        const auto line = [&] { return perftestLine(test, sidesOf(test, m_dgx, m_dgx), {}, 2); };
        QCOMPARE(line(),
                 "ib_read_bw -d mlx5_0 -s 1048576 -q 2 -D 5 --report_gbits --use_cuda_bus_id=0000:1b:00.0 & sleep 2; "
                 "numactl --membind=1 ib_read_bw -d mlx5_3 -s 1048576 -q 2 -D 5 --report_gbits localhost");
        test.test = TestKind::RdmaWrite;
        test.toHost = "b; reboot";
        QVERIFY(line().starts_with("ssh 'b; reboot' numactl --membind=1 ib_write_bw -d mlx5_3"));
        QVERIFY(line().ends_with(" 'b; reboot'"));
    }

    void cautionsNameTheSettingsOnThisVeryPath()
    {
        Machine machine = m_dgx;
        const Side near{&machine, "", gpuId(0), hca(0)};
        machine.findLink(machine.uplink(gpuId(2))->id)->facts.set(fact::acsRedirect, true);
        QVERIFY(pathCautions(near).empty());
        VERIFY_CONTAINS(join(pathCautions({&machine, "", gpuId(2), hca(1)}), ";"), "ACS redirects peer traffic at");
        VERIFY_CONTAINS(join(pathCautions({&machine, "", gpuId(0), hca(3)}), ";"), "different root complexes (SYS)");
        machine.facts.set(fact::iommuMode, "translating");
        VERIFY_CONTAINS(blameLeg(near), "boot with iommu=pt");
    }

    void aPeersNonsenseIsNeitherAFigureNorAFault()
    {
        const Plan plan = planRdmaBetween(m_dgx, m_dgx, "b", {.tests = {TestKind::RdmaWrite}});
        for (const char* answer :
             {"", "[]", R"({"result": 7})", R"({"trouble": "novel", "reason": "\u001bc", "status": 0,
                                                                      "syndrome": 0})"}) {
            const auto channel = [answer](const std::string&, const std::stop_token&) { return answer; };
            const Measurement result = makeRdmaPairRunner(m_dgx, channel, m_dgx, channel, {})->run({plan[0]}, {}).at(0);
            QCOMPARE(result.facts.get(fact::failureCause), "setup");
            QVERIFY(!result.rate && !contains(result.reason, "\033"));
        }
    }
};

LANEMAP_SUITE(RdmaPlanTest)
#include "rdma_plan_test.moc"
