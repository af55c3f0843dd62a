// SPDX-License-Identifier: GPL-3.0-or-later
// Making a machine worse never improves its verdict or removes a true finding.
#include "laws/judging.h"
#include "laws/planted.h"
#include "support/machines.h"

#include <fmt/format.h>

#include <numeric>

using namespace lanemap;
using namespace lanemap::test;

class WorseningTest : public QObject {
    Q_OBJECT

    static std::set<NodeId> flaggedIn(const Snapshot& snapshot)
    {
        std::set<NodeId> flagged;
        for (const Finding& finding : snapshot.findings) {
            if (isAlarm(finding))
                flagged.insert(finding.affects.begin(), finding.affects.end());
        }
        return flagged;
    }

    static bool improves(const Snapshot& before, const Snapshot& after)
    {
        return (raisesAlarm(before) && !raisesAlarm(after))
            || (before.verdict == Verdict::Fault && after.verdict != Verdict::Fault)
            || (before.verdict != Verdict::Ok && after.verdict == Verdict::Ok);
    }

private slots:
    void aFurtherSickDeviceImprovesNothing()
    {
        std::mt19937 random(lawSeed);
        std::string failures;
        for (const PlantedTool& tool : plantedTools()) {
            std::vector<int> order(plantedDevices);
            std::iota(order.begin(), order.end(), 0);
            std::ranges::shuffle(order, random);
            std::set<int> sick;
            Snapshot before = judgedText(tool.print(sick).text());
            for (const int device : order) {
                std::set<NodeId> found = flaggedIn(before);
                std::erase_if(found, [&](const NodeId& id) { return !sick.contains(id.text().back() - '0'); });
                sick.insert(device);
                Snapshot after = judgedText(tool.print(sick).text());
                // Where every device reads alike, the design may be what is lacking. That still earns no OK.
                const bool noTwinLeft = sick.size() + (tool.pairwise ? 1 : 0) >= plantedDevices;
                if (noTwinLeft ? after.verdict == Verdict::Ok
                               : improves(before, after) || !std::ranges::includes(flaggedIn(after), found))
                    failures += reportOn(fmt::format("{} with {} sick", tool.name, sick.size()), after);
                before = std::move(after);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }

    void aFurtherBadLinkImprovesNoExample()
    {
        std::mt19937 random(lawSeed);
        std::string failures;
        for (const ExampleInfo& example : listExamples()) {
            Simulation simulation = loadExample(example.name);
            std::vector<Link> links = simulation.snapshot.machine.links();
            std::erase_if(links, [](const Link& link) { return degradationsOf(link).empty(); });
            std::ranges::shuffle(links, random);
            links.resize(std::min<std::size_t>(links.size(), 3));
            Snapshot before = checked(simulation);
            std::string done = example.name;
            for (const Link& link : links) {
                const std::vector<std::string> ways = degradationsOf(link);
                const std::string& way = ways[random() % ways.size()];
                degradeLink(simulation, link.id, way);
                done += fmt::format(" {}={}", link.id.text(), way);
                Snapshot after = checked(simulation);
                if (improves(before, after))
                    failures += reportOn(done, after);
                before = std::move(after);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }

    void aComplaintImprovesNothingAndEndsAnOk()
    {
        std::string failures;
        for (const std::string& name : fixtureNames()) {
            const Snapshot before = judgedText(fixtureText(name));
            const Snapshot after = judgedText(fixtureText(name) + "\nFATAL: widget 3 did not answer\n");
            if (improves(before, after) || after.verdict == Verdict::Ok
                || (before.verdict == Verdict::Warning && after.verdict != before.verdict))
                failures += reportOn(name, after);
        }
        VERIFY_NO_FAILURES(failures);
    }
};

LANEMAP_SUITE(WorseningTest)
#include "worsening_test.moc"
