// SPDX-License-Identifier: GPL-3.0-or-later
#include "lab/guest.h"
#include "model/fact_keys.h"
#include "model/text.h"
#include "support/findings.h"
#include "support/suite.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

using namespace lanemap;
using namespace lanemap::test;

/// The real libibverbs and kernel, on three Soft-RoCE devices. The guest's clock counts its instructions, so its
/// rates and times do not depend on how busy this machine is.
class SoftRoceTest : public QObject {
    Q_OBJECT

    std::optional<Guest> m_guest;

    const std::string test = "lanemap test --format json ";
    const std::string withPeer = test + "--ssh-config /run/ssh/config --peer ssh://peer ";

    void throttle(int port)
    {
        m_guest->output(fmt::format("tc qdisc add dev port{} root netem rate 12mbit limit 10000", port));
    }

    static bool uses(const Measurement& result, const char* hca) { return std::ranges::count(result.via, NodeId(hca)); }

    /// A result is only ok once the data that arrived has been compared with what was sent.
    static void verifyMeasured(const Snapshot& snapshot, std::size_t count)
    {
        QCOMPARE(snapshot.measurements.size(), count);
        for (const Measurement& result : snapshot.measurements) {
            QVERIFY2(result.status == Status::Ok, result.reason.c_str());
            QVERIFY(result.roundTrip ? result.latency > Nanoseconds() : result.rate > Rate());
        }
    }

    /// Starts the command, does the deed once data leaves port0, and notes how long the command then goes on.
    Snapshot interrupt(const std::string& command, const std::string& deed)
    {
        return m_guest->snapshot(
            fmt::format("{} & await-traffic port0 && {}; SECONDS=0; wait; echo $SECONDS >seconds", command, deed));
    }
    Snapshot timed(const std::string& command) { return m_guest->snapshot(command + "; echo $SECONDS >seconds"); }
    bool tookUnder(int seconds)
    {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
        seconds *= 10; // a sanitizer's own instructions count too
#endif
        return parseInt(m_guest->output("cat seconds")).value() < seconds;
    }

private slots:
    void initTestCase()
    {
        if (const std::string reason = Guest::whyUnavailable(); !reason.empty())
            QSKIP(reason.c_str());
        m_guest.emplace(QStringList{"-smp", "1", "-icount", "shift=3"});
        m_guest->output("soft-roce 3; chmod a+rw /dev/infiniband/*; start-sshd");
    }

    void cleanupTestCase() { m_guest.reset(); }

    void cleanup()
    {
        m_guest->output(R"(for n in 0 1 2; do
                               tc qdisc del dev port$n root || true
                               ip link set port$n up; ip link set cable$n up
                           done
                           until (($(rdma link show | grep -c ACTIVE) == 3)); do sleep 0.1; done)");
    }

    void writesReadsAndSendsBetweenAllDevicesAndInLoopback()
    {
        const Snapshot snapshot = m_guest->snapshot(test + "--test rdma-write,rdma-read,rdma-send");
        verifyMeasured(snapshot, 27);
        QVERIFY2(snapshot.verdict == Verdict::Ok, snapshot.headline.c_str());
        QCOMPARE(m_guest->output("awk '/^Tcp: [0-9]/ { print $6, $7 }' /proc/net/snmp"), "0 0\n"); // no TCP connection
    }

    void measuresDuplexLatencyAndSweeps()
    {
        const std::string all = test + "--via rxe0,rxe1 --test rdma-write,rdma-read,rdma-send ";
        verifyMeasured(m_guest->snapshot(all + "--duplex"), 3);
        verifyMeasured(m_guest->snapshot(all + "--round-trip"), 3);
        const Snapshot sweep = m_guest->snapshot(test + "--via rxe0,rxe1 --test rdma-write --sweep --size 64");
        verifyMeasured(sweep, 7);
        QVERIFY(*sweep.measurements.back().rate > *sweep.measurements.front().rate * 16);
    }

    void agreesWithPerftestOnASlowDeviceAndNamesIt()
    {
        throttle(2);
        const Snapshot snapshot = m_guest->snapshot(test + "--test rdma-write");
        verifyMeasured(snapshot, 9);
        const Finding slow = findingOf(snapshot, "slow-link");
        QCOMPARE(slow.affects, std::vector{NodeId("rxe2")});
        VERIFY_CONTAINS(slow.summary, "of the others");

        const auto ours
            = std::ranges::find(snapshot.measurements, std::vector{NodeId("rxe2"), NodeId("rxe0")}, &Measurement::via);
        const double perftest = parseDouble(m_guest->output("perftest-rate write rxe2 rxe0 -n 60 -t 4 -u 17")).value();
        qInfo("Lanemap %.3f MB/s, perftest %.3f MB/s", ours->rate->gbPerSecond() * 1000, perftest);
        QVERIFY(std::abs(ours->rate->gbPerSecond() * 1000 / perftest - 1) < 0.1);
    }

