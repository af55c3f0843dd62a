// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/verbs_end.h"

#include "discover/infiniband.h"
#include "discover/sysfs.h"
#include "measure/host/affinity.h"
#include "measure/rdma/connection.h"
#include "measure/route_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <thread>

namespace lanemap {
namespace {

/// A gigabyte at 400 Gb/s: long enough that filling and draining the queues costs under a thousandth.
constexpr Seconds burstTime{0.02};
constexpr std::size_t burstSamples = 5;
constexpr std::size_t fewestSamples = 3;
/// A slow device gets fewer samples rather than more time.
constexpr Seconds samplingTime{1};
constexpr std::size_t pingSamples = 1000;
constexpr std::size_t warmUpPings = 10;
/// The end that is not timed gives up after this, should the other keep it busy and never finish.
constexpr Seconds longestService{30};

class Stopwatch {
public:
    Seconds elapsed() const { return std::chrono::steady_clock::now() - m_start; }

private:
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

/// The rate of what the HCA moves while no test runs on it. Empty if that is too little to matter, or unknown.
std::string otherTrafficOn(const NodeId& hca)
{
    // The kernel keeps some counters for 10 ms.
    constexpr std::chrono::milliseconds glance{12};
    const Stopwatch watch;
    const auto before = hcaTraffic(liveRoot(), hca);
    if (!before)
        return {};
    std::this_thread::sleep_for(glance);
    const Bytes after = std::max(hcaTraffic(liveRoot(), hca).value_or(*before), *before);
    const Rate rate = Bytes{after.count - before->count} / watch.elapsed();
    return rate > noticeableTraffic ? toString(rate) : "";
}

/// Errors from below the verbs layer, such as a failed allocation, are failures to set up.
template <class Action> auto asRdmaError(Action action)
{
    try {
        return action();
    } catch (const RdmaError&) {
        throw;
    } catch (const Error& error) {
        throw RdmaError(Trouble::Setup, error.what());
    }
}

class VerbsEnd : public RdmaEnd {
public:
    VerbsEnd(const Machine& machine, const GpuMemoryAllocator& allocate, bool force)
        : m_machine(machine), m_allocate(allocate), m_force(force)
    {
    }

    EndCard open(const EndSpec& spec) override
    {
        m_spec = spec;
        m_cpus = usableCpusNear(m_machine, NodeId(spec.hca));
        const ThreadBinding nearAdapter(m_cpus); // The queues' memory follows the thread.
        return asRdmaError([&] {
            m_adapter.emplace(spec.hca, spec.port);
            m_trafficBefore = spec.trial ? "" : otherTrafficOn(NodeId(spec.hca));
            if (!m_trafficBefore.empty() && !m_force)
                throw RdmaError(Trouble::Busy,
                                fmt::format("{} is carrying {} of other traffic", spec.hca, m_trafficBefore));
            m_errorsBefore = hcaErrors(liveRoot(), NodeId(spec.hca));
            m_mailbox.emplace(m_machine, *m_adapter, spec, m_allocate);
            m_queues.emplace(*m_adapter, spec);
            EndCard card = m_adapter->card();
            m_mailbox->describeIn(card);
            m_queues->describeIn(card);
            return card;
        });
    }

    void connect(const EndCard& peer, const FabricPath& path) override
    {
        m_peerSeed = peer.seed;
        m_queues.value().connect(peer, path);
        m_connection.emplace(*m_adapter, *m_queues, *m_mailbox, m_spec, peer);
    }

    std::vector<double> run(std::stop_token stop) override
    {
        const ThreadBinding nearAdapter(m_cpus);
        m_connection.value().meet(stop);
        // Plain reads and writes need nothing of the other end's CPU.
        const bool bothWork = m_spec.bothWays() || m_spec.test == TestKind::RdmaSend;
        if (!m_spec.timed() && !bothWork)
            return {};
        std::vector<double> samples;
        try {
            if (m_spec.timed())
                samples = m_spec.roundTrip ? timePings() : timeBursts();
            else
                serve();
        } catch (const RdmaError&) {
            m_connection->sayDone();
            throw;
        }
        m_connection->sayDone();
        if (bothWork)
            m_connection->awaitPeerDone();
        return samples;
    }

    void verify() override
    {
        asRdmaError([&] { m_mailbox.value().verify(m_peerSeed); });
    }

    PortReport reportPort() override
    {
        const NodeId hca(m_spec.hca);
        return {errorGrowthBetween(m_errorsBefore, hcaErrors(liveRoot(), hca)),
                m_trafficBefore.empty() ? otherTrafficOn(hca) : m_trafficBefore};
    }

