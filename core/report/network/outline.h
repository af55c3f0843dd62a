// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/network.h"
#include "report/diagram/diagram.h"

#include <array>
#include <map>
#include <memory>
#include <unordered_map>

// A network sorted into what a person looks for: tiers, groups of leaves that share hosts, and racks. The map, the text
// and the tables are all made from this.
namespace lanemap {

/// Whether the snapshot has any switch, cable or NVLink domain between machines.
bool hasNetworkMap(const Snapshot& snapshot);
/// Whether it is more about that than about one machine, so that the map is shown first.
bool networkComesFirst(const Snapshot& snapshot);
/// Whether the verdict is OK, but traffic has yet to test some cable, or some machine's own links. That is not painted
/// green.
bool isUnprovenNetworkOk(const Snapshot& snapshot);
/// The network's notices, and then the machine's.
std::vector<Notice> noticesWithNetwork(const Snapshot& snapshot);

class CableTally {
public:
    void add(const Cable& cable) { ++m_counts.at(static_cast<std::size_t>(cable.evidence.standing)); }
    void add(const CableTally& other);

    std::size_t count(Standing standing) const { return m_counts.at(static_cast<std::size_t>(standing)); }
    std::size_t total() const;
    std::size_t tested() const { return count(Standing::Proven) + count(Standing::Limited); }
    /// The least trusted standing among them; untested if there are none.
    Standing least() const;
    /// The same of those that are not blamed, for a bundle out of which the blamed ones are drawn.
    Standing leastUnblamed() const;

private:
    std::array<std::size_t, valuesOf<Standing>().size()> m_counts{};
};

struct OutlinedSwitch {
    const Switch* self = nullptr;
    std::string label;                ///< its name, less what the firmware puts around it
    std::vector<const Cable*> cables; ///< by port
    CableTally tally;
    CableTally uplinks;
    Emphasis own = Emphasis::None;      ///< of findings about it as a whole
    Emphasis emphasis = Emphasis::None; ///< of those and of its cables
    const Finding* alarm = nullptr;     ///< the gravest about it as a whole
};

struct OutlinedHost {
    std::string name;
    const Snapshot* machine = nullptr; ///< null if the cluster lacks it
    const Tray* tray = nullptr;
    std::vector<const Cable*> cables;
    CableTally tally;
    Emphasis emphasis = Emphasis::None;
    const Finding* alarm = nullptr; ///< the gravest that names it

    bool onlyNamed() const;
};

struct LeafRow {
    const OutlinedSwitch* leaf = nullptr;
    std::string rail;                ///< the name that most of its hosts give their adapter
    std::vector<const Cable*> cells; ///< its cables to hosts, by column; null where that host has none
};

/// Leaves that serve the same hosts, each as one of their rails, with a column for each host. Leaves that share hosts
/// with no other are packed into groups too, in which a column means nothing.
struct LeafGroup {
    bool railed = false;
    std::vector<LeafRow> rows;
    std::vector<const OutlinedHost*> hosts;
    std::vector<const OutlinedHost*> owners; ///< of each column, as far as they are named; empty unless railed
    std::size_t columns = 0;
    std::size_t unnamed = 0; ///< adapters that name no host
    CableTally downlinks;
    CableTally uplinks;
    CableTally tally; ///< every cable of its leaves
    Emphasis emphasis = Emphasis::None;
};

/// The switches of one tier above the leaves, or those of tier 0.
struct SwitchTier {
    int level = 0;
    std::vector<const OutlinedSwitch*> switches;
    CableTally tally;
    CableTally uplinks;
};

struct TrayRow {
    const Tray* tray = nullptr;
    const OutlinedHost* host = nullptr;
    std::vector<const Cable*> gpus;
    std::string imexStatus;
};

struct OutlinedRack {
    const NvLinkDomain* domain = nullptr;
    const OutlinedSwitch* hub = nullptr;
    std::vector<TrayRow> trays; ///< by slot
    Emphasis emphasis = Emphasis::None;
};

/// What is selected, was found, or is to be shown.
struct NetworkItems {
    std::vector<LinkId> cables;
    std::vector<SwitchId> switches;
    std::vector<std::string> hosts;

