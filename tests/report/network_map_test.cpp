// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "report/export/export.h"
#include "report/flaws.h"
#include "report/network/network_inspector.h"
#include "report/text/text_report.h"
#include "simulate/cluster_example.h"
#include "support/program.h"
#include "support/suite.h"

#include <QTemporaryDir>

#include <pugixml.hpp>

#include <algorithm>

using namespace lanemap;

/// The map, text and tables of what lies between machines.
class NetworkMapTest : public QObject {
    Q_OBJECT

    using Faults = std::vector<std::pair<std::string, std::string>>;

    static constexpr FatTree twoGroups{.hosts = 32, .hostsPerLeaf = 16, .spines = 4, .spineCables = 2};
    static constexpr FatTree threeTiers{
        .hosts = 96, .rails = 4, .hostsPerLeaf = 8, .spines = 7, .leavesPerPod = 12, .coresPerSpine = 2};

    static Snapshot judged(Network network)
    {
        Snapshot snapshot;
        snapshot.network = std::make_shared<const Network>(std::move(network));
        diagnose(snapshot);
        return snapshot;
    }

    static Snapshot fabricOf(const FatTree& shape, const Faults& faults = {})
    {
        SimulatedFabric fabric(shape);
        for (const auto& [where, how] : faults)
            fabric.degrade(where, how);
        return judged(fabric.evidence());
    }

    static std::size_t countParts(const NetworkMap& map, const NetworkItems& items)
    {
        return static_cast<std::size_t>(
            std::ranges::count_if(map.parts, [&](const MapPart& part) { return part.isAmong(items); }));
    }

    static const MapPart& partOf(const NetworkMap& map, const NetworkItems& items)
    {
        const auto found = std::ranges::find_if(map.parts, [&](const MapPart& part) { return part.isAmong(items); });
        if (found == map.parts.end())
            throw Error("it is not in the map");
        return *found;
    }

    static NetworkItems cableAt(const Snapshot& snapshot, std::string_view end)
    {
        return {.cables = {resolveDegradable(snapshot, end)}};
    }

    /// What a reader of the picture sees, without its tooltips.
    static std::string wordsIn(const std::string& svg)
    {
        pugi::xml_document document;
        if (!document.load_string(svg.c_str()))
            throw Error("the SVG is not well formed");
        std::string words;
        for (const pugi::xpath_node& found : document.select_nodes("//text"))
            words += std::string(found.node().text().get()) + '\n';
        return words;
    }

    static std::string inspected(const NetworkOutline& outline, const NetworkItems& items)
    {
        std::string text;
        for (const Inspection& section : inspect(outline, items)) {
            text += section.title + '\n';
            for (const InspectorRow& row : section.rows)
                text += row.label + ": " + row.value + '\n';
        }
        return text;
    }

    Snapshot m_broken = fabricOf(
        twoGroups, {{"leaf2:20", "1x"}, {"node03:mlx5_2", "errors"}, {"node20:mlx5_0", "swap"}, {"leaf5:17", "down"}});

private slots:
    void nothingCoversAnythingAndNoTroubleIsHidden()
    {
        Faults many;
        for (int leaf = 1; leaf <= 24; ++leaf)
            many.emplace_back("leaf" + std::to_string(2 * leaf) + ":" + std::to_string(1 + leaf % 15),
                              leaf % 3 == 0 ? "down" : "2x");
        for (const Snapshot& snapshot :
             {m_broken, fabricOf({.hosts = 3, .rails = 1, .hostsPerLeaf = 2, .spines = 1}),
              fabricOf({.hosts = 120, .rails = 1, .hostsPerLeaf = 60, .spines = 2}, {{"leaf1:60", "hdr"}}),
              fabricOf(threeTiers, {{"spine9:13", "1x"}, {"leaf30:10", "edr"}}), fabricOf(threeTiers, many)}) {
            const std::string flaws = test::flawsOfEveryMap(snapshot);
            QVERIFY2(flaws.empty(), flaws.c_str());
        }
    }

