"""What libtare measures. Most programs also run under ThreadSanitizer, ASan and UBSan."""
import fcntl
import json
import os
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, build_text, report, run, tare

MS = 10**6
SLACK = 20_000  # ns, for the conversion from ticks
PRELUDE = (ROOT / "tests/programs/metering.h").read_text()


# The library's own sanitized builds are the same whichever tool reads their profiles.
@pytest.fixture(scope="module",
                params=["plain"] if SANITIZED else ["plain", "thread", "address,undefined"])
def library(request):
    """The flags that link one build of the library."""
    if request.param == "plain":
        return [BUILD / "libtare.a"]
    flags = [f"-fsanitize={request.param}", "-fno-sanitize-recover=all"]
    folder = BUILD / f"library-{request.param.split(',')[0]}"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("cmake", "-S", ROOT, "-B", folder, "-GNinja", "-DTARE_BUILD_TOOL=OFF",
            f"-DCMAKE_C_FLAGS={' '.join(flags)}")
        run("cmake", "--build", folder, "--target", "tare", timeout=600)
    return [*flags, folder / "libtare.a"]


class Metered:
    """One run of a program, with its profile and the marks that it printed."""

    def __init__(self, source, flags, **environment):
        self.program = build_text(PRELUDE + source, "-D_GNU_SOURCE", *flags)
        result = run(self.program, env=os.environ | {"TARE_OUTPUT": "tare.data"} | environment)
        assert result.stderr == ""
        self.stdout = result.stdout
        marks = re.findall(r"^(\S+) (\d+)$", self.stdout, re.M)
        self.marks = {label: int(number) for label, number in marks}

    @property
    def json(self):
        return report()

    @property
    def scopes(self):
        return scopes_of(self.json)

    def states(self, type=None):
        [states] = [thread["states"] for thread in self.json["threads"]
                    if thread["states"] and type in (None, thread["type"])]
        return states

    def between(self, first, last):
        return self.marks[last] - self.marks[first]

    def within(self, ns, least_ms, first, last):
        return least_ms * MS - SLACK <= ns <= self.between(first, last) + SLACK

    def noted(self, words):
        [count] = [re.search(r": (\d+)", note)[1] for note in self.json["notes"] if words in note]
        return int(count)


def scopes_of(profile):
    return {"/".join(scope["path"]): scope for scope in profile.get("scopes", [])}


@pytest.fixture
def meter(library):
    return lambda source, **environment: Metered(source, library, **environment)


@pytest.fixture
def meter_plainly():
    """For programs that are too big for a sanitizer, or do what it forbids."""
    return lambda source, **environment: Metered(source, [BUILD / "libtare.a"], **environment)


def test_counters_gauges_and_histograms_sum_over_threads(meter):
    profile = meter("""
        static void *work(void *number) {
            for (int i = 1; i <= 10000; i++) {
                TARE_COUNT("up", 3);
                TARE_COUNT("down", -1);
                TARE_RECORD("size", i);
                TARE_GAUGE("level", i + (long)number);
            }
            return NULL;
        }
        int main(void) {
            in_threads(4, work);
            TARE_GAUGE("level", 7);
            TARE_GAUGE("debt", -9);
            TARE_GAUGE("debt", -20);
            TARE_COUNT("level", 5);
            TARE_RECORD("ends", 0);
            TARE_RECORD("ends", UINT64_MAX);
        }""").json
    assert profile["counters"] == {"up": 120000, "down": -40000, "level": 5}
    assert profile["gauges"] == \
        {"level": {"last": 7, "max": 10003}, "debt": {"last": -20, "max": -9}}
    size, ends = profile["histograms"]["size"], profile["histograms"]["ends"]
    assert [size[key] for key in ("count", "sum", "min", "max")] == [40000, 200020000, 1, 10000]
    assert [size["p50"], size["p99"]] == pytest.approx([5000, 9900], rel=0.01)
    assert (ends["min"], ends["max"], ends["p50"]) == (0, 2**64 - 1, 0)


