// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "simulate/cluster_example.h"
#include "ui/diagram/diagram_view.h"
#include "ui/network/network_view.h"
#include "ui/user.h"
#include "ui/window/explorer.h"
#include "ui/window/export_preview.h"

#include <QApplication>
#include <QClipboard>
#include <QContextMenuEvent>

#include <algorithm>

using namespace lanemap;
using test::User;

/// From a fabric's map to the bad cable, into its host, and back.
class NetworkViewTest : public QObject {
    Q_OBJECT

    static ui::NetworkView& view(User& user) { return dynamic_cast<ui::NetworkView&>(user.widget("Network")); }

    static const NetworkItems& selected(User& user) { return user.window().explorer().networkSelection().items(); }

    static NetworkItems cableAt(User& user, std::string_view end)
    {
        return {.cables = {resolveDegradable(user.window().session().whole(), end)}};
    }

    /// Where the first part that is one of the items lies in the viewport; nothing if none is in sight.
    static std::optional<QPoint> placeOf(User& user, const NetworkItems& items)
    {
        for (const MapPart& part : view(user).map().parts) {
            const QPoint place = view(user).toViewport(ui::toRect(part.rect).center()).toPoint();
            if (part.points.empty() && part.isAmong(items) && view(user).viewport()->rect().contains(place))
                return place;
        }
        return std::nullopt;
    }

    static void click(User& user, const NetworkItems& items)
    {
        view(user).setFocus(Qt::MouseFocusReason);
        QTest::mouseClick(view(user).viewport(), Qt::LeftButton, {}, placeOf(user, items).value());
    }

    static void doubleClick(User& user, const NetworkItems& items)
    {
        click(user, items);
        QTest::mouseDClick(view(user).viewport(), Qt::LeftButton, {}, placeOf(user, items).value());
    }

    static void rightClick(User& user, const NetworkItems& items)
    {
        const QPoint place = placeOf(user, items).value();
        QContextMenuEvent event(QContextMenuEvent::Mouse, place, view(user).viewport()->mapToGlobal(place));
        QApplication::sendEvent(view(user).viewport(), &event);
    }

    /// Too large to be shown unfolded. Its hosts are only named.
    static void openLargeFabric(User& user)
    {
        SimulatedFabric fabric({.hosts = 96, .rails = 4, .hostsPerLeaf = 8, .spines = 4});
        fabric.degrade("leaf30:10", "1x");
        fabric.degrade("leaf7:9", "down");
        Snapshot snapshot;
        snapshot.network = std::make_shared<const Network>(fabric.evidence());
        diagnose(snapshot);
        user.open(user.write("fabric.json", writeSnapshot(snapshot)).toStdString());
    }

private slots:
    void aFindingSelectsItsCable()
    {
        User user;
        openLargeFabric(user);
        VERIFY_CONTAINS(user.textOf("Verdict"), "leaf30 port 10");
        const Snapshot& whole = user.window().session().whole();
        const Cable& cable = *resolveCable(whole, "leaf30:10");
        user.click("fault: " + QString::fromStdString(whole.network->findings.at(0).summary));
        QVERIFY(selected(user) == NetworkItems{.cables = {cable.id}});
        const std::string facts = user.textOf("Inspector");
        VERIFY_CONTAINS(facts, "Standing: faulty");
        for (const CableEnd* end : {&cable.a, &cable.b})
            VERIFY_CONTAINS(facts, endTitle(*end) + ": \nGUID: " + toString(end->guid));

        rightClick(user, selected(user));
        user.pickFromPopup("Copy both ends");
        VERIFY_CONTAINS(QApplication::clipboard()->text().toStdString(), endAddress(cable.b));

        view(user).setFocus();
        user.press("Esc");
        user.press("N");
        QVERIFY(selected(user) == NetworkItems{.cables = {cable.id}});
        user.press("N");
        VERIFY_CONTAINS(user.textOf("Inspector"), "leaf7: \nKind: leaf");
    }

