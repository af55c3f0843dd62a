// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/output.h"

namespace lanemap::cli {
namespace {

class CheckCommand final : public Command {
public:
    Help help() const override
    {
        return {"check", "Discover, measure and judge a machine: the main job",
                "lanemap check\n"
                "lanemap check example:half-bandwidth\n"
                "lanemap check forum-post.txt\n"
                "sudo lspci -vvv | lanemap check local -\n"
                "lanemap check ssh://gpu7 --full --expect gpus=8,hcas=10 -o gpu7.json"};
    }

    void declare(Arguments& arguments) override
    {
        m_machine.declareSources(arguments);
        arguments.flag("--passive", m_passive, "Move no data at all");
        arguments.flag("--full", m_full, "Every pattern, also through the network and between root complexes");
        arguments.option(
            "--soak", "TIME", [this](const std::string& text) { m_soak = parseDuration(text); },
            "Then keep the links busy for this long, as in 5m, and watch their error counters");
        arguments.flag("--strict", m_strict,
                       "For acceptance: as --full, but rates must reach 90% and every link be proven");
        arguments.exclusive("--passive", "--strict");
        arguments.exclusive("--passive", "--full");
        arguments.exclusive("--passive", "--soak");
        m_output.declareFormat(arguments, {"text", "json", "line", "prometheus"});
        m_output.declareSaving(arguments);
        m_machine.declarePolicy(arguments);
        m_machine.declareMeasuring(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        m_output.spare(m_machine.sources());
        if (!m_passive)
            m_machine.expectTests();
        if (m_strict)
            m_machine.demandProof();
        const auto workbench = m_machine.open();
        if (const auto reason = workbench->whyNotMeasurable(); reason && m_soak)
            throw Error("--soak: " + *reason);
        const std::stop_token stop = m_machine.stop();
        measureWithProgress(
            [&](const WorkObserver& observer) {
                workbench->check(m_passive                ? CheckDepth::Passive
                                     : m_full || m_strict ? CheckDepth::Full
                                                          : CheckDepth::Quick,
                                 observer, stop);
                if (m_soak && !stop.stop_requested())
                    workbench->soak(*m_soak, observer, stop);
            },
            *workbench);
        m_output.emit(workbench->snapshot(), checkText);
        return static_cast<int>(workbench->snapshot().verdict);
    }

private:
    MachineFlags m_machine;
    OutputFlags m_output;
    bool m_passive = false;
    bool m_full = false;
    bool m_strict = false;
    std::optional<Seconds> m_soak;
};

} // namespace

std::unique_ptr<Command> makeCheckCommand()
{
    return std::make_unique<CheckCommand>();
}

} // namespace lanemap::cli
