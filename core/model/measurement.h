// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

namespace lanemap {

enum class TestKind {
    HostToDevice,
    DeviceToHost,
    PeerToPeer,
    Local,
    Memory,
    Latency,
    RdmaWrite,
    RdmaRead,
    RdmaSend,
    Mpi,
    AllReduce,
    AllGather,
    ReduceScatter,
    Broadcast,
    AllToAll,
    Reduce,
    Gather,
    Scatter,
    SendReceive,
};
constexpr const char* spellingOf(TestKind value)
{
    switch (value) {
    case TestKind::HostToDevice:
        return "h2d";
    case TestKind::DeviceToHost:
        return "d2h";
    case TestKind::PeerToPeer:
        return "p2p";
    case TestKind::Local:
        return "local";
    case TestKind::Memory:
        return "memory";
    case TestKind::Latency:
        return "latency";
    case TestKind::RdmaWrite:
        return "rdma-write";
    case TestKind::RdmaRead:
        return "rdma-read";
    case TestKind::RdmaSend:
        return "rdma-send";
    case TestKind::Mpi:
        return "mpi";
    case TestKind::AllReduce:
        return "all-reduce";
    case TestKind::AllGather:
        return "all-gather";
    case TestKind::ReduceScatter:
        return "reduce-scatter";
    case TestKind::Broadcast:
        return "broadcast";
    case TestKind::AllToAll:
        return "all-to-all";
    case TestKind::Reduce:
        return "reduce";
    case TestKind::Gather:
        return "gather";
    case TestKind::Scatter:
        return "scatter";
    case TestKind::SendReceive:
        return "sendrecv";
    }
    return nullptr;
}

enum class TestFamily { HostCopy, PeerCopy, Local, Memory, Latency, Rdma, Mpi, Collective };

constexpr TestFamily familyOf(TestKind test)
{
    switch (test) {
    case TestKind::HostToDevice:
    case TestKind::DeviceToHost:
        return TestFamily::HostCopy;
    case TestKind::PeerToPeer:
        return TestFamily::PeerCopy;
    case TestKind::Local:
        return TestFamily::Local;
    case TestKind::Memory:
        return TestFamily::Memory;
    case TestKind::Latency:
        return TestFamily::Latency;
    case TestKind::RdmaWrite:
    case TestKind::RdmaRead:
    case TestKind::RdmaSend:
        return TestFamily::Rdma;
    case TestKind::Mpi:
        return TestFamily::Mpi;
    case TestKind::AllReduce:
    case TestKind::AllGather:
    case TestKind::ReduceScatter:
    case TestKind::Broadcast:
    case TestKind::AllToAll:
    case TestKind::Reduce:
    case TestKind::Gather:
    case TestKind::Scatter:
    case TestKind::SendReceive:
        break;
    }
    return TestFamily::Collective;
}

constexpr bool isRdma(TestKind test)
{
    return familyOf(test) == TestFamily::Rdma;
}
constexpr bool isCollective(TestKind test)
{
    return familyOf(test) == TestFamily::Collective;
}
constexpr bool isHostCopy(TestKind test)
{
    return familyOf(test) == TestFamily::HostCopy;
}

/// What moves the data.
enum class CopyEngine { Copy, Kernel, Cpu, Verbs, Library };
constexpr const char* spellingOf(CopyEngine value)
{
    switch (value) {
    case CopyEngine::Copy:
        return "copy";
    case CopyEngine::Kernel:
        return "kernel";
    case CopyEngine::Cpu:
        return "cpu";
    case CopyEngine::Verbs:
        return "verbs";
    case CopyEngine::Library:
        return "library";
    }
    return nullptr;
}

/// What else runs, on purpose, during a test.
enum class Load {
    Alone,
    Together, ///< every participant makes the same host copy; the rate is this GPU's share
    FanOut,   ///< `from` sends to every participant; the rate is the total
    FanIn,    ///< every participant sends to `to`; the rate is the total
    Parallel, ///< beside other tests, on routes thought to share no link; participants are their GPUs
};
constexpr const char* spellingOf(Load value)
{
    switch (value) {
    case Load::Alone:
        return "alone";
    case Load::Together:
        return "together";
    case Load::FanOut:
        return "fan-out";
    case Load::FanIn:
        return "fan-in";
    case Load::Parallel:
        return "parallel";
    }
    return nullptr;
}

enum class Status { Ok, Skipped, Failed, Timeout, Corrupt };
constexpr const char* spellingOf(Status value)
{
    switch (value) {
    case Status::Ok:
        return "ok";
    case Status::Skipped:
        return "skipped";
    case Status::Failed:
        return "failed";
    case Status::Timeout:
        return "timeout";
    case Status::Corrupt:
        return "corrupt";
    }
    return nullptr;
}

enum class MeasurementOrigin { Measured, Imported, Predicted, Simulated };
constexpr const char* spellingOf(MeasurementOrigin value)
{
    switch (value) {
    case MeasurementOrigin::Measured:
        return "measured";
    case MeasurementOrigin::Imported:
        return "imported";
    case MeasurementOrigin::Predicted:
        return "predicted";
    case MeasurementOrigin::Simulated:
        return "simulated";
    }
    return nullptr;
}

/// One cell to measure. `from` and `to` follow the data, whoever drives the copy; an empty end is unknown.
struct TestCase {
    TestKind test = TestKind::HostToDevice;
    CopyEngine engine = CopyEngine::Copy;
    bool duplex = false;
    NodeId from;
    NodeId to;
    std::string fromHost; ///< set where that end is on another machine, whose id it then carries
    std::string toHost;
    std::vector<NodeId> via; ///< the HCA at the `from` end, then the one at the `to` end; equal in loopback
    std::vector<NodeId> participants;
    Load load = Load::Alone;
    NodeId driver;              ///< the GPU that executes a peer copy: `from` writes, `to` reads
    std::optional<Bytes> bytes; ///< unset in a request: the engine chooses
    std::optional<bool> pinned;
    std::optional<bool> peerAccess; ///< false: the copy goes through the host
    bool sweep = false;             ///< one point of a size sweep
    bool roundTrip = false;         ///< an RDMA test that times single messages instead of a stream

