// SPDX-License-Identifier: GPL-3.0-or-later
// Words what nvlink_state.h finds.
#include "diagnose/rules/nvlink_state.h"
#include "diagnose/rules/rules.h"
#include "model/fabric_facts.h"
#include "model/tool_facts.h"

namespace lanemap::rules {
namespace {

using NvLinkGroup = std::vector<NvLinkJudgement>;

std::vector<NodeId> gpusIn(const NvLinkGroup& group)
{
    std::vector<NodeId> gpus;
    for (const NvLinkJudgement& own : group)
        gpus.push_back(own.gpu->id);
    return gpus;
}

std::vector<std::string> nvLinkSteps(const NvLinkGroup& group)
{
    const NvLinkJudgement& first = group.front();
    const bool bridged = !isOnBoard(formOf(*first.gpu)) && first.severity != Severity::Fault;
    return {bridged ? "Reseat the NVLink bridges."
                    : "Reset the GPUs or reboot. Links that stay down are for the vendor.",
            commandStep("nvidia-smi nvlink --status" + (group.size() == 1 ? smiSelector(*first.gpu) : ""))};
}

std::vector<LinkId> linksThatLack(const Machine& machine, const std::vector<NodeId>& lacking)
{
    std::vector<LinkId> suspects;
    for (const NodeId& gpu : lacking) {
        const auto links = fabricLinksOf(machine, gpu);
        for (const Link* link : links) {
            // The switches of a board take different shares, so a link is held against the other GPUs' to the same one.
            const auto isWider
                = [&](const Link* other) { return other->kind == LinkKind::NvLink && other->count > link->count; };
            const bool suspect = leadsToNvSwitch(machine, *link)
                ? links.size() == 1 || link->count == 0 || std::ranges::any_of(machine.linksOf(link->b), isWider)
                : std::ranges::count(lacking, link->otherEnd(gpu)) > 0;
            if (suspect)
                appendOnce(suspects, link->id);
        }
    }
    return suspects;
}

std::string nvLinksDownInWords(const Inquiry& inquiry, const NvLinkGroup& group)
{
    const NvLinkJudgement& first = group.front();
    const std::string names = inquiry.names(gpusIn(group));
    const bool alike = std::ranges::all_of(
        group, [&](auto& own) { return own.active == first.active && own.wanted == first.wanted; });
    if (alike && first.active == 0 && (group.size() > 1 || !first.listed))
        return fmt::format("{} {} no NVLink up, so copies between GPUs fall back to PCIe.", names,
                           byNumber(group, "has", "have"));
    if (group.size() == 1)
        return fmt::format("{} has {} of its {} NVLinks up.", names, first.active, first.wanted);
    int missing = 0;
    for (const NvLinkJudgement& own : group)
        missing += own.wanted - own.active;
    if (group.size() > 2 && missing == first.wanted && !first.switched && inquiry.gpus.size() % 2 == 1) {
        return fmt::format(
            "{} lack {} NVLinks between them, as many as one GPU has: they probably led to a GPU that is missing.",
            names, missing);
    }
    return alike ? fmt::format("{} each have {} of their {} NVLinks up.", names, first.active, first.wanted)
                 : fmt::format("{} have NVLinks down, {} link ends in all.", names, missing);
}

/// "no NVLink", "4 of 6 NVLinks", "4 to 5 of 6 NVLinks"
std::string linksUpInWords(const NvLinkGroup& group)
{
    const auto [least, most] = std::ranges::minmax(group, {}, &NvLinkJudgement::active);
    if (most.active == 0)
        return "no NVLink";
    const std::string upper = least.active < most.active ? fmt::format(" to {}", most.active) : "";
    return fmt::format("{}{} of {} NVLinks", least.active, upper, most.wanted);
}

Finding& reportNvLinksDown(Inquiry& inquiry, const NvLinkGroup& group, std::string summary)
{
    Finding& finding = inquiry.report(Rule::NvLinkDown, group.front().severity, std::move(summary), gpusIn(group));
    for (const NvLinkJudgement& own : group) {
        const auto inactive = own.gpu->facts.get(fact::nvlinksInactive);
        if (own.listed || own.active > 0)
            finding.evidence.push_back(fmt::format("{} has {} of {} up{}.", displayName(*own.gpu), own.active,
                                                   own.wanted, inactive ? "; inactive: " + *inactive : ""));
    }
    if (finding.evidence.empty())
        finding.evidence.emplace_back(
            "Their wiring shows no NVLink. MIG mode turns it off on purpose, and so does NVreg_NvLinkDisable.");
    finding.suspects = linksThatLack(inquiry.machine, finding.affects);
    finding.seen = true;
    finding.next = nvLinkSteps(group);
    return finding;
}

void reportNvLinkState(Inquiry& inquiry, NvLinkState state, const NvLinkGroup& group)
{
    const std::string names = inquiry.names(gpusIn(group));
    const NvLinkJudgement& first = group.front();
    const std::string_view have = byNumber(group, "has", "have");
    switch (state) {
    case NvLinkState::Down:
        reportNvLinksDown(inquiry, group, nvLinksDownInWords(inquiry, group));
        break;
    case NvLinkState::LikeAGuests:
        reportNvLinksDown(
            inquiry, group,
            fmt::format("{} {} {} up, which is a fault unless this machine has only part of a board, as a small "
                        "virtual one does.",
                        names, have, linksUpInWords(group)))
            .next.push_back(commandStep("systemd-detect-virt"));
        break;
    case NvLinkState::Unbridged:
        reportNvLinksDown(inquiry, group,
                          fmt::format("{} have no NVLink up, while other cards like them are bridged: a bridge is "
                                      "loose, or was never fitted.",
                                      names));
        break;
    case NvLinkState::Unwired:
        if (first.active == 0 && !isOnBoard(formOf(*first.gpu))) {
            inquiry.clue
                = inquiry
                      .report(Rule::NvLinkUnused, Severity::Note,
                              fmt::format("{} {} no NVLink up, which is normal for a card unless a bridge is fitted.",
                                          names, have),
                              gpusIn(group))
                      .summary;
        } else {
            inquiry.report(Rule::NvLinkUnused, Severity::Note,
                           fmt::format("The inactive NVLinks of {} are normal: the driver also lists links that lead "
                                       "to no bridge or peer here.",
                                       names),
                           gpusIn(group));
        }
        break;
    case NvLinkState::Abridged:
        inquiry.clue = fmt::format(
            "The NVLinks that are listed are up, but the list leaves out some of the {} that the model has.",
            modelOf(*first.gpu)->fabric->links);
        inquiry.leaveUnchecked(fmt::format("the NVLinks of {} that the list leaves out", names),
                               commandStep("nvidia-smi nvlink --status"));
        break;
    case NvLinkState::Unjudged:
    case NvLinkState::Sound:
        break;
    }
}

void reportSlowNvLinks(Inquiry& inquiry, NvLinkGroup group)
{
    std::erase_if(group, [](const NvLinkJudgement& own) { return !own.slowest; });
    if (group.empty())
        return;
    const NvLinkJudgement& worst = *std::ranges::min_element(group, {}, &NvLinkJudgement::slowest);
    Finding& finding = inquiry.report(
        Rule::LowLinkSpeed, isOnBoard(formOf(*worst.gpu)) ? Severity::Fault : Severity::Warning,
        fmt::format("{} {} an NVLink that runs at {}{}.", inquiry.names(gpusIn(group)),
                    byNumber(group, "has", "each have"), toString(*worst.slowest),
                    worst.usual > *worst.slowest ? " instead of " + toString(worst.usual) : ", slower than the others"),
        gpusIn(group));
    for (const NvLinkJudgement& own : group) {
        if (const auto numbers = own.gpu->facts.get(fact::nvlinksSlow))
            finding.evidence.push_back(fmt::format("Slow on {}: link {}.", displayName(*own.gpu), *numbers));
    }
    finding.next = nvLinkSteps(group);
}

void noteBandwidthMode(Inquiry& inquiry)
{
    std::map<std::string, std::vector<NodeId>> byMode;
    for (const Node* gpu : inquiry.gpus) {
        if (const auto mode = gpu->facts.get(fact::nvlinkMode))
            byMode[*mode].push_back(gpu->id);
    }
    for (const auto& [mode, gpus] : byMode) {
        const auto share = inquiry.machine.node(gpus.front()).facts.get(fact::nvlinkShare);
        Finding& finding
            = inquiry.report(Rule::NvLinkThrottled, Severity::Note,
                             fmt::format("The driver is set to cut the NVLink bandwidth of {} (mode: {}), so {}.",
                                         inquiry.names(gpus), mode,
                                         share > 0 ? shareInWords(*share) + " of the usual rate is expected"
                                                   : "their NVLink rates are not judged"),
                             gpus);
        finding.next = {"It saves power. If it is not meant, remove NVreg_RmNvlinkBandwidth from the driver's options:",
                        commandStep("grep -r RmNvlinkBandwidth /etc/modprobe.d")};
    }
}

void judgeC2cLinks(Inquiry& inquiry)
{
    for (const Link& link : inquiry.machine.links()) {
        const auto total = link.facts.get(fact::c2cLinksTotal);
        if (!total || !link.count)
            continue;
        ++inquiry.judgedStates;
        if (*link.count >= *total) {
            inquiry.readsWell(link);
            continue;
        }
        Finding& finding = inquiry.report(Rule::NvLinkDown, Severity::Fault,
                                          fmt::format("{} has {} of the {} NVLink-C2C links to its CPU up.",
                                                      inquiry.name(link.b), *link.count, *total),
                                          {link.b});
        finding.suspects = {link.id};
        finding.seen = true;
        finding.next
            = {"Cycle the power. Links that stay down are for the vendor.", commandStep("nvidia-smi c2c --status")};
    }
}

} // namespace

void nvlinks(Inquiry& inquiry)
{
    const NvLinkGroup all = judgeNvLinks(inquiry);
    std::map<std::pair<NvLinkState, Severity>, NvLinkGroup> groups;
    for (const NvLinkJudgement& own : all) {
        const bool sound = own.state == NvLinkState::Sound;
        inquiry.judgedStates += own.listed && (sound || own.active > 0) ? 1 : 0;
        const bool spare = sound && own.active < own.gpu->facts.get(fact::nvlinksTotal);
        groups[{spare ? NvLinkState::Unwired : own.state, own.severity}].push_back(own);
        // Both ends of a link report it, so one that has all of its own vouches for each.
        for (const Link* link : inquiry.machine.linksOf(own.gpu->id)) {
            if (link->kind == LinkKind::NvLink && sound && !own.slowest)
                inquiry.readsWell(*link);
        }
    }
    for (const auto& [key, group] : groups)
        reportNvLinkState(inquiry, key.first, group);
    reportSlowNvLinks(inquiry, all);
    judgeC2cLinks(inquiry);
    noteBandwidthMode(inquiry);
    grownNvLinkErrors(inquiry);
}

void cubeMesh(Inquiry& inquiry)
{
    for (const PartialMesh& mesh : knownMeshes()) {
        std::vector<NodeId> meshed;
        for (const Node* gpu : inquiry.gpus) {
            const auto peers = std::ranges::count_if(fabricLinksOf(inquiry.machine, gpu->id), [&](const Link* link) {
                return link->kind == LinkKind::NvLink && !leadsToNvSwitch(inquiry.machine, *link);
            });
            if (peers == mesh.peers)
                meshed.push_back(gpu->id);
        }
        if (std::ssize(meshed) == mesh.gpus) {
            inquiry.report(
                Rule::CubeMesh, Severity::Note,
                "The NVLinks form a cube mesh: each GPU is wired to four others, so pairs differ in speed by design.",
                meshed);
            return;
        }
    }
}

} // namespace lanemap::rules
