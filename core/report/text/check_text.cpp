// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/cluster.h"
#include "model/standing.h"
#include "report/results.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

void writeStep(TextPage& page, const std::string& lead, const std::string& step)
{
    if (commandOf(step))
        page.line({{lead}, {step, Tone::Command}});
    else
        page.paragraph({lead}, {step});
}

void writeVerdict(TextPage& page, const Snapshot& snapshot)
{
    const bool simulated = snapshot.machine.origin == MachineOrigin::Simulated;
    page.paragraph({fmt::format("{}{}: ", upperCase(nameOf(snapshot.verdict)), simulated ? " (simulated)" : ""),
                    toneOf(snapshot.verdict)},
                   {snapshot.headline, Tone::Strong});
}

void writeAlarms(TextPage& page, const Snapshot& snapshot)
{
    constexpr std::size_t mostInFull = 4;
    std::size_t written = 0;
    for (const Finding& finding : snapshot.findings) {
        if (!isAlarm(finding))
            continue;
        const bool isHeadline = written == 0 && contains(snapshot.headline, finding.summary);
        if (!isHeadline && (written <= mostInFull || page.style().verbose))
            page.gap();
        if (++written <= mostInFull || page.style().verbose)
            writeFinding(page, finding, &snapshot.machine, !isHeadline);
        else
            page.paragraph({upperCase(nameOf(finding.severity)) + ": ", toneOf(finding.severity)}, {finding.summary});
    }
    if (written > mostInFull && !page.style().verbose)
        page.line({{"--verbose gives the evidence and next steps for these too.", Tone::Muted}});
}

void writeNotes(TextPage& page, const Snapshot& snapshot)
{
    bool first = true;
    for (const Finding& finding : snapshot.findings) {
        if (isAlarm(finding))
            continue;
        if (page.style().verbose) {
            page.gap();
            writeFinding(page, finding, &snapshot.machine);
            continue;
        }
        if (std::exchange(first, false))
            page.heading("Notes");
        page.paragraph(
            {"  - "},
            {(finding.accepted ? fmt::format("Accepted {}: ", nameOf(finding.severity)) : "") + finding.summary});
    }
}

/// The other machines of a cluster. The snapshot's own has been told in full.
void writeOthers(TextPage& page, const Snapshot& snapshot)
{
    constexpr std::size_t mostQuiet = 12;
    if (!snapshot.cluster)
        return;
    page.heading("Other machines");
    auto members = membersOf(snapshot);
    std::erase(members, &snapshot);
    std::ranges::stable_partition(members, [](const Snapshot* member) { return member->verdict != Verdict::Ok; });
    std::size_t quiet = 0;
    for (const Snapshot* member : members) {
        if (member->verdict == Verdict::Ok && ++quiet > mostQuiet && !page.style().verbose)
            continue;
        page.paragraph({fmt::format("  {} {}: ", printable(member->machine.name), upperCase(nameOf(member->verdict))),
                        toneOf(member->verdict)},
                       {member->headline});
        for (const Finding& finding : member->findings) {
            if (page.style().verbose)
                writeFinding(page, finding, &member->machine);
            else if (isAlarm(finding) && !contains(member->headline, finding.summary))
                page.paragraph({"    - "}, {finding.summary});
        }
    }
    if (quiet > mostQuiet && !page.style().verbose)
        page.line({{fmt::format("  and {} more that are OK (--verbose lists them)", quiet - mostQuiet), Tone::Muted}});
}

void writeCoverage(TextPage& page, const Snapshot& snapshot)
{
    std::vector<TextRow> rows;
    for (const Coverage& coverage : coverageOf(snapshot)) {
        std::vector<std::string> parts;
        for (const auto& [count, words] :
             {std::pair(coverage.blamed, "blamed"), std::pair(coverage.tested, "tested"),
              std::pair(coverage.readWell, "read well"), std::pair(coverage.untested, "untested")}) {
            if (count > 0)
                parts.push_back(fmt::format("{} {}", count, words));
        }
        const std::string noun = coverage.role == LinkRole::Fabric ? coverage.noun : capitalised(coverage.noun);
        rows.push_back({{noun + 's'}, {join(parts, ", ")}});
    }
    if (!rows.empty())
        page.heading("Links");
    page.table(rows);
}

