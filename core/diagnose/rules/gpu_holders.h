// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/rules/rules.h"

#include <functional>

namespace lanemap::rules {

/// The GPUs of which something holds. An excerpt may not say whose state it shows, and then the machine has the fact.
struct GpuHolders {
    std::vector<NodeId> gpus;
    bool unnamed = false;
    std::vector<Source> sources;

    explicit operator bool() const { return unnamed || !gpus.empty(); }
    /// With the source of this fact of it.
    void add(const Node& gpu, std::string_view fact);
    /// As "GPU2 has " and the rest.
    Finding& report(Inquiry& inquiry, Rule rule, Severity severity, std::string_view verbForOne,
                    std::string_view verbForSeveral, std::string_view rest) const;
};

/// Leaves out GPUs that are lost, of which nothing else matters. `fact` is the one whose source is cited.
GpuHolders gpusWhere(const Inquiry& inquiry, std::string_view fact, const std::function<bool(const Facts&)>& test);

template <class T>
GpuHolders gpusWhere(const Inquiry& inquiry, FactKey<T> key, const std::function<bool(const Facts&)>& test)
{
    return gpusWhere(inquiry, key.name, test);
}

inline GpuHolders gpusWith(const Inquiry& inquiry, fact::Flag key)
{
    return gpusWhere(inquiry, key, [&](const Facts& facts) { return facts.holds(key); });
}

/// What DCGM and mlxlink themselves have concluded.
void toolVerdicts(Inquiry& inquiry);

} // namespace lanemap::rules
