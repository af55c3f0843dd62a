// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <QIcon>
#include <QWidget>

namespace lanemap::ui {

/// One sentence with its icon, which opens to show its evidence and next steps.
class FindingCard : public QWidget {
    Q_OBJECT

public:
    struct Content {
        Severity severity = Severity::Note;
        std::string summary;
        std::vector<std::string> evidence;
        std::vector<std::string> next; ///< a step that is a command can be copied

        bool operator==(const Content&) const = default;
    };

    explicit FindingCard(Content content);

    const Content& content() const { return m_content; }
    bool isOpen() const { return m_details && !m_details->isHidden(); }
    void setOpen(bool open);

signals:
    void chosen();
    /// Enter was pressed on the open card.
    void activated();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QWidget* makeDetails() const;

    Content m_content;
    QWidget* m_details = nullptr; ///< made when first opened
};

} // namespace lanemap::ui
