"""The HTML page must stay quick for a very large profile: the C++ compiler at work."""
import importlib
import json
import sys
from pathlib import Path

from common import ROOT, TARE, WORKLOADS, Command, output, print_table, under_tare

sys.path.append(str(ROOT / "tests"))
chromium = importlib.import_module("chromium").chromium

RUNS = 5
PRESS = '[...document.querySelectorAll("#flame button")].find((b) => b.textContent == "%s").click()'
STEPS = {
    "open": "start = 0",
    "zoom": """const canvas = document.querySelector("#flame canvas");
               const { x, y } = canvas.getBoundingClientRect();
               canvas.dispatchEvent(new MouseEvent("click", { clientX: x + 9, clientY: y + 95 }))
            """,
    "by calls": PRESS % "Calls",
    "bottom-up": PRESS % "Bottom-up",
    "hide": 'location.hash = "hide=*tree*"',
    "search": 'search.value = "ex"; search.dispatchEvent(new Event("input"))',
}
# Until the frame that shows the result has been painted.
TIMED = """let start = performance.now(); %s;
           const done = () => arguments[0](performance.now() - start);
           requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done)));"""


def milliseconds(page: Path) -> list[float]:
    with chromium() as browser:
        browser.set_window_size(1400, 1000)
        runs = []
        for _ in range(RUNS):
            browser.get("about:blank")
            browser.get(page.resolve().as_uri())
            runs.append([browser.execute_async_script(TIMED % step) for step in STEPS.values()])
    return [min(times) for times in zip(*runs)]


def row(name: str, command: Command) -> list[str]:
    page = Path("page.html")
    output(*under_tare(command))
    output(TARE, "export", "--format", "html", "-o", page)
    data = page.read_text().split('id="profile">')[1].split("</script>")[0]
    return [name, f"{len(json.loads(data)['tree']['parent']):,}",
            f"{page.stat().st_size / 1e6:.1f} MB", *(f"{ms:.0f} ms" for ms in milliseconds(page))]


def compiling(header: str) -> Command:
    Path(f"{header}.cpp").write_text(f"#include <{header}>\n")
    return ["g++", "-O2", "-S", f"{header}.cpp"]


def main() -> None:
    print_table(f"In headless Chromium without a GPU, the best of {RUNS}.", [
        ["profile", "nodes", "page", *STEPS],
        row(WORKLOADS[0].name, WORKLOADS[0].command()),
        *(row(f"cc1plus on <{header}>", compiling(header)) for header in ("array", "vector"))])


if __name__ == "__main__":
    main()
