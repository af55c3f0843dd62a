// SPDX-License-Identifier: GPL-3.0-or-later
#include "watch/recording.h"

#include "model/stop.h"
#include "model/traffic_frame.h"
#include "model/traffic_json.h"
#include "watch/watcher.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <cmath>
#include <utility>

#include <fcntl.h>

namespace lanemap {
namespace {

constexpr std::string_view recordingFormat = "lanemap-recording";
constexpr int recordingVersion = 1;
/// No rate in GB/s and no time in seconds comes near this, and sums of such figures stay finite.
constexpr double largestFigure = 1e9;

double toMillionths(double figure)
{
    return std::round(figure * 1e6) / 1e6;
}

double figureIn(const Json& json, std::string_view what)
{
    if (!json.is_number() || json.get<double>() < 0 || json.get<double>() > largestFigure)
        throw Error(fmt::format("{} is not a number from 0 to a billion", what));
    return json.get<double>();
}

const Json& memberOf(const Json& object, const char* name)
{
    if (!object.is_object() || !object.contains(name))
        throw Error(fmt::format("\"{}\" is missing", name));
    return object[name];
}

std::string_view withoutMark(std::string_view text)
{
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    return trim(text.starts_with(byteOrderMark) ? text.substr(byteOrderMark.size()) : text);
}

/// A terminal's prompt, as a paste has it after the recording; with a command, before it.
bool isShellPrompt(std::string_view line, bool withCommand)
{
    constexpr std::size_t longestPrompt = 200;
    line = withoutMark(line);
    const std::size_t sign = line.find_first_of("$#%>");
    return line.size() <= longestPrompt && sign != std::string_view::npos && !contains(line, "\"")
        && (sign + 1 == line.size() || (withCommand && line[sign + 1] == ' '));
}

void fillRates(TrafficSample& sample, const Json& rates)
{
    if (!rates.is_array() || rates.size() != 2 * sample.traffic.size())
        throw Error(fmt::format("expected {} in \"gb_per_s\"", countOf(2 * sample.traffic.size(), "rate")));
    auto figure = rates.begin();
    for (DeviceTraffic& traffic : sample.traffic) {
        for (std::optional<Rate>* rate : {&traffic.sent, &traffic.received}) {
            *rate
                = figure->is_null() ? std::nullopt : std::optional(Rate::fromGbPerSecond(figureIn(*figure, "a rate")));
            ++figure;
        }
    }
}

} // namespace

Recorder::Recorder(const std::filesystem::path& file, const Snapshot& snapshot)
    : m_path(file), m_file(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666))
{
    if (!m_file)
        throw Error(fmt::format("cannot write {}: {}", m_path.string(), errnoText(errno)));
    Snapshot machine = snapshot;
    machine.watched.reset();
    write(dumpJson({{"format", recordingFormat}, {"version", recordingVersion}, {"snapshot", toJson(machine)}}));
}

void Recorder::write(const std::string& line)
{
    if (!writeAll(m_file.get(), line + '\n'))
        throw Error(fmt::format("cannot write {}: {}", m_path.string(), errnoText(errno)));
}

void Recorder::add(const TrafficSample& sample)
{
    Json line{{"end_s", toMillionths(sample.end.count())}, {"length_s", toMillionths(sample.length.count())}};
    TrafficSample state = sample;
    state.end = state.length = {};
    Json rates = Json::array();
    for (DeviceTraffic& traffic : state.traffic) {
        for (const std::optional<Rate> rate : {std::exchange(traffic.sent, {}), std::exchange(traffic.received, {})})
            rates.push_back(rate ? Json(toMillionths(rate->gbPerSecond())) : Json());
    }
    if (state != m_state) {
        Json& written = line["state"] = toJson(state);
        written.erase("end_s");
        written.erase("length_s");
        m_state = std::move(state);
    }
    line["gb_per_s"] = std::move(rates);
    write(dumpJson(line));
}

void Recorder::finish(const std::string& failure)
{
    write(dumpJson({{"ended", failure}}));
}

Recording::Recording(Blocks blocks, std::string name) : m_blocks(std::move(blocks)), m_name(std::move(name))
{
    const std::optional<Line> first = readLine();
    if (!first || !startsAsRecording(first->text))
        throw Error(fmt::format("{} is not a recording of 'lanemap watch -o'", m_name));
    try {
        const Json header = parseJson(withoutMark(first->text));
        if (memberOf(header, "version") != recordingVersion)
            throw Error("it was recorded by a newer Lanemap");
        m_snapshot = fromJson<Snapshot>(memberOf(header, "snapshot"));
    } catch (const Error& error) {
        throw Error(fmt::format("{}:{}: {}", m_name, m_line,
                                first->whole ? error.what() : "the recording is cut off before its first sample"));
    }
}

