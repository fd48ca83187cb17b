"""What gets a probe, and what is said of the rest."""
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, build, build_text, calls, folded, record, report, run, tare

THREADED = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
static void *worker(void *total) {
    for (int i = 0; i < 500; i++) {
        char *text;
        asprintf(&text, "%d", i);
        *(long *)total += strtol(text, NULL, 10);
        free(text);
    }
    return NULL;
}
int main(void) {
    pthread_t threads[4];
    long totals[4] = {0};
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, &totals[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    printf("%ld\\n", totals[0] + totals[1] + totals[2] + totals[3]);
}"""


def test_the_inside_of_libc_on_a_threaded_program():
    assert record(build_text(THREADED, "-w"), flags=["--module", "libc*"]).stdout == "499000\n"
    from_worker = {path[-1]: count for path, count in folded().items()
                   if path[-2:-1] == ("worker",)}
    assert sorted(from_worker.values()) == [2000] * 3
    assert any("worker" in path[:-3] for path in folded())


@pytest.mark.parametrize("pattern", ["libsqlite3.so.0", "libsqlite3.so.0.*"], ids=["link", "file"])
def test_a_module_is_matched_by_either_name(pattern):
    result = tare("run", "--module", pattern, "sqlite3", ":memory:", "select 1")
    assert "match" not in result.stderr
    assert calls()["sqlite3_step"] > 0


def test_a_pattern_that_matches_no_module_is_named(obedient):
    assert re.search(r"libnowhere\*", tare("run", "--module", "libnowhere*", obedient).stderr)


def test_excluded_functions_are_left_alone(obedient):
    record(obedient, "work", flags=["--exclude", "wor?"])
    assert calls().get("work", 0) == 0
    assert {path[-2:]: count for path, count in folded().items()}["main", "step"] == 1000


def test_a_function_that_cannot_be_probed_is_listed_with_its_reason():
    program = build_text(r"""
        __asm__(".text; .type garbled, @function; garbled: jmp 1f + 1; 1: .byte 0xe8, 0xc3, 6, 6;"
                ".size garbled, . - garbled; .fill 16, 1, 6");
        void garbled(void);
        int main(void) { garbled(); return 0; }""")
    record(program)
    coverage = report()["coverage"]
    assert coverage["probed"] < coverage["functions"]
    assert {entry["symbol"]: entry["reason"] for entry in coverage["skipped"]}["garbled"]


def test_a_stripped_function_is_named_by_its_address(obedient):
    address = int(re.search(r"(\w+) T step", run("nm", obedient).stdout)[1], 16)
    run("strip", "-o", "bare", obedient)
    record("./bare", "work")
    by_name = {function["name"]: function["calls"] for function in report()["functions"]}
    assert by_name[f"bare+{address:#x}"] == 1000


def test_past_the_node_limit_calls_are_still_counted():
    record(build("tests/cases/dispatch_many_callees.c"))
    whole = calls()
    record(build("tests/cases/dispatch_many_callees.c"), flags=["--max-nodes", "200"])
    assert calls() == whole
    assert sum(n for path, n in folded().items() if path[-2:] == ("op_2999", "record")) == 91
    assert "--max-nodes" in tare("report").stdout


def static():
    return [build("tests/programs/obedient.c", "-static"), "work"]


def static_pie():
    return [build("tests/programs/obedient.c", "-static-pie"), "work"]


def musl():
    return [build("tests/cases/linked_statically.c", compiler="musl-gcc")]


def i386():
    return ["/lib32/libc.so.6"]


def go():
    Path("hello.go").write_text('package main\nfunc main() { println("hello") }\n')
    run("env", f"GOCACHE={PROGRAMS}/go", "go", "build", "-buildmode=pie", "hello.go")
    return ["./hello"]


@pytest.mark.parametrize("kind, word", [
    (static, "static"), (static_pie, "static"), (musl, "musl"), (i386, "32-bit"), (go, "Go")])
@pytest.mark.parametrize("parent", [[], ["env"]], ids=["first", "after-exec"])
def test_a_program_that_cannot_be_recorded_runs_unchanged(kind, word, parent):
    command = [*parent, *kind()]
    alone, profiled = run(*command), tare("run", *command)
    assert profiled.stdout == alone.stdout
    assert profiled.stderr.startswith(alone.stderr) or profiled.stderr.endswith(alone.stderr)
    assert word in profiled.stderr and "ld.so" not in profiled.stderr
    later = tare("report", status=None)
    assert word in later.stdout or later.returncode == 2


def test_a_set_user_id_program_runs_unchanged():
    Path("id").write_bytes(Path("/usr/bin/id").read_bytes())
    if run("chown", "nobody", "id", status=None).returncode:
        pytest.skip("only root can give a file away")
    Path("id").chmod(0o4755)
    profiled = tare("run", "./id")
    assert profiled.stdout == run("./id").stdout
    assert "set-user-id" in profiled.stderr.lower()


def assert_uncounted(result, cause):
    assert result.stdout == "1000 steps\n"
    assert not calls().get("step")
    assert any("obedient" in note and cause in note for note in report()["notes"])


def record_within(kilobytes, program):
    return record("sh", "-c", f"ulimit -v {kilobytes}; $0 work", program)


@pytest.mark.parametrize("kilobytes", [8000, 50000, 1000000])
def test_a_tight_limit_on_address_space_is_explained(obedient, kilobytes):
    assert_uncounted(record_within(kilobytes, obedient), "ulimit -v")


def test_a_generous_limit_on_address_space_leaves_the_counts(obedient):
    assert record_within(1 << 36, obedient).stdout == "1000 steps\n"
    assert calls()["step"] == 1000


def test_where_code_may_not_be_changed_that_is_explained(obedient):
    assert_uncounted(record(build("tests/programs/forbid_new_code.c"), obedient, "work"),
                     "may not change its code")
