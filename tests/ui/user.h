// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/suite.h"
#include "ui/window/main_window.h"

#include <QTemporaryDir>

namespace lanemap::ui {
class DiagramView;
class GridPlot;
class TextPane;
} // namespace lanemap::ui

namespace lanemap::test {

inline constexpr int patienceMs = 120'000;

/// A fresh window, and someone who works it by mouse and keyboard. What cannot be done throws Error, which fails
/// the test.
class User {
public:
    explicit User(OpenOptions options = {});
    ~User();

    ui::MainWindow& window() { return *m_window; }
    const Snapshot& snapshot() { return m_window->session().snapshot(); }
    QString path(const QString& name) const { return m_folder.filePath(name); }
    /// Returns the path.
    QString write(const QString& name, const std::string& bytes) const;

    /// As the command line does, and waits.
    void open(const std::string& source, bool check = false);
    void waitUntil(const std::function<bool()>& condition, const std::string& what);
    void waitForWork();

    /// The visible widget with this accessible name, or button with this text, in any window; null if there is none.
    QWidget* find(const QString& name) const;
    /// Waits for it to appear.
    QWidget& widget(const QString& name);
    /// All the words that are shown in it.
    std::string textOf(const QString& name);
    ui::GridPlot& heatmap();
    ui::DiagramView& diagram();
    /// Waits for the text to be read.
    ui::TextPane& sourceText();

    void click(const QString& name);
    void clickDevice(const std::string& id, Qt::KeyboardModifiers modifiers = {});
    void rightClickLink(const LinkId& link);
    void clickRow(const QString& name, int row);
    void clickTab(const QString& bar, const QString& title);
    void clickCell(std::size_t cell);
    /// Wherever the focus is: "Ctrl+V", "Return".
    void press(const QString& keys);
    void type(const QString& text);
    /// Clicks the menu's entry that starts with this text.
    void pickFromPopup(const QString& entry);
    void pickFromMenu(const QStringList& entries);
    void pickFromList(const QString& chooser, const QString& entry);
    void answerFileDialog(const QString& file);
    void paste(const std::string& text, const QString& keys = "Ctrl+V");
    void drop(const QString& file);

private:
    QWidget* keyboardTarget();

    QTemporaryDir m_folder;
    std::unique_ptr<ui::MainWindow> m_window;
};

} // namespace lanemap::test
