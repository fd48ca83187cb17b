"""The table of what the kernel saw each thread doing."""
from harness import tare
from profiles import MS, Profile


def rows(*options):
    profile = Profile()
    profile.thread("worker", 101, os_ns=[300 * MS, 100 * MS, 0, 0, 0, 0])
    profile.thread("worker", 102, os_ns=[100 * MS, 0, 300 * MS, 0, 0, 0])
    profile.thread("brief", 0, summed=50, os_ns=[0, 0, 0, 150 * MS, 50 * MS, 0])
    text = tare("report", "--meters", *options, profile.save()).stdout
    return [" ".join(line.split()) for line in text.splitlines()]


def test_shares_of_each_thread_and_type():
    assert {"thread real run running runnable lock io sleep other",
            "worker 101 400 ms 300 ms 75.0% 25.0% 0.0% 0.0% 0.0% 0.0%",
            "worker ×2 800 ms 400 ms 50.0% 12.5% 37.5% 0.0% 0.0% 0.0%",
            "brief ×50 200 ms 0 ns 0.0% 0.0% 0.0% 75.0% 25.0% 0.0%"} <= set(rows())


def test_shares_of_the_system():
    assert "worker 101 400 ms 300 ms 30.0% 10.0% 0.0% 0.0% 0.0% 0.0%" in rows("--system-shares")


def test_a_limit_keeps_the_threads_that_ran_longest():
    assert [row.split()[:2] for row in rows("--limit=1") if row.count("%") == 6] == \
        [["worker", "101"], ["worker", "×2"]]
