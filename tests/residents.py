"""Programs that stay running while a test looks inside them."""
import ctypes
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import TARE, TIMEOUT, build, eventually, run


def events_are_allowed():
    """Asks perf_event_open for a software clock on our own code."""
    number, software, exclude_kernel = 298, 1, 1 << 5
    attributes = struct.pack("I36xQ16x", software, exclude_kernel)
    event = ctypes.CDLL(None).syscall(number, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if event >= 0:
        os.close(event)
    return event >= 0


needs_events = pytest.mark.skipif(not events_are_allowed(), reason="perf_event_open is forbidden")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be another user")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@contextmanager
def public_folder(*files):
    """Goes to a folder that any user can use, with copies of those files."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for file in files:
            shutil.copy(file, folder)
        os.chdir(folder)
        yield


@contextmanager
def running(*command, **options):
    """Kills the process at the end, if it is still there."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def resident_program(*flags):
    return build("tests/programs/resident.c", "-Wl,-z,now", *flags)


def ask(process, *commands):
    for command in commands:
        print(command, file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n", (process.wait(), process.stderr.read())


@contextmanager
def resident(*threads, under=(), program=None, status=0):
    """programs/resident.c, which must still be well at the end."""
    with running(*under, program or resident_program(), *threads) as process:
        ask(process, "nothing")
        yield process
        ask(process, "nothing")
        process.stdin.close()
        assert process.wait(TIMEOUT) == status


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as vacancy:
        return vacancy.getsockname()[1]


def child_of(process, name):
    return int(eventually(lambda: run("pgrep", "-o", "-P", process.pid, "-x", name,
                                      status=None).stdout))


def children_of(pid):
    return sorted(map(int, run("pgrep", "-P", pid, status=None).stdout.split()))


@contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def attached(pid, *flags, under=()):
    """Yields `tare attach` once the probes are in, and interrupts it at the end."""
    with running(*under, TARE, "attach", *flags, pid) as profiler:
        said = profiler.stderr.readline()
        assert "recording" in said, said
        yield profiler
        if profiler.poll() is None:
            profiler.send_signal(signal.SIGINT)
            profiler.summary = profiler.communicate(timeout=TIMEOUT)[1]
            assert profiler.returncode == 0, profiler.summary


def mappings(pid):
    rows = (line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines())
    return [(*(int(end, 16) for end in row[0].split("-")), row[1], int(row[2], 16), *row[5:6])
            for row in rows]


def changed_code(pid):
    """The names of the files whose code in the process is not what the file holds."""
    changed = set()
    ended = suppress(FileNotFoundError, ProcessLookupError)
    with ended, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, protection, offset, *path in mappings(pid):
            if "x" in protection and path and Path(*path).is_file():
                original = Path(*path).read_bytes()[offset:offset + end - start]
                with suppress(OSError):  # it has been unloaded since
                    if os.pread(memory.fileno(), len(original), start) != original:
                        changed.add(Path(*path).name)
    return changed
