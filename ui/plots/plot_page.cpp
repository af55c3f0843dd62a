// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/plot_page.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QScrollArea>
#include <QStackedLayout>

namespace lanemap::ui {

PlotPage::PlotPage(Session& session, Selection& selection)
    : m_session(session),
      m_selection(selection),
      m_controls(new QWidget(this)),
      m_stack(new QStackedLayout),
      m_absence(paragraph({}, Tone::Muted))
{
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    auto* row = new QHBoxLayout(m_controls);
    row->setContentsMargins(4, 3, 2, 0);
    row->setSpacing(4);
    row->setAlignment(Qt::AlignLeft);
    m_controls->hide();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_controls);
    column->addLayout(m_stack, 1);
    m_absence->setAlignment(Qt::AlignCenter);
    m_absence->setMargin(16);
    m_stack->addWidget(m_absence);

    const auto refreshIfSeen = [this] {
        if (isVisible())
            refresh();
    };
    connect(&session, &Session::changed, this, refreshIfSeen);
    onPaletteChange(this, refreshIfSeen);
    connect(&selection, &Selection::changed, this, [this] {
        if (isVisible())
            followSelection();
    });
}

std::optional<Figure> PlotPage::exported(const Snapshot& snapshot, Palette palette)
{
    refresh();
    return m_stack->currentWidget() == m_absence ? std::nullopt : std::optional(figure(snapshot, palette));
}

void PlotPage::setPlot(QWidget* plot)
{
    m_stack->addWidget(plot);
}

void PlotPage::setScrollingPlot(QWidget* plot)
{
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidgetResizable(true);
    area->setWidget(plot);
    setPlot(area);
}

QComboBox* PlotPage::addChooser(const QString& name)
{
    auto* chooser = new QComboBox;
    chooser->setAccessibleName(name);
    chooser->setToolTip(name);
    chooser->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    chooser->setMinimumWidth(80);
    chooser->setMaxVisibleItems(24);
    m_controls->layout()->addWidget(chooser);
    m_controls->show();
    return chooser;
}

void PlotPage::explainAbsence(const QString& why)
{
    m_absence->setText(why);
    m_stack->setCurrentIndex(why.isEmpty() ? 1 : 0);
}

void PlotPage::showEvent(QShowEvent*)
{
    refresh();
}

} // namespace lanemap::ui
