// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "import/pastes.h"
#include "model/network.h"

#include <fmt/format.h>

#include <QRegularExpression>

#include <array>
#include <set>

using namespace lanemap;
using namespace lanemap::test;

class InfinibandTest : public QObject {
    Q_OBJECT

    static constexpr std::array cableFixtures{"ibnetdiscover.txt", "ibnetdiscover-p.txt", "iblinkinfo.txt",
                                              "iblinkinfo-l.txt"};

    static std::string readingsIn(std::string_view text) { return fabricReadingsOf(openPaste(text)); }

    static Snapshot judgedFabric(std::string_view text)
    {
        Snapshot snapshot = openPaste(text);
        diagnose(snapshot);
        return snapshot;
    }

    static std::set<std::string> cablesIn(const Snapshot& judged)
    {
        std::set<std::string> cables;
        for (const Cable& cable : judged.network->cables)
            cables.insert(fmt::format("{}, {}, {}", endAddress(cable.a), endAddress(cable.b), toString(cable.mode)));
        return cables;
    }

    static PortReading rowWith(std::string_view link, std::string_view hint = " ")
    {
        return openPaste(fmt::format("2 1[  ] ==({})==> 11 1[  ] \"node1 mlx5_0\" ({})\n", link, hint))
            .network->ports.at(0);
    }

private slots:
    void everyLayoutGivesTheSameCablesAloneOrTogether()
    {
        const std::set<std::string> expected{
            "leaf1 port 4 (GUID 0x0002c90300000a00), spine1 port 1 (GUID 0x0002c90300000b00), 4x HDR",
            "leaf1 port 5 (GUID 0x0002c90300000a00), spine1 port 2 (GUID 0x0002c90300000b00), 4x HDR",
            "node1 mlx5_0 port 1 (GUID 0x0002c90300000110), leaf1 port 1 (GUID 0x0002c90300000a00), 4x HDR",
            "node2 mlx5_0 port 1 (GUID 0x0002c90300000120), leaf1 port 2 (GUID 0x0002c90300000a00), 4x HDR"};
        std::string all;
        for (const char* name : cableFixtures) {
            all += fixtureText(name);
            for (const Snapshot& read : {judgedFabric(fixtureText(name)), judgedFabric(all)}) {
                QVERIFY2(cablesIn(read) == expected, name);
                QVERIFY2(read.verdict == Verdict::Ok, read.headline.c_str());
            }
        }
    }

    void aHostIsJoinedByItsPortsGuidWhateverTheFabricCallsIt()
    {
        const std::string host
            = "root@gpu7:~# ibstat\nCA 'mlx5_3'\n\tCA type: MT4123\n\tPort 1:\n\t\tState: Active\n\t\tRate: 50\n"
              "\t\tPort GUID: 0x0002c90300000120\n\t\tLink layer: InfiniBand\n";
        const Snapshot read
            = judgedFabric(host + replaced(fixtureText("ibnetdiscover.txt"), "lid 12 4xHDR", "lid 12 1xHDR"));
        VERIFY_CONTAINS(read.headline, "between gpu7 mlx5_3 port 1 and leaf1 port 2");
        COMPARE_TEXT(read.machine.name, "gpu7");
    }

    void ibnetdiscoverGivesChipsAndItsTime()
    {
        const Snapshot read = openFixture("ibnetdiscover.txt");
        const DeviceReading& leaf = read.network->devices.at(0);
        QCOMPARE(leaf.deviceId, 0xd2f0);
        QCOMPARE(leaf.portCount, 5);
        QCOMPARE(leaf.source.line, 10);
        QCOMPARE(leaf.source.time.clock, Seconds(1772442900));
    }

    void iblinkinfoGivesTheSpeedOfOneLane()
    {
        for (const auto& [printed, mode] : {std::pair("4X 2.5 Gbps", "4x SDR"),
                                            {"1X 5.0 Gbps", "1x DDR"},
                                            {"12X 10.0 Gbps", "12x QDR"},
                                            {"4X 10.0 Gbps (FDR10)", "4x FDR10"},
                                            {"4X 14.0625 Gbps", "4x FDR"},
                                            {"4X 25.78125 Gbps", "4x EDR"},
                                            {"2X 106.25 Gbps", "2x NDR"},
                                            {"4X 212.5 Gbps", "4x XDR"},
                                            {"undefined (16) undefined (4)", "2x HDR"}})
            COMPARE_TEXT(toString(rowWith(fmt::format("{} Active/  LinkUp", printed)).mode), mode);
        COMPARE_TEXT(toString(rowWith("1X 2.5 Gbps Active/ LinkUp", "Could be 4X Could be 10.0 Gbps").couldBe),
                     "4x QDR");
        QCOMPARE(rowWith("4X 2.5 Gbps Initialize/ LinkUp").state, PortState::Initializing);
        QVERIFY(rowWith("4X 2.5 Gbps Down/ Polling").mode == CableMode());
    }

