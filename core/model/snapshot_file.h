// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

inline constexpr int snapshotFormatVersion = 1;

/// A fabric at its limit of ports is saved in more bytes than any other input may have.
inline constexpr Bytes snapshotLimit = mebibytes(256);

/// The snapshot file's text: what `--format json` prints.
std::string writeSnapshot(const Snapshot& snapshot);

/// Whether the text claims to be a snapshot, even a broken one.
bool looksLikeSnapshot(std::string_view text);
/// Whether its first bytes already do, as those of a file that Lanemap has written.
bool startsAsSnapshot(std::string_view text);
/// Tolerates unknown fields. Throws Error, naming the field, on a wrong value or a newer version.
Snapshot readSnapshot(std::string_view text);

} // namespace lanemap
