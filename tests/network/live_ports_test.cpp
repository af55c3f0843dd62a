// SPDX-License-Identifier: GPL-3.0-or-later
// What ibsim cannot simulate, laid out byte by byte as InfiniBand's attributes are.
#include "discover/network_counters.h"
#include "discover/network_ports.h"
#include "support/suite.h"

#include <array>

using namespace lanemap;

class LivePortsTest : public QObject {
    Q_OBJECT

    /// Of an active adapter's port with these bytes of PortInfo, which says 4x QDR in its oldest fields.
    static std::string modesWith(const std::map<int, std::uint8_t>& bytes, std::uint8_t vendorSpeeds = 0)
    {
        ibnd_node_t node{};
        node.type = IB_NODE_CA;
        ibnd_port_t port{};
        port.node = &node;
        port.info[29] = port.info[30] = 0x13;
        port.info[31] = 0x02;
        port.info[32] = 0x74;
        port.info[33] = 0x52;
        port.info[35] = 0x47;
        for (const auto& [offset, value] : bytes)
            port.info[offset] = value;
        port.ext_info[7] = port.ext_info[11] = port.ext_info[15] = vendorSpeeds;
        const PortReading reading = portReadingOf(port, &port);
        return toString(reading.mode) + " of " + toString(reading.supported);
    }

private slots:
    void aSpeedCountsOnlyWhereThePortSaysThatItHasTheField()
    {
        QCOMPARE(modesWith({}), "4x QDR of 4x QDR");
        QCOMPARE(modesWith({}, 1), "4x FDR10 of 4x FDR10");
        QCOMPARE(modesWith({{62, 0x4f}}), "4x QDR of 4x QDR");
        QCOMPARE(modesWith({{22, 0x40}, {62, 0x4f}}), "4x HDR of 4x NDR");
        QCOMPARE(modesWith({{22, 0x40}, {62, 0x8f}, {31, 0x10}}), "2x NDR of 4x NDR");
        QCOMPARE(modesWith({{22, 0x40}, {62, 0x8f}, {56, 0x29}}), "4x NDR of 4x NDR");
        QCOMPARE(modesWith({{22, 0xc0}, {60, 0x08}, {62, 0x8f}, {56, 0x29}}), "4x XDR of 4x XDR");
    }

    void wideCountersAreReadPastTheNarrowOnesLimit()
    {
        std::array<std::uint8_t, IB_MAD_SIZE> data{};
        constexpr int symbolErrors = 72;
        constexpr int waits = 168;
        data[symbolErrors + 3] = 1;
        data[waits + 7] = 9;
        const ErrorCounters symbols{{"symbol_error", 1ULL << 32U}};
        QVERIFY(decodePortErrors(data.data(), true, false) == symbols);
        QCOMPARE(decodePortErrors(data.data(), true, true).at("port_xmit_wait"), 9U);
    }
};

LANEMAP_SUITE(LivePortsTest)
#include "live_ports_test.moc"
