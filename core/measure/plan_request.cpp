// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/plan_request.h"

#include "measure/flows.h"
#include "measure/plan.h"
#include "measure/rdma/rdma.h"
#include "model/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

constexpr Bytes largestSweepSize = mebibytes(256);
constexpr Bytes largestRequestSize = gibibytes(16);
constexpr Bytes smallestCollective{1024};

/// An option of a request that only some tests have.
struct PatternOption {
    const char* name;
    bool given;
    bool (*fits)(TestKind);
};

bool isPeerCopy(TestKind test)
{
    return test == TestKind::PeerToPeer;
}

bool isGpuCopy(TestKind test)
{
    return isHostCopy(test) || isPeerCopy(test) || test == TestKind::Local;
}

/// An option that would change none of the tests is a mistake, and must not pass for a measurement of it.
void refuseIdleOptions(const TestRequest& request)
{
    const bool fan = request.load == Load::FanIn || request.load == Load::FanOut;
    const auto hasSizes = [](TestKind test) { return isGpuCopy(test) || isRdma(test) || isCollective(test); };
    const std::array<PatternOption, 12> options{{
        {"--engine", request.engine.has_value(),
         [](TestKind test) { return isGpuCopy(test) || test == TestKind::Latency; }},
        {"--load together", request.load == Load::Together, isHostCopy},
        {"--load fan-out or fan-in", fan, isPeerCopy},
        {"--duplex", request.duplex,
         [](TestKind test) { return isHostCopy(test) || isPeerCopy(test) || isRdma(test); }},
        {"--read", request.read, isPeerCopy},
        {"--pageable", request.pageable, isHostCopy},
        {"--through-host", request.throughHost, isPeerCopy},
        {"--round-trip", request.roundTrip, isRdma},
        {"--via", !request.via.empty(), isRdma},
        {"--all", request.allCombinations, isRdma},
        {"--sweep", request.sweep, hasSizes},
        {"--size", request.bytes.has_value(), [](TestKind test) { return test != TestKind::Latency; }},
    }};
    for (const PatternOption& option : options) {
        if (option.given && std::ranges::none_of(request.tests, option.fits))
            throw Error(fmt::format("{} does not apply to {}", option.name, nameOf(request.tests.front())));
    }
}

void refuseContradictions(const TestRequest& request)
{
    if (request.load == Load::Parallel)
        throw Error("the load can be alone, together, fan-out or fan-in");
    if (request.engine && request.engine != CopyEngine::Copy && request.engine != CopyEngine::Kernel)
        throw Error("the engine can be copy or kernel");
    if (request.engine == CopyEngine::Kernel && request.pageable)
        throw Error("a kernel cannot reach pageable memory: use the copy engine");
    if (request.engine == CopyEngine::Kernel && request.throughHost)
        throw Error("a kernel cannot copy through the host: use the copy engine");
    if (request.pageable && (request.duplex || request.load != Load::Alone))
        throw Error("pageable copies block their thread, so they are measured one at a time");
    if (request.bytes && (request.bytes->count == 0 || *request.bytes > largestRequestSize))
        throw Error(fmt::format("the size must be between 1 byte and {}", toString(largestRequestSize)));
}

class RequestPlanner {
public:
    RequestPlanner(const Machine& machine, const TestRequest& request) : m_machine(machine), m_request(request)
    {
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
            if (gpu->vendor != GpuVendor::Intel)
                m_gpus.push_back(gpu->id);
        }
        if (!request.among.empty()) {
            for (const NodeId& id : request.among)
                require(id, NodeKind::Gpu, "--gpus lists");
            const std::set<NodeId> chosen(request.among.begin(), request.among.end());
            m_gpus.assign(chosen.begin(), chosen.end());
        }
    }

    /// Throws Error if there is nothing to run.
    Plan plan(TestKind test)
    {
        if (isRdma(test))
            return planRdmaTests(m_machine, m_request, test);
        m_test = test;
        m_cells.clear();
        if (test == TestKind::Mpi)
            throw Error("MPI results can be imported, but Lanemap does not run MPI");
        if (test != TestKind::Memory && m_gpus.empty())
            throw Error(fmt::format("{} needs an NVIDIA or AMD GPU, and this machine has none", nameOf(test)));

        switch (familyOf(test)) {
        case TestFamily::HostCopy:
            addHostCopies();
            break;
        case TestFamily::Collective:
            addCollectives();
            break;
        case TestFamily::PeerCopy:
            addPeerCopies();
            break;
        case TestFamily::Local:
            addLocalCopies();
            break;
        case TestFamily::Latency:
            addLatencies();
            break;
        case TestFamily::Memory:
            addMemoryCopies();
            break;
        case TestFamily::Rdma:
        case TestFamily::Mpi:
            break;
        }
        if (m_cells.empty()) {
            throw Error(test == TestKind::PeerToPeer ? "p2p needs two different GPUs of one vendor"
                                                     : fmt::format("{} has nothing to measure here", nameOf(test)));
        }
        return m_cells;
    }

