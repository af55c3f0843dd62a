// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/network_map.h"
#include "ui/base/picture.h"
#include "ui/session/selection.h"
#include "ui/window/export_preview.h"

#include <QWidget>

namespace lanemap::ui {

class Explorer;

/// Saves the open machine, and exports what the explorer shows. Each call asks for a file and returns at once.
class Exporter : public QObject {
    Q_OBJECT

public:
    /// The choices apply to everything but save().
    Exporter(Session& session, Selection& selection, Explorer& explorer, ExportChoices& choices);

    /// Calls `then` once the snapshot is safely written.
    void save(const std::function<void()>& then = {});
    void exportReport();
    void exportDiagram();
    void exportPlot();
    void exportMeasurements();
    void exportLinks();
    void exportGraph();
    void exportSnapshot();
    void copyDiagram();
    void copyPlot();

signals:
    void done(const QString& message);
    void failed(const QString& message);

private:
    using Writer = std::function<void(const std::filesystem::path&)>;

    /// All that is open, or only the machine that is shown if that is not the one at the top.
    Snapshot subject() const;
    Palette palette() const { return m_choices.palette.value_or(Palette::Light); }
    std::optional<TestCase> route() const;
    std::string map(NetworkMapOptions options) const;
    std::string diagram() const;
    void preview(ExportPreview::Subject shown, const std::function<void()>& save, const std::function<void()>& copy);
    /// Throws Error if there is no plot.
    Figure plotFigure() const;
    void askAndWrite(const QString& title, const QString& nameEnding, const QStringList& filters, const Writer& write);
    void exportText(const QString& title, const QString& nameEnding, const QString& filter,
                    const std::function<std::string(const Snapshot&)>& render);
    bool attempt(const std::function<void()>& action, const QString& success);

    Session& m_session;
    Selection& m_selection;
    Explorer& m_explorer;
    ExportChoices& m_choices;
};

} // namespace lanemap::ui
