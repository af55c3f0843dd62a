// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/attempt.h"

// People paste a good machine beside a bad one, and merging the two would invent a third.
namespace lanemap {

/// What one part of a paste says of one machine.
struct MachineText {
    std::string name;
    std::vector<Output> outputs;
    std::vector<Notice> notices;
};

/// Whether the labels in front of the lines are hosts: they are where one tool speaks under two of them.
bool labelsNameMachines(const std::vector<PastePart>& parts);

/// Sorts outputs, in the order of their lines, by the prompts and headings above them, and by the devices that they
/// list. `host` is the name that their lines carried, if any. There is always one machine at least.
std::vector<MachineText> sortByMachine(const Document& document, std::string_view host, std::vector<Output> outputs,
                                       std::vector<Notice> notices);

} // namespace lanemap
