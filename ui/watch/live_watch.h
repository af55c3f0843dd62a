// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "ui/session/worker.h"
#include "ui/watch/traffic_history.h"

#include <filesystem>
#include <memory>

namespace lanemap {
class Watch;
}

namespace lanemap::ui {

class Session;

/// How often a watch reads the counters. It is kept in the user's settings.
Seconds chosenWatchInterval();
void chooseWatchInterval(Seconds interval);

/// A session's watch, on a thread of its own, and which of its traffic the views show.
class LiveWatch : public QObject {
    Q_OBJECT

public:
    /// A finding, when it arose.
    struct Arisen {
        Seconds time;
        Severity severity;
        std::string summary;
    };

    explicit LiveWatch(Session& session);
    ~LiveWatch() override;

    /// From start() until its evidence has been handed to the session.
    bool isRunning() const { return m_state != State::Idle; }
    /// Whether the open machine is a recording, which a watch replays.
    bool isReplay() const { return m_replay; }
    /// Whether there is traffic to show: of a watch that runs, has run, or came with the snapshot.
    bool hasTraffic() const;
    /// Whether the diagram shows that, instead of the results of tests.
    bool isShown() const { return m_shown && hasTraffic(); }
    bool isPaused() const { return m_held != nullptr; }
    /// The moment that is shown; null for the means of the whole watch.
    std::shared_ptr<const TrafficFrame> frame() const { return m_held ? m_held : m_latest; }
    const TrafficHistory& history() const { return m_history; }
    const std::vector<Arisen>& arisen() const { return m_arisen; }
    /// Why the last watch broke off; empty if it did not.
    const QString& failure() const { return m_failure; }
    /// Empty while nothing is recorded.
    const std::filesystem::path& recording() const { return m_recording; }

    /// For a machine that has just been opened. The timeline of a recording is read at once.
    void reset(bool isRecording);
    void start();
    void stop();
    /// Starts the watch if need be.
    void record(const std::filesystem::path& file);
    void stopRecording();
    /// Holds the picture. The watch, its findings and its recording go on.
    void pause();
    void pauseAt(Seconds time);
    void resume();
    void setShown(bool shown);

signals:
    /// Anything but the arrival of a frame.
    void changed();
    /// frame() or history() may differ. It follows changed() too.
    void advanced();
    void started();
    void recorded(const std::filesystem::path& file);

private:
    enum class State { Idle, Starting, Running, Stopping };
    struct Step;

    void readTimeline();
    void follow(const std::shared_ptr<Watch>& watch, const std::shared_ptr<const Snapshot>& cluster);
    void requestStep();
    void receive(const Step& step);
    void conclude(const std::shared_ptr<const Snapshot>& last, const QString& failure);
    void beginRecording();
    /// Has the function run on the window's thread, unless another watch has begun since `run`.
    void deliver(int run, std::function<void()> result);
    void announce();

    Session& m_session;
    State m_state = State::Idle;
    int m_run = 0;
    std::stop_source m_stop; ///< of the wait for a frame; the worker's own would drop a queued recording too
    bool m_replay = false;
    bool m_shown = true;
    std::optional<std::string> m_machine;      ///< the name of the one that was watched here, among those of a cluster
    std::shared_ptr<const Snapshot> m_cluster; ///< as it was when the watch began; null for a single machine
    TrafficHistory m_history;
    std::vector<Arisen> m_arisen;
    std::shared_ptr<const TrafficFrame> m_latest;
    std::shared_ptr<const TrafficFrame> m_held;
    QString m_failure;
    std::filesystem::path m_recording;
    std::string m_recordingFailure; ///< the last that was reported
    std::shared_ptr<Watch> m_watch; ///< called, and destroyed, only on the worker's thread
    Worker m_worker;
};

} // namespace lanemap::ui
