"""--hide, --inlined, ranges of time, metrics and paths without counts, on known profiles."""
import gzip
import json
import re

import pytest
from harness import folded, refusal, report, tare
from profiles import MS, PTRACE, REENTRY, SAMPLED_ONLY, TAIL, Profile, sampled, shop
from test_report import cells, figures, functions, text

FORMATS = ["folded", "pprof", "callgrind", "speedscope", "prometheus", "plan9", "html"]


def cpu_by_path(*arguments):
    return {" ".join(path): ns // MS for path, ns in folded("--metric=cpu", *arguments).items()}


def test_hidden_functions_give_their_time_to_their_callers_but_not_their_calls():
    rows = functions(shop().save(), "--hide=std::*", "--hide=serve")
    assert not {"serve", "_ZNSt6vectorIiSaIiEE9push_backERKi"} & set(rows)
    assert figures(rows["parse"]) == (1000, 400, 400)
    assert figures(rows["main"]) == (1, 60, 592)
    assert "slowest" not in report("--hide=serve")


def test_a_hidden_module_keeps_its_waits_and_the_whole():
    whole = cpu_by_path(sampled().save())
    assert cpu_by_path("--hide=libz.so.1")["main"] == 250
    assert report("--hide=*")["outside_ns"] == (sum(whole.values()) + 200) * MS
    assert "filters leave no function" in refusal("export", "--format=folded", "--hide=*")
    assert report("--hide=leaf")["waits"] == [
        {"state": "io", "ns": 200 * MS, "path": ["main", "work"]}]
    assert "matches no recorded function or module" in refusal("report", "--hide=nothing")


def test_hiding_follows_the_real_caller_and_survives_a_merge():
    profile = Profile()
    profile.call("main", 1)
    profile.call("main first", 1, MS)
    profile.call("main first second", 1, 2 * MS, flags=TAIL)
    profile.call("main first third", 1, 4 * MS, flags=TAIL, caller="second")
    profile.save()
    for hidden, expected in [("third", {"main first": 1, "main first second": 6}),
                             ("second", {"main first": 3, "main first third": 4})]:
        tare("merge", "-o", "sum.data", f"--hide={hidden}", "tare.data")
        assert cpu_by_path(f"--hide={hidden}") == cpu_by_path("sum.data") == expected


def test_inlined_functions_get_their_own_time_and_that_of_what_they_call():
    paths = cpu_by_path(sampled().save(), "--inlined", "--focus=work")
    assert paths == {"work": 100, "work leaf": 100, "work step": 250, "work step inner": 50,
                     "work step leaf": 200}
    rows = functions("--inlined")
    assert (figures(rows["step"]), rows["step"]["uncounted"]) == ((0, 250, 700), True)
    assert figures(rows["leaf"]) == (30, 500, 500) and "uncounted" not in rows["leaf"]
    assert report("--inlined")["waits"][0]["path"] == ["main", "work", "step", "leaf"]
    assert report("--inlined")["lines"][1]["name"] == "step"


def test_inlined_functions_can_be_hidden_and_merged():
    sampled().save()
    assert cpu_by_path("--inlined", "--hide=inner")["main work step"] == 300
    tare("merge", "-o", "late.data", "tare.data", "tare.data")
    tare("merge", "-o", "early.data", "--inlined", "tare.data", "tare.data")
    doubled = {path: 2 * ms for path, ms in cpu_by_path("--inlined").items()}
    assert cpu_by_path("--inlined", "late.data") == cpu_by_path("early.data") == doubled


def test_recursion_through_an_inlined_function_counts_once():
    profile = Profile(samplers=PTRACE)
    profile.call("walk", 1)
    profile.call("walk walk", 99, 80 * MS, flags=REENTRY)
    caller = profile.sample("walk", 0, inlined="visit")
    for _ in range(3):
        caller = profile.sample("walk walk", 0, inlined="visit", caller=caller)
    profile.sample("walk walk", 80, caller=caller)
    assert cpu_by_path(profile.save(), "--inlined") == {"walk visit walk": 80}
    assert figures(functions("--inlined")["walk"]) == (100, 80, 80)


def test_an_older_profile_says_why_it_has_no_inlined_functions_or_ranges():
    assert "no sample in an inlined function" in report(shop().save(), "--inlined")["notes"][-1]
    assert "need samples by time" in refusal("report", "--from=0.1")


def test_a_range_has_its_own_times_and_no_counts():
    part = report(sampled().save(), "--from=0.3", "--to=0.65")
    assert (part["wall_ns"], part["counted"]) == (350 * MS, False)
    assert {row["name"]: figures(row) for row in part["functions"]} == {
        "main": (0, 0, 350), "work": (0, 100, 350), "leaf": (0, 250, 250)}
    assert part["waits"][0]["ns"] == 100 * MS
    assert "cannot be cut by time" in part["notes"][0] and "100% of its time" in part["notes"][1]
    assert cpu_by_path("--from=0.9") == {"main deflate": 100}
    assert cpu_by_path("--to=0.2", "--inlined")["main work step"] == 125
    assert "in that range" in refusal("export", "-f", "chrome", "--from=0.9")


@pytest.mark.parametrize("flags, cause", [
    (["--from=2"], "after the recording's end"), (["--from=0.5", "--to=0.5"], "later than"),
    (["--to=-1"], "--to"), (["--to=0.5", "--metric=calls"], "cannot be cut by time"),
    (["--metric=leaked"], "record it with --heap")])
def test_a_bad_range_or_metric_is_refused(flags, cause):
    assert cause in refusal("report", sampled().save(), *flags)


def test_an_unknown_count_is_blank_in_text_and_marked_in_json():
    shown = text(sampled().save(), "--tree")
    assert cells(shown, "└ deflate") == ["25.0%", "250.0 ms", "100.0 ms", "└ deflate"]
    assert cells(text("--callers=deflate"), "main") == ["100.0%", "250.0 ms", "main"]
    tree = {row["name"]: row for row in report("--tree")["tree"]}
    assert (tree["deflate"]["calls"], tree["deflate"]["uncounted"]) == (0, True)
    assert "uncounted" not in tree["work"]
    assert 'calls_total{program="app",pid="100",function="deflate"' not in \
        tare("export", "--format=prometheus").stdout
    assert re.search(r"deflate\ncalls=1 |cfn=\(\d+\)\ncalls=1 0\n0 250000000",
                     tare("export", "--format=callgrind").stdout)


def test_the_report_names_its_sampler_its_coverage_and_its_cut_stacks():
    shown = " ".join(text(sampled().save(), "--tree").split())
    assert "sampler perf events" in shown and "found, with 70.0% of the time" in shown
    assert "orphan (callers unknown)" in shown and "50.0 ms on a CPU could not be unwound" in shown


def test_a_module_goes_by_its_link_in_text_and_by_its_file_in_json():
    shown = text(sampled().save())
    assert "libz.so.1+0x4f0" in shown and "libz.so.1.2.13" not in shown
    for name in "libz.so.1", "libz.so.1.2.13":
        assert set(functions(f"--module={name}")) == {"deflate", "libz.so.1.2.13+0x4f0"}
        assert set(functions(f"--focus={name}+0x4f0")) == {"libz.so.1.2.13+0x4f0"}


def test_a_folded_function_goes_by_all_its_names():
    assert functions(sampled().save(), "--focus=twin")["leaf"]["aliases"] == ["twin()"]
    assert "leaf ≡" in text() and "also twin, which shares" in text("--callers=leaf")


def test_hot_lines_follow_the_filters():
    def lines(*flags):
        return {row["line"]: row["ns"] // MS for row in report(*flags)["lines"]}

    assert lines(sampled().save()) == {21: 300, 3: 250, 11: 100, 1: 50}
    assert lines("--focus=leaf") == {21: 300}
    assert 21 not in lines("--hide=leaf")


def with_bytes(work, leaf):
    profile = sampled()
    profile.metric("allocated", "bytes", {"main work": work, "main work leaf": leaf})
    profile.metric("of a later version", "count", {"main": 7})
    return profile


def test_a_metric_reaches_trees_filters_sums_and_exports():
    with_bytes(1000, 3000).save()
    assert functions()["work"]["metrics"] == {"allocated": {"self": 1000, "total": 4000}}
    assert cells(text("--metric=allocated", "--tree"), "↳ work")[:3] == [
        "100.0%", "4.00 kB", "1.00 kB"]
    assert folded("--metric=allocated", "--hide=leaf") == {("main", "work"): 4000}
    tare("merge", "-o", "sum.data", "tare.data", "tare.data")
    assert folded("--metric=allocated", "--focus=leaf", "sum.data") == {("leaf",): 6000}
    assert b"alloc_space" in gzip.decompress(tare("export", "--format=pprof", text=False).stdout)
    assert re.search(r'allocated_bytes_total{.*"leaf".*} 3000\n',
                     tare("export", "--format=prometheus").stdout)


def test_a_diff_ranks_by_any_metric():
    old, new = with_bytes(1000, 3000).save("old.data"), with_bytes(6000, 2000).save("new.data")
    shown = tare("diff", "--json", "--metric=allocated", old, new).stdout
    first = json.loads(shown)["functions"][0]
    assert (first["name"], first["old"]["allocated"], first["new"]["allocated"]) == (
        "work", 1000, 6000)
    assert cells(tare("diff", "--metric=allocated", old, new).stdout, "work")[0] == "+5.00 kB"


@pytest.mark.parametrize("name", FORMATS)
def test_every_export_takes_a_tree_without_counts_and_every_filter(name):
    profile = sampled()
    profile.call("main deflate secret", 0, MS, flags=SAMPLED_ONLY)
    profile.slice("main deflate secret", 10, 11, 1)
    data = tare("export", f"--format={name}", "--inlined", "--hide=secre?", "--to=0.95",
                profile.save(), text=False).stdout
    data = gzip.decompress(data) if name == "pprof" else data
    assert data and b"secret" not in data
    assert name == "plan9" or b"deflate" in data


def test_titles_are_shown_and_execs_are_not_processes():
    profile = Profile("sh")
    profile.call("main", 1, MS)
    profile.process("server", 100, title="server: writer", resident=5 * 10**6, is_exec=True)
    profile.call("main", 1, MS)
    shown = text(profile.save())
    assert "in 1 thread, with 1 exec" in shown
    assert cells(shown, "server (100, exec)")[-3:] == [
        "5.00 MB", "server (100, exec)", "server: writer"]
    assert [row["name"] for row in report("--process=*writer")["processes"]] == ["server"]


def test_a_long_command_keeps_its_source_file():
    profile = Profile()
    profile.sections["processes"].clear()
    flags = " ".join(f"-fsome-option-{number}" for number in range(9))
    profile.add("processes", "cc1", f"/usr/lib/gcc/cc1 {flags} src/parser.c {flags} -o /tmp/x.s")
    profile.call("main", 1, MS)
    assert re.search(r"cc1 .*… src/parser.c …", text(profile.save(), "--by=process", columns=100))
