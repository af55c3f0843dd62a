// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/json_codec.h"
#include "report/text/watch_text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace lanemap {
namespace {

double roundedTo(double figure, double parts)
{
    return std::round(figure * parts) / parts;
}

/// To a kilobyte a second.
double figureOfRate(Rate rate)
{
    return roundedTo(rate.gbPerSecond(), 1e6);
}

Json trafficJson(const LinkTraffic& traffic)
{
    Json json{{"link", traffic.link.text()},
              {"from", traffic.from.text()},
              {"to", traffic.to.text()},
              {"gb_per_s", figureOfRate(traffic.rate)},
              {"origin", nameOf(traffic.origin)}};
    if (const auto share = traffic.share()) {
        json["capacity_gb_per_s"] = figureOfRate(traffic.capacity.value());
        json["share"] = roundedTo(*share, 1e3);
    }
    if (traffic.port)
        json["port"] = *traffic.port;
    if (traffic.inferred) {
        json["inferred"] = true;
        json["certain_gb_per_s"] = figureOfRate(traffic.certain);
    }
    if (traffic.sampled)
        json["sampled"] = true;
    return json;
}

} // namespace

std::string watchJson(const Snapshot& snapshot, const TrafficFrame& frame, const std::vector<Finding>& news)
{
    Json line{{"seconds", roundedTo(frame.end.count(), 1e3)},
              {"length_s", roundedTo(frame.length.count(), 1e4)},
              {"traffic", Json::array()}};
    for (const LinkTraffic& traffic : frame.traffic)
        line["traffic"].push_back(trafficJson(traffic));
    for (const GpuProcess& process : frame.processes) {
        Json json{{"gpu", process.gpu.text()}, {"pid", process.pid}, {"name", process.name}};
        if (process.memory)
            json["memory_bytes"] = process.memory->count;
        line["processes"].push_back(std::move(json));
    }
    for (const NodeId& device : frame.lost)
        line["lost"].push_back(device.text());
    for (const NodeId& device : frame.silent)
        line["silent"].push_back(device.text());
    for (const Finding& finding : news)
        line["findings"].push_back(toJson(finding));
    line["verdict"] = nameOf(snapshot.verdict);
    return dumpJson(line) + '\n';
}

} // namespace lanemap
