// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/output.h"

namespace lanemap::cli {
namespace {

class ShowCommand final : public Command {
public:
    Help help() const override
    {
        return {"show", "Print the topology, with no traffic",
                "lanemap show\n"
                "lanemap show example:dgx-1 --matrix\n"
                "lanemap show lstopo.xml --format json"};
    }

    void declare(Arguments& arguments) override
    {
        m_machine.declareSources(arguments);
        arguments.flag("--matrix", m_matrix, "As nvidia-smi topo -m prints it");
        m_output.declareFormat(arguments, {"text", "json"});
        m_output.declareSaving(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        m_output.spare(m_machine.sources());
        m_output.emit(m_machine.open()->snapshot(), m_matrix ? matrixText : treeText);
        return 0;
    }

private:
    MachineFlags m_machine;
    OutputFlags m_output;
    bool m_matrix = false;
};

} // namespace

std::unique_ptr<Command> makeShowCommand()
{
    return std::make_unique<ShowCommand>();
}

} // namespace lanemap::cli
