// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/advice.h"
#include "diagnose/diagnose.h"
#include "discover/discover.h"
#include "discover/infiniband.h"
#include "model/port_facts.h"
#include "standin_nvml/sysfs_tree.h"
#include "support/machines.h"
#include "support/suite.h"

#include <QTemporaryDir>
#include <fmt/format.h>

using namespace lanemap;
using namespace lanemap::test;

/// HCAs as sysfs shows them.
class AdapterDiscoveryTest : public QObject {
    Q_OBJECT

    std::optional<QTemporaryDir> m_folder;
    std::optional<standin::SysfsTree> m_tree;

    std::filesystem::path root() const { return m_folder->path().toStdString(); }
    void addHca(const std::string& name, const std::string& address, const std::string& rate, unsigned width = 16)
    {
        m_tree->add({.address = address, .id = "15b3:1021", .pciClass = "0207", .width = width, .driver = "mlx5_core"},
                    "0000:00:01.0");
        m_tree->addVerbsDevice(name, address, rate);
    }
    Snapshot diagnosed() const
    {
        Snapshot snapshot = discoverFolder(root());
        diagnose(snapshot);
        return snapshot;
    }

private slots:
    void init()
    {
        m_folder.emplace();
        m_tree.emplace(root());
        m_tree->add({.address = "0000:00:01.0"});
    }

    void theFunctionsThatManageNvSwitchesAreNoHcas()
    {
        for (int function = 0; function < 4; ++function) {
            const std::string name = fmt::format("mlx5_{}", function);
            addHca(name, fmt::format("0000:05:00.{}", function), "100 Gb/sec (2X HDR)", 2);
            m_tree->write("sys/class/infiniband/" + name + "/board_id",
                          function < 2 ? "MT_0000001121\n" : "NVD0000000079\n");
        }
        const Snapshot snapshot = diagnosed();
        QVERIFY(snapshot.machine.nodesOf(NodeKind::Hca).empty());
        QCOMPARE(snapshot.machine.nodesOf(NodeKind::Device).size(), 4U);
        QCOMPARE(alarmsOf(snapshot), "");
    }

    void aBondHidesNoDeadOrSlowMember()
    {
        addHca("mlx5_bond_0", "0000:05:00.0", "100 Gb/sec (4X EDR)");
        m_tree->write("sys/class/infiniband/mlx5_bond_0/ports/1/link_layer", "Ethernet\n");
        m_tree->write("sys/class/infiniband/mlx5_bond_0/ports/1/gid_attrs/ndevs/0", "bond0\n");
        m_tree->write("sys/class/net/bond0/bonding/slaves", "eth2 eth3\n");
        m_tree->write("sys/class/net/bond0/bonding/mode", "802.3ad 4\n");
        for (const std::string member : {"eth2", "eth3"}) {
            m_tree->write("sys/class/net/" + member + "/operstate", "up\n");
            m_tree->write("sys/class/net/" + member + "/speed", "100000\n");
            m_tree->write("sys/class/net/" + member + "/statistics/rx_crc_errors", "3\n");
        }
        const NodeId bond("mlx5_bond_0");
        QCOMPARE(alarmsOf(diagnosed()), "");
        QCOMPARE(diagnosed().machine.node(bond).facts.get(fact::bondWidth), 2);
        QCOMPARE(hcaErrors(root(), bond).at("rx_crc_errors"), 6U);
        m_tree->write("sys/class/net/eth2/speed", "25000\n");
        VERIFY_CONTAINS(diagnosed().headline, "eth2 slower than the rest");
        m_tree->write("sys/class/net/eth3/operstate", "down\n");
        QCOMPARE(alarmsOf(diagnosed()), "warning bond-member mlx5_bond_0");
        VERIFY_CONTAINS(diagnosed().headline, "eth3 down");
    }

    void aContainersVirtualFunctionStandsForItsHiddenParent()
    {
        m_tree->add({.address = "0000:00:02.0"});
        m_tree->add({.address = "0000:06:00.0", .id = "10de:2330", .pciClass = "0302", .driver = "nvidia"},
                    "0000:00:02.0");
        addHca("mlx5_0", "0000:05:00.0", "200 Gb/sec (4X HDR)");
        for (int number = 0; number < 3; ++number) {
            const std::string address = fmt::format("0000:05:00.{}", number);
            if (number > 0) {
                addHca(fmt::format("mlx5_{}", number), address, "200 Gb/sec (4X HDR)");
                m_tree->link(m_tree->folder(address) / "physfn", m_tree->folder("0000:05:00.0"));
            }
            m_tree->write(fmt::format("sys/class/infiniband_verbs/uverbs{}/ibdev", number),
                          fmt::format("mlx5_{}\n", number));
        }
        QCOMPARE(advise(diagnosed()).job.environment.at("NCCL_IB_HCA"), "=mlx5_0:1");
        m_tree->write("dev/infiniband/uverbs2", "");
        QCOMPARE(diagnosed().machine.nodesOf(NodeKind::Hca).size(), 2U);
        QCOMPARE(advise(diagnosed()).job.environment.at("NCCL_IB_HCA"), "=mlx5_2:1");
    }
};

LANEMAP_SUITE(AdapterDiscoveryTest)
#include "adapter_discovery_test.moc"
