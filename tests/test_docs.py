"""The manual's commands run, and what it names exists."""
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import ninefront
import pytest
from exporting import LIBTARE, record_meters
from harness import BUILD, ROOT, TARE, build, eventually, record, report, run, tare
from profiles import CUT, FRAMELESS, MS, UNCOUNTED, index, listing, number, sampled, shop

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
COMMANDS = re.findall(r"^  (\w+)  ", tare("--help").stdout, re.M)
TARE_COMMAND = rf"\btare ({'|'.join(COMMANDS)})\b"

# What the examples do to the reader's machine, and what the test does in its place.
INSTEAD = {
    r"/var/lib/prometheus/node-exporter/": "",
    r"mpirun -n \d+": "OMPI_COMM_WORLD_RANK=0",
    r"\bbuild/tare\b": "tare",
    r"\b(nginx|erl)\b": "./program",
    r"\$\((pidof|pgrep) [^)]*\)|\bPID\b": "$SLEEPER",
    r"(tare (attach|top|ctl)\b.*) \d+( \w+)?$": r"\1 $SLEEPER\3",
    r"(tare (top|ctl)\b.*)\$SLEEPER": r"\1 live.data",
    r"tare attach( --duration \S+)?": "tare attach --duration 0.2",
    r"tare top": "tare top --frames 1",
    r" &$": "",
    r"words 60": "words 2",
}


def commands_of(page):
    """Lines of code blocks that call tare or the compiler."""
    text = page.read_text()
    blocks = re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S) + re.findall(
        r"(?<=\n\n)(?:    .*\n)+", text)
    lines = "\n".join(sorted(blocks, key=text.index)).splitlines()
    found = [re.sub(r"^\s*(\$ )?| +# .*|(?<=\S)   .*", "", line) for line in lines]
    return [line for line in found
            if line.isascii()  # and so no part of a diagram
            and re.match(rf"cc -O2|(mpirun .*|[A-Z_]+=.*|build/)?{TARE_COMMAND}", line)]


def provide(name, page):
    """Makes a file that an example takes for granted."""
    program = build("tests/programs/obedient.c")
    if name.endswith(".lua"):
        script = re.search(rf"`{name}`.*?```lua\n(.*?)```", page.read_text(), re.S)[1]
        Path(name).write_text(script.replace("10000", "100"))
    elif (ROOT / name).is_file():
        shutil.copy(ROOT / name, name)
    elif name.endswith(".c"):
        shutil.copy(ROOT / "examples/pool.c", name)
    elif name.endswith(".data"):
        record(program, "work", output=name)
    elif re.fullmatch(r"prof\.\d+|\w+\.out", name):
        _, executable, profile = ninefront.write_tree(ninefront.COMPILER)
        shutil.copy(executable if name.endswith(".out") else profile, name)
    elif name.startswith("./") or name.endswith("/app"):
        Path(name).symlink_to(program)


@pytest.fixture
def environment(obedient):
    """A program to attach to and a live recording, both of which last for the test."""
    with (subprocess.Popen([obedient, "go"]) as sleeper,
          subprocess.Popen([TARE, "run", "-qo", "live.data", obedient, "work", "go"])):
        eventually(Path("live.data").exists)
        yield os.environ | {
            "PATH": f"{BUILD}:{os.defpath}", "CPATH": ROOT / "include", "LIBRARY_PATH": BUILD,
            "LD_LIBRARY_PATH": BUILD, "SLEEPER": str(sleeper.pid)}
        Path("go").touch()


@pytest.mark.parametrize("page", filter(commands_of, PAGES), ids=lambda page: page.name)
def test_the_commands_run(page, environment):
    provide("tare.data", page)
    for line in commands_of(page):
        for pattern, replacement in INSTEAD.items():
            line = re.sub(pattern, replacement, line)
        for name in " ".join(shlex.split(line)).split():
            if re.fullmatch(r"\w[\w./%]*|\./\w+", name) and not Path(name).exists():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                provide(name, page)
        run("sh", "-c", line, env=environment)


def unknown_options(text):
    for match in re.finditer(rf"{TARE_COMMAND}((?:(?! -- )[^`|'\n])*)", text):
        known = tare(match[1], "--help").stdout
        yield from (f"{match[1]} {option}" for option in re.findall(r" (--[\w-]+)", match[2])
                    if not re.search(rf"{option}\s", known))


@every_page
def test_the_options_exist(page):
    assert list(unknown_options(page.read_text())) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_options_of_each_example_exist(command):
    assert list(unknown_options(tare(command, "--help").stdout)) == []


@every_page
def test_the_macros_and_functions_exist(page):
    names = set(re.findall(r"\b(?:TARE_[A-Z_]+|tare_[a-z_]+)(?=\()", page.read_text()))
    assert names <= set(re.findall(r"\w+", (ROOT / "include/tare.h").read_text()))


@every_page
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def members(value):
    """The keys of a JSON value at every depth, but for those that a program chose."""
    if isinstance(value, list):
        for item in value:
            yield from members(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield key
            by_name = key in ("counters", "gauges", "histograms", "pauses", "states", "metrics",
                              "arguments")
            yield from members(list(item.values()) if by_name else item)


def with_everything_sampled(pace=1):
    profile = sampled()
    profile.metric("temporary", "count", {"main": 1})
    for name in "first", "second", "third", "fourth":
        profile.call(f"main {name}", 1, pace * 900 * MS)
    node = index(profile.paths[("main", "work")])
    detail = profile.add("call details", 1, listing([number(node) + number(1) + number(MS)]),
                         listing([number(1) + number(MS)]),
                         listing([b"".join(map(profile.field, ["count", None, 1, 7]))]))
    profile.add("slowest", node, index(0), 0, MS, index(detail))
    profile.add("slowest", node, index(0), 2 * MS, MS, 0, 1)  # it has not returned
    profile.process("next", 100, title="idle", resident=MS, is_exec=True)
    profile.call("main", 1, MS)
    return profile


def test_the_json_has_the_documented_members_and_no_other():
    record_meters()
    run(build("tests/programs/every_meter.c", LIBTARE), env={"TARE_STATS": "stats"})
    profile = shop()
    profile.function("odd", flags=FRAMELESS | UNCOUNTED)
    profile.call("odd", flags=CUT)
    tare("merge", "-o", "sum.data", *[profile.save("shop.data")] * 2)
    views = ["--tree", "--bottom-up", "--callers=*", "--callees=*", "--by=thread"]
    texts = [Path("stats").read_text(), tare("diff", "--json", "shop.data", "sum.data").stdout]
    Path("app.c").write_text("line\n" * 20)
    slower = with_everything_sampled(2).save("slower.data")
    listings = report(with_everything_sampled().save("sampled.data"), "--tree", "--source=work",
                      "--source-map=.", "--disassemble=work")
    changed = json.loads(tare("diff", "--json", "sampled.data", slower).stdout)
    printed = set(members([report(), report("sum.data", *views), listings,
                           dict.fromkeys(changed), *map(json.loads, texts)]))
    assert printed == set(re.findall(r"`([a-z][a-z_0-9]*)`", (ROOT / "docs/json.md").read_text()))


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
