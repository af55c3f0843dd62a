// SPDX-License-Identifier: GPL-3.0-or-later
// Sources about several hosts, or about one at several times.
#include "import/pastes.h"
#include "model/cluster.h"
#include "model/stop.h"
#include "model/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

using namespace lanemap;
using namespace lanemap::test;

class HostsTest : public QObject {
    Q_OBJECT

    /// Two GPUs, of which the second has this width.
    static std::string table(int width, const std::string& prefix = {})
    {
        return fmt::format("{0}index, pci.bus_id, pcie.link.width.current, pcie.link.width.max\n"
                           "{0}0, 00000000:3B:00.0, 16, 16\n{0}1, 00000000:AF:00.0, {1}, 16\n",
                           prefix, width);
    }

    /// "node1 x16, node2 x4"
    static std::string widthsOf(const Snapshot& snapshot)
    {
        std::vector<std::string> parts;
        for (const Snapshot* member : membersOf(snapshot)) {
            const Link* link = member->machine.uplink(gpuId(1));
            parts.push_back(fmt::format("{} x{}", member->machine.name, link ? link->mode.width.value_or(0) : 0));
        }
        return join(parts, ", ");
    }

    static std::string disputesOf(const Snapshot& snapshot)
    {
        std::string text;
        for (const Dispute& one : snapshot.disputes)
            text += fmt::format("{} {}: {} against {}{}\n", one.node.text(), one.state, one.worse.value,
                                one.better.value, one.repaired ? ", repaired" : "");
        return text;
    }

private slots:
    void labelledHostsBecomeACluster()
    {
        const std::pair<std::string, std::string> names[] = {{"gpu01", "gpu02"},
                                                             {"atlas", "borg"},
                                                             {"DGX-A", "DGX-B"},
                                                             {"192.0.2.7", "192.0.2.8"},
                                                             {"n1.rack1", "n1.rack2"}};
        for (const auto& [first, second] : names) {
            for (const char* form : {"{}: ", "[{}] ", "{}  | ", "Dec 25 09:00:01 {} check[7]: ", "[pod/{}/main] "}) {
                const std::string good = table(16, fmt::format(fmt::runtime(form), first));
                const std::string bad = table(4, fmt::format(fmt::runtime(form), second));
                const auto goodLines = split(good, '\n');
                const auto badLines = split(bad, '\n');
                std::string mixed;
                for (std::size_t line = 0; line + 1 < goodLines.size(); ++line)
                    mixed += fmt::format("{}\n{}\n", badLines[line], goodLines[line]);
                for (const std::string& text : {good + bad, mixed})
                    COMPARE_TEXT(form + widthsOf(openPaste(text)), fmt::format("{}{} x16, {} x4", form, first, second));
            }
        }
        COMPARE_TEXT(widthsOf(openPaste(table(16, "0: ") + table(4, "1: "))), "task 0 x16, task 1 x4");
    }

    void headedHostsBecomeACluster()
    {
        for (const char* form : {"me@{}:~$ cat gpus\n", "$ ssh root@{} cat gpus\n", "=== {} ===\n", "Host: {}\n",
                                 "{}\n", "{} | CHANGED | rc=0 >>\n", "----------------\n{}\n----------------\n"}) {
            const auto heading = [&](const char* host) { return fmt::format(fmt::runtime(form), host); };
            COMPARE_TEXT(form + widthsOf(openPaste(heading("node7") + table(16) + heading("node8") + table(4))),
                         std::string(form) + "node7 x16, node8 x4");
        }
        const std::string rule = "---------------\n";
        COMPARE_TEXT(
            widthsOf(openPaste(rule + "gpu[01,03] (2)\n" + rule + table(16) + rule + "gpu02\n" + rule + table(4))),
            "gpu01 x16, gpu02 x4, gpu03 x16");
        const nlohmann::json byHost{{"atlas", {{"stdout", table(16)}}}, {"borg", {{"stdout", table(4)}}}};
        COMPARE_TEXT(widthsOf(openPaste(byHost.dump())), "atlas x16, borg x4");
    }

    void eachHostAnswersTheOneCommand()
    {
        COMPARE_TEXT(widthsOf(openPaste("me@login:~$ pdsh -w atlas,borg nvidia-smi --format=csv,noheader "
                                        "--query-gpu=index,pcie.link.width.current\n"
                                        "atlas: 0, 16\nborg: 0, 16\nborg: 1, 4\natlas: 1, 16\n")),
                     "atlas x16, borg x4");
    }

    void aHostThatOnlyComplainsIsKept()
    {
        const Snapshot read
            = openPaste(table(16, "gpu01: ") + "gpu02: ssh: connect to host gpu02 port 22: Connection timed out\n");
        COMPARE_TEXT(widthsOf(read), "gpu01 x16, gpu02 x0");
        VERIFY_CONTAINS(noticesOf(*membersOf(read).back(), NoticeKind::Unread), "timed out");
        const Snapshot mute = openPaste(table(16, "gpu01: ") + "gpu02: The system is going down for maintenance\n");
        VERIFY_CONTAINS(noticesOf(*membersOf(mute).back(), NoticeKind::Unread), "maintenance");
    }

