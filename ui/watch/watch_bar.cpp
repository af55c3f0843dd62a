// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/watch_bar.h"

#include "model/watch_summary.h"
#include "report/diagram/traffic_words.h"
#include "ui/base/dialogs.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/panels/elided_label.h"
#include "ui/watch/live_watch.h"

#include <fmt/format.h>

#include <QBoxLayout>
#include <QDateTime>
#include <QPointer>
#include <QPushButton>

#include <algorithm>

namespace lanemap::ui {
namespace {

/// Keeps a label out of the layouts, which each new text would have the whole window work out again.
class SteadyLine : public QWidget {
public:
    explicit SteadyLine(QLabel* label) : m_label(label) { label->setParent(this); }
    QSize sizeHint() const override { return {0, m_label->fontMetrics().height()}; }
    QSize minimumSizeHint() const override { return sizeHint(); }

private:
    void resizeEvent(QResizeEvent*) override { m_label->resize(size()); }

    QLabel* m_label;
};

std::string whatStandsOut(const Machine& machine, const TrafficFrame& frame)
{
    std::vector<std::string> sentences;
    if (!frame.lost.empty())
        sentences.push_back(displayNames(machine, frame.lost) + (frame.lost.size() == 1 ? " has" : " have")
                            + " vanished.");
    if (!frame.silent.empty())
        sentences.push_back("The driver gives no answer for " + displayNames(machine, frame.silent) + '.');
    const auto busiest = std::ranges::max_element(frame.traffic, {}, [](const LinkTraffic& lane) {
        return std::pair(lane.capacity > Rate() ? lane.certain / *lane.capacity : 0, lane.rate);
    });
    if (busiest == frame.traffic.end())
        sentences.emplace_back("No counter has been read, so the traffic is not known.");
    else if (busiest->rate < leastShownRate)
        sentences.emplace_back("Every link that has a counter is idle.");
    else
        sentences.push_back(fmt::format("Fullest: {}, {}", trafficTitle(machine, *busiest), describeTraffic(*busiest)));
    return printable(join(sentences, " "));
}

} // namespace

void chooseRecording(QWidget* parent, Session& session)
{
    chooseSavePath(parent, "Record the traffic", QDateTime::currentDateTime().toString("'watch-'yyyyMMdd-HHmmss"),
                   {"Lanemap recording (*.jsonl)"}, [watch = QPointer(&session.watch())](const QString& file) {
                       if (watch)
                           watch->record(file.toStdString());
                   });
}

WatchBar::WatchBar(Session& session)
    : m_session(session),
      m_watch(session.watch()),
      m_title(new ElidedLabel),
      m_detail(new ElidedLabel),
      m_pause(new QPushButton),
      m_record(new QPushButton),
      m_results(new QPushButton("Hide the traffic")),
      m_run(new QPushButton)
{
    setAccessibleName("Watch status");
    QFont bold = font();
    bold.setBold(true);
    m_title->setFont(bold);
    m_detail->setForegroundRole(QPalette::PlaceholderText);
    m_pause->setToolTip("The watch, its findings and its recording go on behind a paused picture (F8)");
    m_results->setToolTip("Back to the results of tests. Watch ▸ Show the traffic returns here.");
    auto* row = new QHBoxLayout;
    row->setSpacing(6);
    row->addWidget(new SteadyLine(m_title), 1);
    for (QPushButton* button : {m_pause, m_record, m_results, m_run}) {
        button->setFocusPolicy(Qt::TabFocus);
        row->addWidget(button);
    }
    auto* lines = new QVBoxLayout(this);
    lines->setContentsMargins(12, 6, 6, 0);
    lines->setSpacing(3);
    lines->addLayout(row);
    lines->addWidget(new SteadyLine(m_detail));

    connect(m_pause, &QPushButton::clicked, this, [this] { m_watch.isPaused() ? m_watch.resume() : m_watch.pause(); });
    connect(m_record, &QPushButton::clicked, this,
            [this] { m_watch.recording().empty() ? chooseRecording(this, m_session) : m_watch.stopRecording(); });
    connect(m_results, &QPushButton::clicked, this, [this] { m_watch.setShown(false); });
    connect(m_run, &QPushButton::clicked, this, [this] { m_watch.isRunning() ? m_watch.stop() : m_watch.start(); });
    connect(&m_watch, &LiveWatch::changed, this, &WatchBar::showButtons);
    connect(&m_watch, &LiveWatch::advanced, this, &WatchBar::showLines);
    connect(&session, &Session::changed, this, [this] {
        showButtons();
        showLines();
    });
    showButtons();
}

QString WatchBar::title() const
{
    const auto& summary = m_session.snapshot().watched;
    const QString length
        = qs(clockText(m_watch.isRunning() || !summary ? m_watch.history().length() : summary->length));
    const QString recording = m_watch.recording().empty()
        ? ""
        : " · recording to " + qs(printable(m_watch.recording().filename().string()));
    if (m_watch.isPaused())
        return (m_watch.isRunning() ? "Paused at " : "Traffic at ") + qs(clockText(m_watch.frame()->end)) + " of "
            + length + recording;
    if (m_watch.isRunning())
        return (m_watch.isReplay() ? "Replaying, at " : "Watching for ") + length + recording;
    return m_watch.failure().isEmpty() ? "Mean traffic over " + length
                                       : "The watch broke off at " + length + ". These are its means until then.";
}

QString WatchBar::detail() const
{
    const auto frame = m_watch.frame();
    if (!frame && !m_watch.failure().isEmpty())
        return m_watch.failure();
    if (frame && frame->length == Seconds())
        return "Waiting for the first interval…";
    return qs(frame ? whatStandsOut(m_session.machine(), *frame)
                    : whatStandsOut(m_session.machine(), meanTrafficOf(m_session.snapshot())));
}

void WatchBar::showLines()
{
    if (!m_watch.isShown())
        return;
    m_title->setLine(title());
    m_detail->setLine(detail());
}

void WatchBar::showButtons()
{
    const bool running = m_watch.isRunning();
    m_pause->setText(!m_watch.isPaused() ? "Pause" : running ? "Resume" : "Show the means");
    m_pause->setIcon(!running ? QIcon() : icon(m_watch.isPaused() ? Glyph::Run : Glyph::Pause));
    m_pause->setVisible(running || m_watch.isPaused());
    m_record->setText(m_watch.recording().empty() ? "Record…" : "Stop recording");
    m_record->setIcon(icon(Glyph::Record, m_watch.recording().empty() ? Ink::Text : Ink::Fault));
    m_record->setVisible(running && !m_watch.isReplay());
    m_results->setVisible(!running);
    m_run->setText(running ? "Stop" : m_watch.isReplay() ? "Replay" : "Watch again");
    m_run->setIcon(icon(running ? Glyph::Stop : Glyph::Watch));
    m_run->setVisible(running || m_session.whyNotWatchable().isEmpty());
}

} // namespace lanemap::ui
