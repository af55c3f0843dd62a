// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "network/pair_trials.h"
#include "network/planted_fabric.h"
#include "report/anonymize.h"
#include "report/fleet/fleet_report.h"
#include "report/fleet/prometheus.h"
#include "support/machines.h"
#include "support/program.h"
#include "support/suite.h"

#include <QTemporaryDir>

#include <nlohmann/json.hpp>

using namespace lanemap;
using namespace lanemap::test;

class PairsTest : public QObject {
    Q_OBJECT

    /// Four groups of four hosts on two rails. Each leaf has four uplinks, at its ports 5 to 8.
    static constexpr FatTree tree{.hosts = 16, .rails = 2, .hostsPerLeaf = 4, .spines = 2, .spineCables = 2};

    static std::string blamedIn(const PairOutcome& outcome)
    {
        const auto names = outcome.blamed();
        return join({names.begin(), names.end()}, " ");
    }

    static std::size_t countStanding(const PairOutcome& outcome, Standing standing)
    {
        return static_cast<std::size_t>(std::ranges::count(outcome.network.cables, standing,
                                                           [](const Cable& cable) { return cable.evidence.standing; }));
    }

    static auto breaking(const char* host, Status status, std::optional<SkipCause> cause = {})
    {
        return [=](Measurement& result) {
            if (result.fromHost != host && result.toHost != host)
                return;
            result.status = status;
            result.rate.reset();
            result.reason = "planted";
            if (cause)
                result.facts.set(choice::skipCause, *cause);
        };
    }

private slots:
    void threeRoundsLocateFiveFaultsAmong1024Hosts()
    {
        for (unsigned seed = 0; seed < 6; ++seed) {
            const PairTrial trial = seededPairTrial(seed, 5, 1, 0.005);
            const PairOutcome outcome = runPairTrial(trial);
            QVERIFY2(outcome.blamed() == plantedIn(trial), outcome.summaries().c_str());
            QCOMPARE(outcome.rounds.front().batches, 1U);
            QCOMPARE(outcome.rounds.front().pairs, 512U);
        }
    }

    void aHealthyFabricIsProvenInTwoRounds()
    {
        const PairOutcome outcome = runPairTrial({tree});
        QCOMPARE(outcome.network.verdict, Verdict::Ok);
        QCOMPARE(outcome.rounds.size(), 2U);
        QCOMPARE(countStanding(outcome, Standing::Proven), 64U);
    }

    void collisionsAndThinUplinksRaiseNoAlarm()
    {
        FatTree thin = tree;
        thin.spineCables = 1;
        thin.hosts = 15;
        for (unsigned variant = 0; variant < 12; ++variant) {
            const PairOutcome outcome = runPairTrial({.tree = variant < 6 ? tree : thin,
                                                      .weather = {.routing = static_cast<FabricRouting>(variant % 3)},
                                                      .fabricKnown = variant % 2 == 0});
            QVERIFY2(outcome.network.verdict == Verdict::Ok, outcome.summaries().c_str());
        }
    }

    void smallClustersAreJudgedAsFarAsTheyCanBe()
    {
        for (const int hosts : {2, 3, 4, 5}) {
            for (int slow = 1; slow <= hosts; ++slow) {
                const std::string name = fmt::format("node{}", slow);
                const PairOutcome outcome = runPairTrial(
                    {.tree = {.hosts = hosts, .rails = 2}, .faults = {{name, "50%"}}, .fabricKnown = slow % 2 == 0});
                QVERIFY2(blamedIn(outcome) == (hosts == 2 ? "slow-fabric" : name), outcome.summaries().c_str());
            }
        }
    }

    void aSlowUplinkIsFoundBelowAThirdTier()
    {
        const FatTree pods{.hosts = 16,
                           .rails = 1,
                           .hostsPerLeaf = 4,
                           .spines = 2,
                           .spineCables = 2,
                           .leavesPerPod = 2,
                           .coresPerSpine = 2,
                           .coreCables = 2};
        QCOMPARE(countStanding(runPairTrial({pods}), Standing::Suspect), 0U);
        const PairOutcome outcome = runPairTrial({pods, {{"leaf2:5", "25%"}}});
        QCOMPARE(blamedIn(outcome), "slow-cable");
        VERIFY_CONTAINS(outcome.network.headline, "uplinks of leaf2");
    }

    void aSlowHostIsToldFromASlowCable()
    {
        const PairOutcome outcome = runPairTrial({tree, {{"node01", "50%"}, {"node02:mlx5_1", "25%"}}});
        QCOMPARE(blamedIn(outcome), "node01 node02:mlx5_1");
        QCOMPARE(countStanding(outcome, Standing::Suspect), 1U);
        VERIFY_CONTAINS(join(outcome.alarms.back().evidence, " "), "leaf2 port 2 (GUID 0x");
    }

