#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Watches PyTorch jobs of known rates, on a machine with one idle NVIDIA GPU. Exits 1 if a target is missed."""

import argparse
import bisect
import contextlib
import ctypes
import json
import multiprocessing
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

COPY_BYTES = 256 * 2**20  # about 5 ms on PCIe Gen5 x16
BURST_PERIOD = 0.05
DEFAULT_INTERVAL = 1.0
PAIRS = 5
PAIR_SECONDS = 5
COPIES = {"steady to the GPU": True, "steady from the GPU": False, "bursts to the GPU": True}


def work(orders: Connection) -> None:
    """Repeats one step until the next order, which it answers with the times at which the steps ended."""
    import torch  # type: ignore[import-not-found,unused-ignore]

    host = torch.empty(COPY_BYTES, dtype=torch.uint8, pin_memory=True)
    device = torch.empty(COPY_BYTES, dtype=torch.uint8, device="cuda")
    matrix = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda")
    kind = orders.recv()
    while True:
        ends = [time.monotonic()]
        while not orders.poll():
            if kind == "matrix products":
                torch.mm(matrix, matrix)
            elif kind in COPIES:
                (device if COPIES[kind] else host).copy_(host if COPIES[kind] else device, non_blocking=True)
            torch.cuda.synchronize()
            if kind in ("bursts to the GPU", "idle"):
                time.sleep(-time.monotonic() % BURST_PERIOD)
            ends.append(time.monotonic())
        kind = orders.recv()
        orders.send(ends)


class Job:
    """A process that holds the GPU from start to end."""

    def __init__(self) -> None:
        self.orders, far_end = multiprocessing.Pipe()
        multiprocessing.Process(target=work, args=(far_end,), daemon=True).start()
        self.orders.send("idle")
        self.ends: list[float] = []

    @contextlib.contextmanager
    def doing(self, kind: str) -> Iterator[None]:
        self.orders.send(kind)
        self.orders.recv()
        time.sleep(0.3)
        yield
        time.sleep(0.1)
        self.orders.send("idle")
        self.ends = self.orders.recv()

    def steps_per_second(self, start: float, end: float) -> float:
        """In what it did last."""
        first, last = bisect.bisect(self.ends, start), bisect.bisect(self.ends, end) - 1
        return (last - first) / (self.ends[last] - self.ends[first])


class Nvml:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libnvidia-ml.so.1")
        self.gpu = ctypes.c_void_p()
        self.call("nvmlInit_v2")
        self.call("nvmlDeviceGetHandleByIndex_v2", 0, ctypes.byref(self.gpu))

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.library, name)(*arguments):
            sys.exit(f"{name} failed with status {status}")

    def pcie_throughput(self, inward: bool) -> float:
        """In bytes a second, by the call that nvtop uses."""
        kibibytes = ctypes.c_uint()
        self.call("nvmlDeviceGetPcieThroughput", self.gpu, int(inward), ctypes.byref(kibibytes))
        return kibibytes.value * 1024

    def heat(self) -> str:
        """A job that heats the GPU until it is throttled earns its warning."""
        celsius, reasons = ctypes.c_uint(), ctypes.c_ulonglong()
        self.call("nvmlDeviceGetTemperature", self.gpu, 0, ctypes.byref(celsius))
        self.call("nvmlDeviceGetCurrentClocksThrottleReasons", self.gpu, ctypes.byref(reasons))
        return f"now {celsius.value} °C, with throttle reasons {reasons.value:#x}"

    def contexts_and_memory(self) -> tuple[int, int]:
        count, memory = ctypes.c_uint(64), (ctypes.c_ulonglong * 3)()
        records = ctypes.create_string_buffer(4096)
        self.call("nvmlDeviceGetComputeRunningProcesses_v3", self.gpu, ctypes.byref(count), records)
        self.call("nvmlDeviceGetMemoryInfo", self.gpu, memory)
        return count.value, memory[2]


def family_of(pid: int) -> list[int]:
    """The process and its children."""
    return [pid, *map(int, subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=True).stdout.split())]


