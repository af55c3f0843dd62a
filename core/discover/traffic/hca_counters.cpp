// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/infiniband.h"
#include "discover/sysfs.h"
#include "discover/traffic/meters.h"
#include "discover/traffic/traffic_counters.h"

#include <limits>

namespace lanemap {
namespace {

/// A bond's port gives the rate of one member, and drivers hand out counts that are some milliseconds old.
constexpr double portRateSlack = 4;
/// For a port whose rate says nothing: several times the fastest.
constexpr Rate mostPortTraffic = Rate::fromGbPerSecond(1000);

/// InfiniBand's counters stop when they are full, which one of 32 bits is within a second of heavy traffic.
std::optional<std::uint64_t> portBytesIn(const std::filesystem::path& file, unsigned bytesPerCount)
{
    const auto count = parseUnsigned(attribute(file));
    if (!count || count == std::numeric_limits<std::uint32_t>::max()
        || count == std::numeric_limits<std::uint64_t>::max())
        return std::nullopt;
    return *count * bytesPerCount;
}

class HcaCounters final : public TrafficCounters {
public:
    explicit HcaCounters(const Node& hca) : m_id(hca.id)
    {
        // A device that the kernel plays in software names the interface that it sends through.
        const std::filesystem::path interface = attribute(m_folder / "parent");
        for (const Port& port : hca.ports) {
            const std::filesystem::path folder = m_folder / "ports" / std::to_string(port.number);
            if (port.state == PortState::Active)
                m_activeStates.push_back(folder / "state");
            auto files = portCounterFiles(folder);
            if (!files && !interface.empty()) {
                const auto statistics = m_root / "sys/class/net" / interface.filename() / "statistics";
                files = PortCounterFiles{statistics / "tx_bytes", statistics / "rx_bytes"};
            }
            const bool rateHolds = port.rate && port.state == PortState::Active && interface.empty();
            const Rate ceiling = rateHolds ? *port.rate * portRateSlack : mostPortTraffic;
            if (files)
                m_ports.push_back({port.number, *files, ByteMeter({.ceiling = ceiling})});
        }
        read();
    }

    std::vector<DeviceTraffic> takeTraffic() override
    {
        read();
        std::vector<DeviceTraffic> traffic;
        for (MeteredPort& port : m_ports)
            traffic.push_back(port.meter.take({.device = m_id, .channel = Channel::Port, .port = port.number}));
        return traffic;
    }

    bool isLost() const override { return !isPresent(m_folder); }

    /// The state is read too, since a virtual function or a cloud's adapter counts no loss of its link.
    std::map<std::string, ErrorCounters> errors() const override
    {
        ErrorCounters counters = hcaErrors(m_root, m_id);
        std::uint64_t& down = counters["port_down"];
        for (const std::filesystem::path& file : m_activeStates) {
            const auto state = portStateOf(parseInt(attribute(file).substr(0, 1)).value_or(0));
            if (state && state != PortState::Active)
                ++down;
        }
        return {{m_id.text(), std::move(counters)}};
    }

private:
    struct MeteredPort {
        int number = 1;
        PortCounterFiles files;
        ByteMeter meter;
    };

    void read()
    {
        for (auto& [number, files, meter] : m_ports) {
            const Instant start = std::chrono::steady_clock::now();
            const BothWays<std::uint64_t> bytes{portBytesIn(files.sent, files.bytesPerCount),
                                                portBytesIn(files.received, files.bytesPerCount)};
            meter.add(bytes, ReadingTime::since(start));
        }
    }

    NodeId m_id;
    std::filesystem::path m_root = liveRoot();
    std::filesystem::path m_folder = hcaFolder(m_root, m_id);
    std::vector<MeteredPort> m_ports;
    std::vector<std::filesystem::path> m_activeStates; ///< of the ports that were active at the start
};

} // namespace

std::unique_ptr<TrafficCounters> makeHcaCounters(const Node& hca)
{
    return std::make_unique<HcaCounters>(hca);
}

} // namespace lanemap
