// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/logs/report_sections.h"

#include "model/text.h"

#include <optional>
#include <utility>

namespace lanemap {
namespace {

bool isSectionRule(std::string_view line)
{
    constexpr std::size_t length = 44;
    return line.size() == length && line.find_first_not_of('_') == std::string_view::npos;
}

/// For a line such as "/usr/bin/nvidia-smi --query"; nothing for one that is no command.
std::optional<SectionUse> useOfCommand(std::string_view line)
{
    const std::string_view path = line.substr(0, line.find(' '));
    if (!path.starts_with('/') || !contains(path, "bin/") || path.ends_with(':'))
        return std::nullopt;
    const std::string_view program = path.substr(path.rfind('/') + 1);
    if (program == "systemctl" && line.ends_with("status nvidia-fabricmanager.service"))
        return SectionUse::Log;
    // A tree without -v names no device. The last two tell of enclosures and of confidential computing.
    if (line.ends_with("lspci -t") || line.ends_with(" --unit") || contains(line, " conf-compute"))
        return SectionUse::Skip;
    const bool read = program == "lspci" || program == "nvidia-smi" || program == "ibstat" || program == "ibv_devinfo"
        || program == "numactl";
    return read ? SectionUse::Output : SectionUse::Skip;
}

SectionUse useOfSection(std::string_view heading)
{
    if (heading.starts_with("Scanning kernel log files") || heading == "dmesg:"
        || (heading.starts_with("*** ") && heading.ends_with("/fabricmanager.log")))
        return SectionUse::Log;
    if (heading.starts_with("*** /proc/driver/nvidia/") && heading.ends_with("/information"))
        return SectionUse::Output;
    return useOfCommand(heading).value_or(SectionUse::Skip);
}

} // namespace

ReportSections::Place ReportSections::take(std::string_view line)
{
    const bool afterBlank = std::exchange(m_afterBlank, line.empty());
    if (line.starts_with(bugReportStart)) {
        m_use = SectionUse::Head;
        m_headingDue = false;
        return {m_use, Mark::Start};
    }
    if (m_use == SectionUse::Outside || line.empty())
        return {m_use};
    if (line.starts_with("End of NVIDIA bug report log file.")) {
        m_use = SectionUse::Outside;
        return {SectionUse::Skip, Mark::End};
    }
    if (isSectionRule(line)) {
        m_headingDue = true;
        return {SectionUse::Skip};
    }
    // One section can hold several commands.
    const auto command = afterBlank && m_use != SectionUse::Log ? useOfCommand(line) : std::nullopt;
    if (const bool first = std::exchange(m_headingDue, false); first || command) {
        m_use = first ? useOfSection(line) : *command;
        return {m_use, Mark::Heading};
    }
    if (m_use == SectionUse::Output && (line.starts_with("Running InfiniBand") || line.starts_with("Skipping ")))
        m_use = SectionUse::Skip;
    return {line.starts_with("*** ls: ") ? SectionUse::Skip : m_use};
}

} // namespace lanemap
