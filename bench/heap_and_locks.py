"""What --heap costs beside heaptrack, and what --locks adds to a lock that nobody else wants."""
from pathlib import Path

from common import TARE, WORKLOADS, Command, build, fastest, output, print_table
from growth import peak_kilobytes

RUNS = 3
CHURNED = 1_000_000
LOCKED = 5_000_000


def with_tare(option: str, command: Command) -> Command:
    return [TARE, "run", "-q", option, "--", *command]


def with_heaptrack(command: Command) -> Command:
    return ["sh", "-c", 'heaptrack -o heaptrack "$@" 2>/dev/null', "sh", *command]


def megabytes(command: Command) -> str:
    return f"{peak_kilobytes(command) / 1000:,.0f} MB"


def compare(name: str, command: Command, runs: int = RUNS) -> list[str]:
    commands = [command, with_tare("--heap", command), with_heaptrack(command)]
    alone, tare, peer = fastest(commands, runs)
    memory = map(megabytes, commands)
    files = [Path("tare.data"), *Path().glob("heaptrack.*")]
    return [name, f"{alone:.2f} s", f"{tare:.2f} s", f"{peer:.2f} s",
            f"{(tare - alone) / (peer - alone):.0%}", *memory,
            *(f"{file.stat().st_size / 1000:,.0f} kB" for file in files)]


def bytes_per_block(program: Path, blocks: int) -> list[str]:
    def added(count: int) -> int:
        command = [program, "hold", 1, count]
        return peak_kilobytes(with_tare("--heap", command)) - peak_kilobytes(command)
    return [f"{blocks:,}", f"{(added(blocks) - added(1)) * 1024 / blocks:.1f}"]


def lock_cost(program: Path, threads: int) -> list[str]:
    command = [program, "lock", threads, LOCKED]
    times = fastest([command, with_tare("-q", command), with_tare("--locks", command)], RUNS)
    return [str(threads), *(f"{time / LOCKED * 1e9:.0f} ns" for time in times)]


def main() -> None:
    program = build("heap_and_locks.c")
    json = WORKLOADS[1]
    for command in [json.command(scale=0.1), [program, "churn", 1, 1]]:
        output(*with_tare("--heap", command))  # planning is not what is measured
    print_table("--heap and heaptrack. `added` is tare's added time as a share of heaptrack's.", [
        ["run", "alone", "tare", "heaptrack", "added", "memory alone", "tare", "heaptrack",
         "tare's file", "heaptrack's"],
        compare(json.name, json.command()),
        compare("  ten times as long", json.command(scale=10), 1),
        compare("only malloc and free", [program, "churn", 1, CHURNED]),
        compare("  on two threads", [program, "churn", 2, CHURNED]),
        compare("  ten times as long", [program, "churn", 2, 10 * CHURNED], 1)])
    print_table("The memory that --heap adds.", [
        ["live blocks", "bytes each"],
        *(bytes_per_block(program, blocks) for blocks in (1_100_000, 4_000_000))])
    print_table("Locking and unlocking a mutex that no other thread uses.", [
        ["threads", "alone", "tare", "tare --locks"],
        *(lock_cost(program, threads) for threads in (1, 2))])


if __name__ == "__main__":
    main()
