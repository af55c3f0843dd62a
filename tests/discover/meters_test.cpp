// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/kfd.h"
#include "discover/scratch_machine.h"
#include "discover/traffic/gpu_metrics.h"
#include "discover/traffic/meters.h"
#include "discover/traffic/traffic_counters.h"
#include "support/suite.h"

#include <array>
#include <random>

using namespace lanemap;

class MetersTest : public QObject {
    Q_OBJECT

    static constexpr std::uint64_t gigabyte = 1'000'000'000;
    static constexpr std::uint64_t unfilled = ~std::uint64_t();
    static constexpr CounterLimits gen5Pcie{.ceiling = Rate::fromGbPerSecond(66), .wraps = true};

    /// Nothing is received.
    static void read(ByteMeter& meter, int milliseconds, std::optional<std::uint64_t> sent)
    {
        const Instant when = Instant() + std::chrono::milliseconds(milliseconds);
        meter.add({sent, 0}, {when, when});
    }

    static std::uint32_t wrappedAt50GbPerSecond(int milliseconds)
    {
        return static_cast<std::uint32_t>(static_cast<std::uint64_t>(milliseconds) * 50'000'000);
    }

    template <class Value> static std::string bytesOf(const Value& value)
    {
        return {reinterpret_cast<const char*>(&value), sizeof value};
    }

    /// The start of amdgpu's gpu_metrics_v1_4 to v1_8, which differ in the lengths of these arrays.
    template <std::size_t Activities, std::size_t Totals, std::size_t Statuses, std::size_t Naks> struct MetricsTable {
        std::uint16_t size = 0;
        std::uint8_t format = 1;
        std::uint8_t revision = 0;
        std::array<std::uint16_t, 6 + Activities> temperaturesPowerAndActivities{};
        std::array<std::uint64_t, Totals> energyAndClock{};
        std::array<std::uint32_t, Statuses> throttlingAndLock{};
        std::array<std::uint16_t, 4> linkModes{};
        std::array<std::uint32_t, 2> activityTotals{};
        std::array<std::uint64_t, 5 + Naks / 2> pcie{};
        std::array<std::uint64_t, 8> read{unfilled, 1, 2, 3, 4, 5, 6, 7};
        std::array<std::uint64_t, 8> written{unfilled, 10, 20, 30, 40, 50, 60, 70};
    };

    static std::string metricsList()
    {
        const auto entry = [](std::uint64_t type, std::uint64_t meaning, const auto& values) {
            return bytesOf(type << 20U | meaning << 10U | values.size()) + bytesOf(values);
        };
        return std::string("\0\0\1\11", 4) + bytesOf(std::int32_t{4}) + entry(2, 0, std::array<std::uint16_t, 1>{45})
            + entry(4, 27, std::array<std::uint32_t, 1>{9})
            + entry(6, 29, std::array<std::uint64_t, 3>{unfilled, 8, 20})
            + entry(6, 30, std::array<std::uint64_t, 3>{unfilled, 80, 200});
    }

    /// Makes counters, lets the files change, and compares the bytes that the rates stand for.
    static void verifyCounted(const std::function<std::unique_ptr<TrafficCounters>()>& make,
                              const std::function<void()>& change, Bytes sent, Bytes received)
    {
        const Instant beforeFirst = std::chrono::steady_clock::now();
        const auto counters = make();
        const Instant afterFirst = std::chrono::steady_clock::now();
        change();
        QTest::qSleep(10);
        const Instant beforeSecond = std::chrono::steady_clock::now();
        const DeviceTraffic traffic = counters->takeTraffic().at(0);
        const Seconds longest = std::chrono::steady_clock::now() - beforeFirst;
        const Seconds shortest = beforeSecond - afterFirst;
        QVERIFY(traffic.sent >= sent / longest && traffic.sent <= sent / shortest);
        QVERIFY(traffic.received >= received / longest && traffic.received <= received / shortest);
    }

private slots:
    void cleanup() { qunsetenv("LANEMAP_SYSROOT"); }