    void searchOpensWhatWasFolded()
    {
        User user;
        openLargeFabric(user);
        const NetworkItems host{.hosts = {"node90"}};
        QVERIFY(!placeOf(user, host));
        user.press("Ctrl+F");
        user.type("node90");
        user.waitUntil([&] { return selected(user) == host; }, "the host to be found");
        QVERIFY(placeOf(user, host));

        doubleClick(user, host);
        QVERIFY(user.window().session().showsNetwork());
        VERIFY_CONTAINS(user.textOf("Network selection"), "Only its name is known");
        user.press("Esc");
        QVERIFY(!placeOf(user, host));
        user.press("Ctrl+U");
        QVERIFY(std::ranges::any_of(view(user).map().parts, [&](const MapPart& part) { return part.isAmong(host); }));
    }

    void aSwitchListsItsPorts()
    {
        User user;
        openLargeFabric(user);
        const NetworkItems uplink = cableAt(user, "spine1:2");
        const NetworkItems spine{.switches = {resolveCable(user.snapshot(), "spine1:2")->b.switchId}};
        QVERIFY(!placeOf(user, uplink));
        doubleClick(user, spine);
        click(user, uplink);
        VERIFY_CONTAINS(user.textOf("Network selection"), "leaf2 port 9 – spine1 port 2");
        user.press("Right");
        user.press("Space");
        QVERIFY(selected(user) == cableAt(user, "spine1:3"));
    }

    void aDoubleClickGoesIntoAHostAndAltLeftComesBack()
    {
        User user;
        user.open("example:rail-cluster");
        QVERIFY(!user.find("Diagram"));
        VERIFY_CONTAINS(user.textOf("Verdict"), "Not tested");
        const NetworkItems cable = cableAt(user, "node07:mlx5_3");
        doubleClick(user, cable);
        QCOMPARE(user.snapshot().machine.name, "node07");
        QVERIFY(user.diagram().isVisible() && user.diagram().diagram().findBox(gpuId(7)) && !user.find("Network"));
        QVERIFY(user.window().selection().devices() == std::vector{NodeId("mlx5_3")});
        user.press("Alt+Left");
        QVERIFY(view(user).hasFocus() && selected(user) == cable);

        doubleClick(user, {.hosts = {"node01"}});
        user.press("Ctrl+Shift+E");
        VERIFY_CONTAINS(dynamic_cast<ui::ExportPreview&>(user.widget("Export preview")).svg(), "id=\"gpu7\"");
        user.press("Esc");
        user.click("Back to the network");
        user.press("Ctrl+Shift+E");
        user.press("Return");
        user.answerFileDialog(user.path("map.svg"));
        VERIFY_CONTAINS(readFile(user.path("map.svg").toStdString()), ">leaf16<");
    }

    void aRacksGpuLeadsIntoItsTray()
    {
        User user;
        user.open("example:nvl72");
        const NetworkItems gpu = cableAt(user, "tray05:gpu2");
        click(user, gpu);
        VERIFY_CONTAINS(user.textOf("Inspector"), "Place: slot 5, tray 5");
        user.click("Go into the host");
        QCOMPARE(user.snapshot().machine.name, "tray05");
        QVERIFY(user.window().selection().devices() == std::vector{gpuId(2)});
    }

    void anExamplesCableIsDegradedAndRepaired()
    {
        User user;
        user.open("example:rail-cluster");
        const NetworkItems cable = cableAt(user, "node20:mlx5_1");
        rightClick(user, cable);
        user.pickFromPopup("Retrain it at 2x");
        user.waitForWork();
        VERIFY_CONTAINS(user.textOf("Verdict"), "node20 mlx5_1");
        VERIFY_CONTAINS(user.textOf("Inspector"), "Runs as: 2x NDR");
        rightClick(user, cable);
        user.pickFromPopup("Repair");
        user.waitForWork();
        QCOMPARE(user.window().session().whole().verdict, Verdict::Ok);
    }
};

LANEMAP_SUITE(NetworkViewTest)
#include "network_test.moc"
