// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/device_names.h"

#include "model/host_names.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace lanemap::fabric {
namespace {

/// A managed switch describes itself as "MF0;leaf2:MQM9700/U1", and a director's chips as "MF0;core:CS7500/L05/U1".
std::string switchNameIn(std::string_view description)
{
    const std::size_t colon = description.find(':');
    if (!description.starts_with("MF0;") || colon == std::string_view::npos || colon == 4)
        return std::string(trim(description));
    const std::string_view chip = description.substr(std::min(description.find('/', colon), description.size()));
    return fmt::format("{}{}", description.substr(4, colon - 4), chip == "/U1" ? "" : chip);
}

std::string shortHostName(std::string_view name)
{
    return toLower(name.substr(0, name.find('.')));
}

/// The host and the adapter of "node3 mlx5_0". An adapter that nobody has named gives its model, in more words.
std::optional<std::pair<std::string_view, std::string_view>> hostIn(std::string_view description)
{
    constexpr std::array installersNames{"localhost", "ubuntu", "debian", "(none)", "unknown"};
    const auto words = splitWords(description);
    if (words.empty() || words.size() > 2 || std::ranges::count(installersNames, shortHostName(words[0])) > 0)
        return std::nullopt;
    if (words.back().find_first_of("0123456789") == std::string_view::npos || words[0].starts_with("MT4")
        || words[0].starts_with("MT2") || words[0].starts_with("mlx") || words[0].starts_with("HCA-"))
        return std::nullopt;
    return std::pair(words[0], words.size() == 2 ? words[1] : "HCA");
}

/// Takes each adapter for what its description says, unless two claim to be the same port of one host.
void believeDescriptions(DeviceTable& table)
{
    std::set<std::pair<std::string_view, int>> ports;
    std::set<std::string_view> repeated;
    for (const auto& [socket, address] : table.addresses) {
        const Device& device = table.devices[socket.device];
        const auto host = hostIn(device.description);
        if (host && !device.vague && contains(device.description, " ")
            && !ports.emplace(device.description, socket.port).second)
            repeated.insert(host->first);
    }
    for (Device& device : table.devices) {
        if (device.isSwitch())
            continue;
        const auto words = splitWords(device.description);
        device.title = join({words.begin(), words.end()}, " ");
        const auto host = hostIn(device.description);
        // One word may as well be the name of a switch that is seen only from afar.
        if (!host || repeated.contains(host->first) || (device.role != DeviceRole::Adapter && words.size() == 1)
            || device.role == DeviceRole::Router)
            continue;
        device.role = DeviceRole::Adapter;
        device.machine = host->first;
        device.calledOnFabric = device.node = NodeId(std::string(host->second));
    }
}

using OwnPorts = std::map<Guid, std::pair<Machine*, NodeId>>;

OwnPorts portsByGuid(std::span<Snapshot> machines)
{
    OwnPorts ports;
    for (Snapshot& member : machines) {
        for (const Node* hca : member.machine.nodesOf(NodeKind::Hca)) {
            for (const Port& port : hca->ports) {
                if (const auto guid = parseGuid(port.guid); guid && guid->known())
                    ports.emplace(*guid, std::pair(&member.machine, hca->id));
            }
        }
    }
    return ports;
}

} // namespace

bool isInsideSwitch(const Device& device)
{
    return contains(device.description, "Aggregation Node");
}

void nameSwitches(DeviceTable& table)
{
    std::map<std::string, int> uses;
    for (Device& device : table.devices) {
        if (device.isSwitch()) {
            device.title = switchNameIn(device.description);
            ++uses[device.title];
        }
    }
    std::size_t withoutGuid = 0;
    for (Device& device : table.devices) {
        if (!device.isSwitch())
            continue;
        device.switchId
            = SwitchId(device.guid.known() ? toString(device.guid) : fmt::format("switch{}", withoutGuid++));
        if (!device.title.empty() && uses[device.title] == 1)
            continue;
        const std::string address
            = device.guid.known() || !device.lid ? device.switchId.text() : fmt::format("LID {}", *device.lid);
        device.title = fmt::format("{} {}", device.title.empty() ? "switch" : device.title, address);
    }
}

void findHosts(DeviceTable& table, std::span<Snapshot> machines)
{
    believeDescriptions(table);
    std::set<std::string, std::less<>> taken;
    for (const Snapshot& member : machines)
        taken.insert(member.machine.name);

    // From the name that the fabric gives a host to the name that the host gives itself.
    std::map<std::string, std::string> aliases;
    const OwnPorts ownPorts = portsByGuid(machines);
    for (const auto& [socket, address] : table.addresses) {
        Device& device = table.devices[socket.device];
        const auto own = ownPorts.find(address.first.known() ? address.first : device.guid);
        if (own == ownPorts.end() || device.isSwitch())
            continue;
        Machine& machine = *own->second.first;
        if (machine.name.empty() || machine.name == unnamedHost)
            machine.name = device.machine.empty() || taken.contains(device.machine) ? unnamedHost : device.machine;
        if (!device.machine.empty())
            aliases.emplace(toLower(device.machine), machine.name);
        device.role = DeviceRole::Adapter;
        device.machine = machine.name;
        device.node = own->second.second;
        device.title = fmt::format("{} {}", machine.name, device.node.text());
    }
    std::map<std::string, int> shortUses;
    for (const Snapshot& member : machines) {
        aliases.emplace(toLower(member.machine.name), member.machine.name);
        ++shortUses[shortHostName(member.machine.name)];
    }
    for (const Snapshot& member : machines) {
        if (const std::string name = shortHostName(member.machine.name); shortUses[name] == 1)
            aliases.emplace(name, member.machine.name);
    }
    for (Device& device : table.devices) {
        if (device.machine.empty())
            continue;
        auto alias = aliases.find(toLower(device.machine));
        if (alias == aliases.end() && taken.contains(shortHostName(device.machine)))
            alias = aliases.find(shortHostName(device.machine));
        if (alias != aliases.end())
            device.machine = alias->second;
    }
}

} // namespace lanemap::fabric
