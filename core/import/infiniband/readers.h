// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

namespace lanemap {

std::vector<ReaderOutput> readIbnetdiscover(Document& document);
std::vector<ReaderOutput> readIbnetdiscoverPorts(Document& document);
std::vector<ReaderOutput> readIblinkinfo(Document& document);
std::vector<ReaderOutput> readIbqueryerrors(Document& document);
std::vector<ReaderOutput> readPerfquery(Document& document);
/// The messages with which any of them gives up before it has read anything.
std::vector<ReaderOutput> readFabricToolFailures(Document& document);

} // namespace lanemap
