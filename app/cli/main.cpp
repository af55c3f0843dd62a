// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/command.h"
#include "cli/terminal.h"
#include "model/text.h"

#include <csignal>

#include <fcntl.h>
#include <unistd.h>

namespace {

/// A daemon may start this with a standard stream closed, whose number the next file opened would take.
void fillClosedStreams()
{
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
}

} // namespace

int main(int argc, char** argv)
{
    using namespace lanemap::cli;
    fillClosedStreams();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    try {
        std::vector<std::unique_ptr<Command>> commands;
        for (const auto make : {makeCheckCommand, makeShowCommand, makeTestCommand, makeWatchCommand, makeExportCommand,
                                makePathCommand, makeAdviseCommand, makeDiffCommand, makeFleetCommand,
                                makeCollectCommand, makeExamplesCommand, makeGuiCommand, makeProbeCommand})
            commands.push_back(make());
        const int status = runCommandLine(commands, {argv + 1, argv + argc});
        // What was cut short must not pass for a success.
        return status == 0 && interrupted() ? static_cast<int>(lanemap::Verdict::Unknown) : status;
    } catch (const std::exception& error) {
        printError("lanemap: " + lanemap::printable(error.what()) + '\n');
        return static_cast<int>(lanemap::Verdict::Unknown);
    }
}
