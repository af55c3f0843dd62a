// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/target.h"

#include "model/resources.h"
#include "model/text.h"
#include "probe/child_process.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include <elf.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace lanemap {
namespace {

struct PortableArchitecture {
    std::string_view name; ///< as `uname -m` prints it
    int elfMachine;
};
constexpr std::array<PortableArchitecture, 2> portableArchitectures{{{"x86_64", EM_X86_64}, {"aarch64", EM_AARCH64}}};

/// As in packaging/kubernetes/lanemap.yaml.
constexpr const char* podSelector = "--selector=app.kubernetes.io/name=lanemap";

/// ssh hands names to a shell when it runs a ProxyCommand, so nothing that a shell acts on may pass.
bool isPlainName(std::string_view name, std::string_view punctuation)
{
    return !name.empty() && name.front() != '-' && std::ranges::all_of(name, [&](char letter) {
        const bool alphanumeric
            = (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
        return alphanumeric || punctuation.find(letter) != std::string_view::npos;
    });
}

ProbeTarget parseSshTarget(std::string_view source, std::string_view scheme)
{
    const std::string_view address = source.substr(scheme.size());
    const Error refusal(fmt::format("'{}' is not a host name; write {}[USER@]HOST[:PORT]", printable(address), scheme));
    ProbeTarget target{.transport = ProbeTarget::Transport::Ssh};
    std::string_view host = address.ends_with('/') ? address.substr(0, address.size() - 1) : address;
    if (const std::size_t at = host.rfind('@'); at != std::string_view::npos) {
        if (!isPlainName(host.substr(0, at), "._-@"))
            throw refusal;
        target.host = host.substr(0, at + 1);
        host.remove_prefix(at + 1);
    }
    if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
        target.port = parseInt(host.substr(colon + 1));
        if (!target.port || target.port < 1 || target.port > 65535)
            throw refusal;
        host = host.substr(0, colon);
    }
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed)
        host = host.substr(1, host.size() - 2);
    if (!isPlainName(host, bracketed ? ":." : "._-"))
        throw refusal;
    target.host += host;
    return target;
}

/// A shell word for the copy in the user's cache, which hosts of two architectures may share.
std::string cachedProgram()
{
    return fmt::format("\"${{XDG_CACHE_HOME:-$HOME/.cache}}/lanemap/lanemap-{}-$(uname -m)\"", programVersion());
}

/// Runs the first of these shell words that is a program. The shell stays, to turn a crash into an exit status.
std::string probeScript(const std::string& candidates)
{
    return fmt::format(
        "for p in {}; do if command -v \"$p\" >/dev/null; then \"$p\" probe; exit $?; fi; done; exit 127", candidates);
}

std::vector<std::string> sshCommand(const ProbeTarget& target, const LaunchOptions& options, const std::string& script)
{
    // The first setting of an option wins, so the user's come first.
    std::vector<std::string> command{"ssh"};
    command.insert(command.end(), options.sshArguments.begin(), options.sshArguments.end());
    // OpenSSH before 7.6 has no RemoteCommand. Naming only that would cancel an IgnoreUnknown in the user's file.
    command.insert(command.end(),
                   {"-T", "-oIgnoreUnknown=*", "-oRemoteCommand=none", "-oClearAllForwardings=yes",
                    "-oServerAliveInterval=5", "-oServerAliveCountMax=4",
                    fmt::format("-oConnectTimeout={}", timeToConnect.count())});
    if (!options.interactive)
        command.emplace_back("-oBatchMode=yes");
    if (target.port)
        command.insert(command.end(), {"-p", std::to_string(*target.port)});
    // The login shell may be csh or fish.
    command.insert(command.end(), {"--", target.host, "sh -c " + shellQuote(script)});
    return command;
}

