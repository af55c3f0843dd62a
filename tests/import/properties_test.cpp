// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/pastes.h"
#include "model/canonical.h"
#include "model/route.h"
#include "report/text/text_report.h"

#include <fmt/format.h>

#include <QRegularExpression>

#include <random>
#include <set>

using namespace lanemap;
using namespace lanemap::test;

class PropertiesTest : public QObject {
    Q_OBJECT

    int below(std::size_t limit) { return static_cast<int>(m_random() % limit); }

    Snapshot randomMachine()
    {
        Snapshot snapshot;
        Machine& machine = snapshot.machine;
        std::vector<std::pair<NodeId, int>> seats;
        const auto hang = [&](const NodeId& parent, Node node) {
            const NodeId id = machine.addNode(std::move(node)).id;
            machine.ensureLink(id.text().starts_with("numa") ? LinkKind::Memory : LinkKind::Pcie, parent, id);
            return id;
        };
        const auto fresh = [&] { return NodeId(fmt::format("part{}", machine.nodes().size())); };
        const auto cpusOf = [](int numa) { return fmt::format("{}-{}", 8 * numa, 8 * numa + 7); };
        for (int numa = 0, count = 1 + below(4); numa < count; ++numa) {
            const NodeId package = machine.ensureNode(packageId(numa / 2), NodeKind::Package).id;
            hang(package, {.id = numaId(numa), .kind = NodeKind::Numa, .index = numa, .cpus = cpusOf(numa)});
            for (int bridges = 1 + below(2); bridges > 0; --bridges) {
                std::vector above{hang(package, {.id = fresh(), .kind = NodeKind::HostBridge, .numa = numaId(numa)})};
                for (int switches = below(4); switches > 0; --switches)
                    above.push_back(hang(above[below(above.size())], {.id = fresh(), .kind = NodeKind::PcieSwitch}));
                for (const NodeId& seat : above)
                    seats.emplace_back(seat, numa);
            }
        }
        const int gpus = 1 + below(8);
        for (int number = 0, devices = gpus + below(5); number < devices; ++number) {
            const auto [seat, numa] = seats[below(seats.size())];
            Node device{.id = NodeId(fmt::format("mlx5_{}", number)), .kind = NodeKind::Hca};
            if (number < gpus)
                device = {.id = gpuId(number), .kind = NodeKind::Gpu, .vendor = GpuVendor::Nvidia, .index = number};
            device.numa = numaId(numa);
            device.cpus = cpusOf(numa);
            hang(seat, std::move(device));
        }
        const int fabric = below(3);
        for (int gpu = 0; gpu < gpus; ++gpu) {
            if (fabric == 1)
                machine
                    .ensureLink(LinkKind::NvLink, gpuId(gpu),
                                NodeId(machine.ensureNode(NodeId("fabric"), NodeKind::NvSwitch).id))
                    .count = 12;
            else if (const int peer = below(gpus); fabric == 2 && peer > gpu)
                machine.ensureLink(LinkKind::NvLink, gpuId(gpu), gpuId(peer)).count = 1 + below(2);
        }
        canonicalise(snapshot);
        return snapshot;
    }

    static std::string distancesIn(const Machine& machine)
    {
        auto devices = machine.nodesOf(NodeKind::Gpu);
        std::ranges::copy(machine.nodesOf(NodeKind::Hca), std::back_inserter(devices));
        std::string text;
        for (const Node* from : devices) {
            text += "\n" + from->id.text();
            for (const Node* to : devices)
                text += " " + toString(pathDistance(machine, from->id, to->id));
        }
        return text;
    }

