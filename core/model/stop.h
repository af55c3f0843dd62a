// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/error.h"

#include <stop_token>

namespace lanemap {

/// The user stopped work that has no partial result worth keeping.
class Stopped : public Error {
public:
    Stopped() : Error("interrupted") {}
};

inline void throwIfStopped(const std::stop_token& stop)
{
    if (stop.stop_requested())
        throw Stopped();
}

} // namespace lanemap
