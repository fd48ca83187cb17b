"""`tare attach` records a running program exactly, and leaves it as it found it."""
import os
import random
import select
import shutil
import signal
import socket
import threading
from pathlib import Path

import pytest
from harness import (BUILD, TARE, TIMEOUT, build, build_text, calls, eventually, folded, refusal,
                     report, run, tare)
from residents import (NOBODY, as_root, ask, attached, changed_code, child_of,
                       free_port, mappings, needs_events, public_folder, resident,
                       resident_program, running)

WAITS = {"epoll": "wait_in_epoll", "sigtimedwait": "wait_for_signal", "recv": "wait_on_socket",
         "poll": "wait_in_poll", "sleep": "wait_asleep"}


def attach_briefly(pid, *flags):
    return tare("attach", "-q", "--duration", 0.01, *flags, pid)


def await_states(pid, state):
    """Until every thread is in that state of proc(5)."""
    eventually(lambda: {stat.read_text().split()[2]
                        for stat in Path(f"/proc/{pid}/task").glob("*/stat")} == {state})


def functions():
    return {function["symbol"]: function for function in report()["functions"]}


@pytest.mark.parametrize("flags", [[], ["--clock", "ticks"], ["--time", "work"],
                                   ["--module", "libc*"], ["--max-nodes", "1000"]], ids=str)
def test_counts_are_exact_and_the_code_is_restored(flags):
    with resident("churn") as process:
        for times in 1, 2:
            ask(process, "work")
            with attached(process.pid, *flags[:times % 2 * 2]) as profiler:
                assert "resident" in changed_code(process.pid)
                ask(process, *["work"] * times)
            assert not changed_code(process.pid)
            assert [count for path, count in folded().items()
                    if path[-4:] == ("main", "serve", "work", "step")] == [1000 * times]
            assert report()["complete"] and report()["lost_events"] == 0
            assert "Saved as tare.data" in profiler.summary


def test_functions_can_be_excluded():
    with resident() as process, attached(process.pid, "--exclude", "step"):
        ask(process, "work")
    assert (calls()["work"], calls().get("step", 0)) == (1, 0)


def await_waiting(*names):
    """Until the live recording has given each of those functions some time."""
    eventually(lambda: all(functions().get(name, {}).get("total_ns") for name in names))


def test_waiting_threads_wait_on_and_get_their_time():
    with resident(*WAITS) as process:
        await_states(process.pid, "S")
        with attached(process.pid):
            await_waiting("serve", *WAITS.values())
    found = functions()
    assert [found[name]["calls"] for name in ["main", "serve", *WAITS.values()]] == [0] * 7
    assert all(any(name in wait["path"] for wait in report()["waits"]) for name in WAITS.values())


@pytest.mark.parametrize("thread, function, state", [
    ("descriptor", "wait_for_descriptor", "io"), ("condition", "wait_for_condition", "lock"),
    ("poll", "wait_in_poll", "sleep"), ("sleep", "wait_asleep", "sleep")])
def test_a_timed_wait_that_began_earlier_keeps_its_kind(thread, function, state):
    def kinds():
        return {wait["state"] for wait in report().get("waits", [])
                if function in wait["path"]} & {"io", "lock", "sleep"}

    with resident(thread) as process:
        await_states(process.pid, "S")
        with attached(process.pid):
            assert eventually(kinds) == {state}


def test_a_sleep_is_neither_broken_nor_begun_again():
    with resident() as process:
        print("nap", file=process.stdin, flush=True)
        # A sleep that began again at each attachment would never end.
        eventually(lambda: attach_briefly(process.pid) and
                   select.select([process.stdout], [], [], 0)[0])
        assert process.stdout.readline() == "done\n"


