"""Each export goes to its real consumer, which must find the report's figures."""
import json
import os
import random
import re
import socket
import stat
from pathlib import Path

import jsonschema
import pytest
from exporting import export, pprof, pprof_top, record_meters
from harness import ROOT, TARE, build, build_text, folded, record, refusal, report, run, tare
from ninefront import COMPILER, HOSTILE, MS, WITH_HOSTILE_NAMES, write_tree
from profiles import Profile, index, shop
from terminal import Terminal

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SPEEDSCOPE_SCHEMA = ROOT / "node_modules/speedscope/dist/release/file-format-schema.json"
PRINTED = ['say "hi" \\', "[u8; 4]", "two\\x0alines", "</script><script>throw 1</script><!--",
           "\\x1b[2Jclear", "bad\\xff\\xfebytes", "(7) like a number", "<img src=x onerror=x()>"]


@pytest.fixture(params=["9front", "written", "recorded"])
def profile(request):
    """The arguments that name a profile, and the report's functions by name."""
    arguments = []
    if request.param == "9front":
        arguments = write_tree(COMPILER)
    elif request.param == "written":
        shop().save()
    else:
        record(build("tests/cases/threads_contended.c"), flags=["--clock", "ticks"])
    return arguments, {row["name"]: row for row in report(*arguments)["functions"]}


def test_stacks_can_leave_waiting_out():
    shop().save()
    assert f"flush {500 * MS}" in export("folded").read_text().splitlines()
    weights = dict(line.rsplit(" ", 1)
                   for line in export("folded", "--metric=cpu").read_text().splitlines())
    assert "flush" not in weights and sum(map(int, weights.values())) == 600 * MS


@pytest.mark.parametrize("kind", ["chrome", "prometheus"])
def test_a_filter_hides_timed_calls_too(kind):
    shop().save()
    assert '"serve"' in export(kind).read_text()
    assert '"serve"' not in export(kind, "--focus=flush").read_text()


def test_folded_lines():
    assert export("folded", *write_tree(COMPILER)).read_text().splitlines() == [
        "main 10000000", "main;parse 25000000", "main;parse;lex 35000000",
        "main;parse;alloc 4000000", "main;emit 20000000", "main;emit;alloc 6000000"]
    assert folded(*write_tree(COMPILER))["main", "parse", "lex"] == 1234567


def test_flamegraph_finds_the_totals():
    picture = run("perl", FLAMEGRAPH, export("folded", *write_tree(COMPILER)))
    assert "<title>parse (64,000,000 samples, 64.00%)</title>" in picture.stdout
    picture = run("perl", FLAMEGRAPH, export("folded", *write_tree(WITH_HOSTILE_NAMES)))
    assert picture.stdout.count("%)</title>") - 2 == len(HOSTILE) and picture.stderr == ""


def test_folded_shows_the_real_caller():
    record(build_text("""
        #define F __attribute__((noipa)) void
        F a(int); F c(void) {}
        F b(void) { a(0); __asm__(""); }
        F a(int first) { first ? b() : c(); __asm__(""); }
        int main(void) { a(1); __asm__(""); }"""))
    assert [path[-5:] for path in folded() if path[-1] == "c"] == [("main", "a", "b", "a", "c")]


def test_names_are_demangled_unless_asked():
    profile = write_tree([(0, "_ZN4json5parseEPKc", 1, 5)])
    assert export("folded", *profile).read_text() == "json::parse(char const*) 5\n"
    assert export("folded", "--no-demangle", *profile).read_text() == "_ZN4json5parseEPKc 5\n"


def test_filters_apply():
    assert folded("--focus", "emit", *write_tree(COMPILER)) == {("emit",): 2, ("emit", "alloc"): 60}


def test_very_deep_stacks_are_shortened_and_keep_their_figures():
    profile = write_tree([(depth, "fg"[depth % 2], 1, 60000 - depth) for depth in range(60000)])
    result = tare("export", "--format", "folded", *profile)
    stacks = [line.rsplit(" ", 1) for line in result.stdout.splitlines()]
    assert "[deeper]" in result.stderr and stacks[1999][0].endswith(";g;[deeper];f")
    assert len(stacks) == 2002
    assert sum(int(ns) for stack, ns in stacks if stack.endswith("g")) == 30000


def test_pprof(profile):
    arguments, functions = profile
    path = export("pprof", *arguments)
    time, cpu, calls = (pprof_top(sample, path) for sample in ("time", "cpu", "calls"))
    for name, row in functions.items():
        assert time.get(name, (0, 0)) == (row["self_ns"], row["total_ns"])
        assert cpu.get(name, (0, 0))[0] == row["self_cpu_ns"]
        assert calls[name][0] == row["calls"]
    assert "Type: time" in pprof("-top", path)
    assert "Type: calls" in pprof("-top", export("pprof", "--metric", "calls", *arguments))


