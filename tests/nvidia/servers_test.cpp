// SPDX-License-Identifier: GPL-3.0-or-later
// The product on whole servers, as the stand-in libraries and their sysfs present them.
#include "diagnose/diagnose.h"
#include "hardware/expected_rate.h"
#include "model/fabric_facts.h"
#include "model/files.h"
#include "model/gpu_facts.h"
#include "model/snapshot_file.h"
#include "standin_gpu/standin_gpus.h"
#include "standin_nvml/sysfs_tree.h"
#include "support/machines.h"
#include "support/program.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <fcntl.h>

#include <cmath>
#include <cstdlib>

/// Shows both texts when they differ.
#define COMPARE_TEXT(actual, expected) QCOMPARE(QString::fromStdString(actual), QString(expected))

namespace lanemap::test {

using nlohmann::json;

class ServersTest : public QObject {
    Q_OBJECT

    /// Each GPU on a switch of its own, with eighteen links to switches that have no address.
    static json board(int gpus, const std::string& name, const std::string& deviceId)
    {
        json machine{{"nvml", {{"fabric", "completed"}}}};
        for (int number = 0; number < gpus; ++number) {
            machine["gpus"].push_back({{"pci", fmt::format("0000:{:02x}:00.0", 0x18 + 0x10 * number)},
                                       {"name", "NVIDIA " + name},
                                       {"device_id", deviceId},
                                       {"generation", 5},
                                       {"max_generation", 5},
                                       {"pcie_switch", number},
                                       {"nvlinks", {{{"to", "hidden"}, {"count", 18}}}},
                                       {"nvml", {{"nvlink_5", contains(name, "B200")}}}});
            machine["pcie_switches"].push_back({{"generation", 5}});
        }
        return machine;
    }

    static json hgxH100() { return board(8, "H100 80GB HBM3", "2330"); }
    static json hgxB200() { return board(8, "B200", "2901"); }

    static json superchips(int gpus, const std::string& name, const std::string& deviceId, int c2cLinks)
    {
        json machine = board(gpus, name, deviceId);
        for (json& gpu : machine["gpus"]) {
            gpu.update({{"pcie_switch", -1}, {"generation", 4}, {"width", 1}, {"max_generation", 4}});
            gpu["nvml"]["c2c_links"] = c2cLinks;
        }
        return machine;
    }

    static json gb200Tray()
    {
        json machine = superchips(4, "GB200", "2941", 5);
        machine["nvml"]["clique"] = 7;
        return machine;
    }

    static json gh200()
    {
        json machine = superchips(1, "GH200 480GB", "2342", 10);
        machine["gpus"][0]["nvlinks"][0]["state"] = "inactive";
        machine.erase("nvml");
        return machine;
    }

    static json cards(int count)
    {
        json machine;
        for (int number = 0; number < count; ++number) {
            machine["gpus"].push_back({{"pci", fmt::format("0000:{:02x}:00.0", 0x18 + 0x10 * number)},
                                       {"name", "NVIDIA A100 80GB PCIe"},
                                       {"device_id", "20b5"}});
        }
        return machine;
    }

    static json with(json machine, const char* path, const json& value)
    {
        machine[json::json_pointer(path)] = value;
        return machine;
    }

    static json withEach(json machine, const char* path, const json& value)
    {
        for (json& gpu : machine["gpus"])
            gpu[json::json_pointer(path)] = value;
        return machine;
    }

    static Snapshot run(const standin::StandinGpus& machine, const QString& command)
    {
        const ProgramResult result
            = runLanemap(QProcess::splitCommand(command + " --format json"), machine.environment());
        if (!looksLikeSnapshot(result.output))
            throw Error(result.errors);
        Snapshot snapshot = readSnapshot(result.output);
        diagnose(snapshot);
        return snapshot;
    }

    static Snapshot run(const json& description, const QString& command = "check --passive")
    {
        return run(standin::StandinGpus(description), command);
    }

    /// The verdict with the alarms, or with the headline where it is unknown.
    static std::string outcomeOf(const Snapshot& snapshot)
    {
        const std::string alarms = alarmsOf(snapshot);
        if (snapshot.verdict == Verdict::Unknown)
            return "unknown: " + snapshot.headline;
        return alarms.empty() ? "ok" : alarms;
    }