def test_scopes_nest_and_agree_with_the_clock(meter):
    result = meter("""
        static void leaf(int ms) { TARE_SCOPE(__func__); nap(ms); }
        int main(void) {
            mark("a");
            { TARE_SCOPE("outer"); leaf(5); mark("b"); leaf(20); mark("c"); }
            leaf(1);
        }""")
    scopes = result.scopes
    assert {path: scope["calls"] for path, scope in scopes.items()} == \
        {"outer": 1, "outer/leaf": 2, "leaf": 1}
    assert result.within(scopes["outer/leaf"]["total_ns"], 25, "a", "c")
    assert scopes["outer/leaf"]["max_ns"] >= 20 * MS - SLACK
    assert scopes["outer"]["total_ns"] >= scopes["outer/leaf"]["total_ns"]


def test_phases_stop_early_cross_threads_and_close_at_exit(meter):
    result = meter("""
        static void *help(void *parent) {
            TARE_PHASE_AS(helping, "help", (tare_span)parent);
            TARE_PHASE("inner");
            burn(30);
            return NULL;
        }
        int main(void) {
            TARE_PHASE("all");
            mark("a");
            TARE_PHASE_AS(first, "first", 0);
            nap(10);
            tare_end(first);
            mark("b");
            tare_end(first);
            for (int i = 0; i < 2; i++) {
                TARE_SCOPE("between");
                TARE_PHASE_AS(again, "again", 0);
                pthread_join(spawn(help, (long)again), NULL);
            }
            exit(0);
        }""")
    phases = result.json["phases"]
    assert [(run["name"], run["parent"]) for run in phases] == [
        ("all", None), ("first", 0), ("again", 0), ("help", 2), ("inner", 3),
        ("again", 0), ("help", 5), ("inner", 6)]
    cpu = [run["user_ns"] + run["system_ns"] for run in phases]
    assert cpu[0] >= 59 * MS and cpu[2] >= 29 * MS and cpu[1] < 10 * MS
    assert result.within(phases[1]["ns"], 10, "a", "b")
    assert result.scopes["all/between/again/help/inner"]["calls"] == 2
    assert result.json["notes"] == []
    assert re.search(r"User +System +Real +Name\n.*\d  all\n"
                     r".*\d    first\n.*\d    again\n.*\d      help",
                     tare("report").stdout)


def test_phases_beyond_the_listing_still_count(meter):
    result = meter('int main(void) { TARE_PHASE("all"); '
                   'for (int i = 0; i < 20000; i++) { TARE_PHASE("step"); } }')
    assert len(result.json["phases"]) == 10000 and result.json["phases"][0]["name"] == "all"
    assert result.scopes["all/step"]["calls"] == 20000
    assert "the other 10,001" in " ".join(tare("report").stdout.split())


def test_states_set_push_pop_and_leave_out(meter):
    result = meter("""
        static void *work(void *unused) {
            tare_thread("worker", 7);
            mark("a");
            TARE_STATE("run");
            nap(5);
            TARE_STATE_PUSH("gc");
            nap(10);
            TARE_STATE_POP();
            nap(5);
            TARE_STATE_PUSH(NULL);
            mark("b");
            nap(50);
            mark("c");
            TARE_STATE_POP();
            return unused;
        }
        int main(void) { in_threads(1, work); mark("d"); nap(50); }""")
    states = result.states("worker")
    assert {name: state["entries"] for name, state in states.items()} == {"run": 1, "gc": 1}
    assert states["run"]["ns"] >= 10 * MS - SLACK and states["gc"]["ns"] >= 10 * MS - SLACK
    assert states["run"]["ns"] + states["gc"]["ns"] <= \
        result.between("a", "d") - result.between("b", "c") + SLACK
    assert [thread["id"] for thread in result.json["threads"]] == [7]


def test_threads_that_follow_each_other_have_their_own_states(meter):
    result = meter("""
        static void *work(void *unused) {
            for (int i = 0; i < 3; i++) { TARE_STATE("a"); TARE_STATE("b"); }
            return unused;
        }
        int main(void) { for (int i = 0; i < 3; i++) in_threads(1, work); }""")
    assert [{name: state["entries"] for name, state in thread["states"].items()}
            for thread in result.json["threads"]] == [{"a": 3, "b": 3}] * 3


