// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/plots/heatmap.h"
#include "report/shown_route.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::pair<PathDistance, PathDetail> pathBetween(const Machine& machine, const NodeId& first, const NodeId& second)
{
    if (const auto fabric = unlistedBetween(machine, first, second))
        return {{fabric->kind == LinkKind::Xgmi ? PathClass::Xgmi : PathClass::NvLink, fabric->perPeer.value_or(0)},
                {.assumed = true}};
    const PathDistance distance = pathDistance(machine, first, second);
    const std::size_t hops
        = distance.pathClass == PathClass::Xgmi ? routeBetween(machine, first, second).hops.size() : 0;
    return {distance, {.hops = hops > 1 ? hops : 0}};
}

PathDetail detailAt(const PathMatrix& matrix, std::size_t row, std::size_t column)
{
    return matrix.details.empty() ? PathDetail() : matrix.details.at(row * matrix.devices.size() + column);
}

} // namespace

std::string PathMatrix::textAt(std::size_t row, std::size_t column) const
{
    const PathDistance distance = at(row, column);
    const PathDetail detail = detailAt(*this, row, column);
    if (detail.assumed)
        return toString(distance) + "?";
    if (detail.hops > 0)
        return countOf(detail.hops, "hop");
    const bool counted = distance.pathClass == PathClass::Xgmi && distance.links > 0;
    return toString(distance) + (counted ? fmt::format("×{}", distance.links) : "");
}

std::string PathMatrix::descriptionAt(std::size_t row, std::size_t column) const
{
    const PathDistance distance = at(row, column);
    const PathDetail detail = detailAt(*this, row, column);
    std::string way = explainPathClass(distance.pathClass);
    if (distance.links > 0)
        way = "over "
            + countOf(static_cast<std::size_t>(distance.links),
                      distance.pathClass == PathClass::Xgmi ? "xGMI link" : "NVLink");
    if (detail.hops > 0)
        way += ", forwarded by " + countOf(detail.hops - 1, "other GPU");
    if (detail.assumed)
        way += distance.links > 0 ? ", assumed from their model"
                                  : ", if they are wired together: the source does not say";
    return fmt::format("{} to {}: {}", devices.at(row).label, devices.at(column).label, way);
}

std::optional<double> PathMatrix::levelAt(std::size_t row, std::size_t column) const
{
    const bool forwarded = detailAt(*this, row, column).hops > 0;
    return heatLevelOf(forwarded ? PathClass::Pix : at(row, column).pathClass);
}

PathMatrix buildPathMatrix(const Machine& machine)
{
    PathMatrix matrix{.devices = headingsOf(machine, NodeKind::Gpu)};
    std::ranges::move(headingsOf(machine, NodeKind::Hca), std::back_inserter(matrix.devices));
    if (machine.origin != MachineOrigin::Live)
        matrix.origin = nameOf(machine.origin);
    const std::size_t size = matrix.devices.size();
    matrix.cells.resize(size * size);
    matrix.details.resize(size * size);
    for (std::size_t row = 0; row < size; ++row) {
        matrix.devices[row].label = printable(matrix.devices[row].label);
        for (std::size_t column = row; column < size; ++column) {
            const auto path = pathBetween(machine, matrix.devices[row].node, matrix.devices[column].node);
            for (const std::size_t cell : {row * size + column, column * size + row})
                std::tie(matrix.cells[cell], matrix.details[cell]) = path;
        }
    }
    return matrix;
}

std::string explainPathClass(PathClass pathClass)
{
    switch (pathClass) {
    case PathClass::Self:
        return "the device itself";
    case PathClass::NvLink:
        return "over bonded NVLinks";
    case PathClass::Xgmi:
        return "over xGMI";
    case PathClass::Pix:
        return "through at most one PCIe switch";
    case PathClass::Pxb:
        return "through several PCIe switches";
    case PathClass::Phb:
        return "through a PCIe host bridge";
    case PathClass::Node:
        return "between host bridges of one NUMA node";
    case PathClass::Sys:
        return "between NUMA nodes or sockets";
    case PathClass::Unknown:
        return "not known";
    }
    return {};
}

std::optional<double> heatLevelOf(PathClass pathClass)
{
    switch (pathClass) {
    case PathClass::NvLink:
    case PathClass::Xgmi:
        return 1.0;
    case PathClass::Pix:
        return 0.78;
    case PathClass::Pxb:
        return 0.62;
    case PathClass::Phb:
        return 0.45;
    case PathClass::Node:
        return 0.28;
    case PathClass::Sys:
        return 0.08;
    case PathClass::Self:
    case PathClass::Unknown:
        return std::nullopt;
    }
    return std::nullopt;
}

} // namespace lanemap