    static const Measurement& upload(const Snapshot& snapshot, int gpu)
    {
        for (const Measurement& result : snapshot.measurements) {
            if (result.test == TestKind::HostToDevice && result.to == gpuId(gpu))
                return result;
        }
        throw Error("no copy to that GPU: " + snapshot.headline);
    }

private slots:
    void aHealthyHgxB200HasEightGpusAndNoAdapterInItsSwitchManagement()
    {
        const standin::StandinGpus machine(hgxB200());
        standin::SysfsTree tree(machine.folder());
        tree.add({.address = "0000:e0:01.0", .width = 2, .maxWidth = 2});
        for (int function = 0; function < 4; ++function) {
            const std::string address = fmt::format("0000:e1:00.{}", function);
            const std::string name = fmt::format("mlx5_{}", function);
            tree.add({.address = address,
                      .id = "15b3:1021",
                      .pciClass = "0207",
                      .width = 2,
                      .maxWidth = 2,
                      .driver = "mlx5_core"},
                     "0000:e0:01.0");
            tree.addVerbsDevice(name, address, "100 Gb/sec (2X HDR)");
            tree.write(tree.folder(address) / "infiniband" / name / "board_id", "MT_0000001121\n");
        }
        const Snapshot found = run(machine, "check --passive");
        COMPARE_TEXT(outcomeOf(found), "ok");
        QVERIFY(found.machine.nodesOf(NodeKind::Hca).empty());
        QCOMPARE(toString(pathDistance(found.machine, gpuId(0), gpuId(7))), "NV18");
        QVERIFY(found.machine.node(gpuId(3)).facts.holds(fact::fabricRegistered));
    }

    void eachGpusRegistrationIsJudged()
    {
        COMPARE_TEXT(outcomeOf(run(with(hgxB200(), "/gpus/5/nvml/fabric", "in-progress"))),
                     "fault fabric-manager gpu5");
        const Snapshot refused = run(with(gb200Tray(), "/gpus/1/nvml/fabric_status", 23));
        COMPARE_TEXT(outcomeOf(refused), "fault fabric-manager gpu1");
        VERIFY_CONTAINS(refused.headline, "Insufficient Resources");
        COMPARE_TEXT(outcomeOf(run(with(gb200Tray(), "/gpus/2/nvml/fabric_health", 0x1a9))),
                     "warning fabric-degraded gpu2");
        const Snapshot misconfigured = run(with(gb200Tray(), "/gpus/2/nvml/fabric_health", 0x4aa));
        COMPARE_TEXT(outcomeOf(misconfigured), "fault fabric-degraded gpu2");
        VERIFY_CONTAINS(misconfigured.headline, "no partition");
    }

    void aGb200TrayIsHeldToItsLinks()
    {
        const Snapshot healthy = run(gb200Tray(), "check");
        COMPARE_TEXT(outcomeOf(healthy), "ok");
        QCOMPARE(std::round(upload(healthy, 0).expected.value().gbPerSecond()), 179);
        QVERIFY(healthy.machine.node(gpuId(0)).facts.get(fact::fabricClique) == 7);
        QVERIFY(healthy.machine.node(gpuId(0)).facts.get(fact::fabricCluster)
                == "abababab-abab-abab-abab-abababababab");
        COMPARE_TEXT(outcomeOf(run(withEach(gb200Tray(), "/nvlinks/0/state", "inactive"))),
                     "fault nvlink-down gpu0,gpu1,gpu2,gpu3");
    }

    void aTraysAlarmsGiveItsPlaceInTheRack()
    {
        json tray = gb200Tray();
        tray["nvml"].update({{"rack", "1820001"}, {"tray", 6}, {"slot", 7}});
        COMPARE_TEXT(outcomeOf(run(tray)), "ok");
        const Snapshot split = run(with(tray, "/gpus/2/nvml/clique", 9));
        COMPARE_TEXT(outcomeOf(split), "warning tray-outside-clique gpu2");
        VERIFY_CONTAINS(split.headline, "tray 6, slot 7");
        VERIFY_CONTAINS(join(split.findings.front().evidence, " "), "rack 1820001");
    }

