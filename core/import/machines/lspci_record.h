// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "discover/pci_function.h"

#include <vector>

namespace lanemap {

/// What lspci prints about one function: a heading, then details or a hex dump. grep may have taken any of it.
class LspciRecord {
public:
    /// Nothing unless the line is a heading: an address, a class and a name.
    static std::optional<LspciRecord> fromHeading(std::string_view line);
    /// Whether the line is one that lspci prints below a heading.
    static bool isDetail(std::string_view line);

    /// False if the record has this line already, so that it must be another function's.
    /// `following` is the next line, into which a mail program may have wrapped this one.
    bool read(std::string_view line, std::string_view following);
    /// Reads what only the whole record shows. Call it once, after the last line.
    void finish();

    PciFunction function;
    std::optional<std::uint8_t> secondaryBus;
    std::uint8_t subordinateBus = 0;
    bool hasLink = false;             ///< LnkCap or LnkSta was there, even if the link is down
    bool narrowerThanUnknown = false; ///< its width is marked as downgraded, and LnkCap is missing
    bool accessDenied = false;        ///< lspci ran without root
    bool listsModules = false;        ///< a driver exists for it, bound or not
    bool inRootComplex = false;       ///< it says so itself

private:
    bool readLink(PcieMode& mode, bool& seen, std::string_view line, std::string_view following);
    void readBuses(std::string_view line);
    void readCapabilityHeading(std::string_view line);
    void readHexRow(std::string_view line);
    void readConfigSpace();

    std::vector<std::uint8_t> m_config;
    bool m_hasCapability = false;
    bool m_hasStatus = false;
    bool m_listsExtended = false;
    bool m_listsAcs = false;
};

} // namespace lanemap
