// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/traffic_frame.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

std::optional<double> LinkTraffic::share() const
{
    return capacity > Rate() ? std::optional(std::min(1.0, rate / *capacity)) : std::nullopt;
}

LinkId unlistedLinkId(LinkKind kind, const NodeId& device, const NodeId& far, std::optional<int> port)
{
    return far == hostEnd ? makeLinkId(kind, far, device)
                          : makeLinkId(kind, device, port ? NodeId(fmt::format("port{}", *port)) : far);
}

std::string trafficTitle(const Machine& machine, const LinkTraffic& traffic)
{
    const auto name = [&](const NodeId& id) {
        const Node* node = machine.findNode(id);
        const bool namesPort = node && traffic.port && node->ports.size() > 1;
        return displayNames(machine, {id}) + (namesPort ? fmt::format(" port {}", *traffic.port) : "");
    };
    return fmt::format("{} to {}", name(traffic.from), name(traffic.to));
}

std::string lengthText(Seconds length)
{
    const double seconds = length.count();
    return seconds < 99.5 ? fmt::format("{:.2g} s", seconds)
        : seconds < 5970  ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

} // namespace lanemap
