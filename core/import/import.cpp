// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/import.h"

#include "import/accounting.h"
#include "import/commands.h"
#include "import/encoding.h"
#include "import/guessing.h"
#include "import/merge/hosts.h"
#include "import/merge/merge.h"
#include "import/other_machines.h"
#include "import/paste/wrapping.h"
#include "import/remarks.h"
#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/files.h"
#include "model/host_names.h"
#include "model/network.h"
#include "model/snapshot_file.h"
#include "model/stop.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Sources that identify their GPUs go first, so that the others have the whole machine to be matched against.
int vaguenessOf(const Output& output)
{
    const auto gpus = output.reading.snapshot.machine.nodesOf(NodeKind::Gpu);
    const bool addressed = std::ranges::all_of(gpus, [](const Node* gpu) { return gpu->pci.has_value(); });
    const bool runtime = output.reading.numbering == GpuNumbering::Runtime;
    return (addressed ? 0 : 4) + (runtime ? 2 : 0) + (output.reading.everyGpu ? 0 : 1);
}

Snapshot mergeOutputs(const Document& document, std::vector<Output> outputs, const std::stop_token& stop)
{
    if (outputs.empty())
        return {};
    // Each merge takes time in proportion to the machine, so their product is bounded too.
    constexpr std::size_t mostWork = 400'000;
    std::ranges::stable_sort(outputs, {}, vaguenessOf);
    outputs.front().reading.snapshot.machine.origin = MachineOrigin::Imported;
    MachineMerger merger(std::move(outputs.front().reading.snapshot));
    std::size_t work = 0;
    for (auto output = outputs.begin() + 1; output != outputs.end(); ++output) {
        const Machine& machine = merger.machine();
        work += machine.nodes().size() + machine.links().size() + machine.pairs.size() / 16;
        if (work > mostWork)
            document.fail(output->reading.line, "too many outputs about a machine of this size; split the file");
        throwIfStopped(stop);
        merger.absorb(std::move(output->reading.snapshot));
    }
    return std::move(merger).finish();
}

/// Measurements and notices follow the text, whatever order they were merged in.
void restoreOrder(Snapshot& snapshot)
{
    std::vector<Measurement> measurements = std::exchange(snapshot.measurements, {});
    std::vector<Measurement*> order;
    order.reserve(measurements.size());
    for (Measurement& measurement : measurements)
        order.push_back(&measurement);
    std::ranges::stable_sort(order, {}, [](const Measurement* measurement) { return measurement->source.line; });
    snapshot.measurements.reserve(order.size());
    for (Measurement* measurement : order)
        snapshot.add(std::move(*measurement));
    std::ranges::stable_sort(snapshot.notices, {},
                             [](const Notice& notice) { return std::pair(notice.kind, notice.source.line); });
}

void noteAssumedNumbers(Snapshot& snapshot)
{
    for (const Node* gpu : snapshot.machine.nodesOf(NodeKind::Gpu)) {
        if (gpu->facts.holds(fact::numberAssumed) && gpu->facts.get(fact::runtimeOrdinal) && !gpu->pci) {
            snapshot.notices.push_back({NoticeKind::Assumed,
                                        fmt::format("GPUs keep the benchmark's numbers, which may differ from {}'s",
                                                    gpu->vendor == GpuVendor::Amd ? "rocm-smi" : "nvidia-smi"),
                                        gpu->source,
                                        {}});
            return;
        }
    }
}

std::optional<Snapshot> openSnapshot(std::string_view text, const std::string& name)
{
    if (!looksLikeSnapshot(text))
        return std::nullopt;
    try {
        return readSnapshot(text);
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", name, error.what()));
    }
}

/// A snapshot that came in a fence, a quotation or under its command.
std::optional<Snapshot> openPastedSnapshot(const PastedLines& lines, const std::string& name)
{
    const auto first = std::ranges::find_if(
        lines, [](const PastedLine& line) { return !trim(line.text).empty() && !isCommandLine(line.text); });
    if (first == lines.end() || !trim(first->text).starts_with('{'))
        return std::nullopt;
    std::string text;
    for (auto line = first; line != lines.end(); ++line)
        text.append(line->text) += '\n';
    return openSnapshot(text, name);
}

/// The host on which a fabric's tools ran is no part of what they describe.
void leaveToNetwork(Snapshot& host)
{
    std::vector<Notice> notices = std::exchange(host.notices, {});
    host.machine.name.clear();
    host.network = unionOf({host.network, std::make_shared<const Network>(Network{.notices = std::move(notices)})});
}

Snapshot machineOf(const Document& document, MachineText text, const std::stop_token& stop)
{
    applyCommands(document, text.outputs);
    std::vector<std::shared_ptr<const Network>> networks;
    for (Output& output : text.outputs) {
        output.reading.snapshot.machine.name.clear();
        networks.push_back(std::move(output.reading.snapshot.network));
    }
    Snapshot snapshot = mergeOutputs(document, std::move(text.outputs), stop);
    snapshot.machine.name = printable(text.name);
    snapshot.network = unionOf(std::move(networks));
    std::ranges::move(text.notices, std::back_inserter(snapshot.notices));
    noteAssumedNumbers(snapshot);
    restoreOrder(snapshot);
    dropRepeatedNotices(snapshot.notices);
    if (isFabricAlone(snapshot))
        leaveToNetwork(snapshot);
    else
        suggestCommands(snapshot);
    return snapshot;
}

