// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/text.h"

#include <compare>
#include <functional>
#include <string>
#include <utility>

namespace lanemap {

/// A name that cannot be mistaken for a name of another kind. Empty means unknown.
template <class Tag> class Id {
public:
    Id() = default;
    explicit Id(std::string text) : m_text(std::move(text)) {}

    const std::string& text() const { return m_text; }
    bool empty() const { return m_text.empty(); }

    bool operator==(const Id&) const = default;
    std::strong_ordering operator<=>(const Id& other) const
    {
        if (m_text == other.m_text)
            return std::strong_ordering::equal;
        return naturalLess(m_text, other.m_text) ? std::strong_ordering::less : std::strong_ordering::greater;
    }

private:
    std::string m_text;
};

using NodeId = Id<struct NodeTag>;
using LinkId = Id<struct LinkTag>;
using MeasurementId = Id<struct MeasurementTag>;
using SwitchId = Id<struct SwitchTag>; ///< of a switch between machines

inline NodeId gpuId(int index)
{
    return NodeId("gpu" + std::to_string(index));
}
inline NodeId numaId(int index)
{
    return NodeId("numa" + std::to_string(index));
}
inline NodeId packageId(int index)
{
    return NodeId("cpu" + std::to_string(index));
}

} // namespace lanemap

template <class Tag> struct std::hash<lanemap::Id<Tag>> {
    std::size_t operator()(const lanemap::Id<Tag>& id) const noexcept { return std::hash<std::string>()(id.text()); }
};
