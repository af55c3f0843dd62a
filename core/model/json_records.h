// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Writes and reads any record that has a listFields(), as json_fields.h describes.

#include "model/error.h"
#include "model/json_codec.h"
#include "model/json_fields.h"
#include "model/port_reading.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace lanemap::records {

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
    } else if constexpr (std::is_same_v<T, PciAddress> || std::is_same_v<T, PciId> || std::is_same_v<T, Guid>) {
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

inline void expectThat(bool holds, std::string_view expected)
{
    if (!holds)
        throw Error(fmt::format("expected {}", expected));
}

inline const std::string& textOf(const Json& json)
{
    expectThat(json.is_string(), "text");
    return json.get_ref<const std::string&>();
}

inline double figureOf(const Json& json)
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

inline FactValue factValueOf(const Json& json)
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
    } else if constexpr (std::is_same_v<T, Guid>) {
        value = textOf(json).empty() ? Guid() : parsedOr(parseGuid(textOf(json)), json);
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

} // namespace lanemap::records
