// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "import/containers/bundle.h"
#include "import/import.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "report/export/export.h"
#include "report/text/page.h"
#include "report/text/watch_text.h"
#include "support/machines.h"
#include "support/suite.h"
#include "workflow/watch.h"

#include <QRegularExpression>
#include <QTemporaryDir>

#include <random>
#include <utility>

using namespace lanemap;
using namespace lanemap::test;

class RecordingTest : public QObject {
    Q_OBJECT

    const std::filesystem::path m_file = sourceDirectory() / "tests/watch/fixtures/recording.jsonl";
    const std::string m_text = readFile(m_file);

    static Snapshot opened(std::string_view text)
    {
        Snapshot snapshot = importBytes(text, "run.jsonl");
        diagnose(snapshot);
        return snapshot;
    }

    std::string firstLines(int count) const
    {
        std::size_t end = 0;
        while (count-- > 0)
            end = m_text.find('\n', end) + 1;
        return m_text.substr(0, end);
    }

private slots:
    void theFormatStaysReadable()
    {
        const Snapshot whole = opened(m_text);
        QCOMPARE(alarmsOf(whole), "fault device-vanished gpu1");
        const WatchedTraffic& in = whole.watched->traffic.front();
        QCOMPARE(in.mean.rate.gbPerSecond(), 15.0);
        QCOMPARE(in.peak.gbPerSecond(), 25.0);
        QCOMPARE(in.counted.count(), 3.0);
    }

    void aReplayGivesWhatTheWatchGave()
    {
        const QTemporaryDir folder;
        const std::string file = folder.filePath("run.jsonl").toStdString();
        Workbench example(std::vector<std::string>{"example:half-bandwidth"}, {});
        Watch live(example, {.interval = Seconds(1), .duration = Seconds(12), .paced = false});
        live.record(file);
        std::vector<TrafficFrame> frames;
        while (const auto frame = live.next())
            frames.push_back(*frame);

        Workbench recorded(std::vector<std::string>{file}, {});
        QCOMPARE(checkText(recorded.snapshot()), checkText(live.snapshot()));
        Watch replay(recorded, {.paced = false});
        for (const TrafficFrame& frame : frames)
            QCOMPARE(watchLines(live.snapshot(), replay.next().value(), {}, {}),
                     watchLines(live.snapshot(), frame, {}, {}));
        QVERIFY(!replay.next());
        QCOMPARE(replay.takeNewFindings().size(), 1U);
    }

    void howItWasSavedMakesNoDifference()
    {
        const QString text = QString::fromStdString(m_text);
        const QString windows = QChar(0xfeff) + QString(text).replace("\n", "\r\n");
        const std::string wide(reinterpret_cast<const char*>(windows.utf16()),
                               static_cast<std::size_t>(windows.size()) * 2);
        for (const std::string& saved :
             {windows.toStdString(), wide, '\n' + m_text + "\n\n", text.trimmed().toStdString(),
              "me@gpu7:~$ cat run.jsonl\n" + m_text + "me@gpu7:~$ "})
            QCOMPARE(writeSnapshot(opened(saved)), writeSnapshot(opened(m_text)));
    }

    void mergingKeepsTheWatch()
    {
        for (const bool first : {true, false}) {
            Snapshot plain = opened(m_text);
            plain.watched.reset();
            Snapshot merged = first ? mergeAll({opened(m_text), plain}) : mergeAll({plain, opened(m_text)});
            diagnose(merged);
            QCOMPARE(alarmsOf(merged), "fault device-vanished gpu1");
        }
    }

