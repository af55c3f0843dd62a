// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/phrases.h"

// Each rule reads the inquiry and adds to it. diagnose.cpp has their order.
namespace lanemap::rules {

// outcomes.cpp
void notices(Inquiry& inquiry);
void skippedTests(Inquiry& inquiry);
void failedTests(Inquiry& inquiry);

// devices.cpp, kernel_events.cpp
void lostGpus(Inquiry& inquiry);
void deviceCounts(Inquiry& inquiry);
void kernelEvents(Inquiry& inquiry);

// gpu_health.cpp
void gpuHealth(Inquiry& inquiry);

// pcie_links.cpp
void pcieLinks(Inquiry& inquiry);
void sharedUplinks(Inquiry& inquiry);

// nvlinks.cpp, xgmi_links.cpp
void nvlinks(Inquiry& inquiry);
void cubeMesh(Inquiry& inquiry);
void fabricManager(Inquiry& inquiry);
void xgmiLinks(Inquiry& inquiry);
void unreportedXgmiRate(Inquiry& inquiry);

// peer_paths.cpp
void acsRedirect(Inquiry& inquiry);
void iommu(Inquiry& inquiry);
void peerAccess(Inquiry& inquiry);
void peerAgainstHost(Inquiry& inquiry);
void peerRoutes(Inquiry& inquiry);

// adapters.cpp
void distantAdapters(Inquiry& inquiry);
void farPairs(Inquiry& inquiry);
void ports(Inquiry& inquiry);
void portsAgainstSlots(Inquiry& inquiry);

// rdma_stack.cpp, rdma_failures.cpp
void gpuDirect(Inquiry& inquiry);
void memlock(Inquiry& inquiry);
void rdmaFailures(Inquiry& inquiry);
/// Whether rdmaFailures() or memlock() explains this failed test.
bool isRdmaFailure(const Measurement& measurement);

// lone_runs.cpp
void loneHostCopies(Inquiry& inquiry);
void loneNetworkRates(Inquiry& inquiry);

// baseline.cpp
void baseline(Inquiry& inquiry);

// error_counters.cpp
void standingErrors(Inquiry& inquiry);
void grownErrors(Inquiry& inquiry);
void watchedErrors(Inquiry& inquiry);

// watched_devices.cpp, watched_traffic.cpp
void watchedDevices(Inquiry& inquiry);
void watchedTraffic(Inquiry& inquiry);

// disagreements.cpp
void disputedStates(Inquiry& inquiry);
void unevenRuns(Inquiry& inquiry);
/// Adds to the earlier alarms the setting in which their run differs from the others.
void runSettings(Inquiry& inquiry);

// implausible.cpp
void impossibleRates(Inquiry& inquiry);
void crawlingPeers(Inquiry& inquiry);
void unevenDirections(Inquiry& inquiry);
void unreadComplaints(Inquiry& inquiry);

// sweeps.cpp, collectives.cpp, shared_load.cpp
void sweeps(Inquiry& inquiry);
void collectives(Inquiry& inquiry);
void slowTogether(Inquiry& inquiry);
void hostMemory(Inquiry& inquiry);

} // namespace lanemap::rules
