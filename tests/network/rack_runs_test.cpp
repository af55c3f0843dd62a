// SPDX-License-Identifier: GPL-3.0-or-later
// Multi-node nvbandwidth and nvloom: slow rows and columns, failures and cuts.
#include "import/pastes.h"
#include "network/planted_fabric.h"
#include "network/rack_outputs.h"
#include "support/suite.h"

#include <random>
#include <set>

using namespace lanemap;
using namespace lanemap::test;

class RackRunsTest : public QObject {
    Q_OBJECT

    static Snapshot withReads(const PairRate& rate, int ranks = 12)
    {
        return judgedRack({multinodeHead(ranks) + multinodeReads(ranks, rate)});
    }

    static int unreadLinesIn(const Snapshot& snapshot)
    {
        for (const Snapshot* member : membersOf(snapshot)) {
            if (!member->lines.empty())
                return member->lines.front().unread;
        }
        return -1;
    }

private slots:
    void aHealthyRunProvesEveryGpu()
    {
        const Snapshot rack = withReads(slowRanks());
        QCOMPARE(rack.verdict, Verdict::Ok);
        VERIFY_CONTAINS(rack.headline, "Copies among 12 GPUs of 3 trays run at a normal");
        QCOMPARE(countCables(rack, Standing::Proven), 12U);
        QCOMPARE(rack.network->measurements.size(), 132U);
        QCOMPARE(unreadLinesIn(rack), 0);
    }

    void aSlowRowOrColumnNamesItsGpuAndDirectionInBothTools()
    {
        for (const bool sending : {true, false}) {
            const PairRate rate = slowRanks({6}, 0.5, sending, !sending);
            for (const std::string& text :
                 {multinodeHead(12) + multinodeReads(12, rate), nvloomHead(12) + nvloomPairs(12, rate)}) {
                const Snapshot rack = judgedRack({text, trayQueries(3)});
                COMPARE_TEXT(networkAlarmsOf(rack), "fault slow-tray");
                VERIFY_CONTAINS(
                    rack.headline,
                    fmt::format("Copies {} GPU2 of tray02 (tray 1, slot 11) get half", sending ? "from" : "to"));
                COMPARE_TEXT(cablesStanding(rack, Standing::Faulty), "nvlink:tray02/gpu2");
            }
        }
    }

    void anySlowGpusAreAllFoundAndNoOthers()
    {
        std::mt19937 random(72);
        for (int round = 0; round < 12; ++round) {
            std::set<int> slow;
            for (int count = 0; count <= round % 4; ++count)
                slow.insert(static_cast<int>(random() % 12));
            std::vector<std::string> ids;
            for (const int rank : slow)
                ids.push_back(fmt::format("nvlink:{}/gpu{}", trayName(rank / 4), rank % 4));
            const Snapshot rack = withReads(slowRanks({slow.begin(), slow.end()}, 0.1 + 0.06 * round));
            COMPARE_TEXT(cablesStanding(rack, Standing::Faulty), join(ids, " "));
            QCOMPARE(countCables(rack, Standing::Proven), 12 - slow.size());
        }
    }

    void oneSlowTrayOfTwoIsOneFinding()
    {
        const Snapshot rack = withReads(slowRanks({4, 5, 6, 7}), 8);
        COMPARE_TEXT(networkAlarmsOf(rack), "fault slow-tray");
        VERIFY_CONTAINS(rack.headline, "Copies to and from tray02 get half");
    }

    void oneLostLinkShowsWhereTheRestAgree()
    {
        COMPARE_TEXT(networkAlarmsOf(withReads(slowRanks({3}, 17.0 / 18))), "warning slow-tray");
        const auto noisy = [](int from, int to) { return healthyPairRate * (1 - (from * 5 + to * 7) % 11 / 100.0); };
        QCOMPARE(withReads(noisy).verdict, Verdict::Ok);
    }

    void slowCopiesThatNoGpuExplainsBlameNoneForSure()
    {
        const Snapshot pair = withReads([](int from, int to) { return from == 1 && to == 9 ? 300 : healthyPairRate; });
        COMPARE_TEXT(networkAlarmsOf(pair), "warning slow-rack");
        COMPARE_TEXT(cablesStanding(pair, Standing::Suspect), "nvlink:tray01/gpu1 nvlink:tray03/gpu1");
        const Snapshot tray
            = withReads([](int from, int to) { return (from < 4) != (to < 4) ? 300 : healthyPairRate; });
        VERIFY_CONTAINS(tray.headline, "64 copies to or from tray01");
        const Snapshot all = withReads([](int, int) { return 400; });
        COMPARE_TEXT(networkAlarmsOf(all), "warning slow-rack");
        QCOMPARE(countCables(all, Standing::Untested), 12U);
    }

