// SPDX-License-Identifier: GPL-3.0-or-later
#include "standin_nvml/standin_machine.h"
#include "standin_verbs/library/fabric.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

// The header hides the exported calls of these names behind macros.
#undef ibv_query_port
#undef ibv_reg_mr

using namespace lanemap::standin;

namespace {

std::vector<Hca>& allHcas()
{
    static std::vector<Hca> hcas = [] {
        const nlohmann::json machine = loadMachine().json;
        std::vector<Hca> listed;
        for (const auto& entry : machine.value("hcas", nlohmann::json::array())) {
            Hca hca{.lid = entry.at("lid"),
                    .rail = entry.value("rail", 0),
                    .ethernet = entry.value("ethernet", false),
                    .dmaBuf = entry.value("dma_buf", true),
                    .peerMemory = machine.value("peer_memory", false),
                    .corrupts = entry.value("corrupts", false),
                    .peerDma = entry.value("peer_dma", true),
                    .hasDeviceFile = entry.value("device_file", true),
                    .trafficClass = entry.value("traffic_class", 0),
                    .serviceLevel = entry.value("service_level", 0),
                    .gbPerSecond = entry.value("gb_per_s", 25.0)};
            if (entry.contains("pkeys"))
                std::ranges::copy(entry.at("pkeys").get<std::vector<std::uint16_t>>(), hca.partitionKeys.begin());
            entry.value("cannot_reach", "none").copy(hca.unreachableGpu.data(), hca.unreachableGpu.size() - 1);
            ("mlx5_" + std::to_string(listed.size())).copy(hca.device.name, sizeof hca.device.name - 1);
            hca.device.transport_type = entry.value("efa", false) ? IBV_TRANSPORT_UNSPECIFIED : IBV_TRANSPORT_IB;
            listed.push_back(hca);
        }
        return listed;
    }();
    return hcas;
}

std::nullptr_t refuse(int error)
{
    errno = error;
    return nullptr;
}

/// Takes a free entry. The first is never used, so that a key or number left at zero leads nowhere.
template <class Table> std::uint32_t claim(Table& table, const typename Table::value_type& entry)
{
    const std::scoped_lock lock(fabric());
    const auto free = std::find_if(table.begin() + 1, table.end(), [](const auto& used) { return used.owner == 0; });
    require(free != table.end(), "what is created must be destroyed");
    *free = entry;
    return static_cast<std::uint32_t>(free - table.begin());
}

template <class Table, class Handle> int giveBack(Table& table, std::uint32_t index, Handle* handle)
{
    const std::scoped_lock lock(fabric());
    table.at(index).owner = 0;
    delete handle;
    return 0;
}

/// The line of /proc/self/maps for this address, if a stand-in GPU's memory is there.
std::string gpuMappingAt(std::uint64_t address)
{
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        const bool inside = address >= std::stoull(line, nullptr, 16)
            && address < std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
        if (inside && line.find("standin-gpu-") != std::string::npos)
            return line;
    }
    return {};
}

ibv_mr* addRegion(ibv_pd* domain, std::uint64_t address, std::size_t length, unsigned access)
{
    const Hca& hca = Hca::of(domain->context);
    const std::string gpu = gpuMappingAt(address);
    const bool reachable = gpu.find(hca.unreachableGpu.data()) == std::string::npos;
    const auto key = claim(fabric().regions, {getpid(), hca.lid, address, length, access, !gpu.empty(), reachable});
    return new ibv_mr{.context = domain->context, .pd = domain, .length = length, .lkey = key, .rkey = key};
}

/// What amdgpu does with a dma-buf for a device that cannot reach its memory. Only its own count shows it.
void moveToHostMemory(std::uint64_t address, std::size_t length)
{
    constexpr std::string_view mark = "standin-gpu-";
    const std::string mapping = gpuMappingAt(address);
    const std::string gpu = mapping.substr(mapping.find(mark) + mark.size(), std::size("0000:00:00.0") - 1);
    const char* root = std::getenv("LANEMAP_SYSROOT");
    const auto file = std::filesystem::path(root ? root : "") / "sys/bus/pci/devices" / gpu / "mem_info_gtt_used";
    std::size_t used = 0;
    std::ifstream(file) >> used;
    std::ofstream(file) << used + length << '\n';
}

ibv_gid gidOf(const Hca& hca, int index)
{
    ibv_gid gid = index < 2 ? ibv_gid{.raw = {0xfe, 0x80}}
                            : ibv_gid{.raw = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2}};
    gid.raw[15] = static_cast<std::uint8_t>(hca.lid);
    return gid;
}

int gidCount(const Hca& hca)
{
    return hca.ethernet ? roceGids : 1;
}

ibv_mtu activeMtu(const Hca& hca)
{
    return hca.ethernet ? IBV_MTU_1024 : IBV_MTU_4096;
}

/// From ibv_modify_qp(3), for a reliable connection.
int attributesNeededFor(ibv_qp_state state)
{
    if (state == IBV_QPS_INIT)
        return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    if (state == IBV_QPS_RTR)
        return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC
            | IBV_QP_MIN_RNR_TIMER;
    return IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY
        | IBV_QP_TIMEOUT;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
ibv_device** ibv_get_device_list(int* count)
{
    auto** list = new ibv_device*[allHcas().size() + 1]();
    int listed = 0;
    for (Hca& hca : allHcas()) {
        if (hca.hasDeviceFile)
            list[listed++] = &hca.device;
    }
    if (count)
        *count = listed;
    return list;
}

void ibv_free_device_list(ibv_device** list)
{
    delete[] list;
}

const char* ibv_get_device_name(ibv_device* device)
{
    return device->name;
}

ibv_context* ibv_open_device(ibv_device* device)
{
    return new ibv_context{.device = device,
                           .ops = {.poll_cq = pollCompletions, .post_send = postSend, .post_recv = postReceive}};
}

int ibv_close_device(ibv_context* context)
{
    delete context;
    return 0;
}

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* limits)
{
    *limits = {.max_qp_wr = 512, .max_cqe = 4096, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16, .phys_port_cnt = 1};
    return 0;
}

