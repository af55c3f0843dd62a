// SPDX-License-Identifier: GPL-3.0-or-later
// What nvidia-smi says of a GPU itself and of its fabric. A sign of trouble is set only where it is there.
#include "import/fields.h"
#include "import/nvidia_smi/gpu_record.h"
#include "model/fabric_facts.h"
#include "model/rack_facts.h"
#include "model/tool_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

Facts GpuRecord::healthFacts() const
{
    using enum GpuField;
    struct Sign {
        GpuField field;
        fact::Flag key;
        std::uint64_t clockReasons = 0; ///< nvmlClocksEventReason bits
    };
    Facts facts;
    const std::uint64_t reasons = parseUnsigned(text(ClockReasons), 16).value_or(0);
    for (const Sign& sign :
         {Sign{ThermalSlowdown, fact::thermalSlowdown, 0x60}, Sign{PowerBrake, fact::powerBrake, 0x80},
          Sign{HardwareSlowdown, fact::hardwareSlowdown, 0x8}, Sign{PowerCapped, fact::powerCapped, 0x4},
          Sign{SramWornOut, fact::sramWornOut}, Sign{RemapPending, fact::remapPending},
          Sign{RemapFailed, fact::remapFailed}, Sign{NeedsReset, fact::needsReset},
          Sign{InfoRomCorrupt, fact::infoRomCorrupt}}) {
        if (isRaised(sign.field) || (reasons & sign.clockReasons) != 0)
            facts.set(sign.key, true, sourceOf(isRaised(sign.field) ? sign.field : ClockReasons));
    }
    for (const auto& [field, key] :
         {std::pair(UncorrectablePart, fact::uncorrectableErrors), std::pair(Uncorrectable, fact::uncorrectableErrors),
          std::pair(LifetimeUncorrectablePart, fact::lifetimeUncorrectableErrors),
          std::pair(LifetimeUncorrectable, fact::lifetimeUncorrectableErrors),
          std::pair(RemappedRows, fact::remappedRows), std::pair(Temperature, fact::temperature)}) {
        if (const auto count = number(field); count > 0)
            facts.set(key, *count, sourceOf(field));
    }
    for (const auto& [field, key] :
         {std::pair(PowerLimit, fact::powerLimit), std::pair(DefaultPowerLimit, fact::defaultPowerLimit)}) {
        if (const auto watts = parseFigure(text(field).substr(0, text(field).find('W'))); watts > 0)
            facts.set(key, *watts, sourceOf(field));
    }
    if (const std::string_view action = text(RecoveryAction); !action.empty() && action != "None")
        facts.set(fact::recoveryAction, std::string(action), sourceOf(RecoveryAction));
    if (m_lost)
        facts.set(fact::lost, true, m_source);

    if (!m_failed.empty()) {
        constexpr std::size_t mostNamed = 6;
        std::vector<std::string> names;
        for (const auto& [name, line] : m_failed) {
            if (names.size() < mostNamed)
                names.push_back(name);
        }
        Source source = m_source;
        source.line = m_failed.begin()->second;
        facts.set(fact::failedQueries, joinProse(names), source);
        // One sensor can fail by itself, and a power reading fails for a moment on healthy GPUs.
        const auto vital
            = std::ranges::count_if(std::initializer_list<GpuField>{Name, Temperature, PerformanceState, Utilisation,
                                                                    Generation, Width, Mig, Uncorrectable},
                                    [&](GpuField field) { return m_failedFields.contains(field); });
        if (vital > 1)
            facts.set(fact::notAnswering, true, source);
    }
    addFabricFacts(facts);
    addRackFacts(facts);
    return facts;
}

void GpuRecord::addRackFacts(Facts& facts) const
{
    using enum GpuField;
    // A GPU in no rack has no serial number or one of zeros, and stands in slot 0.
    const bool racked = !isAllZeros(text(RackSerial));
    if (racked)
        facts.set(fact::rackSerial, std::string(text(RackSerial)), sourceOf(RackSerial));
    for (const auto& [field, key] : {std::pair(TraySlot, fact::traySlot), std::pair(TrayIndex, fact::trayIndex)}) {
        if (number(field) && (racked || number(TraySlot) > 0 || number(TrayIndex) > 0))
            facts.set(key, *number(field), sourceOf(field));
    }

    // All zeros stand for no cluster, which is the rule for a server and tells only of a tray.
    const std::string_view cluster = text(FabricCluster);
    if (!cluster.empty() && isAllZeros(cluster)) {
        if (racked || text(Name).empty() || contains(text(Name), " GB"))
            facts.set(fact::withoutCluster, true, sourceOf(FabricCluster));
        return;
    }
    if (!cluster.empty())
        facts.set(fact::fabricCluster, toLower(cluster), sourceOf(FabricCluster));
    if (const auto clique = parseUnsigned(text(FabricClique)))
        facts.set(fact::fabricClique, static_cast<std::int64_t>(*clique), sourceOf(FabricClique));
}

void GpuRecord::addFabricFacts(Facts& facts) const
{
    using enum GpuField;
    const std::string_view state = text(FabricState);
    const std::string_view status = text(FabricStatus);
    if (state == "In Progress" || state == "Not Started") {
        facts.set(fact::fabricRegistered, false, sourceOf(FabricState));
        facts.set(fact::fabricStatus, std::string(state), sourceOf(FabricState));
    } else if (state == "Completed" && !status.empty()) {
        facts.set(fact::fabricRegistered, status == "Success", sourceOf(FabricStatus));
        if (status != "Success")
            facts.set(fact::fabricStatus, std::string(status), sourceOf(FabricStatus));
    }

    std::vector<std::string> complaints;
    const auto complainIf = [&](bool holds, GpuField field, std::string words, bool broken) {
        if (!holds)
            return;
        complaints.push_back(std::move(words));
        facts.set(fact::fabricHealth, joinProse(complaints), sourceOf(field));
        if (broken)
            facts.set(fact::fabricBroken, true, sourceOf(field));
    };
    const std::string_view configuration = text(FabricConfiguration);
    complainIf(text(FabricSummary) == "Unhealthy", FabricSummary, "unhealthy", true);
    complainIf(text(FabricSummary).starts_with("Limited"), FabricSummary, "limited capacity", false);
    complainIf(text(FabricBandwidth) == "Degraded", FabricBandwidth, "degraded bandwidth", false);
    complainIf(isRaised(FabricRouteUnhealthy), FabricRouteUnhealthy, "an unhealthy route", true);
    complainIf(isRaised(FabricRecovering), FabricRecovering, "a recovery in progress", false);
    complainIf(!configuration.empty() && configuration != "None" && configuration != "False", FabricConfiguration,
               fmt::format("an incorrect configuration ({})", configuration), true);
    complainIf(text(FabricPartition) == "False", FabricPartition, "no partition", true);
}

} // namespace lanemap
