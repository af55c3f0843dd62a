// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/strip.h"

#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace lanemap::ui {
namespace {

const char* wordFor(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Ok:
        return "OK";
    case Verdict::Warning:
        return "Warning";
    case Verdict::Fault:
        return "Fault";
    case Verdict::Unknown:
        break;
    }
    return "No verdict";
}

} // namespace

Strip::Strip() : m_row(new QHBoxLayout(this))
{
    m_row->setContentsMargins(44, 6, 12, 7);
    m_row->setSpacing(12);
    setMinimumHeight(38);
}

void Strip::setLook(const QIcon& icon, Ink ink)
{
    m_icon = icon;
    m_ink = ink;
    update();
}

void Strip::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    QColor tint = colour(m_ink);
    painter.fillRect(rect(), colour(Ink::Background));
    tint.setAlphaF(0.12F);
    painter.fillRect(rect(), tint);
    tint.setAlphaF(0.3F);
    painter.fillRect(0, height() - 1, width(), 1, tint);
    m_icon.paint(&painter, {12, height() / 2 - 12, 24, 24});
}

MessageStrip::MessageStrip() : m_text(paragraph()), m_remedyButton(new QPushButton)
{
    setAccessibleName("Message");
    setLook(icon(Severity::Warning), Ink::Warning);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* dismiss = new QToolButton;
    dismiss->setIcon(icon(Glyph::Close));
    dismiss->setAutoRaise(true);
    dismiss->setAccessibleName("Dismiss");
    dismiss->setToolTip("Dismiss");
    row().addWidget(m_text, 1);
    row().addWidget(m_remedyButton);
    row().addWidget(dismiss);
    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    connect(m_remedyButton, &QPushButton::clicked, this, [this] {
        hide();
        std::exchange(m_remedy, {})();
    });
    hide();
}

void MessageStrip::showMessage(const QString& message, const QString& remedyLabel, std::function<void()> remedy)
{
    constexpr qsizetype longest = 1200; // it may quote another machine
    m_text->setText(message.size() > longest ? message.left(longest) + "…" : message);
    setAccessibleDescription(m_text->text());
    m_remedy = std::move(remedy);
    m_remedyButton->setText(plainEntry(remedyLabel));
    m_remedyButton->setVisible(m_remedy != nullptr);
    show();
}

VerdictStrip::VerdictStrip()
    : m_word(plainLabel({}, Tone::Strong)),
      m_headline(paragraph()),
      m_detail(paragraph({}, Tone::Muted)),
      m_subject(plainLabel({}, Tone::Muted))
{
    setAccessibleName("Verdict");
    for (QLabel* label : {m_word, m_headline}) {
        QFont larger = label->font();
        larger.setPointSizeF(larger.pointSizeF() * 1.15);
        label->setFont(larger);
    }
    m_headline->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_subject->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    row().addWidget(m_word);
    auto* lines = new QVBoxLayout;
    lines->setSpacing(0);
    lines->addWidget(m_headline);
    lines->addWidget(m_detail);
    row().addLayout(lines, 1);
    row().addWidget(m_subject);
}

void VerdictStrip::showVerdict(Verdict verdict, const QString& headline, const QString& subject)
{
    setLook(icon(verdict), inkOf(verdict));
    setWords(wordFor(verdict), headline, subject);
}

void VerdictStrip::showComparison(Verdict verdict, const QString& headline, const QString& subject)
{
    const Ink ink = verdict == Verdict::Ok ? Ink::Ok : Ink::Changed;
    setLook(icon(Glyph::Compare, ink), ink);
    setWords("Compared", headline, subject);
}

void VerdictStrip::showUnproven(bool partly, const QString& headline, const QString& subject)
{
    setLook(icon(Glyph::Partial, Ink::MutedText), Ink::MutedText);
    setWords(partly ? "Partly tested" : "Not tested", headline, subject);
}

void VerdictStrip::setDetail(const QString& detail)
{
    m_detail->setText(detail);
    m_detail->setVisible(!detail.isEmpty());
}

void VerdictStrip::showPending(const QString& headline, const QString& subject)
{
    setLook(icon(Glyph::Run, Ink::Highlight), Ink::Highlight);
    setWords("Measuring", headline, subject);
}

void VerdictStrip::showWatching(const QString& headline, const QString& subject)
{
    setLook(icon(Glyph::Watch, Ink::Highlight), Ink::Highlight);
    setWords("Watching", headline, subject);
}

void VerdictStrip::setWords(const QString& word, const QString& headline, const QString& subject)
{
    m_word->setText(word);
    m_headline->setText(headline);
    setDetail({});
    m_subject->setText(fontMetrics().elidedText(subject, Qt::ElideMiddle, 300));
    setAccessibleDescription(word + ": " + headline);
}

void VerdictStrip::append(QWidget* widget)
{
    row().addWidget(widget);
}

} // namespace lanemap::ui
