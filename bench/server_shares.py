"""Each module's share of a loaded PostgreSQL's time on a CPU, by perf and by each source.

On both sides, the kernel's time goes to the code that entered it, and the vDSO is part of libc.
"""
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import PERF_RECORD, TARE, output, print_table, words, works

SECONDS = 8
CLIENTS = 4 * len(os.sched_getaffinity(0))
SOURCES = ["events", "ptrace", "probes"]
USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if not os.geteuid() else []


@contextmanager
def running(*command: object, folder: str) -> Iterator[int]:
    with subprocess.Popen(words(command), cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def family(pid: int) -> list[str]:
    return [str(pid), *output("pgrep", "-P", pid).split()]


@contextmanager
def loaded_server(programs: Path) -> Iterator[int]:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        client = ["-h", folder, "-U", "bench"]
        subprocess.run(words([*USER, programs / "initdb", "--no-sync", "-U", "bench", "data"]),
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with running(*USER, programs / "postgres", "-D", "data", "-k", folder,
                     "-c", "listen_addresses=", "-c", "fsync=off", folder=folder) as server:
            while not works(programs / "pg_isready", *client, "-d", "postgres"):
                time.sleep(0.1)
            output(programs / "pgbench", *client, "-i", "-q", "postgres")
            with running(programs / "pgbench", *client, "-n", "-S", "-c", CLIENTS, "-T", 3600,
                         "postgres", folder=folder):
                time.sleep(2)
                yield server


def by_perf(server: int) -> tuple[Counter[str], Counter[str]]:
    """All samples, and all but those that end a switch of threads, where perf starts its timer."""
    output(*PERF_RECORD, "-F", 2000, "-g", "-p", ",".join(family(server)), "sleep", SECONDS)
    found: Counter[str] = Counter()
    switching: Counter[str] = Counter()
    for sample in output("perf", "script", "-F", "ip,sym,dso").split("\n\n"):
        if modules := re.findall(r"\((/.*|\[vdso\])\)", sample):
            module = Path(modules[0]).name.replace("[vdso]", "libc.so.6")
            found[module] += 1
            switching[module] += sample.split()[1].startswith("finish_task_switch")
    return found, found - switching


def by_tare(server: int, source: str) -> Counter[str]:
    output(TARE, "attach", "-q", "--children", "--sampler", source, "-d", SECONDS, server)
    found: Counter[str] = Counter()
    for function in json.loads(output(TARE, "report", "--json"))["functions"]:
        found[function["module"]] += function["self_cpu_ns"]
    return found


def main() -> None:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs or not works(*PERF_RECORD, "true"):
        print("This needs PostgreSQL, and leave to use perf.")
        return
    with loaded_server(programs) as server:
        columns = [*by_perf(server), *(by_tare(server, source) for source in SOURCES)]
    print_table(f"pgbench -S with {CLIENTS} clients, {SECONDS} s for each tool.",
                [["module", "perf", "perf, less switches",
                  *(f"tare {source}" for source in SOURCES)],
                 *([module, *(f"{column[module] / column.total():.1%}" for column in columns)]
                   for module, _ in columns[0].most_common(3))])


if __name__ == "__main__":
    main()
