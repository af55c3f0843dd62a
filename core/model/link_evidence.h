// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/measurement.h"

namespace lanemap {

/// How far a link's health is known. docs/verdict.md explains each.
enum class Standing {
    Untested,  ///< nothing is known of its health
    ReadsWell, ///< its own state reads right; no traffic has proved it
    Limited,   ///< traffic crossed it, but a narrower link set the rate
    Proven,    ///< traffic crossed it at close to what it should carry
    Suspect,   ///< a warning or fault names it, by deduction
    Faulty,    ///< its own state, or a measurement that leaves no other suspect, shows the fault
};
constexpr const char* spellingOf(Standing value)
{
    switch (value) {
    case Standing::Untested:
        return "untested";
    case Standing::ReadsWell:
        return "reads-well";
    case Standing::Limited:
        return "limited";
    case Standing::Proven:
        return "proven";
    case Standing::Suspect:
        return "suspect";
    case Standing::Faulty:
        return "faulty";
    }
    return nullptr;
}

/// One measurement's passage over a link.
struct Carried {
    Rate rate;
    Rate expected; ///< what that test should have reached on its whole route
    MeasurementId measurement;

    bool operator==(const Carried&) const = default;
};

/// What one rate was held against.
struct Judgement {
    Rate reference;
    bool bySiblings = false; ///< the reference is what like paths reach, rather than the expected rate
    Rate least;              ///< the lowest rate that raises no alarm
};

/// What the diagnosis learnt of one link. Rules fill it, and reports read it.
struct LinkEvidence {
    Standing standing = Standing::Untested;
    std::optional<Rate> designed;    ///< what a copy over it should reach, in one direction
    bool readsWell = false;          ///< its width, speed or count was read, and is as designed
    std::optional<Carried> forward;  ///< the fastest judged transfer from end a to end b
    std::optional<Carried> backward; ///< and from b to a
    /// The rate that bears on its health: the slow one that it is blamed for, else the lesser direction's fastest.
    std::optional<Carried> telling;
    std::vector<std::string> blamedBy; ///< the rules whose warnings or faults name it

    bool operator==(const LinkEvidence&) const = default;
};

} // namespace lanemap
