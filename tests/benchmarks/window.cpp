// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/snapshot_file.h"
#include "simulate/training_job.h"
#include "ui/base/theme.h"
#include "ui/diagram/diagram_view.h"
#include "ui/fleet/fleet_page.h"
#include "ui/network/network_view.h"
#include "ui/watch/live_watch.h"
#include "ui/window/explorer.h"
#include "ui/window/main_window.h"
#include "watch/recording.h"

#include <fmt/format.h>

#include <QApplication>
#include <QKeyEvent>
#include <QScrollBar>
#include <QSettings>
#include <QTableView>
#include <QTemporaryDir>

#include <thread>

#include <sys/resource.h>
#include <unistd.h>

// benchmark_window [SOURCE]: the window at 1920 × 1080, on the display if there is one, and otherwise off screen.
namespace {

using namespace lanemap;

double millisecondsOn(clockid_t clock)
{
    timespec now{};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

/// Counts the loading of libraries too.
double millisecondsSinceExec()
{
    const std::string status = readFile("/proc/self/stat");
    const auto fields = splitWords(std::string_view(status).substr(status.rfind(')') + 1));
    return millisecondsOn(CLOCK_BOOTTIME)
        - parseDouble(fields.at(19)).value() * 1e3 / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void printPeakMemory(const char* when, int target = 200)
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("peak memory {}: {:.0f} MB (target {})\n", when, static_cast<double>(usage.ru_maxrss) * 1024 / 1e6,
               target);
}

void finishWork(ui::MainWindow& window)
{
    while (window.worker().isBusy())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    QApplication::processEvents();
}

/// A frame is one step, and the painting that it causes. A step that gives false was none, and is tried again.
void timeFramesAsTheyCome(const std::string& what, const std::function<bool(int)>& step)
{
    constexpr std::size_t frames = 200;
    std::vector<double> elapsed;
    std::vector<double> busy;
    for (int frame = 0; elapsed.size() < frames; ++frame) {
        const double start = millisecondsOn(CLOCK_MONOTONIC);
        const double startOfWork = millisecondsOn(CLOCK_THREAD_CPUTIME_ID);
        if (!step(frame)) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
            continue;
        }
        QApplication::processEvents();
        busy.push_back(millisecondsOn(CLOCK_THREAD_CPUTIME_ID) - startOfWork);
        elapsed.push_back(millisecondsOn(CLOCK_MONOTONIC) - start);
    }
    const auto spread = [](std::vector<double>& times) {
        std::ranges::sort(times);
        return fmt::format("{:.1f} / {:.1f} / {:.1f} ms", times[frames / 2], times[frames * 95 / 100], times.back());
    };
    fmt::print("{}: median / 95% / worst {}, of which CPU {} (target 16)\n", what, spread(elapsed), spread(busy));
}

void timeFrames(const std::string& what, const std::function<void(int)>& step)
{
    timeFramesAsTheyCome(what, [&](int frame) {
        step(frame);
        return true;
    });
}

void timeDiagram(ui::DiagramView& view)
{
    const std::string boxes = countOf(view.diagram().boxes.size(), "box", "boxes");
    view.fit();
    timeFrames("pan, " + boxes, [&](int frame) {
        QKeyEvent key(QEvent::KeyPress, frame % 4 < 2 ? Qt::Key_Left : Qt::Key_Right, Qt::ShiftModifier);
        QApplication::sendEvent(&view, &key);
    });
    timeFrames("zoom, " + boxes, [&](int frame) { view.zoomBy(frame % 20 < 10 ? 1.2 : 1 / 1.2); });
}

void timeNetwork(ui::MainWindow& window)
{
    const NetworkOutline& outline = *window.explorer().networkSelection().outline();
    fmt::print(
        "first picture of {} switches and {} ports, {} in trouble: {:.0f} ms, of which CPU {:.0f} ms (target 2000)\n",
        outline.switches().size(), 2 * outline.tally().total(), countOf(outline.troubled().size(), "cable"),
        millisecondsSinceExec(), millisecondsOn(CLOCK_PROCESS_CPUTIME_ID));
    timeFrames("network, search", [&](int frame) {
        const std::size_t index = static_cast<std::size_t>(frame) * 37 % outline.switches().size();
        window.explorer().search(QString::fromStdString(outline.switches()[index].label));
    });
    ui::NetworkView& view = window.explorer().networkView();
    const double start = millisecondsOn(CLOCK_MONOTONIC);
    view.setUnfolded(true);
    QApplication::processEvents();
    fmt::print("network, unfolded into {} parts: {:.0f} ms\n", view.map().parts.size(),
               millisecondsOn(CLOCK_MONOTONIC) - start);
    QScrollBar* bar = view.verticalScrollBar();
    timeFrames("network, unfolded, a page at a time",
               [&](int frame) { bar->setValue(frame * bar->pageStep() % (bar->maximum() + 1)); });
    printPeakMemory("with the network", 300);
}

/// Replays a simulated job on the open machine. A frame is all that the window's thread does for an interval: the
/// diagram with every device, a full timeline and the inspector.
void timeTraffic(ui::MainWindow& window, const std::filesystem::path& recording)
{
    constexpr Seconds interval(0.1);
    Simulation simulation{.snapshot = {.machine = window.session().machine()}};
    simulation.snapshot.machine.origin = MachineOrigin::Simulated;
    const auto job = makeTrainingJob(simulation, interval);
    Recorder recorder(recording, simulation.snapshot);
    for (int sample = 0; sample < 2000; ++sample)
        recorder.add(job->next({}).value());
    recorder.finish();
    window.closePage();
    window.open({.sources = {recording}, .watch = true});
    finishWork(window);
    window.explorer().diagramView().setShowAllDevices(true);
    ui::LiveWatch& watch = window.session().watch();
    while (watch.isRunning() && watch.history().recent().size() < ui::TrafficHistory::mostMoments)
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    const auto takeFrame = [&](int) {
        if (!watch.isRunning())
            throw Error("the replay has ended early");
        const auto shown = watch.frame();
        QApplication::processEvents();
        if (watch.frame() == shown)
            return false;
        QApplication::processEvents(); // the timeline is drawn a turn later, and put on the screen in the next
        return true;
    };
    const std::string size = fmt::format(
        "traffic, {} and {}", countOf(window.explorer().diagramView().diagram().boxes.size(), "box", "boxes"),
        countOf(watch.history().lanes().size(), "lane"));
    timeFramesAsTheyCome(size, takeFrame);
    window.selection().selectDevices({gpuId(0)});
    timeFramesAsTheyCome(size + ", a GPU selected", takeFrame);
    printPeakMemory("with a watch");
    window.closePage();
}

void timeFleet(ui::MainWindow& window, const std::filesystem::path& folder)
{
    Workbench workbench(std::vector<std::string>{"example:dgx-a100"}, {});
    workbench.check(CheckDepth::Quick);
    Snapshot snapshot = workbench.snapshot();
    std::vector<std::string> files;
    for (int node = 0; node < 1000; ++node) {
        snapshot.machine.name = fmt::format("gpu{:04}", node);
        writeFileAtomically(files.emplace_back(folder / (snapshot.machine.name + ".json")), writeSnapshot(snapshot));
    }

    const double start = millisecondsOn(CLOCK_MONOTONIC);
    const double startOfWork = millisecondsOn(CLOCK_THREAD_CPUTIME_ID);
    window.fleetPage().read(files);
    finishWork(window);
    fmt::print("fleet of {}: shown after {:.0f} ms, with {:.0f} ms of CPU on the window's thread\n",
               window.fleetPage().fleet().nodes.size(), millisecondsOn(CLOCK_MONOTONIC) - start,
               millisecondsOn(CLOCK_THREAD_CPUTIME_ID) - startOfWork);
    QScrollBar* bar = window.fleetPage().findChild<QTableView*>()->verticalScrollBar();
    timeFrames("fleet, a page at a time", [&](int frame) { bar->setValue(frame * bar->pageStep() % bar->maximum()); });
    timeFrames("fleet, search", [&](int frame) { window.fleetPage().search(frame % 2 == 0 ? "gpu00" : "gpu"); });
    printPeakMemory("with the fleet");
}

} // namespace

