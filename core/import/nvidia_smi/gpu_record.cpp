// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/nvidia_smi/gpu_record.h"

#include "events/stamp.h"
#include "import/fields.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

namespace {

bool saysYes(std::string_view value)
{
    return value == "Active" || value == "Yes" || value == "True" || value == "1";
}

std::string_view titleOf(GpuField field)
{
    const auto names = gpuFieldNames();
    const auto found = std::ranges::find(names, field, &GpuFieldNames::field);
    if (found == names.end())
        return "state";
    return found->csv.empty() ? found->label : found->csv;
}

} // namespace

Moment smiTime(std::string_view text)
{
    constexpr std::size_t longestTime = 32;
    // dmesg -T has the same form.
    return text.size() > longestTime ? Moment()
                                     : Moment{.clock = parseStamp(fmt::format("[{}] -", trim(text))).time.clock};
}

bool GpuRecord::noteError(std::string_view what, std::string_view value, int line)
{
    if (contains(value, "GPU is lost"))
        m_lost = true;
    else if (contains(value, "GPU requires reset"))
        m_values[GpuField::NeedsReset] = {"Yes", line};
    else if (value == "ERR!" || value == "Unknown Error" || value == "[Unknown Error]")
        m_failed.emplace(what, line);
    else
        return false;
    return true;
}

void GpuRecord::glance(std::string_view what, std::string_view value, int line)
{
    noteError(what, trim(value), line);
}

void GpuRecord::set(GpuField field, std::string_view value, int line)
{
    value = trim(value);
    // The fabric's status is itself an error code.
    if (field != GpuField::FabricStatus || contains(value, "GPU ")) {
        if (noteError(titleOf(field), value, line)) {
            m_failedFields.insert(field);
            return;
        }
        if (value.starts_with("Unknown") || value.starts_with("Insufficient"))
            return;
    }
    if (value.empty() || value.starts_with('[') || value == "N/A" || value == "Not Supported"
        || value.starts_with("Requested functionality"))
        return;
    if (field == GpuField::UncorrectablePart || field == GpuField::LifetimeUncorrectablePart) {
        const std::uint64_t count = std::min<std::uint64_t>(parseUnsigned(value).value_or(0), wholeNumberLimit);
        if (count > 0)
            m_values[field] = {std::to_string(count + parseUnsigned(text(field)).value_or(0)), line};
    } else if (!isRaised(field) || !(value == "Not Active" || value == "No" || value == "False" || value == "0")) {
        m_values[field] = {std::string(value), line};
    }
}

bool GpuRecord::isRaised(GpuField field) const
{
    return saysYes(text(field));
}

void GpuRecord::absorb(const GpuRecord& sample)
{
    using enum GpuField;
    m_lost = m_lost || sample.m_lost;
    m_failed.insert(sample.m_failed.begin(), sample.m_failed.end());
    m_failedFields.insert(sample.m_failedFields.begin(), sample.m_failedFields.end());
    const bool faster = sample.number(Generation) >= number(Generation);
    for (const auto& [field, value] : sample.m_values) {
        const bool grows = field == Uncorrectable || field == UncorrectablePart || field == Temperature;
        if (field == ClockReasons) {
            const auto bits = parseUnsigned(text(field), 16).value_or(0) | parseUnsigned(value.text, 16).value_or(0);
            m_values[field] = {fmt::format("{:#x}", bits), value.line};
        } else if (grows) {
            if (sample.number(field) > number(field))
                m_values[field] = value;
        } else if (value.text == "Active" || value.text == "Yes" || !m_values.contains(field)
                   || (faster && text(field) != "Active" && text(field) != "Yes")) {
            m_values[field] = value;
        }
    }
}

void GpuRecord::addProcess(std::string_view name, std::string_view id)
{
    m_processes.push_back(fmt::format("{} ({})", name.substr(name.find_last_of("/\\") + 1), id));
}

std::string_view GpuRecord::text(GpuField field) const
{
    const auto found = m_values.find(field);
    return found == m_values.end() ? std::string_view() : found->second.text;
}

std::optional<int> GpuRecord::number(GpuField field) const
{
    // A spreadsheet may have turned 16 into 16.0.
    const std::string_view value = text(field);
    const auto figure = parseFigure(value.substr(0, value.find_first_of(" x%MCW")));
    constexpr double largest = 2e9;
    if (!figure || *figure < 0 || *figure > largest || *figure != static_cast<int>(*figure))
        return std::nullopt;
    return static_cast<int>(*figure);
}

Source GpuRecord::sourceOf(GpuField field) const
{
    const auto found = m_values.find(field);
    Source source = m_source;
    if (found != m_values.end())
        source.line = found->second.line;
    return source;
}

