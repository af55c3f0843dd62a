// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/document.h"
#include "model/snapshot.h"

#include <span>

// What the reader of a foreign format implements. See also fields.h, and embedded.h for XML and JSON.
namespace lanemap {

/// What Node::index means on the GPUs of a Reading. It stays unset where the text gives no number.
enum class GpuNumbering {
    Tool,    ///< as nvidia-smi, rocm-smi or amd-smi number them
    Runtime, ///< CUDA or HIP ordinals, exactly as printed: the pipeline applies CUDA_VISIBLE_DEVICES
};

/// What one output says: one run of a benchmark, one dump of a machine. The pipeline merges them all.
///
/// - Give only what the text gives. Nodes need no links, and any unique ids will do, except that a NUMA node is
///   numaId(n) and an HCA has its verbs name where that is known. Sources are joined by PCI address, then by UUID,
///   number or name. Do not canonicalise.
/// - Every id in a measurement must be a node of this snapshot, unless that end has a fromHost or toHost. Leave an
///   unknown end empty: the pipeline fills in the host end of h2d and d2h from numactl.
/// - The pipeline also marks measurements as imported, gives a `run` to those that lack one, passes all text through
///   printable(), and writes the Read notice. Add Skipped and Assumed notices of your own where they are due, and an
///   Unread one that quotes any line that you claim but cannot read.
/// - Set the machine's name where the format gives one. Give each further host an output of its own.
struct ReaderOutput {
    Snapshot snapshot;
    std::size_t line = 0; ///< where the output starts, which orders the readings and finds their command
    GpuNumbering numbering = GpuNumbering::Tool;
    /// The output lists every GPU that its tool could see, and was not cut off. If it would have shown every HCA too,
    /// set fact::allDevicesListed on the machine as well.
    bool everyGpu = false;

    void note(NoticeKind kind, std::string text, Source source = {})
    {
        snapshot.notices.push_back({kind, std::move(text), std::move(source), {}});
    }
};

/// One foreign format.
struct Reader {
    std::string_view name;        ///< "nvidia-smi topo -m"; unique
    std::string_view command;     ///< what to type to get it: "sudo lspci -vvv"
    std::string_view contributes; ///< "PCIe distances, NVLinks and NUMA affinity"

    /// Finds every output of this format among the unclaimed lines, claims their lines, and returns what they say.
    /// It is called on every paste, so it must be quick to find nothing, and take linear time on any text.
    ///
    /// Of an output that is cut off, keep what is whole and add a Skipped notice. Where an output is surely of this
    /// format but cannot be read, claim it and call Document::fail(): that is the user's error message if nothing
    /// else in the paste can be read, and an Unread notice otherwise.
    std::vector<ReaderOutput> (*read)(Document& document);
};

// Each folder of readers defines some of these, and registry.cpp lists them.
std::vector<Reader> logReaders();
std::vector<Reader> logLeftoverReaders();
std::vector<Reader> toolReaders();
std::vector<Reader> infinibandReaders();
std::vector<Reader> machineXmlReaders();
std::vector<Reader> lspciReaders();
std::vector<Reader> nvidiaSmiReaders();
std::vector<Reader> deviceReaders();
std::vector<Reader> benchmarkReaders();

/// Every reader, in the order of their turns.
std::span<const Reader> allReaders();

/// The most GPUs, or rows of a matrix, that a reader accepts.
inline constexpr std::size_t importedDeviceLimit = 1024;
/// The most outputs in one text. A reader may stop once it has more.
inline constexpr std::size_t importedOutputLimit = 1024;
/// The deepest nesting of XML, JSON or PCI bridges that a reader accepts.
inline constexpr int importedDepthLimit = 64;

} // namespace lanemap
