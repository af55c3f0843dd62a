// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/machines/lspci_record.h"

#include "discover/config_space.h"
#include "import/fields.h"
#include "import/machines/lspci_names.h"
#include "model/port_facts.h"

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::size_t hexRowBytes = 16;

/// "40: 86 80 05 34 ...", or what a cut leaves of that.
bool isHexRow(std::string_view line)
{
    const std::size_t colon = line.substr(0, 4).find(':');
    return colon != std::string_view::npos && colon >= 2 && line[colon - 1] == '0' && line.size() >= colon + 4
        && line[colon + 1] == ' ' && line.find_first_not_of("0123456789abcdef :") == std::string_view::npos;
}

/// The digits that follow the marker.
std::string_view digitsAfter(std::string_view line, std::string_view marker, std::string_view digits = "0123456789")
{
    const std::string_view rest = textAfterMarker(line, marker).value_or("");
    return rest.substr(0, rest.find_first_not_of(digits));
}

} // namespace

std::optional<LspciRecord> LspciRecord::fromHeading(std::string_view line)
{
    const std::size_t space = line.find(' ');
    if (space == std::string_view::npos || space < 7 || line[space - 2] != '.')
        return std::nullopt;
    // With -PP, the bridges above come first.
    const std::string_view path = line.substr(0, space);
    auto address = parsePciAddress(path.substr(path.rfind('/') + 1));
    if (!address)
        return std::nullopt;
    address->domain = parsePciAddress(path.substr(0, path.find('/'))).value_or(*address).domain;

    const std::string_view rest = trim(line.substr(space));
    std::string_view className = rest.substr(0, rest.find(": "));
    std::string description(rest.substr(std::min(className.size() + 2, rest.size())));
    if (const auto fields = rest.starts_with('"') ? split(rest, '"') : std::vector<std::string_view>();
        fields.size() > 6) {
        // -m quotes the class, the vendor and the device. With -nn, each has its number in brackets.
        className = fields[1];
        const auto bare = [](std::string_view name) { return name.substr(0, name.rfind(" [")); };
        const auto number = [&](std::string_view name) { return name.substr(bare(name).size()); };
        description = std::string(fields[3]) + " " + std::string(fields[5]);
        if (className.ends_with(']') && number(fields[3]).size() == 7 && number(fields[5]).size() == 7) {
            description = std::string(bare(fields[3])) + " " + std::string(bare(fields[5]))
                + std::string(number(fields[3]).substr(0, 6)) + ":" + std::string(number(fields[5]).substr(2));
        } else if (fields[3].size() == 4 && fields[5].size() == 4) {
            description[4] = ':';
        }
    }
    auto classCode = description.empty() ? std::nullopt : classNamed(className);
    if (!classCode && contains(description, " (rev "))
        classCode = pci_class::unassigned;
    if (!classCode)
        return std::nullopt;
    LspciRecord record;
    record.function = {.node = {.pci = address}, .classCode = classCode};
    identifyByName(record.function, description);
    // Configuration space reads as all ones once a card has left the bus.
    if (contains(description, "(rev ff)") && gpuVendorOf(record.function))
        record.function.node.facts.set(fact::lost, true);
    return record;
}

