"""How far each profiler's shares of self time agree with perf's on the untouched program.

So that the tools mean the same by self time, tail calls are compiled out where the compiler
allows, and time in a library goes to the nearest caller in the program. Rust's allocator shims
count as library: they only jump to libc, so tare has them on the path and perf does not.
"""
import re
from collections.abc import Callable, Iterator
from functools import partial

from common import (CLOCKS, PERF_RECORD, TARE, WORKLOADS, Command, Workload, output, print_table,
                    under_tare, works)

RUNS = 3
PERF = [*PERF_RECORD, "-F", "3000", "--call-graph", "dwarf,2048"]
SHIM = re.compile(r"__(rust|rdl)_(alloc|dealloc|realloc)")
STORES = Workload("stores (C)", "stores_and_sums.c", 2000000)

Stacks = Iterator[tuple[list[str], float]]  # symbols, innermost first, and their weight
Shares = dict[str, float]


def perf_stacks(command: Command) -> Stacks:
    output(*PERF, *command)
    script = output("perf", "script", "-F", "ip,sym,dso", "--no-inline", "--no-demangle")
    own_frame = re.compile(rf"(\S+) \({re.escape(str(command[0]))}\)")
    for sample in script.split("\n\n"):
        yield [symbol.removesuffix(".cold") for symbol in own_frame.findall(sample)], 1


def exported_stacks(recording: Command) -> Stacks:
    output(*recording)
    for line in output(TARE, "export", "--format=folded", "--no-demangle").splitlines():
        path, ns = line.rsplit(" ", 1)
        yield path.split(";")[::-1], int(ns)


def gprof_stacks(command: Command) -> Stacks:
    output(*command)
    table = output("gprof", "--brief", "--flat-profile", "--no-demangle", command[0])
    for seconds, symbol in re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\S+)$", table, re.M):
        yield [symbol], float(seconds)


def shares(profile: Callable[[], Stacks], program: object) -> Shares:
    """By address, since each tool may choose another of a function's names."""
    symbols = map(str.split, output("nm", "--defined-only", program).splitlines())
    address = {name: at for at, _, name in symbols if not SHIM.search(name)}
    weights: Shares = {}
    for _ in range(RUNS):
        for stack, weight in profile():
            if at := next((address[name] for name in stack if name in address), None):
                weights[at] = weights.get(at, 0) + weight
    total = sum(weights.values())
    return {at: weight / total for at, weight in weights.items()}


def overlap(found: Shares, truth: Shares) -> float:
    return sum(min(found.get(at, 0), truth[at]) for at in truth)


def overlaps(workload: Workload) -> list[str]:
    flags = [] if workload.is_rust else ["-fno-optimize-sibling-calls"]
    command = workload.command(*flags)
    profiles = [partial(exported_stacks, under_tare(command, clock)) for clock in CLOCKS]
    profiles.append(partial(perf_stacks, command))
    if not workload.is_rust:
        profiles.append(partial(gprof_stacks, workload.command(*flags, "-pg")))
    truth = shares(partial(perf_stacks, command), command[0])
    found = (shares(profile, command[0]) for profile in profiles)
    cells = [f"{overlap(one, truth):.2f}" for one in found]
    return cells + ["-"] * workload.is_rust


def main() -> None:
    if not works(*PERF, "true"):
        print("perf may not record here, so there is nothing to compare with.")
        return
    print_table("Overlap with perf: the smaller of each function's two shares, summed. "
                f"{RUNS} runs a tool.",
                [["workload", *(f"tare {clock}" for clock in CLOCKS), "perf again", "gprof"],
                 *([workload.name, *overlaps(workload)] for workload in [*WORKLOADS, STORES])])


if __name__ == "__main__":
    main()
