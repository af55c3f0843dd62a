#!/usr/bin/env python3
"""usage: check_includes.py COMPILE_COMMANDS

Finds a missing include that compiling a folder as one unit hides. Compiling every file alone takes too long for CI,
so this compiles the files that changed last, and those that use a name whose header they do not seem to include.
The preset `debug` compiles them all.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILER = "clang++-22"
RECENT_FILES = 6

# The names of each library header that other headers do not reliably bring along.
LIBRARY_NAMES = {
    "algorithm": r"std::(ranges::(?!views|subrange|begin|end|size|\w*range)\w+|(stable_)?sort|clamp|(all|any|none)_of)\b",
    "array": r"std::(to_)?array\b",
    "atomic": r"std::atomic",
    "bit": r"std::(bit_\w+|popcount|count[lr]_\w+|has_single_bit)\b",
    "bitset": r"std::bitset",
    "charconv": r"std::(from|to)_chars",
    "chrono": r"std::chrono",
    "cmath": r"std::(l?l?round|floor|ceil|sqrt|pow|exp|log|log2|log10|hypot|fmod|isnan|isinf|isfinite|lerp)\(",
    "condition_variable": r"std::condition_variable",
    "csignal": r"std::(signal|raise)\(",
    "cstring": r"std::(mem(cpy|set|cmp|chr|move)|str(len|cmp|error))\(",
    "deque": r"std::deque",
    "filesystem": r"std::filesystem",
    "fstream": r"std::[io]?fstream",
    "functional": r"std::(function|bind_front|invoke|not_fn)\b",
    "future": r"std::(async|future|promise)\b",
    "iostream": r"std::c(in|out|err)\b",
    "limits": r"std::numeric_limits",
    "list": r"std::list\b",
    "map": r"std::(multi)?map\b",
    "memory": r"std::(make_)?(unique|shared)(_ptr)?<",
    "mutex": r"std::(mutex|scoped_lock|unique_lock|call_once)\b",
    "numeric": r"std::(accumulate|iota|reduce|transform_reduce|gcd|midpoint|partial_sum)\b",
    "optional": r"std::(optional|nullopt)\b",
    "queue": r"std::(priority_)?queue",
    "random": r"std::(mt19937|random_device|\w+_distribution)",
    "ranges": r"std::(ranges::)?views",
    "regex": r"std::regex",
    "set": r"std::(multi)?set\b",
    "span": r"std::span",
    "sstream": r"std::[io]?stringstream",
    "stop_token": r"std::stop_",
    "thread": r"std::(j?thread|this_thread)\b",
    "unordered_map": r"std::unordered_map",
    "unordered_set": r"std::unordered_set",
    "utility": r"std::(exchange|cmp_\w+|as_const|in_range)\b",
    "variant": r"std::(variant|visit|get_if)\b",
    "vector": r"std::vector",
    "dlfcn.h": r"\bdl(open|sym|error|close)\(",
    "fcntl.h": r"\bO_[A-Z]+\b",
    "fmt/format.h": r"\bfmt::",
    "nlohmann/json.hpp": r"\bJson::|\bjson::|\.dump\(",
    "pugixml.hpp": r"\bpugi::",
}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)', re.M)
NOT_CODE = re.compile(r'R"(\w*)\(.*?\)\1"|//[^\n]*|"(?:\\.|[^"\\\n])*"|(?<!\w)\'(?:\\.|[^\'\\\n])\'', re.S)
# The formatter starts what a namespace declares, and nothing else, in the first column.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|enum class|namespace) (\w+)[^;\n]*$|[a-zA-Z\[][^(={\n]* (\w+) ?[(={])",
    re.M,
)
MEMBER = re.compile(r"\b([A-Z]\w*|std)(?:::\w+)+")
# A variable, parameter, function or type that a file declares needs no header, whatever else has its name.
OWN_NAME = re.compile(
    r"(?:\b(?!(?:return|case|else|throw|new|delete|const)\b)\w+(?:<[^;\n]*>)?[&*]* |\bnamespace \w+::)"
    r"(\w+)\s*(?=[=,;:({)])(?!::)"
)
FREE_NAME = re.compile(r"(?<![\w.])(?<!->)(?:fact::)?\w+")


@cache
def text_of(file: Path) -> str:
    return file.read_text(errors="replace")


@cache
def code_of(file: Path) -> str:
    return NOT_CODE.sub("", text_of(file))


def closure_of(file: Path, folders: tuple[Path, ...]) -> set[Path]:
    """The file and all that it includes, under any condition."""
    found = {file}
    waiting = [file]
    while waiting:
        for name in includes_of(waiting.pop()):
            header = locate(name, folders)
            if header and header not in found:
                found.add(header)
                waiting.append(header)
    return found


@cache
def includes_of(file: Path) -> list[str]:
    return INCLUDE.findall(text_of(file))


@cache
def locate(name: str, folders: tuple[Path, ...]) -> Path | None:
    # libstdc++ names nearly everything in these, for modes that are off.
    if name.startswith(("debug/", "parallel/", "pstl/")):
        return None
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


@cache
def search_path(flags: tuple[str, ...]) -> tuple[Path, ...]:
    command = [COMPILER, *flags, "-xc++", "-v", "-E", os.devnull]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    listed = said.split("#include <...> search starts here:")[1].split("End of search list.")[0]
    return tuple(Path(line.strip()).resolve() for line in listed.strip().splitlines())


def homes_of(files: set[Path]) -> dict[str, set[Path]]:
    """Which of the project's files declare each name."""
    homes = defaultdict(set)
    for file in files:
        if file.is_relative_to(ROOT) and file.suffix in (".h", ".cpp"):
            # Facts have names that many variables have too.
            prefix = "fact::" if re.search(r"namespace (lanemap::)?fact\b", code_of(file)) else ""
            for found in DECLARATION.finditer(code_of(file)):
                homes[(prefix if " constexpr " in found[0] else "") + (found[1] or found[2])].add(file)
    return homes


