// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/wiring.h"

#include "diagnose/network/device_names.h"
#include "diagnose/network/tiers.h"
#include "diagnose/port_counters.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap::fabric {
namespace {

using Readings = std::vector<const PortReading*>;

struct Strand {
    Socket a;
    std::optional<Socket> b;
    Readings readings;
};

bool hasCounters(const PortReading& reading)
{
    return reading.everyCounter || !reading.errors.empty();
}

/// An empty port has no cable, unless it has counted errors on one or is trying to train. Counters alone do not show
/// that a port is empty, but another source may.
bool tellsOfACable(const PortReading& reading, bool shownEmpty)
{
    if (reading.state ? reading.state != PortState::Down : !shownEmpty)
        return reading.state || hasCounters(reading);
    const auto counts
        = [](const auto& counter) { return counter.second > 0 && !counter.first.starts_with("port_xmit"); };
    return std::ranges::any_of(reading.errors, counts) || contains(reading.physicalState, "Recovery")
        || contains(reading.physicalState, "Training");
}

bool isOutdated(const PortReading& reading, const Readings& all)
{
    return std::ranges::any_of(all,
                               [&](const PortReading* other) { return wasReadEarlier(reading.source, other->source); });
}

/// For ordering modes of which a part may be unknown.
double worthOf(const CableMode& mode)
{
    return rateOf({mode.width.value_or(4), mode.speed.value_or(LaneSpeed::Xdr)})->bytesPerSecond();
}

/// Tools differ on whether they can tell FDR10 from QDR.
bool isWorseMode(const CableMode& first, const CableMode& second)
{
    const bool sameSignal = first.speed == LaneSpeed::Qdr && second.speed == LaneSpeed::Fdr10;
    return first.known() && second.known() && worthOf(first) < worthOf(second)
        && !(sameSignal && first.width == second.width);
}

class Wirer {
public:
    Wirer(Network& network, std::span<Snapshot> machines)
        : m_network(network), m_table(network), m_allCounted(hasEveryCounter(network))
    {
        nameSwitches(m_table);
        findHosts(m_table, machines);
    }

    std::vector<CableReadings> wire()
    {
        gatherStrands();
        const std::vector<int> tiers = tiersOfDevices();
        for (Strand& strand : m_strands) {
            const auto height = [&](const Socket& socket) {
                const Device& device = m_table.devices[socket.device];
                return std::tuple(device.isSwitch(), tiers[socket.device], device.guid, socket);
            };
            if (strand.b && height(*strand.b) < height(strand.a))
                std::swap(strand.a, *strand.b);
        }
        addSwitches(tiers);

        std::vector<CableReadings> all(m_strands.size());
        m_network.cables.clear();
        m_network.cables.reserve(m_strands.size());
        std::map<Socket, int> uses;
        for (std::size_t at = 0; at < m_strands.size(); ++at) {
            const Strand& strand = m_strands[at];
            Cable& cable = m_network.cables.emplace_back(cableOf(strand, all[at]));
            const Socket& namesake = strand.b && m_table.devices[strand.b->device].isSwitch() ? *strand.b : strand.a;
            const int earlier = uses[namesake]++;
            cable.id = LinkId(fmt::format("cable:{}:{}{}", keyOf(namesake), namesake.port,
                                          earlier > 0 ? fmt::format(":{}", earlier + 1) : ""));
        }
        return all;
    }

private:
    void gatherStrands()
    {
        std::map<std::pair<Socket, Socket>, std::size_t> byEnds;
        std::set<Socket> cabled;
        // A far end that could not be told from its twins counts only where nothing better is known of that port.
        for (const bool vague : {false, true}) {
            for (std::size_t at = 0; at < m_table.ends.size(); ++at) {
                const auto& [own, far] = m_table.ends[at];
                if (!far || m_table.devices[far->device].vague != vague || (vague && cabled.contains(own)))
                    continue;
                cabled.insert({own, *far});
                if (isInsideSwitch(m_table.devices[own.device]) || isInsideSwitch(m_table.devices[far->device]))
                    continue;
                const auto [entry, fresh] = byEnds.emplace(std::minmax(own, *far), m_strands.size());
                if (fresh)
                    m_strands.push_back({own, far, {}});
                m_strands[entry->second].readings.push_back(&m_network.ports[at]);
            }
        }
        for (std::size_t at = 0; at < m_table.ends.size(); ++at)
            m_atSocket[m_table.ends[at].first].push_back(&m_network.ports[at]);
        for (std::size_t at = 0; at < m_table.ends.size(); ++at) {
            const Socket& own = m_table.ends[at].first;
            const PortReading& reading = m_network.ports[at];
            if (!reading.peer && !cabled.contains(own) && tellsOfACable(reading, isShownEmpty(own))
                && !isInsideSwitch(m_table.devices[own.device])) {
                cabled.insert(own);
                m_strands.push_back({own, std::nullopt, {&reading}});
            }
        }
        std::erase_if(m_strands, [&](const Strand& strand) { return hasMoved(strand) || isExplainedSum(strand.a); });
    }

