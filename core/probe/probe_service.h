// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "discover/traffic/traffic_sampler.h"
#include "measure/rdma/two_nodes.h"
#include "model/json_codec.h"
#include "probe/host_lock.h"
#include "probe/peer_journal.h"

#include <functional>

namespace lanemap {

/// What a probe does for each request of protocol.h. This is the only code that loads vendors' libraries.
class ProbeService {
public:
    using Waiting = std::function<void(const std::string&)>;

    /// Throws Error.
    Json answer(const Json& request, const Waiting& waiting, const std::stop_token& stop);
    /// Records that the process is about to end, since a driver can hang even that.
    void announceExit();

private:
    /// All that exists from "begin" to "release".
    struct Turn {
        Machine machine;
        RunOptions options;
        std::optional<PeerJournal> journal;
        HostLock lock; ///< before the runner, so that it is given up last
        std::unique_ptr<Runner> runner;
        RdmaService rdmaEnd;
    };

    Json begin(const Json& request, const Waiting& waiting, const std::stop_token& stop);
    Json watch(const Json& request, const std::stop_token& stop);
    Json sample(const std::stop_token& stop);
    Json work(const std::string& verb, const Json& request, const std::stop_token& stop);

    std::unique_ptr<Turn> m_turn;
    std::unique_ptr<TrafficSampler> m_sampler;
};

} // namespace lanemap
