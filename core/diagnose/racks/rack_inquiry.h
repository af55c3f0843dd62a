// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/network_inquiry.h"
#include "diagnose/racks/seat_words.h"

namespace lanemap::racks {

/// What the rules of racks share.
class RackInquiry {
public:
    explicit RackInquiry(NetworkInquiry& whole);

    NetworkInquiry& inquiry;
    const Seating seating;
    /// What is in order but says nothing of how the links run, as clauses. By themselves they earn no ok.
    std::vector<std::string> assurances;

    const Seat& seat(std::size_t position) const { return seating.seats()[position]; }
    Seats seatsAt(const std::vector<std::size_t>& positions) const;
    Cable& cableOf(const Seat& seat) { return *m_cables.at(seat.cableId()); }
    std::string names(const Seats& seats) const { return seatsInWords(seating, seats); }

    /// A finding about these trays or GPUs, which says where they stand.
    Finding& report(Rule rule, Severity severity, std::string summary, const Seats& seats);
    /// The same, and it names their NVLinks as suspects.
    Finding& blame(Rule rule, Severity severity, std::string summary, const Seats& seats);

private:
    std::unordered_map<LinkId, Cable*> m_cables;
};

// The rules, causes first.
void judgeCliques(RackInquiry& rack);
void judgeRankHealth(RackInquiry& rack);
void judgeImex(RackInquiry& rack);
void judgeRackFailures(RackInquiry& rack);
void judgeRackRates(RackInquiry& rack);

/// The step that prints a tray's place, clique and health.
std::string fabricStateStep();

} // namespace lanemap::racks
