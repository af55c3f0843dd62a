// SPDX-License-Identifier: GPL-3.0-or-later
// The real tools and the real libraries, on a fabric that ibsim simulates.
#include "diagnose/diagnose.h"
#include "import/import.h"
#include "model/cluster.h"
#include "model/network.h"
#include "model/snapshot_file.h"
#include "model/text.h"
#include "network/ibsim_lab.h"
#include "support/loopback_sshd.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <array>
#include <future>
#include <set>

using namespace lanemap;
using namespace lanemap::test;

class IbsimTest : public QObject {
    Q_OBJECT

    static constexpr std::array cableTools{"ibnetdiscover", "ibnetdiscover --ports", "iblinkinfo", "iblinkinfo --line"};
    /// No subnet manager stays to be asked for service levels.
    static constexpr const char* errorTool = "ibqueryerrors --skip-sl --report-port";

    /// As a terminal shows them, with the messages of standard error.
    static Snapshot printedBy(const IbsimLab& lab, const std::vector<std::string>& commands)
    {
        std::string text;
        for (const std::string& command : commands)
            text += fmt::format("$ {}\n{}", command, lab.run(command + " 2>&1").output);
        Snapshot snapshot = importText(text, "paste");
        diagnose(snapshot);
        return snapshot;
    }

    static Snapshot snapshotIn(const ProgramResult& result)
    {
        if (result.output.empty())
            throw Error(result.errors);
        Snapshot snapshot = readSnapshot(result.output);
        diagnose(snapshot);
        return snapshot;
    }

    static Snapshot discoveredIn(const IbsimLab& lab)
    {
        return snapshotIn(lab.run("lanemap check fabric:// --format json"));
    }

    /// A line for each, with its first cable or else its switch.
    static std::string alarmsBetweenMachines(const Snapshot& snapshot)
    {
        std::set<std::string> lines;
        for (const Finding& finding : allFindings(snapshot)) {
            if (!isAlarm(finding))
                continue;
            std::string about = finding.summary;
            if (!finding.switches.empty())
                about = snapshot.network->findSwitch(finding.switches.front())->name;
            else if (!finding.cables.empty())
                about = cableTitle(*snapshot.network->findCable(finding.cables.front()));
            lines.insert(finding.rule + ' ' + about);
        }
        return join({lines.begin(), lines.end()}, "\n");
    }

    static std::set<std::string> cablesIn(const Snapshot& snapshot)
    {
        std::set<std::string> cables;
        for (const Cable& cable : snapshot.network->cables)
            cables.insert(fmt::format("{} {} {}", endAddress(cable.a), endAddress(cable.b), toString(cable.mode)));
        return cables;
    }

private slots:
    void aHealthyFabricRaisesNothingAndReadsAlikeEverywhere()
    {
        const IbsimLab lab;
        const Snapshot live = discoveredIn(lab);
        QVERIFY2(live.verdict == Verdict::Ok, live.headline.c_str());
        QCOMPARE(live.network->origin, MachineOrigin::Live);
        QCOMPARE(live.network->switches.size(), 6U);
        QCOMPARE(live.network->cables.size(), 16U);
        QCOMPARE(membersOf(live).size(), 8U);
        for (const char* tool : cableTools) {
            for (const Snapshot& read : {printedBy(lab, {tool}), printedBy(lab, {tool, errorTool})}) {
                QVERIFY2(read.verdict == Verdict::Ok, (tool + (": " + read.headline)).c_str());
                QVERIFY2(cablesIn(read) == cablesIn(live), tool);
                QCOMPARE(read.lines.at(0).unread, 0);
            }
        }
    }

    void eachPlantedFaultIsNamed()
    {
        IbsimLab lab({{"leaf2:7", "1xHDR"}, {"leaf3:8", "4xEDR"}});
        lab.type(R"(Unlink "leaf4"[7])");
        lab.type(R"(PerformanceSet "leaf1"[7] PortCounters.SymbolErrorCounter=5000)");
        lab.type(R"(PerformanceSet "leaf1"[8] PortCounters.PortXmitWait=900000)");
        lab.sweep();
        const std::string erring = "cable-errors leaf1 port 7 – spine1 port 1";
        const std::string ofCables = "cable-narrow leaf2 port 7 – spine1 port 2\n"
                                     "cable-slow leaf3 port 8 – spine2 port 3\n"
                                     "uplink-missing leaf4";
        for (const char* tool : cableTools) {
            QCOMPARE(alarmsBetweenMachines(printedBy(lab, {tool})), ofCables);
            QCOMPARE(alarmsBetweenMachines(printedBy(lab, {tool, errorTool})), erring + '\n' + ofCables);
        }
        QCOMPARE(alarmsBetweenMachines(printedBy(lab, {"ibqueryerrors --skip-sl"})), "cable-errors leaf1 port 7");
        QCOMPARE(alarmsBetweenMachines(discoveredIn(lab)), erring + '\n' + ofCables);

        // Discovery has cleared no counter, and perfquery's LID finds its port.
        const Snapshot after = printedBy(lab, {"ibnetdiscover", "perfquery 2 7"});
        QCOMPARE(alarmsBetweenMachines(after), erring + '\n' + ofCables);
    }

