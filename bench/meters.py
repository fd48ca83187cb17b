"""What each meter of tare.h costs, in readings of the cycle counter."""
import zlib

from common import BUILD, ROOT, build, output, print_table


def costs(*command: object) -> dict[str, float]:
    rows = (line.split(maxsplit=1) for line in output(*command).splitlines())
    return {label: float(ns) for ns, label in rows}


def main() -> None:
    library = BUILD / "libtare.a"
    relink_if_changed = f"-DLIBRARY={zlib.crc32(library.read_bytes())}"
    program = build("meters.c", f"-I{ROOT}/include", library, relink_if_changed)
    recording, stopped = costs(program, "record"), costs(program)
    clock = recording.pop("clock")
    print_table(f"Meters in a tight loop, the best of 15. One clock reading takes {clock:.1f} ns.",
                [["meter", "ns", "clock readings", "ns while not recording"],
                 *([label, f"{ns:.1f}", f"{ns / clock:.2f}", f"{stopped[label]:.1f}"]
                   for label, ns in recording.items())])


if __name__ == "__main__":
    main()
