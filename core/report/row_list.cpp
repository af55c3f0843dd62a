// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/row_list.h"

#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanemap {
std::string labelOfKey(std::string_view key)
{
    constexpr std::array names{"ACS",  "AER",   "BAR1", "CRC",  "CUDA", "GDRCopy", "GPU",    "GPUs",    "GUID",
                               "HCA",  "IOMMU", "MIG",  "NCCL", "NUMA", "NVIDIA",  "NVLink", "NVLinks", "NVML",
                               "OFED", "PCI",   "PCIe", "RDMA", "ROCm", "UUID",    "xGMI",   "GB"};
    std::vector<std::string> words;
    for (const std::string_view word : split(key, '_')) {
        const auto known = std::ranges::find(names, word, [](const char* name) { return toLower(name); });
        words.push_back(known != names.end() ? *known
                            : words.empty()  ? capitalised(std::string(word))
                                             : std::string(word));
    }
    return join(words, " ");
}

RowList::RowList(const std::string& title, Source source) : m_source(std::move(source))
{
    m_inspection.title = printable(title);
}

void RowList::add(const std::string& label, const std::string& value, const Source& source)
{
    if (!value.empty())
        m_inspection.rows.push_back({printable(label), printable(value), printable(toString(source)), source});
}

void RowList::addFacts(const Facts& facts)
{
    for (const auto& [key, fact] : facts.entries()) {
        const auto* count = std::get_if<std::int64_t>(&fact.value);
        if (count && key.ends_with("_bytes"))
            add(labelOfKey(key.substr(0, key.size() - 6)),
                *count < 0 ? "unlimited" : toString(Bytes{static_cast<std::uint64_t>(*count)}), fact.source);
        else
            add(labelOfKey(key), toString(fact.value), fact.source);
    }
}

void RowList::addErrors(const std::string& label, const ErrorCounters& errors, const Source& source)
{
    std::vector<std::string> counts;
    for (const auto& [name, count] : errors) {
        if (count > 0)
            counts.push_back(fmt::format("{} {}", name, count));
    }
    if (!errors.empty())
        add(label, counts.empty() ? "none in " + countOf(errors.size(), "counter") : join(counts, ", "), source);
}

Inspection RowList::takeInto(Inspection other, std::size_t position)
{
    other.rows.insert(other.rows.begin() + static_cast<std::ptrdiff_t>(std::min(position, other.rows.size())),
                      m_inspection.rows.begin(), m_inspection.rows.end());
    return other;
}

std::string numberText(std::optional<int> number)
{
    return number ? std::to_string(*number) : "";
}

} // namespace lanemap
