"""Single calls: the inside of the slowest, their arguments, and traces."""
import json
import time
from base64 import b64encode
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from chromium import chromium
from exporting import export
from harness import ROOT, TARE, build, build_text, eventually, record, refusal, report, run, tare
from residents import ask, attached, resident, running

KEYS, RING = 5000, 32768
OWN = {"serve", "lookup", "visit", "flush", "reply"}
USUAL = {"serve": 1, "lookup": 1, "visit": 2, "reply": 1}
EXPECTED = [USUAL] * 4 + [USUAL | {"visit": KEYS + 1}] + [USUAL] * 2 + [
    {"serve": 1, "lookup": 1, "visit": 1}, USUAL | {"flush": 1}] + [USUAL] * 3


def requests(*flags):
    return build("tests/programs/requests.c", *flags)


def slowest(name, *flags):
    """In the order in which they began."""
    return sorted((call for call in report(*flags)["slowest"] if call["name"] == name),
                  key=lambda call: call["start_ns"])


def inside(call, member="calls"):
    sums = Counter()
    for node in call["tree"]:
        sums[node["name"]] += node[member] * (node["name"] in OWN)
    return dict(+sums)


@pytest.mark.parametrize("flags", [[], ["--clock", "ticks"], ["--sampler", "probes"]], ids=str)
def test_each_slow_call_has_its_own_counts_and_times(flags):
    began = time.time_ns()
    record(requests(), "serve", flags=["--time", "serve", *flags])
    calls = slowest("serve")
    assert [inside(call) for call in calls] == EXPECTED
    sleepy = calls[8]
    assert began < sleepy["unix_ns"] < time.time_ns() - sleepy["ns"]
    assert 0 < inside(sleepy, "total_ns")["flush"] <= sleepy["ns"] * 1.01
    assert 0 < sleepy["os_ns"]["sleep"] <= sleepy["ns"]
    assert not any("arguments" in call for call in calls)


def test_timed_calls_inside_each_other_keep_their_own_counts():
    record(requests(), "serve", flags=["--time", "serve_all", "--time", "lookup"])
    assert inside(*slowest("serve_all")) == dict(sum(map(Counter, EXPECTED), Counter()))
    assert [inside(call)["visit"] for call in slowest("lookup")] == [1] * 4 + [KEYS] + [1] * 7


def test_a_call_that_cannot_be_followed_through_its_jump_is_said_to_be_cut():
    plugin = build_text("void nap(void); void on_plugin(void) { nap(); }", "-shared", "-fPIC",
                        name="plugin.c")
    host = build_text("""#include <unistd.h>
        void on_plugin(void);
        __attribute__((noipa)) int nap(void) { return usleep(20000) + 1; }
        __attribute__((noipa)) int on_host(void) { return nap(); }
        int main(void) { on_host(); on_plugin(); on_plugin(); usleep(50000); }""",
                      plugin, "-rdynamic")
    for name in "on_host", "on_plugin":
        record(host, flags=["--time", name])
        assert min(call["ns"] for call in slowest(name)) >= 20e6 and not report()["notes"]
    record(host, flags=["--time", "on_*"])
    assert max(call["ns"] for call in slowest("on_plugin")) < 20e6 <= slowest("on_host")[0]["ns"]
    assert any("as far as their tail calls" in note for note in report()["notes"])


@pytest.mark.parametrize("name, is_cut", [("yields", True), ("returns", False)])
def test_a_call_that_a_coroutine_suspends_is_said_to_be_cut(name, is_cut):
    record(build_text("""#include <ucontext.h>
        ucontext_t home, away;
        char stack[1 << 16];
        __attribute__((noipa)) int yields(void) { return swapcontext(&away, &home) + 1; }
        __attribute__((noipa)) int returns(void) { return stack[0] + stack[1] * stack[2]; }
        void body(void) { returns(); yields(); returns(); }
        int main(void) {
            getcontext(&away);
            away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            away.uc_link = &home;
            makecontext(&away, body, 0);
            return swapcontext(&home, &away) + swapcontext(&home, &away);
        }"""), flags=["--time", name])
    assert slowest(name) and any("changes stacks" in note for note in report()["notes"]) == is_cut


