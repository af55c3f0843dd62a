// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/discover.h"
#include "discover/sysfs_listing.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "standin_verbs/standin_hcas.h"
#include "support/program.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <random>

using namespace lanemap;
using namespace lanemap::test;

class CollectTest : public QObject {
    Q_OBJECT

    std::optional<QTemporaryDir> m_folder;
    std::optional<standin::StandinHcas> m_hardware;

    ProgramResult run(const std::string& script) const
    {
        return runScript("PATH=$PWD/tools:$PATH; " + script, m_folder->path(), m_hardware->environment());
    }

    void tool(const std::string& name, const std::string& script) const
    {
        writeScript(m_folder->path().toStdString() + "/tools/" + name, script);
    }

    /// Leaves the archive as all.tar.gz, and its members in members/.
    ProgramResult collect(const std::string& shell = "dash") const
    {
        return run(fmt::format("lanemap collect --script >collect.sh && made=$({} collect.sh) && mv $made all.tar.gz "
                               "&& mkdir -p members && tar -xzf all.tar.gz -C members --strip-components=1",
                               shell));
    }

    std::string member(const std::string& name) const { return run("cat members/" + name).output; }

private slots:
    void init()
    {
        nlohmann::json machine = standin::twoGpusWithHcas();
        machine["gpus"][1]["width"] = 8;
        m_hardware.emplace(machine);
        m_folder.emplace();
        run("mkdir tools");
        for (const char* name : {"dmesg", "journalctl", "lspci", "nvidia-smi", "rocm-smi", "amd-smi", "ibstat"})
            tool(name, "echo 'Operation not permitted' >&2; exit 1");
    }

    void theListingGivesWhatSysfsGives_data()
    {
        QTest::addColumn<QString>("shell");
        for (const char* shell : {"dash", "bash --posix", "busybox sh"})
            QTest::newRow(shell) << shell;
    }

    void theListingGivesWhatSysfsGives()
    {
        QFETCH(QString, shell);
        QCOMPARE(collect(shell.toStdString()).status, 0);
        const Machine listed = discoverListing(member("sysfs.txt"), "sysfs.txt").machine;
        const Machine real = discoverFolder(trim(run("echo $LANEMAP_SYSROOT").output)).machine;
        QCOMPARE(listed.nodesOf(NodeKind::Gpu).size(), 2U);
        QVERIFY(!listed.nodesOf(NodeKind::Hca).empty());
        const auto described = [](Machine machine) {
            machine.name.clear();
            return nlohmann::json::parse(writeSnapshot({.machine = machine}));
        };
        const nlohmann::json missing = nlohmann::json::diff(described(listed), described(real));
        QVERIFY2(missing.empty(), missing.dump().c_str());
    }

    void theArchiveOpensWithNoToolAndNoRoot()
    {
        tool("id", "echo 1000");
        const ProgramResult collected = collect();
        VERIFY_CONTAINS(collected.errors, "The kernel's log could not be read.");
        VERIFY_CONTAINS(collected.errors, "As root, this would add");
        const ProgramResult result = run("lanemap check all.tar.gz --format line");
        VERIFY_CONTAINS(result.output, "GPU1");
        VERIFY_CONTAINS(result.output, "x8");
        QCOMPARE(result.status, 2);
    }

    void aHungToolCostsOneDeadlineAndIsNoAllClear()
    {
        m_hardware.emplace(standin::twoGpusWithHcas());
        tool("nvidia-smi", "echo $$ >>started; exec sleep 600");
        tool("ibstat", "echo later");
        const ProgramResult result = collect("LANEMAP_COLLECT_SECONDS=2 dash");
        QCOMPARE(result.status, 0);
        VERIFY_CONTAINS(result.errors, "nvidia-smi -q gave no answer within 2 s.");
        QCOMPARE(run("wc -l <started").output, "1\n");
        QTRY_VERIFY(run("grep -q sleep /proc/$(cat started)/cmdline").status != 0);
        QCOMPARE(member("ibstat.txt"), "$ ibstat\nlater\n");
        VERIFY_CONTAINS(run("lanemap check all.tar.gz").output, "timed out");
        QVERIFY(run("lanemap check all.tar.gz").status != 0);
    }

    void leavesOneArchiveAndNothingElse()
    {
        const ProgramResult result = run("mkdir 'out put' tmp; TMPDIR=$PWD/tmp lanemap collect --into 'out put'");
        QCOMPARE(result.status, 0);
        QCOMPARE(run("find \"$PWD/out put\" tmp -mindepth 1").output, result.output);
        QCOMPARE(run("lanemap collect --into nowhere").status, 1);
    }

    void aDamagedListingIsReadOrRefused()
    {
        QCOMPARE(collect().status, 0);
        const std::string whole = member("sysfs.txt");
        VERIFY_CONTAINS(errorOf([&] { discoverListing(whole.substr(0, whole.size() / 2), "half"); }),
                        "half: the listing of sysfs is cut off");
        VERIFY_CONTAINS(errorOf([&] { discoverListing("==> " + std::string(999, '/') + " <==\n" + whole, "deep"); }),
                        "longer names");
        std::mt19937 random(1);
        for (int round = 0; round < 100; ++round) {
            std::string damaged = whole;
            for (int edit = 0; edit < 20; ++edit)
                damaged.replace(random() % damaged.size(), random() % 40, whole, random() % whole.size(),
                                random() % 40);
            errorOf([&] { QVERIFY(!discoverListing(damaged, "damaged").machine.nodes().empty()); });
        }
    }
};

LANEMAP_SUITE(CollectTest)
#include "collect_test.moc"