    void aListOfSwitchesAloneIsWhole()
    {
        const std::string text = fixtureText("iblinkinfo.txt");
        const std::string switches = text.substr(0, text.find("CA:"));
        const std::string spare
            = "3 4[  ] ==( Down/ Polling)==> [  ] \"\" ( )\n3 5[  ] ==( Down/ Polling)==> [  ] \"\" ( )\n";
        QCOMPARE(judgedFabric(switches + spare).verdict, Verdict::Ok);
        // The last one has fewer ports than the others, so it may have been cut off.
        QCOMPARE(judgedFabric(switches).verdict, Verdict::Unknown);
    }

    void aListThatIsCutOffOrElidedIsNeverOk()
    {
        std::string failures;
        for (const char* name : cableFixtures) {
            const std::string text = fixtureText(name);
            for (std::size_t end = text.find('\n'); end + 1 < text.size(); end = text.find('\n', end + 1)) {
                const std::string head = text.substr(0, end + 1);
                const std::string tail = text.substr(text.find('\n', end + 1) + 1);
                for (const std::string& shorter : {head, head.substr(0, end / 2), head + "...\n" + tail}) {
                    const bool lacksRow = std::ranges::count(shorter, '[') + std::ranges::count(shorter, '\'')
                        < std::ranges::count(text, '[') + std::ranges::count(text, '\'');
                    if (lacksRow && refusalOf(shorter).empty() && judgedFabric(shorter).verdict != Verdict::Unknown)
                        failures += shorter + judgedFabric(shorter).headline + "\n\n";
                }
            }
        }
        COMPARE_TEXT(failures, "");
    }

    void linesThatGrepHasLeftAreNoWholeFabric()
    {
        const std::string first = "SW 2 2 0xa00 4x SDR 'leaf1'\n"
                                  "SW 2 1 0xa00 4x HDR - CA 11 1 0x110 ( 'leaf1' - 'node1 mlx5_0' )\n"
                                  "CA 11 1 0x110 4x HDR - SW 2 1 0xa00 ( 'node1 mlx5_0' - 'leaf1' )\n";
        QCOMPARE(judgedFabric(first).verdict, Verdict::Ok);
        QCOMPARE(judgedFabric(first.substr(first.find("SW 2 1"))).verdict, Verdict::Unknown);
        const std::string second = replaced(replaced(first, "0xa00", "0xb00"), "0x110", "0x120");
        QCOMPARE(judgedFabric(first + second).verdict, Verdict::Unknown);
    }

    void aFaultBeforeTheCutStillCounts()
    {
        const std::string text = replaced(fixtureText("ibnetdiscover.txt"), "lid 12 4xHDR", "lid 12 1xHDR");
        const Snapshot read = judgedFabric(text.substr(0, text.find("spine1")));
        QCOMPARE(read.verdict, Verdict::Fault);
        VERIFY_CONTAINS(read.headline, "node2 mlx5_0 port 1 and leaf1 port 2 runs at 1x HDR");
    }

