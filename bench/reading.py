"""Reading a profile must take time and memory in proportion to its size."""
import os
import subprocess
from pathlib import Path

from common import TARE, Command, build, fastest, output, print_table, words

COMMANDS: dict[str, Command] = {
    "report": ["report"],
    "report --tree": ["report", "--tree"],
    "diff": ["diff", "tare.data", "tare.data"],
    "merge of two": ["merge", "-o", "/dev/null", "tare.data", "tare.data"],
}


def peak_megabytes(command: Command) -> float:
    with subprocess.Popen(words(command), stdout=subprocess.DEVNULL) as process:
        return int(os.wait4(process.pid, 0)[2].ru_maxrss) / 1024


def main() -> None:
    rows = [["nodes", "file", *COMMANDS]]
    commands = [[TARE, *arguments] for arguments in COMMANDS.values()]
    for nodes in (100000, 1000000):
        output(TARE, "run", "-q", "--max-nodes", 2 * nodes, "--", build("many_paths.c"), nodes)
        rows.append([f"{nodes:,}", f"{Path('tare.data').stat().st_size / 1e6:.1f} MB",
                     *(f"{1000 * time:.0f} ms, {peak_megabytes(command):.0f} MB"
                       for command, time in zip(commands, fastest(commands, 3)))])
    print_table("Time and peak memory.", rows)


if __name__ == "__main__":
    main()
