// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/unpacker.h"

#include "import/containers/gzip_stream.h"
#include "model/stop.h"
#include "model/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

enum class Packing { None, Gzip, Compressed, Tar, Zip };

Packing packingOf(std::string_view head)
{
    using namespace std::string_view_literals;
    const auto has
        = [&](std::size_t at, std::string_view mark) { return head.size() > at && head.substr(at).starts_with(mark); };
    if (has(0, "\x1f\x8b"))
        return Packing::Gzip;
    // pzstd starts with a frame that is to be skipped.
    if (has(0, "\xfd\x37zXZ\0"sv) || has(0, "\x28\xb5\x2f\xfd") || has(0, "P*M\x18")
        || (has(0, "BZh") && has(4, "1AY&SY")))
        return Packing::Compressed;
    if (has(0, "PK\x03\x04") || has(0, "PK\x05\x06"))
        return Packing::Zip;
    return has(257, "ustar\0"sv) || has(257, "ustar  \0"sv) ? Packing::Tar : Packing::None;
}

/// libarchive over a ByteStream.
class ArchiveReader {
public:
    ArchiveReader(ByteStream& packed, Packing packing) : m_packed(packed), m_archive(archive_read_new())
    {
        if (!m_archive)
            throw std::bad_alloc();
        if (packing == Packing::Compressed) {
            archive_read_support_filter_xz(get());
            archive_read_support_filter_zstd(get());
            archive_read_support_filter_bzip2(get());
            archive_read_support_format_raw(get());
            archive_read_support_format_empty(get());
        } else {
            archive_read_support_format_tar(get());
            archive_read_support_format_zip_streamable(get());
        }
        succeeded(archive_read_open(get(), this, nullptr, supply, nullptr));
    }

    /// Null at the end, and after damage that nothing can be read past.
    archive_entry* nextEntry()
    {
        archive_entry* entry = nullptr;
        return !m_broken && succeeded(archive_read_next_header(get(), &entry)) ? entry : nullptr;
    }

    std::string_view nextBlock()
    {
        const void* block = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        while (size == 0) {
            if (m_broken || !succeeded(archive_read_data_block(get(), &block, &size, &offset), true))
                return {};
        }
        return {static_cast<const char*>(block), size};
    }

    /// How many compressions it has found, one inside another.
    int layers() { return std::max(archive_filter_count(get()) - 1, 1); }
    bool isDamaged() const { return !m_damage.empty(); }
    std::string takeDamage() { return std::exchange(m_damage, {}); }

private:
    archive* get() { return m_archive.get(); }

    /// No exception may pass through libarchive, so it waits until the call has returned.
    static la_ssize_t supply(archive*, void* self, const void** buffer)
    {
        auto& reader = *static_cast<ArchiveReader*>(self);
        try {
            const std::string_view block = reader.m_packed.next();
            *buffer = block.data();
            return static_cast<la_ssize_t>(block.size());
        } catch (...) {
            reader.m_thrown = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }

    /// A warning about a header is one about its name's character set; about data, it is a wrong checksum.
    bool succeeded(int status, bool ofData = false)
    {
        if (m_thrown)
            std::rethrow_exception(m_thrown);
        if (status == ARCHIVE_OK || (status == ARCHIVE_WARN && !ofData))
            return true;
        if (status != ARCHIVE_EOF) {
            const char* cause = archive_error_string(get());
            m_damage = cause ? printable(trim(cause)) : "it stops before its end";
            m_broken = status == ARCHIVE_FATAL || !ofData;
        }
        return false;
    }

    struct Closer {
        void operator()(archive* open) const { archive_read_free(open); }
    };

    ByteStream& m_packed;
    std::unique_ptr<archive, Closer> m_archive;
    std::exception_ptr m_thrown;
    std::string m_damage;
    bool m_broken = false;
};

class EntryStream : public ByteStream {
public:
    EntryStream(ArchiveReader& reader, archive_entry* entry) : m_reader(reader)
    {
        if (archive_entry_size_is_set(entry) != 0 && archive_entry_sparse_count(entry) == 0)
            m_size = static_cast<std::uint64_t>(archive_entry_size(entry));
    }
    std::optional<std::uint64_t> size() const override { return m_size; }
    bool isCut() const override { return m_reader.isDamaged(); }

private:
    std::string_view fetch() override { return m_reader.nextBlock(); }

