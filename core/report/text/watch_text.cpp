// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/text/watch_text.h"

#include "report/diagram/traffic_words.h"
#include "report/structure.h"
#include "report/text/sections.h"
#include "report/text/traffic_rows.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace lanemap {
namespace {

constexpr std::size_t gaugeFigureWidth = 6;

std::string repeatedText(std::string_view part, std::size_t count)
{
    std::string text;
    for (std::size_t done = 0; done < count; ++done)
        text += part;
    return text;
}

std::string paddedTo(std::string text, std::size_t width)
{
    return text.append(width - std::min(width, columnsOf(text)), ' ');
}

/// The spans, made printable, as far as they fit.
TextRow clippedTo(TextRow spans, std::size_t width)
{
    for (TextSpan& span : spans) {
        span.text = printable(span.text);
        if (columnsOf(span.text) > width) {
            std::size_t length = std::min(span.text.size(), 4 * width);
            while (length > 0 && columnsOf(std::string_view(span.text).substr(0, length + 1)) > width)
                --length;
            span.text = span.text.substr(0, length) + (width > 0 ? "…" : "");
        }
        width -= std::min(width, columnsOf(span.text));
    }
    return spans;
}

std::string rateFigure(Rate rate)
{
    return rate < leastShownRate ? "0"
                                 : fmt::format("{:.{}f}", rate.gbPerSecond(),
                                               rate.gbPerSecond() < 9.995 ? 2 : (rate.gbPerSecond() < 99.95 ? 1 : 0));
}

/// Whether much of the sum over a switch's devices may have stayed among them.
bool isUpperBound(const LinkTraffic& traffic)
{
    return traffic.rate - traffic.certain > std::max(leastShownRate, traffic.rate * 0.05);
}

std::string markOf(const LinkTraffic& traffic)
{
    if (traffic.sampled)
        return "?";
    return isUpperBound(traffic) ? "≤" : (traffic.inferred ? "~" : "");
}

/// Solid for what surely crossed, shaded for what may have.
void appendBar(TextRow& spans, const LinkTraffic& traffic, std::size_t width, std::optional<Severity> alarm)
{
    constexpr std::array eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const auto share = traffic.share();
    if (!share) {
        spans.push_back({std::string(width, ' ')});
        return;
    }
    const double cells = static_cast<double>(width);
    const auto sure
        = static_cast<std::size_t>(std::lround(std::min(*share, traffic.certain / *traffic.capacity) * cells * 8));
    const auto reach = static_cast<std::size_t>(std::lround(*share * cells));
    const bool shaded = reach > (sure + 7) / 8;
    const std::string solid = repeatedText("█", sure / 8) + (shaded ? "" : eighths.at(sure % 8));
    const std::size_t maybe = shaded ? reach - sure / 8 : 0;
    spans.push_back({solid, alarm ? toneOf(alarm) : (traffic.isFull() ? Tone::Ok : Tone::Command)});
    spans.push_back({repeatedText("░", maybe), Tone::Muted});
    spans.push_back({repeatedText("·", width - columnsOf(solid) - maybe), Tone::Muted});
}

std::string stateOf(const TrafficRow& row, const TrafficFrame& frame)
{
    if (row.continues)
        return {};
    if (std::ranges::count(frame.lost, row.node->id) > 0)
        return "LOST";
    return std::ranges::count(frame.silent, row.node->id) > 0 ? "NO ANSWER" : "";
}

std::string processesOf(const TrafficRow& row, const TrafficFrame& frame, bool withPids)
{
    std::vector<std::string> parts;
    for (const GpuProcess& process : frame.processes) {
        if (process.gpu != row.node->id || row.continues)
            continue;
        parts.push_back(joinPresent({processTitle(process),
                                     withPids && !process.name.empty() ? fmt::format("({})", process.pid) : "",
                                     process.memory ? roughSize(*process.memory) : ""},
                                    " "));
    }
    return join(parts, ", ");
}

/// The rows in columns: PCIe in and out, then what lies beyond the device. With no bars, each has mean and peak.
class TrafficTable {
public:
    TrafficTable(const Snapshot& snapshot, const TrafficFrame& frame, std::vector<TrafficRow> rows, bool withBars,
                 std::size_t width)
        : m_machine(snapshot.machine),
          m_frame(frame),
          m_alarms(markAlarms(snapshot)),
          m_rows(std::move(rows)),
          m_width(width)
    {
        constexpr std::size_t widestName = 28;
        for (const TrafficRow& row : m_rows) {
            m_nameWidth = std::max(m_nameWidth, std::min(widestName, columnsOf(row.twig + printable(row.name))));
            m_hasPcie = m_hasPcie || row.pcie.isCounted();
            if (row.beyond.isCounted())
                m_kinds.emplace(row.beyond.kind(), kindTitle(row.beyond.kind()));
        }
        const std::size_t gauges = std::max(2U, (m_hasPcie ? 2U : 0U) + (m_kinds.empty() ? 0U : 2U));
        const std::size_t forRemarks = std::clamp<std::size_t>(width / 5, 13, 24);
        const std::size_t each = (width - std::min(width, m_nameWidth + forRemarks)) / gauges;
        m_barWidth = withBars ? std::clamp<std::size_t>(each, gaugeFigureWidth + 5, 32) - gaugeFigureWidth - 2 : 0;
    }