def test_calls_that_were_not_kept_leave_nothing_to_a_later_one():
    """Each call takes its own part of a tree that keeps growing."""
    source = """#include <unistd.h>
        #define APART __attribute__((noipa)) int
        APART level0(unsigned n) { return n * 3 + 1000; }"""
    for level in range(1, 9):
        source += "".join(f"APART {side}{level}(unsigned n) {{ return level{level - 1}(n) + 1; }}"
                          for side in ("left", "right"))
        source += f"""APART level{level}(unsigned n) {{
            return (n & 1 ? 0 : left{level}(n / 4)) + (n & 2 ? 0 : right{level}(n / 4)) + 1; }}"""
    record(build_text(source + """
        APART request(unsigned n, int us) { return level8(n) + (us ? usleep(us) : 0) + 1; }
        int main(void) {
            for (int i = 0; i < 16; i++)
                request(0xffff, 10000);
            for (unsigned n = 0; n < 20000; n++)
                request(n % 1000 ? (n * n | 0x8080) >> n / 4000 : n * 7, 0);
            request(0, 100000);
        }"""), flags=["--time", "request"])
    counts = Counter()
    for node in slowest("request")[-1]["tree"]:
        counts[node["name"]] += node["calls"]
    assert [counts[f"level{level}"] for level in range(9)] == [2 ** (8 - i) for i in range(9)]


def test_a_process_inherits_nothing_with_the_nodes_of_one_that_has_ended():
    record(requests(), "child", "child", "child", flags=["--time", "serve"])
    calls = slowest("serve")
    assert [inside(call) for call in calls] == EXPECTED * 3
    assert len({call["pid"] for call in calls}) == 3


def test_a_slow_call_stands_beside_a_typical_one():
    with resident() as process, attached(process.pid, "--time", "work"):
        ask(process, *["work"] * 20)
    said = tare("report", "--slowest", 2, "--threshold", 0).stdout
    assert said.count("work took") == 2 and said.count("1,000    1,000") == 2
    assert [(node["calls"], node["typical_calls"]) for node in slowest("work")[0]["tree"]
            if node["name"] == "step"] == [(1000, 1000)]
    assert len(report("--slowest", 3)["slowest"]) == 3


