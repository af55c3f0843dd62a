// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/rules.h"
#include "model/gpu_facts.h"

namespace lanemap::rules {

void gpuHealth(Inquiry& inquiry)
{
    for (const Node* gpu : inquiry.gpus) {
        if (gpu->facts.holds(fact::remapFailed)) {
            inquiry.report(Rule::RowRemap, Severity::Fault,
                           inquiry.name(gpu->id) + " could not replace a bad row of its memory.", {gpu->id});
        }
    }
}

} // namespace lanemap::rules
