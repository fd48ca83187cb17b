"""A program is recorded under limits on files, address space, locked memory and descriptors."""
import os
from pathlib import Path

import pytest
from harness import BUILD, TARE, build_text, calls, record, report, run
from residents import as_root

# Its threads are all alive at once.
THREADS = r"""
#include <pthread.h>
#include <stdlib.h>
#include <tare.h>
static pthread_barrier_t barrier;
__attribute__((noipa)) void step(void) {}
static void *work(void *unused) {
    step();
    pthread_barrier_wait(&barrier);
    return unused;
}
int main(int count, char **words) {
    int wanted = atoi(words[1]);
    pthread_t threads[100];
    pthread_barrier_init(&barrier, 0, wanted + 1);
    for (int i = 0; i < wanted; i++)
        pthread_create(&threads[i], 0, work, 0);
    work(0);
    for (int i = 0; i < wanted; i++)
        pthread_join(threads[i], 0);
    TARE_COUNT("threads", wanted);
    return !malloc(count > 2 ? atol(words[2]) : 1);
}
"""
GIGABYTE = 1 << 20  # in the shell's kilobytes


def program():
    return build_text(THREADS, BUILD / "libtare.a")


def test_under_a_limit_on_files_all_is_recorded():
    run("sh", "-c", 'ulimit -f 2000; exec "$@"', "sh",
        TARE, "run", "-q", "sh", "-c", "$0 70; $0 9", program())
    assert calls()["step"] == 81
    assert report()["counters"] == {"threads": 79}


def record_within(gigabytes, *arguments):
    run(TARE, "run", "-q", "sh", "-c", f'ulimit -v {gigabytes * GIGABYTE}; exec "$@"', "sh",
        program(), *arguments)
    return " ".join(report()["notes"])


@pytest.mark.parametrize("gigabytes, threads", [(32, 0), (64, 2), (512, 30)])
def test_each_thread_needs_15_gigabytes_of_the_limit_on_address_space(gigabytes, threads):
    assert "ulimit" not in record_within(gigabytes, threads)
    assert calls()["step"] == threads + 1


def test_forked_children_fit_in_the_least_limit():
    run(TARE, "run", "-q", "sh", "-c", f'ulimit -v {32 * GIGABYTE}; exec "$@"', "sh",
        "sh", "-c", "($0 0; true); ($0 0; true)", program())
    assert not any("ulimit" in note for note in report()["notes"])
    assert calls()["step"] == 2


def test_threads_past_the_limit_run_unrecorded_and_that_is_said():
    assert "has threads that were not recorded" in record_within(32, 8)
    assert calls()["step"] == 1


@as_root
@pytest.mark.parametrize("megabytes, outcome", [(1, "locked"), (16, "refused")])
def test_only_the_programs_own_memory_counts_against_its_limit_on_locking(megabytes, outcome):
    program = build_text(r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/mman.h>
        #include <sys/resource.h>
        #include <unistd.h>
        int main(int count, char **words) {
            size_t size = atol(words[1]) << 20;
            char *block = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20}) || setuid(65534))
                return 1;
            if (mlockall(MCL_CURRENT))
                puts("refused");
            else // locked pages cannot be dropped
                puts(madvise(block, size, MADV_DONTNEED) ? "locked" : "not locked");
        }""")
    assert run(program, megabytes).stdout == record(program, megabytes).stdout == outcome + "\n"


def record_with_descriptors(option, limit):
    return run("sh", "-c", f'ulimit {option} {limit}; exec "$@"', "sh",
               TARE, "run", "-q", program(), 0, status=None,
               env=os.environ | {"XDG_CACHE_HOME": os.path.abspath("cache")})


def test_a_lack_of_descriptors_is_named_and_never_cached():
    said = ""
    for limit in range(9, 19):
        result = record_with_descriptors("-n", limit)
        said += result.stderr if result.returncode else " ".join(report()["notes"])
    assert "has no probes: tare ran out of file descriptors; raise ulimit -n" in said
    assert not [cause for cause in ("ELF", "need room", "cannot be read") if cause in said]
    assert not list(Path("cache").glob("tare/*"))


def test_a_low_soft_limit_on_descriptors_costs_nothing():
    assert record_with_descriptors("-Sn", 12).returncode == 0
    assert calls()["step"] == 1 and "ulimit" not in " ".join(report()["notes"])


def test_the_proc_of_another_pid_namespace_is_refused_with_the_remedy():
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if run(*unshare, "--mount-proc", "true", status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    said = run(*unshare, TARE, "run", program(), 0, status=125).stderr
    assert "another pid namespace" in said and "--mount-proc" in said
    run(*unshare, "--mount-proc", TARE, "run", "-q", program(), 0)
    assert calls()["step"] == 1
