"""--heap gives exact bytes by call path, and leaves the program its own allocator."""
import os
import re
from ctypes.util import find_library
from pathlib import Path

import pytest
from harness import TARE, build, build_text, eventually, record, report, run, shell_status, tare
from residents import running

MEMBERS = "allocations", "allocated_bytes", "peak_bytes", "leaked_bytes"
ALIGNED = 640 + 1000 + 3 + 10000
KNOWN = {"churn": (1000, 16_000, 0, 0),
         "grow": (10, 5_500_000, 1_000_000, 0),
         "fill_cache": (100_000, 4_000_000, 4_000_000, 0),
         "leak_aligned": (4, ALIGNED, 0, ALIGNED),
         "fail": (1, 77, 0, 77),
         "resize_array": (2, 400, 0, 0),
         "by_tail_call": (1, 100, 0, 100),
         "recurse": (10, 50, 0, 0)}
ALLOCATORS = ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4",
              find_library("mimalloc") or "libmimalloc.so.2"]  # its number differs by system
every_allocator = pytest.mark.parametrize("allocator", ALLOCATORS)


def program():
    return build("tests/programs/heap.c", "-D_GNU_SOURCE")


def record_heap(*command, allocator="", **options):
    preloading = ["env", f"LD_PRELOAD={allocator}"] if allocator else []
    result = record(*preloading, *command, flags=["--heap"], **options)
    assert "cannot be preloaded" not in result.stderr
    return result


def figures(*arguments):
    return {function["symbol"]: tuple(function["heap"][member] for member in MEMBERS)
            for function in report(*arguments)["functions"] if function["heap"]["allocations"]}


