"""--locks names each lock, its waiters, and the holders that made them wait."""
import os
import re
import time
from pathlib import Path

import pytest
from harness import TARE, build, build_text, eventually, record, report, tare
from residents import running
from test_heap import lost, order

HELD_NS = 19_000_000  # each holder keeps its lock for longer


def program():
    return build("tests/programs/locks.c", "-D_GNU_SOURCE")


def locks(*arguments):
    return {lock["name"]: lock for lock in report(*arguments)["locks"]}


def record_locks(*command):
    return record(*command, flags=["--locks"])


def blamed(lock, role):
    """The functions with a real share of the waiting."""
    return {row["path"][-1] for row in lock[role] if row["ns"] >= HELD_NS}


def counts(lock):
    return lock["kind"], lock["count"], lock["acquisitions"], lock["contended"]


def caused(lock):
    return sum(row["ns"] for row in lock["holders"])


def test_waiters_and_holders_of_each_kind():
    waited = int(record_locks(program(), "known").stdout)
    found = locks()
    for name, expected, waiters, holders in [
            ("cache_lock", ("mutex", 1, 6, 3), {"handle"}, {"evict"}),
            ("table_lock", ("rwlock", 1, 5, 2), {"update", "glance"}, {"scan", "rebuild"}),
            ("slots", ("semaphore", 1, 1, 1), {"consume"}, {"produce"})]:
        lock = found[name]
        assert (counts(lock), blamed(lock, "waiters"), blamed(lock, "holders")) == (
            expected, waiters, holders)
        assert caused(lock) == pytest.approx(lock["wait_ns"], rel=1e-3)
    assert 3 * HELD_NS <= found["cache_lock"]["wait_ns"] <= waited * 1.01
    # It is the mutex of a condition variable too.
    assert (counts(found["log_lock"]), found["log_lock"]["wait_ns"]) == (("mutex", 1, 5, 0), 0)
    assert counts(found["recursive_lock"]) == ("mutex", 1, 2, 0)


def test_names_and_groups():
    record_locks(program(), "known")
    found = locks()
    assert counts(found["stripes"]) == ("mutex", 100, 100, 0)
    assert counts(found["queue+0x0"]) == counts(found["queue+0x28"]) == ("mutex", 1, 1, 0)
    assert [counts(lock) for name, lock in found.items()
            if name.endswith("use_buckets › take")] == [("mutex", 5000, 5000, 0)]


def test_the_report_merging_and_the_metric():
    record_locks(program(), "known")
    text = tare("report").stdout
    assert re.search(r"for cache_lock\n.*\n *held by .*› evict\n(.*\n)? *waiters .*handle\n", text)
    tare("merge", "-o", "sum.data", "tare.data", "tare.data")
    one, two = locks(), locks("sum.data")
    assert ({name: (lock["acquisitions"], lock["wait_ns"]) for name, lock in two.items()} ==
            {name: (2 * lock["acquisitions"], 2 * lock["wait_ns"]) for name, lock in one.items()})
    folded = tare("export", "--format=folded", "--metric=contended").stdout
    assert re.search(r";handle 3$", folded, re.M), folded


def test_counts_are_exact_in_a_race():
    record_locks(program(), "race")
    lock = locks()["cache_lock"]
    assert lock["acquisitions"] == 400_000
    assert caused(lock) <= lock["wait_ns"] + 10  # each row is rounded


def test_a_full_table_is_reported_and_counts_stay_exact():
    record_locks(program(), "many")
    profile = report()
    assert sum(lock["acquisitions"] for lock in profile["locks"]
               if lock["name"].endswith("take")) == 1_100_000
    assert 50_000 < lost(profile, "calls on locks are counted under their own paths") < 52_000


def test_calls_past_the_last_name_are_reported():
    record_locks(program(), "names")
    profile = report()
    kept = sum(lock["acquisitions"] for lock in profile["locks"] if "cells" in lock["name"])
    locks_and_unlocks = lost(profile, "calls on locks are in no figure")
    assert 0 <= kept + locks_and_unlocks // 2 - 600_000 < 10  # libc takes a few at exit


def test_a_mutex_that_looked_free_to_its_regular():
    waited = int(record_locks(program(), "overtaken").stdout)
    lock = report()["locks"][0]
    assert counts(lock) == ("mutex", 1, 102, 1)
    assert HELD_NS <= lock["wait_ns"] <= waited * 1.01
    assert (blamed(lock, "waiters"), blamed(lock, "holders")) == ({"take"}, {"overtake"})


def test_a_wait_that_never_ends_has_its_holder():
    record_locks(program(), "stuck")
    lock = locks()["cache_lock"]
    assert (blamed(lock, "waiters"), blamed(lock, "holders")) == ({"handle"}, {"never_release"})


# One thread waits for a mutex from the first line of input to the second.
ON_ORDERS = """#include <pthread.h>
    #include <stdio.h>
    #include <unistd.h>
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    __attribute__((noipa)) void *wants(void *unused) { pthread_mutex_lock(&lock); return 0; }
    __attribute__((noipa)) int keeps(void) { return pthread_mutex_lock(&lock) == 0; }
    int main(void) {
        pthread_t thread;
        setlinebuf(stdout);
        getchar(), getchar(), keeps();
        pthread_create(&thread, 0, wants, 0);
        while (*(volatile int *)&lock != 2)
            usleep(1000);
        puts("done"), getchar(), getchar();
        pthread_mutex_unlock(&lock);
        pthread_join(thread, 0);
        puts("done");
    }"""


