// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "report/diagram/faces.h"
#include "report/diagram/signs.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

/// Empty for those that a GPU does not show.
std::string_view gpuGaugeName(Gauge gauge)
{
    switch (gauge) {
    case Gauge::In:
        return "in";
    case Gauge::Out:
        return "out";
    case Gauge::Peer:
        return "peer";
    case Gauge::Own:
        return "own";
    case Gauge::Rdma:
    case Gauge::Memory:
        return {};
    }
    return {};
}

std::string readingText(const RateBadge& reading)
{
    const Measurement& result = *reading.measurement;
    if (hasFigure(result))
        return formatFigure(figureOf(result));
    return result.status == Status::Skipped ? "skip" : result.status == Status::Ok ? "n/a" : "FAIL";
}

/// What a GPU's box says where it has no rates. Each line comes in several wordings, the longest first.
std::vector<std::vector<std::string>> gpuFactLines(const Node& gpu, const std::string& model)
{
    const auto active = gpu.facts.get(fact::nvlinksActive);
    const auto total = gpu.facts.get(fact::nvlinksTotal);
    const auto partitions = gpu.facts.get(fact::partitions);
    std::vector<std::vector<std::string>> lines{{gpu.facts.holds(fact::lost) ? "lost" : ""},
                                                {gpu.facts.get(fact::driverBound) == false ? "no driver" : ""},
                                                {model},
                                                {gpu.pci ? toString(*gpu.pci) : ""}};
    if (active && total > 0)
        lines.push_back(
            {fmt::format("{} of {} NVLinks up", *active, *total), fmt::format("NVLink {}/{}", *active, *total)});
    lines.push_back({joinPresent({memoryText(gpu), gpu.facts.holds(fact::mig) ? "MIG" : ""}, ", ")});
    lines.push_back({partitions > 1 ? fmt::format("{} partitions", *partitions) : ""});
    lines.push_back({gpu.cpus.empty() ? "" : "CPUs " + gpu.cpus});
    return lines;
}

/// A family's name is dropped before the model's number is, and then what follows the number.
std::string gpuModelWithin(const Node& gpu, double room)
{
    std::string model = printable(shortModel(gpu.model));
    const auto tooWide = [&] { return textWidth(model, smallestText) > room; };
    while (tooWide() && model.find(' ') < model.find_first_of("0123456789"))
        model.erase(0, model.find(' ') + 1);
    while (tooWide() && model.find_last_of(" -/") != std::string::npos)
        model.erase(model.find_last_of(" -/"));
    return fitText(model, room, smallestText);
}

class GpuFace {
public:
    GpuFace(DiagramBox& box, const Node& gpu, Gauges gauges)
        : m_box(box),
          m_gpu(gpu),
          m_gauges(std::move(gauges)),
          m_full(box.rect.height >= metricsOf(Detail::Full).gpuHeight),
          m_left(box.rect.x + (m_full ? 8 : 5)),
          m_right(box.rect.right() - (m_full ? 8 : 5))
    {
        std::erase_if(m_gauges, [](const auto& entry) { return gpuGaugeName(entry.first).empty(); });
    }

    void draw(const std::string& mark, const std::string& event)
    {
        if (m_box.rect.height < metricsOf(Detail::Compact).gpuHeight)
            return drawSmall(mark);
        const double top = m_box.rect.y;
        const double badge = drawBadge(mark);
        write(displayName(m_gpu), top + (m_full ? 20 : 16), m_right - m_left - badge, m_full ? 14 : 12, true,
              Ink::Text);
        const std::string model = gpuModelWithin(m_gpu, m_right - m_left);
        if (m_full)
            write(model, top + 34, m_right - m_left, smallestText, false, Ink::MutedText);
        const double pitch = m_full ? 15 : 14;
        double y = top + (m_full ? 51 : 32);
        const auto hasRow = [&] { return y < m_box.rect.bottom() - 5; };
        const auto addLine = [&](const std::string& line, Ink ink) {
            if (!line.empty() && hasRow())
                write(line, std::exchange(y, y + pitch), m_right - m_left, smallestText, false, ink);
        };
        addLine(event, inkOf(m_box.emphasis, Ink::MutedText));
        for (const auto& [gauge, reading] : m_gauges) {
            if (hasRow())
                drawGauge(gauge, reading, std::exchange(y, y + pitch));
        }
        for (const auto& wordings : gpuFactLines(m_gpu, m_full ? "" : model)) {
            const std::string line = firstThatFits(wordings, m_right - m_left, smallestText);
            addLine(line.empty() && m_full ? wordings.back() : line, Ink::MutedText);
        }
    }

private:
    void write(std::string_view text, double y, double room, double size, bool bold, Ink ink)
    {
        m_box.drawing.emplace_back(
            TextShape{fitText(text, room, size, bold), {m_left, y}, size, bold, TextAlign::Left, ink});
    }

