// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/files.h"
#include "model/text.h"
#include "standin_verbs/standin_hcas.h"
#include "support/program.h"

#include <fmt/format.h>

namespace lanemap::test {

/// The stand-in hardware of node1 to node4, on one fabric.
class FourNodes {
public:
    /// Each starts with two healthy GPUs and no HCA.
    FourNodes()
    {
        for (int node = 1; node <= 4; ++node)
            build(node, healthy());
    }

    static nlohmann::json healthy()
    {
        nlohmann::json machine = standin::twoGpusWithHcas();
        machine["hcas"].clear();
        for (auto& gpu : machine["gpus"])
            gpu.update({{"name", "NVIDIA A100-PCIE-40GB"}, {"device_id", "20f1"}});
        return machine;
    }

    /// GPU1's link has trained at x8.
    static nlohmann::json narrow()
    {
        nlohmann::json machine = healthy();
        machine["gpus"][1]["width"] = 8;
        return machine;
    }

    void build(int node, const nlohmann::json& description)
    {
        const auto& hardware = m_hardware[node].emplace(description);
        writeFileAtomically(
            fileOf(node),
            exportsOf(hardware.environment(&m_fabric))
                + fmt::format("export LANEMAP_LOCK_FILE={0}.lock XDG_STATE_HOME={0}.state\n", fileOf(node)));
    }

    /// Gives each node one GPU and one HCA, which sends slowly on `slowNode`. Returns the flags under which a
    /// stand-in's own slowness and scatter raise no alarm, so that only the pairs can tell the ports apart.
    std::string cableUp(int slowNode)
    {
        for (int node = 1; node <= 4; ++node) {
            nlohmann::json machine = healthy();
            machine["gpus"].erase(1);
            machine["hcas"][0] = {{"beside", "0000:13:00.0"},
                                  {"lid", node},
                                  {"dma_buf", false},
                                  {"gb_per_s", node == slowNode ? 0.04 : 0.6}};
            build(node, machine);
        }
        writeFileAtomically(folder() + "/site.json", R"({"accepted": [{"rule": "slow-link"}, {"rule": "gpudirect"}],
                                                         "thresholds": {"slow_warning": 0, "sibling_warning": 0.15}})");
        return fmt::format("--config {}/site.json", folder());
    }

    /// It lets a login in, and never answers.
    void hang(int node) const { writeFileAtomically(fileOf(node), "exec cat 3>&1 >/dev/null\n"); }

    /// Shell code after which lanemap sees the hardware of the node that this variable names.
    std::string become(const char* variable) const { return fmt::format(". {}/${}\n", folder(), variable); }
    std::string folder() const { return m_folder.path().toStdString(); }

private:
    std::string fileOf(int node) const { return fmt::format("{}/node{}", folder(), node); }

    QTemporaryDir m_folder;
    standin::StandinHcas m_fabric{healthy()};
    std::map<int, std::optional<standin::StandinHcas>> m_hardware;
};

/// "node3 hung fault" for each row of a fleet's JSON, in order.
inline std::string rowsOf(const ProgramResult& result)
{
    if (result.output.empty())
        return result.errors;
    std::string rows;
    const auto fleet = nlohmann::json::parse(result.output);
    for (const auto& node : fleet.at("nodes"))
        rows += fmt::format("{} {} {}\n", node.value("name", ""), node.value("state", ""), node.value("verdict", ""));
    return rows;
}

} // namespace lanemap::test
