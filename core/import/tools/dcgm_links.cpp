// SPDX-License-Identifier: GPL-3.0-or-later
// `dcgmi nvlink` and `dcgmi topo`.
#include "discover/peer_links.h"
#include "import/embedded.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace lanemap {
namespace {

bool isBoxRule(std::string_view text)
{
    return startsWithAny(text, {"+--", "+=="});
}

class DcgmNvLinkScanner : public OutputScanner {
public:
    explicit DcgmNvLinkScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (isBoxRule(text))
            return containsAny(document().text(line + 1, line + 2), {"NvLink Link Status", "NVLINK Error Counts"})
                    || (isOpen() && line == m_lastLine + 1)
                ? keep(line, 1)
                : 0;
        if (text.starts_with('|') && containsAny(text, {"NvLink Link Status", "NVLINK Error Counts"})) {
            close();
            reading(line);
            return keep(line, 1);
        }
        if (startsWithAny(text, {"gpuId ", "physicalId "}) && text.ends_with(':'))
            return keep(line, takeStates(line, text));
        if (!isOpen() || line > m_lastLine + 2)
            return 0;
        if (text.starts_with('|'))
            return keep(line, takeCounter(line, text) ? 1 : 0);
        return keep(
            line, startsWithAny(text, {"GPUs:", "NvSwitches:", "No NvSwitches", "Key: Up=U", "Link Entities"}) ? 1 : 0);
    }

    std::size_t keep(std::size_t line, std::size_t count)
    {
        if (count > 0)
            m_lastLine = line + count - 1;
        return count;
    }

    /// "gpuId 0:", and below it "U U D X _": up, down, disabled, absent.
    std::size_t takeStates(std::size_t line, std::string_view text)
    {
        const std::string_view row = trim(document()[line + 1]);
        const auto number = numberAfter(text, "Id ");
        if (!number || row.empty() || row.find_first_not_of("UDX_ ") != std::string_view::npos)
            return 0;
        // A switch has ports to spare, and each of its links is a GPU's too.
        if (!text.starts_with("gpu"))
            return 2;
        if (isOpen() && machine().findNode(gpuId(*number)))
            close();
        Facts& facts = gpu(*number, GpuVendor::Nvidia, line).facts;
        const std::vector<std::string_view> states = splitWords(row);
        std::vector<int> inactive;
        for (std::size_t link = 0; link < states.size(); ++link) {
            if (states[link] == "D" || states[link] == "X")
                inactive.push_back(static_cast<int>(link));
        }
        const auto up = std::ranges::count(states, "U");
        const Source source = document().sourceAt(line + 1);
        if (document().endsWithin(line + 1) && states.size() != m_width) {
            note(NoticeKind::Skipped, "The text stops within a row, so that row was left out.", line + 1);
        } else if (up + std::ssize(inactive) > 0) {
            facts.set(fact::nvlinksTotal, up + std::ssize(inactive), source);
            facts.set(fact::nvlinksActive, up, source);
            if (!inactive.empty())
                facts.set(fact::nvlinksInactive, formatIndexList(inactive), source);
        }
        m_width = states.size();
        return 2;
    }

    /// "| GPU 1 |", and then rows such as "| -> Replay Error | 0 |".
    bool takeCounter(std::size_t line, std::string_view text)
    {
        constexpr auto counters = std::to_array<std::pair<std::string_view, const char*>>({
            {"CRC ", "nvlink_crc"},
            {"Replay", "nvlink_replay"},
            {"Recovery", "nvlink_recovery"},
            {"Symbol Error", "nvlink_symbol"},
            {"Effective Error", "nvlink_effective"},
            {"Rx Error", "nvlink_receive"},
            {"Integrity", "nvlink_integrity"},
        });
        const std::vector<std::string_view> cells = split(text, '|');
        if (!text.ends_with('|') || cells.size() < 3)
            return document().endsWithin(line);
        if (const auto number = cells.size() == 3 ? numberAfter(cells[1], "GPU") : std::nullopt) {
            m_gpu = gpu(*number, GpuVendor::Nvidia, line).id;
            return true;
        }
        if (m_gpu.empty() || cells.size() != 4)
            return false;
        const auto count = parseUnsigned(cells[2]);
        for (const auto& [part, name] : counters) {
            if (count && contains(cells[1], part))
                machine().findNode(m_gpu)->errors[name] += *count;
        }
        return parseFigure(trim(cells[2])) || trim(cells[2]).empty() || containsAny(cells[2], {"N/A", "Not Specified"});
    }

    void complete() override { m_gpu = {}; }