def test_thousands_of_states_named_at_run_time(meter):
    result = meter("""
        static void *work(void *unused) {
            char name[32];
            for (int i = 0; i < 10000; i++) {
                snprintf(name, sizeof name, "builtin %d", i % 5000);
                TARE_STATE(name);
            }
            return unused;
        }
        int main(void) { in_threads(3, work); }""")
    for thread in result.json["threads"]:
        assert {name: state["entries"] for name, state in thread["states"].items()} == \
            {f"builtin {i}": 2 for i in range(5000)}
    text = tare("report", env={"COLUMNS": "100"}).stdout
    assert "(rest)" in text and "4,980 more" in text
    assert max(map(len, text.splitlines())) <= 100


def test_stopped_time_counts_nowhere(meter):
    result = meter("""
        static void *stop(void *unused) {
            CHECK(tare_stop() == 1 && tare_stop() == 0);
            return unused;
        }
        int main(void) {
            mark("a");
            {
                TARE_PHASE("open");
                TARE_STATE("work");
                nap(5);
                in_threads(1, stop);
                mark("b");
                TARE_COUNT("unseen", (abort(), 1));
                burn(60);
                mark("c");
                CHECK(tare_start() == 0 && tare_start() == 1);
                nap(5);
                TARE_STATE(NULL);
            }
            mark("d");
        }""")
    recorded = result.between("a", "d") - result.between("b", "c") + SLACK
    phase = result.scopes["open"]
    assert 10 * MS - SLACK <= phase["total_ns"] <= recorded
    assert 10 * MS - SLACK <= result.states()["work"]["ns"] <= recorded
    assert phase["user_ns"] + phase["system_ns"] < 40 * MS
    assert "counters" not in result.json


@pytest.mark.parametrize("at_first", ["", "tare.data"], ids=["never recorded", "stopped"])
def test_a_change_of_state_while_stopped_is_unknown(meter, at_first):
    result = meter("""
        int main(void) {
            TARE_STATE("before");
            if (*getenv("TARE_OUTPUT")) tare_stop();
            TARE_STATE_PUSH("unseen");
            tare_start();
            nap(10);
            TARE_STATE_POP();
            TARE_STATE("after");
            CHECK(tare_write("tare.data") == 0);
            _exit(0);
        }""", TARE_OUTPUT=at_first)
    states = result.states()
    assert set(states) - {"before"} == {"(unknown)", "after"}
    assert states["(unknown)"]["ns"] >= 10 * MS - SLACK
    assert result.json["notes"] == []


def test_nothing_leaks_across_a_reset(meter):
    result = meter("""
        static pthread_barrier_t barrier;
        static void every_meter(void) {
            TARE_PHASE("old"); TARE_PAUSE("old pause"); TARE_STATE("old"); TARE_STATE_POP();
            TARE_COUNT("old", 1); TARE_COUNT("both", 1);
            TARE_GAUGE("old", 9); TARE_RECORD("old", 9);
        }
        static void *idle(void *unused) {
            tare_thread("idle", 1);
            every_meter();
            TARE_STATE("sleep");
            TARE_SCOPE("asleep");
            pthread_barrier_wait(&barrier);
            pause();
            return unused;
        }
        int main(void) {
            pthread_barrier_init(&barrier, NULL, 2);
            pthread_detach(spawn(idle, 0));
            pthread_barrier_wait(&barrier);
            every_meter();
            TARE_PHASE("open");
            TARE_GAUGE("both", 100);
            burn(60);
            mark("a");
            CHECK(tare_reset() == 1);
            nap(5);
            TARE_COUNT("both", 2);
            TARE_GAUGE("both", 3);
            tare_stop();
            mark("b");
        }""")
    profile, scopes = result.json, result.scopes
    assert profile["counters"] == {"both": 2}
    assert profile["gauges"] == {"both": {"last": 3, "max": 3}}
    assert not {"histograms", "pauses", "mmu"} & set(profile) and profile["notes"] == []
    assert set(scopes) == {"open", "asleep"}
    assert [run["name"] for run in profile["phases"]] == ["open"]
    assert list(result.states("idle")) == ["sleep"]
    for ns in (scopes["open"]["total_ns"], scopes["asleep"]["total_ns"],
               result.states("idle")["sleep"]["ns"]):
        assert result.within(ns, 5, "a", "b")
    assert scopes["open"]["user_ns"] + scopes["open"]["system_ns"] < 40 * MS


