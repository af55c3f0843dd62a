// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <stop_token>

namespace lanemap {

/// The NAME of "example:NAME"; nothing for any other source.
std::optional<std::string> exampleNameOf(std::string_view source);
/// Whether the source is a machine that tests can run on: live or simulated.
bool isMeasurableSource(std::string_view source);
/// Whether the source is a live InfiniBand fabric: "fabric://" or "fabric://HOST".
bool isFabricSource(std::string_view source);
/// Whether it is a plain file that a watch has recorded, and so can be replayed.
bool isRecordingFile(const std::string& source);
/// Reads a file, "-", an archive, or a folder of files or with a copy of sys/. The result is not diagnosed.
/// Throws Error, and Stopped.
Snapshot readRecordedSource(const std::string& source, const std::stop_token& stop = {});

} // namespace lanemap
