"""How often `tare compare --fail-over 5` cries wolf, and how often it finds a 20% regression."""
import subprocess
import sys
import time

from common import TARE, build, print_table, words

COMPARISONS = 100
ROUNDS = 5


def failures(old: str, new: str) -> int:
    command = words([TARE, "compare", "--fail-over", 5, old, new])
    statuses = [subprocess.call(command, stdout=subprocess.DEVNULL) for _ in range(COMPARISONS)]
    if set(statuses) - {0, 1}:
        raise RuntimeError(f"{command}: {statuses}")
    return sum(statuses)


def main() -> int:
    program = build("word_index.c")
    rows = [["new command", f"failed, of {COMPARISONS}", "wanted", "seconds each"]]
    holds = True
    for name, rounds, wanted in [("the same", ROUNDS, range(3)),
                                 ("20% more work", ROUNDS * 6 // 5, range(95, 101))]:
        start = time.monotonic()
        failed = failures(f"{program} {ROUNDS}", f"{program} {rounds}")
        holds &= failed in wanted
        rows.append([name, str(failed), f"{wanted[0]} to {wanted[-1]}",
                     f"{(time.monotonic() - start) / COMPARISONS:.1f}"])
    print_table("A gate of 5% on the time of a program that computes.", rows)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
