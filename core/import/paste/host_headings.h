// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

namespace lanemap {

/// Takes out the headings under which dshbak, clush, Ansible and pssh group each host's lines, and names those lines.
void dropHostHeadings(PastedLines& lines);

/// The name in a line that a script or a person may have put above a host's output: "=== node7 ===", "Host: atlas".
std::string_view hostInHeading(std::string_view line);

} // namespace lanemap