    std::size_t size() const { return cables.size() + switches.size() + hosts.size(); }
    /// At most so many of each kind.
    NetworkItems first(std::size_t most) const;
    bool operator==(const NetworkItems&) const = default;
};

/// Of a warning or a fault; otherwise nothing.
std::optional<Severity> severityOf(Emphasis emphasis);
/// The cables and switches that it names, or else its machine.
NetworkItems itemsOf(const Finding& finding);

/// It points into the snapshot, which must have a network and outlive it. Time and size are linear in the network's.
class NetworkOutline {
public:
    explicit NetworkOutline(const Snapshot& snapshot);
    NetworkOutline(const NetworkOutline&) = delete;
    NetworkOutline& operator=(const NetworkOutline&) = delete;

    const Snapshot& snapshot() const { return m_snapshot; }
    const Network& network() const { return *m_network; }
    /// As allFindings().
    const std::vector<Finding>& findings() const { return m_findings; }

    /// Each in the order of their names.
    const std::vector<OutlinedSwitch>& switches() const { return m_switches; }
    const std::vector<OutlinedHost>& hosts() const { return m_hosts; }
    /// From the top down, and then tier 0.
    const std::vector<SwitchTier>& tiers() const { return m_tiers; }
    const std::vector<LeafGroup>& groups() const { return m_groups; }
    std::size_t leafCount() const;
    const std::vector<OutlinedRack>& racks() const { return m_racks; }
    /// Those with no switch at either end.
    const std::vector<const Cable*>& looseCables() const { return m_looseCables; }
    /// Those in no group and no rack.
    const std::vector<const OutlinedHost*>& looseHosts() const { return m_looseHosts; }
    /// The cables that are blamed, the gravest first.
    const std::vector<const Cable*>& troubled() const { return m_troubled; }
    /// The warnings and faults that name a switch or a host, and no cable.
    const std::vector<const Finding*>& otherAlarms() const { return m_otherAlarms; }
    const CableTally& tally() const { return m_tally; }
    /// That of more than half the InfiniBand cables; otherwise unknown.
    const CableMode& usualMode() const { return m_usualMode; }
    /// The most NVLinks that any GPU has up.
    int mostNvLinks() const { return m_mostNvLinks; }

    const Cable* findCable(const LinkId& id) const;
    const OutlinedSwitch* findSwitch(const SwitchId& id) const;
    const OutlinedHost* findHost(const std::string& name) const;
    /// The gravest warning or fault that names it; null if there is none.
    const Finding* alarmAbout(const Cable& cable) const;
    /// Whether its finding has so many suspects that drawing each would overstate it.
    bool isOneOfManySuspects(const Cable& cable) const;
    Emphasis emphasisOf(const Cable& cable) const;
    /// Whether it leads from this switch to one of a higher tier.
    bool isUplink(const Cable& cable, const Switch& from) const;

private:
    void listSwitches();
    void listHosts();
    void markFindings();
    void attachCables();
    void sortTiers();
    void groupLeaves();
    void fillRacks();
    void gatherLooseHosts();

    const Snapshot& m_snapshot;
    std::shared_ptr<const Network> m_network;
    std::shared_ptr<const Cluster> m_cluster; ///< held, since the hosts point into it
    std::vector<Finding> m_findings;
    std::vector<OutlinedSwitch> m_switches;
    std::vector<OutlinedHost> m_hosts;
    std::unordered_map<LinkId, const Cable*> m_cableById;
    std::unordered_map<SwitchId, OutlinedSwitch*> m_switchById;
    std::unordered_map<std::string, OutlinedHost*> m_hostByName;
    std::unordered_map<const Cable*, const Finding*> m_alarms;
    std::vector<SwitchTier> m_tiers;
    std::vector<LeafGroup> m_groups;
    std::vector<OutlinedRack> m_racks;
    std::vector<const Cable*> m_looseCables;
    std::vector<const OutlinedHost*> m_looseHosts;
    std::vector<const Cable*> m_troubled;
    std::vector<const Finding*> m_otherAlarms;
    CableTally m_tally;
    CableMode m_usualMode;
    int m_mostNvLinks = 0;
};

/// What matches a name, a part of a GUID, a LID, a tray's slot, or a port as in "leaf2 port 7" or "leaf2:7". In each
/// list exact matches come first.
NetworkItems searchNetwork(const NetworkOutline& outline, std::string_view text);

/// Whether it stands for all the NVLinks of a tray whose GPUs no source lists.
bool isWholeTray(const Cable& cable);
/// The end at this switch, and the other. Of a loop, end a is the near one.
const CableEnd& nearEnd(const Cable& cable, const SwitchId& at);
const CableEnd& farEnd(const Cable& cable, const SwitchId& at);

} // namespace lanemap
