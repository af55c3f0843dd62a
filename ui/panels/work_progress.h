// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/worker.h"

#include <QWidget>

class QLabel;
class QProgressBar;
class QToolButton;

namespace lanemap::ui {

class ElidedLabel;

/// In the status bar while work runs: what it is, the time left, what waits behind it, and Cancel.
class WorkProgress : public QWidget {
    Q_OBJECT

public:
    explicit WorkProgress(QAction* cancel);

    void showWork(const Worker& worker);

private:
    ElidedLabel* m_activity;
    QLabel* m_remaining;
    QProgressBar* m_bar;
    QToolButton* m_cancel;
};

} // namespace lanemap::ui