def test_pprof_labels_threads_and_processes():
    record_meters()
    path = export("pprof")
    assert pprof_top("calls", "-tagfocus=thread=worker", path)["work"][0] == 2
    assert "collect" not in pprof_top("calls", "-tagfocus=thread=worker", path)
    assert pprof_top("calls", "-tagfocus=process=every_meter", path)["collect"][0] == 3


def annotate(path, *options):
    result = run("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no",
                 "--show=ns", "--sort=ns", *options, path)
    assert result.stderr == ""
    return result.stdout


def annotated(*arguments):
    rows = re.findall(r"^ *([\d,]+)  [^:]*:(.*) \[[^[]*\]$", annotate(*arguments), re.M)
    return {name: int(ns.replace(",", "")) for ns, name in rows}


def test_callgrind(profile):
    arguments, functions = profile
    path = export("callgrind", *arguments)
    own, inclusive = annotated(path), annotated(path, "--inclusive=yes")
    for name, row in functions.items():
        assert (own.get(name, 0), inclusive.get(name, 0)) == (row["self_ns"], row["total_ns"])


def test_callgrind_counts_calls_and_recursion_once():
    path = export("callgrind", *write_tree([*COMPILER, (2, "emit", 9, 5 * MS)]))
    assert ":parse (1,234,567x)" in annotate(path, "--tree=caller")
    assert annotated(path, "--inclusive=yes")["emit"] == 26 * MS


def speedscope_weights(*arguments):
    document = json.loads(export("speedscope", *arguments).read_text())
    jsonschema.validate(document, json.loads(SPEEDSCOPE_SCHEMA.read_text()))
    weights = {}
    for thread in document["profiles"]:
        assert thread["endValue"] == sum(thread["weights"])
        for stack, weight in zip(thread["samples"], thread["weights"], strict=True):
            name = document["shared"]["frames"][stack[-1]]["name"]
            weights[name] = weights.get(name, 0) + weight
    return weights


def test_speedscope(profile):
    arguments, functions = profile
    time, calls = speedscope_weights(*arguments), speedscope_weights("--metric=calls", *arguments)
    for name, row in functions.items():
        assert (time.get(name, 0), calls.get(name, 0)) == (row["self_ns"], row["calls"])


def test_chrome():
    record_meters()
    path = export("chrome")
    tracks = json.loads(run("node", ROOT / "tests/read_trace.js", path).stdout)
    slices = [(name, round(us * 1000)) for track in tracks.values() for name, us in track]
    reading = next(row for row in report()["scopes"] if row["path"] == ["link", "read"])
    assert sum(ns for name, ns in slices if name == "read") == \
        pytest.approx(reading["total_ns"], rel=0.01)
    assert sorted(ns for name, ns in slices if name == "collect") == \
        sorted(call["ns"] for call in report()["slowest"])
    assert [name for name, _ in tracks["worker 2: states"]][-1] == "busy"
    assert [name for name, _ in slices].count('a"b\\c\n</script>\x1b[2J\\xff') == 2


def test_chrome_slices_nest_on_each_track():
    dice, profile = random.Random(1), Profile()
    spans = {(dice.randrange(5000), dice.randrange(1, 900)) for _ in range(200)}
    for span in spans:
        profile.add("timeline", "scope", index(0), index(0), *span)
    tracks = {}
    for event in json.loads(export("chrome", profile.save()).read_text())["traceEvents"]:
        if event["ph"] == "X":
            span = round(event["ts"] * 1000), round(event["dur"] * 1000)
            tracks.setdefault(event["tid"], []).append(span)
    assert sorted(sum(tracks.values(), [])) == sorted(spans)
    for track in tracks.values():
        assert not [a for a in track for b in track if a[0] < b[0] < sum(a) < sum(b)]


def metrics(*arguments):
    """Values by series, without the labels that every one has."""
    text = export("prometheus", *arguments).read_text()
    run("promtool", "check", "metrics", input=text)
    rows = re.findall(r'^tare_(\w+)\{program="[^"]*",pid="\d+",?(.*)\} (\S+)$', text, re.M)
    series = {f"{name}{{{labels}}}": value for name, labels, value in rows}
    assert len(series) == len(rows) == len(re.findall(r"^[^#]", text, re.M))
    return series


def test_prometheus_functions(profile):
    arguments, functions = profile
    series = metrics(*arguments)
    for name, row in functions.items():
        labels = f'{{function="{name}",module="{row["module"]}"}}'
        assert int(series[f"function_calls_total{labels}"]) == row["calls"]
        assert round(float(series[f"function_self_seconds_total{labels}"]) * 1e9) == row["self_ns"]


