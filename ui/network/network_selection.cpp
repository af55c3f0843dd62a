// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/network/network_selection.h"

#include <algorithm>

namespace lanemap::ui {
namespace {

/// A first letter matches thousands, and unfolding them all would hide the answer again.
constexpr std::size_t mostMatchesShown = 64;

} // namespace

NetworkSelection::NetworkSelection(Session& session, Selection& selection, QObject* parent)
    : QObject(parent), m_session(session), m_selection(selection)
{
    connect(&session, &Session::changed, this, &NetworkSelection::rebuild);
}

void NetworkSelection::rebuild()
{
    const Snapshot& whole = m_session.whole();
    const Network* network = hasNetworkMap(whole) ? whole.network.get() : nullptr;
    if (m_outline ? &m_outline->network() == network && m_cluster == whole.cluster : !network)
        return;
    m_cluster = whole.cluster;
    m_finding = nullptr;
    m_outline = network ? std::make_unique<const NetworkOutline>(whole) : nullptr;
    std::erase_if(m_items.cables, [this](const LinkId& id) { return !m_outline || !m_outline->findCable(id); });
    std::erase_if(m_items.switches, [this](const SwitchId& id) { return !m_outline || !m_outline->findSwitch(id); });
    std::erase_if(m_items.hosts, [this](const std::string& name) { return !m_outline || !m_outline->findHost(name); });
    emit rebuilt();
    emit changed();
}

const Finding* NetworkSelection::finding() const
{
    if (m_finding || !m_outline)
        return m_finding;
    const NetworkItems first = m_items.first(1);
    for (const Finding& candidate : m_outline->findings()) {
        if ((!first.cables.empty() && has(candidate.cables, first.cables.front()))
            || (!first.switches.empty() && has(candidate.switches, first.switches.front()))
            || has(first.hosts, candidate.machine))
            return &candidate;
    }
    return nullptr;
}

const OutlinedHost* NetworkSelection::host() const
{
    if (!m_outline || m_items.size() != 1 || !m_items.switches.empty())
        return nullptr;
    const Cable* cable = m_items.cables.empty() ? nullptr : m_outline->findCable(m_items.cables.front());
    if (cable)
        return m_outline->findHost(cable->a.machine);
    return m_items.hosts.empty() ? nullptr : m_outline->findHost(m_items.hosts.front());
}

void NetworkSelection::clear()
{
    m_shown = {};
    select({});
}

void NetworkSelection::select(NetworkItems items)
{
    m_items = std::move(items);
    m_finding = nullptr;
    emit changed();
}

void NetworkSelection::show(NetworkItems items)
{
    m_shown = items;
    select(std::move(items));
    emit revealed();
}

void NetworkSelection::selectFinding(const Finding& finding)
{
    if (!m_outline || !has(m_outline->findings(), finding))
        return;
    m_finding = &*std::ranges::find(m_outline->findings(), finding);
    m_shown = m_items = lanemap::itemsOf(finding);
    emit changed();
    emit revealed();
    std::vector<Source> sources = finding.sources;
    for (const MeasurementId& id : finding.measurements) {
        if (const Measurement* result = m_outline->network().findMeasurement(id))
            sources.push_back(result->source);
    }
    m_selection.cite(sources);
}

void NetworkSelection::selectNextAlarm()
{
    if (!m_outline)
        return;
    const std::vector<Finding>& findings = m_outline->findings();
    const auto counts = [](const Finding& candidate) { return isAlarm(candidate); };
    auto next
        = std::find_if(findings.begin() + (m_finding ? m_finding - findings.data() + 1 : 0), findings.end(), counts);
    if (next == findings.end())
        next = std::ranges::find_if(findings, counts);
    if (next != findings.end())
        selectFinding(*next);
}

std::size_t NetworkSelection::search(const QString& text)
{
    if (!m_outline || text.trimmed().isEmpty())
        return 0;
    const NetworkItems found = searchNetwork(*m_outline, text.toStdString());
    show(found.first(mostMatchesShown));
    return found.size();
}

void NetworkSelection::enterHost()
{
    const OutlinedHost* chosen = host();
    if (!chosen || chosen->onlyNamed())
        return;
    const Cable* cable = m_items.cables.empty() ? nullptr : m_outline->findCable(m_items.cables.front());
    m_session.showMachine(chosen->name);
    if (cable && m_session.machine().findNode(cable->a.node))
        m_selection.selectDevices({cable->a.node});
}

} // namespace lanemap::ui
