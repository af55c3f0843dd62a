// SPDX-License-Identifier: GPL-3.0-or-later
// The Prometheus text of dcgm-exporter. One scrape gives totals and states, but no rates.
#include "import/fields.h"
#include "import/nvidia_smi/gpu_record.h"
#include "import/tools/tools.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace lanemap {
namespace {

struct ExportedGpu {
    GpuRecord record;
    ErrorCounters errors;
    std::optional<Event> lastXid;
};

struct ExportedHost {
    std::size_t line = 0;
    std::map<int, ExportedGpu> gpus;
};

/// The text within the quotes of `name="..."`.
std::string_view labelValue(std::string_view labels, std::string_view name)
{
    for (std::size_t at = labels.find(name); at != std::string_view::npos; at = labels.find(name, at + 1)) {
        const std::string_view rest = labels.substr(at + name.size());
        if (rest.starts_with("=\"") && at > 0 && contains("{, ", labels.substr(at - 1, 1)))
            return rest.substr(2, rest.find('"', 2) - 2);
    }
    return {};
}

void readFabricMetric(std::string_view metric, std::uint64_t value, int line, GpuRecord& gpu)
{
    // dcgmFabricManagerStatus_t and nvmlGpuFabricHealthSummary
    if (metric == "FABRIC_MANAGER_STATUS" && value >= 1 && value <= 4) {
        gpu.set(GpuField::FabricState, value == 1 ? "Not Started" : (value == 2 ? "In Progress" : "Completed"), line);
        gpu.set(GpuField::FabricStatus, value == 4 ? "Failure" : "Success", line);
    } else if (metric == "FABRIC_HEALTH_SUMMARY" && (value == 2 || value == 3)) {
        gpu.set(GpuField::FabricSummary, value == 2 ? "Unhealthy" : "Limited Capacity", line);
    }
}

void readMetric(std::string_view metric, std::uint64_t value, const Source& source, ExportedGpu& gpu)
{
    using enum GpuField;
    constexpr auto fields = std::to_array<std::pair<std::string_view, GpuField>>({
        {"PCIE_LINK_GEN", Generation},
        {"PCIE_LINK_WIDTH", Width},
        {"PCIE_MAX_LINK_GEN", MaxGeneration},
        {"PCIE_MAX_LINK_WIDTH", MaxWidth},
        {"PCIE_REPLAY_COUNTER", Replays},
        {"PCIE_REPLAY_TOTAL", Replays},
        {"GPU_TEMP", Temperature},
        {"GPU_UTIL", Utilisation},
        {"POWER_MGMT_LIMIT", PowerLimit},
        {"POWER_MGMT_LIMIT_DEF", DefaultPowerLimit},
        {"ECC_DBE_VOL_TOTAL", Uncorrectable},
        {"ECC_DBE_AGG_TOTAL", LifetimeUncorrectable},
        {"UNCORRECTABLE_REMAPPED_ROWS", RemappedRows},
        {"ROW_REMAP_FAILURE", RemapFailed},
        {"ROW_REMAP_PENDING", RemapPending},
        {"RETIRED_PENDING", RemapPending},
    });
    constexpr auto counters = std::to_array<std::pair<std::string_view, const char*>>({
        {"NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", "nvlink_crc"},
        {"NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", "nvlink_crc"},
        {"NVLINK_REPLAY_ERROR_COUNT_TOTAL", "nvlink_replay"},
        {"NVLINK_RECOVERY_ERROR_COUNT_TOTAL", "nvlink_recovery"},
    });
    for (const auto& [name, field] : fields) {
        if (metric == name)
            gpu.record.set(field, std::to_string(value), source.line);
    }
    // Each MIG instance repeats its GPU's totals.
    for (const auto& [name, counter] : counters) {
        if (metric == name)
            gpu.errors[counter] = std::max(gpu.errors[counter], value);
    }
    if (metric == "CLOCK_THROTTLE_REASONS" || metric == "CLOCKS_EVENT_REASONS")
        gpu.record.set(ClockReasons, fmt::format("{:#x}", value), source.line);
    else if ((metric == "XID_ERRORS" || metric == "XID_ERROR") && value > 0)
        gpu.lastXid = Event{.message = "xid",
                            .code = static_cast<int>(std::min<std::uint64_t>(value, wholeNumberLimit - 1)),
                            .text = fmt::format("DCGM's last Xid, of unknown age, is {}", value),
                            .pci = parsePciAddress(gpu.record.text(Address)),
                            .device = fmt::format("GPU{}", gpu.record.text(Index)),
                            .deviceKind = NodeKind::Gpu,
                            .source = source};
    else
        readFabricMetric(metric, value, source.line, gpu.record);
}

/// False if the line is no sample of a GPU's.
bool readSample(const Document& document, std::size_t line, std::map<std::string_view, ExportedHost>& hosts)
{
    constexpr std::string_view prefix = "DCGM_FI_DEV_";
    // DCGM marks a value that it lacks with this, or a larger one.
    constexpr double firstBlank = 0x7ffffff0;
    const std::string_view text = trim(document[line]);
    const std::size_t open = text.find('{');
    const std::size_t close = text.rfind('}');
    if (!text.starts_with("DCGM_") || open >= close || close == std::string_view::npos)
        return false;
    const std::string_view labels = text.substr(open, close - open);
    const auto number = parseInt(labelValue(labels, "gpu"));
    const std::vector<std::string_view> words = splitWords(text.substr(close + 1));
    const auto value = words.empty() ? std::nullopt : parseFigure(words.front());
    if (!(number >= 0) || !value || !text.starts_with(prefix))
        return value.has_value();
    const std::string_view host = labelValue(labels, contains(labels, "Hostname=") ? "Hostname" : "hostname");
    if (hosts.size() > importedOutputLimit)
        return false;
    auto& gpus = hosts.try_emplace(host, ExportedHost{.line = line}).first->second.gpus;
    if (gpus.size() > importedDeviceLimit)
        return false;
    const Source source = document.sourceAt(line);
    const auto [entry, fresh] = gpus.try_emplace(*number, ExportedGpu{.record = GpuRecord(source)});
    if (fresh) {
        for (const auto& [name, field] :
             {std::pair("gpu", GpuField::Index), std::pair("UUID", GpuField::Uuid),
              std::pair("pci_bus_id", GpuField::Address), std::pair("modelName", GpuField::Name),
              std::pair("DCGM_FI_DRIVER_VERSION", GpuField::Driver)})
            entry->second.record.set(field, labelValue(labels, name), source.line);
    }
    if (*value >= 0 && *value < firstBlank && !document.endsWithin(line))
        readMetric(text.substr(prefix.size(), open - prefix.size()), static_cast<std::uint64_t>(*value), source,
                   entry->second);
    return true;
}

} // namespace

std::vector<ReaderOutput> readDcgmExporter(Document& document)
{
    std::map<std::string_view, ExportedHost> hosts;
    for (std::size_t line = document.find(0, "DCGM_"); line < document.size();
         line = document.find(line + 1, "DCGM_")) {
        const std::string_view text = trim(document[line]);
        if (text.starts_with("# HELP DCGM_") || text.starts_with("# TYPE DCGM_") || readSample(document, line, hosts))
            document.claim(line, line + 1);
    }
    std::vector<ReaderOutput> readings;
    for (const auto& [name, host] : hosts) {
        ReaderOutput& reading = readings.emplace_back(ReaderOutput{.line = host.line});
        Machine& machine = reading.snapshot.machine;
        machine.name = name;
        for (const auto& [number, gpu] : host.gpus) {
            Node& node = *machine.findNode(gpu.record.addTo(reading, document));
            node.errors = gpu.errors;
            if (gpu.lastXid)
                reading.snapshot.events.push_back(*gpu.lastXid);
        }
    }
    return readings;
}

} // namespace lanemap