    void write(TextPage& page, std::size_t mostRows) const
    {
        writeHeader(page);
        const std::size_t shown = m_rows.size() > mostRows ? std::max<std::size_t>(mostRows, 1) - 1 : m_rows.size();
        for (std::size_t index = 0; index < shown; ++index) {
            const TextRow spans = spansOf(m_rows[index]);
            page.line(m_barWidth > 0 ? clippedTo(spans, m_width) : spans);
        }
        if (shown < m_rows.size())
            page.line({{fmt::format("and {} more, for a taller window", m_rows.size() - shown), Tone::Muted}});
    }

    /// Of the marks that the rows can show, so that it stays the same from frame to frame.
    std::string legend() const
    {
        const auto anyRow = [&](NodeKind kind) {
            return std::ranges::any_of(
                m_rows, [&](const TrafficRow& row) { return row.node->kind == kind && row.pcie.isCounted(); });
        };
        const bool uplinks = anyRow(NodeKind::PcieSwitch);
        return joinPresent({uplinks || anyRow(NodeKind::Hca) ? "~ inferred" : "",
                            uplinks ? "≤ inferred, may have stayed below the switch" : "",
                            std::ranges::any_of(m_frame.traffic, &LinkTraffic::sampled) ? "? sampled" : "",
                            std::ranges::any_of(m_rows, [&](const TrafficRow& row) { return lacksCounter(row); })
                                ? "- no counter"
                                : ""},
                           "   ");
    }

private:
    std::size_t gaugeWidth() const
    {
        return m_barWidth > 0 ? m_barWidth + gaugeFigureWidth + 2 : 2 * gaugeFigureWidth + 3;
    }

    void writeHeader(TextPage& page) const
    {
        std::vector<std::string> kinds;
        for (const auto& [kind, title] : m_kinds)
            kinds.push_back(title);
        std::string titles(m_nameWidth, ' ');
        std::string directions = paddedTo("GB/s", m_nameWidth);
        for (const std::string& title : {std::string(m_hasPcie ? "PCIe" : ""), joinProse(kinds, "or")}) {
            if (title.empty())
                continue;
            titles += paddedTo("  " + title, 2 * gaugeWidth());
            directions += paddedTo("  in", gaugeWidth()) + paddedTo("  out", gaugeWidth());
        }
        page.line(clippedTo({{titles}}, m_width));
        page.line(clippedTo({{directions, Tone::Muted}}, m_width));
    }

    std::optional<Severity> alarmOf(const TrafficRow& row, bool pcie) const
    {
        std::optional<Severity> gravest;
        for (const LinkId& id : row.links) {
            const auto alarm = m_alarms.links.find(id);
            const Link* link = m_machine.findLink(id);
            if (alarm != m_alarms.links.end() && link && (link->kind == LinkKind::Pcie) == pcie)
                gravest = std::max(gravest, std::optional(alarm->second));
        }
        return gravest;
    }