    void aGh200NeedsAllItsC2cLinksAndNoNvLinks()
    {
        COMPARE_TEXT(outcomeOf(run(gh200(), "check")), "ok");
        const Snapshot narrowed = run(with(gh200(), "/gpus/0/nvml/c2c_down", 6), "check");
        VERIFY_CONTAINS(narrowed.headline, "4 of the 10 NVLink-C2C links");
        QCOMPARE(narrowed.verdict, Verdict::Fault);
        QCOMPARE(std::round(upload(narrowed, 0).expected.value().gbPerSecond()), 358);
    }

    void aP5WithEfaIsAGuestWithAWholeBoard()
    {
        for (const char* state : {"active", "inactive"}) {
            const standin::StandinGpus machine(withEach(hgxH100(), "/nvlinks/0/state", state));
            standin::SysfsTree tree(machine.folder());
            tree.write("sys/class/dmi/id/sys_vendor", "Amazon EC2\n");
            tree.write("sys/class/dmi/id/product_name", "p5.48xlarge\n");
            for (int number = 0; number < 32; ++number) {
                const std::string port = fmt::format("0000:b0:{:02x}.0", number);
                const std::string address = fmt::format("0000:{:02x}:00.0", 0xb1 + number);
                const std::string name = fmt::format("rdmap{}s0", 0xb1 + number);
                tree.add({.address = port, .width = 8, .maxWidth = 8});
                tree.add({.address = address,
                          .id = "1d0f:efa1",
                          .pciClass = "0200",
                          .width = 8,
                          .maxWidth = 8,
                          .driver = "efa"},
                         port);
                tree.addVerbsDevice(name, address, "100 Gb/sec (4X EDR)");
                tree.write(tree.folder(address) / "infiniband" / name / "ports/1/link_layer", "Unknown\n");
            }
            const Snapshot found = run(machine, "check --passive --expect gpus=8,hcas=32");
            QVERIFY(found.machine.facts.holds(fact::virtualMachine));
            QVERIFY(!hasFinding(found, "device-count") && !hasFinding(found, "port-down"));
            QCOMPARE(hasFinding(found, "nvlink-down"), state == std::string_view("inactive"));
        }
    }

    void aRyzenDesktopsOwnGraphicsIsNotUnderTest()
    {
        json description = cards(2);
        description["peer_access"] = false;
        for (json& gpu : description["gpus"])
            gpu.update({{"name", "NVIDIA GeForce RTX 3090"},
                        {"device_id", "2204"},
                        {"nvlinks", {{{"count", 4}, {"state", "inactive"}}}}});
        description["gpus"][0]["nvml"] = {{"display", true}, {"services", {2100}}};
        const standin::StandinGpus machine(description);
        standin::SysfsTree tree(machine.folder());
        tree.write("proc/2100/comm", "gnome-remote-de\n");
        tree.add({.address = "0000:00:08.1", .id = "1022:14dd"});
        tree.add({.address = "0000:6c:00.0", .id = "1002:164e", .pciClass = "0300", .driver = "amdgpu"},
                 "0000:00:08.1");
        const Snapshot found = run(machine, "check --expect gpus=2");
        COMPARE_TEXT(outcomeOf(found), "ok");
        QCOMPARE(upload(found, 0).status, Status::Ok);
    }

    void aContainerWithOneGpuJudgesThatOne()
    {
        const auto inContainer = [](const json& own) {
            json description = withEach(hgxH100(), "/listed", false);
            description["nvml"]["other_pid_namespace"] = true;
            description["gpus"][2].erase("listed");
            description["gpus"][2].update(own);
            auto machine = std::make_unique<standin::StandinGpus>(description);
            standin::SysfsTree(machine->folder()).write(".dockerenv", "");
            return machine;
        };
        COMPARE_TEXT(outcomeOf(run(*inContainer(json::object()), "check")), "ok");
        // Utilisation lingers after a job, as after the check before.
        COMPARE_TEXT(outcomeOf(run(*inContainer({{"nvml", {{"utilisation", 30}}}}), "check")), "ok");
        const json fourDown
            = json::parse(R"({"nvlinks": [{"to": "hidden", "count": 14}, {"count": 4, "state": "inactive"}]})");
        VERIFY_CONTAINS(run(*inContainer(fourDown), "check --passive").headline, "has 14 of its 18 NVLinks up");

        const auto shared = inContainer({{"processes", {4711}}, {"nvml", {{"utilisation", 0}}}});
        VERIFY_CONTAINS(outcomeOf(run(*shared, "check")), "in use by a process that cannot be seen from here (521 MiB");
        QCOMPARE(shared->ledger().gpusStarted, 0U);
    }

