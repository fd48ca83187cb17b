"""What a run costs before the program does anything, with plans cached and without."""
import os
import shutil
from pathlib import Path

from common import SOURCES, fastest, output, print_table, seconds, under_tare


def row(name: str, against: str, theirs: float, ours: float) -> list[str]:
    return [name, f"{ours * 1000:,.1f} ms", against, f"{theirs * 1000:,.1f} ms",
            f"{ours / theirs:.3g}x"]


def first_plan(program: Path) -> float:
    """A run that does next to nothing, with an empty cache."""
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    return seconds(under_tare([program, "-quiet", "/dev/null", "-o", "/dev/null"]))


def main() -> None:
    true = [shutil.which("true")]
    cc1plus = Path(output("g++", "-print-prog-name=cc1plus").strip())
    compile_json = ["g++", "-O2", "-c", SOURCES / "json_roundtrip.cpp"]
    print_table("Wall time under `tare run`.", [
        ["run", "time", "against", "time", "ratio"],
        row("true, cached", "true", *fastest([true, under_tare(true)], 200)),
        row("cc1plus, first plan", "objdump -d", seconds(["objdump", "-d", cc1plus]),
            min(first_plan(cc1plus) for _ in range(3))),
        row("g++ -O2, cached", "g++ -O2", *fastest([compile_json, under_tare(compile_json)], 2)),
    ])


if __name__ == "__main__":
    main()
