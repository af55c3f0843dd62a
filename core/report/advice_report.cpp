// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/advice_report.h"

#include "model/json_codec.h"
#include "report/text/page.h"
#include "report/wording.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace lanemap {
namespace {

std::vector<std::string> assignmentsOf(const JobAdvice& job)
{
    std::vector<std::string> assignments;
    for (const auto& [name, value] : job.environment) {
        // zsh would expand a word that starts with =.
        const std::string quoted = shellQuote(printable(value));
        assignments.push_back(fmt::format("{}={}", name, quoted.starts_with('=') ? "'" + quoted + "'" : quoted));
    }
    return assignments;
}

std::vector<std::string> hcaNamesOf(const GpuAdvice& gpu)
{
    std::vector<std::string> names;
    for (const NodeId& hca : gpu.hcas)
        names.push_back(hca.text());
    return names;
}

void addBindingTable(TextPage& page, const Machine& machine, const Advice& advice)
{
    const auto orDash = [](const std::string& text) { return TextSpan{text.empty() ? "–" : text}; };
    std::vector<TextRow> rows(1);
    for (const char* title : {"GPU", "PCI address", "CPUs", "NUMA", "HCA", ""})
        rows.front().push_back({title, Tone::Muted});
    for (const GpuAdvice& gpu : advice.gpus) {
        const Node& node = machine.node(gpu.gpu);
        const Node* numa = machine.findNode(gpu.numa);
        rows.push_back(
            {{displayName(node), Tone::Strong},
             orDash(node.pci ? toString(*node.pci) : ""),
             orDash(gpu.cpus),
             orDash(numa && numa->index && !numa->inferred ? std::to_string(*numa->index) : ""),
             orDash(gpu.hca.empty() ? ""
                                    : fmt::format("{} ({})", join(hcaNamesOf(gpu), ", "), nameOf(gpu.hcaDistance))),
             {gpu.remark, Tone::Warning}});
    }
    page.table(rows);
}

void addJobText(TextPage& page, const Machine& machine, const Advice& advice)
{
    const JobAdvice& job = advice.job;
    const auto command = [&](const std::string& text) { page.line({{"  "}, {text, Tone::Command}}); };
    if (job.gpus.size() < advice.usableGpus)
        page.heading(
            fmt::format("Best for a job of {}: {}", countOf(job.gpus.size(), "GPU"), displayNames(machine, job.gpus)));
    else
        page.heading(job.gpus.size() == 1 ? "A job on " + displayNames(machine, job.gpus)
                                          : fmt::format("A job on all {} usable GPUs", job.gpus.size()));
    if (!job.reason.empty())
        page.paragraph({"  "}, {job.reason});
    for (const std::string& assignment : assignmentsOf(job))
        command("export " + assignment);
    if (!job.numactl.empty())
        command(job.numactl + " PROGRAM");

    if (advice.perGpu.size() > 1) {
        page.heading("One process for each GPU");
        for (const JobAdvice& own : advice.perGpu)
            command(joinPresent({join(assignmentsOf(own), " "), own.numactl, "PROGRAM"}, " "));
    }
    page.heading("Slurm's gres.conf");
    for (const std::string& line : advice.gresConf)
        command(line);
}

Json jobJson(const JobAdvice& job)
{
    Json json{{"gpus", Json::array()}, {"environment", job.environment}};
    for (const NodeId& gpu : job.gpus)
        json["gpus"].push_back(gpu.text());
    if (!job.reason.empty())
        json["reason"] = job.reason;
    if (!job.numactl.empty())
        json["numactl"] = job.numactl;
    return json;
}

} // namespace

std::string adviceText(const Machine& machine, const Advice& advice, const TextStyle& style)
{
    TextPage page(style);
    page.heading(machineTitle(machine));
    if (!advice.gpus.empty())
        addBindingTable(page, machine, advice);
    if (advice.job.gpus.empty())
        page.paragraph({"  "}, {"There is no GPU that a job could use."});
    else
        addJobText(page, machine, advice);
    if (!advice.caveats.empty())
        page.heading("Bear in mind");
    for (const std::string& caveat : advice.caveats)
        page.paragraph({"  - "}, {caveat});
    return page.text();
}

std::string adviceJson(const Machine& machine, const Advice& advice)
{
    Json json{{"format", "lanemap-advice"},
              {"version", 1},
              {"machine", {{"name", machine.name}, {"origin", nameOf(machine.origin)}}},
              {"gpus", Json::array()},
              {"job", jobJson(advice.job)},
              {"per_gpu", Json::array()},
              {"gres_conf", advice.gresConf},
              {"caveats", advice.caveats}};
    for (const GpuAdvice& gpu : advice.gpus) {
        const auto& pci = machine.node(gpu.gpu).pci;
        Json entry{{"id", gpu.gpu.text()}};
        for (const auto& [key, value] : {std::pair("pci", pci ? toString(*pci) : ""),
                                         {"cpus", gpu.cpus},
                                         {"numa", gpu.numa.text()},
                                         {"hca", gpu.hca.text()},
                                         {"hca_distance", std::string(gpu.hca.empty() ? "" : nameOf(gpu.hcaDistance))},
                                         {"remark", gpu.remark}}) {
            if (!value.empty())
                entry[key] = value;
        }
        if (!gpu.hcas.empty())
            entry["hcas"] = hcaNamesOf(gpu);
        json["gpus"].push_back(std::move(entry));
    }
    for (const JobAdvice& own : advice.perGpu)
        json["per_gpu"].push_back(jobJson(own));
    return dumpJson(json, 2) + '\n';
}

std::string adviceExports(const Advice& advice)
{
    std::string text;
    for (const std::string& assignment : assignmentsOf(advice.job))
        text += fmt::format("export {}\n", assignment);
    return text;
}

std::string adviceGresConf(const Advice& advice)
{
    std::string text;
    for (const std::string& caveat : advice.gresCaveats)
        text += fmt::format("# {}\n", printable(caveat));
    for (const std::string& line : advice.gresConf)
        text += line + '\n';
    return text;
}

} // namespace lanemap
