// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/inspector.h"

#include "hardware/expected_rate.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// "nvidia_driver" becomes "NVIDIA driver".
std::string labelOfKey(std::string_view key)
{
    constexpr std::array names{"ACS",  "AER",   "BAR1", "CRC",  "CUDA", "GDRCopy", "GPU",    "GPUs",    "GUID",
                               "HCA",  "IOMMU", "MIG",  "NCCL", "NUMA", "NVIDIA",  "NVLink", "NVLinks", "NVML",
                               "OFED", "PCI",   "PCIe", "RDMA", "ROCm", "UUID",    "xGMI",   "GB"};
    std::vector<std::string> words;
    for (const std::string_view word : split(key, '_')) {
        const auto known = std::ranges::find(names, word, [](const char* name) { return toLower(name); });
        words.push_back(known != names.end() ? *known
                            : words.empty()  ? capitalised(std::string(word))
                                             : std::string(word));
    }
    return join(words, " ");
}

class RowList {
public:
    RowList(const std::string& title, Source source) : m_source(std::move(source))
    {
        m_inspection.title = printable(title);
    }

    /// An empty value is unknown, and gets no row.
    void add(const std::string& label, const std::string& value, const Source& source)
    {
        if (!value.empty())
            m_inspection.rows.push_back({printable(label), printable(value), printable(toString(source))});
    }
    void add(const std::string& label, const std::string& value) { add(label, value, m_source); }
    /// Something that Lanemap worked out.
    void derive(const std::string& label, const std::string& value) { add(label, value, {"derived"}); }

    void addFacts(const Facts& facts)
    {
        for (const auto& [key, fact] : facts.entries()) {
            const auto* count = std::get_if<std::int64_t>(&fact.value);
            if (count && key.ends_with("_bytes"))
                add(labelOfKey(key.substr(0, key.size() - 6)),
                    *count < 0 ? "unlimited" : toString(Bytes{static_cast<std::uint64_t>(*count)}), fact.source);
            else
                add(labelOfKey(key), toString(fact.value), fact.source);
        }
    }

    void addErrors(const std::string& label, const ErrorCounters& errors, const Source& source)
    {
        std::vector<std::string> counts;
        for (const auto& [name, count] : errors) {
            if (count > 0)
                counts.push_back(fmt::format("{} {}", name, count));
        }
        if (!errors.empty())
            add(label, counts.empty() ? "none in " + countOf(errors.size(), "counter") : join(counts, ", "), source);
    }

    Inspection take() { return std::move(m_inspection); }

private:
    Source m_source;
    Inspection m_inspection;
};

std::string numberText(std::optional<int> number)
{
    return number ? std::to_string(*number) : "";
}

std::string rateText(std::optional<Rate> rate)
{
    return rate ? toString(*rate) : "";
}

const char* kindTitle(NodeKind kind)
{
    switch (kind) {
    case NodeKind::Package:
        return "CPU package";
    case NodeKind::Numa:
        return "NUMA node";
    case NodeKind::HostBridge:
        return "PCIe host bridge";
    case NodeKind::PcieSwitch:
        return "PCIe switch";
    case NodeKind::Gpu:
        return "GPU";
    case NodeKind::Hca:
        return "RDMA adapter";
    case NodeKind::NvSwitch:
        return "NVSwitch";
    case NodeKind::Device:
        return "PCIe device";
    }
    return "";
}

void addPortRows(RowList& rows, const Port& port)
{
    const std::string name = fmt::format("Port {}", port.number);
    rows.add(name,
             joinPresent({port.state == PortState::Active ? "active" : "", portText(port), port.physicalState,
                          port.width ? fmt::format("{}x", *port.width) : ""},
                         ", "),
             port.source);
    rows.add(name + " MTU", numberText(port.mtu), port.source);
    rows.add(name + " LID", numberText(port.lid), port.source);
    rows.add(name + " GUID", port.guid, port.source);
    rows.add(name + " interface", port.netdev, port.source);
    rows.addErrors(name + " errors", port.errors, port.source);
}

} // namespace

