// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/snapshot_file.h"
#include "support/machines.h"
#include "support/program.h"
#include "support/suite.h"

#include <QTemporaryDir>

using namespace lanemap;
using namespace lanemap::test;

class CommandsTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    ProgramResult shell(const std::string& script, const QStringList& environment = {}) const
    {
        return runScript(script, m_folder.path(), environment);
    }

private slots:
    void theExampleExitsTwoAndNamesItsGpus()
    {
        const ProgramResult result = shell("lanemap check example:half-bandwidth");
        QCOMPARE(result.status, 2);
        QVERIFY(result.output.starts_with("FAULT (simulated): GPU2 and GPU3"));
        QCOMPARE(result.errors, "");
    }

    void thisMachinesMemoryIsMeasured()
    {
        const ProgramResult result = shell("lanemap check --format json");
        const Snapshot snapshot = readSnapshot(result.output);
        QCOMPARE(result.status, static_cast<int>(snapshot.verdict));
        QVERIFY(!snapshot.machine.nodesOf(NodeKind::Package).empty());
        const auto memory = std::ranges::find(snapshot.measurements, TestKind::Memory, &Measurement::test);
        QVERIFY(memory != snapshot.measurements.end() && memory->rate > Rate()
                && memory->origin == MeasurementOrigin::Measured);
        QCOMPARE(contains(snapshot.headline, "No GPU was found"), snapshot.machine.nodesOf(NodeKind::Gpu).empty());
        QVERIFY(readSnapshot(shell("lanemap check --passive --format json").output).measurements.empty());
    }

    void aWrongCallGetsOneLineAndThree_data()
    {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("cause");
        QTest::newRow("flag") << "lanemap check --fast" << "--fast";
        QTest::newRow("command") << "lanemap chek" << "chek";
        QTest::newRow("format") << "lanemap check --format xml" << "xml";
        QTest::newRow("missing file") << "lanemap check gone.txt" << "No such file";
        QTest::newRow("unreadable file") << "ln -sf loop loop; lanemap check loop" << "symbolic links";
        QTest::newRow("wrong file") << "echo Dear all >mail; lanemap check mail" << "nvidia-smi";
        QTest::newRow("empty file") << ": >empty; lanemap check empty" << "empty";
        QTest::newRow("wrong folder") << "mkdir -p bare; lanemap check bare" << "sys";
        QTest::newRow("example") << "lanemap check example:dgx-9" << "dgx-1";
        QTest::newRow("device") << "lanemap path gpu0 gpu9 example:dgx-1" << "gpu9";
        QTest::newRow("test") << "lanemap test example:dgx-1 --test h3d" << "h3d";
        QTest::newRow("extension") << "lanemap export example:dgx-1 -o a.doc" << "svg";
        QTest::newRow("unwritable") << "lanemap check example:dgx-1 -o nowhere/a.json" << "nowhere";
        QTest::newRow("measuring a file")
            << "lanemap export example:dgx-1 -o a.json; lanemap test a.json --test h2d" << "measure";
        QTest::newRow("config") << R"(echo '{"thresholds": {"slw": 1}}' >c; lanemap check --config c)" << "slw";
    }

    void aWrongCallGetsOneLineAndThree()
    {
        QFETCH(QString, script);
        QFETCH(QString, cause);
        const ProgramResult result = shell(script.toStdString());
        QCOMPARE(result.status, 3);
        QCOMPARE(result.output, "");
        VERIFY_CONTAINS(result.errors, cause.toStdString());
        QCOMPARE(std::ranges::count(result.errors, '\n'), 1);
    }

    void aSavedSnapshotGivesTheSameAnswer()
    {
        const ProgramResult first
            = shell("lanemap check example:hidden-slow-link --expect gpus=8 --format json -o saved.json");
        QCOMPARE(shell("lanemap check - --format json <saved.json").output, first.output);
    }

    void aSitesConfigHoldsForItsOwnMachinesOnly()
    {
        shell(R"(mkdir -p lanemap; echo '{"expected_gpus": 99}' >lanemap/config.json)");
        const QStringList site{"XDG_CONFIG_HOME=" + m_folder.path()};
        QCOMPARE(shell("lanemap check --passive", site).status, 2);
        QCOMPARE(shell("lanemap check example:geforce", site).status, 0);
        QCOMPARE(shell("lanemap check example:geforce --config lanemap/config.json").status, 2);
    }

    void aPastedRateMayBeFromACloudButNotAtHalf()
    {
        const auto statusFor = [&](const std::string& rate) {
            return shell("printf ' Device 0: Tesla V100-SXM2-16GB\\n Quick Mode\\n Host to Device Bandwidth, 1 "
                         "Device(s)\\n"
                         " PINNED Memory Transfers\\n Transfer Size (Bytes) Bandwidth(GB/s)\\n 32000000 "
                         + rate + "\\n' | lanemap check -")
                .status;
        };
        QCOMPARE(statusFor("9.6"), 3);
        QCOMPARE(statusFor("6.3"), 1);
    }

    void copiesFromFarMemoryAreToldFromNearOnes()
    {
        VERIFY_CONTAINS(shell("lanemap check example:hgx-h100 --full").output, "of 52.1  across sockets");
        QVERIFY(!contains(shell("lanemap check example:hgx-h100").output, "across sockets"));
    }

    void pathShowsItsArithmetic()
    {
        VERIFY_CONTAINS(shell("lanemap path numa0 gpu2 example:dgx-1").output, "15.8 GB/s × 0.80");
    }

    void aClosedPipeIsNoCrash()
    {
        const ProgramResult result
            = shell("{ lanemap check example:mi300x --format json; echo $? >status; } | true; cat status");
        QVERIFY2(result.output == "0\n" || result.output == "3\n", result.output.c_str());
    }

    void aFullOutputIsReported()
    {
        const ProgramResult result = shell("lanemap check example:geforce >/dev/full");
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.errors, "No space");
    }

    void needsNoHomeAndNoTerminal()
    {
        const ProgramResult result = shell("setsid -w lanemap test --test memory --format csv <&-",
                                           {"HOME=/proc", "XDG_STATE_HOME=", "XDG_CONFIG_HOME=", "TERM="});
        QCOMPARE(result.errors, "");
        VERIFY_CONTAINS(result.output, "measured");
    }

    void aGermanLocaleChangesNothing()
    {
        const QStringList german{"LOCPATH=" + m_folder.path(), "LC_ALL=de_DE.UTF-8"};
        QCOMPARE(shell("localedef -i de_DE -f UTF-8 ./de_DE.UTF-8").status, 0);
        QCOMPARE(shell("locale decimal_point", german).output, ",\n");
        const std::string script
            = "lanemap test example:dgx-1 --test h2d --format csv -o de.json; lanemap check de.json";
        QCOMPARE(shell(script, german).output, shell(script).output);
    }

    void completionAsksTheProgram()
    {
        const auto complete = [&](const std::string& line) {
            const std::string script = "source "
                + shellQuote((sourceDirectory() / "packaging/completion.bash").string())
                + R"(; COMP_LINE=$0 COMP_POINT=${#0} COMP_WORDS=($0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _lanemap; echo "${COMPREPLY[@]}")";
            return shell("bash -c " + shellQuote(script) + ' ' + shellQuote(line)).output;
        };
        QCOMPARE(complete("lanemap ch"), "check\n");
        QCOMPARE(complete("lanemap check --pas"), "--passive\n");
        QCOMPARE(complete("lanemap check --format j"), "json\n");
        QCOMPARE(complete("lanemap show example:half"), "half-bandwidth\n");
    }
};

LANEMAP_SUITE(CommandsTest)
#include "commands_test.moc"
