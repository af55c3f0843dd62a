// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/json_codec.h"

#include "model/cluster.h"
#include "model/event_fields.h"
#include "model/json_fields.h"
#include "model/snapshot_file.h"
#include "model/standing.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

namespace lanemap {
namespace {

template <class T, template <class...> class Template> constexpr bool isInstanceOf = false;
template <template <class...> class Template, class... Arguments>
constexpr bool isInstanceOf<Template<Arguments...>, Template> = true;

template <class T> Json encode(const T& value);
template <class T> void decode(const Json& json, T& value);

class FieldWriter {
public:
    Json json = Json::object();

    template <class T> void required(const char* name, const T& value) { json[name] = encode(value); }
    template <class T> void always(const char* name, const T& value) { required(name, value); }
    template <class T> void optional(const char* name, const T& value)
    {
        if (value != T{})
            required(name, value);
    }
};

class FieldReader {
public:
    explicit FieldReader(const Json& json) : m_json(json)
    {
        if (!json.is_object())
            throw Error("expected an object");
    }

    template <class T> void required(const char* name, T& value)
    {
        if (!read(name, value))
            throw Error(fmt::format("\"{}\" is missing", name));
    }
    template <class T> void always(const char* name, T& value) { read(name, value); }
    template <class T> void optional(const char* name, T& value) { read(name, value); }

private:
    template <class T> bool read(std::string_view name, T& value)
    {
        const auto found = m_json.find(name);
        if (found == m_json.end() || found->is_null())
            return false;
        try {
            decode(*found, value);
        } catch (const Error& error) {
            throw Error(fmt::format("{}: {}", name, error.what()));
        }
        return true;
    }

