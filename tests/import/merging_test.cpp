// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/pastes.h"
#include "model/route.h"
#include "model/snapshot_file.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class MergingTest : public QObject {
    Q_OBJECT

    /// One run of bandwidthTest under this command.
    static std::string runUnder(const std::string& command)
    {
        const std::string text = fixtureText("bandwidth-test.txt");
        return command + text.substr(text.find('\n'));
    }

private slots:
    void commandLinesNameTheGpuAndTheMemory()
    {
        const std::pair<const char*, const char*> cases[]
            = {{"me@node7:~$ CUDA_VISIBLE_DEVICES=3,1 ./bandwidthTest", "h2d >gpu3 "},
               {"[root@node7 bin]# export CUDA_VISIBLE_DEVICES=5\n[root@node7 bin]# numactl -m 2 ./bandwidthTest",
                "h2d numa2>gpu5 "},
               {"$ numactl -N 1 \\\n    ./bandwidthTest", "h2d numa1>gpu0 "},
               {"$ numactl --interleave=all ./bandwidthTest", "h2d >gpu0 "},
               {"PS C:\\> $env:CUDA_VISIBLE_DEVICES=\"1\"\nPS C:\\> .\\bandwidthTest.exe", "h2d >gpu1 "},
               {"$ CUDA_VISIBLE_DEVICES=GPU-5c3e ./bandwidthTest", "h2d > "}};
        for (const auto& [command, result] : cases)
            VERIFY_CONTAINS(resultsOf(openPaste(runUnder(command))), result);
    }

    void runsOfUnknownGpusStayApart()
    {
        const Snapshot read = openPaste(runUnder("") + runUnder(""));
        COMPARE_TEXT(idsOf(read, NodeKind::Gpu), "");
        QVERIFY(read.measurements.front().run != read.measurements.back().run);
    }

    void addressesBeatCudasOrder()
    {
        const std::string swapped = replaced(
            replaced(replaced(fixtureText("nvbandwidth.txt"), ":3b:", ":xx:"), ":af:", ":3b:"), ":xx:", ":af:");
        const Snapshot read = openPaste(swapped + fixtureText("smi-query.csv"));
        VERIFY_CONTAINS(resultsOf(read), "h2d >gpu1 12.31\nh2d >gpu0 24.62\n");
    }

    void aMatchByNumberIsSaid()
    {
        const Snapshot read = openPaste(fixtureText("topo-m.txt") + fixtureText("bandwidth-test.txt"));
        COMPARE_TEXT(idsOf(read, NodeKind::Gpu), "gpu0 gpu1 gpu2");
        COMPARE_TEXT(nodeOf(read, "gpu2").model, "NVIDIA L40S");
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Assumed), "matched by their numbers");
    }

    void aSeenTreeReplacesAnInferredOne()
    {
        const std::string matrix
            = "\tGPU0\tmlx5_0\tCPU Affinity\tNUMA Affinity\nGPU0\t X \tPIX\t0-15\t0\nmlx5_0\tPIX\t X \n";
        for (const bool treeFirst : {false, true}) {
            Snapshot merged = openPaste(treeFirst ? fixtureText("lspci-vvv.txt") : matrix);
            mergeInto(merged, openPaste(treeFirst ? matrix : fixtureText("lspci-vvv.txt")));
            COMPARE_TEXT(linksOf(merged, LinkKind::Pcie), "bridge0-switch0 cpu0-bridge0 switch0-gpu0 switch0-mlx5_0");
            QVERIFY(!nodeOf(merged, "switch0").inferred);
            COMPARE_TEXT(nodeOf(merged, "numa0").cpus, "0-15");
            COMPARE_TEXT(noticesOf(merged, NoticeKind::Contradiction), "");
        }
        const Snapshot wrong = openPaste(replaced(matrix, "PIX", "NODE") + "\n" + fixtureText("lspci-vvv.txt"));
        VERIFY_CONTAINS(noticesOf(wrong, NoticeKind::Contradiction),
                        "the distance of GPU0 and mlx5_0 is NODE here, but PIX");
    }

    void theNarrowerOfTwoWidthsIsKept()
    {
        Snapshot merged = openPaste(replaced(fixtureText("smi-q.xml"), ">8x<", ">16x<"));
        mergeInto(merged, openFixture("smi-q.txt"));
        QCOMPARE(merged.machine.uplink(gpuId(0))->mode.width, 8);
        QCOMPARE(merged.disputes.size(), 1U);
        COMPARE_TEXT(toString(merged.disputes[0].worse.source), "nvidia-smi -q, smi-q.txt:15");
    }

    void tellsWhatWasReadSkippedAndIsMissing()
    {
        const Snapshot read = openPaste("Why is it slow?\n\n" + fixtureText("topo-m.txt"));
        COMPARE_TEXT(noticesOf(read, NoticeKind::Read), "3 GPUs, 1 HCA and 2 NUMA nodes\n");
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Skipped), "Why is it slow?");
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Suggestion), "sudo lspci -vvv");
    }

    void everyFixtureIsReadWholeAndSurvivesSaving()
    {
        for (const std::string& name : fixtureNames()) {
            const Snapshot read = openFixture(name);
            COMPARE_TEXT(name + noticesOf(read, NoticeKind::Skipped), name);
            COMPARE_TEXT(digestOf(openPaste(writeSnapshot(read))), digestOf(read));
        }
    }
};

LANEMAP_SUITE(MergingTest)
#include "merging_test.moc"
