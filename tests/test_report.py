"""The report's figures, on profiles whose contents are known."""
import json
import re
import unicodedata

import pytest
from harness import TARE, build_text, calls, folded, refusal, report, run, tare
from profiles import CUT, FRAMELESS, MS, REENTRY, TAIL, TRUNCATED, Profile, index, shop
from terminal import Terminal

VIEWS = [[], ["--tree"], ["--bottom-up"], ["--callers=*"], ["--callees=*"], ["--by=file"],
         ["--by=thread"], ["--by=process"], ["--boot"], ["--skipped"]]


def functions(*arguments):
    return {row["symbol"]: row for row in report(*arguments)["functions"]}


def figures(row):
    return row["calls"], row["self_ns"] // MS, row["total_ns"] // MS


def text(*arguments, columns=120):
    return tare("report", *arguments, env={"COLUMNS": str(columns)}).stdout


def cells(shown, word):
    """The first row that has this cell, without its bar."""
    rows = (re.split(r"\s{2,}", re.sub("[█-▏]", "", line).strip()) for line in shown.splitlines())
    return next(row for row in rows if word in row)


def test_json_has_the_known_figures():
    profile, rows = report(shop().save()), functions()
    assert (profile["wall_ns"], profile["overhead_ns"]) == (1000 * MS, 10 * MS)
    assert figures(rows["serve"]) == (100, 50, 582)
    assert figures(rows["store"]) == (203, 48, 140)
    assert (rows["flush"]["self_ns"], rows["flush"]["self_cpu_ns"]) == (500 * MS, 0)
    assert rows["libstore.so.1+0x4f0"]["module"] == "libstore.so.1"
    assert rows["_ZNSt6vectorIiSaIiEE9push_backERKi"]["name"].endswith("::push_back(int const&)")
    assert rows["serve"]["latency"]["p50"] == pytest.approx(MS, rel=0.01)
    assert "tiny" not in rows
    assert profile["coverage"]["skipped"][0]["reason"] == "it is shorter than a jump"
    assert [(call["ns"], call["path"]) for call in profile["slowest"]][0] == \
        (200 * MS, ["main", "serve"])
    assert profile["waits"] == [{"state": "io", "ns": 500 * MS, "path": ["flush"]}]
    assert profile["boot"][1] == {"phase": "constructors", "module": "libstore.so.1",
                                  "start_ns": 2 * MS, "ns": 5 * MS}


def test_text_has_them_too():
    shown = text(shop().save())
    assert cells(shown, "parse") == ["50.0%", "300.0 ms", "400.0 ms", "≥1,000", "300 µs", "parse",
                                     "shop", "parse.c:12"]
    assert cells(shown, "flush")[:4] == ["~0.0%", "0.0 ms", "8.0 ms", "500 ms"]
    assert cells(shown, "parse.c:31")[-1] == "parse › skip_space › peek"
    assert cells(shown, "I/O")[1:] == ["500 ms", "I/O", "flush"]
    for part in ("600 samples; 15.0% of the time is in unnamed", "18 of 20 functions",
                 "Modules by time", "How long serve took", "A note from the recorder."):
        assert part in shown


def test_ticks_are_shown_like_samples_but_finer_below_a_millisecond():
    profile = Profile(clock="ticks", frequency=3 * 10**9)
    profile.call("main", 1, 3 * 123900064 + 30, overhead=30)
    profile.call("main brief", 1, 3 * 4567)
    assert cells(text(profile.save()), "main")[1] == "123.9 ms"
    assert cells(text(), "brief")[1] == "4.57 µs"
    assert functions()["main"]["self_ns"] == 123900064


def test_overhead_errors_cancel_within_a_function():
    profile = Profile()
    for caller, ns in ("a", 7), ("b", 15):
        profile.call(caller)
        profile.call([caller, "leaf"], 1, ns * MS, overhead=10 * MS)
    profile.call("a free", 1, MS, overhead=5 * MS)
    rows = functions(profile.save())
    assert [rows[name]["self_ns"] for name in ("leaf", "free")] == [2 * MS, 0]
    assert tare("export", "--format=folded").stdout == f"b;leaf {2 * MS}\n"


