// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"
#include "report/inspector.h"

#include <vector>

// Which traffic a selection stands for.
namespace lanemap::ui {

class Selection;
class Session;

/// Lanes of one kind at one device, such as all of a GPU's NVLinks. They count as their sum.
struct LaneBundle {
    NodeId device;
    LinkKind kind = LinkKind::Pcie;
    NodeId peer; ///< the GPU at the far end, where links were chosen one by one
    std::vector<std::size_t> inward;
    std::vector<std::size_t> outward;
};

/// The lanes of the selected links or route, or else of the selected devices, or else of every GPU and HCA's port.
std::vector<LaneBundle> chosenLanes(const Machine& machine, const Selection& selection,
                                    const std::vector<LinkTraffic>& lanes);
/// "GPU0 PCIe", "GPU0 NVLink with GPU3"
std::string bundleTitle(const Machine& machine, const LaneBundle& bundle);
/// For the inspector: the selection's traffic at the moment that is shown, and the processes on its GPUs.
std::vector<Inspection> inspectTraffic(const Session& session, const Selection& selection);

} // namespace lanemap::ui
