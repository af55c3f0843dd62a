// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/watch.h"

#include "cli/machine_flags.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "report/fleet/prometheus.h"
#include "report/text/watch_text.h"
#include "workflow/sources.h"

#include <fmt/format.h>

namespace lanemap::cli {
namespace {

class WatchCommand final : public Command {
public:
    Help help() const override
    {
        return {"watch", "Show a running job's traffic on each link; reads counters, and moves no data",
                "lanemap watch\n"
                "lanemap watch example:dgx-a100\n"
                "lanemap watch ssh://gpu7 --duration 10m -o run.jsonl\n"
                "lanemap watch run.jsonl\n"
                "lanemap watch --interval 200ms --format json"};
    }

    void declare(Arguments& arguments) override
    {
        m_machine.declareSources(arguments);
        arguments.option(
            "--host", "HOST", [this](const std::string& host) { m_hosts.push_back(host); }, "The same as ssh://HOST");
        const auto interval = [this](const std::string& text) {
            m_options.interval = parseDouble(text) == 0 ? Seconds() : parseDuration(text);
            if (m_options.interval < shortestWatchInterval)
                throw Error(fmt::format("{} is too short: the counters need at least 50ms", text));
        };
        arguments.option("--interval", "TIME", interval, "How often to read the counters: 50ms or more (default 1s)");
        arguments.option(
            "--duration", "TIME", [this](const std::string& text) { m_options.duration = parseDuration(text); },
            "End after this long, instead of at Ctrl+C");
        arguments.flag("--no-wait", m_hurry, "Run through an example or a recording at once");
        m_output.declareFormat(arguments, {"text", "json", "prometheus"});
        arguments.option("-o,--output", "FILE", m_file,
                         "Record the run as it goes; for svg, png, pdf, html, prom or txt, save its summary");
        m_machine.declarePolicy(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        for (const std::string& host : m_hosts)
            m_machine.addSource("ssh://" + host);
        if (m_file == "-")
            throw Error("-o needs a file; for standard output, use --format json");
        if (!m_file.empty()) {
            requireWritable(m_file);
            refuseToReplace(m_machine.sources(), m_file, false);
        }
        const std::unique_ptr<Watch> watch = start();
        expectInterrupt();
        const bool savesSummary = isExportable(m_file) && extensionOf(m_file) != "json";
        if (!m_file.empty() && !savesSummary)
            watch->record(m_file);
        follow(*watch);
        watch->stopRecording();
        summarise(*watch);
        if (savesSummary)
            exportSnapshot(watch->snapshot(), m_file, {});
        if (!watch->recordingFailure().empty())
            throw Error("the recording stopped early: " + watch->recordingFailure());
        if (!m_options.duration && !m_replays)
            forgetInterrupt();
        return static_cast<int>(watch->snapshot().verdict);
    }

private:
    bool isOnScreen() const { return m_output.format() == "text" && FullScreen::isPossible(); }

    std::unique_ptr<Watch> start()
    {
        const std::vector<std::string>& sources = m_machine.sources();
        m_replays = sources.size() == 1 && !m_machine.hasFaults()
            && (sources.front() == "-" || isRecordingFile(sources.front()));
        m_options.paced = !m_hurry && (!m_replays || isOnScreen());
        if (m_replays)
            return std::make_unique<Watch>(sources.front(), m_options, m_machine.options().adjustPolicy);
        if (m_output.format() == "prometheus" && !m_options.duration)
            m_options.duration = m_options.interval;
        const auto workbench = m_machine.open();
        if (m_hurry && workbench->simulation() && !m_options.duration)
            throw Error("--no-wait: an example's job never ends, so give --duration too");
        return std::make_unique<Watch>(*workbench, m_options, m_machine.stop());
    }

    void follow(Watch& watch)
    {
        const std::stop_token stop = m_machine.stop();
        TextStyle style = m_output.style();
        std::optional<FullScreen> screen;

        if (isOnScreen()) {
            screen.emplace();
            FullScreen::draw("Reading the counters…\n");
        }
        std::stop_source unread;
        while (const auto frame = watch.next(unread.stop_requested() ? unread.get_token() : stop)) {
            const std::vector<Finding> news = watch.takeNewFindings();
            if (screen) {
                const FullScreen::Size size = FullScreen::size();
                style.width = size.columns;
                FullScreen::draw(watchScreen(watch.snapshot(), *frame, style, size.lines));
            } else if (m_output.format() == "json") {
                print(watchJson(watch.snapshot(), *frame, news));
            } else if (m_output.format() == "text") {
                print(watchLines(watch.snapshot(), *frame, news, style));
            }
            if (outputIsClosed())
                unread.request_stop();
        }
    }

    /// Standard output holds nothing but the format that was asked for.
    void summarise(const Watch& watch) const
    {
        const Snapshot& snapshot = watch.snapshot();
        if (m_output.format() == "text")
            print((isOnScreen() ? "" : "\n") + checkText(snapshot, m_output.style()));
        else if (m_output.format() == "prometheus")
            print(prometheusText(snapshot));
        else
            printError(fmt::format("{}: {}\n", nameOf(snapshot.verdict), printable(snapshot.headline)));
        if (!watch.failure().empty())
            printError(fmt::format("lanemap: {}\n", printable(watch.failure())));
    }

    MachineFlags m_machine;
    OutputFlags m_output;
    WatchOptions m_options;
    std::vector<std::string> m_hosts;
    std::string m_file;
    bool m_hurry = false;
    bool m_replays = false;
};

} // namespace

std::unique_ptr<Command> makeWatchCommand()
{
    return std::make_unique<WatchCommand>();
}

} // namespace lanemap::cli
