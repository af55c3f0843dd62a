// SPDX-License-Identifier: GPL-3.0-or-later
// The table that nvidia-smi prints when it is given no options.
#include "import/fields.h"
#include "import/nvidia_smi/gpu_record.h"
#include "import/nvidia_smi/readers.h"
#include "import/scanning/output_scanner.h"

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

/// The three boxes of a GPU's row, each as words; nothing for any other line, or for one that is cut.
std::optional<std::array<std::vector<std::string_view>, 3>> boxesOf(std::string_view text)
{
    const std::vector<std::string_view> cells = split(text, '|');
    if (cells.size() != 5 || !cells.front().empty() || !cells.back().empty())
        return std::nullopt;
    return std::array{splitWords(cells[1]), splitWords(cells[2]), splitWords(cells[3])};
}

class SmiTableScanner : public OutputScanner {
public:
    explicit SmiTableScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    using Boxes = std::array<std::vector<std::string_view>, 3>;

    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("WARNING: infoROM is corrupted at gpu"))
            return takeInfoRom(line, text);
        if (text.size() > 8 && startsWithAny(text, {"+--", "|--", "|==", "+=="}))
            return m_active || contains(document()[line + 1], "| NVIDIA-SMI") ? 1 : 0;
        if (!text.starts_with('|')) {
            if (contains(document()[line + 2], "| NVIDIA-SMI") && smiTime(text).clock)
                return 1;
            m_active = m_active && line <= m_lastLine + 2;
            return 0;
        }
        if (contains(text, "NVIDIA-SMI ")) {
            takeBanner(line, text);
        } else if (const auto boxes = boxesOf(text); boxes && startsGpu(*boxes)) {
            takeFirstRow(line, *boxes);
        } else if (!m_active) {
            return 0;
        } else if (containsAny(text, {"Processes:", "MIG devices:"})) {
            m_pastGpus = true;
        } else if (m_pastGpus) {
            takeProcess(text);
        } else if (boxes && !m_gpus.empty()) {
            takeFurtherRow(line, *boxes);
        } else if (!m_gpus.empty()) {
            noteBadRow(line);
        }
        m_active = true;
        m_lastLine = line;
        return 1;
    }

    void takeBanner(std::size_t line, std::string_view text)
    {
        close();
        m_time = line >= 2 ? smiTime(document()[line - 2]) : Moment();
        for (const auto& [marker, name] :
             {std::pair("Driver Version:", "nvidia_driver"), std::pair("CUDA Version:", "cuda")}) {
            const auto words = splitWords(textAfterMarker(text, marker).value_or(""));
            if (words.size() > 1 && parseInt(words.front().substr(0, 1)))
                reading(line).snapshot.machine.software[name] = words.front();
        }
    }

    static bool startsGpu(const Boxes& boxes)
    {
        return boxes[0].size() >= 3 && parseInt(boxes[0].front()) >= 0 && !boxes[1].empty()
            && parsePciAddress(boxes[1].front());
    }

    /// "|   0  Tesla T4    Off | 00000000:01:00.0 Off |    0 |"
    void takeFirstRow(std::size_t line, const Boxes& boxes)
    {
        const std::vector<std::string_view>& first = boxes[0];
        if (m_pastGpus || (!m_gpus.empty() && m_gpus.back().number(GpuField::Index) >= parseInt(first.front())))
            close();
        if (m_gpus.size() > importedDeviceLimit)
            return;
        reading(line);
        const Source source = document().sourceAt(line);
        GpuRecord& gpu = m_gpus.emplace_back(source);
        gpu.date(m_time);
        gpu.set(GpuField::Index, first.front(), source.line);
        gpu.set(GpuField::Name, join({first.begin() + 1, first.end() - 1}, " "), source.line);
        gpu.set(GpuField::Address, boxes[1].front(), source.line);
        if (!boxes[2].empty())
            gpu.set(GpuField::Uncorrectable, boxes[2].back(), source.line);
        m_rowsOfGpu = 1;
    }

    /// "| 30%  31C  P8  5W / 300W |  2MiB / 49140MiB |  0%  Default |", and then a row with MIG's mode alone.
    void takeFurtherRow(std::size_t line, const Boxes& boxes)
    {
        GpuRecord& gpu = m_gpus.back();
        const int number = document().sourceAt(line).line;
        const auto& [sensors, memory, use] = boxes;
        if (++m_rowsOfGpu == 3 && sensors.empty() && use.size() == 1) {
            gpu.set(GpuField::Mig, use.front(), number);
            return;
        }
        if (m_rowsOfGpu != 2 || sensors.size() < 4 || use.size() < 2) {
            noteBadRow(line);
            return;
        }
        gpu.glance("fan.speed", sensors[0], number);
        gpu.set(GpuField::Temperature, sensors[1], number);
        gpu.set(GpuField::PerformanceState, sensors[2], number);
        gpu.glance("power.draw", sensors[3], number);
        gpu.set(GpuField::PowerLimit, sensors.back(), number);
        if (memory.size() == 3)
            gpu.set(GpuField::Memory, memory.back(), number);
        gpu.set(GpuField::Utilisation, use[0], number);
        gpu.set(GpuField::ComputeMode, use[1] == "E." ? "Exclusive" : use[1], number);
    }

    /// "|  0  N/A  N/A  4711  C  python  400MiB |". Older drivers have no columns for MIG.
    void takeProcess(std::string_view text)
    {
        const std::vector<std::string_view> words = tableWords(text);
        const auto type = std::ranges::find_if(
            words, [](std::string_view word) { return word == "C" || word == "G" || word == "C+G" || word == "M+C"; });
        if (type - words.begin() < 2 || words.end() - type < 3)
            return;
        const auto gpu
            = std::ranges::find(m_gpus, words.front(), [](const GpuRecord& one) { return one.text(GpuField::Index); });
        if (gpu != m_gpus.end())
            gpu->addProcess(*(type + 1), *(type - 1));
    }

    std::size_t takeInfoRom(std::size_t line, std::string_view text)
    {
        const auto address = parsePciAddress(textAfterMarker(text, "at gpu").value_or(""));
        const auto gpu = std::ranges::find(
            m_gpus, address, [](const GpuRecord& one) { return parsePciAddress(one.text(GpuField::Address)); });
        if (gpu == m_gpus.end())
            return 0;
        gpu->set(GpuField::InfoRomCorrupt, "Yes", document().sourceAt(line).line);
        return 1;
    }

    void complete() override
    {
        if (!m_gpus.empty()) {
            const PastedCommand* command = commandOf("nvidia-smi");
            ReaderOutput& output = reading(0);
            // Only the table of processes shows that no GPU is cut off.
            output.everyGpu = m_pastGpus && !(command && command->option({"-i", "--id"}))
                && m_gpus.back().number(GpuField::Index) == static_cast<int>(m_gpus.size()) - 1;
            for (const GpuRecord& gpu : m_gpus)
                gpu.addTo(output, document());
        }
        m_gpus.clear();
        m_time = {};
        m_active = m_pastGpus = false;
    }

    std::vector<GpuRecord> m_gpus;
    Moment m_time;
    std::size_t m_lastLine = 0;
    int m_rowsOfGpu = 0;
    bool m_active = false; ///< the lines so far have been the table's
    bool m_pastGpus = false;
};

} // namespace

std::vector<ReaderOutput> readSmiTable(Document& document)
{
    return SmiTableScanner(document).scan({"NVIDIA-SMI ", "MiB /"});
}

} // namespace lanemap
