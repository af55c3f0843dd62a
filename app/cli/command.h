// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/enum_names.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace lanemap::cli {

/// Declares one command's arguments. Each is bound to a variable that must outlive the parsing.
/// It keeps CLI11, which is slow to compile, in one file.
class Arguments {
public:
    using Parser = std::function<void(const std::string&)>;

    explicit Arguments(CLI::App& command) : m_command(command) {}

    /// The heading in --help of the options that follow.
    void group(std::string heading) { m_group = std::move(heading); }
    void operand(const char* name, std::string& value, const char* help);
    void operands(const char* name, std::vector<std::string>& values, const char* help);
    void flag(const char* name, bool& value, const char* help);
    /// `parse` is called for each use of the option. An Error that it throws is reported under the option's name.
    void option(const char* name, const std::string& placeholder, const Parser& parse, const char* help);
    void option(const char* name, const char* placeholder, std::string& value, const char* help);
    /// Takes a comma-separated list, and may be repeated.
    void list(const char* name, const char* placeholder, std::vector<std::string>& values, const char* help);
    void choice(const char* name, const std::vector<std::string>& choices, std::string& value, const char* help);
    void number(const char* name, int least, int most, std::optional<int>& value, const char* help);
    void exclusive(const char* first, const char* second);

private:
    CLI::App& m_command;
    std::string m_group = "Options";
};

class Command {
public:
    struct Help {
        const char* name;
        const char* summary;
        const char* examples; ///< one a line
    };

    virtual ~Command() = default;
    virtual Help help() const = 0;
    virtual void declare(Arguments& arguments) = 0;
    /// Returns the exit status. Throws Error.
    virtual int run() = 0;
};

std::unique_ptr<Command> makeCheckCommand();
std::unique_ptr<Command> makeShowCommand();
std::unique_ptr<Command> makeTestCommand();
std::unique_ptr<Command> makeWatchCommand();
std::unique_ptr<Command> makeExportCommand();
std::unique_ptr<Command> makePathCommand();
std::unique_ptr<Command> makeAdviseCommand();
std::unique_ptr<Command> makeDiffCommand();
std::unique_ptr<Command> makeFleetCommand();
std::unique_ptr<Command> makeCollectCommand();
std::unique_ptr<Command> makeExamplesCommand();
std::unique_ptr<Command> makeGuiCommand();
std::unique_ptr<Command> makeProbeCommand();

/// Parses the command line and runs the command that it names. Returns the exit status. Throws Error.
int runCommandLine(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> words);

} // namespace lanemap::cli
