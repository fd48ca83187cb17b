"""How much longer Debian's own stripped programs take, with their plans in the cache."""
from common import CLOCKS, SOURCES, Command, fastest, print_table, under_tare

RUNS = 5
PROGRAMS: dict[str, Command] = {
    "sqlite3": ["sqlite3", "-init", "/dev/null", ":memory:", f".read '{SOURCES / 'orders.sql'}'"],
    "Lua": ["lua5.4", SOURCES / "tables.lua"],
}


def main() -> None:
    rows = [["program", "alone", *(f"tare {clock}" for clock in CLOCKS)]]
    for name, command in PROGRAMS.items():
        own, *times = fastest([command, *(under_tare(command, clock) for clock in CLOCKS)], RUNS)
        rows.append([name, f"{own:.2f} s", *(f"{time / own:.2f}x" for time in times)])
    print_table(f"Wall time over the program's own, fastest of {RUNS}.", rows)


if __name__ == "__main__":
    main()
