// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/embedded.h"
#include "import/fields.h"
#include "import/nvidia_smi/gpu_record.h"
#include "import/nvidia_smi/readers.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

// `nvidia-smi -q`, as text and as XML.
namespace lanemap {
namespace {

struct QueryLog {
    std::size_t line = 0;
    Moment time;
    std::optional<int> attached;
    std::map<std::string, std::string> software;
    std::vector<GpuRecord> gpus;
};

ReaderOutput readingOfLog(const Document& document, QueryLog log)
{
    ReaderOutput reading{.line = log.line};
    reading.snapshot.machine.software = std::move(log.software);
    // The log gives no numbers, but when it is whole it is in their order.
    reading.everyGpu = log.attached && std::cmp_equal(*log.attached, log.gpus.size());
    int index = 0;
    for (GpuRecord& gpu : log.gpus) {
        if (reading.everyGpu)
            gpu.set(GpuField::Index, std::to_string(index++), 0);
        gpu.date(log.time);
        gpu.addTo(reading, document);
    }
    if (log.attached && std::cmp_greater(*log.attached, log.gpus.size())) {
        reading.note(NoticeKind::Skipped,
                     fmt::format("the log shows only {} of the {} GPUs attached", log.gpus.size(), *log.attached),
                     document.sourceAt(log.line));
    }
    return reading;
}

/// The address in "GPU 00000000:19:00.0".
std::string_view addressInHeading(std::string_view line)
{
    line = trim(line);
    const std::string_view rest = line.starts_with("GPU ") ? trim(line.substr(4)) : std::string_view();
    return rest.size() >= 12 && rest.size() <= 16 && parsePciAddress(rest) ? rest : std::string_view();
}

/// Sections are told by the heading last seen, because pasting often loses the indentation.
class QueryFields {
public:
    void enter(std::string_view heading)
    {
        if (heading == "Volatile" || heading == "Aggregate")
            m_span = heading;
        m_section = heading == "Double Bit" ? fmt::format("{} {}", m_span, heading) : std::string(heading);
    }

    const GpuFieldNames* fieldOf(std::string_view label) const { return fieldOfLabel(m_section, label); }

