"""A profile with known figures by thread, by time and by line, for the page to narrow."""
from profiles import MS, REENTRY, Profile, index, listing

BUCKET = 100 * MS
SOURCE = "".join(f"statement_{line}(a < b);\n" for line in range(1, 41))


class Server(Profile):
    def rows(self, *lists):
        return listing([b"".join(map(self.field, row)) for row in lists])

    def spend(self, path, calls, buckets, ms, state=None, line=None, **more):
        """A path that takes `ms` in each of these tenths of a second."""
        ns = len(buckets) * ms * MS
        waiting = {"waiting": ns, "state": state} if state else {}
        node = self.call(path, calls, ns, **waiting, **more)
        cpu, off = (0, ms) if state else (ms, 0)
        self.slices += [(index(node), bucket * BUCKET, (bucket + 1) * BUCKET,
                         cpu, cpu * MS, off * MS) for bucket in buckets]
        if line:
            self.lines.append((node, self.find(path.split()[-1]), line, ns))
        return node


def add_heap_and_locks(profile, evaluate, work):
    for name, unit, figures in (
            ("allocations", "count", (300, 5000)), ("allocated", "bytes", (3_000_000, 1_000_000)),
            ("peak", "bytes", (900_000, 20_000)), ("leaked", "bytes", (0, 4096)),
            ("contended", "count", (0, 12)), ("lock-wait", "nanoseconds", (0, 70 * MS))):
        nodes = index(evaluate), index(work)
        profile.add("metrics", name, unit, profile.rows(*zip(nodes, figures)))
    profile.add("heap sizes", index(0), index(14), 300, 3_000_000)
    profile.add("heap sizes", index(work - 2), index(8), 5000, 1_000_000)
    for bucket, size in enumerate((0, 200_000, 920_000, 4096)):
        profile.add("heap timeline", index(0), 3 * bucket * BUCKET, size)
    lock = profile.add("locks", "cache_lock", 0x4000, 0, index(0), None, index(0), 1)
    profile.add("lock uses", index(lock), index(work), 40, 12, 70 * MS, 0)
    profile.add("lock uses", index(lock), index(evaluate), 8, 0, 0, 65 * MS)


def server(source="/src/app.c"):
    profile = Server("app --serve", samplers=1)
    profile.slices, profile.lines = [], []
    for name, line in (("parse", 10), ("eval", 20)):
        profile.function(name, file=source, line=line)
    profile.function("store", profile.module("/lib/libstore.so.1", "bb"))
    spend = profile.spend
    spend("main", 1, range(10), 1)
    spend("main parse", 40, range(3), 60, line=12)
    evaluate = spend("main eval", 7, range(3, 10), 9, line=22)
    apply = spend("main eval apply", 70, range(3, 10), 12)
    spend("main eval apply eval", 300, range(4, 9), 7, line=23, flags=REENTRY)
    spend("main eval apply parse", 500, range(5, 10), 41, line=13)
    store = spend("main eval store", 9, range(2, 6), 5)
    spend("main eval store parse", 11, range(2, 6), 3, line=12)
    profile.thread("worker", 101, os_ns=(200 * MS, 0, 0, 500 * MS, 0, 0))
    spend("work", 1, range(5), 100, state="io")
    work = spend("work parse", 23, range(5, 9), 38, line=14)
    spend("work store", 5, range(9, 10), 48)
    profile.process("helper", 200)
    spend("assist", 2, range(6, 8), 17)

    for node, function, line, ns in profile.lines:
        location = profile.add("locations", source, None, line, index(function), line)
        profile.add("samples", index(node), index(location), None, ns // MS, ns, 0)
    for row in profile.slices:
        profile.add("slices", *row)
    add_heap_and_locks(profile, evaluate, work)
    parts = (index(evaluate), 1, 20 * MS), (index(apply), 40, 60 * MS), (index(store), 3, 10 * MS)
    arguments = ("query", "<b>COMMIT", index(4), 0), ("id", None, index(1), 2**63 + 1)
    detail = profile.add("call details", 1_700_000_000 * 10**9, profile.rows(*parts),
                         profile.rows((index(0), 90 * MS)), profile.rows(*arguments))
    profile.add("slowest", index(evaluate), index(0), 300 * MS, 90 * MS, index(detail))
    profile.add("slowest", index(work), index(1), 700 * MS, 20 * MS)
    return profile
