// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/import.h"

#include "import/encoding.h"
#include "import/merge/merge.h"
#include "import/other_machines.h"
#include "import/provenance.h"
#include "import/remarks.h"
#include "import/run_context.h"
#include "model/fact_keys.h"
#include "model/files.h"
#include "model/snapshot_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// One output that cannot be read costs only itself: the reader starts again without it.
std::vector<ReaderOutput> readAround(const Reader& reader, Document& document, std::vector<Notice>& failures)
{
    constexpr int mostAttempts = 8;
    const std::string name(reader.name);
    for (int attempt = 1; attempt <= mostAttempts; ++attempt) {
        std::vector<bool> claims = document.claims();
        // A failure that names no line is put at the last output that the reader claimed.
        const auto lastClaimed = [&] {
            std::size_t line = document.size();
            while (line > 0 && document.claimed(line - 1) == claims[line - 1])
                --line;
            return line > 0 ? line - 1 : 0;
        };
        std::size_t line = 0;
        std::string cause;
        try {
            return reader.read(document);
        } catch (const InputError& error) {
            line = error.line;
            cause = error.cause;
        } catch (const Error& error) {
            line = lastClaimed();
            cause = printable(error.what());
        } catch (const nlohmann::json::exception& error) {
            line = lastClaimed();
            cause = "unexpected JSON:" + printable(std::string_view(error.what()).substr(0, 200));
            cause.erase(cause.find('['), cause.find(']') - cause.find('[') + 1);
        }
        const Source source{name, document.name(), document.sourceAt(line).line};
        if (!failures.empty() && failures.back().source == source)
            break;
        if (attempt == mostAttempts)
            cause += fmt::format("; after {} such faults, no {} was read", mostAttempts, name);
        failures.push_back({NoticeKind::Skipped, std::move(cause), source, {}});
        document.rollBack(std::move(claims), line);
    }
    return {};
}

std::vector<Output> readOutputs(Document& document, std::vector<Notice>& failures)
{
    std::vector<Output> outputs;
    for (const Reader& reader : allReaders()) {
        std::vector<ReaderOutput> readings = readAround(reader, document, failures);
        std::ranges::stable_sort(readings, {}, &ReaderOutput::line);
        int number = 0;
        for (ReaderOutput& reading : readings) {
            if (outputs.size() == importedOutputLimit)
                document.fail(reading.line, fmt::format("more than {} outputs in one text", importedOutputLimit));
            const Source source{std::string(reader.name), document.name(), document.sourceAt(reading.line).line};
            const Machine& machine = reading.snapshot.machine;
            for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca}) {
                if (std::cmp_greater(std::ranges::count(machine.nodes(), kind, &Node::kind), importedDeviceLimit))
                    document.fail(reading.line, fmt::format("more than {} GPUs or HCAs", importedDeviceLimit));
            }
            stampReading(reading, source, fmt::format("{} run {}", reader.name, ++number));
            auto& notices = reading.snapshot.notices;
            notices.insert(notices.begin(), {NoticeKind::Read, describeContents(reading.snapshot), source, {}});
            outputs.push_back({&reader, std::move(reading)});
        }
    }
    std::ranges::stable_sort(outputs, {}, [](const Output& output) { return output.reading.line; });
    return outputs;
}

/// Sources that identify their GPUs go first, so that the others have the whole machine to be matched against.
int vaguenessOf(const Output& output)
{
    const auto gpus = output.reading.snapshot.machine.nodesOf(NodeKind::Gpu);
    const bool addressed = std::ranges::all_of(gpus, [](const Node* gpu) { return gpu->pci.has_value(); });
    const bool runtime = output.reading.numbering == GpuNumbering::Runtime;
    return (addressed ? 0 : 4) + (runtime ? 2 : 0) + (output.reading.everyGpu ? 0 : 1);
}

Snapshot mergeOutputs(const Document& document, std::vector<Output> outputs)
{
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

std::string decodeFile(std::string_view bytes, const std::string& name)
{
    try {
        if (bytes.size() > inputLimit.count)
            throw Error(fmt::format("it is larger than the limit of {}", toString(inputLimit)));
        return decodeText(bytes);
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", name, error.what()));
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

/// The host in the prompt above the first output.
std::string promptHost(const Document& document, const std::vector<Output>& outputs)
{
    const PastedCommand* command = document.commandAt(outputs.front().reading.line);
    return command && command->host != "localhost" ? command->host : std::string();
}

} // namespace

Snapshot importText(std::string_view bytes, const std::string& name)
{
    const std::string shownName = printable(name);
    const std::string text = decodeFile(bytes, shownName);
    // A saved snapshot is read as it is, since cleaning would alter the texts in it.
    if (auto saved = openSnapshot(text, shownName))
        return std::move(*saved);
    Document document(text, shownName);
    const std::size_t firstText = document.findIf(document.isCommand(0) ? 1 : 0, [](std::string_view) { return true; });
    if (auto pasted = openSnapshot(document.text(firstText, document.size()), shownName))
        return std::move(*pasted);

    std::vector<Notice> skipped;
    std::vector<Output> outputs = readOutputs(document, skipped);
    if (outputs.empty() && skipped.empty())
        throw Error(nothingRecognised(document));
    if (outputs.empty())
        throw Error(fmt::format("{}:{}: {}", shownName, skipped.front().source.line, skipped.front().text));
    dropOtherMachines(document, outputs, skipped);
    applyCommands(document, outputs);
    const std::string host = promptHost(document, outputs);

    Snapshot snapshot = mergeOutputs(document, std::move(outputs));
    if (snapshot.machine.name.empty())
        snapshot.machine.name = host;
    std::ranges::move(skipped, std::back_inserter(snapshot.notices));
    std::ranges::move(unreadStretches(document), std::back_inserter(snapshot.notices));
    noteAssumedNumbers(snapshot);
    restoreOrder(snapshot);
    dropRepeatedNotices(snapshot.notices);
    suggestCommands(snapshot);
    return snapshot;
}

void mergeInto(Snapshot& snapshot, Snapshot other)
{
    // Every file counts its runs from 1.
    std::set<std::string> runs;
    for (const Measurement& measurement : snapshot.measurements)
        runs.insert(measurement.run);
    for (Measurement& measurement : other.measurements) {
        if (!measurement.source.file.empty() && runs.contains(measurement.run))
            measurement.run += " of " + measurement.source.file;
    }
    // A failure halfway must leave the open machine as it was.
    MachineMerger merger(snapshot);
    dropSuggestions(other);
    merger.absorb(std::move(other));
    Snapshot merged = std::move(merger).finish();
    dropRepeatedNotices(merged.notices);
    suggestCommands(merged);
    snapshot = std::move(merged);
}

} // namespace lanemap
