// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

namespace lanemap {

/// Replaces JSON that keeps a program's output, as Ansible, Docker, the journal and notebooks write it, by the lines of
/// that output. A tool's own JSON can look alike, so this is a guess. Says whether it found any.
bool unpackJsonStrings(PastedLines& lines, LineStore& store);

} // namespace lanemap
