// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/facts.h"

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// The lines around the one that a Source cites.
struct SourceExcerpt {
    int firstLine = 1;
    std::vector<std::string> lines; ///< printable, and without their ends
    bool more = false;              ///< the file goes on after them
};

/// Streams the file, or the member of an archive, that the source names. Throws Error if it is gone, and Stopped.
SourceExcerpt readExcerpt(const Source& source, int linesAround, const std::stop_token& stop = {});
/// The same for what was given to importBytes() under this name.
SourceExcerpt readExcerpt(std::string_view bytes, const std::string& name, const Source& source, int linesAround,
                          const std::stop_token& stop = {});

} // namespace lanemap
