// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/commands.h"

#include "import/fields.h"
#include "model/text.h"

#include <algorithm>
#include <array>
#include <map>

namespace lanemap {
namespace {

constexpr std::size_t longestPrompt = 240;
constexpr std::size_t longestCommand = 16384;
constexpr std::array<std::string_view, 3> visibilityVariables{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                                              "CUDA_VISIBLE_DEVICES"};

std::string_view unquoted(std::string_view word)
{
    const std::size_t first = word.find_first_not_of("\"'");
    const std::size_t last = word.find_last_not_of("\"';");
    return last == std::string_view::npos || last < first ? std::string_view() : word.substr(first, last - first + 1);
}

std::string_view programName(std::string_view word)
{
    word = unquoted(word);
    word.remove_prefix(word.find_last_of("/\\") + 1);
    return word.ends_with(".exe") ? word.substr(0, word.size() - 4) : word;
}

bool isKnownTool(std::string_view name)
{
    constexpr auto tools = std::to_array<std::string_view>({"nvidia-smi",
                                                            "rocm-smi",
                                                            "amd-smi",
                                                            "lspci",
                                                            "lstopo",
                                                            "ibstat",
                                                            "ibnetdiscover",
                                                            "iblinkinfo",
                                                            "ibqueryerrors",
                                                            "perfquery",
                                                            "ibv_devinfo",
                                                            "nvbandwidth",
                                                            "bandwidthTest",
                                                            "p2pBandwidthLatencyTest",
                                                            "rocm-bandwidth-test",
                                                            "rocm_bandwidth_test",
                                                            "TransferBench",
                                                            "dcgmi",
                                                            "mlxlink",
                                                            "mstlink",
                                                            "ibdev2netdev",
                                                            "show_gids",
                                                            "simpleP2P",
                                                            "deviceQuery",
                                                            "gdrcopy_copybw",
                                                            "lstopo-no-graphics"});
    return std::ranges::find(tools, name) != tools.end() || name.starts_with("osu_") || name.ends_with("_perf")
        || (name.starts_with("ib_") && (name.ends_with("_bw") || name.ends_with("_lat")));
}

bool isLauncher(std::string_view name)
{
    constexpr auto launchers
        = std::to_array<std::string_view>({"sudo", "env", "numactl", "taskset", "mpirun", "mpiexec", "mpirun_rsh",
                                           "srun", "jsrun", "docker", "ssh", "pdsh", "clush", "kubectl"});
    return std::ranges::find(launchers, name) != launchers.end();
}

bool isAssignment(std::string_view word)
{
    const std::size_t end = word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return end != 0 && end != std::string_view::npos && word[end] == '=';
}

/// Whether the variable steers GPU or network software. Others may hold secrets, and are never kept.
bool isSetting(std::string_view name)
{
    constexpr auto families = std::to_array<std::string_view>(
        {"NCCL_",    "RCCL_", "MV2_",  "MVP_",  "UCX_",   "UCC_",       "OMPI_MCA_", "FI_",
         "HSA_",     "HIP_",  "ROCR_", "CUDA_", "MPICH_", "MPIR_CVAR_", "I_MPI_",    "NVSHMEM_",
         "GDRCOPY_", "PSM2_", "PSM3_", "MLX5_", "HCOLL_", "SHARP_",     "GPU_"});
    return std::ranges::any_of(families, [&](auto family) { return name.starts_with(family); });
}

/// A line of `env`, or of a list of settings in a mail.
bool listsSettings(std::string_view text)
{
    const auto words = splitWords(text.substr(0, longestCommand));
    return std::ranges::all_of(words, isAssignment) && std::ranges::any_of(words, isSetting);
}

/// Whether text with no prompt is a command, rather than prose or a banner that starts with a tool's name.
bool readsAsCommand(std::string_view text)
{
    const std::string_view first = text.substr(0, text.find(' '));
    const std::string_view program = programName(first);
    const bool environment = first == "export" || first == "unset" || first.starts_with("$env:");
    if (!environment && !isAssignment(first) && !isKnownTool(program) && !isLauncher(program))
        return false;
    const auto words = splitWords(text.substr(0, longestCommand));
    if (environment)
        return first.starts_with('$') || (words.size() > 1 && (isAssignment(words[1]) || contains(text, "_DEVICE")));
    const auto any = [&](auto test) { return std::ranges::any_of(words, test); };
    const bool hasOption = any([](auto word) { return word.size() > 1 && word[0] == '-' && word != "->"; });
    if (isKnownTool(program))
        return words.size() == 1 || hasOption || program != first || words[1] == "topology"
            || (program == "perfquery" && parseInt(words[1])) || words[1] == "|" || words[1].starts_with('>')
            || words[1].starts_with("2>");
    return any([](auto word) { return isKnownTool(programName(word)); }) || contains(first, "_VISIBLE_DEVICES=")
        || (isLauncher(program) && hasOption) || text.ends_with('\\') || listsSettings(text);
}

struct Prompted {
    std::string_view host;
    std::string_view command;
};

/// Splits "(env) me@node7:~/bin$ ls", "[me@node7 bin]# ls", "bash-5.1$ ls" or "PS C:\> ls".
std::optional<Prompted> splitLongPrompt(std::string_view line)
{
    if (line.starts_with('#') || line.starts_with('<') || line.starts_with('"'))
        return std::nullopt;
    const bool windows = line.starts_with("PS ") || (line.size() > 2 && line.substr(1, 2) == ":\\");
    const std::string_view head = line.substr(0, longestPrompt);
    const auto* sign
        = std::ranges::find_if(head, [](char at) { return at == '$' || at == '#' || at == '%' || at == '>'; });
    if (sign == head.end())
        return std::nullopt;
    const std::string_view prompt(head.begin(), sign);
    const std::string_view rest = line.substr(prompt.size() + 1);
    if (windows && *sign == '>')
        return Prompted{{}, trim(rest)};
    if (contains(prompt, "<") || std::ranges::count(prompt, ' ') > 4)
        return std::nullopt;
    const std::size_t at = prompt.find('@');
    const bool named = at != std::string_view::npos && at > 0 && prompt[at - 1] != ' ';
    const bool hasPath = contains(prompt, "~") || contains(prompt, ":/") || prompt.starts_with("bash-");
    const bool setOff = rest.empty() || rest.starts_with(' ');
    if (!((named || hasPath) && setOff) && !readsAsCommand(trim(rest)))
        return std::nullopt;
    const std::string_view host = named ? prompt.substr(at + 1) : std::string_view();
    return Prompted{host.substr(0, host.find_first_of(": ])")), trim(rest)};
}

std::optional<Prompted> splitCommand(std::string_view line)
{
    if (isLineOfFlags(line))
        return std::nullopt;
    line = trim(line);
    if (line.empty())
        return std::nullopt;
    for (const std::string_view sign : {"$ ", "❯ "}) {
        if (line.starts_with(sign)) {
            const std::string_view rest = trim(line.substr(sign.size()));
            const auto doubled = readsAsCommand(rest) ? std::nullopt : splitLongPrompt(rest);
            return doubled.value_or(Prompted{{}, rest});
        }
    }
    if (readsAsCommand(line))
        return Prompted{{}, line};
    // These also start comments and lists, so what follows must prove itself.
    if (contains("#%+!$", line.substr(0, 1)) && readsAsCommand(trim(line.substr(1))))
        return Prompted{{}, trim(line.substr(1))};
    return splitLongPrompt(line);
}

std::vector<int> plainNumbers(std::string_view list)
{
    std::vector<int> numbers;
    for (const std::string_view part : split(list, ',')) {
        const auto number = parseInt(part);
        if (!number || *number < 0 || *number > 0xffff || numbers.size() > 1024
            || std::ranges::count(numbers, *number) > 0)
            return {};
        numbers.push_back(*number);
    }
    return numbers;
}

using Environment = std::map<std::string, std::string, std::less<>>;

/// ROCR_VISIBLE_DEVICES hides devices first, and the runtime's own variable picks among the rest.
std::optional<std::vector<int>> visibleDevicesIn(const Environment& environment)
{
    std::optional<std::vector<int>> visible;
    for (const std::string_view variable : visibilityVariables) {
        const auto found = environment.find(variable);
        if (found == environment.end())
            continue;
        std::vector<int> picked = plainNumbers(found->second);
        for (int& number : picked) {
            if (visible && static_cast<std::size_t>(number) >= visible->size())
                return std::vector<int>();
            number = visible ? (*visible)[static_cast<std::size_t>(number)] : number;
        }
        visible = std::move(picked);
        if (variable != visibilityVariables.front())
            break;
    }
    return visible;
}

std::optional<int> boundNode(const std::string& text)
{
    const std::size_t start = text.find("numactl ");
    if (start == std::string::npos || start != text.rfind("numactl "))
        return std::nullopt;
    // Only numactl's own options count: the program that it starts may have a -m of its own.
    PastedCommand own;
    for (const std::string_view word : splitWords(std::string_view(text).substr(start + 8))) {
        if (word.front() != '-' && word.find_first_not_of("0123456789,-") != std::string_view::npos && word != "all")
            break;
        own.text.append(word).append(" ");
    }
    if (own.option({"--interleave", "-i"}))
        return std::nullopt;
    const auto memory = own.option({"--membind", "-m", "--preferred", "-p"});
    const auto nodes = plainNumbers(memory.value_or(own.option({"--cpunodebind", "-N"}).value_or("")));
    return nodes.size() == 1 ? std::optional(nodes.front()) : std::nullopt;
}

std::string settingsIn(const Environment& environment)
{
    std::vector<std::string> lines;
    for (const auto& [name, value] : environment)
        lines.push_back(name + '=' + value);
    return join(lines, "\n");
}

/// The variables that the command sets: "A=1", "-x A=1", "--export=ALL,A=1", "-genv A 1", "setenv A 1".
Environment assignmentsIn(const std::vector<std::string_view>& words)
{
    constexpr std::size_t mostSettings = 64;
    constexpr std::size_t longestValue = 200;
    Environment own;
    const auto assign = [&](std::string_view name, std::string_view spelt) {
        const std::string_view value = unquoted(spelt).substr(0, longestValue);
        if (!isSetting(name) || name.size() > longestValue || own.size() == mostSettings)
            return;
        // Two values on one line belong to different ranks, or to different runs.
        if (const auto [entry, fresh] = own.emplace(name, value); !fresh && entry->second != value)
            entry->second = "several";
    };
    for (std::size_t at = 0; at < words.size(); ++at) {
        std::string_view word = unquoted(words[at]);
        if (word.starts_with("$env:") || word.starts_with("--env="))
            word.remove_prefix(word.find_first_of(":=") + 1);
        const bool takesTwo = word == "setenv" || word == "-env" || word == "-genv";
        if (takesTwo && at + 2 < words.size() && !isAssignment(words[at + 1]))
            assign(words[at + 1], words[at + 2]);
        const bool isList = word.starts_with("--export=");
        for (const std::string_view part : isList ? split(word.substr(word.find('=') + 1), ',') : std::vector{word}) {
            if (isAssignment(part))
                assign(part.substr(0, part.find('=')), part.substr(part.find('=') + 1));
        }
    }
    return own;
}

/// Reads the command's variables, and keeps in `shell` those that outlast it.
void applyEnvironment(PastedCommand& command, Environment& shell)
{
    constexpr std::size_t mostLasting = 256;
    const auto words = splitWords(command.text);
    if (!words.empty() && words.front() == "unset")
        std::ranges::for_each(words, [&](std::string_view name) { shell.erase(std::string(name)); });
    Environment own = assignmentsIn(words);
    const bool lasting = command.has("export") || command.has("set") || command.has("setenv")
        || command.text.starts_with("$env:") || std::ranges::all_of(words, isAssignment);
    command.exported
        = lasting || std::ranges::none_of(visibilityVariables, [&](auto name) { return own.contains(name); });
    own.insert(shell.begin(), shell.end());
    if (lasting && own.size() <= mostLasting)
        shell = own;
    command.settings = settingsIn(own);
    command.lastingSettings = settingsIn(shell);
    command.visibleDevices = visibleDevicesIn(own);
    command.busOrder = own["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID";
    command.memoryNode = boundNode(command.text);
}

bool filtersItsOutput(std::string_view text)
{
    constexpr auto filters
        = std::to_array<std::string_view>({"grep", "egrep", "fgrep", "rg", "head", "tail", "awk", "sed", "uniq"});
    return std::ranges::any_of(split(text, '|'), [&](std::string_view stage) {
        const auto words = splitWords(stage);
        return !words.empty() && std::ranges::count(filters, programName(words.front())) > 0;
    });
}

/// The host in "ssh -t me@node7 nvidia-smi". Empty if the command runs where it was typed.
std::string_view remoteHostOf(std::string_view text)
{
    const auto words = splitWords(text);
    for (std::size_t at = 1; at + 1 < words.size() && words.front() == "ssh"; ++at) {
        const std::string_view host = words[at].substr(words[at].find('@') + 1);
        if (!words[at].starts_with('-'))
            return contains(host, "$") ? std::string_view() : host;
        at += words[at].size() == 2 && contains("iJloFp", words[at].substr(1)) ? 1U : 0U;
    }
    return {};
}

} // namespace

std::optional<std::string> PastedCommand::option(std::initializer_list<std::string_view> names) const
{
    const auto words = splitWords(text);
    for (std::size_t at = 0; at < words.size(); ++at) {
        for (const std::string_view name : names) {
            if (!words[at].starts_with(name))
                continue;
            const std::string_view rest = words[at].substr(name.size());
            if (rest.empty() && at + 1 < words.size())
                return std::string(unquoted(words[at + 1]));
            if (rest.starts_with('='))
                return std::string(unquoted(rest.substr(1)));
            if (name.size() == 2 && !rest.empty() && rest.front() >= '0' && rest.front() <= '9')
                return std::string(rest);
        }
    }
    return std::nullopt;
}

bool PastedCommand::has(std::string_view word) const
{
    return std::ranges::any_of(splitWords(text), [&](auto own) { return own == word || programName(own) == word; });
}

bool isCommandLine(std::string_view line)
{
    return splitCommand(line).has_value();
}

bool hasPrompt(std::string_view line)
{
    const auto found = splitCommand(line);
    return found && found->command.size() < trim(line).size();
}

std::vector<PastedCommand> findCommands(const Document& document)
{
    std::vector<PastedCommand> commands;
    std::map<std::string, Environment> shells;
    std::string host;
    bool hasListed = false;
    for (std::size_t line = 0; line < document.size(); ++line) {
        const auto found = splitCommand(document[line]);
        if (!found)
            continue;
        PastedCommand command{.line = line, .text = std::string(found->command.substr(0, longestCommand))};
        while (command.text.ends_with('\\') && command.text.size() < longestCommand && line + 1 < document.size()) {
            command.text.back() = ' ';
            command.text += trim(document[++line]).substr(0, longestCommand);
        }
        command.end = line + 1;
        command.host = found->host;
        if (host.empty() && !command.host.empty())
            shells[command.host] = shells[host];
        host = command.host.empty() ? host : command.host;
        // Settings that are merely listed are all of one run's, so a new list replaces the one before.
        const bool listed = !hasPrompt(document[command.line]) && listsSettings(command.text);
        if (listed && hasListed && commands.back().end + 1 < command.line)
            shells[host].clear();
        hasListed = hasListed || listed;
        applyEnvironment(command, shells[host]);
        command.filtered = filtersItsOutput(command.text);
        if (const std::string_view remote = remoteHostOf(command.text); !remote.empty())
            command.host = remote;
        commands.push_back(std::move(command));
        if (constexpr std::size_t mostCommands = 20000; commands.size() > mostCommands)
            document.fail(line, "more than 20000 command lines");
    }
    return commands;
}

} // namespace lanemap
