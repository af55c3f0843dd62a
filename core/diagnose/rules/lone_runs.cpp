// SPDX-License-Identifier: GPL-3.0-or-later
// Imported runs that could not be tied to a device, so that the rate is all there is to go by.
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

struct LineRate {
    const char* name;
    double gigabits;
    std::optional<LinkLayer> layer{}; ///< unset where both have this rate
};
constexpr std::array<LineRate, 10> lineRates{{{"10G Ethernet", 10, LinkLayer::Ethernet},
                                              {"25G Ethernet", 25, LinkLayer::Ethernet},
                                              {"QDR InfiniBand", 32, LinkLayer::InfiniBand},
                                              {"40G Ethernet", 40, LinkLayer::Ethernet},
                                              {"50G Ethernet", 50, LinkLayer::Ethernet},
                                              {"FDR InfiniBand", 54.5, LinkLayer::InfiniBand},
                                              {"a 100G port", 100},
                                              {"a 200G port", 200},
                                              {"a 400G port", 400},
                                              {"an 800G port", 800}}};

std::string carriedBy(Rate rate, int newestGeneration)
{
    std::vector<std::string> modes;
    for (const PcieMode& mode : modesCarrying(rate, newestGeneration))
        modes.push_back(toString(mode));
    return joinProse(modes, "or");
}

const DeviceModel* modelOfRun(const Measurement& test)
{
    return catalogue().find(NodeKind::Gpu, test.facts.get(fact::deviceModel).value_or(""));
}

/// What the run's card gives in a full slot, or else what the fastest run gave.
Rate referenceOf(const Measurement& test, Rate fastest)
{
    const DeviceModel* model = modelOfRun(test);
    const auto nominal = model ? nominalRate(model->pcie) : std::nullopt;
    return nominal ? std::min(fastest, *nominal * pcieCopyEfficiency(*model->pcie.generation)) : fastest;
}

} // namespace

void loneHostCopies(Inquiry& inquiry)
{
    std::map<std::string, const Reading*> runs;
    Rate fastest;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        const NodeId& gpu = test.test == TestKind::HostToDevice ? test.to : test.from;
        if (!isHostCopy(test.test) || !gpu.empty() || !reading.large || test.pinned == false || test.duplex)
            continue;
        const Reading*& best = runs[test.run];
        best = best && best->rate > reading.rate ? best : &reading;
        fastest = std::max(fastest, reading.rate);
    }
    if (runs.size() < 2)
        return;
    Finding* finding = nullptr;
    std::vector<Rate> rates;
    for (const auto& [run, reading] : runs) {
        const Measurement& test = *reading->measurement;
        if (reading->rate >= referenceOf(test, fastest) * inquiry.threshold(Threshold::SlowFault))
            continue;
        // Only a warning: the runs may come from different machines.
        finding = finding ? finding : &inquiry.report(Rule::SlowRun, Severity::Warning, "");
        const DeviceModel* model = modelOfRun(test);
        const std::string modes = carriedBy(reading->rate, model ? model->pcie.generation.value_or(5) : 5);
        finding->evidence.push_back(asSentence(fmt::format("{} gets {}{}", run, toString(reading->rate),
                                                           modes.empty() ? "" : ", what " + modes + " carries")));
        finding->measurements.push_back(test.id);
        rates.push_back(reading->rate);
    }
    if (!finding)
        return;
    finding->summary
        = fmt::format("{} of {} runs {} far less host bandwidth than the best ({} against {}), as a card on a narrow "
                      "slot or riser does.",
                      rates.size(), runs.size(), byNumber(rates, "gets", "get"), rateRange(rates), toString(fastest));
    finding->next
        = {"See which cards those are, and how their links run:", "$ sudo lspci -vvv | lanemap check local -"};
}

void loneNetworkRates(Inquiry& inquiry)
{
    const Reading* best = nullptr;
    for (const Reading& reading : inquiry.readings) {
        const TestKind test = reading.measurement->test;
        if ((isRdma(test) || test == TestKind::Mpi) && !reading.expected && reading.large
            && (!best || reading.rate > best->rate))
            best = &reading;
    }
    if (!best || inquiry.machine.origin != MachineOrigin::Imported || best->rate.gigabits() > lineRates.back().gigabits)
        return;
    const double gigabits = best->rate.gigabits();
    constexpr double lessHeaders = 0.88;
    const std::string named = toLower(best->measurement->facts.get(fact::linkLayer).value_or(""));
    const auto layer = named == "ib" ? LinkLayer::InfiniBand : parseEnum<LinkLayer>(named);
    const auto* line = std::ranges::find_if(lineRates, [&](const LineRate& rate) {
        return gigabits > rate.gigabits * lessHeaders && gigabits <= rate.gigabits
            && (!rate.layer || !layer || rate.layer == layer);
    });
    const std::string summary = line == lineRates.end()
        ? fmt::format("The best rate, {} Gb/s, is not the line rate of any common port: if the data crossed one, "
                      "something else limits it.",
                      formatFigure(gigabits))
        : fmt::format("The best rate, {} Gb/s, is the line rate of {}, and is normal if that is what the data crossed.",
                      formatFigure(gigabits), line->name);
    Finding& finding = inquiry.report(Rule::UnknownPort, Severity::Note, summary);
    finding.measurements = {best->measurement->id};
    finding.next = {"Paste these beside it:", "$ ibstat; nvidia-smi topo -m"};
    inquiry.clue = summary;
}

} // namespace lanemap::rules