    bool shouldCount(const TrafficRow& row, bool pcie) const
    {
        if (pcie)
            return m_hasPcie && row.node->kind != NodeKind::Package && !row.continues;
        const auto joinsGpus = [](const Link* link) { return isGpuInterconnect(link->kind); };
        return !m_kinds.empty()
            && (row.node->kind == NodeKind::Hca
                || (row.node->kind == NodeKind::Gpu
                    && std::ranges::any_of(m_machine.linksOf(row.node->id), joinsGpus)));
    }

    bool lacksCounter(const TrafficRow& row) const
    {
        return (shouldCount(row, true) && !(row.pcie.in.sum && row.pcie.out.sum))
            || (shouldCount(row, false) && !(row.beyond.in.sum && row.beyond.out.sum));
    }

    void appendGauges(TextRow& spans, const TrafficRow& row, bool pcie) const
    {
        const RowFlows& flows = pcie ? row.pcie : row.beyond;
        const bool expected = shouldCount(row, pcie);
        for (const RowFlow* flow : {&flows.in, &flows.out}) {
            if (!flow->sum) {
                spans.push_back({paddedTo(expected ? "  -" : "", gaugeWidth()), Tone::Muted});
                continue;
            }
            const std::string figure = markOf(*flow->sum) + rateFigure(flow->sum->rate);
            const Tone tone = flow->sum->rate < leastShownRate ? Tone::Muted : Tone::Plain;
            if (m_barWidth == 0) {
                spans.push_back(
                    {paddedTo(fmt::format("  {} / {}", figure, rateFigure(flow->peak)), gaugeWidth()), tone});
                continue;
            }
            spans.push_back({"  "});
            appendBar(spans, *flow->sum, m_barWidth, alarmOf(row, pcie));
            spans.push_back(
                {paddedTo("", gaugeFigureWidth - std::min(gaugeFigureWidth, columnsOf(figure))) + figure, tone});
        }
    }

    /// The mode of a link that is blamed, as it runs now.
    std::string blamedMode(const TrafficRow& row) const
    {
        const Link* link = row.continues ? nullptr : m_machine.uplink(row.node->id);
        if (!link || !m_alarms.links.contains(link->id))
            return {};
        const auto mode = m_frame.modes.find(link->id);
        return toString(mode == m_frame.modes.end() ? link->mode : mode->second);
    }

    TextRow spansOf(const TrafficRow& row) const
    {
        std::optional<Severity> alarm = alarmOf(row, true);
        if (const auto own = m_alarms.nodes.find(row.node->id); own != m_alarms.nodes.end() && !row.continues)
            alarm = own->second;
        const Tone tone = row.continues ? Tone::Muted : (row.node->kind == NodeKind::Gpu ? Tone::Strong : Tone::Plain);
        TextRow spans = clippedTo({{row.twig, Tone::Muted}, {row.name, alarm ? toneOf(alarm) : tone}}, m_nameWidth);
        spans.push_back({std::string(m_nameWidth - columnsOf(spans[0].text + spans[1].text), ' ')});
        if (m_hasPcie)
            appendGauges(spans, row, true);
        if (!m_kinds.empty())
            appendGauges(spans, row, false);
        const std::string trouble = joinPresent({stateOf(row, m_frame), blamedMode(row)}, " ");
        spans.push_back({trouble.empty() ? " " : "  " + trouble, toneOf(alarm.value_or(Severity::Warning))});
        spans.push_back({' ' + processesOf(row, m_frame, m_width >= 110)});
        if (spans.back().text == " ")
            spans.back().text.clear();
        return spans;
    }

    const Machine& m_machine;
    const TrafficFrame& m_frame;
    AlarmMarks m_alarms;
    std::vector<TrafficRow> m_rows;
    std::size_t m_width;
    std::size_t m_nameWidth = 4;
    std::size_t m_barWidth = 0;
    bool m_hasPcie = false;
    std::map<LinkKind, std::string> m_kinds;
};

/// The verdict and further alarms, as far as they fit.
std::vector<std::string> verdictLines(const Snapshot& snapshot, const TextStyle& style, std::size_t most)
{
    TextPage page(style);
    page.paragraph({upperCase(nameOf(snapshot.verdict)) + ": ", toneOf(snapshot.verdict)}, {snapshot.headline});
    for (const Finding& finding : snapshot.findings) {
        if (isAlarm(finding) && !contains(snapshot.headline, finding.summary))
            page.paragraph({upperCase(nameOf(finding.severity)) + ": ", toneOf(finding.severity)}, {finding.summary});
    }
    const auto all = split(page.text(), '\n');
    return {all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(most, all.size() - 1))};
}

