"""What --time, --args and --trace cost: PostgreSQL's throughput, and single calls."""
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import TARE, Command, build, output, print_table, words, works

RUNS = 3
SECONDS = 3
CLIENTS = len(os.sched_getaffinity(0))
USER = [] if os.geteuid() else ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
ATTACHMENTS: dict[str, Command] = {
    "attached": [], "with --time PortalRun": ["--time", "PortalRun"],
    "with --args too": ["--time", "PortalRun", "--args"]}
LOADS: list[tuple[str, str, Command]] = [
    ("its defaults", "on", []), ("without fsync", "off", []), ("read only", "off", ["-S"])]


@contextmanager
def postgres(programs: Path, fsync: str = "off") -> Iterator[tuple[int, Command]]:
    """Yields the server's pid and a command that runs pgbench on it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        subprocess.run(words([*USER, programs / "initdb", "-N", "-A", "trust", "-U", "postgres",
                              "data"]),
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)
        os.environ |= {"PGHOST": folder, "PGUSER": "postgres", "PGDATABASE": "postgres"}
        command = [*USER, programs / "postgres", "-D", "data", "-k", folder,
                   "-c", "listen_addresses=", "-c", f"fsync={fsync}"]
        with subprocess.Popen(words(command), cwd=folder, stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not works(programs / "pg_isready"):
                    time.sleep(0.1)
                output(programs / "pgbench", "-i", "-q", "-s", CLIENTS)
                yield server.pid, [programs / "pgbench", "-n", "-c", CLIENTS]
            finally:
                server.terminate()


@contextmanager
def attached(pid: int, flags: Command) -> Iterator[None]:
    Path("tare.data").unlink(missing_ok=True)
    with subprocess.Popen(words([TARE, "attach", "-q", "--children", *flags, pid])) as tare:
        while tare.poll() is None and not Path("tare.data").exists():
            time.sleep(0.02)
        try:
            yield
        finally:
            tare.send_signal(signal.SIGINT)
    if tare.returncode:
        raise RuntimeError("tare attach failed")


def rate(pgbench: Command) -> float:
    return float(re.findall(r"tps = ([\d.]+)", output(*pgbench, "-T", SECONDS))[0])


def one_round(pid: int, pgbench: Command) -> list[float]:
    """Each attachment's throughput and that afterwards, as shares of that before."""
    rates = [rate(pgbench)]
    for flags in ATTACHMENTS.values():
        with attached(pid, flags):
            rates.append(rate(pgbench))
    return [each / rates[0] for each in [*rates[1:], rate(pgbench)]]


def print_throughput(programs: Path) -> None:
    rows = [["pgbench", *ATTACHMENTS, "afterwards"]]
    for name, fsync, flags in LOADS:
        with postgres(programs, fsync) as (pid, pgbench):
            rounds = [one_round(pid, [*pgbench, *flags]) for _ in range(RUNS)]
        rows.append([name, *(f"{statistics.median(shares):.0%}" for shares in zip(*rounds))])
    print_table(f"Throughput that PostgreSQL keeps, with {CLIENTS} clients; median of {RUNS}.",
                rows)


def fastest_figures(*command: object) -> list[float]:
    runs = [map(float, output(*command).split()) for _ in range(RUNS)]
    return [min(figures) for figures in zip(*runs)]


def print_calls() -> None:
    program = build("single_calls.c")
    tools: dict[str, Command] = {
        "tare run": [TARE, "run", "-q", program],
        "--time request": [TARE, "run", "-q", "--time", "request", program],
        "--trace request": [TARE, "run", "-q", "--trace", "request", program],
        "uftrace, built with -pg": ["uftrace", "record", "--no-libcall", "--no-event",
                                    "-F", "request", build("single_calls.c", "-pg")]}
    clock, *alone = fastest_figures(program)
    rows = [["tool", "below it, ns", "in counter reads", "outside it, ns"]]
    for name, tool in tools.items():
        if tool[0] == TARE or works(*tool):
            _, below, outside = fastest_figures(*tool)
            rows.append([name, f"{below - alone[0]:.1f}", f"{(below - alone[0]) / clock:.2f}",
                         f"{outside - alone[1]:.1f}"])
    print_table(f"What is added to a call. Reading the cycle counter takes {clock:.1f} ns.", rows)


def main() -> None:
    print_calls()
    if programs := max(Path("/usr/lib/postgresql").glob("*/bin"), default=None):
        print_throughput(programs)
    else:
        print("The rest needs PostgreSQL.")


if __name__ == "__main__":
    main()