private:
    void require(const NodeId& id, NodeKind kind, std::string_view role) const
    {
        const Node& node = m_machine.node(id);
        if (node.kind != kind) {
            throw Error(fmt::format("{} {}, and {} is not one", role, kind == NodeKind::Gpu ? "GPUs" : "NUMA nodes",
                                    displayName(node)));
        }
    }

    std::vector<NodeId> ends(const NodeId& given, NodeKind kind, std::string_view side) const
    {
        if (given.empty())
            return kind == NodeKind::Gpu ? m_gpus : hostMemoryNodes(m_machine);
        require(given, kind, fmt::format("{} goes {}", nameOf(m_test), side));
        return {given};
    }

    std::vector<NodeId> peersOf(const NodeId& gpu) const
    {
        std::vector<NodeId> peers = m_gpus;
        std::erase_if(peers, [&](const NodeId& other) { return !arePeers(gpu, other); });
        return peers;
    }

    bool arePeers(const NodeId& first, const NodeId& second) const
    {
        return first != second && m_machine.node(first).vendor == m_machine.node(second).vendor;
    }

    TestCase cell(const NodeId& from, const NodeId& to) const
    {
        return {.test = m_test, .engine = m_request.engine.value_or(CopyEngine::Copy), .from = from, .to = to};
    }

    void addAtEachSize(TestCase test, Bytes smallest = {1})
    {
        test.sweep = m_request.sweep;
        test.bytes = m_request.bytes;
        if (test.sweep) {
            const Bytes largest = m_request.bytes.value_or(largestSweepSize);
            for (Bytes size = smallest; size < largest; size.count *= 2) {
                test.bytes = size;
                m_cells.push_back(test);
            }
            test.bytes = largest;
        }
        m_cells.push_back(std::move(test));
    }

    void addHostCopies()
    {
        const bool upload = m_test == TestKind::HostToDevice;
        const bool together = m_request.load == Load::Together;
        const NodeId& givenMemory = upload ? m_request.from : m_request.to;
        for (const NodeId& gpu : ends(upload ? m_request.to : m_request.from, NodeKind::Gpu, upload ? "to" : "from")) {
            std::vector<NodeId> memories = ends(givenMemory, NodeKind::Numa, upload ? "from" : "to");
            if (memories.empty() || (together && givenMemory.empty()))
                memories = {homeMemory(m_machine, gpu)};
            for (const NodeId& memory : memories) {
                TestCase test = upload ? cell(memory, gpu) : cell(gpu, memory);
                test.duplex = m_request.duplex;
                test.pinned = !m_request.pageable;
                if (together) {
                    test.load = Load::Together;
                    test.participants = peersOf(gpu);
                    test.participants.insert(std::ranges::lower_bound(test.participants, gpu), gpu);
                }
                addAtEachSize(std::move(test));
            }
        }
    }

    void addPeerCopies()
    {
        const auto add = [&](TestCase test) {
            test.duplex = m_request.duplex;
            test.peerAccess = !m_request.throughHost;
            test.driver = m_request.read ? test.to : test.from;
            // An empty driver means that the senders write, so one of the reading peers stands for them all.
            if (test.load == Load::FanOut && m_request.read)
                test.driver = test.participants.front();
            addAtEachSize(std::move(test));
        };
        const bool outward = m_request.load == Load::FanOut;
        if (!outward && m_request.load != Load::FanIn) {
            for (const NodeId& from : ends(m_request.from, NodeKind::Gpu, "from")) {
                for (const NodeId& to : ends(m_request.to, NodeKind::Gpu, "to")) {
                    if (arePeers(from, to))
                        add(cell(from, to));
                }
            }
            return;
        }
        if (!(outward ? m_request.to : m_request.from).empty())
            throw Error(fmt::format("{} has many ends: choose them with --gpus", nameOf(m_request.load)));
        for (const NodeId& hub :
             ends(outward ? m_request.from : m_request.to, NodeKind::Gpu, outward ? "from" : "to")) {
            TestCase test = outward ? cell(hub, {}) : cell({}, hub);
            test.load = m_request.load;
            test.participants = peersOf(hub);
            if (!test.participants.empty())
                add(std::move(test));
        }
    }

    void addLocalCopies()
    {
        if (!m_request.from.empty() && !m_request.to.empty() && m_request.from != m_request.to)
            throw Error("local copies stay within one GPU: use p2p for two");
        for (const NodeId& gpu : ends(m_request.from.empty() ? m_request.to : m_request.from, NodeKind::Gpu, "within"))
            addAtEachSize(cell(gpu, gpu));
    }

    /// `to` is the GPU that reads, and `from` the memory that it reads.
    void addLatencies()
    {
        const NodeId& given = m_request.from;
        if (!given.empty() && m_machine.node(given).kind != NodeKind::Numa)
            require(given, NodeKind::Gpu, "latency is measured from NUMA nodes or");
        for (const NodeId& gpu : ends(m_request.to, NodeKind::Gpu, "to")) {
            std::vector<NodeId> memories = hostMemoryNodes(m_machine);
            std::ranges::copy(peersOf(gpu), std::back_inserter(memories));
            for (const NodeId& memory : memories) {
                if (given.empty() || given == memory)
                    m_cells.push_back(
                        {.test = m_test, .engine = CopyEngine::Kernel, .from = memory, .to = gpu, .driver = gpu});
            }
        }
    }

    void addMemoryCopies()
    {
        for (const NodeId& from : ends(m_request.from, NodeKind::Numa, "from")) {
            for (const NodeId& to : ends(m_request.to, NodeKind::Numa, "to"))
                m_cells.push_back(
                    {.test = m_test, .engine = CopyEngine::Cpu, .from = from, .to = to, .bytes = m_request.bytes});
        }
    }

    void addCollectives()
    {
        if (isImportedOnly(m_test))
            throw Error(fmt::format("{} results can be imported, but Lanemap does not run it", nameOf(m_test)));
        if (!m_request.from.empty() || !m_request.to.empty())
            throw Error("a collective has no two ends: choose its GPUs with --gpus");
        std::map<std::optional<GpuVendor>, std::vector<NodeId>> byVendor;
        for (const NodeId& gpu : m_gpus)
            byVendor[m_machine.node(gpu).vendor].push_back(gpu);
        if (byVendor.size() > 1 && !m_request.among.empty())
            throw Error("a collective runs on GPUs of one vendor");
        for (const auto& [vendor, ranks] : byVendor)
            addAtEachSize({.test = m_test, .engine = CopyEngine::Library, .participants = ranks}, smallestCollective);
    }

    const Machine& m_machine;
    const TestRequest& m_request;
    std::vector<NodeId> m_gpus;
    TestKind m_test = TestKind::HostToDevice;
    Plan m_cells;
};

} // namespace

Plan planTests(const Machine& machine, const TestRequest& request)
{
    const std::vector<TestKind> everyCopy{TestKind::HostToDevice, TestKind::DeviceToHost, TestKind::PeerToPeer,
                                          TestKind::Local, TestKind::Memory};
    refuseContradictions(request);
    if (!request.tests.empty())
        refuseIdleOptions(request);

    RequestPlanner planner(machine, request);
    Plan plan;
    std::string firstRefusal;
    for (const TestKind test : request.tests.empty() ? everyCopy : request.tests) {
        try {
            std::ranges::move(planner.plan(test), std::back_inserter(plan));
        } catch (const Error& error) {
            if (!request.tests.empty())
                throw;
            if (firstRefusal.empty())
                firstRefusal = error.what();
        }
    }
    if (plan.empty() && !firstRefusal.empty())
        throw Error(firstRefusal);
    removeRepeatedCells(plan);
    return plan;
}

void removeRepeatedCells(Plan& plan)
{
    std::set<std::string> seen;
    std::erase_if(plan, [&](const TestCase& test) { return !seen.insert(cellKey(test)).second; });
}

} // namespace lanemap
