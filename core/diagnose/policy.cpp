// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/policy.h"

#include "model/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Past the last threshold, the name is empty.
constexpr ThresholdInfo infoOf(Threshold threshold)
{
    switch (threshold) {
    case Threshold::SlowWarning:
        return {"slow_warning", 0.8};
    case Threshold::SlowFault:
        return {"slow_fault", 0.62};
    case Threshold::SiblingWarning:
        return {"sibling_warning", 0.82};
    case Threshold::TogetherWarning:
        return {"together_warning", 0.75};
    case Threshold::MemoryWarning:
        return {"memory_warning", 0.6};
    case Threshold::PeerAgainstHost:
        return {"peer_against_host", 0.6};
    case Threshold::SweepCliff:
        return {"sweep_cliff", 0.5};
    case Threshold::SweepDip:
        return {"sweep_dip", 0.75};
    case Threshold::ErrorGrowth:
        return {"error_growth", 5, 1e12};
    case Threshold::MemlockMebibytes:
        return {"memlock_mib", 256, 1e9};
    }
    return {};
}

bool namesDevice(const std::string& text, const Node& node)
{
    return toLower(text) == toLower(node.id.text()) || (!node.place.empty() && text == node.place)
        || (node.pci && parsePciAddress(text) == node.pci);
}

} // namespace

std::span<const ThresholdInfo> thresholds()
{
    static const std::vector<ThresholdInfo> table = [] {
        std::vector<ThresholdInfo> rows;
        while (!infoOf(static_cast<Threshold>(rows.size())).name.empty())
            rows.push_back(infoOf(static_cast<Threshold>(rows.size())));
        return rows;
    }();
    return table;
}

double thresholdOf(const Policy& policy, Threshold threshold)
{
    const ThresholdInfo info = infoOf(threshold);
    const auto chosen = policy.thresholds.find(std::string(info.name));
    if (chosen != policy.thresholds.end())
        return chosen->second;
    return policy.strict && threshold == Threshold::SlowWarning ? strictShare : info.standard;
}

std::vector<std::string> thresholdNames()
{
    std::vector<std::string> names;
    for (const ThresholdInfo& info : thresholds())
        names.emplace_back(info.name);
    return names;
}

std::vector<std::string> ruleNames()
{
    const auto names = spellings(Rule{});
    return {names.begin(), names.end()};
}

void checkPolicy(const Policy& policy)
{
    for (const auto& [name, value] : policy.thresholds) {
        const auto info = std::ranges::find(thresholds(), name, &ThresholdInfo::name);
        if (info == thresholds().end())
            throw Error(
                fmt::format("there is no threshold '{}'; there are {}", printable(name), joinProse(thresholdNames())));
        if (!(value >= 0 && value <= info->most))
            throw Error(fmt::format("the threshold {} must lie between 0 and {:g}, not {:g}", name, info->most, value));
    }
    for (const AcceptedFinding& accepted : policy.accepted) {
        if (!parseEnum<Rule>(accepted.rule))
            throw Error(fmt::format("there is no rule '{}' to accept; there are {}", printable(accepted.rule),
                                    joinProse(ruleNames())));
    }
}

const AcceptedFinding* acceptanceOf(const Policy& policy, const Machine& machine, const Finding& finding)
{
    AcceptedFinding const* matched = nullptr;
    std::vector<NodeId> open = finding.affects;
    for (const AcceptedFinding& accepted : policy.accepted) {
        if (accepted.rule != finding.rule)
            continue;
        if (accepted.devices.empty())
            return &accepted;
        const auto isNamed = [&](const NodeId& id) {
            const Node* node = machine.findNode(id);
            return node
                && std::ranges::any_of(accepted.devices, [&](const auto& text) { return namesDevice(text, *node); });
        };
        if (std::erase_if(open, isNamed) > 0)
            matched = &accepted;
    }
    return open.empty() ? matched : nullptr;
}

} // namespace lanemap
