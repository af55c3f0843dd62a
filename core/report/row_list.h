// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/inspector.h"

namespace lanemap {

/// An Inspection in the making.
class RowList {
public:
    RowList(const std::string& title, Source source);

    /// An empty value is unknown, and gets no row.
    void add(const std::string& label, const std::string& value, const Source& source);
    void add(const std::string& label, const std::string& value) { add(label, value, m_source); }
    /// Something that Lanemap worked out.
    void derive(const std::string& label, const std::string& value) { add(label, value, {"derived"}); }
    void addFacts(const Facts& facts);
    void addErrors(const std::string& label, const ErrorCounters& errors, const Source& source);

    Inspection take() { return std::move(m_inspection); }
    /// The other's title and rows, with these rows from the given position on.
    Inspection takeInto(Inspection other, std::size_t position);

private:
    Source m_source;
    Inspection m_inspection;
};

/// "nvidia_driver" becomes "NVIDIA driver".
std::string labelOfKey(std::string_view key);
/// Empty if it is unknown.
std::string numberText(std::optional<int> number);

} // namespace lanemap
