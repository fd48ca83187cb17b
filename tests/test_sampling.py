"""Instruction sampling, by the kernel's events and, where those are forbidden, by ptrace."""
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import (PROGRAMS, ROOT, TARE, TIMEOUT, build, build_text, eventually, refusal, report,
                     run, tare)
from residents import child_of, needs_events, suspended

SOURCE = ROOT / "tests/programs/hot_lines.c"
# About a second, so that neither chance nor one stall of the machine moves a share by much.
WORK = ["work"] * 6
ENOUGH = 400  # samples
GO = """package main

var sink uint64

//go:noinline
func churn() {
    for i := uint64(0); i < 500000000; i++ { sink = sink*31 + i }
}

func main() { churn() }
"""


@pytest.fixture(params=["events", "ptrace"])
def tool(request):
    """The start of a command line for tare."""
    return [TARE] if request.param == "events" else without_events()


def without_events():
    return [build("tests/programs/forbid_perf_events.c"), TARE]


def hot_lines(*flags, **options):
    return build(SOURCE, "-g", *flags, **options)


def line_with(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if text in line)


def shares(rows, key, weight):
    whole = sum(row[weight] for row in rows)
    found = {}
    for row in rows:
        found[row.get(key)] = found.get(row.get(key), 0) + row[weight] / whole
    return found


def function_shares(*arguments):
    return shares(report(*arguments)["functions"], "symbol", "self_cpu_ns")


def assert_work_was_sampled(*arguments):
    found = function_shares(*arguments)
    assert found["heavy"] == pytest.approx(0.75, abs=0.17)
    assert found["light"] == pytest.approx(0.25, abs=0.17)


def assert_lines_were_sampled():
    lines = report()["lines"]
    found = shares(lines, "line", "ns")
    assert found[line_with("the inlined line")] == pytest.approx(0.5, abs=0.2)
    assert found[line_with("the plain line")] == pytest.approx(0.25, abs=0.17)
    inlined = next(row for row in lines if row.get("line") == line_with("the inlined line"))
    assert (inlined["symbol"], inlined["inlined_path"]) == ("heavy", ["outer", "inner"])
    assert inlined["file"] == str(SOURCE)


@contextmanager
def running(*command):
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            Path("go").touch()
            assert process.wait(TIMEOUT) == 0


def modules_of(pid):
    return " ".join(Path(line).name for line in Path(f"/proc/{pid}/maps").read_text().splitlines())


def samples_so_far():
    lines = report().get("lines", []) if Path("tare.data").exists() else []
    return sum(row["samples"] for row in lines)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_time_by_function_and_by_line(tool, compiler):
    run(*tool, "run", "-q", "--no-probes", hot_lines(compiler=compiler), *WORK)
    assert_work_was_sampled()
    assert_lines_were_sampled()
    assert not report()["counted"] and report()["coverage"]["probed"] == 0


@pytest.mark.parametrize("compiler, flags, reason", [
    ("gcc", ["-static"], "statically"), ("gcc", ["-static-pie"], "statically"),
    ("musl-gcc", [], "musl")])
def test_a_program_that_can_have_no_probes_is_sampled(tool, compiler, flags, reason):
    said = run(*tool, "run", hot_lines(*flags, compiler=compiler), *WORK).stderr
    assert reason in said and "sampled without probes" in said and "Hot lines" in said
    assert_work_was_sampled()
    assert len(report()["processes"]) == 1


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"]],
                         ids=["plain", "stripped", "dynamic"])
def test_go_has_names_and_lines_even_when_stripped(tool, flags):
    Path("churn.go").write_text(GO)
    run("env", f"GOCACHE={PROGRAMS}/go", "go", "build", *flags, "churn.go")
    run(*tool, "run", "-q", "./churn")
    assert function_shares()["main.churn"] > 0.7
    hottest = report()["lines"][0]
    assert (Path(hottest["file"]).name, hottest["line"]) == ("churn.go", 7)


def test_stripped_functions_are_named_as_with_probes():
    program = build(SOURCE, "-s")
    names = []
    for flags in ([], ["--no-probes"]):
        tare("run", "-q", *flags, program, *WORK)
        found = function_shares()
        names.append(sorted(found, key=found.get)[-2:])
    assert names[0] == names[1] and all("hot_lines+0x" in name for name in names[0])
    assert "lines" not in report()


