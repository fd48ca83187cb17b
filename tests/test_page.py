"""The HTML page in headless Chromium. Every test ends with an empty console."""
from pathlib import Path

import pytest
from exporting import export, record_meters
from harness import report, tare
from ninefront import COMPILER, HOSTILE, MS, WITH_HOSTILE_NAMES, write_tree
from page_profiles import server
from page_reader import ROW, page_in
from profiles import Profile, shop
from selenium.webdriver import Keys

PATH_UNCOUNTED, CALLERS_UNKNOWN = 16, 32


@pytest.fixture(scope="module")
def browser():
    with page_in("chromium", None) as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    assert browser.errors() == []


@pytest.fixture
def compiler(page):
    page.open(export("html", *write_tree(COMPILER)))
    return page


def focus(page):
    return page.run("return document.activeElement.id || document.activeElement.localName")


def test_the_summary(compiler):
    assert "Wall time 100 ms On a CPU 100 ms Calls 1,234,673" in compiler.text("#summary")
    assert compiler.texts("#summary li") == report(*write_tree(COMPILER))["notes"] != []
    assert compiler.texts("#contents a") == ["Flame graph", "Functions"]


def test_hovering_gives_exact_figures(compiler):
    assert compiler.point(2, 0.6).startswith(
        "parse 6.out Total 64.0 ms · 64.0% Self 25.0 ms · 25.0% Calls 3 ")
    assert "Calls 1,234,567" in compiler.point(3, 0.3)
    assert compiler.point(2, 0.7).startswith("emit")
    assert compiler.point(2, 0.95) == ""


def test_zooming(compiler):
    compiler.click(2, 0.7)
    assert compiler.texts(".crumbs button") == ["all", "main", "emit"]
    assert compiler.text("#chosen h3") == "emit"
    assert "Calls 60" in compiler.point(1, 0.2)
    compiler.click(0, 0.5)
    assert compiler.texts(".crumbs button") == ["all", "main"]
    compiler.press("all", ".crumbs")
    assert compiler.point(0, 0.5).startswith("all Total 100 ms")


def test_by_calls_and_bottom_up(compiler):
    compiler.press("Calls", "#flame")
    assert compiler.point(3, 0.99).startswith("lex")
    compiler.press("On CPU", "#flame")
    compiler.press("Bottom-up")
    assert [compiler.point(1, share).split()[0] for share in (0.3, 0.5, 0.7)] == \
        ["lex", "parse", "emit"]
    assert "alloc 6.out Self 10.0 ms · 10.0% Calls 100" in compiler.point(1, 0.95)
    assert compiler.point(2, 0.93) == (
        "alloc, called through emit The figures are alloc's own, on this path. "
        "Self 6.00 ms · 6.0% Calls 60 Self/call 100 µs")


def test_the_metric_option_chooses_the_first_view(page):
    page.open(export("html", "--metric", "calls", *write_tree(COMPILER)))
    assert page.texts("#flame [aria-pressed=true]") == ["Calls", "Top-down"]


def test_searching(compiler):
    plain = compiler.colour(2, 0.5)
    compiler.type("/", "ALL")
    assert compiler.text("#found") == "1 function · 10.0 ms · 10.0% Hide *ALL*"
    assert compiler.texts("#functions tr[data-index] .name") == ["alloc"]
    assert compiler.colour(2, 0.5) != plain
    compiler.type(Keys.BACKSPACE * 3, "a")
    assert compiler.text("#found").startswith("3 functions · 100 ms · 100.0%")
    compiler.type(Keys.ESCAPE)
    assert compiler.text("#found") == "" and focus(compiler) == "search"


