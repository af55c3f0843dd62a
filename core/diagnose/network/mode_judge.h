// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/fabric_rules.h"

#include <map>

namespace lanemap::fabric {

/// Why a cable runs below another mode, gravest first.
enum class Shortfall {
    Proven,      ///< both ends are known to do better
    Crippled,    ///< no such cable is made: one lane, or generations below both chips
    Unlike,      ///< like cables do better, but an end may be made for no more
    Configured,  ///< like cables do better, and an end is set to try no more
    Unexplained, ///< an end claims no more, and its chip is unknown
    Common,      ///< the ends could do better, but so run its siblings
    OtherKind,   ///< its host is unlike those that do better
    Older,       ///< an end's chip can do no more
};

struct ModeJudgement {
    Shortfall shortfall = Shortfall::Proven;
    CableMode better;
    std::size_t siblings = 0; ///< that run at the better mode
    std::string olderChip;
};

/// Holds each cable's width and speed against its siblings and its ends.
class ModeJudge {
public:
    ModeJudge(const NetworkInquiry& inquiry, AllReadings readings);

    /// Nothing if it runs as well as it can be expected to. Its mode must be known.
    std::optional<ModeJudgement> judge(std::size_t cable) const;

private:
    /// Cables that should run alike: where they meet, and the tier and chip at each end.
    using Family = std::tuple<std::string_view, int, int, int, int>;
    using Tally = std::map<CableMode, std::vector<std::size_t>>;
    struct Outdone {
        CableMode mode;
        std::size_t example = 0;
        std::size_t theirs = 0;
        std::size_t ours = 0;
    };

    std::vector<Family> familiesOf(std::size_t at) const;
    std::optional<Outdone> outdoneBy(std::size_t at) const;
    CableMode claimedBy(std::size_t at) const;
    bool hasShown(const CableEnd& end, const CableMode& mode) const;
    Shortfall whyOutdone(std::size_t at, const Outdone& rival) const;
    std::optional<ModeJudgement> judgeByChips(std::size_t at) const;

    const NetworkInquiry& m_inquiry;
    const std::vector<Cable>& m_cables;
    AllReadings m_readings;
    std::map<Family, Tally> m_families;
    std::unordered_map<SwitchId, LaneSpeed> m_fastestAt;
};

} // namespace lanemap::fabric