    void followsACounterThroughManyWrapsAtUnevenSteps()
    {
        std::mt19937 random(18);
        ByteMeter meter(gen5Pcie);
        for (int time = 0; time < 10'000; time += std::uniform_int_distribution(1, 64)(random))
            read(meter, time, wrappedAt50GbPerSecond(time));
        const DeviceTraffic traffic = meter.take({});
        QCOMPARE(traffic.sent.value().gbPerSecond(), 50.0);
        QCOMPARE(traffic.received.value().gbPerSecond(), 0.0);
        QVERIFY(!traffic.sampled);
    }

    void leavesOutAStepThatMayHideAWrapAndSaysSo()
    {
        ByteMeter meter(gen5Pcie);
        for (const int time : {0, 30, 130, 160})
            read(meter, time, wrappedAt50GbPerSecond(time));
        const DeviceTraffic traffic = meter.take({});
        QCOMPARE(traffic.sent.value().gbPerSecond(), 50.0);
        QVERIFY(traffic.sampled);

        read(meter, 1000, wrappedAt50GbPerSecond(1000));
        QVERIFY(!meter.take({}).sent);
    }

    void aResetOrAGlitchIsUnknownAndCountingGoesOn_data()
    {
        QTest::addColumn<qint64>("odd");
        QTest::newRow("reset") << qint64{0};
        QTest::newRow("leap") << qint64{900'000'000'000};
        QTest::newRow("unreadable") << qint64{-1};
    }

    void aResetOrAGlitchIsUnknownAndCountingGoesOn()
    {
        QFETCH(qint64, odd);
        ByteMeter meter({.ceiling = Rate::fromGbPerSecond(100)});
        read(meter, 0, 70 * gigabyte);
        read(meter, 1000, odd < 0 ? std::nullopt : std::optional<std::uint64_t>(odd));
        QVERIFY(!meter.take({}).sent);
        read(meter, 2000, 20 * gigabyte);
        meter.take({});
        read(meter, 3000, 40 * gigabyte);
        const DeviceTraffic traffic = meter.take({});
        QCOMPARE(traffic.sent.value().gbPerSecond(), 20.0);
        QVERIFY(!traffic.sampled);
    }

    void onlyNewErrorsAreGrowth()
    {
        const auto growthOver = [](std::initializer_list<std::uint64_t> readings) {
            ErrorMeter meter;
            std::uint64_t sum = 0;
            for (const std::uint64_t reading : readings)
                sum += meter.growthTo({{"symbol_error", reading}})["symbol_error"];
            return sum;
        };
        QCOMPARE(growthOver({500, 500}), 0U);
        QCOMPARE(growthOver({500, 503, 507}), 7U);
        QCOMPARE(growthOver({500, 0, 500, 500}), 0U); // one reading failed
        QCOMPARE(growthOver({500, 0, 2, 5}), 5U);     // someone cleared it
    }

    void countsThePortsOfEachKindOfAdapter_data()
    {
        QTest::addColumn<QString>("sent");
        QTest::addColumn<QString>("received");
        QTest::addColumn<unsigned>("unit");
        const QString port = "infiniband/hca/ports/1/";
        QTest::newRow("InfiniBand") << port + "counters/port_xmit_data" << port + "counters/port_rcv_data" << 4U;
        QTest::newRow("EFA") << port + "hw_counters/tx_bytes" << port + "hw_counters/rx_bytes" << 1U;
        QTest::newRow("Soft-RoCE") << port + "hw_counters/sent_bytes" << port + "hw_counters/rcvd_bytes" << 1U;
        QTest::newRow("older Soft-RoCE") << "net/eth0/statistics/tx_bytes" << "net/eth0/statistics/rx_bytes" << 1U;
    }

    void countsThePortsOfEachKindOfAdapter()
    {
        QFETCH(QString, sent);
        QFETCH(QString, received);
        QFETCH(unsigned, unit);
        const test::ScratchMachine machine;
        qputenv("LANEMAP_SYSROOT", machine.root.c_str());
        if (sent.startsWith("net/"))
            machine.tree.write("sys/class/infiniband/hca/parent", "eth0\n");
        const auto setCounts = [&](const char* out, const char* in) {
            machine.tree.write("sys/class/" + sent.toStdString(), out);
            machine.tree.write("sys/class/" + received.toStdString(), in);
        };
        const Node hca{.id = NodeId("hca"), .kind = NodeKind::Hca, .ports = {{.number = 1}}};
        setCounts("9000000000\n", "7\n");
        verifyCounted([&] { return makeHcaCounters(hca); }, [&] { setCounts("9000500000\n", "30007\n"); },
                      Bytes{500'000ULL * unit}, Bytes{30'000ULL * unit});

        // A counter that is full, or has no figure, is not an idle one.
        const auto counters = makeHcaCounters(hca);
        setCounts("4294967295\n", "N/A (no PMA)\n");
        for (int interval = 0; interval < 2; ++interval) {
            const DeviceTraffic traffic = counters->takeTraffic().at(0);
            QVERIFY(!traffic.sent && !traffic.received);
        }
    }

    void countsAnAmdGpusXgmiTrafficAndProcesses()
    {
        const test::ScratchMachine machine;
        qputenv("LANEMAP_SYSROOT", machine.root.c_str());
        MetricsTable<0, 2, 7, 2> metrics{.revision = 6};
        const auto publish
            = [&] { machine.tree.write("sys/bus/pci/devices/0000:11:00.0/gpu_metrics", bytesOf(metrics)); };
        publish();
        metrics.written[1] += 700;
        metrics.written[7] += 300;
        metrics.read[2] += 50;
        const Node node{.id = gpuId(0), .kind = NodeKind::Gpu, .pci = parsePciAddress("0000:11:00.0")};
        const KfdGpu gpu{.hive = 7, .driverIds = {"1001"}};
        verifyCounted([&] { return makeAmdCounters(node, gpu); }, publish, kibibytes(1000), kibibytes(50));

        machine.tree.write("sys/devices/virtual/kfd/kfd/proc/4711/vram_1001", "1048576\n");
        machine.tree.write("proc/4711/comm", "python\n");
        QCOMPARE(makeAmdCounters(node, gpu)->processes(),
                 (std::vector<GpuProcess>{{gpuId(0), 4711, "python", mebibytes(1)}}));
    }

    void readsXgmiTrafficFromEveryVersionOfAmdsMetrics()
    {
        for (const std::string& metrics :
             {bytesOf(MetricsTable<4, 2, 2, 0>{.revision = 4}), bytesOf(MetricsTable<36, 2, 2, 2>{.revision = 5}),
              bytesOf(MetricsTable<0, 2, 7, 2>{.revision = 6}), bytesOf(MetricsTable<0, 3, 7, 2>{.revision = 7}),
              bytesOf(MetricsTable<0, 3, 7, 2>{.revision = 8}), metricsList()}) {
            QCOMPARE(xgmiBytesIn(metrics).received.value(), kibibytes(28).count);
            QCOMPARE(xgmiBytesIn(metrics).sent.value(), kibibytes(280).count);
            for (std::size_t length = 0; length < metrics.size(); ++length)
                QVERIFY(!xgmiBytesIn(metrics.substr(0, length)).known());
        }
        QVERIFY(!xgmiBytesIn(bytesOf(MetricsTable<4, 2, 2, 0>{.revision = 3})).known());
        QVERIFY(!xgmiBytesIn(bytesOf(MetricsTable<4, 2, 2, 0>{.format = 2, .revision = 4})).known());
    }
};

LANEMAP_SUITE(MetersTest)
#include "meters_test.moc"
