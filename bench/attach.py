"""What a client of memcached sees while tare attaches, records and leaves."""
import itertools
import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from common import TARE, print_table, words

ROUNDS = 10
SPAN = 0.3  # seconds
BATCH = 50
REQUEST = b"get key\r\n" * BATCH
ANSWER = b"END\r\n" * BATCH


def connect(address: tuple[str, int]) -> socket.socket:
    for _ in range(100):
        try:
            return socket.create_connection(address)
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise RuntimeError("memcached did not start")


def load(client: socket.socket, done: Callable[[], bool]) -> tuple[float, float]:
    """Requests a second, and the longest wait for an answer."""
    times = [time.perf_counter()]
    while len(times) == 1 or not done():
        client.sendall(REQUEST)
        if client.recv(len(ANSWER), socket.MSG_WAITALL) != ANSWER:
            raise RuntimeError("a request failed")
        times.append(time.perf_counter())
    waits = [after - before for before, after in itertools.pairwise(times)]
    return BATCH * len(waits) / sum(waits), max(waits)


def load_for_a_while(client: socket.socket) -> tuple[float, float]:
    end = time.perf_counter() + SPAN
    return load(client, lambda: time.perf_counter() > end)


def attach_once(client: socket.socket, pid: int, output: Path) -> dict[str, tuple[float, float]]:
    stages = {"before": load_for_a_while(client)}
    with subprocess.Popen(words([TARE, "attach", "-q", "-o", output, pid])) as tare:
        stages["attaching"] = load(client, lambda: output.exists() or tare.poll() is not None)
        stages["during"] = load_for_a_while(client)
        tare.send_signal(signal.SIGINT)
        stages["leaving"] = load(client, lambda: tare.poll() is not None)
    if tare.returncode:
        raise RuntimeError("tare attach failed")
    return stages | {"after": load_for_a_while(client)}


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as vacancy:
        address = vacancy.getsockname()
    command = words(["memcached", "-u", "nobody", "-l", address[0], "-p", address[1]])
    with subprocess.Popen(command) as server:
        try:
            with connect(address) as client:
                rounds = [attach_once(client, server.pid, Path(f"{i}.data")) for i in range(ROUNDS)]
        finally:
            server.kill()
    rows = [["stage", "requests a second", "against before", "usual longest wait", "worst"]]
    for stage in rounds[0]:
        rates, waits = zip(*(each[stage] for each in rounds))
        ratio = statistics.median(each[stage][0] / each["before"][0] for each in rounds)
        rows.append([stage, f"{statistics.median(rates):,.0f}", f"{ratio:.2f}x",
                     f"{statistics.median(waits) * 1000:.1f} ms", f"{max(waits) * 1000:.1f} ms"])
    print_table(f"One client of memcached, with {BATCH} requests in flight. Medians of {ROUNDS} "
                "attachments.", rows)


if __name__ == "__main__":
    main()
