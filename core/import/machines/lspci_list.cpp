// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/pci_graph.h"
#include "import/fields.h"
#include "import/machines/lspci_record.h"
#include "import/machines/machines.h"
#include "import/paste/complaints.h"
#include "import/scanning/output_scanner.h"
#include "model/tool_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// One run of lspci, or several that list different functions of one machine.
struct LspciListing {
    std::size_t line = 0;
    std::string host;
    std::vector<LspciRecord> records;
    std::set<PciAddress> addresses;
    std::vector<LspciRecord> nameless; ///< details that no heading or address comes with
    bool filtered = false;
    bool cutOff = false;
};

/// The function that "lspci -vvvs 31:00.0" asks for.
std::optional<PciAddress> selectedFunction(const PastedCommand* command)
{
    if (!command || !command->has("lspci"))
        return std::nullopt;
    std::set<PciAddress> addresses;
    for (std::string_view word : splitWords(command->text)) {
        word.remove_prefix(word.starts_with("-s") ? 2 : 0);
        if (const auto address = parsePciAddress(word.substr(0, word.find_first_of("|;"))))
            addresses.insert(*address);
    }
    return addresses.size() == 1 ? std::optional(*addresses.begin()) : std::nullopt;
}

/// The address in a line such as "31:00.0" or "=== GPU 0000:31:00.0 ===", which a shell loop prints above grep's lines.
std::optional<PciAddress> echoedAddress(std::string_view line)
{
    constexpr std::size_t longestEcho = 60;
    if (line.size() > longestEcho)
        return std::nullopt;
    for (const std::string_view word : splitWords(line)) {
        if (const auto address = parsePciAddress(word.substr(0, word.find_last_not_of(":,") + 1)))
            return address;
    }
    return std::nullopt;
}

bool startsFragment(std::string_view line)
{
    return line.starts_with("LnkCap:") || line.starts_with("LnkSta:") || line.starts_with("ACSC")
        || (line.starts_with("Capabilities: [") && contains(line, "Access Control"));
}

class LspciScanner {
public:
    explicit LspciScanner(Document& document) : m_document(document) {}

    std::vector<LspciListing> scan()
    {
        for (m_line = 0; m_line < m_document.size() && m_listings.size() <= importedOutputLimit; ++m_line) {
            if (m_document.claimed(m_line) || m_document.isCommand(m_line))
                close();
            else if (const std::string_view text = trim(m_document[m_line]); !text.empty())
                readLine(text);
        }
        close();
        return std::move(m_listings);
    }

private:
    void readLine(std::string_view text)
    {
        if (auto headed = LspciRecord::fromHeading(text)) {
            open(std::move(*headed));
            return;
        }
        // Most lines end in a flag, and have no address in them.
        if (m_record && (text.ends_with('+') || text.ends_with('-')) && !contains(text, ".")
            && LspciRecord::isDetail(text)) {
            readDetail(text);
            return;
        }
        const std::string_view first = text.substr(0, text.find(' '));
        const std::string_view rest = trim(text.substr(first.size()));
        if (const auto own = startsFragment(rest) ? echoedAddress(first) : std::nullopt) {
            if (!m_record || m_record->function.node.pci != own)
                openAt(own);
            readDetail(rest);
        } else if (const auto echoed = startsFragment(nextText()) ? echoedAddress(text) : std::nullopt) {
            openAt(echoed);
        } else if (m_record && continuesRecord(text)) {
            readDetail(text);
        } else if (startsFragment(text)) {
            const PastedCommand* command = m_document.commandAt(m_line);
            openAt(command && command->end == m_line ? selectedFunction(command) : std::nullopt);
            readDetail(text);
        } else if (m_record && (m_document[m_line - 1].empty() || text == "--" || m_line - m_lastLine > longestGap)) {
            close();
        }
    }

