// SPDX-License-Identifier: GPL-3.0-or-later
#include "network/ibsim_lab.h"

#include "model/error.h"
#include "model/files.h"
#include "model/text.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace lanemap::test {
namespace {

/// In ibsim's own format, which gives each cable at both ends.
std::string ibsimNetwork(const std::map<std::string, std::string>& modes)
{
    std::map<std::string, std::string> rows;
    const auto connect = [&](int leafNumber, int port, const std::string& far, int farPort) {
        const std::string leaf = fmt::format("leaf{}", leafNumber);
        const auto planted = modes.find(fmt::format("{}:{}", leaf, port));
        const std::string mode = planted == modes.end() ? "4xHDR" : planted->second;
        constexpr std::string_view row = "[{}] \"{}\"[{}] # lid 0 lmc 0 \"\" lid 0 {}\n";
        rows[leaf] += fmt::format(row, port, far, farPort, mode);
        rows[far] += fmt::format(row, farPort, leaf, port, mode);
    };
    for (int leaf = 1; leaf <= 4; ++leaf) {
        connect(leaf, 1, fmt::format("node{} mlx5_0", 2 * leaf - 1), 1);
        connect(leaf, 2, fmt::format("node{} mlx5_0", 2 * leaf), 1);
        connect(leaf, 7, "spine1", leaf);
        connect(leaf, 8, "spine2", leaf);
    }
    std::string hosts;
    std::string switches;
    for (const auto& [name, ports] : rows) {
        if (name.starts_with("node"))
            hosts += fmt::format("\nHca 1 \"{}\"\n{}", name, ports);
        else
            switches += fmt::format("\nSwitch 8 \"{}\"\n{}", name, ports);
    }
    // Programs run on the first device of the file.
    return hosts + switches;
}

} // namespace

IbsimLab::IbsimLab(const std::map<std::string, std::string>& modes)
{
    writeFileAtomically(m_folder.filePath("fabric.net").toStdString(), ibsimNetwork(modes));
    // The simulator's library reads past its own buffers.
    writeFileAtomically(m_folder.filePath("asan.supp").toStdString(), "interceptor_via_lib:libumad2sim.so\n");
    m_simulator.setWorkingDirectory(m_folder.path());
    m_simulator.setProcessChannelMode(QProcess::MergedChannels);
    startProgram(m_simulator, "ibsim", {"-s", "fabric.net"}, environment());
    awaitPrompt();
    sweep();
}

IbsimLab::~IbsimLab()
{
    m_simulator.kill();
    m_simulator.waitForFinished();
}

QStringList IbsimLab::environment() const
{
    return {"IBSIM_SOCKNAME=" + m_folder.path().section('/', -1), "OSM_CACHE_DIR=" + m_folder.path(),
            "OSM_TMP_DIR=" + m_folder.path(),
            "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0:suppressions=" + m_folder.filePath("asan.supp")};
}

void IbsimLab::awaitPrompt()
{
    QByteArray said;
    while (!said.contains("sim> ") && m_simulator.waitForReadyRead(60'000))
        said += m_simulator.readAll();
    if (!said.contains("sim> "))
        throw Error("ibsim does not answer: " + m_simulator.errorString().toStdString() + '\n' + said.toStdString());
}

void IbsimLab::type(const std::string& command)
{
    m_simulator.write((command + '\n').c_str());
    awaitPrompt();
}

void IbsimLab::sweep() const
{
    if (const ProgramResult result = run("opensm --once --log_file opensm.log"); result.status != 0)
        throw Error("opensm failed: " + result.output + result.errors);
}

ProgramResult IbsimLab::run(const std::string& command) const
{
    // Beside another preloaded library ibsim-run drops its own, and the program would reach this machine's real fabric.
    // A program whose simulator is gone waits for ever.
    return runScript(fmt::format("unset LD_PRELOAD\nPATH=$PATH:/usr/sbin:{}\ntimeout 120 ibsim-run {}",
                                 shellQuote((buildDirectory() / "opensm/usr/sbin").string()), command),
                     m_folder.path(), environment());
}

std::string IbsimLab::exports() const
{
    const std::string library(trim(run("printenv LD_PRELOAD").output));
    return fmt::format("cd {}\n{}", shellQuote(m_folder.path().toStdString()),
                       exportsOf(environment() << QString::fromStdString("LD_PRELOAD=" + library)));
}

} // namespace lanemap::test
