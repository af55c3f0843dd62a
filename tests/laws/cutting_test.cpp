// SPDX-License-Identifier: GPL-3.0-or-later
// Cutting, eliding or filtering healthy output never raises an alarm, and the rows after an ellipsis still count.
#include "diagnose/policy.h"
#include "laws/disguises.h"
#include "laws/judging.h"
#include "laws/planted.h"
#include "report/text/text_report.h"
#include "support/machines.h"

#include <fmt/format.h>

#include <span>

using namespace lanemap;
using namespace lanemap::test;

class CuttingTest : public QObject {
    Q_OBJECT

    std::size_t below(std::size_t limit) { return m_random() % limit; }

    static std::string without(std::vector<std::string> lines, std::size_t first, std::size_t end,
                               std::string_view mark)
    {
        const auto at = lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(first),
                                    lines.begin() + static_cast<std::ptrdiff_t>(end));
        if (!mark.empty())
            lines.emplace(at, mark);
        return join(lines, "\n") + '\n';
    }

    /// Whether the gap joins one device's heading to another's details, which nothing can tell from one device's.
    static bool splicesRecords(const std::vector<std::string>& lines, std::size_t first, std::size_t end)
    {
        return end < lines.size() && lines[end].starts_with('\t')
            && std::ranges::any_of(
                   std::span(lines).subspan(first, end - first),
                   [](const std::string& line) { return !line.empty() && line.front() != '\t'; });
    }

    /// Lists each shortened form of the text that raises an alarm.
    std::string alarmsOnShortening(const std::string& name, const std::string& text)
    {
        const std::vector<std::string> lines = linesOfText(text);
        std::string failures;
        const auto tryText = [&](const std::string& how, const std::string& shorter) {
            Snapshot read = judgedText(shorter);
            // A list that stops after a whole row, with no mark, is just what a board that has lost GPUs prints.
            if (how.starts_with("cut"))
                std::erase_if(read.findings,
                              [](const Finding& finding) { return finding.rule == nameOf(Rule::GpuMissing); });
            // Likewise, a list that starts below its live ports is what a host with none prints.
            if (how.starts_with("from"))
                std::erase_if(read.findings,
                              [](const Finding& finding) { return contains(finding.summary, "no port is up"); });
            if (raisesAlarm(read))
                failures += reportOn(name + ' ' + how, read);
        };
        for (int round = 0; round < 4; ++round) {
            const std::size_t first = below(lines.size());
            const std::size_t end = first + 1 + below(lines.size() - first);
            const std::size_t bytes = 1 + below(text.size());
            tryText(fmt::format("cut after {} bytes", bytes), text.substr(0, bytes));
            tryText(fmt::format("cut after line {}", first), without(lines, first, lines.size(), ""));
            tryText(fmt::format("from line {} on", end + 1), without(lines, 0, end, ""));
            if (!splicesRecords(lines, first, end))
                tryText(fmt::format("without lines {} to {}", first + 1, end), without(lines, first, end, "..."));

            const auto words = splitWords(lines[first]);
            const std::string word(words.empty() ? "GPU" : words[below(words.size())]);
            std::vector<std::string> found = lines;
            std::erase_if(found, [&](const std::string& line) {
                return line.empty() || line.starts_with('$') || (!contains(line, word) && !contains(line, "GPU"));
            });
            tryText("through grep " + word,
                    fmt::format("$ ./check | grep -F -e GPU -e '{}'\n{}\n", word, join(found, "\n")));
        }
        return failures;
    }

    std::mt19937 m_random;

private slots:
    void init() { m_random.seed(lawSeed); }

    void shorteningHealthyOutputRaisesNoAlarm()
    {
        std::string failures;
        for (const PlantedTool& tool : plantedTools())
            failures += alarmsOnShortening(tool.name, tool.print({}).text());
        for (const ExampleInfo& example : listExamples()) {
            if (const std::string matrix = matrixText(loadExample(example.name).snapshot);
                !raisesAlarm(judgedText(matrix)))
                failures += alarmsOnShortening(example.name, matrix);
        }
        for (const std::string& name : fixtureNames()) {
            if (!raisesAlarm(judgedText(fixtureText(name))))
                failures += alarmsOnShortening(name, fixtureText(name));
        }
        VERIFY_NO_FAILURES(failures);
    }

    void rowsAfterAnEllipsisStillCount()
    {
        std::string failures;
        for (const PlantedTool& tool : plantedTools()) {
            for (const char* mark : {"...", "  [...]", "<snip>", "…", "[4 similar lines omitted]"}) {
                ToolOutput output = tool.print({6});
                if (output.devices.empty())
                    continue;
                output.devices.erase(output.devices.begin() + 2, output.devices.begin() + 5);
                output.devices[2] = std::string(mark) + '\n';
                if (const Snapshot read = judgedText(output.text()); !raisesAlarm(read))
                    failures += reportOn(tool.name + " after " + mark, read);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }
};

LANEMAP_SUITE(CuttingTest)
#include "cutting_test.moc"
