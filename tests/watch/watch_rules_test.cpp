// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "model/gpu_facts.h"
#include "model/snapshot_file.h"
#include "model/standing.h"
#include "report/text/text_report.h"
#include "support/suite.h"
#include "watch/scripted_job.h"
#include "workflow/watch.h"

using namespace lanemap;
using namespace lanemap::test;

class WatchRulesTest : public QObject {
    Q_OBJECT

    const LinkId m_ownLink{"pcie:switch1-gpu0"};

    static Snapshot watched(const std::string& example, const std::string& link = {}, const char* how = nullptr)
    {
        Workbench workbench(std::vector<std::string>{"example:" + example}, {});
        if (how)
            workbench.degrade(resolveLink(workbench.snapshot().machine, link).id, how);
        Watch watch(workbench, {.interval = Seconds(1), .duration = Seconds(18), .paced = false});
        while (watch.next())
            continue;
        return watch.snapshot();
    }

private slots:
    void everyExampleRunsAJob()
    {
        for (const ExampleInfo& example : listExamples()) {
            const Snapshot seen = watched(example.name);
            const Verdict wanted = example.name == "half-bandwidth" ? Verdict::Fault
                : example.name == "hidden-slow-link"                ? Verdict::Unknown
                                                                    : Verdict::Ok;
            const std::string told = example.name + ": " + seen.headline;
            QVERIFY2(seen.verdict == wanted, told.c_str());
            QVERIFY2(wanted != Verdict::Ok || contains(told, "watching: the job's traffic proved"), told.c_str());
            for (const WatchedTraffic& traffic : seen.watched->traffic)
                QCOMPARE(traffic.mean.origin, TrafficOrigin::Simulated);
        }
    }

