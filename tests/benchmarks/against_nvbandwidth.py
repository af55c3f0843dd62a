#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Sets Lanemap beside nvbandwidth on a machine with one idle NVIDIA GPU. Exits 1 if a target is missed."""

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STEADY_RUNS = 20
BUSY_RUNS = 10
BUSY_PROCESSES = 12
HOST_COPIES = ["-t", "host_to_device_memcpy_ce", "device_to_host_memcpy_ce"]
COPY_MEMORY = """
source, destination = bytearray(b"x" * 2**28), bytearray(2**28)
while True:
    destination[:] = source
"""
BARE_START = """
import ctypes, os
cuda = ctypes.CDLL("libcuda.so.1")
os._exit(cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0))
"""


@dataclass(frozen=True)
class Cell:
    """What tells Lanemap's results apart on one GPU."""

    test: str
    engine: str
    duplex: bool = False
    load: str = "alone"


@dataclass(frozen=True)
class Run:
    seconds: float
    status: int
    output: str


def cells_by_case() -> dict[str, Cell]:
    cells = {"device_local_copy": Cell("local", "copy"), "host_device_latency_sm": Cell("latency", "kernel")}
    patterns = [
        ("host_to_device", "h2d", "alone"),
        ("device_to_host", "d2h", "alone"),
        ("host_to_all", "h2d", "together"),
        ("all_to_host", "d2h", "together"),
    ]
    for suffix, engine in (("ce", "copy"), ("sm", "kernel")):
        for prefix, test, load in patterns:
            cells[f"{prefix}_memcpy_{suffix}"] = Cell(test, engine, False, load)
            cells[f"{prefix}_bidirectional_memcpy_{suffix}"] = Cell(test, engine, True, load)
    return cells


def like_for_like(cell: Cell) -> list[str]:
    """The flags with which nvbandwidth makes the same traffic, where its defaults do not: see docs/measuring.md."""
    if cell.duplex and cell.engine == "kernel":
        return ["--loopCount", "1"]
    return ["-b", "64"] if cell.duplex and cell.test == "h2d" else []


def timed(command: list[str], *, must_succeed: bool = True) -> Run:
    start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    seconds = time.perf_counter() - start
    if must_succeed and process.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {process.returncode}:\n{process.stdout}{process.stderr}")
    return Run(seconds, process.returncode, process.stdout)


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def lanemap_figures(run: Run) -> dict[Cell, float]:
    """The fastest of each pattern, since nvbandwidth uses only the nearest memory."""
    figures: dict[Cell, float] = {}
    for result in json.loads(run.output)["measurements"]:
        if result["status"] == "ok" and result.get("pinned", True) and result["test"] != "memory":
            cell = Cell(result["test"], result["engine"], result.get("duplex", False), result.get("load", "alone"))
            best = min if cell.test == "latency" else max
            figure = result["latency_ns" if cell.test == "latency" else "gb_per_s"]
            figures[cell] = best(figure, figures.get(cell, figure))
    return figures


def nvbandwidth_figures(run: Run) -> dict[str, float]:
    cases = json.loads(run.output)["nvbandwidth"]["testcases"]
    return {case["name"]: case["sum"] for case in cases if case["status"] == "Passed"}


def least_host_share(snapshot: dict[str, Any]) -> float:
    copies = [result for result in snapshot["measurements"] if result["test"] in ("h2d", "d2h")]
    return float(min(result["gb_per_s"] / result["expected_gb_per_s"] for result in copies))


def calls_all_normal(snapshot: dict[str, Any]) -> bool:
    return bool(snapshot["verdict"] == "ok" and all(finding["rule"] != "host-busy" for finding in snapshot["findings"]))


def nominal_link_rate(snapshot: dict[str, Any]) -> float:
    link = next(link for link in snapshot["links"] if link["kind"] == "pcie" and link["b"] == "gpu0")
    return float(2 ** link["generation"] * link["width"] * 128 / 130 / 8)


def variation(values: list[float]) -> str:
    median = statistics.median(values)
    return f"deviation {statistics.stdev(values) / median:.2%}, range {(max(values) - min(values)) / median:.2%}"