Facts GpuRecord::facts() const
{
    using enum GpuField;
    Facts facts = healthFacts();
    for (const auto& [field, key] :
         {std::pair(Uuid, fact::uuid), std::pair(Serial, fact::serial), std::pair(Firmware, fact::firmware),
          std::pair(PerformanceState, fact::performanceState)}) {
        if (!text(field).empty())
            facts.set(key, std::string(text(field)), sourceOf(field));
    }
    for (const auto& [field, key] : {std::pair(Memory, fact::memoryBytes), std::pair(Bar1, fact::bar1Bytes)}) {
        if (const auto size = number(field))
            facts.set(key, std::int64_t{*size} << 20U, sourceOf(field));
    }
    if (const auto percent = number(Utilisation))
        facts.set(fact::utilisation, *percent, sourceOf(Utilisation));
    if (!text(Mig).empty())
        facts.set(fact::mig, text(Mig) == "Enabled", sourceOf(Mig));
    const std::string mode = toLower(text(ComputeMode));
    if (const auto known = parseEnum<lanemap::ComputeMode>(mode.substr(0, mode.find_first_of("_ "))))
        facts.set(choice::computeMode, *known, sourceOf(ComputeMode));
    // Cards report a module number too, but only a module has a place that goes by it.
    const bool isModule = contains(text(Name), "SXM") || contains(text(Name), "HBM3") || text(Name).ends_with("200");
    if (number(Module) && isModule)
        facts.set(fact::slot, fmt::format("module {}", *number(Module)), sourceOf(Module));
    if (!m_processes.empty())
        facts.set(fact::processes, join(m_processes, ", "), m_source);
    return facts;
}

Link GpuRecord::ownLink(const Document& document) const
{
    using enum GpuField;
    const auto checked = [&](GpuField field) -> std::optional<int> {
        const bool isWidth = field == Width || field == MaxWidth;
        const auto value = number(field);
        // Virtual machines report 0.
        if (text(field).empty() || value == 0)
            return std::nullopt;
        if (!value || *value > (isWidth ? 32 : 7)) {
            document.fail(document.lineOf(sourceOf(field)),
                          fmt::format("'{}' is not a PCIe {}", text(field), isWidth ? "width" : "generation"));
        }
        return value;
    };
    Link link{.mode = {checked(Generation), checked(Width)},
              .maxA = {checked(HostMaxGeneration), std::nullopt},
              .maxB = {checked(DeviceMaxGeneration), checked(MaxWidth)},
              .source = sourceOf(Width)};
    // The plain maximum is the lesser of both ends'.
    const auto lesser = checked(MaxGeneration);
    if (!link.maxB.generation)
        link.maxB.generation = lesser;
    else if (!link.maxA.generation && lesser && lesser < link.maxB.generation)
        link.maxA.generation = lesser;
    if (const auto replays = parseUnsigned(text(Replays)))
        link.errors["pcie_replay"] = *replays;
    return link;
}

NodeId GpuRecord::addTo(ReaderOutput& reading, const Document& document) const
{
    using enum GpuField;
    Machine& machine = reading.snapshot.machine;
    Node gpu{.id = gpuId(static_cast<int>(machine.nodes().size())),
             .kind = NodeKind::Gpu,
             .model = std::string(text(Name)),
             .pci = parsePciAddress(text(Address)),
             .vendor = GpuVendor::Nvidia,
             .index = number(Index) < wholeNumberLimit ? number(Index) : std::nullopt,
             .facts = facts(),
             .source = m_source};
    if (const auto id = parseUnsigned(text(DeviceId), 16); id && (*id & 0xffffU) == 0x10de)
        gpu.pciId = PciId{static_cast<std::uint16_t>(*id), static_cast<std::uint16_t>(*id >> 16U)};
    if (text(Virtualisation) == "Pass-Through" || text(Virtualisation) == "VGPU")
        machine.facts.set(fact::virtualMachine, true, sourceOf(Virtualisation));
    if (!text(Driver).empty())
        machine.software["nvidia_driver"] = text(Driver);

    Link link = ownLink(document);
    NodeId id = machine.addNode(std::move(gpu)).id;
    link.b = id;
    if (link.mode == PcieMode() && link.maxB == PcieMode() && link.errors.empty())
        return id;
    link.a = NodeId("somewhere");
    if (!machine.findNode(link.a))
        machine.addNode({.id = link.a, .kind = NodeKind::HostBridge, .inferred = true, .placeholder = true});
    machine.addLink(std::move(link));
    return id;
}

} // namespace lanemap
