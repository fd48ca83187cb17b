"""Includes point one way, folders stay small, and the runtime stands alone."""
import re

import pytest
from harness import BUILD, ROOT, run

SOURCE = ROOT / "src"
PROCESSORS = SOURCE / "arch"
MOST_FILES = 20
RUNTIME = BUILD / "libtare-runtime.so"


def documented_folders():
    """From the manual's table: each folder, in order, with those that it may include."""
    rows = re.findall(r"^\| `src/(\w+)/` \|[^|]*\|([^|]*)\|$",
                      (ROOT / "docs/architecture.md").read_text(), re.M)
    return {folder: set(re.findall(r"\w+", used)) for folder, used in rows}


MAY_USE = documented_folders()
FOLDERS = sorted({path.name for top in [SOURCE, *PROCESSORS.iterdir()] for path in top.iterdir()}
                 - {PROCESSORS.name})


def sources_of(folder):
    return [source for top in [SOURCE, *PROCESSORS.iterdir()]
            for source in (top / folder).rglob("*.[chS]")]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_may_use(folder):
    allowed = MAY_USE[folder] | {folder, "base"}
    strays = [f"{source.relative_to(ROOT)} includes {used}/"
              for source in sources_of(folder)
              for used in re.findall(r'#\s*include "([^/"]+)/', source.read_text())
              if used not in allowed]
    assert strays == []


def test_a_folder_may_use_only_earlier_ones():
    order = list(MAY_USE)
    assert sorted(order) == FOLDERS
    assert [folder for position, folder in enumerate(order)
            if not MAY_USE[folder] <= set(order[:position])] == []


def calls_between(sources):
    """For each of the tool's source files, the others whose functions it calls."""
    objects = {str(BUILD / f"CMakeFiles/tare-core.dir/{source.relative_to(ROOT)}.o"): source
               for source in sources}
    symbols = re.findall(r"^(.*): (\S+) ([TU])", run("nm", "-APg", *objects).stdout, re.M)
    homes = {name: objects[path] for path, name, kind in symbols if kind == "T"}
    callees = {source: set() for source in sources}
    for path, name, kind in symbols:
        if kind == "U" and name in homes:
            callees[objects[path]].add(homes[name])
    return callees


def test_no_calls_go_round_between_the_recorders_parts():
    """A part is a folder of record/, or one of the files that stand in record/ itself."""
    def part(source):
        return source if source.parent.name == "record" else source.parent.name

    reached = calls_between([path for path in sources_of("record") if path.suffix == ".c"])
    assert any(reached.values())
    for middle in reached:
        for callees in reached.values():
            if middle in callees:
                callees |= reached[middle]
    assert [(one.name, other.name) for one in reached for other in reached[one]
            if one in reached[other] and part(one) != part(other)] == []


def test_no_folder_is_crowded():
    assert [str(folder.relative_to(ROOT)) for folder in SOURCE.rglob("*")
            if folder.is_dir() and len(list(folder.glob("*.c"))) > MOST_FILES] == []


def test_only_a_processors_folder_knows_of_it():
    facts = re.compile(r"__builtin_ia32|<cpuid\.h>|Zydis|EM_X86_64|x86[-_]64|\bREG_R[A-Z0-9]+\b"
                       r"|orig_rax|PERF_REG_X86|\b__asm__\b[^;]*%%")
    assert [str(source.relative_to(ROOT)) for source in SOURCE.rglob("*.[chS]")
            if PROCESSORS not in source.parents and facts.search(source.read_text())] == []


def dynamic_symbols(path, which):
    return set(run("nm", "-Dj", "--without-symbol-versions", which, path).stdout.split())


def test_the_runtime_imports_only_from_the_loader():
    loader = dynamic_symbols("/lib64/ld-linux-x86-64.so.2", "--defined-only")
    assert dynamic_symbols(RUNTIME, "--undefined-only") <= loader
    assert "NEEDED" not in run("readelf", "--dynamic", RUNTIME).stdout


def test_the_worked_example_names_real_files():
    example = re.search(r"## One call.*?\n## ", (ROOT / "docs/architecture.md").read_text(), re.S)
    named = re.findall(r"`([\w/]+\.[cS])`(\*?)", example[0])
    assert len(named) > 10
    assert [path for path, particular in named
            if not ((PROCESSORS / "x86_64" if particular else SOURCE) / path).exists()] == []
