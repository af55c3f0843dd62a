// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/rdma.h"

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using DevicePair = std::pair<NodeId, NodeId>;

/// The parts that combinations are made of, by their ends in the data's direction.
struct MeasuredParts {
    std::map<DevicePair, const Measurement*> outOfGpu; ///< GPU, HCA
    std::map<DevicePair, const Measurement*> intoGpu;  ///< HCA, GPU
    std::map<DevicePair, const Measurement*> fabric;   ///< HCA, HCA
};

bool isPlainRdmaRate(const Measurement& measurement)
{
    return isRdma(measurement.test) && measurement.status == Status::Ok && measurement.rate && !measurement.sweep
        && !measurement.duplex && !measurement.roundTrip && !measurement.contended && !measurement.via.empty()
        && isLocal(measurement) && measurement.origin != MeasurementOrigin::Predicted;
}

void addPart(const Machine& machine, const Measurement& measurement, MeasuredParts& parts)
{
    const Node* from = machine.findNode(measurement.from);
    const Node* to = machine.findNode(measurement.to);
    if (!from || !to)
        return;
    const DevicePair hcas{measurement.via.front(), measurement.via.back()};
    const bool loopback = hcas.first == hcas.second;
    if (from->kind == NodeKind::Numa && to->kind == NodeKind::Numa)
        parts.fabric[hcas] = &measurement;
    else if (loopback && from->kind == NodeKind::Gpu && to->kind == NodeKind::Numa)
        parts.outOfGpu[{from->id, hcas.first}] = &measurement;
    else if (loopback && from->kind == NodeKind::Numa && to->kind == NodeKind::Gpu)
        parts.intoGpu[{hcas.first, to->id}] = &measurement;
}

} // namespace

std::vector<Measurement> predictRdma(const Machine& machine, const std::vector<Measurement>& measurements)
{
    // Parts combine only if they are of one operation and one message size.
    std::map<std::pair<TestKind, std::optional<Bytes>>, MeasuredParts> patterns;
    std::set<std::string> measured;
    for (const Measurement& measurement : measurements) {
        if (isRdma(measurement.test) && measurement.origin != MeasurementOrigin::Predicted)
            measured.insert(cellKey(measurement));
        if (isPlainRdmaRate(measurement))
            addPart(machine, measurement, patterns[{measurement.test, measurement.bytes}]);
    }

    std::vector<Measurement> predictions;
    for (const auto& [pattern, parts] : patterns) {
        for (const auto& [source, out] : parts.outOfGpu) {
            for (const auto& [sink, in] : parts.intoGpu) {
                const auto between = parts.fabric.find({source.second, sink.first});
                if (between == parts.fabric.end())
                    continue;
                Measurement prediction = resultOf({.test = pattern.first,
                                                   .engine = CopyEngine::Verbs,
                                                   .from = source.first,
                                                   .to = sink.second,
                                                   .via = {source.second, sink.first},
                                                   .bytes = pattern.second});
                prediction.rate = std::min({*out->rate, *between->second->rate, *in->rate});
                prediction.origin = MeasurementOrigin::Predicted;
                if (!measured.contains(cellKey(prediction)))
                    predictions.push_back(std::move(prediction));
            }
        }
    }
    return predictions;
}

} // namespace lanemap
