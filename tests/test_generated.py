"""tare's counts, edges and paths equal those that generated programs keep for themselves.

TARE_SEEDS=FIRST-LAST chooses the programs. `python3 tests/generator.py SEED` prints one.
"""
import os
import re
from collections import Counter

import pytest
from generator import Program
from harness import build_text, calls, folded, record, run

FIRST, LAST = map(int, os.environ.get("TARE_SEEDS", "1-6").split("-"))
BUILDS = [
    "gcc -O0",
    "gcc -O2",
    "gcc -O3 -fcf-protection -fno-plt -fstack-protector-all",
    "gcc -Os -no-pie -fno-pie",
    "clang -O1 -fno-omit-frame-pointer",
    "clang -O2 -fuse-ld=lld -Wl,-z,rodynamic",
    "clang -Oz",
]
ROOT = "one_round"
is_generated = re.compile(r"f\d+").fullmatch


def own_paths(stdout):
    """Calls by path, from the rows "PARENT CHILD FUNCTION CALLS" of each thread's tree."""
    counts = Counter()
    for tree in stdout.split("tree ")[1:]:
        paths = {"0": (ROOT,)}
        for parent, child, function, count in map(str.split, tree.splitlines()[1:]):
            paths[child] = (*paths[parent], function)
            counts[paths[child]] += int(count)
    return counts


def summed_by(key, counts):
    sums = Counter()
    for name, count in counts.items():
        sums[key(name)] += count
    return +sums


def recorded_paths():
    generated = {path: count for path, count in folded().items() if is_generated(path[-1])}
    return summed_by(lambda path: path[path.index(ROOT) if ROOT in path else 0:], generated)


@pytest.mark.parametrize("how", BUILDS)
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_generated_program(seed, how):
    program = Program(seed)
    compiler, *options = how.split()
    if program.cpp:
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    executable = build_text(program.source, "-w", *options, name=program.name, compiler=compiler)
    turn = seed // 2 + BUILDS.index(how)
    folds = turn % 2 == 0
    flags = ["--clock", "sample" if turn % 3 else "ticks", *([] if folds else ["--recursion=full"])]

    stdout = record(executable, flags=flags).stdout
    assert sorted(stdout.split("tree ")) == sorted(run(executable).stdout.split("tree "))

    wanted, found = own_paths(stdout), recorded_paths()
    counts = {name: count for name, count in calls().items() if is_generated(name)}
    assert +Counter(counts) == summed_by(lambda path: path[-1], wanted)
    assert summed_by(lambda path: path[-2:], found) == summed_by(lambda path: path[-2:], wanted)
    # Chains of tail calls and folded recursion keep their edges, but not their whole paths.
    if not program.tail_calls and not (program.recursion and folds):
        assert found == wanted
