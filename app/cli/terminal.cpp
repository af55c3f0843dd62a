// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/terminal.h"

#include "model/error.h"
#include "model/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

#include <chrono>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace lanemap::cli {
namespace {

constexpr std::string_view wipeLine = "\r\033[K";

// The alternate screen, with no cursor and no wrapping.
constexpr std::string_view enterScreen = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view leaveScreen = "\033[?7h\033[?25h\033[?1049l";

std::atomic<bool> interruptCaught = false;
std::atomic<bool> screenEntered = false;
std::atomic<std::chrono::steady_clock::time_point> firstInterrupt;

void leaveScreenForSignal(int signal)
{
    const int error = errno;
    if (screenEntered)
        writeAll(STDOUT_FILENO, leaveScreen);
    if (signal == SIGTSTP) {
        raise(SIGSTOP);
        writeAll(STDOUT_FILENO, enterScreen);
    } else {
        std::signal(signal, SIG_DFL);
        raise(signal);
    }
    errno = error;
}

/// timeout(1) sends its signal twice, to the process and to its group.
void noteInterruptPatiently(int signal)
{
    const auto now = std::chrono::steady_clock::now();
    std::chrono::steady_clock::time_point first;
    interruptCaught = true;
    if (!firstInterrupt.compare_exchange_strong(first, now) && now - first > std::chrono::milliseconds(500))
        leaveScreenForSignal(signal);
}

void handleInterrupts(void (*handler)(int), int flags)
{
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        // nohup has a hang-up ignored.
        struct sigaction before{};
        sigaction(signal, nullptr, &before);
        if (signal != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(signal, &action, nullptr);
    }
}

bool isCapableTerminal(int stream)
{
    return isatty(stream) != 0 && environmentValue("TERM").value_or("dumb") != "dumb";
}

std::optional<std::size_t> columnsOf(int stream)
{
    winsize size{};
    return ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? std::optional<std::size_t>(size.ws_col)
                                                                    : std::nullopt;
}

} // namespace

void print(std::string_view text)
{
    if (!writeAll(STDOUT_FILENO, text) && errno != EPIPE)
        throw Error("cannot write to standard output: " + errnoText(errno));
}

void printError(std::string_view text)
{
    writeAll(STDERR_FILENO, text);
}

bool outputIsClosed()
{
    pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
    return poll(&output, 1, 0) > 0;
}

TextStyle terminalStyle()
{
    TextStyle style;
    style.colour = isCapableTerminal(STDOUT_FILENO) && environmentValue("NO_COLOR").value_or("").empty();
    style.width = std::clamp<std::size_t>(columnsOf(STDOUT_FILENO).value_or(style.width), 60, 120);
    return style;
}

bool confirm(const std::string& question)
{
    if (isatty(STDERR_FILENO) == 0)
        return false;
    const FileDescriptor terminal(open("/dev/tty", O_RDWR | O_CLOEXEC));
    std::array<char, 64> answer{};
    return terminal && writeAll(terminal.get(), printable(question) + " [y/N] ")
        && read(terminal.get(), answer.data(), answer.size()) > 0 && (answer[0] == 'y' || answer[0] == 'Y');
}

void catchInterrupts()
{
    handleInterrupts([](int) { interruptCaught = true; }, static_cast<int>(SA_RESETHAND));
}

void expectInterrupt()
{
    handleInterrupts(noteInterruptPatiently, 0);
}

bool interrupted()
{
    return interruptCaught;
}

void forgetInterrupt()
{
    interruptCaught = false;
}

ProgressLine::~ProgressLine()
{
    if (m_shown)
        printError(wipeLine);
}

void ProgressLine::show(const Progress& progress)
{
    if (!isCapableTerminal(STDERR_FILENO))
        return;
    const bool slow = progress.timeLeft > Seconds(2);
    std::string line
        = fmt::format("[{}/{}{}] {}", progress.done, progress.total,
                      slow ? fmt::format(", {:.0f} s left", progress.timeLeft->count()) : "", progress.current);
    line.resize(std::min(line.size(), columnsOf(STDERR_FILENO).value_or(80) - 1));
    printError(std::string(wipeLine) + printable(line));
    m_shown = true;
}

bool FullScreen::isPossible()
{
    return isCapableTerminal(STDOUT_FILENO);
}

FullScreen::Size FullScreen::size()
{
    winsize window{};
    const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 && window.ws_row > 0;
    return known ? Size{window.ws_col, window.ws_row} : Size();
}

/// Each line is drawn over the old one, since clearing the screen first would flicker.
void FullScreen::draw(std::string_view text)
{
    std::string drawing = "\033[H";
    std::vector<std::string_view> lines = split(text, '\n');
    lines.resize(std::min(lines.size(), size().lines));
    for (const std::string_view& line : lines)
        drawing += fmt::format("{}\033[K{}", &line == &lines.front() ? "" : "\r\n", line);
    writeAll(STDOUT_FILENO, drawing + (lines.back().empty() ? "\033[J" : ""));
}

FullScreen::FullScreen()
{
    std::signal(SIGTSTP, leaveScreenForSignal);
    std::signal(SIGQUIT, leaveScreenForSignal);
    screenEntered = true;
    writeAll(STDOUT_FILENO, enterScreen);
}

FullScreen::~FullScreen()
{
    screenEntered = false;
    writeAll(STDOUT_FILENO, leaveScreen);
    std::signal(SIGTSTP, SIG_DFL);
    std::signal(SIGQUIT, SIG_DFL);
}

} // namespace lanemap::cli
