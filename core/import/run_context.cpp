// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/run_context.h"

#include "import/merge/merge.h"
#include "model/fact_keys.h"

#include <algorithm>

namespace lanemap {
namespace {

std::vector<Node*> numberedGpusOf(Machine& machine)
{
    std::vector<Node*> gpus;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (gpu->index)
            gpus.push_back(machine.findNode(gpu->id));
    }
    return gpus;
}

void keepApart(ReaderOutput& reading, const std::vector<NodeId>& gpus, std::string why)
{
    if (gpus.empty())
        return;
    reading.note(NoticeKind::Assumed, std::move(why), reading.snapshot.machine.node(gpus.front()).source);
    setApart(reading.snapshot, gpus);
}

/// nvidia-smi counts in bus order, whatever order CUDA chose.
void renumberByAddress(ReaderOutput& reading)
{
    std::vector<Node*> gpus = numberedGpusOf(reading.snapshot.machine);
    if (std::ranges::any_of(gpus, [](const Node* gpu) { return !gpu->pci || gpu->vendor == GpuVendor::Amd; }))
        return;
    std::vector<int> numbers;
    for (const Node* gpu : gpus)
        numbers.push_back(*gpu->index);
    std::ranges::sort(numbers);
    std::ranges::sort(gpus, {}, &Node::pci);
    bool changed = false;
    for (std::size_t rank = 0; rank < gpus.size(); ++rank)
        changed = std::exchange(gpus[rank]->index, numbers[rank]) != numbers[rank] || changed;
    if (changed) {
        reading.note(NoticeKind::Assumed,
                     "the GPUs are numbered by PCI address, as nvidia-smi does, and not as in this run",
                     gpus.front()->source);
    }
}

void resolveOrdinals(ReaderOutput& reading, const PastedCommand* command, bool ownCommand)
{
    const bool masked = command && command->visibleDevices && (ownCommand || command->exported);
    std::vector<NodeId> unknown;
    for (Node* gpu : numberedGpusOf(reading.snapshot.machine)) {
        if (masked) {
            const std::vector<int>& visible = *command->visibleDevices;
            const auto ordinal = static_cast<std::size_t>(*gpu->index);
            if (ordinal < visible.size()) {
                gpu->index = visible[ordinal];
            } else {
                gpu->index = gpu->pci ? std::nullopt : gpu->index;
                if (!gpu->pci)
                    unknown.push_back(gpu->id);
                continue;
            }
        }
        if (masked && ownCommand && command->busOrder)
            continue;
        gpu->facts.set(fact::numberAssumed, true, gpu->source);
        if (!command || !command->busOrder)
            gpu->facts.set(fact::runtimeOrdinal, *gpu->index, gpu->source);
    }
    reading.everyGpu = reading.everyGpu && !masked;
    keepApart(reading, unknown,
              "the command does not say by number which GPUs were visible, so its runs are kept apart");
    renumberByAddress(reading);
}

void bindHostEnds(Snapshot& snapshot, int node, const Source& source)
{
    for (Measurement& measurement : snapshot.measurements) {
        NodeId& host = measurement.test == TestKind::HostToDevice ? measurement.from : measurement.to;
        if (!isHostCopy(measurement.test) || !host.empty())
            continue;
        host = numaId(node);
        if (!snapshot.machine.findNode(host))
            snapshot.machine.addNode({.id = host, .kind = NodeKind::Numa, .index = node, .source = source});
    }
}

/// What the run's own log says of a setting stands.
void addSettings(Snapshot& snapshot, const std::string& settings, const Source& source)
{
    if (settings.empty())
        return;
    std::map<std::string, std::string> combined;
    for (Measurement& measurement : snapshot.measurements) {
        const std::string logged = measurement.facts.get(fact::settings).value_or("");
        const auto [entry, fresh] = combined.try_emplace(logged);
        if (fresh) {
            std::map<std::string_view, std::string> byName;
            for (const std::string* list : {&logged, &settings}) {
                for (const std::string_view line : split(*list, '\n'))
                    byName.emplace(line.substr(0, line.find('=')), printable(line));
            }
            byName.erase("");
            for (const auto& [name, line] : byName)
                entry->second += (entry->second.empty() ? "" : "\n") + line;
        }
        measurement.facts.set(fact::settings, entry->second, source);
    }
}

/// A run on one GPU that it calls device 0, which is what every GPU is called when it is the only one visible.
bool speaksOfDeviceZero(const ReaderOutput& reading)
{
    const auto gpus = reading.snapshot.machine.nodesOf(NodeKind::Gpu);
    return reading.numbering == GpuNumbering::Runtime && gpus.size() == 1 && gpus[0]->index == 0 && !gpus[0]->pci;
}

bool hasSingleGpu(const std::vector<Output>& outputs)
{
    return std::ranges::any_of(outputs, [](const Output& output) {
        const ReaderOutput& reading = output.reading;
        return reading.everyGpu && reading.numbering == GpuNumbering::Tool
            && reading.snapshot.machine.nodesOf(NodeKind::Gpu).size() == 1;
    });
}

} // namespace

void applyCommands(const Document& document, std::vector<Output>& outputs)
{
    std::map<const Reader*, std::vector<ReaderOutput*>> uncommanded;
    const PastedCommand* previous = nullptr;
    for (auto& [reader, reading, host, intrudes] : outputs) {
        const PastedCommand* command = document.commandAt(reading.line);
        // What follows a command's own output was pasted without its command.
        const bool ownCommand = command && command != previous && !command->text.empty();
        previous = intrudes ? previous : command;
        if (command)
            addSettings(reading.snapshot, ownCommand ? command->settings : command->lastingSettings,
                        {"command line", document.name(), document.sourceAt(command->line).line});
        if (!ownCommand && speaksOfDeviceZero(reading))
            uncommanded[reader].push_back(&reading);
        if (reading.numbering == GpuNumbering::Runtime)
            resolveOrdinals(reading, command, ownCommand);
        if (ownCommand && command->memoryNode) {
            const Source source{"numactl", document.name(), document.sourceAt(command->line).line};
            bindHostEnds(reading.snapshot, *command->memoryNode, source);
        }
        if (reading.everyGpu)
            reading.snapshot.machine.facts.set(fact::allGpusListed, true,
                                               {std::string(reader->name), document.name(), 0});
    }
    if (hasSingleGpu(outputs))
        return;
    for (const auto& [reader, readings] : uncommanded) {
        const auto runs = std::ranges::count_if(outputs, [wanted = reader](const Output& output) {
            return output.reader == wanted && output.reading.numbering == GpuNumbering::Runtime;
        });
        const bool commanded
            = std::cmp_greater(runs, readings.size())
            && std::ranges::any_of(outputs, [&, wanted = reader](const Output& output) {
                   const PastedCommand* command = document.commandAt(output.reading.line);
                   return output.reader == wanted && command && command->visibleDevices && !command->exported;
               });
        if (readings.size() < 2 && !commanded)
            continue;
        for (ReaderOutput* reading : readings) {
            if (speaksOfDeviceZero(*reading)) {
                keepApart(
                    *reading, {reading->snapshot.machine.nodesOf(NodeKind::Gpu).front()->id},
                    "several runs each call their GPU device 0, and no command line tells which it was, so they are "
                    "kept apart");
            }
        }
    }
}

} // namespace lanemap
