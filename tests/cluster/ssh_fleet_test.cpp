// SPDX-License-Identifier: GPL-3.0-or-later
#include "cluster/four_nodes.h"
#include "support/loopback_sshd.h"
#include "support/suite.h"
#include "workflow/host_list.h"

using namespace lanemap;
using namespace lanemap::test;

class SshFleetTest : public QObject {
    Q_OBJECT

    static ProgramResult fleet(const LoopbackSshd& sshd, const QString& arguments)
    {
        return runLanemap(("fleet --ssh-config " + sshd.configFile() + ' ' + arguments).split(' '));
    }

private slots:
    void namesTheFaultyNodeAndTheHungOneAndCoversTheRest()
    {
        FourNodes nodes;
        nodes.build(2, FourNodes::narrow());
        nodes.hang(3);
        const LoopbackSshd sshd(nodes.become("NODE"));
        const QString saved = sshd.home() + "/saved";
        const ProgramResult result
            = fleet(sshd, "--hosts node[1-4],unreachable --node-timeout 15s --format json --save " + saved);
        QCOMPARE(rowsOf(result),
                 "node2 checked fault\nnode3 hung fault\nunreachable unreachable unknown\nnode1 checked ok\n"
                 "node4 checked ok\n");
        QCOMPARE(result.status, 2);
        VERIFY_CONTAINS(result.output, "GPU1");
        QCOMPARE(rowsOf(runLanemap({"fleet", saved, "--format", "json"})),
                 "node2 checked fault\nnode1 checked ok\nnode4 checked ok\n");
    }

    void checksNoMoreNodesAtOnceThanItIsTold()
    {
        const FourNodes nodes;
        const LoopbackSshd sshd(nodes.become("NODE") + "echo in >>~/log; lanemap probe; echo out >>~/log; exit");
        QCOMPARE(fleet(sshd, "--hosts node[1-3] --parallel 1 --passive").status, 0);
        QCOMPARE(readFile(sshd.home().toStdString() + "/log"), "in\nout\nin\nout\nin\nout\n");
    }

    void pairsNodesOffToFindASlowPort()
    {
        FourNodes nodes;
        const std::string flags = nodes.cableUp(3);
        std::string wiring = "Switch\t8 \"S-0002c90300000a00\"\t\t# \"leaf1\" base port 0 lid 9 lmc 0\n";
        for (int node = 1; node <= 4; ++node)
            wiring += fmt::format(
                "[{0}]\t\"H-0002c9030000000{0}\"[1](2c9030000000{0}) \t\t# \"node{0} mlx5_0\" lid {0} 4xHDR\n", node);
        writeFileAtomically(nodes.folder() + "/fabric.txt", wiring);
        const ProgramResult result
            = fleet(LoopbackSshd(nodes.become("NODE")),
                    QString::fromStdString(fmt::format(
                        "--hosts node[1-4] --pairs --format json --fabric {}/fabric.txt {}", nodes.folder(), flags)));
        QVERIFY2(rowsOf(result) == "node3 checked fault\nnode1 checked ok\nnode2 checked ok\nnode4 checked ok\n",
                 (result.errors + result.output).c_str());
        const auto report = nlohmann::json::parse(result.output);
        VERIFY_CONTAINS(report.at("headline").get<std::string>(), "mlx5_0 of node3");
        VERIFY_CONTAINS(report.at("nodes").at(0).at("findings").dump(), "fleet-slow-port");
        QCOMPARE(report.at("network").at("rounds").size(), 3U);
        QVERIFY(report.at("network").at("rounds").at(0).at("batches") == 1);
        QCOMPARE(report.at("network").at("cables").size(), 4U);
    }

    void aPairThatCannotRunIsNoAllClearAndHoldsUpNoOther()
    {
        FourNodes nodes;
        const std::string flags = nodes.cableUp(0);
        const LoopbackSshd sshd(nodes.become("NODE") + "[ $NODE != node2 ] || mkdir ~/checked || exit 1");
        const ProgramResult result
            = fleet(sshd, QString::fromStdString("--hosts node[1-4] --pairs --format json " + flags));
        QVERIFY2(rowsOf(result) == "node2 checked unknown\nnode1 checked ok\nnode3 checked ok\nnode4 checked ok\n",
                 (result.errors + result.output).c_str());
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.output, "did not run");
    }

    void expandsHostLists()
    {
        QCOMPARE(join(expandHostList("gpu[08-10,7],r[1-2]n[1-2] gpu09"), " "),
                 "gpu08 gpu09 gpu10 gpu7 r1n1 r1n2 r2n1 r2n2");
        VERIFY_CONTAINS(errorOf([] { expandHostList("gpu[3-1]"); }), "not a range");
        VERIFY_CONTAINS(errorOf([] { expandHostList("gpu[1-"); }), "never closed");
        VERIFY_CONTAINS(errorOf([] { expandHostList("a[1-9999]b[1-9999]"); }), "more than 100000 hosts");
        VERIFY_CONTAINS(errorOf([] { expandHostList(" ,"); }), "no host");
    }
};

LANEMAP_SUITE(SshFleetTest)
#include "ssh_fleet_test.moc"
