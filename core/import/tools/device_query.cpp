// SPDX-License-Identifier: GPL-3.0-or-later
// The CUDA sample that lists the properties of each GPU.
#include "import/benchmarks/benchmarks.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

class DeviceQueryScanner : public OutputScanner {
public:
    explicit DeviceQueryScanner(Document& document) : OutputScanner(document, GpuNumbering::Runtime) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (contains(text, "deviceQuery") && text.ends_with("Starting...")) {
            close();
        } else if (text.starts_with("Device ") && text.ends_with('"') && numberAfter(text, "Device ")) {
            const std::string_view name = textAfterMarker(text, "\"").value_or("");
            const int number = *numberAfter(text, "Device ");
            if (isOpen() && machine().findNode(gpuId(number)))
                close();
            Node& node = gpu(number, GpuVendor::Nvidia, line);
            node.model = name.substr(0, name.find('"'));
            m_gpu = node.id;
        } else if (text.starts_with("Detected ") && contains(text, "CUDA Capable")) {
            m_detected = numberAfter(text, "Detected");
        } else if (!text.starts_with("CUDA Device Query")) {
            if (!isOpen() || line > m_lastLine + 4 || !takeDetail(line, text))
                return 0;
        }
        reading(line);
        m_lastLine = line;
        return 1;
    }

    bool takeDetail(std::size_t line, std::string_view text)
    {
        if (const auto access = parsePeerAccessLine(text)) {
            gpu(access->from, GpuVendor::Nvidia, line);
            gpu(access->to, GpuVendor::Nvidia, line);
            statePeerAccess(gpuId(access->from), gpuId(access->to), access->allowed, line);
            return true;
        }
        if (text.starts_with("Result =")) {
            if (contains(text, "FAIL"))
                note(NoticeKind::Incomplete, "deviceQuery failed, so CUDA cannot use the GPUs", line);
            return true;
        }
        Node* node = machine().findNode(m_gpu);
        const std::string_view value = textAfterMarker(text, ":").value_or("");
        if (node && text.starts_with("Device PCI Domain ID") && !document().endsWithin(line)) {
            // In decimal, unlike everywhere else.
            const std::vector<std::string_view> parts = split(value, '/');
            if (parts.size() == 3 && parseInt(parts[0]) && parseInt(parts[1]) && parseInt(parts[2]))
                node->pci = parsePciAddress(fmt::format("{:04x}:{:02x}:{:02x}.0", *parseInt(parts[0]),
                                                        *parseInt(parts[1]), *parseInt(parts[2])));
        } else if (node && text.starts_with("Total amount of global memory") && contains(value, "MBytes")) {
            if (const auto size = numberAfter(value, ""))
                node->facts.set(fact::memoryBytes, std::int64_t{*size} << 20U, document().sourceAt(line));
        }
        return node
            && (contains(text, "Multiprocessors")
                || startsWithAny(text,
                                 {"CUDA Driver Version",
                                  "CUDA Capability",
                                  "Total ",
                                  "GPU Max Clock",
                                  "GPU Clock",
                                  "Memory ",
                                  "L2 Cache",
                                  "Max",
                                  "Warp size",
                                  "Texture alignment",
                                  "Concurrent ",
                                  "Run time limit",
                                  "Integrated GPU",
                                  "Support",
                                  "Alignment requirement",
                                  "Device has ECC",
                                  "Device supports",
                                  "Device PCI",
                                  "CUDA Device Driver Mode",
                                  "Compute Mode:",
                                  "< ",
                                  "deviceQuery, CUDA Driver",
                                  "Device0 ="}));
    }

    void complete() override
    {
        if (isOpen())
            reading(0).everyGpu = m_detected == static_cast<int>(machine().nodes().size());
        m_gpu = {};
        m_detected.reset();
    }

    NodeId m_gpu;
    std::optional<int> m_detected;
    std::size_t m_lastLine = 0;
};

} // namespace

std::vector<ReaderOutput> readDeviceQuery(Document& document)
{
    return DeviceQueryScanner(document).scan({"CUDA Device Query", "CUDA Capability Major"});
}

} // namespace lanemap