def test_details_survive_merging_and_filters():
    record(requests("-g"), "serve", flags=["--time", "serve", "--args"])
    assert inside(slowest("serve", "--hide", "lookup")[4]) == {
        "serve": 1, "visit": KEYS + 1, "reply": 1}
    tare("merge", "-o", "sum", "tare.data", "tare.data")
    busy = [inside(call) for call in slowest("serve", "sum") if call["arguments"]["number"] == 4]
    assert busy == [EXPECTED[4]] * 2


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_arguments_have_their_names_and_types(level):
    record(requests("-g", level), "kinds", flags=["--time", "take_all_kinds", "--args"])
    arguments = slowest("take_all_kinds")[0]["arguments"]
    assert arguments.pop("bad").startswith("0x")
    assert arguments == {"tiny": -3, "real": 2.5, "edge": "edge", "single": 0.25, "flag": 1,
                         "lengthy": "x" * 512 + "…", "hostile": "\033[2J</script>",
                         "huge": str(2**64 - 1), "last": -7}
    assert "\033" not in tare("report", "--slowest", 1).stdout


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_strings_of_cpp(level):
    record(build_text("""#include <string>
        #include <string_view>
        using namespace std;
        __attribute__((noipa)) size_t take(const string &brief, const string &lengthy, string own,
                                           string_view part, const string &empty, int last) {
            return brief[0] + lengthy[0] + own[0] + part[0] + part.size() + empty.size() + last;
        }
        int main() { take("a", string(600, 'b'), string(20, 'c'), {"defg", 2}, "", 7); }""",
                      "-g", "-std=c++17", level, name="program.cpp"),
           flags=["--time", "take", "--args"])
    assert report()["slowest"][0]["arguments"] == {
        "brief": "a", "lengthy": "b" * 512 + "…", "own": "c" * 20, "part": "de", "empty": "",
        "last": 7}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_arguments_after_structures(compiler, level):
    types = ["struct { int a, b; }", "struct { long a; double b; }", "struct { float a[3]; }",
             "struct { char a[40]; }", "long double", "union { double a; int b; }",
             "struct __attribute__((packed)) { char a; int b; }", "struct { int a : 3; float b; }",
             "struct { long double a; }", "_Complex double", "struct { long a, b; }"]
    Path("program.c").write_text("volatile double sink;\n" + "".join(f"""
        typedef {type} type{i};
        __attribute__((noinline)) void take{i}(type{i} one, int a, double b, long c, type{i} two,
                long d, long e, type{i} three, long f, long g, long h) {{
            sink = a + b + c + d + e + f + g + h;
        }}""" for i, type in enumerate(types)) + """
        __attribute__((noinline)) void take_old(f, n) float f; { sink = f + n; }
        int main(void) {
            take_old(2.5, 3);""" + "".join(f"""
            static type{i} value{i};
            take{i}(value{i}, 1, 2.5, 3, value{i}, 4, 5, value{i}, 6, 7, 8);"""
                                           for i in range(len(types))) + "}")
    run(compiler, "-g", "-w", "-fPIC", level, "program.c", "-o", "program")
    record("./program", flags=["--time", "take*", "--args"])
    found = {call["name"]: call["arguments"] for call in report()["slowest"]}
    assert found.pop("take_old").items() <= {"f": 2.5, "n": 3}.items()
    expected = {"a": 1, "b": 2.5, "c": 3, "d": 4, "e": 5, "f": 6, "g": 7, "h": 8}
    assert len(found) == len(types)
    for name, arguments in found.items():
        assert arguments.items() <= expected.items() and {*"abc"} <= set(arguments), name


def test_without_debug_information_arguments_are_numbered_and_guessed():
    record(requests(), "serve", flags=["--time", "serve", "--args"])
    assert slowest("serve")[8]["arguments"].items() >= {"arg1": 8, "arg2": "COMMIT"}.items()
    assert any("guesses" in note for note in report()["notes"])


@pytest.mark.parametrize("steps", [["sandbox"], ["sandbox", "exec"]], ids=str)
def test_a_sandbox_is_not_provoked_for_strings(steps):
    record(requests("-g"), *steps, "serve", flags=["--time", "serve", "--args"])
    arguments = slowest("serve")[8]["arguments"]
    assert arguments["number"] == 8 and arguments["query"].startswith("0x")
    assert any("seccomp filter" in note for note in report()["notes"])


def test_strings_are_kept_only_where_they_were_asked_for():
    record(requests("-g"), "serve", flags=["--time", "serve"])
    assert b"COMMIT" not in Path("tare.data").read_bytes()
    assert "--time" in refusal("run", "--args", "true", status=125)


def traced_calls():
    events = json.loads(tare("export", "--format", "chrome").stdout)["traceEvents"]
    return sorted((each for each in events if each.get("cat") == "trace"),
                  key=lambda each: (each["ts"], -each["dur"]))


def traced():
    return [call["name"] for call in traced_calls()]


def test_a_trace_has_the_calls_at_and_below_a_function_in_order():
    record(requests(), "serve", flags=["--trace", "serve"])
    names = traced()
    assert names[:5] == names[-5:] == ["serve", "lookup", "visit", "reply", "visit"]
    assert {name: count for name, count in Counter(names).items() if name in OWN} == \
        sum(map(Counter, EXPECTED), Counter())
    assert not {"main", "serve_all", "dispatch"} & set(names)
    assert "slowest" not in report()