    /// Gives the width that it takes.
    double drawBadge(const std::string& mark)
    {
        if (m_box.emphasis == Emphasis::None) {
            drawStandingSign(m_box.drawing, *m_box.standing, {m_right - 5, m_box.rect.y + (m_full ? 15 : 12)}, 12,
                             inkOf(*m_box.standing), Ink::Background);
            return 13;
        }
        const std::string word = fitText(m_box.emphasis == Emphasis::Fault         ? "FAULT"
                                             : m_box.emphasis == Emphasis::Warning ? "WARN"
                                                                                   : mark,
                                         m_full ? 48 : 37, smallestText, true);
        const double width = textWidth(word, smallestText, true) + (m_full ? 8 : 4);
        const Rect badge{m_right + 2 - width, m_box.rect.y + (m_full ? 7 : 4), width, 15};
        m_box.drawing.emplace_back(RectShape{badge, 4, inkOf(m_box.emphasis, Ink::None)});
        m_box.drawing.emplace_back(
            TextShape{word, {badge.centre().x, badge.y + 11}, smallestText, true, TextAlign::Centre, Ink::Background});
        return width - 2;
    }

    void drawGauge(Gauge gauge, const RateBadge& reading, double y)
    {
        constexpr double nameRoom = 28;
        const double size = m_full ? 11 : smallestText;
        const double figureRoom = m_full ? 34 : 30;
        write(gpuGaugeName(gauge), y, nameRoom, smallestText, false, Ink::MutedText);
        drawMeter(m_box, {m_left + nameRoom, y - 7, m_right - m_left - nameRoom - figureRoom - 2, 7}, reading,
                  readingInk(reading, Ink::Meter));
        m_box.drawing.emplace_back(TextShape{fitText(readingText(reading), figureRoom, size, true),
                                             {m_right, y},
                                             size,
                                             true,
                                             TextAlign::Right,
                                             readingInk(reading, Ink::Text)});
    }

    /// Its name, and its weakest rate.
    void drawSmall(const std::string& mark)
    {
        const Rect& rect = m_box.rect;
        const double room = rect.width - 4;
        const auto weakest = std::ranges::min_element(m_gauges, {}, [](const auto& entry) {
            return std::tuple(!entry.second.flagged, entry.first == Gauge::Own, entry.second.level > healthyShare,
                              entry.second.level > healthyShare ? 0 : entry.second.level);
        });
        std::string detail = gpuModelWithin(m_gpu, room - 4);
        if (weakest != m_gauges.end()) {
            const auto& [gauge, reading] = *weakest;
            detail = fmt::format("{} {}", gpuGaugeName(gauge), readingText(reading));
            drawMeter(m_box, {rect.x + 5, rect.bottom() - 6, rect.width - 10, 3}, reading,
                      readingInk(reading, Ink::Meter));
        }
        detail = rect.height < twoLineBox ? "" : fitText(mark.empty() ? detail : mark, room, smallestText);
        const auto [x, y] = rect.centre();
        const double size = rect.height < twoLineBox ? smallestText : 11;
        m_box.drawing.emplace_back(
            TextShape{fitText(displayName(m_gpu), room, size, true), {x, detail.empty() ? y + 3 : y - 3}, size, true});
        if (!detail.empty())
            m_box.drawing.emplace_back(TextShape{
                detail, {x, y + 9}, smallestText, false, TextAlign::Centre, inkOf(m_box.emphasis, Ink::MutedText)});
    }

    DiagramBox& m_box;
    const Node& m_gpu;
    Gauges m_gauges;
    bool m_full;
    double m_left;
    double m_right;
};

} // namespace

void drawMeter(DiagramBox& box, const Rect& track, const RateBadge& reading, Ink ink)
{
    Drawing& drawing = box.drawing;
    const bool filled = std::get<RectShape>(drawing.front()).fill != Ink::Background;
    drawing.emplace_back(RectShape{track, track.height / 2, filled ? Ink::MeterTrack : Ink::Grid});
    if (reading.level > 0)
        drawing.emplace_back(
            RectShape{{track.x, track.y, std::max(track.height, track.width * reading.level), track.height},
                      track.height / 2,
                      ink});
}

Ink readingInk(const RateBadge& reading, Ink plain)
{
    return reading.flagged == Severity::Fault ? Ink::Fault : reading.flagged ? Ink::Warning : plain;
}

void drawGpu(DiagramBox& box, const Node& gpu, Gauges gauges, const std::string& mark, const std::string& event)
{
    GpuFace(box, gpu, std::move(gauges)).draw(mark, event);
}

} // namespace lanemap