    std::string_view nextText() const
    {
        const std::string_view next = trim(m_document[m_line + 1]);
        return next.empty() ? trim(m_document[m_line + 2]) : next;
    }

    bool continuesRecord(std::string_view text) const
    {
        const bool detailed = m_lastLine > m_firstLine || !m_record->function.classCode;
        return LspciRecord::isDetail(text)
            || (detailed && m_line == m_lastLine + 1 && indentationOf(m_document[m_line]) > m_indentation + 1);
    }

    void readDetail(std::string_view text)
    {
        // What is left of "x16" or "x32", or of any other value.
        const auto wholeWidth = [&] {
            return text.ends_with(')') || (contains(text, "Width x") && !text.ends_with("x1") && !text.ends_with("x3"));
        };
        if (m_document.endsWithin(m_line) && !wholeWidth() && !text.ends_with('+') && !text.ends_with('-')) {
            text = text.substr(0, text.rfind(' ') + 1);
            text = text.ends_with(": ") ? std::string_view() : text;
        }
        const std::string_view following
            = !text.starts_with("Lnk") || m_document.endsWithin(m_line + 1) ? "" : trim(m_document[m_line + 1]);
        if (!m_record->read(text, following)) {
            openAt(std::nullopt);
            m_record->read(text, following);
        }
        if (text.starts_with("LnkSta:"))
            m_statusLine = m_line;
        // Some other program may complain between two details.
        for (std::size_t line = m_lastLine + 1; line < m_line; ++line) {
            const std::string_view between = m_document[line];
            if (indentationOf(between) > m_indentation || between.starts_with("pcilib:")
                || !isComplaint(between, false))
                m_document.claim(line, line + 1);
        }
        m_document.claim(m_line, m_line + 1);
        m_lastLine = m_line;
    }

    void openAt(std::optional<PciAddress> address)
    {
        LspciRecord record;
        record.function.node.pci = address;
        open(std::move(record));
    }

    void open(LspciRecord record)
    {
        close();
        m_record = std::move(record);
        m_firstLine = m_lastLine = m_line;
        m_statusLine.reset();
        m_indentation = indentationOf(m_document[m_line]);
        m_document.claim(m_line, m_line + 1);
    }

    void close()
    {
        if (!m_record)
            return;
        LspciRecord record = *std::exchange(m_record, std::nullopt);
        record.finish();
        record.function.node.source = m_document.sourceAt(m_firstLine);
        if (m_statusLine)
            record.function.linkSource = m_document.sourceAt(*m_statusLine);

        const PastedCommand* command = m_document.commandAt(m_firstLine);
        const std::string host = command ? command->host : "";
        const auto address = record.function.node.pci;
        if (m_listings.empty() || (address && m_listings.back().addresses.contains(*address))
            || (!host.empty() && host != m_listings.back().host))
            m_listings.push_back({.line = m_firstLine, .host = host});
        LspciListing& listing = m_listings.back();
        listing.filtered = listing.filtered || filtersLspci(command);
        listing.cutOff = m_document.endsWithin(m_lastLine);
        if (address)
            listing.addresses.insert(*address);
        (address ? listing.records : listing.nameless).push_back(std::move(record));
        requireAtMost(m_document, m_firstLine, listing.records.size() + listing.nameless.size(), importedFunctionLimit,
                      "PCI functions");
    }

    /// Where a forum has taken the indentation, only some of the details can be told from prose.
    static constexpr std::size_t longestGap = 24;

    Document& m_document;
    std::vector<LspciListing> m_listings;
    std::optional<LspciRecord> m_record;
    std::size_t m_line = 0;
    std::size_t m_firstLine = 0;
    std::size_t m_lastLine = 0;
    std::optional<std::size_t> m_statusLine;
    std::size_t m_indentation = 0;
};

PciAddress busOfFunction(const LspciRecord& record)
{
    return {record.function.node.pci->domain, record.function.node.pci->bus};
}

