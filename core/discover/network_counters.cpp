// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/network_counters.h"

#include "discover/network_ports.h"
#include "model/port_address.h"

#include <array>
#include <map>
#include <thread>
#include <utility>

namespace lanemap {
namespace {

struct CounterField {
    const char* name; ///< the kernel's
    MAD_FIELDS narrow;
    MAD_FIELDS wide;
};

constexpr auto counterFields = std::to_array<CounterField>({
    {"symbol_error", IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F},
    {"link_error_recovery", IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F},
    {"link_downed", IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F},
    {"port_rcv_errors", IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F},
    {"port_rcv_remote_physical_errors", IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F},
    {"port_rcv_switch_relay_errors", IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F},
    {"port_xmit_discards", IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F},
    {"port_xmit_constraint_errors", IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F},
    {"port_rcv_constraint_errors", IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F},
    {"local_link_integrity_errors", IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F},
    {"excessive_buffer_overrun_errors", IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F},
    {"VL15_dropped", IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F},
    {"port_xmit_wait", IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F},
});

/// Asks devices for their counters, and gives up on each at its first silence, which takes long.
class CounterQueries {
public:
    explicit CounterQueries(const ibmad_port& through) : m_through(through) {}

    std::optional<ErrorCounters> errorsOf(const PortName& port)
    {
        const auto [entry, fresh] = m_agents.try_emplace(*port.lid);
        Agent& agent = entry->second;
        if (fresh && query(port, CLASS_PORT_INFO, agent)) {
            constexpr unsigned countsWaits = 1U << 12U;
            constexpr unsigned hasWideErrors = 1U << 1U;
            agent.countsWaits = (madCalls().field(m_answer.data(), 0, IB_CPI_CAPMASK_F) & countsWaits) != 0;
            agent.wide = (madCalls().field(m_answer.data(), 0, IB_CPI_CAPMASK2_F) & hasWideErrors) != 0;
        }
        // The narrow counters stop when they are full, and then show no growth.
        if (agent.silent || !query(port, agent.wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS, agent))
            return std::nullopt;
        return decodePortErrors(m_answer.data(), agent.wide, agent.countsWaits);
    }

    std::vector<std::string> silent;

private:
    struct Agent {
        bool silent = false;
        bool wide = false;
        bool countsWaits = false;
    };

    bool query(const PortName& port, unsigned attribute, Agent& agent)
    {
        ib_portid_t address{};
        address.lid = *port.lid;
        m_answer.fill(0);
        agent.silent = !madCalls().queryCounters(m_answer.data(), &address, *port.number, 0, attribute, &m_through);
        if (agent.silent)
            silent.push_back(addressOf(port));
        return !agent.silent;
    }

    const ibmad_port& m_through;
    std::map<int, Agent> m_agents; ///< by LID
    std::array<std::uint8_t, IB_MAD_SIZE> m_answer{};
};

} // namespace

ErrorCounters decodePortErrors(std::uint8_t* data, bool extended, bool countsWaits)
{
    ErrorCounters errors;
    for (const CounterField& field : counterFields) {
        const std::uint64_t count
            = extended ? madCalls().wideField(data, 0, field.wide) : madCalls().field(data, 0, field.narrow);
        if (count != 0 && (countsWaits || field.narrow != IB_PC_XMT_WAIT_F))
            errors[field.name] = count;
    }
    return errors;
}

FabricSweep readFabricCounters(const ibmad_port& through, std::span<PortReading> ports,
                               const std::function<bool()>& goesOn)
{
    FabricSweep sweep{.kind = SweepKind::Counters, .whole = true, .portsChecked = 0, .source = fabricSource()};
    CounterQueries queries(through);
    for (PortReading& reading : ports) {
        if (!reading.port.lid || !goesOn()) {
            sweep.whole = false;
        } else if (auto errors = queries.errorsOf(reading.port)) {
            reading.errors = std::move(*errors);
            reading.everyCounter = true;
            ++*sweep.portsChecked;
        }
    }
    if (sweep.portsChecked > 0 && goesOn())
        std::this_thread::sleep_for(std::chrono::seconds(1));
    for (PortReading& reading : ports) {
        auto errors = reading.everyCounter && goesOn() ? queries.errorsOf(reading.port) : std::nullopt;
        for (const auto& [name, count] : errors.value_or(ErrorCounters())) {
            // Someone else may have cleared it in between.
            if (std::uint64_t& highest = reading.errors[name]; count > highest)
                reading.growth[name] = count - std::exchange(highest, count);
        }
    }
    sweep.timeouts = std::move(queries.silent);
    return sweep;
}

} // namespace lanemap
