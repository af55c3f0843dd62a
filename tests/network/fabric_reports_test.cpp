// SPDX-License-Identifier: GPL-3.0-or-later
// A judged fabric as it is printed, saved, compared and anonymized.
#include "compare/diff.h"
#include "import/import.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "network/planted_fabric.h"
#include "report/anonymize.h"
#include "report/fleet/prometheus.h"
#include "report/text/text_report.h"
#include "support/program.h"
#include "support/suite.h"

#include <QTemporaryDir>
#include <set>

using namespace lanemap;
using namespace lanemap::test;

class FabricReportsTest : public QObject {
    Q_OBJECT

    static Snapshot broken()
    {
        return judgedNetwork(readingsOf({{"leaf2:5", "2x"}, {"leaf4:7", "down"}, {"leaf5:3", "swap"}}));
    }

    static Diff diffWithHealthy(const Network& later)
    {
        return diffSnapshots(judgedNetwork(readingsOf({})), judgedNetwork(later));
    }

private slots:
    void theTextGivesEveryAlarmWithItsEndsAndNoListOfHosts()
    {
        const std::string text = checkText(broken(), {});
        QVERIFY(text.starts_with("FAULT: The cable between leaf2 port 5"));
        for (const char* part : {"GUID 0x", "Rule: uplink-missing", "Rule: wrong-rail", "1 faulty", "(imported)"})
            VERIFY_CONTAINS(text, part);
        QVERIFY(!contains(text, "Other machines"));
    }

    void ofEquallyGraveFindingsTheHeadlinesComesFirst()
    {
        const Snapshot snapshot = judgedNetwork(readingsOf({{"leaf2:1", "2x"}, {"leaf7:6", "errors"}}));
        QCOMPARE(allFindings(snapshot).at(0).summary, snapshot.headline);
    }

    void prometheusNamesTheBlamedCable()
    {
        const std::string text = prometheusText(broken());
        VERIFY_CONTAINS(text, R"(a="leaf2 port 5",b="spine1 port 3",rule="cable-narrow"} 1)");
        VERIFY_CONTAINS(text, R"(lanemap_cables{standing="faulty"} 1)");
        VERIFY_CONTAINS(text, R"(lanemap_findings{rule="uplink-missing",severity="warning"} 1)");
    }

    void aSavedFabricOpensAsItWas()
    {
        const std::string saved = writeSnapshot(broken());
        Snapshot opened = importText(saved, "saved.json");
        diagnose(opened);
        QVERIFY(opened.network->cables == broken().network->cables);
        QVERIFY(allFindings(opened) == allFindings(broken()));
    }

    void aSnapshotLargerThanOtherInputStillOpens()
    {
        std::string saved = writeSnapshot(broken());
        saved.insert(saved.rfind('}'), inputLimit.count, ' ');
        const QTemporaryDir folder;
        const QString file = folder.filePath("large.json");
        writeFileAtomically(file.toStdString(), saved);
        VERIFY_CONTAINS(runLanemap({"check", file}).output, "FAULT: The cable between leaf2 port 5");
    }

    void diffShowsCablesThatWentMovedNarrowedOrBeganToErr()
    {
        QCOMPARE(diffWithHealthy(readingsOf({})).headline, "Nothing has changed (64 cables compared).");
        VERIFY_CONTAINS(diffWithHealthy(readingsOf({{"leaf4:7", "down"}})).headline,
                        "leaf4 port 7 and spine2 port 7 is gone");
        VERIFY_CONTAINS(diffWithHealthy(readingsOf({{"leaf1:3", "swap"}})).headline, "has moved");
        VERIFY_CONTAINS(diffWithHealthy(readingsOf({{"leaf2:5", "2x"}})).headline,
                        "ran at 4x NDR, and now runs at 2x NDR");

        Network erring = readingsOf({});
        bendPort(erring, "leaf2", 5, [](PortReading& reading) { reading.errors = {{"symbol_error", 900}}; });
        QCOMPARE(diffWithHealthy(erring).verdict, Verdict::Fault);
        VERIFY_CONTAINS(diffWithHealthy(erring).headline, "has counted errors since");
        QCOMPARE(diffSnapshots(judgedNetwork(erring), judgedNetwork(erring)).verdict, Verdict::Ok);
    }

    void diffNamesASwitchThatIsGoneAndGivesNoOkForAPart()
    {
        const auto withoutSpine = [](bool whole) {
            Network network = readingsOf({});
            const auto isSpine = [](const DeviceName& device) { return device.description == "spine1"; };
            std::erase_if(network.devices, [&](const DeviceReading& device) { return isSpine(device.name); });
            std::erase_if(network.ports, [&](const PortReading& reading) {
                return isSpine(reading.port.device) || (reading.peer && isSpine(reading.peer->device));
            });
            network.ports.resize(whole ? network.ports.size() : 3);
            for (FabricSweep& sweep : network.sweeps)
                sweep.whole = whole;
            for (DeviceReading& device : network.devices)
                device.everyCable = device.everyCable && whole;
            return network;
        };
        const std::string headline = diffWithHealthy(withoutSpine(true)).headline;
        QVERIFY2(headline.starts_with("The switch spine1") && contains(headline, "16 cables"), headline.c_str());
        QCOMPARE(diffWithHealthy(withoutSpine(false)).verdict, Verdict::Unknown);
    }

