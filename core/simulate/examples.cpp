// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/examples.h"

#include "model/resources.h"
#include "simulate/blueprint.h"
#include "simulate/cluster_example.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>

namespace lanemap {
namespace {

/// An example that is `like` another replaces only the fields that it gives.
Json blueprintOf(std::string_view name)
{
    const auto found = embeddedResources().find(fmt::format("examples/{}.json", name));
    if (found == embeddedResources().end()) {
        std::vector<std::string> names;
        for (const ExampleInfo& example : listExamples())
            names.push_back(example.name);
        throw Error(fmt::format("there is no example '{}'; there are {}", name, joinProse(names)));
    }
    Json own = parseJson(found->second);
    if (!own.contains("like"))
        return own;
    Json blueprint = blueprintOf(own.at("like").get<std::string>());
    blueprint.update(own);
    return blueprint;
}

} // namespace

std::vector<ExampleInfo> listExamples()
{
    std::vector<ExampleInfo> examples;
    for (const auto& [path, content] : embeddedResources()) {
        if (path.starts_with("examples/"))
            examples.push_back({std::filesystem::path(path).stem(), parseJson(content).at("summary")});
    }
    return examples;
}

Simulation loadExample(std::string_view name)
{
    const Json blueprint = blueprintOf(name);
    if (auto cluster = loadClusterExample(blueprint))
        return std::move(*cluster);
    Simulation simulation{.snapshot = buildFromBlueprint(blueprint)};
    simulation.snapshot.machine.name = name;
    const Json faults = blueprint.value("faults", Json::object());
    for (const auto& [link, how] : faults.items())
        degradeLink(simulation, resolveLink(simulation.snapshot.machine, link).id, how.get<std::string>());
    return simulation;
}

} // namespace lanemap