    ArchiveReader& m_reader;
    std::optional<std::uint64_t> m_size;
};

/// Passes a stream on, and shows each block to someone.
class WatchedStream : public ByteStream {
public:
    WatchedStream(ByteStream& inner, std::function<void(std::string_view)> watch)
        : m_inner(inner), m_watch(std::move(watch))
    {
    }
    std::optional<std::uint64_t> size() const override { return m_inner.size(); }
    bool isCut() const override { return m_inner.isCut(); }
    void drain()
    {
        while (!next().empty()) {
        }
    }

private:
    std::string_view fetch() override
    {
        const std::string_view block = m_inner.next();
        m_watch(block);
        return block;
    }

    ByteStream& m_inner;
    std::function<void(std::string_view)> m_watch;
};

class Unpacker {
public:
    Unpacker(std::string name, const MemberVisitor& visitor, std::stop_token stop)
        : m_name(std::move(name)), m_visitor(visitor), m_stop(std::move(stop))
    {
    }

    /// `compressed` tells that the stream comes straight out of a compression, which a tar adds no depth to.
    void open(const Member& member, ByteStream& stream, int depth, bool compressed = false)
    {
        if (stream.size() > unpackedLimit.count)
            refuseSize();
        const Packing packing = packingOf(stream.head());
        if (packing == Packing::None) {
            WatchedStream text(stream, [this](std::string_view block) { chargeText(block); });
            m_visitor.read(member, text);
            // What is inside something packed is unpacked either way, and only its end shows whether it is whole.
            if (depth > 0)
                text.drain();
            return;
        }
        depth += packing == Packing::Tar && compressed ? 0 : 1;
        requireDepth(depth);
        WatchedStream packed(stream, [this](std::string_view block) { chargePacked(block.size()); });
        if (packing == Packing::Gzip) {
            GzipStream inflated(packed);
            open(member, inflated, depth, true);
            reportDamage(member.name, inflated.damage(), stream);
        } else {
            openArchive(member, packed, packing, depth);
        }
        packed.drain();
    }

    void openFolder(const std::filesystem::path& folder, std::size_t holderLength)
    {
        std::error_code error;
        std::vector<std::filesystem::directory_entry> entries;
        for (std::filesystem::directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
            countMember();
            entries.push_back(*at);
        }
        if (error)
            m_visitor.damaged(printable(folder.string()), error.message());
        std::ranges::sort(entries, naturalLess,
                          [](const auto& entry) { return std::string_view(entry.path().native()); });
        for (const auto& entry : entries) {
            const bool isFolder = entry.is_directory(error);
            const Member member{printable(entry.path().string()) + (isFolder ? "/" : ""), holderLength};
            // A link to a folder could lead in a circle.
            if ((isFolder && entry.is_symlink(error)) || !m_visitor.wants(member))
                continue;
            if (isFolder)
                openFolder(entry.path(), holderLength);
            else if (entry.is_regular_file(error))
                openFile(member, entry.path());
            else
                m_visitor.damaged(member.name, error ? error.message() : "it is not a regular file");
        }
    }

private:
    void openFile(const Member& member, const std::filesystem::path& path)
    {
        std::optional<FileStream> file;
        try {
            file.emplace(path, m_stop);
        } catch (const Error&) {
            m_visitor.damaged(member.name, "it cannot be opened");
            return;
        }
        // A core dump beside the logs must not cost the whole folder.
        if (file->size() > unpackedLimit.count)
            m_visitor.damaged(member.name, fmt::format("it is larger than the limit of {}", toString(unpackedLimit)));
        else
            open(member, *file, 0);
    }

