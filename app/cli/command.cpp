// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/command.h"

#include "cli/terminal.h"
#include "model/error.h"
#include "model/resources.h"
#include "model/text.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fmt/format.h>

namespace lanemap::cli {
namespace {

constexpr const char* sourcesHelp
    = "A SOURCE is a file in any known format, - for standard input, a folder holding sys/,\n"
      "example:NAME, ssh://HOST, slurm://NODE, k8s://NODE or local, the default. Several are merged.\n"
      "fabric:// is the InfiniBand fabric that this machine is on, and fabric://HOST that of an ssh host.\n";
constexpr const char* statusHelp
    = "check, test, watch, diff and fleet exit with 0 ok, 1 warning, 2 fault or 3 unknown.\n";

std::string footerOf(const Command::Help& help, const CLI::App& parser)
{
    std::string footer = parser.get_option_no_throw("SOURCE") ? std::string(sourcesHelp) + '\n' : "";
    footer += "Examples:";
    for (const std::string_view line : split(help.examples, '\n'))
        footer += fmt::format("\n  {}", line);
    return footer;
}

} // namespace

void Arguments::operand(const char* name, std::string& value, const char* help)
{
    m_command.add_option(name, value, help)->required()->type_name("");
}

void Arguments::operands(const char* name, std::vector<std::string>& values, const char* help)
{
    m_command.add_option(name, values, help)->type_name("");
}

void Arguments::flag(const char* name, bool& value, const char* help)
{
    m_command.add_flag(name, value, std::string(help))->group(m_group);
}

void Arguments::option(const char* name, const std::string& placeholder, const Parser& parse, const char* help)
{
    const auto parseNamingTheOption = [parse, shown = std::string(split(name, ',').back())](const std::string& value) {
        try {
            parse(value);
        } catch (const Error& error) {
            throw Error(fmt::format("{}: {}", shown, error.what()));
        }
    };
    m_command.add_option(name)
        ->description(help)
        ->each(parseNamingTheOption)
        ->take_all()
        ->option_text(placeholder)
        ->group(m_group);
}

void Arguments::option(const char* name, const char* placeholder, std::string& value, const char* help)
{
    option(name, placeholder, [&value](const std::string& text) { value = text; }, help);
}

void Arguments::list(const char* name, const char* placeholder, std::vector<std::string>& values, const char* help)
{
    const auto parse = [&values](const std::string& text) {
        for (const std::string_view item : split(text, ','))
            values.emplace_back(trim(item));
    };
    option(name, placeholder, parse, help);
}

void Arguments::choice(const char* name, const std::vector<std::string>& choices, std::string& value, const char* help)
{
    const auto parse = [choices, &value](const std::string& text) {
        value = toLower(text);
        if (std::ranges::find(choices, value) == choices.end())
            throw Error(fmt::format("'{}' is not {}", text, joinProse(choices, "or")));
    };
    option(name, join(choices, "|"), parse, help);
}

void Arguments::number(const char* name, int least, int most, std::optional<int>& value, const char* help)
{
    const auto parse = [least, most, &value](const std::string& text) {
        value = parseInt(text);
        if (!value || value < least || value > most)
            throw Error(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
    };
    option(name, "N", parse, help);
}

void Arguments::exclusive(const char* first, const char* second)
{
    m_command.get_option(first)->excludes(m_command.get_option(second));
}

int runCommandLine(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> words)
{
    CLI::App program("Draws how a GPU server is wired, measures its links, and says which is slow and why.", "lanemap");
    program.set_version_flag("--version", fmt::format("lanemap {}", programVersion()));
    program.require_subcommand(0, 1);
    program.get_formatter()->label("SUBCOMMAND", "COMMAND");
    std::vector<std::string> names;
    for (const auto& command : commands) {
        const Command::Help help = command->help();
        CLI::App* parser = program.add_subcommand(help.name, help.summary)->group("Commands");
        Arguments arguments(*parser);
        command->declare(arguments);
        parser->footer(footerOf(help, *parser));
        names.emplace_back(help.name);
    }
    program.footer(fmt::format("{}{}\nStart with 'lanemap check'. 'lanemap COMMAND --help' has examples.", sourcesHelp,
                               statusHelp));

    if (!words.empty() && words.front() == "help") {
        words.erase(words.begin());
        words.emplace_back("--help");
    }
    if (!words.empty() && !words.front().starts_with('-') && std::ranges::find(names, words.front()) == names.end())
        throw Error(fmt::format("there is no command '{}'; there are {}", words.front(), joinProse(names)));
    try {
        program.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
        std::ostringstream text;
        program.exit(request, text, text);
        print(text.str());
        return 0;
    } catch (const CLI::ParseError& error) {
        throw Error(fmt::format("{} (see --help)", error.what()));
    }
    for (const auto& command : commands) {
        if (program.got_subcommand(command->help().name))
            return command->run();
    }
    printError(program.help());
    return 3;
}

} // namespace lanemap::cli
