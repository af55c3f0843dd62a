// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/child_process.h"

#include "model/error.h"
#include "model/text.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace lanemap {
namespace {

constexpr int stopCheckMilliseconds = 20;
constexpr std::size_t errorTailLength = 4096;
/// Freeing several GPUs' contexts and pinned memory takes a killed process some seconds.
constexpr Seconds timeToDie{8};

struct SocketPair {
    FileDescriptor ours;
    FileDescriptor theirs;
};

/// Sockets, unlike pipes, can be written to without risking SIGPIPE.
SocketPair openSocketPair()
{
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot start a process: " + errnoText(errno));
    return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

void appendAvailable(FileDescriptor& stream, std::string& text)
{
    std::array<char, 65536> block{};
    const ssize_t count = recv(stream.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count > 0)
        text.append(block.data(), static_cast<std::size_t>(count));
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        stream.close();
}

/// Runs between fork() and exec(), where only system calls are safe.
[[noreturn]] void becomeProgram(char* const* arguments, const std::array<int, 3>& streams, bool detach, int report)
{
    if (detach)
        setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    signal(SIGPIPE, SIG_DFL);
    // Moved clear of 0 to 2 first, which the parent may have been started without.
    std::array<int, 3> moved{};
    for (std::size_t number = 0; number < streams.size(); ++number)
        moved[number] = fcntl(streams[number], F_DUPFD_CLOEXEC, 3);
    for (std::size_t number = 0; number < streams.size(); ++number)
        dup2(moved[number], static_cast<int>(number));
    execvp(arguments[0], arguments);
    const int error = errno;
    send(report, &error, sizeof error, MSG_NOSIGNAL);
    _exit(127);
}

} // namespace

Deadline deadlineIn(Seconds wait)
{
    constexpr Seconds year{365.0 * 24 * 3600};
    return std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(std::min(wait, year));
}

ChildProcess::ChildProcess(const std::vector<std::string>& command, Terminal terminal) : m_terminal(terminal)
{
    SocketPair input = openSocketPair();
    SocketPair output = openSocketPair();
    SocketPair errors = openSocketPair();
    SocketPair report = openSocketPair();
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command)
        arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    m_pid = fork();
    if (m_pid < 0)
        throw Error(fmt::format("cannot start {}: {}", command.front(), errnoText(errno)));
    if (m_pid == 0) {
        becomeProgram(arguments.data(), {input.theirs.get(), output.theirs.get(), errors.theirs.get()},
                      terminal == Terminal::Detached, report.theirs.get());
    }
    report.theirs.close();
    int error = 0;
    if (TEMP_FAILURE_RETRY(read(report.ours.get(), &error, sizeof error)) > 0) {
        waitpid(m_pid, nullptr, 0);
        throw Error(fmt::format("cannot start {}: {}", command.front(), errnoText(error)));
    }
    m_input = std::move(input.ours);
    m_output = std::move(output.ours);
    m_errors = std::move(errors.ours);
}

ChildProcess::Outcome ChildProcess::pump(bool writing, Deadline deadline, const std::stop_token& stop)
{
    if (stop.stop_requested())
        return Outcome::Stopped;
    std::array<pollfd, 3> streams{
        {{m_output.get(), POLLIN, 0}, {m_errors.get(), POLLIN, 0}, {writing ? m_input.get() : -1, POLLOUT, 0}}};
    poll(streams.data(), streams.size(), stopCheckMilliseconds);
    if (streams[0].revents != 0)
        appendAvailable(m_output, m_unread);
    if (streams[1].revents != 0)
        appendAvailable(m_errors, m_errorTail);
    m_errorTail.erase(0, m_errorTail.size() - std::min(m_errorTail.size(), errorTailLength));
    // An answer that is already here counts, even if this process was suspended past the deadline.
    const bool late = streams[0].revents == 0 && std::chrono::steady_clock::now() > deadline;
    return late ? Outcome::TimedOut : Outcome::Done;
}

ChildProcess::Outcome ChildProcess::write(std::string_view text, Deadline deadline, const std::stop_token& stop)
{
    while (true) {
        const ssize_t count = send(m_input.get(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return Outcome::Closed;
        text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        if (text.empty())
            return Outcome::Done;
        if (m_unread.size() > inputLimit.count)
            return Outcome::Closed;
        if (const Outcome outcome = pump(true, deadline, stop); outcome != Outcome::Done)
            return outcome;
    }
}

ChildProcess::Outcome ChildProcess::readLine(std::string& line, Deadline deadline, const std::stop_token& stop)
{
    for (std::size_t searched = 0;;) {
        if (const std::size_t end = m_unread.find('\n', searched); end != std::string::npos) {
            line = m_unread.substr(0, end);
            m_unread.erase(0, end + 1);
            return Outcome::Done;
        }
        searched = m_unread.size();
        if (searched > inputLimit.count)
            throw Error("a line of its answer is longer than " + toString(inputLimit));
        if (!m_output)
            return Outcome::Closed;
        if (const Outcome outcome = pump(false, deadline, stop); outcome != Outcome::Done)
            return outcome;
    }
}

bool ChildProcess::wait(Deadline deadline)
{
    while (!m_exitStatus) {
        int status = 0;
        const pid_t ended = waitpid(m_pid, &status, WNOHANG);
        if (ended == m_pid || (ended < 0 && errno == ECHILD))
            m_exitStatus = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        else if (std::chrono::steady_clock::now() > deadline)
            return false;
        else
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        if (m_errors)
            appendAvailable(m_errors, m_errorTail);
        m_errorTail.erase(0, m_errorTail.size() - std::min(m_errorTail.size(), errorTailLength));
    }
    return true;
}

bool ChildProcess::kill()
{
    if (m_exitStatus || m_abandoned)
        return wait(deadlineIn({}));
    closeInput();
    if (m_terminal == Terminal::Shared) {
        // Given the chance, ssh restores the terminal and srun gives its allocation back.
        ::kill(m_pid, SIGTERM);
        if (wait(deadlineIn(Seconds(2))))
            return true;
    }
    ::kill(m_terminal == Terminal::Detached ? -m_pid : m_pid, SIGKILL);
    m_abandoned = !wait(deadlineIn(timeToDie));
    return !m_abandoned;
}

std::string ChildProcess::lastComplaint() const
{
    const std::string_view text = trim(m_errorTail);
    return printable(trim(text.substr(text.find_last_of('\n') + 1)).substr(0, 300));
}

std::vector<std::string> outputOf(const std::vector<std::string>& command, std::string_view input, Seconds limit,
                                  const std::stop_token& stop)
{
    const Deadline deadline = deadlineIn(limit);
    ChildProcess child(command, ChildProcess::Terminal::Shared);
    child.write(input, deadline, stop);
    child.closeInput();
    std::vector<std::string> lines;
    for (std::string line;
         child.readLine(line, deadline, stop) == ChildProcess::Outcome::Done && deadlineIn({}) < deadline;)
        lines.push_back(line);
    if (stop.stop_requested())
        throw Error(command.front() + " was cancelled");
    if (!child.wait(deadline))
        throw Error(fmt::format("{} did not finish within {:g} s", command.front(), limit.count()));
    if (child.exitStatus() != 0)
        throw Error(fmt::format("{} failed: {}", command.front(), child.lastComplaint()));
    return lines;
}

} // namespace lanemap
