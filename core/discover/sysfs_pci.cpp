// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/sysfs_pci.h"

#include "discover/config_space.h"
#include "discover/sysfs.h"
#include "model/fact_keys.h"
#include "model/files.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace lanemap {
namespace {

namespace fs = std::filesystem;

std::optional<std::uint16_t> hexAttribute(const fs::path& file, unsigned shift = 0)
{
    const auto value = parseUnsigned(attribute(file), 16);
    return value ? std::optional(static_cast<std::uint16_t>(*value >> shift)) : std::nullopt;
}

/// A link that is down or virtual has width 0, and one that cannot be read has 63 or 255.
PcieMode modeIn(const fs::path& speedFile, const fs::path& widthFile)
{
    const auto width = parseInt(attribute(widthFile));
    if (width && (*width < 1 || *width > 32))
        return {};
    return {generationOfSpeed(attribute(speedFile)), width};
}

class PciTreeReader {
public:
    explicit PciTreeReader(const fs::path& root) : m_root(root) {}

    std::vector<PciFunction> read()
    {
        for (const fs::path& entry : entriesOf(m_root / "sys/bus/pci/devices")) {
            const fs::path target = linkTarget(entry);
            addAlong(target.empty() ? entry.filename() : target, entry);
        }
        if (m_functions.empty())
            addBelow(m_root / "sys/devices");
        for (const fs::path& slot : entriesOf(m_root / "sys/bus/pci/slots")) {
            if (const auto address = parsePciAddress(attribute(slot / "address") + ".0"))
                m_slots.emplace(*address, printable(slot.filename().native()));
        }
        // A copy that kept no driver's link cannot show that one is missing.
        m_showsDrivers = std::ranges::any_of(m_folders, [](const fs::path& at) { return isPresent(at / "driver"); });
        m_showsIommu = isPresent(m_root / "sys/kernel/iommu_groups");

        std::vector<bool> described(m_functions.size());
        for (std::size_t index = 0; index < m_functions.size(); ++index) {
            identify(index);
            if (!endpointKind(m_functions[index]))
                continue;
            describeEndpoint(m_functions[index], m_folders[index]);
            for (std::optional at = index; at && !described[*at]; at = m_functions[*at].parent) {
                described[*at] = true;
                describeLink(m_functions[*at], m_folders[*at]);
            }
        }
        return std::move(m_functions);
    }

private:
    /// A device's path names the bridges above it, even those that a partial copy lacks.
    void addAlong(const fs::path& path, const fs::path& folder)
    {
        std::optional<std::size_t> above;
        bool rootBus = false;
        for (const fs::path& part : path) {
            const auto address = parsePciAddress(part.native());
            if (!address) {
                // A domain behind Intel's VMD starts a tree of its own.
                rootBus = part.native().starts_with("pci");
                above = part.empty() ? above : std::nullopt;
                continue;
            }
            const auto [entry, isNew] = m_indexOf.emplace(*address, m_functions.size());
            if (isNew) {
                m_functions.push_back({.node = {.pci = address, .source = sysfsSource()},
                                       .parent = above,
                                       .onRootBus = rootBus && !above});
                m_folders.push_back(pciFolder(m_root, *address));
            }
            if (above)
                m_functions[*above].classCode = pci_class::bridge;
            above = entry->second;
        }
        if (above)
            m_folders[*above] = folder;
    }

    void addBelow(const fs::path& folder)
    {
        for (const fs::path& entry : entriesOf(folder)) {
            const std::string name = entry.filename();
            if ((name.starts_with("pci") || parsePciAddress(name)) && linkedName(entry).empty()) {
                addAlong(entry.lexically_relative(m_root), entry);
                addBelow(entry);
            }
        }
    }

    void identify(std::size_t index)
    {
        PciFunction& function = m_functions[index];
        const fs::path& folder = m_folders[index];
        if (!function.classCode)
            function.classCode = hexAttribute(folder / "class", 8);
        function.vendorId = hexAttribute(folder / "vendor");
        function.deviceId = hexAttribute(folder / "device");
        if (!function.vendorId && isPresent(m_root / "proc/driver/nvidia/gpus" / toString(*function.node.pci))) {
            function.kind = NodeKind::Gpu;
            function.vendorId = pci_vendor::nvidia;
        }
    }

