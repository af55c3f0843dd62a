// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/fabric_shapes.h"

#include "model/fact_keys.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace lanemap {
namespace {

using GpuGroup = std::vector<const Node*>;

bool areLinked(const Fabric& fabric, const Node* first, const Node* second)
{
    return std::ranges::any_of(fabric.links, [&](const Link* link) {
        return first != second && link->touches(first->id) && link->touches(second->id);
    });
}

GpuGroup neighboursAmong(const Fabric& fabric, const Node* gpu, const GpuGroup& others)
{
    GpuGroup linked;
    std::ranges::copy_if(others, std::back_inserter(linked),
                         [&](const Node* other) { return areLinked(fabric, gpu, other); });
    return linked;
}

/// In the order of the wires, if no GPU has more than two neighbours. A ring that has lost a link still counts.
std::optional<GpuGroup> ringOrder(const Fabric& fabric)
{
    const auto degree = [&](const Node* gpu) { return neighboursAmong(fabric, gpu, fabric.gpus).size(); };
    if (degree(std::ranges::max(fabric.gpus, {}, degree)) > 2)
        return std::nullopt;
    GpuGroup order{std::ranges::min(fabric.gpus, {}, degree)};
    GpuGroup rest = fabric.gpus;
    while (std::erase(rest, order.back()) > 0 && !rest.empty())
        order.push_back(neighboursAmong(fabric, order.back(), rest).at(0));
    return order;
}

/// Two fully linked fours, each GPU with one partner in the other, laid out as NVIDIA draws them.
std::optional<FabricFigure> cubeMeshOf(const Fabric& fabric)
{
    if (fabric.gpus.size() != 8)
        return std::nullopt;
    // The partner is the one neighbour that is linked to none of the others.
    const GpuGroup around = neighboursAmong(fabric, fabric.gpus.front(), fabric.gpus);
    GpuGroup near{fabric.gpus.front()};
    std::ranges::copy_if(around, std::back_inserter(near),
                         [&](const Node* gpu) { return !neighboursAmong(fabric, gpu, around).empty(); });
    if (near.size() != 4)
        return std::nullopt;
    GpuGroup rest = fabric.gpus;
    std::erase_if(rest, [&](const Node* gpu) { return std::ranges::count(near, gpu) > 0; });
    GpuGroup far;
    for (const Node* gpu : near) {
        const GpuGroup partners = neighboursAmong(fabric, gpu, rest);
        if (partners.size() != 1 || std::ranges::count(far, partners.front()) > 0)
            return std::nullopt;
        far.push_back(partners.front());
    }
    return FabricFigure{.name = "cube mesh",
                        .gpus = {near[3], near[0], far[0], far[3], near[2], near[1], far[1], far[2]},
                        .columns = 4,
                        .groupName = "One square of the cube",
                        .groups = {near, far}};
}

/// The modules, if every GPU is one of two dies in one.
std::vector<GpuGroup> diePairsOf(const Fabric& fabric)
{
    std::map<std::string, GpuGroup> modules;
    for (const Node* gpu : fabric.gpus)
        modules[gpu->facts.get(fact::module).value_or("")].push_back(gpu);
    std::vector<GpuGroup> pairs;
    for (const auto& [name, dies] : modules) {
        if (name.empty() || dies.size() != 2)
            return {};
        pairs.push_back(dies);
    }
    std::ranges::sort(pairs, {}, [](const GpuGroup& dies) { return dies.front()->id; });
    return pairs;
}

/// Orders groups of GPUs in two rows so that few wires cross, by swapping and turning them while that helps.
class RowArranger {
public:
    RowArranger(const Fabric& fabric, const std::vector<GpuGroup>& units)
        : m_fabric(fabric), m_unitSize(units.front().size()), m_columns((units.size() + 1) / 2 * m_unitSize)
    {
        const auto indexOf = [&](const NodeId& id) {
            return static_cast<std::size_t>(std::ranges::find(fabric.gpus, id, &Node::id) - fabric.gpus.begin());
        };
        for (const GpuGroup& unit : units)
            std::ranges::transform(unit, std::back_inserter(m_order), indexOf, &Node::id);
        for (const Link* link : fabric.links)
            m_ends.emplace_back(indexOf(link->a), indexOf(link->b));
    }

