// SPDX-License-Identifier: GPL-3.0-or-later
#include "cluster/four_nodes.h"
#include "support/suite.h"

#include <unistd.h>

using namespace lanemap;
using namespace lanemap::test;

/// A real Slurm of four nodes, in a network of its own.
class SlurmTest : public QObject {
    Q_OBJECT

    FourNodes m_nodes;
    QProcess m_slurm;

    ProgramResult run(const std::string& script) const
    {
        return runScript(
            fmt::format("nsenter --target {} --net --uts bash -c {}", m_slurm.processId(), shellQuote(script)),
            QString::fromStdString(m_nodes.folder()),
            {QString::fromStdString("SLURM_CONF=" + m_nodes.folder() + "/slurm.conf")});
    }

    std::string drained() const { return run("sinfo -h -N -p gpu --states=drain --format='%N %E'").output; }

    std::string logged() const { return run("cat syslog; rm syslog").output; }

    void setProlog(bool checks) const
    {
        writeScript(m_nodes.folder() + "/check",
                    checks ? fmt::format("export SLURM_CONF={0}/slurm.conf\nexec {0}/health-check", m_nodes.folder())
                           : "");
    }

    /// Occupies the node with a job until cleanup().
    void occupy(const char* node) const
    {
        QCOMPARE(run(fmt::format("sbatch -Q -w {0} --wrap 'touch {0}.busy; sleep 600'\n"
                                 "until [ -e {0}.busy ]; do sleep 0.2; done; rm {0}.busy",
                                 node))
                     .status,
                 0);
    }