def test_sorting_and_choosing_functions(page):
    compiler = page.open(export("html", *write_tree(COMPILER)), width=1600)
    names = "#functions tr[data-index] .name"
    assert compiler.texts("#functions tr[data-index]")[0] == \
        "lex 35.0 ms 35.0% 35.0 ms 35.0% 1,234,567 28.4 ns"
    compiler.press("Total")
    assert compiler.texts(names) == ["main", "parse", "lex", "emit", "alloc"]
    compiler.press("Total")
    assert compiler.texts(names)[0] == "alloc"
    compiler.press("alloc")
    assert compiler.texts(".callers tbody tr") == ["emit 60 6.00 ms", "parse 40 4.00 ms"]
    compiler.press("parse", "#chosen")
    assert compiler.texts(".callees tbody tr") == ["lex 1,234,567 35.0 ms", "alloc 40 4.00 ms"]


def test_the_keyboard_alone(compiler):
    for _ in range(20):
        if focus(compiler) != "canvas":
            compiler.type(Keys.TAB)
    compiler.type(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert compiler.text("#tooltip").startswith("emit")
    compiler.type(Keys.ENTER)
    assert compiler.texts(".crumbs button") == ["all", "main", "emit"]
    compiler.type(Keys.BACKSPACE)
    assert compiler.texts(".crumbs button") == ["all", "main"]
    compiler.type(Keys.ESCAPE)
    assert compiler.texts(".crumbs button") == []
    assert focus(compiler) == "canvas" and compiler.text("#tooltip").startswith("main")
    compiler.type(Keys.DOWN, "h")
    assert compiler.texts(".chip") == ["Hiding parse"]


def test_light_and_dark(page):
    page.open(export("html", *write_tree(COMPILER)), scheme="dark")
    assert max(page.colour(0, 0.9)) < 80
    page.press("◐")
    assert min(page.colour(0, 0.9)) > 200


def test_a_deep_tree_opens_a_few_rows_at_a_time(page):
    nodes = [(depth, f"f{depth % 7}", 1, 10**9 - depth) for depth in range(60000)]
    page.open(export("html", *write_tree(nodes)))
    rows = page.box("#flame canvas")["height"] / ROW
    page.press("Show deeper frames")
    assert page.box("#flame canvas")["height"] / ROW == 2 * rows
    page.press("Bottom-up")
    assert "Calls 8,572" in page.point(1, 0.5)


def test_hostile_names_stay_text(page):
    page.open(export("html", *write_tree(WITH_HOSTILE_NAMES)))
    names = page.texts("#functions tr[data-index] .name")
    assert len(names) == len(HOSTILE) + 1 and page.texts("img") == []
    assert {HOSTILE[3].decode(), "two\\x0alines", "bad\\xff\\xfebytes"} < set(names)
    assert page.point(2, 0.95).startswith(HOSTILE[-1].decode())


def test_an_empty_profile(page):
    page.open(export("html", *write_tree([])))
    assert page.text("h1") == "prof.d/6.out" and page.texts("canvas") == []


def test_a_differential_flame_graph(page):
    old = write_tree([*COMPILER, (1, "gone", 9, 5 * MS)], "old")
    new = write_tree([(0, "main", 1, 200 * MS), (1, "fresh", 1, 10 * MS), (1, "emit", 2, 13 * MS),
                      (1, "parse", 6, 160 * MS)], "new")
    Path("diff.html").write_text(tare("diff", "--html", *old, *new).stdout)
    page.open("diff.html")
    assert "On a CPU 100 ms → 200 ms Change +100.0%" in page.text("#summary")
    assert "64.0 ms → 160 ms Change +96.0 ms · +150.0%" in page.point(2, 0.5)
    slower, faster = page.colour(2, 0.5), page.colour(2, 0.83)
    assert slower[0] > slower[2] and faster[2] > faster[0]
    assert page.texts("#functions tr[data-index]")[0] == \
        "parse +135 ms +540.0% 25.0 ms 160 ms +3 3 6 slower per call"
    page.press("Old widths")
    assert "gone 6.out Total 5.00 ms → 0 ns" in page.point(2, 0.92)


def test_meters(page):
    record_meters()
    page.open(export("html"))
    assert "messages 2,000" in page.text("#counters")
    assert "(last) -70 heap_bytes (peak) 9,007,199,254,740,993" in page.text("#counters")
    assert [row.split()[0] for row in page.texts("#phases tbody tr")][:2] == ["link", "read"]
    median = report()["histograms"]["message_bytes"]["p50"]
    assert f"message_bytes 2,000 values 1 1,000 p50 {median}" in page.text("#histograms")
    assert {"worker 1", "worker 2"} < set(page.texts(".declared .bar-row > :first-child"))
    assert page.texts("#utilisation .value") == \
        [f"{row['utilization']:.1%}" for row in report()["mmu"]]
    assert page.texts("#slowest .path") == ["main › collect"] * 3


def test_the_timeline(page):
    record_meters()
    page.open(export("html"))
    assert any(page.point(row, 0.5, "#timeline canvas").startswith("link") for row in range(12))

    def picture():
        return page.run("return document.querySelector('#timeline canvas').toDataURL()")

    whole = picture()
    page.press("Zoom in")
    assert picture() != whole
    page.press("Show all", "#timeline")
    assert picture() == whole


def test_the_start_up_waterfall(page):
    page.open(export("html", shop().save()))
    assert page.texts("#boot .bar-row > span") == \
        ["loading", "2.00 ms", "constructors libstore.so.1", "5.00 ms", "main", "3.00 ms"]
    track, bar = (page.box(f"#boot .bar-row:nth-child(2) {part}") for part in ("div", "div *"))
    assert (bar["x"] - track["x"], bar["width"]) == \
        pytest.approx((0.2 * track["width"], 0.5 * track["width"]), abs=1)


def test_waiting_is_kept_apart_from_time_on_a_cpu(page):
    page.open(export("html", shop().save()))
    assert "On a CPU 600 ms Waiting 500 ms" in page.text("#summary")
    assert page.texts("#functions tr[data-index] .name")[0] == "parse"
    assert page.point(1, 0.9).startswith("main")
    page.press("Elapsed", "#flame")
    assert "On CPU 8.00 ms Waiting 500 ms" in page.point(1, 0.9)
    page.press("Waiting", "#flame")
    assert page.point(1, 0.1).startswith("flush")
    assert page.rows("#functions")[0]["Function"] == "flush"
    assert "io 98.4%" in page.text("#threads")


def test_without_probes_no_counts_are_shown(page):
    page.open(export("html", shop(uncounted=1).save()))
    assert "Calls" not in page.point(1, 0.5) + page.text("#summary, #flame, .split > div")


CUT_OFF = """return [...document.querySelectorAll(":is(td, th):not(:first-child), .path")]
    .filter((cell) => cell.getBoundingClientRect().right > innerWidth ||
                      cell.scrollWidth > cell.clientWidth + 4)
    .map((cell) => cell.innerText)"""


def test_nothing_is_cut_off_on_a_phone(page):
    record_meters()
    pages = [export("html", path).rename(f"{path}.html")
             for path in ("tare.data", server().save("server"), shop().save("shop"))]
    Path("diff.html").write_text(tare("diff", "--html", "shop", "server").stdout)
    for path in (*pages, "diff.html"):
        page.open(path, width=390)
        assert page.run("return document.documentElement.scrollWidth") <= 390
        assert page.run(CUT_OFF) == []


def test_a_deep_frame_stays_on_the_screen(page):
    nodes = [(depth, f"f{depth}", 1, 10**9 - depth * MS) for depth in range(90)]
    page.open(export("html", *write_tree(nodes)))
    for _ in range(2):
        page.press("Show deeper frames")
    page.run("document.querySelector('#flame footer').scrollIntoView({block: 'end'})")
    page.mouse((300, 800), "pointerDown", "pointerUp")
    assert int(page.texts(".crumbs button")[-1][1:]) > 60
    top = page.run("return document.querySelector('#flame canvas').getBoundingClientRect().y")
    assert 46 < top < 900


def test_cpp_names_are_told_apart_and_found(page):
    profile = Profile()
    insert = "_ZNSt6vectorI?SaI?EE17_M_realloc_insertIJRK?EEEvN9__gnu_cxx17__normal_iteratorIP?S1_"
    symbols = [pattern.replace("?", kind)
               for pattern in ("_ZN5Shape4areaE?", insert + "EEDpOT_") for kind in "id"]
    for rank, symbol in enumerate(symbols):
        profile.call([symbol], 1, (100 - rank) * MS)
    page.open(export("html", profile.save()))
    labels = [text.replace(":: ", "::") for text in page.texts("tr[data-index] .name")]
    assert labels[:2] == ["Shape::area(int)", "Shape::area(double)"]
    assert labels[2:] == \
        [f"std::vector<…>::_M_realloc_insert<…> [{kind}]" for kind in ("int", "double")]
    for text, count in (("vector::_m_realloc", 2), ("vector<double", 1),
                        ("std::*", 2), (symbols[0], 1)):
        page.type("/", Keys.ESCAPE, text)
        assert len(page.texts("tr[data-index]")) == count, text
        page.type(Keys.ESCAPE, Keys.TAB)


def test_a_range_narrows_every_section(page):
    page.open(export("html", server().save()))
    assert page.texts("#slowest .path") == ["main › eval", "work › parse"]
    page.drag(0.6, 0.9)
    start, end = (float(part.split("=")[1]) for part in page.fragment().split("&"))
    assert (start, end) == pytest.approx((0.6, 0.9), abs=0.002)
    assert page.texts("#slowest .path") == ["work › parse"]
    assert page.texts("#flame .switcher :disabled")[:3] == ["Calls", "Allocations", "Allocated"]
    assert [row["Waiting"] for row in page.rows(".by-thread")] == [""] * 3
    assert "not kept by time" in page.text("#heap") and "whole recording" in page.text("#locks")
    assert "estimated from slices" not in page.text("#narrowing")
    page.drag(0.62, 0.66)
    assert "100.0% of it estimated from slices" in page.text("#narrowing")
    page.click(1, 0.5, "#time canvas")
    assert page.texts(".chip") == []


def test_choosing_threads(page):
    page.open(export("html", server().save()))
    page.press("helper (200) helper --flag", "#threads")
    assert [row["Function"] for row in page.rows("#functions")] == ["assist"]
    page.press("worker 101, pid 100", "#threads")
    assert page.text("#narrowing") == "Only 2 threads 234 ms on a CPU"
    page.press("Only 2 threads")
    assert page.rows("#functions")[0]["Function"] == "parse"


def test_any_metric_of_the_profile_is_offered(page):
    page.open(export("html", server().save()))
    page.press("Allocated", "#flame")
    assert "Total, allocated 3.00 MB · 75.0%" in page.point(1, 0.5)
    assert [row["Self, allocated"] for row in page.rows("#functions")[:2]] == \
        ["3.00 MB 75.0%", "1.00 MB 25.0%"]


def test_a_damaged_fragment_is_passed_over(page):
    page.open(export("html", server().save()),
              "#zoom=x.99&function=-1&thread=length&from=9&to=2&metric=__proto__&sort=-&hide=((*[")
    assert page.rows("#functions")[0]["Function"] and page.point(1, 0.01).startswith("main")


def test_a_path_that_only_samples_found(page):
    profile = Profile()
    profile.call("main", 1, 10 * MS)
    profile.call("lost", 0, 90 * MS, flags=PATH_UNCOUNTED | CALLERS_UNKNOWN)
    page.open(export("html", profile.save()))
    assert [row["Calls"] for row in page.rows("#functions")] == ["", "1"]
    tooltip = page.point(1, 0.5)
    assert tooltip.startswith("lost (callers unknown)") and "Calls" not in tooltip


def test_a_run_too_short_to_sample_opens_by_calls(page):
    profile = Profile()
    profile.call("main", 3)
    page.open(export("html", profile.save()))
    assert page.texts("#flame [aria-pressed=true]")[0] == "Calls"
    assert page.point(1, 0.5).startswith("main")
