"""`tare boot` records until the program is ready, and then gets out of its way."""
import itertools
import os
import re
import shutil
import signal
import socket
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from harness import BUILD, TARE, TIMEOUT, build, build_text, calls, eventually, report, run, tare
from residents import (ask, changed_code, child_of, free_port, resident, resident_program, running,
                       suspended)

SENDMSG = 46
PYTHON = "/usr/bin/python3"
NOTIFIER = """
import os, socket, sys, zlib
name = os.environ["NOTIFY_SOCKET"].replace("@", "\\0")
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
    manager.sendto(b"STATUS=READY=1\\nREADY=10", name)
    zlib.adler32(b"before")
    {}
    zlib.crc32(b"after")
    sys.stdin.readline()
    manager.sendto(b"STOPPING=1", name)
"""
READY = "manager.sendto(b'READY=1', name)"


def boot(*arguments, **options):
    return tare("boot", *arguments, **options)


def booting(*flags):
    return [TARE, "boot", "-q", *flags, "--"]


def notifier(sending):
    return ["boot", "--until", "ready", PYTHON, "-c", NOTIFIER.format(sending)]


@pytest.fixture
def manager(monkeypatch):
    """A stand-in for systemd's socket."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("manager")
        listener.settimeout(TIMEOUT)
        monkeypatch.setenv("NOTIFY_SOCKET", "manager")
        yield listener


def fill_queue(manager):
    """Returns how many messages it took."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender:
        for count in itertools.count():
            try:
                sender.sendto(b"", manager.getsockname())
            except BlockingIOError:
                return count


def await_call(pid, number):
    eventually(lambda: Path(f"/proc/{pid}/syscall").read_text().split()[0] == str(number))


def await_watchers(recorder, pids):
    """Until the recorder waits for just those processes."""
    def watched():
        with suppress(FileNotFoundError):
            texts = [file.read_text() for file in Path(f"/proc/{recorder}/fdinfo").iterdir()]
            return [int(pid) for pid in re.findall(r"^Pid:\t(\S+)", "".join(texts), re.M)]
    eventually(lambda: watched() == pids)


def phases():
    return [(row["phase"], Path(row.get("module") or "").name, row["ns"])
            for row in report()["boot"]]


def time_in(phase, module):
    return sum(ns for *place, ns in phases() if place == [phase, module])


@pytest.fixture
def slow_library():
    return build("tests/programs/slow_library.c", "-shared", "-fPIC", name="libslow.so")


def test_a_librarys_constructor_has_a_phase(slow_library):
    program = build("tests/programs/obedient.c", "-Wl,--no-as-needed", slow_library)
    result = boot(program, "work")
    assert result.stdout == "1000 steps\n"
    assert re.search(r"loading obedient\n.*constructors libslow.so\n.*main obedient\n",
                     result.stderr, re.S)
    assert time_in("constructors", "libslow.so") >= 0.1e9
    assert (calls()["build_table"], calls()["step"]) == (2, 1000)
    assert "--until" not in result.stderr


def test_each_dlopen_has_a_phase(slow_library):
    boot(PYTHON, "-c", f"import asyncio, ctypes; ctypes.CDLL('{slow_library}')")
    assert time_in("dlopen", "libslow.so") >= time_in("constructors", "libslow.so") >= 0.1e9
    assert any(phase == "dlopen" and module.startswith("_asyncio") for phase, module, _ in phases())


def test_a_wrapper_script_has_phases_of_its_own(obedient):
    boot("sh", "-c", f"exec {obedient}")
    assert [row[:2] for row in phases() if row[0] in ("loading", "main")] == [
        ("loading", "dash"), ("main", "dash"), ("loading", "obedient"), ("main", "obedient")]


def test_loading_is_shared_among_the_libraries_that_the_program_needs():
    library = build_text("static char cell; char *table[2000][512] = {[0 ... 1999] = {&cell}};",
                         "-shared", "-fPIC", name="large.c")
    program = build("tests/programs/resident.c", "-Wl,--no-as-needed", library)
    said = boot(program, input="load").stderr
    shares = {module: ns for phase, module, ns in phases() if phase == "library"}
    assert max(shares, key=shares.get) == "large" and "libc.so.6" in shares
    assert not any(module.startswith("libz") for module in shares)
    assert sum(shares.values()) == pytest.approx(time_in("loading", "resident"), abs=10)
    assert "estimated" in said


