// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "import/containers/bundle.h"
#include "import/containers/excerpt.h"
#include "logs/logs.h"
#include "model/cluster.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "model/stop.h"
#include "workflow/sources.h"

#include <QTemporaryDir>

#include <fmt/format.h>

#include <sys/stat.h>

#include <random>
#include <thread>

using namespace lanemap;
using namespace lanemap::test;

class ContainersTest : public QObject {
    Q_OBJECT

    static std::string failingReport()
    {
        return withText(logFixture("bug-report.txt"), "[   20.000000] last line of dmesg\n", xidLine(79));
    }
    static std::string noticesIn(const Snapshot& snapshot, NoticeKind kind)
    {
        std::string texts;
        for (const Notice& notice : snapshot.notices)
            texts += notice.kind == kind ? notice.text + '\n' : "";
        return texts;
    }
    static std::string noise(std::size_t lines)
    {
        std::string text;
        for (std::size_t line = 0; line < lines; ++line)
            text += fmt::format("[{}.000000] audit: type=1400 serial {:x} {:-<400}\n", 6000 + line, line * 2654435761U,
                                "");
        return text;
    }
    static PackedFiles sosreport(const std::string& host, const std::string& dmesg)
    {
        const std::string top = "sosreport-" + host + "-2025-03-03-abcdefg/";
        const std::string report = logFixture("bug-report.txt");
        const std::size_t lspci = report.find("0000:17:00.0 3D");
        return {{top + "etc/motd", xidLine(48)},
                {top + "sos_commands/kernel/dmesg", dmesg},
                {top + "sos_commands/pci/lspci_-nnvv", report.substr(lspci, report.find("____", lspci) - lspci)},
                {top + "sos_commands/host/hostname", host + '\n'},
                {top + "sys/class/dmi/id/product_name", "Server\n"}};
    }

private slots:
    void readsOnlyTheSectionsThatTellOfLinks()
    {
        const Snapshot judged = judgeBytes(logFixture("bug-report.txt"));
        QCOMPARE(alarmsOf(judged), "");
        QCOMPARE(judged.verdict, Verdict::Ok);
        QCOMPARE(judged.machine.name, "node1");
        QCOMPARE(judged.machine.nodesOf(NodeKind::Gpu).size(), 2);
    }

    void readsABugReportAsEditorsSaveIt()
    {
        std::string windows;
        std::string quoted = "> ";
        std::string wide = "\xff\xfe";
        std::string oldMac = logFixture("bug-report.txt");
        for (char& character : oldMac) {
            windows += character == '\n' ? "\r\n" : std::string(1, character);
            quoted += character == '\n' ? "\n> " : std::string(1, character);
            wide += {character, '\0'};
            character = character == '\n' ? '\r' : character;
        }
        for (const std::string& bytes : {"\xef\xbb\xbf" + windows, wide, oldMac, quoted})
            QCOMPARE(judgeBytes(bytes).verdict, Verdict::Ok);
    }

    void opensEveryPackingByContent()
    {
        const std::string report = failingReport();
        const std::size_t half = report.size() / 2;
        const std::string tar = archived(Packer::Tar, {{"logs/report.log", report}});
        const std::vector<std::pair<std::string, std::string>> forms{
            {report, "x"},
            {compressed(Packer::Gzip, report.substr(0, half)) + compressed(Packer::Gzip, report.substr(half)), "x"},
            {compressed(Packer::Xz, report), "x"},
            {compressed(Packer::Zstd, report), "x"},
            {compressed(Packer::Bzip2, report), "x"},
            {tar, "x!logs/report.log"},
            {compressed(Packer::Xz, tar), "x!logs/report.log"},
            {archived(
                 Packer::Zip,
                 {{"a.tgz",
                   compressed(Packer::Gzip, archived(Packer::Tar, {{"r.gz", compressed(Packer::Gzip, report)}}))}}),
             "x!a.tgz!r.gz"},
        };
        for (const auto& [bytes, member] : forms) {
            const Snapshot judged = judgeBytes(bytes, "x");
            QCOMPARE(alarmsOf(judged), "fault xid gpu1");
            const Source source = judged.findings.front().sources.front();
            QCOMPARE(source.file, member);
            QCOMPARE(readExcerpt(bytes, "x", source, 0).lines.at(0) + '\n', xidLine(79));
            const Source listed = judged.machine.uplink(gpuId(1))->source;
            VERIFY_CONTAINS(join(readExcerpt(bytes, "x", listed, 4).lines, "\n"), "0000:65:00.0 3D");
        }
    }

