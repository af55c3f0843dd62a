// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/scheduler.h"
#include "report/text/text_report.h"

namespace lanemap::cli {

/// To standard output. A reader that has gone away is no error; a full disk throws Error.
void print(std::string_view text);
void printError(std::string_view text);
/// Whether nobody reads standard output any more.
bool outputIsClosed();

/// Colour and width to suit standard output.
TextStyle terminalStyle();
/// Asks on the terminal. False where there is none.
bool confirm(const std::string& question);

/// From now on a first Ctrl+C, SIGTERM or hang-up only sets interrupted(). A second ends the program.
void catchInterrupts();
bool interrupted();
/// For a command whose usual end is an interrupt: a second ends the program only if it comes some time later.
void expectInterrupt();
/// Lets such a command exit with 0.
void forgetInterrupt();

/// One line of progress on standard error, if that is a terminal. It is wiped at the end.
class ProgressLine {
public:
    ~ProgressLine();
    void show(const Progress& progress);

private:
    bool m_shown = false;
};

/// Standard output as a screen that is drawn anew. What the terminal showed before comes back at the end, and while
/// the program is suspended. There may be only one at a time.
class FullScreen {
public:
    struct Size {
        std::size_t columns = 80;
        std::size_t lines = 24;
    };

    static bool isPossible();
    static Size size();
    static void draw(std::string_view text);

    FullScreen();
    FullScreen(const FullScreen&) = delete;
    FullScreen& operator=(const FullScreen&) = delete;
    ~FullScreen();
};

} // namespace lanemap::cli