def test_a_cold_part_is_its_function():
    program = build_text("""
        __attribute__((cold, noipa)) void rare(void) {}
        __attribute__((noipa)) void split(int unusual) {
            if (unusual) {
                rare();
                for (volatile long i = 0; i < 600000000; i++) {}
            }
        }
        int main(int count, char **words) { split(count); }""")
    assert "split.cold" in run("nm", program).stdout
    tare("run", "-q", "--no-probes", program)
    assert function_shares()["split"] > 0.8


def test_time_in_the_c_runtime_has_its_caller(tool):
    program = build_text("""
        #include <stdlib.h>
        #include <unistd.h>
        __attribute__((noipa)) int churn(void) {
            for (int i = 0; i < 20000000; i++) { void *volatile block = malloc(5000); free(block); }
            return 0;
        }
        __attribute__((noipa)) int doze(void) { return usleep(300000) + 1; }
        int main(void) { return churn() + doze() - 1; }""")
    run(*tool, "run", "-q", "--no-probes", program)
    rows = {row["symbol"]: row for row in report()["functions"]}
    on_cpu = sum(row["self_cpu_ns"] for row in rows.values())
    assert rows["churn"]["self_cpu_ns"] < on_cpu / 2 < rows["churn"]["total_cpu_ns"]
    assert rows["doze"]["total_ns"] > 200e6


def test_threads_have_their_own_rows_and_states(tool):
    run(*tool, "run", "-q", hot_lines("-static"), "thread", "sleep")
    threads = {thread["type"]: thread["os_ns"] for thread in report()["threads"]}
    assert threads["hot_lines"]["sleep"] > 200e6
    assert threads["hot_lines"]["lock"] > threads["helper"]["running"] / 2
    assert function_shares("--thread", "helper")["light"] > 0.9
    sleeper = next(row for row in report()["functions"] if row["symbol"] == "clock_nanosleep")
    assert sleeper["self_ns"] - sleeper["self_cpu_ns"] > 200e6


def test_children_and_later_programs_are_followed(tool):
    first, second = hot_lines("-static"), hot_lines("-static", "-O1", name="second")
    run(*tool, "run", "-q", first, "fork", "thread", "exec", second, *WORK)
    assert function_shares("--process", "hot_lines")["light"] > 0.8
    assert_work_was_sampled("--process", "second")


@pytest.fixture(params=["as it is", "unprivileged"])
def privilege(request):
    """What to put before tare. Without these capabilities, events usually cannot see the kernel."""
    if request.param == "as it is":
        return []
    drop = ["setpriv", "--bounding-set=-perfmon,-sys_admin"]
    if run(*drop, "true", status=None).returncode:
        pytest.skip("only root has capabilities to drop")
    return drop


@needs_events
def test_an_exec_that_is_noticed_late_gives_the_old_program_nothing_of_the_new(privilege):
    first, second = hot_lines("-static"), hot_lines("-static", "-O1", name="second")
    steps = ["until-go", "exec", second, "work", "sleep"]
    with running(*privilege, TARE, "run", "-q", first, *steps) as front:
        eventually(samples_so_far)
        with suspended(child_of(front, "tare-recorder")):
            times = Path(f"/proc/{child_of(front, 'hot_lines')}/schedstat").read_text()
            Path("go").touch()
            child_of(front, "second")
            time.sleep(0.05)
    # After 100 ms of running, the old program may have been given kernel time of its own.
    own = {"[kernel]"} if int(times.split()[0]) >= 100e6 else set()
    modules = {row["module"] for row in report("--process", "hot_lines")["functions"]}
    assert modules - own == {"hot_lines"}


@needs_events
def test_samples_that_are_lost_at_the_end_are_not_called_the_kernels(privilege):
    steps = ["until-go", *WORK, "sleep", "sleep"]
    with running(*privilege, TARE, "run", "-q", hot_lines("-static"), *steps) as front:
        eventually(samples_so_far)
        program = child_of(front, "hot_lines")
        with suspended(child_of(front, "tare-recorder")):
            Path("go").touch()
            eventually(lambda: "(running)" not in Path(f"/proc/{program}/status").read_text())
        assert front.wait(TIMEOUT) == 0
    in_kernel = [row["self_cpu_ns"] for row in report()["functions"] if row["module"] == "[kernel]"]
    assert sum(in_kernel) < 0.2 * 10**9


