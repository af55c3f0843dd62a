// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hardware/catalogue.h"
#include "hardware/expected_rate.h"

namespace lanemap {

/// What a copy between two GPUs of this model should reach through a rack's switches, which use all their NVLinks.
/// Nothing for a model that has none.
std::optional<Expectation> expectedDomainRate(const DeviceModel& model, const TestCase& test);

} // namespace lanemap