def order(process, letter):
    print(letter, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


@every_allocator
def test_each_function_has_what_it_asked_for(allocator):
    record_heap(program(), "known", allocator=allocator)
    found = figures()
    assert {name: found.get(name) for name in KNOWN} == KNOWN


@every_allocator
def test_the_figures_equal_a_programs_own_account(allocator):
    account = record_heap(program(), "shuffle", allocator=allocator).stdout
    assert figures()["shuffle"] == tuple(map(int, account.split()))


def test_a_block_of_more_than_four_gigabytes():
    if record_heap(program(), "huge").stdout != "1\n":
        pytest.skip("the system refused the block")
    assert figures()["huge"] == (1, 5_000_000_000, 5_000_000_000, 0)


def test_temporaries_sizes_and_the_timeline():
    record_heap(program(), "known")
    profile = report()
    heap = profile["heap"]
    temporary = {row["symbol"]: row["heap"]["temporary"] for row in profile["functions"]}
    assert (temporary["churn"], temporary["fill_cache"]) == (1000, 0)
    sizes = {row["up_to"]: row["allocations"] for row in heap["sizes"]}
    assert (sizes[16], sizes[64], sum(sizes.values())) == (1000, 100_000, heap["allocations"])
    assert max(point["bytes"] for point in heap["timeline"]) == heap["peak_bytes"]
    assert heap["timeline"][-1]["bytes"] == heap["leaked_bytes"]


@every_allocator
def test_the_programs_mappings_are_shown_and_the_allocators_are_not(allocator):
    record_heap(program(), "known", allocator=allocator)
    found = {row["path"][-1]: (row["calls"], row["bytes"]) for row in report()["heap"]["mappings"]}
    assert found.pop("map") == (1, 1 << 20)
    at_start = {row["path"][-1] for row in report()["heap"]["mappings"]
                if "main" not in row["path"] and row["path"][-1].startswith("libmimalloc.so.3")}
    assert set(found) - at_start <= {"pthread_create", "setlocale"}  # the second is env's


def test_the_report_leads_with_the_answer():
    record_heap(program(), "known")
    text = tare("report").stdout
    for title, name in [("What holds the peak", "fill_cache"), ("not freed", "leak_aligned"),
                        ("allocates most often", "fill_cache")]:
        assert re.search(rf"{title}.*\n(.*\n)?.*call path\n.*› {name}\n", text), text
    assert text.split("\n\n")[1].startswith("Heap\n")


def test_merging_adds_and_a_filter_narrows():
    record_heap(program(), "known")
    tare("merge", "-o", "sum.data", "tare.data", "tare.data")
    one, two = report()["heap"], report("sum.data")["heap"]
    assert [two[member] for member in MEMBERS] == [2 * one[member] for member in MEMBERS]
    for table in "sizes", "mappings":
        assert [row["bytes"] for row in two[table]] == [2 * row["bytes"] for row in one[table]]
    focused = report("--focus", "grow")["heap"]
    assert tuple(focused[member] for member in MEMBERS) == KNOWN["grow"]
    assert "sizes" not in focused


@every_allocator
def test_every_form_of_new_counts_once(allocator):
    record_heap(build("tests/programs/heap_new.cpp"), allocator=allocator,
                status=-6 if "mimalloc" in allocator else 0)
    allocations, allocated, _, leaked = figures()["forms"]
    assert (allocations, allocated, leaked) == (5, 24 + 240 + 24 + 256 + 1000, 1000)


def test_counting_goes_on_after_a_throw_or_a_longjmp_from_the_allocator():
    record_heap(build("tests/programs/heap_new.cpp"))
    assert figures()["after_throw"][:2] == (1, 7)
    record_heap(program(), "jumps")
    assert figures()["churn"][:2] == (1000, 16_000)


@pytest.mark.parametrize("flags", [[], ["--cfg", "bump", "-Ccodegen-units=1", "-Copt-level=0"]],
                         ids=["system", "own"])
def test_rust(flags):
    record_heap(build("tests/programs/heap_rust.rs", *flags))
    heap = report("--focus", "allocate")["heap"]
    assert (heap["allocations"], heap["allocated_bytes"], heap["leaked_bytes"]) == (3, 3200, 3000)


def test_totals_equal_memcheck():
    command = ["sqlite3", "-init", "/dev/null", ":memory:", "select hex(zeroblob(1000))"]
    summary = run("valgrind", *command).stderr.replace(",", "")
    record_heap(*command)
    heap = report()["heap"]
    assert re.search(rf" {heap['allocations']} allocs \d+ frees {heap['allocated_bytes']} bytes",
                     summary), (heap, summary)


def test_a_child_is_not_charged_with_what_it_inherits():
    record_heap(program(), "forks")
    assert figures() == {"fill_cache": (100_000, 4_000_000, 4_000_000, 4_000_000),
                         "in_child": (1, 300, 300, 300)}


def test_threads_that_free_each_others_blocks():
    record_heap(program(), "race")
    allocations, allocated, peak, leaked = figures()["exchange"]
    assert (allocations, allocated, leaked) == (400_000, 400_000_000, 64_000)
    assert 65_000 <= peak <= 68_000
    heap = report()["heap"]
    assert max(point["bytes"] for point in heap["timeline"]) == heap["peak_bytes"]


def test_the_peak_of_several_threads_is_exact():
    account = record_heap(program(), "turns").stdout.splitlines()
    found = figures()
    assert ["%d %d" % found[name][2:] for name in ("for_even", "for_odd")] == account
    heap = report()["heap"]
    assert heap["timeline"][-1]["bytes"] == heap["leaked_bytes"]


def lost(profile, what):
    count, = re.findall(rf"A table was full: (\d+) of \S+ {what}", "\n".join(profile["notes"]))
    return int(count)


def test_allocations_past_the_last_path_are_reported():
    """Four levels of 32 functions, of which the last are allocators, give 2^20 paths and more."""
    names = [[f"{level}{i}" for i in range(32)] for level in "abc"]
    names.append([prefix + name for prefix in ("", "je_", "_rjem_", "tc_", "mi_", "__libc_")
                  for name in ("valloc", "pvalloc", "mallocx", "memalign", "aligned_alloc")]
                 + ["tc_new", "mi_new", "mi_zalloc"])
    source = "long last = 4096;" + "".join(
        f"__attribute__((noipa)) long {name}(long a, long b) {{ return last += 32; }}"
        for name in names[3])
    for callers, callees in zip([names[2], names[1], names[0], ["main"]], reversed(names)):
        body = "".join(f"{name}(1, 1);" for name in callees)
        source += "".join(f"__attribute__((noipa)) int {name}() {{ {body} return 0; }}"
                          for name in callers)
    record_heap(build_text(source, "-w", "-fno-builtin"))
    profile = report("--depth", "1")
    assert profile["heap"]["allocations"] + lost(profile, "allocations are in no figure") \
        == 32 ** 3 * 33


def test_blocks_that_the_table_refuses_are_reported():
    record_heap(build_text("""
        __attribute__((noipa)) long je_malloc(long size) { return (1L << 60) + size; }
        int main(void) { for (int i = 1; i <= 100; i++) je_malloc(i); }"""))
    assert figures() == {"main": (100, 5050, 0, 0)}
    assert lost(report(), "allocations are counted, but left out") == 100


def test_blocks_outlive_threads_whose_trees_are_reused():
    record_heap(program(), "threads")
    total = sum(range(1501))
    assert figures()["leak_on_thread"] == (1500, total, total, total)


def test_the_allocator_behaves_as_it_does_alone():
    assert record_heap(program(), "addresses").stdout == run(program(), "addresses").stdout
    alone = run(program(), "twice", status=None)
    recorded = record_heap(program(), "twice", status=None)
    assert shell_status(recorded) == shell_status(alone) == 128 + 6
    assert alone.stderr in recorded.stderr


def test_an_allocator_without_a_probe_is_reported():
    record(program(), "known", flags=["--heap", "--exclude", "calloc"])
    assert any(note.startswith("calloc has no probe (excluded)") for note in report()["notes"])


def test_a_program_without_probes_has_no_figures():
    record_heap(build("tests/programs/heap.c", "-D_GNU_SOURCE", "-static"), "known")
    profile = report()
    assert "heap" not in profile
    assert "heap has no probes, which --heap and --locks need." in profile["notes"]


@pytest.mark.parametrize("flags", [["--clock", "ticks"], ["--sampler", "probes"],
                                   ["--time", "*alloc*"], ["--max-nodes", "5"]], ids=" ".join)
def test_other_options_change_no_figure(flags):
    record(program(), "known", flags=["--heap", *flags])
    found = figures()
    assert {name: found.get(name) for name in KNOWN} == KNOWN


def test_every_recording_has_the_peak_resident_size():
    record("sh", "-c", f"{program()} touch; exec true")
    peaks = {row["name"]: row["peak_resident_bytes"] for row in report()["processes"]}
    assert 50e6 < peaks["heap"] < 70e6
    assert 0 < peaks["true"] < 20e6


def test_stop_reset_and_top_on_a_live_program():
    with running(TARE, "run", "-q", "--heap", "--", program(), "serve") as process:
        order(process, "f")
        assert re.search(r"Growing in the heap.*\n(.*\n){1,2}.* 4.00 MB .*fill_cache",
                         tare("top", "--frames", "1").stdout)
        tare("ctl", "tare.data", "reset")
        order(process, "l")
        order(process, "e")
        tare("ctl", "tare.data", "stop")
        order(process, "f")
        process.stdin.close()
        assert process.wait() == 0
    assert figures() == {"leak_aligned": (4, ALIGNED, ALIGNED, ALIGNED)}


def test_blocks_older_than_an_attachment_are_left_out():
    with running(program(), "serve") as process:
        order(process, "f")
        with running(TARE, "attach", "--heap", process.pid) as attached:
            eventually(lambda: Path("tare.data").exists() and order(process, "l") is None
                       and "leak_aligned" in figures())
            order(process, "e")
            os.kill(attached.pid, 2)
            assert attached.wait() == 0
        order(process, "f")
    (name, (count, *sizes)), = figures().items()
    assert (name, sizes) == ("leak_aligned", [count // 4 * ALIGNED] * 3)
