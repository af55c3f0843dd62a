// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/events/timeline.h"
#include "model/snapshot.h"

// Phrases that the text, the diagram, the inspector and the HTML report share.
namespace lanemap {

std::string capitalised(std::string text);
std::string upperCase(std::string_view text);
/// The parts that are not empty, joined.
std::string joinPresent(std::vector<std::string> parts, std::string_view separator);
/// "24.3–24.6", or one figure where both read the same.
std::string formatRange(const std::string& low, const std::string& high);

/// "node7 (simulated)"
std::string machineTitle(const Machine& machine);
/// The same for a file that travels without its source: a machine with no name or product goes by the file that it was
/// read from.
std::string exportTitle(const Machine& machine);
/// "2 × EPYC 7742 (128 cores)", "1 TiB in 8 NUMA nodes", "8 × A100-SXM4-80GB", "10 HCAs"
std::vector<std::string> inventoryOf(const Machine& machine);
/// What a vendor asks for first: the product, its serial number, the date, and the driver. Says which are not known.
std::vector<std::string> provenanceOf(const Machine& machine);
/// Without the maker's name and trade marks: "Xeon Gold 6148".
std::string shortModel(std::string_view model);
/// The number in a GPU's name; nothing for any other node.
std::optional<int> gpuNumberOf(const Machine& machine, const NodeId& id);
/// "80 GiB"; empty if unknown.
std::string memoryText(const Node& node);
/// "200 Gb/s InfiniBand", "port down"
std::string portText(const Port& port);
/// "of x16", "of Gen4": what both ends could do, where the link runs below that. Otherwise empty.
std::string shortfallText(const Link& link);
/// "host bridge 1 – switch 1 (Gen4 x16)"
std::string describeLink(const Machine& machine, const Link& link);
/// "GPU2 (0000:47:00.0, slot 3, serial 123)": what someone needs in order to pull the right card.
std::string identifyNode(const Node& node);
/// "Xid 79, a fall off the bus, 3 times, 12 Mar 04:10"
std::string eventText(const TimelineEntry& entry);
/// "dmesg.txt:14", without the file's folder; the reader where there is no file.
std::string lineText(const Source& source);
/// "Read", "Assumed"
std::string noticeLabel(NoticeKind kind);
/// Where the finding lies: "Suspected" or "Seen on", and its links.
std::string suspectsText(const Machine& machine, const Finding& finding);

} // namespace lanemap
