"""What could happen to a program in the instant for which ptrace holds one of its threads."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TARE, TIMEOUT, build, report, run, tare

OFTEN = ["run", "-q", "--sampler=ptrace", "--rate=5000"]
MODES = pytest.mark.parametrize("options", [[], ["--no-probes"]], ids=["probed", "no probes"])


def long_calls():
    return build("tests/programs/long_calls.c", "-D_GNU_SOURCE")


def notes_of(*options, how):
    tare(*OFTEN, *options, build("tests/programs/ignores_signals.c"), how)
    return " ".join(report()["notes"])


@MODES
@pytest.mark.parametrize("how", ["first", "children"])
def test_an_ignored_signal_breaks_no_wait_of_another_thread(options, how):
    assert "a signal that it ignores" in notes_of(*options, how=how)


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
