// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/inquiry.h"

// The HCAs that a test went through, against those that it could have taken.
namespace lanemap::rules {

/// False only if it is known to have no active port, or to lead to no network.
bool mayServeJobs(const Node& hca);
/// The test's ends that are a GPU and an HCA of this machine.
std::vector<Endpoint> gpuLegsOf(const Inquiry& inquiry, const TestCase& test);
/// A usable HCA that is so much nearer to the GPU that it would matter, or null.
const Node* nearerHca(const Inquiry& inquiry, const NodeId& gpu, const NodeId& hca);
/// A sentence that says that each GPU was given its nearest HCA. Empty if that is not so, or not known.
std::string whyAdaptersWereRight(const Inquiry& inquiry, const TestCase& test);

} // namespace lanemap::rules
