"""What a run costs before the program does anything, with plans cached and without."""
import os
import shutil
from pathlib import Path

from common import SOURCES, fastest, output, print_table, seconds, under_tare


def row(name: str, against: str, theirs: float, ours: float) -> list[str]:
    return [name, f"{ours * 1000:,.1f} ms", against, f"{theirs * 1000:,.1f} ms",
            f"{ours / theirs:.3g}x"]


def first_runs(program: Path) -> tuple[float, float, float]:
    """Of a command that does next to nothing: with an empty cache, again, and under ticks."""
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    command: list[str | Path] = [program, "-quiet", "/dev/null", "-o", "/dev/null"]
    return (seconds(under_tare(command)), seconds(under_tare(command)),
            seconds(under_tare(command, "ticks")))


def main() -> None:
    true = [shutil.which("true")]
    loop = ["sh", "-c", "for i in $(seq 500); do /bin/true; done"]
    clang = ["clang", "--version"]
    cc1plus = Path(output("g++", "-print-prog-name=cc1plus").strip())
    compile_json = ["g++", "-O2", "-c", SOURCES / "json_roundtrip.cpp"]
    turns = [(seconds(["objdump", "-d", cc1plus]), *first_runs(cc1plus))
             for _ in range(3)]
    objdump, first, second, other = (min(times) for times in zip(*turns))
    print_table("Wall time under `tare run`. Planning is the first run less the second.", [
        ["run", "time", "against", "time", "ratio"],
        row("true, cached", "true", *fastest([true, under_tare(true)], 200)),
        row("500 processes, cached", "alone", *fastest([loop, under_tare(loop)], 7)),
        row("clang --version, cached", "alone", *fastest([clang, under_tare(clang)], 7)),
        row("cc1plus, first run", "objdump -d", objdump, first),
        row("cc1plus, planning", "objdump -d", objdump, first - second),
        row("cc1plus, then ticks", "first run", first, other),
        row("g++ -O2, cached", "g++ -O2", *fastest([compile_json, under_tare(compile_json)], 2)),
    ])


if __name__ == "__main__":
    main()
