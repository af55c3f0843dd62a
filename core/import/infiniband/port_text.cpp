// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/port_text.h"

#include "import/fields.h"
#include "model/text.h"

#include <array>
#include <cmath>

namespace lanemap {
namespace {

struct CounterSpelling {
    std::string_view current;
    std::string_view before2011;
    std::string_view kernel;
    bool ofCable;
};

constexpr auto counterSpellings = std::to_array<CounterSpelling>({
    {"SymbolErrorCounter", "SymbolErrors", "symbol_error", true},
    {"LinkErrorRecoveryCounter", "LinkRecovers", "link_error_recovery", true},
    {"LinkDownedCounter", "LinkDowned", "link_downed", true},
    {"PortRcvErrors", "RcvErrors", "port_rcv_errors", true},
    {"LocalLinkIntegrityErrors", "LinkIntegrityErrors", "local_link_integrity_errors", true},
    {"ExcessiveBufferOverrunErrors", "ExcBufOverrunErrors", "excessive_buffer_overrun_errors", true},
    {"PortRcvRemotePhysicalErrors", "RcvRemotePhysErrors", "port_rcv_remote_physical_errors", false},
    {"PortRcvSwitchRelayErrors", "RcvSwRelayErrors", "port_rcv_switch_relay_errors", false},
    {"PortXmitDiscards", "XmtDiscards", "port_xmit_discards", false},
    {"PortXmitConstraintErrors", "XmtConstraintErrors", "port_xmit_constraint_errors", false},
    {"PortRcvConstraintErrors", "RcvConstraintErrors", "port_rcv_constraint_errors", false},
    {"VL15Dropped", "VL15Dropped", "VL15_dropped", false},
    {"PortXmitWait", "XmtWait", "port_xmit_wait", false},
});

bool isLinkWidth(std::optional<int> width)
{
    return width == 1 || width == 2 || width == 4 || width == 8 || width == 12;
}

/// "undefined (16)": the bit of a width or a speed that is newer than the tool.
std::optional<int> takeUndefinedBit(LineCursor& cursor)
{
    const auto bit = cursor.skip("(") ? cursor.number() : std::nullopt;
    return cursor.skip(")") ? bit : std::nullopt;
}

/// "53.125 Gbps", which is one lane's signalling rate. False if the text is no speed.
bool takeLaneSpeed(LineCursor& cursor, std::optional<LaneSpeed>& speed)
{
    if (cursor.skip("undefined")) {
        const auto bit = takeUndefinedBit(cursor);
        if (bit == 4 || bit == 8)
            speed = bit == 4 ? LaneSpeed::Hdr : LaneSpeed::Ndr;
        return bit.has_value();
    }
    if (cursor.skip("Extended speed") || cursor.skip("No Extended Speed"))
        return true;
    if (cursor.skip("FDR10")) {
        speed = LaneSpeed::Fdr10;
        return true;
    }
    constexpr auto signallingRates = std::to_array<std::pair<double, LaneSpeed>>({{2.5, LaneSpeed::Sdr},
                                                                                  {5, LaneSpeed::Ddr},
                                                                                  {10, LaneSpeed::Qdr},
                                                                                  {14.0625, LaneSpeed::Fdr},
                                                                                  {25.78125, LaneSpeed::Edr},
                                                                                  {53.125, LaneSpeed::Hdr},
                                                                                  {106.25, LaneSpeed::Ndr},
                                                                                  {212.5, LaneSpeed::Xdr}});
    const double gigabits = parseFigure(trim(cursor.upTo("Gbps").value_or(""))).value_or(0);
    for (const auto& [rate, generation] : signallingRates) {
        if (std::abs(gigabits - rate) < 0.01 * rate) {
            speed = cursor.skip("(FDR10)") ? LaneSpeed::Fdr10 : generation;
            return true;
        }
    }
    return false;
}

bool takeWidth(LineCursor& cursor, std::optional<int>& width)
{
    LineCursor ahead = cursor;
    const auto lanes = ahead.number();
    if (!isLinkWidth(lanes) || !ahead.skip("X"))
        return false;
    width = lanes;
    cursor = ahead;
    return true;
}

/// "4X 53.125 Gbps Active/  LinkUp)"
bool readLinkState(std::string_view text, PortReading& reading)
{
    LineCursor cursor(text);
    const std::string_view front = trim(cursor.upTo("/").value_or(""));
    const std::size_t stateStart = front.find_last_of(" )") + 1;
    const std::string_view state = front.substr(stateStart);
    reading.physicalState = descriptionOf(cursor.upTo(")").value_or(""));
    if (state == "Down") {
        // What else a port says while it is down need not be true.
        reading.state = PortState::Down;
        return true;
    }
    if (state != "Active" && state != "Armed" && !state.starts_with("Init"))
        return false;
    reading.state = state == "Active" ? PortState::Active : PortState::Initializing;
    LineCursor mode(front.substr(0, stateStart));
    if (mode.skip("undefined")) {
        if (takeUndefinedBit(mode) == 16)
            reading.mode.width = 2;
    } else if (!takeWidth(mode, reading.mode.width)) {
        return false;
    }
    return takeLaneSpeed(mode, reading.mode.speed) && mode.done();
}

/// "(Could be 4X Could be 10.0 Gbps)"
void readHints(LineCursor cursor, CableMode& couldBe)
{
    while (cursor.upTo("Could be")) {
        // A speed's unit must not be sought in the next hint.
        LineCursor hint(cursor.rest().substr(0, cursor.rest().find("Could be")));
        LineCursor unknown = hint;
        if (unknown.skip("undefined") && takeUndefinedBit(unknown) == 16)
            couldBe.width = 2;
        else if (!takeWidth(hint, couldBe.width))
            takeLaneSpeed(hint, couldBe.speed);
    }
}

/// "2 7[  ]". The brackets may hold the number on the chassis.
bool takeLidAndPort(LineCursor& cursor, PortName& port)
{
    const auto lid = cursor.number();
    port.lid = assignedLid(lid);
    port.number = cursor.number();
    if (!lid || !port.number || !cursor.skip("["))
        return false;
    cursor.number();
    return cursor.skip("]");
}

} // namespace

std::string descriptionOf(std::string_view text)
{
    constexpr std::size_t longestDescription = 200;
    std::string description(trim(text).substr(0, longestDescription));
    const auto repeats
        = std::ranges::unique(description, [](char one, char next) { return one == ' ' && next == ' '; });
    description.erase(repeats.begin(), repeats.end());
    return printable(description);
}

std::optional<CableMode> takeMode(LineCursor& cursor)
{
    CableMode mode;
    if (!cursor.skip("??")) {
        mode.width = cursor.number();
        if (!isLinkWidth(mode.width) || !cursor.skip("x"))
            return std::nullopt;
    }
    const std::string_view speed = cursor.word();
    mode.speed = parseEnum<LaneSpeed>(speed);
    return mode.speed || speed == "???" ? std::optional(mode) : std::nullopt;
}

std::optional<PortReading> parseLinkRow(std::string_view text)
{
    PortReading reading;
    LineCursor cursor(text);
    if (!takeLidAndPort(cursor, reading.port) || !cursor.skip("==(")
        || !readLinkState(cursor.upTo("==>").value_or(""), reading))
        return std::nullopt;
    if (cursor.skip("\"Port not available\""))
        return reading;
    if (cursor.skip("["))
        return cursor.rest().ends_with(')') ? std::optional(std::move(reading)) : std::nullopt;

    PortName& peer = reading.peer.emplace();
    if (cursor.rest().starts_with("0x"))
        peer.guid = cursor.guid().value_or(Guid());
    if (!takeLidAndPort(cursor, peer) || !cursor.skip("\""))
        return std::nullopt;
    const auto description = cursor.upToLast("\"");
    if (!description || !cursor.rest().starts_with('(') || !contains(cursor.rest(), ")"))
        return std::nullopt;
    peer.device.description = descriptionOf(*description);
    readHints(cursor, reading.couldBe);
    return reading;
}

std::string_view kernelCounterName(std::string_view field)
{
    const auto* found = std::ranges::find_if(counterSpellings, [&](const CounterSpelling& spelling) {
        return field == spelling.current || field == spelling.before2011;
    });
    return found == counterSpellings.end() ? std::string_view() : found->kernel;
}

bool tellsOfCable(std::string_view counter)
{
    const auto* found = std::ranges::find(counterSpellings, counter, &CounterSpelling::kernel);
    return found != counterSpellings.end() && found->ofCable;
}

} // namespace lanemap
