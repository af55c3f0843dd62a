// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_fields.h"
#include "model/nvlink_domain.h"

namespace lanemap {

void listFields(RecordOf<ImexNode> auto& node, auto& field)
{
    field.required("number", node.number);
    field.optional("machine", node.machine);
    field.optional("address", node.address);
    field.optional("status", node.status);
    field.optional("version", node.version);
    field.optional("connections", node.connections);
    field.optional("line", node.line);
}

void listFields(RecordOf<ImexReading> auto& reading, auto& field)
{
    field.always("nodes", reading.nodes);
    field.optional("state", reading.state);
    field.optional("source", reading.source);
}

void listFields(RecordOf<RankReading> auto& rank, auto& field)
{
    field.optional("machine", rank.machine);
    field.required("gpu", rank.gpu);
    field.optional("model", rank.model);
    field.optional("pci", rank.pci);
    field.optional("facts", rank.facts.entries());
    field.optional("source", rank.source);
}

void listFields(RecordOf<Tray> auto& tray, auto& field)
{
    field.required("machine", tray.machine);
    field.optional("tray", tray.index);
    field.optional("slot", tray.slot);
}

void listFields(RecordOf<NvLinkDomain> auto& domain, auto& field)
{
    field.required("switch", domain.switchId);
    field.optional("cluster_uuid", domain.clusterUuid);
    field.optional("clique", domain.clique);
    field.optional("rack", domain.rack);
    field.always("trays", domain.trays);
}

} // namespace lanemap
