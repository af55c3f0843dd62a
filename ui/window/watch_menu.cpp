// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/commands.h"

#include "model/traffic_frame.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/watch/live_watch.h"
#include "ui/watch/watch_bar.h"
#include "ui/window/main_window.h"

#include <QActionGroup>
#include <QMenuBar>

namespace lanemap::ui {

void Commands::makeWatchMenu()
{
    QMenu* menu = m_window.menuBar()->addMenu("&Watch");
    const auto watch = [this] { return &m_window.session().watch(); };
    QAction* running = addSwitch(
        *menu, "&Watch the traffic", {"F7"}, Needs::WatchableMachine, [=] { return watch()->isRunning(); },
        [=](bool on) { on ? watch()->start() : watch()->stop(); });
    running->setStatusTip("Draws a running job's traffic. It reads counters, and moves no data.");
    addSwitch(
        *menu, "&Pause the picture", {"F8"}, Needs::RunningWatch, [=] { return watch()->isPaused(); },
        [=](bool on) { on ? watch()->pause() : watch()->resume(); });
    addSwitch(
        *menu, "&Record…", {"Shift+F7"}, Needs::RecordableMachine, [=] { return !watch()->recording().empty(); },
        [=, this](bool on) {
            on ? chooseRecording(&m_window, m_window.session()) : watch()->stopRecording();
            refresh(); // the dialog may be cancelled
        });
    menu->addSeparator();
    add(*menu, "Watch &this computer", {"Ctrl+Shift+T"}, Needs::Nothing, [this] {
        m_window.open({.sources = {"local"}, .watch = true});
    })->setStatusTip("Opens it without a check, which would disturb its job.");
    addSwitch(
        *menu, "&Show the traffic", {}, Needs::Traffic, [=] { return watch()->isShown(); },
        [=](bool on) { watch()->setShown(on); });
    QMenu* intervals = menu->addMenu("&Interval of the next watch");
    auto* group = new QActionGroup(intervals);
    for (const Seconds interval : {Seconds(0.1), Seconds(0.25), Seconds(1), Seconds(5)}) {
        QAction* action = add(*intervals, qs(lengthText(interval)), {}, Needs::Nothing,
                              std::bind_front(chooseWatchInterval, interval));
        action->setCheckable(true);
        action->setChecked(interval == chosenWatchInterval());
        group->addAction(action);
    }
    addToToolBar(running, "Watch", icon(Glyph::Watch, Ink::Highlight));
}

} // namespace lanemap::ui
