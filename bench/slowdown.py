"""How much longer each profiler makes each workload take, its own start and finish included."""
import shutil

from common import (CLOCKS, PERF_RECORD, WORKLOADS, Command, Workload, fastest, print_table,
                    seconds, under_tare, works)

RUNS = 9
PERF = [*PERF_RECORD, "-F", "1000"]
# These would take minutes and gigabytes, so each runs once, on a part of the work.
SLOW_SCALE = 0.2
SLOW_TOOLS = {
    "uftrace": ["uftrace", "record", "--no-libcall", "--no-event", "-P", ".", "-d", "trace"],
    "callgrind": ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out"],
}
TOOLS = [*(f"tare {clock}" for clock in CLOCKS), "perf", "gprof", *SLOW_TOOLS]


def slowdowns(workload: Workload) -> tuple[float, dict[str, float]]:
    alone = workload.command()
    commands: dict[str, Command] = {f"tare {clock}": under_tare(alone, clock) for clock in CLOCKS}
    if works(*PERF, "true"):
        commands["perf"] = [*PERF, *alone]
    if not workload.is_rust:
        commands["gprof"] = workload.command("-pg")
    own, *times = fastest([alone, *commands.values()], RUNS)
    ratios = {tool: time / own for tool, time in zip(commands, times)}

    part = workload.command(scale=SLOW_SCALE)
    for tool, prefix in SLOW_TOOLS.items():
        if works(*prefix, *workload.command(scale=1 / workload.rounds)):
            ratios[tool] = seconds([*prefix, *part]) / fastest([part], RUNS)[0]
    for trace in ("trace", "trace.old"):
        shutil.rmtree(trace, ignore_errors=True)
    return own, ratios


def main() -> None:
    rows = [["workload", "alone", *TOOLS]]
    for workload in WORKLOADS:
        own, ratios = slowdowns(workload)
        rows.append([workload.name, f"{own:.2f} s",
                     *(f"{ratios[tool]:.2f}x" if tool in ratios else "-" for tool in TOOLS)])
    print_table(f"Wall time over the program's own, fastest of {RUNS}. gprof needs a rebuild. "
                f"uftrace and callgrind\nrun once, on {SLOW_SCALE:.0%} of the work. "
                "A dash: the tool cannot run this here.", rows)


if __name__ == "__main__":
    main()
