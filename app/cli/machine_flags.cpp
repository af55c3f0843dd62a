// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"

#include "cli/terminal.h"
#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "simulate/cluster_example.h"
#include "workflow/site_config.h"
#include "workflow/sources.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::cli {

const Snapshot& describedMachineOf(const Snapshot& snapshot)
{
    if (!snapshot.network || !isOnlyNamed(snapshot))
        return snapshot;
    for (const Snapshot* member : membersOf(snapshot)) {
        if (!isOnlyNamed(*member))
            return *member;
    }
    throw Error("this tells only of what lies between machines, and the command looks inside one: add a host's "
                "snapshot, or use 'lanemap show'");
}

Seconds parseDuration(std::string_view text)
{
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::string_view unit = trim(text.substr(digits));
    const double scale = unit.empty() || unit == "s" ? 1 : unit == "m" || unit == "min" ? 60 : unit == "h" ? 3600 : 0;
    const double count = parseDouble(text.substr(0, digits)).value_or(0);
    const double seconds = unit == "ms" ? count / 1000 : count * scale;
    if (seconds <= 0)
        throw Error(fmt::format("'{}' is not a length of time; write 500ms, 30s, 5m or 1h", text));
    return Seconds(seconds);
}

MachineFlags::MachineFlags()
{
    // This program is its own probe, whatever it has been renamed to.
    std::error_code unknown;
    m_options.probeProgram = std::filesystem::read_symlink("/proc/self/exe", unknown);
}

void MachineFlags::declareSources(Arguments& arguments)
{
    arguments.operands("SOURCE", m_sources, "The machine; this one by default");
    declareFaults(arguments, "Plant a fault in an example: switch1=x8, gpu0=gen3, gpu0-gpu1=down, switch2=50%");
}

void MachineFlags::declareFaults(Arguments& arguments, const char* help)
{
    arguments.list("--degrade", "LINK=HOW", m_degradations, help);
}

void MachineFlags::declarePolicy(Arguments& arguments)
{
    // Each change is tried at once, so that a mistake is reported before anything is measured.
    const auto change = [this](std::function<void(Policy&)> apply) {
        Policy trial;
        apply(trial);
        m_policyChanges.push_back(std::move(apply));
    };
    const auto config = [change](const std::string& file) {
        change([site = readConfigFile(file)](Policy& policy) { overlayPolicy(policy, site); });
    };
    const auto expect
        = [change](const std::string& text) { change([text](Policy& policy) { applyExpectation(policy, text); }); };
    const auto baseline = [change](const std::string& file) {
        Snapshot known = readRecordedSource(file);
        known.policy.baseline.reset();
        diagnose(known);
        change([shared = std::make_shared<const Snapshot>(std::move(known))](Policy& policy) {
            policy.baseline = shared;
        });
    };
    arguments.group("Judging");
    arguments.option("--config", "FILE", config, "Thresholds, expected devices and accepted findings");
    arguments.option("--expect", "gpus=N,hcas=N", expect,
                     "Fewer devices than this is a fault; ports=8x400 counts active ports");
    arguments.option("--baseline", "FILE", baseline, "Also judge against this known good snapshot");
    arguments.flag("--assume-bare-metal", m_assumeBareMetal, "Judge a virtual machine's links as real");
}

void MachineFlags::declareMeasuring(Arguments& arguments)
{
    const auto duration = [](std::optional<Seconds>& value) {
        return [&value](const std::string& text) { value = parseDuration(text); };
    };
    arguments.group("Measuring");
    arguments.flag("--force", m_options.run.force,
                   "Measure GPUs that are in use; their figures are marked, and raise no fault");
    arguments.option("--deadline", "TIME", duration(m_deadline),
                     "Stop after this long, as in 30s or 5m, and report what was measured");
    arguments.option("--step-timeout", "TIME", duration(m_stepTimeout),
                     "A test that takes longer has hung (default 30s)");
    arguments.flag("--xgmi-errors", m_options.readXgmiErrors, "Read xGMI error counters, which clears them");
    const auto ports = [this](const std::string& text) {
        const auto ends = split(text, ',');
        RdmaOptions& rdma = m_options.run.rdma;
        rdma.fromPort = parseInt(ends.front());
        rdma.toPort = parseInt(ends.back());
        if (ends.size() > 2 || rdma.fromPort < 1 || rdma.toPort < 1)
            throw Error(fmt::format("'{}' is not one or two port numbers, as in 1,2", text));
    };
    arguments.option("--ports", "A,B", ports, "RDMA: these ports of the two HCAs, instead of the first active ones");
    arguments.number("--gid-index", 0, 255, m_options.run.rdma.gidIndex, "RDMA: this GID instead of the best one");
    arguments.number("--mtu", 256, 4096, m_options.run.rdma.mtu, "RDMA: this MTU instead of the ports' own");
    arguments.number("--queue-pairs", 1, 64, m_options.run.rdma.queuePairs, "RDMA: how many queue pairs carry a test");
    arguments.number("--pkey", 0, 65535, m_options.run.rdma.partitionIndex,
                     "RDMA: this index of the ports' P_Key tables, instead of a partition that both share");
    arguments.number("--tclass", 0, 255, m_options.run.rdma.trafficClass,
                     "RDMA: this traffic class, instead of NCCL_IB_TC or 0");
    arguments.number("--sl", 0, 15, m_options.run.rdma.serviceLevel,
                     "RDMA: this service level, instead of NCCL_IB_SL or 0");
}

