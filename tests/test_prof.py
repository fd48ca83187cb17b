"""9front's profiles: `tare prof`, reading them in other commands, and writing them."""
import os
import random
import struct
from pathlib import Path

import pytest
from harness import ROOT, build, build_text, calls, record, refusal, report, run, tare
from ninefront import (AMD64, COMPILER, I386, MS, NO_LINK, WITH_HOSTILE_NAMES, executable, packed,
                       unpacked, write_tree)

HZ, DUMPED_AT = 2 * 10**9, 10**12
SYMBOLS = [(1, "f", b"main.c"), (1, "z", b"\0\0\1\0"), (0x1020, "T", b"main"), (8, "a", b"local"),
           (0x1100, "t", b"walk"), (0x1200, "L", b"leaf"), (0x1300, "T", b"etext"),
           (0x1205, "D", b"data")]
RECORDS = [(1, NO_LINK, 0, 0, DUMPED_AT),
           (5, NO_LINK, 0x1025, 1, 5 * HZ - DUMPED_AT),  # still open at the dump
           (3, NO_LINK, 0x1105, 2, 3 * HZ),
           (4, NO_LINK, 0x1105, 5, 2 * HZ),
           (NO_LINK, NO_LINK, 0x1205, 70000, HZ // 2),
           (NO_LINK, 2, 0x9999, 1, HZ // 4)]
FLAT = """\
  %       Time        Calls  Name
50.0   2.500000000        7\twalk
35.0   1.750000000        1\tmain
10.0   0.500000000    70000\tleaf
 5.0   0.250000000        1\t#9999
"""


def files(profile=packed(RECORDS, HZ), magic=AMD64):
    Path("6.out").write_bytes(executable(SYMBOLS, magic))
    Path("prof.1").write_bytes(profile)
    return "6.out", "prof.1"


def changed(index, **fields):
    record = dict(zip(("down", "right", "pc", "count", "time"), RECORDS[index])) | fields
    return packed([*RECORDS[:index], record.values(), *RECORDS[index + 1:]], HZ)


def headerless():
    return b"".join(struct.pack(">HHIIi", *record[:4], record[4] * 1000 // HZ)
                    for record in RECORDS)


@pytest.mark.parametrize("magic", [AMD64, I386])
def test_the_flat_table(magic):
    result = tare("prof", *files(magic=magic))
    assert (result.stdout, result.stderr) == (FLAT, "")


def test_the_older_format():
    assert tare("prof", *files(headerless())).stdout == FLAT


def test_the_tree_cuts_recursion_unless_asked():
    start = "main:5.000000000\n. walk:3.000000000/2\n.\twalk:2.000000000/5\n"
    end = ". #9999:0.250000000\n"
    assert tare("prof", "-d", *files()).stdout == f"{start}.\t. ...\n{end}"
    assert tare("prof", "-dr", *files()).stdout == f"{start}.\t. leaf:0.500000000/70000\n{end}"


@pytest.mark.parametrize("tabstop, indent", [("8", ".     "), ("2", ".\t.\t.\t"), ("0", ".\t. ")])
def test_tabstop(tabstop, indent):
    tree = tare("prof", "-dr", *files(), env=os.environ | {"tabstop": tabstop}).stdout
    assert tree.splitlines()[3].startswith(f"{indent}leaf:")


def test_raw_nodes_follow_the_links():
    assert tare("prof", "-v", *files()).stdout == """\
1: -990000000000/-495.000000000/1\tmain
\t5: 500000000/0.250000000/1\t#9999
\t2: 6000000000/3.000000000/2\twalk
\t\t3: 4000000000/2.000000000/5\twalk
\t\t\t4: 1000000000/0.500000000/70000\tleaf
""" + FLAT


def test_an_executable_from_the_go_linker():
    Path("main.go").write_text("package main\nfunc main() { println() }\n")
    run("go", "build", "-o", "go.out", "main.go", env=os.environ | {"GOOS": "plan9"})
    address = next(int(row.split()[0], 16) for row in run("go", "tool", "nm", "go.out").stdout
                   .splitlines() if row.endswith(" main.main"))
    files(packed([RECORDS[0], (NO_LINK, NO_LINK, address + 5, 3, 10**9)]))
    assert tare("prof", "-d", "go.out", "prof.1").stdout == "main.main:1.000000000/3\n"


@pytest.mark.parametrize("cause, profile", {
    "cyclic link": changed(4, down=2),
    "cyclic link: record 4 leads to 0": changed(4, right=0),
    "cyclic link: record 4 leads to 4": changed(4, right=4),
    "index out of range": changed(4, down=6),
    "cut short in record 5": packed(RECORDS)[:-7],
    "cut short in record 0": packed([]),
    "cut short in record 4": headerless()[:-20],
    "cut short in its header": packed([])[:7],
    "cut short or damaged": packed(RECORDS[:-1]),
    "unknown version 3": packed(RECORDS, version=3),
    "zero frequency": packed(RECORDS, hz=0),
    "over 65535 records": packed(RECORDS) + bytes(20 * 65530),
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_damage_is_refused_by_name(cause, profile):
    program, path = files(profile)
    for command in (["prof", "-dr", program], ["report", "--program", program]):
        message = refusal(*command, path)
        assert cause in message and path in message


def test_a_missing_or_wrong_program_is_refused():
    program, path = files()
    Path("cut.out").write_bytes(Path(program).read_bytes()[:-3])
    assert "cut.out is cut short" in refusal("prof", "cut.out", path)
    assert "neither a Plan 9 nor an ELF" in refusal("prof", path, path)
    assert "neither a Plan 9 nor an ELF" in refusal("prof", ".", path)
    assert "absent: No such file" in refusal("prof", "absent", path)
    assert "name its executable" in refusal("prof", path)
    assert "--program" in refusal("report", path)


def test_random_damage_never_crashes():
    for seed in range(150):
        dice = random.Random(seed)
        victim = Path(files()[seed % 2])
        data = bytearray(victim.read_bytes())
        for _ in range(3):
            data[dice.randrange(len(data))] = dice.choice((0, 1, 2, 127, 128, 255))
        victim.write_bytes(data)
        command = dice.choice((["prof", "-v"], ["prof", "-dr"], ["report", "--program"]))
        assert tare(*command, "6.out", "prof.1", status=None).returncode in (0, 2), seed


def test_callees_that_outlast_their_caller_are_remarked_on():
    result = tare("prof", *files(changed(4, time=9 * HZ)))
    assert "less time than their callees" in result.stderr
    assert "1.000000000        7\twalk" in result.stdout


def test_the_deepest_and_the_widest_tree():
    deep = write_tree([(depth, "f", 1, 70000 - depth) for depth in range(65534)], "deep")
    wide = write_tree([(0, f"f{at}", 1, 1) for at in range(65534)], "wide")
    assert tare("prof", *deep[1:]).stdout.endswith("0.000070000    65534\tf\n")
    assert len(tare("prof", "-d", *wide[1:]).stdout.splitlines()) == 65534


def test_names_stay_text():
    lines = tare("prof", *write_tree(WITH_HOSTILE_NAMES)[1:]).stdout.splitlines()
    assert len(lines) == 1 + len(WITH_HOSTILE_NAMES)
    assert all(line.replace("\t", "").isprintable() for line in lines)


def test_report_counts_recursion_once():
    walk = next(row for row in report("--program", *files())["functions"] if row["name"] == "walk")
    assert (walk["calls"], walk["self_ns"], walk["total_ns"]) == (7, 2500 * MS, 3000 * MS)


def test_an_export_reads_back_the_same():
    profile = write_tree(COMPILER)
    assert tare("export", "--format", "plan9", "-o", "again", *profile).stderr == ""
    for flags in ([], ["-d"], ["-v"]):
        assert tare("prof", *flags, profile[1], "again").stdout == \
            tare("prof", *flags, *profile[1:]).stdout


def test_counts_too_wide_are_reported():
    profile = write_tree([(0, "busy", 2**32 - 1, MS), (0, "busy", 5, MS)])
    result = tare("export", "--format", "plan9", "-o", "again", *profile)
    assert "counts are too wide for 32 bits in 1 node" in result.stderr
    assert unpacked(Path("again").read_bytes())[1][3] == 2**32 - 1


CALLS_A_LIBRARY = """
volatile int leaves;
__attribute__((noipa)) void leaf(void) { leaves++; }
void each(void (*)(void), int);
int main(void) { each(leaf, 70000); __asm__(""); }
"""


def test_own_profiles_print_and_read_back_beside_their_program():
    library = build_text('void each(void (*f)(void), int n) { while (n--) f(); __asm__(""); }',
                         "-shared", "-fPIC", name="libeach.so.c")
    program = build_text(CALLS_A_LIBRARY, library)
    record(program, flags=["--clock", "ticks"])
    assert tare("prof", program, "tare.data").stdout == tare("prof").stdout
    rows = [line.split()[2:] for line in tare("prof").stdout.splitlines()[1:]]
    assert {name: int(count) for count, name in rows} == calls()

    warning = tare("export", "--format", "plan9", "-o", "prof.2").stderr
    assert "only one program, program;" in warning
    rows = [line.split()[2:] for line in tare("prof", program, "prof.2").stdout.splitlines()]
    assert ["70000", "leaf"] in rows and ["1", "main"] in rows and ["1", "each"] not in rows


def test_addresses_too_wide_are_reported():
    record(build("tests/programs/obedient.c", "-fuse-ld=lld", "-Wl,--image-base=0x200000000"))
    assert "addresses are too wide" in tare("export", "--format", "plan9", "-o", "prof.2").stderr


def test_a_large_tree_is_pruned_by_cost():
    # Each of 17 levels has two functions that both call the next two: 262,142 paths.
    text = "#include <unistd.h>\n#define F __attribute__((noipa)) void\nF a17(){} F b17(){}\n"
    for level in reversed(range(17)):
        body = f'{{ a{level + 1}(); b{level + 1}(); __asm__(""); }}'
        text += f"F a{level}() {body} F b{level}() {body}\n"
    text += 'F nap() { usleep(50000); __asm__(""); } int main() { a0(); nap(); }'
    program = build_text(text)
    record(program, flags=["--clock", "ticks"])
    assert "cheapest nodes" in tare("export", "--format", "plan9", "-o", "prof.2").stderr
    assert len(unpacked(Path("prof.2").read_bytes())) == 65535
    before, after = report()["functions"], report("--program", program, "prof.2")["functions"]
    for name in ("main", "a0", "nap"):
        assert [row["total_ns"] for row in after if row["name"] == name] == \
            [row["total_ns"] for row in before if row["name"] == name] != []


def kind_of(path):
    return run("file", "--brief", "--magic-file", ROOT / "share/tare.magic", path).stdout


def test_file_recognises_9front_profiles():
    assert kind_of(files()[1]) == "9front profile, version 2, 2000000000 ticks a second\n"


def test_file_recognises_own_profiles():
    record("true")
    assert kind_of("tare.data") == "tare profile, version 1\n"
