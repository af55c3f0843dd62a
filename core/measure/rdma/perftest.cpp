// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/perftest.h"

#include "measure/rdma/rdma.h"
#include "model/port_facts.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

std::string perftestGpuFlags(const Node& gpu, bool dmaBuf)
{
    if (gpu.vendor == GpuVendor::Amd) {
        // The runtime's numbers need not be rocm-smi's.
        const std::vector<int> ordinals = parseIndexList(gpu.facts.get(fact::rocrOrdinals).value_or(""));
        return fmt::format(" --use_rocm={}{}", ordinals.empty() ? gpu.index.value_or(0) : ordinals.front(),
                           dmaBuf ? " --use_rocm_dmabuf" : "");
    }
    // CUDA's numbers need not be nvidia-smi's.
    const std::string device = gpu.pci ? "_bus_id=" + toString(*gpu.pci) : fmt::format("={}", gpu.index.value_or(0));
    return fmt::format(" --use_cuda{}{}", device, dmaBuf ? " --use_cuda_dmabuf" : "");
}

std::string perftestProgram(const TestCase& test, const Side& side, const PerftestChoices& choices, int queuePairs)
{
    std::string line = side.host.empty() ? "" : fmt::format("ssh {} ", shellQuote(side.host));
    const Node* memory = side.machine->findNode(side.memory);
    if (memory && memory->kind == NodeKind::Numa && memory->index && side.machine->nodesOf(NodeKind::Numa).size() > 1)
        line += fmt::format("numactl --membind={} ", *memory->index);
    const char* operation = test.test == TestKind::RdmaRead ? "read"
        : test.test == TestKind::RdmaSend                   ? "send"
                                                            : "write";
    line += fmt::format("ib_{}_{} -d {}", operation, test.roundTrip ? "lat" : "bw", shellQuote(side.hca.text()));
    for (const auto& [flag, value] : {std::pair('i', choices.port), {'x', choices.gidIndex}, {'m', choices.mtu}}) {
        if (value)
            line += fmt::format(" -{} {}", flag, *value);
    }
    for (const auto& [flag, value] :
         {std::pair("pkey_index", choices.keyIndex), {"tclass", choices.trafficClass}, {"sl", choices.serviceLevel}}) {
        if (value != 0)
            line += fmt::format(" --{}={}", flag, value);
    }
    line += fmt::format(" -s {}", messageSize(test).count);
    if (!test.roundTrip)
        line += fmt::format(" -q {} -D 5 --report_gbits{}", queuePairs, test.duplex ? " -b" : "");
    return side.gpu() ? line + perftestGpuFlags(*side.gpu(), choices.dmaBuf) : line;
}

} // namespace

std::string perftestLine(const TestCase& test, const std::array<Side, 2>& sides,
                         const std::array<PerftestChoices, 2>& choices, int queuePairs)
{
    // The client starts the transfers, so in a read the server has the data.
    const std::size_t server = test.test == TestKind::RdmaRead ? 0 : 1;
    const std::size_t client = 1 - server;
    std::string address = shellQuote(sides.at(server).host);
    if (sides.at(server).host.empty())
        address = sides.at(client).host.empty() ? "localhost" : "\"$(hostname)\"";
    const bool gpuPings = test.roundTrip && test.test == TestKind::RdmaWrite && (sides[0].gpu() || sides[1].gpu());
    return fmt::format("{0}{1} & sleep 2; {2}{1} {3}",
                       perftestProgram(test, sides.at(server), choices.at(server), queuePairs),
                       gpuPings ? " --write_with_imm" : "",
                       perftestProgram(test, sides.at(client), choices.at(client), queuePairs), address);
}

std::array<PerftestChoices, 2> perftestChoices(const RdmaOptions& options)
{
    const auto at = [&](std::optional<int> port) {
        return PerftestChoices{port,
                               options.gidIndex,
                               options.mtu,
                               false,
                               options.partitionIndex.value_or(0),
                               options.trafficClass.value_or(0),
                               options.serviceLevel.value_or(0)};
    };
    return {at(options.fromPort), at(options.toPort)};
}

std::string perftestCommand(const Machine& machine, const TestCase& test, const RdmaOptions& options)
{
    return perftestLine(test, sidesOf(test, machine, machine), perftestChoices(options), queuePairsFor(test, options));
}

} // namespace lanemap
