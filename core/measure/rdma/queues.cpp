// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/queues.h"

#include "measure/host/test_data.h"
#include "model/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lanemap {
namespace {

/// 4.096 µs × 2^17 for each of six tries: a vanished peer is reported in a little over three seconds.
constexpr std::uint8_t ackTimeout = 17;
constexpr std::uint8_t ackRetries = 5;
/// A slow receiver is waited for; the test's own deadline ends that.
constexpr std::uint8_t endlessRetries = 7;
constexpr std::uint32_t greetingDepth = 4;

std::uint8_t readDepth(int requester, int responder)
{
    return static_cast<std::uint8_t>(std::clamp(std::min(requester, responder), 1, 128));
}

ibv_ah_attr addressOf(const EndCard& peer, const FabricPath& path, int port)
{
    ibv_ah_attr address{};
    address.dlid = static_cast<std::uint16_t>(peer.lid);
    address.port_num = static_cast<std::uint8_t>(port);
    address.sl = static_cast<std::uint8_t>(path.serviceLevel);
    if (path.global) {
        address.is_global = 1;
        std::ranges::copy(path.peer.bytes, address.grh.dgid.raw);
        address.grh.sgid_index = static_cast<std::uint8_t>(path.own.index);
        address.grh.traffic_class = static_cast<std::uint8_t>(path.trafficClass);
        address.grh.hop_limit = 255; // Rails may be routed.
    }
    return address;
}

} // namespace

Queues::Queues(const Adapter& adapter, const EndSpec& spec)
    : m_adapter(adapter), m_firstPacket(static_cast<std::uint32_t>(freshSeed() & 0xffffffU))
{
    const auto pairs = static_cast<std::uint32_t>(spec.queuePairs);
    const auto deepest = static_cast<std::uint32_t>(adapter.limits().max_qp_wr);
    m_capacity = {.max_send_wr = std::min(spec.roundTrip ? 16U : 128U, deepest),
                  .max_recv_wr = std::min(spec.test == TestKind::RdmaSend && !spec.roundTrip ? 512U : 32U, deepest),
                  .max_send_sge = 1,
                  .max_recv_sge = 1,
                  .max_inline_data = spec.roundTrip ? 220U : 0U};
    const auto entries = pairs * (m_capacity.max_send_wr + m_capacity.max_recv_wr) + 2 * greetingDepth;
    m_completions.reset(verbs().createCq(
        adapter.context(), std::min(static_cast<int>(entries), adapter.limits().max_cqe), nullptr, nullptr, 0));
    if (!m_completions)
        throw adapter.refusal("create a completion queue", errno);

    ibv_qp_cap small{.max_send_wr = greetingDepth, .max_recv_wr = greetingDepth, .max_send_sge = 1, .max_recv_sge = 1};
    addPair(small);
    for (std::uint32_t pair = 0; pair < pairs; ++pair)
        addPair(m_capacity);
}

void Queues::addPair(ibv_qp_cap& capacity)
{
    const auto create = [&] {
        ibv_qp_init_attr wanted{
            .send_cq = completions(), .recv_cq = completions(), .cap = capacity, .qp_type = IBV_QPT_RC};
        return VerbsHandle<ibv_qp>(verbs().createQp(m_adapter.domain(), &wanted));
    };
    auto pair = create();
    if (!pair && std::exchange(capacity.max_inline_data, 0) > 0) // No call tells how much an adapter takes inline.
        pair = create();
    if (!pair)
        throw m_adapter.refusal("create a reliable queue pair", errno);
    m_pairs.push_back(std::move(pair));
}

void Queues::describeIn(EndCard& card) const
{
    card.firstPacket = m_firstPacket;
    for (const auto& pair : m_pairs)
        card.queuePairs.push_back(pair->qp_num);
}

void Queues::connect(const EndCard& peer, const FabricPath& path)
{
    if (peer.queuePairs.size() != m_pairs.size())
        throw RdmaError(Trouble::Setup, "the two ends have different numbers of queue pairs");
    ibv_qp_attr settings{};
    settings.pkey_index = static_cast<std::uint16_t>(path.ownKeyIndex);
    settings.port_num = static_cast<std::uint8_t>(m_adapter.port());
    settings.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
    settings.path_mtu = static_cast<ibv_mtu>(std::countr_zero(static_cast<unsigned>(path.mtu / 128)));
    settings.ah_attr = addressOf(peer, path, m_adapter.port());
    settings.rq_psn = peer.firstPacket;
    settings.sq_psn = m_firstPacket;
    settings.max_dest_rd_atomic = readDepth(peer.readsAsRequester, m_adapter.limits().max_qp_rd_atom);
    settings.max_rd_atomic = readDepth(m_adapter.limits().max_qp_init_rd_atom, peer.readsAsResponder);
    settings.min_rnr_timer = 4; // 40 µs
    settings.timeout = ackTimeout;
    settings.retry_cnt = ackRetries;
    settings.rnr_retry = endlessRetries;

    for (std::size_t index = 0; index < m_pairs.size(); ++index) {
        settings.qp_state = IBV_QPS_INIT;
        if (const int error = verbs().modifyQp(m_pairs[index].get(), &settings,
                                               IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
            throw m_adapter.refusal("initialise a queue pair", error);
        settings.dest_qp_num = peer.queuePairs[index];
        settings.qp_state = IBV_QPS_RTR;
        int error = verbs().modifyQp(m_pairs[index].get(), &settings,
                                     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN
                                         | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        // On Ethernet this step looks up the route and the neighbour.
        if (error == ETIMEDOUT || error == ENETUNREACH || error == EHOSTUNREACH) {
            throw RdmaError(
                Trouble::Unreachable,
                fmt::format("{} finds no route to the other port's address ({})", m_adapter.name(), errnoText(error)));
        }
        settings.qp_state = IBV_QPS_RTS;
        if (error == 0) {
            error = verbs().modifyQp(m_pairs[index].get(), &settings,
                                     IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY
                                         | IBV_QP_MAX_QP_RD_ATOMIC);
        }
        if (error != 0)
            throw m_adapter.refusal("connect a queue pair", error);
    }
}

} // namespace lanemap
