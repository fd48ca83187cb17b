"""What could happen to a program in the instant for which ptrace holds one of its threads."""
import os
import shutil

import pytest
from harness import TARE, build, report, run, tare

OFTEN = ["run", "-q", "--sampler=ptrace", "--rate=5000"]
MODES = pytest.mark.parametrize("options", [[], ["--no-probes"]], ids=["probed", "no probes"])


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
