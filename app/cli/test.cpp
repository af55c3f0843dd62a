// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/output.h"
#include "measure/plan_request.h"
#include "measure/rdma/rdma.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::cli {
namespace {

TestKind parseTestName(const std::string& name)
{
    if (const auto test = parseEnum<TestKind>(toLower(name)))
        return *test;
    std::vector<std::string> names;
    for (const TestKind test : valuesOf<TestKind>()) {
        if (!isImportedOnly(test))
            names.emplace_back(nameOf(test));
    }
    throw Error(fmt::format("there is no test '{}'; there are {}", name, joinProse(names)));
}

/// Each item is an id, a number, or a range such as "0-3".
std::vector<NodeId> resolveGpus(const Machine& machine, const std::vector<std::string>& items)
{
    std::vector<NodeId> devices;
    for (const std::string& item : items) {
        const std::vector<int> numbers = parseIndexList(item);
        if (numbers.empty())
            devices.push_back(resolveNode(machine, item).id);
        for (const int number : numbers)
            devices.push_back(resolveNode(machine, gpuId(number).text()).id);
    }
    return devices;
}

std::string perftestCommands(const Snapshot& snapshot, const RdmaOptions& options)
{
    std::string text;
    std::string previous;
    for (const Measurement& result : snapshot.measurements) {
        auto command = result.facts.get(fact::command);
        if (!command && isRdma(result.test) && result.origin == MeasurementOrigin::Simulated)
            command = perftestCommand(snapshot.machine, result, options);
        if (!isRdma(result.test) || !command || std::exchange(previous, *command) == *command)
            continue;
        text += fmt::format("\n# {}\n", printable(describe(snapshot.machine, result)));
        for (const std::string_view line : split(*command, '\n'))
            text += printable(line) + '\n';
    }
    return text;
}

class TestCommand final : public Command {
public:
    Help help() const override
    {
        return {"test", "Run chosen measurements",
                "lanemap test --test h2d,d2h\n"
                "lanemap test example:dgx-1 --test p2p --from gpu0 --to gpu3 --sweep\n"
                "lanemap test --test all-reduce --gpus 0-3\n"
                "lanemap test --test rdma-write --from gpu0 --via mlx5_1,mlx5_2 --to gpu7 --perftest\n"
                "lanemap test ssh://gpu7 --peer ssh://gpu8 --test rdma-write --from gpu0 --to gpu0 --sweep"};
    }

    void declare(Arguments& arguments) override
    {
        m_machine.declareSources(arguments);
        arguments.list("--test", "NAME,...", m_tests,
                       "h2d, d2h, p2p, local, memory, latency, rdma-write, rdma-read, rdma-send,\n"
                       "all-reduce, all-gather, reduce-scatter, broadcast, all-to-all");
        arguments.option("--from", "ID", m_from, "Where the data starts: gpu0, numa1 or a PCI address; all by default");
        arguments.option("--to", "ID", m_to, "Where the data ends");
        arguments.list("--via", "HCA,HCA", m_via, "RDMA: the adapter at each end; one for loopback");
        arguments.option("--peer", "SOURCE", m_peer,
                         "RDMA: --to and the second HCA are on this other machine, as in ssh://gpu8");
        arguments.list("--gpus", "LIST", m_gpus, "Only these GPUs, as in 0-3 or gpu0,gpu4; a collective's ranks");
        arguments.choice("--engine", {"copy", "kernel"}, m_engine, "What moves the data on a GPU");
        arguments.choice("--load", {"alone", "together", "fan-out", "fan-in"}, m_load,
                         "One copy at a time, all GPUs at once, one to all, or all to one");
        arguments.flag("--duplex", m_request.duplex, "Both directions at once; the rate is still one direction's");
        arguments.flag("--read", m_request.read, "The receiving GPU drives a peer copy");
        arguments.flag("--pageable", m_request.pageable, "Host memory that is not pinned");
        arguments.flag("--through-host", m_request.throughHost, "A peer copy with peer access off");
        arguments.flag("--round-trip", m_request.roundTrip, "RDMA: latency instead of bandwidth");
        arguments.flag("--sweep", m_request.sweep, "Every size from one byte up");
        arguments.option(
            "--size", "BYTES", [this](const std::string& text) { m_request.bytes = parseBytes(text); },
            "The size of a transfer, as in 64M");
        arguments.flag("--all", m_request.allCombinations,
                       "RDMA: measure every combination, instead of predicting from the legs");
        m_output.declareFormat(arguments, {"text", "json", "csv"});
        m_output.declareSaving(arguments);
        arguments.flag("--perftest", m_perftest, "RDMA: also print the perftest commands that do the same");
        m_machine.declarePolicy(arguments);
        m_machine.declareMeasuring(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        if (m_tests.empty())
            throw Error("say what to measure, as in --test h2d,d2h");
        std::ranges::transform(m_tests, std::back_inserter(m_request.tests), parseTestName);
        m_request.engine = parseEnum<CopyEngine>(m_engine);
        m_request.load = parseEnum<Load>(m_load).value_or(Load::Alone);

        m_output.spare(m_machine.sources());
        m_machine.expectTests();
        const auto workbench = m_machine.open();
        if (const auto reason = workbench->whyNotMeasurable())
            throw Error(*reason + "; 'lanemap check' judges what it holds");
        const auto peer = m_peer.empty() ? nullptr : m_machine.open({m_peer});
        const Machine& machine = workbench->snapshot().machine;
        resolveEnds(machine, peer ? peer->snapshot().machine : machine);
        const Plan plan = peer ? Plan() : planTests(machine, m_request);
        if (!peer && plan.empty())
            throw Error("this machine has no devices that the test applies to");
        measureWithProgress(
            [&](const WorkObserver& observer) {
                if (peer)
                    workbench->runWithPeer(*peer, m_request, observer, m_machine.stop());
                else
                    workbench->run(plan, observer, m_machine.stop());
            },
            *workbench);

        m_output.emit(workbench->snapshot(), [this](const Snapshot& snapshot, const TextStyle& style) {
            return testText(snapshot, style)
                + (m_perftest ? perftestCommands(snapshot, m_machine.options().run.rdma) : "");
        });
        return static_cast<int>(workbench->snapshot().verdict);
    }

private:
    void resolveEnds(const Machine& sender, const Machine& receiver)
    {
        if (!m_from.empty())
            m_request.from = resolveNode(sender, m_from).id;
        if (!m_to.empty())
            m_request.to = resolveNode(receiver, m_to).id;
        for (const std::string& hca : m_via)
            m_request.via.push_back(resolveNode(m_request.via.empty() ? sender : receiver, hca).id);
        m_request.among = resolveGpus(sender, m_gpus);
    }

    MachineFlags m_machine;
    OutputFlags m_output;
    TestRequest m_request;
    std::vector<std::string> m_tests;
    std::vector<std::string> m_via;
    std::vector<std::string> m_gpus;
    std::string m_from;
    std::string m_to;
    std::string m_peer;
    std::string m_engine;
    std::string m_load;
    bool m_perftest = false;
};

} // namespace

std::unique_ptr<Command> makeTestCommand()
{
    return std::make_unique<TestCommand>();
}

} // namespace lanemap::cli
