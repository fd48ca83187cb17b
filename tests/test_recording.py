"""What the clocks measure, what time is named after, and how a recording is bounded."""
import pytest
from harness import build, build_text, calls, folded, record, report, run, tare

MS = 10**6

# Each part runs until the thread's own CPU clock has moved on, so load cannot shorten it.
THREE_WAYS = """
#include <fcntl.h>
#include <time.h>
#include <unistd.h>
static inline __attribute__((always_inline)) long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
__attribute__((noipa)) void compute(void) {
    for (long end = cpu_ms() + 400; cpu_ms() < end;)
        for (volatile int i = 0; i < 1000000; i++) {}
}
__attribute__((noipa)) void in_kernel(void) {
    static char bytes[1 << 16];
    int file = open("/dev/urandom", O_RDONLY);
    for (long end = cpu_ms() + 400; cpu_ms() < end && read(file, bytes, sizeof bytes) > 0;) {}
}
__attribute__((noipa)) void rest(void) { usleep(400000); __asm__ volatile(""); }
int main(void) { compute(); in_kernel(); rest(); return 0; }"""

CALLS = """
#include <math.h>
#include <stdlib.h>
#include <unistd.h>
volatile double sum = 1.5;
static inline __attribute__((always_inline)) void both(void) { sum += 1; }
void (*volatile pointer)(void) = both;
__attribute__((noipa)) void leaf(void) { sum += 1; }
__attribute__((noipa)) void down(int n) { if (n) down(n - 1); leaf(); __asm__ volatile(""); }
__attribute__((noipa)) void slow(int ms) { usleep(ms * 1000); }
int main(void) {
    for (int i = 0; i < 50; i++) {
        void *volatile block = malloc(100);
        free(block);
        sum = pow(sum, 0.7);
        both();
    }
    pointer();
    leaf();
    down(3);
    slow(1), slow(150), slow(1);
    return 0;
}"""

JUMPS = """
volatile unsigned sum;
__attribute__((noipa)) void work(unsigned x) { sum = x; }
__attribute__((noipa)) void third(unsigned x) { work(x); }
__attribute__((noipa)) void second(unsigned x) { third(x); }
__attribute__((noipa)) void first(unsigned x) { second(x); }
int main(void) { for (unsigned i = 0; i < 50000000; i++) first(i); return 0; }"""


@pytest.fixture
def program():
    return build_text(CALLS, "-g", "-lm")


def functions():
    return {function["symbol"]: function for function in report()["functions"]}


@pytest.mark.parametrize("clock, counted", [
    ("sample", {"compute", "in_kernel", "rest"}), ("ticks", {"compute", "in_kernel", "rest"}),
    ("cpu", {"compute", "in_kernel"}), ("user", {"compute"})])
def test_what_each_clock_counts(clock, counted):
    record(build_text(THREE_WAYS), flags=["--clock", clock])
    totals = {name: functions()[name]["total_ns"] for name in ("compute", "in_kernel", "rest")}
    totals["in_kernel"] += functions().get("[kernel]", {}).get("total_ns", 0)  # without privilege
    assert {name for name, ns in totals.items() if ns > 200 * MS} == counted, totals


def test_a_tail_calls_probe_is_not_the_jumpers_time():
    record(build_text(JUMPS))
    jumping = functions()["second"]["self_ns"] + functions()["third"]["self_ns"]
    assert jumping < report()["overhead_ns"]


def test_the_c_runtime_is_named_after_what_was_called(program):
    record(program)
    paths = folded()
    assert [paths["main", name] for name in ("malloc", "free", "pow")] == [50] * 3
    assert paths["main", "slow", "usleep"] == 3
    assert not any(path[-2] in ("malloc", "usleep") for path in paths if len(path) > 1)


def test_a_function_has_its_line_and_says_if_it_was_also_inlined(program):
    record(program)
    both, leaf = functions()["both"], functions()["leaf"]
    assert (both["calls"], both["inlined"], leaf.get("inlined", False)) == (1, True, False)
    assert leaf["file"].endswith("program.c")
    assert "void leaf" in CALLS.split("\n")[leaf["line"] - 1]


def test_a_separate_debug_file_names_a_stripped_program():
    if run("sh", "-c", "dpkg -s liblua5.4-0-dbg", status=None).returncode:
        pytest.skip("Lua's debug symbols are not installed")
    record("lua5.4", "-e", "local x = 0 for i = 1, 30000000 do x = x + i end")
    assert max(functions().values(), key=lambda each: each["self_ns"])["symbol"] == "luaV_execute"


def test_full_recursion_gives_each_level_a_node(program):
    record(program, flags=["--recursion", "full"])
    paths = folded()
    assert [paths[("main", *["down"] * depth, "leaf")] for depth in (1, 2, 3, 4)] == [1] * 4


def test_only_what_a_function_does(program):
    record(program, flags=["--only", "down"])
    assert calls() == {"down": 4, "leaf": 4}


def test_a_timed_call_lasts_through_its_tail_call(program):
    record(program, flags=["--time", "slow"])
    assert functions()["slow"]["latency"]["count"] == 3
    slowest = report()["slowest"][0]
    assert slowest["ns"] > 140 * MS and slowest["path"] == ["main", "slow"]


def test_later_threads_are_summed():
    record(build("bench/workloads/threads.c"), 300, 10, 0)
    assert calls()["rest"] == 3000
    assert 1024 < len(report()["threads"]) < 1040


def test_a_large_tree_is_kept_whole_and_summed_in_the_summary():
    summary = tare("run", build("bench/workloads/many_paths.c"), 300000).stderr
    counts = calls()
    assert sum(count for name, count in counts.items() if name.startswith("step_")) == 300001
    assert f" {sum(counts.values()):,} to " in summary