def test_a_program_reads_and_clears_one_group(meter):
    result = meter("""
        static void recurse(int depth) {
            TARE_SCOPE("deep");
            depth ? recurse(depth - 1) : nap(5);
        }
        int main(void) {
            TARE_COUNT("n", 4); TARE_GAUGE("g", 8); TARE_GAUGE("g", 2); TARE_RECORD("h", 50);
            TARE_STATE("s");
            long long start = clock_ns(CLOCK_MONOTONIC);
            recurse(9);
            long long took = clock_ns(CLOCK_MONOTONIC) - start;
            { TARE_PAUSE("gc"); nap(2); }
            tare_figures *f = tare_read();
            CHECK(tare_value(f, TARE_COUNTER_VALUE, "n") == 4);
            CHECK(!tare_value(f, TARE_COUNTER_VALUE, "?"));
            CHECK(tare_value(f, TARE_GAUGE_LAST, "g") == 2);
            CHECK(tare_value(f, TARE_GAUGE_MAX, "g") == 8);
            CHECK(tare_value(f, TARE_HISTOGRAM_SUM, "h") == 50);
            CHECK(tare_percentile(f, "h", 50) == 50);
            CHECK(tare_value(f, TARE_SCOPE_CALLS, "deep") == 10);
            CHECK(tare_value(f, TARE_SCOPE_NS, "deep") <= took + 20000);
            CHECK(tare_value(f, TARE_STATE_NS, "s") >= 7 * MS);
            CHECK(tare_percentile(f, "gc", 100) >= 2 * MS);
            CHECK(tare_utilization(f, MS) == 0 && tare_utilization(f, 3 * MS) == -1);
            tare_free(f);
            tare_clear(TARE_COUNTERS | TARE_PAUSES);
            CHECK(!value_now(TARE_COUNTER_VALUE, "n") && !value_now(TARE_SCOPE_CALLS, "gc"));
            CHECK(value_now(TARE_SCOPE_CALLS, "deep") == 10);
            CHECK(value_now(TARE_HISTOGRAM_COUNT, "h") == 1);
            TARE_COUNT("n", 1);
            CHECK(tare_write("no/such/folder") == -1 && errno == ENOENT);
            CHECK(tare_print(stdout, TARE_COUNTERS | TARE_JSON) == 0);
            return tare_print(stdout, TARE_GAUGES);
        }""")
    line, table = result.stdout.split("\n", 1)
    assert json.loads(line)["counters"] == {"n": 1} and "gauges" not in json.loads(line)
    assert table.startswith("Gauges") and table in tare("report").stdout


def test_profile_records_one_call(meter):
    result = meter("""
        static void chosen(void *amount) { TARE_COUNT("n", (long)amount); }
        int main(void) {
            chosen((void *)1);
            tare_profile(chosen, (void *)20);
            chosen((void *)300);
        }""")
    assert result.json["counters"] == {"n": 20}


def test_reading_and_control_race_with_every_meter(meter):
    result = meter("""
        static int done;
        static void *work(void *number) {
            while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
                TARE_PHASE("phase"); TARE_STATE("a"); TARE_STATE_PUSH("b");
                { TARE_PAUSE("pause"); TARE_SCOPE("scope"); TARE_RECORD("h", (long)number); }
                TARE_STATE_POP(); TARE_COUNT("n", 1); TARE_GAUGE("g", 1);
                tare_thread("worker", (long)number);
            }
            return NULL;
        }
        static void *control(void *number) {
            for (int i = 0; i < 20; i++) {
                tare_stop(); tare_start(); nap(1);
                if (i % 3 == (long)number) tare_reset();
                int64_t ns = value_now(TARE_STATE_NS, "a");
                CHECK(ns >= 0 && ns < 600000 * MS);
            }
            return NULL;
        }
        int main(void) {
            pthread_t workers[] = {spawn(work, 1), spawn(work, 2)};
            in_threads(2, control);
            __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
            pthread_join(workers[0], NULL);
            pthread_join(workers[1], NULL);
            tare_reset();
            TARE_COUNT("n", 5);
        }""")
    assert result.json["counters"] == {"n": 5} and result.json["notes"] == []


