// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_fields.h"
#include "model/watch_summary.h"

// The JSON fields of samples and of their sum, as json_fields.h describes.
namespace lanemap {

void listFields(RecordOf<DeviceTraffic> auto& traffic, auto& field)
{
    field.required("device", traffic.device);
    field.required("channel", traffic.channel);
    field.optional("port", traffic.port);
    field.optional("peer", traffic.peer);
    field.optional("sent", traffic.sent);
    field.optional("received", traffic.received);
    field.optional("sampled", traffic.sampled);
}

void listFields(RecordOf<GpuProcess> auto& process, auto& field)
{
    field.required("gpu", process.gpu);
    field.required("pid", process.pid);
    field.optional("name", process.name);
    field.optional("memory_bytes", process.memory);
}

void listFields(RecordOf<TrafficSample> auto& sample, auto& field)
{
    field.required("end_s", sample.end);
    field.required("length_s", sample.length);
    field.required("traffic", sample.traffic);
    field.optional("modes", sample.modes);
    field.optional("error_growth", sample.errorGrowth);
    field.optional("processes", sample.processes);
    field.optional("lost", sample.lost);
    field.optional("silent", sample.silent);
}

void listFields(RecordOf<WatchedTraffic> auto& watched, auto& field)
{
    field.required("link", watched.mean.link);
    field.required("kind", watched.mean.kind);
    field.required("from", watched.mean.from);
    field.required("to", watched.mean.to);
    field.required("device", watched.mean.device);
    field.optional("port", watched.mean.port);
    field.required("gb_per_s", watched.mean.rate);
    field.optional("certain_gb_per_s", watched.mean.certain);
    field.optional("capacity_gb_per_s", watched.mean.capacity);
    field.required("origin", watched.mean.origin);
    field.optional("inferred", watched.mean.inferred);
    field.optional("sampled", watched.mean.sampled);
    field.always("counted_s", watched.counted);
    field.always("peak_gb_per_s", watched.peak);
    field.optional("proven_gb_per_s", watched.proven);
    field.optional("full_alone_s", watched.fullAlone);
    field.optional("idle_alone_s", watched.idleAlone);
}

void listFields(RecordOf<WatchedErrors> auto& errors, auto& field)
{
    field.always("total", errors.total);
    field.always("worst_minute", errors.worstMinute);
}

void listFields(RecordOf<WatchSummary> auto& summary, auto& field)
{
    field.required("seconds", summary.length);
    field.always("traffic", summary.traffic);
    field.optional("links_under_load", summary.modesUnderLoad);
    field.optional("errors", summary.errors);
    field.optional("lost_at_s", summary.lost);
    field.optional("silent_s", summary.silent);
    field.optional("pcie_beside_idle_nvlink_s", summary.pcieBesideIdleNvLink);
}

} // namespace lanemap
