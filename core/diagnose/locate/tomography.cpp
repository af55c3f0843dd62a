// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/locate/tomography.h"

#include <cmath>
#include <optional>

namespace lanemap {
namespace {

// Kinds of transfer differ in efficiency, so a part is cleared only by a clearly higher rate.
constexpr double clearedByHealthyPath = 1.3;
/// A slow path's own rate is less to be trusted.
constexpr double clearedByAnyPath = 1.5;
/// Loose paths over the same parts differ by this much.
constexpr double looseSlack = 1.6;
/// A part that reaches this share of a loose path's reference is cleared however fast the path was.
constexpr double nearLooseReference = 0.85;
/// One path whose rate the parts decide outweighs any likely number that are loose.
constexpr double looseWeight = 1e-3;
// A path this much slower than the blamed part has a second fault: a halved link gives 0.5, and scatter adds to it.
constexpr double explainedShare = 0.62;
constexpr double explainedLooseShare = 0.3;

struct OpenPath {
    std::size_t number = 0;
    const SlowPath* path = nullptr;
    std::vector<std::size_t> candidates;

    bool mayBe(std::size_t part) const { return std::ranges::count(candidates, part) > 0; }
    bool crosses(std::size_t part) const { return std::ranges::count(path->crossings, part, &Crossing::part) > 0; }
};

std::vector<std::size_t> candidatesFor(std::span<const PartRecord> parts, const SlowPath& path)
{
    const double slack = path.loose ? looseSlack : 1;
    const Rate midway = path.reference * std::sqrt(path.rate / path.reference);
    const Rate byHealthy
        = std::min(path.rate * clearedByHealthyPath * slack, path.loose ? path.reference * nearLooseReference : midway);
    const Rate byAny = path.rate * clearedByAnyPath * slack;
    std::vector<std::size_t> candidates;
    for (const auto& [part, forward] : path.crossings) {
        const Throughput& seen = parts[part].way(forward);
        if (seen.healthy < byHealthy && seen.any < byAny && std::ranges::count(candidates, part) == 0)
            candidates.push_back(part);
    }
    return candidates;
}

class Explainer {
public:
    Explainer(std::span<const PartRecord> parts, std::span<const SlowPath> paths) : m_parts(parts)
    {
        for (const SlowPath& path : paths)
            m_open.push_back({m_open.size(), &path, candidatesFor(parts, path)});
    }

    Tomography explain()
    {
        for (std::size_t part = 0; part < m_parts.size() && !m_open.empty(); ++part) {
            if (m_parts[part].stateExplainsRate)
                blame(part, true);
        }
        while (const auto part = likeliestPart())
            blame(*part, false);
        for (const OpenPath& open : m_open)
            m_result.unexplained.push_back(open.number);
        return std::move(m_result);
    }

private:
    /// The part that would explain most.
    std::optional<std::size_t> likeliestPart() const
    {
        std::vector<double> weights(m_parts.size());
        for (const OpenPath& open : m_open) {
            for (const std::size_t part : open.candidates) {
                if (open.path->described || !m_parts[part].onEveryPath)
                    weights[part] += open.path->loose ? looseWeight : 1;
            }
        }
        const auto best = std::ranges::max_element(weights);
        if (best == weights.end() || *best == 0)
            return std::nullopt;
        return static_cast<std::size_t>(best - weights.begin());
    }

    void blame(std::size_t chosen, bool seen)
    {
        std::vector<const OpenPath*> explained;
        for (const OpenPath& open : m_open) {
            if (open.mayBe(chosen))
                explained.push_back(&open);
        }
        if (explained.empty())
            return;
        // A loose path may be slow for reasons of its own, and then must not narrow the suspects.
        if (std::ranges::any_of(explained, [](const OpenPath* open) { return !open->path->loose; }))
            std::erase_if(explained, [](const OpenPath* open) { return open->path->loose; });
        Culprits culprits{.seen = seen};
        for (const std::size_t part : explained.front()->candidates) {
            const auto mayBeIt = [&](const OpenPath* open) { return open->mayBe(part); };
            if (seen ? part == chosen : std::ranges::all_of(explained, mayBeIt))
                culprits.parts.push_back(part);
        }
        // Whatever else crosses it is explained too, unless it is so much slower that something more is wrong.
        const Rate carried = m_parts[chosen].fastest();
        std::erase_if(m_open, [&](const OpenPath& open) {
            const Rate least = carried * (open.path->loose ? explainedLooseShare : explainedShare);
            const bool settled = open.mayBe(chosen) || (open.crosses(chosen) && open.path->rate >= least);
            if (settled)
                culprits.paths.push_back(open.number);
            return settled;
        });
        m_result.blames.push_back(std::move(culprits));
    }

    std::span<const PartRecord> m_parts;
    std::vector<OpenPath> m_open;
    Tomography m_result;
};

} // namespace

Tomography blameParts(std::span<const PartRecord> parts, std::span<const SlowPath> paths)
{
    return Explainer(parts, paths).explain();
}

} // namespace lanemap
