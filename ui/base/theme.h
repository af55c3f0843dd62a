// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "report/palette.h"

#include <QColor>

class QWidget;

namespace lanemap::ui {

/// The values are kept in the user's settings.
enum class Scheme { System = 0, Light = 1, Dark = 2 };

void applyScheme(Scheme scheme);
/// Applies it, and remembers it in the user's settings.
void chooseScheme(Scheme scheme);
Scheme chosenScheme();
/// The one of the two palettes that suits the application's colours at this moment.
Palette currentPalette();
/// Calls the function whenever the widget's colours change.
void onPaletteChange(QWidget* widget, std::function<void()> react);

QColor toColour(Rgb colour);
QColor colour(Ink ink);
Ink inkOf(Severity severity);
Ink inkOf(Verdict verdict);

} // namespace lanemap::ui
