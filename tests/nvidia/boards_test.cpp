// SPDX-License-Identifier: GPL-3.0-or-later
// The rules for GPUs and their NVLinks, on example machines that are bent.
#include "diagnose/diagnose.h"
#include "hardware/rate_model.h"
#include "import/import.h"
#include "measure/plan.h"
#include "model/fabric_facts.h"
#include "model/gpu_facts.h"
#include "model/standing.h"
#include "support/machines.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <cmath>
#include <random>
#include <set>

namespace lanemap::test {

class BoardsTest : public QObject {
    Q_OBJECT

    Snapshot m_snapshot;

    void open(const char* example) { m_snapshot = loadExample(example).snapshot; }
    Machine& machine() { return m_snapshot.machine; }
    Facts& gpu(int index) { return machine().findNode(gpuId(index))->facts; }
    int gpuCount() { return static_cast<int>(machine().nodesOf(NodeKind::Gpu).size()); }

    void keepGpus(int count)
    {
        machine().removeNodesIf([&](const Node& node) { return node.kind == NodeKind::Gpu && node.index >= count; });
    }
    void removeSwitches()
    {
        machine().removeNodesIf([](const Node& node) { return node.kind == NodeKind::NvSwitch; });
    }
    void setActive(const std::vector<int>& counts)
    {
        for (std::size_t index = 0; index < counts.size(); ++index)
            gpu(static_cast<int>(index)).set(fact::nvlinksActive, counts[index]);
    }
    void openCards(const char* model, const std::vector<int>& active)
    {
        open("pcie-box");
        keepGpus(static_cast<int>(active.size()));
        for (int index = 0; index < gpuCount(); ++index) {
            machine().findNode(gpuId(index))->model = model;
            machine().findNode(gpuId(index))->pciId.reset();
            gpu(index).set(fact::nvlinksTotal, 18);
        }
        setActive(active);
    }

    std::string alarms()
    {
        diagnose(m_snapshot);
        return alarmsOf(m_snapshot);
    }
    Verdict verdict()
    {
        diagnose(m_snapshot);
        return m_snapshot.verdict;
    }

    static std::string listing(const char* model, int gpus, const std::vector<std::string>& links)
    {
        std::string text;
        for (int index = 0; index < gpus; ++index) {
            text += fmt::format("GPU {0}: {1} (UUID: GPU-0000000{0}-aaaa-bbbb-cccc-0123456789ab)\n", index, model);
            for (std::size_t link = 0; link < links.size(); ++link)
                text += fmt::format("\t Link {}: {}\n", link, links[link]);
        }
        return text;
    }

    /// As a matrix shows them: direct links, and no list.
    void openMatrix(int gpus, const std::vector<std::array<int, 3>>& links)
    {
        m_snapshot = {};
        for (int index = 0; index < gpus; ++index)
            machine()
                .addNode({.id = gpuId(index), .kind = NodeKind::Gpu, .index = index})
                .facts.set(fact::nvlinksShown, true);
        for (const auto& [first, second, count] : links)
            machine().addLink({.kind = LinkKind::NvLink, .a = gpuId(first), .b = gpuId(second), .count = count});
    }

    Measurement& addPasted(const std::string& run, Status status)
    {
        Measurement result = resultOf({.test = TestKind::HostToDevice, .from = numaId(0), .to = gpuId(0)}, status,
                                      status == Status::Ok ? "" : "out of memory");
        result.origin = MeasurementOrigin::Imported;
        result.source.reader = "bandwidthTest";
        result.run = run;
        return m_snapshot.add(result);
    }

private slots:
    void losingMoreNvLinksNeverImprovesTheVerdict()
    {
        std::mt19937 random(16);
        for (const char* example : {"hgx-h100", "hgx-b200", "gb200-tray", "aws-p5", "dgx-a100", "dgx-1"}) {
            open(example);
            QCOMPARE(alarms(), "");
            std::set<NodeId> hurt;
            for (int step = 0; step < 16; ++step) {
                // Every GPU loses alike, then some lose more, and in the end all have none.
                const int index = step < 8 ? step % gpuCount() : static_cast<int>(random() % 4);
                const auto active = *gpu(index).get(fact::nvlinksActive);
                gpu(index).set(fact::nvlinksActive, std::max<std::int64_t>(0, active - (step < 8 ? 1 : 5)));
                hurt.insert(gpuId(index));
                if (step == 15) {
                    setActive(std::vector(static_cast<std::size_t>(gpuCount()), 0));
                }
                QVERIFY2(verdict() == Verdict::Fault, example);
                QCOMPARE(findingOf(m_snapshot, "nvlink-down").affects, std::vector(hurt.begin(), hurt.end()));
            }
        }
    }

    void losingMoreGpusNeverImprovesTheVerdict()
    {
        for (const char* example : {"hgx-h100", "hgx-b200", "dgx-a100"}) {
            open(example);
            for (int left = 7; left >= (example == std::string_view("hgx-b200") ? 1 : 0); --left) {
                keepGpus(left);
                VERIFY_CONTAINS(alarms(), "fault gpu-missing");
            }
        }
        open("gb200-tray");
        keepGpus(3);
        QCOMPARE(alarms(), "fault gpu-missing");
    }

