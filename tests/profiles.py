"""Writes profiles with known figures, from docs/format.md alone and with none of tare's code."""
import struct
import zlib
from pathlib import Path

MAGIC = b"\x89tare\r\n\x1a"
MS = 10**6
CLOCKS = ["sample", "ticks", "cpu", "user"]
STATES = ["running", "runnable", "lock", "io", "sleep", "other"]
REENTRY, TAIL, CUT, TRUNCATED, SAMPLED_ONLY, CALLERS_UNKNOWN = 1, 2, 4, 8, 16, 32
EVENTS, PTRACE, PROBES = 1, 2, 4
INLINED, FRAMELESS, UNCOUNTED = 1, 2, 4


def number(value):
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(encoded + bytes([value]))


def record(body):
    return number(len(body)) + body


def listing(bodies):
    return number(len(bodies)) + b"".join(map(record, bodies))


def section(name, body):
    return record(name.encode()) + record(body)


def sealed(body, version=1):
    unsealed = MAGIC + struct.pack("<IQ", version, len(body) + 24) + body
    return unsealed + struct.pack("<I", zlib.crc32(unsealed))


def index(row):
    return 0 if row is None else row + 1


def histogram(values):
    counts = {}
    for value in values:
        shift = max(value.bit_length() - 7, 0)
        bucket = (shift << 6) + (value >> shift)
        counts[bucket] = counts.get(bucket, 0) + 1
    buckets = [number(index(bucket)) + number(counts[bucket]) for bucket in sorted(counts)]
    return len(values), sum(values), min(values), max(values), listing(buckets)


class Profile:
    """One tick is a nanosecond, and there is a sample for each millisecond on a CPU."""

    def __init__(self, command="app", clock="sample", module="/bin/app", build_id="aa", **run):
        self.texts, self.sections, self.functions, self.paths = {}, {}, {}, {}
        self.run = {"command": command, "live": None, "clock": CLOCKS.index(clock), "complete": 1,
                    "uncounted": 0, "frequency": 10**9, "started": 0, "wall_ns": 1000 * MS,
                    "samples": 0, "lost_events": 0, "samplers": 0} | run
        self.module(module, build_id)
        self.process(command.split()[0], 100)

    def field(self, value):
        if isinstance(value, str):
            value = index(self.texts.setdefault(value, len(self.texts)))
        return value if isinstance(value, bytes) else number(value or 0)

    def add(self, name, *fields):
        rows = self.sections.setdefault(name, [])
        rows.append(b"".join(map(self.field, fields)))
        return len(rows) - 1

    def module(self, path, build_id=None, name=None):
        return self.add("modules", path, build_id, 10, 9, name)

    def function(self, symbol, module=0, address=None, file=None, line=0, flags=0, skipped=None,
                 key=None, aliases=None):
        address = 0x1000 + 16 * len(self.functions) if address is None else address
        row = self.add("functions", symbol, file, skipped, address, index(module), line, flags,
                       aliases)
        self.functions[key or symbol] = row
        return row

    def find(self, key):
        return self.functions[key] if key in self.functions else self.function(key)

    def process(self, name, pid, host="here", title=None, resident=0, is_exec=False):
        """Starts a process, and its first thread."""
        self.current = self.add("processes", name, f"{name} --flag", host, pid, 1, 0, 0,
                                title, resident, int(is_exec))
        self.thread(name, pid)

    def thread(self, name, tid, summed=0, os_ns=(0,) * 6):
        """Starts a thread, which later calls belong to."""
        self.paths = {(): self.node(None, None)}
        return self.add("threads", name, 2 * tid, index(self.current), tid, index(self.paths[()]),
                        summed, 0, 0, *os_ns, 0)

    def node(self, parent, function, calls=0, ns=0, overhead=0, waiting=0, caller=None, flags=0):
        samples = max(ns - overhead - waiting, 0) // MS
        self.run["samples"] += samples
        return self.add("nodes", index(parent), index(function), index(caller), flags, calls, ns,
                        overhead, waiting, samples)

    def call(self, path, calls=1, ns=0, caller=None, state=None, **more):
        """Adds the last function of a path, written "main work" or as a list."""
        keys = tuple(path.split() if isinstance(path, str) else path)
        node = self.node(self.paths[keys[:-1]], self.find(keys[-1]), calls, ns,
                         caller=caller and self.find(caller), **more)
        self.paths.setdefault(keys, node)
        if state:
            self.add("waits", index(node), index(STATES.index(state)), more["waiting"])
        return node

    def sample(self, path, ms, line=0, inlined=None, caller=None, waiting=0, file="/src/app.c",
               address=0):
        """Says where some of a path's time was. `caller` is what an earlier call returned."""
        keys = tuple(path.split())
        location = self.add("locations", file, inlined, address, index(self.find(keys[-1])), line)
        return self.add("samples", index(self.paths[keys]), index(location), index(caller), ms,
                        ms * MS, waiting * MS)

    def slice(self, path, start, end, ms, waiting=0):
        """Says when some of a path's time was, in milliseconds."""
        self.add("slices", index(self.paths[tuple(path.split())]), start * MS, end * MS, ms,
                 ms * MS, waiting * MS)

    def metric(self, name, unit, values):
        rows = [number(index(self.paths[tuple(path.split())])) + number(value)
                for path, value in values.items()]
        self.add("metrics", name, unit, listing(rows))

    def body(self):
        run = section("run", b"".join(map(self.field, self.run.values())))
        texts = [text.encode(errors="surrogateescape") for text in self.texts]
        tables = {"texts": texts} | self.sections
        return run + b"".join(section(name, listing(rows)) for name, rows in tables.items())

    def save(self, path="tare.data"):
        Path(path).write_bytes(sealed(self.body()))
        return path


