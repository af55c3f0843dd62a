// SPDX-License-Identifier: GPL-3.0-or-later
// What blocks an all-clear without naming a link: rates that cannot be, and complaints that were not understood.
#include "diagnose/rules/rules.h"

#include <fmt/format.h>

namespace lanemap::rules {
namespace {

/// Rounding, and GB for GiB, can put a true rate this far above the raw one.
constexpr double aboveRawRate = 1.1;
/// Even staged through the host, a copy gets half of one PCIe link, and a poor root complex halves that again.
constexpr double belowAnyRoute = 0.25;
/// Some hosts read from a GPU at half the rate that they write to it. None is known to do worse.
constexpr double lopsided = 0.4;

/// The most that could enter or leave a GPU of this model by any of its links.
std::optional<Rate> ceilingOf(const Node* gpu)
{
    const DeviceModel* model = gpu && gpu->kind == NodeKind::Gpu ? modelOf(*gpu) : nullptr;
    const auto pcie = model && !gpu->facts.holds(fact::onPackage) ? nominalRate(model->pcie) : std::nullopt;
    if (!pcie || model->form == GpuForm::Superchip)
        return std::nullopt;
    return std::max(*pcie, model->fabric ? model->fabric->laneRate * model->fabric->links : Rate());
}

std::optional<Rate> ceilingOf(const Inquiry& inquiry, const Reading& reading)
{
    const Measurement& test = *reading.measurement;
    if (!reading.large || test.load != Load::Alone || test.from == test.to || !isLocal(test)
        || (!isHostCopy(test.test) && test.test != TestKind::PeerToPeer))
        return std::nullopt;
    return ceilingOf(inquiry.machine.findNode(test.test == TestKind::HostToDevice ? test.to : test.from));
}

} // namespace

void impossibleRates(Inquiry& inquiry)
{
    std::vector<const Reading*> beyond;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        const auto ceiling = ceilingOf(inquiry, reading);
        const bool beyondPort = reading.exceeded && reading.large && isRdma(test.test) && !reading.exceeded->assumed
            && test.origin == MeasurementOrigin::Imported && !isLoopback(test);
        const bool beyondRing
            = reading.exceeded && isCollective(test.test) && reading.large && !reading.exceeded->loose;
        if (beyondPort || beyondRing || (ceiling && reading.rate > *ceiling * aboveRawRate))
            beyond.push_back(&reading);
    }
    if (beyond.empty())
        return;
    const Reading& first = *beyond.front();
    Finding& finding = inquiry.report(
        Rule::ImpossibleRate, Severity::Note,
        asSentence(
            fmt::format("{} reads {}, more than the hardware can carry ({}), so {} nothing",
                        describe(inquiry.machine, *first.measurement), toString(first.rate),
                        toString(ceilingOf(inquiry, first).value_or(first.exceeded ? first.exceeded->high : Rate())),
                        beyond.size() == 1 ? "it proves" : fmt::format("it and {} like it prove", beyond.size() - 1))));
    for (const Reading* reading : beyond)
        finding.measurements.push_back(reading->measurement->id);
    finding.next
        = {"The copies may have failed unnoticed, or the timer or the unit is wrong. This checks the data too:",
           commandStep("lanemap check")};
    inquiry.doubt(finding.summary);
}

void crawlingPeers(Inquiry& inquiry)
{
    std::vector<NodeId> gpus;
    std::vector<Rate> rates;
    std::vector<MeasurementId> measurements;
    Rate pcie;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        const Node* gpu = inquiry.machine.findNode(test.from);
        if (test.test != TestKind::PeerToPeer || test.peerAccess == false || test.from == test.to || reading.expected
            || !reading.large || wasHindered(test) || !gpu || formOf(*gpu) != GpuForm::Module
            || inquiry.hasAlarm(test.from) || inquiry.hasAlarm(test.to))
            continue;
        const Rate own = nominalRate(modelOf(*gpu)->pcie).value_or(Rate());
        if (reading.rate >= own * belowAnyRoute)
            continue;
        pcie = own;
        gpus.insert(gpus.end(), {test.from, test.to});
        rates.push_back(reading.rate);
        measurements.push_back(test.id);
    }
    if (gpus.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::SlowPath, Severity::Warning,
        fmt::format("{} copy to each other at {}, which neither their NVLink or xGMI nor their PCIe ({}) explains.",
                    inquiry.names(gpus), rateRange(rates), toString(pcie)),
        gpus);
    finding.measurements = measurements;
    finding.next = {"See whether the fabric is up, and whether ACS or the IOMMU hinders PCIe:",
                    commandStep("(nvidia-smi topo -m; nvidia-smi nvlink --status; sudo lspci -vvv) | lanemap check -")};
}

void unevenDirections(Inquiry& inquiry)
{
    using Way = std::tuple<NodeId, CopyEngine, std::string, std::string>;
    std::map<Way, std::pair<const Reading*, const Reading*>> ways;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (!isHostCopy(test.test) || !reading.large || test.duplex || test.load != Load::Alone || test.pinned == false
            || wasHindered(test) || test.engine == CopyEngine::Cpu || reading.rate <= Rate())
            continue;
        const bool inward = test.test == TestKind::HostToDevice;
        auto& [in, out] = ways[{inward ? test.to : test.from, test.engine, test.source.file, test.run}];
        const Reading*& best = inward ? in : out;
        best = best && best->rate >= reading.rate ? best : &reading;
    }
    for (const auto& [way, readings] : ways) {
        const NodeId& gpu = std::get<NodeId>(way);
        if (!readings.first || !readings.second || inquiry.hasAlarm(gpu))
            continue;
        const auto [slow, fast] = std::ranges::minmax({readings.first, readings.second}, {}, &Reading::rate);
        // A kernel's rate depends on the GPU's clock and the host's latency, so only the copy engine raises an alarm.
        if (slow->rate >= fast->rate * lopsided || slow->measurement->engine != CopyEngine::Copy) {
            if (!slow->expected && slow->rate < fast->rate * healthyShare && inquiry.clue.empty())
                inquiry.clue = asSentence(fmt::format(
                    "{} gets {}, and {} the other way: a link is as wide both ways, so the host or the copy engine "
                    "sets the lower rate",
                    testTitle(slow->measurement->test), toString(slow->rate), toString(fast->rate)));
            continue;
        }
        Finding& finding = inquiry.report(Rule::UnevenDirections, Severity::Warning,
                                          asSentence(fmt::format("{} gets {}, but {} the other way, over the same link",
                                                                 describe(inquiry.machine, *slow->measurement),
                                                                 toString(slow->rate), toString(fast->rate))),
                                          gpu.empty() ? std::vector<NodeId>() : std::vector{gpu});
        finding.measurements = {slow->measurement->id};
        finding.next = {"A link's width holds for both ways, so look for retries, the IOMMU or relaxed ordering:",
                        commandStep("sudo lspci -vvv | lanemap check local -")};
    }
}

void unreadComplaints(Inquiry& inquiry)
{
    constexpr std::size_t mostQuoted = 5;
    Finding* finding = nullptr;
    for (const Notice& notice : inquiry.snapshot.notices) {
        if (notice.kind != NoticeKind::Unread)
            continue;
        const std::string sentence = unreadInWords(notice);
        if (!finding) {
            finding = &inquiry.report(Rule::UnreadComplaint, Severity::Note, sentence);
            inquiry.doubt("There is no all-clear: " + sentence);
        } else if (finding->evidence.size() < mostQuoted) {
            finding->evidence.push_back(sentence);
        }
        finding->sources.push_back(notice.source);
    }
}

} // namespace lanemap::rules
