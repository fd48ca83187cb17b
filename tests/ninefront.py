"""Packs 9front's profiles and executables, which also gives tests trees with exact figures."""
import struct
from pathlib import Path

NO_LINK = 0xFFFF
MS = 10**6
AMD64, I386 = 0x8A97, 0x1EB
TEXT_START, FUNCTION_SIZE = 0x200028, 64

HOSTILE = [b'say "hi" \\', b"[u8; 4]", b"two\nlines", b"</script><script>throw 1</script><!--",
           b"\x1b[2Jclear", b"bad\xff\xfebytes", b"(7) like a number", b"<img src=x onerror=x()>"]


def executable(symbols, magic=AMD64):
    """An a.out with these (address, type, name) symbols."""
    address = struct.Struct(">Q" if magic == AMD64 else ">I")
    table = b"".join(address.pack(value) + bytes([ord(kind) | 0x80]) + name + b"\0"
                     for value, kind, name in symbols)
    header = struct.pack(">8I", magic, 3, 5, 0, len(table), 0, 0, 0)
    return header + bytes(8 if magic == AMD64 else 0) + b"txt" + b"data!" + table


def packed(records, hz=10**9, version=2):
    """Each record is (down, right, pc, count, time)."""
    header = b"pr\x0f" + struct.pack(">BQ", version, hz)
    return header + b"".join(struct.pack(">HHIIq", *record) for record in records)


def unpacked(data):
    return list(struct.iter_unpack(">HHIIq", data[12:]))


def write_tree(nodes, name="prof"):
    """Each node is (depth, function, calls, total ns), depth first.

    Returns the arguments with which a command reads the profile.
    """
    names = dict.fromkeys(node[1] for node in nodes)
    addresses = {text: TEXT_START + FUNCTION_SIZE * at for at, text in enumerate(names)}
    records, path = [[NO_LINK, NO_LINK, 0, 0, 0]], [0]
    for depth, function, calls, total in nodes:
        path[depth + 1:] = [len(records)]
        parent = records[path[depth]]
        records.append([NO_LINK, parent[0], addresses[function] + 5, calls, total])
        parent[0] = path[-1]
    Path(name).write_bytes(packed(records))
    Path(f"{name}.d").mkdir(exist_ok=True)
    Path(f"{name}.d/6.out").write_bytes(executable(
        (address, "T", text if isinstance(text, bytes) else text.encode())
        for text, address in addresses.items()))
    return ["--program", f"{name}.d/6.out", name]


# Self times: main 10, parse 25, lex 35, emit 20, alloc 10.
COMPILER = [
    (0, "main", 1, 100 * MS),
    (1, "parse", 3, 64 * MS),
    (2, "lex", 1234567, 35 * MS),
    (2, "alloc", 40, 4 * MS),
    (1, "emit", 2, 26 * MS),
    (2, "alloc", 60, 6 * MS),
]
WITH_HOSTILE_NAMES = [(0, "main", 1, len(HOSTILE) * MS), *((1, name, 7, MS) for name in HOSTILE)]
