"""What a probe adds to a call of each shape, and whether threads slow each other down."""
from common import CLOCKS, Command, build, output, print_table, under_tare

RUNS = 5
SHAPES = {"leaf": "leaf", "nested call": "nested", "tail call": "tail",
          "1,000-way dispatch": "dispatch"}


def ns_per_call(shape: str, threads: int) -> list[float]:
    """Alone, then under each clock, by the program's own timing."""
    alone: Command = [build("call_shapes.c"), shape, threads]
    commands = [alone, *(under_tare(alone, clock) for clock in CLOCKS)]
    turns = [[float(output(*command)) for command in commands] for _ in range(RUNS)]
    return [min(times) for times in zip(*turns)]


def main() -> None:
    rows = [["shape", "alone", *(f"added by {clock}" for clock in CLOCKS)]]
    for name, shape in SHAPES.items():
        alone, *profiled = ns_per_call(shape, 1)
        rows.append([name, f"{alone:.2f}", *(f"{ns - alone:.2f}" for ns in profiled)])
    print_table(f"Nanoseconds a call, fastest of {RUNS}. "
                "Half of the nested and tail calls are to a leaf.", rows)

    rows = [["busy threads", "alone", *CLOCKS]]
    for threads in (1, 2):
        alone, *profiled = ns_per_call("nested", threads)
        rows.append([str(threads), f"{alone:.2f}",
                     *(f"{ns:.2f} ({ns / alone:.2f}x)" for ns in profiled)])
    print_table("Nanoseconds a nested call, in each thread.", rows)


if __name__ == "__main__":
    main()