    void twoCleanSweepsOfTheCountersAreCompared()
    {
        Network clean;
        clean.sweeps = {{SweepKind::Counters, true, {}, 56, {"ibqueryerrors", "errors.txt", 1}}};
        const Diff diff = diffSnapshots(judgedNetwork(clean), judgedNetwork(clean));
        QCOMPARE(diff.headline, "No port's counters have grown as a bad cable's do.");
        QCOMPARE(diff.before.name, "errors.txt");
    }

    void aSpineThatMostLeavesHaveLostIsNamed()
    {
        const FatTree tree{.hosts = 8, .rails = 1, .hostsPerLeaf = 2, .spines = 2};
        const Snapshot fabric
            = judgedNetwork(readingsOf({{"spine1:1", "down"}, {"spine1:2", "down"}, {"spine1:3", "down"}}, tree));
        QCOMPARE(networkAlarmsOf(fabric), "warning uplink-missing");
        VERIFY_CONTAINS(fabric.headline, "spine1 has cables to only 1 of the 4 leaves");
    }

    void aHealthyFabricDoesNotVouchForAHostThatCouldNotBeJudged()
    {
        Snapshot both = importText("root@gpu2:~# ibstat\nCA 'mlx5_0'\n\tCA type: MT4123\n\tNumber of ports: 1\n", "a");
        both.network = std::make_shared<const Network>(readingsOf({}));
        diagnose(both);
        VERIFY_CONTAINS(both.headline, "Nothing shows how the links inside gpu2 run.");
    }

    void adviceIsNotGivenForAHostThatIsOnlyNamed()
    {
        const QTemporaryDir folder;
        const QString file = folder.filePath("fabric.json");
        writeFileAtomically(file.toStdString(), writeSnapshot(broken()));
        VERIFY_CONTAINS(runLanemap({"advise", file}).errors, "add a host's snapshot");
    }

    void aBaselineShowsALostCableThatNoTwinWould()
    {
        const FatTree pair{.hosts = 2, .rails = 1, .hostsPerLeaf = 2, .spines = 1, .spineCables = 2};
        const Policy policy{.baseline = std::make_shared<const Snapshot>(judgedNetwork(readingsOf({}, pair)))};
        QCOMPARE(judgedNetwork(readingsOf({}, pair), policy).verdict, Verdict::Ok);
        VERIFY_CONTAINS(judgedNetwork(readingsOf({{"leaf1:3", "down"}}, pair), policy).headline, "is gone");
    }

    void anonymizingLeavesNoNameOrGuidAndEveryFinding()
    {
        Network network
            = readingsOf({{"leaf2:5", "2x"}, {"leaf4:7", "down"}, {"leaf5:3", "swap"}}, smallTree, "site-x.txt");
        const auto rename = [](DeviceName& device) {
            device.description = device.role == DeviceRole::Switch ? "MF0;secret-" + device.description + ":MQM9700/U1"
                                                                   : "secret-" + device.description;
        };
        for (DeviceReading& device : network.devices)
            rename(device.name);
        std::set<std::string> guids;
        for (PortReading& reading : network.ports) {
            rename(reading.port.device);
            if (reading.peer)
                rename(reading.peer->device);
            guids.insert(toString(reading.port.device.guid));
        }
        Snapshot snapshot = judgedNetwork(network, {.accepted = {{"cable-narrow", {"secret-leaf2:5"}, ""}}});
        const std::string alarms = networkAlarmsOf(snapshot);
        QVERIFY(contains(alarms, "wrong-rail") && !contains(alarms, "cable-narrow"));

        anonymize(snapshot);
        QCOMPARE(networkAlarmsOf(snapshot), alarms);
        QCOMPARE(membersOf(snapshot).size(), 8U);
        const std::string saved = writeSnapshot(snapshot);
        QVERIFY(!contains(saved, "secret") && !contains(saved, "site-x"));
        for (const std::string& guid : guids)
            QVERIFY2(!contains(saved, guid), guid.c_str());
    }

    void sourcesThatTogetherPassTheLimitAreRefused()
    {
        std::vector<Snapshot> sources(2);
        std::uint64_t guid = 0;
        for (Snapshot& source : sources) {
            Network network;
            network.ports.resize(networkPortLimit / 2 + 1);
            for (PortReading& reading : network.ports)
                reading.port.guid = {++guid};
            source.network = std::make_shared<const Network>(std::move(network));
        }
        VERIFY_CONTAINS(errorOf([&] { mergeAll(std::move(sources)); }), "more than 100000 InfiniBand ports");
    }
};

LANEMAP_SUITE(FabricReportsTest)
#include "fabric_reports_test.moc"
