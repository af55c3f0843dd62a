// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/banner.h"

#include "model/cluster.h"
#include "model/standing.h"
#include "report/network/outline.h"
#include "report/wording.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/panels/strip.h"
#include "ui/session/scope.h"
#include "ui/watch/live_watch.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>

#include <algorithm>
#include <utility>

namespace lanemap::ui {
namespace {

/// Of the machine alone, where the snapshot's own verdict covers a cluster.
std::pair<Verdict, QString> ownVerdictOf(const Snapshot& snapshot)
{
    if (snapshot.cluster)
        return {snapshot.cluster->ownVerdict, qs(snapshot.cluster->ownHeadline)};
    return {snapshot.verdict, qs(snapshot.headline)};
}

/// None for a machine alone. The map has those that are only named.
std::vector<const Snapshot*> machinesToShow(const Snapshot& whole)
{
    std::vector<const Snapshot*> members = whole.cluster ? membersOf(whole) : std::vector<const Snapshot*>();
    if (hasNetworkMap(whole))
        std::erase_if(members, [](const Snapshot* member) { return isOnlyNamed(*member); });
    return members;
}

} // namespace

Banner::Banner(Session& session)
    : m_session(session),
      m_cluster(new VerdictStrip),
      m_verdict(new VerdictStrip),
      m_comparison(new VerdictStrip),
      m_testRest(new QPushButton(icon(Glyph::Run, Ink::Highlight), {})),
      m_back(new QPushButton(icon(Glyph::Back), "Back to the network")),
      m_machines(new QComboBox)
{
    m_testRest->setFocusPolicy(Qt::TabFocus);
    m_testRest->setToolTip("Runs the check (F5). It sends nothing into the network.");
    m_back->setFocusPolicy(Qt::TabFocus);
    m_back->setToolTip("Alt+Left");
    m_machines->setAccessibleName("Machine");
    m_machines->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_machines->setMaximumWidth(260);
    m_machines->setMaxVisibleItems(24);
    m_verdict->append(m_machines);
    m_verdict->append(m_back);
    m_verdict->append(m_testRest);
    auto* stop = new QPushButton("Stop comparing");
    m_comparison->append(stop);
    m_cluster->setAccessibleName("Cluster");
    m_comparison->setAccessibleName("Comparison");
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_cluster);
    column->addWidget(m_verdict);
    column->addWidget(m_comparison);

    connect(stop, &QPushButton::clicked, &session, &Session::stopComparing);
    connect(m_testRest, &QPushButton::clicked, this, [this] { m_session.check(CheckDepth::Quick); });
    connect(m_machines, &QComboBox::currentIndexChanged, this, [this](int index) {
        m_session.showMachine(machinesToShow(m_session.whole()).at(static_cast<std::size_t>(index))->machine.name);
    });
    connect(m_back, &QPushButton::clicked, &session, &Session::showNetwork);
    connect(&session, &Session::changed, this, &Banner::refresh);
    connect(&session, &Session::summed, this, [this] { m_session.showsNetwork() ? showNetwork() : showVerdict(); });
    connect(&session.watch(), &LiveWatch::changed, this, &Banner::refresh);
    connect(&session.worker(), &Worker::changed, this, [this] {
        m_testRest->setEnabled(!m_session.worker().isBusy());
        if (m_session.isMeasuring() != m_wasMeasuring)
            refresh();
    });
}

void Banner::refresh()
{
    m_wasMeasuring = m_session.isMeasuring();
    m_back->setVisible(!m_session.showsNetwork() && hasNetworkMap(m_session.whole()));
    if (m_session.showsNetwork()) {
        showNetwork();
    } else {
        showVerdict();
        showCluster();
    }
    const std::optional<Diff>& diff = m_session.diff();
    m_comparison->setVisible(diff.has_value());
    if (diff)
        m_comparison->showComparison(diff->verdict, qs(diff->headline),
                                     "with " + qs(joinPresent({diff->before.name, diff->before.captured}, ", ")));
}

void Banner::showVerdict()
{
    const Snapshot& snapshot = m_session.snapshot();
    const auto [verdict, headline] = ownVerdictOf(snapshot);
    const auto& cluster = m_session.whole().cluster;
    const QString subject = cluster ? qs(countOf(cluster->others.size() + 1, "machine")) + ':' : m_session.title();
    const bool alarm = verdict == Verdict::Fault || verdict == Verdict::Warning;
    const bool unproven = !alarm && !m_session.isMeasuring() && !isMachineTested(snapshot);
    const bool measurable = m_session.whyNotMeasurable().isEmpty();
    const bool watching = m_session.watch().isRunning();
    // An alarm stands while tests run. An all-clear does not, since the results so far have not been judged.
    if (m_session.isMeasuring() && !alarm)
        m_verdict->showPending("The verdict follows the last test.", subject);
    else if (watching && verdict == Verdict::Ok)
        m_verdict->showWatching(headline, subject);
    else if (unproven && verdict == Verdict::Ok)
        m_verdict->showUnproven(hasBeenTried(snapshot), headline, subject);
    else
        m_verdict->showVerdict(verdict, headline, subject);

    if (const QString coverage = unproven ? qs(describeCoverage(snapshot)) : QString(); !coverage.isEmpty())
        m_verdict->setDetail(coverage
                             + (measurable || watching ? "." : ". The output of a benchmark would test more."));
    m_testRest->setText(hasBeenTried(snapshot) ? "Test the rest" : "Test it");
    m_testRest->setVisible(unproven && measurable && checkWouldAddTests(snapshot));
}

void Banner::showNetwork()
{
    const Snapshot& whole = m_session.whole();
    const std::vector<Cable>& cables = whole.network->cables;
    const auto tested
        = std::ranges::count_if(cables, [](const Cable& cable) { return wasTested(cable.evidence.standing); });
    if (m_session.isMeasuring() && whole.verdict != Verdict::Fault && whole.verdict != Verdict::Warning)
        m_verdict->showPending("The verdict follows the last test.", m_session.title());
    else if (isUnprovenNetworkOk(whole))
        m_verdict->showUnproven(tested > 0, qs(whole.headline), m_session.title());
    else
        m_verdict->showVerdict(whole.verdict, qs(whole.headline), m_session.title());
    for (QWidget* ofMachine : std::initializer_list<QWidget*>{m_cluster, m_machines, m_testRest})
        ofMachine->hide();
}

void Banner::showCluster()
{
    const auto members = machinesToShow(m_session.whole());
    const Snapshot& whole = m_session.whole();
    m_cluster->setVisible(whole.verdict != ownVerdictOf(m_session.snapshot()).first);
    m_cluster->showVerdict(whole.verdict, qs(whole.headline), "the cluster");
    QStringList names;
    for (const Snapshot* member : members)
        names.append(qs(printable(machineTitle(member->machine))));
    fillChooser(*m_machines, names,
                static_cast<int>(std::ranges::find(members, &m_session.snapshot()) - members.begin()));
    int index = 0;
    for (const Snapshot* member : members) {
        const auto [verdict, headline] = ownVerdictOf(*member);
        m_machines->setItemIcon(index, verdictIcon(verdict, isMachineTested(*member)));
        m_machines->setItemData(index++, plainTip(headline), Qt::ToolTipRole);
    }
}

} // namespace lanemap::ui
