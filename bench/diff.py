"""How often `tare diff` blames a function between equal runs, and finds one that got slower."""
import json
import re
import sys

from common import SOURCES, TARE, Command, build, output, print_table, under_tare

PAIRS = 20


def blamed(old: Command, new: Command) -> set[str]:
    for command in old, new:
        output(*under_tare(command))
    return {row["name"] for row in json.loads(output(TARE, "diff", "--json"))["functions"]
            if re.search("slower|faster|waits", row["cause"])}


def main() -> int:
    tenths = build("tenths.c")
    equal: dict[str, Command] = {"Lua": ["lua5.4", SOURCES / "strings.lua"],
                                 "ten equal functions": [tenths]}
    right = {f"{name}, twice: nothing is blamed": sum(not blamed(run, run) for _ in range(PAIRS))
             for name, run in equal.items()}
    right["one of the ten twice as slow: it alone is blamed"] = sum(
        blamed([tenths], [tenths, 2]) == {"changed"} for _ in range(PAIRS))
    rows = [["", f"right, of {PAIRS}"], *([name, str(count)] for name, count in right.items())]
    print_table("Diffs of two recordings of about half a second.", rows)
    return 0 if min(right.values()) >= PAIRS - 1 else 1


if __name__ == "__main__":
    sys.exit(main())
