"""The recorder's share of a CPU while the program sleeps."""
import subprocess
import time
from pathlib import Path

from common import TARE, build, output, print_table, words

SETTLING, MEASURING = 1, 3  # seconds
WAYS = {"events": ["--sampler=events"], "ptrace": ["--sampler=ptrace"],
        "probes": ["--sampler=probes"], "--no-probes": ["--no-probes"]}


def cpu_ns(pid: str) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def recorder_share(threads: int, way: list[str]) -> float:
    sleeper = [build("threads.c"), 1, threads, (SETTLING + MEASURING + 1) * 1000]
    with subprocess.Popen(words([TARE, "run", "-q", *way, "--", *sleeper])) as run:
        time.sleep(SETTLING)
        recorder = output("pgrep", "-P", run.pid, "-x", "tare-recorder").strip()
        before, start = cpu_ns(recorder), time.monotonic_ns()
        time.sleep(MEASURING)
        return (cpu_ns(recorder) - before) / (time.monotonic_ns() - start)


def main() -> None:
    print_table(f"The recorder's CPU time over {MEASURING} s, after the first {SETTLING} s.",
                [["sleeping threads", *WAYS],
                 *([str(threads), *(f"{recorder_share(threads, way):.2%}" for way in WAYS.values())]
                   for threads in (1, 500))])


if __name__ == "__main__":
    main()
