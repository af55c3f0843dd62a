// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/pastes.h"
#include "model/text.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class AccountingTest : public QObject {
    Q_OBJECT

    static std::string unreadAfterARun(std::string_view text)
    {
        return noticesOf(openPaste(fmt::format("{}\n{}\n", fixtureText("osu.txt"), text)), NoticeKind::Unread);
    }

private slots:
    void aComplaintIsQuoted()
    {
        for (const char* complaint :
             {"ERROR: widget 3 did not answer", "widgetd: failed to open /dev/widget0", "Unable to reach the widget",
              "Widget test ........ FAILED", "RuntimeError: the widget is gone", "widget errors: 17",
              "widget 2 timed out", "WARNING: GPU 3 is warmer than its twins", "Passed: 27, Failed: 1, Waived: 0"})
            COMPARE_TEXT(unreadAfterARun(complaint), fmt::format("\"{}\"\n", complaint));
    }

    void talkOfErrorsIsNoComplaint()
    {
        for (const char* talk :
             {"I get an error when the job starts.", "The first run failed, but that was a typo in the script.",
              "Could this error come from the cable?", "No errors in dmesg.", "widget errors: 0", "12 passed, 0 failed",
              "Error log:", "Issue: the link is downgraded by an old riser",
              "Total: 28, Passed: 28, Failed: 0, Waived: 0", "    \"failed\": false,",
              "Subject: Re: all-reduce fails on node7", "checkError(widget);",
              "This is what the test prints on the node that\nfailed yesterday.",
              "Dec 25 09:00:01 gpu01 sshd[12]: error: kex_exchange_identification: Connection closed"})
            COMPARE_TEXT(unreadAfterARun(talk), "");
    }

    void aFileWithOnlyAComplaintOpens()
    {
        const Snapshot read = openPaste("$ widget-smi\nFailed to initialise the widget\n");
        COMPARE_TEXT(noticesOf(read, NoticeKind::Unread), "\"Failed to initialise the widget\"\n");
        QVERIFY_THROWS_EXCEPTION(NothingRecognised, openPaste("It fails since Tuesday, and I do not know why.\n"));
    }

    void aStrayRowIsQuoted()
    {
        const Snapshot read = openPaste(replaced(fixtureText("p2p.txt"), "642.00\n", "642.00\n     2   3.10   3.20\n"));
        COMPARE_TEXT(noticesOf(read, NoticeKind::Unread), "\"2 3.10 3.20\"\n");
    }

    void rowsAfterAComplaintStillCount()
    {
        const Snapshot read
            = openPaste(replaced(fixtureText("p2p.txt"), "21.50\n", "21.50\nERROR: widget 3 did not answer\n"));
        COMPARE_TEXT(resultsOf(read), resultsOf(openFixture("p2p.txt")));
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Unread), "widget 3");
    }

    void onlyAPartMayHaveBeenMailed()
    {
        const std::string mailed
            = "nvbandwidth Version: v0.8\nRunning host_to_device_memcpy_ce.\n"
              "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n"
              "           0         1         2         3         4         5         6\n         7\n"
              " 0     25.00     25.00     25.00     25.00     25.00     25.00     25.00\n      6.00\n";
        VERIFY_CONTAINS(resultsOf(openPaste(fixtureText("smi-query.csv") + "\n" + mailed)), "h2d >gpu7 6\n");
    }

    void everyLineIsCountedOnce()
    {
        const Snapshot read = openPaste("Hello, is this normal?\n\n```\n$ osu_bw\n" + fixtureText("osu.txt")
                                        + "```\nwidget 0x17 rev=4\nERROR: widget 3 did not answer\n");
        QCOMPARE(read.lines, (std::vector<LineCount>{{"paste", 5, 4, 2, {11, 12}}}));
        for (const std::string& name : fixtureNames()) {
            const Snapshot whole = openFixture(name);
            COMPARE_TEXT(fmt::format("{} {}", name, whole.lines.at(0).unread), name + " 0");
        }
    }

    void eachRunKeepsItsSettings()
    {
        const std::string run = fixtureText("osu.txt");
        const auto settingsOf = [](const std::string& text) {
            std::vector<std::string> runs;
            for (const Measurement& result : openPaste(text).measurements) {
                if (result.bytes == Bytes{1024})
                    runs.push_back(result.facts.get(fact::settings).value_or("none"));
            }
            return join(runs, " | ");
        };
        COMPARE_TEXT(
            settingsOf("$ export MV2_USE_CUDA=1 API_TOKEN=secret\n$ mpirun -genv MV2_CUDA_BLOCK_SIZE 8192 osu_bw\n"
                       + run + "$ UCX_TLS=rc,cuda osu_bw\n" + run + "$ unset MV2_USE_CUDA\n$ osu_bw\n" + run),
            "MV2_CUDA_BLOCK_SIZE=8192\nMV2_USE_CUDA=1 | MV2_USE_CUDA=1\nUCX_TLS=rc,cuda | none");
        COMPARE_TEXT(
            settingsOf("MV2_USE_CUDA=1\nMV2_CUDA_BLOCK_SIZE=8192\n" + run + "\nAnd with:\nMV2_USE_CUDA=1\n" + run),
            "MV2_CUDA_BLOCK_SIZE=8192\nMV2_USE_CUDA=1 | MV2_USE_CUDA=1");
    }
};

LANEMAP_SUITE(AccountingTest)
#include "accounting_test.moc"
