// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/measurement.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string patternKey(const TestCase& test)
{
    const NodeId& driver = test.driver == test.from ? NodeId() : test.driver;
    std::string key = fmt::format("{}|{}|{}|{}/{}|{}/{}|{}|{}|{}|{}|{}", nameOf(test.test), nameOf(test.engine),
                                  test.duplex, test.fromHost, test.from.text(), test.toHost, test.to.text(),
                                  nameOf(test.load), test.test == TestKind::PeerToPeer ? driver.text() : "",
                                  test.pinned.value_or(true), test.peerAccess.value_or(true), test.roundTrip);
    for (const NodeId& hca : test.via)
        key += '>' + hca.text();
    // Which tests happened to run beside this one does not make it another cell.
    if (test.load != Load::Parallel) {
        for (const NodeId& participant : test.participants)
            key += '+' + participant.text();
    }
    return key;
}

std::string endName(const Machine& machine, const Endpoint& end)
{
    if (!end.isLocal())
        return end.node.empty() ? end.host : fmt::format("{} on {}", end.node.text(), end.host);
    return end.node.empty() ? "" : displayNames(machine, {end.node});
}

std::string describeEnds(const Machine& machine, const TestCase& test)
{
    if (isCollective(test.test))
        return displayNames(machine, test.participants);
    const auto [from, to] = endsOf(test);
    const std::string peers = countOf(test.participants.size(), "peer");
    std::vector<std::string> stops{test.load == Load::FanIn ? peers : endName(machine, from)};
    for (const NodeId& hca : test.via)
        stops.push_back(hca.text());
    stops.push_back(test.load == Load::FanOut ? peers : endName(machine, to));
    std::erase(stops, "");
    stops.erase(std::unique(stops.begin(), stops.end()), stops.end());
    return join(stops, " → ");
}

} // namespace

TestEnds endsOf(const TestCase& test)
{
    const bool adapted = !test.via.empty();
    return {{test.fromHost, test.from, adapted ? test.via.front() : NodeId()},
            {test.toHost, test.to, adapted ? test.via.back() : NodeId()}};
}

bool isLocal(const TestCase& test)
{
    return test.fromHost.empty() && test.toHost.empty();
}

Measurement resultOf(const TestCase& test, Status status, std::string reason)
{
    Measurement result;
    static_cast<TestCase&>(result) = test;
    result.status = status;
    result.reason = std::move(reason);
    return result;
}

std::string cellKey(const TestCase& test)
{
    return test.sweep ? fmt::format("{}@{}", patternKey(test), test.bytes.value_or(Bytes()).count) : patternKey(test);
}

std::string seriesKey(const Measurement& measurement)
{
    return fmt::format("{}#{}#{}", patternKey(measurement), measurement.run, measurement.source.file);
}

std::string testTitle(TestKind test)
{
    switch (test) {
    case TestKind::HostToDevice:
        return "host to device";
    case TestKind::DeviceToHost:
        return "device to host";
    case TestKind::PeerToPeer:
        return "GPU to GPU";
    case TestKind::Local:
        return "within the GPU";
    case TestKind::Memory:
        return "host memory";
    case TestKind::Latency:
        return "latency";
    case TestKind::RdmaWrite:
        return "RDMA write";
    case TestKind::RdmaRead:
        return "RDMA read";
    case TestKind::RdmaSend:
        return "RDMA send";
    case TestKind::Mpi:
        return "MPI";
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
    return std::string(nameOf(test));
}

std::string describe(const Machine& machine, const TestCase& test)
{
    std::vector<std::string> parts{testTitle(test.test), describeEnds(machine, test)};
    const auto addIf = [&](bool applies, std::string word) { parts.push_back(applies ? std::move(word) : ""); };
    addIf(test.engine == CopyEngine::Kernel && test.test != TestKind::Latency, "kernel");
    addIf(test.test == TestKind::PeerToPeer && !test.driver.empty() && test.driver != test.from
              && (test.load != Load::FanIn || test.driver == test.to),
          "read");
    addIf(test.duplex, "duplex");
    addIf(test.roundTrip, "latency");
    addIf(test.pinned == false, "pageable");
    addIf(test.peerAccess == false, "through the host");
    addIf(test.load == Load::Together, countOf(test.participants.size(), "GPU") + " at once");
    addIf(test.load == Load::Parallel, "beside other tests");
    addIf(test.sweep, toString(test.bytes.value_or(Bytes())));
    std::erase(parts, "");
    return join(parts, ", ");
}

std::vector<NodeId> devicesOf(const TestCase& test)
{
    std::vector<NodeId> devices;
    const auto add = [&](const NodeId& id) {
        if (!id.empty() && std::ranges::find(devices, id) == devices.end())
            devices.push_back(id);
    };
    const auto [from, to] = endsOf(test);
    for (const NodeId& id : {from.localNode(), from.localHca(), to.localHca(), to.localNode()})
        add(id);
    if (test.load != Load::Parallel)
        std::ranges::for_each(test.participants, add);
    return devices;
}

} // namespace lanemap
