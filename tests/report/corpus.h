// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "workflow/workbench.h"

#include <filesystem>

namespace lanemap::test {

/// The files in these folders of $LANEMAP_CORPUS; none if that is not set.
std::vector<std::filesystem::path> corpusFiles(const std::vector<std::string>& folders = {"machines", "reports"});
/// An archive is unpacked first. Throws Error.
Snapshot openCorpusFile(const std::filesystem::path& file);

} // namespace lanemap::test
