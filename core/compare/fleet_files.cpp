// SPDX-License-Identifier: GPL-3.0-or-later
#include "compare/fleet.h"

#include "diagnose/diagnose.h"
#include "import/containers/bundle.h"
#include "model/cluster.h"
#include "model/error.h"
#include "model/files.h"
#include "model/network.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

namespace lanemap {
namespace {

namespace fs = std::filesystem;

/// A folder with nothing in it stays, to become a row that says so.
std::vector<fs::path> withFoldersOpened(const std::vector<fs::path>& paths)
{
    std::vector<fs::path> files;
    for (const auto& path : paths) {
        std::error_code error;
        std::vector<fs::path> inside;
        for (const auto& entry : fs::directory_iterator(path, error)) {
            if (!entry.path().filename().string().starts_with('.'))
                inside.push_back(entry.path());
        }
        std::ranges::sort(inside);
        if (inside.empty())
            inside.push_back(path);
        files.insert(files.end(), inside.begin(), inside.end());
    }
    return files;
}

struct FleetFile {
    std::vector<NodeSummary> nodes;
    std::vector<Snapshot> machines; ///< one for each of the nodes, if they were kept
    std::shared_ptr<const Network> network;
    Policy policy;
};

class FleetReader {
public:
    FleetReader(const std::vector<fs::path>& files, std::function<void(Snapshot&)> prepare, std::stop_token stop)
        : m_paths(withFoldersOpened(files)),
          m_named(files.begin(), files.end()),
          m_prepare(std::move(prepare)),
          m_stop(std::move(stop)),
          m_files(m_paths.size())
    {
    }

    /// A thousand snapshots take much memory, so they are kept only once a network is known to need them. Files that
    /// were read before that are read again.
    FleetEvidence readAll(std::shared_ptr<const Network> fabric)
    {
        m_keepMachines = fabric != nullptr;
        readWhere([](const FleetFile&) { return true; });
        if (m_keepMachines) {
            readWhere([](const FleetFile& file) {
                return file.machines.empty() && !file.nodes.empty() && file.nodes.front().state == NodeState::Checked;
            });
        }
        nameNamesakesApart();
        FleetEvidence evidence;
        std::vector<std::shared_ptr<const Network>> networks{std::move(fabric)};
        std::optional<Policy> policy;
        std::set<std::string> names;
        for (FleetFile& file : m_files) {
            for (std::size_t index = 0; index < file.machines.size(); ++index) {
                file.machines[index].machine.name = file.nodes[index].name;
                if (names.insert(file.nodes[index].name).second)
                    evidence.machines.push_back(std::move(file.machines[index]));
            }
            std::ranges::move(file.nodes, std::back_inserter(evidence.nodes));
            if (file.network && !policy)
                policy = file.policy;
            networks.push_back(std::move(file.network));
        }
        evidence.network = unionOf(std::move(networks));
        evidence.policy = policy.value_or(m_files.empty() ? Policy() : m_files.front().policy);
        return evidence;
    }

private:
    void readWhere(bool (*isWanted)(const FleetFile&))
    {
        constexpr unsigned mostThreads = 16;
        std::atomic<std::size_t> next = 0;
        std::vector<std::jthread> workers(std::clamp(std::thread::hardware_concurrency(), 1U, mostThreads));
        for (std::jthread& worker : workers) {
            worker = std::jthread([&] {
                for (std::size_t index = 0; !m_stop.stop_requested() && (index = next++) < m_paths.size();) {
                    if (isWanted(m_files[index]))
                        m_files[index] = read(m_paths[index]);
                }
            });
        }
    }

    FleetFile read(const fs::path& path)
    {
        try {
            std::error_code unknown;
            const bool readOnlyOnce = fs::is_other(path, unknown) || path == "-";
            // Nobody may ever write to a pipe that merely lies in a folder.
            if (readOnlyOnce && !m_named.contains(path))
                throw Error(printable(path.string()) + " is a pipe, socket or device");
            Snapshot snapshot = importBytes(readFile(path), path.string(), m_stop);
            FleetFile file{.network = networkEvidenceIn(snapshot)};
            const Policy saved = snapshot.policy;
            for (Snapshot& machine : machinesOf(std::move(snapshot))) {
                machine.network = nullptr;
                machine.policy = saved;
                if (m_prepare)
                    m_prepare(machine);
                file.policy = machine.policy;
                if (file.network && isOnlyNamed(machine))
                    continue;
                diagnose(machine);
                file.nodes.push_back(summarise(machine, machine.machine.name.empty() ? path.stem().string() : ""));
                file.nodes.back().file = path;
                file.machines.push_back(std::move(machine));
            }
            if (file.network || std::ranges::any_of(file.machines, mayBeTray))
                m_keepMachines = true;
            if (!m_keepMachines && !readOnlyOnce)
                file.machines = std::vector<Snapshot>();
            return file;
        } catch (const std::exception& error) {
            return {.nodes = {absentNode(path.stem(), NodeState::Unreadable, error.what())}};
        }
    }

    /// Containers, examples and anonymized snapshots share names, and then only its file says which is the bad one.
    void nameNamesakesApart()
    {
        std::map<std::string, int> names;
        std::map<std::string, int> stems;
        for (std::size_t index = 0; index < m_files.size(); ++index) {
            for (const NodeSummary& node : m_files[index].nodes)
                ++names[node.name];
            ++stems[m_paths[index].stem()];
        }
        for (std::size_t index = 0; index < m_files.size(); ++index) {
            const fs::path& path = m_paths[index];
            const std::string fileName = printable((stems[path.stem()] > 1 ? path : path.stem()).string());
            for (NodeSummary& node : m_files[index].nodes) {
                if (names[node.name] > 1)
                    node.name = m_files[index].nodes.size() > 1 ? node.name + " in " + fileName : fileName;
            }
        }
    }

    std::vector<fs::path> m_paths;
    std::set<fs::path> m_named;
    std::function<void(Snapshot&)> m_prepare;
    std::stop_token m_stop;
    std::vector<FleetFile> m_files;
    std::atomic<bool> m_keepMachines = false;
};

} // namespace

std::vector<NodeSummary> summariseFiles(const std::vector<fs::path>& files,
                                        const std::function<void(Snapshot&)>& prepare, const std::stop_token& stop)
{
    return FleetReader(files, prepare, stop).readAll(nullptr).nodes;
}

Fleet readFleet(const std::vector<fs::path>& files, const std::function<void(Snapshot&)>& prepare,
                const std::stop_token& stop, std::shared_ptr<const Network> fabric)
{
    FleetEvidence evidence = FleetReader(files, prepare, stop).readAll(std::move(fabric));
    // A verdict on some of the files would pass for one on all.
    if (stop.stop_requested())
        throw Error("stopped before all the files had been read");
    return judgeFleet(std::move(evidence));
}

} // namespace lanemap
