// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/error.h"
#include "model/snapshot.h"

#include <stop_token>

namespace lanemap {

/// The text is in no known format, and complains of nothing.
class NothingRecognised : public Error {
public:
    using Error::Error;
};

/// Reads a file or a paste in any known format, several together, or a saved snapshot. `name` is only for messages.
/// Text about several hosts gives a cluster. The result is canonicalised but not diagnosed.
/// Throws Error with the line and the cause, and Stopped.
Snapshot importText(std::string_view bytes, const std::string& name, std::stop_token stop = {});

/// For text that was taken out of a larger file or an archive.
struct ImportOptions {
    int firstLine = 0; ///< how many lines of the file come before it
    std::string host;  ///< whose text it is, where it does not say
    std::stop_token stop;
};

Snapshot importText(std::string_view bytes, const std::string& name, const ImportOptions& options);

/// Unites sources, of which there must be one at least, in time that grows with their number. Those that name no host,
/// or the same one, are one machine; others make a cluster. The more exact fact wins, and contradictions become
/// notices. Of two readings of health the worse is kept unless the better is known to be later, and a Dispute has both.
/// The first source's machine comes first and keeps its policy, and a live one its ids.
Snapshot mergeAll(std::vector<Snapshot> sources, std::stop_token stop = {});

/// As mergeAll(), and the snapshot keeps its origin too. A failure leaves it as it was.
void mergeInto(Snapshot& snapshot, Snapshot other);

} // namespace lanemap
