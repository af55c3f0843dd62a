// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/program.h"

#include <QTemporaryDir>

#include <map>

namespace lanemap::test {

/// ibsim with spine1 and spine2, leaf1 to leaf4 and node1 to node8, brought up by opensm. Port 7 of leaf N leads to
/// port N of spine1, port 8 to spine2, and ports 1 and 2 to its hosts. It listens on a local socket of its own.
class IbsimLab {
public:
    /// Cables run at 4xHDR but for those given, as {"leaf2:7", "1xHDR"}. Throws Error if it cannot start.
    explicit IbsimLab(const std::map<std::string, std::string>& modes = {});
    ~IbsimLab();

    /// Types a command at the simulator's console, and waits until it is done.
    void type(const std::string& command);
    /// Has opensm give out addresses and routes once.
    void sweep() const;
    /// Runs a command on node1, in a folder of the lab's own.
    ProgramResult run(const std::string& command) const;
    /// What a shell needs to be on node1.
    std::string exports() const;

private:
    QStringList environment() const;
    void awaitPrompt();

    QTemporaryDir m_folder;
    QProcess m_simulator;
};

} // namespace lanemap::test
