// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/events/timeline.h"
#include "report/diagram/metrics.h"
#include "report/diagram/readings.h"
#include "report/diagram/tags.h"
#include "report/shown_route.h"
#include "report/standings.h"

// The diagram in the making. The layouts decide where things go; the canvas decides how they look.
namespace lanemap {

/// What a wire stands for.
struct WireSubject {
    std::vector<const Link*> links;
    std::vector<NodeId> ends;
    std::string label;  ///< "Gen4 x16", "NVLink ×12"
    std::string brief;  ///< "x16", "×12"
    std::string detail; ///< the tag's second line, unless there is a rate or something graver to say
    std::string description;
    double width = 1.5;
    Ink ink = Ink::Wire;
    bool absent = false;  ///< the link is down, or missing where its siblings have one
    bool assumed = false; ///< the source does not show it
};

class Canvas {
public:
    enum class Purpose {
        Picture,
        Traffic, ///< with no results, and with room for gauges instead of labels
        Outline, ///< only its size is wanted, so nothing is labelled
    };

    Canvas(const Snapshot& snapshot, const DiagramOptions& options, Purpose purpose);

    const Snapshot& snapshot() const { return m_snapshot; }
    const Machine& machine() const { return m_snapshot.machine; }
    const DiagramOptions& options() const { return m_options; }
    const Metrics& metrics() const { return metricsOf(m_options.detail); }
    bool isForTraffic() const { return m_forTraffic; }
    const Readings& readings() const { return m_readings; }
    const std::vector<TimelineEntry>& events() const { return m_events; }
    const ShownRoute& route() const { return m_route; }
    const Measurement* routeResult() const { return m_routeResult; }
    Diagram& diagram() { return m_diagram; }
    const Diagram& diagram() const { return m_diagram; }

    Emphasis emphasisOf(const NodeId& id) const;
    Emphasis emphasisOf(const std::vector<const Link*>& links) const;
    /// Of the link that stands worst, or else is slowest for its kind.
    std::optional<TellingRate> tellingRateOf(const std::vector<const Link*>& links) const;

    /// Where a node's own box is; nothing if it has none.
    std::optional<Rect> rectOf(const NodeId& id) const;
    void addBox(const Node& node, const Rect& rect);
    /// One box for adapters that are alike.
    void addLikeBox(const std::vector<const Node*>& nodes, const Rect& rect);
    /// One box for what is not shown.
    void addFoldedBox(const std::vector<const Node*>& nodes, const Rect& rect);

    /// A wire for this one link, with its usual label and thickness.
    WireSubject subjectOf(const Link& link) const;
    /// Corners are rounded. With no spot, or nothing to say, it gets no tag.
    void addWire(const WireSubject& subject, const std::vector<Point>& corners, std::optional<TagSpot> spot);
    DiagramBand& addBand(const Rect& rect, Ink fill, const Pen& pen, const std::string& description);
    /// Once every box and wire is in place.
    void placeTags(double pictureWidth);

private:
    struct Label {
        std::size_t wire;
        WireSubject subject;
        TagSpot spot;
    };

    DiagramBox& startBox(const std::vector<const Node*>& nodes, const Rect& rect);
    void finishBox(DiagramBox& box) const;
    TagRequest requestFor(const Label& label) const;
    TagRequest gaugeRequestFor(const Label& label) const;
    TagRequest resultRequestFor(const Label& label) const;

    const Snapshot& m_snapshot;
    const DiagramOptions& m_options;
    bool m_labelled;
    bool m_forTraffic;
    AlarmMarks m_alarms;
    Readings m_readings;
    std::optional<TellingRates> m_rates;
    std::vector<TimelineEntry> m_events;
    ShownRoute m_route;
    const Measurement* m_routeResult = nullptr;
    std::unordered_map<NodeId, Rect> m_rects;
    std::vector<Label> m_labels;
    Diagram m_diagram;
};

/// The strong colour of an emphasis, or `plain` if there is none.
Ink inkOf(Emphasis emphasis, Ink plain);
/// Its pale colour.
Ink fillOf(Emphasis emphasis, Ink plain);
Emphasis emphasisFor(std::optional<Severity> alarm);
/// Thickness follows the square root of the rate, so that PCIe and NVLink fit one scale.
double wireWidthFor(std::optional<Rate> rate);
/// "×12" or "down"; empty if the count is unknown.
std::string countLabel(std::optional<int> count);

/// Each lays its part out below `top`, and gives its lower edge.
double layOutTree(Canvas& canvas, double top, double leastWidth);
double layOutFabrics(Canvas& canvas, double top);
double layOutFabricView(Canvas& canvas, double top, double leastWidth);
double layOutLegend(Canvas& canvas, double top, double width);
double layOutTicket(Canvas& canvas, double top, double width);
void layOutTitle(Canvas& canvas, double width);
/// Without a title the legend is always this high, so that results never change the picture's size.
double legendHeight(const Canvas& canvas, double width);
double titleHeight(const Snapshot& snapshot, double width);

} // namespace lanemap