    /// Of a port in which no source shows a cable.
    bool isShownEmpty(const Socket& socket) const
    {
        return socket.port > 0
            && (!m_table.devices[socket.device].wholeListings.empty()
                || std::ranges::count(readingsAt(socket), PortState::Down, &PortReading::state) > 0);
    }

    /// Whether this is the sum over a device's ports, and adds nothing to what was read of them.
    bool isExplainedSum(const Socket& socket) const
    {
        if (socket.port > 0 || m_atSocket.upper_bound(socket) == m_atSocket.lower_bound({socket.device + 1, 0}))
            return false;
        EndReadings more;
        const CableEnd sum = endOf(socket, more);
        return more.counted && sum.errors.empty();
    }

    /// Leaves of a sum over a device's ports what none of them is known to have counted.
    void subtractPorts(const Socket& sum, CableEnd& end) const
    {
        const auto last = m_atSocket.lower_bound({sum.device + 1, 0});
        for (auto entry = m_atSocket.upper_bound(sum); entry != last; ++entry) {
            EndReadings more;
            for (const auto& [name, count] : endOf(entry->first, more).errors) {
                if (const auto total = end.errors.find(name); total != end.errors.end())
                    total->second -= std::min(total->second, count);
            }
        }
        std::erase_if(end.errors, [](const auto& counter) { return counter.second == 0; });
        std::erase_if(end.growth, [&](const auto& counter) { return !end.errors.contains(counter.first); });
    }

    /// Whether a later source shows another cable in one of its ports.
    bool hasMoved(const Strand& strand) const
    {
        const auto replacesIt = [&](const PortReading* other) {
            return other->peer && std::ranges::all_of(strand.readings, [&](const PortReading* own) {
                       return wasReadEarlier(own->source, other->source);
                   });
        };
        return strand.b
            && (std::ranges::any_of(readingsAt(strand.a), replacesIt)
                || std::ranges::any_of(readingsAt(*strand.b), replacesIt));
    }

    std::vector<int> tiersOfDevices() const
    {
        std::vector<SwitchPlace> places(m_table.devices.size());
        for (const Strand& strand : m_strands) {
            if (!strand.b || strand.a.device == strand.b->device)
                continue;
            for (const auto& [own, far] :
                 {std::pair(strand.a.device, strand.b->device), std::pair(strand.b->device, strand.a.device)}) {
                if (!m_table.devices[own].isSwitch())
                    continue;
                if (m_table.devices[far].isSwitch())
                    places[own].neighbours.insert(far);
                else if (m_table.devices[far].role == DeviceRole::Adapter)
                    ++places[own].adapters;
            }
        }
        return tiersOf(places);
    }

