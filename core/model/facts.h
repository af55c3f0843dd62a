// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/enum_names.h"
#include "model/units.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

namespace lanemap {

/// When a source says that something was so. The time of importing is never one.
struct Moment {
    std::optional<Seconds> clock;  ///< since 1970 by the host's own clock, whatever its zone
    std::optional<Seconds> uptime; ///< since the host started

    bool operator==(const Moment&) const = default;
};

/// Whether the first is known to come before the second. Uptimes cannot tell, as they may be of different boots.
inline bool isKnownEarlier(const Moment& first, const Moment& second)
{
    return first.clock && second.clock && *first.clock < *second.clock;
}

/// Where a value came from.
struct Source {
    std::string reader; ///< "sysfs", "NVML", "nvidia-smi topo -m"
    std::string file;   ///< empty for the live machine
    int line = 0;       ///< counted from 1; 0 where there is none
    Moment time{};

    bool operator==(const Source&) const = default;
};

/// "NVML", or "lspci, paste.txt:14".
std::string toString(const Source& source);

using FactValue = std::variant<bool, std::int64_t, double, std::string>;
std::string toString(const FactValue& value);

struct Fact {
    FactValue value;
    Source source;

    bool operator==(const Fact&) const = default;
};

/// Names a fact and fixes its type. The keys are in fact_keys.h.
template <class T> struct FactKey {
    const char* name;
};

/// The details of a machine, node, link or measurement that only some sources give. Absent means unknown.
class Facts {
public:
    using Entries = std::map<std::string, Fact, std::less<>>;

    template <class T> std::optional<T> get(FactKey<T> key) const
    {
        const auto found = m_entries.find(key.name);
        if (found == m_entries.end())
            return std::nullopt;
        const FactValue& value = found->second.value;
        if (const auto* exact = std::get_if<T>(&value))
            return *exact;
        // JSON tools rewrite 2.0 as 2.
        if constexpr (std::is_same_v<T, double>) {
            if (const auto* whole = std::get_if<std::int64_t>(&value))
                return static_cast<double>(*whole);
        }
        return std::nullopt;
    }

    template <class T> void set(FactKey<T> key, std::type_identity_t<T> value, Source source = {})
    {
        m_entries.insert_or_assign(key.name, Fact{std::move(value), std::move(source)});
    }

    /// A choice is stored by its spelling. One that this version does not know reads as absent, and survives a save.
    template <NamedEnum E> std::optional<E> get(FactKey<E> key) const
    {
        const auto text = get(FactKey<std::string>{key.name});
        return text ? parseEnum<E>(*text) : std::nullopt;
    }

    template <NamedEnum E> void set(FactKey<E> key, std::type_identity_t<E> value, Source source = {})
    {
        set(FactKey<std::string>{key.name}, std::string(nameOf(value)), std::move(source));
    }

    /// True only if the fact is known, and true.
    bool holds(FactKey<bool> key) const { return get(key).value_or(false); }

    const Entries& entries() const { return m_entries; }
    Entries& entries() { return m_entries; }

    bool operator==(const Facts&) const = default;

private:
    Entries m_entries;
};

} // namespace lanemap