void MachineFlags::declareRemote(Arguments& arguments)
{
    const auto toSsh = [this](const char* flag) {
        return [this, flag](const std::string& value) {
            m_options.sshArguments.insert(m_options.sshArguments.end(), {flag, value});
        };
    };
    arguments.group("Other hosts");
    arguments.option("--ssh-config", "FILE", toSsh("-F"), "Instead of ~/.ssh/config");
    arguments.option("--ssh-option", "NAME=VALUE", toSsh("-o"), "As for ssh -o");
    arguments.option(
        "--srun-option", "FLAG", [this](const std::string& flag) { m_options.srunArguments.push_back(flag); },
        "Passed to srun, as in --srun-option=--gres=gpu:8");
    arguments.option(
        "--kubectl-option", "FLAG", [this](const std::string& flag) { m_options.kubectlArguments.push_back(flag); },
        "Passed to kubectl, as in --kubectl-option=--context=prod");
    arguments.option("--remote-program", "PATH", m_options.remoteProgram, "Where lanemap is on the other host");
    arguments.flag("--install-remote", m_options.installRemote,
                   "Copy the portable build into ~/.cache on the ssh host first");
}

void MachineFlags::demandProof()
{
    m_policyChanges.emplace_back([](Policy& policy) { policy.strict = true; });
}

OpenOptions MachineFlags::options() const
{
    OpenOptions options = m_options;
    // Under a short deadline, a hang should still be caught as one, but a slow start must not be.
    if (m_deadline)
        options.stepTimeout = std::clamp(*m_deadline / 4, Seconds(5), options.stepTimeout);
    options.stepTimeout = m_stepTimeout.value_or(options.stepTimeout);
    options.adjustPolicy = [changes = m_policyChanges, bareMetal = m_assumeBareMetal](Policy& policy) {
        for (const auto& apply : changes)
            apply(policy);
        policy.assumeBareMetal = policy.assumeBareMetal || bareMetal;
    };
    return options;
}

std::stop_token MachineFlags::stop()
{
    if (!m_limit)
        m_limit.emplace(m_deadline, interrupted);
    return m_limit->token();
}

std::unique_ptr<Workbench> MachineFlags::open(const std::vector<std::string>& sources)
{
    // Reading files leaves nothing to clean up, so until a machine is started a signal just ends the program.
    m_options.beforeStarting = catchInterrupts;
    std::unique_ptr<Workbench> workbench;
    try {
        workbench = std::make_unique<Workbench>(sources, options(), stop());
    } catch (const MissingRemoteProgram& missing) {
        const bool overSsh = std::ranges::any_of(
            sources, [](const std::string& source) { return source.starts_with("ssh://") || isFabricSource(source); });
        if (!overSsh || m_options.installRemote || !m_options.remoteProgram.empty())
            throw;
        const bool canAsk = portableProgram() && std::ranges::find(sources, "-") == sources.end();
        if (!canAsk || !confirm(fmt::format("{}. Copy the portable build into your cache there?", missing.what())))
            throw Error(
                fmt::format("{}: install it there, or add --install-remote or --remote-program", missing.what()));
        m_options.installRemote = true;
        return open(sources);
    } catch (const Error&) {
        if (m_limit && m_limit->expired())
            throw Error("the deadline passed before the machine had been discovered");
        throw;
    }
    return workbench;
}

std::unique_ptr<Workbench> MachineFlags::open()
{
    auto workbench = open(m_sources);
    plantFaults(*workbench);
    return workbench;
}

void MachineFlags::plantFaults(Workbench& workbench) const
{
    for (const std::string& degradation : m_degradations) {
        const auto sides = split(degradation, '=');
        if (sides.size() != 2)
            throw Error(fmt::format("--degrade: '{}' is not LINK=HOW, as in switch1=x8", degradation));
        workbench.degrade(resolveDegradable(workbench.snapshot(), sides.front()), sides.back());
    }
}

std::unique_ptr<Workbench> MachineFlags::openWithResults(const std::vector<std::string>& sources)
{
    auto workbench = &sources == &m_sources ? open() : open(sources);
    if (workbench->snapshot().machine.origin == MachineOrigin::Simulated)
        workbench->check(CheckDepth::Quick, {}, stop());
    return workbench;
}

void measureWithProgress(const std::function<void(const WorkObserver&)>& job, const Workbench& workbench)
{
    try {
        ProgressLine line;
        job({.progressed = [&](const Progress& progress) { line.show(progress); }});
    } catch (const Error& error) {
        const auto& notices = workbench.snapshot().notices;
        if (std::ranges::find(notices, NoticeKind::Incomplete, &Notice::kind) == notices.end())
            throw;
        printError(fmt::format("lanemap: {}\n", printable(error.what())));
    }
}

} // namespace lanemap::cli
