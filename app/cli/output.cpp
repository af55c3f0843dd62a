// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/output.h"

#include "cli/terminal.h"
#include "model/error.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "report/anonymize.h"
#include "report/export/export.h"
#include "report/fleet/prometheus.h"

#include <fmt/format.h>

#include <unistd.h>

namespace lanemap::cli {
namespace {

std::string render(const Snapshot& snapshot, std::string_view format, const OutputFlags::TextWriter& text,
                   const TextStyle& style)
{
    if (format == "json")
        return writeSnapshot(snapshot);
    if (format == "csv")
        return measurementsCsv(snapshot);
    if (format == "prometheus")
        return prometheusText(snapshot);
    if (format == "line")
        return fmt::format("{}: {}\n", nameOf(snapshot.verdict), printable(snapshot.headline));
    return text(snapshot, style);
}

} // namespace

std::string extensionOf(const std::filesystem::path& file)
{
    const std::string extension = toLower(file.extension().string());
    return extension.empty() ? extension : extension.substr(1);
}

void requireWritable(const std::filesystem::path& file)
{
    std::error_code unknown;
    const bool exists = std::filesystem::exists(file, unknown);
    const std::filesystem::path needed = exists ? file : file.has_parent_path() ? file.parent_path() : ".";
    const int error = std::filesystem::is_directory(file, unknown) ? EISDIR
        : access(needed.c_str(), W_OK) == 0                        ? 0
                                                                   : errno;
    if (error != 0)
        throw Error(fmt::format("cannot write {}: {}", file.string(), errnoText(error)));
}

void refuseToReplace(const std::vector<std::string>& sources, const std::filesystem::path& file, bool bySnapshot)
{
    for (const std::string& source : sources) {
        std::error_code unknown;
        if (!std::filesystem::is_regular_file(file, unknown) || !std::filesystem::equivalent(source, file, unknown))
            continue;
        if (!bySnapshot || !looksLikeSnapshot(tryReadFile(file).value_or("")))
            throw Error(fmt::format("-o would replace the source {} by something else; choose another name", source));
    }
}

void OutputFlags::spare(const std::vector<std::string>& sources) const
{
    const bool plain = extensionOf(m_file) == "txt";
    const bool bySnapshot = isExportable(m_file) && !plain ? extensionOf(m_file) == "json"
                                                           : (m_format.empty() && !plain) || m_format == "json";
    refuseToReplace(sources, m_file, bySnapshot);
}

void OutputFlags::declareFormat(Arguments& arguments, const std::vector<std::string>& formats)
{
    arguments.group("Output");
    arguments.choice("--format", formats, m_format, "What to print");
    arguments.flag("-v,--verbose", m_verbose, "Every note with its evidence, every matrix, every device");
    arguments.choice("--color", {"auto", "always", "never"}, m_colour, "Colour in the text");
}

void OutputFlags::declareSaving(Arguments& arguments)
{
    const auto setFile = [this](const std::string& file) {
        m_file = file == "-" ? "" : file;
        if (!m_file.empty())
            requireWritable(m_file);
    };
    arguments.option("-o,--output", "FILE", setFile,
                     "Also save: a snapshot, or by extension anything that export writes");
    arguments.flag("--anonymize", m_anonymize, "Leave out host names, serial numbers, UUIDs and GUIDs");
}

TextStyle OutputFlags::style() const
{
    TextStyle style = terminalStyle();
    style.colour = m_colour == "auto" ? style.colour : m_colour == "always";
    style.verbose = m_verbose;
    return style;
}

void OutputFlags::emit(Snapshot snapshot, const TextWriter& text) const
{
    if (m_anonymize)
        anonymize(snapshot);
    // Whichever of the two fails, the other still holds the results.
    std::exception_ptr failure;
    try {
        const bool plain = extensionOf(m_file) == "txt";
        if (isExportable(m_file) && !plain)
            exportSnapshot(snapshot, m_file, {});
        else if (!m_file.empty())
            writeFileAtomically(
                m_file, render(snapshot, m_format.empty() && !plain ? "json" : format(), text, {.verbose = m_verbose}));
    } catch (const Error&) {
        failure = std::current_exception();
    }
    print(render(snapshot, format(), text, style()));
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace lanemap::cli
