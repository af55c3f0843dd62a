// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/logs/log_stream.h"

#include "import/logs/logged_devices.h"
#include "import/reader.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Lines that a kernel driver wrote, whose stamp was left out.
bool startsAsKernelLine(std::string_view text)
{
    text = trim(text.substr(0, 100));
    return text.starts_with("NVRM: ") || text.starts_with("pcieport 0") || text.starts_with("nvidia-nvswitch")
        || text.starts_with("mlx5_core 0") || text.starts_with("amdgpu 0");
}

} // namespace

LogStream::LogStream(std::string file, bool splitHosts)
    : m_origin{"log", file}, m_ncclSource{"log", std::move(file)}, m_splitHosts(splitHosts)
{
}

void LogStream::beginLog(LogSpan span)
{
    m_span = span;
    for (auto& [name, host] : m_hosts)
        host.scanner.beginLog(span);
}

LogStream::Host& LogStream::hostNamed(std::string_view name)
{
    if (m_present && m_present->first == name)
        return m_present->second;
    auto found = m_hosts.find(name);
    if (found == m_hosts.end()) {
        if (m_hosts.size() >= importedOutputLimit)
            throw Error(fmt::format("more than {} hosts in one log", importedOutputLimit));
        found = m_hosts.emplace(name, Host{.scanner = LogScanner(m_origin)}).first;
        found->second.scanner.beginLog(m_span);
    }
    m_present = &*found;
    return found->second;
}

LogStream::Host& LogStream::ncclHost(const NcclLine& line)
{
    if (line.host.empty())
        return hostNamed(m_present ? m_present->first : "");
    const bool known = m_hosts.contains(line.host);
    Host& host = hostNamed(line.host);
    host.fromNccl = host.fromNccl || !known;
    host.warned = host.warned || line.isWarning;
    return host;
}

LogLineKind LogStream::take(const StampedLine& line, int number, bool mayBeCut)
{
    const bool kernel = line.kernelStamp || line.kernelTag;
    const auto nccl = kernel ? std::nullopt : parseNcclLine(line.message);
    // A kernel names itself so until it is told its name.
    const bool named = m_splitHosts && !line.host.empty() && !line.host.starts_with("localhost");
    const bool staysWithHost = m_present && (m_splitHosts || !kernel);
    Host& host = nccl ? ncclHost(*nccl)
                      : hostNamed(named               ? line.host
                                      : staysWithHost ? m_present->first
                                                      : std::string_view());

    const LineUse use = host.scanner.take(line, number);
    LogLineKind kind = LogLineKind::Foreign;
    if (nccl) {
        m_ncclSource.line = number;
        // Only the end of a route tells whether it has GPUDirect.
        if (!mayBeCut || !contains(nccl->message, " via NET/") || contains(nccl->message, "/Socket/"))
            host.nccl.take(*nccl, m_ncclSource);
        kind = LogLineKind::Leftover;
    } else if (use == LineUse::Shared) {
        kind = LogLineKind::Leftover;
    } else if (use == LineUse::Taken || line.kernelStamp || startsAsKernelLine(line.message)
               || (!kernel && takeFabricManagerLine(line, m_origin, number, host.machine))) {
        kind = LogLineKind::Taken;
    } else if (kernel) {
        kind = LogLineKind::Leftover;
    }
    if (kind != LogLineKind::Foreign && host.firstLine == 0)
        host.firstLine = number;
    host.hasKernelLines = host.hasKernelLines || kernel;
    return kind;
}

/// Processes that write over each other's lines make up names, such as "ode1" and "nnode1".
std::vector<std::string> LogStream::realHosts() const
{
    std::vector<std::string> names;
    const bool anyRanks = std::ranges::any_of(m_hosts, [](const auto& host) { return host.second.nccl.hasRanks(); });
    for (const auto& [name, host] : m_hosts) {
        const bool torn = host.fromNccl && anyRanks && !host.nccl.hasRanks() && !host.warned
            && std::ranges::any_of(m_hosts, [&, &suspect = name](const auto& other) {
                              return other.second.nccl.hasRanks()
                                  && (other.second.nccl.machineCount() == 1 || suspect.ends_with(other.first)
                                      || other.first.ends_with(suspect));
                          });
        if (host.firstLine > 0 && !torn)
            names.push_back(name);
    }
    return names;
}

std::vector<LogStream::HostLog> LogStream::finish()
{
    const std::vector<std::string> names = realHosts();
    const bool severalHosts = std::ranges::count_if(names, [](const std::string& name) { return !name.empty(); }) > 1;
    std::vector<HostLog> logs;
    for (const std::string& name : names) {
        Host& host = m_hosts.at(name);
        HostLog& log = logs.emplace_back(HostLog{.firstLine = host.firstLine});
        log.snapshot.machine = std::move(host.machine);
        log.snapshot.machine.name = printable(name);
        if (host.hasKernelLines)
            log.snapshot.machine.facts.set(fact::kernelLogRead, true, {m_origin.reader, m_origin.file, host.firstLine});
        host.nccl.addTo(log.snapshot, severalHosts);
        addDigest(log.snapshot, host.scanner.finish());
    }
    std::ranges::sort(logs, {}, &HostLog::firstLine);
    return logs;
}

} // namespace lanemap
