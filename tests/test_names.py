"""Functions get their right names and lines, from the right file."""
import http.server
import os
import re
import shutil
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, TARE, build_text, calls, record, report, run, tare
from profiles import Profile
from residents import NOBODY, as_root, public_folder, running


def functions(*flags):
    return {function["name"]: function for function in report(*flags)["functions"]}


def notes():
    return "\n".join(report().get("notes", []))


def profile_of(symbol):
    profile = Profile()
    profile.function(symbol, key="it")
    profile.call("it")
    return profile.save()


LONG = "_ZN6solver4stepIJ" + "".join(f"10option_{i:03}" for i in range(400)) + "EEEll"


@pytest.mark.parametrize("symbol, start, patterns", [
    (LONG, "long solver::step<option_000, ", ["solver::step", "*option_399>*"]),
    ("_ZN3net5serveEi.resume", "net::serve(int) [clone .resume]",
     ["net::serve", "net::serve [resume]"]),
    ("_ZN4math5twiceITkSt8integraliEET_S1_", "math::twice<", ["math::twice"]),
    ("_ZN3BoxIiE3getEv", "Box<int>::get()", ["Box::get", "Box<int>::get", "Box<…>::get"]),
    ("_ZNSs6appendEPKc", "std::string::append(", ["std::string::append", "*(char const[*])"]),
    ("_ZN12_GLOBAL__N_14workEm", "(anonymous namespace)::work(unsigned long)",
     ["(anonymous namespace)::work", "*unsigned*"]),
    ("_RNvNtCs1234_5crate5parse5token", "crate::parse::token", ["crate::parse::token"]),
    ("_D3app5parseFiZi", "app.parse(int)", ["app.parse"]),
    ("_ada_hello", "hello", ["hello"]),
    ("uv__io_poll", "uv__io_poll", ["uv__io_poll"]),
], ids=["long", "coroutine", "constrained", "template", "abbreviated", "anonymous", "rust", "d",
        "ada", "c"])
def test_a_symbol_is_demangled_and_can_be_named(symbol, start, patterns):
    profile = profile_of(symbol)
    assert [name[:len(start)] for name in functions(profile)] == [start]
    for pattern in patterns:
        assert len(functions("--focus", pattern, profile)) == 1


def test_ada_is_known_by_its_module():
    profile = Profile()
    for symbol in "adainit", "text__parser__next":
        profile.call(symbol)
    assert "text.parser.next" in functions("--focus", "text.parser.next", profile.save())
    assert "text.parser.next" in tare("report").stdout


@pytest.mark.parametrize("symbol", [
    "_Z1f" + "P" * 200000 + "i",
    "_Z1f1a1bIS_S_E" + "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
], ids=["deep", "doubling"])
def test_a_monstrous_symbol_keeps_its_first_name(symbol):
    (name,) = functions(profile_of(symbol))
    assert name.startswith("f(…)")


FOLDED = """
__attribute__((noinline)) long once(long x) { return x * 31 ^ x >> 7; }
__attribute__((noinline)) long often(long x) { return x * 31 ^ x >> 7; }
__attribute__((noinline)) long alone(long x) { return x * 33; }
long __alone(long) __attribute__((alias("alone")));
int main(int count, char **words) {
    long sum = alone(once(count));
    for (int i = 0; i < 100; i++) sum = often(sum);
    return !sum;
}"""


def test_folded_functions_go_by_all_their_names():
    program = build_text(FOLDED, "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all",
                         compiler="clang")
    record(program, flags=["--time", "often"])
    found = functions()
    assert (found["once"]["calls"], found["once"]["aliases"]) == (101, ["often"])
    assert found["once"]["latency"]["count"] == 101
    assert "aliases" not in found["alone"]
    assert "once" in tare("report", "--callers", "often").stdout


def test_the_c_librarys_other_names_match_but_are_not_folded_functions():
    record(build_text("#include <stdlib.h>\nvoid *volatile p; int main(void) { free(p); }"))
    assert "aliases" not in functions("--focus", "cfree")["free"]
    assert "≡" not in tare("report", "--limit", "0").stdout


SOURCE = """\
static inline long inner(long x) { for (int i = 0; i < 3000; i++) x = x * 31 + (x >> 9); return x; }
long both(long x) { return x * 7 + 1; }
long (*volatile by_pointer)(long) = both;
__attribute__((noinline)) long outer(long x) { return both(inner(x)); }
#include <time.h>
int main(void) {
    long sum = by_pointer(1);
    while (clock() < CLOCKS_PER_SEC / 10) for (int i = 0; i < 100; i++) sum = outer(sum);
    return !sum;
}"""


def compile_here(compiler, *flags):
    Path("app.c").write_text(SOURCE)
    run(compiler, "-O2", *flags, "-c", "app.c")
    run(compiler, "app.o", "-o", "app")


def separate_debug_file():
    run("objcopy", "--only-keep-debug", "app", "app.dbg")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.dbg", "app")


def source_facts():
    record("./app", flags=["--lines"])
    found, hottest = functions(), report()["lines"][0]
    return (Path(found["outer"]["file"]).name, found["outer"]["line"],
            found["both"].get("inlined"), hottest["line"], hottest.get("inlined_path"))


WHOLE = ("app.c", 4, True, 1, ["inner"])
ZSTD = "objcopy --compress-debug-sections=zstd app"


