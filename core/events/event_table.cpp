// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/event_table.h"

#include "model/files.h"
#include "model/json_codec.h"
#include "model/resources.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using NamedSteps = std::map<std::string, std::vector<std::string>>;

/// One object of the file. It refuses a field that nobody asked for, so that no typo goes unnoticed.
class TableRow {
public:
    explicit TableRow(const Json& json) : m_json(json)
    {
        if (!json.is_object())
            throw Error("expected an object");
    }

    const Json* find(const char* name)
    {
        m_known.insert(name);
        const auto found = m_json.find(name);
        return found == m_json.end() ? nullptr : &*found;
    }

    template <class T> void read(const char* name, T& value)
    {
        try {
            if (const Json* json = find(name))
                convert(*json, value);
        } catch (const Json::exception&) {
            throw Error(fmt::format("\"{}\" has a value of the wrong type", name));
        }
    }

    void finish() const
    {
        for (const auto& field : m_json.items()) {
            if (!m_known.contains(field.key()))
                throw Error(fmt::format("there is no field \"{}\"", printable(field.key())));
        }
    }

private:
    template <class T> static void convert(const Json& json, T& value)
    {
        if constexpr (NamedEnum<T>) {
            const auto parsed = parseEnum<T>(json.get<std::string>());
            const auto names = spellings(T{});
            if (!parsed)
                throw Error(fmt::format("{} is none of {}", dumpJson(json), joinProse({names.begin(), names.end()})));
            value = *parsed;
        } else if constexpr (std::is_same_v<T, Seconds>) {
            value = Seconds(json.get<double>());
        } else {
            value = json.get<T>();
        }
    }
    template <class T> static void convert(const Json& json, std::optional<T>& value)
    {
        value.reset();
        if (!json.is_null())
            convert(json, value.emplace());
    }

    const Json& m_json;
    std::set<std::string> m_known{"source"};
};

void readMeaning(TableRow& row, EventMeaning& meaning, const NamedSteps& steps)
{
    if (row.find("title")) {
        meaning.says.clear();
        meaning.because.clear();
    }
    row.read("harmless", meaning.harmless);
    row.read("rule", meaning.rule);
    row.read("severity", meaning.severity);
    row.read("cause", meaning.cause);
    row.read("part", meaning.part);
    row.read("warn_from", meaning.warnFrom);
    row.read("warn_with", meaning.warnWith);
    row.read("title", meaning.title);
    row.read("says", meaning.says);
    row.read("because", meaning.because);
    const Json* next = row.find("next");
    if (!next || !next->is_string()) {
        row.read("next", meaning.next);
        return;
    }
    const auto named = steps.find(next->get<std::string>());
    if (named == steps.end())
        throw Error(fmt::format("there are no steps called {}", dumpJson(*next)));
    meaning.next = named->second;
}

void readCases(TableRow& row, LogMessage& message, const NamedSteps& steps)
{
    std::vector<Json> listed;
    row.read("cases", listed);
    std::vector<EventMeaning> cases;
    for (const Json& json : listed) {
        TableRow one(json);
        EventMeaning& meaning = cases.emplace_back(message.otherwise);
        one.read("codes", meaning.codes);
        one.read("if", meaning.signs);
        readMeaning(one, meaning, steps);
        one.finish();
    }
    message.cases.insert(message.cases.begin(), cases.begin(), cases.end());
}

void readMessage(TableRow& row, LogMessage& message, const NamedSteps& steps)
{
    std::vector<std::string> shapes;
    row.read("match", shapes);
    for (const std::string& shape : shapes)
        message.patterns.emplace_back(shape);
    row.read("only", message.only);
    row.read("unless", message.unless);
    row.read("role", message.role);
    row.read("device", message.deviceKind);
    row.read("label", message.label);
    row.read("from_tool", message.fromTool);
    row.read("shared", message.shared);
    row.read("continues", message.continues);
    row.read("adds_to", message.addsTo);
    row.read("clears", message.clears);
    row.read("ages", message.ages);
    row.read("excuses", message.excuses);
    row.read("once_within", message.onceWithin);
    row.read("normal_at_boot", message.normalAtBoot);
    readMeaning(row, message.otherwise, steps);
    readCases(row, message, steps);
    row.finish();
    if (message.role == MessageRole::Event && message.otherwise.title.empty())
        throw Error("it needs a title");
}

