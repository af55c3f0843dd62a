// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/peer_link.h"

#include "measure/rdma/two_nodes.h"

namespace lanemap {

std::unique_ptr<Runner> linkProbes(ProbeClient& here, ProbeClient& there, const RdmaOptions& options,
                                   const std::stop_token& stop, std::function<void()> atStartingLine)
{
    // Turns are taken in the order of the hosts' names, so that two runs never wait for each other.
    const bool hereFirst = here.machine().name <= there.machine().name;
    (hereFirst ? here : there).requireTurn(false, stop);
    (hereFirst ? there : here).requireTurn(here.machine().name == there.machine().name, stop);

    const auto channelTo = [](ProbeClient& client) {
        return [&client](const std::string& request, const std::stop_token& cancel) {
            return client.askRdmaEnd(request, cancel);
        };
    };
    return makeRdmaPairRunner(here.machine(), channelTo(here), there.machine(), channelTo(there), options,
                              std::move(atStartingLine));
}

} // namespace lanemap
