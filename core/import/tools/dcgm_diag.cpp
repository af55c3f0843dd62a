// SPDX-License-Identifier: GPL-3.0-or-later
// The tables of `dcgmi diag` and `dcgmi health -c`. What a failure means is decided at diagnosis.
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/tool_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

struct DiagnosticMessage {
    std::size_t line = 0;
    std::optional<int> gpu;
    std::string text;
};

struct DiagnosticTest {
    std::size_t line = 0;
    std::string_view name;
    bool passed = false;
    bool failed = false;
    std::vector<int> failedGpus;
    std::vector<DiagnosticMessage> messages;
};

bool isDiagnosticResult(std::string_view cell)
{
    const std::string_view word = cell.substr(0, cell.find(" - "));
    return word == "Pass" || word == "Fail" || word == "Warn" || word == "Skip" || word == "Not Run";
}

/// Old versions join their messages with commas, and say the same of every link.
std::vector<DiagnosticMessage> distinctMessages(const std::vector<DiagnosticMessage>& messages)
{
    constexpr std::size_t longestMessage = 240;
    std::vector<DiagnosticMessage> distinct;
    std::set<std::pair<std::optional<int>, std::string>> seen;
    for (const DiagnosticMessage& whole : messages) {
        for (std::string_view rest = whole.text; !trim(rest).empty();) {
            const std::size_t end = rest.find("., GPU");
            const std::vector<std::string_view> words = splitWords(rest.substr(0, end));
            rest = end == std::string_view::npos ? "" : rest.substr(end + 2);
            std::string text = join({words.begin(), words.end()}, " ").substr(0, longestMessage);
            const auto gpu = whole.gpu ? whole.gpu : numberAfter(text, "GPU ");
            // They also put "GPU 0" right before a message that starts so itself.
            if (const std::string prefix = fmt::format("GPU {}", gpu.value_or(0)); text.starts_with(prefix + "GPU "))
                text.erase(0, prefix.size());
            constexpr std::size_t telling = 32;
            std::string shape = text;
            std::erase_if(shape, [](char at) { return at < 'A'; });
            if (seen.emplace(gpu, shape.substr(0, telling)).second)
                distinct.push_back({whole.line, gpu, std::move(text)});
        }
    }
    return distinct;
}

