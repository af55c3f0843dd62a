// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/provenance.h"

#include "model/canonical.h"
#include "model/fact_keys.h"
#include "model/network.h"
#include "model/text.h"

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

void makePrintable(std::initializer_list<std::string*> texts)
{
    for (std::string* text : texts) {
        if (!text->empty())
            *text = printable(*text);
    }
}

void stamp(Source& source, const Source& fallback)
{
    if (source.reader.empty())
        source.reader = fallback.reader;
    if (source.file.empty()) {
        source.file = fallback.file;
        source.line = fallback.line;
    }
    if (source.time == Moment())
        source.time = fallback.time;
}

void stamp(Facts& facts, const Source& fallback)
{
    std::erase_if(facts.entries(), [](const auto& entry) {
        const auto* figure = std::get_if<double>(&entry.second.value);
        return figure && !std::isfinite(*figure);
    });
    for (auto& [name, entry] : facts.entries()) {
        stamp(entry.source, fallback);
        auto* text = std::get_if<std::string>(&entry.value);
        if (text && name == fact::settings.name) {
            std::vector<std::string> lines;
            std::ranges::transform(split(*text, '\n'), std::back_inserter(lines), printable);
            *text = join(lines, "\n");
        } else if (text) {
            makePrintable({text});
        }
    }
}

void dropImpossible(std::optional<Rate>& rate)
{
    if (rate && !(std::isfinite(rate->bytesPerSecond()) && *rate >= Rate()))
        rate.reset();
}

void stamp(Machine& machine, const Source& source)
{
    makePrintable({&machine.name, &machine.captured});
    for (auto& [name, version] : machine.software)
        makePrintable({&version});
    stamp(machine.facts, source);
    for (const Node& listed : machine.nodes()) {
        Node& node = *machine.findNode(listed.id);
        makePrintable({&node.model, &node.cpus});
        stamp(node.source, source);
        stamp(node.facts, node.source);
        if (!machine.findNode(node.numa))
            node.numa = {};
        for (Port& port : node.ports) {
            makePrintable({&port.physicalState, &port.guid, &port.netdev});
            stamp(port.source, node.source);
            dropImpossible(port.rate);
        }
    }
    for (const Link& listed : machine.links()) {
        Link& link = *machine.findLink(listed.id);
        stamp(link.source, machine.node(link.b).source);
        stamp(link.facts, link.source);
        dropImpossible(link.laneRate);
    }
    for (PairFacts& pair : machine.pairs) {
        makePrintable({&pair.pathClass, &pair.peerStatus});
        stamp(pair.source, source);
    }
}

void stamp(std::vector<Measurement>& measurements, const Source& source, const std::string& run)
{
    for (Measurement& measurement : measurements) {
        measurement.origin = MeasurementOrigin::Imported;
        if (measurement.run.empty())
            measurement.run = run;
        makePrintable({&measurement.run, &measurement.reason, &measurement.fromHost, &measurement.toHost});
        stamp(measurement.source, source);
        stamp(measurement.facts, measurement.source);
        dropImpossible(measurement.rate);
        if (measurement.latency && !(std::isfinite(measurement.latency->count()) && measurement.latency->count() >= 0))
            measurement.latency.reset();
    }
}

void stamp(std::vector<Notice>& notices, const Source& source)
{
    for (Notice& notice : notices) {
        makePrintable({&notice.text});
        stamp(notice.source, source);
    }
}

Network stamped(Network network, const Source& source, const std::string& run)
{
    for (DeviceReading& device : network.devices) {
        makePrintable({&device.name.description});
        stamp(device.source, source);
    }
    for (PortReading& port : network.ports) {
        makePrintable({&port.port.device.description, &port.physicalState});
        if (port.peer)
            makePrintable({&port.peer->device.description});
        stamp(port.source, source);
    }
    for (FabricSweep& sweep : network.sweeps) {
        std::ranges::transform(sweep.timeouts, sweep.timeouts.begin(), printable);
        stamp(sweep.source, source);
    }
    for (ImexReading& imex : network.imex) {
        makePrintable({&imex.state});
        stamp(imex.source, source);
        for (ImexNode& node : imex.nodes) {
            makePrintable({&node.machine, &node.address, &node.status, &node.version});
            for (auto& [other, cell] : node.connections)
                makePrintable({&cell});
        }
    }
    for (RankReading& rank : network.ranks) {
        makePrintable({&rank.machine, &rank.model});
        stamp(rank.source, source);
        stamp(rank.facts, rank.source);
    }
    stamp(network.measurements, source, run);
    stamp(network.notices, source);
    return network;
}

} // namespace

void stampReading(ReaderOutput& reading, const Source& source, const std::string& run)
{
    Snapshot& snapshot = reading.snapshot;
    std::map<NodeId, NodeId> safeIds;
    for (const Node& node : snapshot.machine.nodes()) {
        if (NodeId safe(printable(node.id.text())); safe != node.id)
            safeIds[node.id] = std::move(safe);
    }
    if (!safeIds.empty())
        renameNodes(snapshot, safeIds);
    stamp(snapshot.machine, source);

    stamp(snapshot.measurements, source, run);
    for (Event& event : snapshot.events) {
        makePrintable({&event.text, &event.detail, &event.device});
        stamp(event.source, {source.reader, source.file, source.line});
    }
    for (Dispute& dispute : snapshot.disputes) {
        stamp(dispute.worse.source, source);
        stamp(dispute.better.source, source);
    }
    stamp(snapshot.notices, source);
    if (snapshot.network)
        snapshot.network = std::make_shared<const Network>(stamped(*snapshot.network, source, run));
}

} // namespace lanemap
