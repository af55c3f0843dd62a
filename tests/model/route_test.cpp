// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/canonical.h"
#include "model/route.h"
#include "support/suite.h"

using namespace lanemap;

class RouteTest : public QObject {
    Q_OBJECT

    static void hang(Machine& machine, const char* parent, const char* id, NodeKind kind)
    {
        machine.addNode({.id = NodeId(id), .kind = kind});
        machine.ensureLink(kind == NodeKind::Numa ? LinkKind::Memory : LinkKind::Pcie, NodeId(parent), NodeId(id));
    }

    /// Each GPU is one step further from gpu0 than the one before.
    static Machine ladder()
    {
        Snapshot snapshot;
        Machine& machine = snapshot.machine;
        machine.ensureNode(packageId(0), NodeKind::Package);
        machine.ensureNode(packageId(1), NodeKind::Package);
        hang(machine, "cpu0", "numa0", NodeKind::Numa);
        hang(machine, "cpu1", "numa1", NodeKind::Numa);
        hang(machine, "cpu0", "bridge0", NodeKind::HostBridge);
        hang(machine, "cpu0", "bridge1", NodeKind::HostBridge);
        hang(machine, "cpu1", "bridge2", NodeKind::HostBridge);
        hang(machine, "bridge0", "switch0", NodeKind::PcieSwitch);
        hang(machine, "switch0", "switch1", NodeKind::PcieSwitch);
        int index = 0;
        for (const char* parent : {"switch1", "switch1", "switch0", "bridge0", "bridge1", "bridge2"})
            hang(machine, parent, gpuId(index++).text().c_str(), NodeKind::Gpu);
        canonicalise(snapshot);
        return machine;
    }

    static std::string stops(const Route& route)
    {
        std::vector<std::string> names;
        for (const Hop& hop : route.hops)
            names.push_back(hop.to().text());
        return join(names, " ");
    }

private Q_SLOTS:
    void classesFollowTheTree()
    {
        const Machine machine = ladder();
        std::vector<std::string> classes;
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
            classes.push_back(toString(pathDistance(machine, gpuId(0), gpu->id)));
        QCOMPARE(join(classes, " "), "X PIX PXB PHB NODE SYS");
    }

    void hostCopyCrossesTheSocketLink()
    {
        const Machine machine = ladder();
        const Route route = routeOf(machine, {.from = numaId(1), .to = gpuId(2)});
        QVERIFY(route.complete);
        QCOMPARE(stops(route), "cpu1 cpu0 bridge0 switch0 gpu2");
    }

    void copyWithoutPeerAccessGoesThroughMemory()
    {
        const Machine machine = ladder();
        const TestCase test{.test = TestKind::PeerToPeer, .from = gpuId(3), .to = gpuId(4), .peerAccess = false};
        QCOMPARE(stops(routeOf(machine, test)), "bridge0 cpu0 numa0 cpu0 bridge1 gpu4");
    }

    void switchedLinksAddUpAndTheWeakerGpuCounts()
    {
        Machine machine = ladder();
        for (const char* plane : {"nvswitch0", "nvswitch1"}) {
            machine.ensureNode(NodeId(plane), NodeKind::NvSwitch);
            machine.ensureLink(LinkKind::NvLink, gpuId(0), NodeId(plane)).count = 6;
            machine.ensureLink(LinkKind::NvLink, gpuId(5), NodeId(plane)).count = 5;
        }
        QCOMPARE(toString(pathDistance(machine, gpuId(0), gpuId(5))), "NV10");
        const Route route = routeBetween(machine, gpuId(0), gpuId(5));
        QCOMPARE(route.stages().size(), 2U);
        QCOMPARE(route.stages().back().size(), 2U);
        QCOMPARE(pcieClass(machine, gpuId(0), gpuId(5)), PathClass::Sys);
    }

    void gpusOnSeparateBoardsAreJoinedOnlyByATrunk()
    {
        Machine machine = ladder();
        for (const auto& [gpu, board] : {std::pair(0, "nvswitch0"), std::pair(5, "nvswitch1")}) {
            machine.ensureNode(NodeId(board), NodeKind::NvSwitch);
            machine.ensureLink(LinkKind::NvLink, gpuId(gpu), NodeId(board)).count = 6;
        }
        QCOMPARE(toString(pathDistance(machine, gpuId(0), gpuId(5))), "SYS");
        QVERIFY(!routeBetween(machine, gpuId(0), gpuId(5)).crosses(LinkKind::NvLink));
        machine.ensureLink(LinkKind::NvLink, NodeId("nvswitch0"), NodeId("nvswitch1"));
        QCOMPARE(toString(pathDistance(machine, gpuId(0), gpuId(5))), "NV6");
    }

    void placeholderProvesNoDistance()
    {
        Machine machine = ladder();
        machine.findNode(NodeId("bridge0"))->placeholder = true;
        QCOMPARE(pcieClass(machine, gpuId(0), gpuId(3)), PathClass::Unknown);
        QCOMPARE(pcieClass(machine, gpuId(0), gpuId(1)), PathClass::Pix);
        QVERIFY(!routeBetween(machine, numaId(0), gpuId(3)).complete);
    }
};

LANEMAP_SUITE(RouteTest)
#include "route_test.moc"