    void errorsThatGrowDuringDiscoveryAreAFault()
    {
        IbsimLab lab;
        auto discovery = std::async(std::launch::async, [&] { return discoveredIn(lab); });
        int count = 0;
        while (discovery.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
            lab.type(fmt::format(R"(PerformanceSet "leaf3"[1] PortCounters.PortRcvErrors={})", count += 20));
        const Snapshot live = discovery.get();
        QCOMPARE(live.verdict, Verdict::Fault);
        VERIFY_CONTAINS(live.headline, "node5 mlx5_0 port 1 and leaf3 port 1 is counting errors now");
    }

    void aSilentHostIsLocatedAndEndsTheOk()
    {
        IbsimLab lab;
        lab.type(R"(Error "node8 mlx5_0"[1] 100)");
        for (const Snapshot& read :
             {printedBy(lab, {"ibnetdiscover"}), printedBy(lab, {"iblinkinfo"}), discoveredIn(lab)}) {
            QCOMPARE(read.verdict, Verdict::Unknown);
            VERIFY_CONTAINS(read.headline, "the device on leaf4 port 2");
        }
    }

    void ibqueryerrorsThatCheckedNothingClearsNothing()
    {
        const Snapshot read = printedBy(IbsimLab(), {"ibnetdiscover", "ibqueryerrors"});
        QCOMPARE(read.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(read.headline, "--skip-sl");
    }

    void aFabricIsReadThroughAnotherHost()
    {
        const IbsimLab lab(std::map<std::string, std::string>{{"leaf1:2", "1xHDR"}});
        const LoopbackSshd server(lab.exports());
        const ProgramResult result = runLanemap({"check", "fabric://node1", "--ssh-config", server.configFile()});
        QVERIFY2(result.status == 2, (result.output + result.errors).c_str());
        VERIFY_CONTAINS(result.output, "node2 mlx5_0");
    }

    void whatStandsInTheWayIsNamed()
    {
        const QTemporaryDir folder;
        // The real libraries, in a namespace whose sysfs has only what the script puts there.
        const auto checkAfter = [&](const std::string& script) {
            const std::string inside = "set -e\nmount -t tmpfs none /sys/class\nexport LANEMAP_SYSROOT=$PWD\n" + script
                + "\nexec setpriv --bounding-set -all lanemap check fabric://";
            return runScript("unshare --map-root-user --mount sh -c " + shellQuote(inside), folder.path());
        };
        if (runScript("unshare --map-root-user --mount mount -t tmpfs none /sys/class", folder.path()).status != 0)
            QSKIP("This machine allows no namespaces.");
        const std::string adapter
            = R"(mkdir -p /sys/class/infiniband/mlx5_0/ports/1/gids && cd /sys/class/infiniband/mlx5_0
echo '1: CA' >node_type && echo 0:0:0:1 | tee node_guid >sys_image_guid && cd ports/1 && mkdir pkeys
echo 0xffff >pkeys/0 && echo fe80:0:0:0:0:0:0:1 >gids/0 && echo '4: ACTIVE' >state && echo '5: LinkUp' >phys_state
echo 1 | tee lid lid_mask_count sm_lid sm_sl rate >cap_mask
)";
        VERIFY_CONTAINS(checkAfter("").errors, "it has no InfiniBand port");
        VERIFY_CONTAINS(checkAfter(adapter + "echo Ethernet >link_layer").errors, "it has no InfiniBand port");
        VERIFY_CONTAINS(checkAfter(adapter).errors, "run 'sudo modprobe ib_umad'");
        const ProgramResult denied
            = checkAfter(adapter + "install -D -m 0 /dev/null $LANEMAP_SYSROOT/dev/infiniband/umad0");
        VERIFY_CONTAINS(denied.errors, "needs access to /dev/infiniband/umad*");
        QCOMPARE(denied.status, 3);
    }
};

LANEMAP_SUITE(IbsimTest)
#include "ibsim_test.moc"
