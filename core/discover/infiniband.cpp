// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/infiniband.h"

#include "discover/sysfs.h"
#include "hardware/adapter_boards.h"
#include "model/error.h"
#include "model/port_facts.h"
#include "vendor/verbs.h"

#include <algorithm>
#include <cerrno>
#include <future>
#include <set>

namespace lanemap {
namespace {

std::filesystem::path verbsClass(const std::filesystem::path& root)
{
    return root / "sys/class/infiniband";
}

/// Only those that speak of the cable. Discards and retransmissions come from congestion too.
ErrorCounters portErrors(const std::filesystem::path& port)
{
    ErrorCounters errors;
    for (const char* name :
         {"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors", "port_rcv_remote_physical_errors",
          "local_link_integrity_errors", "excessive_buffer_overrun_errors"}) {
        if (const auto count = parseUnsigned(attribute(port / "counters" / name)))
            errors[name] = *count;
    }
    // On Ethernet those may never move.
    if (const auto count = parseUnsigned(attribute(port / "hw_counters/rx_icrc_encapsulated")))
        errors["rx_icrc_encapsulated"] = *count;
    return errors;
}

std::filesystem::path interfaceFolder(const std::filesystem::path& root, std::string_view name)
{
    return root / "sys/class/net" / std::filesystem::path(name).filename();
}

/// The interfaces whose cables carry an Ethernet port's traffic: its own, or its bond's members.
std::vector<std::string> cabledInterfaces(const std::filesystem::path& root, const std::string& netdev)
{
    if (netdev.empty())
        return {};
    const std::string members = attribute(interfaceFolder(root, netdev) / "bonding/slaves");
    const auto names = splitWords(members.empty() ? netdev : members);
    return {names.begin(), names.end()};
}

/// The port of a bonded HCA has the bond's state and one member's rate, so a dead member does not show there.
void describeBond(Node& hca, const std::filesystem::path& root)
{
    const std::string netdev = hca.ports.empty() ? "" : hca.ports.front().netdev;
    const auto members = cabledInterfaces(root, netdev);
    if (members.size() < 2)
        return;
    std::vector<std::string> down;
    std::map<std::string, int> speeds;
    for (const std::string& member : members) {
        const std::string state = attribute(interfaceFolder(root, member) / "operstate");
        if (state == "down" || state == "lowerlayerdown")
            down.push_back(printable(member));
        else if (const auto speed = parseInt(attribute(interfaceFolder(root, member) / "speed")); speed > 0)
            speeds[printable(member)] = *speed;
    }
    std::vector<std::string> slow;
    for (const auto& [member, speed] : speeds) {
        if (std::ranges::any_of(speeds, [own = speed](const auto& other) { return other.second > own; }))
            slow.push_back(member);
    }
    const bool standby = attribute(interfaceFolder(root, netdev) / "bonding/mode").starts_with("active-backup");
    hca.facts.set(fact::bondMembers, std::ssize(members), hca.source);
    hca.facts.set(fact::bondWidth, standby ? 1 : std::max<std::int64_t>(std::ssize(members) - std::ssize(down), 1),
                  hca.source);
    if (!down.empty())
        hca.facts.set(fact::bondMembersDown, joinProse(down), hca.source);
    if (!slow.empty() && !standby)
        hca.facts.set(fact::bondMembersSlow, joinProse(slow), hca.source);
}

/// sysfs shows every HCA to a container, but libibverbs lists only those whose device file it has been given.
std::set<std::string> hcasWithoutDeviceFile(const std::filesystem::path& root)
{
    std::set<std::string> names;
    // A copy of sysfs cannot tell.
    if (!isPresent(root / "dev"))
        return names;
    for (const auto& [number, folder] : numberedEntriesOf(root / "sys/class/infiniband_verbs", "uverbs")) {
        if (!isPresent(root / "dev/infiniband" / folder.filename()))
            names.insert(printable(attribute(folder / "ibdev")));
    }
    return names;
}

Port readSysfsPort(int number, const std::filesystem::path& folder)
{
    Port port{.number = number, .errors = portErrors(folder), .source = sysfsSource()};
    // "4: ACTIVE", "5: LinkUp", "400 Gb/sec (4X NDR)"
    port.state = portStateOf(parseInt(attribute(folder / "state").substr(0, 1)).value_or(0));
    port.physicalState = labelledValue(attribute(folder / "phys_state"), "");
    const std::string rate = attribute(folder / "rate");
    if (const double gigabits = parseDouble(rate.substr(0, rate.find(' '))).value_or(0); gigabits > 0)
        port.rate = Rate::fromGigabits(gigabits);
    if (const std::size_t open = rate.find('('); open != std::string::npos)
        port.width = parseInt(rate.substr(open + 1, rate.find('X', open) - open - 1));
    if (const std::string layer = attribute(folder / "link_layer"); !layer.empty())
        port.layer = parseEnum<LinkLayer>(toLower(layer)).value_or(LinkLayer::Other);
    const std::uint64_t lid = parseUnsigned(attribute(folder / "lid"), 16).value_or(0);
    if (lid > 0 && lid < 0xffff)
        port.lid = static_cast<int>(lid);
    if (port.layer == LinkLayer::InfiniBand) {
        std::string gid = attribute(folder / "gids/0");
        std::erase(gid, ':');
        if (gid.size() == 32)
            port.guid = printable("0x" + gid.substr(16));
    }
    port.netdev = printable(attribute(folder / "gid_attrs/ndevs/0"));
    return port;
}

std::optional<PciAddress> functionOfVerbsDevice(const std::filesystem::path& folder)
{
    if (const auto address = parsePciAddress(linkedName(folder / "device")))
        return address;
    // A copy that followed the link still has the function's own files.
    constexpr std::string_view key = "PCI_SLOT_NAME=";
    const std::string event = attribute(folder / "device/uevent");
    for (const std::string_view line : split(event, '\n')) {
        if (line.starts_with(key))
            return parsePciAddress(line.substr(key.size()));
    }
    return std::nullopt;
}

/// A driver that takes dma-buf gets as far as rejecting the descriptor.
std::optional<bool> takesDmaBuf(const Verbs& api, ibv_context* context)
{
    if (!api.regDmaBufMr)
        return false;
    const std::unique_ptr<ibv_pd, decltype(api.deallocPd)> domain(api.allocPd(context), api.deallocPd);
    if (!domain)
        return std::nullopt;
    errno = 0;
    api.regDmaBufMr(domain.get(), 0, 0, 0, -1, 0);
    return errno != EOPNOTSUPP && errno != EPROTONOSUPPORT;
}

void queryVerbsDevice(const Verbs& api, ibv_device* device, Node& hca)
{
    const std::unique_ptr<ibv_context, decltype(api.closeDevice)> context(api.openDevice(device), api.closeDevice);
    if (!context) {
        // The device cgroup's answer. A file's own permissions give EACCES, which is a fault of the set-up.
        if (errno == EPERM)
            hca.facts.set(fact::hidden, true, {"libibverbs"});
        return;
    }
    if (const auto dmaBuf = takesDmaBuf(api, context.get()))
        hca.facts.set(fact::dmaBuf, *dmaBuf, {"libibverbs"});
    for (Port& port : hca.ports) {
        const ibv_mtu mtu = api.queryPort(context.get(), port.number).active_mtu;
        if (mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096)
            port.mtu = 128 << mtu;
    }
}

} // namespace

std::optional<PortState> portStateOf(int number)
{
    if (number == IBV_PORT_DOWN)
        return PortState::Down;
    if (number == IBV_PORT_INIT || number == IBV_PORT_ARMED)
        return PortState::Initializing;
    if (number == IBV_PORT_ACTIVE || number == IBV_PORT_ACTIVE_DEFER)
        return PortState::Active;
    return std::nullopt;
}

void addVerbsDevices(std::vector<PciFunction>& functions, const std::filesystem::path& root)
{
    const std::set<std::string> hidden = hcasWithoutDeviceFile(root);
    for (const auto& folder : entriesOf(verbsClass(root))) {
        const std::string name = printable(folder.filename().native());
        // The Xeon Phi's channel to its host borrows the verbs interface.
        if (name.starts_with("scif"))
            continue;
        const auto address = functionOfVerbsDevice(folder);
        auto function
            = std::ranges::find_if(functions, [&](const PciFunction& at) { return address && at.node.pci == address; });
        if (function == functions.end() || !function->node.id.empty()) {
            const bool taken = function != functions.end();
            functions.push_back({.node = {.pci = taken ? std::nullopt : address, .source = sysfsSource()}});
            function = functions.end() - 1;
        }
        function->kind = NodeKind::Hca;
        Node& hca = function->node;
        hca.id = NodeId(name);
        if (!function->deviceId)
            hca.model = printable(attribute(folder / "hca_type"));
        if (const std::string firmware = attribute(folder / "fw_ver"); !firmware.empty())
            hca.facts.set(fact::firmware, printable(firmware), hca.source);
        if (const std::string board = attribute(folder / "board_id"); !board.empty())
            hca.facts.set(fact::boardId, printable(board), hca.source);
        // Asking these for their counters fills the kernel's log with firmware errors.
        if (managesSwitches(hca))
            continue;
        if (hidden.contains(name))
            hca.facts.set(fact::hidden, true, hca.source);
        for (const auto& [number, port] : numberedEntriesOf(folder / "ports"))
            hca.ports.push_back(readSysfsPort(number, port));
        describeBond(hca, root);
    }
}

void queryVerbsDevices(Snapshot& snapshot)
{
    if (std::ranges::all_of(snapshot.machine.nodes(), [](const Node& node) { return node.ports.empty(); }))
        return;
    try {
        const Verbs& api = verbs();
        const std::unique_ptr<ibv_device*[], decltype(api.freeDeviceList)> devices(api.getDeviceList(nullptr),
                                                                                   api.freeDeviceList);
        // Opening a device waits on its firmware, so all are opened at once.
        std::vector<std::future<void>> queries;
        for (std::size_t index = 0; devices && devices[index]; ++index) {
            Node* hca = snapshot.machine.findNode(NodeId(api.getDeviceName(devices[index])));
            if (hca && hca->kind == NodeKind::Hca)
                queries.push_back(
                    std::async(std::launch::async, queryVerbsDevice, std::cref(api), devices[index], std::ref(*hca)));
        }
        for (auto& query : queries)
            query.get();
    } catch (const Error& error) {
        snapshot.notices.push_back({NoticeKind::Unavailable, error.what(), {"libibverbs"}});
    }
}

std::filesystem::path hcaFolder(const std::filesystem::path& root, const NodeId& hca)
{
    return verbsClass(root) / hca.text();
}

std::optional<PortCounterFiles> portCounterFiles(const std::filesystem::path& port)
{
    // InfiniBand counts in words of four bytes. EFA, some RoCE drivers and recent Soft-RoCE count bytes instead.
    for (const PortCounterFiles& files : {PortCounterFiles{"counters/port_xmit_data", "counters/port_rcv_data", 4},
                                          PortCounterFiles{"hw_counters/tx_bytes", "hw_counters/rx_bytes"},
                                          PortCounterFiles{"hw_counters/sent_bytes", "hw_counters/rcvd_bytes"}}) {
        if (parseUnsigned(attribute(port / files.sent)))
            return PortCounterFiles{port / files.sent, port / files.received, files.bytesPerCount};
    }
    return std::nullopt;
}

ErrorCounters hcaErrors(const std::filesystem::path& root, const NodeId& hca)
{
    ErrorCounters sum;
    for (const auto& port : entriesOf(hcaFolder(root, hca) / "ports")) {
        for (const auto& [name, count] : portErrors(port))
            sum[name] += count;
        // Only their growth says anything: bringing an interface up counts as a lost carrier.
        for (const std::string& member : cabledInterfaces(root, attribute(port / "gid_attrs/ndevs/0"))) {
            for (const std::filesystem::path file : {"carrier_down_count", "statistics/rx_crc_errors"}) {
                if (const auto count = parseUnsigned(attribute(interfaceFolder(root, member) / file)))
                    sum[file.filename()] += *count;
            }
        }
    }
    return sum;
}

std::optional<Bytes> hcaTraffic(const std::filesystem::path& root, const NodeId& hca)
{
    std::optional<Bytes> total;
    for (const auto& port : entriesOf(hcaFolder(root, hca) / "ports")) {
        const auto files = portCounterFiles(port);
        if (!files)
            continue;
        for (const auto& file : {files->sent, files->received}) {
            if (const auto count = parseUnsigned(attribute(file)))
                total = Bytes{total.value_or(Bytes()).count + *count * files->bytesPerCount};
        }
    }
    return total;
}

} // namespace lanemap