    void datesAFallThatOnlyAnOlderLogHolds()
    {
        const std::string fall = "node1 kernel: NVRM: Xid (PCI:0000:65:00): 79, GPU has fallen off the bus.\n";
        std::string report
            = withText(logFixture("bug-report.txt"),
                       "\n  journalctl -b -0:", "2025-03-03T03:51:09.000001+00:00 " + fall + "\n  journalctl -b -0:");
        report = withText(report, "Mar 02 21:15:04", "Mar 03 03:51:09 " + fall + "Mar 03 03:52:00");
        const Snapshot judged = judgeBytes(report);
        QCOMPARE(alarmsOf(judged), "warning xid gpu1");
        VERIFY_CONTAINS(judged.headline, "(Xid 79), before the last restart, on 2025-03-03 03:51:09");
    }

    void makesAClusterOfSeveralHosts()
    {
        const std::string boot = logFixture("dmesg-boot.txt");
        const auto packed
            = [](const PackedFiles& files) { return compressed(Packer::Xz, archived(Packer::Tar, files)); };
        const Snapshot one = judgeBytes(packed(sosreport("node1", boot)));
        QCOMPARE(alarmsOf(one), "");
        QVERIFY(!one.cluster);
        const Snapshot both = judgeBytes(archived(Packer::Zip,
                                                  {{"1.tar.xz", packed(sosreport("node1", boot))},
                                                   {"2.tar.xz", packed(sosreport("node2", boot + xidLine(79)))}}));
        QCOMPARE(membersOf(both).size(), 2);
        QCOMPARE(both.machine.name, "node2");
        QCOMPARE(alarmsOf(both), "fault xid gpu1");

        const Snapshot folders
            = judgeBytes(archived(Packer::Tar, {{"a/dmesg.txt", boot}, {"b/dmesg.txt", boot + xidLine(79)}}));
        QCOMPARE(membersOf(folders).size(), 2);
        QCOMPARE(folders.machine.name, "b");
        QVERIFY(!judgeBytes(archived(Packer::Tar, {{"a/boot.txt", boot}, {"b/later.txt", xidLine(79)}})).cluster);
    }

    void namesAFileThatItDoesNotKnow()
    {
        const Snapshot judged = judgeBytes(archived(
            Packer::Zip,
            {{"notes.txt", "Dear support\n"}, {"empty", ""}, {"core", std::string(9, '\0')}, {"dmesg", xidLine(79)}}));
        QCOMPARE(judged.verdict, Verdict::Fault);
        VERIFY_CONTAINS(noticesIn(judged, NoticeKind::Skipped), "notes.txt, empty and core");
        VERIFY_CONTAINS(errorOf([] { judgeBytes(archived(Packer::Tar, {{"notes.txt", "Dear support\n"}})); }),
                        "notes.txt");
    }

    void givesWhatCouldBeReadOfACutFile()
    {
        const std::string log = xidLine(79) + noise(300);
        for (const std::string& whole :
             {compressed(Packer::Gzip, log), compressed(Packer::Gzip, archived(Packer::Tar, {{"dmesg", log}})),
              archived(Packer::Tar, {{"dmesg", log}}), archived(Packer::Zip, {{"dmesg", log}})}) {
            const Snapshot judged = judgeBytes(whole.substr(0, whole.size() / 3));
            QCOMPARE(judged.verdict, Verdict::Fault);
            VERIFY_CONTAINS(noticesIn(judged, NoticeKind::Unread), "cut off");
        }
    }

