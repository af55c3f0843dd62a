// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/port_groups.h"

#include "hardware/adapter_boards.h"

#include <bit>
#include <tuple>

namespace lanemap::rules {
namespace {

/// A server's rails come in fours, eights or sixteens. Storage and management take fewer than eight ports.
constexpr std::size_t fewestRails = 4;
constexpr std::size_t surelyRails = 8;
/// Ethernet cards below this are as likely to serve storage as GPUs.
constexpr Rate railEthernet = Rate::fromGigabits(400);

struct PortCard {
    std::vector<AdapterPort> ports;
    bool certain = false;
};

std::optional<std::uint64_t> guidOf(const AdapterPort& entry)
{
    const auto guid = parseUnsigned(entry.port->guid, 16);
    return guid > 0U ? guid : std::nullopt;
}

/// A card's ports are functions of one PCI device, and have consecutive GUIDs.
bool isNextOnCard(const AdapterPort& first, const AdapterPort& second)
{
    const auto& here = first.hca->pci;
    const auto& there = second.hca->pci;
    if (first.hca == second.hca)
        return true;
    if (here && there)
        return here->domain == there->domain && here->bus == there->bus && here->device == there->device;
    return guidOf(first) && guidOf(second) == *guidOf(first) + 1;
}

std::vector<PortCard> cardsOf(const Inquiry& inquiry)
{
    std::vector<AdapterPort> ports;
    for (const Node* hca : inquiry.hcas) {
        for (const Port& port : hca->ports) {
            if (port.state && !managesSwitches(*hca))
                ports.push_back({hca, &port});
        }
    }
    std::ranges::stable_sort(ports, {}, [](const AdapterPort& entry) {
        return std::pair(entry.hca->pci,
                         entry.hca->pci ? std::nullopt : guidOf({entry.hca, &entry.hca->ports.front()}));
    });
    std::vector<PortCard> cards;
    for (auto first = ports.begin(); first != ports.end();) {
        auto last = first + 1;
        while (last != ports.end() && isNextOnCard(*(last - 1), *last))
            ++last;
        // A hypervisor numbers all of a guest's ports in a row.
        if (std::cmp_greater(last - first, mostPortsOnCard)) {
            for (; first != last; ++first)
                cards.push_back({{*first}});
        } else {
            cards.push_back({{first, last}, last - first > 1 || first->hca->pci || guidOf(*first)});
            first = last;
        }
    }
    return cards;
}

/// Up to half as many again as a whole set may be spare. More than that are a larger set, of which some do not show.
std::size_t railsAmong(std::size_t ports)
{
    const std::size_t whole = std::bit_floor(ports);
    return ports - whole <= whole / 2 ? whole : ports;
}

void countRails(std::vector<PortGroup>& groups)
{
    const auto weight = [](const PortGroup& group) {
        const AdapterPort& first = group.ports.front();
        return std::tuple(group.ports.size() >= fewestRails, group.besideGpus, first.isInfiniBand(), group.ports.size(),
                          chipPortRate(*first.hca));
    };
    const auto main = std::ranges::max_element(groups, {}, weight);
    for (PortGroup& group : groups) {
        const AdapterPort& first = group.ports.front();
        const bool madeForGpus = group.besideGpus || first.isInfiniBand();
        const bool oneOnEachCard = group.portsOnCard == 1 && (madeForGpus || chipPortRate(*first.hca) >= railEthernet);
        const bool aside = main->besideGpus && group.placed && !group.besideGpus && group.ports.size() < surelyRails;
        if (group.ports.size() < fewestRails || aside || isSoftwareAdapter(*first.hca))
            continue;
        if (group.ports.size() >= surelyRails || oneOnEachCard || (&group == &*main && madeForGpus))
            group.rails = railsAmong(group.ports.size());
    }
}

} // namespace

bool sharesSwitch(const Machine& machine, const NodeId& gpu, const NodeId& hca)
{
    const PathClass distance = pcieClass(machine, gpu, hca);
    return distance == PathClass::Pix || distance == PathClass::Pxb;
}

std::vector<PortGroup> groupPorts(const Inquiry& inquiry)
{
    std::map<std::tuple<std::string, std::optional<LinkLayer>, std::size_t, bool, bool>, PortGroup> kinds;
    for (const PortCard& card : cardsOf(inquiry)) {
        int position = 0;
        for (AdapterPort entry : card.ports) {
            const Node& hca = *entry.hca;
            const bool beside = std::ranges::any_of(
                inquiry.gpus, [&](const Node* gpu) { return sharesSwitch(inquiry.machine, gpu->id, hca.id); });
            const DeviceModel* model = modelOf(hca);
            PortGroup& group = kinds[{model ? model->name : hca.model, entry.port->layer, card.ports.size(), beside,
                                      hca.facts.holds(fact::virtualFunction)}];
            entry.position = position++;
            group.ports.push_back(entry);
            group.portsOnCard = card.certain ? card.ports.size() : group.portsOnCard;
            group.besideGpus = beside;
            group.placed = group.placed
                || (!inquiry.gpus.empty() && !inquiry.isVirtual()
                    && pcieClass(inquiry.machine, inquiry.gpus.front()->id, hca.id) != PathClass::Unknown);
        }
    }
    std::vector<PortGroup> groups;
    for (auto& [kind, group] : kinds) {
        std::ranges::stable_sort(group.ports, {}, [](const AdapterPort& entry) { return entry.hca->id; });
        groups.push_back(std::move(group));
    }
    countRails(groups);
    return groups;
}

std::string portsInWords(const std::vector<AdapterPort>& ports)
{
    std::vector<std::string> names;
    for (const AdapterPort& entry : ports) {
        const std::string name = displayName(*entry.hca);
        names.push_back(entry.hca->ports.size() > 1 ? fmt::format("{} port {}", name, entry.port->number) : name);
    }
    return joinProse(names);
}

} // namespace lanemap::rules
