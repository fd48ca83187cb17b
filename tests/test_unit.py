"""Builds and runs the cmocka programs."""
import fcntl

import pytest
from harness import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*.c")))
def test_unit(name):
    with open(BUILD / "CMakeCache.txt") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in parallel, and builds in one folder cannot
        built = run("cmake", "--build", BUILD, "--target", f"unit-{name}", status=None)
    assert built.returncode == 0, built.stdout
    run(BUILD / "unit" / f"unit-{name}")