    NodeId m_gpu;
    std::size_t m_lastLine = 0;
    std::size_t m_width = 0;
};

/// The table and the JSON hold the same texts. It calls both NODE and SYS a CPU-level link, so distances are left out.
class DcgmTopologyScanner : public OutputScanner {
public:
    explicit DcgmTopologyScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

    void takeDocument(const EmbeddedJson& json)
    {
        for (const auto& heading : json.value.value("header", nlohmann::ordered_json::array()))
            takeEntry(json.first, heading.get<std::string>(), "");
        const auto body = json.value.value("body", nlohmann::ordered_json::object());
        for (const auto& [key, entry] : body.items()) {
            takeEntry(json.first, key, entry.value("value", ""));
            for (const auto& more : entry.value("overflow", nlohmann::ordered_json::array()))
                takeEntry(json.first, "", more.get<std::string>());
        }
        if (!isOpen())
            note(NoticeKind::Skipped, "The JSON does not say which GPU it is about.", json.first);
        close();
    }

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        const bool near = isOpen() && line == m_lastLine + 1;
        const std::vector<std::string_view> cells = split(text, '|');
        if (text.starts_with('|') && contains(text, "Topology Information")) {
            close();
            reading(line);
        } else if (near && cells.size() > 2 && text.starts_with('|') && text.ends_with('|')) {
            takeEntry(line, trim(cells[1]), trim(cells[2]));
        } else if (!isBoxRule(text) || !(near || contains(document()[line + 1], "Topology Information"))) {
            return 0;
        }
        m_lastLine = line;
        return 1;
    }

    void takeEntry(std::size_t line, std::string_view key, std::string_view value)
    {
        if (const auto number = key.starts_with("GPU ID") ? numberAfter(key, ":") : std::nullopt)
            m_gpu = gpu(*number, GpuVendor::Nvidia, line).id;
        if (m_gpu.empty())
            return;
        if (const auto number = numberAfter(key, "To GPU"))
            m_peer = gpu(*number, GpuVendor::Nvidia, line).id;
        if (key == "CPU Core Affinity" || (key.empty() && m_peer.empty())) {
            m_cpus += m_cpus.empty() || m_cpus.ends_with(',') ? "" : ",";
            std::ranges::copy_if(value, std::back_inserter(m_cpus), [](char at) { return at != ' '; });
        }
        const auto links
            = contains(value, "NVLINK") && value.ends_with(')') ? textAfterMarker(value, ":") : std::nullopt;
        if (links && !m_peer.empty() && m_peer != m_gpu)
            m_links[m_peer] = {std::string(*links), document().sourceAt(line)};
    }

    void complete() override
    {
        if (!m_gpu.empty())
            machine().findNode(m_gpu)->cpus = formatIndexList(parseIndexList(m_cpus));
        for (const auto& [peer, links] : m_links) {
            // The same links cannot lead to two peers but through a switch.
            const bool switched = std::ranges::any_of(
                m_links, [&](const auto& other) { return other.first != peer && other.second.first == links.first; });
            const auto count = static_cast<int>(std::ranges::count(links.first, ',')) + 1;
            const NodeId far = switched ? ensureNvSwitch(machine(), std::nullopt, links.second) : peer;
            ensurePeerLink(machine(), LinkKind::NvLink, m_gpu, far, links.second).count = count;
            if (switched)
                ensurePeerLink(machine(), LinkKind::NvLink, peer, far, links.second).inferred = true;
        }
        if (!m_links.empty())
            machine().facts.set(fact::fabricCutOff, true);
        m_gpu = m_peer = {};
        m_cpus.clear();
        m_links.clear();
    }

    NodeId m_gpu;
    NodeId m_peer;
    std::string m_cpus;
    std::map<NodeId, std::pair<std::string, Source>> m_links; ///< the numbers of the links to each peer
    std::size_t m_lastLine = 0;
};

} // namespace

std::vector<ReaderOutput> readDcgmNvLinks(Document& document)
{
    return DcgmNvLinkScanner(document).scan({"gpuId ", "NVLINK Error Counts"});
}

std::vector<ReaderOutput> readDcgmTopology(Document& document)
{
    constexpr std::string_view title = "Topology Information";
    if (document.find(0, title) == document.size())
        return {};
    DcgmTopologyScanner scanner(document);
    std::size_t from = 0;
    while (const auto json = takeJson(document, from, {"\"Topology Information\""})) {
        scanner.takeDocument(*json);
        from = json->end;
    }
    std::vector<ReaderOutput> readings = scanner.readings();
    std::ranges::move(scanner.scan({title}), std::back_inserter(readings));
    return readings;
}

} // namespace lanemap