EventTable loadEventTable()
{
    EventTable table;
    table.extend(embeddedResources().at("events.json"));
    std::string userFolder = environmentValue("XDG_CONFIG_HOME").value_or("");
    if (userFolder.empty())
        userFolder = environmentValue("HOME").value_or("") + "/.config";
    std::vector<std::string> files{"/etc/lanemap/events.json", userFolder + "/lanemap/events.json"};
    std::erase_if(files, [](const std::string& file) {
        std::error_code unreachable;
        return !std::filesystem::exists(file, unreachable);
    });
    if (const std::string named = environmentValue("LANEMAP_EVENTS").value_or(""); !named.empty())
        files.push_back(named);
    for (const std::string& file : files) {
        const std::string text = readFile(file);
        try {
            table.extend(text);
        } catch (const Error& error) {
            throw Error(fmt::format("{}: {}", file, error.what()));
        }
    }
    return table;
}

} // namespace

const EventMeaning& LogMessage::meaningOf(std::optional<int> code, std::string_view text, std::string_view detail) const
{
    const auto shows = [&](const std::string& sign) { return contains(text, sign) || contains(detail, sign); };
    for (const EventMeaning& meaning : cases) {
        if ((meaning.codes.empty() || std::ranges::find(meaning.codes, code.value_or(-1)) != meaning.codes.end())
            && (meaning.signs.empty() || std::ranges::any_of(meaning.signs, shows)))
            return meaning;
    }
    return otherwise;
}

void EventTable::extend(std::string_view json)
{
    const Json parsed = parseJson(json);
    TableRow file(parsed);
    std::map<std::string, Json> drivers;
    NamedSteps steps;
    std::vector<Json> rows;
    file.find("sources");
    file.read("drivers", drivers);
    file.read("steps", steps);
    file.read("messages", rows);
    file.finish();
    for (const auto& [driver, kind] : drivers)
        TableRow(parsed["drivers"]).read(driver.c_str(), m_drivers[driver]);
    for (auto& [name, list] : steps)
        m_steps[name] = std::move(list);

    std::ptrdiff_t added = 0;
    for (const Json& fields : rows) {
        TableRow row(fields);
        std::string id;
        std::string like;
        row.read("id", id);
        row.read("like", like);
        try {
            const LogMessage* model = find(like);
            if (id.empty() || (!like.empty() && !model))
                throw Error(id.empty() ? "it has no id" : "the one that it is like must come before it");
            auto message = std::ranges::find(m_messages, id, &LogMessage::id);
            if (message == m_messages.end()) {
                LogMessage fresh = model ? *model : LogMessage();
                fresh.id = id;
                fresh.patterns.clear();
                message = m_messages.insert(m_messages.begin() + added++, std::move(fresh));
            }
            readMessage(row, *message, m_steps);
        } catch (const Error& error) {
            throw Error(fmt::format("message '{}': {}", printable(id), error.what()));
        }
    }

    std::vector<std::string> anchors;
    m_anchorOwners.clear();
    for (std::size_t message = 0; message < m_messages.size(); ++message) {
        for (std::size_t pattern = 0; pattern < m_messages[message].patterns.size(); ++pattern) {
            anchors.push_back(m_messages[message].patterns[pattern].anchor());
            m_anchorOwners.emplace_back(message, pattern);
        }
    }
    m_search = AnchorSearch(std::move(anchors));
}

const LogMessage* EventTable::find(std::string_view id) const
{
    const auto found = std::ranges::find(m_messages, id, &LogMessage::id);
    return found == m_messages.end() ? nullptr : &*found;
}

std::optional<MessageMatch> EventTable::match(std::string_view line, std::vector<std::size_t>& scratch) const
{
    m_search.find(line, scratch);
    for (const std::size_t anchor : scratch) {
        const auto [message, pattern] = m_anchorOwners[anchor];
        const std::vector<std::string>& only = m_messages[message].only;
        const auto shows = [&](const std::string& sign) { return contains(line, sign); };
        if ((!only.empty() && std::ranges::none_of(only, shows))
            || std::ranges::any_of(m_messages[message].unless, shows))
            continue;
        if (const auto fields = m_messages[message].patterns[pattern].match(line))
            return MessageMatch{&m_messages[message], *fields};
    }
    return std::nullopt;
}

const EventMeaning& EventTable::meaningOf(const Event& event) const
{
    static const EventMeaning foreign{.cause = EventCause::Unexplained,
                                      .title = "a message that this site's table of events does not have"};
    const LogMessage* message = find(event.message);
    return message && message->role == MessageRole::Event ? message->meaningOf(event.code, event.text, event.detail)
                                                          : foreign;
}

std::optional<NodeKind> EventTable::kindDrivenBy(std::string_view driver) const
{
    const auto found = m_drivers.find(driver);
    return found == m_drivers.end() ? NodeKind::Device : found->second;
}

const EventTable& eventTable()
{
    static const EventTable loaded = loadEventTable();
    return loaded;
}

} // namespace lanemap