    void addSwitches(const std::vector<int>& tiers)
    {
        m_network.switches.clear();
        for (std::size_t at = 0; at < m_table.devices.size(); ++at) {
            const Device& device = m_table.devices[at];
            if (!device.isSwitch())
                continue;
            Switch& added = m_network.switches.emplace_back(Switch{.id = device.switchId,
                                                                   .name = device.title,
                                                                   .guid = device.guid,
                                                                   .lid = device.lid,
                                                                   .portCount = device.portCount,
                                                                   .deviceId = device.chip,
                                                                   .tier = tiers[at],
                                                                   .everyCable = !device.wholeListings.empty(),
                                                                   .source = *device.source});
            const auto end = m_atSocket.lower_bound({at + 1, 0});
            for (auto entry = m_atSocket.lower_bound({at, 1}); entry != end; ++entry) {
                if (std::ranges::any_of(entry->second, [&](const PortReading* reading) {
                        return reading->state == PortState::Down && !isOutdated(*reading, entry->second);
                    }))
                    added.downPorts.push_back(entry->first.port);
            }
        }
        std::ranges::stable_sort(m_network.switches, naturalLess,
                                 [](const Switch& one) -> std::string_view { return one.name; });
    }

    std::string keyOf(const Socket& socket) const
    {
        const Device& device = m_table.devices[socket.device];
        const Guid guid = guidOf(socket);
        if (device.isSwitch())
            return device.switchId.text();
        return guid.known() ? toString(guid) : fmt::format("device{}", socket.device);
    }

    Guid guidOf(const Socket& socket) const
    {
        const Device& device = m_table.devices[socket.device];
        const auto address = m_table.addresses.find(socket);
        return device.isSwitch() || address == m_table.addresses.end() || !address->second.first.known()
            ? device.guid
            : address->second.first;
    }

    const Readings& readingsAt(const Socket& socket) const
    {
        static const Readings none;
        const auto found = m_atSocket.find(socket);
        return found == m_atSocket.end() ? none : found->second;
    }

    static void readCounters(const Readings& counted, CableEnd& end, EndReadings& more)
    {
        for (const PortReading* reading : counted) {
            if (isOutdated(*reading, counted))
                continue;
            more.counted = reading;
            end.countersRead = end.countersRead || reading->everyCounter || reading->errors.contains("symbol_error");
            for (const auto& [name, count] : reading->growth)
                end.growth[name] = std::max(end.growth[name], count);
            for (const auto& [name, count] : reading->errors) {
                if (count == 0)
                    continue;
                end.errors[name] = std::max(end.errors[name], count);
                for (const PortReading* before : counted) {
                    const bool above
                        = before->source.file == reading->source.file && before->source.line < reading->source.line;
                    const auto then = before->errors.find(name);
                    const bool listed = then != before->errors.end();
                    const std::uint64_t earlier = listed ? then->second : 0;
                    if ((above || wasReadEarlier(before->source, reading->source)) && (listed || before->everyCounter)
                        && earlier < count && !isSaturated(name, earlier))
                        end.growth[name] = std::max(end.growth[name], count - earlier);
                }
            }
        }
    }

    CableEnd endOf(const Socket& socket, EndReadings& more) const
    {
        const Device& device = m_table.devices[socket.device];
        const auto address = m_table.addresses.find(socket);
        CableEnd end{.switchId = device.switchId,
                     .machine = device.machine,
                     .node = device.node,
                     .port = socket.port > 0 ? std::optional(socket.port) : std::nullopt,
                     .name = device.title,
                     .guid = guidOf(socket),
                     .lid
                     = device.isSwitch() || address == m_table.addresses.end() ? device.lid : address->second.second,
                     .countersRead = m_allCounted};
        more.chip = device.chip;
        more.calledOnFabric = device.calledOnFabric;
        Readings counted;
        for (const PortReading* reading : readingsAt(socket)) {
            more.supported = reading->supported == CableMode() ? more.supported : reading->supported;
            more.enabled = reading->enabled == CableMode() ? more.enabled : reading->enabled;
            if (hasCounters(*reading))
                counted.push_back(reading);
        }
        // Switches that could gang their ports say 12x, though the socket takes four lanes.
        end.ability = {more.supported.width > 4 ? 4 : more.supported.width, more.supported.speed};
        readCounters(counted, end, more);
        if (socket.port == 0)
            subtractPorts(socket, end);
        else if (std::ranges::any_of(readingsAt({socket.device, 0}), &PortReading::everyCounter))
            end.countersRead = true;
        return end;
    }

