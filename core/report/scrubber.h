// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_codec.h"

#include <functional>
#include <map>
#include <set>
#include <string>

namespace lanemap {

/// A UUID, a GUID, or a MAC or IP address, which a foreign tool's message may hold. PCI addresses are none of these.
bool looksLikeAddress(std::string_view word);

/// Replaces secrets wherever they stand in a text, and removes what looks like a further one.
class Scrubber {
public:
    /// The first replacement of a secret stays.
    void learn(const std::string& secret, std::string replacement);
    /// Learns every "file" of the document.
    void learnFiles(const Json& json);

    void scrub(Json& json, std::string_view key = {}) const;
    std::string scrubbed(std::string_view text, bool addresses) const;

private:
    using Secrets = std::map<std::string, std::string, std::less<>>;
    const Secrets::value_type* secretAtStartOf(std::string_view text) const;

    Secrets m_secrets;
    std::set<std::size_t, std::greater<>> m_lengths;
};

} // namespace lanemap
