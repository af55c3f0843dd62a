// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/guessing.h"

#include "hardware/catalogue.h"
#include "import/accounting.h"
#include "import/paste/complaints.h"
#include "import/paste/json_strings.h"
#include "import/paste/rejoining.h"
#include "import/paste/script_labels.h"
#include "import/paste/shapes.h"
#include "import/paste/typed_marks.h"
#include "import/paste/wrapping.h"
#include "model/fact_keys.h"
#include "model/network.h"
#include "model/stop.h"
#include "model/text.h"

#include <algorithm>

namespace lanemap {
namespace {

/// People do not mail or mark up more than this, and every guess reads the text again.
constexpr std::size_t largestHandled = 512 * 1024;
/// Programs wrap more than that.
constexpr std::size_t largestWrapped = 16 * 1024 * 1024;

std::size_t valuesIn(const PcieMode& mode)
{
    return (mode.generation ? 1U : 0U) + (mode.width ? 1U : 0U);
}

std::size_t valuesIn(const Network& network)
{
    // Only a whole set of counters leaves its zeros out, and it must outweigh a part that keeps them.
    constexpr std::size_t unlistedZeros = 13;
    std::size_t values = network.devices.size() + network.ranks.size() + 2 * network.measurements.size();
    for (const PortReading& reading : network.ports)
        values += 1 + reading.errors.size() + (reading.everyCounter ? unlistedZeros : 0) + (reading.peer ? 1U : 0U)
            + (reading.mode.known() ? 1U : 0U);
    for (const ImexReading& reading : network.imex) {
        for (const ImexNode& node : reading.nodes)
            values += 1 + node.connections.size();
    }
    return values;
}

std::size_t valuesIn(const Snapshot& snapshot)
{
    const auto known
        = [](std::initializer_list<bool> values) { return static_cast<std::size_t>(std::ranges::count(values, true)); };
    const Machine& machine = snapshot.machine;
    std::size_t values = machine.pairs.size() + machine.software.size() + snapshot.events.size();
    for (const Node& node : machine.nodes()) {
        values += known({true, !node.model.empty(), modelOf(node) != nullptr, !!node.index, !!node.pci, !!node.pciId,
                         !node.cpus.empty()})
            + node.facts.entries().size() + node.errors.size();
        for (const Port& port : node.ports)
            values += known({!!port.state, !!port.layer, !!port.rate, !!port.width, !port.physicalState.empty()});
    }
    for (const Link& link : machine.links())
        values += 1 + valuesIn(link.mode) + valuesIn(link.maxA) + valuesIn(link.maxB) + link.facts.entries().size();
    for (const Measurement& result : snapshot.measurements)
        values += known({true, result.rate || result.latency || result.status != Status::Ok}) * 2;
    return values + (snapshot.network ? valuesIn(*snapshot.network) : 0);
}

/// The values that tell of health, rather than of what is there.
std::size_t figuresIn(const Snapshot& snapshot)
{
    std::size_t figures = snapshot.measurements.size() + snapshot.events.size() + snapshot.machine.pairs.size();
    for (const Link& link : snapshot.machine.links())
        figures += valuesIn(link.mode);
    for (const Node& node : snapshot.machine.nodes())
        figures += node.ports.size() + node.errors.size() + (node.facts.get(fact::nvlinksActive) ? 1U : 0U);
    return figures + (snapshot.network ? snapshot.network->ports.size() + snapshot.network->measurements.size() : 0);
}

struct Understanding {
    std::size_t values = 0;
    std::size_t figures = 0;
    Troubles troubles;
    bool hasLog = false;

    explicit Understanding(const Attempt& attempt) : troubles(countTroubles(attempt))
    {
        for (const PastePart& part : attempt.parts()) {
            for (const Output& output : part.outputs) {
                values += valuesIn(output.reading.snapshot);
                figures += figuresIn(output.reading.snapshot);
                hasLog = hasLog || output.intrudes;
            }
        }
    }

    /// Half a name can pass for a device of its own, so a whole text may hold fewer values than its pieces.
    bool leavesFarLess(const Understanding& other) const
    {
        return 2 * (troubles.unknown + 1) <= other.troubles.unknown && figures >= other.figures
            && 2 * values > other.values && troubles.misread <= other.troubles.misread
            && troubles.complaints >= other.troubles.complaints;
    }

