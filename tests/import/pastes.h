// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/import.h"
#include "model/fact_keys.h"
#include "support/suite.h"

namespace lanemap::test {

std::vector<std::string> fixtureNames();
std::string fixtureText(const std::string& name);
Snapshot openFixture(const std::string& name);
Snapshot openPaste(std::string_view text);
/// The message with which the text is refused; empty if it opens.
std::string refusalOf(std::string_view text);

/// With every `from` replaced. Throws if there is none, so that a test cannot pass by changing nothing.
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// "gpu0 gpu1"
std::string idsOf(const Snapshot& snapshot, NodeKind kind);
const Node& nodeOf(const Snapshot& snapshot, const char* id);
/// "switch0 Gen1 x16, port Gen4 x16, device Gen4 x16"
std::string uplinkOf(const Snapshot& snapshot, const char* id);
/// "gpu0-gpu1 x4 gpu1-gpu2 x1"
std::string linksOf(const Snapshot& snapshot, LinkKind kind);
/// A line for each, as "h2d numa1>gpu2 24.1".
std::string resultsOf(const Snapshot& snapshot);
std::string noticesOf(const Snapshot& snapshot, NoticeKind kind);
/// A line for each device, port and sweep of an InfiniBand fabric, as "leaf1 switch 0x2c90300000a00 lid 2 port 1 ...".
std::string fabricReadingsOf(const Snapshot& snapshot);
/// All that was read, without the lines that it came from.
std::string digestOf(const Snapshot& snapshot);

} // namespace lanemap::test

/// Shows both texts whole when they differ.
#define COMPARE_TEXT(actual, expected) \
    do { \
        const std::string got{std::string_view(actual)}; \
        const std::string wanted{std::string_view(expected)}; \
        QVERIFY2(got == wanted, ("got\n" + got + "\nexpected\n" + wanted).c_str()); \
    } while (false)
