// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/sampling.h"
#include "support/suite.h"

namespace lanemap::test {

class SamplingTest : public QObject {
    Q_OBJECT

    /// Slots of one gigabyte.
    static Timeline ending(std::initializer_list<double> seconds)
    {
        Timeline timeline{{1'000'000'000}};
        for (const double end : seconds)
            timeline.slotEnds.emplace_back(end);
        return timeline;
    }

    static double rateOf(const std::vector<Timeline>& round, const std::vector<std::size_t>& chosen)
    {
        return figureOf(round, chosen).rate.gbPerSecond();
    }

    static Figure unsteady(double rate)
    {
        return {Rate::fromGbPerSecond(rate), 0.05, 5, Rate::fromGbPerSecond(rate * 1.02)};
    }

private slots:
    void leavesOutTheWarmUpAndAStall() { QCOMPARE(rateOf({ending({9, 10, 11, 15, 16})}, {0}), 1.0); }

    void keepsTheFastestSampleOfAnyRound()
    {
        const std::vector<std::size_t> only{0};
        const std::vector rounds{figureOf(std::vector{ending({1, 3, 3.5, 5.5})}, only),
                                 figureOf(std::vector{ending({1, 2, 3, 4})}, only)};
        const Figure figure = figuresOfRounds({rounds}, true).at(0);
        QCOMPARE(figure.rate.gbPerSecond(), 1.0);
        QCOMPARE(figure.peak.gbPerSecond(), 2.0);
    }

    void countsOnlyTheTimeWhenAllStreamsRun()
    {
        // The second stream speeds up once the first has ended.
        const std::vector round{ending({1, 2, 3, 4}), ending({2, 4, 4.5, 5})};
        QCOMPARE(rateOf(round, {1}), 0.5);
        QCOMPARE(rateOf(round, {0, 1}), 1.5);
    }

    void doesNotAddUpStreamsThatTookTurns()
    {
        QCOMPARE(rateOf({ending({1, 2, 3, 4}), ending({5, 6, 7, 8})}, {0, 1}), 1.0);
    }

    void samplesUntilSteady()
    {
        QVERIFY(isSteady({{Rate::fromGbPerSecond(50), 0.002, 5}}));
        QVERIFY(isSteady({{Rate::fromGbPerSecond(50), 0.3, 5, Rate::fromGbPerSecond(50.1)}}));
        QVERIFY(!isSteady({unsteady(50)}));
        QVERIFY(!isSteady({unsteady(50), unsteady(45), unsteady(45)}));
        QVERIFY(isSteady({unsteady(50), unsteady(45), unsteady(50.1)}));
    }

    void keepsTheSpreadOfEveryRound()
    {
        const std::vector rounds{unsteady(40), unsteady(50), unsteady(45)};
        QCOMPARE(figuresOfRounds({rounds}, true).at(0).rate.gbPerSecond(), 50.0);
        QCOMPARE(figuresOfRounds({rounds}, true).at(0).spread, 0.2);
        QCOMPARE(figuresOfRounds({rounds}, false).at(0).rate.gbPerSecond(), 45.0);
    }

    void streamsOnOneLinkNeverAddUpToMoreThanItCarried()
    {
        const std::vector<Figure> figures
            = figuresOfRounds({{unsteady(30), unsteady(24)}, {unsteady(25), unsteady(30)}}, false);
        QCOMPARE(figures.at(0).rate.gbPerSecond(), 30.0);
        QCOMPARE(figures.at(1).rate.gbPerSecond(), 25.0);
    }
};

LANEMAP_SUITE(SamplingTest)

} // namespace lanemap::test

#include "sampling_test.moc"
