// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/resources.h"
#include "probe/target.h"
#include "probe/watched_machine.h"
#include "support/findings.h"
#include "support/loopback_sshd.h"

#include <csignal>

#include <elf.h>
#include <sys/utsname.h>

using namespace lanemap;
using namespace lanemap::test;

class RemoteTest : public QObject {
    Q_OBJECT

    static QString source(const LoopbackSshd& sshd) { return " ssh://node1 --ssh-config " + sshd.configFile(); }

    static ProgramResult show(const LoopbackSshd& sshd, const QString& more = {}, const QStringList& environment = {})
    {
        return runLanemap(("show" + source(sshd) + more).split(' '), environment);
    }

    static void startWithoutGpus(QProcess& process, const QString& arguments)
    {
        startProgram(process, lanemapProgram(), (arguments + " --format json").split(' '));
    }

    /// A remote side that greets as a probe, and then runs this instead.
    static std::string impostor(const std::string& script)
    {
        return R"(echo '{"lanemap_probe": 1}'; read -r request; )" + script + "; cat >/dev/null; exit";
    }

private slots:
    void checksAMachineThroughABannerAsItWouldLocally()
    {
        const WatchedMachine machine;
        const LoopbackSshd sshd(exportsOf(machine.environment())
                                + R"(echo 'Welcome {"id": 1}'; echo Quota exceeded >&2; printf 'no line end')");
        QProcess process;
        startWithoutGpus(process, "check" + source(sshd));
        const Snapshot remote = WatchedMachine::finish(process);
        QTRY_VERIFY(machine.processes().empty());
        const Snapshot local = machine.run("check");
        QCOMPARE(remote.machine.nodesOf(NodeKind::Gpu).size(), 2U);
        QCOMPARE(remote.machine.links(), local.machine.links());
        QCOMPARE(remote.measurements.size(), local.measurements.size());
        QCOMPARE(remote.headline, local.headline);
    }

    void aRemoteCrashIsAFaultAndTheRestIsMeasured()
    {
        const WatchedMachine machine("copy", "crash");
        const LoopbackSshd sshd(exportsOf(machine.environment()));
        QProcess process;
        startWithoutGpus(process, "test --test h2d" + source(sshd));
        const Snapshot snapshot = WatchedMachine::finish(process);
        QCOMPARE(findingOf(snapshot, "test-crashed").affects, std::vector{gpuId(1)});
        QCOMPARE(snapshot.measurements.at(0).status, Status::Ok);
    }