    void ratesThatCannotBeJudgedEarnNoOk()
    {
        const PairRate low = [](int, int) { return 90; };
        const Snapshot small = judgedRack({nvloomHead(8, "1048576 bytes") + nvloomPairs(8, low)});
        QCOMPARE(small.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(small.headline, "too small");
        QCOMPARE(judgedRack({multinodeReads(8)}).verdict, Verdict::Unknown);
        VERIFY_CONTAINS(withReads(slowRanks({0}, 3)).headline, "more than these GPUs' NVLinks can carry");
        VERIFY_CONTAINS(judgedRack({multinodeReads(8, slowRanks({5}))}).headline, "to and from rank 5");
    }

    void aBisectionLeavesTwoSuspectsUntilPairsTellThemApart()
    {
        const std::string bisect = nvloomHead(8) + nvloomBisect(8, slowRanks({1}));
        const Snapshot two = judgedRack({bisect});
        COMPARE_TEXT(networkAlarmsOf(two), "fault slow-tray");
        COMPARE_TEXT(cablesStanding(two, Standing::Suspect), "nvlink:tray01/gpu1 nvlink:tray02/gpu1");
        const Snapshot one = judgedRack({bisect + nvloomPairs(8, slowRanks({1}))});
        COMPARE_TEXT(networkAlarmsOf(one), "fault slow-tray");
        QCOMPARE(countCables(one, Standing::Proven), 7U);
    }

    void testsOfOneRankAgainstManyNameIt()
    {
        std::string toRack = "\t1825000000042\t\n";
        std::string totals;
        for (int rank = 0; rank < 8; ++rank) {
            toRack += fmt::format("{}\t{:.2f}\t\n", rank, rank == 5 ? 700.0 : 1500.0);
            totals += fmt::format("{:10.2f}", rank == 5 ? 350.0 : 750.0);
        }
        const Snapshot medians
            = judgedRack({nvloomHead(8) + nvloomTest("gpu_to_rack_device_to_device_bidir_read_ce", toRack)});
        VERIFY_CONTAINS(medians.headline, "Copies to and from GPU1 of tray02");
        VERIFY_CONTAINS(medians.headline, "350 GB/s against 750 GB/s");
        const Snapshot fanIn
            = judgedRack({multinodeHead(8)
                          + "Running multinode_device_to_device_all_to_one_write_sm.\n"
                            "memcpy SM All Gpus -> GPU(column) total bandwidth (GB/s)\n  0 1 2 3 4 5 6 7\n 0"
                          + totals + '\n'});
        VERIFY_CONTAINS(fanIn.headline, "Copies to GPU1 of tray02");
    }

    void bothDirectionsAtOnceAreReadOnce()
    {
        const std::string name = "multinode_device_to_device_bidirectional_memcpy_read_ce";
        std::string text = multinodeHead(8) + "Running " + name + ".\n";
        for (const std::string part : {"Read1", "Read2", "Total"}) {
            text += fmt::format("memcpy CE CPU(row) <-> GPU(column) {} bandwidth (GB/s)\n{}SUM {}_{} 1.00\n\n", part,
                                rankMatrix(8, [&](int, int) { return part == "Total" ? 1520 : 760; }), name,
                                toLower(part));
        }
        const Snapshot rack = judgedRack({text});
        QCOMPARE(rack.verdict, Verdict::Ok);
        QCOMPARE(rack.network->measurements.size(), 56U);
        QCOMPARE(unreadLinesIn(rack), 0);
    }

    void jsonGivesRanksWithoutHosts()
    {
        const Snapshot rack
            = judgedRack({R"({"nvbandwidth": {"testcases": [{"name": "multinode_device_to_device_memcpy_write_ce",
 "bandwidth_matrix": [["N/A", "790", "790", "790"], ["790", "N/A", "790", "790"], ["300", "300", "N/A", "300"],
                      ["790", "790", "790", "N/A"]], "status": "Passed"}]}}
)"});
        VERIFY_CONTAINS(rack.headline, "Copies from rank 2");
    }

    void aHealthyRunOfUnknownAgeOnlySoftensASlowOne()
    {
        const std::string head = multinodeHead(8);
        COMPARE_TEXT(networkAlarmsOf(judgedRack({head + multinodeReads(8), head + multinodeReads(8, slowRanks({2}))})),
                     "warning slow-tray");
    }

    void aFailedRunNamesTheTrayThatComplains()
    {
        const Snapshot mapping = judgedRack({multinodeHead(8)
                                             + "Running multinode_device_to_device_memcpy_read_ce.\n"
                                               "[CUDA_ERROR_NOT_PERMITTED] operation not permitted in expression "
                                               "cuMemCreate(&handle) on tray02, rank = 5 in f() : a.cpp:1\n"
                                               "-----------------\nMPI_ABORT was invoked on rank 5 in communicator "
                                               "MPI_COMM_WORLD\n-----------------\n"});
        COMPARE_TEXT(networkAlarmsOf(mapping), "warning rack-run-failed");
        VERIFY_CONTAINS(mapping.headline, "nvbandwidth failed on GPU1 of tray02: [CUDA_ERROR_NOT_PERMITTED]");
        QCOMPARE(unreadLinesIn(mapping), 0);
        const std::string started = nvloomHead(8) + "Running device_to_device_unidir_write_ce\n";
        VERIFY_CONTAINS(
            judgedRack(
                {started
                 + "[tray02:3]: [CUDA_ERROR_UNKNOWN] unknown error in expression cuMemMap(a) in f() : a.cpp:1\n"})
                .headline,
            "nvloom failed on GPU3 of tray02");
        VERIFY_CONTAINS(judgedRack({started + "^C\n"}).headline, "when it was interrupted");
        COMPARE_TEXT(cablesStanding(withReads(slowRanks({2}, 0)), Standing::Suspect), "nvlink:tray01/gpu2");
    }

    void theToolsOwnWordsOnCliquesAndHealthAreHeeded()
    {
        std::string mismatches;
        std::string fabric = "Fabric cluster, clique info:\n";
        for (int rank = 0; rank < 12; ++rank) {
            mismatches += rank < 8
                ? fmt::format("Process {} cliqueId=7 is different than process 8 cliqueId=9\n", rank)
                : fmt::format("Process {} cliqueId=9 is different than process 0 cliqueId=7\n", rank);
            fabric += fmt::format(
                "rank {} ({}), device {}: fabricUuid=5b1c3f000000400080000000000000aa, cliques={{UNICAST_POINTER:7}}, "
                "state=COMPLETED, status=Success, health={}\n",
                rank, trayName(rank / 4), rank % 4, rank == 9 ? "LIMITED_CAPACITY, healthMask=0xa9" : "HEALTHY");
        }
        VERIFY_CONTAINS(judgedRack({nvloomHead(12) + mismatches}).headline,
                        "tray03 is in clique 9 and 2 other trays in clique 7");
        const Snapshot limited = judgedRack({multinodeHead(12) + fabric + multinodeReads(12), trayQueries(3)});
        COMPARE_TEXT(networkAlarmsOf(limited), "warning fabric-degraded");
        VERIFY_CONTAINS(limited.headline, "GPU1 of tray03 (tray 2, slot 12): its bandwidth is degraded");
    }

    void aCutRunRaisesNothingAndIsOkOnlyWithItsWholeMatrix()
    {
        for (const std::string& text :
             {multinodeHead(8) + multinodeReads(8), nvloomHead(8) + nvloomBisect(8, slowRanks())}) {
            const std::size_t whole
                = text.find_last_of("0123456789A", std::min(text.find("\nSUM"), text.find("\nMin")));
            for (std::size_t size = text.find("Process  5"); size <= text.size(); size += 23) {
                const Snapshot rack = judgedRack({text.substr(0, size)});
                QVERIFY2(rack.verdict == (size > whole ? Verdict::Ok : Verdict::Unknown),
                         fmt::format("after {} bytes: {}", size, rack.headline).c_str());
            }
        }
        const std::string slow = multinodeHead(8) + multinodeReads(8, slowRanks({6}));
        VERIFY_CONTAINS(judgedRack({slow.substr(0, slow.find("\n 4 "))}).headline, "Copies from GPU2 of tray02");
    }
};

LANEMAP_SUITE(RackRunsTest)
#include "rack_runs_test.moc"
