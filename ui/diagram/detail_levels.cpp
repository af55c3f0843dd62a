// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/diagram/detail_levels.h"

#include "report/diagram/traffic_layer.h"

#include <algorithm>
#include <cmath>

namespace lanemap::ui {

double zoomToFit(QSizeF size, QSizeF room)
{
    return std::min(room.width() / size.width(), room.height() / size.height());
}

void DetailLevels::forgetDrawings()
{
    m_drawings.clear();
    m_blanks.clear();
}

void DetailLevels::forgetAll()
{
    forgetDrawings();
    m_sizes.clear();
}

std::shared_ptr<const Diagram> DetailLevels::at(Detail detail)
{
    std::shared_ptr<const Diagram>& drawing = m_drawings[detail];
    if (drawing)
        return drawing;
    DiagramOptions options = m_options;
    options.detail = detail;
    if (options.overlay == Overlay::Traffic) {
        const auto [blank, isNew] = m_blanks.try_emplace(detail);
        if (isNew)
            blank->second = layOutForTraffic(m_session.snapshot(), options);
        drawing
            = std::make_shared<const Diagram>(withTraffic(blank->second, m_session.snapshot(), options.frame.get()));
    } else {
        drawing = std::make_shared<const Diagram>(m_session.isOpen() ? layOutDiagram(m_session.snapshot(), options)
                                                                     : Diagram());
    }
    return drawing;
}

QSizeF DetailLevels::sizeOf(Detail detail)
{
    const auto [entry, isNew] = m_sizes.try_emplace(detail);
    if (isNew) {
        DiagramOptions plain = m_options;
        plain.detail = detail;
        plain.focus = {};
        plain.route.reset();
        const bool selected = !m_options.focus.empty() || m_options.route;
        const Rect bounds = selected ? layOutDiagram(m_session.snapshot(), plain).bounds : at(detail)->bounds;
        entry->second = QSizeF(bounds.width, bounds.height).expandedTo({1, 1});
    }
    return entry->second;
}

DetailLevels::View DetailLevels::fitting(QSizeF room)
{
    constexpr double largest = 1.3;
    for (const Detail detail : allDetails) {
        if (const double zoom = zoomToFit(sizeOf(detail), room); zoom >= 1)
            return {detail, std::min(zoom, largest)};
    }
    return {allDetails.back()};
}

DetailLevels::View DetailLevels::atScale(double scale)
{
    constexpr double rounding = 1e-6; // so that zooming in and out again comes back to the same level
    for (const Detail detail : allDetails) {
        if (const double zoom = scale / scaleOf({detail}); zoom >= 1 - rounding)
            return {detail, std::max(zoom, 1.0)};
    }
    return {allDetails.back()};
}

double DetailLevels::scaleOf(View view)
{
    const auto diagonal = [this](Detail detail) { return std::hypot(sizeOf(detail).width(), sizeOf(detail).height()); };
    return view.zoom * diagonal(view.detail) / diagonal(Detail::Full);
}

} // namespace lanemap::ui