def test_overlapping_pauses_count_once(meter):
    result = meter("""
        static pthread_barrier_t barrier;
        static void *collect(void *unused) {
            TARE_PAUSE("gc");
            TARE_PAUSE("mark");
            pthread_barrier_wait(&barrier);
            nap(20);
            return unused;
        }
        int main(void) {
            pthread_barrier_init(&barrier, NULL, 3);
            nap(60);
            mark("a");
            in_threads(3, collect);
            mark("b");
            nap(150);
        }""")
    profile = result.json
    windows = {row["window_ns"] // MS: row for row in profile["mmu"]}
    assert windows[10]["utilization"] == 0 and windows[10]["start_ns"] >= 60 * MS
    assert result.within((1 - windows[200]["utilization"]) * 200 * MS, 20, "a", "b")
    assert profile["pauses"]["gc"]["count"] == 3 and profile["pauses"]["gc"]["min"] >= 20 * MS
    assert max(windows) * MS <= profile["wall_ns"]


def test_an_open_pause_counts(meter):
    profile = meter('int main(void) { TARE_PAUSE("gc"); nap(10); exit(0); }').json
    pause = profile["pauses"]["gc"]
    assert pause["count"] == 1 and pause["min"] == pause["max"] >= 10 * MS
    assert [row["utilization"] for row in profile["mmu"] if row["window_ns"] == 5 * MS] == [0]


def test_memory_is_bounded_and_the_timeline_keeps_the_latest(meter_plainly):
    result = meter_plainly(r"""
        static long resident_pages(void) {
            long pages;
            CHECK(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1);
            return pages;
        }
        static void pauses(void) { for (int i = 0; i < 1100000; i++) { TARE_PAUSE("early"); } }
        int main(void) {
            pauses();
            long before = resident_pages();
            pauses();
            CHECK(resident_pages() - before < 200);
            TARE_SCOPE("last");
        }""")
    timeline = result.json["timeline"]
    assert timeline["kept"] + timeline["dropped"] == 2200001 and timeline["kept"] <= 16384
    assert '"last"' in tare("export", "--format", "chrome").stdout


def test_misuse_is_counted(meter):
    result = meter("""
        static void recurse(int depth) { TARE_SCOPE("deep"); if (depth > 1) recurse(depth - 1); }
        static void *end(void *span) { tare_end((tare_span)span); return NULL; }
        int main(void) {
            TARE_STATE("base");
            for (int i = 0; i < 300; i++) TARE_STATE_PUSH("pushed");
            for (int i = 0; i < 303; i++) TARE_STATE_POP();
            recurse(300);
            tare_span outer = tare_scope(tare_name("outer"));
            tare_span inner = tare_pause(tare_name("inner"));
            pthread_join(spawn(end, (long)inner), NULL);
            tare_end(outer);
            tare_end(inner);
            TARE_SCOPE("after");
            tare_count(12345, 1); tare_gauge(-8, 1); tare_record(0, 1); tare_state(3); tare_end(-1);
        }""")
    assert result.noted("too deep") == 2 * 44 and result.noted("no push") == 3
    assert result.noted("cut short") == 1 and result.noted("another thread") == 1
    assert result.states()["pushed"]["entries"] == 256 and "after" in result.scopes
    assert result.json["lost_events"] == 93


def test_full_tables_lose_only_what_is_new(meter_plainly):
    result = meter_plainly("""
        static void branch(int depth) {
            if (!depth) return;
            { TARE_SCOPE("left"); branch(depth - 1); }
            { TARE_SCOPE("right"); branch(depth - 1); }
        }
        int main(void) {
            branch(18);
            TARE_COUNT("kept", 1);
            char name[1000] = "";
            memset(name, 'x', sizeof name - 1);
            int refused = 0;
            for (int i = 0; i < 10000; i++) {
                name[sprintf(name, "%d", i)] = 'x';
                refused += !tare_name(name);
            }
            printf("refused %d\\n", refused);
            TARE_COUNT("kept", 1);
            tare_clear(TARE_SCOPES);
        }""")
    assert 0 < result.marks["refused"] == result.noted("want of room") - (2**19 - 2 - 250000)
    assert result.json["counters"] == {"kept": 2}


def test_endless_short_threads_lose_nothing(meter_plainly):
    profile = meter_plainly("""
        static void *work(void *unused) {
            TARE_STATE("s"); TARE_COUNT("n", 1); TARE_RECORD("h", 1);
            return unused;
        }
        int main(void) { for (int i = 0; i < 35000; i++) in_threads(2, work); }""").json
    assert profile["counters"] == {"n": 70000} and profile["notes"] == []
    assert sum(thread["states"]["s"]["entries"] for thread in profile["threads"]) == 70000
    assert len(profile["threads"]) == 65536 + 1


def test_constructors_and_destructors(meter):
    result = meter("""
        static pthread_key_t key;
        static void first(void) { TARE_COUNT("n", 1); }
        __attribute__((constructor(101))) static void early(void) { first(); }
        __attribute__((destructor)) static void late(void) { TARE_COUNT("n", 20); }
        static void at_thread_exit(void *round) {
            TARE_SCOPE("destructor");
            if ((long)round < 2) pthread_setspecific(key, (char *)round + 1);
        }
        static void *work(void *unused) {
            pthread_setspecific(key, (void *)1);
            tare_scope(tare_name("never ended"));
            pthread_exit(unused);
        }
        int main(void) { pthread_key_create(&key, at_thread_exit); in_threads(1, work); }""")
    assert result.json["counters"] == {"n": 21} and len(result.json["threads"]) == 2
    assert sum(scope["calls"] for scope in result.scopes.values()) == 3


def test_a_child_keeps_its_place_but_not_the_figures(meter):
    result = meter("""
        static void count(int n) { TARE_COUNT("n", n); }
        int main(void) {
            tare_thread("server", 3);
            count(1);
            TARE_PHASE("serve");
            TARE_STATE("base");
            TARE_STATE_PUSH("forking");
            pid_t child;
            { TARE_PAUSE("fork"); child = fork(); }
            TARE_STATE_POP();
            TARE_SCOPE("after");
            count(child ? 20 : 300);
            if (child) { await_success(child); dprintf(1, "child %d\\n", child); }
        }""")
    child = report(f"tare.data.{result.marks['child']}")
    assert (result.json["counters"], child["counters"]) == ({"n": 21}, {"n": 300})
    assert set(scopes_of(child)) == set(result.scopes) == {"serve", "serve/fork", "serve/after"}
    [thread] = child["threads"]
    assert (thread["type"], thread["id"]) == ("server", 3)
    assert set(thread["states"]) == {"base", "forking"}
    assert child["notes"] == []


def test_a_raw_fork_leaves_the_parents_file_alone(meter_plainly):
    result = meter_plainly("""
        int main(void) {
            pid_t child = _Fork();
            if (!child) exit(0);
            await_success(child);
            CHECK(access("tare.data", F_OK) != 0);
            TARE_COUNT("n", 1);
        }""")
    assert result.json["counters"] == {"n": 1}


def test_signal_handlers_are_counted_or_reported(meter_plainly):
    result = meter_plainly("""
        #include <sys/time.h>
        static volatile long handled, loops;
        static void handle(int signal) { TARE_COUNT("n", 1); handled++; }
        int main(void) {
            TARE_COUNT("n", 0);
            signal(SIGALRM, handle);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
            for (; handled < 1000; loops++) { TARE_SCOPE("s"); TARE_COUNT("n", 1); }
            signal(SIGALRM, SIG_IGN);
            printf("handled %ld\\nloops %ld\\n", handled, loops);
        }""")
    profile, marks = result.json, result.marks
    assert profile["counters"]["n"] + profile["lost_events"] == marks["handled"] + marks["loops"]
    assert result.scopes["s"]["calls"] == marks["loops"]


def test_a_handler_that_jumps_out_of_a_meter_does_not_wedge_it(meter_plainly):
    result = meter_plainly("""
        #include <setjmp.h>
        static sigjmp_buf out;
        static void handle(int signal) { siglongjmp(out, 1); }
        int main(void) {
            signal(SIGALRM, handle);
            TARE_COUNT("jumps", 0);
            for (volatile int i = 0; i < 200; i++) {
                if (!sigsetjmp(out, 1))
                    for (ualarm(500, 0);;) TARE_COUNT("jumps", 0);
                TARE_COUNT("jumps", 1);
            }
        }""")
    assert result.json["counters"] == {"jumps": 200}


def test_meters_inside_malloc_and_errno(meter_plainly):
    result = meter_plainly("""
        void *__libc_malloc(size_t);
        void *malloc(size_t size) {
            TARE_SCOPE("malloc"); TARE_STATE("m");
            return __libc_malloc(size);
        }
        static void *work(void *unused) {
            errno = EDOM;
            { TARE_PHASE("p"); TARE_PAUSE("gc"); tare_reset(); }
            CHECK(errno == EDOM);
            return strdup(getenv("TARE_OUTPUT"));
        }
        int main(void) { in_threads(1, work); }""")
    assert result.scopes["malloc"]["calls"] >= 1


def test_many_processes_share_one_stats_file(meter):
    meter("""
        int main(void) {
            for (int i = 0; i < 16; i++)
                if (!fork()) {
                    char name[32];
                    for (int k = 0; k < 2000; k++) {
                        sprintf(name, "counter %d", k);
                        TARE_COUNT(name, i);
                    }
                    return chdir("/");
                }
            for (int i = 0, status; i < 16; i++) CHECK(wait(&status) > 0 && status == 0);
        }""", TARE_OUTPUT="", TARE_STATS="stats")
    lines = [json.loads(line) for line in Path("stats").read_text().splitlines()]
    assert sorted(line["counters"]["counter 1999"] for line in lines[:-1]) == list(range(16))
    assert len({line["pid"] for line in lines}) == 17 and not list(Path().glob("tare.data*"))


def test_names_stay_text(meter):
    result = meter(r"""
        int main(void) {
            const char *name = "\033[31m\"\\\n\xff é😀";
            TARE_COUNT(name, 1); TARE_STATE(name); TARE_PHASE(name); tare_thread(name, 1);
            TARE_COUNT("", 2);
            tare_print(stdout, TARE_ALL);
        }""")
    assert result.json["counters"] == {'\033[31m"\\\n\\xff é😀': 1, "": 2}
    assert "\033" not in result.stdout + tare("report").stdout + tare("report", "--json").stdout


def test_a_scribbled_arena_is_read_safely(meter):
    result = meter("""
        #include <sys/mman.h>
        enum { SIZE = 256 << 20 };
        static uint64_t *region, *used[100000];
        void *tare_runtime_meters(void) {
            return region = mmap(NULL, SIZE, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        }
        int main(void) {
            TARE_PHASE("open"); TARE_STATE("a"); TARE_STATE("b"); TARE_GAUGE("g", 1);
            for (int i = 0; i < 3; i++) { TARE_PHASE("p"); TARE_PAUSE("gc"); TARE_RECORD("h", i); }
            size_t count = 0;
            for (size_t i = 0; i < (32 << 20) / 8; i++)
                if (region[i] || i < 128) used[count++] = region + i;
            FILE *out = fopen("/dev/null", "w");
            for (int round = 0; round < 500; round++) {
                uint64_t *word = used[rand() % count], was = *word, other = *used[rand() % count];
                uint64_t choices[] = {-1, other, other >> 32, was ^ 1ULL << rand() % 64,
                                      (char *)word - (char *)region & ~63};
                *word = choices[rand() % 5];
                tare_print(out, TARE_ALL | (round & 1 ? TARE_JSON : 0));
                *word = was;
            }
            fclose(out);
            return tare_print(stdout, TARE_GAUGES | TARE_JSON);
        }""")
    assert json.loads(result.stdout)["gauges"] == {"g": {"last": 1, "max": 1}}
    assert not Path("tare.data").exists()  # the recorder that gave the region would write it
