// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/start_page.h"

#include "simulate/examples.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/window/recent.h"
#include "ui/window/tile.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace lanemap::ui {
namespace {

QLabel* listHeading(const QString& text)
{
    QLabel* label = plainLabel(text, Tone::Strong);
    label->setForegroundRole(QPalette::PlaceholderText);
    label->setContentsMargins(10, 0, 0, 6);
    return label;
}

QLayout* masthead(QWidget* atTheRight)
{
    auto* logo = new QLabel;
    logo->setPixmap(applicationIcon().pixmap(56, 56));
    QLabel* name = plainLabel("Lanemap", Tone::Strong);
    QFont large = name->font();
    large.setPointSizeF(large.pointSizeF() * 2.1);
    name->setFont(large);
    auto* words = new QVBoxLayout;
    words->setSpacing(0);
    words->addWidget(name);
    words->addWidget(
        paragraph("See how a GPU server is wired, measure its links, and find the slow one.", Tone::Muted));
    auto* row = new QHBoxLayout;
    row->setSpacing(14);
    row->addWidget(logo);
    row->addLayout(words, 1);
    row->addWidget(atTheRight);
    return row;
}

} // namespace

StartPage::StartPage()
    : m_back(new QPushButton(icon(Glyph::Back), {})), m_waysIn(new QVBoxLayout), m_recent(new QVBoxLayout)
{
    setAccessibleName("Start page");
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setWidgetResizable(true);

    m_waysIn->setSpacing(8);
    m_recent->setSpacing(0);
    auto* left = new QVBoxLayout;
    left->setSpacing(18);
    left->addLayout(m_waysIn);
    left->addLayout(m_recent);
    left->addStretch();

    auto* examples = new QVBoxLayout;
    examples->setSpacing(0);
    examples->addWidget(listHeading("Examples (simulated)"));
    for (const ExampleInfo& example : listExamples())
        addRow(*examples, qs(example.name), qs(example.summary),
               {.sources = {"example:" + example.name}, .check = true});
    examples->addStretch();

    auto* columns = new QHBoxLayout;
    columns->setSpacing(36);
    columns->addLayout(left, 42);
    columns->addLayout(examples, 58);

    auto* content = new QWidget;
    content->setMaximumWidth(1120);
    auto* rows = new QVBoxLayout(content);
    rows->setSpacing(24);
    rows->addLayout(masthead(m_back));
    rows->addLayout(columns);

    auto* page = new QWidget;
    page->setBackgroundRole(QPalette::Base);
    auto* centred = new QGridLayout(page);
    centred->addWidget(content, 1, 1);
    centred->setRowStretch(0, 2);
    centred->setRowStretch(2, 3);
    for (const auto& [column, stretch] : {std::pair(0, 1), {1, 100}, {2, 1}})
        centred->setColumnStretch(column, stretch);
    setWidget(page);
    refreshRecent();
    connect(m_back, &QPushButton::clicked, this, &StartPage::backRequested);
}

void StartPage::setWayBack(const QString& title)
{
    m_back->setText(plainEntry("Back to " + fontMetrics().elidedText(title, Qt::ElideMiddle, 260)));
    m_back->setVisible(!title.isEmpty());
}

void StartPage::addWayIn(QAction* action, const QString& title, const QIcon& icon)
{
    auto* tile = new Tile(title, action->statusTip(), icon);
    connect(tile, &Tile::clicked, action, &QAction::trigger);
    m_waysIn->addWidget(tile);
    if (const int count = m_waysIn->count(); count == 1)
        setFocusProxy(tile);
    else
        setTabOrder(m_waysIn->itemAt(count - 2)->widget(), tile);
}

void StartPage::addRow(QVBoxLayout& list, const QString& title, const QString& explanation, const Opening& opening)
{
    auto* tile = new Tile(title, explanation);
    connect(tile, &Tile::clicked, this, [this, opening] { emit chosen(opening); });
    list.addWidget(tile);
}

void StartPage::refreshRecent()
{
    constexpr int mostShown = 3;
    while (const std::unique_ptr<QLayoutItem> item{m_recent->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater();
    }
    for (const RecentSources& entry : recentSources()) {
        if (m_recent->count() == 0)
            m_recent->addWidget(listHeading("Recent"));
        if (m_recent->count() <= mostShown)
            addRow(*m_recent, entry.title, entry.place, {.sources = entry.sources});
    }
}

} // namespace lanemap::ui
