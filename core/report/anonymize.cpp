// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/anonymize.h"

#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/network.h"
#include "model/rack_facts.h"
#include "report/scrubber.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

namespace lanemap {
namespace {

/// 1 for the first key that it is asked for, and so on.
template <class Key> std::size_t numberFor(std::map<Key, std::size_t>& numbers, const Key& key)
{
    return numbers.try_emplace(key, numbers.size() + 1).first->second;
}

/// Learns the secrets from their own fields. What joins things, such as a GUID in a network, gets an alias.
class SecretFinder {
public:
    SecretFinder(Scrubber& scrubber, bool networked) : m_scrubber(scrubber), m_networked(networked) {}

    Snapshot takeFromAll(const Snapshot& snapshot)
    {
        std::vector<Snapshot> machines = machinesOf(snapshot);
        for (Snapshot& machine : machines) {
            takeFrom(machine);
            if (&machine != &machines.front())
                machine.policy.baseline.reset();
        }
        Snapshot copy = clusterOf(std::move(machines));
        copy.verdict = snapshot.verdict;
        copy.headline = snapshot.headline;
        if (copy.network)
            copy.network = std::make_shared<const Network>(takeFrom(*copy.network));
        if (copy.policy.baseline)
            copy.policy.baseline = std::make_shared<const Snapshot>(takeFromAll(*copy.policy.baseline));
        return copy;
    }

private:
    void takeFrom(Snapshot& snapshot)
    {
        Machine& machine = snapshot.machine;
        m_simulated = machine.origin == MachineOrigin::Simulated;
        if (!m_simulated)
            replaceHost(machine.name);
        takeFrom(snapshot.notices);
        takeFrom(machine.facts);
        for (const Node& listed : machine.nodes()) {
            Node& node = *machine.findNode(listed.id);
            takeFrom(node.facts);
            for (Port& port : node.ports) {
                if (const auto guid = parseGuid(port.guid); guid && m_networked) {
                    learnGuid(*guid);
                    port.guid = toString(*guid);
                } else {
                    m_scrubber.learn(std::exchange(port.guid, {}), "[removed]");
                }
            }
        }
        takeFrom(snapshot.measurements);
    }

    /// Only the evidence is kept, for the diagnosis to work from.
    Network takeFrom(const Network& given)
    {
        m_simulated = given.origin == MachineOrigin::Simulated;
        Network network{given.origin, given.devices, given.ports,        given.sweeps,
                        given.imex,   given.ranks,   given.measurements, given.notices};
        for (const Switch& device : given.switches)
            m_switchNames[device.guid] = &device.name;
        for (const Cable& cable : given.cables)
            m_hostsOnFabric.insert({shortNameOf(cable.a.machine), shortNameOf(cable.b.machine)});
        for (DeviceReading& device : network.devices) {
            takeFrom(device.name);
            learnGuid(device.system);
        }
        for (PortReading& reading : network.ports) {
            for (PortName* port : {&reading.port, reading.peer ? &*reading.peer : nullptr}) {
                if (port) {
                    takeFrom(port->device);
                    learnGuid(port->guid);
                }
            }
        }
        for (ImexReading& imex : network.imex) {
            for (ImexNode& node : imex.nodes) {
                if (!m_simulated)
                    replaceHost(node.machine);
                m_scrubber.learn(node.address, fmt::format("address{}", numberFor(m_addresses, node.address)));
            }
        }
        for (RankReading& rank : network.ranks) {
            if (!m_simulated)
                replaceHost(rank.machine);
            takeFrom(rank.facts);
        }
        takeFrom(network.measurements);
        takeFrom(network.notices);
        return network;
    }

    /// A description is free text, so all of it goes, but for an adapter's own name.
    void takeFrom(DeviceName& device)
    {
        learnGuid(device.guid);
        const std::string text = device.description;
        const auto words = splitWords(text);
        if (words.empty() || m_simulated)
            return;
        if (contains(text, "Aggregation Node")) {
            device.description = "Aggregation Node";
        } else if (device.role != DeviceRole::Switch && words.size() <= 2
                   && m_hostsOnFabric.contains(shortNameOf(words.front()))) {
            device.description = learnHost(std::string(words.front()), true);
            device.description += words.size() == 2 ? fmt::format(" {}", words.back()) : "";
        } else {
            const std::size_t number = numberFor(m_devices, text);
            const bool isSwitch = device.role == DeviceRole::Switch || m_switchAliases.contains(text);
            device.description = isSwitch ? fmt::format("switch{}", number) : fmt::format("device number {}", number);
            if (isSwitch)
                m_switchAliases.insert(text);
            m_scrubber.learn(text, device.description);
            if (const auto title = m_switchNames.find(device.guid); isSwitch && title != m_switchNames.end())
                m_scrubber.learn(*title->second, device.description);
        }
    }

    void takeFrom(std::vector<Measurement>& measurements)
    {
        for (Measurement& result : measurements) {
            if (!m_simulated || !m_networked) {
                replaceHostsInPlaces(result);
                replaceHost(result.fromHost);
                replaceHost(result.toHost);
            }
            takeFrom(result.facts);
            result.facts.entries().erase(fact::command.name);
        }
    }

