// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// Two sources disagree. It is worded at the end, since merging renames devices.
struct Contradiction {
    std::string beforeNames;
    std::vector<NodeId> about;
    std::string afterNames;
    Source source;
};

/// Adds what a second source says of a thing to what is held already, and records where the two disagree.
class Combiner {
public:
    /// With `heldIsLive`, no figure of the held machine is ever replaced.
    Combiner(std::vector<Contradiction>& found, bool heldIsLive) : m_found(found), m_heldIsLive(heldIsLive) {}

    /// All but the graph and the pairs.
    void combine(Machine& held, const Machine& other);
    void combine(Node& held, const Node& other);
    /// The link's state, but not its ends. `about` are the devices to name in a notice.
    void combine(Link& held, const Link& other, const std::vector<NodeId>& about);
    void combine(PairFacts& held, const PairFacts& other);

    void contradict(std::string_view what, std::string_view kept, std::string_view dropped, const Source& keptFrom,
                    const Source& droppedFrom, std::vector<NodeId> about);

private:
    template <class Held, class Value>
    void fill(Held& held, const Held& other, Value Held::* member, std::string_view what,
              const std::vector<NodeId>& about);
    void combine(Facts& held, const Facts& other, const std::vector<NodeId>& about);
    void combine(std::vector<Port>& held, const std::vector<Port>& other, const NodeId& hca);

    std::vector<Contradiction>& m_found;
    bool m_heldIsLive;
    int m_contradictions = 0;
};

/// 0 for a placeholder, 1 for what was inferred, 2 for what was seen.
int exactnessOf(const Node& node);

} // namespace lanemap
