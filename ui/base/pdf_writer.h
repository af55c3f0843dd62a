// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QByteArray>

#include <string>

namespace lanemap::ui {

/// One page of the picture's size, whose text can be searched and copied. Throws Error.
QByteArray pdfOf(const std::string& svg);

} // namespace lanemap::ui
