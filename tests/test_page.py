"""The HTML page in headless Chromium. Every test ends with an empty console."""
from pathlib import Path

import pytest
from chromium import chromium
from exporting import export, record_meters
from harness import TIMEOUT, report, tare
from ninefront import COMPILER, HOSTILE, MS, WITH_HOSTILE_NAMES, write_tree
from profiles import shop
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

ROW = 22


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, path, width=1300, scheme="light"):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme},
                         {"name": "prefers-reduced-motion", "value": "reduce"}]})
        self.browser.get(Path(path).resolve().as_uri())
        self.browser.execute_async_script(
            "const next = requestAnimationFrame; next(() => next(() => next(arguments[0])))")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        found = self.browser.find_elements(By.CSS_SELECTOR, selector)
        return [" ".join(element.text.split()) for element in found]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def press(self, label, within="body"):
        button = self.find(within).find_element(By.XPATH, f'.//button[.="{label}"]')
        self.browser.execute_script("arguments[0].scrollIntoView()", button)
        button.click()

    def type(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def point(self, row, share, canvas="#flame canvas"):
        """Moves to a row of a canvas, that share of the way across, and returns the tooltip."""
        box = self.browser.execute_script("""arguments[0].scrollIntoView();
            return arguments[0].getBoundingClientRect()""", self.find(canvas))
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            int(box["x"] + share * box["width"]), int(box["y"] + (row + 0.5) * ROW))
        actions.perform()
        return self.text("#tooltip")

    def click(self, row, share):
        self.point(row, share)
        ActionChains(self.browser).click().perform()

    def colour(self, row, share):
        return self.browser.execute_script("""const [canvas, x, y] = arguments;
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            return [...copy.getImageData(x * canvas.width, y, 1, 1).data].slice(0, 3)""",
                                           self.find("#flame canvas"), share, row * ROW + 2)


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        driver.set_script_timeout(TIMEOUT)
        yield driver


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == []


@pytest.fixture
def compiler(page):
    page.open(export("html", *write_tree(COMPILER)))
    return page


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
    compiler.press("Time", "#flame")
    compiler.press("Bottom-up")
    assert [compiler.point(1, share).split()[0] for share in (0.3, 0.5, 0.7)] == \
        ["lex", "parse", "emit"]
    assert "alloc 6.out Self 10.0 ms · 10.0% Calls 100" in compiler.point(1, 0.95)
    assert "emit 6.out Self 6.00 ms · 6.0% Calls 60" in compiler.point(2, 0.93)


def test_the_metric_option_chooses_the_first_view(page):
    page.open(export("html", "--metric", "calls", *write_tree(COMPILER)))
    assert page.texts("#flame [aria-pressed=true]") == ["Calls", "Top-down"]


def test_searching(compiler):
    plain = compiler.colour(2, 0.5)
    compiler.type("/", "ALL")
    assert compiler.text("#found") == "1 function · 10.0 ms · 10.0%"
    assert compiler.texts("#functions tr[data-index] .name") == ["alloc"]
    assert compiler.colour(2, 0.5) != plain
    compiler.type(Keys.BACKSPACE * 3, "a")
    assert compiler.text("#found") == "3 functions · 100 ms · 100.0%"


def test_sorting_and_choosing_functions(compiler):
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
        if compiler.browser.switch_to.active_element.tag_name != "canvas":
            compiler.type(Keys.TAB)
    compiler.type(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert compiler.text("#tooltip").startswith("emit")
    compiler.type(Keys.ENTER)
    assert compiler.texts(".crumbs button") == ["all", "main", "emit"]
    compiler.type(Keys.BACKSPACE)
    assert compiler.texts(".crumbs button") == ["all", "main"]
    compiler.type(Keys.ESCAPE)
    assert compiler.texts(".crumbs button") == []


def test_light_and_dark(page):
    page.open(export("html", *write_tree(COMPILER)), scheme="dark")
    assert max(page.colour(0, 0.9)) < 80
    page.find("#theme").click()
    assert min(page.colour(0, 0.9)) > 200


def test_a_deep_tree_opens_a_few_rows_at_a_time(page):
    nodes = [(depth, f"f{depth % 7}", 1, 10**9 - depth) for depth in range(60000)]
    page.open(export("html", *write_tree(nodes)))
    rows = page.find("#flame canvas").size["height"] / ROW
    page.press("Show deeper frames")
    assert page.find("#flame canvas").size["height"] / ROW == 2 * rows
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
    assert "Old time 100 ms New time 200 ms Change +100.0%" in page.text("#summary")
    assert "64.0 ms → 160 ms Change +96.0 ms · +150.0%" in page.point(2, 0.5)
    slower, faster = page.colour(2, 0.5), page.colour(2, 0.83)
    assert slower[0] > slower[2] and faster[2] > faster[0]
    assert page.texts("#functions tr[data-index]")[0] == \
        "parse +135 ms +540.0% 25.0 ms 160 ms +3 3 6"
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
    assert {"worker 1", "worker 2"} < set(page.texts(".declared .lane > :first-child"))
    assert page.texts("#utilisation .value") == \
        [f"{row['utilization']:.1%}" for row in report()["mmu"]]
    assert [row.split()[:3] for row in page.texts("#slowest tbody tr")] == \
        [["collect", "‹", "main"]] * 3


def test_the_timeline(page):
    record_meters()
    page.open(export("html"))
    assert any(page.point(row, 0.5, "#timeline canvas").startswith("link") for row in range(12))

    def picture():
        return page.browser.execute_script("return arguments[0].toDataURL()",
                                           page.find("#timeline canvas"))

    whole = picture()
    page.press("Zoom in")
    assert picture() != whole
    page.press("Show all", "#timeline")
    assert picture() == whole


def test_the_start_up_waterfall(page):
    page.open(export("html", shop().save()))
    assert page.texts("#boot .lane > span") == \
        ["loading", "2.00 ms", "constructors libstore.so.1", "5.00 ms", "main", "3.00 ms"]
    track, bar = (page.find(f"#boot .lane:nth-child(2) {part}").rect for part in ("div", "div *"))
    assert (bar["x"] - track["x"], bar["width"]) == \
        pytest.approx((0.2 * track["width"], 0.5 * track["width"]), abs=1)


def test_waiting_is_kept_apart_from_time_on_a_cpu(page):
    page.open(export("html", shop().save()))
    assert "On a CPU 600 ms Waiting 500 ms" in page.text("#summary")
    assert page.texts("#functions tr[data-index] .name")[0] == "parse"
    assert page.point(1, 0.9).startswith("main")
    page.press("Time", "#flame")
    assert "On CPU 8.00 ms · 1.3% Waiting 500 ms" in page.point(1, 0.9)
    assert "io 98.4%" in page.text("#threads")


def test_without_probes_no_counts_are_shown(page):
    page.open(export("html", shop(uncounted=1).save()))
    assert "Calls" not in page.point(1, 0.5) + page.text("#summary, #flame, .split > div")


def test_a_narrow_window_does_not_scroll_sideways(page):
    record_meters()
    page.open(export("html"), width=360)
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