    void aSlowUplinkLeavesItsBundleSuspect()
    {
        for (const auto routing : {FabricRouting::ByDestination, FabricRouting::Adaptive}) {
            const PairOutcome outcome = runPairTrial({tree, {{"leaf3:6", "50%"}}, {.routing = routing}});
            QCOMPARE(blamedIn(outcome), "slow-cable");
            VERIFY_CONTAINS(outcome.network.headline, "one of the 4 uplinks of leaf3 is slow");
            QCOMPARE(countStanding(outcome, Standing::Suspect), 4U);
            QCOMPARE(contains(join(outcome.alarms.front().evidence, " "), "Adaptive routing"),
                     routing == FabricRouting::Adaptive);
        }
    }

    void anUplinkThatErrsSparesItsBundle()
    {
        const PairOutcome outcome = runPairTrial({tree, {{"leaf3:6", "50%"}, {"leaf3:6", "errors"}}});
        QCOMPARE(blamedIn(outcome), "cable-errors slow-cable");
        QCOMPARE(countStanding(outcome, Standing::Faulty), 1U);
        QCOMPARE(countStanding(outcome, Standing::Suspect), 0U);
    }

    void anOnlyUplinkIsNamed()
    {
        FatTree single = tree;
        single.spines = single.spineCables = 1;
        const PairOutcome outcome = runPairTrial({single, {{"leaf3:5", "50%"}}});
        VERIFY_CONTAINS(outcome.network.headline, "between leaf3 port 5 and spine1 port 3 is slow");
        QCOMPARE(countStanding(outcome, Standing::Faulty), 1U);
    }

    void aCableThatReadsNarrowIsNotBlamedTwice()
    {
        for (const char* end : {"node05:mlx5_0", "leaf3:6"})
            QCOMPARE(blamedIn(runPairTrial({tree, {{end, "1x"}}})), "cable-narrow");
    }

    void aSlowLeafIsOneFinding()
    {
        PairTrial trial{tree};
        for (int port = 1; port <= 4; ++port)
            trial.faults.emplace_back(fmt::format("leaf3:{}", port), "50%");
        const PairOutcome outcome = runPairTrial(trial);
        QVERIFY2(outcome.alarms.size() == 1, outcome.summaries().c_str());
        VERIFY_CONTAINS(outcome.network.headline, "All 4 adapters that were tested on leaf3 are slow");
    }

    void aUniformlySlowFabricIsNoAllClear()
    {
        for (const bool known : {false, true}) {
            const PairOutcome outcome
                = runPairTrial({.tree = tree, .fabricKnown = known, .tamper = [](Measurement& result) {
                                    result.rate = *result.rate / 2;
                                }});
            QCOMPARE(blamedIn(outcome), "slow-fabric");
            QCOMPARE(outcome.network.verdict, Verdict::Fault);
            VERIFY_CONTAINS(outcome.network.headline, "half of the 388");
            QCOMPARE(countStanding(outcome, Standing::Proven), 0U);
        }
    }