def shop(parse_calls=1000, parse_ns=300 * MS, **run):
    """A small server with something in every table."""
    profile = Profile("shop --port 80", module="/srv/shop", **run)
    profile.function("parse", file="/src/shop/parse.c", line=12, flags=INLINED)
    profile.function("_ZNSt6vectorIiSaIiEE9push_backERKi", key="push", file="/src/vector.h", line=7)
    profile.function("tiny", skipped="it is shorter than a jump")
    library = profile.module("/lib/libstore.so.1", "bb")
    profile.function("store", library)
    profile.function(None, library, address=0x4f0, key="unnamed")
    profile.call("main", 1, 10 * MS)
    serve = profile.call("main serve", 100, 60 * MS, overhead=10 * MS)
    profile.call("main serve parse", parse_calls, parse_ns)
    profile.call("main serve parse push", 50000, 100 * MS)
    profile.call("main serve store", 200, 40 * MS)
    profile.call("main serve store unnamed", 400, 90 * MS)
    profile.call("main serve store push", 7, 2 * MS)
    profile.thread("flusher", 101, os_ns=(8 * MS, 0, 0, 500 * MS, 0, 0))
    profile.call("flush", 3, 500 * MS, waiting=500 * MS, state="io")
    profile.call("flush store", 3, 8 * MS)
    profile.add("latencies", index(profile.find("serve")), *histogram([MS] * 99 + [200 * MS]))
    profile.add("slowest", index(serve), index(0), 5 * MS, MS)
    profile.add("slowest", index(serve), index(0), 40 * MS, 200 * MS)
    profile.add("lines", "/src/shop/parse.c", "skip_space\npeek", index(profile.find("parse")), 31,
                250, 250 * MS)
    profile.add("boot", "loading", None, 0, 2 * MS)
    profile.add("boot", "constructors", index(library), 2 * MS, 5 * MS)
    profile.add("boot", "main", None, 7 * MS, 3 * MS)
    profile.add("notes", "A note from the recorder.")
    return profile


def sampled(**run):
    """Real stacks: `step` is inlined in `work` and calls `leaf`, and a library has no probes."""
    profile = Profile(samplers=EVENTS, **run)
    profile.function("work", file="/src/app.c", line=10)
    profile.function("leaf", aliases="_Z4twinv")
    library = profile.module("/lib/libz.so.1.2.13", "cc", name="libz.so.1")
    profile.function("deflate", library)
    profile.function(None, library, address=0x4f0, key="unnamed")
    profile.call("main", 1)
    profile.call("main work", 10, 400 * MS)
    profile.call("main work leaf", 30, 500 * MS, waiting=200 * MS, state="io")
    profile.call("main deflate", 0, 100 * MS, flags=SAMPLED_ONLY)
    profile.call("main deflate unnamed", 0, 150 * MS, flags=SAMPLED_ONLY)
    profile.call("orphan", 0, 50 * MS, flags=SAMPLED_ONLY | CALLERS_UNKNOWN)
    profile.sample("main work", 100, line=11)
    profile.sample("main work", 250, line=3, inlined="step")
    profile.sample("main work", 50, line=1, inlined="step\ninner")
    from_step = profile.sample("main work", 0, line=4, inlined="step")
    profile.sample("main work leaf", 200, line=21, caller=from_step, waiting=200)
    profile.sample("main work leaf", 100, line=21)
    profile.slice("main work", 0, 400, 400)
    profile.slice("main work leaf", 400, 900, 300, waiting=200)
    profile.slice("main deflate", 900, 1000, 100)
    return profile