std::vector<std::string> srunCommand(const ProbeTarget& target, const LaunchOptions& options, const std::string& script)
{
    // The login node's limits, of locked memory above all, say nothing of the node's.
    std::vector<std::string> command{"srun", "--nodes=1", "--propagate=NONE", "--job-name=lanemap",
                                     "--nodelist=" + target.host};
    // Outside an allocation, a node that runs someone's job is passed over instead of queued for. One node means one
    // task there; saying so as well would, beside --exclusive, leave that task one CPU.
    if (environmentValue("SLURM_JOB_ID"))
        command.insert(command.end(), {"--ntasks=1", "--overlap", "--whole"});
    else
        command.insert(command.end(), {"--exclusive", "--mem=0", fmt::format("--immediate={}", timeToConnect.count())});
    command.insert(command.end(), options.srunArguments.begin(), options.srunArguments.end());
    command.insert(command.end(), {"sh", "-c", script});
    return command;
}

/// A cluster's nodes usually see the same files as its login node, but may have other processors.
std::string sharedFilesScript(const std::filesystem::path& own)
{
    utsname system{};
    uname(&system);
    return fmt::format("own={}; test $(uname -m) = {} || own={}$(uname -m); {}", shellQuote(own.native()),
                       shellQuote(system.machine), shellQuote((own.parent_path() / "lanemap-portable-").native()),
                       probeScript("\"$own\" lanemap"));
}

std::vector<std::string> kubectlCommand(const LaunchOptions& options)
{
    // The last setting of an option wins, so the user's come last.
    std::vector<std::string> command{"kubectl", "--namespace=lanemap"};
    command.insert(command.end(), options.kubectlArguments.begin(), options.kubectlArguments.end());
    return command;
}

/// kubectl enters a pod by its name, which has to be asked for first.
std::vector<std::string> podCommand(const ProbeTarget& target, const LaunchOptions& options)
{
    const std::string script = fmt::format(
        "pod=$(\"$@\" get pods {} --field-selector=spec.nodeName={},status.phase=Running --request-timeout={}s "
        "--output=name </dev/null) || exit 255; "
        "for pod in $pod; do exec \"$@\" exec --stdin --container=lanemap \"$pod\" -- {} probe; done; "
        "echo \"no pod of Lanemap's DaemonSet is running there\" >&2; exit 255",
        podSelector, target.host, timeToConnect.count(),
        shellQuote(options.remoteProgram.empty() ? "lanemap" : options.remoteProgram));
    std::vector<std::string> command = kubectlCommand(options);
    command.insert(command.begin(), {"sh", "-c", script, "sh"});
    return command;
}

/// What is no ELF file is taken for a script, which runs anywhere.
bool runsOn(const std::filesystem::path& program, std::string_view architecture)
{
    Elf64_Ehdr header{};
    std::ifstream(program, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
    const auto known = std::ranges::find(portableArchitectures, architecture, &PortableArchitecture::name);
    return !std::equal(header.e_ident, header.e_ident + SELFMAG, ELFMAG)
        || (known != portableArchitectures.end() && known->elfMachine == header.e_machine);
}

std::string architectureOf(const ProbeTarget& target, const LaunchOptions& options, const std::stop_token& stop)
{
    // A shell's start-up file may print too.
    const std::string mark = "lanemap-architecture=";
    for (const std::string& line :
         outputOf(sshCommand(target, options, "echo; echo " + mark + "$(uname -m)"), "", Seconds(300), stop)) {
        if (line.starts_with(mark) && line != mark)
            return printable(line.substr(mark.size()));
    }
    throw Error("it did not say what processor it has");
}

} // namespace

std::optional<ProbeTarget> parseProbeTarget(std::string_view source)
{
    using namespace std::string_view_literals;
    constexpr std::string_view ssh = "ssh://";
    if (source == "local")
        return ProbeTarget();
    if (source.starts_with(ssh))
        return parseSshTarget(source, ssh);
    for (const auto& [scheme, transport] : {std::pair{"slurm://"sv, ProbeTarget::Transport::Slurm},
                                            std::pair{"k8s://"sv, ProbeTarget::Transport::Kubernetes}}) {
        if (!source.starts_with(scheme))
            continue;
        const std::string_view node = source.substr(scheme.size());
        if (!isPlainName(node, "._-"))
            throw Error(fmt::format("'{}' is not a node name; write {}NODE", printable(node), scheme));
        return ProbeTarget{.transport = transport, .host = std::string(node)};
    }
    return std::nullopt;
}

std::optional<ProbeTarget> parseFabricTarget(std::string_view source)
{
    constexpr std::string_view scheme = "fabric://";
    if (!source.starts_with(scheme))
        return std::nullopt;
    return source == scheme ? ProbeTarget() : parseSshTarget(source, scheme);
}