std::optional<Recording::Line> Recording::readLine()
{
    Line line;
    while (true) {
        if (m_block.empty())
            m_block = m_blocks();
        if (m_block.empty())
            break;
        const std::size_t end = m_block.find('\n');
        line.text += m_block.substr(0, end);
        m_block.remove_prefix(end == std::string_view::npos ? m_block.size() : end + 1);
        if (line.text.size() > inputLimit.count)
            throw Error(fmt::format("{}:{}: the line is longer than {}", m_name, m_line + 1, toString(inputLimit)));
        if (end == std::string_view::npos)
            continue;
        m_line = std::min(m_line + 1, wholeNumberLimit - 2);
        if (!withoutMark(line.text).empty() && !isShellPrompt(line.text, m_line == 1))
            return Line{std::move(line.text), true};
        line.text.clear();
    }
    ++m_line;
    return trim(line.text).empty() || isShellPrompt(line.text, false) ? std::nullopt : std::optional(std::move(line));
}

std::optional<TrafficSample> Recording::readSample(const Line& line, std::string& failure)
{
    Json json = parseJson(line.text);
    if (json.contains("ended")) {
        failure = json["ended"].is_string() ? printable(json["ended"].get<std::string>()) : "";
        if (readLine())
            throw Error("more follows the recording's end; give each recording as a file of its own");
        return std::nullopt;
    }
    const Seconds end(figureIn(memberOf(json, "end_s"), "\"end_s\""));
    const Seconds length(figureIn(memberOf(json, "length_s"), "\"length_s\""));
    if (length == Seconds() || end <= m_state.end)
        throw Error("the time does not advance");
    if (m_state.end > Seconds() && end - length - m_state.end > length / 2 && !m_openEnd)
        m_openEnd = {NoticeKind::Unread,
                     fmt::format("{} lacks {} before line {}", m_name, lengthText(end - length - m_state.end), m_line),
                     {"", m_name}};
    if (json.contains("state") && json["state"].is_object()) {
        json["state"].update(Json{{"end_s", 0}, {"length_s", 0}});
        m_state = fromJson<TrafficSample>(json["state"]);
    }
    m_state.end = end;
    m_state.length = length;
    fillRates(m_state, memberOf(json, "gb_per_s"));
    return m_state;
}

std::optional<TrafficSample> Recording::next(const std::stop_token& stop)
{
    if (m_ended || stop.stop_requested())
        return std::nullopt;
    m_ended = true;
    const std::optional<Line> line = readLine();
    const Source source{std::string(recordingReader), m_name};
    if (!line) {
        if (!m_openEnd)
            m_openEnd
                = {NoticeKind::Assumed, m_name + " has no closing line: the watch was killed, or still runs", source};
        return std::nullopt;
    }
    std::string failure;
    std::optional<TrafficSample> sample;
    try {
        sample = readSample(*line, failure);
    } catch (const Stopped&) {
        throw;
    } catch (const Error& error) {
        if (line->whole)
            throw Error(fmt::format("{}:{}: {}", m_name, m_line, error.what()));
        m_openEnd = {NoticeKind::Unread, fmt::format("{} is cut off within line {}", m_name, m_line), {"", m_name}};
    }
    if (!failure.empty())
        throw Error(failure);
    m_ended = !sample;
    return sample;
}

bool startsAsRecording(std::string_view head)
{
    const std::size_t end = head.substr(0, 256).find('\n');
    if (end != std::string_view::npos && isShellPrompt(head.substr(0, end), true))
        head.remove_prefix(end + 1);
    const std::string_view start = withoutMark(head.substr(0, 128));
    return start.starts_with('{') && contains(start, fmt::format("\"{}\"", recordingFormat));
}

Snapshot sumUp(Recording& recording, const std::stop_token& stop)
{
    Snapshot snapshot = recording.snapshot();
    Watcher watcher(snapshot.machine);
    try {
        while (const auto sample = recording.next(stop))
            watcher.add(*sample);
    } catch (const Stopped&) {
        throw;
    } catch (const Error& error) {
        snapshot.notices.push_back(brokenWatchNotice(error.what()));
    }
    throwIfStopped(stop);
    if (recording.openEnd())
        snapshot.notices.push_back(*recording.openEnd());
    snapshot.watched = watcher.summary();
    return snapshot;
}

} // namespace lanemap