    void anotherAlarmHidesNoDeadLink()
    {
        open("hgx-h100");
        gpu(3).set(fact::nvlinksActive, 16);
        gpu(3).set(fact::recoveryAction, "Reset");
        QCOMPARE(alarms(), "fault gpu-reset gpu3; fault nvlink-down gpu3");
    }

    void aGuestMayHavePartOfABoard()
    {
        open("aws-p5");
        keepGpus(6);
        QCOMPARE(alarms(), "warning gpu-missing");
        keepGpus(2);
        QCOMPARE(alarms(), "");
        setActive({14, 14});
        QCOMPARE(alarms(), "fault nvlink-down gpu0,gpu1");
        removeSwitches();
        setActive({0, 0});
        QCOMPARE(alarms(), "");
        // Two of a board of four keep the links between them.
        setActive({6, 6});
        QCOMPARE(alarms(), "");
    }

    void aSmallBoardIsWhole()
    {
        open("hgx-h100");
        removeSwitches();
        keepGpus(4);
        QCOMPARE(alarms(), "");
        setActive({0, 0, 0, 0});
        QCOMPARE(alarms(), "fault nvlink-down gpu0,gpu1,gpu2,gpu3");
    }

    void linksToAGpuInMigModeAreDownByDesign()
    {
        open("hgx-h100");
        removeSwitches();
        keepGpus(4);
        gpu(0).set(fact::mig, true);
        setActive({0, 12, 12, 12});
        QCOMPARE(alarms(), "");
        setActive({0, 12, 11, 11});
        QCOMPARE(alarms(), "fault nvlink-down gpu2,gpu3");
    }

    void cardsAreHeldToTheirBridges()
    {
        const std::vector<std::pair<std::vector<int>, std::string>> cases{
            {{12, 12}, ""},
            {{0, 0}, ""},
            {{12, 12, 0}, ""},
            {{8, 8}, "warning nvlink-down gpu0,gpu1"},
            {{12, 12, 0, 0}, "warning nvlink-down gpu2,gpu3"}};
        for (const auto& [active, expected] : cases) {
            openCards("H100 NVL", active);
            QCOMPARE(alarms(), expected);
        }
        openCards("H800 NVL", {0, 0});
        QCOMPARE(alarms(), "");
    }