def test_recursion_is_counted_once_and_keeps_its_callers():
    profile = Profile()
    profile.call("a", 1, 1 * MS)
    profile.call("a b", 5, 2 * MS)
    profile.call("a b a", 5, 4 * MS, flags=REENTRY)
    profile.call("a b c", 3, 8 * MS, caller="a")
    rows = functions(profile.save(), "--callers=c", "--callees=b")
    assert figures(rows["a"]) == (6, 5, 15)
    assert [(row["symbol"], row["calls"]) for row in rows["c"]["callers"]] == [("a", 3)]
    assert [row["symbol"] for row in rows["b"]["callees"]] == ["a"]
    assert folded()[("a", "b", "a", "c")] == 3
    assert "shares overlap" in text("--callers=a") and "overlap" not in text("--callers=c")


def test_a_chain_of_tail_calls_is_shown_whole_where_that_is_certain():
    profile = Profile()
    profile.call("f")
    for function, caller in ("g", None), ("h", "g"), ("i", "h"):
        profile.call(["f", function], 2, MS, caller=caller, flags=TAIL)
    assert folded(profile.save())[tuple("fghi")] == 2
    profile.call("f h", 1, caller="i", flags=TAIL)
    assert folded(profile.save())[tuple("fhi")] == 2
    assert [row["symbol"] for row in functions("--callees=f")["f"]["callees"]] == ["g"]


@pytest.mark.parametrize("flags, expected", [
    (["--thread=flusher"], {"flush": (3, 500, 508), "store": (3, 8, 8)}),
    (["--thread=101", "--process=sh*"], {"flush": (3, 500, 508), "store": (3, 8, 8)}),
    (["--module=libstore*"], {"store": (203, 48, 140), "libstore.so.1+0x4f0": (400, 90, 90)}),
    (["--focus=std::vector::push_back"], {"_ZNSt6vectorIiSaIiEE9push_backERKi": (50007, 102, 102)}),
    (["--focus=flush", "--module=shop"], {"flush": (3, 500, 508)})])
def test_filters_mean_the_same_in_every_command(flags, expected):
    rows = functions(shop().save(), *flags)
    assert {symbol: figures(row) for symbol, row in rows.items()} == expected
    assert sum(folded(*flags).values()) == sum(row[0] for row in expected.values())
    tare("merge", "-o", "narrow.data", *flags, "tare.data")
    assert calls("narrow.data").items() >= calls(*flags).items()
    changes = json.loads(tare("diff", "--json", *flags, "tare.data", "tare.data").stdout)
    assert {row["symbol"] for row in changes["functions"]} == set(expected)


@pytest.mark.parametrize("flag, offered", [
    ("--focus=prase", "'parse'"), ("--callers=push", "push_back"), ("--callees=Store", "'store'"),
    ("--module=libstore", "'libstore.so.1'"), ("--thread=x", "'flusher'"),
    ("--process=7", "'shop'")])
def test_a_pattern_that_matches_nothing_gets_the_nearest_names(flag, offered):
    assert offered in refusal("report", flag, shop().save())


def test_a_name_also_matches_the_compilers_copies():
    profile = Profile()
    for symbol in "step", "step.part.0", "steps":
        profile.call(symbol)
    assert set(functions(profile.save(), "--focus=step")) == {"step", "step.part.0"}


def test_sorting_limits_and_groups():
    assert list(functions(shop().save(), "--sort=total", "--limit=2")) == ["main", "serve"]
    assert list(functions("--sort=waiting", "--limit=1")) == ["flush"]
    assert "and 5 more" in text("--limit=2")
    assert [(row["name"], *figures(row)) for row in report("--by=file")["groups"]][0] == \
        ("/src/shop/parse.c", 1000, 300, 400)
    assert [figures(row) for row in report()["modules"]] == [(51111, 962, 1100), (603, 138, 140)]


