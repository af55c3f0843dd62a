// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/work_progress.h"

#include "ui/base/strings.h"
#include "ui/panels/elided_label.h"

#include <QHBoxLayout>
#include <QProgressBar>
#include <QToolButton>

#include <cmath>

namespace lanemap::ui {

WorkProgress::WorkProgress(QAction* cancel)
    : m_activity(new ElidedLabel),
      m_remaining(plainLabel({}, Tone::Muted)),
      m_bar(new QProgressBar),
      m_cancel(new QToolButton)
{
    setAccessibleName("Work");
    m_activity->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_bar->setAccessibleName("Progress");
    m_bar->setFixedSize(180, 10);
    m_bar->setTextVisible(false);
    m_cancel->setDefaultAction(cancel);
    m_cancel->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(8, 0, 4, 0);
    row->setSpacing(10);
    row->addWidget(m_activity, 1);
    row->addWidget(m_bar);
    row->addWidget(m_remaining);
    row->addWidget(m_cancel);
}

void WorkProgress::showWork(const Worker& worker)
{
    const Progress& progress = worker.progress();
    QStringList remaining;
    if (progress.total > 0)
        remaining.append(QString("%1 of %2").arg(progress.done).arg(progress.total));
    if (progress.timeLeft) {
        const long seconds = std::max(1L, std::lround(progress.timeLeft->count()));
        remaining.append(seconds < 100 ? QString("%1 s left").arg(seconds)
                                       : QString("%1 min left").arg((seconds + 30) / 60));
    }
    if (worker.waiting() > 0)
        remaining.append(QString("%1 queued").arg(worker.waiting()));
    m_remaining->setText(remaining.join(", "));
    m_activity->setLine(worker.isStopping()            ? "Stopping…"
                            : progress.current.empty() ? worker.title() + "…"
                                                       : worker.title() + ": " + qs(progress.current));
    m_bar->setRange(0, static_cast<int>(progress.total));
    m_bar->setValue(static_cast<int>(progress.done));
    setVisible(worker.isBusy());
}

} // namespace lanemap::ui
