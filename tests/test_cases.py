"""Each program in cases/ behaves under tare as it does alone, with exact counts and paths.

Comments at the top of a case say how to build it and what to expect:

    flags: FLAGS         more compiler flags
    with: FILE           another source, in parts/
    plugin: FILE         a source in parts/, which the case finds as ./libNAME.so
    exit: STATUS         as a shell reports it
    calls: SYMBOL COUNT
    path: a;b;c COUNT    the calls whose path ends in that chain

A case prints a `calls:` or `path:` line itself where the number varies.
"""
import re
from collections import namedtuple
from pathlib import Path

import pytest
from harness import ROOT, build, calls, folded, record, run, shell_status

CASES = ROOT / "tests/cases"
Build = namedtuple("Build", "c cpp flags rust_flags clock judges_paths")
BUILDS = {
    "gcc": Build("gcc", "g++", ["-O2"], [], "sample", True),
    "clang": Build("clang", "clang++", ["-O2"], ["-Cforce-frame-pointers"], "ticks", True),
    # With no padding to borrow, some functions can be counted but not given a frame.
    "packed": Build("gcc", "g++", ["-Os", "-no-pie", "-fcf-protection"],
                    ["-Crelocation-model=dynamic-no-pic"], "sample", False),
}


def stated(text, key):
    return re.findall(rf"^(?:// )?{key}: (.*)$", text, re.M)


def stated_counts(text, key):
    return {name: int(count) for name, count in map(str.split, stated(text, key))}


def behaviour(result):
    steady = re.sub(r"^(calls|path): .*\n", "", result.stdout, flags=re.M)
    return shell_status(result), steady


def build_case(case, how):
    if case.suffix == ".rs":
        return build(case, *how.rust_flags)
    text, parts = case.read_text(), CASES / "parts"
    for name in stated(text, "plugin"):
        plugin = build(parts / name, how.flags[0], "-shared", "-fPIC", compiler=how.c)
        Path(f"lib{plugin.name}.so").symlink_to(plugin)
    return build(case, *how.flags, *(parts / name for name in stated(text, "with")),
                 *" ".join(stated(text, "flags")).split(),
                 compiler=how.cpp if case.suffix == ".cpp" else how.c)


def calls_ending_in(chain, paths):
    names = tuple(chain.split(";"))
    return sum(count for path, count in paths.items() if path[-len(names):] == names)


@pytest.mark.parametrize("how", BUILDS.values(), ids=BUILDS)
@pytest.mark.parametrize("case", sorted(CASES.glob("[a-z]*.*")), ids=lambda case: case.stem)
def test_case(case, how):
    program = build_case(case, how)
    alone = run(program, status=None)
    assert shell_status(alone) == int(stated(case.read_text(), "exit")[0]), alone.stderr

    profiled = record(program, flags=["--clock", how.clock], status=None)
    assert behaviour(profiled) == behaviour(alone), profiled.stderr

    text = case.read_text() + profiled.stdout
    if wanted := stated_counts(text, "calls"):
        found = calls()
        assert {name: found.get(name, 0) for name in wanted} == wanted
    if how.judges_paths and (wanted := stated_counts(text, "path")):
        paths = folded()
        assert {chain: calls_ending_in(chain, paths) for chain in wanted} == wanted
