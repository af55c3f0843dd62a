// SPDX-License-Identifier: GPL-3.0-or-later
// Domains, cliques and IMEX, from pastes and in the example.
#include "compare/diff.h"
#include "diagnose/twins/fleet.h"
#include "import/pastes.h"
#include "model/snapshot_file.h"
#include "network/planted_fabric.h"
#include "network/rack_outputs.h"
#include "simulate/cluster_example.h"
#include "support/suite.h"

using namespace lanemap;
using namespace lanemap::test;

class RackStateTest : public QObject {
    Q_OBJECT

    static Snapshot exampleRack(const PlantedFaults& faults)
    {
        static const Simulation healthy = loadExample("nvl72");
        static const Snapshot known = diagnosed(healthy.snapshot);
        Simulation simulation = healthy;
        for (const auto& [where, how] : faults)
            degradeCluster(simulation, known, resolveDegradable(known, where), how);
        return faults.empty() ? known : diagnosed(simulation.snapshot);
    }

    static Snapshot diagnosed(Snapshot snapshot)
    {
        diagnose(snapshot);
        return snapshot;
    }

    const std::vector<std::string> m_ready = std::vector<std::string>(3, "READY 580.95");
    const std::vector<std::string> m_connected = std::vector<std::string>(3, "C C C");

private slots:
    void traysOfOneCliqueMakeOneDomainAndNoAlarm()
    {
        const Snapshot rack = judgedRack({trayQueries(3)});
        COMPARE_TEXT(networkAlarmsOf(rack), "");
        QCOMPARE(rack.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(rack.headline, "3 trays are in one NVLink clique, but nothing here shows how the NVLinks run");
        QCOMPARE(rack.network->domains.size(), 1U);
        const NvLinkDomain& domain = rack.network->domains.front();
        COMPARE_TEXT(domain.rack, "1825000000042");
        QVERIFY(domain.clique == 7U);
        QVERIFY((domain.trays == std::vector<Tray>{{"tray01", 0, 10}, {"tray02", 1, 11}, {"tray03", 2, 12}}));
        QCOMPARE(countCables(rack, Standing::Untested), 12U);
    }

    void aTrayOutsideItsCliqueIsNamedWithItsSlot()
    {
        const std::string queries
            = trayQueries(3, [](int tray, int, TrayState& state) { state.clique = tray == 1 ? "9" : "7"; });
        const Snapshot alone = judgedRack({queries});
        COMPARE_TEXT(networkAlarmsOf(alone), "warning tray-outside-clique");
        VERIFY_CONTAINS(alone.headline, "tray02 (tray 1, slot 11) is in clique 9 and 2 other trays in clique 7");
        QCOMPARE(countCables(alone, Standing::Faulty), 4U);
        // IMEX shows that they are meant to be together.
        COMPARE_TEXT(networkAlarmsOf(judgedRack({queries, imexAnswer(m_ready, m_connected)})),
                     "fault tray-outside-clique");
    }

    void diffShowsAGpuThatLeftItsCliqueAndImexThatStopped()
    {
        const std::string queries = trayQueries(3);
        const Snapshot healthy = judgedRack({queries, imexAnswer(m_ready, m_connected)});
        const auto leave
            = [](int tray, int gpu, TrayState& state) { state.clique = tray == 1 && gpu == 2 ? "9" : "7"; };
        COMPARE_TEXT(diffSnapshots(healthy, judgedRack({trayQueries(3, leave)})).headline,
                     "tray02 GPU2 has left clique 7 for clique 9.");
        const auto renumber = [](int, int, TrayState& state) { state.clique = "9"; };
        QCOMPARE(diffSnapshots(healthy, judgedRack({trayQueries(3, renumber)})).verdict, Verdict::Ok);

        const Snapshot parted = judgedRack({queries, imexAnswer(m_ready, {"C C D", "C C D", "D D C"})});
        VERIFY_CONTAINS(diffSnapshots(healthy, parted).headline, "Only in the later one: ");
        QCOMPARE(diffSnapshots(parted, parted).verdict, Verdict::Ok);
    }

    void diffAndABaselineHoldEachTrayAgainstItself()
    {
        const auto withFirmware = [](const std::string& ofLast, Policy policy = {}) {
            std::vector<Snapshot> trays = machinesOf(judgedRack({trayQueries(3)}));
            for (Snapshot& tray : trays)
                tray.machine.software["firmware"] = tray.machine.name == "tray03" ? ofLast : "1";
            Snapshot rack = clusterOf(std::move(trays));
            rack.policy = std::move(policy);
            return diagnosed(std::move(rack));
        };
        const Diff diff = diffSnapshots(withFirmware("1"), withFirmware("2"));
        QCOMPARE(diff.changes.size(), 1U);
        VERIFY_CONTAINS(diff.changes.front().subject, "firmware");
        const Snapshot again = withFirmware("2", {.baseline = std::make_shared<const Snapshot>(withFirmware("2"))});
        QCOMPARE(std::ranges::count(allFindings(again), "baseline-change", &Finding::rule), 0);
    }

    void oneGpuOutsideItsCliqueIsFoundOnceWithOrWithoutTheRack()
    {
        const auto bend = [](int tray, int gpu, TrayState& state) { state.clique = tray == 0 && gpu == 2 ? "9" : "7"; };
        for (const int trays : {1, 3}) {
            const Snapshot rack = judgedRack({trayQueries(trays, bend)});
            COMPARE_TEXT(networkAlarmsOf(rack), "warning tray-outside-clique");
            VERIFY_CONTAINS(rack.headline, "GPU2");
            VERIFY_CONTAINS(rack.headline,
                            trays == 1 ? "GPU0, GPU1 and GPU3 in clique 7" : "11 other GPUs in clique 7");
            VERIFY_CONTAINS(rack.headline, "tray 0, slot 10");
        }
    }

    void aFleetFindsTheTrayOutsideItsCliqueAndNoOtherDifference()
    {
        const auto flaggedIn = [](const char* clique) {
            const std::string queries
                = trayQueries(4, [&](int tray, int, TrayState& state) { state.clique = tray == 1 ? clique : "7"; });
            std::vector<NodeSummary> nodes;
            for (Snapshot& tray : machinesOf(importText(queries, "paste")))
                nodes.push_back(summarise(diagnosed(std::move(tray))));
            std::string flagged;
            for (const NodeSummary& node : analyseFleet(std::move(nodes)).nodes) {
                for (const Finding& finding : node.findings)
                    flagged += fmt::format("{} {}", node.name, finding.rule);
            }
            return flagged;
        };
        COMPARE_TEXT(flaggedIn("7"), "");
        COMPARE_TEXT(flaggedIn("9"), "tray02 tray-outside-clique");
    }

    void aHostIsOneMachineHoweverItIsSpelt()
    {
        std::string imex = imexAnswer(m_ready, m_connected);
        imex.replace(imex.find("tray02"), 6, "TRAY02.example.org");
        QCOMPARE(membersOf(judgedRack({imex, multinodeHead(12)})).size(), 3U);
    }

    void aTrayWithNoClusterIsAFault()
    {
        const Snapshot rack = judgedRack({trayQueries(3, [](int tray, int, TrayState& state) {
            if (tray == 2)
                state = {.clique = "0", .cluster = "00000000-0000-0000-0000-000000000000"};
        })});
        COMPARE_TEXT(networkAlarmsOf(rack), "fault tray-outside-clique");
        VERIFY_CONTAINS(rack.headline, "tray03 (tray 2, slot 12) is in no NVLink cluster");
    }

    void partitionsAndOtherRacksAreNoFault()
    {
        const Snapshot halves = judgedRack(
            {trayQueries(5, [](int tray, int, TrayState& state) { state.clique = tray < 2 ? "9" : "7"; })});
        COMPARE_TEXT(networkAlarmsOf(halves), "");
        VERIFY_CONTAINS(halves.headline, "5 trays form 2 NVLink cliques (of 3 and 2)");
        const Snapshot racks = judgedRack({trayQueries(3, [](int tray, int, TrayState& state) {
            if (tray == 2)
                state = {.cluster = "5b1c3f00-0000-4000-8000-0000000000bb", .rack = "1825000000043"};
        })});
        COMPARE_TEXT(networkAlarmsOf(racks), "");
        QCOMPARE(racks.network->domains.size(), 2U);
    }

    void cliquesAreReadThroughGrep()
    {
        const std::string queries
            = trayQueries(3, [](int tray, int, TrayState& state) { state.clique = tray == 1 ? "9" : "7"; });
        std::string found;
        for (const std::string_view line : split(queries, '\n')) {
            if (contains(line, "Clique") || contains(line, "Cluster"))
                found += fmt::format("{}\n", line);
        }
        VERIFY_CONTAINS(judgedRack({found}).headline, "tray02 is in clique 9 and 2 other trays in clique 7");
    }

    void aDegradedGpuIsNamedWithItsTrayAndItsCableIsFaulty()
    {
        const Snapshot rack = judgedRack({trayQueries(3, [](int tray, int gpu, TrayState& state) {
            state.bandwidth = tray == 1 && gpu == 3 ? "Degraded" : "Full";
        })});
        COMPARE_TEXT(networkAlarmsOf(rack), "warning fabric-degraded");
        for (const char* words : {"tray02", "GPU3", "tray 1, slot 11"})
            VERIFY_CONTAINS(rack.headline, words);
        COMPARE_TEXT(cablesStanding(rack, Standing::Faulty), "nvlink:tray02/gpu3");
    }

    void imexAloneEarnsNoOk()
    {
        const Snapshot rack = judgedRack({imexAnswer(m_ready, m_connected)});
        QCOMPARE(rack.verdict, Verdict::Unknown);
        COMPARE_TEXT(rack.headline, "IMEX joins 3 trays, but nothing here shows how the NVLinks run.");
        QCOMPARE(membersOf(rack).size(), 3U);
    }

    void eachTroubleOfImexIsNamedOnce()
    {
        const auto expect = [](const std::string& text, const char* alarm, const char* words) {
            const Snapshot rack = judgedRack({text, trayQueries(3)});
            COMPARE_TEXT(networkAlarmsOf(rack), alarm);
            VERIFY_CONTAINS(rack.headline, words);
        };
        expect(imexAnswer({"WAITING_FOR_PEERS 580.95", "UNAVAILABLE", "READY 580.95"}, {"C N C", "I I I", "C N C"},
                          "DEGRADED"),
               "fault imex-node", "IMEX does not answer on tray02 (tray 1, slot 11)");
        expect(imexAnswer({"READY 580.95", "READY 580.95", "READY 570.86"}, {"C C !V!", "C C *!V!*", "!V! !V! C"}),
               "fault imex-node", "version 570.86 on tray03 (tray 2, slot 12) and 580.95 on 2 other trays");
        expect(imexAnswer(m_ready, {"C !M! !M!", "C C C", "C C C"}), "fault imex-node",
               "does not join tray01 (tray 0, slot 10) to 2 other trays: their lists of nodes differ");
        expect(imexAnswer(m_ready, {"C C C", "C C R", "C C C"}), "warning imex-node",
               "does not join tray02 (tray 1, slot 11) to tray03");
        expect(imexAnswer(std::vector<std::string>(3, "UNAVAILABLE"), std::vector<std::string>(3, "I I I"), "DOWN"),
               "warning imex-node", "none of its 3 trays");
        expect(imexAnswer(m_ready, m_connected, "DEGRADED"), "warning imex-node", "calls its domain DEGRADED");
    }

    void imexInJsonIsJudgedAndVacantSlotsAreNoTrays()
    {
        const auto answer = [](const char* towardSecond) {
            return fmt::format(R"({{"nodes": {{
 "0": {{"status": "READY", "host": "compute-domain-daemon-0000", "hostName": "192.0.2.1", "version": "580.95",
       "connections": {{"0": {{"status": "CONNECTED"}}, "1": {{"status": "{}"}}}}}},
 "1": {{"status": "UNAVAILABLE", "host": "compute-domain-daemon-0001", "hostName": "N/A", "version": "",
       "connections": {{"0": {{"status": "INVALID"}}, "1": {{"status": "INVALID"}}}}}}}},
 "timestamp": "12/30/2026 09:15:02.114", "status": "DEGRADED"}}
)",
                               towardSecond);
        };
        const Snapshot vacant = judgedRack({answer("NEVER_CONNECTED")});
        COMPARE_TEXT(networkAlarmsOf(vacant), "");
        QCOMPARE(membersOf(vacant).size(), 1U);
        COMPARE_TEXT(networkAlarmsOf(judgedRack({answer("DISCONNECTED")})), "fault imex-node");
    }

    void onlyALaterAnswerOfImexMendsAnEarlierOne()
    {
        const std::string bad = imexAnswer(m_ready, {"C D D", "C C C", "C C C"});
        const auto withHealthyAt = [&](const char* time) {
            return networkAlarmsOf(judgedRack({imexAnswer(m_ready, m_connected, "UP", time) + bad}));
        };
        COMPARE_TEXT(withHealthyAt("12/30/2026 10:00:00.000"), "");
        COMPARE_TEXT(withHealthyAt("12/30/2026 09:15:03.000"), "fault imex-node");
        COMPARE_TEXT(withHealthyAt("12/29/2026 10:00:00.000"), "fault imex-node");
    }

    void aCutAnswerOfImexWithholdsTheOk()
    {
        const std::string run = multinodeHead(12) + multinodeReads(12);
        QCOMPARE(judgedRack({run, imexAnswer(m_ready, m_connected)}).verdict, Verdict::Ok);
        QCOMPARE(judgedRack({run, imexAnswer(m_ready, {"C C C"})}).verdict, Verdict::Unknown);
    }

    void theExampleIsHealthyAndSurvivesSaving()
    {
        const Snapshot rack = exampleRack({});
        QCOMPARE(rack.verdict, Verdict::Ok);
        VERIFY_CONTAINS(rack.headline, "Simulated copies among 72 GPUs of 18 trays");
        QCOMPARE(countCables(rack, Standing::Proven), 72U);
        for (const Finding& finding : allFindings(rack))
            QVERIFY2(!finding.rule.starts_with("fleet-"), finding.summary.c_str());
        const Snapshot again = diagnosed(readSnapshot(writeSnapshot(rack)));
        COMPARE_TEXT(again.headline, rack.headline);
        QVERIFY(again.network->domains == rack.network->domains);
    }

    void eachFaultInTheExampleGivesOneFindingWithTrayAndSlot()
    {
        const std::vector<std::array<const char*, 3>> cases{
            {"tray11:gpu2", "50%", "fault slow-tray"},         {"tray11", "75%", "warning slow-tray"},
            {"tray11:gpu2", "12", "fault nvlink-down"},        {"tray11:gpu2", "degraded", "warning fabric-degraded"},
            {"tray11", "clique", "fault tray-outside-clique"}, {"tray11", "imex", "fault imex-node"}};
        for (const auto& [where, how, alarm] : cases) {
            const Snapshot rack = exampleRack({{where, how}});
            COMPARE_TEXT(networkAlarmsOf(rack), alarm);
            VERIFY_CONTAINS(rack.headline, "tray11");
            VERIFY_CONTAINS(rack.headline, "tray 11, slot 20");
        }
        VERIFY_CONTAINS(errorOf([] { exampleRack({{"tray19:gpu0", "down"}}); }), "this rack has no");
        VERIFY_CONTAINS(errorOf([] { exampleRack({{"tray02:gpu0", "19"}}); }), "cannot degrade");
    }
};

LANEMAP_SUITE(RackStateTest)
#include "rack_state_test.moc"
#include <array>
