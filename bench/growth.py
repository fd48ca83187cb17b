"""Memory and file size must follow the number of paths, not the length of the run."""
import contextlib
import re
import subprocess
import time
from pathlib import Path

from common import WORKLOADS, Command, build, output, print_table, under_tare, words


def kilobytes(pid: str) -> int:
    """The memory of a process and its descendants, with shared pages counted once."""
    with contextlib.suppress(OSError, IndexError):  # it has just ended
        own = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]
        children = subprocess.run(["pgrep", "-P", pid], capture_output=True, text=True).stdout
        return int(own) + sum(map(kilobytes, children.split()))
    return 0


def peak_kilobytes(command: Command) -> int:
    peak = 0
    with subprocess.Popen(words(command), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, kilobytes(str(process.pid)))
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{words(command)}: {process.returncode}")
    return peak


def row(name: str, command: Command) -> list[str]:
    peak = peak_kilobytes(under_tare(command))
    return [name, f"{peak:,} kB", f"{Path('tare.data').stat().st_size / 1000:,.1f} kB"]


def main() -> None:
    rows = [["run", "peak memory", "file"]]
    for workload in WORKLOADS[:2]:
        output(*under_tare(workload.command(scale=0.1)))  # planning is not what is measured
        rows.append(row(workload.name, workload.command()))
        rows.append(row("  ten times as long", workload.command(scale=10)))
    for threads in (10000, 100000):
        rows.append(row(f"{threads:,} short threads", [build("threads.c"), threads // 10, 10, 0]))
    print_table("The program, `tare run` and the recorder together.", rows)


if __name__ == "__main__":
    main()
