// SPDX-License-Identifier: GPL-3.0-or-later
// `numactl -H`.
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/fact_keys.h"

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

class NumactlScanner : public OutputScanner {
public:
    explicit NumactlScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("available:") && contains(text, " node")) {
            close();
            reading(line);
            return 1;
        }
        if (text == "node distances:" && isOpen())
            return takeDistances(line);
        const auto entry = text.starts_with("node ") ? splitLabelled(text) : std::nullopt;
        const std::vector<std::string_view> label = splitWords(entry ? entry->label : "");
        const auto number = label.size() == 3 ? parseInt(label[1]) : std::nullopt;
        if (!number || (label[2] != "cpus" && label[2] != "size" && label[2] != "free"))
            return 0;
        const NodeId id = numaNode(*number, line);
        Node& node = *machine().findNode(id);
        if (label[2] == "cpus" && !document().endsWithin(line)) {
            const std::vector<std::string_view> cpus = splitWords(entry->value);
            node.cpus = formatIndexList(parseIndexList(join({cpus.begin(), cpus.end()}, ",")));
        } else if (const auto size = numberAfter(entry->value, "");
                   label[2] == "size" && size && text.ends_with("MB")) {
            node.facts.set(fact::memoryBytes, std::int64_t{*size} << 20U, document().sourceAt(line));
        }
        return 1;
    }

    std::size_t takeDistances(std::size_t line)
    {
        // Firmware gives 10 within a node, and 20 or more to another socket.
        constexpr int anotherSocket = 20;
        const auto label = [](std::string_view word) { return parseInt(word.substr(0, word.find(':'))); };
        const auto matrix = readTextMatrix(document(), line + 1, {label});
        if (!matrix)
            return 1;
        accept(*matrix);
        for (const TextMatrix::Row& row : matrix->rows) {
            for (std::size_t column = 0; column < row.cells.size(); ++column) {
                const auto distance = parseInt(row.cells[column]);
                const Node* near = machine().findNode(numaId(matrix->columns[column]));
                if (distance >= 10 && distance < anotherSocket && near && !near->cpus.empty())
                    m_firstOfSocket.try_emplace(row.label, matrix->columns[column]);
            }
        }
        return matrix->end - line;
    }

    void complete() override
    {
        if (!isOpen())
            return;
        // Grace reserves empty nodes for MIG instances.
        machine().removeNodesIf(
            [](const Node& node) { return node.cpus.empty() && node.facts.get(fact::memoryBytes) == 0; });
        std::map<int, NodeId> packages;
        for (const auto& [number, first] : m_firstOfSocket) {
            const Node* numa = machine().findNode(numaId(number));
            if (!numa)
                continue;
            const Source source = numa->source;
            const NodeId id = packages.try_emplace(first, packageId(static_cast<int>(packages.size()))).first->second;
            if (!machine().findNode(id))
                machine().addNode({.id = id, .kind = NodeKind::Package, .inferred = true, .source = source});
            machine().addLink(
                {.kind = LinkKind::Memory, .a = id, .b = numaId(number), .inferred = true, .source = source});
        }
        m_firstOfSocket.clear();
    }

    std::map<int, int> m_firstOfSocket; ///< for each node, the first with CPUs on its socket
};

} // namespace

std::vector<ReaderOutput> readNumactl(Document& document)
{
    return NumactlScanner(document).scan({" cpus:"});
}

} // namespace lanemap