    void whatFailedOrDidNotRunIsNoAllClear()
    {
        const PairOutcome busy
            = runPairTrial({.tree = tree, .tamper = breaking("node06", Status::Skipped, SkipCause::Busy)});
        QCOMPARE(busy.network.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(busy.network.headline, "of node06 with");
        QVERIFY(busy.alarms.empty());

        QCOMPARE(blamedIn(runPairTrial({.tree = tree, .tamper = breaking("node06", Status::Timeout)})),
                 "node06:mlx5_0 node06:mlx5_1");
        QCOMPARE(blamedIn(runPairTrial(
                     {.tree = tree, .tamper = breaking("node06", Status::Skipped, SkipCause::Unreachable)})),
                 "port-cut-off");
        for (const auto& [status, rule] :
             {std::pair(Status::Failed, "rdma-failure"), std::pair(Status::Corrupt, "data-corrupt")}) {
            bool first = true;
            const auto once = [&, planted = status](Measurement& result) {
                if (std::exchange(first, false))
                    breaking("node01", planted)(result);
            };
            QVERIFY(runPairTrial({.tree = tree, .tamper = once}).blamed().contains(rule));
        }
    }

    void errorsThatGrowAreLaidAtTheirPort()
    {
        const auto erring = [](Measurement& result) {
            if (result.toHost == "node03" && result.via.back() == NodeId("mlx5_1"))
                result.errorGrowth["mlx5_1 on node03"]["symbol_error"] = 9;
        };
        PairOutcome outcome = runPairTrial({.tree = tree, .fabricKnown = false, .tamper = erring});
        QCOMPARE(blamedIn(outcome), "errors-grew");
        VERIFY_CONTAINS(outcome.network.headline, "mlx5_1 of node03 counted errors");
        outcome.network.origin = MachineOrigin::Live;
        Snapshot snapshot = judgedNetwork(outcome.network);
        anonymize(snapshot);
        const std::string shared = writeSnapshot(snapshot);
        VERIFY_CONTAINS(shared, "mlx5_1 on host");
        QVERIFY(!contains(shared, "node03"));
    }

    void aDipOnASlowUplinkIsNoSecondFault()
    {
        int slowOnes = 0;
        const auto dip = [&](Measurement& result) {
            if (result.rate < Rate::fromGigabits(200) && ++slowOnes % 3 == 0)
                result.rate = *result.rate / 2;
        };
        const PairOutcome outcome = runPairTrial({.tree = tree, .faults = {{"leaf3:6", "50%"}}, .tamper = dip});
        QCOMPARE(blamedIn(outcome), "slow-cable");
    }

    void oneRoundCannotTellTheEndsOfAPair()
    {
        const PairOutcome outcome = runPairTrial({.tree = tree, .faults = {{"node01:mlx5_0", "50%"}}, .mostRounds = 1});
        QCOMPARE(blamedIn(outcome), "fleet-slow-pair");
        QCOMPARE(outcome.alarms.size(), 2U);
    }

    void aLaterSurveyReplacesAnEarlierOne()
    {
        const auto dated = [](const PairTrial& trial, const char* day) {
            std::vector<Measurement> results = runPairTrial(trial).network.measurements;
            for (Measurement& result : results)
                result.run.insert(0, day);
            return results;
        };
        for (const bool repaired : {false, true}) {
            Network network = readingsOf({}, tree);
            for (Measurement& result : dated({tree}, repaired ? "2" : "1"))
                network.add(std::move(result));
            for (Measurement& result : dated({tree, {{"node01", "50%"}}}, repaired ? "1" : "2"))
                network.add(std::move(result));
            QCOMPARE(networkAlarmsOf(judgedNetwork(network)), repaired ? "" : "fault slow-host");
        }
    }

    void theExampleIsSurveyedSavedAndReadBack()
    {
        const QTemporaryDir folder;
        const ProgramResult live = runLanemap({"fleet", "example:rail-cluster", "--pairs", "--degrade",
                                               "node07:mlx5_2=50%", "--save", folder.path(), "--format", "json"});
        QCOMPARE(live.status, 2);
        const auto fleet = nlohmann::json::parse(live.output);
        const std::string headline = fleet.at("headline");
        QVERIFY2(headline.starts_with("The cable between node07 mlx5_2 port 1 and leaf3 port 7 is slow"),
                 headline.c_str());
        VERIFY_CONTAINS(headline, "Of 32 nodes: 1 at fault and 31 well.");
        QVERIFY(fleet.at("network").at("origin") == "simulated");
        QCOMPARE(readFleet({folder.path().toStdString()}).headline, headline);
    }

    void machinesThatAreOnlyNamedGetNoRow()
    {
        const QTemporaryDir folder;
        const auto fleetWith = [&](const PlantedFaults& faults) {
            writeFileAtomically(folder.filePath("z-fabric.json").toStdString(),
                                writeSnapshot(judgedNetwork(readingsOf(faults))));
            return readFleet({folder.path().toStdString()});
        };
        QCOMPARE(fleetWith({}).verdict, Verdict::Ok);
        writeFileAtomically(folder.filePath("a.json").toStdString(), writeSnapshot(checkedExample("geforce")));
        QCOMPARE(fleetWith({}).verdict, Verdict::Ok);

        const Fleet fleet = fleetWith({{"node3:mlx5_1", "1x"}});
        QCOMPARE(fleet.nodes.size(), 1U);
        QCOMPARE(fleet.verdict, Verdict::Fault);
        for (const std::string& report : {fleetText(fleet), fleetJson(fleet), fleetCsv(fleet), fleetHtml(fleet)})
            VERIFY_CONTAINS(report, "leaf2 port 3");
        VERIFY_CONTAINS(prometheusText(fleet), "lanemap_verdict{part=\"network\"} 2");
    }

    void wrongCallsSayWhatWouldDo()
    {
        VERIFY_CONTAINS(runLanemap({"fleet", "example:dgx-1", "--degrade", "gpu0=x8"}).errors, "example:rail-cluster");
        const QString noFabric = QString::fromStdString(sourceDirectory() / "tests/import/fixtures/lspci-tv.txt");
        VERIFY_CONTAINS(runLanemap({"fleet", "example:dgx-1", "--fabric", noFabric}).errors, "ibnetdiscover");
        const ProgramResult alone = runLanemap({"fleet", "example:geforce", "--pairs"});
        QCOMPARE(alone.status, 3);
        VERIFY_CONTAINS(alone.output, "No pair was tested");
    }
};

LANEMAP_SUITE(PairsTest)
#include "pairs_test.moc"
