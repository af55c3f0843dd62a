// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/site_config.h"

#include "diagnose/policy.h"
#include "model/files.h"
#include "model/json_codec.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

void requireKnown(std::string_view name, const std::vector<std::string>& known, std::string_view what)
{
    if (std::ranges::find(known, name) == known.end())
        throw Error(fmt::format("there is no {} '{}'; there are {}", what, printable(name), joinProse(known)));
}

Policy policyIn(const Json& config)
{
    Policy policy = fromJson<Policy>(config);
    for (const auto& field : config.items())
        requireKnown(field.key(),
                     {"expected_gpus", "expected_hcas", "expected_ports", "expected_port_gb_per_s", "assume_bare_metal",
                      "thresholds", "accepted"},
                     "setting");
    for (const Json& accepted : config.value("accepted", Json::array())) {
        for (const auto& field : accepted.items())
            requireKnown(field.key(), {"rule", "devices", "reason"}, "field of an accepted finding");
    }
    checkPolicy(policy);
    return policy;
}

} // namespace

Policy readConfigFile(const std::filesystem::path& file)
{
    const std::string text = readFile(file);
    try {
        return policyIn(parseJson(text));
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", file.string(), error.what()));
    }
}

void overlayPolicy(Policy& policy, const Policy& site)
{
    for (const auto& [name, value] : site.thresholds)
        policy.thresholds[name] = value;
    policy.expectedGpus = site.expectedGpus ? site.expectedGpus : policy.expectedGpus;
    policy.expectedHcas = site.expectedHcas ? site.expectedHcas : policy.expectedHcas;
    if (site.expectedPorts || site.expectedPortRate) {
        policy.expectedPorts = site.expectedPorts;
        policy.expectedPortRate = site.expectedPortRate;
    }
    policy.assumeBareMetal = policy.assumeBareMetal || site.assumeBareMetal;
    for (const AcceptedFinding& accepted : site.accepted) {
        if (std::ranges::find(policy.accepted, accepted) == policy.accepted.end())
            policy.accepted.push_back(accepted);
    }
}

void applySiteConfig(Policy& policy)
{
    std::string userFolder = environmentValue("XDG_CONFIG_HOME").value_or("");
    if (userFolder.empty())
        userFolder = environmentValue("HOME").value_or("") + "/.config";
    for (const std::string& folder : {std::string("/etc"), userFolder}) {
        const std::filesystem::path file = folder + "/lanemap/config.json";
        if (std::error_code unreachable; std::filesystem::exists(file, unreachable))
            overlayPolicy(policy, readConfigFile(file));
    }
}

void applyExpectation(Policy& policy, std::string_view text)
{
    for (const std::string_view item : split(text, ',')) {
        const auto sides = split(item, '=');
        const std::string kind = toLower(trim(sides.front()));
        const auto figures = split(sides.back(), 'x');
        const int count = sides.size() == 2 ? parseInt(figures.front()).value_or(-1) : -1;
        const auto gigabits = figures.size() == 2 && kind == "ports" ? parseDouble(figures.back()) : std::nullopt;
        if (count < 0 || (kind != "gpus" && kind != "hcas" && kind != "ports")
            || (figures.size() > 1 && !(gigabits > 0)))
            throw Error(
                fmt::format("cannot expect '{}': write gpus=8,hcas=10, or ports=8x400 for eight active at 400 Gb/s",
                            printable(item)));
        (kind == "gpus" ? policy.expectedGpus : kind == "hcas" ? policy.expectedHcas : policy.expectedPorts) = count;
        if (kind == "ports")
            policy.expectedPortRate = gigabits ? std::optional(Rate::fromGigabits(*gigabits)) : std::nullopt;
    }
}

} // namespace lanemap