    /// A line that no reader understood may hold anything.
    void takeFrom(const std::vector<Notice>& notices)
    {
        for (const Notice& notice : notices) {
            const std::size_t first = notice.text.find('"');
            const std::size_t last = notice.text.rfind('"');
            if ((notice.kind == NoticeKind::Skipped || notice.kind == NoticeKind::Unread) && first < last)
                m_scrubber.learn(notice.text.substr(first, last - first + 1), "[a quoted line]");
        }
    }

    void takeFrom(Facts& facts)
    {
        for (const fact::Text key : {fact::serial, fact::uuid}) {
            m_scrubber.learn(facts.get(key).value_or(""), "[removed]");
            facts.entries().erase(key.name);
        }
        if (const auto hive = facts.get(fact::hive))
            facts.set(fact::hive, std::to_string(numberFor(m_hives, *hive)));
        if (const auto rack = facts.get(fact::rackSerial))
            m_scrubber.learn(*rack, fmt::format("rack{}", numberFor(m_racks, *rack)));
        if (const auto cluster = facts.get(fact::fabricCluster); cluster && !isAllZeros(*cluster))
            m_scrubber.learn(*cluster, fmt::format("cluster{}", numberFor(m_clusters, *cluster)));
        for (const fact::Text key : {fact::processes, fact::contendedBy})
            m_scrubber.learn(facts.get(key).value_or(""), "another process");
    }

    void learnGuid(Guid guid)
    {
        if (guid.known())
            m_scrubber.learn(toString(guid), toString(Guid{numberFor(m_guids, guid)}));
    }

    static std::string shortNameOf(std::string_view host)
    {
        return toLower(looksLikeAddress(host) ? host : host.substr(0, host.find('.')));
    }

    /// A network's rules take hosts whose names differ only in digits for twins, so each family keeps a name.
    std::string familyOf(const std::string& host)
    {
        std::string letters = shortNameOf(host);
        std::erase_if(letters, [](unsigned char character) { return std::isdigit(character) != 0; });
        std::string family = "host";
        for (std::size_t rest = m_networked ? numberFor(m_families, letters) - 1 : 0; rest > 0; rest /= 26)
            family += static_cast<char>('a' + rest % 26);
        return family;
    }

    std::string learnHost(const std::string& name, bool onFabric)
    {
        const auto [entry, fresh] = m_aliases.try_emplace(name);
        if (!fresh)
            return entry->second;
        // A fabric may know a host by its short name. The machines come first, and each has an alias of its own.
        const auto same = m_byShortName.find(shortNameOf(name));
        entry->second = onFabric && same != m_byShortName.end() ? same->second
                                                                : familyOf(name) + std::to_string(m_aliases.size());
        m_byShortName.emplace(shortNameOf(name), entry->second);
        m_scrubber.learn(name, entry->second);
        if (!looksLikeAddress(name))
            m_scrubber.learn(name.substr(0, name.find('.')), entry->second);
        return entry->second;
    }

    /// Another host's port is counted as "mlx5_0 on node7", and keys are not scrubbed.
    void replaceHostsInPlaces(Measurement& result)
    {
        for (auto& [place, counters] : std::exchange(result.errorGrowth, {})) {
            std::string renamed = place;
            for (const std::string& host : {result.fromHost, result.toHost}) {
                if (!host.empty() && place.ends_with(" on " + host))
                    renamed = place.substr(0, place.size() - host.size()) + learnHost(host, false);
            }
            result.errorGrowth[renamed] = std::move(counters);
        }
    }

    void replaceHost(std::string& name)
    {
        if (name.empty())
            return;
        const std::string alias = learnHost(name, false);
        // Longer names are replaced with all other text, and only once, as an alias may be another host's real name.
        if (name.size() == 1)
            name = alias;
    }

    Scrubber& m_scrubber;
    bool m_networked;
    bool m_simulated = false;
    std::map<std::string, std::string> m_aliases, m_byShortName;
    std::map<std::string, std::size_t> m_families, m_devices, m_addresses, m_hives, m_racks, m_clusters;
    std::map<Guid, std::size_t> m_guids;
    std::map<Guid, const std::string*> m_switchNames;
    std::set<std::string> m_hostsOnFabric, m_switchAliases;
};

} // namespace

void anonymize(Snapshot& snapshot)
{
    Scrubber scrubber;
    const bool networked = snapshot.network != nullptr;
    Snapshot copy = SecretFinder(scrubber, networked).takeFromAll(snapshot);
    // The file's form holds every text, so none is missed when the model gains a field.
    Json json = toJson(copy);
    scrubber.learnFiles(toJson(snapshot));
    scrubber.scrub(json);
    snapshot = fromJson<Snapshot>(json);
    snapshot.judgements = std::move(copy.judgements);
    snapshot.hostTested = std::move(copy.hostTested);
    if (snapshot.policy.baseline && snapshot.policy.baseline->network) {
        Snapshot baseline = *snapshot.policy.baseline;
        diagnose(baseline);
        snapshot.policy.baseline = std::make_shared<const Snapshot>(std::move(baseline));
    }
    if (!networked)
        return;
    for (AcceptedFinding& accepted : snapshot.policy.accepted) {
        for (std::string& device : accepted.devices)
            device = scrubber.scrubbed(device, true);
    }
    diagnose(snapshot);
}

} // namespace lanemap