    const Json& m_json;
};

template <class T> Json encode(const T& value)
{
    if constexpr (NamedEnum<T>) {
        return nameOf(value);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
        return value;
    } else if constexpr (isInstanceOf<T, Id>) {
        return value.text();
    } else if constexpr (std::is_same_v<T, PciAddress> || std::is_same_v<T, PciId>) {
        return toString(value);
    } else if constexpr (std::is_same_v<T, Rate>) {
        return value.gbPerSecond();
    } else if constexpr (std::is_same_v<T, Bytes>) {
        return value.count;
    } else if constexpr (isInstanceOf<T, std::chrono::duration>) {
        return value.count();
    } else if constexpr (std::is_same_v<T, FactValue>) {
        return std::visit([](const auto& held) { return Json(held); }, value);
    } else if constexpr (isInstanceOf<T, std::optional>) {
        return value ? encode(*value) : Json();
    } else if constexpr (isInstanceOf<T, std::shared_ptr>) {
        return toJson(*value);
    } else if constexpr (isInstanceOf<T, std::vector>) {
        Json list = Json::array();
        for (const auto& item : value)
            list.push_back(encode(item));
        return list;
    } else if constexpr (isInstanceOf<T, std::map>) {
        Json object = Json::object();
        for (const auto& [key, item] : value)
            object[encode(key).template get<std::string>()] = encode(item);
        return object;
    } else {
        FieldWriter writer;
        listFields(value, writer);
        return std::move(writer.json);
    }
}

void expectThat(bool holds, std::string_view expected)
{
    if (!holds)
        throw Error(fmt::format("expected {}", expected));
}

const std::string& textOf(const Json& json)
{
    expectThat(json.is_string(), "text");
    return json.get_ref<const std::string&>();
}

double figureOf(const Json& json)
{
    expectThat(json.is_number() && json.get<double>() >= 0, "a number that is not negative");
    return json.get<double>();
}

template <class T> T parsedOr(std::optional<T> parsed, const Json& json)
{
    if (!parsed)
        throw Error(fmt::format("'{}' is not a value that this field can take", printable(textOf(json))));
    return *parsed;
}

FactValue factValueOf(const Json& json)
{
    if (json.is_boolean())
        return json.get<bool>();
    if (json.is_number_integer())
        return json.get<std::int64_t>();
    if (json.is_number())
        return json.get<double>();
    return textOf(json);
}

template <class T> void decode(const Json& json, T& value)
{
    if constexpr (NamedEnum<T>) {
        value = parsedOr(parseEnum<T>(textOf(json)), json);
    } else if constexpr (std::is_same_v<T, bool>) {
        expectThat(json.is_boolean(), "true or false");
        value = json.get<bool>();
    } else if constexpr (std::is_same_v<T, int>) {
        expectThat(json.is_number_integer() && std::abs(json.get<double>()) < wholeNumberLimit,
                   "a whole number below 100,000,000");
        value = json.get<int>();
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
        expectThat(json.is_number_unsigned(), "a whole number that is not negative");
        value = json.get<std::uint64_t>();
    } else if constexpr (std::is_same_v<T, double> || isInstanceOf<T, std::chrono::duration>) {
        value = T(figureOf(json));
    } else if constexpr (std::is_same_v<T, std::string> || isInstanceOf<T, Id>) {
        value = T(textOf(json));
    } else if constexpr (std::is_same_v<T, PciAddress>) {
        value = parsedOr(parsePciAddress(textOf(json)), json);
    } else if constexpr (std::is_same_v<T, PciId>) {
        value = parsedOr(parsePciId(textOf(json)), json);
    } else if constexpr (std::is_same_v<T, Rate>) {
        value = Rate::fromGbPerSecond(figureOf(json));
    } else if constexpr (std::is_same_v<T, Bytes>) {
        decode(json, value.count);
    } else if constexpr (std::is_same_v<T, FactValue>) {
        value = factValueOf(json);
    } else if constexpr (isInstanceOf<T, std::optional>) {
        typename T::value_type held{};
        decode(json, held);
        value = held;
    } else if constexpr (isInstanceOf<T, std::shared_ptr>) {
        value = std::make_shared<const Snapshot>(fromJson<Snapshot>(json));
    } else if constexpr (isInstanceOf<T, std::vector>) {
        expectThat(json.is_array(), "a list");
        for (const Json& item : json) {
            try {
                decode(item, value.emplace_back());
            } catch (const Error& error) {
                throw Error(fmt::format("item {}: {}", value.size(), error.what()));
            }
        }
    } else if constexpr (isInstanceOf<T, std::map>) {
        expectThat(json.is_object(), "an object");
        for (auto item = json.begin(); item != json.end(); ++item)
            decode(item.value(), value[typename T::key_type(item.key())]);
    } else {
        FieldReader reader(json);
        listFields(value, reader);
    }
}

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
}

/// The top level is listed among the machines again, with its own findings alone.
void readOtherMachines(const Json& cluster, Snapshot& top)
{
    expectThat(cluster.is_object() && cluster.contains("machines") && cluster["machines"].is_array(),
               "a list of machines in \"cluster\"");
    std::erase_if(top.findings, [&](const Finding& finding) { return finding.machine != top.machine.name; });
    Cluster read;
    for (const Json& item : cluster["machines"]) {
        Snapshot other = readOneMachine(item);
        if (other.machine.name != top.machine.name) {
            read.others.push_back(std::move(other));
        } else {
            read.ownVerdict = other.verdict;
            read.ownHeadline = std::move(other.headline);
        }
    }
    if (!read.others.empty())
        top.cluster = std::make_shared<const Cluster>(std::move(read));
}

Json clusterJson(const Snapshot& snapshot)
{
    Json machines = Json::array();
    for (const Snapshot* member : membersOf(snapshot)) {
        FieldWriter field;
        writeOneMachine(*member, field);
        if (member == &snapshot) {
            field.always("headline", snapshot.cluster->ownHeadline);
            field.always("verdict", snapshot.cluster->ownVerdict);
        }
        machines.push_back(std::move(field.json));
    }
    return {{"machines", std::move(machines)},
            {"switches", Json::array()},
            {"links", Json::array()},
            {"measurements", Json::array()}};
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

Json toJson(const Snapshot& snapshot)
{
    FieldWriter field;
    field.required("format", std::string("lanemap"));
    field.required("version", snapshotFormatVersion);
    writeOneMachine(snapshot, field);
    if (snapshot.cluster) {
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

} // namespace lanemap
