"""One attachment covers a server's workers, old and new, and leaves them all as they were."""
import os
import shutil
import signal
from contextlib import contextmanager

import pytest
from harness import TARE, TIMEOUT, build, calls, eventually, report, run, tare
from residents import (NOBODY, as_root, ask, attached, changed_code, child_of, children_of,
                       public_folder, resident, running)

REQUESTS = 100


def prefork(*flags):
    return build("tests/programs/prefork.c", "-Wl,-z,now", *flags)


@contextmanager
def server(**options):
    with resident(**{"program": prefork()} | options) as process:
        yield process


def probed(pid):
    """Which of the process and its children have probes."""
    return [each for each in [pid, *children_of(pid)] if changed_code(each)]


@pytest.mark.parametrize("birth", ["fork", "exec"])
def test_old_and_new_workers_are_counted_and_restored(birth):
    with server() as process:
        with attached(process.pid, "--children"):
            ask(process, "work", birth, "work")
            assert len(probed(process.pid)) == 4
        assert probed(process.pid) == []
        ask(process, "work")
    assert calls()["serve"] == 5 * REQUESTS
    assert len({row["pid"] for row in report()["processes"]}) == 4
    assert [row["name"] for row in report()["modules"]].count("prefork") == 1


def test_several_processes_are_recorded_and_each_names_the_recording():
    with server() as process:
        first, second = children_of(process.pid)
        with attached(second, first, first):
            assert probed(process.pid) == [first, second]
            ask(process, "work")
            assert tare("ctl", second, "reset").stdout == "on\n"
            ask(process, "work")
            assert calls(first)["serve"] == 2 * REQUESTS
        assert probed(process.pid) == []


def test_the_recording_outlasts_the_first_process():
    with resident() as second, running(prefork()) as first:
        ask(first, "nothing")
        with attached(second.pid, first.pid):
            first.kill()
            first.wait()
            ask(second, "work")
    assert calls()["step"] == 1000


def test_a_process_that_refuses_is_named_and_the_rest_go_on():
    shutil.copy(prefork("-static"), "static")
    with server() as process:
        ask(process, "static")
        with running(TARE, "attach", "--children", process.pid) as command:
            refusal = f"process {child_of(process, 'static')} cannot have probes"
            assert refusal in command.stderr.readline()
            assert "recording" in command.stderr.readline()
            ask(process, "work")
            command.send_signal(signal.SIGINT)
            assert command.wait(TIMEOUT) == 0
    assert calls()["serve"] == 2 * REQUESTS
    assert any(refusal in note for note in report()["notes"])


def test_processes_that_are_being_born_come_to_no_harm():
    with server() as process:
        ask(process, "storm")
        for _ in range(8):
            assert tare("attach", "-q", "-d", 0.01, "--children", process.pid).stderr == ""
            assert probed(process.pid) == []


def test_the_command_restores_every_process_if_the_recorder_dies():
    with server() as process, attached(process.pid, "--children") as command:
        ask(process, "fork")
        os.kill(child_of(command, "tare-recorder"), signal.SIGKILL)
        assert command.wait(TIMEOUT) != 0
        assert probed(process.pid) == []


def test_workers_may_be_in_another_network_namespace():
    unshare = ["unshare", "--map-root-user", "--net"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    with server(under=unshare) as process, attached(process.pid, "--children"):
        ask(process, "work")
    assert calls()["serve"] == 2 * REQUESTS


@as_root
def test_a_program_that_cannot_reach_the_recording_is_found_later():
    with public_folder(prefork()), server(under=NOBODY, program="./prefork") as process:
        with attached(process.pid, "--children"):
            ask(process, "exec")
            eventually(lambda: any("found only after" in note for note in report()["notes"]))
            ask(process, "work")
        assert probed(process.pid) == []
        assert calls()["serve"] == 3 * REQUESTS


def test_without_probes_every_worker_is_sampled():
    with server() as process:
        tare("attach", "-q", "--no-probes", "--children", "-d", 0.2, process.pid)
    assert len(report()["processes"]) == 3