    void aRefusedProcessListIsNotAnEmptyOne()
    {
        const json refusing = with(cards(1), "/nvml/faults/nvmlDeviceGetComputeRunningProcesses_v3", 4);
        COMPARE_TEXT(outcomeOf(run(refusing, "check")), "ok");
        VERIFY_CONTAINS(outcomeOf(run(with(refusing, "/gpus/0/processes", {4711}), "check")), "is in use by");
    }

    void anMpsServerIsBusyOnlyWithWork()
    {
        const auto outcomeWith = [](json settings) {
            settings["services"] = {900};
            const standin::StandinGpus machine(with(cards(1), "/gpus/0/nvml", settings));
            standin::SysfsTree(machine.folder()).write("proc/900/comm", "nvidia-cuda-mps\n");
            return outcomeOf(run(machine, "check"));
        };
        QCOMPARE(outcomeWith(json::object()), "ok");
        VERIFY_CONTAINS(outcomeWith({{"utilisation", 60}}), "nvidia-cuda-mps (900)");
        VERIFY_CONTAINS(outcomeWith({{"mps_clients", {4711}}}), "(4711)");
    }

    void aGpuThatFailedToStartIsNotSomeoneElses()
    {
        const standin::StandinGpus machine(with(hgxH100(), "/gpus/7/listed", false));
        COMPARE_TEXT(outcomeOf(run(machine, "check --passive --expect gpus=8")), "ok");
        // A terminal that has not been unlocked gives EIO on opening, as the device of such a GPU does.
        const FileDescriptor terminal(posix_openpt(O_RDWR | O_NOCTTY));
        QVERIFY(terminal);
        create_directories(machine.folder() / "dev");
        std::filesystem::create_symlink(ptsname(terminal.get()), machine.folder() / "dev/nvidia7");
        COMPARE_TEXT(outcomeOf(run(machine, "check --passive --expect gpus=8")), "fault gpu-start-failed gpu7");
    }

    void aGpuWhoseHandleFailsIsAFault()
    {
        const json broken = with(cards(2), "/gpus/1/nvml/faults/nvmlDeviceGetHandleByIndex_v2", 999);
        COMPARE_TEXT(outcomeOf(run(broken)), "fault gpu-start-failed gpu1");
    }

    void aBoardThatShowsNoLinkAtAllHasLostThem()
    {
        COMPARE_TEXT(outcomeOf(run(with(hgxH100(), "/gpus/6/nvlinks", json::array()))), "fault nvlink-down gpu6");
        VERIFY_CONTAINS(outcomeOf(run(withEach(gb200Tray(), "/nvlinks", json::array()))), "fault nvlink-down");
        COMPARE_TEXT(outcomeOf(run(withEach(board(1, "H100 80GB HBM3", "2330"), "/nvlinks", json::array()))), "ok");
    }

    void theGpusOwnStateIsRead()
    {
        json description = with(cards(2), "/gpus/1/nvml/fields", {{"230", 2}, {"4", 3}, {"144", 1}, {"145", 0}});
        description["gpus"][1]["nvml"].update({{"throttle_reasons", 0x48}, {"power_limit_mw", 250000}});
        const Snapshot found = run(description);
        VERIFY_CONTAINS(findingOf(found, "gpu-reset").summary,
                        "GPU1 cannot be trusted after an error: the driver's recovery action is \"Reboot\"");
        const Facts& facts = found.machine.node(gpuId(1)).facts;
        QVERIFY(facts.holds(fact::thermalSlowdown) && facts.holds(fact::hardwareSlowdown)
                && facts.get(fact::powerBrake) == false);
        QVERIFY(facts.get(fact::powerLimit) == 250 && facts.get(fact::defaultPowerLimit) == 400);
        QVERIFY(facts.get(fact::uncorrectableErrors) == 3 && facts.holds(fact::remapPending)
                && facts.get(fact::remapFailed) == false);
        QVERIFY(!found.machine.node(gpuId(0)).facts.get(fact::recoveryAction));
    }

