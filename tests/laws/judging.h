// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/diagnose.h"
#include "import/pastes.h"
#include "model/cluster.h"

#include <algorithm>
#include <cstdio>
#include <random>

namespace lanemap::test {

inline constexpr unsigned lawSeed = 20261226;

inline Snapshot judged(Snapshot snapshot)
{
    diagnose(snapshot);
    return snapshot;
}

/// Text that is refused has no verdict, which is as good as an unknown one.
inline Snapshot judgedText(std::string_view text)
{
    Snapshot snapshot;
    const std::string refusal = errorOf([&] { snapshot = judged(openPaste(text)); });
    if (!refusal.empty())
        snapshot.headline = refusal.substr(0, 100);
    return snapshot;
}

inline bool raisesAlarm(const Snapshot& snapshot)
{
    return std::ranges::any_of(allFindings(snapshot), isAlarm);
}

/// A line for a list of failures.
inline std::string reportOn(const std::string& what, const Snapshot& snapshot)
{
    return what + ": " + std::string(nameOf(snapshot.verdict)) + ", " + snapshot.headline + "\n";
}

} // namespace lanemap::test

/// Prints the whole list, which a failure's own message would cut short.
#define VERIFY_NO_FAILURES(list) \
    do { \
        std::fputs((list).c_str(), stdout); \
        QVERIFY((list).empty()); \
    } while (false)