    void aCellLiesInItsLeafsRowAndItsHostsColumn()
    {
        const Snapshot snapshot = fabricOf(twoGroups);
        const NetworkOutline outline(snapshot);
        const NetworkMap map = layOutNetwork(outline);
        QCOMPARE(outline.groups().size(), 2U);
        for (const Cable& cable : snapshot.network->cables) {
            if (cable.a.isSwitch())
                continue;
            const Point cell = partOf(map, {.cables = {cable.id}}).rect.centre();
            QCOMPARE(cell.x, partOf(map, {.hosts = {cable.a.machine}}).rect.centre().x);
            QCOMPARE(cell.y, partOf(map, {.switches = {cable.b.switchId}}).rect.centre().y);
        }
    }

    void healthyPartsAreFoldedUntilTheyAreAskedFor()
    {
        const Snapshot snapshot = fabricOf(threeTiers, {{"node50:mlx5_1", "2x"}});
        const NetworkOutline outline(snapshot);
        const NetworkItems healthy = cableAt(snapshot, "node07:mlx5_0");
        const NetworkMap folded = layOutNetwork(outline);
        QVERIFY(folded.bounds.height < 700);
        QCOMPARE(countParts(folded, cableAt(snapshot, "node50:mlx5_1")), 2U); // spelt out, and in its place
        QCOMPARE(countParts(folded, cableAt(snapshot, "node51:mlx5_1")), 1U);
        QCOMPARE(countParts(folded, healthy), 0U);
        QCOMPARE(countParts(layOutNetwork(outline, {.shown = healthy}), healthy), 1U);
        QCOMPARE(countParts(layOutNetwork(outline, {.unfold = true}), healthy), 1U);
        const NetworkItems uplink = cableAt(snapshot, "spine20:14");
        QCOMPARE(countParts(layOutNetwork(outline, {.shown = uplink}), uplink), 1U);
    }

    void manySuspectsDoNotCrowdOutAFault()
    {
        Snapshot snapshot = fabricOf(twoGroups, {{"node03:mlx5_2", "1x"}});
        Network network = *snapshot.network;
        Finding uplinks;
        uplinks.rule = "slow-cable";
        uplinks.severity = Severity::Fault;
        for (Cable& cable : network.cables) {
            if (cable.a.name == "leaf5" || cable.a.name == "leaf6" || cable.a.name == "leaf7") {
                cable.evidence.standing = Standing::Suspect;
                uplinks.cables.push_back(cable.id);
            }
        }
        network.findings.insert(network.findings.begin(), uplinks);
        snapshot.network = std::make_shared<const Network>(std::move(network));
        const std::string words = wordsIn(pictureSvg(snapshot, ""));
        VERIFY_CONTAINS(words, "slow cable: 24 suspects");
        VERIFY_CONTAINS(words, "1x NDR of 4x NDR");
        const NetworkMap chosen = layOutNetwork(NetworkOutline(snapshot), {.shown = itemsOf(uplinks)});
        for (const LinkId& id : uplinks.cables)
            QVERIFY(countParts(chosen, {.cables = {id}}) > 0);
    }

    void aRackShowsItsTraysBySlot()
    {
        Workbench rack(std::vector<std::string>{"example:nvl72"}, {});
        for (const auto& [where, how] : Faults{{"tray07:gpu1", "12"}, {"tray03", "clique"}})
            rack.degrade(resolveDegradable(rack.snapshot(), where), how);
        const std::string words = wordsIn(pictureSvg(rack.snapshot(), ""));
        for (const char* part :
             {"tray03 GPU0 and 3 more\nslot 3, tray 3\ntray outside clique", "12 NVLinks; others have 18",
              "slot 7\ntray07\nGPU0 ×18", "GPU1 ×12", "slot 3: no compute tray of this domain"})
            VERIFY_CONTAINS(words, part);
        QVERIFY(searchNetwork(NetworkOutline(rack.snapshot()), "slot 18") == NetworkItems{.hosts = {"tray09"}});
        const std::string flaws = test::flawsOfEveryMap(rack.snapshot());
        QVERIFY2(flaws.empty(), flaws.c_str());
    }

