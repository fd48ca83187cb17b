"""`tare run` around whole process trees, signals, terminals and its own death."""
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import (TARE, TIMEOUT, build, build_text, calls, eventually, record, report, run,
                     shell_status, tare)
from terminal import Terminal


@contextmanager
def started(*command, under=(TARE, "run")):
    """Once the program has printed its pid, yields the process that was started and that pid."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*under, *command], text=True, **pipes) as process:
        try:
            yield process, int(re.search(r"\d+", process.stdout.readline())[0])
        finally:
            Path("go").touch()
            process.kill()


def recorder_of(process):
    return int(run("pgrep", "-P", process.pid, "-x", "tare-recorder").stdout)


def test_a_parallel_build_is_one_profile(obedient):
    Path("other").write_bytes(obedient.read_bytes())
    Path("other").chmod(0o755)
    Path("Makefile").write_text(f"all: a b c d\na b c:; @{obedient} work\nd:; @./other work pid\n")
    pid = re.search(r"pid (\d+)", record("make", "-j2").stdout)[1]
    assert calls()["step"] == 4000
    assert calls("--process", "obedient")["step"] == 3000
    assert calls("--process", pid)["step"] == 1000
    assert "step" not in calls("--process", "make")
    names = [process["name"] for process in report()["processes"]]
    assert (names.count("obedient"), names.count("other")) == (3, 1)


@pytest.mark.parametrize("script", [
    "env -i $0 work", "exec env LD_PRELOAD= $0 work", "cd /; setsid -w $0 work",
    "echo work | xargs $0 | cat", "(exec 2>&- <&-; $0 work) & wait",
    "/lib64/ld-linux-x86-64.so.2 $0 work",
    "/usr/bin/python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:], env={})' $0 work"])
def test_children_are_followed(obedient, script):
    assert record("sh", "-c", script, obedient).stdout == "1000 steps\n"
    assert calls()["step"] == 1000


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/env sh", "# no interpreter"])
def test_a_script_is_followed(obedient, first_line):
    Path("script").write_text(f"{first_line}\n{obedient} work\n")
    Path("script").chmod(0o755)
    record("./script")
    assert calls()["step"] == 1000


def test_run_returns_before_a_daemon_and_the_file_is_finished_after_it(obedient):
    try:
        # Returning at all shows that the recorder holds neither of the pipes.
        result = tare("run", obedient, "work", "daemon", "go", "work", "child")
        assert re.search(r"still running|live on|lives on", result.stderr)
        assert not report()["complete"]
    finally:
        Path("go").touch()
    eventually(lambda: report()["complete"])
    assert calls()["step"] == 3000


@pytest.mark.parametrize("setting", [
    "", "env -i", "env LD_PRELOAD=libm.so.6 ASAN_OPTIONS=detect_leaks=0", "env LD_PRELOAD=",
    "env --ignore-signal=INT,PIPE,CHLD --block-signal=USR1,TERM",
    f"nice taskset -c {min(os.sched_getaffinity(0))}",
    "sh -c 'umask 027; ulimit -S -n 64; exec \"$@\" 7</dev/null <&- 2>&-' sh"])
@pytest.mark.parametrize("parent", [[], ["env"]], ids=["first", "after-exec"])
def test_the_program_finds_its_surroundings_unchanged(setting, parent):
    command = [*parent, build("tests/programs/surroundings.c"), "", "-q", "two words"]
    before = shlex.split(setting)
    assert run(*before, TARE, "run", "-q", *command).stdout == run(*before, *command).stdout


def test_the_streams_and_the_status_are_the_programs():
    result = record("sh", "-c", "cat; echo oops >&2; exit 3", input="some\ninput", status=3)
    assert (result.stdout, result.stderr) == ("some\ninput", "oops\n")


def test_death_by_a_signal_is_passed_on():
    assert shell_status(record("sh", "-c", "kill -USR1 $$", status=None)) == 128 + signal.SIGUSR1


def test_a_closed_pipe_ends_the_program_and_not_the_recording():
    assert run("sh", "-c", "$0 run -q yes | head -1", TARE).stdout == "y\n"
    assert report()["complete"]


def test_ctrl_c_reaches_the_program_once_and_the_report_follows(obedient):
    with Terminal(TARE, "run", obedient, "work", "catch", "pid", "signal") as terminal:
        terminal.expect(r"pid \d+")
        terminal.type("\x03")
        assert terminal.expect(r"\d+ signals").endswith("1 signals")
        terminal.expect(r"tare\.data|tare report")
    assert calls()["step"] == 1000


def test_ctrl_c_that_kills_the_program_still_gives_the_report(obedient):
    with Terminal(TARE, "run", obedient, "work", "pid", "echo") as terminal:
        terminal.expect(r"pid \d+")
        terminal.type("\x03")
        terminal.expect(r"tare\.data|tare report")
    assert calls()["step"] == 1000


def test_job_control(obedient):
    with Terminal("bash", "--norc", "+o", "history") as shell:
        shell.type(f"{TARE} run -q {obedient} work pid echo echo work\n")
        shell.expect(r"pid \d+")
        shell.type("first\n")
        shell.expect("read <first>")
        shell.type("\x1a")
        shell.expect("Stopped")
        shell.type("fg; echo status $?\n")
        shell.expect("obedient work")
        shell.type("second\n")
        shell.expect("read <second>")
        assert shell.expect(r"status \d+").endswith("status 0")
    assert calls()["step"] == 2000


def test_an_interactive_shell_can_be_profiled(obedient):
    with Terminal(TARE, "run", "bash", "--norc", "+o", "history") as shell:
        shell.type(f"{obedient} work pid echo\n")
        assert "no job control" not in shell.expect(r"pid \d+")
        shell.type("\x1a")
        shell.expect("Stopped")
        shell.type("kill -9 %1; wait; exit; exit\nexit\n")
        shell.expect(r"tare\.data|tare report")
    assert calls()["step"] == 1000


def test_sigterm_to_tare_is_passed_on(obedient):
    with started(obedient, "catch", "pid", "signal", "work") as (process, _):
        process.terminate()
        assert process.communicate(timeout=TIMEOUT)[0] == "1 signals\n1000 steps\n"
        assert process.returncode == 0
    assert calls()["step"] == 1000


def test_killing_the_program_loses_no_counts(obedient):
    with started(obedient, "work", "pid", "go") as (process, pid):
        os.kill(pid, signal.SIGKILL)
        process.communicate(timeout=TIMEOUT)
        assert shell_status(process) == 128 + signal.SIGKILL
    assert calls()["step"] == 1000


@pytest.mark.parametrize("victims", [["run"], ["recorder"], ["recorder", "run"]], ids="+".join)
def test_the_program_outlives_tare(obedient, victims):
    with started(obedient, "pid", "go", "child", "work") as (process, _):
        pids = {"run": process.pid, "recorder": recorder_of(process)}
        for victim in victims:
            os.kill(pids[victim], signal.SIGKILL)
        Path("go").touch()
        assert process.communicate(timeout=TIMEOUT)[0] == "1000 steps\n" * 2
    if "recorder" in victims:
        left = tare("report", "--json", status=None)
        assert left.returncode == 2 or not report()["complete"]


@pytest.fixture
def small_disk():
    """Runs a script with a small disk on the folder `disk`. In it, $0 is tare."""
    if run("unshare", "-rm", "mount", "-t", "tmpfs", "none", ".", status=None).returncode:
        pytest.skip("needs a mount namespace for a small disk")
    Path("disk").mkdir()
    return lambda script, *arguments, **options: run(
        "unshare", "-rm", "sh", "-c", f"mount -t tmpfs -o size=256k none disk && {script}", TARE,
        *arguments, **options)


def test_a_disk_that_fills_up_loses_neither_this_profile_nor_an_earlier_one(obedient, small_disk):
    record(obedient, "work", output="earlier")
    result = small_disk("""cp earlier disk/p
        TMPDIR=. $0 run -q -o disk/p sh -c "cat /dev/zero >disk/filler 2>&-; $1 work work"
        cmp -s earlier disk/p || cmp earlier disk/p.old""", obedient)
    assert result.stdout == "2000 steps\n"
    [rescued] = Path().glob("tare-*.data")
    assert f"disk/p: No space left on device; saved as ./{rescued} instead" in result.stderr
    assert calls(rescued)["step"] == 2000


def test_a_disk_that_is_already_full_stops_the_run_before_it_starts(small_disk):
    result = small_disk("cat /dev/zero >disk/filler 2>&-; $0 run -o disk/p touch ran", status=125)
    assert "No space left on device; choose another place" in result.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("folder", ["my tools", "a:b", "$LIB"])
def test_tares_own_path_may_hold_what_the_loader_would_misread(obedient, folder):
    Path(folder).mkdir()
    for file in (TARE, TARE.with_name("libtare-runtime.so")):
        shutil.copy(file, folder)
    result = run(f"{folder}/tare", "run", "-q", "sh", "-c", f"{obedient} work; {obedient} work")
    assert (result.stderr, calls()["step"]) == ("", 2000)


def test_a_recording_inside_another_is_whole_and_the_outer_one_says_so(obedient):
    record(TARE, "run", "-q", "-o", "inner", obedient, "work", output="outer",
           env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    assert calls("inner")["step"] == 1000
    assert any("obedient was not recorded" in note for note in report("outer")["notes"])


def test_gdb_gives_the_same_backtrace(obedient):
    def backtrace(pid):
        eventually(lambda: Path(f"/proc/{pid}/stat").read_text().split()[2] == "S")
        gdb = run("gdb", "-nx", "-batch", "-ex", "set backtrace past-main", "-ex", "bt", "-p", pid,
                  status=None)
        if "ptrace: Operation not permitted" in gdb.stderr:
            pytest.skip("gdb may not attach here")
        return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", gdb.stdout, re.M)

    found = []
    for under in ([], [TARE, "run"]):
        with started(obedient, "pid", "echo", under=under) as (process, pid):
            found.append(backtrace(pid))
            process.communicate("\n")
    assert "echo_line" in found[0] and found[1] == found[0]


def test_profiles_and_plans_are_private(obedient, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    for _ in range(2):
        record(obedient, "work", umask=0)
    plans = list(Path("cache/tare").rglob("*"))
    assert plans
    for path in map(Path, ["tare.data", "tare.data.old", "cache/tare", *plans]):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:len(data) // 2],
    lambda data: data[:len(data) // 2] + b"\xcc" * (len(data) - len(data) // 2)],
    ids=["empty", "cut", "overwritten"])
def test_a_damaged_plan_is_made_again(obedient, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    record(obedient)
    for plan in filter(Path.is_file, Path("cache").rglob("*")):
        plan.write_bytes(damage(plan.read_bytes()))
    record(obedient, "work")
    assert calls()["step"] == 1000


def test_there_need_be_no_cache(obedient):
    for environment in ({}, {"XDG_CACHE_HOME": "/dev/null"}):
        record(obedient, "work", env=environment | {"HOME": "/dev/null"})
        assert calls()["step"] == 1000


def test_a_program_changed_in_place_gets_a_new_plan():
    for level in ("-O2", "-O0"):
        program = build("tests/programs/obedient.c", level, "-Wl,--build-id=0x1234567890abcdef")
        Path("program").write_bytes(program.read_bytes())
        Path("program").chmod(0o755)
        record("./program", "work")
        assert calls()["step"] == 1000


def test_tare_can_profile_itself(obedient):
    assert record(TARE, "run", "-q", "-o", "inner", obedient, "work").stdout == "1000 steps\n"
    assert calls("inner")["step"] == 1000


@pytest.mark.parametrize("seed", range(8))
def test_the_recorder_survives_a_wild_pointer(seed):
    result = record(build("tests/programs/scribbler.c"), seed, status=None)
    assert result.returncode == 42 and "Sanitizer" not in result.stderr, result.stderr
    assert report()["complete"]


@pytest.mark.parametrize("own_proc", [[], ["--mount-proc"]], ids=["same-proc", "own-proc"])
def test_children_in_another_pid_namespace(obedient, own_proc):
    unshare = ["unshare", "--pid", "--fork", *own_proc]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("needs a pid namespace")
    script = "($0 work child) & $0 work; wait"
    assert record(*unshare, "sh", "-c", script, obedient).stdout == "1000 steps\n" * 3
    assert report()["complete"]
    if own_proc:
        assert any("could not reach the recording" in note for note in report()["notes"])
    else:
        assert calls()["step"] == 3000


def test_the_runtime_starts_before_a_library_that_also_asks_to_be_first():
    """As libpthread does before glibc 2.34."""
    library = build_text("""
        #include <stdio.h>
        __attribute__((noipa)) void early(char **texts) { while (*texts) puts(*texts++); }
        __attribute__((constructor)) static void begin(int count, char **words, char **variables) {
            early(variables);
        }""", "-shared", "-fPIC", "-Wl,-z,initfirst", name="first.c")
    program = build_text("int main(void) { return 0; }", "-Wl,--no-as-needed", library)
    environment = {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}
    assert record(program, env=environment).stdout == run(program, env=environment).stdout
    assert calls()["early"] == 1


def test_the_function_that_an_old_linker_gives_as_a_librarys_entry_point_is_counted():
    library = build_text("int first(int x) { return x * 1000 + 1; }", "-shared", "-fPIC",
                         "-Wl,-e,first", name="first.c")
    record(build_text("int first(int); int main(void) { return first(0) - 1; }", library))
    assert calls()["first"] == 1


@pytest.mark.parametrize("limit", range(6, 16))
def test_too_few_descriptors_never_hang_a_run(limit):
    result = run("prlimit", f"--nofile={limit}", TARE, "run", "-q", "sleep", 0.02, status=None)
    assert result.returncode == 0 or (result.returncode == 125 and "tare: " in result.stderr)
