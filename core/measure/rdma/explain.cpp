// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/explain.h"

#include "model/fact_keys.h"
#include "model/route.h"
#include "vendor/verbs.h"

#include <fmt/format.h>

namespace lanemap {

std::vector<std::string> pathCautions(const Side& side)
{
    const Node* gpu = side.gpu();
    const Node* hca = side.machine->findNode(side.hca);
    if (!gpu || !hca)
        return {};
    const Machine& machine = *side.machine;
    // A virtual machine needs both ACS and the IOMMU, so there they are not to be turned off.
    if (machine.facts.holds(fact::virtualMachine))
        return {};

    std::vector<std::string> cautions;
    std::vector<std::string> redirecting;
    for (const Hop& hop : pcieRoute(machine, gpu->id, hca->id).hops) {
        if (hop.link->facts.holds(fact::acsRedirect))
            redirecting.push_back(hop.link->port ? toString(*hop.link->port) : "the port above " + hop.link->b.text());
    }
    if (!redirecting.empty()) {
        cautions.push_back(fmt::format("ACS redirects peer traffic at {}: turn it off in the firmware, or with setpci "
                                       "-s PORT ECAP_ACS+6.w=0",
                                       joinProse(redirecting)));
    }
    const auto iommu = hca->facts.get(choice::iommuMode);
    if ((iommu ? iommu : machine.facts.get(choice::iommuMode)) == IommuMode::Translating)
        cautions.push_back(fmt::format("the IOMMU translates {}'s addresses: boot with iommu=pt", hca->id.text()));
    if (const PathClass distance = pcieClass(machine, gpu->id, hca->id);
        distance == PathClass::Node || distance == PathClass::Sys) {
        cautions.push_back(fmt::format("{} and {} are under different root complexes ({}), which some CPUs do not "
                                       "bridge: choose a nearer HCA (lanemap advise)",
                                       displayName(*gpu), hca->id.text(), nameOf(distance)));
    }
    return cautions;
}

std::string_view meaningOfStatus(int status)
{
    switch (status) {
    case IBV_WC_LOC_PROT_ERR:
        return "it could not reach the memory at its own end";
    case IBV_WC_REM_INV_REQ_ERR:
        return "the other HCA refused the request";
    case IBV_WC_REM_ACCESS_ERR:
        return "the other HCA was denied access to the memory at its end";
    case IBV_WC_REM_OP_ERR:
        return "the other HCA could not reach the memory at its end";
    case IBV_WC_RETRY_EXC_ERR:
        return "the other HCA stopped answering";
    case IBV_WC_WR_FLUSH_ERR:
        return "the connection was torn down";
    default:
        return {};
    }
}

std::string blameLeg(const Side& side)
{
    std::string text = fmt::format("The leg between {} and {} is at fault", side.nameOf(side.memory), side.hca.text());
    if (const auto cautions = pathCautions(side); !cautions.empty())
        return fmt::format("{}; on it, {}", text, join(cautions, "; "));
    if (side.machine->facts.holds(fact::virtualMachine))
        return text + "; in a virtual machine the host must allow peer traffic, with ATS turned on in the HCA";
    return text
        + "; the usual causes are ACS on a bridge between them, which sudo lanemap check can read, a translating "
          "IOMMU, and a peer-memory module built for another driver (see dmesg)";
}

std::string unreachableAdvice(const std::array<Side, 2>& sides, bool ethernet)
{
    if (!ethernet)
        return "they may be on separate rails or in different partitions (compare ibstat's SM lid, or try another "
               "--pkey)";
    if (sides[0].host != sides[1].host)
        return "they may be on separate rails; if ping gets through, try another --gid-index";
    return "they may be on separate rails; two RoCE ports of one machine also need a route that leaves it, and sysctl "
           "net.ipv4.conf.all.accept_local=1";
}

Measurement resultOfError(const TestCase& test, const RdmaError& error, std::string reason)
{
    Measurement result = resultOf(test, Status::Failed, std::move(reason));
    const auto skip = [&](SkipCause cause) {
        result.status = Status::Skipped;
        result.facts.set(choice::skipCause, cause);
    };
    switch (error.trouble) {
    case Trouble::Unavailable:
        skip(SkipCause::Unavailable);
        break;
    case Trouble::Busy:
        skip(SkipCause::Busy);
        break;
    case Trouble::Unsupported:
        skip(SkipCause::Unsupported);
        break;
    case Trouble::NoGpuDirect:
        skip(SkipCause::Unsupported);
        result.facts.set(choice::failureCause, FailureCause::Registration);
        break;
    case Trouble::Unreachable:
        skip(SkipCause::Unreachable);
        break;
    case Trouble::Setup:
    case Trouble::ProbeLost:
    case Trouble::Abandoned:
        result.facts.set(choice::failureCause, FailureCause::Setup);
        break;
    case Trouble::Memlock:
        result.facts.set(choice::failureCause, FailureCause::Memlock);
        break;
    case Trouble::PortDown:
        result.facts.set(choice::failureCause, FailureCause::PortDown);
        break;
    case Trouble::ProbeCrashed:
        result.facts.set(choice::failureCause, FailureCause::Crash);
        break;
    case Trouble::Completion:
        result.facts.set(choice::failureCause, FailureCause::Completion);
        break;
    case Trouble::Stall:
        result.status = Status::Timeout;
        break;
    case Trouble::Corrupt:
        result.status = Status::Corrupt;
        break;
    }
    if (error.completionStatus != 0)
        result.facts.set(fact::completionStatus, error.completionStatus);
    if (error.vendorSyndrome != 0)
        result.facts.set(fact::vendorSyndrome, error.vendorSyndrome);
    return result;
}

} // namespace lanemap
