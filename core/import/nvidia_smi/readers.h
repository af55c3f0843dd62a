// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

namespace lanemap {

std::vector<ReaderOutput> readTopoMatrices(Document& document);
std::vector<ReaderOutput> readPeerMatrices(Document& document);
std::vector<ReaderOutput> readNvLinkStatus(Document& document);
std::vector<ReaderOutput> readSmiTable(Document& document);
std::vector<ReaderOutput> readQueryText(Document& document);
std::vector<ReaderOutput> readQueryXml(Document& document);
std::vector<ReaderOutput> readQueryCsv(Document& document);

} // namespace lanemap
