// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "events/boots.h"

#include <string>
#include <string_view>

namespace lanemap {

enum class MemberRole {
    Unknown,  ///< its content decides, and it is named if nothing in it is recognised
    Output,   ///< of a tool that Lanemap reads, in a sosreport; it may well be empty
    Log,      ///< the system's log, in which most lines are of no concern
    HostName, ///< of the machine that the files beside it are about
    Ignored,
};

/// What a path in an archive or folder says of its file.
struct MemberPlace {
    MemberRole role = MemberRole::Unknown;
    std::size_t folderLength = 0; ///< how much of the path is the folder that holds one machine's files
    std::string command;          ///< that a sosreport's file is named after
    LogSpan span = LogSpan::Unknown;
};

/// A path that ends in "/" is a folder's, and is Ignored if nothing below it can be of use.
MemberPlace placeOfMember(std::string_view path);

} // namespace lanemap
