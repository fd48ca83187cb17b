"""A recording can be read, stopped, started and reset while it goes on."""
import os
import signal
import time
from pathlib import Path

import pytest
from harness import TARE, calls, eventually, folded, refusal, report, tare
from residents import ask, attached, child_of, resident

RUN = [TARE, "run", "-q"]


def ctl(*arguments):
    return tare("ctl", *arguments).stdout.strip()


def steps_after_work(process):
    ask(process, "work")
    return calls().get("step", 0)


def check_switching(process):
    assert steps_after_work(process) == 1000
    assert (ctl("stop"), ctl("stop"), steps_after_work(process)) == ("on", "off", 1000)
    assert (ctl("start"), ctl("start"), steps_after_work(process)) == ("off", "on", 2000)
    assert (ctl("reset"), steps_after_work(process)) == ("on", 1000)


@pytest.mark.parametrize("clock", ["sample", "ticks"])
def test_a_run_obeys(clock):
    with resident(under=[*RUN, "--clock", clock]) as profiler:
        check_switching(profiler)
    assert calls()["step"] == 1000


def test_an_attachment_obeys():
    with resident() as process, attached(process.pid):
        check_switching(process)
    assert calls()["step"] == 1000


def test_a_recording_is_known_by_its_file_and_by_its_pids():
    with resident(under=[*RUN, "-o", "other"]) as profiler:
        assert ctl("other", "stop") == "on"
        assert ctl(child_of(profiler, "resident"), "start") == "off"
        assert ctl(profiler.pid, "stop") == "on"


def test_a_paused_run_holds_only_what_follows_its_start():
    with resident(under=[*RUN, "--paused"]) as profiler:
        assert steps_after_work(profiler) == 0
        time.sleep(0.3)
        started = time.monotonic_ns()
        assert (ctl("start"), steps_after_work(profiler), ctl("stop")) == ("off", 1000, "on")
        recorded = time.monotonic_ns() - started
        time.sleep(0.3)
    assert folded()["main", "serve", "work", "step"] == 1000
    assert 0 < report()["wall_ns"] <= recorded
    assert all(function["total_ns"] <= recorded for function in report()["functions"])


def test_a_reset_while_stopped_stays_stopped():
    with resident(under=RUN) as profiler:
        ask(profiler, "work")
        assert (ctl("stop"), ctl("reset"), steps_after_work(profiler)) == ("on", "off", 0)


def test_reports_and_exports_see_counts_up_to_the_moment():
    with resident(under=RUN) as profiler:
        for count in 1000, 2000:
            ask(profiler, "work")
            assert folded()["main", "serve", "work", "step"] == count
            assert not report()["complete"]
    assert report()["complete"]


def test_a_crash_of_tare_loses_only_the_last_seconds():
    with resident(under=RUN, status=125) as profiler:
        ask(profiler, "work")
        eventually(lambda: Path("tare.data").exists())
        first = Path("tare.data").read_bytes()
        eventually(lambda: Path("tare.data").read_bytes() != first)
        os.kill(child_of(profiler, "tare-recorder"), signal.SIGKILL)
        assert steps_after_work(profiler) == 1000
        assert not report()["complete"]


def test_what_is_not_being_recorded_is_refused(obedient):
    assert "tare.data" in refusal("ctl", "stop")
    tare("run", "-q", obedient)
    assert "tare.data" in refusal("ctl", "stop")
    assert str(os.getpid()) in refusal("ctl", os.getpid(), "stop")
    assert "start, stop or reset" in refusal("ctl", "pause")
