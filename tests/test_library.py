"""tare.h and libtare as a user's build meets them, and the examples."""
import json
import os
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, build, build_text, calls, record, report, run, tare

STATIC = BUILD / "libtare.a"
SHARED = [BUILD / "libtare.so", f"-Wl,-rpath,{BUILD}"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wpedantic", "-Wundef", "-Werror"]
RECORDING = {"TARE_OUTPUT": "tare.data"}
RELEASED = {f"tare_{name}" for name in """
    clear count end free gate_ gauge name pause percentile phase print profile read ready record
    reset scope start state state_mask_ state_pop state_push stop thread utilization value write
    """.split()}
GROUPS = {"SCOPES": "phases", "PAUSES": "pauses", "COUNTERS": "counters", "GAUGES": "gauges",
          "HISTOGRAMS": "histograms", "STATES": "threads"}

EVERYTHING = """
#include <tare.h>
static inline __attribute__((always_inline)) void count(const char *name) { TARE_COUNT(name, 1); }
int main(int argc, char **argv) {
    size_t size = (size_t)argc;
    tare_thread("main", 1);
    TARE_PHASE_AS(all, "all", 0);
    TARE_PHASE("phase"); TARE_SCOPE("scope"); TARE_PAUSE("pause");
    count("one"); count("two");
    TARE_COUNT(argv[1] ? "given" : "alone", size);
    TARE_GAUGE("gauge", size);
    TARE_RECORD("record", argc);
    if (argc) TARE_STATE("state"); else TARE_STATE(NULL);
    TARE_STATE_PUSH("pushed");
    TARE_STATE_POP();
    tare_ready();
    tare_end(argc > 5 ? all : 0);
    return 0;
}
"""
DIALECTS = [("gcc", "c", "-std=c99"), ("clang", "c", "-std=c11"),
            ("g++", "cpp", "-std=c++11"), ("clang++", "cpp", "-std=c++20")]


def symbols(*arguments):
    return set(run("nm", "-j", *arguments).stdout.split())


def test_the_shared_library_exports_the_released_list():
    assert symbols("-D", "--defined-only", SHARED[0]) == \
        {f"{name}@@TARE_1" for name in RELEASED} | {"TARE_1"}
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", SHARED[0]).stdout)
    assert needed == ["libc.so.6"]


def test_the_archive_hides_the_rest_and_keeps_its_code_apart():
    assert symbols("-g", "--defined-only", STATIC) == RELEASED
    assert re.findall(r"\] (\S+) +PROGBITS.* AX ", run("readelf", "-SW", STATIC).stdout) == \
        ["tare_text"]


@pytest.mark.parametrize("compiler, suffix, standard", DIALECTS)
def test_every_macro_compiles_cleanly_and_counts(compiler, suffix, standard):
    run(build_text(EVERYTHING, standard, *STRICT, STATIC, name=f"p.{suffix}", compiler=compiler),
        env=RECORDING)
    assert report()["counters"] == {"one": 1, "two": 1, "alone": 1}


@pytest.mark.parametrize("compiler, suffix, standard", DIALECTS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_disabled_needs_no_library(compiler, suffix, standard, level):
    program = build_text(EVERYTHING, standard, level, *STRICT, "-DTARE_DISABLE", name=f"p.{suffix}",
                         compiler=compiler)
    assert [name for name in symbols(program) if "tare" in name] == []


def test_disabled_leaves_no_code():
    def code(source):
        return run("gcc", "-O2", "-DTARE_DISABLE", f"-I{ROOT}/include", "-xc", "-S", "-o-", "-",
                   input=source).stdout
    instructions = [re.findall(r"^\t\w.*", code(source), re.M)
                    for source in (EVERYTHING, "int main(void) { return 0; }")]
    assert instructions[0] == instructions[1] != []


@pytest.mark.parametrize("group", GROUPS)
def test_one_group_compiles_away(group):
    run(build_text(EVERYTHING, *STRICT, f"-DTARE_DISABLE_{group}", STATIC), env={"TARE_STATS": "s"})
    assert set(GROUPS.values()) - set(json.loads(Path("s").read_text())) == {GROUPS[group]}


def test_an_exception_ends_its_scopes():
    run(build_text("""
        #include <tare.h>
        #include <string>
        static void fail(const std::string &name) { TARE_SCOPE(name.c_str()); throw 1; }
        struct Global { Global() { TARE_COUNT("n", 1); } ~Global() { TARE_COUNT("n", 2); } } global;
        int main() { try { fail("thrown"); } catch (int) { TARE_SCOPE("caught"); } }
        """, STATIC, name="p.cpp"), env=RECORDING)
    assert [scope["path"] for scope in report()["scopes"]] == [["thrown"], ["caught"]]
    assert report()["counters"] == {"n": 3}


LINKINGS = {"shared": SHARED, "no-pie": ["-fno-pie", "-no-pie", STATIC],
            "no-pie shared": ["-fno-pie", "-no-pie", *SHARED], "pie": [STATIC],
            "lld": ["-fuse-ld=lld", "-no-pie", STATIC], "mold": ["-fuse-ld=mold", STATIC],
            "gc": ["-Wl,--gc-sections", STATIC]}


@pytest.mark.parametrize("flags", [*LINKINGS.values(), ["-static", STATIC]],
                         ids=[*LINKINGS, "static"])
def test_each_way_of_linking_records(flags):
    run(build_text(EVERYTHING, *flags), env={"TARE_OUTPUT": "p.%p"})
    [profile] = Path().glob("p.[0-9]*")
    assert report(profile)["gauges"] == {"gauge": {"last": 1, "max": 1}}


@pytest.mark.parametrize("flags", LINKINGS.values(), ids=LINKINGS)
def test_each_way_of_linking_gives_tare_run_one_profile(flags):
    record(build_text(EVERYTHING, *flags), env=os.environ | {"TARE_OUTPUT": "own"})
    profile = report()
    assert profile["counters"] == {"one": 1, "two": 1, "alone": 1} and not Path("own").exists()
    assert [(thread["type"], thread["id"]) for thread in profile["threads"]] == [("main", 1)]
    assert calls()["main"] == 1 and not {"tare_count", "thread_enter"} & set(calls())


def test_tare_run_sums_children_and_outlives_a_kill():
    record(build_text("""
        #include <signal.h>
        #include <sys/wait.h>
        #include <tare.h>
        #include <unistd.h>
        int main(void) {
            TARE_PHASE("open");
            TARE_COUNT("n", 1);
            if (!fork()) { TARE_COUNT("n", 20); _exit(0); }
            wait(NULL);
            usleep(20000);
            TARE_COUNT("n", 300);
            raise(SIGKILL);
        }""", STATIC), status=None)
    profile = report()
    [scope] = profile["scopes"]
    assert profile["counters"] == {"n": 321} and scope["calls"] == 2
    assert 20e6 <= scope["max_ns"] <= profile["wall_ns"]


def test_the_probes_follow_tare_profile():
    record(build_text("""
        #include <tare.h>
        __attribute__((noipa)) static void step(void) { TARE_COUNT("steps", 1); }
        static void steps(void *count) { for (long i = 0; i < (long)count; i++) step(); }
        int main(void) { steps((void *)1); tare_profile(steps, (void *)20); steps((void *)300); }
        """, STATIC))
    assert calls()["step"] == report()["counters"]["steps"] == 20


def test_a_program_that_does_not_record_leaves_nothing():
    result = run(build_text(EVERYTHING, STATIC), env={})
    assert (result.stdout, result.stderr, os.listdir()) == ("", "", ["program.c"])


@pytest.mark.parametrize("variable", ["TARE_OUTPUT", "TARE_STATS"])
def test_a_file_that_cannot_be_written_is_named(variable):
    [line] = run(build_text(EVERYTHING, STATIC), env={variable: "/no/folder/p"}).stderr.splitlines()
    assert "/no/folder/p" in line and variable in line


def test_without_address_space_the_program_still_runs():
    program = build_text(EVERYTHING, STATIC)
    result = run("sh", "-c", f"ulimit -v 100000; exec {program}", env=RECORDING)
    assert "no meters are recorded" in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("flags", [SHARED, [STATIC]], ids=["shared", "static"])
def test_a_plugin_may_be_unloaded(flags):
    plugin = build_text('#include <tare.h>\nvoid work(void) { TARE_COUNT("in plugin", 1); }',
                        "-shared", "-fPIC", *flags, name="plugin.c")
    host = build_text("""
        #include <dlfcn.h>
        #include <pthread.h>
        static void *visit(void *path) {
            void *plugin = dlopen(path, RTLD_NOW);
            ((void (*)(void))dlsym(plugin, "work"))();
            dlclose(plugin);
            return 0;
        }
        int main(int argc, char **argv) {
            pthread_t thread;
            return pthread_create(&thread, 0, visit, argv[1]) || pthread_join(thread, 0);
        }""")
    run(host, plugin, env=RECORDING)
    assert report()["counters"] == {"in plugin": 1}


def test_merging_sums_the_meters():
    program = build_text(EVERYTHING, STATIC)
    run(program, env={"TARE_OUTPUT": "a"})
    run(program, "argument", env={"TARE_OUTPUT": "b"})
    tare("merge", "-o", "tare.data", "a", "b")
    merged = report()
    assert merged["counters"] == {"one": 2, "two": 2, "alone": 1, "given": 2}
    assert merged["histograms"]["record"]["sum"] == 3 and merged["gauges"]["gauge"]["max"] == 2
    assert {scope["calls"] for scope in merged["scopes"]} == {2}
    assert sum(thread["states"]["pushed"]["entries"] for thread in merged["threads"]) == 2


def example(name, *arguments, libraries=()):
    return run(build(f"examples/{name}.c", *STRICT[:3], "-Werror", STATIC, *libraries), *arguments,
               env=RECORDING).stdout


def test_the_linker_example():
    printed = example("linker", "--perf")
    assert len(re.findall(r"\d      parse file\n", printed)) == 4
    assert re.search(r"3,200,000  bytes written\n +800,000  symbols\n", printed)


def shares(text, row):
    return sum(map(float, re.findall(r"([\d.]+)%", re.search(f"^{row} .*", text, re.M)[0])))


def test_the_pool_example():
    printed = example("pool")
    assert shares(printed, "worker 2") == pytest.approx(100, abs=0.5)
    assert re.search(r"% +600 .* execute\n", printed) and re.search(r"% +60 .* log\n", printed)
    of_system = tare("report", "--meters", "--system-shares").stdout
    assert shares(of_system, "worker ×3") + shares(of_system, "producer ×1") == \
        pytest.approx(100, abs=0.6)


def test_the_collector_example():
    printed = example("collector", libraries=["-lgc"])
    profile = report()
    pauses = profile["pauses"]["collection"]
    assert f"counts {pauses['count']} collections" in printed and "Mutator utilisation" in printed
    for row in profile["mmu"]:
        paused = (1 - row["utilization"]) * row["window_ns"]
        assert min(pauses["max"], row["window_ns"]) * 0.99 <= paused <= pauses["sum"] * 1.01
