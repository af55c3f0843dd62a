// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/containers/byte_stream.h"

#include <memory>

struct z_stream_s;

namespace lanemap {

/// Inflates every member of a gzip file. libarchive would neither check its sums nor give the last 64 KiB before a cut,
/// which is all of a short log.
class GzipStream : public ByteStream {
public:
    explicit GzipStream(ByteStream& packed);
    ~GzipStream() override;

    bool isCut() const override { return !m_damage.empty(); }
    /// What stopped it before the end; empty if nothing did.
    const std::string& damage() const { return m_damage; }

private:
    std::string_view fetch() override;
    bool refill();

    ByteStream& m_packed;
    std::unique_ptr<z_stream_s> m_inflater;
    std::vector<unsigned char> m_block;
    std::string m_damage;
    bool m_betweenMembers = false;
    bool m_finished = false;
};

} // namespace lanemap