TRACED = """#include <setjmp.h>
    #include <signal.h>
    #include <sys/prctl.h>
    #include <sys/wait.h>
    #include <unistd.h>
    #define APART __attribute__((noipa)) void
    volatile int sink;
    jmp_buf place;
    APART inner(void) { sink++; }
    APART outside(void) { inner(); sink++; }
    APART middle(void) { sink++; inner(); }
    void (*volatile pointer)(void) = middle;
    APART by_pointer(void) { sink++; pointer(); }
    APART escape(void) { longjmp(place, 1); }
    APART handler(int signal) { sink++; }
    APART in_child(void) { sink++; }
    APART root(int round) {
        by_pointer();
        if (!setjmp(place))
            escape();
        raise(SIGUSR1);
        if (round == 2 && !fork())
            in_child(), in_child(), _exit(0);
        wait(0);
        usleep(1000);
        if (round == 3)
            prctl(PR_SET_TSC, PR_TSC_SIGSEGV), inner(), inner(), _exit(0);
    }
    int main(void) {
        signal(SIGUSR1, handler);
        for (int round = 0; round < 4; round++)
            outside(), root(round), outside();
    }"""


@pytest.mark.parametrize("flags", [[], ["--time", "middle"], ["--sampler", "probes"], ["--heap"]],
                         ids=" ".join)
def test_a_trace_follows_jumps_signals_and_forks(flags):
    record(build_text(TRACED), flags=["--trace", "root", *flags])
    each = ["by_pointer", "middle", "inner", "escape", "handler"]
    assert [name for name in traced() if name in [*each, "root", "outside", "in_child"]] \
        == ["root", *each] * 3 + ["in_child"] * 2 + each
    spans = {call["name"]: (call["ts"], call["ts"] + call["dur"]) for call in traced_calls()[::-1]}
    assert spans["middle"][0] <= spans["inner"][0] <= spans["inner"][1]
    assert spans["inner"][1] < spans["by_pointer"][1] + 0.01  # each is rounded
    assert spans["usleep"][1] - spans["usleep"][0] >= 1000


def test_threads_that_share_a_row_keep_their_own_timelines():
    record(build_text("""#include <pthread.h>
        pthread_barrier_t both;
        __attribute__((noipa)) void *meet(void *unused) { pthread_barrier_wait(&both); return 0; }
        void *idle(void *unused) { return 0; }
        int main(void) {
            pthread_t one, other;
            pthread_barrier_init(&both, 0, 2);
            for (int i = 0; i < 750; i++) {
                pthread_create(&one, 0, i < 740 ? idle : meet, 0);
                pthread_create(&other, 0, i < 740 ? idle : meet, 0);
                pthread_join(one, 0), pthread_join(other, 0);
            }
        }"""), flags=["--trace", "meet"])
    assert len(report()["threads"]) < 1500
    assert len({call["tid"] for call in traced_calls() if call["name"] == "meet"}) == 20


def test_a_full_ring_keeps_the_latest_calls_and_says_so():
    record(requests(), "flood", flags=["--trace", "lookup"])
    assert Counter(traced()) == {"lookup": 1, "visit": RING - 1}
    assert f"{100001 - RING} earliest" in tare("export", "--format", "chrome").stderr


def test_a_live_trace_can_be_reset_and_saved():
    with resident() as process, attached(process.pid, "--trace", "work", "-o", "live"):
        ask(process, "work")
        tare("ctl", process.pid, "reset")
        ask(process, "work", "work")
        tare("ctl", process.pid, "save", "-o", "tare.data")
        ask(process, "work")
        assert (traced().count("work"), traced().count("step")) == (2, 2000)


