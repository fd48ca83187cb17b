"""Many machines: live recordings published to monitoring, and one profile for each MPI rank."""
import json
import os
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from exporting import LIBTARE, pprof_top
from harness import (TARE, TIMEOUT, build, build_text, calls, eventually, refusal, report, run,
                     tare)

SERVER = """
#include <stdio.h>
#include <tare.h>
__attribute__((noipa)) void handle(void) { TARE_COUNT("requests", 1); }
int main(void) {
    setlinebuf(stdout);
    for (int count; scanf("%d", &count) == 1; puts("done"))
        while (count--)
            handle();
}
"""
LISTENING = re.compile(r"address=(127\.0\.0\.1:[1-9]\d*)\s")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def server():
    with started(TARE, "run", "-q", "--", build_text(SERVER, LIBTARE), stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as process:
        serve(process, 0)
        yield process


def serve(server, requests):
    print(requests, file=server.stdin, flush=True)
    assert server.stdout.readline() == "done\n"


def finish(server, publisher):
    server.stdin.close()
    assert (server.wait(TIMEOUT), publisher.wait(TIMEOUT)) == (0, 0)


def publishing(format, output):
    return started(TARE, "export", "--format", format, "--every", "0.1", "-o", output)


@contextmanager
def on_loopback(*command):
    """Starts a server on a port of its own choosing, and yields the address that it logs."""
    log = Path(f"{command[0]}.log")
    with log.open("w") as out, started(*command, "--web.listen-address=127.0.0.1:0", stderr=out):
        yield eventually(lambda: LISTENING.search(log.read_text()))[1]


def query(address, expression):
    url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
    try:
        with DIRECT.open(url, timeout=TIMEOUT) as answer:
            return [row["value"][1] for row in json.load(answer)["data"]["result"]]
    except urllib.error.HTTPError as not_ready:
        assert not_ready.code == 503
        return []


def test_prometheus_scrapes_a_live_recording(server):
    os.mkdir("textfiles")
    with publishing("prometheus", "textfiles/server.prom") as publisher, \
            on_loopback("prometheus-node-exporter", "--collector.disable-defaults",
                        "--collector.textfile", "--collector.textfile.directory=textfiles") as node:
        job = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [node]}]}
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        with on_loopback("prometheus", "--config.file=prometheus.yml",
                         "--storage.tsdb.path=data") as address:
            for requests, total in ((1200, "1200"), (34, "1234")):
                serve(server, requests)
                eventually(lambda: query(address, 'tare_events_total{name="requests"}') == [total])
            assert query(address, "tare_live") == ["1"]
            finish(server, publisher)
            eventually(lambda: query(address, "tare_live") == ["0"])
            assert query(address, 'tare_function_calls_total{function="handle"}') == ["1234"]
            assert query(address, "max_over_time(node_textfile_scrape_error[1h])") == ["0"]
    assert os.listdir("textfiles") == ["server.prom"]


def test_each_file_of_a_series_holds_its_own_interval(server):
    def handled():
        texts = [path.read_text() for path in sorted(Path().glob("*.folded"))]
        return [int(count) for text in texts for count in re.findall(r";handle (\d+)", text)]

    with started(TARE, "export", "--format=folded", "--metric=calls", "--every=0.1",
                 "--output=%t.folded") as publisher:
        serve(server, 1000)
        eventually(lambda: sum(handled()) == 1000)
        serve(server, 234)
        finish(server, publisher)
    assert sum(handled()) == 1234 and len(handled()) > 1


def test_a_series_of_pprof_files_adds_up(server):
    with publishing("pprof", "%t.pb.gz") as publisher:
        serve(server, 1000)
        eventually(lambda: len(list(Path().glob("*.pb.gz"))) > 2)
        serve(server, 234)
        finish(server, publisher)
    assert pprof_top("calls", *Path().glob("*.pb.gz"))["handle"][0] == 1234


def test_publishing_needs_a_file():
    assert "-o" in refusal("export", "--format", "prometheus", "--every", "1")


def test_a_linked_program_names_its_own_output():
    environment = os.environ | {"TARE_OUTPUT": "%h.%q{RANK}.%p.data", "RANK": "7",
                                "TARE_STATS": "%p.json"}
    pid = run("sh", "-c", 'echo $$; exec "$0"', build_text(SERVER, LIBTARE), input="5",
              env=environment).stdout.split()[0]
    assert report(f"{socket.gethostname()}.7.{pid}.data")["counters"] == {"requests": 5}
    assert '"requests": 5' in Path(f"{pid}.json").read_text()


def test_run_names_its_output():
    pid = tare("run", "-q", "-o", "%h.%p.data", "--", "sh", "-c", "echo $PPID").stdout.strip()
    assert report(f"{socket.gethostname()}.{pid}.data")["complete"]
    assert "ABSENT" in refusal("run", "-o", "%q{ABSENT}", "--", "echo", "ran", status=125)


def test_mpi_ranks_merge_and_show_their_spread():
    program = build("tests/programs/ranks.c", compiler="mpicc")
    local = {"plm": "isolated", "pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo",
             "btl_vader_single_copy_mechanism": "none", "if": "posix_ipv4"}
    run("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3",
        TARE, "run", "-q", "--clock", "ticks", "--module", program.name,
        "-o", "rank.%q{OMPI_COMM_WORLD_RANK}", "--", program,
        env=os.environ | {f"OMPI_MCA_{name}": value for name, value in local.items()})
    ranks = [f"rank.{rank}" for rank in range(3)]
    assert [calls(rank)["step"] for rank in ranks] == [1000, 2000, 3000]
    tare("merge", "-o", "all", *ranks)
    assert calls("all")["step"] == 6000
    spread = next(row for row in report("all")["spread"] if row["symbol"] == "main")
    assert 0 < spread["min_ns"] <= spread["mean_ns"] <= spread["max_ns"]
    assert spread["max_in"] in ranks
