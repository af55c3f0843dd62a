// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// Each record's JSON fields, listed once for both reading and writing.
// `required` must be in a file; `always` is written even when empty; `optional` is left out at its default.
namespace lanemap {

template <class Record, class Wanted>
concept RecordOf = std::same_as<std::remove_const_t<Record>, Wanted>;

void listFields(RecordOf<Moment> auto& time, auto& field)
{
    field.optional("clock_s", time.clock);
    field.optional("uptime_s", time.uptime);
}

void listFields(RecordOf<Source> auto& source, auto& field)
{
    field.optional("reader", source.reader);
    field.optional("file", source.file);
    field.optional("line", source.line);
    field.optional("time", source.time);
}

void listFields(RecordOf<Fact> auto& fact, auto& field)
{
    field.required("value", fact.value);
    field.optional("source", fact.source);
}

void listFields(RecordOf<PcieMode> auto& mode, auto& field)
{
    field.optional("generation", mode.generation);
    field.optional("width", mode.width);
}

void listFields(RecordOf<Port> auto& port, auto& field)
{
    field.required("number", port.number);
    field.optional("state", port.state);
    field.optional("physical_state", port.physicalState);
    field.optional("layer", port.layer);
    field.optional("gb_per_s", port.rate);
    field.optional("width", port.width);
    field.optional("mtu", port.mtu);
    field.optional("lid", port.lid);
    field.optional("guid", port.guid);
    field.optional("netdev", port.netdev);
    field.optional("errors", port.errors);
    field.optional("source", port.source);
}

void listFields(RecordOf<Node> auto& node, auto& field)
{
    field.required("id", node.id);
    field.required("kind", node.kind);
    field.always("model", node.model);
    field.optional("pci", node.pci);
    field.optional("pci_id", node.pciId);
    field.always("place", node.place);
    field.always("inferred", node.inferred);
    field.optional("placeholder", node.placeholder);
    field.optional("vendor", node.vendor);
    field.optional("index", node.index);
    field.optional("numa", node.numa);
    field.optional("cpus", node.cpus);
    field.optional("ports", node.ports);
    field.optional("errors", node.errors);
    field.optional("facts", node.facts.entries());
    field.optional("source", node.source);
}

void listFields(RecordOf<Link> auto& link, auto& field)
{
    field.required("id", link.id);
    field.required("kind", link.kind);
    field.required("a", link.a);
    field.required("b", link.b);
    listFields(link.mode, field);
    field.optional("max_a", link.maxA);
    field.optional("max_b", link.maxB);
    field.optional("port", link.port);
    field.optional("count", link.count);
    field.optional("lane_gb_per_s", link.laneRate);
    field.optional("inferred", link.inferred);
    field.optional("errors", link.errors);
    field.optional("facts", link.facts.entries());
    field.optional("source", link.source);
}

void listFields(RecordOf<PairFacts> auto& pair, auto& field)
{
    field.required("a", pair.a);
    field.required("b", pair.b);
    field.optional("path_class", pair.pathClass);
    field.optional("peer_access", pair.peerAccess);
    field.optional("peer_status", pair.peerStatus);
    field.optional("source", pair.source);
}

/// Without its graph, which stands beside it in the file.
void listFields(RecordOf<Machine> auto& machine, auto& field)
{
    field.always("name", machine.name);
    field.required("origin", machine.origin);
    field.optional("captured", machine.captured);
    field.always("software", machine.software);
    field.optional("facts", machine.facts.entries());
    field.optional("pairs", machine.pairs);
}

void listTestFields(auto& test, auto& field)
{
    field.required("test", test.test);
    field.always("engine", test.engine);
    field.always("duplex", test.duplex);
    field.optional("from", test.from);
    field.optional("to", test.to);
    field.optional("from_host", test.fromHost);
    field.optional("to_host", test.toHost);
    field.optional("via", test.via);
    field.optional("participants", test.participants);
    field.optional("load", test.load);
    field.optional("driver", test.driver);
    field.optional("bytes", test.bytes);
    field.optional("pinned", test.pinned);
    field.optional("peer_access", test.peerAccess);
    field.optional("sweep", test.sweep);
    field.optional("round_trip", test.roundTrip);
}

void listFields(RecordOf<TestCase> auto& test, auto& field)
{
    listTestFields(test, field);
}

void listFields(RecordOf<Measurement> auto& measurement, auto& field)
{
    field.always("id", measurement.id);
    listTestFields(measurement, field);
    field.required("status", measurement.status);
    field.optional("reason", measurement.reason);
    field.optional("gb_per_s", measurement.rate);
    field.optional("expected_gb_per_s", measurement.expected);
    field.optional("latency_ns", measurement.latency);
    field.optional("spread", measurement.spread);
    field.optional("contended", measurement.contended);
    field.required("origin", measurement.origin);
    field.optional("run", measurement.run);
    field.optional("links_under_load", measurement.linksUnderLoad);
    field.optional("error_growth", measurement.errorGrowth);
    field.optional("facts", measurement.facts.entries());
    field.optional("source", measurement.source);
}

void listFields(RecordOf<Finding> auto& finding, auto& field)
{
    field.required("rule", finding.rule);
    field.required("severity", finding.severity);
    field.always("summary", finding.summary);
    field.always("affects", finding.affects);
    field.always("suspects", finding.suspects);
    field.optional("seen", finding.seen);
    field.always("evidence", finding.evidence);
    field.always("next", finding.next);
    field.optional("measurements", finding.measurements);
    field.optional("follow_ups", finding.followUps);
    field.optional("accepted", finding.accepted);
    field.optional("machine", finding.machine);
    field.optional("sources", finding.sources);
    field.optional("cables", finding.cables);
    field.optional("switches", finding.switches);
}

void listFields(RecordOf<LineCount> auto& lines, auto& field)
{
    field.always("file", lines.file);
    field.always("read", lines.read);
    field.always("silent", lines.silent);
    field.always("unread", lines.unread);
    field.optional("unread_lines", lines.unreadLines);
}

void listFields(RecordOf<StateReading> auto& reading, auto& field)
{
    field.required("value", reading.value);
    field.optional("source", reading.source);
}

void listFields(RecordOf<Dispute> auto& dispute, auto& field)
{
    field.required("node", dispute.node);
    field.required("state", dispute.state);
    field.required("worse", dispute.worse);
    field.required("better", dispute.better);
    field.optional("repaired", dispute.repaired);
}

void listFields(RecordOf<Carried> auto& carried, auto& field)
{
    field.required("gb_per_s", carried.rate);
    field.required("expected_gb_per_s", carried.expected);
    field.required("measurement", carried.measurement);
}

/// These stand among the fields of the link itself.
void listFields(RecordOf<LinkEvidence> auto& evidence, auto& field)
{
    field.always("standing", evidence.standing);
    field.optional("designed_gb_per_s", evidence.designed);
    field.optional("reads_well", evidence.readsWell);
    field.optional("carried_a_to_b", evidence.forward);
    field.optional("carried_b_to_a", evidence.backward);
    field.optional("telling", evidence.telling);
    field.optional("blamed_by", evidence.blamedBy);
}

void listFields(RecordOf<Unchecked> auto& unchecked, auto& field)
{
    field.required("what", unchecked.what);
    field.always("how", unchecked.how);
}

void listFields(RecordOf<Notice> auto& notice, auto& field)
{
    field.required("kind", notice.kind);
    field.required("text", notice.text);
    field.optional("source", notice.source);
    field.optional("nodes", notice.nodes);
}

void listFields(RecordOf<AcceptedFinding> auto& accepted, auto& field)
{
    field.required("rule", accepted.rule);
    field.optional("devices", accepted.devices);
    field.optional("reason", accepted.reason);
}

void listFields(RecordOf<Policy> auto& policy, auto& field)
{
    field.optional("thresholds", policy.thresholds);
    field.optional("expected_gpus", policy.expectedGpus);
    field.optional("expected_hcas", policy.expectedHcas);
    field.optional("assume_bare_metal", policy.assumeBareMetal);
    field.optional("accepted", policy.accepted);
    field.optional("baseline", policy.baseline);
    field.optional("expected_ports", policy.expectedPorts);
    field.optional("expected_port_gb_per_s", policy.expectedPortRate);
    field.optional("strict", policy.strict);
}

} // namespace lanemap
