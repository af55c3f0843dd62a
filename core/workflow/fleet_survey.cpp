// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/fleet_survey.h"

#include "model/files.h"
#include "model/snapshot_file.h"
#include "probe/connection.h"
#include "workflow/time_limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include <unistd.h>

namespace lanemap {
namespace {

void markUnfinished(NodeSummary& node, const std::string& sentence)
{
    node.headline = node.verdict == Verdict::Ok ? sentence : node.headline + ' ' + sentence;
    node.verdict = worseOf(node.verdict, Verdict::Unknown);
}

class Survey {
public:
    Survey(const SurveyOptions& options, std::stop_token stop) : m_options(options), m_stop(std::move(stop))
    {
        m_options.open.interactive = false;
    }

    /// Calls `job` with each number below `count`, on a bounded number of threads.
    void forEach(std::size_t count, const std::string& activity, const std::function<void(std::size_t)>& job) const
    {
        std::atomic<std::size_t> next = 0;
        std::mutex reporting;
        Progress progress{.total = count, .current = activity};
        std::vector<std::jthread> workers(std::min(count, m_options.parallel));
        for (std::jthread& worker : workers) {
            worker = std::jthread([&] {
                for (std::size_t index = next++; index < count; index = next++) {
                    job(index);
                    const std::scoped_lock lock(reporting);
                    ++progress.done;
                    if (m_options.progressed)
                        m_options.progressed(progress);
                }
            });
        }
    }

    NodeSummary checkNode(const std::string& source, const std::string& name) const
    {
        if (m_stop.stop_requested())
            return absentNode(name, NodeState::Unreachable, "the run was stopped before its turn");
        const TimeLimit limit(m_options.nodeTimeout, [this] { return m_stop.stop_requested(); });
        std::optional<Workbench> workbench;
        try {
            workbench.emplace(std::vector{source}, m_options.open, limit.token());
            workbench->check(m_options.depth, {}, limit.token());
        } catch (const std::exception& error) {
            // Once the node is open, its snapshot says why the run broke off, and holds what was measured.
            const auto* lost = dynamic_cast<const ProbeLost*>(&error);
            if (!workbench && limit.expired())
                return absentNode(name, NodeState::Hung,
                                  fmt::format("it gave no answer within {:g} s", m_options.nodeTimeout.count()));
            if (!workbench)
                return absentNode(
                    name, lost && lost->cause == ProbeLost::Cause::TimedOut ? NodeState::Hung : NodeState::Unreachable,
                    error.what());
        }
        NodeSummary summary = summarise(workbench->snapshot(), name);
        save(workbench->snapshot(), summary);
        return summary;
    }

    /// RDMA writes between the matching HCAs of two nodes, both ways. Throws Error.
    std::vector<Measurement> testPair(const std::array<std::string, 2>& sources,
                                      const std::array<std::string, 2>& names) const
    {
        const TimeLimit limit(m_options.nodeTimeout, [this] { return m_stop.stop_requested(); });
        Workbench here({sources[0]}, m_options.open, limit.token());
        Workbench there({sources[1]}, m_options.open, limit.token());
        here.runWithPeer(there, {.tests = {TestKind::RdmaWrite}}, {}, limit.token(), names[1]);
        if (limit.token().stop_requested())
            throw Error("it was stopped before its end");
        std::vector<Measurement> results = here.snapshot().measurements;
        for (Measurement& result : results)
            (endsOf(result).from.isLocal() ? result.fromHost : result.toHost) = names[0];
        return results;
    }

private:
    void save(Snapshot snapshot, NodeSummary& summary) const
    {
        if (m_options.saveFolder.empty())
            return;
        const std::filesystem::path file = m_options.saveFolder / (summary.name + ".json");
        snapshot.machine.name = summary.name;
        try {
            writeFileAtomically(file, writeSnapshot(snapshot));
            summary.file = file;
        } catch (const Error& error) {
            markUnfinished(summary, fmt::format("Its snapshot was not saved: {}.", error.what()));
        }
    }

    SurveyOptions m_options;
    std::stop_token m_stop;
};

/// Tests each node that has an HCA with both its neighbours in a ring, since one slow pair cannot tell which end is
/// at fault. No node is in two pairs at once.
std::vector<Measurement> testRing(const Survey& survey, const std::vector<std::string>& sources,
                                  std::vector<NodeSummary>& nodes)
{
    std::vector<std::size_t> ring;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        if (!nodes[index].hcas.empty())
            ring.push_back(index);
    }
    const std::size_t pairs = ring.size() > 2 ? ring.size() : ring.size() / 2;
    std::array<std::vector<std::size_t>, 3> rounds;
    for (std::size_t pair = 0; pair < pairs; ++pair)
        rounds.at(pair + 1 == ring.size() && pair % 2 == 0 ? 2 : pair % 2).push_back(pair);

    std::vector<Measurement> all;
    std::mutex collecting;
    for (const std::vector<std::size_t>& round : rounds) {
        survey.forEach(round.size(), "pairs tested", [&](std::size_t index) {
            const std::size_t first = ring[round[index]];
            const std::size_t second = ring[(round[index] + 1) % ring.size()];
            try {
                const auto results
                    = survey.testPair({sources[first], sources[second]}, {nodes[first].name, nodes[second].name});
                const std::scoped_lock lock(collecting);
                all.insert(all.end(), results.begin(), results.end());
            } catch (const std::exception& error) {
                markUnfinished(nodes[first],
                               fmt::format("The test with {} did not run: {}.", nodes[second].name, error.what()));
            }
        });
    }
    return all;
}

std::string nodeNameOf(const std::string& source)
{
    const auto target = parseProbeTarget(source);
    if (!target || !target->remote())
        return source;
    const std::string host = target->host.substr(target->host.rfind('@') + 1);
    return target->port ? fmt::format("{}:{}", host, *target->port) : host;
}

void requireWritableFolder(const std::filesystem::path& folder)
{
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error || access(folder.c_str(), W_OK) != 0)
        throw Error(fmt::format("cannot write into {}: {}", folder.string(), errnoText(error ? error.value() : errno)));
}

} // namespace

Fleet surveyFleet(const std::vector<std::string>& sources, const SurveyOptions& options, const std::stop_token& stop)
{
    std::vector<std::string> names;
    std::ranges::transform(sources, std::back_inserter(names), nodeNameOf);
    if (!options.saveFolder.empty())
        requireWritableFolder(options.saveFolder);

    const Survey survey(options, stop);
    std::vector<NodeSummary> nodes(sources.size());
    survey.forEach(sources.size(), "nodes checked",
                   [&](std::size_t index) { nodes[index] = survey.checkNode(sources[index], names[index]); });
    const auto betweenNodes = options.pairs ? testRing(survey, sources, nodes) : std::vector<Measurement>();
    return analyseFleet(std::move(nodes), betweenNodes);
}

} // namespace lanemap
