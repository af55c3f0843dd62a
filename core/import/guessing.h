// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/attempt.h"
#include "import/import.h"

namespace lanemap {

/// Some disguises cannot be told from a tool's own output by their looks. So each is undone on trial, and that stands
/// only if the readers then understand more. `text` is the visible text that the first attempt was made from.
Attempt bestAttempt(Attempt first, std::string_view text, const std::string& name, const ImportOptions& options,
                    LineStore& store);

} // namespace lanemap