/// Whether nothing was filtered out before the last function: it starts at the top, and shows the chipset too.
bool isUnfiltered(const LspciListing& listing)
{
    const auto& records = listing.records;
    return !listing.filtered && !records.empty() && records.front().function.node.pci->bus == 0
        && std::ranges::any_of(records, [](const LspciRecord& at) {
               return at.function.classCode == pci_class::unassigned || at.function.classCode == pci_class::host;
           });
}

/// Gives each function the bridge that leads to its bus.
void linkToBridges(std::vector<LspciRecord>& records, bool unfiltered)
{
    std::map<PciAddress, std::size_t> bridgeTo;
    std::set<PciAddress> rootBuses;
    std::set<PciAddress> behindBridges;
    for (std::size_t index = 0; index < records.size(); ++index) {
        const LspciRecord& record = records[index];
        const std::uint32_t domain = record.function.node.pci->domain;
        if (record.inRootComplex || record.function.node.pci->bus == 0)
            rootBuses.insert(busOfFunction(record));
        if (!record.secondaryBus || !bridgeTo.emplace(PciAddress{domain, *record.secondaryBus}, index).second)
            continue;
        for (unsigned bus = *record.secondaryBus; bus <= record.subordinateBus; ++bus)
            behindBridges.insert({domain, static_cast<std::uint8_t>(bus)});
    }
    for (LspciRecord& record : records) {
        const PciAddress bus = busOfFunction(record);
        if (const auto bridge = bridgeTo.find(bus); bridge != bridgeTo.end())
            record.function.parent = bridge->second;
        else
            record.function.onRootBus
                = rootBuses.contains(bus) || (unfiltered && !bridgeTo.empty() && !behindBridges.contains(bus));
    }
}

/// A whole listing ends in some part of the processor, and no link that is up leads past its end.
bool reachesTheEnd(const LspciListing& listing)
{
    const LspciRecord& last = listing.records.back();
    const auto leadsFurther = [&](const LspciRecord& record) {
        return record.secondaryBus && record.function.mode.width
            && PciAddress{record.function.node.pci->domain, *record.secondaryBus} > busOfFunction(last);
    };
    return !listing.cutOff && last.function.node.pci->function + last.function.node.pci->device > 1
        && !last.function.isBridge() && !endpointKind(last.function)
        && std::ranges::none_of(listing.records, leadsFurther);
}

/// A few link lines are about the devices in question. Many are about every port, whose links are often narrow.
void adoptNameless(LspciListing& listing, std::vector<PciFunction>& functions, ReaderOutput& reading)
{
    constexpr std::size_t mostNameless = 16;
    std::erase_if(listing.nameless, [](const LspciRecord& record) { return !record.hasLink; });
    if (listing.nameless.empty())
        return;
    const bool anyDown = std::ranges::any_of(listing.nameless, [](const auto& at) { return !at.function.mode.width; });
    if (!listing.records.empty() || listing.nameless.size() > mostNameless || anyDown) {
        reading.note(
            NoticeKind::Skipped,
            fmt::format("the state of {}, since no line says whose it is", countOf(listing.nameless.size(), "link")),
            listing.nameless.front().function.node.source);
        return;
    }
    for (LspciRecord& record : listing.nameless) {
        record.function.kind = NodeKind::Device;
        functions.push_back(std::move(record.function));
    }
}

/// ACS on a port that cannot be placed is a fact of the machine.
void noteUnplacedAcs(const LspciListing& listing, Machine& machine)
{
    for (const auto* records : {&listing.records, &listing.nameless}) {
        for (const LspciRecord& record : *records) {
            const PciFunction& port = record.function;
            if (port.acsRedirect && !record.secondaryBus && (port.isBridge() || !port.classCode)
                && !machine.facts.holds(fact::acsRedirect))
                machine.facts.set(fact::acsRedirect, *port.acsRedirect, port.node.source);
        }
    }
}

