// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/excerpt.h"

#include "import/containers/byte_stream.h"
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

} // namespace

SourceExcerpt readExcerpt(const Source& source, int linesAround, const std::stop_token& stop)
{
    FileStream file(source.file, stop);
    return excerptOfText(file, source, linesAround);
}

SourceExcerpt readExcerpt(std::string_view bytes, const std::string&, const Source& source, int linesAround,
                          const std::stop_token&)
{
    MemoryStream paste(bytes);
    return excerptOfText(paste, source, linesAround);
}

} // namespace lanemap