def test_times_count_from_the_moment_that_the_probes_were_in(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").resolve()))
    with resident() as process, attached(process.pid, "--time", "work"):
        ask(process, "work")
    call, = report()["slowest"]
    assert call["start_ns"] + call["ns"] < report()["wall_ns"] + 5e6


def test_a_program_whose_main_thread_has_exited_is_recorded_and_restored():
    with resident() as process:
        ask(process, "retire")
        eventually(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "Z")
        thread, = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        with attached(process.pid):
            ask(process, "work")
        assert not changed_code(thread)
    assert calls()["step"] == 1000


def test_a_program_that_lives_in_a_signal_handler_is_recorded():
    with resident() as process:
        ask(process, "handler")
        with attached(process.pid):
            ask(process, "work")
    assert calls()["step"] == 1000


ECHO = r"""
#include <sys/prctl.h>
#include <unistd.h>
__attribute__((noipa)) void SERVE(int depth) {
    char line[depth];
    while (read(0, line, 100) > 0 && write(1, "done\n", 5) > 0) continue;
}
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    SERVE(DEPTH);
}"""


@pytest.mark.parametrize("flags", [
    "-DSERVE=serve -DDEPTH=1000000",
    "-DSERVE=after_fork -DDEPTH=100",
    "-DSERVE=serve -DDEPTH=100 -fno-pic -mcmodel=large -pie -Wl,-z,notext",
], ids=["at the end of its stack", "below a function named like a lock's", "with text relocations"])
def test_an_unusual_program_is_recorded(flags):
    with resident(program=build_text(ECHO, "-Wl,-z,now", *flags.split())) as process:
        with attached(process.pid):
            ask(process, "once")
    assert calls()["write"] == 1
    assert ("rewrites its code" in str(report().get("notes"))) == ("notext" in flags)


def test_a_long_write_is_not_cut_short():
    with resident() as process:
        print("write", file=process.stdin, flush=True)
        written = len(os.read(process.stderr.fileno(), 10000))
        for _ in range(3):
            tare("attach", "-q", "--duration", 0.1, process.pid)
            assert functions()["write_at_length"]["total_ns"] > 0
            written += len(os.read(process.stderr.fileno(), 10000))
        with attached(process.pid):
            assert process.stderr.read((1 << 20) - written) == "\0" * ((1 << 20) - written)
            assert process.stdout.readline() == "done\n"


def test_a_child_that_ends_while_threads_are_being_stopped_breaks_no_wait():
    with resident("children", "children", "churn", "threads", "epoll", "recv") as process:
        for _ in range(20):
            attach_briefly(process.pid, "--sampler", "probes")


def test_a_thread_that_is_about_to_be_born_is_waited_for():
    with running(build("tests/programs/slow_birth.c", "-D_GNU_SOURCE", "-Wl,-z,now")) as process:
        assert process.stdout.readline() == "held\n"
        tare("attach", "-q", "--duration", 0.6, process.pid)
        process.stdin.close()
        assert process.wait() == 0
    assert any(row["symbol"] == "step" and row["calls"] for row in report()["functions"])


@pytest.mark.parametrize("thread", ["spin", "signals", "threads", "malloc", "plugins", "children",
                                    "coroutine"])
def test_a_busy_program_survives_many_attachments(thread):
    with resident(thread) as process:
        for flags in [[], ["--clock", "ticks"], ["--exclude", "mix"]] * 4:
            assert attach_briefly(process.pid, *flags).stderr == ""
        assert not changed_code(process.pid)


def test_the_only_thread_may_be_busy_in_the_allocator():
    loop = "import ctypes\nctypes.CDLL(None).prctl(0x59616d61, -1)\nprint(flush=True)\n" \
           "while True: bytearray(5000)"
    with running("/usr/bin/python3", "-c", loop) as process:
        process.stdout.readline()
        tare("attach", "-q", "--duration", 0.2, process.pid)
        assert process.poll() is None
    assert calls()["malloc"] > 0


def test_attaching_again_piles_nothing_up():
    def holdings(pid):
        return (sum(end - start for start, end, *_ in mappings(pid)), os.listdir(f"/proc/{pid}/fd"))

    with resident("epoll") as process:
        await_states(process.pid, "S")
        attach_briefly(process.pid)
        before = holdings(process.pid)
        for _ in range(10):
            attach_briefly(process.pid)
        assert holdings(process.pid) == before


FOLLOWER = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
__attribute__((noipa)) int helper(int x) { return x * 1000 + 7; }
unsigned char *volatile known = (unsigned char *)helper;
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    unsigned char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        unsigned char *target = known;
        if (*target == 0xe9) target += 5 + *(int *)(target + 1);
        if (*line == 'c') memcpy(code, "\xff\x25\0\0\0\0", 6), memcpy(code + 6, &target, 8);
        puts(((int (*)(int))code)(2) == 2007 && (target != known) == !!strchr(line, '+')
             ? "done" : "wrong");
    }
}"""


# The program compiles a call that skips a jump at its target, as PyPy does. A + expects that jump.
def test_generated_code_may_go_on_calling_a_stub():
    with running(build_text(FOLLOWER, "-fcf-protection=none")) as process:
        ask(process, "compile")
        with attached(process.pid):
            ask(process, "compile+")
        sizes = []
        for flags in [[], ["--clock", "ticks"]] * 3:
            ask(process, "run")
            with attached(process.pid, *flags):
                ask(process, "run+")
            assert calls()["helper"] == 1
            sizes.append(sum(end - start for start, end, *_ in mappings(process.pid)))
        assert len(set(sizes[1:])) == 1 and not changed_code(process.pid)


def test_a_library_that_is_loaded_meanwhile_is_probed_and_restored():
    with resident() as process:
        with attached(process.pid):
            ask(process, "load")
        assert not changed_code(process.pid)
    assert calls()["zlibVersion"] == 1


def test_a_child_runs_without_probes():
    with resident() as process, attached(process.pid):
        print("fork", file=process.stdin, flush=True)
        child = int(min(process.stdout.readline() for _ in range(2)))
        assert not changed_code(child)
    assert "work" not in calls()


@pytest.mark.parametrize("end", ["exec", "exit", "kill"])
def test_the_recording_ends_with_the_program(end):
    with running(resident_program()) as process:
        ask(process, "nothing")
        with attached(process.pid) as profiler:
            ask(process, "work")
            {"exec": lambda: ask(process, "exec"), "exit": process.stdin.close,
             "kill": process.kill}[end]()
            assert profiler.wait(TIMEOUT) == 0
    assert calls()["step"] == 1000 and report()["complete"]


@pytest.mark.parametrize("namespaces", ["--pid", "--pid --mount-proc"])
def test_a_container_needs_nothing_of_tares(namespaces):
    unshare = ["unshare", "--map-root-user", "--mount", "--kill-child", *namespaces.split()]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    Path("inside").mkdir()
    script = (f"mount -t tmpfs none inside && cp $0 inside && mount -t tmpfs none {BUILD} && "
              "exec inside/resident $@")
    with resident("epoll", under=[*unshare, "sh", "-c", script]) as process:
        with attached(child_of(process, "resident")):
            ask(process, "work", "threads")
            await_waiting("wait_in_epoll")
            eventually(lambda: "churn" in calls())
    assert folded()["main", "serve", "work", "step"] == 1000
    assert calls()["churn"] == 1


def test_a_program_whose_file_was_replaced_is_recorded_as_it_runs():
    shutil.copy(resident_program(), "resident")
    with resident(program="./resident") as process:
        os.replace(shutil.copy("/bin/true", "new"), "resident")
        with attached(process.pid):
            ask(process, "work")
    assert calls()["step"] == 1000


def test_a_stopped_program_loses_its_probes_and_stays_stopped():
    with resident("churn") as process:
        with attached(process.pid):
            process.send_signal(signal.SIGSTOP)
            await_states(process.pid, "T")
        assert not changed_code(process.pid)
        await_states(process.pid, "T")
        process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("victim", ["profiler", "recorder"])
def test_either_half_of_tare_cleans_up_for_the_other(victim):
    with resident("churn", *WAITS) as process, attached(process.pid) as profiler:
        ask(process, "work")
        os.kill(profiler.pid if victim == "profiler" else child_of(profiler, "tare-recorder"), 9)
        assert profiler.wait(TIMEOUT) != 0
        eventually(lambda: not changed_code(process.pid))
        assert victim == "profiler" or "the recorder has died" in profiler.stderr.read()
    assert victim == "recorder" or calls()["step"] == 1000


def attach_with_killer(pid, **settings):
    """See programs/kill_at_step.c."""
    killer = build("tests/programs/kill_at_step.c", "-shared", "-fPIC")
    checks = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return run("env", f"LD_PRELOAD={killer}", f"ASAN_OPTIONS={checks}",
               *(f"{name}={value}" for name, value in settings.items()),
               TARE, "attach", "-q", "--duration", 0.001, pid, status=None)


def some_steps(pid, count):
    """A choice among the steps that it takes to attach to such a process, and to leave it."""
    Path("steps").touch()
    assert attach_with_killer(pid).returncode == 0
    return random.Random(1).sample(range(1, Path("steps").stat().st_size), count)


def test_the_program_outlives_the_death_of_all_tare_at_any_moment():
    with resident("churn", "signals", "sleep", "descriptor", "condition") as process:
        statuses = set()
        for step in some_steps(process.pid, 40):
            statuses.add(attach_with_killer(process.pid, KILL_AT=step).returncode)
            ask(process, "work")
        assert -signal.SIGKILL in statuses
        eventually(lambda: tare("attach", "-d", 0.01, process.pid, status=None).returncode == 0)
        assert not changed_code(process.pid)


def test_gdb_can_follow():
    with resident() as process:
        attach_briefly(process.pid)
        assert "serve" in run("gdb", "-nx", "-batch", "-p", process.pid, "-ex", "bt").stdout


@pytest.mark.parametrize("pid, cause", [("nginx", "pgrep"), ("0", "pgrep"), ("1x", "pgrep"),
                                        (2**22 + 1, "no process")])
def test_a_bad_pid_is_refused(pid, cause):
    assert cause in refusal("attach", pid)


def test_a_thread_is_refused_with_its_process():
    with resident("epoll") as process:
        thread, = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        assert f"its process, {process.pid}" in refusal("attach", thread)


def test_a_process_that_has_ended_is_refused():
    with running("true") as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert "has ended" in refusal("attach", process.pid)


def test_a_process_that_ends_halfway_is_said_to_have():
    with resident("epoll") as process:
        steps = some_steps(process.pid, 20)
    refusals = 0
    for step in steps:
        with running(resident_program(), "epoll") as process:
            ask(process, "nothing")
            result = attach_with_killer(process.pid, KILL_AT=step, KILL_TARGET=process.pid)
        assert (result.returncode, result.stderr) == (0, "") or "has ended" in result.stderr
        refusals += result.returncode != 0
    assert refusals


def test_a_stopped_process_is_refused():
    with resident() as process:
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        assert "kill -CONT" in refusal("attach", process.pid)
        process.send_signal(signal.SIGCONT)


def test_a_traced_process_is_refused():
    with resident() as process, running("gdb", "-nx", "-q", "-p", process.pid) as gdb:
        eventually(lambda: f"TracerPid:\t{gdb.pid}" in
                   Path(f"/proc/{process.pid}/status").read_text())
        assert f"traced by process {gdb.pid}" in refusal("attach", process.pid)
        gdb.communicate("detach\n")


def under_yama(scope):
    """The start of a command line for tare, on what looks like a kernel with that setting."""
    script = ("cd /proc/sys && mount -t tmpfs none kernel && mkdir kernel/yama && "
              f'echo {scope} >kernel/yama/ptrace_scope && cd - >/dev/null && exec "$@"')
    # LeakSanitizer traces its own process.
    mock = ["unshare", "--mount", "sh", "-c", script, "sh", "env", "ASAN_OPTIONS=detect_leaks=0",
            build("tests/programs/forbid_tracing.c")]
    if run(*mock, "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    return [*mock, TARE]


@pytest.mark.parametrize("scope, remedy", [(1, "ptrace_scope to 0"), (2, "as root"),
                                           (3, "'tare run'")])
def test_yamas_refusal_has_its_remedy(scope, remedy):
    with resident() as process:
        said, = run(*under_yama(scope), "attach", process.pid, status=2).stderr.splitlines()
    assert "Yama forbids" in said and remedy in said


@needs_events
def test_sampling_is_refused_by_yama_only_where_it_needs_ptrace():
    with resident("spin") as process:
        command = [*under_yama(1), "attach", "-q", "--no-probes", "--duration", 0.3, process.pid]
        said = run(build("tests/programs/forbid_perf_events.c"), *command, status=2).stderr
        assert "Yama forbids" in said
        run(*command)
    assert functions()["spin"]["self_cpu_ns"] > 0


def test_a_profiled_process_is_refused_and_its_recording_goes_on():
    with resident(under=[TARE, "run", "-q"]) as profiler:
        assert "already being profiled" in refusal("attach", child_of(profiler, "resident"))
        ask(profiler, "work")
    assert calls()["step"] == 1000
    with resident() as process, attached(process.pid):
        assert "already being profiled" in refusal("attach", process.pid)
        ask(process, "work", "work")
    assert calls()["step"] == 2000


def test_a_static_program_is_refused_and_the_old_profile_stays():
    Path("tare.data").write_text("old")
    with resident(program=resident_program("-static")) as process:
        assert "linked statically" in refusal("attach", process.pid)
    assert Path("tare.data").read_text() == "old"


def test_code_that_may_no_longer_change_keeps_its_probes_and_runs_on():
    if run(resident_program(), input="harden", status=None).returncode:
        pytest.skip("this kernel cannot forbid new code")
    with resident("churn") as process:
        ask(process, "harden")
        assert "security policy" in refusal("attach", process.pid)
    with resident("churn") as process:
        with attached(process.pid) as profiler:
            ask(process, "harden")
        assert "the probes stay in" in profiler.summary


@pytest.fixture
def public_tare():
    """A copy that another user can run, in a folder where that user can write."""
    with public_folder(TARE, BUILD / "libtare-runtime.so", resident_program()):
        yield [*NOBODY, "./tare"]


@as_root
def test_another_users_process_is_refused(public_tare):
    with resident() as process:
        assert "belongs to user 0" in run(*public_tare, "attach", process.pid, status=2).stderr


@as_root
def test_root_is_not_needed_and_may_attach_to_anybody(public_tare):
    with resident(under=NOBODY, program="./resident") as process:
        run(*public_tare, "attach", "--duration", 0.01, process.pid)
        with attached(process.pid):
            ask(process, "work")
    assert calls()["step"] == 1000


@as_root
def test_a_sandbox_that_would_kill_the_program_is_not_provoked(public_tare):
    with resident(under=NOBODY, program="./resident") as process:
        ask(process, "sandbox")
        assert "seccomp" in run(*public_tare, "attach", process.pid, status=2).stderr


def test_memcached_fails_no_request_in_a_hundred_attachments():
    address = "127.0.0.1", free_port()
    finished, answered, wrong = threading.Event(), [], []

    def load():
        while not finished.wait(0.001):
            value = b"%08d" % len(answered)
            with socket.create_connection(address, TIMEOUT) as client:
                client.sendall(b"set key 0 0 8\r\n%b\r\nget key\r\nquit\r\n" % value)
                answer = client.makefile("rb").read()
            right = answer == b"STORED\r\nVALUE key 0 8\r\n%b\r\nEND\r\n" % value
            (answered if right else wrong).append(answer)

    def listens():
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    with running("memcached", "-u", "nobody", "-l", address[0], "-p", address[1]) as server:
        eventually(listens)
        client = threading.Thread(target=load)
        client.start()
        try:
            for _ in range(99):
                attach_briefly(server.pid)
            tare("attach", "--duration", 0.5, server.pid)
            assert client.is_alive()
        finally:
            finished.set()
            client.join()
        assert not changed_code(server.pid)
    assert len(answered) > 100 and wrong == []
    assert calls()["sendmsg"] > 0
