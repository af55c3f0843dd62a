// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"

// Finds each wire's label a place where it covers nothing and no other wire crosses it.
namespace lanemap {

/// Where a wire would like its label.
struct TagSpot {
    Point centre;
    bool roomy = false;  ///< it has room for a rate as well
    bool onRail = false; ///< other wires to the same box share this stretch
};

/// One line of a label or two.
using TagWording = std::vector<std::string>;

struct TagRequest {
    std::size_t wire = 0;
    TagSpot spot;
    std::vector<TagWording> wordings; ///< the fullest first; one with no line is the sign alone
    std::optional<Standing> sign;
    Ink plate = Ink::Background;
    Ink edge = Ink::None;
    Ink firstInk = Ink::MutedText;
    Ink lastInk = Ink::Text; ///< of a second line
    Ink signInk = Ink::Ok;
    bool urgent = false;      ///< it is bold, and chooses first
    std::vector<Size> blanks; ///< instead of wordings: room for a gauge, the largest first
};

/// Adds the tags to a diagram whose boxes and wires are in place. A label with no room is left out.
void placeTags(Diagram& diagram, std::vector<TagRequest> requests, double pictureWidth);

} // namespace lanemap
