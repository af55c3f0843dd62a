// SPDX-License-Identifier: GPL-3.0-or-later
// A benchmark's own failure is evidence, with or without its banner. A cut is none.
#include "readers/judged.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class FailedRunsTest : public QObject {
    Q_OBJECT

    /// "failed no-figure; corrupt", for the results that are not ok. None of them may leave the verdict ok.
    static std::string failuresIn(std::string_view text)
    {
        const Snapshot read = judgedPaste(text);
        std::vector<std::string> failures;
        for (const Measurement& result : read.measurements) {
            const auto cause = result.facts.get(choice::failureCause);
            if (result.status != Status::Ok)
                failures.push_back(
                    fmt::format("{}{}{}", nameOf(result.status), cause ? " " : "", cause ? nameOf(*cause) : ""));
        }
        return join(failures, "; ") + (!failures.empty() && read.verdict == Verdict::Ok ? ", and yet ok" : "");
    }

private slots:
    void whatStandsInPlaceOfAFigureIsAFailure()
    {
        const std::pair<const char*, const char*> figures[]
            = {{"nvbandwidth.txt", "24.62"},         {"nvbandwidth.txt", "11.10"},
               {"nvbandwidth.json", "26.31"},        {"p2p.txt", "21.50"},
               {"bandwidth-test.txt", "24.1"},       {"transferbench.txt", "48.20"},
               {"perftest.txt", "11000.00"},         {"osu.txt", "12000.00"},
               {"simple-p2p.txt", "22.50"},          {"gdrcopy.txt", "500.25"},
               {"rocm-bandwidth-test.txt", "26.200"}};
        for (const auto& [fixture, figure] : figures) {
            COMPARE_TEXT(fixture + failuresIn(fixtureText(fixture)), fixture);
            for (const char* word : {"0.000", "nan", "-nan", "inf", "ERR"})
                COMPARE_TEXT(
                    fmt::format("{} {}: {}", fixture, word, failuresIn(replaced(fixtureText(fixture), figure, word))),
                    fmt::format("{} {}: failed no-figure", fixture, word));
        }
        COMPARE_TEXT(
            failuresIn(replaced(fixtureText("nccl-tests.txt"), "-1   3355.4   40.00   20.00", "-1 nan nan nan")),
            "failed no-figure");
    }

    void anOldNvbandwidthsZeroIsACopyThatWasNotTried()
    {
        COMPARE_TEXT(failuresIn(replaced(replaced(fixtureText("nvbandwidth.txt"), "N/A", "0.00"), "11.10", "0.00")),
                     "");
    }

    void wrongDataIsCorruption()
    {
        const std::string mismatch = "Verification error @ element 0: val = nan, ref = 0.000000\n";
        const std::string nccl = fixtureText("nccl-tests.txt");
        for (const std::string& text : {
                 replaced(fixtureText("simple-p2p.txt"), "Test passed\n", mismatch + mismatch + "Test failed!\n"),
                 mismatch,
                 replaced(nccl, "20.00      0\n# Out", "20.00      7\n# Out"),
                 replaced(nccl, ": 0 OK", ": 4 FAILED"),
                 std::string("# Out of bounds values : 4 FAILED\n"),
                 std::string(
                     "  134217728  16777216  float  sum  -1  3355.4  40.00  20.00  512  3355.4  40.00  20.00  0\n"),
                 fixtureText("nvbandwidth.txt") + "Invalid value when checking the pattern at 0x7f00\n",
                 fixtureText("transferbench.txt")
                     + "[ERROR] Transfer 0: Unexpected mismatch at index 12 of destination 0\n",
             })
            COMPARE_TEXT(text + failuresIn(text), text + "corrupt");
    }

    void theRuntimesErrorEndsARun()
    {
        COMPARE_TEXT(
            failuresIn(fixtureText("nvbandwidth.txt")
                       + "\nRunning device_to_host_memcpy_ce.\n[CUDA_ERROR_ECC_UNCORRECTABLE] uncorrectable ECC "
                         "error encountered in expression cuStreamSynchronize(s) in run() : memcpy.cpp:1\n"),
            "failed hardware");
        COMPARE_TEXT(failuresIn(fixtureText("p2p.txt")
                                + "Cuda failure p2pBandwidthLatencyTest.cu:1: 'unspecified launch failure'\n"),
                     "failed crash");
        COMPARE_TEXT(failuresIn(fixtureText("rocm-bandwidth-test.txt") + "Segmentation fault (core dumped)\n"),
                     "failed crash");
        COMPARE_TEXT(failuresIn(replaced(fixtureText("bandwidth-test.txt"), "PASS", "FAIL")), "failed setup");
        COMPARE_TEXT(failuresIn(replaced(fixtureText("nvbandwidth.json"), "\"Waived\"", "\"Error\"")), "failed setup");
        COMPARE_TEXT(
            failuresIn("$ ib_write_bw --use_cuda=0 node8\nCouldn't allocate MR\n Couldn't create IB resources\n"),
            "failed registration");
    }

    void anInterruptionBeforeTheFirstResultIsAHang()
    {
        for (const auto& [fixture, last] :
             {std::pair("nccl-tests.txt", "(GB/s)  (GB/s)\n"),
              std::pair("nvbandwidth.txt", "Running host_to_device_memcpy_ce.\n"),
              std::pair("p2p.txt", "     0 640.00"), std::pair("osu.txt", "(MB/s)\n"),
              std::pair("perftest.txt", "MsgRate[Mpps]\n"), std::pair("simple-p2p.txt", "GPU1...\n")}) {
            const std::string start = fixtureUpTo(fixture, last);
            COMPARE_TEXT(start + failuresIn(start + "^C\n$\n"), start + "timeout silence");
            COMPARE_TEXT(start + alarmsOf(judgedPaste(start)), start);
            COMPARE_TEXT(fixture + failuresIn(fixtureText(fixture) + "^C\n"), fixture);
        }
    }

    void aMessageBetweenRowsCostsNoRowAndStaysUnread()
    {
        const std::string message = "watchdog: error: task has failed\n";
        for (const auto& [fixture, row] :
             {std::pair("p2p.txt", "     1  22.50"), std::pair("nccl-tests.txt", "   134217728"),
              std::pair("smi-query.csv", "1, NVIDIA"), std::pair("smi-q-health.txt", "    ECC Errors"),
              std::pair("ibstat.txt", "\t\tRate"), std::pair("lspci-vvv.txt", "\t\tLnkSta")}) {
            const Snapshot read
                = openPaste(replaced(fixtureText(fixture), std::string("\n") + row, "\n" + message + row));
            COMPARE_TEXT(digestOf(read), digestOf(openFixture(fixture)));
            VERIFY_CONTAINS(fixture + noticesOf(read, NoticeKind::Unread), "task has failed");
        }
    }

    void aGarbledRowBlocksAnOk()
    {
        const Snapshot read = judgedWith("p2p.txt", "0 640.00  21.50", "0 640.00  2#.50");
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Unread), "2#.50");
        QVERIFY(read.verdict != Verdict::Ok);
    }

    void ncclRowsAreJoinedAcrossLogLines()
    {
        for (const std::string host : {"node7", "3f2a9c"}) {
            const std::string log = host + ":41:41 [0] NCCL INFO AllGather: opCount 0\n";
            const std::string whole = replaced(fixtureText("nccl-tests.txt"), "node7", host);
            const std::string split = replaced(replaced(whole, "none      -1", "none      -1" + log + log),
                                               "      0   ", "      0" + log + "   ");
            COMPARE_TEXT(resultsOf(openPaste(split)), resultsOf(openPaste(whole)));
            COMPARE_TEXT(failuresIn(replaced(split, "20.00      0\n# Out", "20.00      3\n# Out")), "corrupt");
        }
    }

    void aRunWithoutItsBannerKeepsItsDevices()
    {
        for (const auto& [fixture, start] :
             {std::pair("nvbandwidth.txt", "Device 0"), std::pair("p2p.txt", "Device: 0"),
              std::pair("simple-p2p.txt", "> Peer"), std::pair("nccl-tests.txt", "#  Rank  0"),
              std::pair("rocm-bandwidth-test.txt", "Device: 0"), std::pair("bandwidth-test.txt", "Device 0")}) {
            const auto modelsOf = [](const Snapshot& snapshot) {
                std::string models;
                for (const Node* gpu : snapshot.machine.nodesOf(NodeKind::Gpu))
                    models += gpu->model + (gpu->pci ? toString(*gpu->pci) : "") + "\n";
                return models;
            };
            const std::string text = fixtureText(fixture);
            COMPARE_TEXT(fixture + modelsOf(openPaste(text.substr(text.find(start)))),
                         fixture + modelsOf(openPaste(text)));
        }
    }

    void anMpiTagWithinARowIsNoCell()
    {
        const std::string whole = fixtureText("nccl-tests.txt");
        COMPARE_TEXT(resultsOf(openPaste(replaced(replaced(whole, "-1  ", "-1[0]  "), "      0   ", "      0[0]   "))),
                     resultsOf(openPaste(whole)));
    }

    void oneRankCannotHangOnALink()
    {
        const std::string start = replaced(fixtureUpTo("nccl-tests.txt", "(GB/s)  (GB/s)\n"), "Rank  1", "Rank  0");
        COMPARE_TEXT(failuresIn(start + "^C\n"), "failed setup");
        VERIFY_CONTAINS(judgedPaste(start).headline, "crossed no link");
    }

    void perftestsComplaintsNeedNoBanner()
    {
        COMPARE_TEXT(failuresIn("Completion with error at client Failed status 12: wr_id 0 syndrom 0x81 scnt=128\n"),
                     "failed completion");
        VERIFY_CONTAINS(judgedPaste("Invalid MTU\n Parser function exited with Error\n").headline,
                        "refused its options");
    }

    void theSamplesGigabytesAreBinary()
    {
        COMPARE_TEXT(resultsOf(openFixture("simple-p2p.txt")), "p2p gpu0>gpu1 24.159\n");
        COMPARE_TEXT(resultsOf(openFixture("gdrcopy.txt")), "h2d >gpu1 10.486\nd2h gpu1> 0.52455\n");
        COMPARE_TEXT(alarmsOf(judgedWith("gdrcopy.txt", "131072", "67108864")), "");
    }
};

LANEMAP_SUITE(FailedRunsTest)
#include "failed_runs_test.moc"
