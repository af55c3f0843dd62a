// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/rdma/end.h"
#include "vendor/verbs.h"

namespace lanemap {

struct VerbsDeleter {
    void operator()(ibv_context* context) const { verbs().closeDevice(context); }
    void operator()(ibv_pd* domain) const { verbs().deallocPd(domain); }
    void operator()(ibv_mr* region) const { verbs().deregMr(region); }
    void operator()(ibv_cq* queue) const { verbs().destroyCq(queue); }
    void operator()(ibv_qp* pair) const { verbs().destroyQp(pair); }
};
template <class T> using VerbsHandle = std::unique_ptr<T, VerbsDeleter>;

/// One active port of an opened HCA. Its calls throw RdmaError.
class Adapter {
public:
    /// Port 0 takes the first that is active.
    Adapter(std::string name, int port);

    const std::string& name() const { return m_name; }
    ibv_context* context() const { return m_context.get(); }
    ibv_pd* domain() const { return m_domain.get(); }
    const ibv_device_attr& limits() const { return m_limits; }
    int port() const { return m_port; }
    /// Soft-RoCE gives this in place of a maker's number.
    bool runsOnCpu() const { return m_limits.vendor_id == 0xffffff; }

    /// A card with what concerns the port filled in.
    EndCard card() const;
    /// Throws Trouble::PortDown if the port is no longer active.
    void checkPort() const;
    /// The error for a refused call. It blames the memlock limit where that is too small for what was to be pinned.
    RdmaError refusal(std::string_view action, int error, Bytes pinned = {}) const;

private:
    void choosePort(int wanted);
    std::vector<Gid> gids(const ibv_port_attr& attributes) const;
    std::vector<std::uint16_t> partitionKeys(const ibv_port_attr& attributes) const;

    std::string m_name;
    VerbsHandle<ibv_context> m_context;
    VerbsHandle<ibv_pd> m_domain;
    ibv_device_attr m_limits{};
    int m_port = 1;
};

} // namespace lanemap
