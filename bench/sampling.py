"""What --no-probes costs, and how far it agrees with perf, by each way of taking samples."""
from functools import partial
from statistics import median

from accuracy import PERF, STORES, exported_stacks, overlap, perf_stacks, shares
from common import TARE, WORKLOADS, Command, Workload, print_table, seconds, works

RUNS = 21
SCALE = 2


def ways(command: Command) -> list[Command]:
    return [[TARE, "run", "-q", "--no-probes", "--sampler", source, "--", *command]
            for source in ("events", "ptrace")]


def slowdowns(workload: Workload) -> list[str]:
    """The fastest run is too much a matter of luck to show a few per cent."""
    alone = workload.command()
    turns = [(seconds(events), seconds(alone), seconds(ptrace))
             for events, ptrace in [ways(alone)] * RUNS]
    return [f"{median(turn[way] / turn[1] for turn in turns):.3f}x" for way in (0, 2)]


def overlaps(workload: Workload) -> list[str]:
    flags = [] if workload.is_rust else ["-fno-optimize-sibling-calls"]
    command = workload.command(*flags, scale=SCALE)
    truth = shares(partial(perf_stacks, command), command[0])
    return [f"{overlap(shares(partial(exported_stacks, way), command[0]), truth):.2f}"
            for way in ways(command)]


def main() -> None:
    if not works(*PERF, "true"):
        print("perf may not record here, so there is nothing to compare with.")
        return
    print_table(f"tare run --no-probes: wall time over that of the run beside it, "
                f"median of {RUNS}; and overlap with perf.",
                [["workload", "time, events", "time, ptrace", "overlap, events", "overlap, ptrace"],
                 *([workload.name, *slowdowns(workload), *overlaps(workload)]
                   for workload in [*WORKLOADS, STORES])])


if __name__ == "__main__":
    main()
