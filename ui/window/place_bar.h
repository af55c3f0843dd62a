// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QIcon>
#include <QTabBar>

#include <vector>

namespace lanemap::ui {

/// The tabs at the top of the window: the start page, the fleet, and each machine.
class PlaceBar : public QTabBar {
    Q_OBJECT

public:
    struct Place {
        QWidget* page = nullptr;
        QString title; ///< plain text
        QIcon icon;
    };

    PlaceBar();

    /// The first cannot be closed. No signal is sent.
    void setPlaces(const std::vector<Place>& places, const QWidget* current);
    /// Chooses the tab so many to the right, going round.
    void step(int by);

signals:
    void chosen(QWidget* page);
    void closeRequested(QWidget* page);

private:
    QWidget* makeCloser(QWidget* page);

    std::vector<QWidget*> m_pages;
};

} // namespace lanemap::ui
