// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/diagnose.h"
#include "import/pastes.h"
#include "support/machines.h"

namespace lanemap::test {

inline Snapshot judgedPaste(std::string_view text)
{
    Snapshot snapshot = openPaste(text);
    diagnose(snapshot);
    return snapshot;
}

/// The fixture with one text replaced by another, diagnosed.
inline Snapshot judgedWith(const std::string& fixture, std::string_view from, std::string_view to)
{
    return judgedPaste(replaced(fixtureText(fixture), from, to));
}

/// The fixture up to and including this text.
inline std::string fixtureUpTo(const std::string& fixture, std::string_view last)
{
    const std::string text = fixtureText(fixture);
    if (!contains(text, last))
        throw std::logic_error("the fixture lacks " + std::string(last));
    return text.substr(0, text.find(last) + last.size());
}

} // namespace lanemap::test