    static void readMode(const Readings& readings, Cable& cable, CableReadings& more)
    {
        for (const PortReading* reading : readings) {
            if (isOutdated(*reading, readings))
                continue;
            const auto standing
                = [](const PortReading* one) { return std::pair(!one->mode.known(), worthOf(one->mode)); };
            if (!more.worst || standing(reading) < standing(more.worst))
                more.worst = reading;
            if (reading->state && (!cable.state || reading->state < cable.state)) {
                cable.state = reading->state;
                more.physicalState = reading->physicalState;
            }
            more.couldBe = {std::max(more.couldBe.width, reading->couldBe.width),
                            std::max(more.couldBe.speed, reading->couldBe.speed)};
            more.hinted = more.hinted || (reading->state && reading->supported == CableMode());
            more.lastSeen = &reading->source;
        }
        cable.mode = cable.state == PortState::Down ? CableMode() : more.worst->mode;
        cable.source = more.worst->source;
        for (const PortReading* reading : readings) {
            if (isOutdated(*reading, readings)) {
                if (isWorseMode(reading->mode, cable.mode))
                    more.repaired = reading;
            } else if (isWorseMode(cable.mode, reading->mode)) {
                more.best = reading;
            } else if (reading->mode.speed == LaneSpeed::Fdr10 && cable.mode.speed == LaneSpeed::Qdr) {
                cable.mode.speed = LaneSpeed::Fdr10;
            }
        }
    }

    /// The run of a tool that printed this line.
    const FabricSweep* sweepOf(const Source& source) const
    {
        const FabricSweep* latest = nullptr;
        for (const FabricSweep& sweep : m_network.sweeps) {
            const Source& start = sweep.source;
            if (sweep.kind == SweepKind::Cables && start.line <= source.line && start.file == source.file
                && start.reader == source.reader && (!latest || start.line > latest->source.line))
                latest = &sweep;
        }
        return latest;
    }

    const Source* sourceThatLacks(const Strand& strand) const
    {
        const auto isStale = [&](const Source& source) {
            return std::ranges::any_of(strand.readings,
                                       [&](const PortReading* seen) { return wasReadEarlier(source, seen->source); });
        };
        for (const Socket& socket : {strand.a, *strand.b}) {
            const Readings& here = readingsAt(socket);
            for (const PortReading* reading : here) {
                if (reading->state == PortState::Down && !reading->peer && !isStale(reading->source))
                    return &reading->source;
            }
            for (const Source* listing : m_table.devices[socket.device].wholeListings) {
                const FabricSweep* sweep = sweepOf(*listing);
                const auto isOfSweep = [&](const PortReading* seen) { return sweepOf(seen->source) == sweep; };
                if (sweep && sweep->timeouts.empty() && !isStale(*listing) && std::ranges::none_of(here, isOfSweep)
                    && std::ranges::none_of(strand.readings, isOfSweep))
                    return listing;
            }
        }
        return nullptr;
    }

    Cable cableOf(const Strand& strand, CableReadings& more) const
    {
        Cable cable;
        readMode(strand.readings, cable, more);
        if (!strand.b) {
            const bool upper = m_table.devices[strand.a.device].isSwitch();
            (upper ? cable.b : cable.a) = endOf(strand.a, upper ? more.b : more.a);
            return cable;
        }
        cable.a = endOf(strand.a, more.a);
        cable.b = endOf(*strand.b, more.b);
        more.missingFrom = sourceThatLacks(strand);
        if (more.missingFrom)
            cable.state = PortState::Down;
        return cable;
    }

    Network& m_network;
    DeviceTable m_table;
    std::vector<Strand> m_strands;
    std::map<Socket, Readings> m_atSocket;
    bool m_allCounted;
};

} // namespace

bool hasEveryCounter(const Network& network)
{
    return std::ranges::any_of(network.sweeps, [](const FabricSweep& sweep) {
        return sweep.kind == SweepKind::Counters && sweep.whole && sweep.timeouts.empty();
    });
}

bool wasReadEarlier(const Source& first, const Source& second)
{
    return (!first.file.empty() && second.file.empty()) || isKnownEarlier(first.time, second.time);
}

std::vector<CableReadings> buildWiring(Network& network, std::span<Snapshot> machines)
{
    return Wirer(network, machines).wire();
}

} // namespace lanemap::fabric
