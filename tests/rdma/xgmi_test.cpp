// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/port_facts.h"
#include "model/standing.h"
#include "support/machines.h"
#include "support/suite.h"

#include <random>

using namespace lanemap;
using namespace lanemap::test;

class XgmiTest : public QObject {
    Q_OBJECT

    Snapshot m_snapshot;

    void open(const char* example)
    {
        m_snapshot = loadExample(example).snapshot;
        m_snapshot.machine.facts.set(fact::xgmiListed, true);
    }
    template <class Test> void cut(Test isDead)
    {
        m_snapshot.machine.removeLinksIf([&](const Link& link) { return link.kind == LinkKind::Xgmi && isDead(link); });
    }
    void cutBetween(int first, int second)
    {
        cut([&](const Link& link) { return link.touches(gpuId(first)) && link.touches(gpuId(second)); });
    }
    void forgetModels()
    {
        for (const Node* gpu : m_snapshot.machine.nodesOf(NodeKind::Gpu)) {
            m_snapshot.machine.findNode(gpu->id)->model.clear();
            m_snapshot.machine.findNode(gpu->id)->pciId.reset();
            m_snapshot.machine.findNode(gpu->id)->facts.entries().erase(fact::hive.name);
        }
    }
    std::string alarms()
    {
        diagnose(m_snapshot);
        return alarmsOf(m_snapshot);
    }

private slots:
    void init() { open("mi300x"); }

    void everyFurtherDeadLinkIsAFaultToo()
    {
        std::mt19937 random(14);
        for (const char* example : {"mi300x", "mi250x", "mi300x", "mi250x"}) {
            open(example);
            QCOMPARE(alarms(), "");
            std::vector<LinkId> wires;
            for (const Link& link : m_snapshot.machine.links()) {
                if (link.kind == LinkKind::Xgmi && m_snapshot.machine.node(link.a).kind == NodeKind::Gpu)
                    wires.push_back(link.id);
            }
            QCOMPARE(standingOf(m_snapshot, wires.front()), Standing::ReadsWell);
            std::ranges::shuffle(wires, random);
            for (const LinkId& wire : wires) {
                cut([&](const Link& link) { return link.id == wire; });
                VERIFY_CONTAINS(alarms(), "fault xgmi-down");
            }
        }
    }

    void namesTheLinksOrTheGpuThatLostThemAll()
    {
        cutBetween(2, 6);
        cutBetween(0, 3);
        QCOMPARE(alarms(), "fault xgmi-down gpu0,gpu2,gpu3,gpu6");
        QCOMPARE(m_snapshot.headline, "2 xGMI links are missing: GPU0–GPU3 and GPU2–GPU6.");
        init();
        cut([](const Link& link) { return link.touches(gpuId(5)); });
        QCOMPARE(alarms(), "fault xgmi-down gpu5");
    }

    void aMeshIsKnownWithoutItsModel()
    {
        forgetModels();
        QCOMPARE(alarms(), "");
        for (const int gpu : {0, 2, 4, 6}) {
            cutBetween(gpu, gpu + 1);
            VERIFY_CONTAINS(alarms(), "warning xgmi-down");
        }
    }

    void aBridgeMayLeaveFourCardsOut()
    {
        forgetModels();
        cut([](const Link& link) { return link.b >= gpuId(4); });
        QCOMPARE(alarms(), "");
        cutBetween(0, 1);
        VERIFY_CONTAINS(alarms(), "warning xgmi-down");
    }

    void cardsWithoutLinksGetANote()
    {
        forgetModels();
        cut([](const Link&) { return true; });
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(findingOf(m_snapshot, "xgmi-unreported").summary, "No pair of GPUs is joined by xGMI");
    }

    void aSourceThatShowsNoLinksProvesNoneDead()
    {
        cut([](const Link&) { return true; });
        m_snapshot.machine.facts.entries().erase(fact::xgmiListed.name);
        QCOMPARE(alarms(), "");
    }

    void aPairWithFewerLinksThanItsTwinsIsAFault()
    {
        for (const Link& link : m_snapshot.machine.links()) {
            if (link.kind == LinkKind::Xgmi && link.id.text() != "xgmi:gpu1-gpu4")
                m_snapshot.machine.findLink(link.id)->count = 2;
        }
        QCOMPARE(alarms(), "fault xgmi-down gpu1,gpu4");
    }

    void portsThatAreDownAndErrorsThatWereClearedWarn()
    {
        m_snapshot.machine.findNode(gpuId(1))->facts.set(fact::xgmiPortsDown, 1);
        m_snapshot.machine.findNode(gpuId(2))->errors["xgmi"] = 2;
        QCOMPARE(alarms(), "warning xgmi-down gpu1; warning old-errors gpu2");
    }
};

LANEMAP_SUITE(XgmiTest)
#include "xgmi_test.moc"