    void checkPort() override
    {
        if (m_adapter)
            m_adapter->checkPort();
    }

private:
    Seconds timeBurst(std::uint64_t messages)
    {
        const Stopwatch watch;
        m_connection->transfer(messages);
        return watch.elapsed();
    }

    /// Warms up with ever longer bursts, and returns how many messages make one of burstTime.
    /// Starting small means that a slow device is never handed more than it can finish.
    std::uint64_t calibrate()
    {
        // The first queue pair must reach every slot, or verification would find one empty.
        const std::uint64_t pairs = m_queues->dataPairs();
        std::uint64_t messages = (m_mailbox->slots() - 1) * pairs + 1;
        Seconds elapsed = timeBurst(messages);
        while (!m_spec.trial && elapsed < burstTime) {
            const double growth = std::clamp(1.2 * (burstTime / elapsed), 1.2, 16.0);
            messages = (static_cast<std::uint64_t>(static_cast<double>(messages) * growth) / pairs + 1) * pairs;
            elapsed = timeBurst(messages);
        }
        const bool roomForEveryPair = elapsed * static_cast<double>(pairs) < samplingTime / fewestSamples;
        return roomForEveryPair ? std::max(messages, pairs) : messages;
    }

    std::vector<double> timeBursts()
    {
        const std::uint64_t messages = calibrate();
        std::vector<double> samples;
        for (const Stopwatch watch; !m_spec.trial && samples.size() < burstSamples;) {
            samples.push_back(timeBurst(messages).count() / static_cast<double>(messages));
            if (samples.size() >= fewestSamples && watch.elapsed() > samplingTime)
                break;
        }
        if (m_connection->peerIsDone())
            throw RdmaError(Trouble::Abandoned, "the other end stopped first");
        return samples;
    }

    std::vector<double> timePings()
    {
        std::vector<double> samples;
        const Stopwatch total;
        for (std::uint64_t sent = 1; sent <= (m_spec.trial ? 1 : warmUpPings + pingSamples); ++sent) {
            const Stopwatch watch;
            if (m_spec.test == TestKind::RdmaRead) {
                m_connection->transfer(1);
                samples.push_back(watch.elapsed().count());
            } else {
                m_connection->ping();
                if (!m_connection->awaitArrivals(sent))
                    throw RdmaError(Trouble::Abandoned, "the other end stopped first");
                samples.push_back(watch.elapsed().count() / 2);
            }
            if (samples.size() > fewestSamples && total.elapsed() > samplingTime / 4)
                break;
        }
        const auto cold = static_cast<std::ptrdiff_t>(std::min(warmUpPings, samples.size() / 2));
        samples.erase(samples.begin(), samples.begin() + cold);
        return samples;
    }

    /// Answers pings, takes sends, or keeps up the opposing traffic, until the timed end is done.
    void serve()
    {
        if (m_spec.roundTrip) {
            for (std::uint64_t heard = 1; m_connection->awaitArrivals(heard); ++heard)
                m_connection->ping();
        } else if (m_spec.duplex) {
            const std::uint64_t messages = calibrate();
            for (const Stopwatch watch; !m_connection->peerIsDone(); m_connection->transfer(messages)) {
                if (watch.elapsed() > longestService)
                    throw RdmaError(Trouble::Stall, "the other end never finished");
            }
        } else {
            m_connection->awaitPeerDone();
        }
    }

    const Machine& m_machine;
    const GpuMemoryAllocator& m_allocate;
    bool m_force;
    EndSpec m_spec;
    ErrorCounters m_errorsBefore;
    std::string m_trafficBefore;
    std::vector<int> m_cpus;
    std::uint64_t m_peerSeed = 0;
    // In this order, so that the queues are gone before the memory that they write to.
    std::optional<Adapter> m_adapter;
    std::optional<Mailbox> m_mailbox;
    std::optional<Queues> m_queues;
    std::optional<Connection> m_connection;
};

} // namespace

std::unique_ptr<RdmaEnd> makeVerbsEnd(const Machine& machine, const GpuMemoryAllocator& allocate, bool force)
{
    return std::make_unique<VerbsEnd>(machine, allocate, force);
}

void prepareVerbsEnvironment()
{
    // Otherwise mlx5 has the CPU copy small messages to their destination, which crashes if that is on a GPU.
    setenv("MLX5_SCATTER_TO_CQE", "0", 1);
}

} // namespace lanemap