    void aTrayThatOnlyImexNamesIsNoGpu()
    {
        const Snapshot snapshot = judged({.imex = {{.nodes = {{.number = 0, .machine = "tray1", .status = "READY"},
                                                              {.number = 1, .machine = "tray2", .status = "READY"}},
                                                    .state = "UP"}}});
        for (const std::string& text : {wordsIn(pictureSvg(snapshot, "")), treeText(snapshot)}) {
            VERIFY_CONTAINS(text, "2 trays, GPUs not read");
            VERIFY_CONTAINS(text, "IMEX READY");
            QVERIFY(!contains(text, "2 GPUs"));
        }
    }

    void aPictureNamesBothEndsOfABadCable()
    {
        const Cable& cable = *resolveCable(m_broken, "leaf2:20");
        const std::string words = wordsIn(pictureSvg(m_broken, ""));
        for (const std::string& part :
             {endTitle(cable.a), endTitle(cable.b), toString(cable.a.guid), toString(cable.b.guid)})
            VERIFY_CONTAINS(words, part);
        for (const char* part : {"FAULT", "(simulated)", "1x NDR of 4x NDR", "wrong rail", "uplink missing", "↑7"})
            VERIFY_CONTAINS(words, part);
    }

    void whatOnlyReadsWellIsNotGreen()
    {
        const Snapshot snapshot = fabricOf(twoGroups);
        QCOMPARE(snapshot.verdict, Verdict::Ok);
        const std::string svg = pictureSvg(snapshot, "");
        VERIFY_CONTAINS(wordsIn(svg), "reads well, not proven");
        for (const Ink ink : {Ink::Ok, Ink::Meter, Ink::Warning, Ink::Fault})
            QVERIFY(!contains(svg, toString(colourOf(ink, Palette::Light))));
    }

    void searchFindsNamesAddressesAndPorts()
    {
        const NetworkOutline outline(m_broken);
        const Cable& uplink = *resolveCable(m_broken, "leaf7:18");
        const Cable& downlink = *resolveCable(m_broken, "node11:mlx5_4");
        const NetworkItems leaf{.switches = {uplink.a.switchId}};
        QVERIFY(searchNetwork(outline, " LEAF7 ") == leaf);
        QVERIFY(searchNetwork(outline, toString(uplink.a.guid)) == leaf);
        QVERIFY(searchNetwork(outline, "lid " + std::to_string(uplink.a.lid.value())) == leaf);
        QVERIFY(searchNetwork(outline, "node11") == NetworkItems{.hosts = {"node11"}});
        for (const std::string& text : {std::string("leaf7:18"), endTitle(uplink.a), endTitle(uplink.b)})
            QVERIFY2(searchNetwork(outline, text) == NetworkItems{.cables = {uplink.id}}, text.c_str());
        for (const std::string& text : {std::string("node11:mlx5_4"), toString(downlink.a.guid).substr(10)})
            QVERIFY2(searchNetwork(outline, text) == NetworkItems{.cables = {downlink.id}}, text.c_str());
        QCOMPARE(searchNetwork(outline, "leaf1").switches.size(), 8U);
        QCOMPARE(outline.findSwitch(searchNetwork(outline, "leaf1").switches.front())->label, "leaf1");
        QCOMPARE(searchNetwork(outline, "leaf99").size(), 0U);
    }

    void theInspectorSaysWhereToWalk()
    {
        const NetworkOutline outline(m_broken);
        const Cable& cable = *resolveCable(m_broken, "node03:mlx5_2");
        const std::string text = inspected(outline, {.cables = {cable.id}});
        VERIFY_CONTAINS(text, "Standing: faulty");
        VERIFY_CONTAINS(text, "node03 mlx5_2 port 1\nGUID: " + toString(cable.a.guid));
        VERIFY_CONTAINS(text, "leaf3 port 3\nGUID: " + toString(cable.b.guid));
        VERIFY_CONTAINS(text, "symbol_error: ");
        const std::string leaf = inspected(outline, searchNetwork(outline, "leaf5"));
        VERIFY_CONTAINS(leaf, "Empty or down: 17\n");
        VERIFY_CONTAINS(leaf, "Port 4: node04 mlx5_4 port 1, 4x NDR, reads well");
    }

