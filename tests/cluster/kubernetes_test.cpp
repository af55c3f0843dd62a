// SPDX-License-Identifier: GPL-3.0-or-later
#include "cluster/four_nodes.h"
#include "model/resources.h"
#include "support/suite.h"

using namespace lanemap;
using namespace lanemap::test;

/// A stand-in for kubectl, since only a cluster with a container runtime can enter a pod. try-kubernetes holds the
/// same calls against a real API server.
class KubernetesTest : public QObject {
    Q_OBJECT

    FourNodes m_nodes;

    ProgramResult run(const std::string& script) const
    {
        return runScript("PATH=$PWD:$PATH; " + script, QString::fromStdString(m_nodes.folder()));
    }

    ProgramResult detector(const std::string& arguments) const
    {
        return run(shellQuote((sourceDirectory() / "packaging/operations/lanemap-npd-check").native()) + ' '
                   + arguments);
    }

private slots:
    void initTestCase()
    {
        m_nodes.build(2, FourNodes::narrow());
        std::filesystem::copy(sourceDirectory() / "tests/cluster/standin-kubectl", m_nodes.folder() + "/kubectl");
    }

    void checksEveryNodeAndNamesThoseItCouldNotReach()
    {
        const ProgramResult result = run("lanemap fleet --kubernetes --format json");
        QCOMPARE(rowsOf(result),
                 "node2 checked fault\nnode3 unreachable unknown\nnode4 unreachable unknown\nnode1 checked ok\n");
        QCOMPARE(result.status, 2);
        VERIFY_CONTAINS(result.output, "cannot reach node3: no pod of Lanemap's DaemonSet is running there");
        VERIFY_CONTAINS(result.output, "cannot reach node4: Error from server: error dialing backend");
    }

    void takesNodesByNameAndOptionsForKubectl()
    {
        QCOMPARE(rowsOf(run("rm -f calls; lanemap fleet --kubernetes --nodelist node1 --passive --format json "
                            "--kubectl-option='--context=a $(b)'")),
                 "node1 checked ok\n");
        VERIFY_CONTAINS(run("cat calls").output, "--namespace=lanemap --context=a $(b) exec --stdin");
        QCOMPARE(run("lanemap check k8s://node2 --passive").status, 2);
    }

    void aClusterWithoutPodsIsNoAllClear()
    {
        const ProgramResult result = run("lanemap fleet --kubernetes --kubectl-option=--namespace=empty");
        QCOMPARE(result.status, 3);
        VERIFY_CONTAINS(result.errors, "lists no pod of Lanemap's");
    }

    void theManifestNamesThisReleasesImage()
    {
        VERIFY_CONTAINS(readFile(sourceDirectory() / "packaging/kubernetes/lanemap.yaml"),
                        fmt::format("image: localhost/lanemap:{}\n", programVersion()));
    }

    void theDetectorsPluginMapsVerdictsAndFitsEightyBytes()
    {
        QCOMPARE(detector("example:dgx-a100").status, 0);
        const ProgramResult fault = detector("example:half-bandwidth");
        QCOMPARE(fault.status, 1);
        VERIFY_CONTAINS(fault.output, "GPU2 and GPU3");
        QVERIFY(trim(fault.output).size() <= 80);
        QCOMPARE(detector("no-such-file").status, 2);

        const auto says = [&](const std::string& line, const std::string& arguments = {}) {
            writeScript(m_nodes.folder() + "/lanemap", "echo " + shellQuote(line));
            return detector(arguments);
        };
        QCOMPARE(says("warning: Slow.").status, 0);
        QCOMPARE(says("warning: Slow.", "--warnings").status, 1);
        QCOMPARE(says("unknown: Busy.").status, 2);
        QCOMPARE(says("").status, 2);
        const std::string most(77, 'x');
        QCOMPARE(says("fault: " + most + " ab").output, most + " ab\n");
        QCOMPARE(says("fault: " + most + " abc").output, most + "...\n");
        QCOMPARE(says("fault: " + most.substr(1) + " ×××").output, most.substr(1) + "...\n");
    }
};

LANEMAP_SUITE(KubernetesTest)
#include "kubernetes_test.moc"
