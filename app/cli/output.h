// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cli/command.h"
#include "report/text/text_report.h"

#include <filesystem>

namespace lanemap::cli {

/// "json" for "Node7.JSON"
std::string extensionOf(const std::filesystem::path& file);
/// Throws Error now for a file that could not be written later, when measurements would be lost.
void requireWritable(const std::filesystem::path& file);

/// Throws Error if writing the file would replace one of the sources, unless a snapshot replaces a snapshot.
void refuseToReplace(const std::vector<std::string>& sources, const std::filesystem::path& file, bool bySnapshot);

/// What a picture or a table shows.
struct View {
    std::string plot; ///< empty for the diagram
    bool dark = false;
    std::string route; ///< "numa0,gpu2"; empty for none
};

/// Whether the file's extension is one that exportSnapshot() knows.
bool isExportable(const std::filesystem::path& file);
/// Writes the file in the format that its extension names. Throws Error.
void exportSnapshot(const Snapshot& snapshot, const std::filesystem::path& file, const View& view);

/// The flags that say how a result is printed and where it is saved.
class OutputFlags {
public:
    using TextWriter = std::function<std::string(const Snapshot&, const TextStyle&)>;

    /// The first format is the default.
    void declareFormat(Arguments& arguments, const std::vector<std::string>& formats);
    /// Adds -o and --anonymize.
    void declareSaving(Arguments& arguments);

    /// Throws Error if -o would destroy one of these.
    void spare(const std::vector<std::string>& sources) const;

    std::string format() const { return m_format.empty() ? "text" : m_format; }
    TextStyle style() const;
    /// Prints the snapshot, and saves it if asked.
    void emit(Snapshot snapshot, const TextWriter& text) const;

private:
    std::string m_format;
    std::string m_colour = "auto";
    std::string m_file;
    bool m_verbose = false;
    bool m_anonymize = false;
};

} // namespace lanemap::cli
