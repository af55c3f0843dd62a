// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/host_list.h"

#include "model/error.h"
#include "model/text.h"
#include "probe/child_process.h"

#include <fmt/format.h>

namespace lanemap {

std::vector<std::string> slurmNodes(const std::string& partition, const std::stop_token& stop)
{
    if (const auto allocated = environmentValue("SLURM_JOB_NODELIST"); allocated && partition.empty())
        return expandHostList(*allocated);
    std::vector<std::string> command{"sinfo", "--noheader", "--Node", "--format=%N"};
    if (!partition.empty())
        command.push_back("--partition=" + partition);
    const std::vector<std::string> nodes = outputOf(command, "", Seconds(60), stop);
    if (nodes.empty())
        throw Error(partition.empty() ? "Slurm lists no node"
                                      : fmt::format("Slurm lists no node in partition '{}'", partition));
    return expandHostList(join(nodes, ","));
}

std::vector<std::string> kubernetesNodes(const LaunchOptions& options, const std::stop_token& stop)
{
    const std::string nodes = join(outputOf(podNodesCommand(options), "", Seconds(60), stop), " ");
    if (trim(nodes).empty())
        throw Error("Kubernetes lists no pod of Lanemap's: apply lanemap.yaml, and see that its nodeSelector matches");
    return expandHostList(nodes);
}

} // namespace lanemap
