// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace lanemap {

/// Begins to start CUDA on a thread of its own, and returns at once. It opens no context, so a busy GPU is not
/// disturbed. For the probe alone, since the thread may outlive main().
void startGpuLibraryEarly();

} // namespace lanemap
