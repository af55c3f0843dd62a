// SPDX-License-Identifier: GPL-3.0-or-later
// Devices that went, or stopped answering, during a watch; and what the watch could not see.
#include "diagnose/rules/rules.h"
#include "model/watch_summary.h"
#include "watch/recording.h"

#include <set>

namespace lanemap::rules {
namespace {

/// A driver that starts a GPU or a job can hold its lock for some seconds.
constexpr Seconds hungSilence{10};

void reportVanished(Inquiry& inquiry, const WatchSummary& watched)
{
    std::vector<NodeId> devices;
    Seconds first = watched.length;
    for (const auto& [id, when] : watched.lost) {
        if (const Node* node = inquiry.machine.findNode(id); node && !node->facts.holds(fact::lost)) {
            devices.push_back(id);
            first = std::min(first, when);
        }
    }
    if (devices.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::DeviceVanished, Severity::Fault,
        fmt::format("{} vanished {} into the watch.", inquiry.names(devices), lengthText(first)), devices);
    for (const NodeId& id : devices) {
        if (const Link* link = inquiry.machine.uplink(id))
            finding.suspects.push_back(link->id);
    }
    finding.next = {"Unless someone removed it or its driver, it has fallen off the bus. The kernel's log says which:",
                    commandStep("sudo dmesg | lanemap check --passive local -")};
}

void reportSilent(Inquiry& inquiry, const WatchSummary& watched)
{
    std::vector<NodeId> devices;
    Seconds longest{};
    for (const auto& [id, length] : watched.silent) {
        if (inquiry.machine.findNode(id) && !watched.lost.contains(id)) {
            devices.push_back(id);
            longest = std::max(longest, length);
        }
    }
    if (devices.empty())
        return;
    Finding& finding
        = inquiry.report(Rule::DriverSilent, longest >= hungSilence ? Severity::Warning : Severity::Note,
                         fmt::format("The driver gave no answer about {} for {}, so {} traffic was unknown.",
                                     inquiry.names(devices), lengthText(longest), byNumber(devices, "its", "their")),
                         devices);
    finding.next = {"See whether the driver hangs:", commandStep("sudo dmesg | lanemap check --passive local -")};
    if (longest > watched.length / 10)
        inquiry.doubt(finding.summary);
}

/// A counter that stops early, or answers only now and then, has seen too little for an ok.
void doubtPatchyCounters(Inquiry& inquiry, const WatchSummary& watched)
{
    // Some intervals are always lost, to a reset or a late reading.
    constexpr Seconds briefGap{5};
    std::vector<NodeId> devices;
    Seconds most{};
    for (const WatchedTraffic& traffic : watched.traffic) {
        const NodeId& device = traffic.mean.device;
        if (!traffic.mean.inferred && inquiry.machine.findNode(device) && !watched.lost.contains(device)
            && watched.length - traffic.counted > std::max(briefGap, watched.length / 2)) {
            appendOnce(devices, device);
            most = std::max(most, traffic.counted);
        }
    }
    if (!devices.empty())
        inquiry.doubt(fmt::format("Counters of {} could be read for only {} of the {} watched, so most of {} traffic "
                                  "is unknown.",
                                  inquiry.names(devices), lengthText(most), lengthText(watched.length),
                                  byNumber(devices, "its", "their")));
}

void noteUncounted(Inquiry& inquiry, const WatchSummary& watched)
{
    std::set<NodeId> counted;
    for (const WatchedTraffic& traffic : watched.traffic) {
        if (traffic.mean.kind == LinkKind::Pcie || traffic.mean.kind == LinkKind::C2c)
            counted.insert(traffic.mean.device);
    }
    std::vector<NodeId> uncounted;
    for (const Node* gpu : inquiry.gpus) {
        if (!counted.contains(gpu->id) && !watched.lost.contains(gpu->id) && !gpu->facts.holds(fact::onPackage))
            uncounted.push_back(gpu->id);
    }
    if (!uncounted.empty() && watched.length > Seconds()) {
        inquiry.leaveUnchecked(
            fmt::format("the host traffic of {}, for which no counter could be read", inquiry.names(uncounted)), "");
        // Nobody expects to see the GPUs of other containers.
        std::erase_if(uncounted, [&](const NodeId& id) { return inquiry.machine.node(id).facts.holds(fact::hidden); });
        if (!uncounted.empty())
            inquiry.caveats.push_back(
                fmt::format("the host traffic of {} could not be read", inquiry.names(uncounted)));
    }
    if (watched.traffic.empty() && inquiry.readings.empty())
        inquiry.doubt(watched.length > Seconds() ? "No counter of traffic could be read, so the watch saw nothing."
                                                 : "The watch ended before its first interval.");
}

} // namespace

void watchedDevices(Inquiry& inquiry)
{
    const WatchSummary* watched = inquiry.snapshot.watched.get();
    if (!watched)
        return;
    reportVanished(inquiry, *watched);
    reportSilent(inquiry, *watched);
    doubtPatchyCounters(inquiry, *watched);
    noteUncounted(inquiry, *watched);
    const auto isOpenEnd = [](const Notice& notice) { return notice.source.reader == recordingReader; };
    if (std::ranges::any_of(inquiry.snapshot.notices, isOpenEnd))
        inquiry.caveats.emplace_back("the recording stops there without its closing line");
}

} // namespace lanemap::rules
