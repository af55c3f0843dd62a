// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/session.h"

#include <QWidget>

class QPushButton;

namespace lanemap::ui {

class ElidedLabel;

/// Asks for a file, and records the session's watch in it.
void chooseRecording(QWidget* parent, Session& session);

/// Under the diagram while it shows traffic: which moment that is, what stands out in it, and the watch's buttons.
class WatchBar : public QWidget {
    Q_OBJECT

public:
    explicit WatchBar(Session& session);

private:
    QString title() const;
    QString detail() const;
    void showLines();
    void showButtons();

    Session& m_session;
    LiveWatch& m_watch;
    ElidedLabel* m_title;
    ElidedLabel* m_detail;
    QPushButton* m_pause;
    QPushButton* m_record;
    QPushButton* m_results;
    QPushButton* m_run;
};

} // namespace lanemap::ui
