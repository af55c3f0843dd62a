// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/selection.h"

#include <QStackedWidget>

class QComboBox;
class QLabel;
class QToolButton;

namespace lanemap::ui {

class ElidedLabel;
class TextPane;

/// The paste, file or log that a claim came from, around the line that says it.
class SourcePanel : public QStackedWidget {
    Q_OBJECT

public:
    SourcePanel(Session& session, Selection& selection);

    /// For the title bar of its dock.
    QWidget* header() const { return m_header; }
    /// The texts that were read for this machine, and can be shown.
    std::vector<std::string> texts() const;

protected:
    void showEvent(QShowEvent* event) override;

private:
    void makeHeader();
    void cite(const std::vector<Source>& sources);
    void stepCitation(int by);
    void stepUnread();
    void moveTo(Source place);
    void refresh();
    void load();
    void showPlace();
    void explain(const QString& why);
    LineCount countOfLines() const;

    Session& m_session;
    std::vector<Source> m_cited;
    Source m_place;
    std::string m_loaded; ///< the file that the pane holds a part of
    bool m_partial = false;
    int m_requests = 0;
    std::vector<std::string> m_listed; ///< the files in the chooser
    QWidget* m_header;
    QComboBox* m_chooser;
    ElidedLabel* m_caption;
    QToolButton* m_previous;
    QToolButton* m_next;
    QToolButton* m_unread;
    QLabel* m_absence;
    TextPane* m_pane;
    Worker m_reader; ///< of its own, so that a line never waits for a test
};

} // namespace lanemap::ui