Inspection inspect(const Machine& machine)
{
    RowList rows(machineTitle(machine), {});
    rows.add("Name", machine.name);
    rows.add("Origin", std::string(nameOf(machine.origin)));
    rows.add("Captured", machine.captured);
    rows.add("Parts", join(inventoryOf(machine), ", "));
    for (const auto& [name, version] : machine.software)
        rows.add(labelOfKey(name), version);
    rows.addFacts(machine.facts);
    return rows.take();
}

Inspection inspect(const Machine& machine, const Node& node)
{
    RowList rows(displayName(node), node.source);
    rows.add("Kind", kindTitle(node.kind));
    rows.add("Certainty",
             node.placeholder    ? "stands for whatever is there"
                 : node.inferred ? "inferred, not seen"
                                 : "");
    rows.add("Model", node.model);
    rows.add("PCI address", node.pci ? toString(*node.pci) : "");
    rows.add("PCI id", node.pciId ? toString(*node.pciId) : "");
    rows.derive("Place", node.place);
    if (const NodeId numa = nearestNuma(machine, node.id); !numa.empty() && numa != node.id)
        rows.add("Nearest memory", displayNames(machine, {numa}), node.numa.empty() ? Source{"derived"} : node.source);
    rows.add("CPUs", node.cpus);
    for (const Link* link : machine.linksOf(node.id)) {
        const bool downward = link->a == node.id && machine.uplink(link->b) == link;
        if (!downward)
            rows.add("To " + displayNames(machine, {link->otherEnd(node.id)}),
                     joinPresent({linkLabel(*link), shortfallText(*link), link->inferred ? "(inferred)" : ""}, " "),
                     link->source);
    }
    for (const Port& port : node.ports)
        addPortRows(rows, port);
    rows.addErrors("Errors", node.errors, node.source);
    rows.addFacts(node.facts);
    return rows.take();
}

Inspection inspect(const Machine& machine, const Link& link)
{
    const std::string a = displayNames(machine, {link.a});
    const std::string b = displayNames(machine, {link.b});
    RowList rows(fmt::format("Link {} – {}", a, b), link.source);
    rows.add("Runs as", linkLabel(link));
    rows.add("Certainty", link.inferred ? "inferred, not seen" : "");
    rows.add("Generation", link.kind == LinkKind::Pcie ? "" : numberText(link.mode.generation));
    rows.add("Most at " + a, toString(link.maxA));
    rows.add("Most at " + b, toString(link.maxB));
    rows.add("Port", link.port ? toString(*link.port) : "");
    rows.add(link.kind == LinkKind::Pcie ? "Reported rate" : "Rate of one link", rateText(link.laneRate));
    rows.derive("Nominal rate, as designed", rateText(nominalRate(machine, link)));
    rows.addErrors("Errors", link.errors, link.source);
    rows.addFacts(link.facts);
    rows.add("Id", link.id.text(), {});
    return rows.take();
}

Inspection inspect(const Machine& machine, const Measurement& measurement)
{
    RowList rows(capitalised(describe(machine, measurement)), measurement.source);
    rows.add("Result", outcomeText(measurement));
    rows.add("Origin", std::string(nameOf(measurement.origin)));
    rows.derive("Expected", rateText(measurement.expected));
    if (const auto share = shareOf(measurement))
        rows.derive("Share of expected", formatShare(*share));
    if (const auto expectation = measurement.expected ? expectedRate(machine, measurement) : std::nullopt)
        rows.derive("Set by", expectation->basis);
    rows.add("Size", measurement.bytes ? toString(*measurement.bytes) : "");
    rows.add("Engine", std::string(nameOf(measurement.engine)));
    rows.add("Spread", measurement.spread ? fmt::format("{:.1f}%", *measurement.spread * 100) : "");
    rows.add("Contended", measurement.contended ? "other traffic may have shared the route" : "");
    rows.add("Participants", displayNames(machine, measurement.participants));
    rows.add("Run", measurement.run);
    for (const auto& [id, mode] : measurement.linksUnderLoad)
        rows.add("Under load: " + id.text(), toString(mode));
    for (const auto& [id, errors] : measurement.errorGrowth)
        rows.addErrors("New errors: " + id, errors, measurement.source);
    rows.addFacts(measurement.facts);
    return rows.take();
}

} // namespace lanemap
