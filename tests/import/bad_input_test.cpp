// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/pastes.h"
#include "import/reader.h"
#include "model/files.h"
#include "model/network.h"
#include "model/snapshot_file.h"

#include <fmt/format.h>

#include <set>

using namespace lanemap;
using namespace lanemap::test;

class BadInputTest : public QObject {
    Q_OBJECT

    static std::string repeated(std::string_view part, int times)
    {
        std::string text;
        while (times-- > 0)
            text += part;
        return text;
    }

private slots:
    void unknownTextNamesSomeFormats()
    {
        VERIFY_CONTAINS(refusalOf("It is slow since Tuesday.\n"),
                        "recognisable. Lanemap reads the output of nvidia-smi");
        VERIFY_CONTAINS(refusalOf(" \n"), "it is empty");
        VERIFY_CONTAINS(refusalOf("\x89PNG\r\n"), "is a picture");
        VERIFY_CONTAINS(refusalOf("\x1f\x8b\x08"), "unpack it first");
    }

    void everyReaderHasAFixtureAndIsDocumented()
    {
        std::set<std::string> used;
        for (const std::string& name : fixtureNames()) {
            const Snapshot read = openFixture(name);
            for (const Notice& notice : read.network ? read.network->notices : std::vector<Notice>())
                used.insert(notice.source.reader);
            for (const Notice& notice : read.notices)
                used.insert(notice.source.reader);
        }
        // The readers of logs, which come first and last, have their fixtures and their manual apart.
        const std::string manual = readFile(sourceDirectory() / "docs/formats.md");
        const auto all = allReaders();
        for (const Reader& reader : all.first(all.size() - logLeftoverReaders().size()).subspan(logReaders().size())) {
            QVERIFY2(used.contains(std::string(reader.name)), reader.name.data());
            QVERIFY2(contains(manual, fmt::format("| {} |", reader.name)), reader.name.data());
        }
    }

    void errorsNameTheLineAndTheCause()
    {
        const auto refusal = [](const char* name, const char* from, const char* to) {
            return refusalOf(replaced(fixtureText(name), from, to));
        };
        VERIFY_CONTAINS(refusal("topo-m.txt", "SYS\tNODE", "SYS\tNOPE"), "paste:3: 'NOPE' in row GPU1");
        VERIFY_CONTAINS(refusal("topo-m.txt", "NV4\t X \tSYS", "NV4\t X "), "paste:3: row GPU1 has 3 cells");
        VERIFY_CONTAINS(refusal("smi-query.csv", "16, 8", "16, 800"), "paste:2: '800' is not a PCIe width");
        VERIFY_CONTAINS(refusal("nccl.xml", "0000:84:00.0", "eighty"), "paste:9: \"eighty\" is not a PCI address");
        VERIFY_CONTAINS(refusal("nccl.xml", "</gpu>", "</cpu>"), "paste:7: broken XML");
        VERIFY_CONTAINS(refusal("nvbandwidth.json", "\"name\": \"device_to_host", "\"name\" \"device_to_host"),
                        "paste:5: broken JSON");
    }

    void doubleSpacingKeepsTheFilesLineNumbers()
    {
        const std::string text = replaced(fixtureText("smi-q.txt"), "\n", "\n\n");
        QCOMPARE(openPaste(text).machine.uplink(gpuId(0))->source.line, 29);
        VERIFY_CONTAINS(refusalOf(replaced(text, "8x", "80x")), "paste:29: '80x'");
    }

    void aMatrixWithoutANameIsNotSkippedInSilence()
    {
        const Snapshot read = openPaste(replaced(fixtureText("nvbandwidth.json"), "device_to_host_memcpy_ce", ""));
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Skipped), "without its test's name");
    }

    void oneBrokenOutputCostsOnlyItself()
    {
        const Snapshot read
            = openPaste(replaced(fixtureText("nccl.xml"), "0000:84:00.0", "eighty") + fixtureText("osu.txt"));
        QCOMPARE(read.measurements.size(), 2U);
        VERIFY_CONTAINS(noticesOf(read, NoticeKind::Unread), "is not a PCI address");
    }

    void limitsAreStated()
    {
        VERIFY_CONTAINS(refusalOf(std::string(inputLimit.count + 1, 'x')), "limit of 64 MiB");
        VERIFY_CONTAINS(refusalOf("<topology>" + repeated("<object>", 100)), "nested more than 64 deep");
        VERIFY_CONTAINS(refusalOf("{\"nvbandwidth\":" + repeated("[", 100)), "nested more than 64 deep");
        std::string gpus;
        std::string bridges;
        for (int number = 0; number <= 1024; ++number)
            gpus += fmt::format("{:04x}:01:00.0 0302: 10de:2330\n", number);
        for (int bus = 0; bus < 80; ++bus)
            bridges += fmt::format(
                "{0:02x}:00.0 0604: 1000:c030\n\tBus: primary={0:02x}, secondary={1:02x}, subordinate=ff\n", bus,
                bus + 1);
        VERIFY_CONTAINS(refusalOf(gpus), "more than 1024 GPUs");
        VERIFY_CONTAINS(refusalOf(bridges), "nested more than 64 deep");
        VERIFY_CONTAINS(refusalOf("-[0000:00]" + repeated("----00.0-[01]", 200) + "----00.0  NVIDIA Device 2330\n"),
                        "nested more than 64 deep");
    }

    void noHugeNumberMakesASnapshotThatCannotBeOpened()
    {
        constexpr std::string_view digits = "0123456789";
        for (const std::string& name : fixtureNames()) {
            const std::string text = fixtureText(name);
            for (std::size_t at = text.find_first_of(digits), end = 0; at < std::min<std::size_t>(text.size(), 3000);
                 at = text.find_first_of(digits, end)) {
                end = text.find_first_not_of(digits, at);
                std::string saved;
                errorOf(
                    [&] { saved = writeSnapshot(openPaste(std::string(text).replace(at, end - at, "268435456"))); });
                if (!saved.empty())
                    COMPARE_TEXT(name + errorOf([&] { readSnapshot(saved); }), name);
            }
        }
    }

    void entitiesAreNeverExpanded()
    {
        const std::string file = sourceDirectory() / "LICENSE";
        const std::string declarations = fmt::format(
            "<!DOCTYPE topology [\n<!ENTITY inner \"word\">\n<!ENTITY outer SYSTEM \"file://{}\">\n]>", file);
        const std::string text
            = replaced(fixtureText("hwloc.xml"), "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">", declarations);
        COMPARE_TEXT(openPaste(replaced(text, "node7", "&inner;&outer;&amp;")).machine.name, "&inner;&outer;&");
    }

    void namesCannotSteerATerminal()
    {
        const Snapshot read = openPaste(replaced(fixtureText("hwloc.xml"), "bnxt_re0", "bnxt&#27;[2J"));
        VERIFY_CONTAINS(idsOf(read, NodeKind::Hca), "bnxt");
        QVERIFY(!contains(digestOf(read), "\x1b"));
    }
};

LANEMAP_SUITE(BadInputTest)
#include "bad_input_test.moc"
