"""Languages' runtimes read their own code and handle their own faults, and still work the same.

Each program in runtimes/ answers a number on its input with another.
"""
import os
import shutil

import pytest
from harness import PROGRAMS, ROOT, TIMEOUT, record, report, run
from residents import attached, running

SOURCES = ROOT / "tests/runtimes"
QUESTIONS = ["20000", "30000", "25000"]

pytestmark = pytest.mark.real


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


# PowerShell brings the runtime and a C# compiler. Debian has neither.
def dotnet():
    folder = PROGRAMS / "powershell"
    if not folder.exists():
        run(installed("micromamba"), "create", "-y", "-q", "-p", folder, "-c", "conda-forge",
            "powershell", timeout=900)
    script = f"Add-Type -Path '{SOURCES}/Work.cs' -IgnoreWarnings; [Work]::Main()"
    return ["env", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", f"HOME={os.getcwd()}",
            folder / "powershell/pwsh", "-NoProfile", "-c", script], "libcoreclr.so"


def mono():
    run(installed("mcs"), SOURCES / "Work.cs", "-out:work.exe")
    return ["mono", "work.exe"], "mono-sgen"


def ocaml():
    run(installed("ocamlopt"), shutil.copy(SOURCES / "work.ml", "."), "-o", "work")
    return ["./work"], "work"


def jvm():
    run(installed("javac"), "-d", ".", SOURCES / "Work.java")
    return ["java", "Work"], "libjvm.so"


def node():
    return [installed("node"), SOURCES / "work.cjs"], "*node*"


def erlang():
    return [installed("escript"), SOURCES / "work.erl"], "beam.smp"


def ruby():
    return [installed("ruby"), SOURCES / "work.rb"], "libruby*"


def luajit():
    return [installed("luajit"), SOURCES / "work.lua"], "*luajit*"


def ghc():
    run(installed("ghc"), "-O", "-threaded", "-outputdir", ".", SOURCES / "work.hs", "-o", "work")
    return ["./work"], "work"


def pypy():
    return [installed("pypy3"), SOURCES / "work.py"], "libpypy*"


def answer(process, question):
    print(question, file=process.stdin, flush=True)
    return process.stdout.readline()


def calls_in(module):
    return sum(function["calls"] for function in report("--module", module)["functions"])


@pytest.mark.parametrize("runtime",
                         [dotnet, mono, ocaml, jvm, node, erlang, ruby, luajit, ghc, pypy])
def test_under_run_and_attach(runtime):
    command, module = runtime()
    questions = "".join(f"{question}\n" for question in QUESTIONS)
    alone = run(*command, input=questions).stdout
    assert len(set(map(int, alone.split()))) == len(QUESTIONS)

    assert record(*command, input=questions, timeout=5 * TIMEOUT).stdout == alone
    assert calls_in(module) > 1000

    os.remove("tare.data")
    with running(*command) as process:
        before = answer(process, QUESTIONS[0])
        with attached(process.pid):
            during = answer(process, QUESTIONS[1])
        after = answer(process, QUESTIONS[2])
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0
    assert before + during + after == alone
    assert calls_in(module) > 1000
