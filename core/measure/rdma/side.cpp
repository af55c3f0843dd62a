// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/side.h"

namespace lanemap {

const Node* Side::gpu() const
{
    const Node* node = machine->findNode(memory);
    return node && node->kind == NodeKind::Gpu ? node : nullptr;
}

std::string Side::nameOf(const NodeId& id) const
{
    return displayNames(*machine, {id}) + (host.empty() ? "" : " on " + host);
}

std::array<Side, 2> sidesOf(const TestCase& test, const Machine& machine, const Machine& peer)
{
    if (test.via.empty())
        throw Error("an RDMA test needs an HCA: name it with --via");
    const auto sideAt
        = [&](const Endpoint& end) { return Side{end.isLocal() ? &machine : &peer, end.host, end.node, end.hca}; };
    const TestEnds ends = endsOf(test);
    return {sideAt(ends.from), sideAt(ends.to)};
}

Bytes messageSize(const TestCase& test)
{
    return test.bytes.value_or(test.roundTrip ? Bytes{8} : mebibytes(1));
}

int queuePairsFor(const TestCase& test, const RdmaOptions& options)
{
    return test.roundTrip ? 1 : options.queuePairs.value_or(defaultQueuePairs);
}

} // namespace lanemap
