// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/inquiry.h"
#include "model/cluster.h"
#include "model/standing.h"
#include "report/network/network_wording.h"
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
    const bool simulated = snapshot.machine.origin == MachineOrigin::Simulated
        || (snapshot.network && snapshot.network->origin == MachineOrigin::Simulated);
    page.paragraph({fmt::format("{}{}: ", upperCase(nameOf(snapshot.verdict)), simulated ? " (simulated)" : ""),
                    toneOf(snapshot.verdict)},
                   {snapshot.headline, Tone::Strong});
}

/// With a network, the machines are told of together, and each finding names its own.
std::vector<Finding> findingsToTell(const Snapshot& snapshot, bool verbose)
{
    if (!snapshot.network)
        return snapshot.findings;
    std::vector<Finding> findings = allFindings(snapshot);
    std::set<std::string_view> described;
    for (const Snapshot* member : describedMembers(snapshot))
        described.insert(member->machine.name);
    if (described.size() < 2)
        return findings;
    std::erase_if(findings, [&](const Finding& finding) {
        return !verbose && finding.severity == Severity::Note && finding.cables.empty()
            && described.contains(finding.machine);
    });
    for (Finding& finding : findings)
        finding.summary = summaryWithHost(finding);
    return findings;
}

const Machine* machineOfFinding(const Snapshot& snapshot, const Finding& finding)
{
    if (!snapshot.network || finding.machine == snapshot.machine.name)
        return &snapshot.machine;
    const std::vector<Snapshot>& others = snapshot.cluster->others;
    const auto found
        = std::ranges::find_if(others, [&](const Snapshot& other) { return other.machine.name == finding.machine; });
    return found == others.end() ? nullptr : &found->machine;
}

void writeAlarms(TextPage& page, const Snapshot& snapshot, const std::vector<Finding>& findings)
{
    constexpr std::size_t mostInFull = 4;
    constexpr std::size_t mostListed = 40;
    const bool verbose = page.style().verbose;
    std::size_t written = 0;
    for (const Finding& finding : findings) {
        if (!isAlarm(finding))
            continue;
        const bool isHeadline = written == 0 && contains(snapshot.headline, finding.summary);
        if (!isHeadline && (written <= mostInFull || verbose))
            page.gap();
        if (++written <= mostInFull || verbose)
            writeFinding(page, finding, machineOfFinding(snapshot, finding), !isHeadline);
        else if (written <= mostListed)
            page.paragraph({upperCase(nameOf(finding.severity)) + ": ", toneOf(finding.severity)}, {finding.summary});
    }
    if (written > mostListed && !verbose)
        page.line(
            {{fmt::format("--verbose lists {} more, and gives the evidence.", written - mostListed), Tone::Muted}});
    else if (written > mostInFull && !verbose)
        page.line({{"--verbose gives the evidence and next steps for these too.", Tone::Muted}});
}

void writeNotes(TextPage& page, const Snapshot& snapshot, const std::vector<Finding>& findings)
{
    bool first = true;
    for (const Finding& finding : findings) {
        if (isAlarm(finding))
            continue;
        if (page.style().verbose) {
            page.gap();
            writeFinding(page, finding, machineOfFinding(snapshot, finding));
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

void writeUnchecked(TextPage& page, const std::vector<Unchecked>& unchecked)
{
    if (!unchecked.empty())
        page.heading("Not checked");
    for (const Unchecked& item : unchecked) {
        page.paragraph({"  - "}, {item.what});
        if (!item.how.empty())
            writeStep(page, "    ", item.how);
    }
}

void writeOwnMachine(TextPage& page, const Snapshot& snapshot)
{
    writeMachine(page, snapshot.machine);
    writeRateSummary(page, snapshot);
    writeWatchedTraffic(page, snapshot);
    if (page.style().verbose) {
        for (const HeatmapKey& key : measuredHeatmaps(snapshot))
            writeHeatmap(page, buildHeatmap(snapshot, key));
        writeSweeps(page, snapshot);
    }
    writeCoverage(page, snapshot);
}

/// Each text once, though all its machines carry its count.
std::vector<LineCount> lineCountsOf(const Snapshot& snapshot)
{
    if (!snapshot.network)
        return snapshot.lines;
    std::vector<LineCount> counts;
    std::set<std::string_view> files;
    for (const Snapshot* member : membersOf(snapshot)) {
        std::ranges::copy_if(member->lines, std::back_inserter(counts),
                             [&](const LineCount& lines) { return files.insert(lines.file).second; });
    }
    return counts;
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
    for (const Notice& notice : noticesWithNetwork(snapshot)) {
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
    const std::vector<LineCount> counts = lineCountsOf(snapshot);
    for (const LineCount& lines : counts) {
        all.read += lines.read;
        all.silent += lines.silent;
        all.unread += lines.unread;
    }
    if (!counts.empty())
        page.paragraph({"  Lines    "},
                       {fmt::format("{} read, {} that say nothing, {} unread", all.read, all.silent, all.unread)});
}

std::string checkText(const Snapshot& snapshot, const TextStyle& style)
{
    TextPage page(style);
    writeVerdict(page, snapshot);
    const std::vector<Finding> findings = findingsToTell(snapshot, style.verbose);
    writeAlarms(page, snapshot, findings);
    std::vector<Unchecked> unchecked;
    if (snapshot.network) {
        writeNetworkSummary(page, snapshot);
        unchecked = snapshot.network->unchecked;
    } else {
        writeOthers(page, snapshot);
    }
    const std::vector<const Snapshot*> told = snapshot.network ? describedMembers(snapshot) : std::vector{&snapshot};
    if (told.size() == 1)
        writeOwnMachine(page, *told.front());
    for (const Snapshot* member : told) {
        // Of many machines, what one of them lacks would bury what the network does.
        if (told.size() == 1 || style.verbose)
            std::ranges::for_each(member->unchecked, [&](const Unchecked& item) { appendOnce(unchecked, item); });
    }
    writeNotes(page, snapshot, findings);
    writeUnchecked(page, unchecked);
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
