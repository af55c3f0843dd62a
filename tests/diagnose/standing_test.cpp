// SPDX-License-Identifier: GPL-3.0-or-later
// What each link's standing is, and what the verdict's first sentence says that it rests on.
#include "diagnose/diagnose.h"
#include "model/fact_keys.h"
#include "model/snapshot_file.h"
#include "model/standing.h"
#include "support/machines.h"
#include "support/suite.h"

using namespace lanemap;
using namespace lanemap::test;

class StandingTest : public QObject {
    Q_OBJECT

    static std::string_view above(const Snapshot& snapshot, const char* node)
    {
        return nameOf(standingOf(snapshot, snapshot.machine.uplink(NodeId(node))->id));
    }

    static Snapshot only(Snapshot snapshot, const std::function<bool(const Measurement&)>& kept)
    {
        std::erase_if(snapshot.measurements, std::not_fn(kept));
        diagnose(snapshot);
        return snapshot;
    }

    static Snapshot withUploadsAt(double share, const std::function<void(Measurement&)>& bend = [](Measurement&) {})
    {
        Snapshot snapshot = checkedExample("hgx-h100");
        for (Measurement& result : snapshot.measurements) {
            if (isHostCopy(result.test)) {
                bend(result);
                result.rate = *result.rate * share;
            }
        }
        diagnose(snapshot);
        return snapshot;
    }

private slots:
    void aWholeCheckProvesEveryGpusLinks()
    {
        const Snapshot snapshot = checkedExample("hgx-h100");
        for (const Node* gpu : snapshot.machine.nodesOf(NodeKind::Gpu))
            QCOMPARE(standingOf(snapshot, gpu->id), Standing::Proven);
        VERIFY_CONTAINS(snapshot.headline, "Nothing is wrong: all 8 host links, NVLink");
    }

    void aLinkAboveANarrowerOneIsProvenOnlyThatFar()
    {
        const Snapshot snapshot = checkedExample("dgx-a100", {{"gpu0", "x4"}, {"gpu1", "x4"}});
        QCOMPARE(above(snapshot, "gpu0"), "faulty");
        QCOMPARE(above(snapshot, "gpu2"), "proven");
        QCOMPARE(above(checkedExample("dgx-a100"), "bridge0"), "limited");
    }

    void aPassiveCheckSaysThatNothingWasMeasured()
    {
        const Snapshot snapshot = only(checkedExample("hgx-h100"), [](const Measurement&) { return false; });
        QCOMPARE(snapshot.verdict, Verdict::Ok);
        QCOMPARE(above(snapshot, "gpu3"), "reads-well");
        VERIFY_CONTAINS(snapshot.headline, "nothing was measured");
        QVERIFY(!contains(snapshot.headline, "Nothing is wrong"));
    }

    void nvlinkTestsDoNotClearTheHostLinks()
    {
        const Snapshot snapshot = only(checkedExample("hidden-slow-link"),
                                       [](const Measurement& result) { return result.test == TestKind::PeerToPeer; });
        VERIFY_CONTAINS(snapshot.headline, "NVLink is normal; no traffic has tested the host links");
        QCOMPARE(coverageOf(snapshot).front().left.size(), 8U);
    }

    void theFaultyLinkShowsTheSlowRate()
    {
        const Snapshot snapshot = checkedExample("half-bandwidth");
        const LinkEvidence& uplink = evidenceOf(snapshot, snapshot.machine.uplink(NodeId("switch1"))->id);
        QCOMPARE(uplink.standing, Standing::Faulty);
        QVERIFY(std::abs(uplink.telling->rate / uplink.telling->expected - 0.5) < 0.02);
        QCOMPARE(readSnapshot(writeSnapshot(snapshot)).evidence, snapshot.evidence);
    }

    void linksThatNoTestTellsApartAreOnlySuspect()
    {
        const Snapshot snapshot = only(checkedExample("hidden-slow-link"), [](const Measurement& result) {
            return result.test == TestKind::HostToDevice && result.load == Load::Alone;
        });
        QVERIFY(snapshot.findings.front().suspects.size() > 1);
        for (const LinkId& link : snapshot.findings.front().suspects)
            QCOMPARE(standingOf(snapshot, link), Standing::Suspect);
    }

    void aGuestsLowRateIsNotCalledNormal()
    {
        Snapshot snapshot = withUploadsAt(0.72);
        snapshot.machine.facts.set(fact::virtualMachine, true);
        diagnose(snapshot);
        QCOMPARE(alarmsOf(snapshot), "");
        VERIFY_CONTAINS(snapshot.headline, "other guests");
        QVERIFY(!contains(snapshot.headline, "host links are normal")
                && !contains(snapshot.headline, "Nothing is wrong"));
    }

    void aBusyHostIsNoBadLink()
    {
        QCOMPARE(withUploadsAt(0.55).verdict, Verdict::Fault);
        const auto busy = [](Measurement& result) { result.facts.set(fact::hostBusy, "12 of 16 CPUs ran other work"); };
        const Snapshot unsure = withUploadsAt(0.55, busy);
        QCOMPARE(unsure.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(unsure.headline, "host was busy (12 of 16");
        const Snapshot cleared = withUploadsAt(0.55, [&](Measurement& result) {
            busy(result);
            result.facts.set(fact::peakRate, result.rate->gbPerSecond());
        });
        QCOMPARE(cleared.verdict, Verdict::Ok);
        VERIFY_CONTAINS(cleared.headline, "host was busy");
    }

    void strictHoldsRatesToNinetyPercent()
    {
        Snapshot snapshot = withUploadsAt(0.86);
        QCOMPARE(snapshot.verdict, Verdict::Ok);
        snapshot.policy.strict = true;
        diagnose(snapshot);
        QCOMPARE(snapshot.verdict, Verdict::Warning);
        // A burst at full rate clears the link, and still does not pass.
        snapshot = withUploadsAt(
            0.86, [](Measurement& result) { result.facts.set(fact::peakRate, result.rate->gbPerSecond()); });
        snapshot.policy.strict = true;
        diagnose(snapshot);
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
    }

    void strictFailsOnALinkThatWasNotProven()
    {
        Snapshot snapshot = checkedExample("hgx-h100");
        snapshot.policy.strict = true;
        QCOMPARE(only(snapshot, [](const Measurement&) { return true; }).verdict, Verdict::Ok);
        snapshot = only(snapshot, [](const Measurement& result) { return !isRdma(result.test); });
        QCOMPARE(snapshot.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(snapshot.headline, "8 links could have been proven");
    }
};

LANEMAP_SUITE(StandingTest)
#include "standing_test.moc"
