"""What could happen to a program in the instant for which ptrace holds one of its threads."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TARE, TIMEOUT, build, eventually, report, run, tare

OFTEN = ["run", "-q", "--sampler=ptrace", "--rate=5000"]
MODES = pytest.mark.parametrize("options", [[], ["--no-probes"]], ids=["probed", "no probes"])


def long_calls():
    return build("tests/programs/long_calls.c", "-D_GNU_SOURCE")


def notes_of(*options, how, flags=()):
    tare(*OFTEN, *options, build("tests/programs/ignores_signals.c", *flags), how)
    return " ".join(report()["notes"])


def cpu_ns(symbol):
    return next(row for row in report()["functions"] if row["symbol"] == symbol)["total_cpu_ns"]


def most_running_ns():
    return max(thread["os_ns"]["running"] for thread in report()["threads"])


@pytest.fixture
def no_marks():
    for mark in Path(os.environ["XDG_CACHE_HOME"]).glob("tare/*.needs-positions"):
        mark.unlink()


@MODES
@pytest.mark.parametrize("how", ["first", "children"])
def test_an_ignored_signal_breaks_no_wait_of_another_thread(options, how):
    assert "a signal that it ignores" in notes_of(*options, how=how)


@pytest.mark.parametrize("how", ["first", "children", "quiet"])
def test_a_thread_that_must_not_be_stopped_is_timed_by_its_probes(no_marks, how):
    assert "timed by its probes' position" in notes_of(how=how)
    assert report()["samplers"] == ["ptrace", "probes"]
    assert cpu_ns("work") > 0.7 * most_running_ns()


def test_time_from_before_and_after_the_change_of_source_is_kept():
    notes_of("--time=both_halves", how="late")
    assert min(cpu_ns("before"), cpu_ns("keep_working")) > 0.15 * most_running_ns()
    assert 0.8 < (cpu_ns("before") + cpu_ns("keep_working")) / most_running_ns() < 1.05
    [call] = report("--slowest", 1)["slowest"]
    halves = {node["name"]: node["total_ns"] for node in call["tree"]}
    assert all(halves[name] > 0.8 * cpu_ns(name) for name in ("before", "keep_working"))


def test_a_command_that_was_not_foreseen_gets_the_longer_probes_next_time(no_marks):
    unforeseen = {"how": "first", "flags": ["-DBY_SIGACTION"]}
    assert "Record the same command again" in notes_of(**unforeseen)
    for _ in range(2):
        assert "lacks samples" not in notes_of(**unforeseen)
        assert cpu_ns("work") > 0.7 * most_running_ns()


def test_no_signal_need_be_foretold_in_a_program_with_probes(no_marks):
    assert "Record the same command again" in notes_of(how="quiet", flags=["-DBY_SIGACTION"])


def test_attaching_sees_such_a_thread_beforehand(no_marks):
    program = build("tests/programs/ignores_signals.c", "-DBY_SIGACTION")
    with subprocess.Popen([program, "first", "go"]) as target:
        try:
            eventually(lambda: any("poll" in path.read_text()
                                   for path in Path(f"/proc/{target.pid}/task").glob("*/wchan")))
            tare("attach", "-q", "--sampler=ptrace", "--duration=0.3", target.pid)
        finally:
            Path("go").touch()
        assert target.wait(TIMEOUT) == 0
    assert cpu_ns("work") > 0.7 * most_running_ns()


def test_without_a_cache_the_note_names_the_option(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert "Try --sampler probes" in notes_of(how="first", flags=["-DBY_SIGACTION"])


@pytest.mark.parametrize("how", ["worker", "alone"])
def test_a_thread_whose_stop_is_harmless_is_sampled_all_the_same(how):
    notes_of("--no-probes", how=how)
    assert any(row["symbol"] == "work" and row["self_cpu_ns"] for row in report()["functions"])


@MODES
@pytest.mark.parametrize("kind", [
    "devices", "randomness", "files", "sending", "splicing", "receiving", "batches", "datagrams",
    "completions", "ring", "listing"])
def test_a_call_that_a_stop_cuts_short_is_finished(options, kind):
    tare(*OFTEN, *options, long_calls(), kind)
    assert "returned early" not in " ".join(report()["notes"])


@MODES
def test_a_thread_whose_call_cannot_be_finished_is_left_alone(options):
    tare(*OFTEN, *options, long_calls(), "ancillary")
    assert "could cut its recvmsg short" in " ".join(report()["notes"])


def test_such_a_thread_is_timed_by_its_probes_the_next_time(no_marks):
    for expected in "lacks samples: a stop", "found that a stop":
        tare(*OFTEN, long_calls(), "ancillary")
        assert expected in " ".join(report()["notes"])


@pytest.mark.parametrize("options, kind", [
    (["--no-probes"], "files"), (["--no-probes"], "datagrams"), ([], "receiving"), ([], "devices")])
def test_attaching_cuts_no_call_short(options, kind):
    with subprocess.Popen([long_calls(), kind, "go"]) as target:
        try:
            for _ in range(4):
                tare("attach", "-q", "--sampler=ptrace", "--duration=0.1", *options, target.pid)
        finally:
            Path("go").touch()
        assert target.wait(TIMEOUT) == 0


@MODES
def test_a_set_user_id_program_keeps_its_rights(options):
    # With either capability, the kernel would grant the rights to a traced program too.
    unprivileged = ["setpriv", "--bounding-set=-sys_ptrace,-setuid"]
    program = build("tests/programs/gains_rights.c")
    if os.geteuid():
        pytest.skip("only root can give a file away")
    shutil.copy(program, "other")
    os.chown("other", 65534, -1)
    os.chmod("other", 0o4755)
    if run(*unprivileged, program, "other", status=None).returncode:
        pytest.skip("set-user-id programs get no rights here")
    run(*unprivileged, TARE, *OFTEN, *options, program, "other")
