"""Time from real stacks: each source, the join with the counts, and generated code."""
import os

import pytest
from harness import SANITIZED, TARE, build, build_text, refusal, report, run, tare
from residents import needs_events

SHAPES = "tests/programs/stack_shapes.c"
WAYS = "deeply", "through_libc", "by_signal", "by_tail_call", "clearing"
STACK_SOURCES = [pytest.param("events", marks=needs_events), "ptrace"]
MS = 10**6


def forbidding(*what):
    # LeakSanitizer must trace the process that it checks.
    leaks = ["env", "ASAN_OPTIONS=detect_leaks=0"] if "tracing" in what else []
    return [*leaks, *(build(f"tests/programs/forbid_{name}.c") for name in what)]


def functions():
    return {row["symbol"]: row for row in report()["functions"]}


def share(rows, symbol):
    return rows[symbol]["total_cpu_ns"] / sum(row["self_cpu_ns"] for row in rows.values())


def paths(metric):
    text = tare("export", "--format=folded", f"--metric={metric}", "--no-demangle").stdout
    rows = (line.rsplit(" ", 1) for line in text.splitlines())
    return {path: int(figure) for path, figure in rows}


@pytest.mark.parametrize("source", STACK_SOURCES)
@pytest.mark.parametrize("flags, options, compiler", [
    ([], [], "gcc"), (["-fno-omit-frame-pointer"], ["--no-probes"], "gcc"),
    (["-static"], [], "gcc"), (["-static"], [], "musl-gcc")],
    ids=["probed", "no probes", "static", "musl"])
def test_every_kind_of_stack_is_whole(source, flags, options, compiler):
    longer = ["-DSHARE_MS=280"] if SANITIZED else []  # that recorder can miss much of 70 ms
    program = build(SHAPES, *flags, *longer, compiler=compiler)
    tare("run", "-q", "--sampler", source, *options, program)
    rows = functions()
    assert share(rows, "main") > 0.85
    assert {way: share(rows, way) for way in WAYS} == \
        pytest.approx(dict.fromkeys(WAYS, 0.2), abs=0.12)
    assert rows["clear"]["total_cpu_ns"] > rows["clearing"]["total_cpu_ns"] * 0.8
    assert any(";nap;" in path and "main;" in path and ns > 100 * MS
               for path, ns in paths("self").items())


@pytest.mark.parametrize("source", [*STACK_SOURCES, "probes"])
def test_time_and_counts_meet_on_one_path(source):
    tare("run", "-q", "--sampler", source, build(SHAPES))
    counts, times = paths("calls"), paths("self")
    for path in "main;by_tail_call;spin", "main;through_libc;qsort;compare;spin", "main;nap;usleep":
        assert counts[path] == 1 and times[path] > 30 * MS
    assert "uncounted" not in functions()["spin"]
    assert report()["threads"][0]["os_ns"]["sleep"] > 100 * MS


BRIEF_THREADS = """
    #include <pthread.h>
    #include <stdlib.h>
    #include <time.h>
    static long cpu_us(void) {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return now.tv_sec * 1000000 + now.tv_nsec / 1000;
    }
    void *task(void *length) {
        while (cpu_us() < (long)length)
            for (volatile int i = 0; i < 20000; i++) {}
        return 0;
    }
    int main(int count, char **words) {
        pthread_t thread;
        for (long length = atol(words[1]), spent = 0; spent < 360000; spent += length)
            pthread_create(&thread, 0, task, (void *)length), pthread_join(thread, 0);
    }"""


@pytest.mark.parametrize("source, options, microseconds", [
    pytest.param("events", [], 400, marks=needs_events),
    pytest.param("events", ["--no-probes"], 400, marks=needs_events),
    pytest.param("events", ["--no-probes"], 1800, marks=needs_events), ("ptrace", [], 1800)])
def test_brief_threads_have_time(source, options, microseconds):
    tare("run", "-q", "--sampler", source, *options, build_text(BRIEF_THREADS), microseconds)
    assert functions()["task"]["total_cpu_ns"] > 90 * MS


@pytest.mark.parametrize("source", [*STACK_SOURCES, "probes"])
def test_brief_threads_ran_for_as_long_as_their_own_clocks_say(source):
    tare("run", "-q", "--sampler", source, build_text(BRIEF_THREADS), 1800)
    workers = [row for row in report()["threads"] if row["tid"] != row["pid"]]
    assert sum(row["os_ns"]["running"] for row in workers) == pytest.approx(375 * MS, rel=0.1)


