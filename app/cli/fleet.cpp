// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "model/files.h"
#include "report/fleet/fleet_report.h"
#include "report/fleet/prometheus.h"
#include "workflow/fleet_survey.h"
#include "workflow/host_list.h"
#include "workflow/sources.h"

#include <algorithm>

namespace lanemap::cli {
namespace {

std::string renderFleet(const Fleet& fleet, std::string_view format, const TextStyle& style)
{
    if (format == "json")
        return fleetJson(fleet);
    if (format == "csv")
        return fleetCsv(fleet);
    if (format == "html")
        return fleetHtml(fleet);
    return format == "prometheus" || format == "prom" ? prometheusText(fleet) : fleetText(fleet, style);
}

class FleetCommand final : public Command {
public:
    Help help() const override
    {
        return {"fleet", "Check or read many machines, and find the ones that differ from their twins",
                "lanemap fleet --hosts 'gpu[001-128]' --save today -o fleet.html\n"
                "lanemap fleet --slurm --partition gpu\n"
                "lanemap fleet --slurm --pairs --fabric ibnetdiscover.txt\n"
                "lanemap fleet example:rail-cluster --pairs --degrade node07:mlx5_2=50%\n"
                "lanemap fleet --kubernetes --passive\n"
                "lanemap fleet today/*.json"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.operands("FILE", m_files, "Saved snapshots, or folders of them");
        arguments.option("--hosts", "LIST", m_hosts, "Check these over ssh, as in 'gpu[001-128]'");
        arguments.flag("--slurm", m_slurm, "Check through srun: this allocation's nodes, or else all");
        arguments.flag("--kubernetes", m_kubernetes, "Check through kubectl: the nodes of Lanemap's DaemonSet");
        arguments.option("-p,--partition", "NAME", m_partition, "Slurm: this partition's nodes");
        arguments.option("-w,--nodelist", "LIST", m_nodes, "Slurm or Kubernetes: these nodes");
        arguments.number("--parallel", 1, 1024, m_parallel, "How many nodes, or pairs, at once (default 32)");
        arguments.option(
            "--node-timeout", "TIME", [this](const std::string& text) { m_survey.nodeTimeout = parseDuration(text); },
            "For each node (default 10m)");
        arguments.flag("--passive", m_passive, "Move no data at all");
        arguments.flag("--full", m_full, "Every pattern, on each node");
        arguments.flag("--pairs", m_survey.pairs,
                       "Then test RDMA between the nodes, to find a slow port, host or cable");
        arguments.list("--fabric", "SOURCE", m_survey.fabric,
                       "The switches and cables between the nodes: ibnetdiscover's output, or fabric://");
        m_machine.declareFaults(arguments, "Plant a fault in an example cluster: node07=50%, leaf2:20=2x");
        arguments.exclusive("--passive", "--full");
        arguments.exclusive("--passive", "--pairs");
        m_output.declareFormat(arguments, {"text", "json", "csv", "prometheus"});
        arguments.option("-o,--output", "FILE", m_report,
                         "Also save the report, by extension: html, json, csv, prom or txt");
        arguments.option("--save", "FOLDER", m_saveFolder, "Keep each node's snapshot there");
        m_machine.declarePolicy(arguments);
        m_machine.declareMeasuring(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        std::ranges::copy_if(m_files, std::back_inserter(m_survey.fabric), isFabricSource);
        const bool onlyFabric = std::erase_if(m_files, isFabricSource) > 0 && m_files.empty();
        m_slurm = m_slurm || !m_partition.empty() || (!m_nodes.empty() && !m_kubernetes);
        const auto ways
            = std::ranges::count(std::array{!m_files.empty(), !m_hosts.empty(), m_slurm, m_kubernetes}, true);
        if (ways > 1 || (ways == 0 && !onlyFabric))
            throw Error("name the machines in one way: by files, by --hosts, by --slurm or by --kubernetes");
        if (!m_report.empty()) {
            if (std::ranges::count(std::array{"html", "json", "csv", "prom", "txt"}, extensionOf(m_report)) == 0)
                throw Error("cannot tell the format of " + m_report + ": end its name in html, json, csv, prom or txt");
            requireWritable(m_report);
            refuseToReplace(m_files, m_report, false);
            refuseToReplace(m_survey.fabric, m_report, false);
        }
        const Fleet fleet = ways > 0 && std::ranges::all_of(m_files, isMeasurableSource) ? survey() : read();
        print(renderFleet(fleet, m_output.format(), m_output.style()));
        if (!m_report.empty())
            writeFileAtomically(m_report, renderFleet(fleet, extensionOf(m_report), {}));
        return static_cast<int>(fleet.verdict);
    }

private:
    Fleet read()
    {
        const auto prepare
            = [adjust = m_machine.options().adjustPolicy](Snapshot& snapshot) { adjust(snapshot.policy); };
        if (m_machine.hasFaults())
            throw Error("only an example's links can be degraded");
        return readFleet({m_files.begin(), m_files.end()}, prepare, m_machine.stop(),
                         readFabric(m_survey.fabric, m_machine.options(), m_machine.stop()));
    }

    std::vector<std::string> liveSources()
    {
        if (!m_files.empty())
            return m_files;
        const auto named = [](const char* scheme, std::vector<std::string> nodes) {
            for (std::string& node : nodes)
                node.insert(0, scheme);
            return nodes;
        };
        if (!m_hosts.empty())
            return named("ssh://", expandHostList(m_hosts));
        if (!m_nodes.empty())
            return named(m_slurm ? "slurm://" : "k8s://", expandHostList(m_nodes));
        return m_slurm ? named("slurm://", slurmNodes(m_partition, m_machine.stop()))
                       : named("k8s://", kubernetesNodes(m_machine.options(), m_machine.stop()));
    }

    Fleet survey()
    {
        catchInterrupts();
        ProgressLine line;
        SurveyOptions options = m_survey;
        options.open = m_machine.options();
        if (!m_partition.empty())
            options.open.srunArguments.push_back("--partition=" + m_partition);
        options.depth = m_passive ? CheckDepth::Passive : m_full ? CheckDepth::Full : CheckDepth::Quick;
        if (m_parallel)
            options.parallel = static_cast<std::size_t>(*m_parallel);
        options.saveFolder = m_saveFolder;
        if (m_machine.hasFaults())
            options.prepareExample = [this](Workbench& example) { m_machine.plantFaults(example); };
        options.progressed = [&](const Progress& progress) { line.show(progress); };
        return surveyFleet(liveSources(), options, m_machine.stop());
    }

    MachineFlags m_machine;
    OutputFlags m_output;
    SurveyOptions m_survey;
    std::vector<std::string> m_files;
    std::string m_hosts;
    std::string m_partition;
    std::string m_nodes;
    std::string m_report;
    std::string m_saveFolder;
    std::optional<int> m_parallel;
    bool m_slurm = false;
    bool m_kubernetes = false;
    bool m_passive = false;
    bool m_full = false;
};

} // namespace

std::unique_ptr<Command> makeFleetCommand()
{
    return std::make_unique<FleetCommand>();
}

} // namespace lanemap::cli
