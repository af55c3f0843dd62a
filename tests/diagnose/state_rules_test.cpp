// SPDX-License-Identifier: GPL-3.0-or-later
// Each test bends one thing in a healthy example, and holds the alarms to exactly those that it should raise.
#include "diagnose/diagnose.h"
#include "diagnose/policy.h"
#include "model/fact_keys.h"
#include "model/files.h"
#include "support/machines.h"
#include "support/suite.h"

using namespace lanemap;
using namespace lanemap::test;

class StateRulesTest : public QObject {
    Q_OBJECT

    Snapshot m_snapshot;

    void open(const char* example) { m_snapshot = loadExample(example).snapshot; }
    Machine& machine() { return m_snapshot.machine; }
    Node& node(const char* id) { return *machine().findNode(NodeId(id)); }
    Link& uplink(const char* id) { return *machine().findLink(machine().uplink(NodeId(id))->id); }
    void remove(const char* id)
    {
        machine().removeNodesIf([&](const Node& other) { return other.id.text() == id; });
    }

    std::string alarms()
    {
        diagnose(m_snapshot);
        return alarmsOf(m_snapshot);
    }
    std::string summaryOf(const char* rule) const { return findingOf(m_snapshot, rule).summary; }

private slots:
    void init() { open("hgx-h100"); }

    void lostLanesAreAFault()
    {
        uplink("gpu3").mode.width = 8;
        QCOMPARE(alarms(), "fault narrow-link gpu3");
        VERIFY_CONTAINS(join(m_snapshot.findings.front().next, " "), toString(*node("gpu3").pci));
    }

    void aNarrowLinkAboveASwitchAffectsAllBelow()
    {
        open("dgx-1");
        uplink("switch1").mode.width = 4;
        QCOMPARE(alarms(), "fault narrow-link gpu2,gpu3,mlx5_1");
    }

    void aNarrowSlotIsAWarning()
    {
        open("pcie-box");
        uplink("gpu1").mode.width = uplink("gpu1").maxA.width = 8;
        QCOMPARE(alarms(), "warning narrow-slot gpu1");
    }

    void onePastedGpuWhoseListStopsEarlyHasLostNothing()
    {
        machine().origin = MachineOrigin::Imported;
        machine().removeNodesIf([](const Node& other) { return other.id != gpuId(0); });
        machine().facts = {};
        node("gpu0").facts.set(fact::nvlinksActive, 6);
        node("gpu0").facts.set(fact::nvlinksTotal, 6);
        QCOMPARE(alarms(), "");
        node("gpu0").facts.set(fact::nvlinksTotal, 18);
        VERIFY_CONTAINS(alarms(), "nvlink-down gpu0");
    }

    void aCardWiredWithEightLanesIsNotNarrow()
    {
        for (const char* model : {"NVIDIA A2", "GA107GL [A2 / A16]", "NVIDIA GeForce RTX 4060 Ti"}) {
            open("pcie-box");
            node("gpu1").model = model;
            node("gpu1").pciId.reset();
            uplink("gpu1").mode.width = 8;
            QVERIFY2(alarms().empty(), model);
            uplink("gpu1").mode.width = 4;
            VERIFY_CONTAINS(alarms(), "narrow-link gpu1");
        }
    }

    void lowSpeedCountsOnlyUnderLoad()
    {
        uplink("gpu0").mode.generation = 1;
        QCOMPARE(alarms(), "fault low-link-speed gpu0");
        uplink("gpu0").facts.set(fact::underLoad, false);
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(summaryOf("idle-link"), "GPU0");
        QCOMPARE(m_snapshot.unchecked.size(), 1U);
    }

    void aVirtualMachinesLinksAreNotJudgedUnlessAsked()
    {
        uplink("gpu3").mode.width = 1;
        machine().facts.set(fact::virtualMachine, true);
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(summaryOf("virtual-links"), "invented");
        m_snapshot.policy.assumeBareMetal = true;
        QCOMPARE(alarms(), "fault narrow-link gpu3");
    }

    void nvlinksAreHeldAgainstSiblings()
    {
        node("gpu5").facts.set(fact::nvlinksActive, 17);
        QCOMPARE(alarms(), "fault nvlink-down gpu5");
    }

    void nvlinksAreHeldAgainstTheModel()
    {
        for (int index = 0; index < 8; ++index)
            machine().findNode(gpuId(index))->facts.set(fact::nvlinksActive, 13);
        VERIFY_CONTAINS(alarms(), "nvlink-down gpu0,gpu1,gpu2,gpu3,gpu4,gpu5,gpu6,gpu7");
    }

    void inactiveNvlinksOnACardAreNormal()
    {
        open("pcie-box");
        node("gpu0").facts.set(fact::nvlinksTotal, 12);
        node("gpu0").facts.set(fact::nvlinksActive, 0);
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(summaryOf("nvlink-unused"), "GPU0");
    }

    void fabricManagerMustRun()
    {
        node("nvswitch0").pci = PciAddress{.bus = 5};
        machine().facts.set(fact::fabricManagerRunning, false);
        VERIFY_CONTAINS(alarms(), "fault fabric-manager");
    }

    void anUnlistedXgmiLinkIsMissed()
    {
        open("mi300x");
        machine().removeLinksIf([](const Link& link) { return link.id.text() == "xgmi:gpu2-gpu6"; });
        QCOMPARE(alarms(), "fault xgmi-down gpu2,gpu6");
    }