    bool operator==(const TestCase&) const = default;
};

/// One end of a test.
struct Endpoint {
    std::string host; ///< empty for this machine
    NodeId node;      ///< by the ids of its own machine; empty if unknown
    NodeId hca;       ///< the adapter that this end uses, if any

    bool isLocal() const { return host.empty(); }
    /// The node if it is this machine's, so that another machine's gpu0 is never taken for ours.
    NodeId localNode() const { return isLocal() ? node : NodeId(); }
    NodeId localHca() const { return isLocal() ? hca : NodeId(); }
    bool operator==(const Endpoint&) const = default;
};

struct TestEnds {
    Endpoint from;
    Endpoint to;
};

TestEnds endsOf(const TestCase& test);
/// Whether both ends are on this machine.
bool isLocal(const TestCase& test);

struct Measurement : TestCase {
    MeasurementId id;
    Status status = Status::Ok;
    std::string reason;       ///< why the status is not Ok
    std::optional<Rate> rate; ///< in one direction, under duplex too; bus bandwidth for a collective
    std::optional<Rate> expected;
    std::optional<Nanoseconds> latency;
    std::optional<double> spread; ///< (largest - smallest) / median, over the samples
    bool contended = false;       ///< someone else's traffic may have shared the route
    MeasurementOrigin origin = MeasurementOrigin::Measured;
    std::string run; ///< keeps apart runs that are otherwise alike
    std::map<LinkId, PcieMode> linksUnderLoad;
    std::map<std::string, ErrorCounters> errorGrowth; ///< by link or node id
    Facts facts;
    Source source;

    bool operator==(const Measurement&) const = default;
};

/// A result of this test, with no figure yet.
Measurement resultOf(const TestCase& test, Status status = Status::Ok, std::string reason = {});

/// Equal for tests of the same cell. The size counts only in a sweep.
std::string cellKey(const TestCase& test);
/// Equal for the points of one size sweep.
std::string seriesKey(const Measurement& measurement);
/// "host to device, NUMA 0 → GPU2, kernel, duplex"
std::string describe(const Machine& machine, const TestCase& test);
/// "host to device", "RDMA write"
std::string testTitle(TestKind test);
/// Every device of this machine that the test names, once each.
std::vector<NodeId> devicesOf(const TestCase& test);

} // namespace lanemap
