// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/window/export_choices.h"

#include <QDialog>
#include <QImage>

#include <functional>
#include <string>

class QLabel;

namespace lanemap::ui {

/// Shows a picture as it will be exported, with the choices that change it. Accepted means that it is to be saved.
class ExportPreview : public QDialog {
    Q_OBJECT

public:
    struct Subject {
        QString title;
        QString note;                     ///< what the file holds besides the picture
        bool hasRoute = false;            ///< one is selected, and can be drawn
        bool isReport = false;            ///< it can follow its reader's colours, and cannot be copied
        std::function<std::string()> svg; ///< by the choices as they stand. Throws Error.
    };

    /// The choices are changed in place.
    ExportPreview(QWidget* parent, Subject subject, ExportChoices& choices);

    const std::string& svg() const { return m_svg; }

signals:
    void copyRequested();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QLayout* makeChoices();
    void redraw();
    void showPicture();

    Subject m_subject;
    ExportChoices& m_choices;
    std::string m_svg;
    QImage m_image;
    QLabel* m_picture;
};

} // namespace lanemap::ui
