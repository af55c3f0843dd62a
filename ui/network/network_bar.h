// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/network/network_selection.h"

#include <QWidget>

class QPushButton;

namespace lanemap::ui {

class ElidedLabel;

/// Under the map: what is selected, and the way into its host, or else what to collect there.
class NetworkBar : public QWidget {
    Q_OBJECT

public:
    NetworkBar(Session& session, NetworkSelection& selection);

private:
    void refresh();

    NetworkSelection& m_selection;
    ElidedLabel* m_title;
    ElidedLabel* m_detail;
    QPushButton* m_enter;
    QPushButton* m_add;
};

} // namespace lanemap::ui
