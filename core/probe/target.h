// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/error.h"
#include "model/units.h"

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// The other machine has no `lanemap`, or one that cannot talk with this one. installOn() mends that.
class MissingRemoteProgram : public Error {
public:
    using Error::Error;
};

/// How probes are started, wherever they run.
struct LaunchOptions {
    std::filesystem::path probeProgram;    ///< `lanemap`; empty looks beside the running program
    std::string remoteProgram;             ///< `lanemap` on another host; empty looks for it there
    std::vector<std::string> sshArguments; ///< go before the host's name
    std::vector<std::string> srunArguments;
    bool interactive = true; ///< ssh may ask for passwords and about host keys
    /// For one batch of tests. A step that has to start a driver gets three times as long.
    Seconds stepTimeout{30};
    std::vector<std::string> kubectlArguments;
};

/// After this long ssh gives up on a host, and srun on a node that is taken, and each says why.
inline constexpr std::chrono::seconds timeToConnect{15};

/// Where a probe runs.
struct ProbeTarget {
    enum class Transport { Local, Ssh, Slurm, Kubernetes };

    Transport transport = Transport::Local;
    std::string host; ///< with "user@" where one was given
    std::optional<int> port;

    bool remote() const { return transport != Transport::Local; }
    /// "gpu7", or "this machine"
    std::string label() const { return remote() ? host : "this machine"; }
};

/// Reads "local", "ssh://[USER@]HOST[:PORT]", "slurm://NODE" or "k8s://NODE"; nothing for any other source.
/// Throws Error on a name that no host can have.
std::optional<ProbeTarget> parseProbeTarget(std::string_view source);

/// Where "fabric://" or "fabric://[USER@]HOST[:PORT]" is read from: here, or through ssh. Nothing for any other source.
std::optional<ProbeTarget> parseFabricTarget(std::string_view source);

/// The words that start a probe there.
std::vector<std::string> probeCommand(const ProbeTarget& target, const LaunchOptions& options);
/// The words that print the node of each of Lanemap's pods, one a line, even of a pod that has not started.
std::vector<std::string> podNodesCommand(const LaunchOptions& options);

/// The program of this name in the running program's folder.
std::filesystem::path siblingProgram(std::string_view name);
/// `lanemap-gui`, beside the running program or on the PATH. Throws Error if it is not installed.
std::filesystem::path windowProgram();
/// A build that runs on any Linux of this architecture, as `uname -m` names it, or else of any architecture.
std::optional<std::filesystem::path> portableProgram(std::string_view architecture = {});
/// Copies the portable build that suits an ssh host into the user's cache there, where probeCommand() looks first.
/// Throws Error.
void installOn(const ProbeTarget& target, const LaunchOptions& options, const std::stop_token& stop);

} // namespace lanemap
