"""Reads and works the HTML page as a user would, in either browser."""
from contextlib import contextmanager
from pathlib import Path

from chromium import chromium
from firefox import Firefox
from harness import TIMEOUT
from selenium.webdriver.remote.command import Command

ROW = 22
PAINTED = """const next = requestAnimationFrame, done = arguments[0];
             next(() => next(() => next(() => setTimeout(done))))"""
WORDS = """const words = (node) =>
    (node.innerText ?? node.textContent).split(/\\s+/).filter(Boolean).join(" ");"""


class Page:
    """A browser supplies visit, run, run_async, perform and show."""

    def open(self, path, fragment="", width=1300, scheme="light"):
        self.visit("about:blank")
        self.show(width, scheme)
        self.visit(Path(path).resolve().as_uri() + fragment)
        self.run("window.errors = []; onerror = (message) => errors.push(message)")
        self.settle()
        return self

    def settle(self):
        self.run_async(PAINTED)

    def errors(self):
        return self.run("return window.errors ?? []")

    def fragment(self):
        return self.run("return location.hash")

    def back(self):
        self.run_async("onpopstate = () => setTimeout(arguments[0]); history.back()")

    def texts(self, selector):
        return self.run(WORDS + """return [...document.querySelectorAll(arguments[0])]
            .filter((node) => node.checkVisibility()).map(words)""", selector)

    def text(self, selector):
        return " ".join(self.texts(selector))

    def rows(self, selector):
        """A table's rows, each as its cells' texts under their headings."""
        head, *rows = self.run(WORDS + """return [...document.querySelector(arguments[0]).rows]
            .map((row) => [...row.cells].map(words))""", f"{selector} table")
        return [dict(zip(head, row)) for row in rows]

    def box(self, selector, label=None):
        """Brings an element into view, and returns its rectangle."""
        return self.run(WORDS + """const [selector, label] = arguments;
            const node = [...document.querySelectorAll(selector)]
                .find((one) => !label || words(one) === label);
            node.scrollIntoView({block: "nearest"});
            return node.getBoundingClientRect().toJSON()""", selector, label)

    def mouse(self, *steps):
        """Each step is a place to move to, "pointerDown" or "pointerUp"."""
        self.perform({"type": "pointer", "id": "mouse", "actions": [
            {"type": step, "button": 0} if isinstance(step, str) else
            {"type": "pointerMove", "duration": 0, "x": int(step[0]), "y": int(step[1])}
            for step in steps]})

    def press(self, label, within="body"):
        box = self.box(f"{within} :is(button, summary, a)", label)
        self.mouse((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2),
                   "pointerDown", "pointerUp")

    def type(self, *keys):
        self.perform({"type": "key", "id": "keys", "actions": [
            {"type": step, "value": key}
            for key in "".join(keys) for step in ("keyDown", "keyUp")]})

    def place(self, row, share, canvas):
        box = self.box(canvas)
        return box["x"] + share * box["width"], box["y"] + (row + 0.5) * ROW

    def point(self, row, share, canvas="#flame canvas"):
        """Moves to a row of a canvas, that share of the way across, and returns the tooltip."""
        self.mouse(self.place(row, share, canvas))
        return self.text("#tooltip")

    def click(self, row, share, canvas="#flame canvas"):
        self.mouse(self.place(row, share, canvas), "pointerDown", "pointerUp")

    def drag(self, start, end, canvas="#time canvas"):
        self.mouse(self.place(1, start, canvas), "pointerDown", self.place(1, end, canvas),
                   "pointerUp")

    def colour(self, row, share):
        return self.run("""const [x, y] = arguments;
            const canvas = document.querySelector("#flame canvas");
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            return [...copy.getImageData(x * canvas.width, y, 1, 1).data].slice(0, 3)""",
                        share, row * ROW + 2)


class ChromiumPage(Page):
    def __init__(self, browser):
        self.browser = browser
        self.visit, self.run = browser.get, browser.execute_script
        self.run_async = browser.execute_async_script
        browser.set_script_timeout(TIMEOUT)

    def perform(self, source):
        self.browser.execute(Command.W3C_ACTIONS, {"actions": [source]})

    def show(self, width, scheme):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme},
                         {"name": "prefers-reduced-motion", "value": "reduce"}]})

    def errors(self):
        return self.browser.get_log("browser")


class FirefoxPage(Page):
    def __init__(self, browser):
        self.browser = browser

    def visit(self, url):
        self.browser.send("Navigate", url=url)

    def run(self, script, *arguments):
        return self.browser.send("ExecuteScript", script=script, args=arguments)

    def run_async(self, script):
        return self.browser.send("ExecuteAsyncScript", script=script, args=[])

    def perform(self, source):
        self.browser.send("PerformActions", actions=[source])

    def show(self, width, scheme):
        assert scheme == "light"
        self.browser.send("SetWindowRect", width=width, height=1000)


@contextmanager
def page_in(name, folder):
    if name == "chromium":
        with chromium() as browser:
            yield ChromiumPage(browser)
    else:
        with Firefox(folder, TIMEOUT) as browser:
            yield FirefoxPage(browser)