void writeUnchecked(TextPage& page, const Snapshot& snapshot)
{
    if (!snapshot.unchecked.empty())
        page.heading("Not checked");
    for (const Unchecked& item : snapshot.unchecked) {
        page.paragraph({"  - "}, {item.what});
        if (!item.how.empty())
            writeStep(page, "    ", item.how);
    }
}

} // namespace

void writeMachine(TextPage& page, const Machine& machine)
{
    const std::string parts = join(inventoryOf(machine), ", ");
    page.heading(machineTitle(machine));
    if (!parts.empty())
        page.paragraph({"  "}, {parts});
}

void writeFinding(TextPage& page, const Finding& finding, const Machine* machine, bool withSummary)
{
    if (withSummary)
        page.paragraph({upperCase(nameOf(finding.severity)) + (finding.accepted ? " (accepted): " : ": "),
                        finding.accepted ? Tone::Muted : toneOf(finding.severity)},
                       {finding.summary, isAlarm(finding) ? Tone::Strong : Tone::Plain});
    if (machine && !finding.suspects.empty())
        page.paragraph({"  - "}, {suspectsText(*machine, finding)});
    for (const std::string& evidence : finding.evidence)
        page.paragraph({"  - "}, {evidence});
    for (const std::string& step : finding.next)
        writeStep(page, &step == &finding.next.front() ? "  Next: " : "        ", step);
    page.line({{"  Rule: " + finding.rule, Tone::Muted}});
}

void writeNotices(TextPage& page, const Snapshot& snapshot)
{
    constexpr std::size_t mostOfAKind = 4;
    std::map<NoticeKind, std::vector<std::string>> byKind;
    std::set<std::string> written;
    for (const Notice& notice : snapshot.notices) {
        std::string text = notice.text;
        if (notice.kind == NoticeKind::Read && !notice.source.reader.empty())
            text = fmt::format("{}{}: {}", notice.source.reader,
                               notice.source.line > 0 ? fmt::format(" at line {}", notice.source.line) : "", text);
        if (written.insert(text).second)
            byKind[notice.kind].push_back(std::move(text));
    }
    if (!byKind.empty())
        page.heading("Sources");
    for (auto& [kind, texts] : byKind) {
        if (texts.size() > mostOfAKind + 1 && !page.style().verbose) {
            texts[mostOfAKind] = fmt::format("and {} more (--verbose lists them)", texts.size() - mostOfAKind);
            texts.resize(mostOfAKind + 1);
        }
        for (const std::string& text : texts) {
            const std::string lead = &text == &texts.front() ? noticeLabel(kind) : "";
            writeStep(page, fmt::format("  {:<8} ", lead), text);
        }
    }
    LineCount all;
    for (const LineCount& lines : snapshot.lines) {
        all.read += lines.read;
        all.silent += lines.silent;
        all.unread += lines.unread;
    }
    if (!snapshot.lines.empty())
        page.paragraph({"  Lines    "},
                       {fmt::format("{} read, {} that say nothing, {} unread", all.read, all.silent, all.unread)});
}

std::string checkText(const Snapshot& snapshot, const TextStyle& style)
{
    TextPage page(style);
    writeVerdict(page, snapshot);
    writeAlarms(page, snapshot);
    writeOthers(page, snapshot);
    writeMachine(page, snapshot.machine);
    writeRateSummary(page, snapshot);
    if (style.verbose) {
        for (const HeatmapKey& key : measuredHeatmaps(snapshot))
            writeHeatmap(page, buildHeatmap(snapshot, key));
        writeSweeps(page, snapshot);
    }
    writeCoverage(page, snapshot);
    writeNotes(page, snapshot);
    writeUnchecked(page, snapshot);
    writeNotices(page, snapshot);
    return page.text();
}

std::string findingText(const Finding& finding, const TextStyle& style)
{
    TextPage page(style);
    writeFinding(page, finding, nullptr);
    return page.text();
}

} // namespace lanemap
