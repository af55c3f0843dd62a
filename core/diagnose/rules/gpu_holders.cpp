// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/gpu_holders.h"

namespace lanemap::rules {
namespace {

void citeFact(std::vector<Source>& sources, const Facts& facts, std::string_view fact)
{
    if (const auto found = facts.entries().find(fact);
        found != facts.entries().end() && !found->second.source.file.empty())
        appendOnce(sources, found->second.source);
}

} // namespace

void GpuHolders::add(const Node& gpu, std::string_view fact)
{
    gpus.push_back(gpu.id);
    citeFact(sources, gpu.facts, fact);
}

Finding& GpuHolders::report(Inquiry& inquiry, Rule rule, Severity severity, std::string_view verbForOne,
                            std::string_view verbForSeveral, std::string_view rest) const
{
    const std::string subject = gpus.empty() ? "A GPU" : inquiry.names(gpus);
    Finding& finding = inquiry.report(
        rule, severity,
        asSentence(fmt::format("{} {} {}", subject, gpus.size() > 1 ? verbForSeveral : verbForOne, rest)), gpus);
    finding.sources = sources;
    if (gpus.empty())
        finding.evidence.emplace_back("The text does not say which GPU.");
    return finding;
}

GpuHolders gpusWhere(const Inquiry& inquiry, std::string_view fact, const std::function<bool(const Facts&)>& test)
{
    GpuHolders holders;
    for (const Node* gpu : inquiry.gpus) {
        if (!gpu->facts.holds(fact::lost) && test(gpu->facts))
            holders.add(*gpu, fact);
    }
    holders.unnamed = test(inquiry.machine.facts);
    if (holders.unnamed)
        citeFact(holders.sources, inquiry.machine.facts, fact);
    return holders;
}

} // namespace lanemap::rules