    void read(const LabelledValue& entry, int line, GpuRecord& gpu)
    {
        if (entry.label == "Process ID")
            m_processId = entry.value;
        if (entry.label == "Name" && !m_processId.empty())
            gpu.addProcess(entry.value, m_processId);
        if (const GpuFieldNames* names = fieldOf(entry.label))
            gpu.set(names->field, entry.value, line);
        else
            gpu.glance(entry.label, entry.value, line);
    }

private:
    std::string m_section;
    std::string_view m_span; ///< over which errors are counted
    std::string_view m_processId;
};

/// nvidia-smi sets every colon off from its label, which no message does.
bool isQueryEntry(std::string_view text)
{
    return text.find(" :") + 1 == text.find(':') && contains(text, " :");
}

/// Claims the GPU's lines, and returns the line after its last.
std::size_t readGpuBlock(Document& document, std::size_t heading, GpuRecord& gpu)
{
    constexpr std::size_t mostLinesWithoutValue = 10;
    const std::size_t margin = indentationOf(document[heading]);
    std::optional<bool> indented;
    QueryFields fields;
    std::size_t end = heading + 1;
    document.claim(heading, end);
    for (std::size_t line = end; line < end + mostLinesWithoutValue && !document.claimed(line); ++line) {
        const std::string_view text = trim(document[line]);
        if (text.empty())
            continue;
        const bool inset = indentationOf(document[line]) > margin;
        indented = indented.value_or(inset);
        const auto entry = splitLabelled(text);
        if (document.isCommand(line) || !addressInHeading(text).empty())
            break;
        if (*indented ? !inset : text.front() < 'A' || (entry && !isQueryEntry(text))) {
            // Another program's message, or grep's mark, may stand within the block.
            if (*indented ? indentationOf(document[line + 1]) <= margin
                          : !isQueryEntry(document[line + 1]) && !isQueryEntry(document[line + 2]))
                break;
            end = line + 1;
        } else if (!entry) {
            fields.enter(text);
        } else {
            document.claim(std::exchange(end, line + 1), line + 1);
            if (document.endsWithin(line) && !text.ends_with('x'))
                break;
            fields.read(*entry, document.sourceAt(line).line, gpu);
        }
    }
    return end;
}

bool isHealthHeading(std::string_view text)
{
    constexpr auto headings = std::to_array<std::string_view>(
        {"Fabric", "Health", "Remapped Rows", "Bank Remap Availability Histogram", "Retired Pages", "ECC Errors",
         "Ecc Errors", "Volatile", "Aggregate", "Single Bit", "Double Bit", "Aggregate Uncorrectable SRAM Sources",
         "Clocks Event Reasons", "Clocks Throttle Reasons", "GPU Reset Status", "Platform Info"});
    return std::ranges::find(headings, text) != headings.end();
}

/// A line that tells of a GPU's health with no heading to say which, as grep leaves it.
bool startsHealthExcerpt(std::string_view text)
{
    if (isHealthHeading(text))
        return true;
    constexpr auto labels = std::to_array<std::string_view>(
        {"HW Slowdown", "HW Thermal Slowdown", "HW Power Brake Slowdown", "SW Thermal Slowdown", "SW Power Cap",
         "Remapping Failure Occurred", "Pending Page Blacklist", "SRAM Threshold Exceeded", "Reset Required",
         "GPU Recovery Action", "Route Unhealthy", "CliqueId", "ClusterUUID", "Chassis Serial Number", "Slot Number",
         "Tray Index"});
    return isQueryEntry(text) && std::ranges::find(labels, splitLabelled(text)->label) != labels.end();
}

/// Of several GPUs' excerpts, keeps whatever any of them complains of.
void keepComplaints(Facts& kept, const Facts& facts)
{
    const auto differ = [&](auto key) { return kept.get(key) && facts.get(key) && kept.get(key) != facts.get(key); };
    const auto noteOther = [&](const char* key, std::string words) {
        kept.set(fact::otherClique, std::move(words), facts.entries().at(key).source);
    };
    if (differ(fact::fabricCluster))
        noteOther(fact::fabricCluster.name, "cluster " + *facts.get(fact::fabricCluster));
    else if (differ(fact::fabricClique))
        noteOther(fact::fabricClique.name, fmt::format("clique {}", *facts.get(fact::fabricClique)));
    kept.entries().insert(facts.entries().begin(), facts.entries().end());
    if (facts.get(fact::fabricRegistered) == false)
        kept.entries()[fact::fabricRegistered.name] = facts.entries().at(fact::fabricRegistered.name);
}

/// Claims the lines from `first` on that belong together, and returns the line after them.
std::size_t readHealthExcerpt(Document& document, std::size_t first, Facts& facts)
{
    QueryFields fields;
    GpuRecord gpu(document.sourceAt(first));
    std::set<GpuField> seen;
    std::size_t end = first;
    constexpr std::size_t deepestHeadings = 5;
    for (std::size_t line = first; line < end + deepestHeadings && !document.claimed(line); ++line) {
        const std::string_view text = trim(document[line]);
        if (isHealthHeading(text)) {
            fields.enter(text);
            continue;
        }
        if (!isQueryEntry(text) || document.isCommand(line))
            break;
        const LabelledValue entry = *splitLabelled(text);
        const GpuFieldNames* names = fields.fieldOf(entry.label);
        // The next GPU's state must not overwrite this one's.
        const bool once = names
            && (names->field == GpuField::FabricState || names->field == GpuField::FabricClique
                || names->field == GpuField::FabricCluster);
        if (once && !seen.insert(names->field).second) {
            keepComplaints(facts, std::exchange(gpu, GpuRecord(document.sourceAt(line))).healthFacts());
            seen = {names->field};
        }
        document.claim(std::exchange(end, line + 1), line + 1);
        if (!document.endsWithin(line) || entry.value == "Yes" || entry.value == "Active" || entry.value == "Unhealthy")
            fields.read(entry, document.sourceAt(line).line, gpu);
    }
    keepComplaints(facts, gpu.healthFacts());
    return end;
}

/// One reading for the excerpts under each command. They are of the machine, unless the command names one GPU.
void readHealthExcerpts(Document& document, std::vector<ReaderOutput>& readings)
{
    const std::size_t before = readings.size();
    if (document.find(0, " : ") == document.size())
        return;
    for (std::size_t line = document.findIf(0, startsHealthExcerpt);
         line < document.size() && readings.size() <= importedOutputLimit;) {
        Facts facts;
        const std::size_t end = readHealthExcerpt(document, line, facts);
        const PastedCommand* command = document.commandAt(line);
        if (end > line) {
            if (readings.size() == before || document.commandAt(readings.back().line) != command)
                readings.push_back({.line = line});
            Machine& machine = readings.back().snapshot.machine;
            const auto index = command && command->has("nvidia-smi")
                ? parseInt(command->option({"-i", "--id"}).value_or(""))
                : std::nullopt;
            if (index >= 0 && machine.nodes().empty())
                machine.addNode(
                    {.id = gpuId(*index), .kind = NodeKind::Gpu, .vendor = GpuVendor::Nvidia, .index = index});
            keepComplaints(index >= 0 ? machine.findNode(gpuId(*index))->facts : machine.facts, facts);
        }
        line = document.findIf(std::max(end, line + 1), startsHealthExcerpt);
    }
}

/// Reads the lines above the first GPU, and moves the log's start up to the first of them.
void readLogHeading(const Document& document, QueryLog& log)
{
    for (std::size_t line = log.line; line-- > 0 && !document.claimed(line);) {
        const auto entry = splitLabelled(document[line]).value_or(LabelledValue{});
        if (entry.label == "Attached GPUs")
            log.attached = parseInt(entry.value);
        else if (entry.label == "Timestamp")
            log.time = smiTime(entry.value);
        else if (entry.label == "Driver Version")
            log.software["nvidia_driver"] = entry.value;
        else if (entry.label == "CUDA Version")
            log.software["cuda"] = entry.value;
        else if (document[line].empty())
            continue;
        else if (!entry.label.ends_with(" Version") && !contains(document[line], "NVSMI LOG"))
            return;
        log.line = line;
    }
}

GpuRecord recordOfElement(const Document& document, const EmbeddedXml& xml, pugi::xml_node element)
{
    const Source source = document.sourceAt(xml.lineOf(document, element));
    GpuRecord gpu(source);
    gpu.set(GpuField::Address, element.attribute("id").value(), source.line);
    for (const GpuFieldNames& names : gpuFieldNames()) {
        if (const auto field = *names.xmlPath != 0 ? element.first_element_by_path(names.xmlPath) : pugi::xml_node())
            gpu.set(names.field, field.child_value(), document.sourceAt(xml.lineOf(document, field)).line);
    }
    for (const auto process : element.child("processes").children("process_info"))
        gpu.addProcess(process.child_value("process_name"), process.child_value("pid"));
    return gpu;
}

} // namespace

std::vector<ReaderOutput> readQueryText(Document& document)
{
    std::vector<ReaderOutput> readings;
    const auto isHeading = [](std::string_view line) { return !addressInHeading(line).empty(); };
    for (std::size_t line = document.findIf(document.find(0, "GPU "), isHeading);
         line < document.size() && readings.size() <= importedOutputLimit; line = document.findIf(line, isHeading)) {
        QueryLog log{.line = line};
        readLogHeading(document, log);
        document.claim(log.line, line);
        std::set<std::string_view> addresses;
        while (isHeading(document[line]) && !document.claimed(line) && log.gpus.size() <= importedDeviceLimit
               && addresses.insert(addressInHeading(document[line])).second) {
            GpuRecord& gpu = log.gpus.emplace_back(document.sourceAt(line));
            gpu.set(GpuField::Address, addressInHeading(document[line]), document.sourceAt(line).line);
            line = readGpuBlock(document, line, gpu);
            while (line < document.size() && (document[line].empty() || document[line] == "--"))
                ++line;
        }
        readings.push_back(readingOfLog(document, std::move(log)));
    }
    readHealthExcerpts(document, readings);
    return readings;
}

std::vector<ReaderOutput> readQueryXml(Document& document)
{
    std::vector<ReaderOutput> readings;
    for (auto xml = takeXml(document, 0, "nvidia_smi_log"); xml && readings.size() <= importedOutputLimit;
         xml = takeXml(document, xml->end, "nvidia_smi_log")) {
        QueryLog log{.line = xml->first,
                     .time = smiTime(xml->root().child_value("timestamp")),
                     .attached = parseInt(xml->root().child_value("attached_gpus"))};
        for (const auto& [element, name] :
             {std::pair("driver_version", "nvidia_driver"), std::pair("cuda_version", "cuda")}) {
            if (const std::string_view version = trim(xml->root().child_value(element)); !version.empty())
                log.software[name] = version;
        }
        for (const auto element : xml->root().children("gpu")) {
            if (log.gpus.size() <= importedDeviceLimit)
                log.gpus.push_back(recordOfElement(document, *xml, element));
        }
        if (log.gpus.empty())
            document.fail(xml->first, xml->cutOff ? "the XML is cut off before its first GPU" : "the log lists no GPU");
        readings.push_back(readingOfLog(document, std::move(log)));
        if (xml->cutOff)
            readings.back().note(NoticeKind::Skipped, "the XML is cut off here", document.sourceAt(xml->end - 1));
    }
    return readings;
}

} // namespace lanemap