@pytest.mark.parametrize("source", STACK_SOURCES)
def test_no_running_is_invented_for_brief_threads_without_probes(source):
    tare("run", "-q", "--sampler", source, "--no-probes", build_text(BRIEF_THREADS), 600)
    workers = [row for row in report()["threads"] if row["tid"] != row["pid"]]
    assert 0 < sum(row["os_ns"]["running"] for row in workers) < 450 * MS


@needs_events
def test_a_very_deep_stack_keeps_its_time():
    depth = 10000 if SANITIZED else 60000  # one unwinding must not outlast a ring
    tare("run", "-q", build_text("""
        #include <time.h>
        __attribute__((noipa)) void work(void) {
            while (clock() < CLOCKS_PER_SEC)
                for (volatile long i = 0; i < 10000000; i++) {}
        }
        __attribute__((noipa)) int descend(int depth) {
            volatile int kept = depth;
            return depth ? descend(depth - 1) + kept : (work(), 0);
        }
        int main(void) { descend(DEPTH); }""", f"-DDEPTH={depth}"))
    assert functions()["work"]["self_cpu_ns"] > report()["threads"][0]["os_ns"]["running"] * 0.6


@needs_events
def test_another_source_than_the_chosen_one_is_noted():
    tare("run", "-q", "--sampler=probes", build(SHAPES, "-static"))
    assert "cannot time a program without probes" in " ".join(report()["notes"])


def test_an_unprobed_library_has_a_tree_without_counts():
    library = build_text("""
        #include <time.h>
        volatile long sink;
        __attribute__((noipa)) static void inner(void) { for (int i = 0; i < 1000000; i++) sink++; }
        void outer(void) { while (clock() < CLOCKS_PER_SEC / 5) inner(); }""",
                         "-shared", "-fPIC", name="libinside.c")
    program = build_text("void outer(void); int main(void) { outer(); return 0; }", library)
    tare("run", "-q", "--exclude", "libinside*", program)
    assert paths("self")["main;outer;inner"] > 100 * MS
    inner = functions()["inner"]
    assert (inner["calls"], inner["uncounted"], functions()["main"]["calls"]) == (0, True, 1)


@pytest.mark.parametrize("source", STACK_SOURCES)
def test_a_library_in_the_place_of_another_has_its_own_names(source):
    libraries = [build_text(f"""
        #include <time.h>
        volatile long sink;
        __attribute__((noipa)) static void {name}(void) {{ for (int i = 999999; i--;) sink++; }}
        void work(void) {{ for (long end = clock() + 600000; clock() < end;) {name}(); }}""",
                            "-shared", "-fPIC", name=f"lib{name}.c") for name in ("old", "new")]
    program = build_text("""
        #include <dlfcn.h>
        int main(int count, char **paths) {
            void (*work[3])(void);
            for (int i = 1; i < count; i++) {
                void *library = dlopen(paths[i], RTLD_NOW);
                (work[i] = dlsym(library, "work"))();
                dlclose(library);
            }
            return work[1] != work[2];
        }""")
    tare("run", "-q", "--no-probes", f"--sampler={source}", program, *libraries)
    rows = functions()
    assert share(rows, "old") > 0.3 and share(rows, "new") > 0.3


@pytest.mark.parametrize("forbidden, said", [
    pytest.param([], "perf events", marks=needs_events), (["perf_events"], "ptrace:"),
    (["perf_events", "tracing"], "the probes' position")])
def test_the_best_source_that_is_allowed_is_taken(forbidden, said):
    run(*forbidding(*forbidden), TARE, "run", "-q", build(SHAPES))
    assert said in tare("report").stdout
    assert share(functions(), "spin") > 0.6


@pytest.mark.parametrize("source, forbidden", [("events", "perf_events"), ("ptrace", "tracing")])
def test_a_source_that_is_not_allowed_is_refused(source, forbidden):
    said = run(*forbidding(forbidden), TARE, "run", "--sampler", source, "true", status=125).stderr
    assert "is not allowed here; leave out --sampler" in said


def test_the_probes_position_needs_probes():
    assert "needs probes" in refusal("run", "--no-probes", "--sampler=probes", "true", status=125)


