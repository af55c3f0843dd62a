// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// GPUs of several machines that reach each other over NVLink.

#include "model/machine.h"

namespace lanemap {

/// One node of IMEX, the service through which trays share their GPUs' memory.
struct ImexNode {
    int number = 0;
    std::string machine; ///< its host name, or else its address; empty for a slot that no node has taken
    std::string address;
    std::string status; ///< "READY"
    std::string version;
    /// Its row of the matrix, by the other node's number: "C", "!V!". Empty where the row is missing.
    std::map<std::string, std::string> connections;
    int line = 0;
    bool operator==(const ImexNode&) const = default;
};

/// One answer of `nvidia-imex-ctl -N`.
struct ImexReading {
    std::vector<ImexNode> nodes;
    std::string state; ///< of the domain: "UP", "DEGRADED" or "DOWN"; empty if it was cut off
    Source source;
    bool operator==(const ImexReading&) const = default;
};

/// One process of a benchmark that spans trays, and its GPU.
struct RankReading {
    std::string machine; ///< empty where the text does not say, and `gpu` is then "rank5"
    NodeId gpu;          ///< as the run's measurements call it, which may not be as its machine does
    std::string model;
    std::optional<PciAddress> pci;
    Facts facts;   ///< of its rack and its fabric, as a GPU's own
    Source source; ///< where the run starts, so that it is the same for all its ranks
    bool operator==(const RankReading&) const = default;
};

struct Tray {
    std::string machine;
    std::optional<int> index; ///< counts compute trays alone
    std::optional<int> slot;  ///< counts switch trays too
    bool operator==(const Tray&) const = default;
};

struct NvLinkDomain {
    SwitchId switchId; ///< stands for all its switch trays
    std::string clusterUuid;
    std::optional<std::uint64_t> clique;
    std::string rack;        ///< the chassis serial number
    std::vector<Tray> trays; ///< by slot, or else by name
    bool operator==(const NvLinkDomain&) const = default;
};

} // namespace lanemap
