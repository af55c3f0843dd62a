// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/command.h"
#include "cli/terminal.h"
#include "model/error.h"
#include "model/files.h"
#include "model/resources.h"

#include <cerrno>
#include <csignal>
#include <string>

#include <unistd.h>

namespace lanemap::cli {
namespace {

class CollectCommand final : public Command {
public:
    Help help() const override
    {
        return {"collect", "Save a machine's wiring and kernel log as one archive, or print a script that does",
                "lanemap collect --script > collect.sh\n"
                "lanemap collect"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.flag("--script", m_print, "Print a POSIX shell script, for a machine that has no lanemap");
        arguments.option("--into", "FOLDER", m_folder, "Where the archive goes; here by default");
        arguments.exclusive("--script", "--into");
    }

    int run() override
    {
        const std::string script(embeddedResources().at("collect.sh"));
        if (m_print) {
            print(script);
            return 0;
        }
        std::signal(SIGPIPE, SIG_DFL);
        execl("/bin/sh", "sh", "-c", script.c_str(), "lanemap", m_folder.c_str(), nullptr);
        throw Error("cannot start /bin/sh: " + errnoText(errno));
    }

private:
    std::string m_folder = ".";
    bool m_print = false;
};

} // namespace

std::unique_ptr<Command> makeCollectCommand()
{
    return std::make_unique<CollectCommand>();
}

} // namespace lanemap::cli
