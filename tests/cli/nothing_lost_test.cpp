// SPDX-License-Identifier: GPL-3.0-or-later
// Commands that must neither drop evidence nor destroy it.
#include "model/text.h"
#include "support/program.h"
#include "support/suite.h"

#include <QTemporaryDir>

using namespace lanemap;
using namespace lanemap::test;

class NothingLostTest : public QObject {
    Q_OBJECT

    /// The script starts beside good.csv, and bad.csv with a narrow link.
    static ProgramResult shell(const std::string& script)
    {
        const QTemporaryDir folder;
        return runScript(R"(
            table() {
                echo 'index, name, pcie.link.width.current, pcie.link.width.max'
                echo '0, NVIDIA H100 PCIe, 16, 16'
                echo "1, NVIDIA H100 PCIe, $1, 16"
            }
            table 16 > good.csv; table 4 > bad.csv
        )" + script,
                         folder.path());
    }

private slots:
    void anUnknownFileIsNamedAndHidesNoFault()
    {
        const ProgramResult bad
            = shell("echo hello > note.txt; : > empty.txt; lanemap check note.txt bad.csv empty.txt");
        VERIFY_CONTAINS(bad.output.substr(0, bad.output.find('\n')), "GPU1");
        VERIFY_CONTAINS(bad.output, "note.txt");
        VERIFY_CONTAINS(bad.output, "empty.txt");
        QCOMPARE(shell("lanemap check good.csv").status, 0);
        QCOMPARE(shell(": > empty.txt; lanemap check good.csv empty.txt").status, 3);
    }

    void aSourceIsReplacedOnlyByItsOwnKind_data()
    {
        QTest::addColumn<QString>("command");
        QTest::newRow("check") << "lanemap check good.csv -o ./good.csv";
        QTest::newRow("show") << "ln -s good.csv link.json; lanemap show good.csv -o link.json";
        QTest::newRow("export") << "lanemap export good.csv -o good.csv";
        QTest::newRow("fleet") << "lanemap fleet good.csv bad.csv -o good.csv";
    }

    void aSourceIsReplacedOnlyByItsOwnKind()
    {
        QFETCH(QString, command);
        const ProgramResult result = shell(command.toStdString() + " || table 16 | cmp - good.csv");
        VERIFY_CONTAINS(result.errors, "would replace the source");
        QCOMPARE(result.status, 0);
    }

    void aSnapshotMayReplaceItself()
    {
        QCOMPARE(shell("lanemap check good.csv -o a.json && lanemap check a.json -o a.json").status, 0);
    }

    void aFleetsFolderIsReadWhole()
    {
        const ProgramResult result = shell(
            "mkdir all; mv *.csv all; mkfifo all/pipe.json; echo hello > all/note; lanemap fleet all --format csv");
        for (const char* row : {"good", "bad", "pipe", "note"})
            VERIFY_CONTAINS(result.output, row);
        QVERIFY(result.status > 0);
    }

    void aSignalEndsACommandThatWaitsOnAFile()
    {
        for (const std::string command : {"check", "show", "export -o a.svg", "fleet", "check example:dgx-1"}) {
            // Opening the pipe for writing returns once Lanemap has it open.
            const ProgramResult result
                = shell("mkfifo pipe; lanemap " + command + " pipe & exec 3> pipe; kill $!; wait $! || echo stopped");
            QCOMPARE(result.output, "stopped\n");
        }
    }

    void diffSeesNvlinksThatDied()
    {
        const ProgramResult result = shell(R"(
            links() {
                echo 'GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-00000000-0000-0000-0000-000000000001)'
                for link in 0 1 2 3 4 5 6 7 8 9 10 11; do
                    [ $link -lt $1 ] && echo "  Link $link: 25 GB/s" || echo "  Link $link: <inactive>"
                done
            }
            links 12 > before.txt; links 8 > after.txt; lanemap diff before.txt after.txt)");
        QCOMPARE(result.status, 2);
        VERIFY_CONTAINS(result.output, "12 up");
    }

    void anonymizeCoversOtherHostsPromptsAndQuotedLines()
    {
        for (const std::string output : {"-v", "--format json", "-o a.html >/dev/null; cat a.html"}) {
            const ProgramResult result = shell(R"(
                { echo 'alice@bastion:~$ pdsh -w tiger,zebra nvidia-smi --query-gpu=index --format=csv'
                  sed 's/^/tiger: /' good.csv; sed 's/^/zebra: /' bad.csv
                  echo 'zebra: fatal error: cannot reach secretbox'; } > paste.txt
                lanemap check paste.txt --anonymize )"
                                               + output);
            VERIFY_CONTAINS(result.output, "host2");
            for (const char* secret : {"alice", "bastion", "tiger", "zebra", "secretbox"})
                QVERIFY2(!contains(result.output, secret), secret);
        }
    }
};

LANEMAP_SUITE(NothingLostTest)
#include "nothing_lost_test.moc"
