"""Runs the named benchmarks, or all of them. Each script in this folder is one."""
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPTS = {script.stem: script for script in sorted(Path(__file__).resolve().parent.glob("*.py"))
           if script.stem not in ("main", "common")}


def machine() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{models[0]}, {len(models)} CPUs, Linux {os.uname().release}"


def succeeds(name: str) -> bool:
    """Runs one in an empty folder, with a plan cache of its own."""
    print(f"\n== {name}", flush=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        status = subprocess.call([sys.executable, SCRIPTS[name]], cwd=folder,
                                 env=os.environ | {"XDG_CACHE_HOME": f"{folder}/cache"})
    print(f"({'failed after' if status else 'took'} {time.monotonic() - start:.0f} s)", flush=True)
    return status == 0


def main(names: list[str]) -> int:
    if unknown := set(names) - set(SCRIPTS):
        sys.exit(f"no benchmark is called {unknown.pop()}; choose from {', '.join(SCRIPTS)}")
    print(machine())
    results = [succeeds(name) for name in names or SCRIPTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
