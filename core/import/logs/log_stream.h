// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "events/log_scanner.h"
#include "import/logs/nccl_log.h"

namespace lanemap {

/// What became of a line.
enum class LogLineKind {
    Foreign,  ///< no log's
    Taken,    ///< surely a log's, and no other reader's
    Leftover, ///< read, but another reader may want it too
};

/// Reads kernel, NCCL and Fabric Manager logs a line at a time, however long they are and however many hosts write.
class LogStream {
public:
    /// `splitHosts` sorts syslog's lines by the host that each names. NCCL's always are.
    LogStream(std::string file, bool splitHosts);

    /// See LogScanner::beginLog().
    void beginLog(LogSpan span);
    /// `mayBeCut` tells that the text stops within this line.
    LogLineKind take(const StampedLine& line, int number, bool mayBeCut = false);

    struct HostLog {
        Snapshot snapshot; ///< not canonicalised
        int firstLine = 0;
    };
    /// One for each host that a log's line was seen of.
    std::vector<HostLog> finish();

private:
    struct Host {
        LogScanner scanner;
        NcclLog nccl;
        Machine machine;
        int firstLine = 0;
        bool warned = false;
        bool fromNccl = false;
        bool hasKernelLines = false;
    };

    Host& hostNamed(std::string_view name);
    Host& ncclHost(const NcclLine& line);
    std::vector<std::string> realHosts() const;

    Source m_origin;
    Source m_ncclSource;
    bool m_splitHosts;
    LogSpan m_span = LogSpan::Unknown;
    std::map<std::string, Host, std::less<>> m_hosts;
    std::pair<const std::string, Host>* m_present = nullptr;
};

} // namespace lanemap