def test_prometheus_keeps_the_costliest_hundred_functions():
    series = metrics(*write_tree([(0, f"f{at}", at, at) for at in range(1, 301)]))
    kept = [int(value) for name, value in series.items() if name.startswith("function_calls")]
    assert kept == list(range(300, 200, -1))


def test_prometheus_meters():
    record_meters()
    series = metrics()
    assert series['events_total{name="messages"}'] == "2000"
    assert series['level{name="heap_bytes"}'] == "-70"
    assert series['level_peak{name="heap_bytes"}'] == "9007199254740993"
    assert series['scope_calls_total{path="link/read/minor gc"}'] == "3"
    assert series['values_sum{name="message_bytes"}'] == str(1000 * 1001)
    for power in range(41):
        bound = 2**power - 1
        assert int(series[f'values_bucket{{name="message_bytes",le="{bound}"}}']) == \
            2 * min(bound, 1000)
    for family, name in (("pause_seconds", "minor gc"), ("call_seconds", "collect")):
        counts = [int(value) for key, value in series.items() if key.startswith(f"{family}_bucket")]
        assert counts == sorted(counts) and counts[0] == 0
        assert series[f'{family}_bucket{{name="{name}",le="+Inf"}}'] == "3"
        assert series[f'{family}_count{{name="{name}"}}'] == "3"


def test_hostile_names_stay_text():
    profile = write_tree(WITH_HOSTILE_NAMES)
    assert {path[-1] for path in folded(*profile)} >= {name.replace(";", ":") for name in PRINTED}
    assert set(pprof_top("calls", export("pprof", *profile))) >= set(PRINTED)
    assert set(annotated(export("callgrind", *profile))) >= set(PRINTED)
    assert set(speedscope_weights(*profile)) >= \
        {name.decode(errors="backslashreplace") for name in HOSTILE}
    assert sum(value == "7" for value in metrics(*profile).values()) == len(HOSTILE)
    for format in ("folded", "callgrind", "speedscope", "prometheus", "html"):
        assert "\x1b" not in export(format, *profile).read_text(encoding="utf-8")


def test_a_format_with_nothing_to_show_says_why():
    Path("out").write_text("kept")
    assert "no timeline" in refusal("export", "-f", "chrome", "-o", "out", *write_tree(COMPILER))
    assert "no function calls" in refusal("export", "-f", "pprof", "-o", "out", *write_tree([]))
    assert "counts no calls" in \
        refusal("export", "-f", "folded", "--metric", "calls", shop(uncounted=1).save())
    assert Path("out").read_text() == "kept"


@pytest.mark.parametrize("format", ["pprof", "plan9"])
@pytest.mark.parametrize("output", [[], ["-o", "/dev/stdout"]])
def test_binary_output_to_a_terminal_is_refused(format, output):
    with Terminal(TARE, "export", "--format", format, *output, *write_tree(COMPILER)) as terminal:
        assert terminal.expect("with -o").startswith("tare: this format is binary")


@pytest.mark.parametrize("ignore_signal", ["", "trap '' PIPE;"])
def test_a_closed_pipe_ends_quietly(ignore_signal):
    profile = write_tree([(0, f"function_{at}", 1, 1) for at in range(60000)])
    result = run("sh", "-c", f'{ignore_signal} "$@" | head -1', "sh",
                 TARE, "export", "--format", "folded", *profile)
    assert (result.stdout, result.stderr) == ("function_0 1\n", "")


def test_failures_to_write_are_named():
    profile = write_tree(COMPILER)
    for output, cause in (("/dev/full", "No space"), ("absent/out", "No such"), ("prof", "itself")):
        assert cause in refusal("export", "--format", "html", "-o", output, *profile)
    with open("/dev/full", "w") as full:
        assert "No space" in tare("export", "-f", "html", *profile, stdout=full, status=2).stderr


def test_an_export_has_the_usual_permissions():
    tare("export", "--format", "folded", "-o", "out", *write_tree(COMPILER), umask=0o027)
    assert stat.S_IMODE(os.stat("out").st_mode) == 0o640


def test_output_names(monkeypatch):
    monkeypatch.setenv("RANK", "3")
    command = ["export", "--format", "folded", *write_tree(COMPILER), "-o"]
    tare(*command, "%h.%q{RANK}.%p.100%.%%p")
    assert Path(f"{socket.gethostname()}.3.0.100%.%p").exists()
    assert "needs the variable ABSENT" in refusal(*command, "%q{ABSENT}")
    assert "lacks a '}'" in refusal(*command, "%q{RANK")
