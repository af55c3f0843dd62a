// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/json_codec.h"

#include "model/cluster.h"
#include "model/event_fields.h"
#include "model/json_records.h"
#include "model/network_fields.h"
#include "model/snapshot_file.h"
#include "model/standing.h"
#include "model/traffic_fields.h"
#include "model/traffic_json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

using records::decode;
using records::encode;
using records::expectThat;
using records::FieldReader;
using records::FieldWriter;

void listResults(auto& snapshot, auto& field)
{
    field.always("measurements", snapshot.measurements);
    field.always("notices", snapshot.notices);
    field.always("policy", snapshot.policy);
    field.always("findings", snapshot.findings);
    field.always("unchecked", snapshot.unchecked);
    field.always("headline", snapshot.headline);
    field.always("verdict", snapshot.verdict);
    field.optional("events", snapshot.events);
    field.optional("disputes", snapshot.disputes);
    field.optional("lines", snapshot.lines);
}

Snapshot readOneMachine(const Json& json)
{
    Snapshot snapshot;
    FieldReader field(json);
    std::vector<Node> nodes;
    std::vector<Link> links;
    std::vector<LinkEvidence> evidence;
    field.required("machine", snapshot.machine);
    field.required("nodes", nodes);
    field.required("links", links);
    field.required("links", evidence);
    for (Node& node : nodes)
        snapshot.machine.addNode(std::move(node));
    for (std::size_t index = 0; index < links.size(); ++index) {
        const Link& link = snapshot.machine.addLink(std::move(links[index]));
        if (evidence[index] != LinkEvidence())
            snapshot.evidence[link.id] = std::move(evidence[index]);
    }
    listResults(snapshot, field);
    std::optional<WatchSummary> watched;
    field.optional("watched", watched);
    if (watched)
        snapshot.watched = std::make_shared<const WatchSummary>(std::move(*watched));
    return snapshot;
}

void writeOneMachine(const Snapshot& snapshot, FieldWriter& field)
{
    field.required("machine", snapshot.machine);
    field.required("nodes", snapshot.machine.nodes());
    Json links = Json::array();
    for (const Link& link : snapshot.machine.links()) {
        FieldWriter linkField;
        listFields(link, linkField);
        listFields(evidenceOf(snapshot, link.id), linkField);
        links.push_back(std::move(linkField.json));
    }
    field.json["links"] = std::move(links);
    listResults(snapshot, field);
    if (snapshot.watched)
        field.required("watched", *snapshot.watched);
}

/// The top level is listed among the machines again, with its own findings alone.
void readOtherMachines(const Json& cluster, Snapshot& top)
{
    expectThat(cluster.is_object() && cluster.contains("machines") && cluster["machines"].is_array(),
               "a list of machines in \"cluster\"");
    if (cluster.contains("origin")) {
        auto network = std::make_shared<Network>();
        decode(cluster, *network);
        top.network = std::move(network);
    }
    Cluster read;
    for (const Json& item : cluster["machines"]) {
        Snapshot other = readOneMachine(item);
        if (other.machine.name != top.machine.name) {
            read.others.push_back(std::move(other));
        } else {
            top.findings = std::move(other.findings);
            read.ownVerdict = other.verdict;
            read.ownHeadline = std::move(other.headline);
        }
    }
    if (!read.others.empty() || top.network)
        top.cluster = std::make_shared<const Cluster>(std::move(read));
}

Json clusterJson(const Snapshot& snapshot)
{
    Json machines = Json::array();
    for (const Snapshot* member : membersOf(snapshot)) {
        FieldWriter field;
        writeOneMachine(*member, field);
        if (member == &snapshot && snapshot.cluster) {
            field.always("headline", snapshot.cluster->ownHeadline);
            field.always("verdict", snapshot.cluster->ownVerdict);
        }
        machines.push_back(std::move(field.json));
    }
    FieldWriter field;
    field.json["machines"] = std::move(machines);
    for (const char* list : {"switches", "links", "measurements"})
        field.json[list] = Json::array();
    if (snapshot.network)
        listFields(*snapshot.network, field);
    return std::move(field.json);
}

} // namespace

template <class T> T fromJson(const Json& json)
{
    T value;
    if constexpr (std::is_same_v<T, Snapshot>) {
        FieldReader field(json);
        std::string format;
        int version = 0;
        field.required("format", format);
        field.required("version", version);
        expectThat(format == "lanemap" && version >= 1, "a Lanemap snapshot");
        if (version > snapshotFormatVersion) {
            throw Error(fmt::format("this snapshot has format version {}, and this Lanemap reads up to version {}: "
                                    "open it with a newer Lanemap",
                                    version, snapshotFormatVersion));
        }
        value = readOneMachine(json);
        if (const auto cluster = json.find("cluster"); cluster != json.end())
            readOtherMachines(*cluster, value);
    } else {
        decode(json, value);
    }
    return value;
}

template Snapshot fromJson(const Json&);
template TestCase fromJson(const Json&);
template Measurement fromJson(const Json&);
template Finding fromJson(const Json&);
template Notice fromJson(const Json&);
template Policy fromJson(const Json&);
template TrafficSample fromJson(const Json&);

Json toJson(const Snapshot& snapshot)
{
    FieldWriter field;
    field.required("format", std::string("lanemap"));
    field.required("version", snapshotFormatVersion);
    writeOneMachine(snapshot, field);
    if (snapshot.cluster || snapshot.network) {
        field.always("findings", allFindings(snapshot));
        field.json["cluster"] = clusterJson(snapshot);
    }
    return std::move(field.json);
}

Json toJson(const TestCase& test)
{
    return encode(test);
}
Json toJson(const Measurement& measurement)
{
    return encode(measurement);
}
Json toJson(const Finding& finding)
{
    return encode(finding);
}
Json toJson(const Notice& notice)
{
    return encode(notice);
}
Json toJson(const TrafficSample& sample)
{
    return encode(sample);
}

} // namespace lanemap
