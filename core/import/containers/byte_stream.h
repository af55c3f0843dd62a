// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/files.h"

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// Bytes that can be read once, a block at a time.
class ByteStream {
public:
    ByteStream() = default;
    ByteStream(const ByteStream&) = delete;
    ByteStream& operator=(const ByteStream&) = delete;
    virtual ~ByteStream() = default;

    /// The next block, which stays valid until the next call; empty at the end.
    std::string_view next();
    /// The first headSize bytes or all that there are, without using them up. It must come before next().
    std::string_view head();
    /// The size, where that is known beforehand.
    virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
    /// Whether it has ended before its true end.
    virtual bool isCut() const { return false; }

    static constexpr std::size_t headSize = std::size_t{64} * 1024;

protected:
    virtual std::string_view fetch() = 0;

private:
    std::string m_head;
    bool m_headUnread = false;
    bool m_ended = false;
};

class MemoryStream : public ByteStream {
public:
    explicit MemoryStream(std::string_view bytes) : m_rest(bytes), m_size(bytes.size()) {}
    std::optional<std::uint64_t> size() const override { return m_size; }

private:
    std::string_view fetch() override;

    std::string_view m_rest;
    std::uint64_t m_size;
};

/// A file, a pipe, or standard input for "-". It throws Stopped even while it waits for a pipe, and Error.
class FileStream : public ByteStream {
public:
    FileStream(const std::filesystem::path& path, std::stop_token stop);
    std::optional<std::uint64_t> size() const override { return m_size; }

private:
    std::string_view fetch() override;
    [[noreturn]] void fail(int error) const;

    std::string m_name;
    FileDescriptor m_file;
    std::stop_token m_stop;
    std::optional<std::uint64_t> m_size;
    std::vector<char> m_block;
};

/// Cuts a stream into lines, without their ends.
class LineReader {
public:
    explicit LineReader(ByteStream& stream) : m_stream(stream) {}

    /// It stays valid until the next call. A line past longestLine is cut short; the last of a cut stream is dropped.
    std::optional<std::string_view> next();
    /// Of the line that was given last, from 1.
    int number() const { return m_number; }

    static constexpr std::size_t longestLine = std::size_t{64} * 1024;

private:
    ByteStream& m_stream;
    std::string_view m_block;
    std::string m_carried;
    int m_number = 0;
};

} // namespace lanemap
