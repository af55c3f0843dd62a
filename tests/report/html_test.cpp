// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "report/export/export.h"
#include "report/shown_route.h"
#include "support/machines.h"
#include "support/suite.h"

#include <pugixml.hpp>

#include <set>

using namespace lanemap;

class HtmlTest : public QObject {
    Q_OBJECT

    Snapshot m_halved = test::checkedExample("half-bandwidth");
    pugi::xml_document m_page;

    bool has(const std::string& path) const { return !m_page.select_nodes(path.c_str()).empty(); }

    /// Also holds every id to be unique, and every link to lead to one.
    void open(const Snapshot& snapshot, const HtmlOptions& options = {})
    {
        QVERIFY(m_page.load_string(htmlReport(snapshot, options).c_str()));
        std::set<std::string> targets;
        for (const pugi::xpath_node& id : m_page.select_nodes("//@id"))
            QVERIFY2(targets.insert(std::string("#") + id.attribute().value()).second, id.attribute().value());
        for (const pugi::xpath_node& link : m_page.select_nodes("//@href"))
            QVERIFY2(targets.contains(link.attribute().value()), link.attribute().value());
    }

private slots:
    void findingsAndTheirPartsLeadToEachOther()
    {
        open(m_halved);
        QCOMPARE(m_page.select_nodes("//nav/a").size(), m_page.select_nodes("//h2").size());
        QVERIFY(has("//article[@id='finding.1']//a[@href='#place.1']"));
        // The link's label, GPU2 and GPU3.
        QCOMPARE(m_page.select_nodes("//g[@id='place.1']/rect").size(), 3U);
        QVERIFY(has("//a[@href='#finding.1']/g[@id='gpu2']"));
        QVERIFY(!has("//a[@href='#finding.1']/g[@id='gpu1']"));

        open(test::checkedExample("dgx-1", {{"gpu0-gpu4", "50%"}}));
        QVERIFY(has("//article[@id='finding.1']//a[@href='#fabric.place.1']"));
    }

    void everyLinkAndSerialNumberIsListed()
    {
        open(m_halved);
        const std::string rows = "//table[tr/th='Runs as']/tr[td]";
        QCOMPARE(m_page.select_nodes(rows.c_str()).size(), m_halved.machine.links().size());
        QVERIFY(has(rows + "[1][td='host bridge 1 – switch 1'][td='faulty'][td='12.5 GB/s']"));
        QVERIFY(has(rows + "[td='switch 0 – GPU0'][td='proven']"));
        QVERIFY(has("//tr[td='GPU7'][td='proven'][td='SIMULATED-8']"));
        QVERIFY(has("//tr[td='GPU2'][td='affected by a fault'][td='SIMULATED-3']"));
        QVERIFY(has(rows + "[td='GPU0 – NVSwitch 0'][td[contains(., 'NVLinks together')]]"));
        // Nothing is known of what a CPU's own links should carry.
        QVERIFY(has(rows + "[td='CPU 0 – host bridge 0'][td='limited'][td[5]='']"));
        VERIFY_CONTAINS(linksCsv(m_halved), ",faulty,12.");
    }

    void aClusterGivesEachMachinesVerdict()
    {
        std::vector<Snapshot> machines{test::checkedExample("dgx-a100"), m_halved, m_halved};
        machines[0].machine.name = "node1";
        machines[1].machine.name = "node2";
        machines[2].machine.name = "node3";
        Snapshot cluster = clusterOf(machines);
        diagnose(cluster);
        open(cluster);
        const std::string rows = "//table[tr/th='Verdict']/tr[td]";
        QVERIFY(has(rows + "[1][td/a='node2'][td='FAULT']"));
        QVERIFY(has(rows + "[2][td/a='node3'][td='FAULT']"));
        QVERIFY(has(rows + "[3][td/a='node1'][td='OK']"));
        QVERIFY(has("//a[@href='#machine.2.finding.1']/g[@id='machine.2.gpu2']"));
        // A machine that tests can run on keeps the top, however well it is.
        QVERIFY(has("//h1[starts-with(., 'node1')]"));
    }

    void eventsHaveATimeline()
    {
        Snapshot snapshot = loadExample("dgx-a100").snapshot;
        for (const auto& [gpu, code, second] : {std::tuple(1, 48, 100), {5, 74, 200}, {6, 79, 500}})
            snapshot.events.push_back({.message = "xid",
                                       .code = code,
                                       .text = "<b>NVRM</b>",
                                       .pci = snapshot.machine.node(gpuId(gpu)).pci,
                                       .source = {"kernel log", "dmesg.txt", code, {.uptime = Seconds(second)}}});
        diagnose(snapshot);
        open(snapshot);
        QVERIFY(has("//tr[td='GPU6'][td='<b>NVRM</b>'][td='dmesg.txt:79']"));
        std::vector<double> xs;
        for (const pugi::xpath_node& sign : m_page.select_nodes("//svg[@aria-label='Timeline of events']/g")) {
            const pugi::xml_node shape = sign.node().first_child();
            xs.push_back(shape.attribute("points").as_double(shape.attribute("x").as_double()
                                                             + shape.attribute("width").as_double() / 2));
        }
        std::ranges::sort(xs);
        QCOMPARE(xs.size(), 3U);
        QCOMPARE((xs[1] - xs[0]) / (xs[2] - xs[0]), 0.25);
    }

    void anOkIsGreenOnlyOnceTrafficHasTestedIt()
    {
        Snapshot untried = loadExample("dgx-a100").snapshot;
        diagnose(untried);
        const std::string green = toString(colourOf(Ink::Ok, Palette::Light));
        open(untried);
        QVERIFY(has("//p[@class='card verdict note'][b='OK']"));
        QVERIFY(!contains(pictureSvg(untried, ""), green));
        const Snapshot tried = test::checkedExample("dgx-a100");
        open(tried);
        QVERIFY(has("//p[@class='card verdict ok']"));
        VERIFY_CONTAINS(pictureSvg(tried, ""), green);
    }

    void routeAndThemeAreOptions()
    {
        open(m_halved, {.route = routeNamed(m_halved, "numa0,gpu2")});
        QVERIFY(has("//text[.='route: 50%']"));
        VERIFY_CONTAINS(htmlReport(m_halved), "prefers-color-scheme:dark");
        QVERIFY(!contains(htmlReport(m_halved, {Palette::Light}), "color-scheme:dark"));
        VERIFY_CONTAINS(htmlReport(m_halved, {Palette::Dark}), "@media screen{:root{color-scheme:dark");
        VERIFY_CONTAINS(pictureSvg(m_halved, "", Palette::Light, "numa0,gpu2"), "50% of the expected 25.2 GB/s");
        VERIFY_CONTAINS(test::errorOf([&] { pictureSvg(m_halved, "h2d", Palette::Light, "numa0,gpu2"); }),
                        "not on a plot");
    }
};

LANEMAP_SUITE(HtmlTest)
#include "html_test.moc"
