// SPDX-License-Identifier: GPL-3.0-or-later
#include "logs/logs.h"

#include "diagnose/diagnose.h"
#include "import/containers/bundle.h"
#include "model/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <memory>

namespace lanemap::test {

std::string logFixture(const std::string& name)
{
    return readFile(sourceDirectory() / "tests/logs/fixtures" / name);
}

Snapshot judgeBytes(const std::string& bytes, const std::string& name)
{
    Snapshot snapshot = importBytes(bytes, name);
    diagnose(snapshot);
    return snapshot;
}

std::string withText(std::string text, std::string_view from, std::string_view to)
{
    const std::size_t at = text.find(from);
    if (at == std::string::npos)
        throw Error(fmt::format("the text has no '{}'", from));
    return text.replace(at, from.size(), to);
}

std::string xidLine(int code, std::string_view rest, std::string_view bus)
{
    return fmt::format("[ 5000.000000] NVRM: Xid (PCI:0000:{}:00): {}, {}\n", bus, code, rest);
}

std::string compressed(Packer packer, const std::string& bytes)
{
    return archived(packer, {{"", bytes}});
}

std::string archived(Packer packer, const PackedFiles& files)
{
    std::string bytes;
    const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
    const auto compress = [&](int filter) {
        archive_write_set_format_raw(writer.get());
        archive_write_add_filter(writer.get(), filter);
        archive_write_set_filter_option(writer.get(), nullptr, "compression-level", "1");
    };
    switch (packer) {
    case Packer::Gzip:
        compress(ARCHIVE_FILTER_GZIP);
        break;
    case Packer::Xz:
        compress(ARCHIVE_FILTER_XZ);
        break;
    case Packer::Zstd:
        compress(ARCHIVE_FILTER_ZSTD);
        break;
    case Packer::Bzip2:
        compress(ARCHIVE_FILTER_BZIP2);
        break;
    case Packer::Tar:
        archive_write_set_format_pax_restricted(writer.get());
        break;
    case Packer::Zip:
        archive_write_set_format_zip(writer.get());
        break;
    }
    const auto append = [](archive*, void* into, const void* block, std::size_t size) {
        static_cast<std::string*>(into)->append(static_cast<const char*>(block), size);
        return static_cast<la_ssize_t>(size);
    };
    archive_write_set_bytes_in_last_block(writer.get(), 1);
    archive_write_open(writer.get(), &bytes, nullptr, append, nullptr);
    for (const auto& [name, content] : files) {
        const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
        archive_entry_set_pathname(entry.get(), name.c_str());
        archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
        archive_entry_set_size(entry.get(), std::ssize(content));
        archive_write_header(writer.get(), entry.get());
        archive_write_data(writer.get(), content.data(), content.size());
    }
    if (archive_write_close(writer.get()) != ARCHIVE_OK)
        throw Error(archive_error_string(writer.get()));
    return bytes;
}

} // namespace lanemap::test