    void aMatrixShowsUnevenWiring()
    {
        openMatrix(4, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}, {1, 2, 4}, {1, 3, 4}, {2, 3, 4}});
        QCOMPARE(alarms(), "");
        openMatrix(4, {{0, 2, 4}, {0, 3, 4}, {1, 2, 4}, {1, 3, 4}});
        QCOMPARE(alarms(), "warning nvlink-down gpu0,gpu1,gpu2,gpu3");
        openMatrix(4, {{0, 1, 12}, {2, 3, 8}});
        QCOMPARE(alarms(), "warning nvlink-down gpu2,gpu3");
        // Half of a cube mesh.
        openMatrix(4, {{0, 1, 1}, {0, 2, 1}, {0, 3, 2}, {1, 2, 2}, {1, 3, 1}, {2, 3, 2}});
        QCOMPARE(alarms(), "");
    }

    void partOfAMatrixShowsOnlyTheLinksWithinIt()
    {
        for (const char* model : {"NVIDIA H100 80GB HBM3", "NVIDIA GH200 120GB", "NVIDIA GB200"}) {
            openMatrix(4, {{0, 1, 6}});
            for (int index = 0; index < 4; ++index)
                machine().findNode(gpuId(index))->model = model;
            gpu(2).entries().clear();
            gpu(3).entries().clear();
            QVERIFY2(alarms().empty(), model);
            keepGpus(2);
            QVERIFY2(alarms().empty(), model);
            // A matrix that is cut off vouches for none of its rows.
            openMatrix(4, {{0, 1, 6}});
            for (int index = 0; index < 4; ++index) {
                machine().findNode(gpuId(index))->model = model;
                gpu(index).entries().clear();
            }
            QVERIFY2(alarms().empty(), model);
        }
    }

    void aMatrixOfModulesWithoutNvLinksIsAFault()
    {
        openMatrix(8, {});
        QCOMPARE(alarms(), "");
        for (int index = 0; index < 8; ++index)
            machine().findNode(gpuId(index))->model = "NVIDIA A100-SXM4-80GB";
        VERIFY_CONTAINS(alarms(), "fault nvlink-down");
        for (int index = 0; index < 8; ++index)
            gpu(index).entries().clear();
        QCOMPARE(alarms(), "");
    }

    void aFilteredListIsNeitherAFaultNorAnAllClear()
    {
        m_snapshot = importText(listing("NVIDIA A100-SXM4-40GB", 8, {"25 GB/s"}), "paste");
        QCOMPARE(verdict(), Verdict::Unknown);
        m_snapshot = importText(listing("NVIDIA A100-SXM4-40GB", 8, {"25 GB/s", "<inactive>"}), "paste");
        QCOMPARE(verdict(), Verdict::Fault);
    }

    void partOfACubeMeshMayBeAGuests()
    {
        m_snapshot = importText(
            listing("Tesla V100-SXM2-32GB", 1,
                    {"25.781 GB/s", "25.781 GB/s", "25.781 GB/s", "<inactive>", "25.781 GB/s", "<inactive>"}),
            "paste");
        QCOMPARE(verdict(), Verdict::Warning);
        VERIFY_CONTAINS(m_snapshot.headline, "has 4 of 6 NVLinks up, which is a fault unless");
    }

    void aSlowLaneIsFoundWithoutTwins()
    {
        std::vector<std::string> links(12, "25 GB/s");
        links[4] = "12.5 GB/s";
        m_snapshot = importText(listing("NVIDIA A100-SXM4-40GB", 1, links), "paste");
        QCOMPARE(alarms(), "fault low-link-speed gpu0");
    }

    void onlyWholeLinksReadWell()
    {
        Simulation simulation = loadExample("hgx-h100");
        const LinkId narrowed = resolveLink(simulation.snapshot.machine, "gpu1-nvswitch2").id;
        const LinkId sound = resolveLink(simulation.snapshot.machine, "gpu0-nvswitch2").id;
        degradeLink(simulation, narrowed, "3");
        diagnose(simulation.snapshot);
        QCOMPARE(standingOf(simulation.snapshot, narrowed), Standing::Faulty);
        QCOMPARE(standingOf(simulation.snapshot, sound), Standing::ReadsWell);
    }

    void expectCountsOnlyWhatASourceLists()
    {
        m_snapshot = importText(listing("NVIDIA A100-SXM4-40GB", 4, std::vector<std::string>(12, "25 GB/s")), "paste");
        m_snapshot.policy.expectedHcas = 8;
        QCOMPARE(verdict(), Verdict::Unknown);
        VERIFY_CONTAINS(m_snapshot.headline, "cannot be counted");
        m_snapshot.policy.expectedGpus = 8;
        QCOMPARE(alarms(), "fault device-count");
    }

    void aFailedRunInAPasteBuriesNothing()
    {
        open("pcie-box");
        addPasted("1", Status::Ok).rate = Rate::fromGbPerSecond(25);
        addPasted("2", Status::Failed);
        QCOMPARE(verdict(), Verdict::Unknown);
        QCOMPARE(m_snapshot.headline,
                 "The bandwidthTest run on GPU0 failed (out of memory); the other run finished, reaching 25.0 GB/s.");
        gpu(1).set(fact::fabricHealth, "its bandwidth is degraded");
        QCOMPARE(verdict(), Verdict::Warning);
    }

    void superchipsHaveTheirOwnRates()
    {
        const auto typical
            = [&](const TestCase& test) { return expectedRate(machine(), test).value().typical.gbPerSecond(); };
        open("gh200");
        const NodeId hca("mlx5_0");
        QVERIFY(typical({.test = TestKind::RdmaWrite, .from = gpuId(0), .to = numaId(0), .via = {hca, hca}}) > 40);
        QVERIFY(typical({.from = numaId(0), .to = gpuId(0), .pinned = false}) > 100);
        open("gb200-tray");
        machine().removeLinksIf([](const Link& link) { return link.kind == LinkKind::C2c; });
        QCOMPARE(std::round(typical({.from = numaId(0), .to = gpuId(0)})), 179);
    }

    void theCatalogueKnowsTheNewerModels()
    {
        for (const char* id : {"10de:233a", "10de:2e12", "10de:2339", "10de:26ba", "10de:27b6", "10de:2bb9"}) {
            const DeviceModel* model = catalogue().find(*parsePciId(id));
            QVERIFY2(model && model->memoryRate, id);
        }
        QCOMPARE(catalogue().find(NodeKind::Gpu, "H100", parsePciId("10de:2339"))->form, GpuForm::Module);
        QCOMPARE(toleratedReplays({5, 16}, std::chrono::minutes(1)), 31);
    }

    void aFullCheckLoadsEveryLinkOfAGpuOrHca()
    {
        for (const ExampleInfo& example : listExamples()) {
            open(example.name.c_str());
            const std::vector<LinkId> tested = testableLinks(machine());
            for (const Link& link : machine().links()) {
                const auto isCard = [&](const NodeId& id) {
                    return machine().node(id).kind == NodeKind::Gpu || machine().node(id).kind == NodeKind::Hca;
                };
                // Where xGMI joins a GPU to its CPU, copies take that.
                const bool bypassed
                    = link.kind == LinkKind::Pcie && machine().findLink(LinkKind::Xgmi, packageId(0), link.b);
                const bool lonely = link.kind == LinkKind::NvLink && example.name == "shared-node";
                if ((isCard(link.a) || isCard(link.b)) && !carriesOnlyControl(machine(), link) && !bypassed && !lonely)
                    QVERIFY2(std::ranges::count(tested, link.id) == 1, (example.name + ": " + link.id.text()).c_str());
            }
        }
    }
};

LANEMAP_SUITE(BoardsTest)

} // namespace lanemap::test

#include "boards_test.moc"
