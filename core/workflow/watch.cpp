// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/watch.h"

#include "diagnose/diagnose.h"
#include "import/containers/byte_stream.h"
#include "model/cluster.h"
#include "model/stop.h"
#include "watch/recording.h"
#include "watch/watcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace lanemap {
namespace {

constexpr Seconds longestWatchInterval{3600};
/// A live interval may end this much early.
constexpr Seconds clockSlack{0.02};

Seconds checkedInterval(const WatchOptions& options)
{
    if (options.interval < shortestWatchInterval)
        throw Error(fmt::format("an interval of {:g} ms is too short: the counters need at least 50 ms",
                                options.interval.count() * 1000));
    if (options.interval > longestWatchInterval)
        throw Error("an interval may be an hour at most");
    return std::clamp(options.duration.value_or(options.interval), shortestWatchInterval, options.interval);
}

} // namespace

struct Watch::State {
    using Clock = std::chrono::steady_clock;

    /// Of a cluster, only the snapshot's own machine is watched.
    void begin(Snapshot subject)
    {
        snapshot = std::move(machinesOf(std::move(subject)).front());
        snapshot.network.reset();
        forgetWatch(snapshot);
        watcher.emplace(snapshot.machine);
        diagnose(snapshot);
        // Alarms are told at once. Notes that the machine had before are no news.
        collectNews();
        std::erase_if(news, [](const Finding& finding) { return !isAlarm(finding); });
    }

    void replay(const std::filesystem::path& file, const std::function<void(Policy&)>& adjustPolicy)
    {
        input = std::make_unique<FileStream>(file, inputStop.get_token());
        auto opened = std::make_unique<Recording>([this] { return input->next(); },
                                                  file == "-" ? "standard input" : printable(file.string()));
        recording = opened.get();
        source = std::move(opened);
        Snapshot subject = recording->snapshot();
        if (adjustPolicy)
            adjustPolicy(subject.policy);
        begin(std::move(subject));
    }

    void collectNews()
    {
        for (const Finding& finding : snapshot.findings) {
            bool fresh = false;
            for (const NodeId& device : finding.affects.empty() ? std::vector{NodeId()} : finding.affects) {
                const auto [entry, added] = told.try_emplace({finding.rule, device}, finding.severity);
                fresh = fresh || added || entry->second < finding.severity;
                entry->second = std::max(entry->second, finding.severity);
            }
            if (fresh)
                news.push_back(finding);
        }
    }

    void judge()
    {
        snapshot.watched = watcher->summary();
        diagnose(snapshot);
        collectNews();
        judgedAt = reached;
    }

    /// Where time is not kept to, judging takes longer than all else, and is done ever more seldom.
    bool isJudgingDue() const
    {
        const Seconds rest = hurried ? std::max(Seconds(1), reached / 20) : Seconds(1);
        return !snapshot.watched || reached - judgedAt >= rest - clockSlack;
    }

    /// False if it was stopped meanwhile. After a pause, it does not hurry to catch up.
    bool waitOut(const TrafficSample& sample, const std::stop_token& stop)
    {
        const auto length = std::chrono::duration_cast<Clock::duration>(std::min(sample.length, longestWatchInterval));
        const auto end = std::max(lastDue.value_or(Clock::now()) + length, Clock::now());
        std::mutex unshared;
        std::unique_lock lock(unshared);
        std::condition_variable_any().wait_until(lock, stop, end, [] { return false; });
        if (!stop.stop_requested())
            lastDue = end;
        return !stop.stop_requested();
    }

    std::optional<TrafficSample> nextSample(const std::stop_token& stop)
    {
        if (ended || stop.stop_requested())
            return std::nullopt;
        try {
            if (!awaited && !(options.duration && reached > Seconds() && reached >= *options.duration - clockSlack)) {
                const std::stop_callback wake(stop, [this] { inputStop.request_stop(); });
                awaited = source->next(stop);
            }
            if (awaited && paced && !waitOut(*awaited, stop))
                return std::nullopt;
        } catch (const Stopped&) {
            return std::nullopt;
        } catch (const Error& error) {
            failure = error.what();
            snapshot.notices.push_back(brokenWatchNotice(failure));
        }
        ended = !awaited && (!stop.stop_requested() || !failure.empty());
        if (ended && recording && recording->openEnd())
            snapshot.notices.push_back(*recording->openEnd());
        return std::exchange(awaited, std::nullopt);
    }