bool LspciRecord::isDetail(std::string_view line)
{
    constexpr auto labels = std::to_array<std::string_view>({"Capabilities: ",
                                                             "Lnk",
                                                             "DevC",
                                                             "DevSta",
                                                             "ACSC",
                                                             "Subsystem: ",
                                                             "Control: I/O",
                                                             "Status: Cap",
                                                             "Flags: ",
                                                             "Bus: primary",
                                                             "NUMA node: ",
                                                             "IOMMU group",
                                                             "Physical Slot: ",
                                                             "Kernel driver in use",
                                                             "Kernel modules",
                                                             "Latency: 0",
                                                             "Interrupt: pin",
                                                             "Region ",
                                                             "Memory at ",
                                                             "I/O ports at",
                                                             "Expansion ROM",
                                                             "DeviceName: ",
                                                             "MaxPayload ",
                                                             "UESta:",
                                                             "UEMsk:",
                                                             "CESta:",
                                                             "AERCap:",
                                                             "SltC",
                                                             "[SN] ",
                                                             "[PN] ",
                                                             "[VA] ",
                                                             "!!! Unknown header",
                                                             "LaneErrStat",
                                                             "HeaderLog:",
                                                             "BridgeCtl:"});
    const bool endsInFlag = line.size() > 3 && (line.ends_with('+') || line.ends_with('-'))
        && std::isalnum(static_cast<unsigned char>(line[line.size() - 2])) != 0;
    return endsInFlag || isHexRow(line)
        || std::ranges::any_of(labels, [&](std::string_view label) { return line.starts_with(label); });
}

bool LspciRecord::read(std::string_view line, std::string_view following)
{
    Facts& facts = function.node.facts;
    const auto value = [&] { return std::string(splitLabelled(line).value_or(LabelledValue()).value); };
    if (line.starts_with("LnkCap:"))
        return !m_hasStatus && readLink(function.maximum, m_hasCapability, line, following);
    if (line.starts_with("LnkSta:")) {
        const bool own = readLink(function.mode, m_hasStatus, line, following);
        if (own && !m_hasCapability && contains(textAfterMarker(line, "Width x").value_or(""), "(downgraded)"))
            narrowerThanUnknown = true;
        return own;
    }
    if (line.starts_with("ACSCtl:")) {
        if (function.acsRedirect)
            return false;
        if (contains(line, "ReqRedir"))
            function.acsRedirect = contains(line, "ReqRedir+") || contains(line, "CmpltRedir+");
    } else if (line.starts_with("Capabilities: ")) {
        readCapabilityHeading(line);
    } else if (line.starts_with("Bus: primary")) {
        readBuses(line);
    } else if (line.starts_with("NUMA node: ") || line.starts_with("Flags: ")) {
        if (const auto numa = parseInt(digitsAfter(line, line.front() == 'N' ? "node:" : "NUMA node")); !function.numa)
            function.numa = numa;
    } else if (line.starts_with("MaxPayload ") && !function.maxPayload && contains(line, "MaxReadReq")) {
        function.maxPayload = parseInt(digitsAfter(line, "MaxPayload"));
    } else if (line.starts_with("Physical Slot: ") && !facts.get(fact::slot)) {
        facts.set(fact::slot, value());
    } else if (line.starts_with("[SN] Serial number: ")) {
        facts.set(fact::serial, value());
    } else if (line.starts_with("Kernel driver in use: ") && !facts.get(fact::driver)) {
        facts.set(fact::driver, value());
        facts.set(fact::driverBound, true);
        // The driver comes after the capabilities, so their list was not cut short.
        if (m_listsExtended && !m_listsAcs && m_hasStatus)
            function.acsRedirect = function.acsRedirect.value_or(false);
    } else if (line.starts_with("!!! Unknown header type 7f") && gpuVendorOf(function)) {
        facts.set(fact::lost, true);
    } else if (line.starts_with("[V") && contains(line, "SMDL=SW_MNG")) {
        facts.set(fact::managesSwitches, true);
    } else if (line.starts_with("Kernel modules: ")) {
        listsModules = true;
    } else if (isHexRow(line)) {
        readHexRow(line);
    }
    return true;
}

bool LspciRecord::readLink(PcieMode& mode, bool& seen, std::string_view line, std::string_view following)
{
    if (std::exchange(seen, true))
        return false;
    hasLink = true;
    std::string text(line);
    if (!contains(text, "Width x") && !following.starts_with("Lnk"))
        text.append(" ").append(following);
    std::string speed(digitsAfter(text, "Speed", "0123456789.,"));
    std::ranges::replace(speed, ',', '.');
    const auto width = parseInt(digitsAfter(text, "Width x"));
    // A link that is down or virtual has width 0, and one that cannot be read has 63.
    if (!width || (*width >= 1 && *width <= 32))
        mode = {contains(text, "GT/s") ? generationOfSpeed(speed) : std::nullopt, width};
    return true;
}

