"""Plans are cached, and shared between processes, without the program's noticing."""
import os
import pty
import shutil
from pathlib import Path

import pytest
from harness import TARE, build_text, calls, record, report, run

# It calls `step` from each of many pages. Long names make a large plan of little code.
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile int steps;
__attribute__((noipa)) void step(void) { steps++; }

#define FUNCTION(name) __attribute__((noipa, aligned(4096))) void name(void) { step(); step(); }
NAMES(FUNCTION)

int main(int count, char **arguments) {
#define CALL(name) name();
    NAMES(CALL)
#ifdef FINDS_OWN_FILE
    char line[4096];
    FILE *list = fopen("/proc/self/maps", "r");
    for (unsigned long start, end; fgets(line, sizeof line, list);)
        if (sscanf(line, "%lx-%lx", &start, &end) == 2 &&
            ((unsigned long)main - start < end - start ||
             (unsigned long)puts - start < end - start))
            fputs(strrchr(line, '/') + 1, stdout);
#endif
    return count > 1 && system(arguments[1]) != 0;
}
"""
FUNCTIONS = 32
STEPS = 2 * FUNCTIONS
SHOW_CODE = "grep ' r-xp ' /proc/$PPID/maps"


def program(*flags, large=False):
    padding = "x" * (300_000 if large else 0)
    names = " ".join(f"each(spread{number}{padding})" for number in range(FUNCTIONS))
    return build_text(f"#define NAMES(each) {names}\n{PROGRAM}", *flags)


def five_times(*command):
    return ["sh", "-c", 'for i in 1 2 3 4 5; do "$@" || exit; done', "sh", *command]


@pytest.fixture(name="cache")
def empty_cache(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    return Path("cache/tare")


def plans_of(cache, name):
    return {plan.stat().st_ino for plan in cache.glob(f"{name}.*.tare-plan")}


@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=["pie", "fixed"])
def test_later_processes_share_their_patched_code(flags):
    shown = record(*five_times(program(*flags), SHOW_CODE)).stdout
    assert shown.count("/memfd:program.tare-plan") >= 2  # the stubs and the code
    assert calls()["step"] == 5 * STEPS


def test_a_program_that_reads_its_mappings_finds_its_own_files():
    command = five_times(program("-DFINDS_OWN_FILE"))
    assert record(*command).stdout == run(*command).stdout
    assert calls()["step"] == 5 * STEPS


def test_a_breakpoint_survives_in_code_that_others_share():
    script = 'for i in 1 2 3; do "$0"; done; gdb -batch -nx -ex "break *spread7" -ex run "$0"'
    shown = record("sh", "-c", script, program(), flags=["--exclude", "/usr/*/[!d]*"]).stdout
    assert "Breakpoint 1, " in shown


def test_a_large_plan_is_mapped_from_the_cache_and_made_again_if_damaged(cache):
    large = program(large=True)
    for _ in range(2):
        assert record(large, SHOW_CODE).stdout.count(f"{cache.resolve()}/program.") == 2
        assert calls()["step"] == STEPS
    [plan] = cache.glob("program.*.tare-plan")
    with plan.open("r+b") as file:
        file.write(b"\xcc" * 100_000)
    record(large)
    assert calls()["step"] == STEPS


def test_plans_may_be_cut_short_while_they_are_in_use(cache):
    command = five_times(program(), f"truncate -s 0 {cache}/*")
    record(*five_times(program(), "truncate --version"))
    record(*command)
    assert calls()["step"] == 5 * STEPS


def test_a_large_plan_cannot_be_cut_short_while_it_is_in_use(cache):
    large = program(large=True)
    result = record(large, f"! truncate -s 0 {cache}/program.*.tare-plan")
    assert "truncate: cannot open" in result.stderr
    assert calls()["step"] == STEPS


def test_a_pattern_plans_again_only_the_modules_that_it_names(cache):
    record(program())
    plain = plans_of(cache, "program")
    record(program(), flags=["--exclude", "absent"])
    assert plans_of(cache, "program") == plain
    record(program(), flags=["--exclude", "step"])
    assert len(plans_of(cache, "program")) == 2
    assert not calls().get("step")
    record(program())
    assert calls()["step"] == STEPS


def test_heap_and_locks_plan_again_only_the_modules_that_they_intercept(cache):
    record(program())
    plain, libc = plans_of(cache, "program"), plans_of(cache, "libc.so")
    for flags in (["--heap"], ["--locks"], ["--clock", "cpu"], ["--sampler", "ptrace"]):
        record(program(), flags=flags)
        assert calls()["step"] == STEPS
    assert plans_of(cache, "program") == plain
    assert len(plans_of(cache, "libc.so") - libc) == 2


def test_a_programs_own_allocator_is_intercepted_after_a_plain_run(cache):
    own = build_text("""
        static char heap[1 << 20], *next = heap;
        __attribute__((noipa)) void *malloc(unsigned long size) { return (next += size) - size; }
        int main(void) { void *volatile block = malloc(4096); return !block; }""", "-fno-builtin")
    record(own)
    record(own, flags=["--heap"])
    assert len(plans_of(cache, "program")) == 2
    assert report()["heap"]["allocations"] == 1


def test_the_caches_folders_are_made_or_its_lack_is_noted(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("one/two").resolve()))
    record(program())
    assert plans_of(Path("one/two/tare"), "program")
    assert not any("cached" in note for note in report()["notes"])
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    record(program())
    assert sum("could not be cached" in note for note in report()["notes"]) == 1


def test_timing_has_plans_of_its_own_which_suit_any_name(cache):
    record(program())
    for name in ("absent", "missing"):
        record(program(), flags=["--time", name])
    assert len(plans_of(cache, "program")) == 2


def analysis_of(cache):
    [analysis] = cache.glob("program.*.tare-analysis")
    return analysis


def sources():
    return {row["symbol"][:9]: (row["file"], row["line"]) for row in report()["functions"]
            if row["module"] == "program" and row["calls"]}


def test_one_analysis_serves_the_plans_for_all_options(cache):
    large = program("-g", large=True)
    record(large)
    first, known = analysis_of(cache).stat().st_ino, sources()
    for flags in ["--clock", "ticks"], ["--time", "step"], ["--trace", "main"]:
        record(large, flags=flags)
        assert (calls()["step"], sources()) == (STEPS, known)
        assert analysis_of(cache).stat().st_ino == first
    assert len(plans_of(cache, "program")) == 4


@pytest.mark.parametrize("damage", [lambda whole: whole[:len(whole) // 2], lambda whole: b"",
                                    lambda whole: whole[:-9] + b"\xff" * 9],
                         ids=["cut", "empty", "overwritten"])
def test_a_damaged_analysis_is_made_again(cache, damage):
    record(program(large=True))
    whole = analysis_of(cache).read_bytes()
    analysis_of(cache).write_bytes(damage(whole))
    record(program(large=True), flags=["--clock", "ticks"])
    assert calls()["step"] == STEPS
    assert analysis_of(cache).read_bytes() != damage(whole)


@pytest.mark.usefixtures("cache")
def test_a_rebuilt_program_is_analysed_again():
    for flags in [], ["-O0"]:
        shutil.copy(program(*flags, large=True), "program")
        record("./program")
        assert calls()["step"] == STEPS


def test_the_plans_used_longest_ago_make_room(cache):
    cache.mkdir(parents=True, mode=0o700)
    for age, name in enumerate(["new", "old", "oldest"]):
        with (cache / name).open("wb") as file:
            file.truncate(400 << 20)
        os.utime(cache / name, (0, 1000 - age))
    record(program())
    assert {path.name for path in cache.iterdir() if not path.suffix} == {"new", "old"}
    assert plans_of(cache, "program")


@pytest.mark.usefixtures("cache")
def test_planning_is_not_the_probes_cost():
    record(program(large=True), flags=["--clock", "ticks"])
    profile = report()
    assert profile["overhead_ns"] < profile["wall_ns"] / 2


@pytest.mark.usefixtures("cache")
def test_a_terminal_is_told_of_planning():
    large = program(large=True)
    pid, terminal = pty.fork()
    if not pid:
        os.execv(TARE, [TARE, "run", large])
    shown = b""
    with pytest.raises(OSError):  # the terminal's end
        while True:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert os.waitpid(pid, 0)[1] == 0
    assert b"tare: planning program, once (0 of " in shown
