// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace lanemap::standin {

/// What the stand-in drivers have done, summed over every process. They keep it in a file beside the machine's.
struct Ledger {
    static constexpr const char* suffix = ".ledger";

    double seconds = 0;      ///< on the virtual clock
    double startSeconds = 0; ///< of those, in starting the library and the GPUs
    std::uint64_t mostGpuMemory = 0;
    std::uint64_t gpusStarted = 0; ///< a bit for each, by its position in the description
    std::uint64_t mostCopiesAtOnce = 0;
};

} // namespace lanemap::standin
