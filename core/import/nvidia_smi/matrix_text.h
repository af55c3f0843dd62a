// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/document.h"

#include <map>

namespace lanemap {

/// A square table of `nvidia-smi topo`, as words. They point into the Document.
struct MatrixText {
    struct Row {
        std::vector<std::string_view> cells; ///< empty if the row is missing
        std::string_view cpus;
        std::string_view numa;
        bool ownNumaNode = false; ///< the GPU's memory is a NUMA node, as beside Grace or POWER9
        std::size_t line = 0;
    };

    std::size_t line = 0;
    std::vector<std::string_view> labels; ///< "GPU0", "NIC0", "mlx5_0"
    std::vector<Row> rows;                ///< one for each label
    std::map<std::string_view, std::string_view> nicNames;
    bool hasAffinity = false;
    bool legendHasNvLinks = false;
    bool cutOff = false;
};

enum class MatrixKind { Distances, PeerStatus };

/// Finds and claims every such table, with its legends. It is read as a stream of words, so the header may be missing
/// and lines may be wrapped, joined or set as a Markdown table.
std::vector<MatrixText> takeMatrices(Document& document, MatrixKind kind);

} // namespace lanemap