    /// A likely guess wins a tie, except over a log, whose prefixes mean something.
    bool exceeds(const Understanding& other, bool likely) const
    {
        if (leavesFarLess(other) || other.leavesFarLess(*this))
            return leavesFarLess(other);
        // Without its stamps and senders, a log that was read may seem to tell more.
        if (likely && other.hasLog && 2 * troubles.unknown >= other.troubles.unknown
            && troubles.misread >= other.troubles.misread)
            return false;
        if (values > other.values)
            return true;
        const bool tidier = troubles.unknown < other.troubles.unknown && troubles.misread <= other.troubles.misread;
        if (values < other.values && !(likely && tidier && !other.hasLog && 4 * values > other.values))
            return false;
        const auto left = std::pair(troubles.misread, troubles.unknown);
        const auto leftBefore = std::pair(other.troubles.misread, other.troubles.unknown);
        // Merely tidying up must not sweep a complaint away.
        return values > 0 && troubles.complaints >= other.troubles.complaints
            && (left < leftBefore || (left == leftBefore && likely && !other.hasLog));
    }
};

std::vector<bool> unreadIn(const Attempt& attempt)
{
    std::vector<bool> unread;
    for (const PastedLine& line : attempt.lines()) {
        const LineFate fate = attempt.fateOf(line);
        unread.push_back((fate == LineFate::Loose || fate == LineFate::Refused) && !isOrnament(line.text));
    }
    return unread;
}

/// Sets aside the sentences and complaints that stand above lines that could not be read.
bool setIntrudersAside(PastedLines& lines, const std::vector<bool>& unread)
{
    constexpr std::size_t reach = 6;
    bool found = false;
    const PastedLine* below = nullptr;
    for (std::size_t at = lines.size(); at-- > 0;) {
        PastedLine& line = lines[at];
        if (line.aside || isOrnament(line.text))
            continue;
        const bool inReach = below && static_cast<std::size_t>(below - &line) <= reach;
        const bool hasNoFigure = line.text.find_first_of("0123456789,") == std::string_view::npos;
        const bool interjects = unread[at] && !looksLikeRow(line.text)
            && (isComplaint(line.text, false) || isProse(line.text)
                || (inReach && hasNoFigure && looksLikeRow(below->text)));
        line.aside = inReach && interjects;
        found = found || line.aside;
        if (!interjects)
            below = unread[at] ? &line : nullptr;
    }
    return found;
}

class Guesser {
public:
    Guesser(Attempt first, const std::string& name, const std::stop_token& stop, LineStore& store)
        : m_best(std::move(first)), m_understood(m_best), m_name(name), m_stop(stop), m_store(store)
    {
    }

    bool leavesLines() const
    {
        const std::vector<bool> unread = unreadIn(m_best);
        return m_understood.troubles.misread > 0 || std::ranges::find(unread, true) != unread.end();
    }

    void rejoin(const PastedLines& raw)
    {
        const std::vector<std::size_t> widths = likelyWrapWidths(raw, m_understood.troubles.misread > 0);
        for (const auto join : {rejoinWords, rejoinColumns}) {
            int joinedBefore = 0;
            for (const std::size_t width : widths) {
                PastedLines lines = raw;
                if (!join(lines, width, m_store)
                    || std::exchange(joinedBefore, static_cast<int>(lines.size())) == std::ssize(lines))
                    continue;
                unwrapLines(lines, m_store);
                offerWithLabels(std::move(lines));
            }
        }
    }

    void unpack()
    {
        PastedLines lines = m_best.lines();
        if (!unpackJsonStrings(lines, m_store))
            return;
        unwrapLines(lines, m_store);
        offerWithLabels(std::move(lines));
    }

    void peel() { peelFrom(m_best.lines(), unreadIn(m_best)); }

    void dropWhatWasTyped()
    {
        PastedLines lines = m_best.lines();
        if (dropSigns(lines, m_store))
            offer(std::move(lines), true);
        lines = m_best.lines();
        if (dropRemarks(lines, m_store))
            offer(std::move(lines), false);
        lines = m_best.lines();
        if (setIntrudersAside(lines, unreadIn(m_best)))
            offer(std::move(lines), false);
    }

    int improvements() const { return m_improvements; }
    Attempt best() && { return std::move(m_best); }

private:
    /// Returns which of the lines were left unread; nothing if they are past a limit, which is no fault of the text.
    std::vector<bool> offer(PastedLines lines, bool likely)
    {
        try {
            Attempt attempt(std::move(lines), m_name, m_stop);
            std::vector<bool> unread = unreadIn(attempt);
            if (const Understanding understood(attempt); understood.exceeds(m_understood, likely)) {
                ++m_improvements;
                m_best = std::move(attempt);
                m_understood = understood;
            }
            return unread;
        } catch (const Error&) {
            throwIfStopped(m_stop);
            return {};
        }
    }

    void offerWithLabels(PastedLines lines)
    {
        std::vector<bool> unread = offer(lines, false);
        peelFrom(std::move(lines), std::move(unread));
    }

    /// A label may have several fields, and nothing is understood until the last is off.
    void peelFrom(PastedLines lines, std::vector<bool> unread)
    {
        constexpr int mostFields = 8;
        for (int field = 0; field < mostFields && !unread.empty(); ++field) {
            const Peeled peeled = peelLabels(lines, unread);
            if (peeled == Peeled::Nothing)
                return;
            unwrapLines(lines, m_store);
            unread = offer(lines, peeled == Peeled::MostLines);
        }
    }

    Attempt m_best;
    Understanding m_understood;
    const std::string& m_name;
    const std::stop_token& m_stop;
    LineStore& m_store;
    int m_improvements = 0;
};

} // namespace

Attempt bestAttempt(Attempt first, std::string_view text, const std::string& name, const ImportOptions& options,
                    LineStore& store)
{
    if (text.size() > largestWrapped)
        return first;
    Guesser guesser(std::move(first), name, options.stop, store);
    if (guesser.leavesLines() || contains(text, "\\n"))
        guesser.unpack();
    if (guesser.leavesLines() || text.size() <= largestHandled)
        guesser.peel();
    if (text.size() > largestHandled)
        return std::move(guesser).best();
    guesser.dropWhatWasTyped();
    // Rejoining starts again from the lines as they came.
    const int before = guesser.improvements();
    if (guesser.leavesLines())
        guesser.rejoin(unquotedLines(text, name, options.firstLine));
    if (guesser.improvements() > before)
        guesser.dropWhatWasTyped();
    return std::move(guesser).best();
}

} // namespace lanemap
