// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

namespace lanemap {

std::vector<ReaderOutput> readDcgmDiag(Document& document);
std::vector<ReaderOutput> readDcgmNvLinks(Document& document);
std::vector<ReaderOutput> readDcgmTopology(Document& document);
std::vector<ReaderOutput> readDcgmExporter(Document& document);
std::vector<ReaderOutput> readAmdSmiXgmi(Document& document);
/// `amd-smi metric` and `amd-smi static`, as text and as JSON.
std::vector<ReaderOutput> readAmdSmiGpus(Document& document);
/// `nvidia-imex-ctl -N`, as text and as JSON.
std::vector<ReaderOutput> readImex(Document& document);
std::vector<ReaderOutput> readMlxlink(Document& document);
std::vector<ReaderOutput> readRdmaLink(Document& document);
std::vector<ReaderOutput> readIbdev2netdev(Document& document);
std::vector<ReaderOutput> readShowGids(Document& document);
std::vector<ReaderOutput> readLstopoText(Document& document);
std::vector<ReaderOutput> readNumactl(Document& document);
std::vector<ReaderOutput> readDeviceQuery(Document& document);

/// The port with this number, added if need be.
Port& ensurePort(Node& hca, int number, const Source& source);
/// The PCIe link of a device whose place is unknown, added if need be.
Link& ensureOwnLink(Machine& machine, const NodeId& device, const Source& source);

} // namespace lanemap
