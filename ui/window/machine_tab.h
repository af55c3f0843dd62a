// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/selection.h"

#include <QStackedWidget>

class QLabel;

namespace lanemap::ui {

class Explorer;
class Exporter;
struct ExportChoices;

/// One machine, from the moment that it is asked for: its session, what is selected in it, and its views.
class MachineTab : public QStackedWidget {
    Q_OBJECT

public:
    explicit MachineTab(ExportChoices& choices);
    ~MachineTab() override;

    Session& session() { return m_session; }
    const Session& session() const { return m_session; }
    Selection& selection() { return m_selection; }
    Explorer& explorer() const { return *m_explorer; }
    Exporter& exporter() const { return *m_exporter; }

    void open(const Opening& opening);
    QString title() const;
    /// Of its verdict, or of work in progress.
    QIcon badge();

private:
    Session m_session;
    Selection m_selection{m_session};
    QLabel* m_waiting;
    Explorer* m_explorer;
    Exporter* m_exporter;
};

} // namespace lanemap::ui
