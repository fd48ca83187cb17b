"""tare compare. The changes here are large enough to show on a loaded machine."""
import json
import os
import re
from pathlib import Path

import pytest
from harness import TARE, build_text, record, refusal, tare
from terminal import Terminal

SOURCE = """
#include <stdlib.h>
#include <unistd.h>
__attribute__((noipa)) void handle(int microseconds) { if (microseconds) usleep(microseconds); }
int main(int argc, char **argv) {
    for (int left = atoi(argv[1]); left > 0; left--)
        handle(argc > 2 ? atoi(argv[2]) : 0);
}
"""
ALLOCATES = """
#include <stdlib.h>
void *volatile kept;
int main(int argc, char **argv) {
    for (int left = atoi(argv[1]); left > 0; left--)
        free(kept = malloc(1000));
}
"""


@pytest.fixture
def app():
    return build_text(SOURCE)


def test_a_slower_command_fails_the_gate_and_a_faster_one_passes(app):
    quick, slow = f"{app} 1 1000", f"{app} 10 10000"
    shown = tare("compare", "--fail-over=5", quick, slow, status=1).stdout
    assert "Slower: " in shown and "99% confidence" in shown
    assert re.search(r"\+9 +1 +10 +handle", shown)
    assert "Passed: " in tare("compare", "--fail-over=5", slow, quick).stdout


def test_cpu_time_leaves_out_waiting(app):
    sleeps, computes = f"{app} 1 200000", f"{app} 20000000"
    tare("compare", "--metric=cpu", "--runs=10", "--fail-over=5", sleeps, computes, status=1)


@pytest.mark.parametrize("new, limit, status", [(1000, 0, 0), (1001, 0, 1), (900, 0, 0),
                                                (1040, 5, 0), (1060, 5, 1)])
def test_calls_make_an_exact_gate(app, new, limit, status):
    shown = tare("compare", "--metric=calls", f"--fail-over={limit}", f"{app} 1000",
                 f"true; : spelt  otherwise; {app} {new}", status=status).stdout
    assert ("handle" in shown) == (new != 1000)


def test_the_commands_take_turns_and_leave_nothing_behind():
    os.mkdir("temporary")
    shown = tare("compare", "--runs=4", "--markdown", "printf o >>log", "printf n >>log",
                 env=os.environ | {"TMPDIR": "temporary"}).stdout
    assert Path("log").read_text() == "on" + "onnoonno" + "on"
    assert "from 4 runs each" in shown and "| old |" in shown
    assert sorted(os.listdir()) == ["log", "temporary"] and os.listdir("temporary") == []


@pytest.mark.parametrize("metric", ["time", "calls"])
def test_a_failing_command_stops_it(metric):
    result = tare("compare", f"--metric={metric}", "true", "echo no such table >&2; exit 7",
                  status=2)
    assert re.search(r"status 7\nno such table\n", result.stderr)
    assert result.stdout == ""


def test_bad_usage():
    assert "empty" in refusal("compare", "true", " ")
    assert "--runs" in refusal("compare", "--runs=1", "true", "true")


def test_progress_is_shown_on_a_terminal():
    with Terminal("env", "TERM=xterm", TARE, "compare", "--runs=3", "true", "true") as terminal:
        terminal.expect("run 3 of 3")


def test_allocations_make_an_exact_gate():
    app = build_text(ALLOCATES)
    shown = tare("compare", "--metric=allocated", "--fail-over=1", f"{app} 100", f"{app} 150",
                 status=1).stdout
    assert "More bytes allocated: +50.0%" in shown and re.search(r"\+50.0 kB .* main", shown)
    assert "varies too much" in refusal("compare", "--metric=lock-wait", "true", "true")


def dynamic_and_static():
    return build_text(ALLOCATES, name="dynamic.c"), build_text(ALLOCATES, "-static", name="lone.c")


@pytest.mark.parametrize("metric", ["calls", "allocated", "peak"])
def test_a_program_that_was_not_counted_is_refused_however_short_its_run(metric):
    dynamic, static = dynamic_and_static()
    for new in f"{static} 2", f"{dynamic} 1; {static} 1":
        said = refusal("compare", f"--metric={metric}", "--fail-over=1", f"{dynamic} 1", new)
        assert "lone has no probes (it is linked statically)" in said and "--process" in said


def test_a_helper_that_both_commands_share_is_noted_for_calls_and_refused_for_the_heap():
    dynamic, static = dynamic_and_static()
    commands = f"{static} 1; {dynamic} 1", f"{static} 1; {dynamic} 9"
    shown = " ".join(tare("compare", "--metric=calls", *commands).stdout.split())
    assert "More calls" in shown and "too low, since lone has no probes" in shown
    assert "lone has no probes" in refusal("compare", "--metric=allocated", *commands)


def test_the_programs_that_were_counted_can_be_chosen():
    dynamic, static = dynamic_and_static()
    commands = f"{static} 1; env {dynamic} 100", f"{static} 1; env {dynamic} 150"
    assert "+50.0%" in tare("compare", "--metric=allocated", "--process=dynamic", *commands).stdout
    assert "lone has no probes" in refusal("compare", "--metric=allocated", "--process=*",
                                           *commands)


@pytest.mark.parametrize("metric", ["calls", "allocated", "leaked"])
def test_a_command_has_the_same_counts_as_itself(metric):
    command = f"({build_text(ALLOCATES)} 5) | env true"
    for _ in range(5):
        assert "The same number" in tare("compare", f"--metric={metric}", command, command).stdout


def test_diff_and_merge_say_what_was_not_counted():
    def notes(*files):
        return " ".join(json.loads(tare("diff", "--json", *files).stdout)["notes"])

    dynamic, static = dynamic_and_static()
    record("sh", "-c", f"{dynamic} 1", flags=["--heap"], output="whole")
    record("sh", "-c", f"{static} 1", flags=["--heap"], output="partial")
    record(dynamic, 1, output="heapless")
    assert "too low" not in notes("whole", "whole")
    assert "new profile's call counts are too low, since lone has" in notes("whole", "partial")
    assert "heap are too low" in tare("diff", "--metric=allocated", "partial", "whole").stdout
    tare("merge", "-o", "sum", "whole", "partial")
    assert "heap are too low, since lone has no probes" in notes("whole", "sum")
    tare("merge", "-o", "sum", "heapless", "whole")
    assert "only some of its inputs recorded the heap" in notes("whole", "sum")
