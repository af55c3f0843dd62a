// SPDX-License-Identifier: GPL-3.0-or-later
// `nvidia-imex-ctl -N`, as text and as JSON.
#include "import/embedded.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace lanemap {
namespace {

/// Each cell of the matrix, and its spelling in JSON.
constexpr auto imexCells = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"C", "CONNECTED"},
    {"I", "INVALID"},
    {"N", "NEVER_CONNECTED"},
    {"R", "RECOVERING"},
    {"D", "DISCONNECTED"},
    {"A", "AUTHENTICATING"},
    {"!V!", "VERSION_MISMATCH"},
    {"!M!", "MAP_MISMATCH"},
    {"!A!", "AUTH_ERROR"},
});

bool isImexCell(std::string_view word)
{
    return std::ranges::any_of(imexCells, [&](const auto& cell) { return cell.first == word; });
}

std::string imexCellOf(const std::string& spelling)
{
    const auto known = std::ranges::find_if(imexCells, [&](const auto& cell) { return cell.second == spelling; });
    return known == imexCells.end() ? spelling : std::string(known->first);
}

/// Without the dashes between columns, and the asterisks that mark this node and what has changed.
std::vector<std::string_view> imexWords(std::string_view text)
{
    std::vector<std::string_view> words;
    for (const std::string_view word : tableWords(text)) {
        if (const std::size_t first = word.find_first_not_of('*'); first != std::string_view::npos && word != "-")
            words.push_back(word.substr(first, word.find_last_not_of('*') + 1 - first));
    }
    return words;
}

/// "5/12/2025 06:08:10.580", the month first.
std::optional<Seconds> parseImexTime(std::string_view text)
{
    const auto words = splitWords(text);
    const auto date = split(words.size() == 2 ? words[0] : "", '/');
    const auto time = split(words.size() == 2 ? words[1] : "", ':');
    if (date.size() != 3 || time.size() != 3 || !parseFigure(time[2]))
        return std::nullopt;
    using namespace std::chrono;
    const auto part = [](std::string_view digits) { return digits.size() > 4 ? 0 : parseInt(digits).value_or(0); };
    const year_month_day when = year(part(date[2])) / part(date[0]) / part(date[1]);
    if (!when.ok() || when.year() <= year(1970))
        return std::nullopt;
    return Seconds(sys_days(when).time_since_epoch() + hours(part(time[0])) + minutes(part(time[1]))
                   + seconds(part(time[2].substr(0, 2))));
}

/// Kubernetes sizes a domain for the largest job, and fills it with names or loopback addresses that nobody holds.
bool isVacantSlot(const ImexNode& node, const ImexReading& answer)
{
    const auto hasMetIt = [key = std::to_string(node.number)](const ImexNode& other) {
        const auto cell = other.connections.find(key);
        return cell != other.connections.end() && cell->second != "N" && cell->second != "I";
    };
    return node.status == "UNAVAILABLE" && node.version.empty() && node.machine == node.address
        && startsWithAny(node.address, {"compute-domain-daemon-", "127.", "0.0.0.0"})
        && std::ranges::none_of(answer.nodes, hasMetIt);
}

class ImexScanner : public OutputScanner {
public:
    explicit ImexScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

