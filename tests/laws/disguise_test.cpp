// SPDX-License-Identifier: GPL-3.0-or-later
// A disguise changes no verdict, and a plain fault is found under every one.
#include "laws/disguises.h"
#include "laws/judging.h"
#include "laws/planted.h"

#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

class DisguiseTest : public QObject {
    Q_OBJECT

private slots:
    void aWrapperChangesNothingThatIsRead()
    {
        // The planted faults meet every disguise. To stay quick, each fixture meets a third of them.
        std::mt19937 random(lawSeed);
        std::string failures;
        for (const std::string& name : fixtureNames()) {
            const std::string text = fixtureText(name);
            const Snapshot plain = judgedText(text);
            for (const Disguise& disguise : allDisguises()) {
                if (disguise.kind != DisguiseKind::Wrapper || plain.cluster || random() % 3 != 0)
                    continue;
                const Snapshot read = judgedText(disguise.apply(text, text));
                if (read.verdict != plain.verdict || digestOf(read) != digestOf(plain))
                    failures += reportOn(name + " under " + disguise.name, read);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }

    void brokenLinesChangeNoVerdict()
    {
        std::string failures;
        for (const std::string& name : fixtureNames()) {
            const std::string text = fixtureText(name);
            const Verdict plain = judgedText(text).verdict;
            for (const Disguise& disguise : allDisguises()) {
                // A break just before a tag's ">" reads as mail's quoting, and the XML is refused.
                if (disguise.kind != DisguiseKind::Breaks
                    || (name.ends_with(".xml") && contains(disguise.name, "terminal")))
                    continue;
                if (const Snapshot read = judgedText(disguise.apply(text, text)); read.verdict != plain)
                    failures += reportOn(name + " under " + disguise.name, read);
            }
        }
        VERIFY_NO_FAILURES(failures);
    }

    void plantedFaultsAreFoundUnderEveryDisguise()
    {
        std::mt19937 random(lawSeed);
        std::string failures;
        int planted = 0;
        for (const PlantedTool& tool : plantedTools()) {
            const std::string healthy = tool.print({}).text();
            const Snapshot sound = judgedText(healthy);
            QVERIFY2(!raisesAlarm(sound), reportOn(tool.name, sound).c_str());
            for (const Disguise& disguise : allDisguises()) {
                const int sick = static_cast<int>(random() % plantedDevices);
                const std::string faulty = tool.print({sick}).text();
                const Snapshot read = judgedText(disguise.apply(faulty, healthy));
                if (!raisesAlarm(read) || read.verdict != judgedText(faulty).verdict)
                    failures += reportOn(fmt::format("{} with {} sick under {}", tool.name, sick, disguise.name), read);
                const Snapshot quiet = judgedText(disguise.apply(healthy, healthy));
                if (raisesAlarm(quiet) || quiet.verdict != sound.verdict)
                    failures += reportOn(fmt::format("healthy {} under {}", tool.name, disguise.name), quiet);
                ++planted;
            }
        }
        qInfo("%d faults planted", planted);
        VERIFY_NO_FAILURES(failures);
    }
};

LANEMAP_SUITE(DisguiseTest)
#include "disguise_test.moc"
