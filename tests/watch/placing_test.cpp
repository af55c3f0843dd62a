// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "support/suite.h"
#include "watch/scripted_job.h"

#include <random>

using namespace lanemap;
using namespace lanemap::test;

class PlacingTest : public QObject {
    Q_OBJECT

private slots:
    void aCounterBelongsToItsLink()
    {
        ScriptedJob job("dgx-a100");
        job.set("gpu0", Channel::Pcie, 2, 12.6);
        job.run(1);
        QCOMPARE(job.frame.traffic.size(), 4U); // and the link above its switch; no other has a counter
        const LinkTraffic& in = *job.lane("switch1", "gpu0");
        QCOMPARE(in.link.text(), "pcie:switch1-gpu0");
        QCOMPARE(in.origin, TrafficOrigin::Measured);
        QCOMPARE(in.rate.gbPerSecond(), 12.6);
        QCOMPARE(qRound(in.share().value() * 100), 50);
        QCOMPARE(job.lane("gpu0", "switch1")->rate.gbPerSecond(), 2.0);

        job.sample.modes[in.link] = {4, 8};
        job.run(1);
        QVERIFY(job.lane("switch1", "gpu0")->isFull());
    }

    void anUplinkIsTheSumOfItsDevices()
    {
        ScriptedJob job("dgx-a100");
        job.setAll(Channel::Port, 0, 0);
        job.set("gpu0", Channel::Pcie, 0, 10);
        job.run(1);
        QVERIFY(!job.lane("bridge0", "switch0")); // GPU1 is unknown, not idle
        job.set("gpu1", Channel::Pcie, 0, 8);
        job.run(1);
        const LinkTraffic& uplink = *job.lane("bridge0", "switch0");
        QCOMPARE(uplink.origin, TrafficOrigin::Inferred);
        QCOMPARE(uplink.rate.gbPerSecond(), 18.0);
        QCOMPARE(uplink.certain.gbPerSecond(), 18.0);
    }

    void anAdaptersLinkIsInferredFromItsPort()
    {
        ScriptedJob job("dgx-a100");
        job.set("mlx5_0", Channel::Port, 20, 1);
        job.run(1);
        QCOMPARE(job.lane("mlx5_0", "network")->link.text(), "network:mlx5_0-port1");
        QCOMPARE(job.lane("mlx5_0", "network")->origin, TrafficOrigin::Measured);
        QCOMPARE(job.lane("switch1", "mlx5_0")->origin, TrafficOrigin::Inferred);
        QCOMPARE(job.lane("switch1", "mlx5_0")->rate.gbPerSecond(), 20.0);
    }

    /// Random flows among four devices and the host, whose true share of the uplink is known.
    void whatCrossedAnUplinkLiesBetweenTheBounds()
    {
        std::mt19937 random(18);
        ScriptedJob job("dgx-a100");
        for (int round = 0; round < 40; ++round) {
            std::array<double, 5> sent{}; // the last is the host
            std::array<double, 5> received{};
            for (int flow = 0; flow < 4; ++flow) {
                const std::size_t from = random() % 5;
                const auto rate = static_cast<double>(random() % 6);
                sent.at(from) += rate;
                received.at((from + 1 + random() % 4) % 5) += rate;
            }
            job.set("gpu0", Channel::Pcie, sent[0], received[0]);
            job.set("gpu1", Channel::Pcie, sent[1], received[1]);
            job.set("mlx5_0", Channel::Port, received[2], sent[2]);
            job.set("mlx5_1", Channel::Port, received[3], sent[3]);
            job.run(1);
            const LinkTraffic& down = *job.lane("bridge0", "switch0");
            const LinkTraffic& up = *job.lane("switch0", "bridge0");
            QVERIFY(down.certain.gbPerSecond() <= sent[4] && sent[4] <= down.rate.gbPerSecond());
            QVERIFY(up.certain.gbPerSecond() <= received[4] && received[4] <= up.rate.gbPerSecond());
        }
    }

    void aLinkBetweenGpusIsCountedOnce()
    {
        ScriptedJob job("dgx-1");
        job.set("gpu0", Channel::NvLink, 20, 5, "gpu1");
        job.run(1);
        QCOMPARE(job.lane("gpu1", "gpu0")->rate.gbPerSecond(), 5.0);
        job.set("gpu1", Channel::NvLink, 6, 21, "gpu0");
        job.run(1);
        QCOMPARE(job.frame.traffic.size(), 2U);
        QCOMPARE(job.lane("gpu0", "gpu1")->rate.gbPerSecond(), 20.0);
        QCOMPARE(job.lane("gpu1", "gpu0")->rate.gbPerSecond(), 6.0);
    }

    void aSumOverLinksIsGivenToNoneOfThem()
    {
        ScriptedJob job("mi300x");
        job.set("gpu0", Channel::Xgmi, 168, 0);
        job.run(1);
        QCOMPARE(job.lane("gpu0", "peers")->link.text(), "xgmi:gpu0-peers");
        QCOMPARE(job.lane("gpu0", "peers")->share().value(), 0.5);
        QVERIFY(!job.lane("gpu0", "gpu1"));
    }

    void aGuestsGpuNeedsNoPortAboveIt()
    {
        Snapshot guest = ScriptedJob::liveExample("hgx-h100");
        guest.machine.facts.set(fact::virtualMachine, true);
        guest.machine.removeLinksIf([](const Link& link) { return link.b == gpuId(0); });
        ScriptedJob job(guest);
        job.set("gpu0", Channel::Pcie, 1, 54);
        QCOMPARE(textOf(job.run(1).hostTested), "gpu0");
        QCOMPARE(job.lane("host", "gpu0")->link.text(), "pcie:host-gpu0");
        QVERIFY(job.lane("host", "gpu0")->isFull());
    }

    void whatTheMachineLacksIsLeftOut()
    {
        ScriptedJob job("geforce");
        job.set("gpu9", Channel::Pcie, 1, 1);
        job.sample.lost = {gpuId(9)};
        job.sample.modes[LinkId("nowhere")] = {1, 1};
        job.sample.errorGrowth["nowhere"]["aer_fatal"] = 1;
        const Snapshot& seen = job.run(3);
        QCOMPARE(job.frame, (TrafficFrame{.end = Seconds(3), .length = Seconds(1)}));
        QCOMPARE(seen.verdict, Verdict::Unknown);
        VERIFY_CONTAINS(seen.headline, "No counter");
    }
};

LANEMAP_SUITE(PlacingTest)
#include "placing_test.moc"
