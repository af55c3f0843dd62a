// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/excerpt.h"

#include "import/containers/unpacker.h"
#include "import/encoding.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

SourceExcerpt excerptOfLines(ByteStream& stream, const Source& source, int linesAround)
{
    SourceExcerpt excerpt{.firstLine = std::max(source.line - linesAround, 1)};
    LineReader lines(stream);
    while (const auto line = lines.next()) {
        excerpt.more = lines.number() - linesAround > std::max(source.line, 1);
        if (excerpt.more)
            break;
        if (lines.number() < excerpt.firstLine)
            continue;
        constexpr std::size_t tabStop = 8;
        std::string& shown = excerpt.lines.emplace_back();
        const std::string visible = visibleText(*line);
        for (const std::string_view piece : split(visible, '\t')) {
            shown.append(piece.data() == visible.data() ? 0 : tabStop - shown.size() % tabStop, ' ');
            shown += printable(piece);
        }
    }
    return excerpt;
}

SourceExcerpt excerptOfText(ByteStream& stream, const Source& source, int linesAround)
{
    if (const std::string_view head = stream.head(); !head.starts_with("\xff\xfe") && !head.starts_with("\xfe\xff"))
        return excerptOfLines(stream, source, linesAround);
    std::string wide;
    for (std::string_view block = stream.next(); !block.empty() && wide.size() <= inputLimit.count;
         block = stream.next())
        wide += block;
    const std::string text = decodeText(wide);
    MemoryStream narrow(text);
    return excerptOfLines(narrow, source, linesAround);
}

template <class Unpack> SourceExcerpt findExcerpt(const Source& source, int linesAround, Unpack unpack)
{
    std::optional<SourceExcerpt> found;
    unpack(MemberVisitor{
        .wants = [&](const Member& member) { return !found && (source.file + '!').starts_with(member.name + '!'); },
        .read =
            [&](const Member& member, ByteStream& stream) {
                if (member.name == source.file)
                    found = excerptOfText(stream, source, linesAround);
            },
        .damaged = [](const std::string&, const std::string&) {},
        .progress = [](std::uint64_t, std::uint64_t) {}});
    if (!found)
        throw Error(fmt::format("cannot find {}", source.file));
    return std::move(*found);
}

} // namespace

SourceExcerpt readExcerpt(const Source& source, int linesAround, const std::stop_token& stop)
{
    // A file's own name may have a "!" too.
    for (std::size_t end = source.file.find('!');; end = source.file.find('!', end + 1)) {
        const std::filesystem::path path = source.file.substr(0, end);
        if (std::error_code missing; path != "-" && is_regular_file(path, missing))
            return findExcerpt(source, linesAround,
                               [&](const MemberVisitor& visitor) { unpackPath(path, visitor, stop); });
        if (end == std::string::npos)
            throw Error(fmt::format("cannot find {}", source.file));
    }
}

SourceExcerpt readExcerpt(std::string_view bytes, const std::string& name, const Source& source, int linesAround,
                          const std::stop_token& stop)
{
    return findExcerpt(source, linesAround,
                       [&](const MemberVisitor& visitor) { unpackBytes(bytes, name, visitor, stop); });
}

} // namespace lanemap
