// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/json_codec.h"
#include "model/route.h"
#include "simulate/blueprint.h"
#include "support/machines.h"
#include "support/suite.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <random>

using namespace lanemap;
using namespace lanemap::test;

static const Measurement& fastestOver(const Snapshot& snapshot, const LinkId& link)
{
    return *std::ranges::max_element(snapshot.measurements, {}, [&](const Measurement& result) {
        return result.test != TestKind::Memory && routeOf(snapshot.machine, result).crosses(link) ? result.rate
                                                                                                  : std::nullopt;
    });
}

/// A server of random shape whose rates are not the catalogue's, and whose siblings are not alike.
class RandomServer {
public:
    explicit RandomServer(unsigned seed) : m_random(seed), m_simulation{buildFromBlueprint(blueprint())}
    {
        // Real boards are never part filled, so the count is declared.
        m_simulation.snapshot.policy.expectedGpus = static_cast<int>(machine().nodesOf(NodeKind::Gpu).size());
        for (const TestKind test : {TestKind::HostToDevice, TestKind::DeviceToHost, TestKind::PeerToPeer,
                                    TestKind::RdmaWrite, TestKind::Local, TestKind::Memory})
            m_efficiency[test] = between(0.9, 1.1);
        for (const Node& node : machine().nodes())
            m_temper[node.id] = between(0.9, 1);
    }

    const Machine& machine() const { return m_simulation.snapshot.machine; }

    /// One link that the check crosses; or all of a GPU's links to the NVSwitches, which act as one.
    std::vector<LinkId> pickLink(const Snapshot& healthy)
    {
        const Measurement* result = nullptr;
        while (!result || result->test == TestKind::Memory || routeOf(machine(), *result).hops.empty())
            result = &healthy.measurements[below(healthy.measurements.size())];
        const Route route = routeOf(machine(), *result);
        const Link& link = *route.hops[below(route.hops.size())].link;
        std::vector<LinkId> links;
        for (const Link* other : machine().linksOf(link.a)) {
            const auto switched = [&](const Link& one) {
                return one.kind == LinkKind::NvLink && machine().node(one.b).kind == NodeKind::NvSwitch;
            };
            if (other == &link || (switched(link) && switched(*other)))
                links.push_back(other->id);
        }
        return links;
    }

    /// The loss is hidden: the links' state still reads as healthy.
    Snapshot check(const std::vector<LinkId>& links = {}, double health = 1) const
    {
        Simulation simulation = m_simulation;
        for (const LinkId& link : links)
            simulation.linkHealth[link] = health;
        return checked(simulation, [&](Measurement& result) {
            double temper = 1;
            for (const NodeId& end : {result.from, result.to})
                temper = std::min(temper, m_temper.at(end));
            if (result.rate)
                result.rate = *result.rate * m_efficiency.at(result.test) * temper;
        });
    }

    /// The health at which the fastest transfer over these links keeps this share: a link may have room to spare.
    double healthFor(const Snapshot& healthy, const std::vector<LinkId>& links, double share) const
    {
        constexpr double trial = 0.01;
        Simulation simulation = m_simulation;
        for (const LinkId& link : links)
            simulation.linkHealth[link] = trial;
        const Measurement& fastest = fastestOver(healthy, links.front());
        const auto rateIn
            = [&](const Simulation& some) { return *makeSimulatedRunner(some)->run({fastest}, {}).front().rate; };
        return trial * share * (rateIn(m_simulation) / rateIn(simulation));
    }

    double between(double least, double most)
    {
        return least + (most - least) * static_cast<double>(m_random()) / std::mt19937::max();
    }

private:
    std::size_t below(std::size_t count) { return m_random() % count; }