int ibv_query_port(ibv_context* context, std::uint8_t port, _compat_ibv_port_attr* answer)
{
    const Hca& hca = Hca::of(context);
    auto* attributes = reinterpret_cast<ibv_port_attr*>(answer);
    attributes->state = IBV_PORT_ACTIVE;
    attributes->active_mtu = activeMtu(hca);
    attributes->gid_tbl_len = 8;
    attributes->pkey_tbl_len = static_cast<std::uint16_t>(hca.ethernet ? 1 : hca.partitionKeys.size());
    attributes->lid = static_cast<std::uint16_t>(hca.ethernet ? 0 : hca.lid);
    attributes->link_layer = hca.ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
    return port == 1 ? 0 : EINVAL;
}

int ibv_query_gid(ibv_context* context, std::uint8_t /*port*/, int index, ibv_gid* gid)
{
    *gid = index < gidCount(Hca::of(context)) ? gidOf(Hca::of(context), index) : ibv_gid();
    return 0;
}

int ibv_query_pkey(ibv_context* context, std::uint8_t /*port*/, int index, __be16* key)
{
    *key = htobe16(Hca::of(context).partitionKeys.at(static_cast<std::size_t>(index)));
    return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t most, std::uint32_t /*flags*/,
                             std::size_t /*entrySize*/)
{
    const Hca& hca = Hca::of(context);
    if (std::cmp_less(most, gidCount(hca)))
        return -EINVAL;
    for (std::uint32_t index = 0; std::cmp_less(index, gidCount(hca)); ++index)
        entries[index] = {gidOf(hca, static_cast<int>(index)), index, 1, hca.ethernet ? 1 + index % 2 : 0, 0};
    return gidCount(hca);
}

ibv_pd* ibv_alloc_pd(ibv_context* context)
{
    return new ibv_pd{.context = context};
}

int ibv_dealloc_pd(ibv_pd* domain)
{
    delete domain;
    return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* /*address*/, std::size_t length, std::uint64_t iova, unsigned access)
{
    if (!gpuMappingAt(iova).empty() && !Hca::of(domain->context).peerMemory)
        return refuse(EFAULT);
    return addRegion(domain, iova, length, access);
}

ibv_mr* ibv_reg_mr(ibv_pd* domain, void* address, std::size_t length, int access)
{
    if ((access & IBV_ACCESS_OPTIONAL_RANGE) != 0)
        return refuse(EINVAL);
    return ibv_reg_mr_iova2(domain, address, length, reinterpret_cast<std::uintptr_t>(address),
                            static_cast<unsigned>(access));
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, std::uint64_t offset, std::size_t length, std::uint64_t iova, int descriptor,
                          int access)
{
    if (!Hca::of(domain->context).dmaBuf)
        return refuse(EOPNOTSUPP);
    const off_t size = lseek(descriptor, 0, SEEK_END);
    if (size < 0)
        return refuse(EBADF);
    if (std::cmp_greater(offset + length, size) || offset % 4096 != iova % 4096 || gpuMappingAt(iova).empty())
        return refuse(EINVAL);
    if (!Hca::of(domain->context).peerDma)
        moveToHostMemory(iova, length);
    return addRegion(domain, iova, length, static_cast<unsigned>(access));
}

int ibv_dereg_mr(ibv_mr* region)
{
    return giveBack(fabric().regions, region->lkey, region);
}

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* /*user*/, ibv_comp_channel* /*channel*/, int /*vector*/)
{
    return new ibv_cq{.context = context,
                      .handle = claim(fabric().queues, {getpid(), static_cast<std::size_t>(entries), {}})};
}

int ibv_destroy_cq(ibv_cq* queue)
{
    return giveBack(fabric().queues, queue->handle, queue);
}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted)
{
    const Hca& hca = Hca::of(domain->context);
    const Pair pair{getpid(), hca.lid, hca.rail, 0, wanted->cap, {}, wanted->send_cq->handle};
    return new ibv_qp{.context = domain->context, .qp_num = claim(fabric().pairs, pair)};
}

int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* settings, int mask)
{
    const Hca& hca = Hca::of(handle->context);
    const std::scoped_lock lock(fabric());
    Pair& pair = fabric().pairs.at(handle->qp_num);
    if (settings->qp_state != pair.settings.qp_state + 1 || mask != attributesNeededFor(settings->qp_state))
        return EINVAL;
    const bool addressable = !hca.ethernet || settings->ah_attr.is_global != 0;
    if (settings->qp_state == IBV_QPS_RTR && (!addressable || settings->path_mtu > activeMtu(hca)))
        return EINVAL;
    if ((mask & IBV_QP_PKEY_INDEX) != 0) {
        if (settings->pkey_index >= (hca.ethernet ? 1 : hca.partitionKeys.size()))
            return EINVAL;
        pair.partitionKey = hca.partitionKeys.at(settings->pkey_index);
    }
    pair.settings = *settings;
    return 0;
}

int ibv_destroy_qp(ibv_qp* pair)
{
    return giveBack(fabric().pairs, pair->qp_num, pair);
}

const char* ibv_wc_status_str(ibv_wc_status status)
{
    return status == IBV_WC_REM_OP_ERR ? "remote operation error" : "another error";
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
