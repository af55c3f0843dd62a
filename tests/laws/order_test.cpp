// SPDX-License-Identifier: GPL-3.0-or-later
// The order of sources, or giving one twice, changes no verdict. A good reading does not hide a bad one.
#include "laws/judging.h"
#include "laws/planted.h"
#include "support/machines.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class OrderTest : public QObject {
    Q_OBJECT

    using Files = std::vector<std::pair<std::string, std::string>>;

    static Snapshot judgedFiles(const Files& files)
    {
        std::vector<Snapshot> sources;
        for (const auto& [name, text] : files)
            sources.push_back(importText(text, name));
        return judged(mergeAll(std::move(sources)));
    }

private slots:
    void aSourceTwiceIsTheSourceOnce()
    {
        std::string failures;
        for (const std::string& name : fixtureNames()) {
            const std::string text = fixtureText(name);
            const Snapshot once = judgedFiles({{name, text}});
            const Snapshot twice = judgedFiles({{name, text}, {name, text}});
            if (twice.verdict != once.verdict || digestOf(twice) != digestOf(once) || twice.events != once.events)
                failures += reportOn(name + " twice", twice);
            if (const Snapshot copied = judgedFiles({{name, text}, {"copy", text}}); copied.verdict != once.verdict)
                failures += reportOn(name + " and its copy", copied);
        }
        for (const ExampleInfo& example : listExamples()) {
            const Snapshot once = loadExample(example.name).snapshot;
            if (const Snapshot twice = judged(mergeAll({once, once})); twice.verdict != judged(once).verdict)
                failures += reportOn(example.name + " twice", twice);
        }
        VERIFY_NO_FAILURES(failures);
    }

    void shufflingSourcesChangesNoVerdict()
    {
        std::mt19937 random(lawSeed);
        Files pool;
        for (const std::string& name : fixtureNames())
            pool.emplace_back(name, fixtureText(name));
        Files ofOneMachine;
        for (const PlantedTool& tool : plantedTools()) {
            ofOneMachine.emplace_back(tool.name, tool.print({}).text());
            ofOneMachine.emplace_back("sick " + tool.name, tool.print({2}).text());
        }
        std::string failures;
        for (int round = 0; round < 200; ++round) {
            const Files& from = round % 2 == 0 ? pool : ofOneMachine;
            Files files;
            for (auto count = 2 + random() % 2; count > 0; --count)
                files.push_back(from[random() % from.size()]);
            const Snapshot first = judgedFiles(files);
            std::ranges::reverse(files);
            if (const Snapshot second = judgedFiles(files); second.verdict != first.verdict) {
                for (const auto& [name, text] : files)
                    failures += name + ", ";
                failures += reportOn("in that order", second) + reportOn("  reversed", first);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }

    void aGoodReadingHidesNoBadOne()
    {
        std::string failures;
        for (const PlantedTool& tool : plantedTools()) {
            const std::string good = tool.print({}).text();
            const std::string bad = tool.print({5}).text();
            const std::pair<const char*, Snapshot> cases[]
                = {{"good, then bad", judgedText(fmt::format("Before:\n{}\nAfter:\n{}", good, bad))},
                   {"bad, then good", judgedText(fmt::format("Before:\n{}\nAfter:\n{}", bad, good))},
                   {"samples", judgedText(good + good + bad + good)},
                   {"a good file first", judgedFiles({{"good", good}, {"bad", bad}})},
                   {"a bad file first", judgedFiles({{"bad", bad}, {"good", good}})}};
            for (const auto& [order, read] : cases) {
                if (!raisesAlarm(read) || read.cluster || read.verdict != cases[0].second.verdict)
                    failures += reportOn(tool.name + ", " + order, read);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }
};

LANEMAP_SUITE(OrderTest)
#include "order_test.moc"
