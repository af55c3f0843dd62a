// SPDX-License-Identifier: GPL-3.0-or-later
// A libFuzzer target for the reader that $LANEMAP_FUZZ_READER names, or where that is unset for the whole pipeline,
// archives and disguises included.
#include "import/containers/bundle.h"
#include "import/import.h"
#include "import/reader.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "watch/recording.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>

namespace {

using namespace lanemap;

const Reader* chosenReader()
{
    const auto name = environmentValue("LANEMAP_FUZZ_READER");
    if (!name || name == recordingReader)
        return nullptr;
    const auto found = std::ranges::find(allReaders(), *name, &Reader::name);
    if (found != allReaders().end())
        return &*found;
    for (const Reader& reader : allReaders())
        std::cout << reader.name << '\n' << std::flush;
    std::cout << recordingReader << '\n' << std::flush;
    std::_Exit(2);
}

bool recognises(const Reader& reader, std::string_view bytes)
{
    try {
        Document document(bytes, "input");
        const std::vector<bool> before = document.claims();
        return !reader.read(document).empty() || document.claims() != before;
    } catch (const Error&) {
    } catch (const nlohmann::json::exception&) {
    }
    return false;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    static const Reader* const reader = chosenReader();
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    static const bool onlyRecordings = environmentValue("LANEMAP_FUZZ_READER") == recordingReader;
    if ((reader && !recognises(*reader, bytes)) || (onlyRecordings && !startsAsRecording(bytes)))
        return 0;
    Snapshot snapshot;
    try {
        snapshot = reader ? importText(bytes, "input") : importBytes(bytes, "input");
    } catch (const Error&) {
        return 0;
    }
    // Whatever opens must open again once it is saved.
    readSnapshot(writeSnapshot(snapshot));
    return 0;
}
