// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

namespace lanemap {

namespace pci_vendor {
inline constexpr std::uint16_t amazon = 0x1d0f;
inline constexpr std::uint16_t amd = 0x1022;
inline constexpr std::uint16_t ati = 0x1002; ///< AMD's GPUs
inline constexpr std::uint16_t cray = 0x17db;
inline constexpr std::uint16_t intel = 0x8086;
inline constexpr std::uint16_t mellanox = 0x15b3;
inline constexpr std::uint16_t nvidia = 0x10de;
} // namespace pci_vendor

namespace pci_class {
inline constexpr std::uint16_t raid = 0x0104;
inline constexpr std::uint16_t nvme = 0x0108;
inline constexpr std::uint16_t ethernet = 0x0200;
inline constexpr std::uint16_t infiniBand = 0x0207;
inline constexpr std::uint16_t fabric = 0x0208;
inline constexpr std::uint16_t otherNetwork = 0x0280;
inline constexpr std::uint16_t vga = 0x0300;
inline constexpr std::uint16_t graphics3d = 0x0302;
inline constexpr std::uint16_t otherDisplay = 0x0380;
inline constexpr std::uint16_t host = 0x0600;
inline constexpr std::uint16_t bridge = 0x0604;
inline constexpr std::uint16_t otherBridge = 0x0680;
inline constexpr std::uint16_t coprocessor = 0x0b40;
inline constexpr std::uint16_t oldInfiniBand = 0x0c06;
inline constexpr std::uint16_t accelerator = 0x1200;
inline constexpr std::uint16_t unassigned = 0xff00;
} // namespace pci_class

/// What a bridge is in a PCIe tree.
enum class PortRole { Root, Upstream, Downstream };

/// One PCI function, as far as a source describes it. Every source of PCI trees yields a list of these.
struct PciFunction {
    /// The start of its node: address, model, ports, facts and source. The id is set only to a verbs name.
    Node node;
    std::optional<NodeKind> kind; ///< where the source says so outright
    std::optional<std::uint16_t> classCode;
    std::optional<std::uint16_t> vendorId;
    std::optional<std::uint16_t> deviceId;

    std::optional<std::size_t> parent; ///< the bridge above, as an index into the list
    bool onRootBus = false;
    std::optional<PortRole> role; ///< deduced from its position where unset
    std::optional<int> numa;
    std::optional<int> package;

    PcieMode mode;
    PcieMode maximum;
    std::optional<PcieMode> ceiling;  ///< the lesser of both ends' maxima, where the source gives only that
    std::optional<Rate> linkRate;     ///< where the source gives only the product of speed and width
    std::optional<Source> linkSource; ///< where that is not the node's
    ErrorCounters linkErrors;
    std::optional<bool> acsRedirect;
    std::optional<int> maxPayload;

    bool virtualFunction = false;
    std::optional<std::size_t> physicalFunction;

    bool isBridge() const { return role || classCode == pci_class::bridge; }
};

/// The kind of node that an endpoint becomes. Nothing for bridges, and for what carries no bulk data.
std::optional<NodeKind> endpointKind(const PciFunction& function);
/// Nothing unless the function is a GPU, and its maker is known or can be told from its class.
std::optional<GpuVendor> gpuVendorOf(const PciFunction& function);
/// Makes plain devices of those that only look like a GPU or an HCA: a CPU's own graphics, unless it is all that there
/// is to compute on, and the functions that manage a board's NVSwitches.
void setAsideLookalikes(std::vector<PciFunction>& functions);
/// Whether it is the second function of a ConnectX-8 or later, through which GPU data can bypass the CPU.
bool isDataDirect(const PciFunction& function);
/// Whether some function exists only under a hypervisor.
bool showsHypervisor(const std::vector<PciFunction>& functions);
/// Finds the virtual functions that the source did not mark, and the physical function of each.
void markVirtualFunctions(std::vector<PciFunction>& functions);

} // namespace lanemap