@pytest.mark.parametrize("tail", [True, False], ids=["jump", "call"])
def test_time_below_a_function_without_probes_joins_the_counts(tail):
    program = build_text("""
        static volatile long sink;
        __attribute__((noipa)) void spin(void) { for (long i = 0; i < 600000000; i++) sink = i; }
        __attribute__((noipa)) void excluded(void) { spin(); sink++; }
        __attribute__((noipa)) void enter(void) { sink++; excluded(); }
        int main(void) { enter(); return 0; }""", *["-fno-optimize-sibling-calls"] * (not tail))
    tare("run", "-q", "--exclude=excluded", program)
    times = paths("self")
    assert paths("calls")[max(times, key=times.get)] == 1
    assert "uncounted" not in functions()["spin"]


def test_a_rare_tail_call_gets_the_time_that_only_its_path_has():
    program = build_text("""
        static volatile long sink;
        __attribute__((noipa)) void spin(void) { for (long i = 0; i < 600000000; i++) sink = i; }
        __attribute__((noipa)) void target(int slow) { if (slow) spin(); sink++; }
        __attribute__((noipa)) void jumper(int slow) { target(slow); }
        static void (*volatile steps[])(int) = {target, target, jumper};
        int main(void) { for (int i = 0; i < 3; i++) steps[i](i == 2); }""")
    tare("run", "-q", program)
    times = paths("self")
    assert max(times, key=times.get) == "main;jumper;target;spin"


def test_code_without_probes_keeps_its_caller_under_recursion():
    program = build_text("""
        #include <string.h>
        static char bytes[1 << 20];
        int ping(int again);
        __attribute__((noipa)) int pong(void) { return ping(0) + 1; }
        __attribute__((noipa)) int ping(int again) {
            for (int i = 0; !again && i < 5000; i++) {
                memset(bytes, i, sizeof bytes);
                __asm__ volatile("" ::: "memory");
            }
            return again ? pong() - 1 : 0;
        }
        int main(void) { return ping(1); }""")
    tare("run", "-q", program)
    times = paths("self")
    assert "ping;pong;ping;" in max(times, key=times.get)


@pytest.mark.parametrize("options", [[], ["--no-probes"]], ids=["probed", "no probes"])
def test_a_system_call_belongs_to_its_wrapper_and_not_to_glibcs_helpers(options):
    program = build_text("""
        #include <time.h>
        __attribute__((noipa)) long __syscall_cancel_arch(struct timespec *time) {
            long result = 35; // nanosleep
            __asm__ volatile("syscall" : "+a"(result) : "D"(time), "S"(0) : "rcx", "r11", "memory");
            return result;
        }
        __attribute__((noipa)) long __syscall_cancel(struct timespec *time) {
            return __syscall_cancel_arch(time) < 0;
        }
        __attribute__((noipa)) int doze(void) {
            return !__syscall_cancel(&(struct timespec){0, 300000000});
        }
        int main(void) { return !doze(); }""")
    tare("run", "-q", *options, program)
    assert functions()["doze"]["self_ns"] > 100 * MS


def test_a_program_can_trace_its_own_children():
    tare("run", "-q", "--sampler=ptrace", "--rate=10000", build("tests/programs/traces_children.c"))
    assert report()["samples"] > 20


def test_leak_sanitizer_works_beside_ptrace():
    program = build("tests/programs/hot_lines.c", "-fsanitize=address")
    assert tare("run", "-q", "--sampler=ptrace", "--rate=10000", program, "work").stderr == ""
    assert functions()["heavy"]["self_cpu_ns"] > 0


def record_generated(text, *options):
    program = build("tests/programs/generates_code.c")
    os.remove(tare("run", "-q", *options, program, text).stdout.strip())
    return functions()


@pytest.mark.parametrize("source", STACK_SOURCES)
def test_generated_code_has_its_latest_name(source):
    rows = record_generated("%lx b old\n0x%lx 0xb script:count down\n", "--sampler", source)
    assert share(rows, "script:count down") > 0.8 and share(rows, "interpret") > 0.8


def test_a_map_is_only_text():
    nonsense = "no numbers\nffffffffffffffff ffff wraps\n%lx ffffffffffff huge\n" + "x" * 70000
    rows = record_generated(nonsense + "\n%lx b \033[2J<b>\n%lx b unfinished", "--no-probes")
    assert share(rows, "\033[2J<b>") > 0.8
    assert "\033[2J" not in tare("report").stdout


def test_generated_code_without_a_map_is_explained():
    assert share(record_generated("\n"), "[generated code]") > 0.8
    assert "have it write /tmp/perf-PID.map" in " ".join(report()["notes"])
