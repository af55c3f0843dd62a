// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/palette.h"

#include <optional>

namespace lanemap::ui {

/// How exports are made, in every tab, until the user chooses otherwise.
struct ExportChoices {
    bool anonymized = false;
    bool withRoute = true;
    std::optional<Palette> palette; ///< without, a picture is light and a report follows its reader
};

} // namespace lanemap::ui