def test_threads_and_inlined_lines_need_no_parsing():
    flusher = report(shop().save(), "--by=thread")["groups"][1]
    assert [flusher[key] for key in ("name", "tid", "pid")] == ["flusher", 101, 100]
    assert report()["lines"][0]["inlined_path"] == ["skip_space", "peek"]


def test_callees_can_be_ranked_by_calls():
    profile = Profile()
    for path, count, ms in ("main", 1, 1), ("main slow", 1, 50), ("main often", 9, 5):
        profile.call(path, count, ms * MS)
    assert re.findall("slow|often", text(profile.save(), "--callees=main")) == ["slow", "often"]
    assert re.findall("slow|often", text("--callees=main", "--sort=calls")) == ["often", "slow"]


def test_a_view_with_nothing_to_show_says_so():
    profile = Profile()
    profile.function(None, profile.module("/lib/libbare.so"), key="bare")
    profile.call("bare", 1, 100 * MS)
    shown = text(profile.save(), "--skipped", "--boot")
    for part in "No function was skipped", "No phases of start-up", "symbols of libbare.so":
        assert part in " ".join(shown.split())


def test_trees():
    shown = text(shop().save(), "--tree")
    assert re.search(r"≥1,000 +├ parse\n.*50,000 +│ ↳ std::vector<…>::push_back\n", shown)
    assert "1 path below 1%" in shown
    assert "parse" not in text("--tree", "--depth=2")
    nodes = {node["id"]: node for node in report("--tree")["tree"]}
    assert len(nodes) == 9
    assert [nodes[node["parent"]]["name"] for node in nodes.values() if node["name"] == "store"] \
        == ["serve", "flush"]
    assert re.search(r"203 +store\n.*200 +├ serve\n.*200 +│ ↳ main\n.* 3 +└ flush",
                     text("--bottom-up"))


def test_erlangs_listing_ends_with_the_costliest():
    rows = re.findall(r".* us\n", text(shop().save(), "--boot", "--ascending"))
    assert rows[-1] == f"{'shop:flush':>55} -      3 : 500000 us\n"


def test_what_was_lost_or_is_doubtful_is_said():
    profile = Profile(complete=0, lost_events=3)
    profile.function("bare", flags=FRAMELESS)
    profile.call("main", 1, 3 * MS, flags=CUT)
    profile.call("main bare")
    profile.node(profile.node(0, None, flags=TRUNCATED), profile.find("late"), 9)
    profile.thread("worker", 0, summed=2000)
    shown = " ".join(text(profile.save(), "--tree", "--threshold=0", "--by=module").split())
    for part in ("incomplete", "3 events were lost", "--clock ticks", "cut at main",
                 "2,000 threads are summed", "[truncated]"):
        assert part in shown
    assert cells(text(), "bare")[0] == "^0.0%"
    assert calls()["late"] == 9


def test_a_profile_without_probes_shows_no_counts():
    shown = text(shop(uncounted=1).save())
    assert "no call counts" in shown
    assert cells(shown, "parse") == ["50.0%", "300.0 ms", "parse", "shop", "parse.c:12"]


@pytest.mark.parametrize("columns", [60, 100])
@pytest.mark.parametrize("view", VIEWS)
def test_hostile_and_long_names_stay_text_and_fit(view, columns):
    profile = shop()
    for name in "\x1b[2J\n\x9b\u202e\udcff", "漢字" * 100, "x" * 5000:
        profile.call(["flush", name], 1, 200 * MS, waiting=100 * MS, state="lock")
    for line in text(profile.save(), *view, columns=columns).split("\n"):
        assert line.isprintable()
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= columns
    assert "\x1b[2J\n\x9b\u202e\\xff" in functions()


@pytest.mark.parametrize("symbol, brief", [
    ("_ZNSt3mapIiSt6vectorIiSaIiEEEixERKi", "std::map<…>::operator[]"),
    ("_ZlsI1AERSoS1_RKT_", "operator<< <…>"),
    ("_ZN12_GLOBAL__N_14stepB5cxx11Ev", "(anonymous namespace)::step"),
    ("_ZZ4workiENKUliE_clEi", "work(…)::{lambda(…)#1}::operator()"),
    ("_ZN5sheet4eval17h0123456789abcdefE", "sheet::eval"),
    ("_ZN41_$LT$Cell$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
     "<Cell as core::fmt::Debug>::fmt")])
