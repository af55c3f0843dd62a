// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

template <class T, class Key> const T* findById(const std::vector<T>& list, const Key& id)
{
    const auto found = std::ranges::find(list, id, &T::id);
    return found == list.end() ? nullptr : &*found;
}

template <class T> bool areOneReading(const T& first, const T& second)
{
    return first == second;
}

bool areOneReading(const Measurement& first, const Measurement& second)
{
    // A row of a rack's matrix holds many, which their ends tell apart without a copy.
    if (static_cast<const TestCase&>(first) != static_cast<const TestCase&>(second))
        return false;
    Measurement same = first;
    same.id = second.id;
    same.expected = second.expected;
    return same == second;
}

/// A file that is given twice has still been read once.
template <class T> std::vector<T> withoutRepeats(const std::vector<const T*>& items)
{
    std::map<std::pair<int, std::string_view>, std::vector<const T*>> byLine;
    std::vector<T> kept;
    kept.reserve(items.size());
    for (const T* item : items) {
        if (item->source.line > 0) {
            auto& earlier = byLine[{item->source.line, item->source.file}];
            if (std::ranges::any_of(earlier, [&](const T* seen) { return areOneReading(*seen, *item); }))
                continue;
            earlier.push_back(item);
        }
        kept.push_back(*item);
    }
    return kept;
}

/// The name of its first source, which orders networks whatever order they were given in.
std::pair<std::string_view, int> firstPlaceOf(const Network& network)
{
    const auto placeOf = [](const auto& list) {
        return std::pair<std::string_view, int>(list.front().source.file, list.front().source.line);
    };
    if (!network.ports.empty())
        return placeOf(network.ports);
    if (!network.measurements.empty())
        return placeOf(network.measurements);
    return network.imex.empty() ? std::pair<std::string_view, int>() : placeOf(network.imex);
}

} // namespace

Measurement& Network::add(Measurement measurement)
{
    measurement.id = MeasurementId(fmt::format("n{}", measurements.size() + 1));
    return measurements.emplace_back(std::move(measurement));
}

const Measurement* Network::findMeasurement(const MeasurementId& id) const
{
    return findById(measurements, id);
}

const Switch* Network::findSwitch(const SwitchId& id) const
{
    return findById(switches, id);
}

const Cable* Network::findCable(const LinkId& id) const
{
    return findById(cables, id);
}

std::shared_ptr<const Network> unionOf(std::vector<std::shared_ptr<const Network>> networks)
{
    std::erase(networks, nullptr);
    if (networks.size() < 2)
        return networks.empty() ? nullptr : networks.front();
    std::ranges::stable_sort(networks, {}, [](const auto& network) { return firstPlaceOf(*network); });
    Network all;
    const auto gather = [&]<class T>(std::vector<T> Network::* list) {
        std::vector<const T*> items;
        for (const auto& network : networks) {
            for (const T& item : (*network).*list)
                items.push_back(&item);
        }
        all.*list = withoutRepeats(items);
    };
    gather(&Network::devices);
    gather(&Network::ports);
    gather(&Network::sweeps);
    gather(&Network::imex);
    gather(&Network::ranks);
    gather(&Network::notices);
    gather(&Network::measurements);
    for (Measurement& measurement : std::exchange(all.measurements, {}))
        all.add(std::move(measurement));
    for (const auto& network : networks) {
        if (network->origin != MachineOrigin::Imported && all.origin != MachineOrigin::Simulated)
            all.origin = network->origin;
    }
    return std::make_shared<const Network>(std::move(all));
}

std::string endTitle(const CableEnd& end)
{
    if (!end.known())
        return "an unknown port";
    std::string device = end.name;
    if (device.empty())
        device = end.guid.known() ? toString(end.guid) : fmt::format("LID {}", end.lid.value_or(0));
    return end.port ? fmt::format("{} port {}", device, *end.port) : device;
}

std::string endAddress(const CableEnd& end)
{
    const std::string title = endTitle(end);
    const std::string guid = toString(end.guid);
    return contains(title, guid) ? title : fmt::format("{} (GUID {})", title, guid);
}

std::string cableTitle(const Cable& cable)
{
    if (!cable.a.known() || !cable.b.known())
        return endTitle(cable.a.known() ? cable.a : cable.b);
    return fmt::format("{} – {}", endTitle(cable.a), endTitle(cable.b));
}

} // namespace lanemap
