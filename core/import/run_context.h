// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

namespace lanemap {

/// A Reading, with the format that it is in.
struct Output {
    const Reader* reader = nullptr;
    ReaderOutput reading;
    std::string host;      ///< by the prompt or the heading above it
    bool intrudes = false; ///< it is a log or a complaint, which may stand between a command and its own output
};

/// Applies what the command lines tell to the outputs, which are in the order of their lines: which GPU a CUDA ordinal
/// is, which NUMA node held the buffer, and the settings of each run.
void applyCommands(const Document& document, std::vector<Output>& outputs);

} // namespace lanemap