    void aRowThatCannotBeReadIsQuoted()
    {
        const Snapshot read = judgedFabric(replaced(fixtureText("ibnetdiscover.txt"), "lid 12 4xHDR", "lid 12 4xZDR"));
        QCOMPARE(read.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(read.headline, "4xZDR");
    }

    void aTimeoutIsFollowedToItsPort()
    {
        const std::string timeout
            = "src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,4,3 Attr 0x11:0) bad status "
              "110; Connection timed out\n";
        VERIFY_CONTAINS(readingsIn(timeout + fixtureText("ibnetdiscover.txt")), "silent: the device on spine1 port 3");
        COMPARE_TEXT(readingsIn(timeout), "sweep cables partial silent: the device at directed route 0,1,4,3\n");
    }

    void ibqueryerrorsCountsEachErrorOnce()
    {
        COMPARE_TEXT(
            readingsIn(fixtureText("ibqueryerrors.txt")),
            "node2 mlx5_0 adapter lid 12 port 1 (0x2c90300000120) > leaf1 lid 2 port 2 (0x2c90300000a00) 4x HDR "
            "active LinkUp port_xmit_wait=52000 rest=0\n"
            "leaf1 switch 0x2c90300000a00 lid 2 port 4 > spine1 lid 3 port 1 (0x2c90300000b00) 4x HDR active "
            "LinkUp port_rcv_errors=310 symbol_error=4096 rest=0\n"
            "sweep counters whole checked 11\n");
    }

    void aBrokenRowLosesNoCounter()
    {
        const std::string text = fixtureText("ibqueryerrors.txt");
        COMPARE_TEXT(readingsIn(replaced(text, "] [", "]\n[")), readingsIn(text));
        COMPARE_TEXT(readingsIn(replaced(text, "SymbolError", "Symbol Error")), readingsIn(text));
    }

    void curledQuotesAndALostLastNewlineChangeNothing()
    {
        for (const char* name :
             {"ibnetdiscover.txt", "ibnetdiscover-p.txt", "iblinkinfo.txt", "ibqueryerrors.txt", "perfquery.txt"}) {
            const std::string text = fixtureText(name);
            const QString curled = QString::fromStdString(text)
                                       .replace(QRegularExpression(R"re("(.*?)")re"), R"(“\1”)")
                                       .replace(QRegularExpression("'(.*?)'"), R"(‘\1’)");
            COMPARE_TEXT(readingsIn(curled.toStdString()), readingsIn(text));
            COMPARE_TEXT(readingsIn(text.substr(0, text.size() - 1)), readingsIn(text));
        }
    }

    void onlyAWholeSummaryClearsTheUnlistedPorts()
    {
        const std::string text = fixtureText("ibqueryerrors.txt");
        for (const std::string& partial :
             {text.substr(0, text.find("## Summary")), replaced(text, "2 ports have", "3 ports have"),
              replaced(text, "Suppressed:", "Suppressed: SymbolErrorCounter"), "$ ibqueryerrors --switch\n" + text})
            VERIFY_CONTAINS(readingsIn(partial), "sweep counters partial");
    }

    void perfqueryNamesItsPortByHeadingOrCommand()
    {
        const std::string text = fixtureText("perfquery.txt");
        const std::string counts = "port_rcv_errors=310 symbol_error=4096 rest=0\n";
        const std::string bare = text.substr(text.find("SymbolError"));
        COMPARE_TEXT(readingsIn(text), "lid 2 port 4 " + counts);
        COMPARE_TEXT(readingsIn(replaced(text, "port 4", "port 255")), "lid 2 " + counts);
        COMPARE_TEXT(readingsIn("$ sudo perfquery 9 3 | tail -n 18\n" + bare), "lid 9 port 3 " + counts);
        COMPARE_TEXT(readingsIn(text + bare), "lid 2 port 4 " + counts + counts);
        QCOMPARE(judgedFabric(bare).verdict, Verdict::Warning);
    }

    void aFewCleanCountersClearNoCable()
    {
        const std::string clean = replaced(replaced(fixtureText("perfquery.txt"), "4096", "0"), "310", "0");
        QCOMPARE(judgedFabric(clean).verdict, Verdict::Ok);
        QCOMPARE(judgedFabric(clean.substr(0, clean.find("PortRcvErrors"))).verdict, Verdict::Unknown);
    }

    void aToolThatCouldNotStartSaysWhy()
    {
        const Snapshot read = judgedFabric(fixtureText("infiniband-diags.txt"));
        QCOMPARE(read.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(read.headline, "it needs root");
    }

    void tooManyPortsAreRefused()
    {
        std::string text;
        for (std::size_t port = 0; port <= networkPortLimit; ++port)
            text += fmt::format("SW 1 1 0x{:x} 4x HDR - CA 2 1 0x1 ( 'a' - 'b' )\n", port + 2);
        VERIFY_CONTAINS(refusalOf(text), "more than 100000 InfiniBand ports");
    }
};

LANEMAP_SUITE(InfinibandTest)
#include "infiniband_test.moc"