def cpu_seconds(pids: list[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(field[11]) + int(field[12]) for field in fields) / os.sysconf("SC_CLK_TCK")


@dataclass
class Watched:
    """From a watch's first frame to its last."""

    start: float
    end: float
    frames: list[dict[str, Any]]
    core_share: float
    gpu_use: tuple[int, int]
    loaded_cuda: bool

    def rates(self, inward: bool) -> list[float]:
        """Of the GPU's PCIe link in each frame, in bytes a second."""
        return [
            entry["gb_per_s"] * 1e9
            for frame in self.frames
            for entry in frame["traffic"]
            if entry["link"].startswith("pcie:") and entry["to" if inward else "from"] == "gpu0"
        ]


class Benchmark:
    def __init__(self, lanemap: str, seconds: float) -> None:
        self.lanemap = lanemap
        self.seconds = seconds
        self.missed = 0
        self.watches = 0
        self.alarms: list[str] = []

    def judge(self, holds: bool, claim: str) -> None:
        print("ok  " if holds else "MISS", claim, flush=True)
        self.missed += not holds

    def watch(self, nvml: Nvml, interval: float, seconds: float) -> Watched:
        command = [self.lanemap, "watch", "--format", "json", "--interval", f"{interval}s"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert process.stdout
            process.stdout.readline()
            start, family = time.monotonic(), family_of(process.pid)
            cpu_before = cpu_seconds(family)
            frames = [json.loads(process.stdout.readline()) for _ in range(round(seconds / interval))]
            end = time.monotonic()
            share = (cpu_seconds(family) - cpu_before) / (end - start)
            use = nvml.contexts_and_memory()
            loaded_cuda = any("nvidia-uvm" in Path(f"/proc/{pid}/maps").read_text() for pid in family)
            process.send_signal(signal.SIGINT)
            verdict = process.communicate()[1].strip()
        self.watches += 1
        if process.returncode != 0:
            self.alarms.append(f"{verdict} ({nvml.heat()})")
        return Watched(start, end, frames, share, use, loaded_cuda)

    def leave_the_gpu_alone(self, nvml: Nvml) -> None:
        before = nvml.contexts_and_memory()
        watched = self.watch(nvml, DEFAULT_INTERVAL, 2)
        claim = f"contexts and bytes of GPU memory: {before} before a watch, {watched.gpu_use} during it"
        self.judge(watched.gpu_use == before and not watched.loaded_cuda, claim)

    def read_the_rate(self, nvml: Nvml, job: Job, kind: str, interval: float) -> None:
        with job.doing(kind):
            watched = self.watch(nvml, interval, self.seconds)
        own = job.steps_per_second(watched.start, watched.end) * COPY_BYTES
        ratios = [rate / own for rate in watched.rates(COPIES[kind])]
        mean = statistics.mean(ratios)
        self.judge(
            0.97 <= mean <= 1.12 and len(ratios) == len(watched.frames),
            f"{kind}, {own / 1e9:.2f} GB/s, every {interval} s: the mean is {mean:.3f} of it, "
            f"{len(ratios)} of {len(watched.frames)} frames read {min(ratios):.2f} to {max(ratios):.2f}",
        )
        cost = f"    watching takes {watched.core_share:.2%} of a core"
        if interval == DEFAULT_INTERVAL:
            self.judge(watched.core_share < 0.03, cost)
        else:
            print("    ", cost)

    def glimpse_the_rate(self, nvml: Nvml, job: Job, kind: str) -> None:
        with job.doing(kind):
            start, rates = time.monotonic(), []
            while time.monotonic() < start + self.seconds:
                rates.append(nvml.pcie_throughput(COPIES[kind]))
                time.sleep(0.1)
            end = time.monotonic()
        own = job.steps_per_second(start, end) * COPY_BYTES
        print(
            f"     {kind}, by nvmlDeviceGetPcieThroughput: the mean is {statistics.mean(rates) / own:.3f} of it, "
            f"{len(rates)} calls read {min(rates) / own:.2f} to {max(rates) / own:.2f}"
        )

    def spare_the_job(self, nvml: Nvml, job: Job, kind: str) -> None:
        ratios = []
        for pair in range(PAIRS):
            spans: dict[bool, tuple[float, float]] = {}
            with job.doing(kind):
                # They take turns to go first, since a GPU slows as it warms up.
                for watching in (pair % 2 == 0, pair % 2 == 1):
                    if watching:
                        watched = self.watch(nvml, DEFAULT_INTERVAL, PAIR_SECONDS)
                        spans[watching] = watched.start, watched.end
                    else:
                        start = time.monotonic()
                        time.sleep(PAIR_SECONDS)
                        spans[watching] = start, time.monotonic()
            ratios.append(job.steps_per_second(*spans[True]) / job.steps_per_second(*spans[False]))
        median = statistics.median(ratios)
        claim = f"{kind}: the job keeps {median:.2%} of its rate ({min(ratios):.2%} to {max(ratios):.2%})"
        self.judge(median >= 0.99, claim)

    def point_to_watch(self, job: Job) -> None:
        with job.doing("matrix products"):
            report = subprocess.run([self.lanemap, "check"], capture_output=True, text=True, check=False).stdout
        self.judge("lanemap watch" in report, "a check of the busy GPU points to lanemap watch")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanemap", default=str(Path(__file__).resolve().parent.parent.parent / "build/bin/lanemap"))
    parser.add_argument("--seconds", type=float, default=8, help="for each mean")
    parser.add_argument("--intervals", type=float, nargs="+", default=[DEFAULT_INTERVAL, 0.2, 0.05], help="in seconds")
    arguments = parser.parse_args()

    multiprocessing.set_start_method("spawn")
    benchmark, nvml = Benchmark(arguments.lanemap, arguments.seconds), Nvml()
    benchmark.leave_the_gpu_alone(nvml)
    job = Job()
    for kind in COPIES:
        for interval in arguments.intervals:
            benchmark.read_the_rate(nvml, job, kind, interval)
        benchmark.glimpse_the_rate(nvml, job, kind)
    for kind in ("steady to the GPU", "matrix products"):
        benchmark.spare_the_job(nvml, job, kind)
    benchmark.point_to_watch(job)
    summary = f"{len(benchmark.alarms)} of {benchmark.watches} watches were not ok"
    benchmark.judge(not benchmark.alarms, "\n         ".join([summary, *benchmark.alarms]))
    return 1 if benchmark.missed else 0


if __name__ == "__main__":
    sys.exit(main())
