// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/phrases.h"
#include "diagnose/twins/outliers.h"

namespace lanemap {
namespace {

using PortName = std::pair<std::string, NodeId>;

struct PortRecord {
    std::vector<const NetworkResult*> bad;
    /// Whether it did well with anyone, when receiving and when sending: a port can be slow in one direction.
    std::array<bool, 2> cleared{};
};

std::string outcomeOf(const NetworkResult& result, Rate usual)
{
    return result.rate ? fmt::format("{} Gb/s, where other pairs reach {}", formatFigure(result.rate->gigabits()),
                                     formatFigure(usual.gigabits()))
                       : "the test failed: " + result.reason;
}

} // namespace

void findSlowPorts(const std::vector<NetworkResult>& results, std::vector<NodeSummary>& nodes)
{
    std::map<std::uint32_t, std::vector<Rate>> rates;
    for (const NetworkResult& result : results) {
        if (result.rate)
            rates[result.method].push_back(*result.rate);
    }
    // One slow port spoils four of a small ring's results, so the median would not do.
    std::map<std::uint32_t, Rate> usual;
    for (auto& [method, list] : rates) {
        std::ranges::sort(list);
        usual[method] = list[list.size() * 3 / 4];
    }
    const auto shareOf
        = [&](const NetworkResult& result) { return result.rate ? *result.rate / usual[result.method] : 0; };

    std::map<PortName, PortRecord> ports;
    for (const NetworkResult& result : results) {
        for (const bool sending : {false, true}) {
            PortRecord& port
                = ports[sending ? PortName(result.fromHost, result.fromPort) : PortName(result.toHost, result.toPort)];
            if (shareOf(result) < fleetWarningShare)
                port.bad.push_back(&result);
            else
                port.cleared.at(sending ? 1 : 0) = true;
        }
    }
    std::map<std::string, NodeSummary*> byName;
    for (NodeSummary& node : nodes)
        byName[node.name] = &node;
    for (const auto& [name, port] : ports) {
        for (const NetworkResult* result : port.bad) {
            const bool sending = PortName(result->fromHost, result->fromPort) == name;
            const PortName partner
                = sending ? PortName(result->toHost, result->toPort) : PortName(result->fromHost, result->fromPort);
            const bool ownCleared = port.cleared.at(sending ? 1 : 0);
            const bool partnerCleared = ports.at(partner).cleared.at(sending ? 0 : 1);
            if ((ownCleared && !partnerCleared) || !byName.contains(name.first))
                continue;
            const bool certain = partnerCleared && !ownCleared;
            const std::string outcome = outcomeOf(*result, usual[result->method]);
            flagNode(*byName[name.first],
                     {.rule = certain ? spellingOf(Rule::FleetSlowPort) : spellingOf(Rule::FleetSlowPair),
                      .severity = certain && port.bad.size() > 1 && shareOf(*result) < fleetFaultShare
                          ? Severity::Fault
                          : Severity::Warning,
                      .summary = certain
                          ? fmt::format("{} is slow with {}, which does well with others ({}).", name.second.text(),
                                        partner.first, outcome)
                          : fmt::format(
                                "{} is slow with {} of {} ({}); either end, or the network between, may be the cause.",
                                name.second.text(), partner.second.text(), partner.first, outcome),
                      .affects = {name.second}});
            break;
        }
    }
}

} // namespace lanemap