std::string flowsInWords(const RowFlows& flows)
{
    if (!flows.isCounted())
        return {};
    const auto one = [](const RowFlow& flow) {
        if (!flow.sum)
            return std::string("unknown");
        const auto share = flow.sum->share();
        return fmt::format("{}{} GB/s{}", isUpperBound(*flow.sum) ? "up to " : "", rateFigure(flow.sum->rate),
                           share ? fmt::format(" ({:.0f}%)", *share * 100) : "");
    };
    const LinkTraffic& any = (flows.in.sum ? flows.in : flows.out).sum.value();
    return joinPresent({fmt::format("{} in {}, out {}", kindTitle(flows.kind()), one(flows.in), one(flows.out)),
                        any.inferred ? "inferred" : "", any.sampled ? "sampled" : ""},
                       ", ");
}

} // namespace

std::string watchScreen(const Snapshot& snapshot, const TrafficFrame& frame, const TextStyle& style, std::size_t height)
{
    // Its room is kept whether it is needed or not, so that the tree does not jump as findings come.
    const std::size_t forVerdict = std::clamp<std::size_t>(height / 10, 2, 6);
    const std::size_t room = height - std::min(height, forVerdict + 5);
    std::vector<TrafficRow> rows;
    for (const TrafficDetail detail :
         {TrafficDetail::EveryLink, TrafficDetail::Tree, TrafficDetail::TopSwitches, TrafficDetail::Devices}) {
        rows = trafficRows(snapshot, frame, detail);
        if (rows.size() <= room)
            break;
    }
    const TrafficTable table(snapshot, frame, std::move(rows), true, style.width);
    TextPage page(style);
    page.line(clippedTo({{machineTitle(snapshot.machine), Tone::Strong},
                         {"   " + clockText(frame.end)},
                         {"   Ctrl+C ends with a summary", Tone::Muted}},
                        style.width));
    table.write(page, room);
    page.line(clippedTo({{table.legend(), Tone::Muted}}, style.width));
    page.gap();
    const std::vector<std::string> verdict
        = verdictLines(snapshot, style, height - std::min(height, split(page.text(), '\n').size() - 1));
    return page.text() + join(verdict, "\n") + (verdict.empty() ? "" : "\n");
}

std::string watchLines(const Snapshot& snapshot, const TrafficFrame& frame, const std::vector<Finding>& news,
                       const TextStyle& style)
{
    TextPage page(style);
    const std::string time = fmt::format("{:.2f} s{}  ", frame.end.count(),
                                         snapshot.machine.origin == MachineOrigin::Simulated ? " (simulated)" : "");
    for (const TrafficRow& row :
         trafficRows(snapshot, frame, style.verbose ? TrafficDetail::EveryLink : TrafficDetail::Tree)) {
        const std::string words = joinPresent(
            {flowsInWords(row.pcie), flowsInWords(row.beyond), stateOf(row, frame), processesOf(row, frame, true)},
            "; ");
        if (!words.empty())
            page.line({{time}, {displayName(*row.node) + (row.continues ? ", " + row.name : "") + ": "}, {words}});
    }
    if (page.text().empty())
        page.line({{time}, {"no counter could be read"}});
    for (const Finding& finding : news)
        page.line({{time}, {upperCase(nameOf(finding.severity)) + ": ", toneOf(finding.severity)}, {finding.summary}});
    return page.text();
}

void writeWatchedTraffic(TextPage& page, const Snapshot& snapshot)
{
    const TrafficFrame means = meanTrafficOf(snapshot);
    if (means.traffic.empty())
        return;
    page.heading("Traffic", fmt::format("mean / peak, over {}", lengthText(means.length)));
    auto rows = trafficRows(snapshot, means, page.style().verbose ? TrafficDetail::EveryLink : TrafficDetail::Tree);
    const std::size_t count = rows.size();
    const TrafficTable table(snapshot, means, std::move(rows), false, page.style().width);
    table.write(page, count);
    if (const std::string legend = table.legend(); !legend.empty())
        page.line({{legend, Tone::Muted}});
}

} // namespace lanemap
