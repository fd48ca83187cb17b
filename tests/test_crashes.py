"""When a program dies by a signal, the summary says where, and the program could notice nothing."""
import os
import resource
import signal
from pathlib import Path

import pytest
from harness import BUILD, TARE, build, record, report, run, tare
from residents import NOBODY, public_folder

SOURCE = "tests/programs/crashing.c"
ADVICE = "run it again with --no-probes, or with --exclude"


def log_is_readable():
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY))
    except OSError:
        return False
    return (os.stat("/proc/self/ns/pid").st_ino == 0xEFFFFFFC and
            Path("/proc/sys/debug/exception-trace").read_text() == "1\n")


# The kernel logs at most ten faults of a kind in five seconds, so these tests cause few.
needs_log = pytest.mark.skipif(not log_is_readable(), reason="needs the kernel's log")


@pytest.fixture
def crashing():
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    return build(SOURCE, "-g")


def crash_note():
    [note] = [note for note in report()["notes"] if "was killed by" in note]
    return note


@needs_log
@pytest.mark.parametrize("how, name, line", [("divide", "SIGFPE", 16), ("thread", "SIGSEGV", 17)])
def test_a_fault_is_given_its_line(crashing, how, name, line):
    result = tare("run", crashing, how, status=-signal.Signals[name])
    assert crash_note().startswith(f"crashing was killed by {name} in fall (crashing.c:{line}), ")
    assert ADVICE in " ".join(result.stderr.split())


@needs_log
def test_a_fault_in_a_stub_is_told_apart_even_in_a_child(crashing):
    record("sh", "-c", f"{crashing} stub; exit 1", status=1)
    assert "in load (crashing.c:23), inside one of tare's stubs" in crash_note()


def without_the_log(crashing, how, *flags, core=0):
    """The note on a crash, for a user who may not read the log."""
    user = NOBODY if os.geteuid() == 0 else []
    if run(*user, "dmesg", status=None).returncode == 0:
        pytest.skip("anybody may read the kernel's log here")
    with public_folder(TARE, BUILD / "libtare-runtime.so", crashing):
        run("prlimit", f"--core={core}:", *user, "env", "ASAN_OPTIONS=disable_coredump=0",
            "./tare", "run", *flags, "./crashing", how, status=-signal.SIGSEGV)
        return crash_note()


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY or
                    not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"),
                    reason="needs core dumps in the current folder")
@pytest.mark.parametrize("how, flags, place", [
    ("stub", [], "in load (crashing.c:23), inside one of tare's stubs"),
    ("stub", ["--no-probes"], "in load (crashing.c:23), outside tare's stubs")])
def test_a_core_dump_serves_for_the_log(crashing, how, flags, place):
    assert place in without_the_log(crashing, how, *flags, core=1 << 20)


def test_with_neither_the_note_says_how_to_find_the_place(crashing):
    note = without_the_log(crashing, "sent")
    assert "is not known" in note and ADVICE in note
    assert "ulimit -c unlimited" in note or "A service takes" in note


def test_an_abort_is_given_its_callers(crashing):
    record(crashing, "abort", status=-signal.SIGABRT)
    assert "SIGABRT in abort, called from fall, from main, outside tare's stubs" in crash_note()


def test_a_place_that_is_not_known_is_not_guessed(crashing):
    record(crashing, "sent", status=-signal.SIGSEGV)
    assert "SIGSEGV. Where, and whether in one of tare's stubs, is not known" in crash_note()
    assert ADVICE in crash_note()


def test_a_program_that_dies_before_its_first_sample_has_its_note(crashing):
    record(build(SOURCE, "-static"), "sent", status=-signal.SIGSEGV)
    assert "tare had changed none of its code" in crash_note()


def test_a_request_to_end_is_no_crash(crashing):
    result = tare("run", crashing, "term", status=-signal.SIGTERM)
    assert "crashing was ended by signal 15 (Terminated)" in result.stderr
    assert "--exclude" not in result.stderr


def test_the_program_has_no_handler_that_it_did_not_set():
    command = ["grep", "^Sig[BIC]", "/proc/self/status"]
    assert run(TARE, "run", *command).stdout == run(*command).stdout
