// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_fields.h"
#include "model/network.h"
#include "model/nvlink_domain_fields.h"

namespace lanemap {

void listFields(RecordOf<CableMode> auto& mode, auto& field)
{
    field.optional("width", mode.width);
    field.optional("speed", mode.speed);
}

void listFields(RecordOf<DeviceName> auto& name, auto& field)
{
    field.optional("role", name.role);
    field.optional("node_guid", name.guid);
    field.optional("description", name.description);
}

void listFields(RecordOf<PortName> auto& name, auto& field)
{
    listFields(name.device, field);
    field.optional("port", name.number);
    field.optional("port_guid", name.guid);
    field.optional("lid", name.lid);
}

void listFields(RecordOf<DeviceReading> auto& reading, auto& field)
{
    listFields(reading.name, field);
    field.optional("system_guid", reading.system);
    field.optional("lid", reading.lid);
    field.optional("port_count", reading.portCount);
    field.optional("device_id", reading.deviceId);
    field.optional("every_cable", reading.everyCable);
    field.optional("source", reading.source);
}

void listFields(RecordOf<PortReading> auto& reading, auto& field)
{
    listFields(reading.port, field);
    field.optional("peer", reading.peer);
    field.optional("state", reading.state);
    field.optional("physical_state", reading.physicalState);
    listFields(reading.mode, field);
    field.optional("could_be", reading.couldBe);
    field.optional("supported", reading.supported);
    field.optional("enabled", reading.enabled);
    field.optional("errors", reading.errors);
    field.optional("every_counter", reading.everyCounter);
    field.optional("growth", reading.growth);
    field.optional("source", reading.source);
}

void listFields(RecordOf<FabricSweep> auto& sweep, auto& field)
{
    field.required("kind", sweep.kind);
    field.always("whole", sweep.whole);
    field.optional("timeouts", sweep.timeouts);
    field.optional("ports_checked", sweep.portsChecked);
    field.optional("source", sweep.source);
}

void listFields(RecordOf<Switch> auto& one, auto& field)
{
    field.required("id", one.id);
    field.required("kind", one.kind);
    field.always("name", one.name);
    field.always("guid", one.guid);
    field.optional("lid", one.lid);
    field.optional("port_count", one.portCount);
    field.optional("device_id", one.deviceId);
    field.optional("tier", one.tier);
    field.optional("down_ports", one.downPorts);
    field.optional("every_cable", one.everyCable);
    field.optional("inferred", one.inferred);
    field.optional("source", one.source);
}

void listFields(RecordOf<CableEnd> auto& end, auto& field)
{
    field.optional("switch", end.switchId);
    field.optional("machine", end.machine);
    field.optional("node", end.node);
    field.optional("port", end.port);
    field.optional("name", end.name);
    field.optional("guid", end.guid);
    field.optional("lid", end.lid);
    field.optional("ability", end.ability);
    field.optional("errors", end.errors);
    field.optional("growth", end.growth);
    field.optional("counters_read", end.countersRead);
}

void listFields(RecordOf<Cable> auto& cable, auto& field)
{
    field.required("id", cable.id);
    field.required("kind", cable.kind);
    field.always("a", cable.a);
    field.always("b", cable.b);
    listFields(cable.mode, field);
    field.optional("state", cable.state);
    field.optional("count", cable.count);
    field.optional("inferred", cable.inferred);
    listFields(cable.evidence, field);
    field.optional("source", cable.source);
}

/// These stand beside the machines, in "cluster".
void listFields(RecordOf<Network> auto& network, auto& field)
{
    field.always("switches", network.switches);
    field.always("links", network.cables);
    field.always("measurements", network.measurements);
    field.optional("nvlink_domains", network.domains);
    field.always("origin", network.origin);
    field.always("findings", network.findings);
    field.always("unchecked", network.unchecked);
    field.always("headline", network.headline);
    field.always("verdict", network.verdict);
    field.optional("notices", network.notices);
    field.optional("sweeps", network.sweeps);
    field.optional("imex", network.imex);
    field.optional("ranks", network.ranks);
    field.optional("device_readings", network.devices);
    field.optional("port_readings", network.ports);
}

} // namespace lanemap
