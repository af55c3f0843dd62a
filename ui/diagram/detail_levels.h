// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"
#include "ui/session/session.h"

#include <QSizeF>

#include <map>
#include <memory>

namespace lanemap::ui {

/// The diagram at each level of detail, laid out when first needed. Text is never drawn smaller than it was laid out,
/// so a smaller picture is one with less in it.
class DetailLevels {
public:
    struct View {
        Detail detail = Detail::Full;
        double zoom = 1; ///< at least 1
    };

    /// The options' own level is ignored. Both must outlive this.
    DetailLevels(const Session& session, const DiagramOptions& options) : m_session(session), m_options(options) {}

    /// For when what is drawn has changed, but no box has moved.
    void forgetDrawings();
    /// For when only the frame of traffic has changed.
    void forgetTraffic() { m_drawings.clear(); }
    void forgetAll();

    std::shared_ptr<const Diagram> at(Detail detail);
    /// With nothing selected, so that a click moves nothing.
    QSizeF sizeOf(Detail detail);

    /// The fullest level that fits, else the least.
    View fitting(QSizeF room);
    /// The fullest level that is no larger than this share of the full diagram, enlarged to that size.
    View atScale(double scale);
    double scaleOf(View view);

private:
    const Session& m_session;
    const DiagramOptions& m_options;
    std::map<Detail, std::shared_ptr<const Diagram>> m_drawings;
    std::map<Detail, Diagram> m_blanks; ///< ready for any frame of traffic
    std::map<Detail, QSizeF> m_sizes;
};

/// The largest zoom at which the size fits the room.
double zoomToFit(QSizeF size, QSizeF room);

} // namespace lanemap::ui