    void theJobFeelsAPlantedFault()
    {
        const Snapshot narrow = watched("dgx-a100", "switch3", "x4");
        QCOMPARE(alarmsOf(narrow), "fault narrow-link gpu2,gpu3,mlx5_2,mlx5_3");
        VERIFY_CONTAINS(join(narrow.findings.front().evidence, " "), "stayed full");

        const Snapshot slow = watched("mi300x", "gpu0-gpu1", "50%");
        QCOMPARE(alarmsOf(slow), "");
        QCOMPARE(slow.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(findingOf(slow, "capped-link").summary, "between GPU0 and GPU1 never passed 2");
        QVERIFY(!wasTested(standingOf(slow, LinkId("xgmi:gpu0-gpu1"))));

        QVERIFY(!hasFinding(watched("dgx-a100", "gpu3", "x8"), "capped-link")); // its HCA only follows it
        VERIFY_CONTAINS(watched("dgx-a100", "gpu0-nvswitch0", "50%").headline, "GPU0 and NVSwitch 0 never passed 2");
    }

    void onlyAFullRateProves()
    {
        ScriptedJob job("dgx-a100");
        job.setAll(Channel::Port, 0, 0);
        job.setAll(Channel::Pcie, 0, 0);
        VERIFY_CONTAINS(job.run(1).headline, "nothing moved");
        job.set("gpu0", Channel::Pcie, 0, 14);
        QCOMPARE(job.run(30).verdict, Verdict::Ok);
        VERIFY_CONTAINS(job.run(0).headline, "proved no link");
        job.set("gpu0", Channel::Pcie, 0, 26).sampled = true;
        QCOMPARE(standingOf(job.run(1), m_ownLink), Standing::ReadsWell);
        job.set("gpu0", Channel::Pcie, 0, 26);
        QCOMPARE(standingOf(job.run(1), m_ownLink), Standing::Proven);
        QCOMPARE(standingOf(job.run(0), LinkId("pcie:bridge0-switch0")), Standing::Proven);
        VERIFY_CONTAINS(job.run(0).headline, "proved 1 of 8 host links");
    }

    void peerTrafficProvesNoUplink()
    {
        ScriptedJob job("dgx-a100");
        job.setAll(Channel::Port, 24, 24);
        job.setAll(Channel::Pcie, 25, 25);
        const Snapshot& seen = job.run(20);
        QCOMPARE(standingOf(seen, m_ownLink), Standing::Proven);
        QCOMPARE(standingOf(seen, LinkId("pcie:bridge0-switch0")), Standing::ReadsWell);
    }

    void aDriveMayHaveFedTheGpus()
    {
        Snapshot machine = ScriptedJob::liveExample("hidden-slow-link");
        Node& drive = machine.machine.ensureNode(NodeId("nvme0"), NodeKind::Device);
        drive.facts.set(fact::pciClass, std::string("0108"));
        Link& link = machine.machine.ensureLink(LinkKind::Pcie, NodeId("switch0"), NodeId("nvme0"));
        link.mode = link.maxA = link.maxB = {4, 4};
        ScriptedJob job(machine);
        job.setAll(Channel::Port, 0, 0);
        job.setAll(Channel::Pcie, 0, 12.5);
        const Snapshot& seen = job.run(10);
        QCOMPARE(standingOf(seen, LinkId("pcie:bridge0-switch0")), Standing::ReadsWell);
        QCOMPARE(standingOf(seen, LinkId("pcie:bridge1-switch1")), Standing::Proven);
        QCOMPARE(seen.verdict, Verdict::Ok);
    }

    void aBusyGpuPointsToWatch()
    {
        const Snapshot busy = checked(loadExample("geforce"), [](Measurement& result) {
            result = resultOf(result, Status::Skipped, "the GPU is in use");
            result.facts.set(choice::skipCause, SkipCause::Busy);
        });
        VERIFY_CONTAINS(checkText(busy), "$ lanemap watch\n");
    }

    void anInventedLinkIsNotProven()
    {
        Snapshot guest = ScriptedJob::liveExample("dgx-a100");
        guest.machine.facts.set(fact::virtualMachine, true);
        Link& link = *guest.machine.findLink(m_ownLink);
        link.mode = link.maxA = link.maxB = {1, 1};
        ScriptedJob job(guest);
        job.sample.modes[m_ownLink] = link.mode;
        job.set("gpu0", Channel::Pcie, 0, 6.3);
        QVERIFY(!wasTested(standingOf(job.run(5), m_ownLink)));
        QCOMPARE(qRound(job.lane("switch1", "gpu0")->share().value() * 100), 25);
        QCOMPARE(alarmsOf(job.run(0)), "");
    }

    void aLinkThatStaysFullAlone()
    {
        ScriptedJob job("two-io-hubs");
        job.setAll(Channel::Pcie, 0, 0.5);
        job.run(1);
        const double full = job.frame.traffic.front().capacity.value().gbPerSecond();
        job.set("gpu0", Channel::Pcie, 0, full);
        QVERIFY(!hasFinding(job.run(2), "full-link"));
        QCOMPARE(job.run(5).verdict, Verdict::Ok);
        VERIFY_CONTAINS(findingOf(job.run(0), "full-link").summary, "GPU0's own link");
        VERIFY_CONTAINS(job.run(0).headline, "stayed full for 7 s");
    }

    void anIdleRail()
    {
        ScriptedJob job("dgx-a100");
        job.setAll(Channel::NvLink, 100, 100);
        for (int step = 0; step < 10; ++step) {
            QCOMPARE(alarmsOf(job.run(0)), "");
            job.setAll(Channel::Port, 12, 12);
            job.set("mlx5_5", Channel::Port, 0, 0.0001);
            job.run(1);
            job.setAll(Channel::Port, 0, 0);
            job.run(1);
        }
        QCOMPARE(alarmsOf(job.run(0)), "warning idle-rail mlx5_5");
    }

    void railsThatAreIdleForAReason()
    {
        ScriptedJob unused("dgx-a100");
        unused.setAll(Channel::Port, 12, 12);
        unused.set("mlx5_5", Channel::Port, 0, 0);
        unused.set("gpu5", Channel::Pcie, 0, 0);
        unused.sample.processes = {{gpuId(5), 4711, "jupyter"}};
        QVERIFY(!hasFinding(unused.run(30), "idle-rail")); // its GPU is held, but idle too

        ScriptedJob light("dgx-a100");
        light.setAll(Channel::NvLink, 100, 100);
        light.setAll(Channel::Port, 0.3, 0.3);
        light.set("mlx5_5", Channel::Port, 0, 0);
        QVERIFY(!hasFinding(light.run(30), "idle-rail"));

        Snapshot machine = ScriptedJob::liveExample("dgx-a100");
        Node storage = machine.machine.node(NodeId("mlx5_0"));
        Link link = *machine.machine.uplink(storage.id);
        link.b = storage.id = NodeId("mlx5_8");
        link.id = {};
        machine.machine.addNode(storage);
        machine.machine.addLink(link);
        ScriptedJob spare(machine);
        spare.setAll(Channel::NvLink, 100, 100);
        spare.setAll(Channel::Port, 12, 12);
        spare.set("mlx5_8", Channel::Port, 0, 0);
        QVERIFY(!hasFinding(spare.run(30), "idle-rail"));
    }

    void aSecondJobNeedsNoRail()
    {
        const auto alarms = [](double overNvLink, const char* name) {
            ScriptedJob job("dgx-a100");
            job.setAll(Channel::NvLink, 100, 100);
            job.setAll(Channel::Port, 12, 12);
            job.set("mlx5_7", Channel::Port, 0, 0);
            job.set("gpu7", Channel::NvLink, overNvLink, overNvLink);
            job.set("gpu7", Channel::Pcie, 0.1, 2);
            for (int gpu = 0; gpu < 8; ++gpu)
                job.sample.processes.push_back({gpuId(gpu), 4700 + gpu, gpu == 7 ? name : "python"});
            return alarmsOf(job.run(11));
        };
        QCOMPARE(alarms(110, "python"), "warning idle-rail mlx5_7");
        QCOMPARE(alarms(0, "python"), "");
        QCOMPARE(alarms(110, "tritonserver"), "");
    }

    void aLinkThatCarriesLittleNeedNotBeResting()
    {
        const auto alarms = [](const char* link) {
            ScriptedJob job("dgx-a100");
            job.setAll(Channel::NvLink, 100, 100);
            job.setAll(Channel::Pcie, 1, 1);
            job.setAll(Channel::Port, 1, 1);
            job.sample.modes[LinkId(link)] = {1, 16};
            return alarmsOf(job.run(3));
        };
        QCOMPARE(alarms("pcie:switch1-gpu0"), "fault low-link-speed gpu0");
        QCOMPARE(alarms("pcie:switch1-mlx5_0"), "fault low-link-speed mlx5_0");
        QCOMPARE(alarms("pcie:bridge0-switch0"), "fault low-link-speed gpu0,gpu1,mlx5_0,mlx5_1");
    }

    void whatWasNotCountedEarnsNoOk()
    {
        ScriptedJob job("dgx-a100");
        job.setAll(Channel::Port, 0, 0);
        VERIFY_CONTAINS(job.run(1).headline, "could not be read");
        QVERIFY(!contains(job.run(0).headline, "nothing moved"));
        job.setAll(Channel::Pcie, 1, 1);
        QCOMPARE(job.run(3).verdict, Verdict::Ok);
        job.sample.traffic.pop_back();
        QCOMPARE(job.run(8).verdict, Verdict::Unknown);
        VERIFY_CONTAINS(job.run(0).headline, "GPU7 could be read for only 3 s of the 12 s");
    }

    void aFlagThatWasReadOnceIsToldSo()
    {
        Snapshot machine = ScriptedJob::liveExample("geforce");
        machine.machine.findNode(gpuId(0))->facts.set(fact::thermalSlowdown, true);
        VERIFY_CONTAINS(ScriptedJob(machine).run(1).headline, "GPU0 was throttled as the watch began, by heat");
    }

    void aLinkThatStaysSlowUnderLoad()
    {
        ScriptedJob job("dgx-a100");
        job.sample.modes[m_ownLink] = {1, 16};
        job.set("gpu0", Channel::Pcie, 0, 0.01);
        QCOMPARE(alarmsOf(job.run(30)), "");
        job.set("gpu0", Channel::Pcie, 0, 3);
        job.run(1); // it takes a moment to wake
        job.sample.modes[m_ownLink] = {4, 16};
        job.set("gpu0", Channel::Pcie, 0, 25);
        QCOMPARE(alarmsOf(job.run(5)), "");
        job.sample.modes[m_ownLink] = {1, 16};
        job.set("gpu0", Channel::Pcie, 0, 3);
        QCOMPARE(alarmsOf(job.run(3)), "fault low-link-speed gpu0");
        QCOMPARE(standingOf(job.run(0), m_ownLink), Standing::Faulty);
    }

    void lanesThatAreLostAfterTheLinkWasProven()
    {
        ScriptedJob job("dgx-a100");
        job.set("gpu0", Channel::Pcie, 0, 25);
        job.run(5);
        job.sample.modes[m_ownLink] = {4, 8};
        job.set("gpu0", Channel::Pcie, 0, 0.1);
        QCOMPARE(alarmsOf(job.run(3)), "fault narrow-link gpu0");
    }

    void errorsAreJudgedByTheirWorstMinute()
    {
        ScriptedJob job("dgx-a100");
        job.set("gpu0", Channel::Pcie, 0, 1);
        for (int minute = 0; minute < 6; ++minute) {
            job.sample.errorGrowth[m_ownLink.text()]["aer_correctable"] = 1;
            job.run(1);
            job.sample.errorGrowth.clear();
            QCOMPARE(alarmsOf(job.run(59)), "");
        }
        job.sample.errorGrowth[m_ownLink.text()]["aer_correctable"] = 2;
        QCOMPARE(alarmsOf(job.run(3)), "warning errors-grew gpu0");
        VERIFY_CONTAINS(job.run(0).headline, "while it was watched (aer_correctable 12)");
        job.sample.errorGrowth
            = {{"mlx5_1", {{"link_downed", 1}}}, {"nvlink:gpu3-nvswitch0", {{"nvlink_recovery", 1}}}};
        VERIFY_CONTAINS(alarmsOf(job.run(1)), "fault errors-grew mlx5_1; fault errors-grew gpu3,nvswitch0");
    }

    void pcieBesideIdleNvLinksIsAHint()
    {
        const auto hints = [](double sent, double overNvLink, double overPorts) {
            ScriptedJob job("dgx-a100");
            job.setAll(Channel::Pcie, sent, 10);
            job.setAll(Channel::NvLink, overNvLink, overNvLink);
            job.setAll(Channel::Port, overPorts, overPorts);
            const Snapshot& seen = job.run(6);
            return hasFinding(seen, "nvlink-idle") && seen.verdict == Verdict::Ok && contains(seen.headline, "idle");
        };
        QVERIFY(hints(10, 0, 0));
        QVERIFY(!hints(0, 0, 0)); // loading data
        QVERIFY(!hints(10, 50, 0));
        QVERIFY(!hints(10, 0, 10));
    }

    void silentAndLostDevices()
    {
        ScriptedJob job("dgx-a100");
        job.set("gpu0", Channel::Pcie, 0, 1);
        job.sample.silent = {gpuId(1)};
        QCOMPARE(job.run(3).verdict, Verdict::Unknown);
        job.sample.silent.clear();
        QCOMPARE(job.run(60).verdict, Verdict::Ok);
        job.sample.silent = {gpuId(1)};
        QCOMPARE(alarmsOf(job.run(10)), "warning driver-silent gpu1");
        job.sample.silent.clear();
        job.sample.lost = {gpuId(1)};
        job.run(1);
        job.sample.lost.clear();
        QCOMPARE(alarmsOf(job.run(5)), "fault device-vanished gpu1");
        VERIFY_CONTAINS(job.run(0).headline, "GPU1 vanished 74 s into");
        QCOMPARE(textOf(job.frame.lost), "gpu1");
    }

    void theFindingsFollowFromTheSavedSnapshot()
    {
        const Snapshot seen = watched("half-bandwidth");
        Snapshot opened = readSnapshot(writeSnapshot(seen));
        diagnose(opened);
        QCOMPARE(writeSnapshot(opened), writeSnapshot(seen));
    }
};

LANEMAP_SUITE(WatchRulesTest)
#include "watch_rules_test.moc"
