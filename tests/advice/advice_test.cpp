// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/advice.h"
#include "model/fact_keys.h"
#include "report/advice_report.h"
#include "simulate/examples.h"
#include "support/program.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <bit>

using namespace lanemap;
using namespace lanemap::test;

class AdviceTest : public QObject {
    Q_OBJECT

    static Snapshot example(const char* name) { return loadExample(name).snapshot; }
    static Facts& factsOf(Snapshot& snapshot, int gpu) { return snapshot.machine.findNode(gpuId(gpu))->facts; }
    static std::string chosen(const Snapshot& snapshot, int count)
    {
        return displayNames(snapshot.machine, advise(snapshot, count).job.gpus);
    }

private slots:
    void bindsEachGpuToItsOwnCpusAndHca()
    {
        const Advice advice = advise(example("dgx-a100"));
        QCOMPARE(advice.gpus.at(0).cpus, "48-63");
        QCOMPARE(advice.perGpu.at(0).numactl, "numactl --cpunodebind=3 --membind=3");
        QCOMPARE(advice.job.numactl, "numactl --cpunodebind=1,3,5,7 --membind=1,3,5,7");
        for (std::size_t gpu = 0; gpu < 8; ++gpu)
            QCOMPARE(advice.perGpu.at(gpu).environment.at("NCCL_IB_HCA"), fmt::format("=mlx5_{}:1", gpu));
    }

    void noGroupOfACubeMeshHasABetterWorstPair()
    {
        const Snapshot snapshot = example("dgx-1");
        const auto worstPair = [&](const std::vector<NodeId>& gpus) {
            int links = 99;
            for (const NodeId& first : gpus) {
                for (const NodeId& second : gpus)
                    links = first == second ? links
                                            : std::min(links, pathDistance(snapshot.machine, first, second).links);
            }
            return links;
        };
        std::map<std::size_t, int> best;
        for (unsigned members = 1; members < 256; ++members) {
            std::vector<NodeId> gpus;
            for (unsigned rest = members; rest != 0; rest &= rest - 1)
                gpus.push_back(gpuId(std::countr_zero(rest)));
            best[gpus.size()] = std::max(best[gpus.size()], worstPair(gpus));
        }
        for (const auto& [count, links] : best)
            QCOMPARE(worstPair(advise(snapshot, static_cast<int>(count)).job.gpus), links);
    }

    void prefersIdleGpusOnOneSwitch()
    {
        Snapshot snapshot = example("pcie-box");
        factsOf(snapshot, 1).set(fact::processes, "python (4711)");
        QCOMPARE(chosen(snapshot, 4), "GPU4, GPU5, GPU6 and GPU7");
        QCOMPARE(chosen(snapshot, 3), "GPU0, GPU2 and GPU3");
        VERIFY_CONTAINS(join(advise(snapshot, 8).caveats, " "), "The job includes GPU1");
    }

    void neverOffersAGpuThatCannotBeUsed()
    {
        Snapshot snapshot = example("pcie-box");
        factsOf(snapshot, 0).set(fact::lost, true);
        factsOf(snapshot, 5).set(fact::mig, true);
        QCOMPARE(advise(snapshot).job.gpus.size(), 6U);
        QCOMPARE(errorOf([&] { advise(snapshot, 7); }), "a job of 7 GPUs does not fit: this machine has 6 usable GPUs");
    }

    void passesOverAnHcaThatIsDown()
    {
        Snapshot snapshot = example("pcie-box");
        snapshot.machine.findNode(NodeId("mlx5_0"))->ports.front().state = PortState::Down;
        const Advice advice = advise(snapshot);
        QCOMPARE(advice.gpus.front().hca.text(), "mlx5_1");
        VERIFY_CONTAINS(join(advice.caveats, " "), "No usable HCA shares a root complex with GPU0");
    }