    void aNormalUserWatchesPerftestsTrafficOnTheRightPorts()
    {
        throttle(2);
        const std::string frames
            = m_guest->output(asNormalUser + R"(lanemap watch --format json --interval 500ms >frames & watcher=$!
                until [[ -s frames ]]; do kill -0 $watcher; sleep 0.1; done
                perftest-rate write rxe2 rxe0 -n 40 -t 4 -u 17 >perftest
                sleep 1; kill -TERM $watcher; wait $watcher; cat frames)");
        std::map<std::string, double> megabytes;
        double fastest = 0;
        double lastEnd = 0;
        for (const std::string_view line : split(trim(frames), '\n')) {
            const auto frame = nlohmann::json::parse(line);
            const double end = frame.value("seconds", lastEnd);
            for (const auto& entry : frame.value("traffic", nlohmann::json::array())) {
                const double rate = entry.at("gb_per_s").get<double>() * 1000;
                megabytes[fmt::format("{} to {}", entry.value("from", ""), entry.value("to", ""))]
                    += rate * (end - lastEnd);
                fastest = std::max(fastest, rate);
            }
            lastEnd = end;
        }
        const double payload = 40 * 65536 / 1e6;
        const double perftest = parseDouble(m_guest->output("cat perftest")).value();
        qInfo("%s MB, of %.3f; at most %.3f MB/s, perftest %.3f", nlohmann::json(megabytes).dump().c_str(), payload,
              fastest, perftest);
        for (const char* busy : {"rxe2 to network", "network to rxe0"})
            QVERIFY2(megabytes.at(busy) > payload * 0.97 && megabytes.at(busy) < payload * 1.12, busy);
        for (const char* quiet : {"network to rxe2", "rxe0 to network", "rxe1 to network", "network to rxe1"})
            QVERIFY2(megabytes.at(quiet) < payload * 0.02, quiet);
        QVERIFY(std::abs(fastest / perftest - 1) < 0.12);
    }

    void printsPerftestCommandsThatRun()
    {
        const Snapshot snapshot = m_guest->snapshot(test + "--test rdma-read --via rxe1,rxe2 --round-trip");
        const std::string command = snapshot.measurements.at(0).facts.get(fact::command).value();
        VERIFY_CONTAINS(m_guest->output(command + "; wait"), "t_typical");
    }

    void skipsAPortThatIsDownAndMeasuresTheRest()
    {
        m_guest->output("ip link set port1 down; until rdma link show rxe1/1 | grep -q DOWN; do sleep 0.1; done");
        const Snapshot snapshot = timed(test + "--test rdma-write");
        QVERIFY(tookUnder(10));
        QCOMPARE(snapshot.measurements.size(), 9U);
        for (const Measurement& result : snapshot.measurements) {
            QCOMPARE(result.status, uses(result, "rxe1") ? Status::Skipped : Status::Ok);
            if (uses(result, "rxe1"))
                VERIFY_CONTAINS(result.reason, "port 1 of rxe1 is down: bring its network interface up");
        }
    }

    void skipsDevicesOnSeparateRails()
    {
        m_guest->output("ip link set cable2 nomaster");
        const Snapshot snapshot = timed(test + "--test rdma-write --from rxe0");
        m_guest->output("ip link set cable2 master switch");
        QVERIFY(tookUnder(10));
        QCOMPARE(snapshot.measurements.at(1).status, Status::Ok);
        QCOMPARE(snapshot.measurements.at(2).status, Status::Skipped);
        VERIFY_CONTAINS(snapshot.measurements.at(2).reason, "rxe0 cannot reach rxe2");
    }

    void namesAPortThatVanishesMidTestAndMeasuresTheRest()
    {
        throttle(0);
        const Snapshot snapshot = interrupt(test + "--test rdma-write --from rxe0", "ip link set cable1 down");
        QVERIFY(tookUnder(15));
        QCOMPARE(snapshot.measurements.at(1).status, Status::Failed);
        VERIFY_CONTAINS(snapshot.measurements.at(1).reason, "vanished during the test: port 1 of rxe1 is down");
        QCOMPARE(snapshot.measurements.at(2).status, Status::Ok);
        QCOMPARE(snapshot.verdict, Verdict::Fault);
    }

    void tellsANormalUserOfASmallMemlockLimitAndMeasuresWhatFits()
    {
        const Snapshot snapshot
            = timed("ulimit -l 8192; " + asNormalUser + test + "--test rdma-write --via rxe0 --size 64M");
        QVERIFY(tookUnder(10));
        VERIFY_CONTAINS(snapshot.measurements.at(0).reason, "the memlock limit is only 8 MiB");
        QCOMPARE(findingOf(snapshot, "memlock").severity, Severity::Warning);
        QCOMPARE(snapshot.verdict, Verdict::Unknown);

        // Small messages need small buffers.
        const Snapshot sweep = m_guest->snapshot("ulimit -l 64; " + asNormalUser + test
                                                 + "--test rdma-write --via rxe0 --queue-pairs 1 --sweep --size 4K");
        QCOMPARE(sweep.measurements.front().status, Status::Ok);
        QCOMPARE(sweep.measurements.back().facts.get(fact::failureCause), "memlock");
    }

    void twoProbesTestEachOtherThroughSsh()
    {
        const Snapshot snapshot = m_guest->snapshot(withPeer + "--via rxe0,rxe1 --test rdma-write,rdma-read,rdma-send");
        verifyMeasured(snapshot, 6);
        QCOMPARE(snapshot.measurements.at(0).toHost, "lab");
        QCOMPARE(snapshot.measurements.at(1).fromHost, "lab");
    }

    void aPeerThatIsKilledMidTestCostsOneCell()
    {
        throttle(0);
        const Snapshot snapshot
            = interrupt(withPeer + "--via rxe0,rxe1 --test rdma-write", "kill -KILL $(pgrep --newest --exact lanemap)");
        QVERIFY(tookUnder(15));
        VERIFY_CONTAINS(snapshot.measurements.at(0).reason, "an end vanished during the test");
        QCOMPARE(snapshot.measurements.at(1).status, Status::Ok);
        // Someone ended a process, which says nothing against the hardware.
        QVERIFY2(snapshot.verdict == Verdict::Unknown, snapshot.headline.c_str());
    }
};

LANEMAP_SUITE(SoftRoceTest)
#include "soft_roce_test.moc"