int main(int argc, char** argv)
{
    if (!environmentValue("DISPLAY") && !environmentValue("WAYLAND_DISPLAY"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const QTemporaryDir scratch;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, scratch.path());
    ui::applyScheme(ui::Scheme::Light);
    ui::MainWindow window;
    window.resize(1920, 1080);
    window.show();
    QObject::connect(&window.session().worker(), &ui::Worker::failed,
                     [](const QString& message) { fmt::print(stderr, "{}\n", message.toStdString()); });
    const std::string source = argc > 1 ? argv[1] : "example:dgx-a100";
    window.open({.sources = {source}});
    finishWork(window);
    if (!window.session().isOpen())
        return 1;
    window.repaint();
    if (window.session().showsNetwork()) {
        timeNetwork(window);
        return 0;
    }
    fmt::print("first picture of {} ({} devices): {:.0f} ms, of which CPU {:.0f} ms (target 1000)\n", source,
               window.session().machine().nodes().size(), millisecondsSinceExec(),
               millisecondsOn(CLOCK_PROCESS_CPUTIME_ID));

    ui::DiagramView& view = window.explorer().diagramView();
    timeDiagram(view);
    view.setShowAllDevices(true);
    view.setExpandFabric(true);
    timeDiagram(view);
    printPeakMemory("with one machine");
    timeTraffic(window, scratch.filePath("job.jsonl").toStdString());
    timeFleet(window, scratch.path().toStdString());
    return 0;
}
