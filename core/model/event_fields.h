// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/event.h"
#include "model/json_fields.h"

namespace lanemap {

void listFields(RecordOf<Event> auto& event, auto& field)
{
    field.required("message", event.message);
    field.optional("code", event.code);
    field.always("text", event.text);
    field.optional("detail", event.detail);
    field.optional("pci", event.pci);
    field.optional("device", event.device);
    field.optional("device_kind", event.deviceKind);
    field.optional("port", event.port);
    field.optional("mode", event.mode);
    field.optional("capable", event.capable);
    field.always("repeats", event.repeats);
    field.optional("source", event.source);
    field.optional("last", event.last);
    field.optional("earlier_boot", event.earlierBoot);
}

} // namespace lanemap
