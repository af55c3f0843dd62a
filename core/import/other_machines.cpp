// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/other_machines.h"

#include "hardware/catalogue.h"
#include "import/merge/hosts.h"
#include "import/merge/merge.h"
#include "model/fact_keys.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// The two ends of a network test belong together.
bool hasTwoEnds(const Output& output)
{
    return std::ranges::any_of(output.reading.snapshot.measurements,
                               [](const Measurement& one) { return isRdma(one.test) || one.test == TestKind::Mpi; });
}

const std::string& hostOfOutput(const Output& output)
{
    const std::string& stated = output.reading.snapshot.machine.name;
    return stated.empty() ? output.host : stated;
}

/// A further host of a collective.
bool namesOnly(const Output& output)
{
    return !output.reading.snapshot.machine.name.empty() && !tellsOfAMachine(output.reading.snapshot);
}

bool areOneHost(std::string_view first, std::string_view second)
{
    const auto [shorter, longer]
        = std::minmax(first, second, [](auto one, auto other) { return one.size() < other.size(); });
    return toLower(longer.substr(0, shorter.size())) == toLower(shorter)
        && (longer.size() == shorter.size() || longer[shorter.size()] == '.');
}

/// Prompts differ between a host and its containers too, so only the same tool describing a machine again under
/// another name shows that the names are of several.
bool namesSeveralHosts(const std::vector<Output>& outputs)
{
    std::map<const Reader*, std::string_view> firstHosts;
    return std::ranges::any_of(outputs, [&](const Output& output) {
        const std::string& host = hostOfOutput(output);
        return !host.empty() && !hasTwoEnds(output) && !namesOnly(output)
            && !areOneHost(firstHosts.emplace(output.reader, host).first->second, host);
    });
}

std::vector<MachineText> sortByName(std::string_view host, std::vector<Output> outputs)
{
    std::vector<MachineText> machines(1);
    const bool several = namesSeveralHosts(outputs);
    if (!several) {
        const auto stating = std::ranges::find_if(
            outputs, [](const Output& one) { return !one.reading.snapshot.machine.name.empty(); });
        machines[0].name = host;
        if (host.empty() && !outputs.empty())
            machines[0].name = hostOfOutput(stating == outputs.end() ? outputs.front() : *stating);
    }
    for (Output& output : outputs) {
        const std::string name = several || namesOnly(output) ? hostOfOutput(output) : std::string();
        auto machine = std::ranges::find_if(machines, [&](const MachineText& known) {
            return name.empty() || known.name.empty() || areOneHost(known.name, name);
        });
        if (machine == machines.end())
            machine = machines.emplace(machines.end());
        if (machine->name.empty())
            machine->name = name;
        machine->outputs.push_back(std::move(output));
    }
    return machines;
}

/// For two whole listings by one tool. What a fault can change, such as a link or a GPU that is gone, is no difference.
bool listDifferentGpus(const Machine& first, const Machine& second)
{
    auto fewer = first.nodesOf(NodeKind::Gpu);
    auto more = second.nodesOf(NodeKind::Gpu);
    if (fewer.size() > more.size())
        std::swap(fewer, more);
    const auto agree = [](const auto& one, const auto& other) { return !one || !other || one == other; };
    const auto alike = [&](const Node* one, const Node* other) {
        return agree(one->facts.get(fact::uuid), other->facts.get(fact::uuid))
            && (one->cpus.empty() || other->cpus.empty() || one->cpus == other->cpus)
            && (one->model == other->model || !modelOf(*one) || !modelOf(*other) || modelOf(*one) == modelOf(*other));
    };
    const auto hasAddress = [](const Node* gpu) { return gpu->pci.has_value(); };
    if (!std::ranges::all_of(fewer, hasAddress) || !std::ranges::all_of(more, hasAddress))
        return !std::ranges::equal(fewer, more, alike);
    return std::ranges::any_of(fewer, [&](const Node* gpu) {
        const auto twin = std::ranges::find(more, gpu->pci, &Node::pci);
        return twin == more.end() || !alike(gpu, *twin);
    });
}

