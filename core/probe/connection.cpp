// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/connection.h"

#include "model/resources.h"
#include "probe/protocol.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstring>

namespace lanemap {
namespace {

using Outcome = ChildProcess::Outcome;

constexpr Seconds timeToCancel{2};
constexpr Seconds timeToExit{5};
constexpr Seconds timeToLogIn{300};
constexpr Seconds longestWait{900};
constexpr std::size_t longestGreeting = 1024;
constexpr int shellNotFound = 127;
constexpr int shellCannotRun = 126;
constexpr int sshFailed = 255;

std::string withComplaint(std::string message, const ChildProcess& child)
{
    const std::string complaint = child.lastComplaint();
    return complaint.empty() ? message : fmt::format("{}: {}", message, complaint);
}

std::string textField(const Json& object, const char* name)
{
    const auto found = object.find(name);
    return found != object.end() && found->is_string() ? printable(found->get<std::string>()) : "";
}

} // namespace

ProbeConnection::ProbeConnection(ProbeTarget target, const LaunchOptions& options, const std::stop_token& stop)
    : m_target(std::move(target)),
      m_child(probeCommand(m_target, options),
              m_target.remote() ? ChildProcess::Terminal::Shared : ChildProcess::Terminal::Detached)
{
    const bool mayPrompt = m_target.transport == ProbeTarget::Transport::Ssh && options.interactive;
    // A node that is only taken or switched off must not be called hung.
    const Seconds connecting = m_target.remote() ? 2 * timeToConnect : Seconds();
    awaitGreeting(mayPrompt ? timeToLogIn : connecting + options.stepTimeout, stop);
}

ProbeConnection::~ProbeConnection()
{
    close();
}

std::optional<pid_t> ProbeConnection::close()
{
    m_child.closeInput();
    const bool ended = m_child.wait(deadlineIn(m_timeout > Seconds() ? timeToExit : Seconds())) || m_child.kill();
    m_timeout = {};
    return ended ? std::nullopt : std::optional(m_child.pid());
}

void ProbeConnection::awaitGreeting(Seconds timeout, const std::stop_token& stop)
{
    m_timeout = timeout;
    const Deadline deadline = deadlineIn(timeout);
    const std::string start = fmt::format("{{\"{}\"", probeGreetingKey);
    std::string line;
    // A login banner or a shell's start-up file may print first, and without ending its line.
    while (!contains(line, start)) {
        const Outcome outcome = deadlineIn({}) > deadline ? Outcome::TimedOut : m_child.readLine(line, deadline, stop);
        if (outcome == Outcome::Closed && !stop.stop_requested())
            explainSilence();
        if (outcome != Outcome::Done)
            lose(stop.stop_requested() ? Outcome::Stopped : outcome);
    }
    const Json greeting = Json::parse(line.substr(line.find(start), longestGreeting), nullptr, false);
    if (!greeting.contains(probeGreetingKey))
        throw notAProbe();
    if (greeting.at(probeGreetingKey) != probeProtocolVersion) {
        throw MissingRemoteProgram(fmt::format("the lanemap on {} is version {}, which cannot work with this one, {}",
                                               m_target.label(), textField(greeting, "version"), programVersion()));
    }
}

void ProbeConnection::explainSilence()
{
    m_child.wait(deadlineIn(timeToExit));
    const int status = m_child.exitStatus().value_or(sshFailed);
    if (!m_target.remote())
        throw Error(withComplaint(fmt::format("the probe ended at once, with status {}", status), m_child));
    if (status == shellNotFound && m_child.lastComplaint().find("shared librar") == std::string::npos)
        throw MissingRemoteProgram(fmt::format("{} has no lanemap", m_target.host));
    if (status == shellNotFound || status == shellCannotRun)
        throw MissingRemoteProgram(
            withComplaint(fmt::format("the lanemap on {} does not start", m_target.host), m_child));
    if (status == sshFailed || m_target.transport != ProbeTarget::Transport::Ssh)
        throw Error(withComplaint("cannot reach " + m_target.host, m_child));
    throw notAProbe();
}

MissingRemoteProgram ProbeConnection::notAProbe() const
{
    return MissingRemoteProgram(
        withComplaint(fmt::format("the lanemap on {} did not answer as a probe", m_target.label()), m_child));
}

void ProbeConnection::lose(Outcome outcome)
{
    using Cause = ProbeLost::Cause;
    if (outcome == Outcome::Closed)
        m_child.wait(deadlineIn(timeToExit));
    const int status = m_child.exitStatus().value_or(128 + SIGKILL);
    const auto survivor = m_child.kill() ? std::nullopt : std::optional(m_child.pid());
    const Seconds timeout = std::exchange(m_timeout, {});
    if (outcome == Outcome::Stopped)
        throw ProbeLost(Cause::Cancelled, "was cancelled", survivor);
    if (outcome == Outcome::TimedOut)
        throw ProbeLost(Cause::TimedOut, fmt::format("gave no answer within {:g} s", timeout.count()), survivor);

    // Only a signal that a program brings on itself is a crash. Others come from a person, Slurm or lack of memory.
    const int signal = status - 128;
    const bool crashed
        = signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
    if (crashed)
        throw ProbeLost(Cause::Crashed, withComplaint(fmt::format("crashed ({})", strsignal(signal)), m_child),
                        survivor);
    if (m_target.remote())
        throw ProbeLost(Cause::Disconnected, withComplaint("lost its connection", m_child), survivor);
    if (signal > 0)
        throw ProbeLost(Cause::Disconnected, fmt::format("was ended from outside ({})", strsignal(signal)), survivor);
    throw ProbeLost(Cause::Crashed, withComplaint(fmt::format("ended with status {}", status), m_child), survivor);
}

Json ProbeConnection::ask(Json request, Seconds timeout, const std::stop_token& stop)
{
    m_timeout = timeout;
    request["id"] = ++m_lastId;
    request["timeout"] = timeout.count();
    if (const Outcome outcome = m_child.write(dumpJson(request) + '\n', deadlineIn(timeout), stop);
        outcome != Outcome::Done)
        lose(stop.stop_requested() ? Outcome::Stopped : outcome);
    return receive(stop);
}

Json ProbeConnection::receive(const std::stop_token& stop)
{
    const Deadline latest = deadlineIn(m_timeout + longestWait);
    Deadline deadline = deadlineIn(m_timeout);
    bool cancelled = false;
    for (std::string line;;) {
        const Outcome outcome = m_child.readLine(line, deadline, cancelled ? std::stop_token() : stop);
        if (outcome == Outcome::Stopped) {
            cancelled = true;
            deadline = deadlineIn(timeToCancel);
            m_child.write(dumpJson({{"id", m_lastId}, {"do", "cancel"}}) + '\n', deadline);
            continue;
        }
        if (outcome != Outcome::Done)
            lose(stop.stop_requested() ? Outcome::Stopped : outcome);

        Json answer = line.starts_with('{') ? understand(m_target, [&] { return parseJson(line); }) : Json::object();
        const bool current = answer.contains("id") && answer.at("id") == m_lastId;
        if (current && answer.contains("error"))
            throw Error(textField(answer, "error"));
        if (current && !answer.contains("waiting"))
            return answer;
        if (current && !cancelled) {
            deadline = std::min(latest, deadlineIn(m_timeout));
            if (waiting)
                waiting(textField(answer, "waiting"));
        }
        if (deadlineIn({}) > deadline)
            lose(cancelled ? Outcome::Stopped : Outcome::TimedOut);
    }
}

} // namespace lanemap
