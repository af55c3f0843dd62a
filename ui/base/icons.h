// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "report/palette.h"

#include <QIcon>

namespace lanemap::ui {

enum class Glyph {
    Home,
    Server,
    Open,
    Paste,
    Remote,
    Save,
    Export,
    Run,
    Watch,
    Pause,
    Stop,
    Record,
    Fit,
    Compare,
    Fleet,
    Search,
    Copy,
    Close,
    Back,
    Fabric,
    Text,
    Up,
    Down,
    Empty,
    Partial,
    Ok,
    Note,
    Warning,
    Fault,
    Unknown,
};

/// A line icon that is sharp at any size, and follows the palette.
QIcon icon(Glyph glyph, Ink ink = Ink::Text);
/// These differ in shape as well as colour.
QIcon icon(Severity severity);
QIcon icon(Verdict verdict);
/// As icon(), but an OK is neutral until it has been tested.
QIcon verdictIcon(Verdict verdict, bool tested);
QIcon applicationIcon();

} // namespace lanemap::ui
