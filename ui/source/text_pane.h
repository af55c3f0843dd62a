// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QPlainTextEdit>

#include <set>
#include <string>
#include <vector>

namespace lanemap::ui {

/// Lines of a text with their numbers. Cited and unread ones are tinted, and have a sign in the margin.
class TextPane : public QPlainTextEdit {
    Q_OBJECT

public:
    TextPane();

    void setLines(int firstLine, const std::vector<std::string>& lines);
    bool holdsLine(int line) const { return line >= m_firstLine && line < m_firstLine + m_lineCount; }
    /// Scrolls to `current`, which is 0 for none.
    void setMarks(int current, std::set<int> cited, std::set<int> unread);

    int currentLine() const { return m_current; }
    const std::set<int>& unreadLines() const { return m_unread; }
    QString lineText(int line) const;

protected:
    void resizeEvent(QResizeEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void tint();
    void reveal();
    void placeMargin();
    void paintMargin();

    QWidget* m_margin;
    int m_firstLine = 1;
    int m_lineCount = 0;
    int m_current = 0;
    std::set<int> m_cited;
    std::set<int> m_unread;
};

} // namespace lanemap::ui
