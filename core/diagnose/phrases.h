// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/inquiry.h"

// Wording and commands that several rules share.
namespace lanemap {

/// The first form for one thing, the second for several.
template <class List> std::string_view byNumber(const List& things, std::string_view one, std::string_view several)
{
    return things.size() == 1 ? one : several;
}

/// "half", "a quarter", "37%"
std::string shareInWords(double share);
/// "12.2 GB/s", or "0.41 to 0.82 GB/s" where they differ by more than a tenth.
std::string rateRange(const std::vector<Rate>& rates);
/// With a capital and a full stop.
std::string asSentence(std::string text);

/// "a, b, c and 5 more"
std::string firstFewOf(std::vector<std::string> names);

/// A notice of a line that may tell of a fault, as a sentence.
std::string unreadInWords(const Notice& notice);

/// "GPU2's own link", "the link above switch 1", "the root complex at host bridge 0"
std::string linkInWords(const Inquiry& inquiry, const Link& link);
/// "GPU2 is 0000:47:00.0, slot 3, serial 1652." Empty if none of these is known.
std::string identityOf(const Node& node);

/// The step that prints how both ends of these PCIe links run.
std::string linkStateCommand(const Machine& machine, const std::vector<const Link*>& links);
/// The step that runs this test.
std::string testCommand(const TestCase& test);
/// " -i 0000:47:00.0", or by number, for nvidia-smi; empty if neither is known.
std::string smiSelector(const Node& gpu);

} // namespace lanemap
