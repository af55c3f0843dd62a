// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/advice.h"
#include "diagnose/diagnose.h"
#include "discover/scratch_machine.h"
#include "hardware/expected_rate.h"
#include "measure/route_watch.h"
#include "measure/runner.h"
#include "model/files.h"
#include "model/port_facts.h"
#include "support/machines.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class AmdTest : public QObject {
    Q_OBJECT

    static std::string kfdNode(int node) { return fmt::format("sys/devices/virtual/kfd/kfd/topology/nodes/{}/", node); }

    static void writeKfdCpu(const standin::SysfsTree& tree)
    {
        tree.link("sys/class/kfd/kfd", "sys/devices/virtual/kfd/kfd");
        tree.write(kfdNode(0) + "gpu_id", "0\n");
        tree.makeFolder("sys/class/kfd/kfd/proc");
        tree.makeFolder(kfdNode(0) + "p2p_links");
        tree.write(kfdNode(0) + "name", "\n");
        tree.write(kfdNode(0) + "properties", "cpu_cores_count 8\nsimd_count 0\nlocation_id 0\ndomain 0\n");
    }

    static void writeKfdGpu(const standin::SysfsTree& tree, int node, int location, int device, int architecture,
                            int serial = 0)
    {
        tree.write(kfdNode(node) + "gpu_id", fmt::format("{}\n", 1000 + node));
        tree.makeFolder(kfdNode(node) + "p2p_links");
        tree.write(kfdNode(node) + "name", "gpu\n");
        tree.write(
            kfdNode(node) + "properties",
            fmt::format(
                "cpu_cores_count 0\nsimd_count 240\nsimd_arrays_per_engine 1\narray_count 4\ncu_per_simd_array 16\n"
                "gfx_target_version {}\nvendor_id 4098\ndevice_id {}\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n"
                "hive_id 18000000000000000001\nunique_id {}\n",
                architecture, device, location, 127 + node, serial));
        writeKfdLink(tree, node, 0, 2, 20, 0);
    }

    static void writeKfdLink(const standin::SysfsTree& tree, int from, int to, int type, int weight, int links)
    {
        tree.write(fmt::format("{}io_links/{}/properties", kfdNode(from), to),
                   fmt::format("type {}\nversion_major 0\nversion_minor 0\nnode_from {}\nnode_to {}\nweight "
                               "{}\nmin_latency 0\nmax_latency 0\n"
                               "min_bandwidth {}\nmax_bandwidth {}\nrecommended_transfer_size 0\nflags 1\n",
                               type, from, to, weight, links > 0 ? 50000 : 0, links * 50000));
    }

    /// Two bridged Radeon Pro VII, each behind its own two bridges, in slots of the given width.
    static void writeRadeons(standin::SysfsTree& tree, unsigned slotWidth = 16)
    {
        writeKfdCpu(tree);
        for (const int card : {0, 1}) {
            const auto address = [&](int step) { return fmt::format("0000:{}{}:00.0", card + 1, step); };
            tree.add({.address = address(0), .id = "1022:1483", .width = slotWidth, .maxWidth = slotWidth, .numa = -1});
            tree.add({.address = address(1), .id = "1002:14a0", .width = slotWidth, .numa = -1}, address(0));
            tree.add({.address = address(2), .id = "1002:14a1", .numa = -1}, address(1));
            tree.add({.address = address(3), .id = "1002:66a1", .pciClass = "0300", .numa = -1, .driver = "amdgpu"},
                     address(2));
            const std::filesystem::path folder = tree.folder(address(3));
            tree.write(folder / "vbios_version", "113-D1640600-104\n");
            tree.write(folder / "unique_id", fmt::format("abcd{}\n", card));
            tree.write(folder / "xgmi_error", "1\n");
            for (const std::string& name : {fmt::format("card{}", card), fmt::format("renderD{}", 128 + card)}) {
                tree.link("sys/class/drm/" + name, folder / "drm" / name);
                tree.link(folder / "drm" / name / "device", folder);
            }
            writeKfdGpu(tree, card + 1, (0x13 + 0x10 * card) << 8, 0x66a1, 90006);
            writeKfdLink(tree, card + 1, 2 - card, 11, 15, 0);
            writeKfdLink(tree, 0, card + 1, 2, 20, 0);
        }
    }

    static std::string meshAddress(int gpu) { return fmt::format("0000:{}1:00.0", 8 - gpu); }

    /// Eight MI300X, which KFD numbers from the highest address down. `links` is asked of each pair.
    static void writeMesh(standin::SysfsTree& tree, int partitions, const std::function<int(int, int)>& links)
    {
        writeKfdCpu(tree);
        for (int gpu = 0; gpu < 8; ++gpu) {
            const std::string port = fmt::format("0000:{}0:01.0", 8 - gpu);
            tree.add({.address = port, .generation = 5, .maxGeneration = 5});
            tree.add({.address = meshAddress(gpu),
                      .id = "1002:74a1",
                      .pciClass = "1200",
                      .generation = 5,
                      .maxGeneration = 5,
                      .driver = "amdgpu"},
                     port);
        }
        for (int gpu = 0; gpu < 8; ++gpu) {
            const auto folder = tree.folder(meshAddress(gpu));
            const int first = 1 + gpu * partitions;
            for (int partition = 0; partition < partitions; ++partition)
                writeKfdGpu(tree, first + partition, (0x81 - 0x10 * gpu) << 8 | partition, 0x74a1, 90402, 0xab0 + gpu);
            std::string table;
            for (int peer = 0; peer < 8; ++peer) {
                const int count = peer == gpu ? 0 : links(std::min(gpu, peer), std::max(gpu, peer));
                table += fmt::format("{:02x} ", count);
                tree.link(folder / fmt::format("xgmi_hive_info/node{}", peer + 1), tree.folder(meshAddress(peer)));
                if (peer != gpu)
                    writeKfdLink(tree, first, 1 + peer * partitions, 11, partitions > 1 ? 41 : 15,
                                 partitions > 1 ? 0 : count);
            }
            tree.write(folder / "xgmi_num_links", table + "\n");
        }
    }

    static Snapshot diagnosed(const ScratchMachine& scratch)
    {
        Snapshot snapshot = discoverFolder(scratch.root);
        diagnose(snapshot);
        return snapshot;
    }

    static int everyLink(int /*first*/, int /*second*/) { return 1; }

    static void verifyRadeons(const Machine& machine)
    {
        QCOMPARE(machine.nodesOf(NodeKind::Gpu).size(), 2U);
        QVERIFY(machine.nodesOf(NodeKind::PcieSwitch).empty());
        const Link* link = machine.findLink(LinkKind::Xgmi, gpuId(0), gpuId(1));
        QVERIFY(link && link->facts.holds(fact::rateUnreported) && !link->laneRate);
        QVERIFY(machine.node(gpuId(1)).facts.get(fact::hive) == "f9ccd8a1c5080001");
    }