class DcgmDiagScanner : public OutputScanner {
public:
    explicit DcgmDiagScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("Successfully ran diagnostic")) {
            close();
            reading(line);
            m_lastLine = line;
            return 1;
        }
        const bool near = isOpen() && line <= m_lastLine + 2;
        if (startsWithAny(text, {"+--", "+==", "|--"})) {
            const bool section
                = containsAny(text, {" Metadata ", " Deployment ", " Integration ", " Hardware ", " Stress "});
            if (!near && !section && !containsAny(document()[line + 1], {"| Diagnostic", "| Health Monitor Report"}))
                return 0;
            reading(line);
            m_lastLine = line;
            return 1;
        }
        const std::vector<std::string_view> cells = split(text, '|');
        if (cells.size() < 3 || cells.size() > 4 || !cells.front().empty())
            return 0;
        const std::string_view name = trim(cells[1]);
        const std::string_view value = trim(cells[2]);
        if (name == "Health Monitor Report" || name.starts_with("Overall Health") || (near && m_health)) {
            reading(line);
            m_health = true;
            m_lastLine = line;
            if (!document().endsWithin(line) || cells.size() == 4)
                takeHealthRow(line, trim(name.substr(name.starts_with("->") ? 2 : 0)), cells[2]);
            return 1;
        }
        if (!near && !(isDiagnosticResult(value) && contains(value, " - "))
            && !(name == "Diagnostic" && value == "Result"))
            return 0;
        reading(line);
        m_lastLine = line;
        if (!document().endsWithin(line) || cells.size() == 4)
            takeRow(line, name, cells[2]);
        return 1;
    }

    void takeRow(std::size_t line, std::string_view name, std::string_view cell)
    {
        const std::string_view value = trim(cell);
        const auto own = name.empty() && value.starts_with("GPU") ? splitLabelled(value) : std::nullopt;
        const auto ownGpu = own && isDiagnosticResult(own->value) ? numberAfterPrefix(own->label, "GPU") : std::nullopt;
        if (ownGpu) {
            takeResult(line, own->value, {*ownGpu});
        } else if (isDiagnosticResult(value)) {
            if (!name.empty()) {
                endTest();
                m_test = {.line = line, .name = name};
            }
            std::string list(value.substr(std::min(value.find_first_of("0123456789"), value.size())));
            std::erase(list, ' ');
            takeResult(line, value, parseIndexList(list));
        } else if (startsWithAny(name, {"Warning", "Error"})) {
            m_test.messages.push_back({line, numberAfter(name, "GPU"), {}});
            m_inMessage = true;
            appendToMessage(cell);
        } else if (name.empty() && m_inMessage) {
            appendToMessage(cell);
        } else {
            m_inMessage = false;
            if (name == "Driver Version Detected")
                machine().software["nvidia_driver"] = value;
            else if (name == "GPU Device IDs Detected")
                m_deviceIds = split(value, ',');
        }
    }

    /// "| -> 0 | Failure |", "| -> NVLINK system | Failure |", and the messages below that.
    void takeHealthRow(std::size_t line, std::string_view name, std::string_view cell)
    {
        const std::string_view value = trim(cell);
        const bool ill
            = value == "Warning" || value == "Failure" || contains(name, ": Warning") || contains(name, ": Failure");
        if (name.empty()) {
            if (m_test.failed && m_test.messages.empty())
                m_test.messages.push_back({line, m_healthGpu, {}});
            if (m_test.failed)
                appendToMessage(cell);
            return;
        }
        // Each heading repeats the worst below it, so only the innermost counts.
        const bool system = name.ends_with(" system");
        if (!m_test.messages.empty() || m_test.name.ends_with(" system"))
            endTest();
        if (name.starts_with("GPU ID:") || (m_healthOfGpus && parseInt(name))) {
            m_healthGpu = numberAfter(name, parseInt(name) ? "" : ":");
        } else if (!system && name != "Errors" && !parseInt(name)) {
            m_healthOfGpus = name == "GPU" || name.starts_with("Overall");
            m_healthGpu.reset();
        }
        if (!ill)
            return;
        m_test = {.line = line, .name = system ? name : "health watch", .failed = true};
        if (m_healthGpu)
            m_test.failedGpus = {*m_healthGpu};
    }

    void takeResult(std::size_t line, std::string_view result, const std::vector<int>& gpus)
    {
        const bool failed = startsWithAny(result, {"Fail", "Warn"});
        m_inMessage = false;
        m_test.passed = m_test.passed || result.starts_with("Pass");
        m_test.failed = m_test.failed || failed;
        for (const int number : gpus) {
            gpu(number, GpuVendor::Nvidia, line);
            if (failed)
                m_test.failedGpus.push_back(number);
        }
    }

    /// A message is cut into pieces of one width, wherever that falls.
    void appendToMessage(std::string_view cell)
    {
        const std::size_t width = m_health ? 54 : 45;
        std::string& text = m_test.messages.back().text;
        if (cell.size() > width + 2)
            text += cell.substr(1, width);
        else
            text.append(trim(cell)).append(trim(cell).size() < width ? " " : "");
    }

    void addFailure(std::optional<int> number, const std::string& text, std::size_t line)
    {
        constexpr std::ptrdiff_t mostKept = 8;
        Facts& facts
            = number && *number < gpusPerRunLimit ? gpu(*number, GpuVendor::Nvidia, line).facts : machine().facts;
        const std::string before = facts.get(fact::diagnosticFailures).value_or("");
        if (std::ranges::count(before, '\n') < mostKept)
            facts.set(fact::diagnosticFailures, before + (before.empty() ? "" : "\n") + text,
                      document().sourceAt(line));
    }

    void endTest()
    {
        const std::vector<DiagnosticMessage> messages = distinctMessages(m_test.messages);
        for (const DiagnosticMessage& message : messages) {
            const auto only = m_test.failedGpus.size() == 1 ? std::optional(m_test.failedGpus.front()) : std::nullopt;
            addFailure(message.gpu ? message.gpu : only,
                       m_test.name.empty() ? message.text : fmt::format("{}: {}", m_test.name, message.text),
                       message.line);
        }
        const bool explained = std::ranges::any_of(messages, [](const DiagnosticMessage& one) { return !one.gpu; });
        for (const int number : m_test.failedGpus) {
            if (!explained && std::ranges::count(messages, number, &DiagnosticMessage::gpu) == 0)
                addFailure(number, std::string(m_test.name), m_test.line);
        }
        if (m_test.failed && messages.empty() && m_test.failedGpus.empty())
            addFailure(std::nullopt, std::string(m_test.name), m_test.line);
        if (m_test.passed && !m_test.failed && toLower(m_test.name) == "pcie")
            machine().facts.set(fact::diagnosticsPassed, "PCIe", document().sourceAt(m_test.line));
        m_test = {};
        m_inMessage = false;
    }

    void complete() override
    {
        if (isOpen()) {
            endTest();
            // The ids do not say whose they are, which does not matter if they are all alike.
            const auto device = m_deviceIds.empty() ? std::nullopt : parseUnsigned(m_deviceIds.front(), 16);
            const bool alike = std::ranges::all_of(
                m_deviceIds, [&](std::string_view id) { return parseUnsigned(id, 16) == device; });
            constexpr std::uint16_t nvidia = 0x10de;
            for (const Node* node : machine().nodesOf(NodeKind::Gpu)) {
                if (device && alike && *device <= 0xffff)
                    machine().findNode(node->id)->pciId = PciId{nvidia, static_cast<std::uint16_t>(*device)};
            }
        }
        m_deviceIds.clear();
        m_health = false;
        m_healthGpu.reset();
    }

    DiagnosticTest m_test;
    std::vector<std::string_view> m_deviceIds;
    std::size_t m_lastLine = 0;
    std::optional<int> m_healthGpu;
    bool m_health = false;       ///< the table is that of `dcgmi health`
    bool m_healthOfGpus = false; ///< and its numbers are those of GPUs, not of switches
    bool m_inMessage = false;
};

} // namespace

std::vector<ReaderOutput> readDcgmDiag(Document& document)
{
    return DcgmDiagScanner(document).scan(
        {"| Diagnostic", "| Fail", "| Pass - ", "ran diagnostic for", "| Overall Health"});
}

} // namespace lanemap
