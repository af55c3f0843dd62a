// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/policy.h"
#include "events/log_scanner.h"
#include "logs/logs.h"
#include "model/json_codec.h"
#include "model/resources.h"

#include <nlohmann/json.hpp>

using namespace lanemap;
using namespace lanemap::test;

class EventTableTest : public QObject {
    Q_OBJECT

    static EventTable extended(std::string_view json)
    {
        EventTable table = eventTable();
        table.extend(json);
        return table;
    }

private slots:
    void everyMessageHasASourceAndKnownNames()
    {
        const Json file = parseJson(embeddedResources().at("events.json"));
        for (const Json& row : file["messages"])
            QVERIFY2(file["sources"].contains(row.value("source", "")), dumpJson(row["id"]).c_str());
        for (const LogMessage& message : eventTable().messages()) {
            std::vector<EventMeaning> meanings = message.cases;
            meanings.push_back(message.otherwise);
            for (const EventMeaning& meaning : meanings)
                QVERIFY2(message.role != MessageRole::Event || parseEnum<Rule>(meaning.rule), message.id.c_str());
            for (const auto* ids : {&message.addsTo, &message.clears, &message.ages, &message.excuses}) {
                for (const std::string& id : *ids)
                    QVERIFY2(eventTable().find(id), id.c_str());
            }
            QVERIFY2(message.continues.empty() || eventTable().find(message.continues), message.id.c_str());
        }
    }

    void findsAMessageWhereverItStands()
    {
        std::vector<std::size_t> scratch;
        for (std::size_t padding = 0; padding < 16; ++padding) {
            const auto match = eventTable().match(std::string(padding, 'x') + "-- Reboot --", scratch);
            QVERIFY(match && match->message->id == bootMessage);
        }
    }

    void aSiteAddsMessagesAndChangesMeanings()
    {
        const EventTable table = extended(R"({"messages": [
            {"id": "riser", "match": ["riser {code} of {address} is loose"], "severity": "fault", "title": "a loose riser"},
            {"id": "xid", "cases": [{"codes": [31], "severity": "fault", "title": "our old enemy"}]}]})");
        LogScanner scanner({}, table);
        scanner.take(parseStamp("[ 9.0] acme: riser 2 of 0000:17:00.0 is loose"), 1);
        scanner.take(parseStamp(xidLine(31)), 2);
        scanner.take(parseStamp(xidLine(79)), 3);
        const std::vector<Event> events = scanner.finish().events;
        QCOMPARE(events.size(), 3);
        QCOMPARE(events[0].pci, parsePciAddress("17:00.0"));
        QCOMPARE(table.meaningOf(events[0]).severity, Severity::Fault);
        QCOMPARE(table.meaningOf(events[1]).title, "our old enemy");
        QCOMPARE(table.meaningOf(events[2]).title, "a fall off the bus");
        // Elsewhere, the site's own message is not cleared for being unknown.
        QCOMPARE(eventTable().meaningOf(events[0]).severity, Severity::Warning);
    }

    void namesWhatIsWrongInASitesFile()
    {
        const auto errorFor = [](const std::string& fields) {
            return errorOf([&] { extended(R"({"messages": [{"id": "mine", )" + fields + "}]}"); });
        };
        VERIFY_CONTAINS(errorFor(R"("title": "x", "sevrity": "note")"),
                        "message 'mine': there is no field \"sevrity\"");
        VERIFY_CONTAINS(errorFor(R"("title": "x", "severity": "grave")"), "note, warning and fault");
        VERIFY_CONTAINS(errorFor(R"("title": "x", "match": ["a {thing} happened"])"), "no field {thing}");
        VERIFY_CONTAINS(errorFor(R"("title": "x", "match": ["a*b"])"), "7 plain characters");
        VERIFY_CONTAINS(errorFor(R"("title": 3)"), "wrong type");
        VERIFY_CONTAINS(errorFor(R"("match": ["something happened"])"), "needs a title");
    }

    void aFloodTakesNoMemoryAndHidesNothing()
    {
        LogScanner scanner({});
        for (int line = 1; line <= 2000; ++line)
            scanner.take(parseStamp(xidLine(1000 + line)), line);
        scanner.take(parseStamp(xidLine(79)), 2001);
        const std::vector<Event> events = scanner.finish().events;
        QVERIFY(events.size() < 300);
        QCOMPARE(events.back().code, 79);
    }
};

LANEMAP_SUITE(EventTableTest)
#include "event_table_test.moc"