private slots:
    void theSlotsWidthShowsThroughTheCardsBridges()
    {
        ScratchMachine scratch;
        writeRadeons(scratch.tree, 8);
        const Machine machine = discoverFolder(scratch.root).machine;
        verifyRadeons(machine);
        VERIFY_CONTAINS(linkState(machine, gpuId(0)), "Gen4 x8 of Gen4 x8 and Gen4 x16");
    }

    void tellsWiresFromRoutes()
    {
        ScratchMachine scratch;
        writeKfdCpu(scratch.tree);
        for (const int node : {1, 2, 3})
            writeKfdGpu(scratch.tree, node, node << 12, 0x740c, 90010);
        for (const auto& [first, second, links] : {std::tuple(1, 2, 4), {2, 3, 1}, {1, 3, 0}}) {
            writeKfdLink(scratch.tree, first, second, 11, 15, links);
            writeKfdLink(scratch.tree, second, first, 11, 15, links);
        }
        const Machine machine = discoverFolder(scratch.root).machine;
        QVERIFY(machine.findLink(LinkKind::Xgmi, gpuId(0), gpuId(1))->count == 4);
        QVERIFY(machine.findLink(LinkKind::Xgmi, gpuId(1), gpuId(2))->laneRate == Rate::fromGbPerSecond(50));
        QVERIFY(!machine.findLink(LinkKind::Xgmi, gpuId(0), gpuId(2)));
        QVERIFY(machine.findPair(gpuId(0), gpuId(2))->peerAccess == true);
        const auto moduleOf = [&](int gpu) { return machine.node(gpuId(gpu)).facts.get(fact::module); };
        QVERIFY(moduleOf(0) && moduleOf(0) == moduleOf(1) && moduleOf(0) != moduleOf(2));
    }

    void partitionsAreOneGpu()
    {
        ScratchMachine scratch;
        writeKfdCpu(scratch.tree);
        for (int node = 1; node <= 12; ++node) {
            writeKfdGpu(scratch.tree, node, ((node - 1) / 6 + 1) << 12 | (node - 1) % 6, 0x74a0, 90402);
            for (int peer = 1; peer <= 12; ++peer)
                writeKfdLink(scratch.tree, node, peer, 11, 41, 0);
        }
        const Machine machine = discoverFolder(scratch.root).machine;
        QCOMPARE(machine.nodesOf(NodeKind::Gpu).size(), 2U);
        QVERIFY(machine.node(gpuId(1)).facts.get(fact::partitions) == 6
                && machine.node(gpuId(1)).facts.holds(fact::onPackage));
        QCOMPARE(std::ranges::count(machine.links(), LinkKind::Xgmi, &Link::kind), 1);
    }

    void gpusOutsideTheCgroupAreHiddenAndNotDead()
    {
        ScratchMachine scratch;
        writeMesh(scratch.tree, 1, everyLink);
        // Reading a denied node's files fails, as reading a folder does.
        for (const int node : {1, 2}) {
            remove_all(scratch.root / kfdNode(node));
            scratch.tree.makeFolder(kfdNode(node) + "properties");
            const Snapshot snapshot = diagnosed(scratch);
            QCOMPARE(alarmsOf(snapshot), "");
            QVERIFY(snapshot.machine.node(gpuId(8 - node)).facts.holds(fact::hidden));
            QCOMPARE(std::ssize(advise(snapshot).job.gpus), 8 - node);
        }
    }

    void aGpuWhoseBandwidthsAreAllZeroHasLostItsLinks()
    {
        ScratchMachine scratch;
        writeMesh(scratch.tree, 1, [](int first, int /*second*/) { return first == 0 ? 0 : 1; });
        QCOMPARE(alarmsOf(diagnosed(scratch)), "warning xgmi-down gpu7");
    }

    void theFirmwaresTableShowsDeadLinksBetweenPartitions()
    {
        ScratchMachine scratch;
        writeMesh(scratch.tree, 2, [](int first, int second) { return first == 0 && second == 5 ? 0 : 1; });
        QCOMPARE(alarmsOf(diagnosed(scratch)), "warning xgmi-down gpu2,gpu7");
    }

    void theRateOfALinkIsTheModelsAndNotKfds()
    {
        ScratchMachine scratch;
        writeMesh(scratch.tree, 1, everyLink);
        const Machine machine = discoverFolder(scratch.root).machine;
        QCOMPARE(nominalRate(machine, *machine.findLink(LinkKind::Xgmi, gpuId(0), gpuId(1)))->gbPerSecond(), 64.0);
    }

    void adviceNamesGpusAsTheRuntimeDoes()
    {
        ScratchMachine whole;
        writeMesh(whole.tree, 1, everyLink);
        const Advice advice = advise(diagnosed(whole));
        QCOMPARE(advice.perGpu.at(0).environment.at("ROCR_VISIBLE_DEVICES"), "GPU-0000000000000ab7");
        VERIFY_CONTAINS(advice.gresConf.at(0), "File=/dev/dri/renderD128 Links=-1,1,");
        QVERIFY(!contains(join(advice.caveats, " "), "No UUID"));

        ScratchMachine split;
        writeMesh(split.tree, 2, everyLink);
        const Advice partitions = advise(diagnosed(split));
        QCOMPARE(partitions.perGpu.at(0).environment.at("ROCR_VISIBLE_DEVICES"), "14,15");
        QCOMPARE(partitions.gresConf.size(), 16U);
        QVERIFY(partitions.gresConf.at(1).ends_with("File=/dev/dri/renderD129"));
    }

    void gpusAreNumberedByAddressWithoutRocmSmi()
    {
        ScratchMachine scratch;
        writeMesh(scratch.tree, 1, everyLink);
        const Node gpu = scratch.discoverWith("aborting_rocm_smi").machine.node(gpuId(7));
        QCOMPARE(gpu.pci, parsePciAddress(meshAddress(0)));
        QVERIFY(gpu.index == 7 && !gpu.facts.holds(fact::numberAssumed));
    }

    void xgmiErrorsAreReadAgainAfterATest()
    {
        ScratchMachine scratch;
        writeRadeons(scratch.tree);
        remove(scratch.root / scratch.tree.folder("0000:23:00.0") / "xgmi_error");
        const auto growthAfter = [&](const Snapshot& found) {
            const LiveMonitor monitor(found.machine);
            const UserLookup nobody = [](const NodeId&) { return std::vector<std::string>(); };
            Measurement result = resultOf({.test = TestKind::PeerToPeer, .from = gpuId(0), .to = gpuId(1)});
            qputenv("LANEMAP_SYSROOT", scratch.folder.path().toLocal8Bit());
            RouteWatch(found.machine, monitor, result, nobody).finish(result, nobody);
            qunsetenv("LANEMAP_SYSROOT");
            return result.errorGrowth["gpu0"]["xgmi"];
        };
        QCOMPARE(growthAfter(discoverFolder(scratch.root)), 0U);
        const Snapshot asked = scratch.discoverWith("aborting_rocm_smi", {"--xgmi-errors"});
        QCOMPARE(growthAfter(asked), 1U);
        QVERIFY(std::ranges::any_of(asked.unchecked,
                                    [](const Unchecked& item) { return contains(item.what, "xGMI errors of GPU1"); }));
    }

    void hipIsGivenAQueueForEachPeer()
    {
        qputenv("GPU_MAX_HW_QUEUES", "4");
        const Machine machine;
        makeHardwareRunner(machine, {});
        QCOMPARE(qgetenv("GPU_MAX_HW_QUEUES"), "8");
    }

    void aRyzensOwnGraphicsIsDrawnButIsNoGpu_data()
    {
        QTest::addColumn<QString>("id");
        QTest::addColumn<QString>("sibling");
        QTest::newRow("by its id") << "1002:164e" << "1002:1640";
        QTest::newRow("by the CPU's function beside it") << "1002:fffe" << "1022:1649";
    }

    void aRyzensOwnGraphicsIsDrawnButIsNoGpu()
    {
        QFETCH(QString, id);
        QFETCH(QString, sibling);
        ScratchMachine scratch;
        writeRadeons(scratch.tree);
        scratch.tree.add({.address = "0000:00:08.1", .id = "1022:14dd"});
        scratch.tree.add({.address = "0000:7a:00.0", .id = id.toStdString(), .pciClass = "0300", .driver = ""},
                         "0000:00:08.1");
        scratch.tree.add({.address = "0000:7a:00.2", .id = sibling.toStdString(), .pciClass = "1080"}, "0000:00:08.1");
        const Snapshot snapshot = diagnosed(scratch);
        QCOMPARE(snapshot.machine.nodesOf(NodeKind::Gpu).size(), 2U);
        QCOMPARE(snapshot.machine.findNode(*parsePciAddress("7a:00.0"))->kind, NodeKind::Device);
        QVERIFY(!hasFinding(snapshot, "gpu-no-driver"));
    }

    void goesOnWhenTheLibraryAborts()
    {
        ScratchMachine scratch;
        writeRadeons(scratch.tree);
        const Snapshot found = scratch.discoverWith("aborting_rocm_smi");
        verifyRadeons(found.machine);
        VERIFY_CONTAINS(noticeTexts(found), "Discovery went on from sysfs, without ROCm SMI");
    }

    void xgmiErrorsAreReadOnlyWhenAsked()
    {
        ScratchMachine scratch;
        writeRadeons(scratch.tree);
        QVERIFY(scratch.discoverWith("aborting_rocm_smi").machine.node(gpuId(0)).errors.empty());
        QCOMPARE(scratch.discoverWith("aborting_rocm_smi", {"--xgmi-errors"}).machine.node(gpuId(0)).errors.at("xgmi"),
                 1U);
    }

    /// The installed librocm_smi64, or the one on LD_LIBRARY_PATH. It reads only /sys, and leaves files in /dev/shm.
    void theRealLibraryFindsTwoRadeons()
    {
        ScratchMachine scratch;
        writeRadeons(scratch.tree);
        if (runScript("unshare -Urm mount --bind sys /sys", scratch.folder.path()).status != 0)
            QSKIP("this system allows no private mount namespace");
        const Snapshot found
            = snapshotFrom(runScript("unshare -Urm sh -c 'mount --bind sys /sys && mount -t tmpfs none /dev/shm && "
                                     "lanemap check --passive --assume-bare-metal --format json'",
                                     scratch.folder.path()));
        QVERIFY2(!contains(noticeTexts(found), "ROCm SMI"), noticeTexts(found).c_str());
        verifyRadeons(found.machine);
        // KFD's files here do not have it.
        VERIFY_CONTAINS(found.machine.node(gpuId(1)).facts.get(fact::uuid).value_or(""), "00000000000abcd1");
        QVERIFY(found.machine.node(gpuId(1)).index == 1);
        QVERIFY2(found.verdict == Verdict::Ok, found.headline.c_str());
    }
};

LANEMAP_SUITE(AmdTest)
#include "amd_test.moc"