    void namesGpusSoThatCudasOwnOrderCannotMatter()
    {
        Snapshot snapshot = example("pcie-box");
        QCOMPARE(advise(snapshot, 2).job.environment.at("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
        factsOf(snapshot, 0).set(fact::uuid, "GPU-aaaa");
        factsOf(snapshot, 1).set(fact::uuid, "GPU-bbbb");
        QCOMPARE(advise(snapshot, 2).job.environment.at("CUDA_VISIBLE_DEVICES"), "GPU-aaaa,GPU-bbbb");
        QVERIFY(advise(example("mi250x"), 2).job.environment.contains("ROCR_VISIBLE_DEVICES"));
    }

    void writesGresConfWithSlurmsCoreNumbersAndTheRealDeviceFiles()
    {
        Snapshot snapshot = example("dgx-1");
        factsOf(snapshot, 4).set(fact::deviceFile, "/dev/nvidia6");
        snapshot.machine.findNode(gpuId(4))->model = "V100 #1\nName=x";
        factsOf(snapshot, 6).set(fact::deviceFile, "/dev/nvidia4");
        QCOMPARE(advise(snapshot).gresConf.at(6),
                 "Name=gpu Type=v100_1_name_x File=/dev/nvidia6 Cores=20-39 Links=2,0,0,0,1,1,-1,2");
    }

    void numbersGpusByAddressWhereTheSourceDoesNot()
    {
        Snapshot snapshot = example("pcie-box");
        for (int gpu = 0; gpu < 8; ++gpu)
            snapshot.machine.findNode(gpuId(gpu))->index.reset();
        const Advice advice = advise(snapshot);
        QCOMPARE(advice.job.environment.at("CUDA_VISIBLE_DEVICES"), "0,1,2,3,4,5,6,7");
        VERIFY_CONTAINS(advice.gresConf.at(5), "File=/dev/nvidia5");
        VERIFY_CONTAINS(join(advice.caveats, " "), "No UUID is known");
    }

    void givesAGpuEveryHcaThatIsAsGoodAsItsBest()
    {
        Snapshot snapshot = example("hgx-h100");
        Machine& machine = snapshot.machine;
        for (const auto& [name, gigabits] : {std::pair("mlx5_8", 400), std::pair("mlx5_9", 100)}) {
            Node twin = machine.node(NodeId("mlx5_0"));
            twin.id = NodeId(name);
            twin.ports.front().rate = Rate::fromGigabits(gigabits);
            machine.addNode(twin);
            machine.ensureLink(LinkKind::Pcie, NodeId(machine.uplink(NodeId("mlx5_0"))->a), twin.id);
        }
        QCOMPARE(advise(snapshot).perGpu.at(0).environment.at("NCCL_IB_HCA"), "=mlx5_0:1,mlx5_8:1");
        QCOMPARE(advise(snapshot).perGpu.at(1).environment.at("NCCL_IB_HCA"), "=mlx5_1:1");
    }

    void leavesEfaToNcclsPlugin()
    {
        Snapshot snapshot = example("pcie-box");
        for (const char* name : {"mlx5_0", "mlx5_1"}) {
            snapshot.machine.findNode(NodeId(name))->pciId = parsePciId("1d0f:efa1");
            snapshot.machine.findNode(NodeId(name))->model.clear();
        }
        const Advice advice = advise(snapshot);
        QVERIFY(!advice.job.environment.contains("NCCL_IB_HCA"));
        VERIFY_CONTAINS(join(advice.caveats, " "), "aws-ofi-nccl");
    }

    void foreignTextStaysTextInAShell()
    {
        Snapshot snapshot = example("pcie-box");
        const std::string uuid = "GPU-'; echo $(echo ran) `echo ran`";
        factsOf(snapshot, 0).set(fact::uuid, uuid);
        const std::string exports = adviceExports(advise(snapshot, 1));
        QCOMPARE(runScript(exports + R"(printf %s "$CUDA_VISIBLE_DEVICES")", ".").output, uuid);
    }

    void theCommandAvoidsGpusBehindASlowLink()
    {
        const auto result = runScript(R"sh(eval "$(lanemap advise example:half-bandwidth --gpus 6 --format env)"
                                           echo "$CUDA_VISIBLE_DEVICES $NCCL_IB_HCA")sh",
                                      ".");
        QCOMPARE(result.output, "0,1,4,5,6,7 =mlx5_0:1,mlx5_2:1,mlx5_3:1\n");
        VERIFY_CONTAINS(runLanemap({"advise", "example:half-bandwidth"}).output, "has a fault: slow-shared-link");
        VERIFY_CONTAINS(runLanemap({"advise", "example:dgx-1", "--format", "json"}).output, R"("hca_distance": "PIX")");
        QCOMPARE(runLanemap({"advise", "example:dgx-1", "--gpus", "9"}).status, 3);
    }
};

LANEMAP_SUITE(AdviceTest)
#include "advice_test.moc"
