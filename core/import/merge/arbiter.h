// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// Chooses between two readings of a device's health, so that neither the order of the sources nor a good reading can
/// hide a bad one. The worse is kept unless the better is known to be later, and a Dispute records both.
class Arbiter {
public:
    Arbiter(const Machine& held, const Machine& other, std::vector<Dispute>& disputes);

    /// Whether the other reading takes the place of the one that is held.
    bool prefersOther(const NodeId& device, std::string state, StateReading held, StateReading other,
                      bool otherIsWorse);

    /// Width, generation and number of links. The flags say that a generation was read while data moved.
    void settle(Link& held, bool heldWorks, const Link& other, bool otherWorks, const NodeId& device);
    void settle(Port& held, const Port& other, const NodeId& hca);
    /// The facts of a device, or with no id of the machine, that tell of its health.
    void settle(Facts& held, const Source& heldFrom, const Facts& other, const NodeId& device);

private:
    void settleGeneration(Link& held, bool heldWorks, const Link& other, bool otherWorks, const NodeId& device);
    void settleNvLinks(Facts& held, const Facts& other, const NodeId& gpu);

    std::vector<Dispute>& m_disputes;
    bool m_heldIsLater;
};

/// Whether the machine is simulated, or was read so lately that any text about it is older.
bool isCurrent(const Machine& machine);

} // namespace lanemap
