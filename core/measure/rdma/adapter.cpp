// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/adapter.h"

#include "model/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <endian.h>
#include <sys/resource.h>

namespace lanemap {
namespace {

/// Completes "port 1 of mlx5_0 ...".
std::string portComplaint(const ibv_port_attr& port)
{
    constexpr int polling = 2;
    constexpr int disabled = 3;
    if (port.state == IBV_PORT_INIT || port.state == IBV_PORT_ARMED)
        return "has a link but is not active: check that a subnet manager runs (sminfo)";
    if (port.phys_state == polling)
        return "is down, with no link: check its cable and the switch port";
    if (port.phys_state == disabled && port.link_layer == IBV_LINK_LAYER_ETHERNET)
        return "is down: bring its network interface up (rdma link names it), and check its cable";
    return port.phys_state == disabled ? "is down: it has been disabled (see ibportstate)" : "is down (see ibstat)";
}

VerbsHandle<ibv_context> openByName(const std::string& name)
{
    try {
        verbs();
    } catch (const Error& error) {
        throw RdmaError(Trouble::Unavailable,
                        fmt::format("libibverbs cannot be loaded ({}): install rdma-core", error.what()));
    }
    int count = 0;
    const std::unique_ptr<ibv_device*, decltype(Verbs::freeDeviceList)> list(verbs().getDeviceList(&count),
                                                                             verbs().freeDeviceList);
    for (int index = 0; list && index < count; ++index) {
        ibv_device* device = list.get()[index];
        if (name != verbs().getDeviceName(device))
            continue;
        if (device->transport_type == IBV_TRANSPORT_IWARP)
            throw RdmaError(Trouble::Unsupported, name + " is an iWARP adapter, which connects only through TCP");
        if (device->transport_type != IBV_TRANSPORT_IB)
            throw RdmaError(Trouble::Unsupported, name + " offers no reliable connections (EFA and usNIC do not)");
        if (ibv_context* context = verbs().openDevice(device))
            return VerbsHandle<ibv_context>(context);
        throw RdmaError(Trouble::Unavailable,
                        fmt::format("cannot open {} ({}): check access to /dev/infiniband", name, errnoText(errno)));
    }
    throw RdmaError(Trouble::Unavailable,
                    fmt::format("libibverbs does not list {}: install its provider (ibverbs-providers), and in a "
                                "container pass /dev/infiniband",
                                name));
}

Gid makeGid(int index, const ibv_gid& raw, int roceVersion)
{
    Gid gid{.index = index, .roceVersion = roceVersion};
    std::ranges::copy(raw.raw, gid.bytes.begin());
    return gid;
}

} // namespace

Adapter::Adapter(std::string name, int port) : m_name(std::move(name)), m_context(openByName(m_name))
{
    if (const int error = verbs().queryDevice(context(), &m_limits))
        throw refusal("report its limits", error);
    choosePort(port);
    m_domain.reset(verbs().allocPd(context()));
    if (!m_domain)
        throw refusal("create a protection domain", errno);
}

void Adapter::choosePort(int wanted)
{
    const int portCount = m_limits.phys_port_cnt;
    if (wanted < 0 || wanted > portCount)
        throw RdmaError(Trouble::Setup, fmt::format("{} has no port {}", m_name, wanted));
    for (m_port = 1; m_port <= portCount; ++m_port) {
        if ((wanted == 0 || wanted == m_port) && verbs().queryPort(context(), m_port).state == IBV_PORT_ACTIVE)
            return;
    }
    m_port = std::max(wanted, 1);
    checkPort();
}

void Adapter::checkPort() const
{
    ibv_port_attr attributes{};
    try {
        attributes = verbs().queryPort(context(), m_port);
    } catch (const Error& error) {
        throw RdmaError(Trouble::PortDown, fmt::format("{} has vanished ({}): see dmesg", m_name, error.what()));
    }
    if (attributes.state != IBV_PORT_ACTIVE)
        throw RdmaError(Trouble::PortDown, fmt::format("port {} of {} {}", m_port, m_name, portComplaint(attributes)));
}

std::vector<Gid> Adapter::gids(const ibv_port_attr& attributes) const
{
    std::vector<Gid> found;
    if (verbs().queryGidTable) {
        std::vector<ibv_gid_entry> table(static_cast<std::size_t>(attributes.gid_tbl_len * m_limits.phys_port_cnt));
        const auto count = verbs().queryGidTable(context(), table.data(), table.size(), 0, sizeof(ibv_gid_entry));
        table.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        for (const ibv_gid_entry& entry : table) {
            // The kernel's types are 0 for InfiniBand, then RoCE's versions.
            if (static_cast<int>(entry.port_num) == m_port)
                found.push_back(
                    makeGid(static_cast<int>(entry.gid_index), entry.gid, static_cast<int>(entry.gid_type)));
        }
        if (count >= 0)
            return found;
    }
    for (int index = 0; index < attributes.gid_tbl_len; ++index) {
        ibv_gid gid{};
        if (verbs().queryGid(context(), static_cast<std::uint8_t>(m_port), index, &gid) == 0
            && gid.global.interface_id != 0)
            found.push_back(makeGid(index, gid, 0));
    }
    return found;
}

std::vector<std::uint16_t> Adapter::partitionKeys(const ibv_port_attr& attributes) const
{
    std::vector<std::uint16_t> keys;
    for (int index = 0; attributes.link_layer != IBV_LINK_LAYER_ETHERNET && index < attributes.pkey_tbl_len; ++index) {
        __be16 key = 0;
        if (verbs().queryPkey(context(), static_cast<std::uint8_t>(m_port), index, &key) != 0 || key == 0)
            continue;
        keys.resize(static_cast<std::size_t>(index));
        keys.push_back(be16toh(key));
    }
    return keys;
}

EndCard Adapter::card() const
{
    const ibv_port_attr attributes = verbs().queryPort(context(), m_port);
    return {.port = m_port,
            .ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET,
            .needsGlobalRoute = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0,
            .lid = attributes.lid,
            .gids = gids(attributes),
            .partitionKeys = partitionKeys(attributes),
            .mtu = 128 << attributes.active_mtu,
            .readsAsRequester = m_limits.max_qp_init_rd_atom,
            .readsAsResponder = m_limits.max_qp_rd_atom};
}

RdmaError Adapter::refusal(std::string_view action, int error, Bytes pinned) const
{
    // The other end of the test, and both ends' queues, count against the same limit.
    const std::uint64_t plenty = 2 * pinned.count + mebibytes(16).count;
    rlimit limit{};
    if ((error == ENOMEM || error == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < plenty) {
        return {Trouble::Memlock,
                fmt::format("{} cannot {}: the memlock limit is only {}. Raise it with ulimit -l unlimited, in "
                            "/etc/security/limits.conf, or with LimitMEMLOCK=infinity for a service such as slurmd",
                            m_name, action, toString(Bytes{limit.rlim_cur}))};
    }
    return {error == EOPNOTSUPP ? Trouble::Unsupported : Trouble::Setup,
            fmt::format("{} cannot {}: {}", m_name, action, errnoText(error))};
}

} // namespace lanemap