    void describeEndpoint(PciFunction& function, const fs::path& folder) const
    {
        const Source source = sysfsSource();
        Facts& facts = function.node.facts;
        if (const auto owner = parsePciAddress(linkedName(folder / "physfn"))) {
            function.virtualFunction = true;
            if (const auto found = m_indexOf.find(*owner); found != m_indexOf.end() && owner != function.node.pci)
                function.physicalFunction = found->second;
        }
        if (const int numa = parseInt(attribute(folder / "numa_node")).value_or(-1); numa >= 0)
            function.numa = numa;
        const std::string driver = linkedName(folder / "driver");
        if (!driver.empty())
            facts.set(fact::driver, printable(driver), source);
        if (m_showsDrivers)
            facts.set(fact::driverBound, isPresent(folder / "driver"), source);

        const std::string domain = attribute(folder / "iommu_group/type");
        if (domain.starts_with("DMA") || domain == "identity")
            facts.set(choice::iommuMode, domain == "identity" ? IommuMode::Passthrough : IommuMode::Translating,
                      source);
        else if (m_showsIommu && !isPresent(folder / "iommu_group"))
            facts.set(choice::iommuMode, IommuMode::Off, source);

        // Anyone may read the ids in configuration space. They are all ones once the card has left the bus.
        if (gpuVendorOf(function) && !function.virtualFunction) {
            const FileDescriptor config = openConfig(folder);
            if (readRegister(config, 0) == 0xffffffff && readRegister(config, 8) == 0xffffffff)
                facts.set(fact::lost, true, source);
        }
    }

    void describeLink(PciFunction& function, const fs::path& folder) const
    {
        if (function.physicalFunction)
            return;
        function.mode = currentMode(folder);
        function.maximum = modeIn(folder / "max_link_speed", folder / "max_link_width");
        function.linkErrors = aerCounters(folder);
        PciAddress card = *function.node.pci;
        card.function = 0;
        if (const auto slot = m_slots.find(card); slot != m_slots.end())
            function.node.facts.set(fact::slot, slot->second, sysfsSource());
        if (function.isBridge()) {
            const FileDescriptor config = openConfig(folder);
            readCapabilities(function, [&](unsigned offset) { return readRegister(config, offset); });
        }
    }

    static FileDescriptor openConfig(const fs::path& folder)
    {
        return FileDescriptor(open((folder / "config").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    }

    /// One at a time, since each is a slow bus cycle. Without root, all past the first 64 bytes fail.
    static std::optional<std::uint32_t> readRegister(const FileDescriptor& config, unsigned offset)
    {
        std::uint32_t word = 0;
        if (pread(config.get(), &word, sizeof word, offset) != sizeof word)
            return std::nullopt;
        return le32toh(word);
    }

    const fs::path& m_root;
    std::vector<PciFunction> m_functions;
    std::vector<fs::path> m_folders;
    std::map<PciAddress, std::size_t> m_indexOf;
    std::map<PciAddress, std::string> m_slots;
    bool m_showsDrivers = false;
    bool m_showsIommu = false;
};

} // namespace

std::vector<PciFunction> readPciFunctions(const fs::path& root)
{
    return PciTreeReader(root).read();
}

fs::path pciFolder(const fs::path& root, PciAddress address)
{
    return root / "sys/bus/pci/devices" / toString(address);
}

PcieMode currentMode(const fs::path& folder)
{
    return modeIn(folder / "current_link_speed", folder / "current_link_width");
}

ErrorCounters aerCounters(const fs::path& folder)
{
    struct Kind {
        std::string name;
        const char* total;
        std::array<const char*, 2> harmless; ///< in the kernel's newer and older spelling
    };
    ErrorCounters counters;
    for (const Kind& kind : {Kind{"correctable", "TOTAL_ERR_COR", {"NonFatalErr", "Advisory Non-Fatal"}},
                             Kind{"nonfatal", "TOTAL_ERR_NONFATAL", {"UnsupReq", "Unsupported Request"}},
                             Kind{"fatal", "TOTAL_ERR_FATAL", {"", ""}}}) {
        auto counts = namedCounts(folder / ("aer_dev_" + kind.name));
        if (!counts.contains(kind.total))
            continue;
        const std::uint64_t harmless = counts[kind.harmless[0]] + counts[kind.harmless[1]];
        counters["aer_" + kind.name] = counts[kind.total] - std::min(counts[kind.total], harmless);
    }
    return counters;
}

} // namespace lanemap
