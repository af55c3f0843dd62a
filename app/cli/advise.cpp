// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/terminal.h"
#include "report/advice_report.h"

namespace lanemap::cli {
namespace {

class AdviseCommand final : public Command {
public:
    Help help() const override
    {
        return {"advise", "Choose GPUs, CPUs and HCAs for a job, with settings ready to paste",
                "lanemap advise\n"
                "lanemap advise example:dgx-1 --gpus 4\n"
                "eval \"$(lanemap advise --gpus 2 --format env)\"\n"
                "lanemap advise ssh://gpu7 --format gres"};
    }

    void declare(Arguments& arguments) override
    {
        m_machine.declareSources(arguments);
        arguments.number("-n,--gpus", 1, 1024, m_gpus, "Choose the best N GPUs, instead of all");
        arguments.choice("--format", {"text", "json", "env", "gres"}, m_format,
                         "What to print: env is for a shell's eval, gres for Slurm's gres.conf");
        m_machine.declarePolicy(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        const auto workbench = m_machine.openWithResults(m_machine.sources());
        const Snapshot& snapshot = describedMachineOf(workbench->snapshot());
        const Machine& machine = snapshot.machine;
        const Advice advice = advise(snapshot, m_gpus);
        // A job that was given no settings would take every GPU, the unusable ones too.
        if (advice.job.gpus.empty() && m_format == "env")
            throw Error("there is no GPU that a job could use");
        print(m_format == "json"       ? adviceJson(machine, advice)
                  : m_format == "env"  ? adviceExports(advice)
                  : m_format == "gres" ? adviceGresConf(advice)
                                       : adviceText(machine, advice, terminalStyle()));
        return 0;
    }

private:
    MachineFlags m_machine;
    std::optional<int> m_gpus;
    std::string m_format;
};

} // namespace

std::unique_ptr<Command> makeAdviseCommand()
{
    return std::make_unique<AdviseCommand>();
}

} // namespace lanemap::cli