    void neverCallsADamagedFileOk()
    {
        const std::string report = logFixture("bug-report.txt");
        std::string wrongSum = compressed(Packer::Gzip, report);
        wrongSum[wrongSum.size() - 6] ^= 1;
        QCOMPARE(judgeBytes(wrongSum).verdict, Verdict::Unknown);
        const Snapshot hung = judgeBytes(report.substr(0, report.find("HIC Info")));
        QCOMPARE(hung.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(noticesIn(hung, NoticeKind::Unread), "nvidia-smi --query --unit");
        VERIFY_CONTAINS(errorOf([&] { judgeBytes(compressed(Packer::Xz, report).substr(0, 40)); }),
                        "nothing could be read");
    }

    void streamsALongLog()
    {
        const Snapshot judged = judgeBytes(noise(12'000) + xidLine(79));
        QCOMPARE(judged.verdict, Verdict::Fault);
        QCOMPARE(judged.findings.front().sources.front().line, 12'001);
    }

    void refusesWhatIsPastALimit()
    {
        std::string nested = xidLine(79);
        for (int depth = 0; depth < 3; ++depth)
            nested = archived(Packer::Zip, {{"inner", nested}});
        QCOMPARE(judgeBytes(nested).verdict, Verdict::Fault);
        VERIFY_CONTAINS(errorOf([&] { judgeBytes(compressed(Packer::Gzip, nested)); }), "deeper than the limit of 3");

        const auto manyTimes = [](int times, const std::string& block) {
            const std::string member = compressed(Packer::Gzip, block);
            std::string bomb;
            for (int count = 0; count < times; ++count)
                bomb += member;
            return bomb;
        };
        VERIFY_CONTAINS(errorOf([&] { judgeBytes(manyTimes(21, std::string(1'000'000, '\n'))); }), "20000000 lines");
        VERIFY_CONTAINS(errorOf([&] { judgeBytes(manyTimes(1025, std::string(1 << 20, 'x'))); }), "limit of 1 GiB");
    }

    void readsAFolderPastAFifo()
    {
        const QTemporaryDir scratch;
        const std::filesystem::path folder = scratch.path().toStdString();
        for (const auto& [name, content] : sosreport("node7", logFixture("dmesg-boot.txt") + xidLine(79))) {
            create_directories((folder / name).parent_path());
            writeFileAtomically(folder / name, content);
        }
        const std::filesystem::path top = *std::filesystem::directory_iterator(folder);
        QCOMPARE(mkfifo((folder / "pipe").c_str(), 0600), 0);
        create_directory_symlink(folder, folder / "circle");
        for (const auto& path : {folder, top}) {
            Snapshot read = readRecordedSource(path);
            diagnose(read);
            QCOMPARE(read.machine.name + ": " + alarmsOf(read), "node7: fault xid gpu1");
            QCOMPARE(readExcerpt(read.findings.front().sources.front(), 0).lines.at(0) + '\n', xidLine(79));
            QCOMPARE(contains(noticesIn(read, NoticeKind::Unread), "not a regular file"), path == folder);
        }
    }

    void stopsWaitingForAPipe()
    {
        const QTemporaryDir scratch;
        const std::string pipe = scratch.filePath("pipe").toStdString();
        QCOMPARE(mkfifo(pipe.c_str(), 0600), 0);
        std::string error;
        {
            const std::jthread reader(
                [&](const std::stop_token& stop) { error = errorOf([&] { readRecordedSource(pipe, stop); }); });
            QTest::qSleep(50);
        }
        QCOMPARE(error, Stopped().what());
    }

    /// $LANEMAP_MUTATIONS asks for more than the usual few.
    void survivesMutations()
    {
        const std::string logs = logFixture("dmesg-boot.txt") + logFixture("journal-link-lost.txt");
        const std::vector<std::string> seeds{
            logs,
            failingReport(),
            logFixture("nccl-debug.txt"),
            logFixture("fabricmanager.txt"),
            archived(Packer::Tar, sosreport("node1", logs)),
            compressed(Packer::Gzip, logs),
            archived(Packer::Zip, {{"a/b", logs}, {"c/b", compressed(Packer::Zstd, logs)}})};
        const int rounds = parseInt(environmentValue("LANEMAP_MUTATIONS").value_or("")).value_or(70);
        std::mt19937 random(1);
        int opened = 0;
        for (int round = 0; round < rounds; ++round) {
            std::string bytes = seeds[static_cast<std::size_t>(round) % seeds.size()];
            for (unsigned edits = 1 + random() % 12; edits > 0 && !bytes.empty(); --edits) {
                const std::size_t at = random() % bytes.size();
                const std::size_t length = random() % 40;
                const std::array<std::string, 4> insertions{"", bytes.substr(random() % bytes.size(), length), "\n",
                                                            "99999999999"};
                if (random() % 2 == 0)
                    bytes[at] = static_cast<char>(random());
                else
                    bytes.replace(at, random() % 2 * length, insertions.at(random() % insertions.size()));
            }
            Snapshot judged;
            if (!errorOf([&] { judged = importBytes(bytes, "input"); }).empty())
                continue;
            diagnose(judged);
            Snapshot reopened = readSnapshot(writeSnapshot(judged));
            diagnose(reopened);
            QVERIFY2(reopened.headline == judged.headline, std::to_string(round).c_str());
            ++opened;
        }
        QVERIFY(opened > rounds / 2);
    }
};

LANEMAP_SUITE(ContainersTest)
#include "containers_test.moc"
