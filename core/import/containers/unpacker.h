// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/containers/byte_stream.h"
#include "model/error.h"

#include <functional>

namespace lanemap {

inline constexpr Bytes unpackedLimit = mebibytes(1024);
inline constexpr std::uint64_t unpackedLineLimit = 20'000'000;
/// A compressed tar counts as one.
inline constexpr int nestingLimit = 3;
inline constexpr std::size_t memberLimit = 500'000;

/// The source as a whole is refused, whatever could be read of it.
class PastLimit : public Error {
public:
    using Error::Error;
};

/// A file, or one in an archive or folder.
struct Member {
    std::string name; ///< as Source::file has it: "report.tar.xz!report/dmesg"
    /// How much of the name is that of the nearest archive or folder, with its "!" or "/"; 0 for a lone file.
    std::size_t holderLength = 0;

    std::string_view path() const { return std::string_view(name).substr(holderLength); }
};

struct MemberVisitor {
    /// Whether to open it, or to look into it if it is an archive.
    std::function<bool(const Member&)> wants;
    /// Gets what is not packed any further. It need not read to the end.
    std::function<void(const Member&, ByteStream&)> read;
    /// The member, or the archive of that name, is cut off or cannot be read.
    std::function<void(const std::string& name, const std::string& cause)> damaged;
    /// Called with the bytes and lines unpacked so far, after each block.
    std::function<void(std::uint64_t bytes, std::uint64_t lines)> progress;
};

/// Streams the members of a source, in order, and writes nothing to disk. Packing is told by content: gzip, xz, zstd,
/// bzip2, tar and zip, one inside another. Throws PastLimit, Stopped, and Error if the source itself cannot be opened.
void unpackPath(const std::filesystem::path& path, const MemberVisitor& visitor, const std::stop_token& stop);
void unpackBytes(std::string_view bytes, const std::string& name, const MemberVisitor& visitor,
                 const std::stop_token& stop);

} // namespace lanemap
