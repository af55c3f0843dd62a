// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/other_machines.h"

#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// Prompts differ between a host and its containers too, so only the same tool describing the machine again under
/// another name shows a second machine. The two ends of a network test belong together.
void dropOtherHosts(const Document& document, std::vector<Output>& outputs, std::vector<Notice>& notices)
{
    const auto hostOf = [&](const Output& output) {
        const PastedCommand* command = document.commandAt(output.reading.line);
        const auto& measurements = output.reading.snapshot.measurements;
        const bool network = std::ranges::any_of(measurements, [](const Measurement& one) {
            return isRdma(one.test) || one.test == TestKind::Mpi || isCollective(one.test);
        });
        return command && !network ? command->host : std::string();
    };
    std::map<const Reader*, std::string> firstHosts;
    std::set<std::string> others;
    std::string mainHost;
    for (const Output& output : outputs) {
        const std::string host = hostOf(output);
        mainHost = mainHost.empty() ? host : mainHost;
        if (!host.empty() && firstHosts.emplace(output.reader, host).first->second != host && host != mainHost)
            others.insert(host);
    }
    std::erase_if(outputs, [&](const Output& output) {
        const std::string host = hostOf(output);
        if (others.contains(host)) {
            notices.push_back({NoticeKind::Skipped,
                               fmt::format("this {} is from {}, not from {}", output.reader->name, host, mainHost),
                               document.sourceAt(output.reading.line),
                               {}});
        }
        return others.contains(host);
    });
}

int nvLinksOf(const Machine& machine, const Node& gpu)
{
    int count = 0;
    for (const Link* link : machine.linksOf(gpu.id))
        count += link->kind == LinkKind::NvLink ? link->count.value_or(0) : 0;
    return count;
}

/// For two whole listings by one tool. `topo -mp` shows no NVLink at all, so that alone is no difference.
bool listDifferentGpus(const Machine& first, const Machine& second)
{
    const auto linked
        = [](const Machine& machine) { return std::ranges::count(machine.links(), LinkKind::NvLink, &Link::kind) > 0; };
    const bool bothLinked = linked(first) && linked(second);
    const auto agree = [](const auto& one, const auto& other) { return !one || !other || one == other; };
    const auto alike = [&](const Node* one, const Node* other) {
        return agree(one->facts.get(fact::uuid), other->facts.get(fact::uuid))
            && agree(one->facts.get(fact::nvlinksActive), other->facts.get(fact::nvlinksActive))
            && (!bothLinked || nvLinksOf(first, *one) == nvLinksOf(second, *other));
    };
    return !std::ranges::equal(first.nodesOf(NodeKind::Gpu), second.nodesOf(NodeKind::Gpu), alike);
}

/// What one tool has said so far.
class Testimony {
public:
    /// Takes in an output, and returns the line of an earlier one that cannot be of the same machine.
    std::optional<std::size_t> contradictedBy(const ReaderOutput& reading)
    {
        const Machine& machine = reading.snapshot.machine;
        const auto gpus = machine.nodesOf(NodeKind::Gpu);
        for (const Node* gpu : gpus) {
            // Only a benchmark's names are sure to be spelled alike each time; lspci's depend on its flags.
            if (reading.numbering != GpuNumbering::Runtime || !gpu->pci || gpu->model.empty())
                continue;
            const auto& [model, line] = m_models.try_emplace(*gpu->pci, gpu->model, reading.line).first->second;
            if (model != gpu->model && line != reading.line)
                return line;
        }
        if (!reading.everyGpu || reading.numbering != GpuNumbering::Tool || gpus.empty())
            return std::nullopt;
        if (!m_listing) {
            m_listing = &reading;
            return std::nullopt;
        }
        return listDifferentGpus(m_listing->snapshot.machine, machine) ? std::optional(m_listing->line) : std::nullopt;
    }

private:
    const ReaderOutput* m_listing = nullptr;
    std::map<PciAddress, std::pair<std::string, std::size_t>> m_models;
};

/// With no prompts to go by, a second machine starts where a tool contradicts itself.
void dropAfterContradiction(const Document& document, std::vector<Output>& outputs, std::vector<Notice>& notices)
{
    std::map<const Reader*, Testimony> testimonies;
    for (auto output = outputs.begin(); output != outputs.end(); ++output) {
        const auto earlier = testimonies[output->reader].contradictedBy(output->reading);
        if (!earlier)
            continue;
        notices.push_back({NoticeKind::Skipped,
                           fmt::format("this {} shows other GPUs or links than the one at line {}, so it and all that "
                                       "follows are taken for another machine, or another time",
                                       output->reader->name, document.sourceAt(*earlier).line),
                           document.sourceAt(output->reading.line),
                           {}});
        outputs.erase(output, outputs.end());
        return;
    }
}

} // namespace

void dropOtherMachines(const Document& document, std::vector<Output>& outputs, std::vector<Notice>& notices)
{
    const std::size_t before = outputs.size();
    dropOtherHosts(document, outputs, notices);
    dropAfterContradiction(document, outputs, notices);
    if (outputs.size() < before) {
        notices.push_back({NoticeKind::Incomplete,
                           "this text describes more than one machine, and only the first was judged: give each a "
                           "file of its own",
                           {},
                           {}});
    }
}

} // namespace lanemap
