// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/reader.h"

#include <algorithm>

namespace lanemap {

std::span<const Reader> allReaders()
{
    static const std::vector<Reader> readers = [] {
        std::vector<Reader> all;
        // Logs go first, since their lines intrude into any output. Then comes XML, since any other reader might take a
        // part of it for its own. lspci waits for the tools whose indented lines could pass for its details.
        for (const auto group : {logReaders, machineXmlReaders, infinibandReaders, toolReaders, nvidiaSmiReaders,
                                 deviceReaders, lspciReaders, benchmarkReaders, logLeftoverReaders})
            std::ranges::copy(group(), std::back_inserter(all));
        return all;
    }();
    return readers;
}

} // namespace lanemap
