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
        for (int node = 1; node <= 4; ++node) {
            nlohmann::json machine = FourNodes::healthy();
            machine["gpus"].erase(1);
            machine["hcas"][0]
                = {{"beside", "0000:13:00.0"}, {"lid", node}, {"dma_buf", false}, {"gb_per_s", node == 3 ? 0.01 : 0.2}};
            nodes.build(node, machine);
        }
        // Each node's own check finds these ports slow. With that accepted, only the pairs can tell them apart.
        const std::string config = nodes.folder() + "/site.json";
        writeFileAtomically(config, R"({"accepted": [{"rule": "slow-link", "reason": "stand-in"}]})");
        const ProgramResult result
            = fleet(LoopbackSshd(nodes.become("NODE")),
                    "--hosts node[1-4] --pairs --format json --config " + QString::fromStdString(config));
        const auto worst = nlohmann::json::parse(result.output).at("nodes").at(0);
        QVERIFY2(worst.at("name") == "node3", result.output.c_str());
        VERIFY_CONTAINS(worst.at("headline").get<std::string>(), "mlx5_0");
        VERIFY_CONTAINS(worst.at("findings").dump(), "fleet-slow-port");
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
