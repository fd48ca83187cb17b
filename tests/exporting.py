"""What the tests of the exports share."""
import re
from pathlib import Path

from harness import BUILD, build, record, run, tare

LIBTARE = BUILD / "libtare.a"


def export(format, *arguments):
    """Exports to a file, and returns its path."""
    tare("export", "--format", format, "-o", f"out.{format}", *arguments)
    return Path(f"out.{format}").resolve()


def record_meters():
    record(build("tests/programs/every_meter.c", LIBTARE), flags=["--time", "collect"])


def pprof(*arguments):
    return run("go", "tool", "pprof", "-symbolize=none", *arguments).stdout


def pprof_top(sample, *arguments):
    """Each function's own and cumulative figure."""
    unit = [] if sample == "calls" else ["-unit=ns"]
    text = pprof("-top", "-nodefraction=0", f"-sample_index={sample}", *unit, *arguments)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", text, re.M)
    return {name: (int(own), int(cumulative)) for own, cumulative, name in rows}
