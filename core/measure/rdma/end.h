// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/runner.h"
#include "model/choices.h"
#include "model/error.h"

#include <array>

// One end of an RDMA test, as the code that brings two of them together sees it.
namespace lanemap {

struct EndSpec {
    TestKind test = TestKind::RdmaWrite;
    bool source = true; ///< the `from` end
    bool duplex = false;
    bool roundTrip = false;
    bool trial = false; ///< only to see whether data gets through
    std::string hca;
    int port = 0;       ///< 0 takes the first that is active
    std::string memory; ///< a GPU's or NUMA node's id; empty for any host memory
    std::uint64_t messageBytes = 0;
    int queuePairs = 1;

    /// Whether this end starts the timed transfers. A read is started by the end that gets the data.
    bool timed() const { return source != (test == TestKind::RdmaRead); }
    bool bothWays() const { return duplex || (roundTrip && test != TestKind::RdmaRead); }
};

struct Gid {
    int index = 0;
    std::array<std::uint8_t, 16> bytes{};
    int roceVersion = 0; ///< 0 on InfiniBand, and where the library does not say
};

/// What an end must know of the other, to reach it and to check its data.
struct EndCard {
    int port = 1;
    bool ethernet = false;
    bool needsGlobalRoute = false;
    int lid = 0;
    std::vector<Gid> gids;
    std::vector<std::uint16_t> partitionKeys; ///< an InfiniBand port's table, without the empty entries at its end
    int mtu = 0;
    int readsAsRequester = 1;
    int readsAsResponder = 1;
    std::vector<std::uint32_t> queuePairs; ///< the first carries only greetings
    std::uint32_t firstPacket = 0;
    std::uint64_t outboxAddress = 0;
    std::uint64_t inboxAddress = 0;
    std::uint32_t key = 0;
    std::uint64_t seed = 0;
    std::optional<RegistrationKind> registration; ///< of GPU memory
    std::string contendedBy;                      ///< who else uses that GPU, where the test was forced on it
};

/// The way from one end to the other.
struct FabricPath {
    bool global = false; ///< by GID as well as by LID
    Gid own;
    Gid peer;
    int mtu = 0;
    int ownKeyIndex = 0; ///< of the partition, in each port's table
    int peerKeyIndex = 0;
    int trafficClass = 0;
    int serviceLevel = 0;

    FabricPath reversed() const
    {
        return {global, peer, own, mtu, peerKeyIndex, ownKeyIndex, trafficClass, serviceLevel};
    }
};

/// What an end's port has seen since the end was opened.
struct PortReport {
    ErrorCounters errorGrowth;
    std::string otherTraffic; ///< its rate, just before or after the test; empty if there was none
};

enum class Trouble {
    Unavailable, ///< no library, no such device, or a GPU that cannot be used
    Busy,
    Unsupported,
    NoGpuDirect, ///< the HCA cannot be given this GPU's memory
    Unreachable,
    Setup,
    Memlock,
    PortDown,
    Completion,
    Stall,
    Corrupt,
    ProbeCrashed,
    ProbeLost, ///< ended from outside, or cut off
    Abandoned, ///< cancelled, or the other end gave up first
};
constexpr const char* spellingOf(Trouble value)
{
    switch (value) {
    case Trouble::Unavailable:
        return "unavailable";
    case Trouble::Busy:
        return "busy";
    case Trouble::Unsupported:
        return "unsupported";
    case Trouble::NoGpuDirect:
        return "no-gpudirect";
    case Trouble::Unreachable:
        return "unreachable";
    case Trouble::Setup:
        return "setup";
    case Trouble::Memlock:
        return "memlock";
    case Trouble::PortDown:
        return "port-down";
    case Trouble::Completion:
        return "completion";
    case Trouble::Stall:
        return "stall";
    case Trouble::Corrupt:
        return "corrupt";
    case Trouble::ProbeCrashed:
        return "probe-crashed";
    case Trouble::ProbeLost:
        return "probe-lost";
    case Trouble::Abandoned:
        return "abandoned";
    }
    return nullptr;
}

class RdmaError : public Error {
public:
    RdmaError(Trouble kind, const std::string& message) : Error(message), trouble(kind) {}

    Trouble trouble;
    int completionStatus = 0;
    std::uint32_t vendorSyndrome = 0;
};

/// Both ends are opened, then connected, then run at the same time, then verified. Every call throws RdmaError.
class RdmaEnd {
public:
    virtual ~RdmaEnd() = default;

    virtual EndCard open(const EndSpec& spec) = 0;
    virtual void connect(const EndCard& peer, const FabricPath& path) = 0;
    /// The seconds that a message took in each sample. Empty at the end that is not timed.
    virtual std::vector<double> run(std::stop_token stop) = 0;
    virtual void verify() = 0;
    /// Once the traffic has stopped.
    virtual PortReport reportPort() = 0;
    /// Throws if the port is no longer active.
    virtual void checkPort() = 0;
};

} // namespace lanemap
