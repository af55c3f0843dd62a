// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/inquiry.h"

// Holds each GPU's NVLinks against what its board should have. nvlinks.cpp words the result.
namespace lanemap::rules {

enum class NvLinkState {
    Unjudged,    ///< its source does not show them all, or nothing says how many it should have
    Abridged,    ///< a pasted list has fewer than the model, and none of them inactive
    Sound,       ///< all that it should have are up
    Unwired,     ///< it lacks only those that lead to no bridge or peer here
    Down,        ///< it lacks some that it should have
    LikeAGuests, ///< as a guest with part of a board would have them, but it is not known to be one
    Unbridged,   ///< a card with none up, beside cards like it that are bridged
};

struct NvLinkJudgement {
    const Node* gpu = nullptr;
    NvLinkState state = NvLinkState::Unjudged;
    int active = 0;
    int wanted = 0;
    bool listed = false; ///< the driver listed each link, whereas a matrix shows only those to GPUs in view
    bool switched = false;
    Severity severity = Severity::Note;
    std::optional<Rate> slowest; ///< set if its slowest link falls short of the usual rate
    Rate usual;
};

/// One for each NVIDIA GPU that could have NVLinks up.
std::vector<NvLinkJudgement> judgeNvLinks(const Inquiry& inquiry);

/// In nvlink_errors.cpp.
void grownNvLinkErrors(Inquiry& inquiry);

bool countsNvLinkErrors(std::string_view counter);
Severity severityOfNvLinkErrors(const Inquiry& inquiry, std::string_view counter, std::uint64_t growth);

} // namespace lanemap::rules
