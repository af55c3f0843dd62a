// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/session/session.h"

#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "report/network/network_wording.h"
#include "report/wording.h"
#include "ui/base/strings.h"
#include "ui/watch/live_watch.h"
#include "workflow/watch.h"

#include <QDir>
#include <QFileInfo>
#include <QScopeGuard>

#include <algorithm>
#include <utility>

namespace lanemap::ui {
namespace {

QString openingTitle(const Opening& opening)
{
    if (opening.paste)
        return "Reading the pasted text";
    if (opening.sources.empty() || opening.sources.front() == "local")
        return "Discovering this machine";
    return (opening.sources.front().starts_with("ssh://") ? "Connecting to " : "Opening ")
        + qs(join(opening.sources, ", "));
}

/// Whether the file is the source itself, a member of that archive, or in that folder.
bool isPartOf(std::string_view file, std::string_view source)
{
    return file.starts_with(source)
        && (file.size() == source.size() || source.ends_with('/') || contains("!/", file.substr(source.size(), 1)));
}

QString shortNames(const std::vector<std::string>& sources)
{
    QStringList names;
    for (const std::string& source : sources)
        names.append(QFileInfo(QDir::cleanPath(qs(printable(source)))).fileName());
    return names.join(" + ");
}

} // namespace

Session::Session() : m_watch(std::make_unique<LiveWatch>(*this))
{
    // Results can arrive far faster than they are worth drawing.
    m_refresh.setSingleShot(true);
    m_refresh.setInterval(80);
    connect(&m_refresh, &QTimer::timeout, this, &Session::announce);
}

Session::~Session()
{
    m_worker.finishWith([this] { m_workbench.reset(); });
}

bool Session::showsNetwork() const
{
    return !m_chosenMachine && (m_networkChosen ? hasNetworkMap(m_whole) : networkComesFirst(m_whole));
}

QString Session::title() const
{
    if (showsNetwork() && m_whole.network->origin != MachineOrigin::Imported)
        return qs(networkTitle(*m_whole.network));
    const bool named = !machine().name.empty() || machine().facts.get(fact::product);
    if (!isOpen() || (!showsNetwork() && (named || machine().origin != MachineOrigin::Imported)))
        return qs(printable(machineTitle(machine())));
    return opening().paste ? sentence(opening().paste->name) : shortNames(opening().sources);
}

std::optional<QString> Session::lastAddition() const
{
    return m_additions.empty() ? std::nullopt : std::optional(shortNames(m_additions.back().names));
}

bool Session::hasRead(const std::string& file) const
{
    const auto isAmong = [&](const std::vector<std::string>& sources) {
        return std::ranges::any_of(sources, [&](const std::string& source) { return isPartOf(file, source); });
    };
    return !file.empty() && isOpen()
        && (pasteOf(file) || isAmong(opening().sources) || std::ranges::any_of(m_additions, isAmong, &Addition::names));
}

std::shared_ptr<const PastedText> Session::pasteOf(const std::string& file) const
{
    const auto found = std::ranges::find_if(m_pastes, [&](const auto& entry) { return isPartOf(file, entry.first); });
    return found == m_pastes.end() ? nullptr : found->second;
}

QString Session::whyNotMeasurable() const
{
    if (m_openingsQueued > 0)
        return "Another machine is being opened.";
    if (!isOpen())
        return "No machine is open.";
    if (!m_whyNotMeasurable && m_watch->isRunning())
        return "Stop watching first: a test would disturb the job.";
    if (!m_whyNotMeasurable && m_shown != &m_whole)
        return machine().origin == MachineOrigin::Simulated
            ? qs("Of this example, only " + printable(m_whole.machine.name) + " can be tested.")
            : "This machine of the cluster is known only from a file.";
    return m_whyNotMeasurable ? sentence(*m_whyNotMeasurable) : QString();
}

void Session::open(const Opening& opening)
{
    if (m_worker.isBusy())
        m_worker.cancel();
    ++m_openingsQueued;
    // The count falls when the job is let go of, whether it ran, failed or was dropped.
    const std::shared_ptr<void> counted(nullptr, [this](void*) {
        m_worker.deliver([this] {
            --m_openingsQueued;
            emit changed();
        });
    });
    m_worker.post(openingTitle(opening), [this, opening, counted](std::stop_token stop) {
        std::unique_ptr<Workbench> workbench;
        try {
            workbench = opening.paste ? std::make_unique<Workbench>(*opening.paste, opening.options)
                                      : std::make_unique<Workbench>(opening.sources, opening.options, stop);
        } catch (const MissingRemoteProgram& error) {
            if (opening.options.installRemote)
                throw;
            m_worker.deliver(
                [this, opening, message = qs(error.what())] { emit remoteProgramMissing(message, opening); });
        }
        if (!workbench || stop.stop_requested())
            return;
        m_workbench.swap(workbench);
        publish(opening);
    });
}

void Session::add(const std::vector<std::string>& sources)
{
    queueAddition(sources, nullptr);
}

void Session::add(const PastedText& paste)
{
    queueAddition({paste.name}, std::make_shared<const PastedText>(paste));
}

void Session::undoAddition()
{
    if (m_additions.empty() || m_worker.isBusy() || refuseWhileWatching())
        return;
    queue("Taking back " + *lastAddition(), [this, last = m_additions.back()](Workbench& workbench, std::stop_token) {
        Snapshot before = *last.before;
        // What a watch has seen since stays, as results do.
        if (!workbench.whyNotMeasurable())
            before.watched = workbench.snapshot().watched;
        workbench.restore(std::move(before));
        m_worker.deliver([this, last] {
            m_additions.pop_back();
            m_pastes.erase(last.names.front());
            m_unsavedPastes.erase(last.names.front());
        });
        publish();
        m_worker.deliver([this] { emit added(); });
    });
}

void Session::check(CheckDepth depth)
{
    queueCheck(depth, true);
}

void Session::run(const Plan& plan, const QString& title)
{
    if (plan.empty())
        return;
    queue(title, [this, plan](Workbench& workbench, std::stop_token stop) {
        m_worker.deliver([this, first = plan.front()] { emit runStarted(first); });
        workbench.run(plan, observer(true), std::move(stop));
    });
}

void Session::degrade(const LinkId& link, const std::string& how)
{
    queueRewiring([link, how](Workbench& workbench) { workbench.degrade(link, how); });
}

void Session::repair(const LinkId& link)
{
    queueRewiring([link](Workbench& workbench) { workbench.repair(link); });
}

void Session::compareWith(const std::string& source)
{
    m_worker.post("Opening " + qs(source), [this, source](std::stop_token stop) {
        Workbench workbench(std::vector{source}, {}, std::move(stop));
        const auto earlier = std::make_shared<const Snapshot>(workbench.snapshot());
        m_worker.deliver([this, earlier] {
            m_earlier = earlier;
            emit compared();
            announce();
        });
    });
}

void Session::stopComparing()
{
    m_earlier.reset();
    announce();
}

void Session::showMachine(const std::string& name)
{
    turnTo(name);
}

void Session::showNetwork()
{
    m_networkChosen = true;
    turnTo({});
}

void Session::turnTo(std::optional<std::string> machine)
{
    m_chosenMachine = std::move(machine);
    findShown();
    emit opened();
    emit machineChanged();
    announce();
}

Snapshot Session::judgedCopy() const
{
    Snapshot copy = m_whole;
    if (m_measuring) {
        copy.notices.push_back(
            {.kind = NoticeKind::Incomplete, .text = "Tests were still running when this was saved."});
        diagnose(copy);
    }
    return copy;
}

void Session::save(const std::filesystem::path& path)
{
    writeFileAtomically(path, writeSnapshot(judgedCopy()));
    m_unsaved = false;
    m_unsavedPastes.clear();
    emit saved(path);
    emit changed();
}

void Session::queueAddition(const std::vector<std::string>& names, const std::shared_ptr<const PastedText>& paste)
{
    if (refuseWhileWatching())
        return;
    queue("Adding " + shortNames(names), [=, this](Workbench& workbench, std::stop_token) {
        const auto before = std::make_shared<const Snapshot>(workbench.snapshot());
        try {
            for (const std::string& name : names) {
                if (paste)
                    workbench.add(*paste);
                else
                    workbench.add(name);
            }
        } catch (const Error&) {
            workbench.restore(*before);
            throw;
        }
        m_worker.deliver([=, this] {
            m_additions.push_back({names, before});
            if (paste)
                keep(paste);
        });
        publish();
        m_worker.deliver([this] { emit added(); });
    });
}

void Session::queueCheck(CheckDepth depth, bool worthSaving)
{
    queue(depth == CheckDepth::Full ? "Full check" : "Checking",
          [=, this](Workbench&, std::stop_token stop) { runCheck(depth, worthSaving, std::move(stop)); });
}

void Session::queueRewiring(const std::function<void(Workbench&)>& rewire)
{
    queue("Checking", [this, rewire](Workbench& workbench, std::stop_token stop) {
        rewire(workbench);
        // Undoing an earlier addition would bring back the wiring of that time.
        m_worker.deliver([this] { m_additions.clear(); });
        publish();
        runCheck(CheckDepth::Quick, false, std::move(stop));
    });
}

void Session::runCheck(CheckDepth depth, bool worthSaving, std::stop_token stop)
{
    m_workbench->check(depth, observer(worthSaving), std::move(stop));
    m_worker.deliver([this] { m_checkEnded = true; });
}

void Session::queue(const QString& title, Step step)
{
    m_worker.post(title, [this, step = std::move(step)](std::stop_token stop) {
        if (!m_workbench)
            return;
        // Whatever goes wrong, the results so far are shown.
        const auto published = qScopeGuard([this] { publish(); });
        step(*m_workbench, std::move(stop));
    });
}

WorkObserver Session::observer(bool worthSaving)
{
    return {
        .measured =
            [this, worthSaving](const Snapshot&, const Measurement& measurement) {
                m_worker.deliver([this, worthSaving, measurement] {
                    m_unsaved = m_unsaved || worthSaving;
                    receive(measurement);
                });
            },
        .progressed =
            [this](const Progress& progress) {
                m_worker.deliver([this] { m_measuring = true; });
                m_worker.report(progress);
            },
    };
}

void Session::publish(std::optional<Opening> opening)
{
    m_worker.deliver([this, opening = std::move(opening),
                      snapshot = std::make_shared<Snapshot>(m_workbench->snapshot()),
                      why = m_workbench->whyNotMeasurable(), whyNotWatched = lanemap::whyNotWatchable(*m_workbench),
                      degraded = m_workbench->degradedLinks()] {
        const Machine before = machine();
        m_refresh.stop();
        m_whole = std::move(*snapshot);
        m_whyNotMeasurable = why;
        m_whyNotWatchable = whyNotWatched;
        m_degraded = degraded;
        m_measuring = false;
        if (opening)
            start(*opening);
        findShown();
        if (opening)
            emit opened();
        if (opening || machine() != before)
            emit machineChanged();
        announce();
        if (std::exchange(m_checkEnded, false))
            emit checked();
        // An example's first figures are the same every time, so losing them is not worth a question.
        if (opening && opening->check && !why && !m_worker.isStopping())
            queueCheck(CheckDepth::Quick, machine().origin != MachineOrigin::Simulated);
        if (opening && opening->watch && !m_worker.isStopping())
            m_watch->start();
    });
}

void Session::start(const Opening& opening)
{
    m_opening = opening;
    m_unsaved = false;
    m_chosenMachine.reset();
    m_networkChosen = false;
    m_additions.clear();
    m_pastes.clear();
    m_unsavedPastes.clear();
    m_earlier.reset();
    m_diff.reset();
    m_watch->reset(m_whyNotMeasurable && !m_whyNotWatchable);
    if (opening.paste)
        keep(std::make_shared<const PastedText>(*opening.paste));
}

void Session::keep(const std::shared_ptr<const PastedText>& paste)
{
    m_pastes.insert_or_assign(paste->name, paste);
    m_unsavedPastes.insert(paste->name);
}

void Session::findShown()
{
    m_shown = &m_whole;
    for (const Snapshot* member : membersOf(m_whole)) {
        if (member->machine.name == m_chosenMachine)
            m_shown = member;
    }
}

void Session::announce()
{
    m_diff = m_earlier ? std::optional(diffSnapshots(*m_earlier, snapshot())) : std::nullopt;
    emit changed();
}

void Session::receive(const Measurement& measurement)
{
    // Replaced by id where possible, so that ids here are the workbench's.
    const auto earlier = std::ranges::find(m_whole.measurements, measurement.id, &Measurement::id);
    if (measurement.id.empty())
        m_whole.record(measurement);
    else if (earlier == m_whole.measurements.end())
        m_whole.measurements.push_back(measurement);
    else
        *earlier = measurement;
    if (!m_refresh.isActive())
        m_refresh.start();
}

} // namespace lanemap::ui
