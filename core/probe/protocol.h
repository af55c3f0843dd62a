// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// The conversation with a probe: one JSON object a line, on its standard streams.
//
//   probe:  {"lanemap_probe": 1, "version": "0.1.0"}
//   parent: {"id": 1, "do": "discover", "nvml": true, "rocm_smi": true, "verbs": true, "xgmi_errors": false}
//           with "start_gpus": true, CUDA starts meanwhile, though with no context on any GPU
//   probe:  {"id": 1, "snapshot": {...}}
//   parent: {"id": 2, "do": "begin", "snapshot": {...}, "force": false}
//   probe:  {"id": 2, "waiting": "..."}, twice a second until it has its turn
//   probe:  {"id": 2}, or {"id": 2, "stuck": {...}} if an earlier probe never ended
//   parent: {"id": 3, "do": "prepare" or "run", "tests": [...]}
//   probe:  {"id": 3, "results": [...]}
//   parent: {"id": 4, "do": "rdma", "text": "..."}, for one end of a test between two machines
//   probe:  {"id": 4, "text": "..."}
//   parent: {"id": 5, "do": "release"}
// network_probe.h has the request for a fabric.
//
// A watch needs no turn. The probe keeps the time, and a parent that asks late gets one longer interval.
//
//   parent: {"id": 6, "do": "watch", "snapshot": {...}, "interval": 1.0}
//   parent: {"id": 7, "do": "sample"}
//   probe:  {"id": 7, "sample": {...}}, once the interval has ended
//
// Each request also has a "timeout": the seconds that the parent will wait.
// Any answer may be {"id": 3, "error": "..."}. {"id": 3, "do": "cancel"} hastens the answer to that request.
// The probe ends when its input does.
namespace lanemap {

/// Fields and requests may be added under one number. It changes only when an old one changes its meaning.
inline constexpr int probeProtocolVersion = 1;
inline constexpr const char* probeGreetingKey = "lanemap_probe";

} // namespace lanemap