    void anEarlyEndIsTold()
    {
        const Snapshot killed = opened(firstLines(3));
        QCOMPARE(killed.verdict, Verdict::Ok);
        VERIFY_CONTAINS(killed.headline, "2 s of watching, but the recording stops there");

        const std::vector<std::pair<std::string, std::string>> endings{
            {"{\"end_s\":3,\"len", "cut off within line 4"},
            {"garbage\n", "run.jsonl:4: broken JSON"},
            {"{\"end_s\":3,\"length_s\":1,\"gb_per_s\":[1]}\n", "expected 8 rates"},
            {"{\"end_s\":2,\"length_s\":1,\"gb_per_s\":[]}\n", "does not advance"},
            {"{\"ended\":\"ssh was lost\"}\n", "broke off: ssh was lost"},
            {"{\"ended\":\"\"}\n" + m_text, "more follows"}};
        for (const auto& [ending, told] : endings) {
            const Snapshot cut = opened(firstLines(3) + ending);
            QCOMPARE(cut.verdict, Verdict::Unknown);
            VERIFY_CONTAINS(cut.headline, told);
            QCOMPARE(cut.watched->length.count(), 2.0);
        }
        const std::string rates = R"(,"length_s":1,"gb_per_s":[0,0,0,0,0,0,0,0]})";
        const Snapshot edited = opened(firstLines(3) + R"({"end_s":9)" + rates + '\n');
        QCOMPARE(edited.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(edited.headline, "lacks 6 s before line 4");
        QCOMPARE(opened(firstLines(1)).verdict, Verdict::Unknown);
        QCOMPARE(opened(firstLines(4) + "garbage\n").verdict, Verdict::Fault);
        VERIFY_CONTAINS(errorOf([&] { opened(m_text.substr(0, 300)); }), "cut off before its first sample");
        VERIFY_CONTAINS(errorOf([] { opened("{\"format\":\"lanemap-recording\",\"version\":2}\n"); }), "newer");
    }

    void theScreenFitsAndHoldsNoForeignEscape()
    {
        Watch watch(m_file, {.paced = false});
        for (int second = 1; const auto frame = watch.next(); ++second) {
            const std::string roomy = watchScreen(watch.snapshot(), *frame, {}, 40);
            VERIFY_CONTAINS(roomy, second < 3 ? "python" : "LOST");
            for (const std::size_t size : {1U, 5U, 9U, 24U, 40U, 80U, 200U}) {
                const std::string screen = watchScreen(watch.snapshot(), *frame, {.width = size + 39}, size + 6);
                QVERIFY(!contains(screen, "\x1b"));
                QVERIFY2(std::cmp_less_equal(std::ranges::count(screen, '\n'), size + 6), screen.c_str());
                for (const std::string_view line : split(screen, '\n'))
                    QVERIFY2(columnsOf(line) <= size + 39 && printable(line) == line, screen.c_str());
            }
        }
    }

    /// Swaps the file's own words and figures, which gets further than changing bytes does.
    void mutationsOpenOrAreRefused()
    {
        std::vector<std::string> words{"1e308", "-1", "0",           "1e-320",   "null",
                                       "[]",    "{}", "\"network\"", "\"host\"", "99999999"};
        std::vector<std::pair<std::size_t, std::size_t>> places;
        for (const auto& match : QRegularExpression("\"[^\"]*\"(?!:)(?=[,}\\]])|\\b[0-9]+(?=[,}\\]])")
                                     .globalMatch(QString::fromStdString(m_text))) {
            places.emplace_back(match.capturedStart(), match.capturedLength());
            words.push_back(match.captured().toStdString());
        }
        std::mt19937 random(18);
        const int rounds = std::max(200, qEnvironmentVariableIntValue("LANEMAP_MUTATIONS"));
        int openedCount = 0;
        for (int round = 0; round < rounds; ++round) {
            const auto [start, length] = places[random() % places.size()];
            const std::string text
                = std::string(m_text).replace(start, length, words[random() % (round % 2 == 0 ? 10 : words.size())]);
            std::optional<Snapshot> snapshot;
            if (!errorOf([&] { snapshot = opened(text); }).empty())
                continue;
            ++openedCount;
            QVERIFY2(errorOf([&] {
                         checkText(readSnapshot(writeSnapshot(*snapshot)));
                         pictureSvg(*snapshot, "", Palette::Light);
                     }).empty(),
                     text.c_str());
        }
        QVERIFY(openedCount > rounds / 4);
    }
};

LANEMAP_SUITE(RecordingTest)
#include "recording_test.moc"
