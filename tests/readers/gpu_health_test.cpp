// SPDX-License-Identifier: GPL-3.0-or-later
// What slows or stops a GPU and is no link, in each of the forms that tools print it.
#include "model/fabric_facts.h"
#include "model/gpu_facts.h"
#include "readers/judged.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class GpuHealthTest : public QObject {
    Q_OBJECT

    /// The log with other values under the first line of each of these labels.
    static Snapshot logWith(std::initializer_list<std::pair<const char*, const char*>> values)
    {
        std::string text = fixtureText("smi-q-health.txt");
        for (const auto& [label, value] : values) {
            const std::size_t colon = text.find(':', text.find(fmt::format("  {}  ", label)));
            text.replace(colon + 2, text.find('\n', colon) - colon - 2, value);
        }
        return judgedPaste(text);
    }

    static std::string diagnosticWith(std::string_view result, std::string_view message)
    {
        constexpr std::size_t width = 45;
        std::string rows = fmt::format("| pcie | {} |\n", result);
        for (std::size_t at = 0; at < message.size(); at += width)
            rows += fmt::format("| {:25} | {:46} |\n", at == 0 ? "Warning" : "", message.substr(at, width));
        return fixtureUpTo("dcgmi-diag.txt", "Integration  -------+------------------------------------------------+\n")
            + rows;
    }

