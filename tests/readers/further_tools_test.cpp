// SPDX-License-Identifier: GPL-3.0-or-later
// The wiring and the ports, as the lesser-known tools print them.
#include "model/fabric_facts.h"
#include "model/port_facts.h"
#include "model/route.h"
#include "model/tool_facts.h"
#include "readers/judged.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class FurtherToolsTest : public QObject {
    Q_OBJECT

    static std::string distance(const Snapshot& snapshot, const char* first, const char* second)
    {
        return toString(pathDistance(snapshot.machine, NodeId(first), NodeId(second)));
    }

private slots:
    void everyLineOfEachFixtureIsRead()
    {
        for (const std::string& name : fixtureNames())
            COMPARE_TEXT(name + noticesOf(openFixture(name), NoticeKind::Unread), name);
    }

    void remoteLinksGiveEachGpuItsAddress()
    {
        const Snapshot read = openFixture("nvlink-remote.txt");
        COMPARE_TEXT(linksOf(read, LinkKind::NvLink), "gpu0-gpu1 x2");
        QVERIFY(nodeOf(read, "gpu0").pci == parsePciAddress("21:00.0"));

        const std::string text = fixtureText("nvlink-remote.txt");
        const std::string hidden
            = replaced(replaced(text, "00000000:61:00", "FFFFFFFF:FF:FF"), "00000000:21:00", "FFFFFFFF:FF:FF");
        COMPARE_TEXT(linksOf(openPaste(hidden), LinkKind::NvLink), "gpu0-nvswitch0 x2 gpu1-nvswitch0 x2");
        COMPARE_TEXT(linksOf(openPaste(text.substr(0, text.find("GPU 1"))), LinkKind::NvLink), "");
    }

    void aSlowOrUnreadableNvLinkIsKept()
    {
        QVERIFY(nodeOf(judgedWith("nvlink.txt", "Link 1: 25.781", "Link 1: 12.5"), "gpu0").facts.get(fact::nvlinksSlow)
                == "1");
        VERIFY_CONTAINS(noticesOf(judgedWith("nvlink.txt", "<inactive>", "Unknown Error"), NoticeKind::Unread),
                        "Unknown Error");
    }

    void dcgmiGivesNvLinks()
    {
        const Snapshot read = judgedWith("dcgmi-nvlink.txt", "1:\n        U U U U", "1:\n        U D U U");
        const Node& gpu = nodeOf(read, "gpu1");
        QVERIFY(gpu.facts.get(fact::nvlinksTotal) == 4 && gpu.facts.get(fact::nvlinksInactive) == "1");
        QCOMPARE(gpu.errors.at("nvlink_crc"), 3U);
        COMPARE_TEXT(alarmsOf(read), "warning nvlink-down gpu1");

        COMPARE_TEXT(linksOf(openFixture("dcgmi-topo.txt"), LinkKind::NvLink), "gpu0-gpu1 x2 gpu0-gpu2 x1");
        COMPARE_TEXT(nodeOf(openFixture("dcgmi-topo.txt"), "gpu0").cpus, "0-15,32-47");
        const Snapshot switched = judgedWith("dcgmi-topo.txt", "one NVLINK (Link: 2)", "two NVLINKs (Links: 0, 1)");
        COMPARE_TEXT(linksOf(switched, LinkKind::NvLink), "gpu0-nvswitch0 x2 gpu1-nvswitch0 gpu2-nvswitch0");
        COMPARE_TEXT(alarmsOf(switched), "");
    }

    void anXgmiLinkThatCarriedNothingIsStillThere()
    {
        const Snapshot read = openFixture("amd-smi-xgmi.txt");
        COMPARE_TEXT(linksOf(read, LinkKind::Xgmi), "gpu0-gpu1 gpu0-gpu2 gpu1-gpu2");
        QVERIFY(nodeOf(read, "gpu0").facts.get(fact::xgmiPortsDown) == 0);
        QVERIFY(nodeOf(judgedWith("amd-smi-xgmi.txt", "U  X  U", "U  X  D"), "gpu1").facts.get(fact::xgmiPortsDown)
                == 1);
        COMPARE_TEXT(
            linksOf(judgedWith("amd-smi-xgmi.txt", "32 Gb/s   512 Gb/s       XGMI", "65535 Gb/s4294967295 Gb/sN/A"),
                    LinkKind::Xgmi),
            "");
        COMPARE_TEXT(alarmsOf(judgedPaste(
                         "XGMI LINK STATUS:\n bdf GPU0 GPU1\nGPU0 0000:21:00.0 SELF D\nGPU1 0000:41:00.0 D SELF\n")),
                     "fault xgmi-down gpu0,gpu1");
    }

    void amdSmiGivesEachGpusLink()
    {
        const Snapshot read = openFixture("amd-smi-metric.txt");
        VERIFY_CONTAINS(uplinkOf(read, "gpu1"), "Gen4 x16");
        QCOMPARE(read.machine.uplink(gpuId(1))->errors.at("pcie_replay"), 3U);
        VERIFY_CONTAINS(judgedWith("amd-smi-metric.txt", " WIDTH: 16", " WIDTH: 4").headline, "x4");
        VERIFY_CONTAINS(
            uplinkOf(
                openPaste(
                    R"([{"gpu": 0, "pcie": {"width": 8, "speed": {"value": 2.5, "unit": "GT/s"}, "l0_to_recovery_count": 0}}])"),
                "gpu0"),
            "Gen1 x8");
    }

    void mlxlinkIsJudgedByWhatTrafficSuffers()
    {
        const Snapshot read = judgedPaste(fixtureText("mlxlink.txt"));
        QCOMPARE(nodeOf(read, "mlx5_2").ports.at(0).rate.value_or(Rate()).gigabits(), 400.0);
        COMPARE_TEXT(alarmsOf(read), "");
        COMPARE_TEXT(alarmsOf(judgedWith("mlxlink.txt", "2E-14", "2E-9")), "");
        COMPARE_TEXT(alarmsOf(judgedWith("mlxlink.txt", "15E-255", "3E-10")), "warning port-errors mlx5_2");

        const std::string advised
            = replaced(fixtureText("mlxlink.txt"), "No issue was observed", "Bad signal integrity");
        COMPARE_TEXT(alarmsOf(judgedPaste(advised)), "");
        COMPARE_TEXT(alarmsOf(judgedPaste(replaced(advised, "4E-9", "4E-5"))), "warning port-errors mlx5_2");
    }

    void mlxlinkInALoopTakesTheEchoedNames()
    {
        const std::string text = fixtureText("mlxlink.txt");
        const std::string output = text.substr(text.find('\n'));
        COMPARE_TEXT(idsOf(openPaste("mlx5_0" + output + "mlx5_1" + output), NodeKind::Hca), "mlx5_0 mlx5_1");
        COMPARE_TEXT(alarmsOf(judgedPaste("=== mlx5_0 ===\nSymbol BER : 4E-9\n=== mlx5_1 ===\nSymbol BER : 15E-255\n")),
                     "warning port-errors mlx5_0");
        COMPARE_TEXT(alarmsOf(judgedPaste("Symbol BER : 4E-9\nSymbol BER : 15E-255\n")), "warning port-errors hca0");
        VERIFY_CONTAINS(
            uplinkOf(
                openPaste(
                    "$ mlxlink -d mlx5_0 --port_type PCIE\nPCIe Operational (Enabled) Info\n-------\n"
                    "Link Speed Active (Enabled) : 16G-Gen 4 (32G-Gen 5)\nLink Width Active (Enabled) : 8X (16X)\n"),
                "mlx5_0"),
            "Gen4 x8, port ?, device Gen5 x16");
    }

    void portListsGiveStatesAndInterfaces()
    {
        const Snapshot links = openFixture("rdma-link.txt");
        const Port& up = nodeOf(links, "mlx5_0").ports.at(0);
        const Port& down = nodeOf(links, "mlx5_1").ports.at(0);
        QVERIFY(up.state == PortState::Active && up.layer == LinkLayer::InfiniBand && up.lid == 7);
        QVERIFY(down.state == PortState::Down && down.physicalState == "Disabled" && down.netdev == "eth1");
        QVERIFY(nodeOf(openFixture("show-gids.txt"), "mlx5_1").facts.get(fact::roceGidIndex) == 5);
        QVERIFY(nodeOf(openPaste(
                           "0000:21:00.0 mlx5_0 (MT4129 - X) Dual port card fw 28.1 port 1 (DOWN  ) ==> ib0 (Down)\n"),
                       "mlx5_0")
                    .ports.at(0)
                    .state
                == PortState::Down);
    }

    void aPortsGuidIsReadFromEachTool()
    {
        const auto guidIn = [](const std::string& text) { return nodeOf(openPaste(text), "mlx5_0").ports.at(0).guid; };
        COMPARE_TEXT(guidIn("Infiniband device 'mlx5_0' port 1 status:\n\tdefault gid:\t "
                            "fe80:0000:0000:0000:0002:c903:00a1:b2c0\n"),
                     "0x0002c90300a1b2c0");
        const std::string info
            = "hca_id:\tmlx5_0\n\tnode_guid:\t0002:c903:00a1:b2c0\n\tphys_port_cnt:\t1\n\t\tport:\t1\n";
        COMPARE_TEXT(guidIn(info), "0x0002c90300a1b2c0");
        COMPARE_TEXT(guidIn(replaced(info, "cnt:\t1", "cnt:\t2")), "");
    }

    void anInterfaceThatIsDownIsNeitherFaultNorOk()
    {
        const std::string text = replaced(fixtureText("ibdev2netdev.txt"), "ib0 (Up)", "ib0 (Down)");
        QVERIFY(judgedPaste(text).verdict == Verdict::Unknown);
        QVERIFY(!hasFinding(judgedPaste(text + "link mlx5_0/1 state ACTIVE physical_state LINK_UP\n"), "port-down"));
    }

    void lstoposIndentationIsTheTree()
    {
        const Snapshot read = openFixture("lstopo.txt");
        COMPARE_TEXT(idsOf(read, NodeKind::Gpu) + " " + idsOf(read, NodeKind::Package), "gpu0 gpu1 cpu0 cpu1");
        COMPARE_TEXT(distance(read, "gpu0", "mlx5_0") + " " + distance(read, "gpu1", "mlx5_0"), "PIX SYS");
        COMPARE_TEXT(nodeOf(read, "numa1").cpus, "1,3");
        const std::string text = fixtureText("lstopo.txt");
        COMPARE_TEXT(distance(openPaste(text.substr(text.find("    HostBridge"))), "gpu0", "mlx5_0"), "PIX");
        VERIFY_CONTAINS(refusalOf(replaced(fixtureText("lstopo.txt"), "  ", "")), "lost its indentation");
    }

    void numactlsDistancesGiveTheSockets()
    {
        const Snapshot read = openFixture("numactl.txt");
        COMPARE_TEXT(linksOf(read, LinkKind::Memory), "cpu0-numa0 cpu0-numa1 cpu1-numa2 cpu1-numa3");
        COMPARE_TEXT(nodeOf(read, "numa1").cpus, "2-3,10-11");
        COMPARE_TEXT(idsOf(judgedWith("numactl.txt", " 32", " 12"), NodeKind::Package), "cpu0");
    }

    void deviceQuerysBusIsDecimal()
    {
        const Snapshot read = openFixture("device-query.txt");
        QVERIFY(nodeOf(read, "gpu1").pci == parsePciAddress("61:00.0"));
        QVERIFY(read.machine.findPair(gpuId(0), gpuId(1))->peerAccess == true);
    }

    void aMatrixOfManyNumaNodesHasTwoSockets()
    {
        const Snapshot read = openPaste("GPU0 GPU1 GPU2 GPU3 mlx5_0 CPU Affinity NUMA Affinity\n"
                                        "GPU0 X SYS SYS SYS SYS 8-15 1\nGPU1 SYS X SYS SYS SYS 24-31 3\n"
                                        "GPU2 SYS SYS X SYS SYS 40-47 5\nGPU3 SYS SYS SYS X SYS 56-63 7\n"
                                        "mlx5_0 SYS SYS SYS SYS X\n");
        COMPARE_TEXT(linksOf(read, LinkKind::Memory), "cpu0-numa1 cpu0-numa3 cpu1-numa5 cpu1-numa7");
        COMPARE_TEXT(idsOf(read, NodeKind::Package), "cpu0 cpu1");
        COMPARE_TEXT(distance(read, "gpu0", "gpu1") + " " + distance(read, "gpu0", "mlx5_0"), "SYS SYS");
    }

    void onlyTopoMShowsThatThereIsNoNvLink()
    {
        const std::string matrix = "GPU0 GPU1 CPU Affinity\nGPU0 X PHB 0-7\nGPU1 PHB X 0-7\n";
        const auto shown
            = [](const std::string& text) { return nodeOf(openPaste(text), "gpu0").facts.holds(fact::nvlinksShown); };
        QVERIFY(shown("$ nvidia-smi topo -m\n" + matrix));
        QVERIFY(!shown("$ nvidia-smi topo -mp\n" + matrix) && !shown(matrix));
    }

    void lspciKnowsWhoseLinkALineIsOf()
    {
        const Snapshot marked = openPaste("LnkSta: Speed 16GT/s, Width x4 (downgraded)\n");
        QVERIFY(marked.machine.links().at(0).facts.holds(fact::widthDowngraded));
        const Snapshot inner
            = openPaste("23:00.0 Display controller: Advanced Micro Devices, Inc. [AMD/ATI] Vega 20 (rev 01)\n"
                        "\t\tLnkCap: Port #0, Speed 16GT/s, Width x16\n\t\tLnkSta: Speed 16GT/s, Width x16\n");
        COMPARE_TEXT(uplinkOf(inner, "gpu0"), "none");
    }
};

LANEMAP_SUITE(FurtherToolsTest)
#include "further_tools_test.moc"
