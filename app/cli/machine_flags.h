// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cli/command.h"
#include "workflow/time_limit.h"
#include "workflow/workbench.h"

namespace lanemap::cli {

/// Reads "90", "500ms", "30s", "5m" or "1h". Throws Error.
Seconds parseDuration(std::string_view text);

/// The flags that say which machine to open, how to reach it, and how to judge it.
class MachineFlags {
public:
    MachineFlags();

    void declareSources(Arguments& arguments);
    void declareFaults(Arguments& arguments, const char* help);
    void declarePolicy(Arguments& arguments);
    void declareMeasuring(Arguments& arguments);
    void declareRemote(Arguments& arguments);

    /// Tests will follow at once, so the GPUs' library may start during discovery.
    void expectTests() { m_options.run.imminent = true; }
    void demandProof();
    void addSource(std::string source) { m_sources.push_back(std::move(source)); }

    /// Opens the declared sources, and plants the faults of --degrade.
    std::unique_ptr<Workbench> open();
    std::unique_ptr<Workbench> open(const std::vector<std::string>& sources);
    /// As open(). An example is checked too, which moves no real data.
    std::unique_ptr<Workbench> openWithResults(const std::vector<std::string>& sources);

    bool hasFaults() const { return !m_degradations.empty(); }
    /// Those of --degrade. Throws Error.
    void plantFaults(Workbench& workbench) const;

    const std::vector<std::string>& sources() const { return m_sources; }
    OpenOptions options() const;
    /// Fires on Ctrl+C, and at --deadline, which counts from the first call.
    std::stop_token stop();

private:
    std::vector<std::string> m_sources;
    std::vector<std::string> m_degradations;
    OpenOptions m_options;
    std::vector<std::function<void(Policy&)>> m_policyChanges;
    bool m_assumeBareMetal = false;
    std::optional<Seconds> m_deadline;
    std::optional<Seconds> m_stepTimeout;
    std::optional<TimeLimit> m_limit;
};

/// The machine for a command that looks inside one: a host that a fabric only names may stand at the top. Throws Error
/// if there is none.
const Snapshot& describedMachineOf(const Snapshot& snapshot);

/// Runs a job that measures, with a line of progress. If it fails midway, the cause goes to standard error and the
/// results so far stay for the report. If it is refused outright, the Error is thrown on.
void measureWithProgress(const std::function<void(const WorkObserver&)>& job, const Workbench& workbench);

} // namespace lanemap::cli
