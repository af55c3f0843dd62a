// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/anonymize.h"

#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/json_codec.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

namespace lanemap {
namespace {

bool isWordCharacter(char character)
{
    return std::isalnum(static_cast<unsigned char>(character)) != 0;
}

/// A UUID, a GUID, or a MAC or IP address, which a foreign tool's message may hold. PCI addresses are none of these.
bool looksLikeAddress(std::string_view word)
{
    for (const std::string_view prefix : {"GPU-", "MIG-", "0x"})
        word.remove_prefix(word.starts_with(prefix) ? prefix.size() : 0);
    if (word.find_first_not_of("0123456789abcdefABCDEF:.-") != std::string_view::npos)
        return false;
    const auto parts = split(word, '.');
    const bool ipv4 = parts.size() == 4
        && std::ranges::all_of(parts, [](std::string_view part) { return parseUnsigned(part).value_or(256) < 256; });
    const bool hexRun = parts.size() == 1 && std::ranges::count_if(word, isWordCharacter) >= 12;
    return ipv4 || hexRun || (contains(word, "::") && word.size() > 4);
}

/// The length of what names a user or a host at the start of the text, whose first word is given; 0 if nothing does.
/// It knows "me@node7", "node7.example.org", NCCL's "node7<4711>" and "node7:4711:4712", and "/home/me".
std::size_t lengthOfName(std::string_view text, std::string_view word)
{
    const auto endOfWord
        = [&](std::size_t from) { return std::min(text.find_first_of(" \n,;:()[]<>='\"/", from), text.size()); };
    const std::string_view rest = text.substr(word.size());
    if (text.starts_with("/home/"))
        return endOfWord(6);
    if (word.empty() || std::isalpha(static_cast<unsigned char>(word.front())) == 0)
        return 0;
    if (rest.starts_with('@'))
        return endOfWord(word.size());
    const auto labels = split(word, '.');
    const auto fields = split(word, ':');
    const bool qualified = labels.size() > 2 && fields.size() == 1 && labels.back().size() > 1
        && labels.front() != "pcie"
        && std::ranges::all_of(labels.back(), [](char letter) { return letter >= 'a' && letter <= 'z'; });
    const bool withPort = rest.starts_with('<') && parseUnsigned(rest.substr(1, rest.find('>') - 1));
    const bool withThread = fields.size() == 3 && parseUnsigned(fields[1]) && parseUnsigned(fields[2]);
    return qualified || withPort || withThread ? word.size() : 0;
}

/// Learns the secrets from their own fields, and then removes them wherever they stand.
class Scrubber {
public:
    void takeFrom(Snapshot& snapshot)
    {
        Machine& machine = snapshot.machine;
        if (machine.origin != MachineOrigin::Simulated)
            replaceHost(machine.name);
        for (const Notice& notice : snapshot.notices)
            learnQuoted(notice);
        takeFrom(machine.facts);
        for (const Node& listed : machine.nodes()) {
            Node& node = *machine.findNode(listed.id);
            takeFrom(node.facts);
            for (Port& port : node.ports)
                learn(std::exchange(port.guid, {}), "[removed]");
        }
        for (Measurement& result : snapshot.measurements) {
            replaceHost(result.fromHost);
            replaceHost(result.toHost);
            takeFrom(result.facts);
            result.facts.entries().erase(fact::command.name);
        }
    }

    void learnFiles(const Json& json)
    {
        for (const auto& item : json.items()) {
            if (item.value().is_structured())
                learnFiles(item.value());
            else if (item.key() == "file" && item.value().is_string())
                learnFile(item.value().get<std::string>());
        }
    }

    void scrub(Json& json, std::string_view key = {}) const
    {
        // The graph's own names must survive a host that is called gpu1, and so must versions that look like addresses.
        constexpr std::array kept{"id",           "a",       "b",          "from",     "to",          "via",
                                  "participants", "driver",  "numa",       "affects",  "suspects",    "nodes",
                                  "kind",         "test",    "engine",     "status",   "origin",      "rule",
                                  "severity",     "verdict", "format",     "pci",      "place",       "firmware",
                                  "model",        "devices", "vendor",     "standing", "measurement", "blamed_by",
                                  "node",         "message", "device_kind"};
        if (json.is_string() && std::ranges::count(kept, key) == 0) {
            json = scrubbed(json.get<std::string>(), key != "software");
        } else if (json.is_structured()) {
            for (const auto& item : json.items())
                scrub(item.value(), json.is_array() || key == "software" || item.key() == "value" ? key : item.key());
        }
    }

private:
    void learn(const std::string& secret, std::string replacement)
    {
        if (secret.size() > 1)
            m_secrets.emplace(secret, std::move(replacement));
    }