def recorded_for(process, ns):
    goal = report(process.pid)["wall_ns"] + ns
    eventually(lambda: report(process.pid)["wall_ns"] >= goal)


@pytest.mark.parametrize("requests", [["reset"], ["stop"], ["stop", "start"]], ids=" ".join)
def test_only_the_recorded_part_of_a_wait_counts(requests):
    with running(TARE, "run", "-q", "--locks", build_text(ON_ORDERS)) as process:
        order(process, "w")
        recorded_for(process, 10 * HELD_NS)
        for request in requests:
            tare("ctl", process.pid, request)
            time.sleep(0.2)  # the least that is left out or recorded; no figure rests on the most
        during = locks(process.pid)["lock"]
        order(process, "p")
        process.wait()
    for lock in during, locks()["lock"]:
        assert 9 * HELD_NS <= lock["wait_ns"] <= report()["wall_ns"] * 1.01
        assert caused(lock) == pytest.approx(lock["wait_ns"], rel=0.05)
        assert (blamed(lock, "waiters"), blamed(lock, "holders")) == ({"wants"}, {"keeps"})


def test_a_wait_from_before_an_attachment_is_noted():
    with running(build_text(ON_ORDERS)) as process:
        order(process, "w")
        tare("attach", "--locks", "--duration", "0.2", process.pid)
        order(process, "p")
    assert any("began before tare was attached" in note for note in report()["notes"])


def test_under_attach_no_figure_covers_more_than_the_counts():
    busy = build_text("""#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        void *volatile block;
        __attribute__((noipa)) int work(void) {
            pthread_mutex_lock(&lock), free(block = malloc(9));
            return pthread_mutex_unlock(&lock) == 0;
        }
        int main(void) { for (fputs("\\n", stderr); work();) continue; }""")
    with running(busy) as process:
        process.stderr.readline()
        tare("attach", "--locks", "--heap", "--time", "work", "--duration", "0.2", process.pid)
    work, = [function for function in report()["functions"] if function["name"] == "work"]
    for figure in (locks()["lock"]["acquisitions"], work["heap"]["allocations"],
                   work["latency"]["count"]):
        assert 0 < figure <= work["calls"] + 1


def test_a_cancelled_wait_ends():
    record_locks(program(), "cancelled")
    lock = locks()["slots"]
    assert (lock["acquisitions"], blamed(lock, "waiters")) == (0, {"consume"})
    assert caused(lock) <= lock["wait_ns"]


def test_std_mutex():
    record_locks(build_text("""
        #include <mutex>
        #include <shared_mutex>
        namespace shop { std::mutex till; std::shared_mutex prices; }
        int main() {
            for (int i = 0; i < 7; i++) {
                std::lock_guard one(shop::till);
                std::shared_lock other(shop::prices);
            }
        }""", "-std=c++17", name="program.cpp"))
    found = locks()
    assert counts(found["shop::till"]) == ("mutex", 1, 7, 0)
    assert counts(found["shop::prices"]) == ("rwlock", 1, 7, 0)


def test_a_rust_mutex_is_a_lock_and_a_condvar_is_not():
    record_locks(build("tests/programs/locks_rust.rs"))
    (name, lock), = [(name, lock) for name, lock in locks().items() if lock["wait_ns"] >= HELD_NS]
    assert (name, lock["kind"], lock["contended"]) == ("locks_rust::CACHE", "futex", 1)
    assert "handle" in lock["waiters"][0]["path"] and "evict" in lock["holders"][0]["path"]


@pytest.mark.parametrize("level, semaphores", [("-O0", {"gate", "pool", "timed"}),
                                               ("-O2", {"gate", "pool"})])
def test_of_the_waits_of_cxx_only_semaphores_are_listed(level, semaphores):
    record_locks(build("tests/programs/cxx_waits.cpp", "-std=c++20", level))
    waited = {name: lock for name, lock in locks().items()
              if lock["wait_ns"] and lock.get("uncounted")}
    assert set(waited) == {"gate", "pool", "timed"}
    for name in semaphores:
        assert waited[name]["kind"] == "semaphore"
        assert "main" in waited[name]["holders"][0]["path"]
    assert re.search(r"\nSemaphores\n(.+\n)*.* \? +semaphore +gate\n", tare("report").stdout)


def test_a_lock_made_by_hand_on_a_futex():
    record_locks(build_text("""
        #include <linux/futex.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int word = 2;
        int main(void) {
            struct timespec patience = {0, 20000000};
            return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 2, &patience) != -1 ||
                   syscall(SYS_getpid) != getpid();
        }"""))
    assert blamed(locks()["word"], "waiters") == {"main"}


def test_a_thread_may_wait_through_a_detachment():
    with running(program(), "serve") as process:
        order(process, "-")
        with running(TARE, "attach", "--locks", process.pid) as attached:
            eventually(lambda: Path("tare.data").exists() and order(process, "w") is None
                       and order(process, "p") is None and "slots" in locks())
            order(process, "w")
            os.kill(attached.pid, 2)
            assert attached.wait() == 0
        order(process, "p")
    assert blamed(locks()["slots"], "waiters") == {"consume"}
