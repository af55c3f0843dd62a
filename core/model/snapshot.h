// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/event.h"
#include "model/link_evidence.h"
#include "model/measurement.h"

#include <memory>

namespace lanemap {

enum class Severity { Note, Warning, Fault };
constexpr const char* spellingOf(Severity value)
{
    switch (value) {
    case Severity::Note:
        return "note";
    case Severity::Warning:
        return "warning";
    case Severity::Fault:
        return "fault";
    }
    return nullptr;
}

/// The values are the exit statuses.
enum class Verdict { Ok, Warning, Fault, Unknown };
constexpr const char* spellingOf(Verdict value)
{
    switch (value) {
    case Verdict::Ok:
        return "ok";
    case Verdict::Warning:
        return "warning";
    case Verdict::Fault:
        return "fault";
    case Verdict::Unknown:
        return "unknown";
    }
    return nullptr;
}

/// A fault outranks an unknown, which outranks a warning.
Verdict worseOf(Verdict first, Verdict second);

struct Finding {
    std::string rule;
    Severity severity = Severity::Note;
    std::string summary; ///< one sentence
    std::vector<NodeId> affects;
    std::vector<LinkId> suspects; ///< likeliest first
    bool seen = false;            ///< the suspects' own state shows the fault; otherwise they are deduced
    std::vector<std::string> evidence;
    std::vector<std::string> next; ///< what to do; see commandStep()
    std::vector<MeasurementId> measurements;
    std::vector<TestCase> followUps; ///< tests that would tell the suspects apart
    bool accepted = false;           ///< the site accepts it, so it does not count toward the verdict
    std::string machine;             ///< in a cluster, the one whose ids these are
    std::vector<Source> sources;     ///< the lines that it rests on, besides those of its measurements
    std::vector<LinkId> cables;      ///< the suspects between machines, likeliest first
    std::vector<SwitchId> switches;  ///< those that it is about as a whole

    bool operator==(const Finding&) const = default;
};

/// Whether it counts toward the verdict.
bool isAlarm(const Finding& finding);
/// Keeps the order of equally grave ones.
void sortGravestFirst(std::vector<Finding>& findings);
/// A next step that is a shell command.
std::string commandStep(std::string_view command);
/// The command of such a step; nothing for a step in words.
std::optional<std::string_view> commandOf(std::string_view step);

/// Something that could not be checked, and the way to check it.
struct Unchecked {
    std::string what;
    std::string how;

    bool operator==(const Unchecked&) const = default;
};

enum class NoticeKind {
    Read,          ///< what a source contributed
    Skipped,       ///< a part of a source that was not used
    Assumed,       ///< a guess that had to be made
    Contradiction, ///< two sources disagree
    Unavailable,   ///< a library or file that could not be used
    Suggestion,    ///< the command whose output would add most
    Incomplete,    ///< tests that should have run did not, so the verdict cannot be ok
    StuckProbe,    ///< a probe of this or an earlier run could not be killed
    Frozen,        ///< an earlier run never came back from a peer test
    Unread,        ///< quotes a line that no reader took and that may tell of a fault, so the verdict cannot be ok
};
constexpr const char* spellingOf(NoticeKind value)
{
    switch (value) {
    case NoticeKind::Read:
        return "read";
    case NoticeKind::Skipped:
        return "skipped";
    case NoticeKind::Assumed:
        return "assumed";
    case NoticeKind::Contradiction:
        return "contradiction";
    case NoticeKind::Unavailable:
        return "unavailable";
    case NoticeKind::Suggestion:
        return "suggestion";
    case NoticeKind::Incomplete:
        return "incomplete";
    case NoticeKind::StuckProbe:
        return "stuck-probe";
    case NoticeKind::Frozen:
        return "frozen";
    case NoticeKind::Unread:
        return "unread";
    }
    return nullptr;
}

/// A remark on how the snapshot was gathered.
struct Notice {
    NoticeKind kind = NoticeKind::Read;
    std::string text;
    Source source;
    std::vector<NodeId> nodes;

    bool operator==(const Notice&) const = default;
};

/// Where the lines of one text went. Blank ones are not counted.
struct LineCount {
    std::string file;
    int read = 0;
    int silent = 0; ///< known to say nothing: prose, prompts, legends
    int unread = 0;
    std::vector<int> unreadLines; ///< the numbers of the first thousand

    bool operator==(const LineCount&) const = default;
};

struct StateReading {
    std::string value; ///< "x8", "down", "12 of 18"
    Source source;

    bool operator==(const StateReading&) const = default;
};

/// Two readings of one state, of which one is healthier. The graph holds the worse, unless it was repaired.
struct Dispute {
    NodeId node;       ///< the device; for a link, the one at end b
    std::string state; ///< "PCIe width", "port 1"
    StateReading worse;
    StateReading better;
    bool repaired = false; ///< the better one is live, or known to be later

    bool operator==(const Dispute&) const = default;
};

struct AcceptedFinding {
    std::string rule;
    std::vector<std::string> devices; ///< ids, PCI addresses or places; empty accepts the rule everywhere
    std::string reason;

    bool operator==(const AcceptedFinding&) const = default;
};

struct Cluster;
struct Network;
struct WatchSummary;
struct Snapshot;

/// Everything but the machine and its measurements that findings depend on.
struct Policy {
    std::map<std::string, double> thresholds; ///< overrides, by the names in docs/rules.md
    std::optional<int> expectedGpus;
    std::optional<int> expectedHcas;
    bool assumeBareMetal = false;
    std::vector<AcceptedFinding> accepted;
    std::shared_ptr<const Snapshot> baseline;
    std::optional<int> expectedPorts;     ///< active ones
    std::optional<Rate> expectedPortRate; ///< the least that counts as one of them
    bool strict = false;                  ///< for acceptance: rates must reach 90%, and every link be proven
};

struct Snapshot {
    Machine machine;
    std::vector<Measurement> measurements;
    std::vector<Notice> notices;
    Policy policy;

    // Derived from the above by diagnose(), and recomputed on opening.
    std::vector<Finding> findings; ///< gravest first
    std::vector<Unchecked> unchecked;
    Verdict verdict = Verdict::Unknown;
    std::string headline; ///< the verdict's reason, in one sentence
    std::map<LinkId, LinkEvidence> evidence;
    std::unordered_map<MeasurementId, Judgement> judgements;
    std::vector<NodeId> hostTested; ///< GPUs whose host copies are normal, over links that are not in the graph

    // More of what the sources gave.
    std::vector<Event> events;
    std::vector<Dispute> disputes;
    std::vector<LineCount> lines;
    /// The other machines, if any. Verdict and headline then cover them too; see allFindings() for their findings.
    std::shared_ptr<const Cluster> cluster;
    /// What lies between the machines, if anything is known of it. Of a cluster, only the top has one.
    std::shared_ptr<const Network> network;
    std::shared_ptr<const WatchSummary> watched; ///< what a watch saw of a running job, summed up

    /// Appends the measurement under a fresh id.
    Measurement& add(Measurement measurement);
    /// As add(), but in place of an earlier result for the same cell and run, unless that one was imported.
    Measurement& record(Measurement measurement);
    const Measurement* findMeasurement(const MeasurementId& id) const;
};

} // namespace lanemap
