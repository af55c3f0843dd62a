// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/scheduler.h"
#include "model/snapshot.h"
#include "probe/target.h"

#include <filesystem>

namespace lanemap {

struct Simulation;
class TrafficSource;

/// Text that has no file: a paste.
struct PastedText {
    std::string name;
    std::string bytes;
};

struct OpenOptions : LaunchOptions {
    RunOptions run;
    bool readXgmiErrors = false;
    bool installRemote = false; ///< copy the portable build to an ssh host first: the answer to MissingRemoteProgram
    Seconds simulationPace{};   ///< how long each batch of an example's tests takes
    /// Applied to the policy that a saved snapshot brings, or to the site's.
    std::function<void(Policy&)> adjustPolicy;
    /// Called once the files have been read, before anything is started that would need to be cleaned up.
    std::function<void()> beforeStarting;
};

/// Called on the thread that does the work. Any may be empty.
struct WorkObserver {
    /// After each result, with the snapshot that now holds it. Its findings are brought up to date only at the end.
    std::function<void(const Snapshot&, const Measurement&)> measured;
    std::function<void(const Progress&)> progressed;
};

/// One machine, and the main job on it: open, plan, measure, follow up, judge. Both programs work through this.
///
/// Calls block, and belong on one thread at a time. Each leaves the snapshot diagnosed. A stop request keeps what
/// was measured. Failures are thrown as Error, and leave the snapshot as it was or with the results so far.
class Workbench {
public:
    /// Each source is a file, "-", a folder, "example:NAME", "ssh://HOST", "slurm://NODE" or "local".
    /// None at all means "local".
    Workbench(const std::vector<std::string>& sources, OpenOptions options, std::stop_token stop = {});
    Workbench(const PastedText& paste, OpenOptions options);
    ~Workbench();

    const Snapshot& snapshot() const;
    /// Why no test can run, such as that the machine came from a file; nothing if tests can.
    std::optional<std::string> whyNotMeasurable() const;

    /// Merges a file or folder, or a paste, into the open machine.
    void add(const std::string& source);
    void add(const PastedText& paste);
    void setPolicy(Policy policy);
    /// Plants a fault in an example, as degradeLink() or degradeCluster() does, and forgets the measurements made
    /// before it.
    void degrade(const LinkId& link, std::string_view how);
    std::vector<LinkId> degradedLinks() const;
    /// Takes the fault out of an example's link, and forgets the measurements made before.
    void repair(const LinkId& link);
    /// The example with its planted faults; null for any other source.
    const Simulation* simulation() const;
    /// Takes back what has been added since the snapshot was as `earlier`. Results measured since then stay.
    void restore(Snapshot earlier);

    /// Measures, where the machine can be measured, then takes the tests that would tell suspects apart.
    void check(CheckDepth depth, const WorkObserver& observer = {}, std::stop_token stop = {});
    void run(const Plan& plan, const WorkObserver& observer = {}, std::stop_token stop = {});
    /// RDMA tests between this machine and another live one, which gets no results of its own. The request's `to` and
    /// second HCA are the peer's. Its ends carry `peerName`, or else the peer's own name.
    void runWithPeer(Workbench& peer, const TestRequest& request, const WorkObserver& observer = {},
                     std::stop_token stop = {}, std::string peerName = {});
    /// Repeats the quick check's copies for this long, so that errors that come only under load can show.
    void soak(Seconds duration, const WorkObserver& observer = {}, std::stop_token stop = {});

    /// For Watch: the counters of a live machine, or of an example's job. Throws Error for any other source.
    std::unique_ptr<TrafficSource> readCounters(Seconds interval, const std::stop_token& stop = {});
    /// The file, where the only source is a recording of a watch.
    const std::optional<std::filesystem::path>& recording() const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace lanemap
