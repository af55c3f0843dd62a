// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/machine_flags.h"
#include "cli/output.h"
#include "report/anonymize.h"

namespace lanemap::cli {
namespace {

class ExportCommand final : public Command {
public:
    Help help() const override
    {
        return {"export", "Write the diagram, a plot, a table or a report to a file; moves no data",
                "lanemap export -o machine.svg\n"
                "lanemap export example:half-bandwidth --plot h2d -o h2d.svg\n"
                "lanemap export gpu7.json --anonymize -o ticket.html"};
    }

    void declare(Arguments& arguments) override
    {
        m_machine.declareSources(arguments);
        arguments.option("-o,--output", "FILE", m_file,
                         "By extension: svg, png, pdf, html, json, csv, dot, prom or txt");
        arguments.option("--plot", "NAME", m_view.plot,
                         "A plot instead of the diagram, as in h2d, p2p, paths, fabric or network");
        arguments.option("--route", "FROM,TO", m_view.route, "Light this route, with its result, as in numa0,gpu2");
        arguments.flag("--dark", m_view.dark, "On a dark background");
        arguments.flag("--anonymize", m_anonymize, "Leave out host names, serial numbers, UUIDs and GUIDs");
        m_machine.declarePolicy(arguments);
        m_machine.declareRemote(arguments);
    }

    int run() override
    {
        if (m_file.empty())
            throw Error("say where to write, as in -o machine.svg");
        requireWritable(m_file);
        refuseToReplace(m_machine.sources(), m_file, extensionOf(m_file) == "json");
        Snapshot snapshot = m_machine.openWithResults(m_machine.sources())->snapshot();
        if (m_anonymize)
            anonymize(snapshot);
        exportSnapshot(snapshot, m_file, m_view);
        return 0;
    }

private:
    MachineFlags m_machine;
    std::string m_file;
    View m_view;
    bool m_anonymize = false;
};

} // namespace

std::unique_ptr<Command> makeExportCommand()
{
    return std::make_unique<ExportCommand>();
}

} // namespace lanemap::cli