def test_names_are_shortened(symbol, brief):
    profile = Profile()
    profile.call(symbol)
    assert cells(text(profile.save()), brief)


def test_long_names_and_paths_lose_whole_steps():
    profile = Profile()
    path = [f"a_long_namespace::and_another_one::parser::step_{n}" for n in range(3)] + ["read"]
    for depth in range(1, 4):
        profile.call(path[:depth], 1, MS)
    profile.call(path, 1, 50 * MS, waiting=50 * MS, state="io")
    assert cells(text(profile.save(), columns=80), "…::and_another_one::parser::step_0")
    assert cells(text(), "I/O")[-1] == f"… › {path[2]} › read"


def test_a_long_file_name_loses_whole_folders():
    profile = Profile()
    profile.function("work", file="/usr" + "/a_long_folder" * 9 + "/work.c")
    profile.call("work", 1, 100 * MS)
    assert re.search(r" …(/a_long_folder)+/work.c\n", text(profile.save(), "--by=file", columns=80))


def test_a_line_with_few_samples_is_marked():
    profile = shop()
    profile.add("lines", "rare.c", None, index(profile.find("parse")), 9, 2, 2 * MS)
    shown = text(profile.save())
    assert [cells(shown, line)[0] for line in ("parse.c:31", "rare.c:9")] == ["99.2%", "~0.8%"]


def test_colour_only_on_a_terminal():
    assert "\x1b" not in text(shop().save())
    for setting, coloured in ("TERM=xterm", True), ("NO_COLOR=1", False):
        with Terminal("env", "TERM=xterm", setting, TARE, "report") as terminal:
            assert ("\x1b[" in terminal.expect("from the recorder")) == coloured


def test_a_hundred_thousand_levels():
    profile = Profile()
    node, function = 0, profile.function("descend")
    for _ in range(100000):
        node = profile.node(node, function, 1, MS)
    assert figures(functions(profile.save())["descend"]) == (100000,) * 3
    assert max(map(len, text("--tree", "--threshold=0", "--bottom-up").splitlines())) <= 120


def test_a_debug_file_names_functions_after_the_recording():
    full = build_text("int hidden(int x) { return x * 3; }\nint main(void) { return 0; }\n", "-g")
    address = int(re.search(r"(\w+) T hidden", run("nm", full).stdout)[1], 16)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", full).stdout)[1]
    run("objcopy", "--only-keep-debug", full, "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", full, "app")
    for recorded, symbol in ("00" * 20, f"app+0x{address:x}"), (build_id, "hidden"):
        profile = Profile(module=run("realpath", "app").stdout.strip(), build_id=recorded)
        profile.function(None, address=address, key="it")
        profile.call("it")
        assert list(functions(profile.save())) == [symbol]
    assert functions()["hidden"]["line"] == 1
    traced = run("strace", "-e", "trace=openat", TARE, "diff", "--json", "tare.data", "tare.data",
                 env={"ASAN_OPTIONS": "detect_leaks=0"})  # which cannot work under a tracer
    assert [row["symbol"] for row in json.loads(traced.stdout)["functions"]] == ["hidden"]
    assert len(re.findall(r'/app\.debug", .* = \d', traced.stderr)) == 1


@pytest.mark.parametrize("running_ms, is_brief", [(5, True), (300, False)])
def test_few_samples_are_put_down_to_a_brief_run_only_if_it_was_one(running_ms, is_brief):
    profile = Profile()
    profile.process("app", 1)
    profile.thread("app", 1, os_ns=(running_ms * MS, 0, 0, 0, 0, 0))
    profile.call("main", ns=4 * MS)
    profile.save()
    assert ("too briefly" in tare("report").stdout) == is_brief