    void anUncorrectableErrorIsAFaultWhereverItArises()
    {
        for (const auto& [action, error] :
             {std::pair("start", 214), {"module", 214}, {"pin", 214}, {"synchronize", 214}, {"copy", 220}}) {
            const Snapshot found = run(with(cards(2), "/gpus/0/runtime/faults", {{action, error}}), "test --test h2d");
            QVERIFY2(outcomeOf(found) == "fault hardware-error gpu0", (action + (": " + outcomeOf(found))).c_str());
            QCOMPARE(upload(found, 1).status, Status::Ok);
        }
    }

    void aContainedErrorCostsOnlyItsOwnGpu()
    {
        const Snapshot found = run(with(cards(2), "/gpus/0/runtime/faults/copy", 226), "test --test h2d");
        VERIFY_CONTAINS(outcomeOf(found), "contained an error");
        QCOMPARE(upload(found, 1).status, Status::Ok);
    }

    void aLibrarysFailedStartIsQuoted()
    {
        const QString command = "test --test all-reduce";
        VERIFY_CONTAINS(outcomeOf(run(with(cards(2), "/runtime/faults/connect", 304), command)),
                        "shared memory segment");
        COMPARE_TEXT(outcomeOf(run(with(cards(2), "/runtime/faults/connect", 401), command)),
                     "fault hardware-error gpu0,gpu1");
    }

    void anyNewErrorOnNvLink5IsAFault()
    {
        for (const int field : {208, 211, 219, 221}) {
            const Snapshot found
                = run(with(gb200Tray(), "/gpus/0/nvml/growing", {field}), "test --test p2p --from gpu0 --to gpu1");
            COMPARE_TEXT(outcomeOf(found), "fault errors-grew gpu0,nvswitch0");
        }
        const Snapshot coherent = run(with(gh200(), "/gpus/0/nvml/growing", {232}), "test --test h2d");
        VERIFY_CONTAINS(findingOf(coherent, "errors-grew").summary, "c2c_replay");
    }

    void aReducedNvLinkModeLowersTheExpectation()
    {
        const QString command = "test --test p2p --gpus 0,1";
        const json halved = withEach(hgxH100(), "/runtime/peer_share", 0.5);
        QCOMPARE(run(halved, command).verdict, Verdict::Fault);
        const Snapshot meant = run(with(halved, "/nvml/nvlink_mode", 3), command);
        COMPARE_TEXT(outcomeOf(meant), "ok");
        VERIFY_CONTAINS(findingOf(meant, "nvlink-throttled").summary, "half");

        const json asleep
            = json::parse(R"([{"to": "hidden", "count": 8}, {"to": "hidden", "count": 10, "state": "asleep"}])");
        const Snapshot counted
            = run(withEach(withEach(gb200Tray(), "/nvlinks", asleep), "/nvml/nvlink_mode", 8 << 3 | 5), command);
        COMPARE_TEXT(outcomeOf(counted), "ok");
        VERIFY_CONTAINS(findingOf(counted, "nvlink-throttled").summary, "8 links");
    }

    void aHostCopyRecordsItsPeakAndTheHostsLoad()
    {
        const standin::StandinGpus machine(cards(1));
        const standin::SysfsTree tree(machine.folder());
        tree.write("sys/devices/system/cpu/online", "0-15\n");
        tree.write("proc/loadavg", "11.90 3.15 1.05 2/250 742\n");
        const Measurement idle = upload(run(machine, "test --test h2d"), 0);
        QVERIFY(!idle.facts.get(fact::hostBusy));
        QVERIFY(idle.facts.get(fact::peakRate) >= idle.rate.value().gbPerSecond());
        tree.write("proc/loadavg", "0.20 0.15 0.05 13/262 754\n");
        QVERIFY(upload(run(machine, "test --test h2d"), 0).facts.get(fact::hostBusy) == "12 of 16 CPUs ran other work");
    }

    void aCrashOfCudaIsNotLaidOnDiscovery()
    {
        const Snapshot found = run(with(cards(1), "/runtime/faults/init", "crash"), "test --test local");
        COMPARE_TEXT(outcomeOf(found), "fault test-crashed gpu0");
        QVERIFY(found.machine.node(gpuId(0)).facts.get(fact::uuid));
    }
};

LANEMAP_SUITE(ServersTest)

} // namespace lanemap::test

#include "servers_test.moc"