    void toRecorder(const std::function<void()>& write)
    {
        try {
            if (recorder)
                write();
        } catch (const Error& error) {
            recordingFailure = error.what();
            recorder.reset();
        }
    }

    WatchOptions options;
    bool paced = false;   ///< the source does not wait, so this must
    bool hurried = false; ///< nor does this
    std::stop_source inputStop;
    std::unique_ptr<ByteStream> input;
    std::unique_ptr<TrafficSource> source;
    const Recording* recording = nullptr;
    std::optional<TrafficSample> awaited;
    std::optional<Clock::time_point> lastDue;

    Snapshot snapshot;
    std::optional<Watcher> watcher;
    Seconds reached{};
    Seconds judgedAt{};
    std::map<std::pair<std::string, NodeId>, Severity> told;
    std::vector<Finding> news;
    bool ended = false;
    std::string failure;

    std::optional<Recorder> recorder;
    std::string recordingFailure;
};

std::optional<std::string> whyNotWatchable(const Workbench& workbench)
{
    if (!workbench.whyNotMeasurable() || workbench.recording())
        return std::nullopt;
    if (workbench.snapshot().watched)
        return "this holds only the sum of a watch: to replay one, give its recording alone, unpacked and in UTF-8";
    return "this source has no traffic to watch: give a live machine, an example or a recording";
}

Watch::Watch(Workbench& workbench, const WatchOptions& options, const std::stop_token& stop)
    : m_state(std::make_unique<State>())
{
    const Seconds interval = checkedInterval(options);
    if (const auto reason = whyNotWatchable(workbench))
        throw Error(*reason);
    State& state = *m_state;
    const bool live = !workbench.recording() && !workbench.simulation();
    state.options = options;
    state.paced = !live && options.paced;
    state.hurried = !live && !options.paced;
    if (const auto& file = workbench.recording()) {
        state.replay(*file, [&](Policy& policy) { policy = workbench.snapshot().policy; });
    } else {
        state.begin(workbench.snapshot());
        state.source = workbench.readCounters(interval, stop);
    }
}

Watch::Watch(const std::filesystem::path& recording, const WatchOptions& options,
             const std::function<void(Policy&)>& adjustPolicy)
    : m_state(std::make_unique<State>())
{
    m_state->options = options;
    m_state->paced = options.paced;
    m_state->hurried = !options.paced;
    m_state->replay(recording, adjustPolicy);
}

Watch::~Watch()
{
    stopRecording();
}

std::optional<TrafficFrame> Watch::next(const std::stop_token& stop)
{
    State& state = *m_state;
    const std::optional<TrafficSample> sample = state.nextSample(stop);
    if (!sample) {
        if (state.ended)
            stopRecording();
        state.judge();
        return std::nullopt;
    }
    state.toRecorder([&] { state.recorder->add(*sample); });
    TrafficFrame frame = state.watcher->add(*sample);
    state.reached += sample->length;
    if (state.isJudgingDue())
        state.judge();
    return frame;
}

const Snapshot& Watch::snapshot() const
{
    return m_state->snapshot;
}

std::vector<Finding> Watch::takeNewFindings()
{
    return std::exchange(m_state->news, {});
}

const std::string& Watch::failure() const
{
    return m_state->failure;
}

void Watch::record(const std::filesystem::path& file)
{
    stopRecording();
    m_state->recordingFailure.clear();
    m_state->recorder.emplace(file, m_state->snapshot);
}

void Watch::stopRecording()
{
    m_state->toRecorder([&] { m_state->recorder->finish(m_state->failure); });
    m_state->recorder.reset();
}

const std::string& Watch::recordingFailure() const
{
    return m_state->recordingFailure;
}

} // namespace lanemap