/// clush prints once what several hosts have printed alike.
std::vector<std::string> hostsNamedBy(const std::string& name)
{
    try {
        return name.find_first_of("[,") == std::string::npos ? std::vector{name} : expandHostList(name);
    } catch (const Error&) {
        return {name};
    }
}

std::vector<Snapshot> machinesIn(Attempt& attempt, const ImportOptions& options)
{
    constexpr std::size_t mostCopiedParts = 1'000'000;
    const bool labelsAreHosts = labelsNameMachines(attempt.parts());
    std::vector<Snapshot> machines;
    std::size_t copied = 0;
    for (PastePart& part : attempt.parts()) {
        std::vector<Notice> notices = unreadNotices(attempt, part);
        const bool alarming = std::ranges::count(notices, NoticeKind::Unread, &Notice::kind) > 0;
        const bool isHost = part.naming == Naming::Host || (part.naming == Naming::Label && labelsAreHosts);
        const std::string_view host = isHost && (alarming || !part.outputs.empty()) ? part.speaker : std::string_view();
        for (MachineText& text : sortByMachine(part.document, host, std::move(part.outputs), std::move(notices))) {
            const bool isSpeaker = !host.empty() && text.name == host;
            Snapshot machine = machineOf(part.document, std::move(text), options.stop);
            std::vector<std::string> names = isSpeaker && !machine.machine.name.empty()
                ? hostsNamedBy(machine.machine.name)
                : std::vector{machine.machine.name};
            copied += (names.size() - 1) * (machine.machine.nodes().size() + machine.measurements.size());
            if (machines.size() + names.size() > importedHostLimit + 1 || copied > mostCopiedParts)
                throw Error(fmt::format("{}: it tells of too many hosts; split the file", part.document.name()));
            for (auto name = names.begin(); name + 1 != names.end(); ++name)
                machines.emplace_back(machine).machine.name = *name;
            machines.emplace_back(std::move(machine)).machine.name = names.back();
        }
    }
    return machines;
}

void refuseIfNothingWasRead(const Attempt& attempt, const std::string& name)
{
    const auto& parts = attempt.parts();
    if (std::ranges::any_of(parts, [](const PastePart& part) { return !part.outputs.empty(); }))
        return;
    for (const PastePart& part : parts) {
        if (!part.failures.empty())
            throw Error(fmt::format("{}:{}: {}", name, part.failures.front().source.line, part.failures.front().text));
    }
    if (countTroubles(attempt).complaints == 0) {
        throw NothingRecognised(nothingRecognised(
            name,
            std::ranges::all_of(attempt.lines(), [](const PastedLine& line) { return trim(line.text).empty(); })));
    }
}

} // namespace

Snapshot importText(std::string_view bytes, const std::string& name, std::stop_token stop)
{
    return importText(bytes, name, ImportOptions{.stop = std::move(stop)});
}

Snapshot importText(std::string_view bytes, const std::string& name, const ImportOptions& options)
{
    const std::string shownName = printable(name);
    const bool largeSnapshot
        = bytes.size() > inputLimit.count && bytes.size() <= snapshotLimit.count && startsAsSnapshot(bytes);
    if (auto saved = largeSnapshot ? openSnapshot(bytes, shownName) : std::nullopt)
        return std::move(*saved);
    std::string text = decodeFile(bytes, shownName);
    // A saved snapshot is read as it is, since cleaning would alter the texts in it.
    if (auto saved = openSnapshot(text, shownName))
        return std::move(*saved);
    text = visibleText(text);
    throwIfStopped(options.stop);

    LineStore store;
    PastedLines lines = unquotedLines(text, shownName, options.firstLine);
    unwrapLines(lines, store);
    if (auto pasted = openPastedSnapshot(lines, shownName))
        return std::move(*pasted);
    Attempt attempt = bestAttempt(Attempt(std::move(lines), shownName, options.stop), text, shownName, options, store);
    refuseIfNothingWasRead(attempt, shownName);

    const LineCount count = countLines(attempt, text, shownName, options.firstLine);
    std::vector<Snapshot> machines = machinesOf(mergeByHost(machinesIn(attempt, options), false, options.stop));
    for (Snapshot& machine : machines)
        machine.lines = {count};
    if (std::string& host = machines.front().machine.name; host.empty() && !isFabricAlone(machines.front()))
        host = printable(options.host);
    return clusterOf(std::move(machines));
}

Snapshot mergeAll(std::vector<Snapshot> sources, std::stop_token stop)
{
    return sources.size() == 1 ? std::move(sources.front()) : mergeByHost(std::move(sources), false, stop);
}

void mergeInto(Snapshot& snapshot, Snapshot other)
{
    std::vector<Snapshot> sources;
    sources.push_back(snapshot);
    sources.push_back(std::move(other));
    snapshot = mergeByHost(std::move(sources), true, {});
}

} // namespace lanemap
