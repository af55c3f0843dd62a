// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/session/offers.h"
#include "ui/session/session.h"

namespace lanemap::ui {

/// What the user has chosen, and the tests that it stands for. Every view shows it and can change it.
class Selection : public QObject {
    Q_OBJECT

public:
    enum class Kind { Nothing, Devices, Links, Test, Finding };

    explicit Selection(Session& session);

    void clear();
    /// A plain click: takes the device as the next stop of a route, or else starts again from it.
    void pick(const NodeId& device);
    void toggle(const NodeId& device);
    void selectDevices(std::vector<NodeId> devices);
    void selectLinks(std::vector<LinkId> links);
    /// Adds the links of one wire to those that are selected, or takes them away.
    void toggleLinks(const std::vector<LinkId>& wire);
    /// A heatmap's cell or a sweep's point. The measurement may be empty.
    void selectTest(const TestCase& test, const MeasurementId& measurement);
    void selectFinding(const Finding& finding);
    /// Asks for these lines to be shown. Choosing a result or a finding does so by itself.
    void cite(const std::vector<Source>& sources);

    Kind kind() const { return m_chosen.kind; }
    /// In the order of choosing. Of a finding, those affected; of a test, those that it names.
    const std::vector<NodeId>& devices() const { return m_chosen.devices; }
    /// Of a finding, the suspects.
    const std::vector<LinkId>& links() const { return m_chosen.links; }
    /// The selected finding; or the gravest one about the selected cell, device or link.
    const Finding* finding() const;
    /// Whether devices() are the stops of one route.
    bool isOrdered() const;

    const std::vector<Offer>& offers() const { return m_offers; }
    std::size_t offerIndex() const { return m_offerIndex; }
    void chooseOffer(std::size_t index);
    const Variants& variants() const { return m_variants; }
    void chooseVariants(const Variants& variants);
    /// GPUs set aside, so that a collective runs on them too.
    const std::vector<NodeId>& keptGroup() const { return m_keptGroup; }
    void keepGroup(bool keep);

    const Plan& plan() const { return m_plan; }
    /// The test whose route is shown; nothing if the plan has several.
    const std::optional<TestCase>& test() const { return m_test; }
    /// The result of test(), if there is one.
    const Measurement* result() const;
    /// The links that the plan's data crosses, in order.
    const std::vector<LinkId>& litLinks() const { return m_litLinks; }
    /// The test whose route is lit, if it is only one.
    std::optional<TestCase> route() const;
    /// Empty if run() would run something.
    QString whyNotRunnable() const;
    void run();

signals:
    void changed();
    /// Each names a file, and none comes twice.
    void cited(const std::vector<lanemap::Source>& sources);

private:
    struct Chosen {
        Kind kind = Kind::Nothing;
        std::vector<NodeId> devices;
        std::vector<LinkId> links;
        TestCase test;
        MeasurementId measurement;
        std::string rule;
    };

    void choose(Chosen chosen);
    std::vector<Offer> makeOffers() const;
    bool lightsLinks() const;
    void makePlan();
    void forgetWhatIsGone();

    Session& m_session;
    Chosen m_chosen;
    std::vector<NodeId> m_keptGroup;
    std::vector<Offer> m_offers;
    std::size_t m_offerIndex = 0;
    Variants m_variants;
    Plan m_plan;
    QString m_whyNoPlan;
    std::optional<TestCase> m_test;
    std::vector<LinkId> m_litLinks;
};

template <class Range, class Value> bool has(const Range& range, const Value& value)
{
    return std::ranges::find(range, value) != std::ranges::end(range);
}

} // namespace lanemap::ui
