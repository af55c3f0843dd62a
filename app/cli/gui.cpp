// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/command.h"
#include "model/files.h"
#include "probe/target.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include <unistd.h>

namespace lanemap::cli {
namespace {

class GuiCommand final : public Command {
public:
    Help help() const override
    {
        return {"gui", "Open the window",
                "lanemap gui\n"
                "lanemap gui example:half-bandwidth --check\n"
                "lanemap gui ssh://gpu7"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.operands("SOURCE", m_sources, "The machine; with none, the start page opens");
        arguments.flag("--check", m_check, "Check it at once");
        arguments.flag("--watch", m_watch, "Watch its traffic at once");
    }

    int run() override
    {
        std::vector<std::string> words{windowProgram()};
        if (!environmentValue("DISPLAY") && !environmentValue("WAYLAND_DISPLAY")
            && !environmentValue("QT_QPA_PLATFORM"))
            throw Error("there is no display here: run 'lanemap gui ssh://HOST' on your desktop, or 'lanemap check -o "
                        "report.html'");
        if (m_check)
            words.emplace_back("--check");
        if (m_watch)
            words.emplace_back("--watch");
        words.emplace_back("--");
        words.insert(words.end(), m_sources.begin(), m_sources.end());
        std::vector<char*> arguments(words.size() + 1);
        std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
        execv(arguments.front(), arguments.data());
        throw Error("cannot start " + words.front() + ": " + errnoText(errno));
    }

private:
    std::vector<std::string> m_sources;
    bool m_check = false;
    bool m_watch = false;
};

} // namespace

std::unique_ptr<Command> makeGuiCommand()
{
    return std::make_unique<GuiCommand>();
}

} // namespace lanemap::cli
