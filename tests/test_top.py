"""tare top, with no terminal and in tmux."""
import re
import time
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from harness import TARE, TIMEOUT, build_text, refusal, run, tare
from profiles import MS, Profile, index
from recorder import Recorder


def second(n):
    """The nth second of a program that spent its first in `warm_up`."""
    profile = Profile("server", wall_ns=n * 1000 * MS)
    profile.call("main")
    profile.call("main warm_up", 1, 5000 * MS)
    profile.call("main handle", n * 250, n * 300 * MS)
    profile.call("main handle hash", n * 9000, n * 100 * MS)
    profile.thread("logger", 101, os_ns=(5000 * MS, 0, 0, n * 1000 * MS, 0, 0))
    profile.add("counters", "messages", 2 * 77)
    profile.add("states", "gc", index(1), n * MS, n)
    return profile


class Tmux:
    """A tmux server of our own, whose one window runs a shell command."""

    def __init__(self, command):
        self("new-session", "-d", "-x100", "-y40", command)

    def __call__(self, *words):
        return run("tmux", "-u", "-f/dev/null", "-S", "tmux.socket", *words).stdout

    def expect(self, pattern, keys=()):
        for key in keys:
            self("send-keys", key)
        deadline = time.monotonic() + TIMEOUT / 4
        while not re.search(pattern, shown := self("capture-pane", "-p")):
            assert time.monotonic() < deadline, (pattern, shown)
            time.sleep(0.02)
        return shown


@pytest.fixture
def recorder():
    with Recorder(second) as server:
        yield server


@pytest.fixture
def tmux(recorder):
    window = Tmux(f"trap : INT; stty -g >before; {TARE} top -d 0.1; stty -g >after; "
                  "echo left top; exec cat")
    window.expect(r"75\.0%.* handle")
    yield window
    window("kill-server")


def test_plain_frames_show_the_last_interval(recorder):
    first, later = tare("top", "--interval=0.05", "--frames=2").stdout.split("server, 2.00 s")
    assert re.search(r"92\.6%.* warm_up", first)
    assert "last 1.00 s: 40% CPU, 9,250 calls/s" in later
    assert re.search(r"75\.0%\D+100\.0% +250 +500 +1\.20 ms +handle", later)
    assert re.search(r"logger 101 +1\.00 s +0 ns", later)
    assert re.search(r"77 +messages|messages +77", later)
    assert "\x1b" not in first + later


def test_it_follows_a_real_program_to_its_end():
    program = build_text("""
        #include <unistd.h>
        __attribute__((noipa)) int handle(void) { return 7; }
        int main(void) { for (char c; read(0, &c, 1) > 0; write(1, &c, 1)) handle(); }""")
    with Popen([TARE, "run", "-q", program], stdin=PIPE, stdout=PIPE, bufsize=0) as recording:
        recording.stdin.write(b"x")
        assert recording.stdout.read(1) == b"x"
        assert " handle" in tare("top", "--frames=1", recording.pid).stdout
        with Popen([TARE, "top", "-d", "0.05"], stdout=PIPE, text=True) as top:
            top.stdout.readline()
            recording.communicate(b"x" * 6, TIMEOUT)
            assert re.search(r"(?s)ended: .* 7 [^\n]* handle", top.communicate(timeout=TIMEOUT)[0])


def test_a_finished_recording_is_one_frame():
    assert tare("top", second(1).save()).stdout.count("ended: server") == 1
    assert "absent" in refusal("top", "absent")


def test_keys_sort_filter_and_open(tmux):
    tmux.expect(r"(?s)by calls.* hash .* handle ", keys="ss")
    tmux.expect(r"(?s)Callers of handle.* 250 .* main\n.*Callees of handle.* 9,000 .* hash",
                keys=["Down", "Enter"])
    assert " hash" not in tmux.expect(r"(?s)filter: HAN\n.*q quit",
                                      keys=["Left", "/", "HAN", "Enter"])
    tmux.expect(r"HAN\n\nThreads, as the kernel", keys=["Tab"])
    tmux.expect(r"(?s)HAN\n\nThread states.*messages", keys=["Tab"])


def test_pause_and_reset(tmux, recorder):
    paused = tmux.expect("paused: server", keys="p")
    time.sleep(0.3)
    assert tmux("capture-pane", "-p") == paused
    tmux.expect(r"^server", keys="r")
    assert "reset" in recorder.requests


def test_it_survives_a_resize_and_the_end(tmux):
    tmux("resize-window", "-x5", "-y2")
    tmux("resize-window", "-x60", "-y12")
    tmux.expect(r"(?s)^(?!.*module).* handle.*q quit")
    second(3).save("finished.data")
    Path("finished.data").replace("tare.data")
    tmux.expect(r"(?s)ended: server.* warm_up")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_it_restores_the_terminal(tmux, key):
    assert "handle" not in tmux.expect("left top", keys=[key])
    assert Path("after").read_text() == Path("before").read_text()
