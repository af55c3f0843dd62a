// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/network_inquiry.h"

namespace lanemap {

/// The rule for RDMA tests between hosts: it blames adapters, hosts and cables, and gives cables their proof.
void judgeFlows(NetworkInquiry& inquiry);

/// For each host of which an adapter was to be tested and never was, a sentence that says why.
std::map<std::string, std::string> hostsLeftUntested(const Network& network);

} // namespace lanemap
