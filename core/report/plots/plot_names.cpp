// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/plots/plot_names.h"

#include "model/error.h"
#include "report/diagram/diagram.h"
#include "report/network/outline.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string plotNameOf(const HeatmapKey& key)
{
    std::vector<std::string> words{std::string(nameOf(key.test))};
    const auto addIf = [&](bool applies, std::string_view word) {
        if (applies)
            words.emplace_back(word);
    };
    addIf(key.kind == HeatmapKind::GpuHca, key.intoGpu ? "to-gpu" : "from-gpu");
    addIf(key.test == TestKind::Latency && key.kind == HeatmapKind::GpuGpu, "peer");
    addIf(key.engine == CopyEngine::Kernel && key.test != TestKind::Latency, "kernel");
    addIf(key.pulled, "read");
    addIf(key.duplex, "duplex");
    addIf(key.pageable, "pageable");
    addIf(key.throughHost, "through-host");
    addIf(key.roundTrip, "round-trip");
    addIf(key.load != Load::Alone, nameOf(key.load));
    return join(words, "-");
}

} // namespace

AnyPlot plotNamed(const Snapshot& snapshot, std::string_view name)
{
    std::vector<std::string> names;
    std::map<std::string, int> uses;
    const auto offer = [&](const std::string& stem) {
        const int use = ++uses[stem];
        names.push_back(use == 1 ? stem : fmt::format("{}-{}", stem, use));
    };
    const std::vector<HeatmapKey> heatmaps = measuredHeatmaps(snapshot);
    const std::vector<SweepPlot> sweeps = buildSweepPlots(snapshot);
    for (const HeatmapKey& key : heatmaps)
        offer(plotNameOf(key));
    for (std::size_t count = 0; count < sweeps.size(); ++count)
        offer("sweep");
    offer("paths");

    const std::string wanted = toLower(name);
    auto found = std::ranges::find(names, wanted);
    if (found == names.end())
        found = std::ranges::find_if(names, [&](const std::string& other) { return other.starts_with(wanted + '-'); });
    if (found == names.end()) {
        if (hasFabricView(snapshot.machine))
            names.push_back(fmt::format("{} (as a picture only)", fabricPlotName));
        if (hasNetworkMap(snapshot))
            names.insert(names.end(),
                         {std::string(networkPlotName), fmt::format("{} (as a picture only)", machinePlotName)});
        throw Error(
            fmt::format("there is no plot '{}' of this machine; there are: {}", printable(name), join(names, ", ")));
    }
    const auto index = static_cast<std::size_t>(found - names.begin());
    if (index < heatmaps.size())
        return buildHeatmap(snapshot, heatmaps[index]);
    if (index < heatmaps.size() + sweeps.size())
        return sweeps[index - heatmaps.size()];
    return buildPathMatrix(snapshot.machine);
}

} // namespace lanemap
