// SPDX-License-Identifier: GPL-3.0-or-later
#include "compare/fleet.h"

#include "diagnose/diagnose.h"
#include "import/containers/bundle.h"
#include "model/cluster.h"
#include "model/error.h"
#include "model/files.h"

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

std::vector<NodeSummary> summariseFile(const fs::path& file, bool named, const std::function<void(Snapshot&)>& prepare,
                                       const std::stop_token& stop)
{
    try {
        // Nobody may ever write to a pipe that merely lies in a folder.
        if (std::error_code unknown; !named && fs::is_other(file, unknown))
            throw Error(printable(file.string()) + " is a pipe, socket or device");
        Snapshot snapshot = importBytes(readFile(file), file.string(), stop);
        std::vector<NodeSummary> nodes;
        Policy policy = snapshot.policy;
        for (Snapshot& machine : machinesOf(std::move(snapshot))) {
            machine.policy = policy;
            if (prepare)
                prepare(machine);
            diagnose(machine);
            nodes.push_back(summarise(machine, machine.machine.name.empty() ? file.stem().string() : ""));
            nodes.back().file = file;
        }
        return nodes;
    } catch (const std::exception& error) {
        return {absentNode(file.stem(), NodeState::Unreadable, error.what())};
    }
}

/// Containers, examples and anonymized snapshots share names, and then only its file says which node is the bad one.
std::vector<NodeSummary> withNamesakesApart(std::vector<std::vector<NodeSummary>> byFile,
                                            const std::vector<fs::path>& files)
{
    std::map<std::string, int> names;
    std::map<std::string, int> stems;
    for (std::size_t index = 0; index < byFile.size(); ++index) {
        for (const NodeSummary& node : byFile[index])
            ++names[node.name];
        ++stems[files[index].stem()];
    }
    std::vector<NodeSummary> nodes;
    for (std::size_t index = 0; index < byFile.size(); ++index) {
        const fs::path& file = files[index];
        const std::string fileName = printable((stems[file.stem()] > 1 ? file : file.stem()).string());
        for (NodeSummary& node : byFile[index]) {
            if (names[node.name] > 1)
                node.name = byFile[index].size() > 1 ? node.name + " in " + fileName : fileName;
            nodes.push_back(std::move(node));
        }
    }
    return nodes;
}

} // namespace

std::vector<NodeSummary> summariseFiles(const std::vector<fs::path>& files,
                                        const std::function<void(Snapshot&)>& prepare, const std::stop_token& stop)
{
    const auto paths = withFoldersOpened(files);
    const std::set<fs::path> named(files.begin(), files.end());
    std::vector<std::vector<NodeSummary>> byFile(paths.size());
    std::atomic<std::size_t> next = 0;
    {
        constexpr unsigned mostThreads = 16;
        std::vector<std::jthread> workers(std::clamp(std::thread::hardware_concurrency(), 1U, mostThreads));
        for (std::jthread& worker : workers) {
            worker = std::jthread([&] {
                for (std::size_t index = 0; !stop.stop_requested() && (index = next++) < paths.size();)
                    byFile[index] = summariseFile(paths[index], named.contains(paths[index]), prepare, stop);
            });
        }
    }
    return withNamesakesApart(std::move(byFile), paths);
}

} // namespace lanemap
