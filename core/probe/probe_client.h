// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/runner.h"
#include "model/traffic.h"
#include "probe/connection.h"

namespace lanemap {

/// A live machine, reached through probes. A probe that crashes or hangs costs the tests in hand, and a new one
/// takes the rest. Throws Error if no probe can be started, or its connection drops.
class ProbeClient final : public Runner {
public:
    ProbeClient(ProbeTarget target, LaunchOptions launch, RunOptions run);

    /// Goes on without a vendor's library that brings the probe down, and says so in a notice.
    Snapshot discover(bool readXgmiErrors, const std::stop_token& stop);

    /// The machine that tests refer to. It must outlive them, and may change only after release().
    void measureOn(const Machine& machine) { m_machine = &machine; }
    const Machine& machine() const { return *m_machine; }
    void prepare(const std::vector<TestCase>& tests, std::stop_token stop) override;
    std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) override;
    void release() override;

    /// Starts to read the machine's counters, which needs no turn. The source takes the probe along, and may outlive
    /// this client. Throws Error, and Stopped.
    std::unique_ptr<TrafficSource> watch(Seconds interval, const std::stop_token& stop);

    /// Waits for the host to be free, unless another probe of this same run holds it. Throws Error.
    void requireTurn(bool shared, const std::stop_token& stop);
    /// Passes a request to this end of a test between two machines. Throws Error.
    std::string askRdmaEnd(const std::string& request, const std::stop_token& stop);

    /// Set once a probe could not be killed. No GPU is tested after that.
    const std::optional<Notice>& stuckProbe() const { return m_stuck; }

    /// Told why a run has to wait.
    std::function<void(const std::string&)> waiting;

private:
    ProbeConnection& probe(const std::stop_token& stop);
    /// Whether tests may run.
    bool takeTurn(const std::stop_token& stop);
    void leaveBehind(std::optional<pid_t> survivor);
    std::vector<Measurement> attempt(const std::vector<TestCase>& tests, const std::stop_token& stop);
    std::vector<Measurement> blame(const std::vector<TestCase>& tests, const ProbeLost& lost);
    std::string explain(const ProbeLost& lost) const;
    std::optional<std::string> whyGivenUp(const TestCase& test) const;

    ProbeTarget m_target;
    LaunchOptions m_launch;
    RunOptions m_run;
    const Machine* m_machine = nullptr;
    std::unique_ptr<ProbeConnection> m_probe;
    bool m_hasTurn = false;
    bool m_sharesTurn = false;
    bool m_prepared = false;
    std::optional<Notice> m_stuck;
    std::map<std::vector<NodeId>, int> m_probesLost; ///< by the GPUs and HCAs of the tests that lost them
    int m_timeoutsInARow = 0;
};

} // namespace lanemap