def test_idle_threads_do_not_crowd_the_tables():
    said = boot(resident_program(), *["sleep"] * 4, input="settle").stderr
    assert "by 4 idle threads" in said
    waits = tare("report").stdout.partition("Where threads waited")[2]
    assert "in 4 idle threads" in waits and waits.count("wait_asleep") == 1
    assert "idle threads" not in tare("report", "--limit", 0).stdout


def test_waiting_for_a_cpu_is_not_time_on_one():
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    program = build_text("""
        #include <sched.h>
        int main(void) { for (int i = 0; i < 50; i++) sched_yield(); }""")
    with running(*on_one_cpu, "sh", "-c", "while :; do :; done"):
        run(*on_one_cpu, TARE, "boot", "-q", program)
    ran = sum(thread["os_ns"]["running"] for thread in report()["threads"])
    assert sum(function["self_cpu_ns"] for function in report()["functions"]) < 1.1 * ran + 3e6


def test_planning_is_in_no_phase(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").resolve()))
    boot(PYTHON, "-I", "-S", "-c", "pass")
    assert sum(ns for phase, _, ns in phases() if phase != "library") < report()["wall_ns"] / 2


@pytest.mark.parametrize("point, command", [("listen", "listen"), ("load_library", "load")])
def test_the_probes_are_out_before_the_program_goes_on(point, command):
    with resident("churn", "epoll", "signals", under=booting("--until", point)) as profiler:
        program = child_of(profiler, "resident")
        ask(profiler, "work")
        assert "resident" in changed_code(program)
        ask(profiler, command)
        assert not changed_code(program)
        ask(profiler, "work", "children", "threads", "load")
        assert not changed_code(program)
        assert report()["complete"] and calls()["step"] == 1000


def test_the_report_comes_while_the_program_runs_and_it_can_be_attached_to():
    with resident(under=[TARE, "boot", "--until", "listen"]) as profiler:
        ask(profiler, "listen")
        assert any("Start-up took" in line for line in profiler.stderr)
        tare("attach", "--duration", 0.05, child_of(profiler, "resident"))
        assert any("serve" in wait["path"] for wait in report()["waits"])


def test_a_child_that_was_born_earlier_loses_its_probes_too():
    with resident(under=booting("--until", "listen")) as profiler:
        print("fork", file=profiler.stdin, flush=True)
        child = int(min(profiler.stdout.readline() for _ in range(2)))
        assert changed_code(child)
        ask(profiler, "listen")
        assert not changed_code(child)


def test_where_tracing_is_refused_the_probes_are_said_to_stay():
    with resident(under=booting("--until", "listen")) as profiler:
        program = child_of(profiler, "resident")
        with running("strace", "-o", "trace", "-p", program) as tracer:
            assert "attached" in tracer.stderr.readline()
            ask(profiler, "listen")
            assert re.search("probes stay.*already traced", profiler.stderr.readline())
        assert changed_code(program)


def test_tare_ready_ends_start_up_by_default():
    Path("ready.c").write_text("""
        #include <tare.h>
        __attribute__((noipa)) void step(void) {}
        int main(void) { step(); tare_ready(); step(); return 7; }""")
    boot(build(Path("ready.c").resolve(), BUILD / "libtare.a"), status=7)
    assert calls()["step"] == 1


@pytest.mark.parametrize("sending", [READY, "manager.sendmsg([b'READY=1'], [], 0, name)"])
def test_systemds_message_ends_start_up_and_every_message_is_passed_on(manager, sending):
    tare(*notifier(sending))
    assert [manager.recv(100) for _ in range(3)][1:] == [b"READY=1", b"STOPPING=1"]
    assert "adler32" in calls() and "crc32" not in calls()


def test_messages_outlast_their_sender_and_wait_for_a_busy_manager(manager):
    later = "; print(flush=True); input(); [manager.sendto(b'LATER', name) for _ in range(5)]"
    with running(TARE, *notifier(READY + later)) as profiler:
        profiler.stdout.readline()
        assert any("Start-up took" in line for line in profiler.stderr)
        assert [manager.recv(100) for _ in range(2)][1] == b"READY=1"
        fillers = fill_queue(manager)
        recorder = child_of(profiler, "tare-recorder")
        with suspended(recorder):
            profiler.communicate("\n", TIMEOUT)
    await_call(recorder, SENDMSG)  # it has found the queue full
    assert [manager.recv(100) for _ in range(fillers + 6)][fillers:] == \
        [b"LATER"] * 5 + [b"STOPPING=1"]


def test_messages_of_a_later_main_process_are_passed_on(manager):
    successor = ("; input(); "
                 "(child := os.fork()) and (manager.sendto(b'MAINPID=%d' % child, name), exit())")
    with running(TARE, *notifier(READY + successor)) as profiler:
        recorder = child_of(profiler, "tare-recorder")
        print(file=profiler.stdin, flush=True)
        assert profiler.wait(TIMEOUT) == 0
        child = int([manager.recv(100) for _ in range(3)][2].removeprefix(b"MAINPID="))
        await_watchers(recorder, [child])
        profiler.stdin.close()
        assert manager.recv(100) == b"STOPPING=1"


def test_systemds_message_is_heard_however_it_is_sent():
    sending = "manager.connect(name); os.write(manager.fileno(), b'READY=1\\n')"
    with running(TARE, *notifier(sending)) as profiler:
        assert any("Start-up took" in line for line in profiler.stderr)
        profiler.stdin.close()
        assert profiler.wait(TIMEOUT) == 0


def test_the_environment_is_untouched_unless_the_message_is_awaited():
    assert boot("-q", "env").stdout == run("env").stdout


def test_a_daemon_may_be_ready_after_its_parent_has_gone(obedient):
    with running(TARE, "boot", "--until", "work", obedient, "daemon", "go", "work") as profiler:
        assert "waiting for" in profiler.stderr.readline()
        Path("go").touch()
        assert "daemon obedient" in profiler.stderr.read()
        assert profiler.wait(TIMEOUT) == 0
    assert report()["complete"] and "step" not in calls()


def test_the_wait_for_a_daemon_can_be_interrupted(obedient):
    with running(TARE, "boot", "--until", "listen", obedient, "daemon", "go") as profiler:
        assert "waiting for" in profiler.stderr.readline()
        profiler.send_signal(signal.SIGINT)
        assert "still running" in profiler.stderr.read()
    Path("go").touch()
    eventually(lambda: report()["complete"])


def test_a_point_that_is_never_reached_is_named(obedient):
    said = " ".join(boot("--until", "wrok", obedient, "work").stderr.split())
    assert "without reaching --until wrok" in said and "nearest name is work" in said
    assert calls()["step"] == 1000


def test_erlangs_listing_has_the_costliest_last(obedient):
    said = boot("--ascending", obedient, "work", "pid").stderr
    times = [int(time) for time in re.findall(r" - +\d+ : (\d+) us", said)]
    assert len(times) > 1 and times == sorted(times)


def test_nginx_serves_at_full_speed_once_it_listens():
    port = free_port()
    temporary = "".join(f"{kind}_temp_path .;" for kind in
                        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    Path("nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;"
        f"{temporary} server {{ listen 127.0.0.1:{port}; return 200 hello; }} }}")
    nginx = shutil.which("nginx", path="/usr/sbin")
    with running(TARE, "boot", "--until", "listen", nginx, "-e", "stderr", "-p", Path.cwd(), "-c",
                 "nginx.conf") as profiler:
        try:
            assert any("main nginx" in line for line in profiler.stderr)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(f"http://127.0.0.1:{port}").read() == b"hello"
            assert not changed_code(child_of(profiler, "nginx"))
        finally:
            profiler.terminate()
        assert profiler.wait(TIMEOUT) == 0
    assert calls()["ngx_init_cycle"] == 1 and "epoll_wait" not in calls()