    const std::string fleet = "lanemap fleet --slurm --format json --remote-program $PWD/on-node ";

private slots:
    void initTestCase()
    {
        if (geteuid() != 0 || QProcess::execute("unshare", {"--net", "--uts", "--pid", "--fork", "true"}) != 0)
            QSKIP("Slurm is started only as root, in namespaces of its own, which this system does not allow");
        if (!std::filesystem::exists("/usr/sbin/slurmctld") || !std::filesystem::exists("/usr/sbin/slurmd"))
            QSKIP("slurmctld and slurmd are not installed");
        const std::string become = m_nodes.become("SLURMD_NODENAME");
        const std::string programs = shellQuote((buildDirectory() / "bin").native());
        const std::string example
            = shellQuote((sourceDirectory() / "packaging/operations/lanemap-slurm-check").native());
        writeScript(m_nodes.folder() + "/on-node", fmt::format(R"({}exec {}/lanemap "$@")", become, programs));
        writeScript(m_nodes.folder() + "/health-check",
                    fmt::format("{}PATH={}/bin:{} exec {}", become, m_nodes.folder(), programs, example));
        std::filesystem::create_directory(m_nodes.folder() + "/bin");
        writeScript(m_nodes.folder() + "/bin/logger", fmt::format(R"(echo "$*" >>{}/syslog)", m_nodes.folder()));
        setProlog(false);
        startProgram(m_slurm, "setpriv",
                     {"--pdeathsig", "KILL", "unshare", "--net", "--uts", "--pid", "--fork", "--kill-child",
                      "--mount-proc", QString::fromStdString(sourceDirectory() / "tests/cluster/start-slurm"),
                      QString::fromStdString(m_nodes.folder())});
        m_slurm.waitForReadyRead(200'000);
        QVERIFY2(m_slurm.readLine() == "ready\n", m_slurm.readAllStandardError());
    }

    void cleanupTestCase()
    {
        m_slurm.kill();
        m_slurm.waitForFinished();
    }

    void init()
    {
        m_nodes.build(2, FourNodes::narrow());
        m_nodes.build(3, FourNodes::healthy());
    }

    void cleanup()
    {
        setProlog(false);
        run(R"sh(rm -f syslog bin/s*; scancel --me; while [ "$(squeue -h)" ]; do sleep 0.2; done
                 for node in $(sinfo -h -N -p gpu --states=drain --format=%N); do
                     scontrol update NodeName=$node State=UNDRAIN
                 done)sh");
    }

    void namesTheFaultyNodeAndTheHungOneAndCoversTheRest()
    {
        m_nodes.hang(3);
        const ProgramResult result = run(fleet + "--partition gpu --node-timeout 20s");
        QCOMPARE(rowsOf(result), "node2 checked fault\nnode3 hung fault\nnode1 checked ok\nnode4 checked ok\n");
        QCOMPARE(result.status, 2);
        QTRY_COMPARE_WITH_TIMEOUT(run("squeue -h").output, "", 60'000);
    }

    void takesAPartitionOrAnAllocationAndFindsItsOwnProgram()
    {
        QCOMPARE(rowsOf(run("lanemap fleet --partition debug --passive --format json")), "node1 checked ok\n");
        QCOMPARE(rowsOf(run("salloc -Q -w 'node[1-2]' " + fleet)), "node2 checked fault\nnode1 checked ok\n");
        VERIFY_CONTAINS(run(fleet + "--partition nowhere").errors, "Slurm lists no node in partition 'nowhere'");
    }

    void pairsRunThroughAnAllocation()
    {
        const ProgramResult result = run("salloc -Q -N 4 --exclusive " + fleet + "--pairs " + m_nodes.cableUp(2));
        for (const int node : {1, 4})
            m_nodes.build(node, FourNodes::healthy());
        QVERIFY2(rowsOf(result) == "node2 checked fault\nnode1 checked ok\nnode3 checked ok\nnode4 checked ok\n",
                 (result.errors + result.output).c_str());
        VERIFY_CONTAINS(result.output, "fleet-slow-port");
    }

    void aNodeThatIsTakenOrDrainedIsUnknownAndNotHung()
    {
        occupy("node3");
        run("scontrol update NodeName=node4 State=DRAIN Reason=repairs");
        QCOMPARE(rowsOf(run(fleet + "--nodelist 'node[1,3,4]' --step-timeout 5s")),
                 "node3 unreachable unknown\nnode4 unreachable unknown\nnode1 checked ok\n");
    }

    void theProbeGetsTheWholeNodeAndItsLimits()
    {
        writeScript(m_nodes.folder() + "/tell",
                    "echo $SLURM_CPUS_ON_NODE $SLURM_NTASKS $(ulimit -l) >got; scontrol show step >step");
        run("ulimit -S -l 4; lanemap show slurm://node1 --remote-program $PWD/tell");
        VERIFY_CONTAINS(run("cat step").output, "TRES=cpu=4,mem=1000M,node=1");
        VERIFY_CONTAINS(run("cat step").output, "Tasks=1 ");
        QVERIFY(!run("cat got").output.ends_with(" 4\n"));
    }

    void aNodeOfAnotherArchitectureRunsItsOwnBuild()
    {
        const ProgramResult result = run(R"sh(mkdir -p shared other && cp "$(command -v lanemap)" shared
            printf '#!/bin/sh\necho riscv64\n' >other/uname
            printf '#!/bin/sh\ntouch other/ran; exec lanemap "$@"\n' >shared/lanemap-portable-riscv64
            chmod +x other/uname shared/*
            PATH=$PWD/other:$PATH shared/lanemap show slurm://node1 && rm other/ran)sh");
        QVERIFY2(result.status == 0, result.errors.c_str());
    }

    void thePrologFailsOnAFaultyNodeWithoutCallingSlurm()
    {
        for (const char* command : {"/bin/squeue", "/bin/sinfo", "/bin/scontrol"})
            writeScript(m_nodes.folder() + command, "logger called Slurm; exit 1");
        setProlog(true);
        QCOMPARE(run("srun -w node1 echo ran").output, "ran\n");
        QCOMPARE(run("srun -w node2 echo ran").output, "");
        QTRY_COMPARE(drained(), "node2 Prolog error\n");
        const std::string log = logged();
        VERIFY_CONTAINS(log, "node2: fault: GPU1");
        QVERIFY(!contains(log, "called Slurm"));
    }

    void thePrologMovesNoDataBesideAnotherJob()
    {
        writeScript(m_nodes.folder() + "/bin/spy", R"(echo "warning: $*")");
        const auto prolog = [&] {
            run("mkdir -p spy; ln -sf ../bin/spy spy/lanemap; LANEMAP_SLURM_PATH=$PWD/spy SLURMD_NODENAME=node1 "
                "SLURM_JOB_ID=999 SLURM_SCRIPT_CONTEXT=prolog_slurmd nsenter --pid --mount --wd=. --target "
                + fmt::format("$(pgrep -P {}) ./health-check", m_slurm.processId()));
            return logged();
        };
        QTRY_VERIFY(prolog().ends_with("--format line\n"));
        occupy("node1");
        VERIFY_CONTAINS(prolog(), "--format line --passive");
    }

    void theHealthCheckDrainsAFaultyNodeWithTheFindingAsItsReason()
    {
        QCOMPARE(run("SLURMD_NODENAME=node2 ./health-check").status, 1);
        const std::string finding = run("SLURMD_NODENAME=node2 ./on-node check --format line").output;
        VERIFY_CONTAINS(finding, "GPU1");
        QCOMPARE(drained(), "node2 lanemap: " + finding.substr(std::size("fault:")));
    }

    void theHealthCheckSaysWhenItCannotAskSlurm()
    {
        writeScript(m_nodes.folder() + "/bin/squeue", "exit 127");
        QCOMPARE(run("SLURMD_NODENAME=node2 ./health-check").status, 3);
        VERIFY_CONTAINS(logged(), "node2 was not checked: squeue or sinfo failed");
        QCOMPARE(run("LANEMAP_SLURM_PATH=/usr/bin SLURMD_NODENAME=node1 ./health-check").status, 0);
    }

    void theHealthCheckLeavesABusyNodeAlone()
    {
        occupy("node2");
        QCOMPARE(run("SLURMD_NODENAME=node2 ./health-check").status, 0);

        nlohmann::json usedOutsideSlurm = FourNodes::healthy();
        usedOutsideSlurm["gpus"][0].update({{"processes", {1}}, {"runtime", {{"pcie_share", 0.3}}}});
        m_nodes.build(3, usedOutsideSlurm);
        QCOMPARE(run("SLURMD_NODENAME=node3 ./health-check").status, 0);
        QCOMPARE(drained(), "");

        usedOutsideSlurm["gpus"][0].erase("processes");
        m_nodes.build(3, usedOutsideSlurm);
        QCOMPARE(run("SLURMD_NODENAME=node3 ./health-check").status, 1);
        VERIFY_CONTAINS(drained(), "node3 lanemap: GPU0");
    }

    void theHealthCheckKeepsAnEarlierReason()
    {
        run("scontrol update NodeName=node2 State=DRAIN Reason=repairs; SLURMD_NODENAME=node2 ./health-check");
        QCOMPARE(drained(), "node2 repairs\n");
    }
};

LANEMAP_SUITE(SlurmTest)
#include "slurm_test.moc"
