// SPDX-License-Identifier: GPL-3.0-or-later
#include "logs/logs.h"
#include "model/cluster.h"

using namespace lanemap;
using namespace lanemap::test;

class NcclLogTest : public QObject {
    Q_OBJECT

    static std::string healthy() { return logFixture("nccl-debug.txt"); }
    static std::string routedBy(const std::string& route)
    {
        return withText(withText(healthy(), "NET/IB/0/GDRDMA", route), "NET/IB/0/GDRDMA", route);
    }
    static std::string warning(const std::string& text)
    {
        return "node1:4100:4190 [0] transport/net.cc:90 NCCL WARN " + text + '\n';
    }

private slots:
    void readsGpusNvLinksAndTransports()
    {
        const Snapshot judged = judgeBytes(healthy());
        QCOMPARE(judged.machine.name, "node1");
        QCOMPARE(judged.machine.node(gpuId(1)).pci, parsePciAddress("65:00.0"));
        QVERIFY(judged.machine.findLink(LinkKind::NvLink, gpuId(0), gpuId(1)));
        QCOMPARE(alarmsOf(judged), "");
        QCOMPARE(judged.verdict, Verdict::Unknown);
        const Finding routes = findingOf(judged, "nccl-transport");
        VERIFY_CONTAINS(routes.summary, "1 pair of ranks by peer access and 2 pairs over the network with GPUDirect");
        VERIFY_CONTAINS(routes.evidence.front(), "0-3 and 1-2");
    }

    void namesTheCauseOfASlowTransport()
    {
        const Snapshot sockets = judgeBytes("node1:4100:4188 [0] NCCL INFO NCCL_IB_DISABLE set by environment to 1.\n"
                                            + routedBy("NET/Socket/0"));
        QCOMPARE(alarmsOf(sockets), "warning slow-transport");
        VERIFY_CONTAINS(sockets.headline, "NCCL_IB_DISABLE=1");
        VERIFY_CONTAINS(judgeBytes(routedBy("NET/IB/0")).headline, "without GPUDirect");
        QCOMPARE(alarmsOf(judgeBytes(withText(healthy(), "[send] via NET/IB/0/GDRDMA", "[send] via NET/IB/0"))), "");
        QCOMPARE(alarmsOf(judgeBytes(withText(healthy(), "P2P/CUMEM/read", "SHM/direct/direct"))),
                 "warning nccl-transport");
        QCOMPARE(alarmsOf(judgeBytes(withText(healthy(), "Using network IB", "Using network Socket"))), "");
    }

    void believesNoRouteThatIsCutOff()
    {
        const std::string text = healthy();
        QCOMPARE(alarmsOf(judgeBytes(text.substr(0, text.find("/GDRDMA")))), "");
    }

    void findsAGraphThatUnderstatesAnNvLink()
    {
        const Snapshot judged = judgeBytes("node1:4100:4188 [0] NCCL INFO NCCL_TOPO_FILE set by environment to /t.xml\n"
                                           + withText(healthy(), "(1/240.0/NVL)", "(1/20.0/NVL)"));
        VERIFY_CONTAINS(judged.headline, "for 20 GB/s but the way back for 240, as NCCL_TOPO_FILE says");
    }

    void explainsWarnings()
    {
        const std::vector<std::tuple<std::string, Verdict, std::string>> cases{
            {"NET/IB : Got completion from peer 192.0.2.11<5201> with error 12, opcode 0, len 0, vendor err 129",
             Verdict::Warning, "to 192.0.2.11 ran out of retries"},
            {"NET/IB: Got completion from peer 192.0.2.11<5201> with status=IBV_WC_LOC_PROT_ERR(4) opcode=0 hca mlx5_2",
             Verdict::Warning, "mlx5_2"},
            {"NET/IB : mlx5_3:1 Got async event : port error", Verdict::Warning, "port of mlx5_3 went down"},
            {"P2P is disabled between NVLINK connected GPUs 1 and 0.", Verdict::Fault, "NVLink"},
            {"Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152", Verdict::Warning, "Fabric Manager"},
            {"Something that nobody has seen", Verdict::Unknown, "Something that nobody has seen"},
        };
        for (const auto& [text, verdict, words] : cases) {
            const Snapshot judged = judgeBytes(healthy() + warning(text));
            QVERIFY2(judged.verdict == verdict, text.c_str());
            VERIFY_CONTAINS(judged.headline, words);
        }
        QCOMPARE(judgeBytes(routedBy("NET/Socket/0") + warning("Something new")).verdict, Verdict::Warning);
    }

    void sortsLinesByHostButNotByTornNames()
    {
        QVERIFY(!judgeBytes(healthy() + "ode1:4100:4188 [0] NCCL INFO Connected all rings\n").cluster);
        const Snapshot judged = judgeBytes(
            healthy() + withText(warning("NET/IB : mlx5_3:1 Got async event : port error"), "node1", "node2"));
        QCOMPARE(membersOf(judged).size(), 2);
        QCOMPARE(judged.machine.name, "node2");
    }

    void readsFabricManagersLog()
    {
        const std::string log = logFixture("fabricmanager.txt");
        const Snapshot clean = judgeBytes(log);
        QCOMPARE(alarmsOf(clean), "");
        QCOMPARE(clean.machine.nodesOf(NodeKind::NvSwitch).size(), 2);
        QCOMPARE(clean.machine.nodesOf(NodeKind::Gpu).size(), 1);

        const std::string stamp = "[Mar 03 2025 09:00:00] [ERROR] [tid 2214] ";
        const std::string fatal = stamp
            + "detected NVSwitch fatal error 20034 on fid 0 on NVSwitch pci bus id 00000000:06:00.0 physical id 1 port "
              "30\n";
        const Snapshot failed = judgeBytes(log + fatal + fatal);
        QCOMPARE(alarmsOf(failed), "fault sxid nvswitch1");
        QCOMPARE(failed.events.front().repeats, 1);
        QCOMPARE(alarmsOf(judgeBytes(fatal + log)), "warning sxid nvswitch1");

        const std::string mismatch = stamp
            + "fabric manager NVIDIA GPU driver interface version 550.90.07 don't match with driver version "
              "550.127.05.\n";
        QCOMPARE(alarmsOf(judgeBytes(log + mismatch)), "fault fabric-manager");
        QCOMPARE(alarmsOf(judgeBytes(mismatch + log)), "");
        VERIFY_CONTAINS(judgeBytes(log + stamp + "something else went wrong\n").headline, "something else went wrong");
    }
};

LANEMAP_SUITE(NcclLogTest)
#include "nccl_log_test.moc"
