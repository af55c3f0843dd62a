// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/network_discovery.h"

#include "discover/network_counters.h"
#include "discover/network_ports.h"
#include "discover/sysfs.h"
#include "hardware/adapter_boards.h"
#include "model/network.h"
#include "model/port_address.h"
#include "model/port_facts.h"
#include "model/stop.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include <endian.h>
#include <unistd.h>

namespace lanemap {
namespace {

constexpr int queryMilliseconds = 500;
constexpr int queryTries = 3;

/// A port of this machine with an InfiniBand cable in it.
struct Entrance {
    std::string adapter;
    int number = 0;
    Guid guid;
    bool active = false;

    std::string title() const { return fmt::format("{} port {}", printable(adapter), number); }
};

void requireMadLibraries()
{
    try {
        madCalls();
    } catch (const Error& error) {
        throw Error(fmt::format("reading a fabric needs libibnetdisc: install libibnetdisc5 on Debian and Ubuntu, or "
                                "infiniband-diags on RHEL ({})",
                                error.what()));
    }
}

bool leadsToNvSwitches(const std::string& adapter)
{
    Node hca{.kind = NodeKind::Hca};
    hca.facts.set(fact::boardId, attribute(liveRoot() / "sys/class/infiniband" / adapter / "board_id"));
    return managesSwitches(hca);
}

std::vector<Entrance> findEntrances()
{
    constexpr int mostAdapters = 256;
    constexpr unsigned linkUp = 5;
    constexpr unsigned active = 4;
    char names[mostAdapters][UMAD_CA_NAME_LEN]{};
    const int count = madCalls().adapterNames(names, mostAdapters);
    std::vector<Entrance> entrances;
    for (int index = 0; index < count; ++index) {
        umad_ca_t adapter{};
        // An XDR adapter has a twin, "smi0", that takes only the subnet's queries. The libraries pair the two.
        const bool twin = std::string_view(names[index]).starts_with("smi");
        if (twin || leadsToNvSwitches(names[index]) || madCalls().getAdapter(names[index], &adapter) < 0)
            continue;
        for (const umad_port_t* port : adapter.ports) {
            if (port && port->phys_state == linkUp && std::string_view(port->link_layer) != "Ethernet")
                entrances.push_back({names[index], port->portnum, {be64toh(port->port_guid)}, port->state == active});
        }
        madCalls().releaseAdapter(&adapter);
    }
    // Counters can be read only through an active port.
    std::ranges::stable_partition(entrances, &Entrance::active);
    return entrances;
}

std::string whyNotOpened(const Entrance& entrance)
{
    const auto files = numberedEntriesOf(liveRoot() / "dev/infiniband", "umad");
    if (files.empty()) {
        return "there is no /dev/infiniband/umad*: run 'sudo modprobe ib_umad', or give the container those files";
    }
    if (std::ranges::any_of(files, [](const auto& file) { return access(file.second.c_str(), R_OK | W_OK) != 0; }))
        return "reading a fabric needs access to /dev/infiniband/umad*, which is normally root's alone: use sudo";
    return entrance.title() + " may not send management packets, as a virtual function or in a container may not";
}

/// Its ports in the order of GUIDs and numbers. The nodes' own lists of them have moved between the library's versions.
std::vector<ibnd_port_t*> portsOf(ibnd_fabric_t& fabric)
{
    std::vector<ibnd_port_t*> ports;
    madCalls().forEachPort(
        &fabric, [](ibnd_port_t* port, void* list) { static_cast<std::vector<ibnd_port_t*>*>(list)->push_back(port); },
        &ports);
    std::ranges::sort(ports, {}, [](const ibnd_port_t* port) { return std::pair(port->node->guid, port->portnum); });
    return ports;
}

void addCables(ibnd_fabric_t& fabric, Network& network)
{
    FabricSweep sweep{.kind = SweepKind::Cables, .whole = true, .source = fabricSource()};
    std::map<const ibnd_node_t*, std::vector<ibnd_port_t*>> answered;
    std::vector<ibnd_node_t*> nodes;
    for (ibnd_port_t* port : portsOf(fabric))
        answered[port->node].push_back(port);
    for (ibnd_node_t* node = fabric.nodes; node; node = node->next)
        nodes.push_back(node);
    std::ranges::sort(nodes, {}, &ibnd_node_t::guid);

    for (ibnd_node_t* node : nodes) {
        const std::vector<ibnd_port_t*>& ports = answered[node];
        const bool isSwitch = node->type == IB_NODE_SWITCH;
        DeviceReading device = deviceReadingOf(*node);
        device.everyCable = isSwitch ? std::ssize(ports) == node->numports + 1 : !ports.empty();
        if (!device.everyCable)
            sweep.timeouts.push_back(addressOf(PortName{.device = device.name}));
        ibnd_port_t* const management = !ports.empty() && ports.front()->portnum == 0 ? ports.front() : nullptr;
        for (ibnd_port_t* port : ports) {
            if (port == management)
                continue;
            const PortReading& reading = network.ports.emplace_back(portReadingOf(*port, isSwitch ? management : port));
            if (!reading.peer && reading.physicalState == "LinkUp")
                sweep.timeouts.push_back(deviceBeyond(reading.port));
        }
        network.devices.push_back(std::move(device));
    }
    if (network.ports.size() > networkPortLimit)
        throw Error(fmt::format("the fabric has more than {} ports", networkPortLimit));
    network.sweeps.push_back(std::move(sweep));
}

/// Returns why the fabric behind this port could not be read, if so.
std::optional<std::string> addFabric(Entrance entrance, Network& network, const std::function<bool()>& goesOn)
{
    int performance = IB_PERFORMANCE_CLASS;
    const std::unique_ptr<ibmad_port, decltype(MadCalls::closePort)> port(
        madCalls().openPort(entrance.adapter.data(), entrance.number, &performance, 1), madCalls().closePort);
    ibnd_config_t config{};
    config.timeout_ms = queryMilliseconds;
    config.retries = queryTries;
    config.flags = IBND_CONFIG_MLX_EPI;
    const std::unique_ptr<ibnd_fabric_t, decltype(MadCalls::destroyFabric)> fabric(
        port ? madCalls().discoverFabric(entrance.adapter.data(), entrance.number, nullptr, &config) : nullptr,
        madCalls().destroyFabric);
    if (!fabric || !fabric->nodes)
        return whyNotOpened(entrance);

    const std::size_t first = network.ports.size();
    addCables(*fabric, network);
    madCalls().setTimeout(port.get(), queryMilliseconds);
    madCalls().setRetries(port.get(), 1);
    const auto ports = std::span(network.ports).subspan(first);
    network.sweeps.push_back(readFabricCounters(*port, ports, [&] { return entrance.active && goesOn(); }));
    return std::nullopt;
}

} // namespace

Snapshot discoverNetwork(Seconds allowed, const std::stop_token& stop)
{
    const auto end = std::chrono::steady_clock::now() + allowed;
    const auto goesOn = [&] { return !stop.stop_requested() && std::chrono::steady_clock::now() < end; };
    requireMadLibraries();
    const std::vector<Entrance> entrances = findEntrances();
    if (entrances.empty())
        throw Error("it has no InfiniBand port whose link is up: use a host of the fabric, as in fabric://HOST");

    Snapshot snapshot;
    snapshot.machine.origin = MachineOrigin::Live;
    snapshot.machine.captured = timestampNow();
    const auto note = [&](NoticeKind kind, std::string text) {
        snapshot.notices.push_back({kind, std::move(text), fabricSource(), {}});
    };
    Network network{.origin = MachineOrigin::Live};
    std::optional<std::string> refusal;
    // A host's ports may lead to one fabric, or to several, as for compute and for storage.
    for (const Entrance& entrance : entrances) {
        if (std::ranges::any_of(network.ports,
                                [&](const PortReading& seen) { return seen.port.guid == entrance.guid; }))
            continue;
        const std::size_t before = network.ports.size();
        if (const auto why = addFabric(entrance, network, goesOn)) {
            refusal = refusal ? refusal : why;
            note(NoticeKind::Incomplete, fmt::format("The fabric on {} was not read: {}.", entrance.title(), *why));
        } else {
            note(NoticeKind::Read,
                 fmt::format("{} through {}", countOf(network.ports.size() - before, "port"), entrance.title()));
        }
        throwIfStopped(stop);
    }
    if (network.sweeps.empty())
        throw Error(*refusal);
    if (!goesOn())
        note(NoticeKind::Incomplete, "Time ran out while the ports' errors were read: raise --step-timeout.");
    snapshot.network = std::make_shared<const Network>(std::move(network));
    return snapshot;
}

} // namespace lanemap
