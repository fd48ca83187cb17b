"""The profile file: damage, other versions, live recordings and where it is written."""
import os
import random
import resource
import signal
import stat
from pathlib import Path

import pytest
from harness import ROOT, calls, refusal, report, tare
from profiles import MS, Profile, index, listing, number, sealed, section, shop
from recorder import Recorder


@pytest.mark.parametrize("path, cause", [
    ("absent", "No such file"), (".", "Is a directory"), ("/dev/null", "empty"),
    ("/dev/zero", "not a tare profile"), ("/bin/sh", "not a tare profile")])
def test_what_is_not_a_profile_is_named(path, cause):
    message = refusal("report", path)
    assert path in message and cause in message


def test_any_cut_or_changed_byte_is_refused():
    whole, dice = sealed(shop().body()), random.Random(1)
    for at in [*range(32), *dice.sample(range(len(whole)), 40), len(whole) - 1]:
        flipped = bytes([whole[at] ^ 1 << dice.randrange(8)])
        for damaged in whole[:at], whole[:at] + flipped + whole[at + 1:]:
            Path("broken.data").write_bytes(damaged)
            assert "broken.data" in refusal("report", "broken.data")


def test_the_first_format_stays_readable():
    """A real recording, which must never be made anew."""
    stored = report(ROOT / "tests/data/version-1.data")
    rows = {row["symbol"]: row for row in stored["functions"]}
    assert [rows["price"][key] for key in ("calls", "self_ns", "self_cpu_ns")] == \
        [300, 33882640, 14166752]
    assert (rows["sell"]["latency"]["p50"], stored["slowest"][0]["ns"]) == (32639, 7561218)
    assert stored["waits"][0] == {"state": "lock", "ns": 24266326, "path": ["main", "pthread_join"]}
    assert (stored["counters"], stored["gauges"]["queue"]["max"]) == ({"orders": 300}, 300)
    assert stored["histograms"]["bytes"]["sum"] == 45150
    assert [scope["path"] for scope in stored["scopes"]] == [["day"], ["day", "sell"], ["gc"]]
    flusher, = (thread for thread in stored["threads"] if thread["type"] == "flusher")
    assert (flusher["os_ns"]["sleep"], flusher["states"]["sleep"]["ns"]) == (21005307, 22279634)


def test_a_newer_format_is_refused_by_name():
    Path("tare.data").write_bytes(sealed(shop().body(), version=7))
    assert "format version 7" in refusal("report")


def test_unknown_sections_and_fields_are_skipped():
    profile = shop()
    expected = report(profile.save())
    for rows in profile.sections.values():
        rows[:] = [row + bytes(20) + b"\xff\xff\xff" for row in rows]
    Path("tare.data").write_bytes(sealed(section("future", b"\xff" * 300) + profile.body()))
    assert report() == expected


def test_absent_fields_read_as_nothing():
    profile = Profile()
    profile.add("nodes", index(0), index(profile.function("short")), None, 0, 5)
    assert calls(profile.save()) == {"short": 5}


@pytest.mark.parametrize("name, fields", [
    ("nodes", [index(99), index(0)]), ("nodes", [index(0), index(99)]), ("nodes", [index(0), None]),
    ("functions", ["f", None, None, 0, index(9)]), ("functions", [999]),
    ("threads", ["t", 0, index(0), 0, index(1)]), ("waits", [index(0), index(6)]),
    ("latencies", [index(0), 1, 1, 1, 1, listing([number(10**6)])]),
    ("latencies", [index(0), 1, 1, 1, 1, number(2**40)]), ("slowest", [index(99)])])
def test_a_bad_index_behind_a_good_checksum_is_refused(name, fields):
    profile = shop()
    profile.add(name, *fields)
    assert f"in section '{name}'" in refusal("report", profile.save())


def test_a_zero_frequency_is_refused():
    assert "frequency is zero" in refusal("report", shop(frequency=0).save())


def test_a_profile_can_come_through_a_pipe():
    shown = tare("report", "/dev/stdin", input=sealed(shop().body()), text=False).stdout
    assert b"libstore.so.1" in shown


def test_a_live_file_leads_to_its_recorder():
    with Recorder(lambda n: shop(parse_calls=n)):
        assert [calls()["parse"], calls()["parse"]] == [1, 2]
        assert "still going on" in tare("report").stdout
    assert "cut short" in report()["notes"][0]
    assert not report()["complete"]


def test_a_pid_names_a_recording():
    with Recorder(lambda n: shop(), pid=os.getpid()):
        assert calls(os.getpid())["parse"] == 1000
    assert "no recording" in refusal("report", os.getpid())


def test_a_later_recording_on_the_same_socket_is_not_mistaken_for_it():
    with Recorder(lambda n: shop(started=MS)):
        assert calls() == {}


def test_output_is_private_and_follows_links():
    os.symlink("target.data", "link.data")
    tare("merge", "-o", "link.data", shop().save())
    assert Path("link.data").is_symlink()
    assert stat.S_IMODE(os.stat("target.data").st_mode) == 0o600


def test_a_pipe_is_written_in_place():
    assert tare("merge", "-o", "/dev/stdout", shop().save(), text=False).stdout[1:5] == b"tare"


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("sum.data").write_text("earlier")
    message = refusal("merge", "-o", "sum.data", shop().save(), preexec_fn=limit_files)
    assert "sum.data: File too large" in message
    assert Path("sum.data").read_text() == "earlier"
    assert sorted(os.listdir()) == ["sum.data", "tare.data"]


def test_bytes_after_the_end_are_refused_unread():
    os.truncate(shop().save(), 1 << 40)
    assert "goes on after its stated end" in refusal("report")
