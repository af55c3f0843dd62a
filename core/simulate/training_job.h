// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic.h"
#include "simulate/examples.h"

namespace lanemap {

/// What the counters of an example would read while it trains a model. Each step exchanges gradients, loads a batch
/// and offloads. Each phase waits for its slowest transfer, so a planted fault holds back the whole job.
/// It never waits and never ends, and does not need the simulation afterwards.
std::unique_ptr<TrafficSource> makeTrainingJob(const Simulation& simulation, Seconds interval);

} // namespace lanemap
