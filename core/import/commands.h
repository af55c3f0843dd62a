// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/document.h"

namespace lanemap {

/// The command lines of a paste, in order, each with the environment that it ran in.
std::vector<PastedCommand> findCommands(const Document& document);

/// Whether the line is a command, with a prompt or without.
bool isCommandLine(std::string_view line);
bool hasPrompt(std::string_view line);

} // namespace lanemap
