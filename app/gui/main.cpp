// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/files.h"
#include "model/resources.h"
#include "model/snapshot_file.h"
#include "report/export/export.h"
#include "ui/base/icons.h"
#include "ui/base/picture.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"
#include "ui/fleet/fleet_page.h"
#include "ui/window/main_window.h"
#include "ui/window/ssh_dialogs.h"

#include <QApplication>
#include <QCommandLineParser>

#include <csignal>
#include <iostream>
#include <span>

#include <sys/prctl.h>

namespace {

using namespace lanemap;

/// Set for ssh, which passes it on when it starts this program to ask the user something.
constexpr const char* askingForSsh = "LANEMAP_ASKPASS";

void describeApplication()
{
    QApplication::setOrganizationName("lanemap");
    QApplication::setApplicationName("lanemap-gui");
    QApplication::setApplicationVersion(ui::qs(programVersion()));
    QApplication::setDesktopFileName("lanemap-gui");
}

int answerSsh(const QString& question, int& argc, char** argv)
{
    // Once the connection is cancelled, nobody is asking.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const QApplication application(argc, argv);
    QApplication::setWindowIcon(ui::applicationIcon());
    ui::applyScheme(ui::chosenScheme());
    const auto answer = ui::askSshQuestion(question, qEnvironmentVariable("SSH_ASKPASS_PROMPT"));
    if (answer)
        std::cout << answer->toStdString() << '\n';
    return answer ? 0 : 1;
}

/// Otherwise ssh would ask on a terminal that nobody is looking at.
void takeSshQuestions()
{
    if (qEnvironmentVariableIsEmpty("SSH_ASKPASS")) {
        qputenv("SSH_ASKPASS", QApplication::applicationFilePath().toLocal8Bit());
        qputenv(askingForSsh, "1");
    }
    if (qEnvironmentVariableIsEmpty("SSH_ASKPASS_REQUIRE"))
        qputenv("SSH_ASKPASS_REQUIRE", "force");
}

std::vector<std::string> sourcesIn(const QCommandLineParser& arguments)
{
    std::vector<std::string> sources;
    for (const QString& source : arguments.positionalArguments())
        sources.push_back(source.toStdString());
    return sources;
}

int exportPicture(const QCommandLineParser& arguments, int& argc, char** argv)
{
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QGuiApplication application(argc, argv);
    const Workbench workbench(sourcesIn(arguments), {});
    const Palette palette = arguments.isSet("dark") ? Palette::Dark : Palette::Light;
    ui::savePicture(pictureSvg(workbench.snapshot(), arguments.value("plot").toStdString(), palette,
                               arguments.value("route").toStdString()),
                    arguments.value("export").toStdString());
    return 0;
}

int showWindow(const QCommandLineParser& arguments, int& argc, char** argv)
{
    if (!environmentValue("DISPLAY") && !environmentValue("WAYLAND_DISPLAY") && !environmentValue("QT_QPA_PLATFORM"))
        throw Error("there is no display here: run 'lanemap gui ssh://HOST' on your desktop");
    const QApplication application(argc, argv);
    takeSshQuestions();
    ui::applyScheme(arguments.isSet("dark") ? ui::Scheme::Dark : ui::chosenScheme());

    OpenOptions options{.simulationPace = Seconds(0.02)};
    if (arguments.isSet("ssh-config"))
        options.sshArguments = {"-F", arguments.value("ssh-config").toStdString()};
    options.remoteProgram = arguments.value("remote-program").toStdString();
    ui::MainWindow window(options);
    window.show();
    const std::vector<std::string> sources = sourcesIn(arguments);
    if (arguments.isSet("fleet"))
        window.fleetPage().read(sources);
    else if (sources == std::vector<std::string>{"-"}) // as a paste, since it cannot be read a second time
        window.open({.paste = PastedText{"standard input", readFile("-")}});
    else if (!sources.empty() || arguments.isSet("check") || arguments.isSet("watch"))
        window.open({.sources = sources, .check = arguments.isSet("check"), .watch = arguments.isSet("watch")});
    return QApplication::exec();
}

int run(int& argc, char** argv)
{
    describeApplication();
    QStringList words;
    for (const char* word : std::span(argv, static_cast<std::size_t>(argc)))
        words.append(QString::fromLocal8Bit(word));
    // None of the words is Qt's: a file may be called -style.
    argc = 1;
    if (qEnvironmentVariableIsSet(askingForSsh) && words.size() == 2)
        return answerSsh(words.back(), argc, argv);

    // Read before there is an application, so that help and exports need no display.
    QCommandLineParser arguments;
    arguments.setApplicationDescription("Lanemap's window. See 'lanemap --help' for the sources and other commands.");
    arguments.addPositionalArgument("SOURCE", "The machine; with none, the start page opens", "[SOURCE...]");
    arguments.addOptions({{{"h", "help"}, "Show this help"},
                          {"version", "Show the version"},
                          {"check", "Check the machine at once"},
                          {"watch", "Watch its traffic at once"},
                          {"fleet", "Take each file or folder for a machine of its own"},
                          {"dark", "Use the dark palette"},
                          {"ssh-config", "Instead of ~/.ssh/config", "FILE"},
                          {"remote-program", "Where lanemap is on the other host", "PATH"},
                          {"export", "Write an SVG, PNG or PDF picture, and show no window", "FILE"},
                          {"plot", "Export this plot instead of the diagram", "NAME"},
                          {"route", "Light this route in the exported diagram", "A,B"}});
    if (!arguments.parse(words))
        throw Error(arguments.errorText().toStdString());
    if (arguments.isSet("help") || arguments.isSet("version")) {
        const QCoreApplication application(argc, argv);
        std::cout << (arguments.isSet("help") ? arguments.helpText().toStdString()
                                              : "lanemap-gui " + std::string(programVersion()) + '\n');
        return 0;
    }
    return arguments.isSet("export") ? exportPicture(arguments, argc, argv) : showWindow(arguments, argc, argv);
}

} // namespace

int main(int argc, char** argv)
{
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        return run(argc, argv);
    } catch (const std::exception& error) {
        std::cerr << "lanemap-gui: " << printable(error.what()) << '\n';
        return static_cast<int>(Verdict::Unknown);
    }
}
