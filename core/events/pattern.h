// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/pci.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// What the fields of a Pattern took from a line. The views point into that line.
struct PatternFields {
    std::optional<PciAddress> address;
    std::optional<PciAddress> port;
    std::optional<int> code;
    std::string_view device;
    std::string_view detail;
    PcieMode mode;
    PcieMode capable;
};

/// The shape of a log message, which may stand anywhere in a line: plain text, `*` for any text, and fields such as
/// `{address}`. docs/logs.md lists them. Matching never goes back, so it takes linear time.
class Pattern {
public:
    /// Throws Error on an unknown field, or if no stretch of plain text is long enough to search for.
    explicit Pattern(std::string_view shape);

    std::optional<PatternFields> match(std::string_view line) const;
    /// Its longest plain text, which every matching line holds.
    const std::string& anchor() const { return m_anchor; }

    static constexpr std::size_t shortestAnchor = 7;

private:
    enum class Field { None, Any, Address, Port, Code, Device, Detail, Speed, Width, MostSpeed, MostWidth };
    /// A field, and the text after it.
    struct Step {
        Field field = Field::None;
        std::string text;
    };

    static Field fieldNamed(std::string_view name);
    static bool takeField(const Step& step, std::string_view& rest, PatternFields& fields);
    std::optional<PatternFields> matchSteps(std::string_view rest) const;

    std::vector<Step> m_steps;
    std::string m_anchor;
};

/// Takes a PCI address off the front of the text. The function may be missing, as in an Xid, and is then 0.
std::optional<PciAddress> takePciAddress(std::string_view& text);

struct NamedFunction {
    PciAddress address;
    std::string_view driver; ///< the word before the address, if it has the look of a driver's name
};
/// The first whole PCI address in the text, as in "mlx5_core 0000:5e:00.0: ".
std::optional<NamedFunction> findNamedFunction(std::string_view text);

} // namespace lanemap
