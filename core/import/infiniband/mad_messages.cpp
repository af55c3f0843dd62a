// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/mad_messages.h"

#include "import/infiniband/port_text.h"
#include "model/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>

namespace lanemap {
namespace {

/// "Lid 14 port 1" or "DR path slid 0; dlid 0; 0,1,8 Attr 0x15:3"
MadMessage unansweredAt(LineCursor cursor)
{
    constexpr int nodeInfo = 0x11;
    constexpr int portInfo = 0x15;
    constexpr int vendorPortInfo = 0xff90;
    constexpr std::size_t longestRoute = 64;
    Silence silence;
    if (cursor.skip("Lid")) {
        silence.lid = cursor.number();
        const auto port = cursor.skip("port") ? cursor.number() : std::nullopt;
        silence.port = port > 0 && port < 255 ? port : std::nullopt;
        return {silence.lid ? MadMessage::Kind::Unanswered : MadMessage::Kind::Other, std::move(silence)};
    }
    if (!cursor.skip("DR path"))
        return {};
    if (cursor.skip("slid") && cursor.upTo("dlid"))
        cursor.upTo(";");
    if (cursor.number() != 0)
        return {};
    while (cursor.skip(",") && silence.route.size() < longestRoute)
        silence.route.push_back(cursor.number().value_or(0));
    const auto attribute = cursor.skip("Attr 0x") ? cursor.number(16) : std::nullopt;
    // Only FDR10 is told by it, and devices that lack it refuse it.
    if (attribute == vendorPortInfo && contains(cursor.rest(), "bad status 0x"))
        return {MadMessage::Kind::Harmless};
    silence.ofNewDevice = attribute == nodeInfo;
    if (attribute == portInfo && cursor.skip(":"))
        silence.port = cursor.number();
    return {MadMessage::Kind::Unanswered, std::move(silence)};
}

MadMessage warningOf(std::string_view text)
{
    if (LineCursor cursor(text); cursor.upTo("dport ("))
        return unansweredAt(cursor);
    if (LineCursor cursor(text); cursor.upTo("query failed on ")) {
        const std::string_view name = cursor.upToLast(", ").value_or("");
        MadMessage message = unansweredAt(cursor);
        message.silence.name = descriptionOf(name);
        return message;
    }
    // The line after a timeout names the port.
    constexpr auto harmless = std::to_array<std::string_view>(
        {"sim_connect: attached", "PortXmitWait not indicated", "recv failed: Connection timed out", "timeout after"});
    const bool known = std::ranges::any_of(harmless, [&](std::string_view part) { return contains(text, part); });
    return {known ? MadMessage::Kind::Harmless : MadMessage::Kind::Other};
}

std::string addressOfSilent(const Silence& silence)
{
    std::string device = silence.name;
    if (device.empty() && silence.lid)
        device = fmt::format("LID {}", *silence.lid);
    if (device.empty())
        device = fmt::format("the device at directed route 0{}{}", silence.route.empty() ? "" : ",",
                             fmt::join(silence.route, ","));
    return silence.port ? fmt::format("{} port {}", device, *silence.port) : device;
}

} // namespace

std::optional<MadMessage> parseMadMessage(std::string_view text)
{
    if (text.starts_with("ibwarn: ["))
        return warningOf(text);
    if (text.starts_with("DR path ") && contains(text, " -> "))
        return MadMessage{MadMessage::Kind::Harmless};
    const std::string_view file = text.substr(0, text.find(' '));
    if (!file.ends_with(';') || !(contains(file, "query_smp.c:") || contains(file, "ibnetdisc.c:")))
        return std::nullopt;
    LineCursor cursor(text);
    return contains(text, "bad status") && cursor.upTo("mad (") ? unansweredAt(cursor) : MadMessage();
}

std::vector<std::string> addressesOf(const std::vector<Silence>& silences)
{
    std::vector<std::string> addresses;
    std::set<std::string> seen;
    for (const Silence& silence : silences) {
        if (std::string address = addressOfSilent(silence); seen.insert(address).second)
            addresses.push_back(std::move(address));
    }
    return addresses;
}

} // namespace lanemap
