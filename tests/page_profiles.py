"""A profile with known figures by thread, by time and by line, for the page to narrow."""
from profiles import MS, REENTRY, Profile, index, listing, number

BUCKET = 100 * MS
SOURCE = "".join(f"statement_{line}(a < b);\n" for line in range(1, 41))


class Server(Profile):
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


def server(source="/src/app.c"):
    profile = Server("app --serve")
    profile.slices, profile.lines = [], []
    for name, line in (("parse", 10), ("eval", 20)):
        profile.function(name, file=source, line=line)
    profile.function("store", profile.module("/lib/libstore.so.1", "bb"))
    spend = profile.spend
    spend("main", 1, range(10), 1)
    spend("main parse", 40, range(3), 60, line=12)
    evaluate = spend("main eval", 7, range(3, 10), 9, line=22)
    spend("main eval apply", 70, range(3, 10), 12)
    spend("main eval apply eval", 300, range(4, 9), 7, line=23, flags=REENTRY)
    spend("main eval apply parse", 500, range(5, 10), 41, line=13)
    spend("main eval store", 9, range(2, 6), 5)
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
    profile.add("metrics", "allocated", "bytes",
                listing([number(index(node)) + number(size)
                         for node, size in ((evaluate, 3 << 20), (work, 1 << 20))]))
    profile.add("slowest", index(evaluate), index(0), 300 * MS, 90 * MS)
    profile.add("slowest", index(work), index(1), 700 * MS, 20 * MS)
    return profile
