// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/session.h"

#include <QWidget>

class QComboBox;
class QPushButton;

namespace lanemap::ui {

class VerdictStrip;

/// The verdict, which is green only once it rests on tests; what is left to test; the machines of a cluster; and the
/// outcome of a comparison.
class Banner : public QWidget {
    Q_OBJECT

public:
    explicit Banner(Session& session);

private:
    void refresh();
    void showVerdict();
    void showNetwork();
    void showCluster();

    Session& m_session;
    VerdictStrip* m_cluster; ///< keeps an alarm in sight while another machine is shown
    VerdictStrip* m_verdict;
    VerdictStrip* m_comparison;
    QPushButton* m_testRest;
    QPushButton* m_back;
    QComboBox* m_machines;
    bool m_wasMeasuring = false;
};

} // namespace lanemap::ui
