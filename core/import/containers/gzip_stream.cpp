// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/gzip_stream.h"

#define ZLIB_CONST
#include <zlib.h>

#include <new>

namespace lanemap {

GzipStream::GzipStream(ByteStream& packed)
    : m_packed(packed), m_inflater(std::make_unique<z_stream>()), m_block(headSize)
{
    constexpr int withGzipHeader = 16;
    if (inflateInit2(m_inflater.get(), withGzipHeader + MAX_WBITS) != Z_OK)
        throw std::bad_alloc();
}

GzipStream::~GzipStream()
{
    inflateEnd(m_inflater.get());
}

bool GzipStream::refill()
{
    if (m_inflater->avail_in == 0) {
        const std::string_view block = m_packed.next();
        m_inflater->next_in = reinterpret_cast<const unsigned char*>(block.data());
        m_inflater->avail_in = static_cast<uInt>(block.size());
    }
    return m_inflater->avail_in > 0;
}

std::string_view GzipStream::fetch()
{
    z_stream& inflater = *m_inflater;
    inflater.next_out = m_block.data();
    inflater.avail_out = static_cast<uInt>(m_block.size());
    while (inflater.avail_out > 0 && !m_finished) {
        const bool more = refill();
        // Tapes and some mail programs pad the end with zeros.
        if (m_betweenMembers && (!more || *inflater.next_in == 0)) {
            m_finished = true;
            break;
        }
        const int status = inflate(&inflater, Z_NO_FLUSH);
        m_betweenMembers = status == Z_STREAM_END;
        if (m_betweenMembers) {
            inflateReset(&inflater);
        } else if (status != Z_OK) {
            m_damage = inflater.msg ? inflater.msg : "it stops before its end";
            m_finished = true;
        }
    }
    return {reinterpret_cast<const char*>(m_block.data()), m_block.size() - inflater.avail_out};
}

} // namespace lanemap
