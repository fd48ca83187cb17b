"""Source lines and instructions with their shares."""
import os
import re
from pathlib import Path

import pytest
from harness import record, refusal, report, run, tare
from profiles import MS, PTRACE, Profile, sampled
from test_report import text

SOURCE = """\
volatile unsigned long sink;
__attribute__((noipa)) void other(void) {}
__attribute__((noipa)) void spin(void) {
\tfor (int i = 0; i < 200000000; i++)
\t\tsink = sink * 31 + (sink >> 9);
\tother();
\tsink++;
}
int main(void) { spin(); }
"""


def compile_app(*flags):
    os.makedirs("src", exist_ok=True)
    Path("src/app.c").write_text(SOURCE)
    run("gcc", "-O2", "-g", "src/app.c", "-o", "app", *flags)


@pytest.fixture
def spin_address():
    """Writes a profile of a real program, with one sampled instruction."""
    compile_app("-Wl,--build-id=0x" + "12" * 20)
    address = int(re.search(r"(\w+) T spin", run("nm", "app").stdout)[1], 16)
    profile = Profile(module=os.path.abspath("app"), build_id="12" * 20, samplers=PTRACE)
    profile.call("main", 1, 100 * MS)
    profile.call("main spin", 1, 300 * MS)
    profile.sample("main spin", 300, line=5, file="src/app.c", address=address)
    profile.save()
    return address


def test_a_default_recording_has_lines_and_the_programs_own_instructions():
    compile_app()
    record("./app")
    shown = report("--source=spin", "--disassemble=spin")
    hottest = max(shown["source"][0]["lines"], key=lambda row: row["ns"])
    assert hottest["line"] in (4, 5) and hottest["text"].strip() in SOURCE
    listed = run("objdump", "--disassemble=spin", "--insn-width=15", "app").stdout
    instructions = shown["disassembly"][0]["instructions"]
    assert [row["address"] for row in instructions] == [
        int(address, 16) for address in re.findall(r"^ +(\w+):\t", listed, re.M)]
    assert sum(row["ns"] for row in instructions) == shown["source"][0]["ns"] > 0


def test_lines_have_their_shares_from_any_folder(spin_address):
    os.mkdir("elsewhere")
    shown = tare("report", "--source=spin", "../tare.data", cwd="elsewhere").stdout
    assert re.search(r"^75.0% +300 ms +5 {18}sink = sink \* 31", shown, re.M)
    assert re.search(r"^ +6 +other\(\);", shown, re.M) and "note:" not in shown


def test_instructions_name_their_lines_and_callees(spin_address):
    shown = text("--disassemble=spin")
    assert re.search(rf"^75.0% +300 ms +{spin_address:x} .* app.c:\d", shown, re.M)
    assert re.search(r"call 0x\w+ <other>", shown)
    assert "leave out --inlined" in refusal("report", "--disassemble=spin", "--inlined")


def test_another_build_is_never_disassembled(spin_address):
    compile_app("-Wl,--build-id=0x" + "34" * 20)
    listing = report("--disassemble=spin")["disassembly"][0]
    assert "has changed since the recording" in listing["warning"]
    assert listing["instructions"] == [{"address": spin_address, "samples": 300, "ns": 300 * MS}]


def test_a_newer_or_shorter_source_file_is_named(spin_address):
    built = os.stat("app").st_mtime
    os.utime("src/app.c", (built + 60, built + 60))
    assert "src/app.c is newer than the program" in text("--source=spin")
    Path("src/app.c").write_text("one line")
    os.utime("src/app.c", (built - 60, built - 60))
    assert "src/app.c is shorter" in text("--source=spin")


@pytest.mark.parametrize("mapping", ["/src=moved", "/src/=moved/", "moved"])
def test_a_missing_file_is_named_and_can_be_mapped(mapping):
    shown = text(sampled().save(), "--source=step")
    assert "/src/app.c is missing" in shown and re.search(r"25.0% +250 ms +3$", shown, re.M)
    os.mkdir("moved")
    Path("moved/app.c").write_text("one\ntwo\nthree \x1b[31m\r\n")
    assert "3  three \\x1b[31m\n" in text("--source=step", f"--source-map={mapping}")
    assert "is missing" in text("--source=step", "--source-map=/sr=moved")


def test_a_pipe_in_a_source_files_place_is_not_read():
    os.mkfifo("app.c")
    profile = Profile(samplers=PTRACE)
    profile.call("main", 1, MS)
    profile.sample("main", 1, line=1, file=os.path.abspath("app.c"))
    assert "cannot be read" in report(profile.save(), "--source=main")["source"][0]["warning"]


def test_nothing_to_show_has_its_reason():
    assert "No sample fell in that function" in text(sampled().save(), "--source=main")
    assert "the nearest: 'work'" in refusal("report", "--source=wrok")
    assert "only for --format html" in refusal("export", "--format=folded", "--source=work")


def test_a_program_and_a_library_go_by_their_links():
    compile_app("-fPIC", "-shared", "-Dmain=unused", "-Wl,-soname,libapp.so.1")
    os.rename("app", "libapp.so.1.2.3")
    os.symlink("libapp.so.1.2.3", "libapp.so.1")
    run("gcc", "-xc", "-", "-xnone", "libapp.so.1", "-Wl,-rpath,$ORIGIN", "-o", "tool-12",
        input="void other(void); int main(void) { other(); }")
    os.symlink("tool-12", "tool")
    record("./tool")
    names = {row["name"]: row.get("known_as") for row in report()["modules"]}
    assert (names["tool-12"], names["libapp.so.1.2.3"]) == ("tool", "libapp.so.1")


def test_a_line_has_the_share_of_the_code_that_it_had_inlined():
    Path("hash.h").write_text(
        "static inline void churn(volatile long *x) { for (int i = 0; i < 5e8; i++) ++*x; }\n")
    Path("app.c").write_text(
        '#include "hash.h"\nint main(void) {\n  long x = 0;\n  churn(&x);\n}\n')
    run("gcc", "-O2", "-g", "app.c", "-o", "app")
    record("./app")
    files = {Path(listing["file"]).name: listing for listing in report("--source=main")["source"]}
    assert {row["line"]: row["inlined_ns"] for row in files["app.c"]["lines"]
            if row["inlined_ns"]} == {4: files["hash.h"]["ns"]}
    assert re.search(r"% +4 +churn", text("--source=main"))
