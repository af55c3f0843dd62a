// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "discover/pci_function.h"
#include "model/snapshot.h"

#include <filesystem>

namespace lanemap {

/// Gives each verbs device in sysfs, with its ports, to its PCI function. One that has none is appended.
void addVerbsDevices(std::vector<PciFunction>& functions, const std::filesystem::path& root);
/// Adds what only libibverbs can tell: each port's MTU, and whether the driver takes dma-buf.
void queryVerbsDevices(Snapshot& snapshot);

/// The files that count a port's traffic.
struct PortCounterFiles {
    std::filesystem::path sent;
    std::filesystem::path received;
    unsigned bytesPerCount = 1;
};

std::filesystem::path hcaFolder(const std::filesystem::path& root, const NodeId& hca);
/// Nothing if the port has no counters of its own that can be read.
std::optional<PortCounterFiles> portCounterFiles(const std::filesystem::path& port);

/// Summed over the ports, with the counters of their Ethernet interfaces.
ErrorCounters hcaErrors(const std::filesystem::path& root, const NodeId& hca);
/// Sent and received, over all ports.
std::optional<Bytes> hcaTraffic(const std::filesystem::path& root, const NodeId& hca);

/// From the number that verbs, sysfs and hwloc share.
std::optional<PortState> portStateOf(int number);

} // namespace lanemap
