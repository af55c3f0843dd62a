// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/network_wording.h"
#include "report/network/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace lanemap {
namespace {

enum class Likeness { None, Partial, Exact };

class NetworkQuery {
public:
    explicit NetworkQuery(std::string_view text) : m_words(toLower(trim(text)))
    {
        std::string_view rest = m_words;
        m_lid = parseInt(rest.starts_with("lid") ? rest.substr(3) : rest);
        m_digits = rest.substr(rest.starts_with("0x") ? 2 : 0);
        std::erase(m_digits, ':');
        // Fewer digits are in every GUID, or are a LID.
        if (m_digits.size() < 4 || m_digits.find_first_not_of("0123456789abcdef") != std::string::npos)
            m_digits.clear();
    }

    bool empty() const { return m_words.empty(); }

    Likeness ofName(std::string_view name) const
    {
        const std::string lower = toLower(name);
        return lower == m_words ? Likeness::Exact : contains(lower, m_words) ? Likeness::Partial : Likeness::None;
    }

    Likeness ofWhole(std::string_view name) const
    {
        return toLower(name) == m_words ? Likeness::Exact : Likeness::None;
    }

    Likeness ofAddress(Guid guid, std::optional<int> lid) const
    {
        if (m_lid && lid == m_lid)
            return Likeness::Exact;
        return !m_digits.empty() && guid.known() && contains(toString(guid), m_digits) ? Likeness::Partial
                                                                                       : Likeness::None;
    }

private:
    std::string m_words;
    std::string m_digits;
    std::optional<int> m_lid;
};

/// A cable is not found by the mere name of its switch or host, which is found itself.
Likeness likenessOf(const NetworkOutline& outline, const CableEnd& end, const NetworkQuery& query)
{
    if (!end.known())
        return Likeness::None;
    const OutlinedSwitch* at = outline.findSwitch(end.switchId);
    const std::string label = endLabel(outline, end);
    if (at)
        return end.port ? std::max(query.ofWhole(label), query.ofWhole(fmt::format("{}:{}", at->label, *end.port)))
                        : Likeness::None;
    const Likeness byName = query.ofName(end.machine) == Likeness::None ? query.ofName(end.name) : Likeness::None;
    return std::max({byName, query.ofWhole(label), query.ofWhole(end.machine + ':' + end.node.text()),
                     query.ofAddress(end.guid, end.lid)});
}

template <class Id, class Range, class Judge, class IdOf>
std::vector<Id> bestMatches(const Range& candidates, Judge judge, IdOf idOf)
{
    std::vector<Id> exact;
    std::vector<Id> partial;
    for (const auto& candidate : candidates) {
        if (const Likeness likeness = judge(candidate); likeness != Likeness::None)
            (likeness == Likeness::Exact ? exact : partial).push_back(std::invoke(idOf, candidate));
    }
    exact.insert(exact.end(), partial.begin(), partial.end());
    return exact;
}

} // namespace

NetworkItems searchNetwork(const NetworkOutline& outline, std::string_view text)
{
    const NetworkQuery query(text);
    if (query.empty())
        return {};
    const auto judgeCable = [&](const Cable& cable) {
        return std::max(likenessOf(outline, cable.a, query), likenessOf(outline, cable.b, query));
    };
    const auto judgeSwitch = [&](const OutlinedSwitch& entry) {
        return std::max({query.ofName(entry.label), query.ofName(entry.self->name),
                         query.ofAddress(entry.self->guid, entry.self->lid)});
    };
    const auto judgeHost = [&](const OutlinedHost& host) {
        Likeness likeness = query.ofName(host.name);
        const std::string place = host.tray ? placeOf(*host.tray) : "";
        for (const std::string_view part : split(place, ','))
            likeness = std::max(likeness, query.ofWhole(trim(part)));
        return likeness;
    };
    return {bestMatches<LinkId>(outline.network().cables, judgeCable, &Cable::id),
            bestMatches<SwitchId>(outline.switches(), judgeSwitch,
                                  [](const OutlinedSwitch& entry) { return entry.self->id; }),
            bestMatches<std::string>(outline.hosts(), judgeHost, &OutlinedHost::name)};
}

} // namespace lanemap