/// Since Vega, AMD's GPUs sit behind a bridge on their own card, and the link to that always reads as full. Without the
/// bridges above it, a GPU's own lines say nothing of its slot.
void dropInnerLinks(std::vector<LspciRecord>& records, ReaderOutput& reading)
{
    bool noted = false;
    for (LspciRecord& record : records) {
        PciFunction& gpu = record.function;
        const bool bridged = containsAny(gpu.node.model, {"Vega", "Navi", "Instinct", "Arcturus", "Aldebaran", "Aqua"})
            || gpu.classCode == pci_class::accelerator;
        // A guest is shown the slot's link instead, so one that is not full may be that.
        const bool full = gpu.maximum == PcieMode() ? gpu.mode.width == 16 : gpu.mode == gpu.maximum;
        if (gpu.parent || gpu.onRootBus || !record.hasLink || gpuVendorOf(gpu) != GpuVendor::Amd || !bridged || !full)
            continue;
        gpu.mode = gpu.maximum = {};
        if (!std::exchange(noted, true))
            reading.note(
                NoticeKind::Skipped,
                "an AMD GPU's own LnkSta, which is of a link inside the card; the slot's is two bridges above it",
                gpu.linkSource.value_or(gpu.node.source));
    }
}

ReaderOutput readListing(LspciListing listing, const Document& document)
{
    ReaderOutput reading{.line = listing.line};
    Machine& machine = reading.snapshot.machine;
    const bool unfiltered = isUnfiltered(listing);
    linkToBridges(listing.records, unfiltered);
    noteUnplacedAcs(listing, machine);
    reading.everyGpu = unfiltered && reachesTheEnd(listing);
    if (reading.everyGpu)
        machine.facts.set(fact::allDevicesListed, true);
    if (const auto denied = std::ranges::find_if(listing.records, &LspciRecord::accessDenied);
        denied != listing.records.end())
        reading.note(NoticeKind::Skipped, "link speeds and ACS, which lspci shows only to root",
                     denied->function.node.source);

    dropInnerLinks(listing.records, reading);
    std::vector<Source> downgraded;
    for (const auto* records : {&listing.records, &listing.nameless}) {
        for (const LspciRecord& record : *records) {
            // A port is marked so whenever a narrower card sits in it.
            if (record.narrowerThanUnknown && record.function.linkSource
                && (!record.function.isBridge() || record.function.role == PortRole::Upstream))
                downgraded.push_back(*record.function.linkSource);
        }
    }

    const bool showsDrivers = std::ranges::any_of(
        listing.records, [](const LspciRecord& record) { return record.function.node.facts.holds(fact::driverBound); });
    std::vector<PciFunction> functions;
    for (LspciRecord& record : listing.records) {
        PciFunction& function = record.function;
        if (!function.classCode && !function.isBridge() && record.hasLink)
            function.kind = NodeKind::Device;
        if (showsDrivers && record.listsModules && !function.node.facts.get(fact::driverBound))
            function.node.facts.set(fact::driverBound, false);
        functions.push_back(std::move(function));
    }
    adoptNameless(listing, functions, reading);
    std::set<int> numaNodes;
    for (const PciFunction& function : functions)
        numaNodes.insert(function.numa.value_or(0));
    requireAtMost(document, listing.line, numaNodes.size(), importedDeviceLimit, "NUMA nodes");
    addPciFunctions(machine, std::move(functions));
    for (const Link& link : machine.links()) {
        if (link.kind == LinkKind::Pcie && std::ranges::count(downgraded, link.source) > 0)
            machine.findLink(link.id)->facts.set(fact::widthDowngraded, true, link.source);
    }
    return reading;
}

} // namespace

std::vector<ReaderOutput> readLspciList(Document& document)
{
    std::vector<ReaderOutput> readings;
    for (LspciListing& listing : LspciScanner(document).scan())
        readings.push_back(readListing(std::move(listing), document));
    return readings;
}

} // namespace lanemap