@needs_events
def test_time_in_system_calls_is_named_with_or_without_privilege(privilege):
    run(*privilege, TARE, "run", "-q", "--no-probes", "dd", "if=/dev/urandom", "of=/dev/null",
        "bs=1M", "count=100")
    functions = report()["functions"]
    assert "read" in functions[0]["name"] or functions[0]["module"] == "[kernel]"
    assert functions[0]["self_cpu_ns"] > 10**7


def test_waiting_for_a_cpu_after_a_call_is_not_running_in_it(tool):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with running(*one_cpu, hot_lines(), "until-go"):
        run(*one_cpu, *tool, "run", "-q", hot_lines("-static"), "bursts")
    assert function_shares()["heavy"] > 0.8


def test_probed_and_sampled_programs_share_a_profile(tool):
    probed, static = hot_lines(), hot_lines("-static", name="static")
    run(*tool, "run", "-q", "sh", "-c", f"{static} {' '.join(WORK)}; {probed} work")
    heavy = {row["module"]: row for row in report()["functions"] if row["symbol"] == "heavy"}
    assert heavy["hot_lines"]["calls"] == 100 and "uncounted" not in heavy["hot_lines"]
    assert heavy["static"]["uncounted"] and report()["counted"]
    assert_work_was_sampled("--process", "static")
    rows = [line.split() for line in tare("report").stdout.splitlines() if "static" in line]
    assert [row.count("0") for row in rows if "heavy" in row][0] == 0
    assert "\n0 calls" not in tare("report", "--callers", "heavy").stdout


def test_lines_beside_probes(tool):
    run(*tool, "run", "-q", "--lines", hot_lines(), *WORK)
    assert_lines_were_sampled()
    assert [row["calls"] for row in report()["functions"] if row["symbol"] == "heavy"] == [600]


def test_a_moved_instruction_keeps_its_line_and_probes_have_none():
    program = build_text("""
        __attribute__((noipa)) long slow(long value) {
            __asm__ volatile("pause; pause; pause");
            return value + 1;
        }
        int main(void) { for (long i = 0; i < 5000000;) i = slow(i); }""", "-g")
    tare("run", "-q", "--lines", program)
    found = shares(report()["lines"], "symbol", "ns")
    assert found["slow"] > 0.5 and "[generated code]" not in found


def test_no_system_call_or_signal_is_harmed(tool):
    run(*tool, "run", "-q", "--no-probes", "--rate=2000", build("tests/programs/unharmed.c"))
    assert report()["samples"] > 20


def test_leak_sanitizer_is_not_broken(tool):
    run(*tool, "run", "-q", "--no-probes", hot_lines("-fsanitize=address"), "work")
    assert report()["samples"] or "LeakSanitizer" in " ".join(report()["notes"])


def test_a_live_recording_can_be_read_stopped_and_reset(tool):
    with running(*tool, "run", "-q", hot_lines("-static"), "until-go"):
        eventually(lambda: samples_so_far() > ENOUGH)
        assert_work_was_sampled()
        tare("ctl", "tare.data", "stop")
        tare("ctl", "tare.data", "reset")
    assert report()["samples"] == 0 and "lines" not in report()


@pytest.mark.parametrize("flag, flags", [("--no-probes", []), ("--no-probes", ["-static"]),
                                         ("--lines", [])])
def test_attaching(tool, flag, flags):
    with running(hot_lines(*flags), "until-go") as target:
        command = [*tool, "attach", "-q", flag, target.pid]
        with running(*command) as recording:
            eventually(lambda: samples_so_far() > ENOUGH)
            if flag == "--no-probes":
                assert "tare" not in modules_of(target.pid)
            recording.send_signal(signal.SIGINT)
            recording.wait(TIMEOUT)
            assert "TracerPid:\t0" in Path(f"/proc/{target.pid}/status").read_text()
    assert report()["complete"] and report()["counted"] == (flag == "--lines")
    assert_work_was_sampled()
    assert_lines_were_sampled()


def test_job_control_passes_through():
    with running(*without_events(), "run", "-q", hot_lines("-static"), "until-go"):
        eventually(samples_so_far)
        pid = report()["processes"][0]["pid"]
        for _ in range(20):
            os.kill(pid, signal.SIGSTOP)
            eventually(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())
            before = samples_so_far()
            os.kill(pid, signal.SIGCONT)
            eventually(lambda: samples_so_far() > before + 1)


@pytest.mark.parametrize("flag", ["--clock=ticks", "--time=main", "--only=main"])
def test_what_needs_probes_is_refused(flag):
    assert "needs probes" in refusal("run", "--no-probes", flag, "true", status=125)
