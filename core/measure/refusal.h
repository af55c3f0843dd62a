// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/error.h"
#include "model/fact_keys.h"
#include "model/measurement.h"

namespace lanemap {

/// A reason not to run a test, which says nothing of the hardware's health.
class Refusal : public Error {
public:
    Refusal(SkipCause cause, const std::string& reason) : Error(reason), m_cause(cause) {}

    SkipCause cause() const { return m_cause; }

    Measurement resultFor(const TestCase& test) const
    {
        Measurement result = resultOf(test, Status::Skipped, what());
        result.facts.set(choice::skipCause, m_cause);
        return result;
    }

private:
    SkipCause m_cause;
};

} // namespace lanemap
