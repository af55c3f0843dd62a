// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/snapshot_file.h"
#include "simulate/cluster_example.h"
#include "simulate/examples.h"
#include "ui/base/theme.h"
#include "ui/diagram/diagram_view.h"
#include "ui/fleet/fleet_page.h"
#include "ui/network/network_selection.h"
#include "ui/watch/live_watch.h"
#include "ui/window/explorer.h"
#include "ui/window/exporter.h"
#include "ui/window/main_window.h"

#include <fmt/format.h>

#include <QApplication>
#include <QComboBox>
#include <QSettings>
#include <QTemporaryDir>
#include <QTimer>

// Takes the pictures of the manual from the real window, off screen. Every machine in them is an example, or made up.
namespace {

using namespace lanemap;

constexpr const char* mail = "Training is slower on this box than on its twin. Can you see why?\n\n"
                             "$ nvidia-smi topo -m\n"
                             "\tGPU0\tGPU1\tGPU2\tGPU3\tCPU Affinity\tNUMA Affinity\n"
                             "GPU0\t X \tPHB\tPHB\tPHB\t0-15\t0\n"
                             "GPU1\tPHB\t X \tPHB\tPHB\t0-15\t0\n"
                             "GPU2\tPHB\tPHB\t X \tPHB\t0-15\t0\n"
                             "GPU3\tPHB\tPHB\tPHB\t X \t0-15\t0\n\n"
                             "$ ./nvbandwidth -t host_to_device_memcpy_ce\n"
                             "Running host_to_device_memcpy_ce.\n"
                             "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n"
                             "           0         1         2         3\n"
                             " 0     25.10     25.08      6.21     25.11\n\n"
                             "SUM host_to_device_memcpy_ce 81.50\n";

void settle(ui::MainWindow& window)
{
    // Panels lay themselves out, and read their text, some turns after the work has ended.
    for (int quietTurns = 0; quietTurns < 4; quietTurns = window.worker().isBusy() ? 0 : quietTurns + 1) {
        QEventLoop loop;
        QTimer::singleShot(300, &loop, &QEventLoop::quit);
        loop.exec();
    }
}

void take(const std::filesystem::path& file, QSize size, ui::Scheme scheme,
          const std::function<void(ui::MainWindow&)>& stage)
{
    ui::applyScheme(scheme);
    ui::MainWindow window;
    window.resize(size);
    window.show();
    stage(window);
    settle(window);
    QWidget* front = QApplication::activeModalWidget() ? QApplication::activeModalWidget() : &window;
    if (!front->grab().toImage().convertToFormat(QImage::Format_RGB32).save(QString::fromStdString(file), "PNG", 0))
        throw Error("cannot write " + file.string());
}

void openExample(ui::MainWindow& window, const std::string& name)
{
    window.open({.sources = {"example:" + name}, .check = true});
    settle(window);
}

std::string saveChecked(const std::filesystem::path& file, const std::string& slowLink = {}, const char* how = "x8")
{
    Workbench workbench(std::vector<std::string>{"example:dgx-1"}, {});
    if (!slowLink.empty())
        workbench.degrade(LinkId(resolveLink(workbench.snapshot().machine, slowLink).id), how);
    workbench.check(CheckDepth::Quick);
    Snapshot snapshot = workbench.snapshot();
    snapshot.machine.name = file.stem();
    writeFileAtomically(file, writeSnapshot(snapshot));
    return file;
}

/// In the second step of the job, as it loads a batch: a sound uplink beside the narrow one.
void stageWatch(ui::MainWindow& window)
{
    window.open({.sources = {"example:half-bandwidth"}, .watch = true});
    settle(window);
    const Machine& machine = window.session().machine();
    window.selection().selectLinks({resolveLink(machine, "switch0").id, resolveLink(machine, "switch1").id});
    for (QComboBox* chooser : window.findChildren<QComboBox*>()) {
        if (chooser->accessibleName() == "Unit of the timeline")
            chooser->setCurrentText("GB/s");
    }
    const ui::LiveWatch& watch = window.session().watch();
    while (watch.isRunning() && watch.history().length() < Seconds(22))
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

void takeAll(const std::filesystem::path& images, const std::filesystem::path& scratch)
{
    take(images / "explorer.png", {1680, 940}, ui::Scheme::Light,
         [](ui::MainWindow& window) { openExample(window, "half-bandwidth"); });
    take(images / "route.png", {1366, 740}, ui::Scheme::Dark, [](ui::MainWindow& window) {
        openExample(window, "mi250x");
        window.explorer().diagramView().setOption(&DiagramOptions::fabricView, true);
        window.selection().selectDevices({gpuId(0), gpuId(6)});
    });
    take(images / "watch.png", {1680, 860}, ui::Scheme::Dark, stageWatch);
    take(images / "source.png", {1366, 740}, ui::Scheme::Light, [](ui::MainWindow& window) {
        window.open({.paste = PastedText{"paste 1", mail}});
        settle(window);
        window.selection().selectFinding(window.session().snapshot().findings.at(0));
    });
    take(images / "export.png", {1366, 880}, ui::Scheme::Light, [](ui::MainWindow& window) {
        openExample(window, "half-bandwidth");
        window.selection().selectDevices({numaId(0), gpuId(2)});
        window.exporter().exportDiagram();
    });
    take(images / "comparison.png", {1366, 740}, ui::Scheme::Light, [&](ui::MainWindow& window) {
        window.open({.sources = {saveChecked(scratch / "today.json", "switch1")}});
        window.session().compareWith(saveChecked(scratch / "last-week.json"));
    });
    take(images / "fabric.png", {1366, 700}, ui::Scheme::Light, [](ui::MainWindow& window) {
        openExample(window, "rail-cluster");
        for (const auto& [end, how] :
             {std::pair("leaf3:22", "1x"), {"node22:mlx5_5", "errors"}, {"leaf10:27", "down"}}) {
            window.session().degrade(resolveDegradable(window.session().whole(), end), how);
            settle(window);
        }
        window.explorer().networkSelection().selectNextAlarm();
    });
    take(images / "fleet.png", {1366, 440}, ui::Scheme::Light, [&](ui::MainWindow& window) {
        std::vector<std::string> files;
        for (int node = 1; node <= 12; ++node) {
            const char* slowLink = node == 4 ? "gpu6" : node == 11 ? "switch1" : "";
            files.push_back(
                saveChecked(scratch / fmt::format("node{:02}.json", node), slowLink, node == 4 ? "x4" : "x8"));
        }
        window.fleetPage().read(files);
    });
}

} // namespace

int main(int argc, char** argv)
{
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    QFont font = QApplication::font();
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    QApplication::setFont(font);
    const QTemporaryDir scratch;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, scratch.path());
    try {
        if (argc != 2)
            throw Error("name the folder for the pictures");
        takeAll(argv[1], scratch.path().toStdString());
    } catch (const Error& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
    return 0;
}
