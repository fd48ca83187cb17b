"""A stripped Go program has names and a tree, however it was linked."""
import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, build_text, record, report, run, tare

SOURCE = """package main
%s
var kept uint64

//go:noinline
func spin() {
    for i := 0; i < 300000000; i++ {
        kept = kept*6364136223846793005 + 1
    }
}

func main() { spin() }
"""
CGO = '// int unused(void) { return 0; }\nimport "C"'


def unnamed_percent():
    return float(re.search(r"([\d.]+)% of the time is in unnamed",
                           " ".join(tare("report").stdout.split()))[1])


@pytest.mark.parametrize("imports, mode, linker", [
    ("", "exe", None), ("", "pie", None), (CGO, "exe", "bfd"), (CGO, "pie", "bfd"),
    (CGO, "pie", "lld")], ids=["plain", "pie", "cgo", "cgo-pie", "cgo-pie-lld"])
def test_names_callers_and_no_word_of_their_lack(imports, mode, linker):
    if linker and not shutil.which(f"ld.{linker}"):
        pytest.skip(f"{linker} is not installed")
    Path("spin.go").write_text(SOURCE % imports)
    run("env", f"GOCACHE={PROGRAMS}/go", "go", "build", f"-buildmode={mode}",
        "-ldflags=-s -w" + (f" -extldflags=-fuse-ld={linker}" if linker else ""), "spin.go")
    record("./spin")
    assert "runtime.main;main.main;main.spin " in tare("export", "--format=folded").stdout
    assert not [note for note in report()["notes"] if "no names" in note]
    assert unnamed_percent() < 25


def test_code_that_goes_by_its_section_counts_as_unnamed():
    record(build_text("int main(void) { for (volatile int i = 0; i < 600000000; i++); }",
                      "-s", "-fno-asynchronous-unwind-tables"), flags=["--no-probes"])
    assert report()["functions"][0]["name"] == "[.text]"
    assert unnamed_percent() > 75
