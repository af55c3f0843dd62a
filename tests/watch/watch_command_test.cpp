// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/json_codec.h"
#include "support/program.h"
#include "support/suite.h"

#include <QTemporaryDir>
#include <nlohmann/json.hpp>

#include <csignal>

using namespace lanemap;
using namespace lanemap::test;

class WatchCommandTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    ProgramResult shell(const std::string& script) const { return runScript(script, m_folder.path()); }

    /// Collects the process's output until it holds the part.
    static bool awaitOutput(QProcess& process, std::string& output, std::string_view part)
    {
        while (!contains(output += process.readAllStandardOutput().toStdString(), part)) {
            if (!process.waitForReadyRead(60'000))
                return false;
        }
        return true;
    }

private slots:
    void jsonHasALineForEachInterval()
    {
        const ProgramResult result
            = shell("lanemap watch example:half-bandwidth --format json --interval 50ms --duration 0.2s");
        QCOMPARE(result.status, 2);
        const auto lines = split(trim(result.output), '\n');
        QCOMPARE(lines.size(), 4U);
        const Json first = parseJson(lines.front());
        QCOMPARE(first["findings"].at(0).value("rule", ""), "narrow-link");
        const Json last = parseJson(lines.back());
        QCOMPARE(last.value("seconds", 0.0), 0.2);
        QVERIFY(!last.contains("findings"));
        const Json& traffic = last["traffic"].at(0);
        QCOMPARE(traffic.value("link", ""), "pcie:switch0-gpu0");
        QCOMPARE(traffic.value("from", ""), "switch0");
        QCOMPARE(traffic.value("to", ""), "gpu0");
        QCOMPARE(traffic.value("origin", ""), "simulated");
        QVERIFY(traffic["gb_per_s"] > 20 && traffic["gb_per_s"] < 26);
    }

    void aPipeGetsPlainLinesAndMayClose()
    {
        const ProgramResult result = shell("lanemap watch example:geforce --interval 50ms | head -n 2");
        QCOMPARE(result.status, 0);
        VERIFY_CONTAINS(result.output, "0.05 s (simulated)  GPU0:");
        VERIFY_CONTAINS(result.output, "train.py");
        QVERIFY(!contains(result.output, "\x1b"));
    }

    void prometheusGetsOneExposition()
    {
        const ProgramResult result = shell("lanemap watch example:geforce --format prometheus --duration 5s --no-wait");
        VERIFY_CONTAINS(result.output, "lanemap_watch_seconds 5\n");
        VERIFY_CONTAINS(result.output, R"(to="gpu0",origin="simulated"} )");
        QCOMPARE(QString::fromStdString(result.output).count("# TYPE lanemap_traffic_bytes_per_second"), 1);
    }

    void mistakesAreNamed()
    {
        shell("lanemap show example:geforce -o saved.json");
        const std::vector<std::pair<std::string, std::string>> mistakes{
            {"example:geforce --interval 49ms", "at least 50ms"},
            {"example:geforce --interval 0", "at least 50ms"},
            {"example:geforce --interval soon", "not a length of time"},
            {"example:geforce --no-wait", "give --duration"},
            {"example:geforce -o missing/run.jsonl", "cannot write"},
            {"saved.json", "no traffic to watch"},
            {"saved.json -o saved.json", "would replace"},
            {"- <saved.json", "not a recording"}};
        for (const auto& [arguments, told] : mistakes) {
            const ProgramResult result = shell("lanemap watch " + arguments);
            QCOMPARE(result.status, 3);
            VERIFY_CONTAINS(result.errors, told);
        }
    }

    void aHostIsReachedBySsh()
    {
        writeScript(m_folder.filePath("ssh").toStdString(), "echo \"$@\" >ssh-arguments; exit 255");
        QCOMPARE(shell("PATH=$PWD:$PATH lanemap watch --host gpu7.invalid").status, 3);
        VERIFY_CONTAINS(readFile(m_folder.filePath("ssh-arguments").toStdString()), "gpu7.invalid");
    }

    void aKilledRunOpensEverywhere()
    {
        QProcess process;
        startProgram(process, lanemapProgram(),
                     {"watch", "example:geforce", "--interval", "50ms", "-o", m_folder.filePath("killed.jsonl")});
        std::string output;
        QVERIFY(awaitOutput(process, output, "0.20 s"));
        process.kill();
        process.waitForFinished();
        VERIFY_CONTAINS(shell("lanemap watch - <killed.jsonl").output, output.substr(0, output.find("0.20 s")));
        VERIFY_CONTAINS(shell("gzip -c killed.jsonl | lanemap check - --format line").output,
                        "without its closing line");
        VERIFY_CONTAINS(shell("lanemap show killed.jsonl").output, "mean / peak");
        VERIFY_CONTAINS(shell("lanemap export killed.jsonl -o run.svg && cat run.svg").output, "peak");
    }

    void aFullDiskCostsOnlyTheRecording()
    {
        const ProgramResult result = shell(
            "ulimit -f 64; lanemap watch example:geforce --duration 1000s --no-wait -o big.jsonl --format prometheus");
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.output, "lanemap_watch_seconds 1000\n");
        VERIFY_CONTAINS(result.errors, "the recording stopped early");
    }

    void ctrlCRestoresTheTerminalAndSumsUp()
    {
        QProcess process;
        const QString command = "stty cols 100 rows 40; exec \"$LANEMAP\" watch example:dgx-a100 --interval 100ms";
        startProgram(process, "script", {"-qefc", command, "/dev/null"},
                     {"TERM=xterm", "SHELL=/bin/sh", "LANEMAP=" + lanemapProgram()});
        std::string output;
        QVERIFY2(awaitOutput(process, output, "of watching"), output.c_str());
        process.write("\x03");
        QVERIFY(process.waitForFinished());
        output += process.readAllStandardOutput().toStdString();
        QCOMPARE(process.exitCode(), 0);
        const std::size_t restored = output.find("\x1b[?7h\x1b[?25h\x1b[?1049l");
        QVERIFY(output.starts_with("\x1b[?1049h") && restored != std::string::npos);
        for (const char* part : {"switch 0", "████", "train.py"})
            VERIFY_CONTAINS(output.substr(0, restored), part);
        VERIFY_CONTAINS(output.substr(restored), "OK (simulated): ");
        VERIFY_CONTAINS(output.substr(restored), "mean / peak");
    }

    void anInterruptThatCutsADurationShortIsNoSuccess()
    {
        QProcess process;
        startProgram(process, lanemapProgram(), {"watch", "example:geforce", "--interval", "50ms", "--duration", "1h"});
        std::string output;
        QVERIFY(awaitOutput(process, output, "GPU0"));
        kill(static_cast<pid_t>(process.processId()), SIGTERM);
        const ProgramResult result = finishProgram(process);
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.output, "of watching");
    }
};

LANEMAP_SUITE(WatchCommandTest)
#include "watch_command_test.moc"
