// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/system_facts.h"

#include "discover/sysfs.h"
#include "events/live_log.h"
#include "model/fact_keys.h"
#include "model/files.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace lanemap {
namespace {

void readIdentity(Machine& machine, const std::filesystem::path& root)
{
    auto dmi = root / "sys/class/dmi/id";
    if (!isPresent(dmi / "product_name"))
        dmi = root / "sys/devices/virtual/dmi/id";
    const std::string product = printable(attribute(dmi / "product_name"));
    if (!product.empty())
        machine.facts.set(fact::product, product, sysfsSource());
    if (const std::string serial = attribute(dmi / "product_serial"); !serial.empty())
        machine.facts.set(fact::serial, printable(serial), sysfsSource());

    const std::string flags = labelledValue(attribute(root / "proc/cpuinfo"), "flags");
    const bool guest = contains(flags, " hypervisor") || namesHypervisor(attribute(dmi / "sys_vendor"), product);
    if (guest || !flags.empty())
        machine.facts.set(fact::virtualMachine, guest, sysfsSource());
}

void readModules(Machine& machine, const std::filesystem::path& root)
{
    const auto modules = root / "sys/module";
    const auto noteVersion = [&](const char* name, const std::filesystem::path& file) {
        if (const std::string version = attribute(file); !version.empty())
            machine.software[name] = printable(version);
    };
    noteVersion("kernel", root / "proc/sys/kernel/osrelease");
    noteVersion("nvidia_driver", modules / "nvidia/version");
    noteVersion("amdgpu", modules / "amdgpu/version");
    noteVersion("rocm", root / "opt/rocm/.info/version");
    if (const std::string banner = attribute(root / "proc/driver/nvidia/version"); !banner.empty())
        machine.facts.set(fact::openKernelModules, contains(banner, "Open Kernel Module"), sysfsSource());
    if (entriesOf(modules).empty())
        return;

    const bool peerMemory = isPresent(modules / "nvidia_peermem") || isPresent(modules / "nv_peer_mem")
        || !entriesOf(root / "sys/kernel/mm/memory_peers").empty();
    machine.facts.set(fact::peerMemoryLoaded, peerMemory, sysfsSource());
    machine.facts.set(fact::gdrcopyLoaded, isPresent(modules / "gdrdrv"), sysfsSource());
    // Every module of NVIDIA's OFED depends on its compatibility layer.
    const bool ofed = isPresent(modules / "mlx_compat");
    if (ofed || isPresent(modules / "ib_core"))
        machine.facts.set(choice::rdmaStack, ofed ? RdmaStack::Ofed : RdmaStack::Distribution, sysfsSource());
    if (ofed)
        noteVersion("ofed", modules / "mlx5_core/version");
}

std::int64_t memlockLimit()
{
    // The capability lifts the limit only in the first user namespace, which maps every user.
    const auto capabilities = parseUnsigned(labelledValue(attribute("/proc/self/status"), "CapEff"), 16);
    const bool exempt = ((capabilities.value_or(0) >> CAP_IPC_LOCK) & 1U) != 0
        && attribute("/proc/self/uid_map").ends_with("4294967295");
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return exempt || limit.rlim_cur == RLIM_INFINITY ? -1 : static_cast<std::int64_t>(limit.rlim_cur);
}

/// Reading /dev/kmsg takes nothing from other readers. Each read gives one record.
std::optional<std::string> kernelLog(const std::filesystem::path& root)
{
    const FileDescriptor log(open((root / "dev/kmsg").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!log)
        return std::nullopt;
    std::string text;
    std::array<char, 8192> record;
    while (text.size() < inputLimit.count) {
        const ssize_t length = read(log.get(), record.data(), record.size());
        if (length > 0)
            text.append(record.data(), static_cast<std::size_t>(length));
        else if (length == 0 || errno != EPIPE) // which means that records were overwritten meanwhile
            break;
    }
    // Containers put /dev/null there.
    return text.empty() ? std::nullopt : std::optional(std::move(text));
}

} // namespace

bool namesHypervisor(std::string_view vendor, std::string_view product)
{
    if (vendor == "Amazon EC2")
        return !contains(product, "metal");
    return std::ranges::any_of(
        std::array{"QEMU", "KVM", "VMware", "Xen", "Virtual Machine", "VirtualBox", "OpenStack", "Cloud Hypervisor"},
        [&](const char* name) { return contains(vendor, name) || contains(product, name); });
}

void readSystemFacts(Machine& machine, const std::filesystem::path& root)
{
    machine.name = printable(attribute(root / "proc/sys/kernel/hostname"));
    readIdentity(machine, root);
    readModules(machine, root);
}

void readProcessFacts(Machine& machine, const std::filesystem::path& root)
{
    const Source source{"process"};
    if (utsname system{}; uname(&system) == 0) {
        // A pod has a name of its own, so the DaemonSet passes the node's.
        machine.name = printable(environmentValue("LANEMAP_NODE_NAME").value_or(system.nodename));
        machine.software["kernel"] = system.release;
    }
    const std::string groups = attribute(root / "proc/1/cgroup");
    // The kernel gives the first PID namespace a fixed number.
    const std::string pidNamespace = linkedName(root / "proc/self/ns/pid");
    const bool inPidNamespace = !pidNamespace.empty() && pidNamespace != "pid:[4026531836]";
    const bool container = isPresent(root / ".dockerenv") || isPresent(root / "run/.containerenv")
        || isPresent(root / ".singularity.d") || isPresent(root / "run/secrets/kubernetes.io") || inPidNamespace
        || contains(groups, "docker") || contains(groups, "kubepods") || contains(groups, "lxc");
    machine.facts.set(fact::container, container, source);
    machine.facts.set(fact::memlockBytes, memlockLimit(), source);
}

std::optional<bool> processRuns(const Machine& machine, const std::filesystem::path& root, std::string_view name)
{
    constexpr std::size_t longestName = 15;
    for (const auto& [pid, folder] : numberedEntriesOf(root / "proc")) {
        if (attribute(folder / "comm") == name.substr(0, longestName))
            return true;
    }
    // The kernel's own threads show only in the first PID namespace, and not under hidepid.
    const bool seesAll = attribute(root / "proc/2/comm") == "kthreadd" && !machine.facts.holds(fact::container);
    return seesAll ? std::optional(false) : std::nullopt;
}

std::string processName(const std::filesystem::path& root, unsigned pid)
{
    return printable(attribute(root / "proc" / std::to_string(pid) / "comm"));
}

bool isIdleGpuService(const std::filesystem::path& root, unsigned pid)
{
    // The kernel keeps fifteen letters of nvidia-cuda-mps-server and gnome-remote-desktop-daemon.
    const std::string name = processName(root, pid);
    return name == "nvidia-cuda-mps" || name == "gnome-remote-de";
}

std::vector<std::string> describeOtherProcesses(const std::filesystem::path& root, const std::vector<unsigned>& pids)
{
    std::vector<std::string> descriptions;
    for (const unsigned pid : pids) {
        const std::string name = processName(root, pid);
        if (pid != static_cast<unsigned>(getpid()))
            descriptions.push_back(fmt::format("{} ({})", name.empty() ? "process" : name, pid));
    }
    return descriptions;
}

void readKernelEvents(Snapshot& snapshot, const std::filesystem::path& root)
{
    const Source source{"kernel log"};
    const auto log = kernelLog(root);
    snapshot.machine.facts.set(fact::kernelLogRead, log.has_value(), source);
    if (log)
        recordKernelLog(snapshot, *log);
}

} // namespace lanemap
