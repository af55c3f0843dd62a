// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/session.h"

#include <QScrollArea>

class QPushButton;
class QVBoxLayout;

namespace lanemap::ui {

/// The ways in: this machine, a file, a paste, another host, a fleet, what was opened lately, and the examples.
class StartPage : public QScrollArea {
    Q_OBJECT

public:
    StartPage();

    /// A card that triggers the action.
    void addWayIn(QAction* action, const QString& title, const QIcon& icon);
    void refreshRecent();
    /// Names the page that is open behind this one; empty if there is none.
    void setWayBack(const QString& title);

signals:
    void chosen(const lanemap::ui::Opening& opening);
    void backRequested();

private:
    void addRow(QVBoxLayout& list, const QString& title, const QString& explanation, const Opening& opening);

    QPushButton* m_back;
    QVBoxLayout* m_waysIn;
    QVBoxLayout* m_recent;
};

} // namespace lanemap::ui
