// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/readers.h"

namespace lanemap {

std::vector<Reader> infinibandReaders()
{
    // The lines that ibqueryerrors -r adds would pass for iblinkinfo's.
    return {
        {"ibnetdiscover", "sudo ibnetdiscover", "a fabric's switches and cables", readIbnetdiscover},
        {"ibnetdiscover -p", "sudo ibnetdiscover -p", "a fabric's switches and cables", readIbnetdiscoverPorts},
        {"ibqueryerrors", "sudo ibqueryerrors -r", "the errors of a fabric's ports", readIbqueryerrors},
        {"iblinkinfo", "sudo iblinkinfo", "a fabric's ports, and what each cable could do", readIblinkinfo},
        {"perfquery", "sudo perfquery LID PORT", "the errors of one port", readPerfquery},
        {"infiniband-diags", "sudo ibnetdiscover 2>&1", "why a fabric could not be read", readFabricToolFailures},
    };
}

} // namespace lanemap
