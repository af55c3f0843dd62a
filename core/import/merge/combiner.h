// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/merge/arbiter.h"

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
    Combiner(const Machine& held, const Machine& other, std::vector<Contradiction>& found,
             std::vector<Dispute>& disputes);

    Arbiter& arbiter() { return m_arbiter; }

    /// All but the graph and the pairs.
    void combine(Machine& held, const Machine& other);
    void combine(Node& held, const Node& other);
    /// The link's state, but not its ends. `about` are the devices to name in a notice. A flag says that the link's
    /// source saw data moving.
    void combine(Link& held, const Link& other, const std::vector<NodeId>& about, bool heldWorks = false,
                 bool otherWorks = false);
    void combine(PairFacts& held, const PairFacts& other);

    void contradict(std::string_view what, std::string_view kept, std::string_view dropped, const Source& keptFrom,
                    const Source& droppedFrom, std::vector<NodeId> about);

private:
    template <class Held, class Value>
    void fill(Held& held, const Held& other, Value Held::* member, std::string_view what,
              const std::vector<NodeId>& about);
    void combine(Facts& held, const Source& heldFrom, const Facts& other, const std::vector<NodeId>& about);
    void combine(std::vector<Port>& held, const std::vector<Port>& other, const NodeId& hca);

    std::vector<Contradiction>& m_found;
    Arbiter m_arbiter;
    bool m_heldIsLive;
    int m_contradictions = 0;
};

/// Whether the GPU was busy as it was read, so that its link was not idle.
bool isWorking(const Facts& gpu);

/// 0 for a placeholder, 1 for what was inferred, 2 for what was seen.
int exactnessOf(const Node& node);

} // namespace lanemap
