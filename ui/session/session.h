// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "compare/diff.h"
#include "ui/session/worker.h"
#include "workflow/workbench.h"

#include <QDeadlineTimer>
#include <QTimer>

#include <map>
#include <set>

namespace lanemap::ui {

class LiveWatch;

/// What to open: sources, or else a paste.
struct Opening {
    std::vector<std::string> sources;
    std::optional<PastedText> paste;
    OpenOptions options;
    bool check = false;   ///< run the quick check once it is open
    bool remember = true; ///< list it among the recent ones
    bool watch = false;   ///< start to watch it once it is open
};

/// The open machine, as the window sees it. The Workbench lives on the worker's thread; this holds a copy of its
/// snapshot, which is kept up to date as results arrive.
class Session : public QObject {
    Q_OBJECT

public:
    using Step = std::function<void(Workbench&, std::stop_token)>;

    Session();
    ~Session() override;

    bool isOpen() const { return m_opening.has_value(); }
    /// How the machine was opened. Only while isOpen().
    const Opening& opening() const { return *m_opening; }
    /// The machine that is shown.
    const Snapshot& snapshot() const { return *m_shown; }
    const Machine& machine() const { return m_shown->machine; }
    /// All that is open, which in a cluster is more than the machine that is shown.
    const Snapshot& whole() const { return m_whole; }
    /// Whether the network's map is shown, rather than a machine. snapshot() is then the whole.
    bool showsNetwork() const;
    /// The machine's name, its product's, or else that of its file.
    QString title() const;
    /// Empty if tests can run.
    QString whyNotMeasurable() const;
    /// Empty if a watch can start.
    QString whyNotWatchable() const;
    /// While true, the findings lag behind the measurements.
    bool isMeasuring() const { return m_measuring; }
    bool hasUnsavedMeasurements() const { return m_unsaved; }
    /// Measurements, or pasted text.
    bool hasUnsavedWork() const { return m_unsaved || !m_unsavedPastes.empty(); }
    /// Whether opening its sources again would lose nothing.
    bool isAsOpened() const;
    /// The sources that undoAddition() would take back; nothing if there are none.
    std::optional<QString> lastAddition() const;
    /// The links of an example that have a fault planted in them.
    const std::vector<LinkId>& degradedLinks() const { return m_degraded; }
    /// Whether the file that a Source names was opened or pasted here. Those that a saved snapshot names were not.
    bool hasRead(const std::string& file) const;
    /// The paste that this file is, or is a member of; null for any other file.
    std::shared_ptr<const PastedText> pasteOf(const std::string& file) const;
    /// How the machine differs from the snapshot that it is compared with, if there is one.
    const std::optional<Diff>& diff() const { return m_diff; }
    Worker& worker() { return m_worker; }
    LiveWatch& watch() const { return *m_watch; }

    // These queue their work and return. A failure is reported through the worker, and loses nothing.
    void open(const Opening& opening);
    void add(const std::string& source) { add(std::vector{source}); }
    /// All of them or none, as one step to undo.
    void add(const std::vector<std::string>& sources);
    void add(const PastedText& paste);
    void undoAddition();
    void check(CheckDepth depth);
    void run(const Plan& plan, const QString& title);
    /// Plants a fault in an example, and checks it again.
    void degrade(const LinkId& link, const std::string& how);
    void repair(const LinkId& link);
    void compareWith(const std::string& source);
    /// Any other step. Whatever it leaves in the workbench is shown.
    void queue(const QString& title, Step step);

    /// Takes the machine as a watch has judged it.
    void showWatched(const Snapshot& judged);
    void stopComparing();
    /// Turns to another machine of the cluster.
    void showMachine(const std::string& name);
    /// Turns to the map, if there is one.
    void showNetwork();
    /// A copy of the whole for a file, judged as it stands. In the middle of a run it says that it is incomplete.
    Snapshot judgedCopy() const;
    /// Throws Error.
    void save(const std::filesystem::path& path);

signals:
    /// Another machine has taken the place of the last. machineChanged() follows.
    void opened();
    /// The graph is not as it was. changed() follows.
    void machineChanged();
    /// Anything in the snapshot may differ.
    void changed();
    /// A watch has more to say, but nothing new: only the headline and the sums differ.
    void summed();
    /// A source has been merged in, or taken back.
    void added();
    /// A check has ended, and has been judged.
    void checked();
    /// A comparison has begun. changed() follows.
    void compared();
    /// Tests that the user chose are about to run.
    void runStarted(const lanemap::TestCase& first);
    void saved(const std::filesystem::path& file);
    void remoteProgramMissing(const QString& message, const lanemap::ui::Opening& opening);

private:
    struct Addition {
        std::vector<std::string> names;
        std::shared_ptr<const Snapshot> before;
    };

    bool refuseWhileWatching();
    void queueAddition(const std::vector<std::string>& names, const std::shared_ptr<const PastedText>& paste);
    void queueCheck(CheckDepth depth, bool worthSaving);
    void queueRewiring(const std::function<void(Workbench&)>& rewire);
    void runCheck(CheckDepth depth, bool worthSaving, std::stop_token stop);
    WorkObserver observer(bool worthSaving);
    void publish(std::optional<Opening> opening = {});
    void start(const Opening& opening);
    void keep(const std::shared_ptr<const PastedText>& paste);
    void turnTo(std::optional<std::string> machine);
    void findShown();
    void announce();
    void receive(const Measurement& measurement);

    Snapshot m_whole;
    const Snapshot* m_shown = &m_whole;
    std::optional<std::string> m_chosenMachine; ///< without, the one that the verdict is about
    bool m_networkChosen = false;
    std::vector<Addition> m_additions;
    std::map<std::string, std::shared_ptr<const PastedText>> m_pastes;
    std::set<std::string> m_unsavedPastes;
    std::vector<LinkId> m_degraded;
    std::shared_ptr<const Snapshot> m_earlier;
    std::optional<Diff> m_diff;
    std::optional<Opening> m_opening;
    std::optional<std::string> m_whyNotMeasurable;
    std::optional<std::string> m_whyNotWatchable;
    QDeadlineTimer m_figuresFresh; ///< those in the findings of a watch
    int m_openingsQueued = 0;
    bool m_unsaved = false;
    bool m_measuring = false;
    bool m_checkEnded = false; ///< and its verdict is on its way
    QTimer m_refresh;
    std::unique_ptr<Workbench> m_workbench; ///< only for the worker's thread
    Worker m_worker;
    std::unique_ptr<LiveWatch> m_watch; ///< goes before the worker, whose thread started its probe
};

} // namespace lanemap::ui
