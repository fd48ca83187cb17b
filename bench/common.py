"""What the benchmarks share: workloads, timing and tables."""
import hashlib
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TARE_BUILD", "build")
TARE = BUILD / "tare"
SOURCES = ROOT / "bench/workloads"
DUKTAPE = Path("/usr/share/duktape")
CLOCKS = ["sample", "ticks"]
# Watching for BPF events would add a second to every run, which is unfair to perf.
PERF_RECORD = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock",
               "-o", "perf.data"]

Command = Sequence[object]


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output(*command: object) -> str:
    done = subprocess.run(words(command), capture_output=True, text=True, errors="replace",
                          stdin=subprocess.DEVNULL)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words(command))}: {done.returncode}: {done.stderr[-400:]}")
    return done.stdout


def works(*command: object) -> bool:
    """Containers often forbid what other profilers need."""
    try:
        output(*command)
    except (RuntimeError, OSError):
        return False
    return True


def build(source: str, *flags: object) -> Path:
    """Compiles a file in workloads/, unless that has been done."""
    path = SOURCES / source
    compiler = {".c": "gcc -O2 -pthread", ".cpp": "g++ -O2", ".rs": "rustc -O"}[path.suffix]
    key = hashlib.sha256(repr(flags).encode() + path.read_bytes()).hexdigest()[:16]
    program = BUILD / "bench" / key / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        output(*compiler.split(), path, *flags, "-o", program)
    return program


@dataclass
class Workload:
    name: str
    source: str
    rounds: int  # for about half a second
    flags: Command = ()
    arguments: Command = ()

    @property
    def is_rust(self) -> bool:
        return self.source.endswith(".rs")

    def command(self, *flags: str, scale: float = 1) -> Command:
        program = build(self.source, *self.flags, *flags)
        return [program, *self.arguments, round(self.rounds * scale)]


WORKLOADS = [
    Workload("Duktape (C)", "duk_main.c", 30, [f"-I{DUKTAPE}", DUKTAPE / "duktape.c", "-lm"],
             [SOURCES / "records.js"]),
    Workload("JSON (C++)", "json_roundtrip.cpp", 40),
    Workload("words (C)", "word_index.c", 40),
    Workload("sheet (Rust)", "spreadsheet.rs", 100),
]


def under_tare(command: Command, clock: str = "sample") -> Command:
    return [TARE, "run", "-q", "--clock", clock, "--", *command]


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(words(command), check=True, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start


def fastest(commands: Sequence[Command], runs: int) -> list[float]:
    """Each command's best wall time. They take turns, so that a slow spell touches them all."""
    turns = [[seconds(command) for command in commands] for _ in range(runs)]
    return [min(times) for times in zip(*turns)]


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading. The result is Markdown, ready for docs/performance.md."""
    widths = [max(3, *map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"{title}\n")
    for first, *rest in [rows[0], rule, *rows[1:]]:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