    void untangle()
    {
        for (int least = tangleOf(m_order); improve(least);) {
        }
        // Its mirror images are as good, and a reader looks for the first GPU at the upper left.
        if (m_order.size() != 2 * m_columns)
            return;
        const auto lower = m_order.begin() + static_cast<std::ptrdiff_t>(m_columns);
        if (std::ranges::min_element(m_order) >= lower)
            std::swap_ranges(m_order.begin(), lower, lower);
        if (std::ranges::min_element(m_order) - m_order.begin() >= lower - std::ranges::min_element(m_order)) {
            std::reverse(m_order.begin(), lower);
            std::reverse(lower, m_order.end());
        }
    }

    FabricFigure figure() const
    {
        FabricFigure figure{.columns = m_columns};
        for (const std::size_t index : m_order)
            figure.gpus.push_back(m_fabric.gpus[index]);
        return figure;
    }

private:
    using Order = std::vector<std::size_t>;

    bool improve(int& least)
    {
        const int before = least;
        const auto size = static_cast<std::ptrdiff_t>(m_unitSize);
        for (std::ptrdiff_t first = 0; first < std::ssize(m_order); first += size) {
            for (std::ptrdiff_t second = first + size; second < std::ssize(m_order); second += size) {
                for (unsigned moves = 1; moves < 8; ++moves) {
                    Order order = m_order;
                    const auto [one, other] = std::pair(order.begin() + first, order.begin() + second);
                    if (moves & 1U)
                        std::swap_ranges(one, one + size, other);
                    std::reverse(one, one + (moves & 2U ? size : 0));
                    std::reverse(other, other + (moves & 4U ? size : 0));
                    if (const int tangle = tangleOf(order); tangle < least) {
                        least = tangle;
                        m_order = std::move(order);
                    }
                }
            }
        }
        return least < before;
    }

    /// Crossings count most, then wires that must go round their row, then length.
    int tangleOf(const Order& order) const
    {
        std::vector<int> places(order.size());
        for (std::size_t place = 0; place < order.size(); ++place)
            places[order[place]] = static_cast<int>(place);
        const auto columns = static_cast<int>(m_columns);
        std::vector<std::pair<int, int>> across;
        std::vector<std::pair<int, int>> brackets;
        int tangle = 0;
        for (const auto& [a, b] : m_ends) {
            const int low = std::min(places[a], places[b]);
            const int high = std::max(places[a], places[b]);
            tangle += std::abs(low % columns - high % columns);
            if (low / columns != high / columns) {
                for (const auto& [upper, lower] : across)
                    tangle += (upper - low) * (lower - high) < 0 ? 4 : 0;
                across.emplace_back(low, high);
            } else if (high - low > 1) {
                for (const auto& [left, right] : brackets)
                    tangle += (left < low && low < right && right < high) || (low < left && left < high && high < right)
                        ? 4
                        : 0;
                brackets.emplace_back(low, high);
                tangle += 1;
            }
        }
        return tangle;
    }

    const Fabric& m_fabric;
    std::size_t m_unitSize;
    std::size_t m_columns;
    Order m_order;
    std::vector<std::pair<std::size_t, std::size_t>> m_ends;
};

} // namespace

FabricFigure arrangeFabric(const Fabric& fabric)
{
    // Beyond these, a polygon's chords graze its boxes, and the search for an order takes long.
    constexpr std::size_t mostInPolygon = 8;
    constexpr std::size_t mostLinksUntangled = 40;
    const std::size_t size = fabric.gpus.size();
    const std::vector<GpuGroup> pairs = diePairsOf(fabric);
    if (pairs.empty() && size > 2 && size <= mostInPolygon) {
        if (fabric.shape == FabricShape::FullMesh || fabric.shape == FabricShape::ReachOnly)
            return {FigureKind::Polygon, fabric.shape == FabricShape::FullMesh ? "full mesh" : "", fabric.gpus};
        if (auto ring = ringOrder(fabric))
            return {FigureKind::Polygon, fabric.links.size() == size ? "ring" : "chain", *std::move(ring)};
        if (auto cube = cubeMeshOf(fabric))
            return *std::move(cube);
    }
    std::vector<GpuGroup> units = pairs;
    if (pairs.empty())
        std::ranges::transform(fabric.gpus, std::back_inserter(units), [](const Node* gpu) { return GpuGroup{gpu}; });
    RowArranger arranger(fabric, units);
    if (fabric.shape == FabricShape::PartialMesh && fabric.links.size() <= mostLinksUntangled)
        arranger.untangle();
    FabricFigure figure = arranger.figure();
    if (!pairs.empty()) {
        figure.name = "paired dies";
        figure.groupName = "One module";
        figure.groups = pairs;
    }
    return figure;
}

} // namespace lanemap