std::vector<std::string> probeCommand(const ProbeTarget& target, const LaunchOptions& options)
{
    const std::string own = options.probeProgram.empty() ? siblingProgram("lanemap") : options.probeProgram;
    const auto namedOr = [&](const std::string& usual) {
        return options.remoteProgram.empty() ? usual : probeScript(shellQuote(options.remoteProgram));
    };
    switch (target.transport) {
    case ProbeTarget::Transport::Local:
        break;
    case ProbeTarget::Transport::Ssh:
        return sshCommand(target, options, namedOr(probeScript(cachedProgram() + " lanemap")));
    case ProbeTarget::Transport::Slurm:
        return srunCommand(target, options, namedOr(sharedFilesScript(own)));
    case ProbeTarget::Transport::Kubernetes:
        return podCommand(target, options);
    }
    return {own, "probe"};
}

std::vector<std::string> podNodesCommand(const LaunchOptions& options)
{
    // Until a DaemonSet's pod is scheduled, only its affinity names the node.
    const char* nodes = R"(--output=jsonpath={range .items[*]}{.spec.nodeName}{"\n"}{.spec.affinity.nodeAffinity)"
                        R"(.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchFields[0])"
                        R"(.values[0]}{"\n"}{end})";
    std::vector<std::string> command = kubectlCommand(options);
    command.insert(command.end(), {"get", "pods", podSelector, nodes});
    return command;
}

std::filesystem::path siblingProgram(std::string_view name)
{
    std::error_code unknown;
    return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / name;
}

std::filesystem::path windowProgram()
{
    const std::string folders = siblingProgram("").string() + ':' + environmentValue("PATH").value_or("");
    for (const std::string_view folder : split(folders, ':')) {
        const auto program = std::filesystem::path(folder) / "lanemap-gui";
        if (!folder.empty() && access(program.c_str(), X_OK) == 0)
            return program;
    }
    throw Error("the window, PNG and PDF need lanemap-gui, which is not installed; SVG and HTML do not");
}

std::optional<std::filesystem::path> portableProgram(std::string_view architecture)
{
    std::vector<std::filesystem::path> builds;
    if (const auto named = environmentValue("LANEMAP_PORTABLE")) {
        const auto paths = split(*named, ':');
        builds.assign(paths.begin(), paths.end());
    } else {
        for (const PortableArchitecture& known : portableArchitectures)
            builds.push_back(siblingProgram(fmt::format("lanemap-portable-{}", known.name)));
        builds.push_back(siblingProgram("lanemap-portable"));
    }
    for (const std::filesystem::path& build : builds) {
        if (access(build.c_str(), R_OK) == 0 && (architecture.empty() || runsOn(build, architecture)))
            return build;
    }
    return std::nullopt;
}

void installOn(const ProbeTarget& target, const LaunchOptions& options, const std::stop_token& stop)
{
    const char* remedy = "unpack Lanemap's portable archive, and name its lanemap in LANEMAP_PORTABLE";
    if (!portableProgram())
        throw Error(fmt::format("there is no portable build to copy: {}", remedy));
    try {
        const std::string architecture = architectureOf(target, options, stop);
        const auto program = portableProgram(architecture);
        if (!program)
            throw Error(fmt::format("there is no portable build for its {} processor: {}", architecture, remedy));
        const std::string content = readFile(*program);
        // The length is checked, so that a dropped connection cannot leave half a program in place. Hosts that share
        // a home may have a process of the same number.
        const std::string script = fmt::format(
            R"sh(p={}; t="$p.$(uname -n).$$"; mkdir -p "${{p%/*}}" && cat >"$t" && test $(wc -c <"$t") -eq {} )sh"
            R"sh(&& chmod 755 "$t" && mv "$t" "$p" && exit; rm -f "$t"; exit 1)sh",
            cachedProgram(), content.size());
        outputOf(sshCommand(target, options, script), content, Seconds(300), stop);
    } catch (const Error& error) {
        throw Error(fmt::format("cannot copy lanemap to {}: {}", target.host, error.what()));
    }
}

} // namespace lanemap