STUCK = """#include <pthread.h>
    #include <signal.h>
    #include <unistd.h>
    #define APART __attribute__((noipa)) void
    volatile int sink;
    APART step(void) { sink++; }
    enum { RETURNS, EXITS, DIES };
    APART stop(int how) { usleep(20000); how == DIES ? raise(SIGKILL) : pthread_exit(0); sink++; }
    APART request(int how) { step(); if (how != RETURNS) stop(how); sink++; }
    APART *serve(void *how) { request(RETURNS); request((long)how); return 0; }
    int main(void) {
        long ends[] = {RETURNS, EXITS, RETURNS, DIES};
        for (int i = 0; i < 4; i++) {
            pthread_t thread;
            pthread_create(&thread, 0, serve, (void *)ends[i]);
            pthread_join(thread, 0);
        }
    }"""


def test_a_trace_shows_the_calls_that_a_killed_program_was_in():
    tare("run", "-q", "--trace", "request", build_text(STUCK), status=-9)
    calls = [call for call in traced_calls() if call["name"] in ["request", "step", "stop"]]
    assert Counter(call["name"] for call in calls) == {"request": 8, "step": 8, "stop": 2}
    assert [(call["name"], "unfinished" in call["args"]) for call in calls[-3:]] == \
        [("request", True), ("step", False), ("stop", True)]
    assert calls[-3]["dur"] >= calls[-1]["dur"] >= 20000


def test_a_call_that_hangs_is_shown_with_its_inside():
    program = build_text("""#include <unistd.h>
        volatile int sink;
        __attribute__((noipa)) void step(void) { sink++; }
        __attribute__((noipa)) int request(int number) {
            for (int i = 0; i < number; i++)
                step();
            char byte;
            return number < 3 || read(0, &byte, 1) == 1;
        }
        int main(void) { request(1), request(2), write(1, "\\n", 1), request(3); }""", "-g")
    with running(TARE, "run", "-q", "-o", "live", "--trace", "request", "--time", "request",
                 "--args", program) as process:
        process.stdout.readline()

        def long_hang():
            tare("ctl", process.pid, "save", "-o", "tare.data")
            return [call for call in report().get("unfinished", []) if call["ns"] > 100_000_000]
        hang, = eventually(long_hang)
        process.stdin.close()
        process.wait()
    assert hang["arguments"] == {"number": 3}
    assert {row["name"]: row["calls"] for row in hang["tree"]} == \
        {"request": 1, "step": 3, "read": 1}
    assert [call["tree"][0]["typical_total_ns"] < hang["ns"] / 4 for call in report()["slowest"]] \
        == [True, True]
    first, second = report()["slowest"]
    assert first["tree"][0]["typical_calls"] == 1
    assert [row["typical_calls"] for row in first["tree"] if row["name"] == "step"] == \
        [second["arguments"]["number"]]
    assert "request had not returned after" in tare("report", "--slowest", "1").stdout
    assert [call["name"] for call in traced_calls() if "unfinished" in call["args"]] == \
        ["request", "read"]
    assert "unfinished" not in report("live")


def test_devtools_reads_a_trace():
    record(requests(), "serve", flags=["--trace", "lookup"])
    tracks = json.loads(run("node", ROOT / "tests/read_trace.js", export("chrome")).stdout)
    assert Counter(name for track in tracks.values() for name, _ in track) == \
        {"lookup": 12, "visit": KEYS + 11}


def test_speedscope_reads_a_trace():
    record(requests(), "serve", flags=["--trace", "serve"])
    application = ROOT / "node_modules/speedscope/dist/release"
    content = export("speedscope").read_bytes()
    jsonschema.validate(json.loads(content),
                        json.loads((application / "file-format-schema.json").read_text()))
    Path("load.js").write_text(
        f"speedscope.loadFileFromBase64('trace.speedscope.json', '{b64encode(content).decode()}')")
    with chromium() as browser:
        browser.get(f"file://{application}/index.html#localProfilePath={Path.cwd()}/load.js")
        eventually(lambda: "traced calls" in
                   browser.execute_script("return document.body.innerText"))