void LspciRecord::readBuses(std::string_view line)
{
    constexpr std::string_view hexDigits = "0123456789abcdef";
    const std::string_view secondary = digitsAfter(line, "secondary=", hexDigits);
    if (secondary.size() != 2 || secondaryBus)
        return;
    secondaryBus = static_cast<std::uint8_t>(*parseUnsigned(secondary, 16));
    subordinateBus
        = static_cast<std::uint8_t>(parseUnsigned(digitsAfter(line, "subordinate=", hexDigits), 16).value_or(0));
}

void LspciRecord::readCapabilityHeading(std::string_view line)
{
    accessDenied = accessDenied || contains(line, "<access denied>");
    m_listsExtended = m_listsExtended || contains(line, " v1] ") || contains(line, " v2] ");
    m_listsAcs = m_listsAcs || contains(line, "Access Control");
    if (!contains(line, "] Express") || m_hasCapability || m_hasStatus)
        return;
    inRootComplex = contains(line, "Root Port") || contains(line, "Root Complex");
    if (function.classCode.value_or(pci_class::bridge) != pci_class::bridge)
        return;
    if (contains(line, "Root Port"))
        function.role = PortRole::Root;
    else if (contains(line, "Upstream Port"))
        function.role = PortRole::Upstream;
    else if (contains(line, "Downstream Port"))
        function.role = PortRole::Downstream;
}

void LspciRecord::readHexRow(std::string_view line)
{
    const auto words = splitWords(line);
    if (words.size() != hexRowBytes + 1 || parseUnsigned(line.substr(0, line.find(':')), 16) != m_config.size()
        || words.back().size() != 2)
        return;
    for (std::size_t at = 1; at < words.size(); ++at)
        m_config.push_back(static_cast<std::uint8_t>(parseUnsigned(words[at], 16).value_or(0)));
}

void LspciRecord::readConfigSpace()
{
    const auto read = [&](unsigned offset) -> std::optional<std::uint32_t> {
        if (offset + 4 > m_config.size())
            return std::nullopt;
        std::uint32_t word = 0;
        for (unsigned byte = 4; byte-- > 0;)
            word = (word << 8U) | m_config[offset + byte];
        return word;
    };
    const std::uint32_t ids = *read(0);
    const std::uint32_t classAndRevision = *read(8);
    if (classAndRevision == 0xffffffff)
        return;
    function.classCode = static_cast<std::uint16_t>(classAndRevision >> 16U);
    // A virtual function has no ids of its own: the heading has them from the kernel.
    function.virtualFunction = ids == 0xffffffff;
    if (!function.virtualFunction) {
        function.vendorId = static_cast<std::uint16_t>(ids);
        function.deviceId = static_cast<std::uint16_t>(ids >> 16U);
    }
    constexpr unsigned busNumbers = 0x18;
    if (const auto buses = read(busNumbers); buses && function.classCode == pci_class::bridge) {
        secondaryBus = static_cast<std::uint8_t>(*buses >> 8U);
        subordinateBus = static_cast<std::uint8_t>(*buses >> 16U);
    }
    readCapabilities(function, read);
    inRootComplex = inRootComplex || function.role == PortRole::Root;
}

void LspciRecord::finish()
{
    if (!m_config.empty())
        readConfigSpace();
    m_config = std::vector<std::uint8_t>();
    // A bridge that the firmware left unconfigured leads nowhere.
    if (secondaryBus && (!function.node.pci || *secondaryBus <= function.node.pci->bus))
        secondaryBus.reset();
    subordinateBus = std::max(subordinateBus, secondaryBus.value_or(0));
}

} // namespace lanemap
