"""The page's figures are those of `report --json` and `diff --json`, in Chromium and in Firefox."""
import json
import re
from pathlib import Path

import pytest
from exporting import export
from harness import build, build_text, record, report, tare
from page_profiles import SOURCE, server
from page_reader import page_in
from profiles import MS, Profile, shop

UNITS = {"": 1, "ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "kB": 1e3, "MB": 1e6}


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with page_in(request.param, tmp_path_factory.mktemp("browser")) as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    assert browser.errors() == []


def figure(text):
    """The first figure of a cell, as exact as its digits; a blank is 0."""
    found = re.match(r"[≥+]?(−?[\d,.]+)(?: (\w+)(?![\w.]*%))?", text or "0")
    value = float(found[1].replace(",", "").replace("−", "-"))
    return pytest.approx(value * UNITS[found[2]], rel=0.005) if found[2] else value


def all_functions(page):
    while more := page.texts("#functions footer > .more"):
        page.press(more[0], "#functions footer >")
    return page.rows("#functions")


def assert_functions_agree(page, expected):
    rows, functions = all_functions(page), expected["functions"]
    assert [row["Function"] for row in rows] == [one["name"] for one in functions] != []
    for row, one in zip(rows, functions):
        assert figure(row["Self"]) == one["self_cpu_ns"], row
        assert figure(row["Total"]) == one["total_cpu_ns"], row
        assert figure(row.get("Calls")) == (one.get("calls") or 0), row
        if "Waiting" in row:
            assert figure(row["Waiting"]) == one["self_ns"] - one["self_cpu_ns"], row


NARROWINGS = {
    "whole": ("", []),
    "thread": ("#thread=1", ["--thread", "worker"]),
    "hidden": ("#hide=ev*&hide=libstore.so.1", ["--hide", "ev*", "--hide", "libstore.so.1"]),
    "range": ("#from=0.25&to=0.6", ["--from", "0.25", "--to", "0.6"]),
    "all three": ("#thread=0&hide=apply&from=0.1&to=0.45",
                  ["--thread", "100", "--hide", "apply", "--from", "0.1", "--to", "0.45"]),
}


@pytest.mark.parametrize("name", NARROWINGS)
def test_narrowing_the_page_is_filtering_the_report(page, name):
    fragment, flags = NARROWINGS[name]
    page.open(export("html", server().save()), fragment)
    expected = report("--callers", "parse", *flags)
    assert_functions_agree(page, expected)

    page.press("parse", "#functions .split > div")
    callers = next(one for one in expected["functions"] if one["name"] == "parse")["callers"]
    callers = [one for one in callers if one["total_ns"] or one.get("calls")]
    rows = [list(row.values()) for row in page.rows(".callers")]
    assert [(name, figure(calls), figure(time)) for name, calls, time in rows] == \
        [(one["name"], one.get("calls") or 0, one["total_cpu_ns"]) for one in callers]

    assert [(row["Line"].split()[0], figure(row["Time"])) for row in page.rows("#lines")] == \
        [(f"{Path(one['file']).name}:{one['line']}", one["ns"]) for one in expected["lines"]]


@pytest.mark.parametrize("flags", [["--module", "app"], ["--focus", "apply"], ["--hide", "eval"],
                                   ["--from", "0.5"]], ids=lambda flags: flags[0])
def test_the_filters_of_the_export(page, flags):
    page.open(export("html", *flags, server().save()))
    expected = report("--tree", *flags)
    assert_functions_agree(page, expected)
    assert page.text("#filters").startswith(f"Exported with {flags[0]} {flags[1]}")
    widest = max(expected["tree"], key=lambda node: node["total_cpu_ns"])
    assert figure(page.point(1, 0.01).split("Total ")[1]) == widest["total_cpu_ns"]


def test_a_real_recording(page):
    record(build("tests/programs/hot_lines.c"), "work")
    start = round(report()["wall_ns"] / 4e9, 3)
    for fragment, flags in (("", []), (f"#from={start}&to=600", ["--from", str(start)])):
        rows = all_functions(page.open(export("html"), fragment))
        assert [(figure(row["Self"]), figure(row["Total"]), figure(row.get("Calls")))
                for row in rows] == \
            [(one["self_cpu_ns"], one["total_cpu_ns"], one.get("calls") or 0)
             for one in report(*flags)["functions"]] != []


def test_marks_and_shares_are_the_reports(page):
    page.open(export("html", shop().save()))
    text = tare("report", "--limit", "0").stdout
    rows = {row["Function"]: row for row in all_functions(page)}
    for name in ("parse", "serve", "main"):
        line = re.search(rf"^ *(\S+%) .* (\S+) +\S+ \S?s +{name} ", text, re.M)
        assert (rows[name]["Self"].split()[-1], rows[name]["Calls"]) == line.groups()
    assert (rows["parse"]["Calls"], rows["main"]["Self"]) == ("≥1,000", "10.0 ms ~1.7%")


def test_bottom_up(page):
    page.open(export("html", server().save()), "#direction=up")
    nodes, parent = report("--bottom-up", "--threshold", "0")["bottom_up"], None
    for row in (1, 2, 3):
        node = max((one for one in nodes if one["parent"] == parent),
                   key=lambda one: one["total_cpu_ns"])
        tooltip = page.point(row, 0.01)
        assert tooltip.startswith(f"parse, called through {node['name']}" if parent else "parse")
        assert figure(tooltip.split("Self ")[1]) == node["total_cpu_ns"]
        assert re.search(r"Calls (\S+)", tooltip)[1] == f"{node['calls']:,}"
        parent = node["id"]


def test_threads_and_processes(page):
    page.open(export("html", server().save()))
    for selector, by in ((".by-process", "process"), (".by-thread", "thread")):
        assert [[figure(row[key]) for key in ("On CPU", "Waiting", "Calls")]
                for row in page.rows(selector)] == \
            [[one["self_cpu_ns"], one["self_ns"] - one["self_cpu_ns"], one["calls"]]
             for one in report("--by", by)["groups"]]


def test_inside_a_slow_call(page):
    page.open(export("html", server().save()))
    page.press(None, "#slowest")
    page.settle()
    tree = report("--slowest", "1")["slowest"][0]["tree"]
    assert [(row["Function"], figure(row["Took"]), figure(row["Typically"]), figure(row["Calls"]),
             figure(row["Typical calls"])) for row in page.rows("#slowest")] == \
        [(one["name"], one["total_ns"], one["typical_total_ns"], one["calls"], one["typical_calls"])
         for one in tree]
    page.open(export("html"), page.fragment())
    assert page.texts(".arguments dd") == \
        ["2023-11-14T22:13:20.000Z", '"<b>COMMIT"', str(2**63 + 1)]


def test_a_call_that_had_not_returned(page):
    record(build_text("""#include <signal.h>
        #include <unistd.h>
        __attribute__((noipa)) int request(int last) {
            return (last ? usleep(20000) + raise(SIGKILL) : 0) + 1;
        }
        int main(void) { return request(0) + request(1); }"""),
           flags=["--time", "request"], status=-9)
    page.open(export("html"))
    page.press(None, "#slowest")
    page.settle()
    hang, = report()["unfinished"]
    marked = [text for text in page.texts(".calls > li") if "had not returned" in text]
    assert len(page.texts(".calls > li")) == 2 and len(marked) == 1
    assert figure(" ".join(marked[0].split()[:2])) == hang["ns"]


def test_source_text_only_on_request(page):
    Path("app.c").write_text(SOURCE)
    server(source=str(Path("app.c").resolve())).save()
    assert "statement_" not in export("html").read_text()
    page.open(export("html", "--source", "parse"))
    printed = tare("report", "--source", "parse").stdout
    shares = re.findall(r"([\d.]+%).* (\d+) .*(statement_.*)", printed)
    assert [row for row in page.texts(".listing > div") if "%" in row] == \
        [" ".join(row) for row in shares] != []
    assert "statement_22" not in page.text("#source")
    page.open(export("html", "--source", "parse", server().save()))
    assert "/src/app.c is missing" in page.text("#source")


def test_the_heap_and_the_locks(page):
    page.open(export("html", server().save()), "#open=lock0")
    expected = report()
    assert [figure(text) for text in page.texts("#heap dd")[:4]] == \
        [expected["heap"][key]
         for key in ("peak_bytes", "leaked_bytes", "allocated_bytes", "allocations")]
    assert page.texts("#heap .paths")[0] == \
        "What holds the peak 900 kB main › eval 20.0 kB work › parse"
    assert page.texts("#memory h3") == \
        ["Live in app (100) 920 kB at most", "Sizes of blocks 5,300 blocks"]
    lock, = expected["locks"]
    assert figure(page.text("#locks summary .gauged")) == lock["wait_ns"]
    assert f"{lock['name']} mutex · {lock['contended']} of {lock['acquisitions']} acquisitions" \
        in page.text("#locks summary")
    paths, times = (page.texts(f"#locks li.call {part}") for part in (".path", ".gauged"))
    assert list(zip(paths, map(figure, times))) == \
        [(" › ".join(one["path"]), one["ns"]) for one in lock["waiters"] + lock["holders"]]


def test_the_diff(page):
    def recording(name, parse_calls, store_ms, flush_ms):
        profile = Profile()
        profile.call("main", 1, 2000 * MS)
        profile.call("main parse", parse_calls, parse_calls * MS)
        profile.call("main store", 200, store_ms * MS)
        profile.call("main flush", 5, flush_ms * MS)
        return profile.save(name)

    files = recording("old", 300, 200, 2), recording("new", 900, 600, 5)
    Path("diff.html").write_text(tare("diff", "--html", *files).stdout)
    changes = json.loads(tare("diff", "--json", *files).stdout)["functions"]
    rows = all_functions(page.open("diff.html"))
    assert [row["Why"] for row in rows] == [one["cause"] for one in changes]
    assert [row["Why"] for row in rows[:3]] == \
        ["called more often", "slower per call", "within noise"]
    for row, one in zip(rows, changes):
        for key, noun in (("self_ns", "self"), ("calls", "calls")):
            before, after = one["old"][key], one["new"][key]
            assert [figure(row[f"{side} {noun}"]) for side in ("Old", "New", "Δ")] == \
                [before, after, after - before]
    assert ["%" in row["Δ self"] for row in rows[:3]] == [True, True, False]
    tooltip = page.open("diff.html", "#direction=up&zoom=2").point(0, 0.5)
    assert tooltip.startswith("flush") and "Change" not in tooltip and "within noise" in tooltip


def test_back_and_reload_keep_the_view(page):
    path = export("html", server().save())
    page.open(path)

    def view():
        return page.texts("#narrowing, .crumbs, #flame [aria-pressed=true], #functions")

    views = [view()]
    for step in (lambda: page.drag(0.2, 0.7), lambda: page.click(2, 0.01),
                 lambda: page.press("Total"), lambda: page.press("Hide function"),
                 lambda: page.press("Bottom-up"), lambda: page.type("/p")):
        step()
        assert view() not in views
        views.append(view())
    last, fragment = views.pop(), page.fragment()
    while views:
        page.back()
        assert view() == views.pop()
    page.open(path, fragment)
    assert view() == last
