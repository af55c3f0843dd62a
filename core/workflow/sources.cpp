// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/sources.h"

#include "discover/discover.h"
#include "import/containers/bundle.h"
#include "import/containers/byte_stream.h"
#include "probe/target.h"
#include "watch/recording.h"

namespace lanemap {
namespace {

bool isCopyOfSysfs(const std::filesystem::path& folder)
{
    std::error_code missing;
    // People also name the copy of sys/ itself. A sosreport has a part of one, and better sources beside it.
    const bool isSys = absolute(folder / "", missing).lexically_normal().parent_path().filename() == "sys";
    return is_directory(folder, missing) && (isSys || exists(folder / "sys", missing))
        && !exists(folder / "sos_commands", missing);
}

} // namespace

std::optional<std::string> exampleNameOf(std::string_view source)
{
    constexpr std::string_view prefix = "example:";
    return source.starts_with(prefix) ? std::optional(std::string(source.substr(prefix.size()))) : std::nullopt;
}

bool isMeasurableSource(std::string_view source)
{
    return exampleNameOf(source) || parseProbeTarget(source);
}

bool isFabricSource(std::string_view source)
{
    return parseFabricTarget(source).has_value();
}

bool isRecordingFile(const std::string& source)
{
    std::error_code missing;
    return source != "-" && std::filesystem::is_regular_file(source, missing)
        && startsAsRecording(FileStream(source, {}).head());
}

Snapshot readRecordedSource(const std::string& source, const std::stop_token& stop)
{
    return source != "-" && isCopyOfSysfs(source) ? discoverFolder(source) : importPath(source, stop);
}

} // namespace lanemap
