// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/place_bar.h"

#include "ui/base/icons.h"
#include "ui/base/strings.h"

#include <QToolButton>

#include <algorithm>

namespace lanemap::ui {

PlaceBar::PlaceBar()
{
    setAccessibleName("Open machines");
    setDocumentMode(true);
    setExpanding(false);
    setFocusPolicy(Qt::NoFocus);
    connect(this, &QTabBar::currentChanged, this,
            [this](int index) { emit chosen(m_pages.at(static_cast<std::size_t>(index))); });
}

void PlaceBar::setPlaces(const std::vector<Place>& places, const QWidget* current)
{
    constexpr int widestTitle = 220;
    const QSignalBlocker blocker(this);
    std::vector<QWidget*> pages;
    std::ranges::transform(places, std::back_inserter(pages), &Place::page);
    if (pages != m_pages) {
        m_pages = pages;
        while (count() > 0)
            removeTab(0);
        for (QWidget* page : pages) {
            if (const int index = addTab({}); index > 0)
                setTabButton(index, RightSide, makeCloser(page));
        }
    }
    int index = 0;
    for (const Place& place : places) {
        setTabText(index, plainEntry(fontMetrics().elidedText(place.title, Qt::ElideMiddle, widestTitle)));
        setTabToolTip(index, plainTip(place.title));
        setTabIcon(index, place.icon);
        if (QWidget* closer = tabButton(index, RightSide))
            closer->setAccessibleName("Close " + place.title);
        if (place.page == current)
            setCurrentIndex(index);
        ++index;
    }
}

void PlaceBar::step(int by)
{
    setCurrentIndex((currentIndex() + by + count()) % count());
}

/// The style's own ignores the palette.
QWidget* PlaceBar::makeCloser(QWidget* page)
{
    auto* closer = new QToolButton;
    closer->setIcon(icon(Glyph::Close, Ink::MutedText));
    closer->setIconSize({12, 12});
    closer->setFixedSize(18, 18);
    closer->setAutoRaise(true);
    closer->setFocusPolicy(Qt::NoFocus);
    connect(closer, &QToolButton::clicked, this, [this, page] { emit closeRequested(page); });
    return closer;
}

} // namespace lanemap::ui
