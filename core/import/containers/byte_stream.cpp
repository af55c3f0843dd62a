// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/byte_stream.h"

#include "model/stop.h"
#include "model/text.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace lanemap {

std::string_view ByteStream::next()
{
    if (std::exchange(m_headUnread, false))
        return m_head;
    const std::string_view block = m_ended ? std::string_view() : fetch();
    m_ended = block.empty();
    return block;
}

std::string_view ByteStream::head()
{
    while (m_head.size() < headSize && !m_ended) {
        const std::string_view block = fetch();
        m_head += block;
        m_ended = block.empty();
    }
    m_headUnread = !m_head.empty();
    return std::string_view(m_head).substr(0, headSize);
}

std::string_view MemoryStream::fetch()
{
    const std::string_view block = m_rest.substr(0, headSize);
    m_rest.remove_prefix(block.size());
    return block;
}

FileStream::FileStream(const std::filesystem::path& path, std::stop_token stop)
    : m_name(path == "-" ? "standard input" : printable(path.string())), m_stop(std::move(stop)), m_block(headSize)
{
    // Without O_NONBLOCK, opening a FIFO waits for its writer, and nothing could end the wait.
    m_file = FileDescriptor(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!m_file || fstat(m_file.get(), &status) != 0)
        fail(errno);
    if (S_ISREG(status.st_mode))
        m_size = static_cast<std::uint64_t>(status.st_size);
}

void FileStream::fail(int error) const
{
    throw Error(fmt::format("cannot read {}: {}", m_name, errnoText(error)));
}

std::string_view FileStream::fetch()
{
    constexpr int millisecondsBetweenLooks = 100;
    while (true) {
        throwIfStopped(m_stop);
        if (pollfd wanted{m_file.get(), POLLIN, 0}; !m_size && poll(&wanted, 1, millisecondsBetweenLooks) <= 0)
            continue;
        const ssize_t count = read(m_file.get(), m_block.data(), m_block.size());
        if (count >= 0)
            return {m_block.data(), static_cast<std::size_t>(count)};
        if (errno != EINTR && errno != EAGAIN)
            fail(errno);
    }
}

std::optional<std::string_view> LineReader::next()
{
    m_carried.clear();
    std::size_t end = m_block.find('\n');
    while (end == std::string_view::npos) {
        m_carried += m_block.substr(0, longestLine - m_carried.size());
        m_block = m_stream.next();
        if (m_block.empty() && (m_carried.empty() || m_stream.isCut()))
            return std::nullopt;
        end = m_block.empty() ? 0 : m_block.find('\n');
    }
    std::string_view line = m_block.substr(0, std::min(end, longestLine - m_carried.size()));
    m_block.remove_prefix(std::min(end + 1, m_block.size()));
    if (!m_carried.empty())
        line = m_carried += line;
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    ++m_number;
    return line;
}

} // namespace lanemap
