// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/session/selection.h"

#include "model/error.h"
#include "report/shown_route.h"
#include "ui/base/strings.h"

#include <set>
#include <unordered_set>

namespace lanemap::ui {
namespace {

std::vector<LinkId> linksCrossed(const Machine& machine, const Plan& plan)
{
    std::vector<LinkId> links;
    std::unordered_set<LinkId> seen;
    for (const TestCase& test : plan) {
        for (const LinkId& link : shownRoute(machine, test).links) {
            if (seen.insert(link).second)
                links.push_back(link);
        }
    }
    return links;
}

/// The lines that it rests on; failing those, the ones that tell of its links, and then of its devices.
std::vector<Source> sourcesOf(const Snapshot& snapshot, const Finding& finding)
{
    std::vector<Source> sources = finding.sources;
    for (const MeasurementId& id : finding.measurements) {
        if (const Measurement* result = snapshot.findMeasurement(id))
            sources.push_back(result->source);
    }
    if (!sources.empty())
        return sources;
    for (const LinkId& id : finding.suspects) {
        if (const Link* link = snapshot.machine.findLink(id))
            sources.push_back(link->source);
    }
    for (const NodeId& id : finding.affects) {
        if (const Node* node = snapshot.machine.findNode(id))
            sources.push_back(node->source);
    }
    return sources;
}

} // namespace

Selection::Selection(Session& session) : m_session(session)
{
    connect(&session, &Session::opened, this, [this] {
        m_keptGroup.clear();
        m_variants = {};
        clear();
    });
    connect(&session, &Session::machineChanged, this, &Selection::forgetWhatIsGone);
    connect(&session, &Session::changed, this, [this] {
        if (kind() == Kind::Finding && !finding())
            clear();
    });
}

void Selection::clear()
{
    choose({});
}

void Selection::pick(const NodeId& device)
{
    std::vector<NodeId> stops = kind() == Kind::Devices ? devices() : std::vector<NodeId>();
    stops.push_back(device);
    selectDevices(isRoute(m_session.machine(), stops) ? stops : std::vector{device});
}

void Selection::toggle(const NodeId& device)
{
    std::vector<NodeId> chosen = devices();
    if (std::erase(chosen, device) == 0)
        chosen.push_back(device);
    selectDevices(std::move(chosen));
}

void Selection::selectDevices(std::vector<NodeId> devices)
{
    choose({.kind = devices.empty() ? Kind::Nothing : Kind::Devices, .devices = std::move(devices)});
}

void Selection::selectLinks(std::vector<LinkId> links)
{
    choose({.kind = links.empty() ? Kind::Nothing : Kind::Links, .links = std::move(links)});
}

void Selection::toggleLinks(const std::vector<LinkId>& wire)
{
    std::vector<LinkId> chosen = links();
    if (std::erase_if(chosen, [&](const LinkId& link) { return has(wire, link); }) == 0)
        chosen.insert(chosen.end(), wire.begin(), wire.end());
    selectLinks(std::move(chosen));
}

void Selection::selectTest(const TestCase& test, const MeasurementId& measurement)
{
    choose({.kind = Kind::Test, .devices = devicesOf(test), .test = test, .measurement = measurement});
    if (const Measurement* chosen = result())
        cite({chosen->source});
}

void Selection::selectFinding(const Finding& finding)
{
    choose({.kind = Kind::Finding, .devices = finding.affects, .links = finding.suspects, .rule = finding.rule});
    cite(sourcesOf(m_session.snapshot(), finding));
}

void Selection::cite(const std::vector<Source>& sources)
{
    std::vector<Source> lines;
    std::set<std::pair<std::string, int>> seen;
    for (const Source& source : sources) {
        if (!source.file.empty() && seen.emplace(source.file, source.line).second)
            lines.push_back(source);
    }
    if (!lines.empty())
        emit cited(lines);
}

const Finding* Selection::finding() const
{
    const Measurement* measurement = kind() == Kind::Test ? result() : nullptr;
    for (const Finding& candidate : m_session.snapshot().findings) {
        const auto suspected = [&](const LinkId& link) { return has(candidate.suspects, link); };
        if (kind() == Kind::Finding && candidate.rule == m_chosen.rule && candidate.affects == devices()
            && candidate.suspects == links())
            return &candidate;
        if ((measurement && has(candidate.measurements, measurement->id))
            || (kind() == Kind::Links && std::ranges::any_of(links(), suspected))
            || (kind() == Kind::Devices && devices().size() == 1 && has(candidate.affects, devices().front())))
            return &candidate;
    }
    return nullptr;
}

bool Selection::isOrdered() const
{
    return devices().size() > 1 && kind() != Kind::Finding && m_test && !isCollective(m_test->test);
}

void Selection::chooseOffer(std::size_t index)
{
    m_offerIndex = index;
    makePlan();
}

void Selection::chooseVariants(const Variants& variants)
{
    m_variants = variants;
    makePlan();
}

void Selection::keepGroup(bool keep)
{
    m_keptGroup = keep ? devices() : std::vector<NodeId>();
    std::ranges::sort(m_keptGroup);
    m_offers.clear();
    choose(keep ? Chosen() : m_chosen);
}

const Measurement* Selection::result() const
{
    const Snapshot& snapshot = m_session.snapshot();
    if (!m_test)
        return nullptr;
    const Measurement* clicked = snapshot.findMeasurement(m_chosen.measurement);
    return clicked && isSameCell(*clicked, *m_test) ? clicked : findResult(snapshot, *m_test);
}

bool Selection::lightsLinks() const
{
    return kind() == Kind::Test || (kind() == Kind::Devices && devices().size() > 1);
}

std::optional<TestCase> Selection::route() const
{
    return lightsLinks() ? m_test : std::nullopt;
}

QString Selection::whyNotRunnable() const
{
    const QString why = m_session.whyNotMeasurable();
    return why.isEmpty() ? m_whyNoPlan : why;
}

void Selection::run()
{
    if (whyNotRunnable().isEmpty())
        m_session.run(m_plan, sentence(m_offers.at(m_offerIndex).title));
}

void Selection::choose(Chosen chosen)
{
    const auto titles = [this] {
        std::vector<std::string> all;
        std::ranges::transform(m_offers, std::back_inserter(all), &Offer::title);
        return all;
    };
    const std::vector<std::string> before = titles();
    m_chosen = std::move(chosen);
    m_offers = makeOffers();
    // The chosen test stays while GPUs are added to a set.
    if (titles() != before)
        m_offerIndex = 0;
    makePlan();
}

std::vector<Offer> Selection::makeOffers() const
{
    if (kind() == Kind::Devices)
        return offersFor(m_session.machine(), devices(), m_keptGroup);
    if (kind() == Kind::Test)
        return {offerOf(testTitle(m_chosen.test.test), {m_chosen.test})};

    std::vector<Offer> offers;
    const Finding* about = kind() == Kind::Finding ? finding() : nullptr;
    if (!about)
        return offers;
    if (!about->followUps.empty())
        offers.push_back(offerOf("tell the suspects apart", about->followUps));
    Plan again;
    for (const MeasurementId& id : about->measurements) {
        if (const Measurement* measurement = m_session.snapshot().findMeasurement(id))
            again.push_back(*measurement);
    }
    if (!again.empty())
        offers.push_back(offerOf("measure again", std::move(again)));
    return offers;
}

void Selection::makePlan()
{
    const Machine& machine = m_session.machine();
    m_plan.clear();
    m_test.reset();
    m_litLinks.clear();
    m_whyNoPlan = "Choose GPUs, NUMA nodes or HCAs to test.";
    if (m_offerIndex < m_offers.size()) {
        const Offer& offer = m_offers[m_offerIndex];
        try {
            m_plan = planOffer(machine, offer, m_variants);
            m_whyNoPlan = m_plan.empty() ? "This test does not apply to these devices." : "";
        } catch (const Error& error) {
            m_whyNoPlan = sentence(error.what());
        }
        if (kind() != Kind::Finding)
            m_test = soleTestOf(offer, m_plan);
        if (lightsLinks())
            m_litLinks = linksCrossed(machine, m_test ? Plan{*m_test} : m_plan);
    }
    emit changed();
}

void Selection::forgetWhatIsGone()
{
    const Machine& machine = m_session.machine();
    const auto isGone = [&](const NodeId& id) { return !machine.findNode(id); };
    std::erase_if(m_keptGroup, isGone);
    const bool stale = std::ranges::any_of(devices(), isGone)
        || std::ranges::any_of(links(), [&](const LinkId& id) { return !machine.findLink(id); });
    choose(stale ? Chosen() : m_chosen);
}

} // namespace lanemap::ui
