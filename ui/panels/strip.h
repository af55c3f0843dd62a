// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "report/palette.h"

#include <QIcon>
#include <QWidget>

#include <functional>

class QHBoxLayout;
class QLabel;
class QPushButton;

namespace lanemap::ui {

/// A tinted band across the window, with an icon and a row of widgets.
class Strip : public QWidget {
    Q_OBJECT

public:
    Strip();

    Ink ink() const { return m_ink; }

protected:
    void setLook(const QIcon& icon, Ink ink);
    QHBoxLayout& row() const { return *m_row; }
    void paintEvent(QPaintEvent* event) override;

private:
    QHBoxLayout* m_row;
    QIcon m_icon;
    Ink m_ink = Ink::MutedText;
};

/// Says what went wrong without stopping the user, and may offer a remedy.
class MessageStrip : public Strip {
    Q_OBJECT

public:
    MessageStrip();

    void showMessage(const QString& message, const QString& remedyLabel = {}, std::function<void()> remedy = {});

private:
    QLabel* m_text;
    QPushButton* m_remedyButton;
    std::function<void()> m_remedy;
};

/// A verdict, its reason, and what it is about.
class VerdictStrip : public Strip {
    Q_OBJECT

public:
    VerdictStrip();

    void showVerdict(Verdict verdict, const QString& headline, const QString& subject);
    void showComparison(Verdict verdict, const QString& headline, const QString& subject);
    /// Nothing wrong has been found, but links are left that no traffic has crossed.
    void showUnproven(bool partly, const QString& headline, const QString& subject);
    /// A line under the headline, until the next of these calls.
    void setDetail(const QString& detail);
    /// No verdict yet, since tests are running.
    void showPending(const QString& headline, const QString& subject);
    /// Nothing wrong so far, in a watch that goes on.
    void showWatching(const QString& headline, const QString& subject);
    /// Puts the widget at the right end.
    void append(QWidget* widget);

private:
    void setWords(const QString& word, const QString& headline, const QString& subject);

    QLabel* m_word;
    QLabel* m_headline;
    QLabel* m_detail;
    QLabel* m_subject;
};

} // namespace lanemap::ui
