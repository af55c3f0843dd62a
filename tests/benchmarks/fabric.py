#!/usr/bin/env python3
"""usage: fabric.py LANEMAP [BENCHMARK_WINDOW]

Times `lanemap check` on what ibnetdiscover would print of three-tier fabrics with one bad cable, and then
the window on the larger one.
"""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

RAILS = 8
HOSTS_PER_LEAF = 11
SPINES_PER_POD = 8
CORES_PER_SPINE = 8
CORE_CABLES = 3
RUNS = 7


@dataclass(eq=False)
class Device:
    name: str
    number: int
    is_switch: bool
    cables: list[Cable] = field(default_factory=list)

    @property
    def guid(self) -> int:
        return 0x0002C90300000000 + 16 * self.number

    @property
    def label(self) -> str:
        return f'"{"S" if self.is_switch else "H"}-{self.guid:016x}"'


@dataclass
class Cable:
    ends: tuple[tuple[Device, int], ...]
    mode: str = "4xNDR"


def build_fabric(pods: int, leaves_per_pod: int) -> tuple[list[Device], list[Cable]]:
    devices: list[Device] = []
    cables: list[Cable] = []

    def add(name: str, is_switch: bool = True) -> Device:
        devices.append(Device(name, len(devices) + 1, is_switch))
        return devices[-1]

    def connect(*pair: Device) -> None:
        cables.append(Cable(tuple((device, len(device.cables) + 1) for device in pair)))
        for device in pair:
            device.cables.append(cables[-1])

    cores = [add(f"core{number}") for number in range(SPINES_PER_POD * CORES_PER_SPINE)]
    for pod in range(pods):
        spines = [add(f"spine{pod * SPINES_PER_POD + number}") for number in range(SPINES_PER_POD)]
        for number in range(pod * leaves_per_pod, (pod + 1) * leaves_per_pod):
            leaf = add(f"leaf{number}")
            for host in range(HOSTS_PER_LEAF):
                connect(add(f"node{number // RAILS * HOSTS_PER_LEAF + host} mlx5_{number % RAILS}", False), leaf)
            for spine in spines:
                connect(leaf, spine)
        for number, core in enumerate(cores * CORE_CABLES):
            connect(spines[number % SPINES_PER_POD], core)
    return devices, cables


def block_of(device: Device) -> str:
    lines = ["vendid=0x2c9", f"devid={'0xd2f2' if device.is_switch else '0x1021'}", f"sysimgguid={device.guid:#x}"]
    if device.is_switch:
        lines.append(f"switchguid={device.guid:#x}({device.guid:x})")
        lines.append(f'Switch\t64 {device.label}\t\t# "{device.name}" enhanced port 0 lid {device.number} lmc 0')
    else:
        lines += [f"caguid={device.guid:#x}", f'Ca\t1 {device.label}\t\t# "{device.name}"']
    for port, cable in enumerate(device.cables, 1):
        far, far_port = next(end for end in cable.ends if end[0] is not device)
        own = f"[{port}]" if device.is_switch else f"[{port}]({device.guid:x}) "
        there = f"{far.label}[{far_port}]" + ("" if far.is_switch else f"({far.guid:x}) ")
        own_lid = "" if device.is_switch else f"lid {device.number} lmc 0 "
        lines.append(f'{own}\t{there}\t\t# {own_lid}"{far.name}" lid {far.number} {cable.mode}')
    return "\n".join(lines) + "\n"


def listing_of(devices: list[Device]) -> str:
    heading = "#\n# Topology file: generated on Thu Jan  1 00:00:00 2026\n#\n"
    ordered = sorted(devices, key=lambda device: not device.is_switch)
    return "\n".join([heading, *map(block_of, ordered)])


def require_one_finding(lanemap: str, file: Path, cable: Cable) -> None:
    output = subprocess.run([lanemap, "check", file, "--format", "json"], capture_output=True, check=False).stdout
    findings = json.loads(output)["findings"]
    names = [f"{device.name} port {port}" for device, port in cable.ends]
    if len(findings) != 1 or not all(name in findings[0]["summary"] for name in names):
        sys.exit(f"expected one finding about {names}, but got {[finding['summary'] for finding in findings]}")


def measure(lanemap: str, pods: int, leaves_per_pod: int) -> tuple[int, float]:
    devices, cables = build_fabric(pods, leaves_per_pod)
    chooser = random.Random(pods)
    seconds: list[float] = []
    peak = 0
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fabric.txt")
        for run in range(RUNS):
            cable = chooser.choice(cables)
            cable.mode = "4xHDR" if run % 2 else "2xNDR"
            file.write_text(listing_of(devices))
            start = time.perf_counter()
            with subprocess.Popen([lanemap, "check", file], stdout=subprocess.DEVNULL) as process:
                usage = os.wait4(process.pid, 0)[2]
            seconds.append(time.perf_counter() - start)
            # A child's peak starts from its parent's, so it is taken before a large answer is parsed.
            peak = peak or usage.ru_maxrss
            require_one_finding(lanemap, file, cable)
            cable.mode = "4xNDR"
    switches = sum(device.is_switch for device in devices)
    median = statistics.median(seconds)
    print(f"{switches} switches, {2 * len(cables)} ports: {median:.3f} s, peak {peak * 1024 / 1e6:.0f} MB, one finding")
    return 2 * len(cables), median


def measure_window(benchmark: str, pods: int, leaves_per_pod: int) -> None:
    devices, cables = build_fabric(pods, leaves_per_pod)
    random.Random(pods).choice(cables).mode = "2xNDR"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fabric.txt")
        file.write_text(listing_of(devices))
        subprocess.run([benchmark, file], check=True)


def main() -> None:
    if len(sys.argv) not in {2, 3}:
        sys.exit(__doc__)
    few_ports, few_seconds = measure(sys.argv[1], 2, 24)
    ports, seconds = measure(sys.argv[1], 16, 32)
    print(f"{ports / few_ports:.1f} times the ports take {seconds / few_seconds:.1f} times as long")
    print("targets: 2 s and 300 MB for 25,000 ports, and 12 times as long for 10 times the ports", flush=True)
    if len(sys.argv) == 3:
        measure_window(sys.argv[2], 16, 32)


if __name__ == "__main__":
    main()