    void aScriptsLabelsAreNoHosts()
    {
        COMPARE_TEXT(widthsOf(openPaste(table(16, "before: ") + table(4, "after: "))), " x4");
        COMPARE_TEXT(widthsOf(openPaste("== run1 ==\n" + table(16) + "== run2 ==\n" + table(4))), " x4");
        COMPARE_TEXT(widthsOf(openPaste(table(4, "[widths] ") + "[rates] "
                                        + replaced(fixtureText("osu.txt"), "\n", "\n[rates] "))),
                     " x4");
    }

    void otherGpusAreAnotherMachine()
    {
        COMPARE_TEXT(widthsOf(openPaste(table(16) + "\nAnd the other box:\n" + replaced(table(4), "AF", "D8"))),
                     "paste:1 x16, paste:6 x4");
        const std::string pair = "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV4\t0-15\nGPU1\tNV4\t X \t0-15\n";
        const Snapshot read = openPaste(pair + "\n" + fixtureText("topo-m.txt"));
        VERIFY_CONTAINS(noticesOf(*membersOf(read).back(), NoticeKind::Incomplete), "has 2 GPUs and another has 3");
    }

    void filesAreSortedByTheirHosts()
    {
        const auto file = [](const std::string& host, int width) {
            return openPaste("me@" + host + ":~$ cat gpus\n" + table(width));
        };
        COMPARE_TEXT(widthsOf(mergeAll({file("node7", 16), openPaste(table(8)), file("node7.example.org", 16)})),
                     "node7 x8");
        Snapshot cluster = mergeAll({file("node7", 16), file("node8", 16)});
        mergeInto(cluster, mergeAll({file("node9", 16), file("NODE8", 4)}));
        COMPARE_TEXT(widthsOf(cluster), "node7 x16, node8 x4, node9 x16");
    }

    void onlyALaterOrLiveReadingIsARepair()
    {
        const auto at = [](const char* time, int width) { return table(width, fmt::format("2026-12-25T{}Z ", time)); };
        const Snapshot repaired = openPaste(at("11:00:00", 16) + at("09:00:00", 4));
        COMPARE_TEXT(widthsOf(repaired) + disputesOf(repaired), " x16gpu1 PCIe width: x4 against x16, repaired\n");
        COMPARE_TEXT(widthsOf(openPaste(at("09:00:00", 16) + at("11:00:00", 4))), " x4");
        COMPARE_TEXT(widthsOf(openPaste(at("09:00:00", 4) + at("09:00:05", 16))), " x4");

        Snapshot live = openPaste(table(16));
        live.machine.origin = MachineOrigin::Live;
        live.machine.captured = timestampNow();
        COMPARE_TEXT(disputesOf(mergeAll({openPaste(table(4)), live})), "gpu1 PCIe width: x4 against x16, repaired\n");
        live.machine.captured = "2020-01-01T09:00:00Z";
        COMPARE_TEXT(widthsOf(mergeAll({live, openPaste(table(4))})), " x4");
    }

    void whatIsGoneInOneListingIsDisputed()
    {
        const std::string whole = "\tGPU0\tGPU1\tGPU2\nGPU0\t X \tNV2\tNV2\nGPU1\tNV2\t X \tNV2\nGPU2\tNV2\tNV2\t X \n";
        const std::string broken
            = "\tGPU0\tGPU1\tGPU2\nGPU0\t X \tNV2\tNV2\nGPU1\tNV2\t X \tSYS\nGPU2\tNV2\tSYS\t X \n";
        for (const Snapshot& read :
             {mergeAll({openPaste(whole), openPaste(broken)}), mergeAll({openPaste(broken), openPaste(whole)})}) {
            COMPARE_TEXT(linksOf(read, LinkKind::NvLink), "gpu0-gpu1 x2 gpu0-gpu2 x2");
            COMPARE_TEXT(disputesOf(read), "gpu2 NVLinks: none against 2\n");
        }
        const std::string three = table(16) + "2, 00000000:D8:00.0, 16, 16\n";
        COMPARE_TEXT(disputesOf(mergeAll({openPaste(three), openPaste(replaced(table(16), "AF", "D8"))})),
                     "gpu1 presence: not listed against listed\n");
    }

    void aStopEndsReadingAndMerging()
    {
        std::stop_source source;
        source.request_stop();
        QVERIFY_THROWS_EXCEPTION(Stopped, importText(table(16), "paste", source.get_token()));
        QVERIFY_THROWS_EXCEPTION(Stopped, mergeAll({openPaste(table(16)), openPaste(table(4))}, source.get_token()));
    }
};

LANEMAP_SUITE(HostsTest)
#include "hosts_test.moc"
