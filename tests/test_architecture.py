"""Includes point one way, and the runtime stands alone."""
import re

import pytest
from harness import BUILD, ROOT, run

MAY_USE = {
    "format": set(),
    "plan": {"format"},
    "runtime": {"format"},
    "record": {"plan", "format"},
    "profile": {"format"},
    "view": {"profile", "format"},
    "library": {"runtime", "view", "profile", "format"},
    "cli": {"record", "plan", "view", "profile", "format"},
    "manual": {"cli", "format"},
}
RUNTIME = BUILD / "libtare-runtime.so"


@pytest.mark.parametrize("folder", sorted(path.name for path in (ROOT / "src").iterdir()))
def test_a_folder_includes_only_what_it_may_use(folder):
    allowed = MAY_USE[folder] | {folder}
    strays = [f"{source.relative_to(ROOT)} includes {used}/"
              for source in (ROOT / "src" / folder).rglob("*.[chS]")
              for used in re.findall(r'#\s*include "([^/"]+)/', source.read_text())
              if used not in allowed]
    assert strays == []


def dynamic_symbols(path, which):
    return set(run("nm", "-Dj", "--without-symbol-versions", which, path).stdout.split())


def test_the_runtime_imports_only_from_the_loader():
    loader = dynamic_symbols("/lib64/ld-linux-x86-64.so.2", "--defined-only")
    assert dynamic_symbols(RUNTIME, "--undefined-only") <= loader
    assert "NEEDED" not in run("readelf", "--dynamic", RUNTIME).stdout
