"""A program that has run once is started again without a question to the recorder."""
from harness import build_text, calls, eventually, record, report

COUNTED = """
    __attribute__((noinline)) void step(void) { __asm__ volatile(""); }
    int main(void) { step(); }
"""


def test_every_run_is_counted():
    record("sh", "-c", "for i in $(seq 40); do $0 & $0; done; wait", build_text(COUNTED))
    assert calls()["step"] == 80
    assert sum(process["name"] == "program" for process in report()["processes"]) == 80


def test_the_recording_waits_for_one_whose_parent_has_gone():
    parent = build_text("""
        #include <spawn.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) {
            pid_t pid;
            posix_spawn(&pid, words[1], 0, 0, words + 1, 0);
            waitpid(pid, 0, 0);
            posix_spawn(&pid, words[1], 0, 0, words + 1, 0);
            _exit(0);
        }""", name="parent.c")
    record(parent, build_text(COUNTED))
    eventually(lambda: report()["complete"])
    assert calls()["step"] == 2


def test_one_that_is_rewritten_is_judged_again():
    static = build_text(COUNTED, "-static", name="static.c")
    record("sh", "-c", "cp $0 tool; ./tool; cat $1 > tool; ./tool", build_text(COUNTED), static)
    assert any("tool was sampled without probes" in note for note in report()["notes"])


def test_so_is_one_that_starts_under_a_limit_on_memory():
    record("sh", "-c", "$0; (ulimit -v 500000; $0)", build_text(COUNTED))
    assert any("ulimit -v" in note for note in report()["notes"])