    void takeDocument(const EmbeddedJson& json)
    {
        using nlohmann::ordered_json;
        answerAt(json.first).state = json.value.value("status", "");
        m_answer->source.time.clock = parseImexTime(json.value.value("timestamp", ""));
        const ordered_json nodes = json.value.value("nodes", ordered_json::object());
        for (const auto& [key, entry] : nodes.items()) {
            if (json.cutOff && &entry == &nodes.back() && !json.value.contains("timestamp"))
                break;
            const auto number = parseInt(key);
            if (!number)
                document().fail(json.first, "IMEX's nodes are not numbered");
            ImexNode& node = nodeAt(*number, json.first);
            node.status = entry.value("status", "");
            node.version = entry.value("version", "");
            name(node, entry.value("host", ""), entry.value("hostName", ""));
            const ordered_json connections = entry.value("connections", ordered_json::object());
            for (const auto& [other, connection] : connections.items())
                node.connections[other] = imexCellOf(connection.value("status", ""));
        }
        if (json.cutOff)
            note(NoticeKind::Skipped, "The JSON is cut off; the nodes before the cut were read.", json.end - 1);
        close();
    }

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (text == "Connectivity Table Legend:" || (text == "Nodes:" && contains(document()[line + 1], "Node #"))) {
            close();
            m_inLegend = text != "Nodes:";
            return 1;
        }
        if (m_inLegend && isImexCell(text.substr(0, text.find(" - "))))
            return 1;
        if (text == "READY" && contains(document()[line + 1], "Connectivity Table"))
            return 1;
        if (const auto time = trim(document()[line + 1]) == "Nodes:" ? parseImexTime(text) : std::nullopt) {
            close();
            answerAt(line).source.time.clock = time;
            return 2;
        }
        if (text.starts_with("Node #")
            && (isOpen() || containsAny(text, {"READY", "UNAVAILABLE", "WAITING_FOR_", "INIT"})))
            return takeNode(line, imexWords(text));
        if (text.starts_with("Nodes From\\To"))
            return takeHeading(line, imexWords(text));
        if (text.starts_with("Domain State:")) {
            const auto words = imexWords(text);
            const std::string_view state = words.size() == 3 ? words[2] : "";
            if (state.empty()
                || (document().endsWithin(line) && state != "UP" && state != "DEGRADED" && state != "DOWN"))
                noteBadRow(line);
            else
                answerAt(line).state = state;
            close();
            return 1;
        }
        return m_columns.empty() ? 0 : takeRow(line, imexWords(text));
    }

    ImexReading& answerAt(std::size_t line)
    {
        reading(line);
        if (!m_answer)
            m_answer = ImexReading{.source = document().sourceAt(line)};
        return *m_answer;
    }

    ImexNode& nodeAt(int number, std::size_t line)
    {
        if (number < 0 || std::cmp_greater_equal(number, importedDeviceLimit))
            document().fail(line, fmt::format("IMEX node {} is not between 0 and {}", number, importedDeviceLimit - 1));
        std::vector<ImexNode>& nodes = answerAt(line).nodes;
        const auto known = std::ranges::find(nodes, number, &ImexNode::number);
        if (known != nodes.end())
            return *known;
        return nodes.emplace_back(ImexNode{
            .number = number, .machine = fmt::format("imex-node-{}", number), .line = document().sourceAt(line).line});
    }

    static void name(ImexNode& node, std::string_view address, std::string_view host)
    {
        node.address = address;
        if (!host.empty() && host != "N/A")
            node.machine = host;
        else if (!address.empty())
            node.machine = address;
    }

    /// "Node #1 * 192.0.2.7 * - READY - Version: 580.95 - Hostname: tray02"
    std::size_t takeNode(std::size_t line, const std::vector<std::string_view>& words)
    {
        const auto number = words.size() > 1 ? numberAfterPrefix(words[1], "#") : std::nullopt;
        const bool hasStatus
            = words.size() > 3 && words[3].find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos;
        if (!number || !hasStatus || document().endsWithin(line)) {
            if (isOpen())
                noteBadRow(line);
            return isOpen() ? 1 : 0;
        }
        if (!m_columns.empty() || !nodeAt(*number, line).status.empty())
            close();
        const auto valueOf = [&](std::string_view label) {
            const auto at = std::ranges::find(words, label);
            return words.end() - at > 1 && !at[1].ends_with(':') ? at[1] : std::string_view();
        };
        ImexNode& node = nodeAt(*number, line);
        node.status = words[3];
        node.version = valueOf("Version:");
        name(node, words[2], valueOf("Hostname:"));
        return 1;
    }

    std::size_t takeHeading(std::size_t line, const std::vector<std::string_view>& words)
    {
        if (!m_columns.empty())
            close();
        answerAt(line);
        const auto isNumber = [](std::string_view word) { return parseInt(word).has_value(); };
        if (document().endsWithin(line) || words.size() < 3 || !std::all_of(words.begin() + 2, words.end(), isNumber)) {
            noteBadRow(line);
            return 1;
        }
        for (auto word = words.begin() + 2; word != words.end(); ++word)
            m_columns.push_back(std::to_string(nodeAt(*parseInt(*word), line).number));
        return 1;
    }

    std::size_t takeRow(std::size_t line, const std::vector<std::string_view>& words)
    {
        if (words.size() < 2 || std::ranges::count(m_columns, words[0]) == 0 || !isImexCell(words[1]))
            return 0;
        auto& connections = nodeAt(*parseInt(words[0]), line).connections;
        if (words.size() != m_columns.size() + 1 || !connections.empty()
            || !std::all_of(words.begin() + 1, words.end(), isImexCell)) {
            noteBadRow(line);
            return 1;
        }
        for (std::size_t column = 0; column < m_columns.size(); ++column)
            connections[m_columns[column]] = words[column + 1];
        return 1;
    }

    void complete() override
    {
        m_columns.clear();
        m_inLegend = false;
        if (!m_answer)
            return;
        for (ImexNode& node : m_answer->nodes) {
            if (isVacantSlot(node, *m_answer))
                node.machine.clear();
        }
        Network network;
        network.imex.push_back(*std::exchange(m_answer, std::nullopt));
        reading(0).snapshot.network = std::make_shared<const Network>(std::move(network));
    }

    std::optional<ImexReading> m_answer;
    std::vector<std::string> m_columns;
    bool m_inLegend = false;
};

} // namespace

std::vector<ReaderOutput> readImex(Document& document)
{
    ImexScanner scanner(document);
    // Many tools print nodes with connections; these states are IMEX's own.
    const auto holds = [&](std::string_view part) { return document.find(0, part) < document.size(); };
    const bool hasJson = holds("\"connections\"") && holds("\"nodes\"") && (holds("\"READY\"") || holds("\"INVALID\""));
    std::size_t from = 0;
    while (const auto json = hasJson ? takeJson(document, from, {"\"connections\""}) : std::nullopt) {
        scanner.takeDocument(*json);
        from = json->end;
    }
    return scanner.scan({"Connectivity Table Legend:", "Nodes From\\To", "Domain State:", "Node #"});
}

} // namespace lanemap