    /// Some of the things that happen to text on its way, in the order in which they do.
    std::string messedUp(const std::string& name, std::string& done)
    {
        const bool structured = name.ends_with("xml") || name.ends_with("json");
        struct Mess {
            const char* name;
            const char* pattern;
            const char* replacement;
            bool spoilsXmlAndJson = false;
            bool spoilsATree = false; ///< one that only its indentation draws
        };
        static const Mess messes[] = {
            {"prompt", R"(^\$ )", "(env) me@node7:~/bin$ "},
            {"decimal commas", R"((?<=\s)(\d+)\.(\d+)(?=\s))", R"(\1,\2)", true},
            {"asterisks", R"((?<=\s)(\d+[.,]\d+)(?=\s))", R"(**\1**)"},
            {"colours", R"(\b(GPU\d|NVIDIA|Device)\b)", "\x1b[1;4m\\1\x1b[0m"},
            {"tabs to spaces", "\t", "    "},
            {"spaces collapsed", "[ \t]+", " ", false, true},
            {"no indentation", "^[ \t]+", "", false, true},
            {"rank prefix", "^(?=.)", "[1,0]<stdout>:"},
            {"fence", R"(\A((?s).*)\z)", "```text\n\\1```\n"},
            {"prose", R"(\A((?s).*)\z)", "Hello,\n\nthis is what we get:\n\n\\1\nIs that normal?\n"},
            {"double spacing", "\n", "\n\n"},
            {"non-breaking spaces", "  ", "\u00a0 "},
            {"mail quoting", "^", "> > "},
            {"CRLF", "\n", "\r\n"},
        };
        QString text = QString::fromStdString(fixtureText(name));
        for (const Mess& mess : messes) {
            if (below(3) != 0 || (structured && mess.spoilsXmlAndJson)
                || (name.starts_with("lstopo") && mess.spoilsATree))
                continue;
            text.replace(QRegularExpression(mess.pattern, QRegularExpression::MultilineOption), mess.replacement);
            done += std::string(", ") + mess.name;
        }
        const int encoding = below(4);
        if (encoding < 2)
            text.prepend(QChar::ByteOrderMark);
        return encoding == 0 ? std::string(reinterpret_cast<const char*>(text.utf16()), 2 * text.size())
                             : text.toStdString();
    }

    std::mt19937 m_random;

private slots:
    void init() { m_random.seed(20261225); }

    void aMatrixReadBackHasTheSameDistances()
    {
        for (int round = 0; round < 300; ++round) {
            const Snapshot original = randomMachine();
            const std::string matrix = matrixText(original);
            Snapshot read = openPaste(matrix);
            COMPARE_TEXT(matrixText(read), matrix);
            // The inferred graph must give them by itself, without the cells that it remembers.
            if (std::ranges::none_of(read.machine.nodes(), [](const Node& node) {
                    return node.placeholder && node.kind != NodeKind::NvSwitch;
                }))
                read.machine.pairs.clear();
            COMPARE_TEXT(matrix + distancesIn(read.machine), matrix + distancesIn(original.machine));
        }
    }

    void messChangesNoResult()
    {
        std::string failures;
        for (const std::string& name : fixtureNames()) {
            const std::string expected = digestOf(openFixture(name));
            for (int round = 0; round < 10; ++round) {
                std::string done = name;
                const std::string text = messedUp(name, done);
                if (!refusalOf(text).empty() || digestOf(openPaste(text)) != expected)
                    failures += done + "\n";
            }
        }
        COMPARE_TEXT(failures, "");
    }

    void aCutInventsNoFigure()
    {
        const auto figuresOf = [](const Snapshot& snapshot) {
            std::set<std::string> figures;
            for (const Measurement& result : snapshot.measurements) {
                if (result.rate || result.latency)
                    figures.insert(fmt::format("{} {}", result.rate.value_or(Rate()).gbPerSecond(),
                                               result.latency.value_or(Nanoseconds()).count()));
            }
            for (const Link& link : snapshot.machine.links()) {
                for (const auto figure : {link.mode.width, link.maxA.width, link.maxB.width, link.count}) {
                    if (figure)
                        figures.insert(fmt::format("x{}", *figure));
                }
            }
            for (const Node& node : snapshot.machine.nodes()) {
                for (const Port& port : node.ports) {
                    if (port.rate)
                        figures.insert(toString(*port.rate));
                }
            }
            return figures;
        };
        std::string failures;
        for (const std::string& name : fixtureNames()) {
            const std::string text = fixtureText(name);
            const auto whole = figuresOf(openPaste(text));
            for (std::size_t length = 1; length < text.size(); ++length) {
                // A cut does harm within a number.
                if (std::isdigit(text[length - 1]) == 0 && below(20) != 0)
                    continue;
                Snapshot read;
                errorOf([&] { read = openPaste(text.substr(0, length)); });
                if (!std::ranges::includes(whole, figuresOf(read)))
                    failures += fmt::format("{} cut after {} bytes\n", name, length);
            }
        }
        COMPARE_TEXT(failures, "");
    }
};

LANEMAP_SUITE(PropertiesTest)
#include "properties_test.moc"
