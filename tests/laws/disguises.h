// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace lanemap::test {

enum class DisguiseKind {
    Wrapper, ///< leaves every line whole
    Breaks,  ///< breaks long lines
    Marks,   ///< types into the lines that differ from the healthy text
};

/// One thing that happens to a tool's output on its way.
struct Disguise {
    std::string name;
    DisguiseKind kind = DisguiseKind::Wrapper;
    std::function<std::string(const std::string& text, const std::string& healthy)> apply;
};

std::vector<Disguise> allDisguises();

std::vector<std::string> linesOfText(const std::string& text);
/// With the prefix before every line.
std::string prefixed(const std::string& text, const std::string& prefix);
/// A line of each in turn, as a parallel shell prints them.
std::string interleaved(const std::vector<std::string>& texts);

} // namespace lanemap::test
