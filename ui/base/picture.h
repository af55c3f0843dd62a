// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QImage>

#include <filesystem>
#include <string>

// Every picture is an SVG first, so that all formats, and both programs, show the same thing.
namespace lanemap::ui {

/// Something that can be exported.
struct Figure {
    std::string svg; ///< empty if it is only a table
    std::string csv; ///< its figures as a table
};

/// At twice its nominal size, or less if it is huge. Throws Error.
QImage renderPicture(const std::string& svg);
/// Writes SVG, PNG or PDF, by the extension. Throws Error.
void savePicture(const std::string& svg, const std::filesystem::path& path);
/// Offers both the image and the SVG. Throws Error.
void copyPicture(const std::string& svg);

} // namespace lanemap::ui
