// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/fields.h"
#include "import/nvidia_smi/readers.h"
#include "import/nvidia_smi/remote_links.h"
#include "import/scanning/output_scanner.h"
#include "model/tool_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace lanemap {
namespace {

/// One GPU of `nvidia-smi nvlink -s`. Its heading alone is what `nvidia-smi -L` prints.
struct LinkListing {
    Node gpu;
    std::size_t end = 0;
    std::map<int, double> rates;                      ///< by link number; 0 for one that is inactive
    std::map<int, std::optional<PciAddress>> farEnds; ///< from -R; unset where the driver hides the address
    std::vector<std::size_t> badLines;
    bool allInactive = false;
    bool cutOff = false;
    bool abridged = false;
};

/// "GPU 0: Tesla V100-SXM2-32GB (UUID: GPU-...)"
std::optional<Node> parseGpuHeading(const Document& document, std::size_t line)
{
    const auto heading = splitLabelled(document[line]);
    const auto words = splitWords(heading ? heading->label : "");
    const auto index = words.size() == 2 && words[0] == "GPU" ? numberAfterPrefix(words[1], "") : std::nullopt;
    if (!index || document.claimed(line))
        return std::nullopt;
    // People often remove the UUID.
    const std::size_t bracket = heading->value.find("(UUID");
    const std::string_view below = trim(document[document[line + 1].empty() ? line + 2 : line + 1]);
    if (bracket == std::string_view::npos && !below.starts_with("Link ") && !below.starts_with("NVML:"))
        return std::nullopt;
    Node gpu{.id = gpuId(*index),
             .kind = NodeKind::Gpu,
             .model = std::string(trim(heading->value.substr(0, bracket))),
             .vendor = GpuVendor::Nvidia,
             .index = index,
             .source = document.sourceAt(line)};
    constexpr std::size_t uuidLength = 40;
    if (const auto uuid = textAfterMarker(heading->value, "(UUID:"); uuid && uuid->find(')') == uuidLength)
        gpu.facts.set(fact::uuid, std::string(uuid->substr(0, uuidLength)));
    return gpu;
}

/// "Replay Errors: 3", from `nvlink -e`.
void addErrorCount(Node& gpu, std::string_view text)
{
    constexpr auto counters = std::to_array<std::pair<std::string_view, const char*>>({
        {"Replay Errors", "nvlink_replay"},
        {"Recovery Errors", "nvlink_recovery"},
        {"CRC Errors", "nvlink_crc"},
        {"Link recovery failed events", "nvlink_recovery"},
        {"Symbol Errors", "nvlink_symbol"},
        {"Effective Errors", "nvlink_effective"},
        {"Rx Errors", "nvlink_receive"},
        {"Local link integrity Errors", "nvlink_integrity"},
    });
    const auto entry = splitLabelled(text);
    const auto count = entry ? parseUnsigned(entry->value) : std::nullopt;
    for (const auto& [label, name] : counters) {
        if (count && entry->label == label)
            gpu.errors[name] += *count;
    }
}

/// False if the line is not about this GPU's links.
bool readLinkLine(Document& document, std::size_t line, std::size_t first, LinkListing& listing)
{
    const std::string text = toLower(trim(document[line]));
    if (contains(text, "all links are inactive")) {
        listing.allInactive = true;
        return true;
    }
    if (!text.starts_with("link "))
        return contains(text, "(uuid: mig-") || contains(text, "not support nvlink");
    const auto entry = splitLabelled(document[line]);
    const auto number = entry ? parseInt(entry->label.substr(4)) : std::nullopt;
    const auto words = splitWords(entry ? entry->value : "");
    const auto rate = words.size() >= 2 && words[1] == "GB/s" ? parseFigure(words[0]) : std::nullopt;
    constexpr int highestLink = 255;
    if (number && *number >= 0 && *number <= highestLink && (rate > 0 || rate == 0 || contains(text, "inactive"))) {
        listing.rates[*number] = rate.value_or(0);
    } else if (number && words.size() >= 3 && words[0] == "Remote" && !document.endsWithin(line)) {
        listing.farEnds[*number] = parsePciAddress(words[2].substr(0, words[2].find_last_not_of(':') + 1));
    } else if (entry && contains(entry->value, ":") && !document.endsWithin(line)) {
        addErrorCount(listing.gpu, entry->value);
    } else if (document.endsWithin(line)) {
        listing.cutOff = true;
    } else if (number && contains(text, "gb/s")) {
        document.claim(first, line + 1);
        document.fail(line, fmt::format("'{}' is not an NVLink's rate", trim(document[line])));
    } else if (number && words.empty()) {
        // Markdown takes <inactive> for a tag, and hides it.
        listing.rates[std::clamp(*number, 0, highestLink)] = 0;
    } else if (!number) {
        return contains(text, ",");
    } else if (!containsAny(text, {"n/a", "not supported", "sleep"})) {
        listing.badLines.push_back(line);
    }
    return true;
}

void recordLinks(LinkListing& listing)
{
    Facts& facts = listing.gpu.facts;
    if (listing.allInactive)
        facts.set(fact::nvlinksActive, 0);
    const bool whole = !listing.cutOff && !listing.abridged && listing.badLines.empty();
    if (whole && !listing.farEnds.empty())
        facts.set(fact::nvlinksActive, std::ssize(listing.farEnds));
    if (listing.rates.empty())
        return;
    // Rates are printed to three decimals, and no mode of a link is within a tenth of another.
    constexpr double sameRate = 0.9;
    const double fastest = std::ranges::max(listing.rates | std::views::values);
    std::vector<int> inactive;
    std::vector<int> slow;
    std::optional<double> slowest;
    for (const auto& [number, rate] : listing.rates) {
        if (rate == 0)
            inactive.push_back(number);
        else
            slowest = std::min(rate, slowest.value_or(rate));
        if (rate > 0 && rate < fastest * sameRate)
            slow.push_back(number);
    }
    if (whole) {
        const std::size_t listed = listing.rates.size() + listing.farEnds.size();
        facts.set(fact::nvlinksTotal, static_cast<std::int64_t>(listed));
        facts.set(fact::nvlinksActive, static_cast<std::int64_t>(listed - inactive.size()));
    }
    if (!slow.empty())
        facts.set(fact::nvlinksSlow, formatIndexList(slow));
    if (!inactive.empty())
        facts.set(fact::nvlinksInactive, formatIndexList(inactive));
    if (slowest)
        facts.set(fact::nvlinkLaneRate, *slowest);
}

ReaderOutput readingOfListings(const Document& document, std::size_t line, std::vector<LinkListing> listings)
{
    // A last GPU whose list merely stops early has been cut off, and has lost no links.
    LinkListing& last = listings.back();
    const bool noHoles = last.rates.empty() || std::cmp_equal(last.rates.rbegin()->first + 1, last.rates.size());
    const bool shorter = std::ranges::any_of(listings, [&](const LinkListing& other) {
        return other.gpu.model == last.gpu.model
            && other.rates.size() + other.farEnds.size() > last.rates.size() + last.farEnds.size();
    });
    last.cutOff = last.cutOff || (noHoles && shorter && !last.allInactive);

    constexpr std::size_t longestQuote = 80;
    ReaderOutput reading{.line = line};
    std::vector<RemoteLinks> remote;
    reading.everyGpu
        = !last.cutOff && !last.abridged && listings.size() > 1 && std::cmp_equal(*last.gpu.index, listings.size() - 1);
    if (last.cutOff) {
        reading.note(NoticeKind::Skipped, fmt::format("the links of GPU {} are cut off", *last.gpu.index),
                     document.sourceAt(last.end - 1));
    }
    for (LinkListing& listing : listings) {
        if (listing.abridged && !listing.rates.empty()) {
            reading.note(NoticeKind::Skipped,
                         fmt::format("the links of GPU {} are abridged, so they cannot be counted", *listing.gpu.index),
                         listing.gpu.source);
        }
        for (const std::size_t bad : listing.badLines)
            reading.note(
                NoticeKind::Unread,
                fmt::format("GPU {} answers \"{}\"", *listing.gpu.index, trim(document[bad]).substr(0, longestQuote)),
                document.sourceAt(bad));
        recordLinks(listing);
        if (!listing.farEnds.empty() && !listing.cutOff && !listing.abridged)
            remote.push_back({listing.gpu.id, listing.farEnds});
        reading.snapshot.machine.addNode(std::move(listing.gpu));
    }
    addRemoteLinks(reading, remote);
    return reading;
}

std::size_t skipBlankLines(const Document& document, std::size_t line)
{
    while (line < document.size() && document[line].empty())
        ++line;
    return line;
}

} // namespace

std::vector<ReaderOutput> readNvLinkStatus(Document& document)
{
    std::vector<ReaderOutput> readings;
    for (std::size_t first = document.find(0, "GPU ");
         first < document.size() && readings.size() <= importedOutputLimit; first = document.find(first + 1, "GPU ")) {
        std::vector<LinkListing> listings;
        for (std::size_t line = first; listings.size() <= importedDeviceLimit;) {
            auto gpu = parseGpuHeading(document, line);
            if (!gpu || (!listings.empty() && gpu->index <= listings.back().gpu.index))
                break;
            LinkListing& listing = listings.emplace_back(LinkListing{.gpu = std::move(*gpu)});
            const std::size_t heading = line;
            do {
                listing.end = line + 1;
                line = skipBlankLines(document, listing.end);
            } while (readLinkLine(document, line, first, listing));
            listing.abridged = document.isAbridged(heading, listing.end);
        }
        if (listings.empty())
            continue;
        document.claim(first, listings.back().end);
        readings.push_back(readingOfListings(document, first, std::move(listings)));
    }
    return readings;
}

} // namespace lanemap
