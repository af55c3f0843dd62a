// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/logs/driver_files.h"

#include "import/fields.h"
#include "model/fact_keys.h"

namespace lanemap {

std::vector<ReaderOutput> readDriverInformation(Document& document)
{
    // From "Model:" down to "Bus Location:", and from there to the file's end.
    constexpr std::size_t mostAbove = 9;
    constexpr std::size_t mostBelow = 4;
    ReaderOutput output;
    Machine& machine = output.snapshot.machine;
    const auto fieldAt = [&](std::size_t line) { return splitLabelled(document[line]).value_or(LabelledValue()); };
    for (std::size_t line = document.find(0, "Bus Location:"); line < document.size();
         line = document.find(line + 1, "Bus Location:")) {
        std::size_t first = line;
        while (first > 0 && line - first < mostAbove && fieldAt(first).label != "Model")
            --first;
        const auto address = parsePciAddress(fieldAt(line).value);
        if (fieldAt(first).label != "Model" || !address || document.endsWithin(line))
            continue;
        std::size_t end = line + 1;
        for (; end <= line + mostBelow; ++end) {
            const std::string_view label = fieldAt(end).label;
            if (label != "Device Minor" && label != "Blacklisted" && !label.starts_with("GPU "))
                break;
        }
        document.claim(first, end);
        if (machine.findNode(*address) || machine.nodes().size() > importedDeviceLimit)
            continue;
        output.line = machine.nodes().empty() ? first : output.line;
        Node& gpu = machine.addNode({.id = NodeId("driver-" + toString(*address)),
                                     .kind = NodeKind::Gpu,
                                     .pci = address,
                                     .vendor = GpuVendor::Nvidia,
                                     .source = document.sourceAt(first)});
        // A GPU that does not answer is "Unknown", with question marks for its UUID.
        if (const std::string_view model = fieldAt(first).value; model != "Unknown")
            gpu.model = model;
        for (std::size_t at = first; at < line; ++at) {
            if (const auto [label, value] = fieldAt(at); label == "GPU UUID" && !contains(value, "?"))
                gpu.facts.set(fact::uuid, std::string(value));
        }
    }
    std::vector<ReaderOutput> outputs;
    if (!machine.nodes().empty())
        outputs.push_back(std::move(output));
    return outputs;
}

} // namespace lanemap
