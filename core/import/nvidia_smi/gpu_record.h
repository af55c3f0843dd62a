// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

#include <map>
#include <set>

// nvidia-smi gives the same facts about a GPU as text, as XML and as CSV.
namespace lanemap {

enum class GpuField {
    Index,
    Name,
    Address,
    DeviceId,
    Uuid,
    Serial,
    Firmware,
    Module,
    Mig,
    Virtualisation,
    Generation,
    MaxGeneration,
    DeviceMaxGeneration,
    HostMaxGeneration,
    Width,
    MaxWidth,
    Replays,
    PerformanceState,
    Memory,
    Bar1,
    ComputeMode,
    Utilisation,
    Driver,
    Temperature,
    PowerLimit,
    DefaultPowerLimit,
    ThermalSlowdown,
    PowerBrake,
    HardwareSlowdown,
    PowerCapped,
    ClockReasons,      ///< those four as NVML's bits
    Uncorrectable,     ///< since the driver loaded
    UncorrectablePart, ///< of one kind of memory; the parts add up
    LifetimeUncorrectable,
    LifetimeUncorrectablePart,
    SramWornOut,
    RemappedRows,
    RemapPending,
    RemapFailed,
    NeedsReset,
    RecoveryAction,
    InfoRomCorrupt,
    FabricState,
    FabricStatus,
    FabricCluster,
    FabricClique,
    FabricSummary,
    FabricBandwidth,
    FabricRouteUnhealthy,
    FabricRecovering,
    FabricConfiguration,
    FabricPartition,
    RackSerial,
    TraySlot,
    TrayIndex,
};

/// What each form calls a field; empty where it has none.
struct GpuFieldNames {
    GpuField field;
    std::string_view csv;
    std::string_view section; ///< the heading above it in the text; empty if its label is enough
    std::string_view label;
    const char* xmlPath;
};

/// The field that this line of the text gives; null if it is of no use here.
const GpuFieldNames* fieldOfLabel(std::string_view section, std::string_view label);

std::span<const GpuFieldNames> gpuFieldNames();

/// Reads "Wed Nov 15 21:55:10 2023"; no time if the text is anything else.
Moment smiTime(std::string_view text);

class GpuRecord {
public:
    explicit GpuRecord(Source source) : m_source(std::move(source)) {}

    /// Ignores "N/A" and the other ways of saying that there is no value. An error in its place is kept as one, and
    /// a sign of trouble is never overwritten by its absence.
    void set(GpuField field, std::string_view value, int line);
    /// For a reading that is of no use here, but for an error in its place.
    void glance(std::string_view what, std::string_view value, int line);
    /// Takes in a later sample of the same GPU: the faster generation, since links idle, and any sign of trouble.
    void absorb(const GpuRecord& sample);
    void addProcess(std::string_view name, std::string_view id);
    void date(const Moment& time) { m_source.time = time.clock ? time : m_source.time; }
    const Source& source() const { return m_source; }
    /// Empty if unknown.
    std::string_view text(GpuField field) const;
    /// The whole number that starts the value, as in "16x" and "81559 MiB".
    std::optional<int> number(GpuField field) const;

    /// What it says of the GPU's own health and of its fabric.
    Facts healthFacts() const;
    /// Adds the GPU, with its own link. Throws InputError on a link that cannot be.
    NodeId addTo(ReaderOutput& reading, const Document& document) const;

private:
    struct Value {
        std::string text;
        int line = 0;
    };

    Source sourceOf(GpuField field) const;
    bool isRaised(GpuField field) const;
    bool noteError(std::string_view what, std::string_view value, int line);
    void addFabricFacts(Facts& facts) const;
    void addRackFacts(Facts& facts) const;
    Facts facts() const;
    Link ownLink(const Document& document) const;

    Source m_source;
    std::map<GpuField, Value> m_values;
    std::vector<std::string> m_processes;
    std::map<std::string, int> m_failed; ///< the line of each reading that gave an error
    std::set<GpuField> m_failedFields;
    bool m_lost = false;
};

} // namespace lanemap