class Benchmark:
    def __init__(self, lanemap: str, nvbandwidth: str) -> None:
        self.lanemap = lanemap
        self.nvbandwidth = nvbandwidth
        self.missed = 0

    def judge(self, holds: bool, claim: str) -> None:
        print("ok  " if holds else "MISS", claim, flush=True)
        self.missed += not holds

    def check(self, *flags: str) -> Run:
        return timed([self.lanemap, "check", "--format", "json", *flags], must_succeed=False)

    def compare_every_case(self, rounds: int) -> None:
        ours: list[Run] = []
        theirs: list[Run] = []
        for _ in range(rounds):
            ours.append(self.check("--full"))
            theirs.append(timed([self.nvbandwidth, "--json"]))
            ours.append(self.check("--full"))
        nominal = nominal_link_rate(json.loads(ours[0].output))
        our_figures = [lanemap_figures(run) for run in ours]
        their_figures = [nvbandwidth_figures(run) for run in theirs]
        for case, cell in cells_by_case().items():
            if any(cell not in figures for figures in our_figures):
                self.judge(False, f"{case}: no figure")
                continue
            figure = statistics.median(figures[cell] for figures in our_figures)
            reference = statistics.median(figures[case] for figures in their_figures)
            name = case
            if flags := like_for_like(cell):
                print(f"     {case}: {figure:.2f} is {figure / reference:.3f} of {reference:.2f}, with its defaults")
                figure, reference = self.take_turns(case, cell, flags)
                name += f" with {' '.join(flags)}"
            ratio = figure / reference
            if cell.test == "local":
                holds, target = 0.99 <= ratio <= 1.03, "0.99 to 1.03"
            elif cell.duplex:
                holds, target = ratio >= 0.99, "0.99 or more"
            elif cell.test == "latency":
                holds, target = abs(ratio - 1) <= 0.05, "0.95 to 1.05"
            else:
                holds, target = ratio >= 0.99 and figure < nominal, f"0.99 or more, and under {nominal:.1f} GB/s"
            self.judge(holds, f"{name}: {figure:.2f} against {reference:.2f} is {ratio:.3f} ({target})")
        self.judge_time("check --full", ours, "the whole of nvbandwidth", theirs, 0.04)
        self.judge_alarms("full checks", ours)

    def take_turns(self, case: str, cell: Cell, flags: list[str]) -> tuple[float, float]:
        """Lanemap's median and nvbandwidth's, for one case."""
        ours: list[float] = []
        theirs: list[float] = []
        command = [self.lanemap, "test", "--test", cell.test, "--engine", cell.engine, "--duplex", "--load", cell.load]
        for _ in range(3):
            ours.append(lanemap_figures(timed([*command, "--format", "json"], must_succeed=False))[cell])
            theirs.append(nvbandwidth_figures(timed([self.nvbandwidth, "--json", *flags, "-t", case]))[case])
        return statistics.median(ours), statistics.median(theirs)

    def judge_alarms(self, name: str, runs: list[Run]) -> None:
        alarms = [json.loads(run.output)["headline"] for run in runs if run.status != 0]
        self.judge(not alarms, f"{len(alarms)} of {len(runs)} {name} raise an alarm {' '.join(alarms[:2])}")

    def judge_time(self, name: str, ours: list[Run], other: str, theirs: list[Run], share: float | None) -> None:
        ratio = median_seconds(ours) / median_seconds(theirs)
        claim = f"{name} takes {median_seconds(ours):.3f} s, {ratio:.3f} of {other} ({median_seconds(theirs):.3f} s)"
        if share is None:
            print("    ", claim)
        else:
            self.judge(ratio <= share, f"{claim}; at most {share}")

    def repeat_the_check(self) -> None:
        ours: list[Run] = []
        theirs: list[Run] = []
        hasty: list[Run] = []
        bare: list[Run] = []
        for index in range(STEADY_RUNS):
            ours.append(self.check())
            interpreter = timed([sys.executable, "-ISc", "import ctypes, os; os._exit(0)"])
            bare.append(Run(timed([sys.executable, "-ISc", BARE_START]).seconds - interpreter.seconds, 0, ""))
            if index % 4 == 0:
                theirs.append(timed([self.nvbandwidth, "--json", *HOST_COPIES]))
                hasty.append(timed([self.nvbandwidth, "-b", "64", "-i", "1", "-s", *HOST_COPIES]))
        self.judge_time("check", ours, "nvbandwidth's two host copies", theirs, 0.3)
        self.judge_time("check", ours, "the same with -b 64 -i 1 -s", hasty, None)
        self.judge_time("check", ours, "starting and ending CUDA", bare, 1.15)
        self.judge_alarms("checks", ours)

        for case in [*HOST_COPIES[1:], "device_local_copy"]:
            cell = cells_by_case()[case]
            rates = [lanemap_figures(run)[cell] for run in ours]
            median = statistics.median(rates)
            self.judge(
                (max(rates) - min(rates)) / median < 0.005, f"{cell.test} varies by {variation(rates)}; under 0.5%"
            )
            if case in HOST_COPIES:
                reference = [nvbandwidth_figures(run)[case] for run in theirs]
                print(f"     nvbandwidth's {len(reference)} runs vary by {variation(reference)}")
                middle = statistics.median(reference)
                self.judge(abs(median / middle - 1) <= 0.02, f"{cell.test}: {median:.2f} is within 2% of {middle:.2f}")

    def check_a_busy_gpu(self) -> None:
        command = [self.nvbandwidth, "-i", "1000", *HOST_COPIES]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as other:
            try:
                time.sleep(2)
                snapshot = json.loads(self.check().output)
                forced = json.loads(self.check("--force").output)
            finally:
                other.kill()
        notes = [finding["summary"] for finding in snapshot["findings"] if finding["rule"] == "gpu-busy"]
        named = any(f"({other.pid})" in note for note in notes)
        self.judge(
            snapshot["verdict"] == "unknown" and named, f"beside a second process: {snapshot['verdict']}, {notes}"
        )
        uploads = [result for result in forced["measurements"] if result["test"] == "h2d"]
        self.judge(
            forced["verdict"] != "fault" and all(result.get("contended") for result in uploads),
            f"with --force: {forced['verdict']}, {uploads[0].get('gb_per_s')} GB/s, marked as contended",
        )

    def check_on_a_busy_host(self) -> None:
        with contextlib.ExitStack() as stack:
            for _ in range(BUSY_PROCESSES):
                stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-ISc", COPY_MEMORY])).kill)
            time.sleep(1.5)
            snapshots = [json.loads(self.check().output) for _ in range(BUSY_RUNS)]
        shares = [least_host_share(snapshot) for snapshot in snapshots]
        blamed = sum(snapshot["verdict"] in ("warning", "fault") for snapshot in snapshots)
        passed = sum(least_host_share(snapshot) < 0.8 and calls_all_normal(snapshot) for snapshot in snapshots)
        self.judge(
            blamed + passed == 0,
            f"on a busy host, at {min(shares):.0%} to {max(shares):.0%}: {blamed} of {BUSY_RUNS} checks blame a link, "
            f"and {passed} call under 80% normal: {snapshots[0]['headline']}",
        )

    def watch_gpu_memory(self) -> None:
        query = ["nvidia-smi", "-i", "0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-lms", "5"]
        with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
            time.sleep(0.5)
            self.check("--full")
            watcher.terminate()
            used = [int(line) for line in watcher.communicate()[0].split()]
        taken = max(used) - min(used)
        self.judge(0 < taken <= 1536, f"check --full takes {taken} MiB of GPU memory, with its context; at most 1536")

    def sanitize(self) -> None:
        sanitizer = shutil.which("compute-sanitizer")
        if not sanitizer:
            self.judge(False, "compute-sanitizer is not on the PATH")
            return
        # Instrumented kernels are slow, so only the results' status counts here, and not the verdict.
        for tool in ("memcheck", "initcheck"):
            for tests in (
                "h2d,d2h,local,latency --engine kernel --size 1000003",
                "h2d,d2h,local --duplex",
                "h2d,d2h --duplex --engine kernel --size 1000003",
            ):
                command = [sanitizer, "--tool", tool, "--target-processes", "all", self.lanemap, "test", "--test"]
                output = timed([*command, *tests.split(), "--format", "json"], must_succeed=False).output
                remarks = [line for line in output.splitlines() if line.startswith("=========")]
                snapshot = json.loads("\n".join(line for line in output.splitlines() if line not in remarks))
                ran = all(result["status"] == "ok" for result in snapshot["measurements"])
                self.judge(ran and "ERROR SUMMARY: 0 errors" in remarks[-1], f"{tool}, {tests}: {remarks[1:4]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nvbandwidth", help="the program, version 0.8 or later")
    parser.add_argument("--lanemap", default=str(Path(__file__).resolve().parent.parent.parent / "build/bin/lanemap"))
    parser.add_argument("--rounds", type=int, default=3, help="whole runs of nvbandwidth, about 22 s each")
    arguments = parser.parse_args()

    benchmark = Benchmark(arguments.lanemap, arguments.nvbandwidth)
    first = benchmark.check()
    if sum(node["kind"] == "gpu" for node in json.loads(first.output)["nodes"]) != 1:
        sys.exit("this benchmark needs a machine, or a container, with exactly one GPU")
    print(f"     the first check, whose kernels may not be cached yet, takes {first.seconds:.3f} s")
    benchmark.repeat_the_check()
    benchmark.compare_every_case(arguments.rounds)
    benchmark.check_a_busy_gpu()
    benchmark.check_on_a_busy_host()
    benchmark.watch_gpu_memory()
    benchmark.sanitize()
    return 1 if benchmark.missed else 0


if __name__ == "__main__":
    sys.exit(main())