    void aDroppedConnectionKeepsTheResultsAndLeavesNothingRunning()
    {
        const WatchedMachine machine("copy", "hang");
        const LoopbackSshd sshd(exportsOf(machine.environment()) + "echo $PPID >~/session");
        QProcess process;
        startWithoutGpus(process, "test --test h2d --size 64M" + source(sshd));
        machine.awaitHungProbe();
        kill(parseInt(readFile(sshd.home().toStdString() + "/session")).value(), SIGKILL);
        const Snapshot snapshot = WatchedMachine::finish(process);
        VERIFY_CONTAINS(snapshot.headline, "the probe on node1 lost its connection");
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
        QCOMPARE(snapshot.measurements.size(), 1U);
        QTRY_VERIFY_WITH_TIMEOUT(machine.processes().empty(), 30'000);
    }

    void explainsAHostThatCannotBeReachedOrTrusted()
    {
        const LoopbackSshd sshd;
        const ProgramResult closed = runLanemap({"show", "ssh://unreachable", "--ssh-config", sshd.configFile()});
        QCOMPARE(closed.status, 3);
        VERIFY_CONTAINS(closed.errors, "cannot reach unreachable: ssh: connect to host");
        VERIFY_CONTAINS(show(sshd, " --ssh-option UserKnownHostsFile=/dev/null").errors,
                        "Host key verification failed");
    }

    void offersToInstallAMissingProgram()
    {
        const LoopbackSshd sshd("", false);
        const ProgramResult missing = show(sshd, " --remote-program /nowhere/lanemap");
        QCOMPARE(missing.status, 3);
        VERIFY_CONTAINS(missing.errors, "node1 has no lanemap");
        if (!std::filesystem::exists("/usr/bin/lanemap"))
            VERIFY_CONTAINS(show(sshd).errors, "add --install-remote");
        VERIFY_CONTAINS(show(sshd, " --install-remote", {"LANEMAP_PORTABLE=/nowhere"}).errors, "no portable build");

        utsname system{};
        uname(&system);
        const std::string portable = sshd.home().toStdString() + "/portable";
        writeScript(portable, "exec " + shellQuote(lanemapProgram().toStdString()) + R"( "$@")");
        QCOMPARE(show(sshd, " --install-remote", {QString::fromStdString("LANEMAP_PORTABLE=" + portable)}).errors, "");
        QCOMPARE(readFile(fmt::format("{}/.cache/lanemap/lanemap-{}-{}", sshd.home().toStdString(), programVersion(),
                                      system.machine)),
                 readFile(portable));
        QCOMPARE(show(sshd).status, 0);
    }

    void installsTheBuildOfTheHostsArchitecture()
    {
        const LoopbackSshd sshd("PATH=$HOME:$PATH; printf Welcome", false);
        const std::string home = sshd.home().toStdString();
        for (const auto& [name, machine] : {std::pair{"/x86_64", EM_X86_64}, std::pair{"/aarch64", EM_AARCH64}}) {
            const Elf64_Ehdr header{.e_ident = ELFMAG, .e_machine = static_cast<Elf64_Half>(machine)};
            writeFileAtomically(home + name, {reinterpret_cast<const char*>(&header), sizeof header});
        }
        const auto install = [&](const std::string& architecture, const std::string& builds) {
            writeScript(home + "/uname", "echo " + architecture);
            return show(sshd, " --install-remote", {QString::fromStdString("LANEMAP_PORTABLE=" + builds)}).errors;
        };
        VERIFY_CONTAINS(install("aarch64", home + "/x86_64"), "no portable build for its aarch64 processor");
        const std::string both = fmt::format("{0}/x86_64:{0}/aarch64", home);
        VERIFY_CONTAINS(install("ppc64le", both), "no portable build for its ppc64le processor");
        QVERIFY(!std::filesystem::exists(home + "/.cache"));
        install("aarch64", both);
        install("x86_64", both);
        for (const char* name : {"x86_64", "aarch64"})
            QCOMPARE(readFile(fmt::format("{}/.cache/lanemap/lanemap-{}-{}", home, programVersion(), name)),
                     readFile(home + '/' + name));
    }

    void reachesAHostWithAnOldSshAndOptionsThatTheUserIgnores()
    {
        const LoopbackSshd sshd;
        const std::string home = sshd.home().toStdString();
        const std::string config = sshd.configFile().toStdString();
        writeFileAtomically(config, "IgnoreUnknown UseKeychain\nUseKeychain yes\n" + readFile(config));
        // To OpenSSH 7.4, RemoteCommand is as unknown as this other name is to today's.
        writeScript(home + "/ssh", R"sh(for word; do
            set -- "$@" "$(printf %s "$word" | sed s/RemoteCommand/LaterOption/)"; shift
        done; exec /usr/bin/ssh "$@")sh");
        const ProgramResult result = show(sshd, {}, {"PATH=" + sshd.home() + ":/usr/bin:/bin"});
        QCOMPARE(result.errors, "");
        QCOMPARE(result.status, 0);
    }

    void aProgramsPathStaysOneWord()
    {
        const LoopbackSshd sshd("", false);
        const QString path = sshd.home() + "/it's $(here); really";
        QVERIFY(QFile::link(lanemapProgram(), path));
        QCOMPARE(
            runLanemap({"show", "ssh://node1", "--ssh-config", sshd.configFile(), "--remote-program", path}).status, 0);
    }

    void badRepliesGetAClearError_data()
    {
        QTest::addColumn<QString>("remote");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const std::string& remote, const char* message) {
            QTest::newRow(name) << QString::fromStdString(remote) << message;
        };
        row("other version", R"(echo '{"lanemap_probe": 99, "version": "9.0"}'; exit)",
            "the lanemap on node1 is version 9.0, which cannot work with this one");
        row("broken greeting", R"(echo '{"lanemap_probe" oops'; exit)", "node1 did not answer as a probe");
        row("other program", "echo 'usage: lanemap' >&2; exit 2", "node1 did not answer as a probe: usage");
        row("broken JSON", impostor(R"(echo '{"id": 1, ')"), "node1 makes no sense");
        row("no snapshot", impostor(R"(echo '{"id": 1}')"), "node1 makes no sense");
        row("wrong type", impostor(R"(echo '{"id": 1, "snapshot": {"nodes": 7}}')"), "node1 makes no sense");
        row("escapes", impostor(R"(printf '%s\n' '{"id": 1, "error": "no\u001bc"}')"), "lanemap: no");
        row("endless line", impostor("head -c 70000000 /dev/zero"), "longer than 64 MiB");
    }

    void badRepliesGetAClearError()
    {
        QFETCH(QString, remote);
        QFETCH(QString, message);
        const ProgramResult result = show(LoopbackSshd(remote.toStdString()));
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.errors, message.toStdString());
        QVERIFY(!contains(result.errors, "\033"));
    }

    void resultsOfOtherTestsThanWereAskedForAreRefused()
    {
        const WatchedMachine machine;
        for (const char* edit : {R"(s/"to": *"gpu0"/"to":"gpu1"/)", R"(s/"results": *\[.*\]/"results":7/)"}) {
            const LoopbackSshd sshd(exportsOf(machine.environment())
                                    + fmt::format("lanemap probe | sed -u '/results/{}'; exit", edit));
            QProcess process;
            startWithoutGpus(process, "test --test h2d --to gpu0" + source(sshd));
            const Snapshot snapshot = WatchedMachine::finish(process);
            QVERIFY(snapshot.measurements.empty());
            VERIFY_CONTAINS(snapshot.headline, "node1 makes no sense");
        }
    }

    void aHostsNameNeverBecomesAnOptionOrShellCode()
    {
        for (const char* name : {"", "-oProxyCommand=x", "me@-x", "-l@host", "a b", "a;b", "$(x)", "`x`", "a\nb", "a'b",
                                 "host:0", "host:x", "%h", "[::1", "a/b"}) {
            VERIFY_CONTAINS(errorOf([&] { parseProbeTarget(std::string("ssh://") + name); }), "is not a host name");
            VERIFY_CONTAINS(errorOf([&] { parseProbeTarget(std::string("slurm://") + name); }), "is not a node name");
            VERIFY_CONTAINS(errorOf([&] { parseProbeTarget(std::string("k8s://") + name); }), "is not a node name");
        }
        const auto command = probeCommand(parseProbeTarget("ssh://ann.b@[::1]:2222").value(), {});
        QCOMPARE(std::vector(command.end() - 5, command.end() - 1),
                 (std::vector<std::string>{"-p", "2222", "--", "ann.b@::1"}));
    }
};

LANEMAP_SUITE(RemoteTest)
#include "remote_test.moc"
