// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/containers/member_roles.h"
#include "import/containers/streamed_log.h"

namespace lanemap {

/// Reads one file that is not packed. A bug report and a long log are streamed, and all else is read as a paste is.
/// Throws as importText() does.
Gathered readMemberText(ByteStream& stream, const std::string& name, const MemberPlace& place,
                        const std::stop_token& stop);

} // namespace lanemap