/// What one tool has said so far.
class Testimony {
public:
    /// Takes in an output, and returns an earlier one that cannot be of the same machine.
    const ReaderOutput* contradictedBy(const ReaderOutput& reading)
    {
        const Machine& machine = reading.snapshot.machine;
        const auto gpus = machine.nodesOf(NodeKind::Gpu);
        for (const Node* gpu : gpus) {
            // Only a benchmark's names are sure to be spelled alike each time; lspci's depend on its flags.
            if (reading.numbering != GpuNumbering::Runtime || !gpu->pci || gpu->model.empty())
                continue;
            const auto& [model, first] = m_models.try_emplace(*gpu->pci, gpu->model, &reading).first->second;
            if (!model.starts_with(gpu->model) && !gpu->model.starts_with(model) && first != &reading)
                return first;
        }
        if (!reading.everyGpu || reading.numbering != GpuNumbering::Tool || gpus.empty())
            return nullptr;
        m_listing = m_listing ? m_listing : &reading;
        return listDifferentGpus(m_listing->snapshot.machine, machine) ? m_listing : nullptr;
    }

private:
    const ReaderOutput* m_listing = nullptr;
    std::map<PciAddress, std::pair<std::string, const ReaderOutput*>> m_models;
};

std::vector<Notice> explainSplit(const Document& document, const Output& output, const ReaderOutput& earlier)
{
    const Source source = document.sourceAt(output.reading.line);
    const Source before = document.sourceAt(earlier.line);
    std::vector<Notice> notices{{NoticeKind::Assumed,
                                 fmt::format("this {} shows other GPUs than the one at line {}, so it and what follows "
                                             "are taken for another machine",
                                             output.reader->name, before.line),
                                 source,
                                 {}}};
    const std::size_t now = output.reading.snapshot.machine.nodesOf(NodeKind::Gpu).size();
    const std::size_t then = earlier.snapshot.machine.nodesOf(NodeKind::Gpu).size();
    if (now != then && output.reading.numbering == GpuNumbering::Tool)
        notices.push_back(now < then ? fewerGpusListed(now, source, then, before)
                                     : fewerGpusListed(then, before, now, source));
    return notices;
}

/// With no names to go by, a further machine starts where a tool contradicts itself.
void splitAtContradictions(const Document& document, MachineText whole, std::vector<MachineText>& machines)
{
    std::map<std::size_t, std::vector<Notice>> starts;
    std::map<const Reader*, Testimony> testimonies;
    for (std::size_t at = 0; at < whole.outputs.size(); ++at) {
        const Output& output = whole.outputs[at];
        if (const ReaderOutput* earlier = testimonies[output.reader].contradictedBy(output.reading)) {
            starts[at] = explainSplit(document, output, *earlier);
            testimonies.clear();
            testimonies[output.reader].contradictedBy(output.reading);
        }
    }
    if (starts.empty()) {
        machines.push_back(std::move(whole));
        return;
    }
    starts[0] = {};
    for (std::size_t at = 0; at < whole.outputs.size(); ++at) {
        if (const auto start = starts.find(at); start != starts.end()) {
            const int line = document.sourceAt(whole.outputs[at].reading.line).line;
            const std::string& place = whole.name.empty() ? document.name() : whole.name;
            machines.push_back({at == 0 && !whole.name.empty() ? place : fmt::format("{}:{}", place, line),
                                {},
                                std::move(start->second)});
        }
        machines.back().outputs.push_back(std::move(whole.outputs[at]));
    }
}

} // namespace

bool labelsNameMachines(const std::vector<PastePart>& parts)
{
    std::map<const Reader*, std::string_view> firstLabels;
    return std::ranges::any_of(parts, [&](const PastePart& part) {
        return part.naming == Naming::Label && std::ranges::any_of(part.outputs, [&](const Output& output) {
                   return !hasTwoEnds(output)
                       && firstLabels.emplace(output.reader, part.speaker).first->second != part.speaker;
               });
    });
}

std::vector<MachineText> sortByMachine(const Document& document, std::string_view host, std::vector<Output> outputs,
                                       std::vector<Notice> notices)
{
    std::vector<MachineText> machines;
    for (MachineText& named : sortByName(host, std::move(outputs)))
        splitAtContradictions(document, std::move(named), machines);
    std::map<std::size_t, MachineText*> byLine{{0, &machines.front()}};
    for (MachineText& machine : machines) {
        for (const Output& output : machine.outputs)
            byLine.emplace(output.reading.line, &machine);
    }
    for (Notice& notice : notices) {
        const std::size_t line = document.lineOf(notice.source);
        const PastedCommand* command = document.commandAt(line);
        const auto prompted = std::ranges::find_if(machines, [&](const MachineText& machine) {
            return command && !command->host.empty() && areOneHost(machine.name, command->host);
        });
        MachineText& owner = prompted != machines.end() ? *prompted : *std::prev(byLine.upper_bound(line))->second;
        owner.notices.push_back(std::move(notice));
    }
    return machines;
}

} // namespace lanemap
