// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/base/theme.h"
#include "report/standings.h"

#include <QApplication>
#include <QEvent>
#include <QSettings>
#include <QStyle>
#include <QToolTip>
#include <QWidget>

namespace lanemap::ui {
namespace {

QPalette widgetPalette(Palette palette)
{
    const bool dark = palette == Palette::Dark;
    const auto ink = [&](Ink which) { return toColour(colourOf(which, palette)); };
    const QColor window = dark ? ink(Ink::Background).lighter(140) : QColor(0xf3, 0xf4, 0xf6);
    QPalette colours(dark ? window.lighter(135) : QColor(0xf7, 0xf8, 0xfa), window);
    colours.setColor(QPalette::Base, ink(Ink::Background));
    colours.setColor(QPalette::AlternateBase, ink(Ink::Panel));
    colours.setColor(QPalette::ToolTipBase, window);
    colours.setColor(QPalette::PlaceholderText, ink(Ink::MutedText));
    colours.setColor(QPalette::Highlight, ink(Ink::Highlight));
    colours.setColor(QPalette::Link, ink(Ink::Highlight));
    colours.setColor(QPalette::HighlightedText, toColour(textColourOn(colourOf(Ink::Highlight, palette))));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        colours.setColor(role, ink(Ink::Text));
        colours.setColor(QPalette::Disabled, role, dark ? QColor(0x78, 0x7f, 0x89) : QColor(0x98, 0x9e, 0xa7));
    }
    return colours;
}

class PaletteWatcher : public QObject {
public:
    PaletteWatcher(QWidget* widget, std::function<void()> react) : QObject(widget), m_react(std::move(react))
    {
        widget->installEventFilter(this);
    }

    bool eventFilter(QObject*, QEvent* event) override
    {
        if (event->type() == QEvent::PaletteChange)
            m_react();
        return false;
    }

private:
    std::function<void()> m_react;
};

} // namespace

void applyScheme(Scheme scheme)
{
    static const QPalette desktopPalette = QApplication::palette();
    static const QString desktopStyle = QApplication::style()->name();
    // Only Fusion is sure to obey a palette.
    const QString style = scheme == Scheme::System ? desktopStyle : "fusion";
    if (QApplication::style()->name() != style)
        QApplication::setStyle(style);

    if (scheme == Scheme::System && desktopPalette != QApplication::style()->standardPalette())
        QApplication::setPalette(desktopPalette);
    else
        QApplication::setPalette(widgetPalette(scheme == Scheme::Dark ? Palette::Dark : Palette::Light));
    QToolTip::setPalette(QApplication::palette());
}

void chooseScheme(Scheme scheme)
{
    QSettings().setValue("colours", static_cast<int>(scheme));
    applyScheme(scheme);
}

Scheme chosenScheme()
{
    const int stored = QSettings().value("colours").toInt();
    for (const Scheme scheme : {Scheme::Light, Scheme::Dark}) {
        if (stored == static_cast<int>(scheme))
            return scheme;
    }
    return Scheme::System;
}

Palette currentPalette()
{
    return QGuiApplication::palette().window().color().lightness() < 128 ? Palette::Dark : Palette::Light;
}

void onPaletteChange(QWidget* widget, std::function<void()> react)
{
    new PaletteWatcher(widget, std::move(react));
}

QColor toColour(Rgb colour)
{
    return {colour.red, colour.green, colour.blue};
}

QColor colour(Ink ink)
{
    return toColour(colourOf(ink, currentPalette()));
}

Ink inkOf(Severity severity)
{
    switch (severity) {
    case Severity::Note:
        return Ink::MutedText;
    case Severity::Warning:
        return Ink::Warning;
    case Severity::Fault:
        break;
    }
    return Ink::Fault;
}

Ink inkOf(Verdict verdict)
{
    return verdictInk(verdict);
}

} // namespace lanemap::ui
