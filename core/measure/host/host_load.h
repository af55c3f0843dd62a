// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace lanemap {

/// Looks at the host's load from just before a test. Copies share the host's memory with whatever its CPUs do.
class HostLoadWatch {
public:
    /// `root` holds proc/ and sys/. The calling thread must be this process's only one at work.
    explicit HostLoadWatch(std::filesystem::path root);

    /// Looks again. "12 of 16 CPUs ran other work", if enough did, both times, to slow a copy.
    std::optional<std::string> finish() const;

private:
    int othersRunning() const;

    std::filesystem::path m_root;
    int m_before;
};

} // namespace lanemap