@pytest.mark.parametrize("compiler, flags, afterwards, separate", [
    ("gcc", "-g -gsplit-dwarf", "", False),
    ("gcc", "-gdwarf-4 -gsplit-dwarf", "", False),
    ("clang", "-g -gsplit-dwarf", "", False),
    ("clang", "-g -gsplit-dwarf=single", "", False),
    ("gcc", "-g -gsplit-dwarf", f"{ZSTD}.dwo", False),
    ("gcc", "-g", "objcopy --compress-debug-sections=zlib-gnu app", False),
    ("gcc", "-g", ZSTD, False),
    ("gcc", "-g", ZSTD, True),
    ("gcc", "-g", "cp app twin; dwz -m shared.dbg app twin", True),
])
def test_every_form_of_debug_information_gives_lines(compiler, flags, afterwards, separate):
    compile_here(compiler, *flags.split())
    run("sh", "-ec", afterwards)
    if separate:
        separate_debug_file()
    assert source_facts() == WHOLE
    assert "debug" not in notes()


# The unit that matters is not the package's first, and shares strings with that one.
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_a_package_of_split_files_gives_inlined_calls(compiler, version, packer):
    if not shutil.which(packer):
        pytest.skip(f"{packer} is not installed")
    Path("app.c").write_text(SOURCE)
    Path("first.c").write_text(CRUNCH)
    run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", "first.c", "app.c")
    run(compiler, "first.o", "app.o", "-o", "app")
    run("sh", "-ec", f"{packer} first.dwo app.dwo -o app.dwp; rm *.dwo")
    assert source_facts() == WHOLE
    assert "debug" not in notes()
    os.truncate("app.dwp", 200)
    record("./app")
    assert "is not in the .dwp package" in notes()


def test_lines_remain_when_a_split_file_is_gone():
    compile_here("gcc", "-g", "-gsplit-dwarf")
    os.remove("app.dwo")
    file, _, _, hottest, _ = source_facts()
    assert (file, hottest) == ("app.c", 1)
    assert "app.dwo is missing" in notes()


def test_a_split_file_that_comes_back_is_no_longer_said_to_be_missing():
    compile_here("gcc", "-g", "-gsplit-dwarf")
    os.rename("app.dwo", "away")
    source_facts()
    os.rename("away", "app.dwo")
    source_facts()
    assert "missing" not in notes()


def test_names_in_a_supplementary_file_are_found_or_noted():
    compile_here("gcc", "-g")
    run("sh", "-ec", "cp app twin; dwz -5 -m shared.dbg app twin")
    assert source_facts() == WHOLE or "'dwz -5'" in notes()


def test_a_debug_file_of_another_build_is_refused():
    compile_here("gcc", "-g")
    separate_debug_file()
    run("gcc", "-g", "-O1", "app.c", "-o", "app.dbg")
    record("./app")
    assert "outer" not in calls()
    assert "app.dbg is of another build" in notes()


@pytest.mark.parametrize("flags, noted", [([], False), (["-fno-asynchronous-unwind-tables"], True)])
def test_code_that_nothing_describes_is_noted(flags, noted):
    record(build_text(SOURCE, "-s", *flags))
    assert ("neither symbols nor unwind tables" in notes()) == noted


@contextmanager
def debuginfod(monkeypatch, content):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        use_server(monkeypatch, server.server_port)
        try:
            yield
        finally:
            server.shutdown()


def use_server(monkeypatch, port):
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("fetched").resolve()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def stripped_program():
    """Returns what was stripped off."""
    compile_here("gcc", "-g")
    whole = Path("app").read_bytes()
    run("strip", "app")
    return whole


def test_a_debuginfod_server_names_functions_when_they_are_read(monkeypatch):
    with debuginfod(monkeypatch, stripped_program()):
        record("./app")
        assert functions()["outer"]["line"] == 4


def test_a_silent_debuginfod_server_holds_up_no_program(monkeypatch):
    stripped_program()
    with socket.create_server(("127.0.0.1", 0)) as server:
        use_server(monkeypatch, server.getsockname()[1])
        record("./app")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
        assert re.search(r"too slow for app.*debuginfod-find", notes())


CRUNCH = "long crunch(long x) { for (int i = 0; i < 3000; i++) x = x * 31 + (x >> 9); return x; }\n"
NEWCOMER = "long newcomer(long x) { for (int i = 1; i < 70; i++) x = x * x + x / i; return x; }\n"
SERVER = """
#include <stdio.h>
#include <sys/prctl.h>
long crunch(long);
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    fclose(stdout);
    for (long sum = 1;;) sum = crunch(sum);
}"""


@pytest.mark.parametrize("user", [[], pytest.param(NOBODY, marks=as_root)], ids=["self", "nobody"])
@pytest.mark.parametrize("flags", [[], ["--no-probes"]], ids=["probes", "samples"])
def test_a_library_that_was_upgraded_keeps_its_own_names(user, flags):
    old = build_text(CRUNCH, "-shared", "-fPIC", "-Wl,-soname,libwork.so", name="old.c")
    new = build_text(NEWCOMER + CRUNCH, "-shared", "-fPIC", name="new.c")
    server = build_text(SERVER, old, "-Wl,-rpath,$ORIGIN", name="server.c")
    with public_folder(TARE, BUILD / "libtare-runtime.so", new, server):
        shutil.copy(old, "libwork.so")
        with running(*user, "./server") as process:
            process.stdout.read()
            os.replace("new", "libwork.so")
            run(*user, "./tare", "attach", "-q", "-d", "0.3", *flags, process.pid)
            assert process.poll() is None
        hottest = report()["functions"][0]
        assert (hottest["name"], hottest["module"]) == ("crunch", "libwork.so")
        assert "newcomer" not in functions()
