// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/terminal.h"

namespace lanemap::cli {
namespace {

class PathCommand final : public Command {
public:
    Help help() const override
    {
        return {"path", "Print the route between two devices, hop by hop, with its expected rate",
                "lanemap path gpu0 gpu5\n"
                "lanemap path numa0 gpu2 example:half-bandwidth\n"
                "lanemap path gpu0 mlx5_3 lstopo.xml"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.operand("FROM", m_from, "A GPU, NUMA node or HCA, by id or PCI address");
        arguments.operand("TO", m_to, "Likewise");
        m_machine.declareSources(arguments);
        arguments.choice("--engine", {"copy", "kernel"}, m_engine, "What moves the data on a GPU");
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        const auto workbench = m_machine.open();
        const Snapshot& snapshot = describedMachineOf(workbench->snapshot());
        const Machine& machine = snapshot.machine;
        TestCase test = testBetween(machine, resolveNode(machine, m_from).id, resolveNode(machine, m_to).id);
        if (test.engine == CopyEngine::Copy)
            test.engine = parseEnum<CopyEngine>(m_engine).value_or(test.engine);
        print(pathText(snapshot, test, terminalStyle()));
        return 0;
    }

private:
    MachineFlags m_machine;
    std::string m_from;
    std::string m_to;
    std::string m_engine;
};

} // namespace

std::unique_ptr<Command> makePathCommand()
{
    return std::make_unique<PathCommand>();
}

} // namespace lanemap::cli
