// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/live_watch.h"

#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "model/error.h"
#include "ui/base/strings.h"
#include "ui/session/session.h"
#include "workflow/watch.h"

#include <QSettings>

#include <algorithm>
#include <utility>

namespace lanemap::ui {
namespace {

constexpr const char* watchIntervalKey = "watchInterval";
constexpr std::size_t mostArisen = 100;

/// A watch judges its machine alone. This puts it back at the top of its cluster, if it has one.
std::shared_ptr<const Snapshot> amongOthers(Snapshot watched, const std::shared_ptr<const Snapshot>& cluster)
{
    if (cluster) {
        std::vector<Snapshot> machines = machinesOf(*cluster);
        watched.network = machines.front().network;
        machines.front() = std::move(watched);
        watched = clusterOf(std::move(machines));
        diagnose(watched);
    }
    return std::make_shared<const Snapshot>(std::move(watched));
}

} // namespace

Seconds chosenWatchInterval()
{
    const Seconds interval(QSettings().value(watchIntervalKey).toDouble());
    return interval >= shortestWatchInterval ? interval : WatchOptions().interval;
}

void chooseWatchInterval(Seconds interval)
{
    QSettings().setValue(watchIntervalKey, interval.count());
}

/// What one interval brought.
struct LiveWatch::Step {
    std::shared_ptr<const TrafficFrame> frame; ///< null at the end
    std::shared_ptr<const Snapshot> judged;    ///< null unless it has been judged anew
    std::vector<Finding> findings;
    std::string recordingFailure;
};

LiveWatch::LiveWatch(Session& session) : m_session(session)
{
    connect(&m_worker, &Worker::failed, &session.worker(), &Worker::failed);
    connect(&session.worker(), &Worker::changed, this, [this] {
        // It failed to start, or was cancelled.
        if (m_state == State::Starting && !m_session.worker().isBusy()) {
            m_state = State::Idle;
            m_recording.clear();
            announce();
        }
        if (m_session.isMeasuring() && !isRunning())
            setShown(false);
    });
}

LiveWatch::~LiveWatch()
{
    m_stop.request_stop();
    m_worker.finishWith([this] { m_watch.reset(); });
}

bool LiveWatch::hasTraffic() const
{
    return m_session.snapshot().watched || (m_watch && m_machine == m_session.machine().name);
}

void LiveWatch::announce()
{
    emit changed();
    emit advanced();
}

void LiveWatch::deliver(int run, std::function<void()> result)
{
    m_worker.deliver([this, run, result = std::move(result)] {
        if (run == m_run)
            result();
    });
}

void LiveWatch::reset(bool isRecording)
{
    ++m_run;
    m_stop.request_stop();
    if (m_watch)
        m_worker.post({}, [watch = std::move(m_watch)](const std::stop_token&) {});
    m_state = State::Idle;
    m_replay = isRecording;
    m_shown = true;
    m_machine.reset();
    m_history = {};
    m_arisen.clear();
    m_latest = m_held = nullptr;
    m_failure.clear();
    m_recording.clear();
    if (isRecording)
        readTimeline();
}

void LiveWatch::readTimeline()
{
    m_session.queue("Reading the timeline", [this, run = m_run](Workbench& workbench, const std::stop_token& stop) {
        Watch watch(workbench, {.paced = false}, stop);
        const auto history = std::make_shared<TrafficHistory>();
        while (const auto frame = watch.next(stop))
            history->add(*frame);
        deliver(run, [this, history] {
            m_history = std::move(*history);
            announce();
        });
    });
}

void LiveWatch::start()
{
    if (isRunning())
        return;
    m_state = State::Starting;
    const WatchOptions options{.interval = chosenWatchInterval()};
    m_session.queue("Starting to watch", [=, this, run = ++m_run](Workbench& workbench, const std::stop_token& stop) {
        const auto watch = std::make_shared<Watch>(workbench, options, stop);
        const Snapshot& whole = workbench.snapshot();
        const auto cluster = whole.cluster || whole.network ? std::make_shared<const Snapshot>(whole) : nullptr;
        if (!stop.stop_requested())
            deliver(run, [=, this] { follow(watch, cluster); });
    });
    announce();
}

void LiveWatch::follow(const std::shared_ptr<Watch>& watch, const std::shared_ptr<const Snapshot>& cluster)
{
    m_state = State::Running;
    m_stop = {};
    m_watch = watch;
    m_cluster = cluster;
    m_machine = m_session.whole().machine.name;
    m_shown = true;
    m_history = {};
    m_arisen.clear();
    m_held = nullptr;
    m_latest = std::make_shared<const TrafficFrame>();
    m_failure.clear();
    if (!m_recording.empty())
        beginRecording();
    requestStep();
    if (m_session.showsNetwork())
        m_session.showMachine(*m_machine);
    announce();
    emit started();
}

// A job for each interval, so that frames cannot pile up behind a busy window, and other jobs fit between them.
void LiveWatch::requestStep()
{
    const auto job
        = [this, run = m_run, watch = m_watch, cluster = m_cluster, stop = m_stop.get_token()](const std::stop_token&) {
              const auto known = watch->snapshot().watched;
              Step step;
              if (auto frame = watch->next(stop))
                  step.frame = std::make_shared<const TrafficFrame>(*std::move(frame));
              if (step.frame && watch->snapshot().watched != known)
                  step.judged = amongOthers(watch->snapshot(), cluster);
              step.findings = watch->takeNewFindings();
              step.recordingFailure = watch->recordingFailure();
              deliver(run, [this, step = std::move(step)] { receive(step); });
          };
    m_worker.post({}, job);
}

void LiveWatch::receive(const Step& step)
{
    if (step.frame) {
        m_latest = step.frame;
        m_history.add(*step.frame);
    }
    for (const Finding& finding : step.findings) {
        if (m_arisen.size() < mostArisen)
            m_arisen.push_back({m_history.length(), finding.severity, finding.summary});
    }
    if (!step.recordingFailure.empty() && step.recordingFailure != m_recordingFailure) {
        m_recording.clear();
        emit m_session.worker().failed("The recording has stopped: " + qs(step.recordingFailure));
        emit changed();
    }
    m_recordingFailure = step.recordingFailure;
    if (!step.frame)
        return stop();
    if (step.judged)
        m_session.showWatched(*step.judged);
    if (m_state == State::Running)
        requestStep();
    emit advanced();
}

void LiveWatch::stop()
{
    if (m_state == State::Starting)
        m_session.worker().cancel();
    if (m_state != State::Running)
        return;
    m_state = State::Stopping;
    m_stop.request_stop();
    const auto job = [this, run = m_run, watch = m_watch, cluster = m_cluster,
                      stopped = m_stop.get_token()](const std::stop_token&) {
        // A stopped watch judges what has come since it last did.
        watch->next(stopped);
        const auto last = amongOthers(watch->snapshot(), cluster);
        deliver(run, [this, last, failure = qs(watch->failure())] { conclude(last, failure); });
    };
    m_worker.post({}, job);
    announce();
}

void LiveWatch::conclude(const std::shared_ptr<const Snapshot>& last, const QString& failure)
{
    m_session.showWatched(*last);
    // Ending its probe takes a moment, which the window should not wait for.
    m_worker.post({}, [watch = std::move(m_watch)](const std::stop_token&) {});
    m_state = State::Idle;
    m_cluster.reset();
    m_latest = m_held = nullptr;
    m_failure = failure;
    // What it saw stays evidence, so that a later check cannot clear a link that failed under the job.
    if (m_replay)
        readTimeline();
    else
        m_session.queue("Summing up",
                        [last](Workbench& workbench, const std::stop_token&) { workbench.restore(*last); });
    if (!m_recording.empty())
        emit recorded(std::exchange(m_recording, {}));
    if (!failure.isEmpty())
        emit m_session.worker().failed("The watch broke off: " + failure);
    announce();
}

void LiveWatch::record(const std::filesystem::path& file)
{
    start();
    if (m_state != State::Starting && m_state != State::Running)
        return;
    m_recording = file;
    if (m_state == State::Running)
        beginRecording();
    announce();
}

void LiveWatch::beginRecording()
{
    m_worker.post({}, [this, run = m_run, watch = m_watch, file = m_recording](const std::stop_token&) {
        try {
            watch->record(file);
        } catch (const Error&) {
            deliver(run, [this] {
                m_recording.clear();
                announce();
            });
            throw;
        }
    });
}

void LiveWatch::stopRecording()
{
    const std::filesystem::path file = std::exchange(m_recording, {});
    if (m_state == State::Running && !file.empty()) {
        m_worker.post({}, [this, file, run = m_run, watch = m_watch](const std::stop_token&) {
            watch->stopRecording();
            deliver(run, [this, file] { emit recorded(file); });
        });
    }
    announce();
}

void LiveWatch::pause()
{
    m_held = frame();
    announce();
}

void LiveWatch::pauseAt(Seconds time)
{
    if (m_history.recent().empty())
        return;
    m_held = std::make_shared<const TrafficFrame>(m_history.frameAt(time));
    m_shown = true;
    announce();
}

void LiveWatch::resume()
{
    m_held = nullptr;
    announce();
}

void LiveWatch::setShown(bool shown)
{
    if (std::exchange(m_shown, shown) != shown)
        announce();
}

} // namespace lanemap::ui