    void sevenGpusOnABoardOfEight()
    {
        remove("gpu4");
        QCOMPARE(alarms(), "fault gpu-missing");
        m_snapshot.policy.expectedGpus = 7;
        QCOMPARE(alarms(), "");
        m_snapshot.policy.expectedHcas = 20;
        QCOMPARE(alarms(), "fault device-count");
    }

    void anUnnamedGpuMayBeTheEighth()
    {
        node("gpu4").model.clear();
        node("gpu4").pciId.reset();
        QCOMPARE(alarms(), "");
    }

    void aGpuThatIsLostOrHasNoDriver()
    {
        node("gpu1").facts.set(fact::lost, true);
        node("gpu2").facts.set(fact::driverBound, false);
        node("gpu3").facts.set(fact::driver, "vfio-pci");
        QCOMPARE(alarms(), "fault gpu-lost gpu1; fault gpu-no-driver gpu2");
    }

    void onlyHardwareXidsRaiseAnAlarm()
    {
        node("gpu1").facts.set(fact::kernelEvents, "NVRM: Xid (PCI:0000:33:00): 13, pid=7, Graphics Exception");
        QCOMPARE(alarms(), "");
        node("gpu1").facts.set(fact::kernelEvents, "NVRM: Xid (PCI:0000:33:00): 74, pid=7, NVLink: fatal error");
        QCOMPARE(alarms(), "fault xid gpu1");
        VERIFY_CONTAINS(m_snapshot.headline, "Xid 74, an NVLink error");
    }

    void acsCountsOnlyWherePeersTalk()
    {
        open("dgx-1");
        uplink("switch0").facts.set(fact::acsRedirect, true);
        QCOMPARE(alarms(), "");
        uplink("gpu0").facts.set(fact::acsRedirect, true);
        QCOMPARE(alarms(), "warning acs-redirect gpu0,mlx5_0");
        VERIFY_CONTAINS(m_snapshot.findings.front().next.back(), toString(*uplink("gpu0").port));
        machine().facts.set(fact::virtualMachine, true);
        QCOMPARE(alarms(), "");
    }

    void unreadableAcsIsUncheckedNotOff()
    {
        machine().origin = MachineOrigin::Live;
        uplink("gpu0").facts.entries().erase(fact::acsRedirect.name);
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(m_snapshot.unchecked.at(0).what, "ACS");
    }

    void aTranslatingIommuMattersOnlyWithPeers()
    {
        machine().facts.set(fact::iommuMode, "translating");
        VERIFY_CONTAINS(alarms(), "warning iommu-translating");
        open("geforce");
        machine().facts.set(fact::iommuMode, "translating");
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(summaryOf("no-peer-access"), "consumer cards");
    }

    void peerAccessIsExpectedBehindOneSwitch()
    {
        open("pcie-box");
        machine().pairs.front().peerAccess = false;
        QCOMPARE(alarms(), "warning no-peer-access gpu0,gpu1");
    }

    void oneRailOfManyIsDownOrSlow()
    {
        node("mlx5_1").ports.front().state = PortState::Down;
        node("mlx5_2").ports.front().rate = Rate::fromGigabits(200);
        QCOMPARE(alarms(), "warning port-down mlx5_1; warning port-slow mlx5_2");
    }

    void aPortMayOutrunItsSlot()
    {
        uplink("mlx5_3").mode.generation = uplink("mlx5_3").maxA.generation = 4;
        QCOMPARE(alarms(), "warning port-faster-than-slot mlx5_3");
    }

    void gpuDirectNeedsPeerMemoryOrDmaBuf()
    {
        machine().facts.set(fact::peerMemoryLoaded, false);
        machine().facts.set(fact::openKernelModules, true);
        machine().facts.set(fact::gdrcopyLoaded, false);
        QCOMPARE(alarms(), "");
        VERIFY_CONTAINS(summaryOf("gdrcopy"), "small MPI messages");
        machine().software["kernel"] = "5.4.0-42";
        VERIFY_CONTAINS(alarms(), "warning gpudirect");
    }

    void aLowMemlockLimit()
    {
        machine().facts.set(fact::memlockBytes, 65536);
        QCOMPARE(alarms(), "warning memlock");
        VERIFY_CONTAINS(m_snapshot.headline, "64 KiB");
    }

    void onlyUncorrectableErrorsCountAtRest()
    {
        uplink("gpu2").errors["aer_correctable"] = 900;
        QCOMPARE(alarms(), "");
        uplink("gpu2").errors["aer_fatal"] = 1;
        QCOMPARE(alarms(), "fault aer-errors gpu2");
    }

    void aMistypedPolicyIsRefused()
    {
        VERIFY_CONTAINS(errorOf([] { checkPolicy({.thresholds = {{"slow", 0.5}}}); }), "slow_warning");
        VERIFY_CONTAINS(errorOf([] { checkPolicy({.thresholds = {{"slow_fault", 62}}}); }), "between 0 and 1");
        VERIFY_CONTAINS(errorOf([] { checkPolicy({.accepted = {{"narow-link"}}}); }), "narrow-link");
    }

    void theManualListsEveryRuleAndThreshold()
    {
        const std::string manual = readFile(sourceDirectory() / "docs/rules.md");
        for (const auto& names : {ruleNames(), thresholdNames()}) {
            for (const std::string& name : names)
                QVERIFY2(contains(manual, "| `" + name + '`'), name.c_str());
        }
    }
};

LANEMAP_SUITE(StateRulesTest)
#include "state_rules_test.moc"
