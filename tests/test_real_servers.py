"""Debian's PostgreSQL and nginx serve every request while tare comes and goes."""
import http.client
import os
import re
import signal
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import TIMEOUT, calls, eventually, report, run, tare
from residents import NOBODY, attached, changed_code, children_of, public_folder, running

pytestmark = pytest.mark.real
ATTACHMENTS = 50


@contextmanager
def serving(*command):
    with running(*command, stdout=None, stderr=None) as server:
        try:
            yield server
        finally:
            server.terminate()
            assert server.wait(TIMEOUT) == 0


def attach_often(server, load):
    """Attaches again and again while `load` is repeated, and returns how often that ran."""
    finished, outcomes = threading.Event(), []

    def repeat():
        while not finished.is_set():
            outcomes.append(load())

    client = threading.Thread(target=repeat)
    client.start()
    try:
        for _ in range(ATTACHMENTS):
            assert tare("attach", "-q", "--children", "-d", 0.05, server.pid).stderr == ""
        assert client.is_alive()
    finally:
        finished.set()
        client.join()
    assert not any(changed_code(pid) for pid in [server.pid, *children_of(server.pid)])
    assert all(outcomes)
    return len(outcomes)


def test_postgresql():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = NOBODY if os.geteuid() == 0 else []

    def pgbench(queries, *flags):
        said = run(programs / "pgbench", "-h", Path.cwd(), "-U", "tester", "-n", "-f", "query.sql",
                   "-c", 4, "-t", queries // 4, *flags, "postgres").stdout
        return int(re.search(r"actually processed: (\d+)", said)[1]) == queries

    with public_folder():
        Path("query.sql").write_text("select count(*) from pg_class")
        run(*user, programs / "initdb", "--no-sync", "-U", "tester", "data")
        with serving(*user, programs / "postgres", "-D", "data", "-k", Path.cwd(),
                     "-c", "listen_addresses=", "-c", "fsync=off") as server:
            eventually(lambda: run(programs / "pg_isready", "-h", Path.cwd(), "-U", "tester",
                                   "-d", "postgres", status=None).returncode == 0)
            assert attach_often(server, lambda: pgbench(400) and pgbench(20, "--connect")) > 0
            with attached(server.pid, "--children", "--time", "PortalRun"):
                assert pgbench(1000) and pgbench(40, "--connect")
        assert calls()["PortalRun"] == 1040
        assert "postgres: checkpointer" in [row.get("title", "").strip()
                                            for row in report()["processes"]]


class LocalConnection(http.client.HTTPConnection):
    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(TIMEOUT)
        self.sock.connect("socket")


def test_nginx():
    def fetch():
        connection = LocalConnection("localhost")
        connection.request("GET", "/")
        with connection.getresponse() as response:
            right = response.read() == b"hello"
        connection.close()
        return right

    temporary = "".join(f"{kind}_temp_path .;" for kind in
                        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    with public_folder():
        Path("nginx.conf").write_text(
            "daemon off; worker_processes 3; pid nginx.pid; events {} http { access_log off;"
            f"{temporary} server {{ listen unix:{Path.cwd()}/socket; return 200 hello; }} }}")
        with serving("/usr/sbin/nginx", "-e", "stderr", "-p", Path.cwd(), "-c",
                     "nginx.conf") as server:
            eventually(lambda: len(children_of(server.pid)) == 3)
            assert attach_often(server, fetch) > ATTACHMENTS
            with attached(server.pid, "--children"):
                assert all(fetch() for _ in range(300))
                old = set(children_of(server.pid))
                server.send_signal(signal.SIGHUP)  # which replaces the workers
                eventually(lambda: not old & set(children_of(server.pid)))
                assert all(fetch() for _ in range(200))
        assert calls()["ngx_http_process_request"] == 500
        assert len(report()["processes"]) == 7
