// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the libraries under InfiniBand's tools print on standard error.
namespace lanemap {

/// A query that got no answer.
struct Silence {
    std::vector<int> route;  ///< the port by which it left each device, where it went by a directed route
    std::optional<int> port; ///< the one at the route's end that it asked about
    std::optional<int> lid;
    std::string name;
    bool ofNewDevice = false; ///< it asked who is at the far end of the route's last port
};

struct MadMessage {
    enum class Kind { Harmless, Unanswered, Other };
    Kind kind = Kind::Other;
    Silence silence{};
};

/// Nothing if the line is no such message.
std::optional<MadMessage> parseMadMessage(std::string_view text);

/// Each once: "node3 mlx5_0 port 1", "LID 14", "the device at directed route 0,1,8".
std::vector<std::string> addressesOf(const std::vector<Silence>& silences);

} // namespace lanemap