    void openArchive(const Member& member, ByteStream& packed, Packing packing, int depth)
    {
        ArchiveReader reader(packed, packing);
        while (archive_entry* entry = reader.nextEntry()) {
            EntryStream stream(reader, entry);
            if (packing == Packing::Compressed) {
                requireDepth(depth + reader.layers() - 1);
                open(member, stream, depth + reader.layers() - 1, true);
                break;
            }
            countMember();
            const char* spelt = archive_entry_pathname(entry);
            std::string_view path = spelt ? spelt : "(unnamed)";
            while (path.starts_with("./") || path.starts_with('/'))
                path.remove_prefix(path.find('/') + 1);
            const Member inner{member.name + '!' + printable(path), member.name.size() + 1};
            const bool regular = archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry);
            if (regular && m_visitor.wants(inner))
                open(inner, stream, depth);
            else
                WatchedStream(stream, [this](std::string_view block) { chargeBytes(block.size()); }).drain();
            reportDamage(inner.name, reader.takeDamage(), packed);
        }
        reportDamage(member.name, reader.takeDamage(), packed);
    }

    /// A cut in the outermost file is the cause of those inside it.
    void reportDamage(const std::string& name, const std::string& cause, const ByteStream& outer)
    {
        if (!cause.empty() && !outer.isCut())
            m_visitor.damaged(name, cause);
    }

    void countMember()
    {
        throwIfStopped(m_stop);
        if (++m_members > memberLimit)
            throw PastLimit(fmt::format("{}: it holds more than the limit of {} files", m_name, memberLimit));
    }

    void requireDepth(int depth) const
    {
        if (depth > nestingLimit)
            throw PastLimit(
                fmt::format("{}: its archives are nested deeper than the limit of {}", m_name, nestingLimit));
    }

    [[noreturn]] void refuseSize() const
    {
        throw PastLimit(
            fmt::format("{}: what it holds is larger than the limit of {}", m_name, toString(unpackedLimit)));
    }

    /// Padding and headers unpack to nothing, but take time. Each layer may be as large as the limit.
    void chargePacked(std::size_t count)
    {
        throwIfStopped(m_stop);
        m_packedBytes += count;
        if (m_packedBytes > 2 * unpackedLimit.count)
            refuseSize();
    }

    void chargeBytes(std::size_t count)
    {
        throwIfStopped(m_stop);
        m_bytes += count;
        if (m_bytes > unpackedLimit.count)
            refuseSize();
        m_visitor.progress(m_bytes, m_lines);
    }

    void chargeText(std::string_view block)
    {
        for (std::size_t at = block.find('\n'); at != std::string_view::npos; at = block.find('\n', at + 1))
            ++m_lines;
        if (m_lines > unpackedLineLimit)
            throw PastLimit(fmt::format("{}: it has more than the limit of {} lines", m_name, unpackedLineLimit));
        chargeBytes(block.size());
    }

    std::string m_name;
    const MemberVisitor& m_visitor;
    std::stop_token m_stop;
    std::uint64_t m_bytes = 0;
    std::uint64_t m_packedBytes = 0;
    std::uint64_t m_lines = 0;
    std::size_t m_members = 0;
};

} // namespace

void unpackPath(const std::filesystem::path& path, const MemberVisitor& visitor, const std::stop_token& stop)
{
    const std::string name = path == "-" ? "standard input" : printable(path.string());
    Unpacker unpacker(name, visitor, stop);
    if (std::error_code missing; path != "-" && std::filesystem::is_directory(path, missing)) {
        unpacker.openFolder(path, name.size() + (name.ends_with('/') ? 0 : 1));
        return;
    }
    FileStream file(path, stop);
    unpacker.open({name}, file, 0);
}

void unpackBytes(std::string_view bytes, const std::string& name, const MemberVisitor& visitor,
                 const std::stop_token& stop)
{
    MemoryStream stream(bytes);
    Unpacker(printable(name), visitor, stop).open({printable(name)}, stream, 0);
}

} // namespace lanemap
