// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "report/palette.h"

// The pieces that HTML pages are made of. Each takes plain text, unless its parameter is called markup.
namespace lanemap {

/// An element around the text; nothing if that is empty.
std::string element(std::string_view tag, std::string_view text, std::string_view style = {});
/// A heading over the markup; nothing if that is empty.
std::string section(std::string_view title, const std::string& markup);
/// A link to the element of this page that has the id.
std::string linkTo(std::string_view id, std::string_view text);
/// The markup, folded away under a summary; nothing if it is empty.
std::string foldedAway(std::string_view summary, const std::string& markup);
std::string bulletList(const std::vector<std::string>& items);
/// One of a finding's next steps.
std::string stepMarkup(const std::string& step);
/// A neutral one is grey, whatever its verdict.
std::string verdictMarkup(Verdict verdict, std::string_view headline, bool neutral = false);

struct HtmlRow {
    std::vector<std::string> cells;
    std::optional<Severity> flagged;
    std::string target; ///< the id of the element to which its first cell leads
};

/// Columns with nothing in them are left out.
std::string tableMarkup(const std::vector<std::string>& headings, const std::vector<HtmlRow>& rows);

/// A whole page, which loads nothing and runs no script. With no palette it follows the reader's light or dark setting.
std::string htmlPage(std::string_view title, const std::string& markup, std::optional<Palette> palette = {});

} // namespace lanemap
