// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/measurement.h"
#include <span>

namespace lanemap {

/// One link, crossed in one direction. It points into the Machine, and is valid as long as that is unchanged.
struct Hop {
    const Link* link = nullptr;
    bool forward = true;   ///< from end a to end b
    bool parallel = false; ///< it runs beside the hop before it, and shares the data with it

    const NodeId& from() const { return forward ? link->a : link->b; }
    const NodeId& to() const { return forward ? link->b : link->a; }
    bool operator==(const Hop&) const = default;
};

/// Links that share the data between them, as a GPU's links to several NVSwitches do. Mostly there is only one.
using Stage = std::span<const Hop>;

/// The links that data crosses, in order.
struct Route {
    std::vector<Hop> hops;
    bool complete = true; ///< false if part of the way is unknown; the hops are then the part that is known

    std::vector<Stage> stages() const;
    bool crosses(LinkKind kind) const;
    bool crosses(const LinkId& link) const;
    void append(const Route& rest);
};

/// The nodes above this one, nearest first, ending with its package.
std::vector<const Node*> ancestors(const Machine& machine, const NodeId& id);
/// The nearest node of this kind above the given one.
const Node* ancestorOf(const Machine& machine, const NodeId& id, NodeKind kind);
/// The device's own NUMA node, else its host bridge's, else the only one on its package. Empty if unknown.
NodeId nearestNuma(const Machine& machine, const NodeId& id);

/// The way through PCIe and the sockets, ignoring NVLink and xGMI.
Route pcieRoute(const Machine& machine, const NodeId& from, const NodeId& to);
/// The way that a copy takes: NVLink, xGMI or C2C where there is one, else PCIe.
Route routeBetween(const Machine& machine, const NodeId& from, const NodeId& to);
/// The way that this test's data takes within the machine. Cables are not links, so an RDMA route ends at one
/// HCA and resumes at the other. Collectives and fans have several routes, and get an incomplete one.
Route routeOf(const Machine& machine, const TestCase& test);

/// The distances of `nvidia-smi topo -m`, nearest first.
enum class PathClass { Self, NvLink, Xgmi, Pix, Pxb, Phb, Node, Sys, Unknown };
constexpr const char* spellingOf(PathClass value)
{
    switch (value) {
    case PathClass::Self:
        return "X";
    case PathClass::NvLink:
        return "NV";
    case PathClass::Xgmi:
        return "XGMI";
    case PathClass::Pix:
        return "PIX";
    case PathClass::Pxb:
        return "PXB";
    case PathClass::Phb:
        return "PHB";
    case PathClass::Node:
        return "NODE";
    case PathClass::Sys:
        return "SYS";
    case PathClass::Unknown:
        return "?";
    }
    return nullptr;
}

struct PathDistance {
    PathClass pathClass = PathClass::Unknown;
    int links = 0; ///< bonded NVLinks or xGMI links; 0 where unknown

    auto operator<=>(const PathDistance&) const = default;
};

/// "NV12", "PIX"
std::string toString(PathDistance distance);
/// By PCIe alone, as `nvidia-smi topo -mp` has it.
PathClass pcieClass(const Machine& machine, const NodeId& first, const NodeId& second);
PathDistance pathDistance(const Machine& machine, const NodeId& first, const NodeId& second);

} // namespace lanemap