    void theTreeListsOnlyCablesInTrouble()
    {
        const std::string text = treeText(m_broken);
        VERIFY_CONTAINS(text, "port 20 to spine2 port 4, 1x NDR of 4x NDR, faulty");
        VERIFY_CONTAINS(text, "WARNING: uplink missing");
        VERIFY_CONTAINS(text, "Hosts: node01, node02, node03 (fault), node04 … node16");
        QVERIFY(!contains(text, "node04 mlx5_0"));
        VERIFY_CONTAINS(treeText(m_broken, {.verbose = true}), "port 4 to node04 mlx5_0 port 1, 4x NDR, reads well");
    }

    void everyExportHasTheBadCable()
    {
        const QTemporaryDir folder;
        const auto made = test::runScript(
            "lanemap show example:rail-cluster --degrade leaf2:20=1x --format json > fabric.json\n"
            "for kind in svg html csv dot txt; do\n"
            "    lanemap export fabric.json -o out.$kind && grep -c 'leaf2 port 20\\|leaf2,,20,.*faulty' out.$kind\n"
            "done\n"
            "grep -c ' -- ' out.dot; wc -l < out.csv\n"
            "lanemap export fabric.json --plot machine -o host.svg && grep -c 'id=\"gpu7\"' host.svg",
            folder.path());
        const std::vector<std::string_view> counts = splitWords(made.output);
        QVERIFY2(counts.size() == 8 && std::ranges::count(counts, "0") == 0, (made.output + made.errors).c_str());
        QCOMPARE(std::string(counts[5]), "512");
        QCOMPARE(std::string(counts[6]), "513");
    }

    void aReportsFindingLeadsToItsCableAndBack()
    {
        const std::string page = htmlReport(m_broken);
        for (int number = 1; number <= 4; ++number) {
            for (const char* kind : {"network.place.", "network.finding."}) {
                VERIFY_CONTAINS(page, "id=\"" + (kind + std::to_string(number)) + '"');
                VERIFY_CONTAINS(page, "href=\"#" + (kind + std::to_string(number)) + '"');
            }
        }
    }

    void aSwitchsNameStaysText()
    {
        const std::string name = "=1+1<script>\"&amp;\x1b[2J";
        SimulatedFabric fabric(twoGroups);
        fabric.degrade("leaf2:20", "1x");
        Network network = fabric.evidence();
        const auto rename = [&](DeviceName& device) {
            if (device.role == DeviceRole::Switch)
                device.description = name + device.description + std::string(200, 'W');
        };
        for (DeviceReading& device : network.devices)
            rename(device.name);
        for (PortReading& reading : network.ports) {
            rename(reading.port.device);
            if (reading.peer)
                rename(reading.peer->device);
        }
        const Snapshot snapshot = judged(std::move(network));
        const NetworkOutline outline(snapshot);
        VERIFY_CONTAINS(wordsIn(pictureSvg(snapshot, "")), "=1+1<script>");
        QVERIFY(!contains(htmlReport(snapshot), "<script>"));
        QVERIFY(!contains(cablesCsv(outline), ",=1+1") && !contains(cablesCsv(outline), ",\"=1+1"));
        QVERIFY(!contains(networkDot(outline), "<script>\""));
        QVERIFY(!contains(treeText(snapshot), "\x1b"));
        const std::string flaws = test::flawsOfEveryMap(snapshot);
        QVERIFY2(flaws.empty(), flaws.c_str());
    }
};

LANEMAP_SUITE(NetworkMapTest)
#include "network_map_test.moc"
#include "workflow/workbench.h"
