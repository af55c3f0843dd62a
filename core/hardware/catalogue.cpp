// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/catalogue.h"

#include "model/files.h"
#include "model/json_codec.h"
#include "model/resources.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <mutex>

namespace lanemap {
namespace {

[[noreturn]] void refuseField(std::string_view field, std::string_view wanted)
{
    throw Error(fmt::format("'{}' must be {}", printable(field), wanted));
}

std::string textField(const Json& value, std::string_view field)
{
    if (!value.is_string())
        refuseField(field, "text");
    return printable(value.get_ref<const std::string&>());
}

int countField(const Json& value, std::string_view field, int most)
{
    if (!value.is_number_integer() || value < 1 || value > most)
        refuseField(field, fmt::format("a whole number from 1 to {}", most));
    return value.get<int>();
}

Rate rateField(const Json& value, std::string_view field)
{
    if (!value.is_number() || value < 0.001 || value > 1e6)
        refuseField(field, "a number from 0.001 to 1000000");
    return Rate::fromGbPerSecond(value.get<double>());
}

bool flagField(const Json& value, std::string_view field)
{
    if (!value.is_boolean())
        refuseField(field, "true or false");
    return value.get<bool>();
}

const Json& listField(const Json& value, std::string_view field)
{
    if (!value.is_array())
        refuseField(field, "a list");
    return value;
}

const Json& objectField(const Json& value, std::string_view field)
{
    if (!value.is_object())
        refuseField(field, "an object");
    return value;
}

[[noreturn]] void refuseUnknown(std::string_view field)
{
    throw Error(fmt::format("there is no field '{}'", printable(field)));
}

PcieMode readPcie(const Json& json)
{
    PcieMode mode;
    for (const auto& [field, value] : objectField(json, "pcie").items()) {
        if (field == "generation")
            mode.generation = countField(value, field, 6);
        else if (field == "width")
            mode.width = countField(value, field, 32);
        else
            refuseUnknown(field);
    }
    return mode;
}

PartialMesh readMesh(const Json& json)
{
    const auto count
        = [&](const char* field) { return countField(objectField(json, "mesh").value(field, Json()), field, 999); };
    return {count("gpus"), count("peers"), count("widest")};
}

FabricPorts readFabric(const Json& json)
{
    FabricPorts ports;
    for (const auto& [field, value] : objectField(json, "fabric").items()) {
        if (field == "generation")
            ports.generation = countField(value, field, 99);
        else if (field == "links")
            ports.links = countField(value, field, 999);
        else if (field == "gb_per_s")
            ports.laneRate = rateField(value, field);
        else if (field == "per_peer")
            ports.perPeer = countField(value, field, 999);
        else if (field == "mesh")
            ports.mesh = readMesh(value);
        else if (field == "optional")
            ports.optional = flagField(value, field);
        else
            refuseUnknown(field);
    }
    if (ports.links == 0 || ports.laneRate == Rate())
        refuseField("fabric", "an object with 'links' and 'gb_per_s'");
    return ports;
}

/// The runs of letters and digits, in lower case.
std::vector<std::string> wordsOfName(std::string_view name)
{
    std::string plain = toLower(name);
    std::ranges::replace_if(plain, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, ' ');
    const auto words = splitWords(plain);
    return {words.begin(), words.end()};
}

std::vector<std::string> wordsOfPhrase(const Json& phrase)
{
    const std::string text = toLower(textField(phrase, "match"));
    if (text.find_first_of("*?[") == std::string::npos)
        return wordsOfName(text);
    const auto words = splitWords(text);
    return {words.begin(), words.end()};
}

void readModelField(DeviceModel& model, const std::string& field, const Json& value)
{
    static const std::map<std::string, std::optional<Rate> DeviceModel::*> rates{
        {"memory_gb_per_s", &DeviceModel::memoryRate},
        {"host_link_gb_per_s", &DeviceModel::hostLinkRate},
        {"copy_engine_gb_per_s", &DeviceModel::copyEngineRate},
        {"peer_across_sockets_gb_per_s", &DeviceModel::peerAcrossSockets},
    };
    static const std::map<std::string, std::optional<int> DeviceModel::*> counts{
        {"board_gpus", &DeviceModel::boardGpus},
        {"small_board_gpus", &DeviceModel::smallBoardGpus},
        {"adapter_width", &DeviceModel::adapterWidth},
    };
    if (const auto rate = rates.find(field); rate != rates.end()) {
        model.*rate->second = rateField(value, field);
    } else if (const auto count = counts.find(field); count != counts.end()) {
        model.*count->second = countField(value, field, 999);
    } else if (field == "port_gigabits") {
        model.portRate = rateField(value, field) / 8;
    } else if (field == "ids") {
        for (const Json& text : listField(value, field)) {
            const auto id = parsePciId(textField(text, field));
            if (!id)
                refuseField(field, "a list such as [\"10de:2330\"]");
            model.ids.push_back(*id);
        }
    } else if (field == "match") {
        for (const Json& phrase : listField(value, field))
            model.phrases.push_back(wordsOfPhrase(phrase));
    } else if (field == "pcie") {
        model.pcie = readPcie(value);
    } else if (field == "fabric") {
        model.fabric = readFabric(value);
    } else if (field == "form") {
        const auto form = parseEnum<GpuForm>(textField(value, field));
        if (!form)
            refuseField(field, "card, consumer, module or superchip");
        model.form = *form;
    } else if (field == "gpudirect") {
        model.gpuDirect = flagField(value, field);
    } else if (field == "nvlink_to_gpus") {
        model.nvLinkToGpus = flagField(value, field);
    } else if (field == "sources") {
        for (const auto& [figure, source] : objectField(value, field).items())
            model.sources[figure] = textField(source, field);
    } else if (field != "name") {
        refuseUnknown(field);
    }
}

DeviceModel readModel(const Json& entry, NodeKind kind, const Json& citations)
{
    if (!entry.is_object() || !entry.contains("name"))
        throw Error("every entry must be an object with a 'name'");
    DeviceModel model{.name = textField(entry["name"], "name"), .kind = kind};
    try {
        for (const auto& [field, value] : entry.items())
            readModelField(model, field, value);
        for (auto& [figure, source] : model.sources) {
            if (citations.contains(source))
                source = textField(citations[source], "sources");
        }
    } catch (const Error& error) {
        throw Error(fmt::format("in the entry '{}', {}", model.name, error.what()));
    }
    if (model.phrases.empty() && model.ids.empty())
        model.phrases.push_back(wordsOfName(model.name));
    return model;
}

/// The length of the model's longest phrase that the name contains.
std::size_t matchedWords(const DeviceModel& model, const std::vector<std::string>& name)
{
    const auto present = [&](const std::string& pattern) {
        return std::ranges::any_of(name, [&](const auto& word) { return !fnmatch(pattern.c_str(), word.c_str(), 0); });
    };
    std::size_t longest = 0;
    for (const auto& phrase : model.phrases) {
        if (phrase.size() > longest && std::ranges::all_of(phrase, present))
            longest = phrase.size();
    }
    return longest;
}

bool hasId(const DeviceModel& model, std::optional<PciId> id)
{
    return id && std::ranges::find(model.ids, *id) != model.ids.end();
}

} // namespace

void Catalogue::extend(std::string_view json)
{
    static const std::map<std::string, NodeKind> sections{{"gpus", NodeKind::Gpu},
                                                          {"adapters", NodeKind::Hca},
                                                          {"switches", NodeKind::PcieSwitch},
                                                          {"cpus", NodeKind::Package}};
    const Json file = parseJson(json);
    if (!file.is_object())
        throw Error("a catalogue is an object with 'gpus', 'adapters', 'switches' or 'cpus'");
    const Json citations = file.value("sources", Json::object());
    std::vector<DeviceModel> read;
    for (const auto& [section, entries] : file.items()) {
        if (section == "sources")
            continue;
        if (!sections.contains(section))
            refuseUnknown(section);
        for (const Json& entry : listField(entries, section))
            read.push_back(readModel(entry, sections.at(section), citations));
    }
    m_files.insert(m_files.begin(), std::move(read));
}

const DeviceModel* Catalogue::find(NodeKind kind, std::string_view name, std::optional<PciId> id) const
{
    const auto words = wordsOfName(name);
    for (const auto& file : m_files) {
        const DeviceModel* best = nullptr;
        std::size_t bestScore = 0;
        for (const DeviceModel& model : file) {
            if (model.kind != (kind == NodeKind::NvSwitch ? NodeKind::PcieSwitch : kind))
                continue;
            // An id outweighs a family's name, and yields to a longer one: some ids cover several products.
            const std::size_t score = 2 * matchedWords(model, words) + (hasId(model, id) ? 3 : 0);
            if (score > bestScore) {
                best = &model;
                bestScore = score;
            }
        }
        if (best)
            return best;
    }
    return nullptr;
}

const DeviceModel* Catalogue::find(PciId id) const
{
    const auto all = models();
    const auto found = std::ranges::find_if(all, [&](const DeviceModel* model) { return hasId(*model, id); });
    return found == all.end() ? nullptr : *found;
}

std::vector<const DeviceModel*> Catalogue::models() const
{
    std::vector<const DeviceModel*> all;
    for (const auto& file : m_files) {
        for (const DeviceModel& model : file)
            all.push_back(&model);
    }
    return all;
}

std::vector<std::filesystem::path> siteCataloguePaths()
{
    std::vector<std::filesystem::path> paths{"/etc/lanemap/catalogue.json"};
    if (const std::string config = environmentValue("XDG_CONFIG_HOME").value_or(""); !config.empty())
        paths.emplace_back(config + "/lanemap/catalogue.json");
    else if (const auto home = environmentValue("HOME"))
        paths.emplace_back(*home + "/.config/lanemap/catalogue.json");
    std::erase_if(paths, [](const std::filesystem::path& path) {
        std::error_code unreachable;
        return !std::filesystem::exists(path, unreachable);
    });
    if (const std::string named = environmentValue("LANEMAP_CATALOGUE").value_or(""); !named.empty())
        paths.emplace_back(named);
    return paths;
}

Catalogue loadCatalogue()
{
    Catalogue loaded;
    loaded.extend(embeddedResources().at("catalogue.json"));
    for (const auto& path : siteCataloguePaths()) {
        const std::string text = readFile(path);
        try {
            loaded.extend(text);
        } catch (const Error& error) {
            throw Error(fmt::format("{}: {}", path.string(), error.what()));
        }
    }
    return loaded;
}

const Catalogue& catalogue()
{
    static const Catalogue loaded = loadCatalogue();
    return loaded;
}

const DeviceModel* modelOf(const Node& node)
{
    using Key = std::tuple<NodeKind, std::optional<PciId>, std::string>;
    static std::mutex guard;
    static std::map<Key, const DeviceModel*, std::less<>> known;
    const std::scoped_lock lock(guard);
    const auto key = std::tie(node.kind, node.pciId, node.model);
    auto found = known.find(key);
    if (found == known.end())
        found = known.emplace(key, catalogue().find(node.kind, node.model, node.pciId)).first;
    return found->second;
}

const std::vector<PartialMesh>& knownMeshes()
{
    static const std::vector<PartialMesh> meshes = [] {
        std::vector<PartialMesh> found;
        for (const DeviceModel* model : catalogue().models()) {
            if (model->fabric && model->fabric->mesh)
                found.push_back(*model->fabric->mesh);
        }
        return found;
    }();
    return meshes;
}

std::string modelNameOf(PciId id)
{
    const DeviceModel* model = catalogue().find(id);
    return model ? model->name : "";
}

} // namespace lanemap