    /// Findings may cite a file without its folder, and bug reports are often named after their host.
    void learnFile(const std::string& path)
    {
        const std::string alias = fmt::format("file{}", m_secrets.size() + 1);
        learn(path, alias);
        if (const std::string name = path.substr(path.rfind('/') + 1); contains(name, "."))
            learn(name, alias);
    }

    void replaceHost(std::string& name)
    {
        if (name.empty())
            return;
        const std::string alias = m_hosts.try_emplace(name, fmt::format("host{}", m_hosts.size() + 1)).first->second;
        learn(name, alias);
        learn(name.substr(0, name.find('.')), alias);
        // Longer names are replaced with all other text, and only once, as an alias may be another host's real name.
        if (name.size() == 1)
            name = alias;
    }

    /// A line that no reader understood may hold anything.
    void learnQuoted(const Notice& notice)
    {
        const std::size_t first = notice.text.find('"');
        const std::size_t last = notice.text.rfind('"');
        if ((notice.kind == NoticeKind::Skipped || notice.kind == NoticeKind::Unread) && first < last)
            learn(notice.text.substr(first, last - first + 1), "[a quoted line]");
    }

    void takeFrom(Facts& facts)
    {
        for (const fact::Text key : {fact::serial, fact::uuid}) {
            learn(facts.get(key).value_or(""), "[removed]");
            facts.entries().erase(key.name);
        }
        if (const auto hive = facts.get(fact::hive))
            facts.set(fact::hive, m_hives.try_emplace(*hive, std::to_string(m_hives.size() + 1)).first->second);
        for (const fact::Text key : {fact::processes, fact::contendedBy})
            learn(facts.get(key).value_or(""), "another process");
    }

    std::string scrubbed(std::string_view text, bool addresses) const
    {
        std::string result;
        while (!text.empty()) {
            const auto startsText = [&](const auto& entry) {
                return text.starts_with(entry.first)
                    && (text.size() == entry.first.size() || !isWordCharacter(text[entry.first.size()]));
            };
            std::string_view word = text.substr(0, text.find_first_of(" \n,;()[]<>='\"/@"));
            word = word.substr(0, word.find_last_not_of(".:") + 1);
            std::size_t length = std::max<std::size_t>(
                1, static_cast<std::size_t>(std::ranges::find_if_not(text, isWordCharacter) - text.begin()));
            if (const auto secret = std::ranges::find_if(m_secrets, startsText); secret != m_secrets.end()) {
                result += secret->second;
                length = secret->first.size();
            } else if (const std::size_t named = addresses ? lengthOfName(text, word) : 0; named > 0) {
                result += "[removed]";
                length = named;
            } else if (addresses && looksLikeAddress(word)) {
                result += "[removed]";
                length = word.size();
            } else if (isProcess(text.substr(word.size()))) {
                result += "a process";
                length = text.find(')') + 1;
            } else {
                result += text.substr(0, length);
            }
            text.remove_prefix(length);
        }
        return result;
    }

    /// Processes are named as in "python (4711)".
    static bool isProcess(std::string_view afterWord)
    {
        const std::size_t end = afterWord.find(')');
        return afterWord.starts_with(" (") && end != std::string_view::npos
            && parseUnsigned(afterWord.substr(2, end - 2));
    }

    /// The longest of those with the same start comes first.
    std::map<std::string, std::string, std::greater<>> m_secrets;
    std::map<std::string, std::string> m_hosts;
    std::map<std::string, std::string> m_hives;
};

} // namespace

void anonymize(Snapshot& snapshot)
{
    Scrubber scrubber;
    std::vector<Snapshot> machines = machinesOf(snapshot);
    for (Snapshot& machine : machines) {
        scrubber.takeFrom(machine);
        if (&machine != &machines.front())
            machine.policy.baseline.reset();
    }
    Snapshot copy = clusterOf(std::move(machines));
    copy.verdict = snapshot.verdict;
    copy.headline = snapshot.headline;
    if (copy.policy.baseline) {
        Snapshot baseline = *copy.policy.baseline;
        scrubber.takeFrom(baseline);
        copy.policy.baseline = std::make_shared<const Snapshot>(std::move(baseline));
    }
    // The file's form holds every text, so none is missed when the model gains a field.
    Json json = toJson(copy);
    scrubber.learnFiles(toJson(snapshot));
    scrubber.scrub(json);
    snapshot = fromJson<Snapshot>(json);
    snapshot.judgements = std::move(copy.judgements);
    snapshot.hostTested = std::move(copy.hostTested);
}

} // namespace lanemap
