// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/locate/paths.h"

#include <set>

namespace lanemap {
namespace {

bool isSingleTransfer(const Reading& reading)
{
    const Measurement& test = *reading.measurement;
    const bool peer = test.test == TestKind::PeerToPeer && test.from != test.to;
    return (isHostCopy(test.test) || peer || isRdma(test.test)) && test.origin != MeasurementOrigin::Predicted
        && test.engine != CopyEngine::Cpu && test.pinned != false && reading.large && reading.rate > Rate();
}

/// The readings to judge: of a sweep its best point, and duplex ones only where the cell has no other.
std::vector<const Reading*> readingsToJudge(const Inquiry& inquiry)
{
    std::vector<const Reading*> chosen;
    std::map<std::string, std::size_t> sweepAt;
    bool anyDuplex = false;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (test.load != Load::Alone || !isSingleTransfer(reading))
            continue;
        anyDuplex = anyDuplex || test.duplex;
        const std::size_t place
            = test.sweep ? sweepAt.emplace(seriesKey(test), chosen.size()).first->second : chosen.size();
        if (place == chosen.size())
            chosen.push_back(&reading);
        else if (reading.rate > chosen[place]->rate)
            chosen[place] = &reading;
    }
    if (!anyDuplex)
        return chosen;
    const auto wayOf = [](const Reading* reading) {
        const Measurement& test = *reading->measurement;
        return std::tuple<TestKind, std::string_view, std::string_view>(test.test, test.from.text(), test.to.text());
    };
    std::set<decltype(wayOf(nullptr))> oneWay;
    for (const Reading* reading : chosen) {
        if (!reading->measurement->duplex)
            oneWay.insert(wayOf(reading));
    }
    std::erase_if(chosen, [&](const Reading* reading) {
        return reading->measurement->duplex && oneWay.contains(wayOf(reading));
    });
    return chosen;
}

class Surveyor {
public:
    explicit Surveyor(const Inquiry& inquiry) : m_inquiry(inquiry), m_machine(inquiry.machine) {}

    PathSurvey survey()
    {
        for (const Reading* reading : readingsToJudge(m_inquiry))
            m_survey.paths.push_back({.reading = reading, .crossings = crossingsOf(*reading)});
        judgePaths(m_inquiry, m_survey.paths);
        for (const Path& path : m_survey.paths) {
            for (const Crossing& crossing : path.crossings)
                prove(crossing, path.burst.value_or(path.rate()), !path.slow());
        }
        proveByJointLoad();
        proveMemory();
        return std::move(m_survey);
    }

private:
    std::size_t partFor(Part::Kind kind, const Link* link, const Node* device)
    {
        const void* owner = link ? static_cast<const void*>(link) : device;
        const auto [entry, added] = m_index.try_emplace({owner, kind}, m_survey.parts.size());
        if (added)
            m_survey.parts.push_back({.kind = kind, .link = link, .device = device});
        return entry->second;
    }

    std::vector<Crossing> crossingsOf(const Reading& reading)
    {
        const Measurement& test = *reading.measurement;
        const auto& hops = reading.route.hops;
        std::vector<Crossing> crossings;
        const auto addDevice = [&](Part::Kind kind, const NodeId& id, bool sending) {
            const Node* device = m_machine.findNode(id);
            if (device && (device->kind == NodeKind::Gpu || device->kind == NodeKind::Hca))
                crossings.push_back({partFor(kind, nullptr, device), !sending});
        };
        if (std::ranges::any_of(hops, [&](const Hop& hop) { return leadsToNvSwitch(m_machine, *hop.link); })) {
            addDevice(Part::Kind::Fabric, test.from, true);
            addDevice(Part::Kind::Fabric, test.to, false);
            return crossings;
        }
        for (const Hop& hop : hops)
            crossings.push_back({partFor(Part::Kind::Link, hop.link, nullptr), hop.forward});
        const auto [from, to] = endsOf(test);
        for (const bool sending : {true, false}) {
            const Endpoint& end = sending ? from : to;
            if (!end.isLocal())
                continue;
            if (!test.via.empty())
                addDevice(isLoopback(test) ? Part::Kind::Attachment : Part::Kind::Port, end.hca, sending);
            // A peer copy of unknown route may take NVLink, and says nothing of the GPU's way to the host.
            const bool unknownWay = test.test == TestKind::PeerToPeer && test.peerAccess != false
                && (!reading.expected || isOnBoard(end.node));
            if (std::ranges::none_of(hops, [&](const Hop& hop) { return hop.link->touches(end.node); }))
                addDevice(unknownWay ? Part::Kind::Fabric : Part::Kind::Attachment, end.node, sending);
        }
        // An adapter whose own link is known needs no stand-in for it.
        std::erase_if(crossings, [&](const Crossing& crossing) {
            const Part& part = m_survey.parts[crossing.part];
            return part.kind == Part::Kind::Attachment && part.device->kind == NodeKind::Hca
                && m_machine.uplink(part.device->id);
        });
        return crossings;
    }

    bool isOnBoard(const NodeId& id) const
    {
        const Node* node = m_machine.findNode(id);
        return node && (formOf(*node) == GpuForm::Module || formOf(*node) == GpuForm::Superchip);
    }

    void prove(const Crossing& crossing, Rate rate, bool healthy)
    {
        Throughput& seen = m_survey.parts[crossing.part].record.way(crossing.forward);
        seen.any = std::max(seen.any, rate);
        if (healthy)
            seen.healthy = std::max(seen.healthy, rate);
    }

    /// A link carries the sum of the copies that cross it at once, which tells two slow GPUs from one slow uplink.
    void proveByJointLoad()
    {
        std::map<std::tuple<std::string, std::size_t, bool>, std::map<NodeId, Rate>> loads;
        for (const Reading& reading : m_inquiry.readings) {
            if (reading.measurement->load != Load::Together || !isSingleTransfer(reading))
                continue;
            Measurement group = resultOf(*reading.measurement);
            const NodeId gpu = group.test == TestKind::HostToDevice ? group.to : group.from;
            group.from = group.to = {};
            group.run = reading.measurement->run;
            const std::string key = seriesKey(group);
            for (const Crossing& crossing : crossingsOf(reading))
                loads[{key, crossing.part, crossing.forward}][gpu] = reading.rate;
        }
        for (const auto& [where, shares] : loads) {
            Rate total;
            for (const auto& [gpu, rate] : shares)
                total = total + rate;
            prove({std::get<1>(where), std::get<2>(where)}, total, false);
        }
    }

    /// A NUMA node that its own CPUs copy within as fast as the others is not what holds a GPU back.
    void proveMemory()
    {
        std::vector<const Reading*> local;
        Rate best;
        for (const Reading& reading : m_inquiry.readings) {
            if (reading.measurement->test == TestKind::Memory && reading.measurement->from == reading.measurement->to) {
                local.push_back(&reading);
                best = std::max(best, reading.rate);
            }
        }
        for (const Reading* reading : local) {
            const Link* memory = m_machine.uplink(reading->measurement->from);
            if (!memory || reading->rate < best * m_inquiry.threshold(Threshold::SiblingWarning))
                continue;
            for (const bool forward : {true, false})
                prove({partFor(Part::Kind::Link, memory, nullptr), forward}, reading->rate, true);
        }
    }

    const Inquiry& m_inquiry;
    const Machine& m_machine;
    PathSurvey m_survey;
    std::map<std::pair<const void*, Part::Kind>, std::size_t> m_index;
};

} // namespace

PathSurvey surveyPaths(const Inquiry& inquiry)
{
    return Surveyor(inquiry).survey();
}

} // namespace lanemap
