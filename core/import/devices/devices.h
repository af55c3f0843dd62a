// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

namespace lanemap {

std::vector<ReaderOutput> readRocmSmiText(Document& document);
std::vector<ReaderOutput> readRocmSmiJson(Document& document);
std::vector<ReaderOutput> readAmdSmiText(Document& document);
std::vector<ReaderOutput> readAmdSmiJson(Document& document);

// What the RDMA tools print, in lower case.
std::optional<PortState> portStateIn(const std::string& text);
/// "LinkUp", from that, "5: linkup" or "link_up (5)".
std::string physicalStateIn(std::string text);

/// And ibstatus.
std::vector<ReaderOutput> readIbstat(Document& document);
std::vector<ReaderOutput> readIbvDevinfo(Document& document);

} // namespace lanemap