private slots:
    void healthyGpusRaiseNothing()
    {
        for (const char* fixture :
             {"smi-q-health.txt", "smi-table.txt", "dcgmi-diag.txt", "dcgm-exporter.txt", "amd-smi-metric.txt"})
            COMPARE_TEXT(fixture + alarmsOf(judgedPaste(fixtureText(fixture))), fixture);
        COMPARE_TEXT(alarmsOf(logWith({{"SW Power Cap", "Active"}})), "");
        COMPARE_TEXT(alarmsOf(logWith({{"SW Thermal Slowdown", "Active"}, {"GPU Current Temp", "38 C"}})), "");
    }

    void eachSignInTheLogIsNamed()
    {
        struct Sign {
            const char* label;
            const char* value;
            const char* alarm;
            const char* words;
        };
        for (const Sign& sign : {
                 Sign{"HW Thermal Slowdown", "Active", "warning gpu-throttled gpu0", "heat"},
                 Sign{"HW Power Brake Slowdown", "Active", "warning gpu-throttled gpu0", "power brake"},
                 Sign{"HW Slowdown", "Active", "warning gpu-throttled gpu0", "hardware"},
                 Sign{"DRAM Uncorrectable", "2", "warning gpu-memory-errors gpu0", "uncorrectable ECC"},
                 Sign{"SRAM Threshold Exceeded", "Yes", "fault gpu-memory-errors gpu0", "SRAM"},
                 Sign{"Pending", "Yes", "warning row-remap gpu0", "until a reset"},
                 Sign{"Remapping Failure Occurred", "Yes", "fault row-remap gpu0", "failed"},
                 Sign{"Reset Required", "Yes", "fault gpu-reset gpu0", "needs a reset"},
                 Sign{"Fan Speed", "GPU requires reset", "fault gpu-reset gpu0", "needs a reset"},
             }) {
            const Snapshot read = logWith({{sign.label, sign.value}});
            COMPARE_TEXT(alarmsOf(read), sign.alarm);
            VERIFY_CONTAINS(read.headline, sign.words);
        }
    }

    void oldMendedErrorsAndALoweredLimitAreNotes()
    {
        const Snapshot read = logWith({{"Uncorrectable Error", "1"}, {"Current Power Limit", "400.00 W"}});
        COMPARE_TEXT(alarmsOf(read), "");
        VERIFY_CONTAINS(findingOf(read, "gpu-memory-errors").summary, "at some time");
        VERIFY_CONTAINS(findingOf(read, "gpu-throttled").summary, "lowered power limit");
    }

    void oneCappedGpuAmongItsTwinsIsAWarning()
    {
        COMPARE_TEXT(
            alarmsOf(judgedPaste("index, name, power.limit [W], power.default_limit [W], clocks_event_reasons.active\n"
                                 "0, NVIDIA L40S, 350.00 W, 350.00 W, 0x0000000000000004\n"
                                 "1, NVIDIA L40S, 150.00 W, 350.00 W, 0x0000000000000004\n")),
            "warning gpu-throttled gpu1");
    }

    void errorsInPlaceOfReadingsAreAFault()
    {
        COMPARE_TEXT(alarmsOf(judgedWith("smi-table.txt", "| N/A   58C    P0            212W /  350W",
                                         "|ERR!  ERR! ERR!  N/A  /  N/A")),
                     "fault gpu-reset gpu1");
        COMPARE_TEXT(alarmsOf(judgedPaste("index, pcie.link.gen.current, pcie.link.width.current\n0, 4, 16\n"
                                          "1, [Unknown Error], [Unknown Error]\n")),
                     "fault gpu-reset gpu1");
        const Snapshot sensor = judgedWith("smi-table.txt", "212W /", "ERR! /");
        COMPARE_TEXT(alarmsOf(sensor), "");
        VERIFY_CONTAINS(sensor.headline, "GPU1 answers with an error for power.draw");
    }

    void aLogIsDatedByItsTimestamp()
    {
        const Snapshot read = openPaste("Timestamp : Thu Jan  1 00:01:00 2026\n" + fixtureText("smi-q-health.txt"));
        QVERIFY(nodeOf(read, "gpu0").source.time.clock == Seconds(1'767'225'660));
        const Snapshot table = judgedWith("smi-table.txt", "$ nvidia-smi", "Thu Jan  1 00:01:00 2026");
        QVERIFY(nodeOf(table, "gpu0").source.time.clock == Seconds(1'767'225'660));
        VERIFY_CONTAINS(table.headline, "2 GPUs answer the driver");
    }

    void theTableGivesItsCountOfErrors()
    {
        COMPARE_TEXT(alarmsOf(judgedWith("smi-table.txt", "61:00.0 Off |                    0", "61:00.0 Off |   14")),
                     "warning gpu-memory-errors gpu1");
        COMPARE_TEXT(nodeOf(openFixture("smi-table.txt"), "gpu1").facts.get(fact::processes).value_or(""),
                     "python3 (4711)");
    }

    void aGoodSampleDoesNotHideABadOne()
    {
        const std::string head = "index, name, pcie.link.width.current, pcie.link.width.max, "
                                 "clocks_event_reasons.hw_power_brake_slowdown\n";
        const std::string good = "0, NVIDIA L40S, 16, 16, Not Active\n";
        COMPARE_TEXT(alarmsOf(judgedPaste(head + good + "0, NVIDIA L40S, 16, 16, Active\n" + good)),
                     "warning gpu-throttled gpu0");
        VERIFY_CONTAINS(judgedPaste(head + good + "0, NVIDIA L40S, 4, 16, Not Active\n" + good).headline, "x4");
    }

    void anExcerptWithoutItsGpuStillCounts()
    {
        const std::string block = "Remapped Rows\n    Pending    : No\n    Remapping Failure Occurred : ";
        const Snapshot read = judgedPaste(block + "No\n" + block + "Yes\n" + block + "No\n");
        COMPARE_TEXT(read.headline, "A GPU has bad memory that row remapping failed to replace.");
        COMPARE_TEXT(alarmsOf(judgedPaste("$ nvidia-smi -q -i 3 | grep -A2 Remapped\n" + block + "Yes\n")),
                     "fault row-remap gpu3");
    }

    void theFabricBlockIsRead()
    {
        const Snapshot healthy = openFixture("smi-q-health.txt");
        const Facts& good = nodeOf(healthy, "gpu0").facts;
        QVERIFY(good.holds(fact::fabricRegistered) && good.get(fact::fabricClique) == 3
                && !good.get(fact::fabricHealth));
        QVERIFY(nodeOf(logWith({{"Summary", "Unhealthy"}}), "gpu0").facts.holds(fact::fabricBroken));

        const std::string block = "Fabric\n    State  : Completed\n    Status : ";
        const Snapshot excerpt
            = openPaste(block + "Success\n" + block + "Insufficient Resources\n" + block + "Success\n");
        QVERIFY(excerpt.machine.facts.get(fact::fabricRegistered) == false);
        QVERIFY(excerpt.machine.facts.get(fact::fabricStatus) == "Insufficient Resources");
    }

    void theExporterGivesTheSameFacts()
    {
        const auto with = [](std::string_view metric, std::string_view value) {
            return judgedPaste(fixtureText("dcgm-exporter.txt")
                               + fmt::format("DCGM_FI_DEV_{}{{gpu=\"1\"}} {}\n", metric, value));
        };
        COMPARE_TEXT(alarmsOf(with("ROW_REMAP_FAILURE", "1")), "fault row-remap gpu1");
        COMPARE_TEXT(alarmsOf(with("CLOCKS_EVENT_REASONS", "136")), "warning gpu-throttled gpu1");
        COMPARE_TEXT(alarmsOf(with("ECC_DBE_VOL_TOTAL", "9223372036854775794")), "");
        VERIFY_CONTAINS(with("PCIE_LINK_WIDTH", "4").headline, "x4");
        QVERIFY(with("XID_ERRORS", "79").events.at(0).code == 79);
    }

    void amdSmiGivesMemoryErrors()
    {
        COMPARE_TEXT(alarmsOf(judgedWith("amd-smi-metric.txt", "UNCORRECTABLE_COUNT: 0", "UNCORRECTABLE_COUNT: 2")),
                     "warning gpu-memory-errors gpu0,gpu1");
    }

    void dcgmsHealthWatchesAreReadLikeItsTests()
    {
        const std::string head = "| Overall Health | Warning |\n| GPU | |\n| -> 2 | Warning |\n";
        const Snapshot read = judgedPaste(
            head + "| -> Errors | |\n| -> PCIe system | Warning |\n| | Detected more than 8 PCIe replays |\n");
        COMPARE_TEXT(alarmsOf(read), "warning diagnostic-failed gpu2");
        VERIFY_CONTAINS(read.headline, "PCIe system: Detected more than 8 PCIe replays");
        COMPARE_TEXT(alarmsOf(judgedPaste(head)), "warning diagnostic-failed gpu2");
        COMPARE_TEXT(alarmsOf(judgedPaste("| Overall Health | Healthy |\n" + fixtureText("rdma-link.txt"))), "");
    }

    void dcgmsFailuresAreWeighedByWhatTheySay()
    {
        const Snapshot slow = judgedPaste(diagnosticWith(
            "Fail - GPU: 1",
            "Bandwidth of GPU 1 in direction h2d of 3.10 did not exceed minimum required bandwidth of 9.00."));
        COMPARE_TEXT(alarmsOf(slow), "warning diagnostic-failed gpu1");
        VERIFY_CONTAINS(slow.headline, "of 3.10 did not exceed minimum required");
        COMPARE_TEXT(alarmsOf(judgedPaste(diagnosticWith("Fail - All", "Found 12 faulty memory elements on GPU 0"))),
                     "fault diagnostic-failed gpu0");
        COMPARE_TEXT(alarmsOf(judgedWith("dcgmi-diag.txt", "GPU1: Pass", "GPU1: Fail")),
                     "warning diagnostic-failed gpu1");
        COMPARE_TEXT(alarmsOf(judgedPaste(diagnosticWith("Fail", "Persistence mode for GPU 0 is disabled."))), "");

        const std::string down = diagnosticWith("Fail - All", "GPU 0's NvLink link 3 is currently down");
        QVERIFY(judgedPaste(down).verdict == Verdict::Unknown);
        COMPARE_TEXT(alarmsOf(judgedPaste(replaced(down, "26b9", "2330"))), "fault diagnostic-failed gpu0");
    }
};

LANEMAP_SUITE(GpuHealthTest)
#include "gpu_health_test.moc"