    Json blueprint()
    {
        struct Design {
            int generation;
            const char* cpu;
            const char* gpu;
            const char* id;
            const char* fabric;
        };
        constexpr std::array<Design, 6> designs{{
            {3, "Intel Xeon Gold 6148", "Tesla V100-PCIE-32GB", "10de:1db6", "{}"},
            {4, "AMD EPYC 7763", "L40S", "10de:26b9", "{}"},
            {5, "AMD EPYC 9654", "H100 PCIe", "10de:2331", "{}"},
            {4, "AMD EPYC 7742", "A100-SXM4-80GB", "10de:20b2",
             R"({"nvswitch": {"generation": 3, "links": [2, 2, 2, 2, 2, 2]}})"},
            {5, "Intel Xeon Platinum 8480C", "H100 80GB HBM3", "10de:2330",
             R"({"nvswitch": {"generation": 4, "links": [4, 5, 5, 4]}})"},
            {5, "AMD EPYC 9654", "AMD Instinct MI300X", "1002:74a1",
             R"({"peer_links": {"kind": "xgmi", "lane_gb_per_s": 64, "pairs": "all"}})"},
        }};
        const Design& design = designs[below(designs.size())];
        const int packages = 1 + static_cast<int>(below(2));
        const int numaNodes = packages << below(2);
        Json json = Json::parse(design.fabric);
        json.update({{"product", "Random server"},
                     {"pcie_generation", design.generation},
                     {"cpu",
                      {{"model", design.cpu},
                       {"cores", 32},
                       {"packages", packages},
                       {"numa_nodes", numaNodes},
                       {"memory_gib", 256}}},
                     {"gpu", {{"model", design.gpu}, {"pci_id", design.id}, {"memory_gib", 32}}},
                     {"hca", {{"model", "ConnectX-7"}, {"gigabits", 100 << (design.generation - 3)}}},
                     {"switch", {{"model", "switch"}}}});
        const int gpus = 2 << below(3);
        const int perBridge = std::min(gpus, 1 << below(3));
        const std::size_t depth = below(3);
        const bool adapters = below(2) == 0;
        for (int first = 0; first < gpus; first += perBridge) {
            Json parts(static_cast<std::size_t>(perBridge), "gpu");
            if (adapters)
                parts.push_back("hca");
            if (depth == 2 && perBridge == 4)
                parts = Json::array({Json::array({"gpu", "gpu"}), Json(parts.begin() + 2, parts.end())});
            json["host_bridges"].push_back(
                {{"numa", first * numaNodes / gpus}, {"below", depth == 0 ? parts : Json::array({parts})}});
        }
        return json;
    }

    std::mt19937 m_random;
    Simulation m_simulation;
    std::map<TestKind, double> m_efficiency;
    std::map<NodeId, double> m_temper;
};

class RandomMachinesTest : public QObject {
    Q_OBJECT

    /// Whether a transfer has crossed the link much faster than the faulty one lets any.
    static bool isCleared(const Snapshot& faulty, const LinkId& link, Rate slowRate)
    {
        const Measurement& fastest = fastestOver(faulty, link);
        return fastest.rate > slowRate * 1.5 && routeOf(faulty.machine, fastest).crosses(link);
    }

    static bool isLocated(const Snapshot& faulty, const LinkId& planted)
    {
        const Rate slowRate = *fastestOver(faulty, planted).rate;
        bool named = false;
        for (const Finding& finding : faulty.findings) {
            for (const LinkId& suspect :
                 finding.severity == Severity::Fault ? finding.suspects : std::vector<LinkId>()) {
                named = named || suspect == planted;
                if (isCleared(faulty, suspect, slowRate))
                    return false;
            }
        }
        return named;
    }

private slots:
    void findsPlantedLossesAndRaisesNoFalseAlarm()
    {
        constexpr int machines = 1000;
        int located = 0;
        int flagged = 0;
        for (unsigned seed = 0; seed < machines; ++seed) {
            RandomServer server(seed);
            const Snapshot healthy = server.check();
            QVERIFY2(healthy.verdict == Verdict::Ok, fmt::format("seed {}: {}", seed, healthy.headline).c_str());

            const std::vector<LinkId> links = server.pickLink(healthy);
            const Snapshot halved = server.check(
                links, server.healthFor(healthy, links, seed % 2 == 0 ? 0.5 : server.between(0.05, 0.5)));
            const Snapshot dented = server.check(links, server.healthFor(healthy, links, 0.75));
            if (isLocated(halved, links.front()))
                ++located;
            else
                qInfo("seed %u, %s: %s", seed, links.front().text().c_str(), halved.headline.c_str());
            flagged += dented.verdict == Verdict::Warning || dented.verdict == Verdict::Fault ? 1 : 0;
        }
        qInfo("of %d machines: %d losses of a half or more located, %d losses of a quarter flagged", machines, located,
              flagged);
        QVERIFY(located >= machines * 99 / 100);
        QVERIFY(flagged >= machines * 90 / 100);
    }
};

LANEMAP_SUITE(RandomMachinesTest)
#include "random_machines_test.moc"
