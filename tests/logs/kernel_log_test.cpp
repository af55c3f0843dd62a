// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "diagnose/events/timeline.h"
#include "events/live_log.h"
#include "events/stamp.h"
#include "import/import.h"
#include "logs/logs.h"
#include "model/fact_keys.h"
#include "model/snapshot_file.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class KernelLogTest : public QObject {
    Q_OBJECT

    static Snapshot afterBoot(const std::string& lines) { return judgeBytes(logFixture("dmesg-boot.txt") + lines); }
    static std::string alarmsAfterBoot(const std::string& lines) { return alarmsOf(afterBoot(lines)); }
    static std::string repeated(int times, std::string_view message, double step = 1)
    {
        std::string lines;
        for (int count = 0; count < times; ++count)
            lines += fmt::format("[{:.6f}] {}\n", 5000 + count * step, message);
        return lines;
    }

private slots:
    void readsEveryTimeFormat()
    {
        const std::vector<std::pair<std::string, std::string>> forms{
            {"[  123.456789] ", "123.5 s after boot"},
            {"[  123.456789][ T812] ", "123.5 s after boot"},
            {" 123.456789] ", "123.5 s after boot"},
            {"<4>[  123.456789] ", "123.5 s after boot"},
            {"kern  :warn  : [  123.456789] ", "123.5 s after boot"},
            {"4,812,123456789,-;", "123.5 s after boot"},
            {"[  123.456789] node1 kernel: ", "123.5 s after boot"},
            {"[  +0.000844] ", ""},
            {"kernel: ", ""},
            {"april 24 16:22:15 node1 kernel: ", "Apr 24 16:22:15"},
            {"11月 15 14:15:47 node1 kernel: ", ""},
            {"[Jul 7 18:36] ", "Jul 7 18:36:00"},
            {"[Mon Jul  7 18:36:09 2025] ", "2025-07-07 18:36:09"},
            {"Jul  7 18:36:09 node1 kernel: [  123.456789] ", "Jul 7 18:36:09"},
            {"/var/log/syslog:Jul 07 18:36:09.120044 node1 kernel: ", "Jul 7 18:36:09"},
            {"2025-07-07T18:36:09,120044+02:00 ", "2025-07-07 18:36:09"},
            {"2025-07-07T18:36:09.120044-04:00 node1 kernel: ", "2025-07-07 18:36:09"},
            {"Mon 2025-07-07 18:36:09 UTC node1 kernel: ", "2025-07-07 18:36:09"},
            {"1751913369.120044 node1 kernel: ", "2025-07-07 18:36:09"},
        };
        for (const auto& [stamp, time] : forms) {
            const std::string line = stamp + "NVRM: Xid (PCI:0000:65:00): 79, GPU has fallen off the bus.";
            const StampedLine parsed = parseStamp(line);
            QVERIFY2(parsed.message.starts_with("NVRM: Xid") && timeText(parsed.time) == time, stamp.c_str());
            const Snapshot judged = judgeBytes(line + '\n');
            QVERIFY2(judged.verdict == Verdict::Fault, stamp.c_str());
            VERIFY_CONTAINS(judged.headline, time);
        }
        QCOMPARE(clockGap(*parseStamp("Dec 31 23:59:00 x").time.clock, *parseStamp("2026-01-01 00:01:00 x").time.clock),
                 Seconds(120));
    }

    void aCleanBootProvesNothing()
    {
        const Snapshot judged = afterBoot("");
        QCOMPARE(alarmsOf(judged), "");
        QCOMPARE(judged.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(judged.headline, "a clean log proves no link");
        QCOMPARE(judged.machine.nodesOf(NodeKind::Gpu).size(), 2);
        QCOMPARE(judged.machine.nodesOf(NodeKind::Hca).size(), 1);
    }

    void weighsEachXid()
    {
        const std::vector<std::tuple<int, std::string, std::string>> cases{
            {79, "GPU has fallen off the bus.", "fault xid gpu1"},
            {48, "DBE", "fault xid gpu1"},
            {149, "NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x1)", "fault xid gpu1"},
            {149, "NETIR_LINK_EVT Nonfatal XC0 i0 Link 08 (0x1)", ""},
            {145, "RLW_REMAP Fatal XC0 i0 Link 00 (0x1)", "fault xid gpu1"},
            {154, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)", "fault xid gpu1"},
            {154, "GPU recovery action changed from 0x0 (None) to 0x3 (Drain P2P)", "warning xid gpu1"},
            {154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", ""},
            {45, "pid=7, Ch 00000001 caused by previous Xid 149", "fault xid gpu1"},
            {45, "pid=7, Ch 00000001", ""},
            {94, "Contained", "warning xid gpu1"},
            {31, "pid=7, MMU Fault", ""},
        };
        for (const auto& [code, rest, alarms] : cases)
            QCOMPARE(alarmsAfterBoot(xidLine(code, rest)), alarms);
        VERIFY_CONTAINS(findingOf(afterBoot(xidLine(31)), "xid").summary, "a program's mistake");
        VERIFY_CONTAINS(afterBoot(xidLine(74, "NVLink: fatal error detected on link 14(0x0)")).headline, "(link 14)");
    }

    void quotesAnUnknownCode()
    {
        const Snapshot judged = afterBoot(xidLine(217, "something new"));
        QCOMPARE(alarmsOf(judged), "warning xid gpu1");
        VERIFY_CONTAINS(judged.findings.front().evidence.front(), "217, something new");
        VERIFY_CONTAINS(findingOf(afterBoot("[ 5000.0] NVRM: kfooBar: Failed to do something new\n"), "unknown-event")
                            .evidence.front(),
                        "kfooBar");
    }

    void believesNothingOfACodeThatIsCut()
    {
        QCOMPARE(alarmsAfterBoot("[ 5000.0] NVRM: Xid (PCI:0000:65:00): 13"), "");
        QCOMPARE(alarmsAfterBoot("[ 5000.0] NVRM: Xid (PCI:0000:65:00): 1"), "");
    }

    void findsTheFirstCauseAndItsLink()
    {
        const Snapshot judged = afterBoot(logFixture("journal-link-lost.txt"));
        QCOMPARE(alarmsOf(judged), "fault pcie-event gpu1");
        const Finding& finding = judged.findings.front();
        VERIFY_CONTAINS(finding.summary, "GPU1 lost its PCIe link");
        VERIFY_CONTAINS(finding.summary, "Mar 3 04:12:50; a fall off the bus (Xid 79) followed");
        QCOMPARE(finding.suspects, std::vector{judged.machine.uplink(gpuId(1))->id});
        QVERIFY(finding.seen);
        QCOMPARE(finding.sources.front().line, 33);
        VERIFY_CONTAINS(join(finding.evidence, "\n"), "Xid 154, on GPU0");

        const std::vector<TimelineEntry> timeline = timelineOf(judged);
        QCOMPARE(timeline.front().title, "a corrected PCIe error (BadTLP)");
        const auto cleanUp = std::ranges::find(timeline, 2, &TimelineEntry::repeats);
        QVERIFY(cleanUp != timeline.end() && cleanUp->consequence && cleanUp->node == gpuId(1));
    }

    void suspectsNoLinkOfAGpuThatHalted()
    {
        const std::string lost = "Unable to determine the device handle for GPU0000:65:00.0: Unknown Error\n";
        QCOMPARE(afterBoot(lost).findings.front().suspects.size(), 1);
        QVERIFY(afterBoot(xidLine(62) + lost).findings.front().suspects.empty());
    }

    void blamesTheGpuWhoseNvLinkFailedAndNotItsPeers()
    {
        QCOMPARE(alarmsAfterBoot(xidLine(145, "RLW Fatal XC0 i0 Link 00 (0x1)", "17")
                                 + xidLine(149, "NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x1)")),
                 "fault xid gpu1");
    }

    void countsOnlyDevicesThatCarryData()
    {
        const std::string fatal = "[ 5000.0] pcieport 0000:{}: PCIe Bus Error: severity=Uncorrected (Fatal), type=x\n";
        QCOMPARE(alarmsAfterBoot(withText(fatal, "{}", "16:02.0")), "fault pcie-event gpu0");
        const Snapshot disk = afterBoot(withText(fatal, "{}", "16:04.0"));
        QCOMPARE(alarmsOf(disk), "");
        VERIFY_CONTAINS(findingOf(disk, "pcie-event").summary, "no GPU or RDMA adapter");
        QCOMPARE(alarmsOf(judgeBytes(withText(fatal, "{}", "16:04.0"))), "warning pcie-event");
    }

    void readsEachKindOfKernelMessage()
    {
        const std::vector<std::pair<std::string, std::string>> cases{
            {"NVRM: GPU 0000:17:00.0: RmInitAdapter failed! (0x26:0x56:1474)", "fault gpu-start-failed gpu0"},
            {"nvidia: probe of 0000:17:00.0 failed with error -1", "fault gpu-start-failed gpu0"},
            {"NVRM: The NVIDIA GPU 0000:17:00.0\n NVRM: (PCI ID: 10de:20b5) installed in this system has\n"
             " NVRM: fallen off the bus and is not responding to commands.",
             "fault gpu-lost gpu0"},
            {"NVRM: This PCI I/O region assigned to your NVIDIA device is invalid:\nNVRM: BAR1 is 0M @ 0x0 "
             "(PCI:0000:17:00.0)",
             "fault bar-unassigned gpu0"},
            {"pci 0000:65:00.0: BAR 1: no space for [mem size 0x2000000000 64bit pref]", "fault bar-unassigned gpu1"},
            {"pci 0000:65:00.0: BAR 8: no space for [mem size 0x2000000000 64bit pref]", ""},
            {"pcieport 0000:64:02.0: DPC: containment event, status:0x1f01 source:0x0000", "fault pcie-event gpu1"},
            {"pcieport 0000:64:02.0: DPC: containment event, status:0x1f07\npcieport 0000:64:02.0: DPC: software "
             "trigger detected",
             ""},
            {"pcieport 0000:64:04.0: pciehp: Slot(4): Link Down", "fault link-lost hca0"},
            {"pcieport 0000:64:04.0: pciehp: Slot(4): Attention button pressed\n[ 5005.0] pcieport 0000:64:04.0: "
             "pciehp: Slot(4): Link Down",
             ""},
            {"{1}[Hardware Error]: event severity: fatal\n{1}[Hardware Error]:   device_id: 0000:64:02.0",
             "fault pcie-event gpu1"},
            {"{1}[Hardware Error]: event severity: corrected\n{1}[Hardware Error]:   device_id: 0000:65:00.0", ""},
            {"DMAR: [DMA Write NO_PASID] Request device [65:00.0] fault addr 0xfff000 [fault reason 0x05]",
             "warning iommu-fault gpu1"},
            {"nvidia 0000:17:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x000f address=0x1000 flags=0x0020]",
             "warning iommu-fault gpu0"},
            {"mlx5_core 0000:66:00.0: poll_health:819:(pid 0): device's health compromised - reached miss count",
             "fault adapter-health hca0"},
            {"mlx5_core 0000:66:00.0: mlx5_pcie_event:299:(pid 9): Detected insufficient power on the PCIe slot (27W).",
             "warning adapter-health hca0"},
            {"amdgpu 0000:65:00.0: amdgpu: socket: 0, die: 0, 1 new uncorrectable hardware errors detected in umc "
             "block",
             "fault amdgpu-error gpu1"},
            {"amdgpu 0000:65:00.0: amdgpu: 0 uncorrectable hardware errors detected in umc block", ""},
            {"amdgpu 0000:65:00.0: amdgpu: 10 uncorrectable hardware errors detected in umc block",
             "fault amdgpu-error gpu1"},
        };
        for (const auto& [line, alarms] : cases)
            QVERIFY2(alarmsAfterBoot("[ 5000.0] " + line + '\n') == alarms,
                     (line + ": " + alarmsAfterBoot("[ 5000.0] " + line + '\n')).c_str());
    }

    void weighsSxids()
    {
        const auto verdictOf = [](std::string_view rest) {
            return judgeBytes(fmt::format("[ 90.0] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): {}\n", rest)).verdict;
        };
        QCOMPARE(verdictOf("20034, Fatal, Link 30 LTSSM Fault Up"), Verdict::Fault);
        QCOMPARE(verdictOf("12028, Non-fatal, Link 32 egress non-posted PRIV error (First)"), Verdict::Warning);
        QCOMPARE(verdictOf("22013, Non-fatal, Link 60 Minion Link DLREQ interrupt"), Verdict::Unknown);
        QCOMPARE(verdictOf("31999, Non-fatal, Link 1 something new"), Verdict::Warning);
    }

    void warnsOfWhatIsRepeated()
    {
        const std::string corrected = "nvidia 0000:17:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer";
        QCOMPARE(alarmsAfterBoot(repeated(9, corrected)), "");
        QCOMPARE(alarmsAfterBoot(repeated(10, corrected)), "warning pcie-event gpu0");
        QCOMPARE(alarmsAfterBoot(repeated(10, corrected, 7 * 86400)), "");
        QCOMPARE(alarmsAfterBoot(repeated(1, "message repeated 40 times: [ " + corrected + "]")),
                 "warning pcie-event gpu0");

        const std::string down = "mlx5_core 0000:66:00.0 ibp102s0: Link down";
        QCOMPARE(alarmsAfterBoot(repeated(3, down, 10)), "warning port-flaps hca0");
        QCOMPARE(alarmsAfterBoot(repeated(2, down, 10)), "");
        QCOMPARE(alarmsAfterBoot(repeated(3, down, 0.01)), "");
    }

    void aLaterReadingOverrulesTheBoot()
    {
        const std::string narrow = withText(logFixture("dmesg-boot.txt"), "2.5 GT/s PCIe x16", "16.0 GT/s PCIe x8");
        const Snapshot judged = judgeBytes(narrow);
        QCOMPARE(alarmsOf(judged), "warning limited-at-boot gpu0");
        VERIFY_CONTAINS(judged.headline, "Gen4 x8 where it can do Gen4 x16");
        Snapshot reread = judged;
        reread.machine.findLink(reread.machine.uplink(gpuId(0))->id)->mode = {4, 16};
        diagnose(reread);
        QCOMPARE(alarmsOf(reread), "");
    }

    void tellsEarlierBootsFromThisOne()
    {
        const std::string fall = xidLine(79);
        const Snapshot restarted = judgeBytes(fall + logFixture("dmesg-boot.txt"));
        QCOMPARE(alarmsOf(restarted), "warning xid gpu1");
        VERIFY_CONTAINS(restarted.headline, "before the last restart");
        QCOMPARE(judgeBytes("$ journalctl -k -b -1\n" + fall).verdict, Verdict::Warning);
        QCOMPARE(judgeBytes("Mar  3 04:00:00 a kernel: " + fall + "Mar  3 05:00:00 a kernel: [ 4.0] NVRM: loading\n")
                     .verdict,
                 Verdict::Warning);
        QCOMPARE(judgeBytes("Mar  3 04:00:08 a kernel: [ 8.0] NVRM: GPU 0000:65:00.0: RmInitAdapter failed! (0x26)\n"
                            "Mar  3 04:03:04 a kernel: [ 4.0] NVRM: loading\n")
                     .verdict,
                 Verdict::Warning);
        // None of these shows a restart.
        QCOMPARE(judgeBytes(fall + "[    4.000000] NVRM: loading NVIDIA UNIX x86_64 Kernel Module\n").verdict,
                 Verdict::Fault);
        QCOMPARE(judgeBytes(fall + "Linux version 6.8.0 (builder@example)\n").verdict, Verdict::Fault);
        QCOMPARE(judgeBytes("Mar  3 06:00:00 a kernel: " + fall.substr(15)
                            + "Mar  3 05:00:00 a kernel: Linux version 6.8.0 (builder@example)\n")
                     .verdict,
                 Verdict::Fault);
    }

    void joinsLinesThatMailHasWrapped()
    {
        const std::string stamp = "Mar 03 04:12:51 node1 kernel: [614111.868353] NVRM: Xid (PCI:0000:65:00):";
        QCOMPARE(judgeBytes(stamp + "\n79, GPU has\n").verdict, Verdict::Fault);
        QCOMPARE(judgeBytes(stamp + " 149,\nNETIR_BER_EVENT Nonfatal XC0 i0 Link 03 (0x1)\n").verdict,
                 Verdict::Unknown);
        QCOMPARE(alarmsOf(judgeBytes("[    4.210377] mlx5_core 0000:5e:00.0: 63.008 Gb/s available PCIe\n"
                                     "bandwidth, limited by 8.0 GT/s PCIe x8 link at 0000:5d:00.0 (capable of\n"
                                     "126.016 Gb/s with 8.0 GT/s PCIe x16 link)\n")),
                 "warning limited-at-boot 0000:5e:00.0");
    }

    void findsAComplaintInTheMiddleOfATable()
    {
        const std::string table = "index, pci.bus_id, pcie.link.gen.current, pcie.link.width.current\n"
                                  "0, 00000000:17:00.0, 4, 16\n{}1, 00000000:65:00.0, 4, 16\n";
        const Snapshot judged = judgeBytes(withText(table, "{}", xidLine(79)));
        QCOMPARE(alarmsOf(judged), "fault xid gpu1");
        const Snapshot lost = judgeBytes(
            withText(table, "{}", "Unable to determine the device handle for GPU2: 0000:42:00.0: Unknown Error\n"));
        VERIFY_CONTAINS(lost.headline, "The GPU at 0000:42:00.0 does not respond");
        QCOMPARE(lost.machine.nodesOf(NodeKind::Gpu).size(), 2);
    }

    void readsToolsComplaintsWithoutTheirBanners()
    {
        const std::vector<std::tuple<std::string, Verdict, std::string>> cases{
            {"Failed to initialize NVML: Driver/library version mismatch", Verdict::Warning,
             "different driver versions"},
            {"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", Verdict::Warning,
             "not loaded"},
            {"RuntimeError: Error 802: system not yet initialized", Verdict::Fault, "Fabric Manager"},
            {"RuntimeError: CUDA error: uncorrectable ECC error encountered", Verdict::Fault, "ECC"},
            {"CUDA error: uncorrectable NVLink error detected during the execution", Verdict::Fault, "NVLink"},
            {"nvidia-smi: error: timed out after 30 s", Verdict::Warning, "did not answer"},
        };
        for (const auto& [line, verdict, words] : cases) {
            const Snapshot judged = judgeBytes(line + '\n');
            QVERIFY2(judged.verdict == verdict, line.c_str());
            VERIFY_CONTAINS(judged.headline, words);
        }
    }

    void judgesALiveLogAndTheReleasedFactAlike()
    {
        Snapshot live = checkedExample("hgx-h100");
        live.measurements.clear();
        const std::string gpu = toString(*live.machine.node(gpuId(3)).pci);
        recordKernelLog(live,
                        fmt::format("4,9,9517204,-;NVRM: Xid (PCI:{}): 149, NETIR Fatal XC0 i0 Link 08 (0x1)\n",
                                    gpu.substr(0, gpu.size() - 2)));
        diagnose(live);
        QCOMPARE(alarmsOf(live), "fault xid gpu3");
        QCOMPARE(live.findings.front().suspects.size(), 4);
        QCOMPARE(readSnapshot(writeSnapshot(live)).events, live.events);
        live.events.clear();
        VERIFY_CONTAINS(live.machine.node(gpuId(3)).facts.get(fact::kernelEvents).value_or(""), "149");
        diagnose(live);
        QCOMPARE(alarmsOf(live), "fault xid gpu3");
    }

    void aGpuThatWasMeasuredSinceIsOnlyWarnedOf()
    {
        Snapshot live = checkedExample("hgx-h100");
        recordKernelLog(live,
                        fmt::format("3,9,9517204,-;NVRM: GPU {}: RmInitAdapter failed! (0x26:0x56:1474)\n",
                                    toString(*live.machine.node(gpuId(3)).pci)));
        diagnose(live);
        QCOMPARE(alarmsOf(live), "warning gpu-start-failed gpu3");
        VERIFY_CONTAINS(live.headline, "though it moves data now");
    }

    void givingALogTwiceChangesNothing()
    {
        const Snapshot once = judgeBytes(logFixture("journal-link-lost.txt"), "a");
        Snapshot twice = mergeAll({once, importText(logFixture("journal-link-lost.txt"), "b")});
        diagnose(twice);
        QCOMPARE(twice.headline, once.headline);
        QCOMPARE(timelineOf(twice).size(), timelineOf(once).size());
    }
};

LANEMAP_SUITE(KernelLogTest)
#include "kernel_log_test.moc"
