"""What the tests share: the built tool, cached compiles, and running programs under tare."""
import hashlib
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TARE_BUILD", "build")
TARE = BUILD / "tare"
SANITIZED = any("TARE_SANITIZE:BOOL=ON" in cache.read_text()
                for cache in BUILD.glob("CMakeCache.txt"))
PROGRAMS = ROOT / "build" / "test-programs"
TIMEOUT = 120
COMPILERS = {".c": "gcc", ".cpp": "g++", ".rs": "rustc"}


def run(*command, status=0, **options):
    """Runs a command and captures its output. It must exit with `status`, unless that is None."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT}
    if options.get("text", True):
        defaults |= {"text": True, "errors": "surrogateescape"}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    result = subprocess.run([str(word) for word in command], **defaults | options)
    assert status in (None, result.returncode), f"{command}: {result.returncode}\n{result.stderr}"
    return result


def eventually(condition):
    """Waits until the condition holds, and returns its value."""
    deadline = time.monotonic() + TIMEOUT / 4
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def shell_status(result):
    return result.returncode if result.returncode >= 0 else 128 - result.returncode


def tare(*arguments, **options):
    return run(TARE, *arguments, **options)


def refusal(*arguments, status=2, **options):
    """The one line with which tare turns these arguments down."""
    result = tare(*arguments, status=status, **options)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def record(*command, flags=(), output="tare.data", **options):
    """Runs a command under `tare run -q`."""
    return tare("run", "-q", "-o", output, *flags, "--", *command, **options)


def report(*arguments):
    return json.loads(tare("report", "--json", *arguments).stdout)


def calls(*arguments):
    """Calls by symbol, summed over functions that share one. Those only sampled are left out."""
    counts = {}
    for function in report(*arguments).get("functions", []):
        if function["calls"] or not function.get("uncounted"):
            counts[function["symbol"]] = counts.get(function["symbol"], 0) + function["calls"]
    return counts


def folded(*arguments):
    """Calls by path, a path being a tuple of symbols."""
    text = tare("export", "--format=folded", "--metric=calls", "--no-demangle", *arguments).stdout
    paths = {}
    for line in text.splitlines():
        names, count = line.rsplit(" ", 1)
        path = tuple(names.split(";"))
        paths[path] = paths.get(path, 0) + int(count)
    return paths


def build(source, *flags, compiler=None, name=None):
    """Compiles a file, optimised, and returns the program.

    It is kept until the flags change, or the source, a header near it or a file in the flags.
    """
    source = ROOT / source
    compiler = compiler or COMPILERS[source.suffix]
    flags = [str(flag) for flag in flags]
    key = hashlib.sha256(repr((compiler, flags)).encode())
    headers = [ROOT / "include/tare.h", *sorted(source.parent.rglob("*.h"))]
    for path in (source, *headers, *flags):
        if os.path.isfile(path):
            key.update(Path(path).read_bytes())
    program = PROGRAMS / key.hexdigest()[:16] / (name or source.stem)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        usual = ["-O"] if compiler == "rustc" else ["-O2", "-pthread", f"-I{ROOT}/include"]
        libraries = [] if compiler == "rustc" else ["-ldl", "-lrt"]  # before glibc 2.34
        with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
            run(compiler, *usual, source, *flags, *libraries, "-o", Path(scratch, program.name))
            with suppress(FileExistsError):  # another worker's, which may be running by now
                os.link(Path(scratch, program.name), program)
    return program


def build_text(text, *flags, name="program.c", **options):
    """Compiles source text, in the language that `name` implies."""
    Path(name).write_text(text)
    return build(Path(name).resolve(), *flags, **options)