def seems_to_lack_an_include(file: Path, flags: tuple[str, ...], homes: dict[str, set[Path]]) -> bool:
    folders = search_path(flags)
    closure = closure_of(file, folders)
    code = code_of(file)
    words = set(FREE_NAME.findall(MEMBER.sub(r"\1", code))) - set(OWN_NAME.findall(code))
    if any(word in homes and homes[word].isdisjoint(closure) for word in words):
        return True
    needed = [header for header, names in LIBRARY_NAMES.items() if re.search(names, code)]
    # A Qt class has a header of its name, which only includes the real one.
    getters = {"Q" + name[0].upper() + name[1:] for name in re.findall(r"(\w+)\(\)->", code)}
    for word in {word for word in words if word.startswith("Q")} | getters:
        if forwarder := locate(word, folders):
            needed += includes_of(forwarder)[:1]
    return any((header := locate(name, folders)) and header not in closure for name in needed)


def units_in(database: Path) -> list[tuple[tuple[str, ...], list[Path]]]:
    """The flags and the files of each unit."""
    units = []
    for entry in json.loads(database.read_text()):
        unit = Path(entry["file"])
        if unit.parent.name == "Unity":
            words = shlex.split(entry["command"])
            units.append(((*words[1 : words.index("-o")], "-w"), [Path(name) for name in includes_of(unit)]))
    return units


def changed_last() -> list[Path]:
    names = []
    for command in (["diff", "HEAD"], ["log", "-n", str(RECENT_FILES), "--format="]):
        listed = subprocess.run(["git", *command, "--name-only", "--", "*.cpp"], cwd=ROOT, stdout=subprocess.PIPE)
        names += listed.stdout.decode().split()
    return [ROOT / name for name in dict.fromkeys(names)][:RECENT_FILES]


def main() -> int:
    recent = changed_last()
    commands = []
    total = 0
    for flags, files in units_in(Path(sys.argv[1])):
        homes = homes_of(set().union(*(closure_of(file, search_path(flags)) for file in files)))
        total += len(files)
        # The first file of a unit has nothing before it.
        for file in files[1:]:
            if file in recent or seems_to_lack_an_include(file, flags, homes):
                commands.append([COMPILER, *flags, "-fsyntax-only", str(file)])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(done.returncode != 0 for done in pool.map(subprocess.run, commands))
    print(f"Of {total} files, {len(commands)} were compiled alone, and {failures} lack an include")
    return 1 if failures or not total else 0


if __name__ == "__main__":
    sys.exit(main())
