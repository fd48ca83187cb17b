"""Other people's programs give their usual results, and callgrind's counts."""
import re
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import ROOT, build, calls, record, report, run

WORKLOADS = ROOT / "bench/workloads"
QUICK_SUITES = ["test_json", "test_ctypes", "test_generators"]
SLOW_SUITES = ["test_threading", "test_signal", "test_subprocess", "test_faulthandler"]
VERDICTS = {"failure", "error", "skipped"}


def same_under_tare(*command, **options):
    profiled = record(*command, **options)
    assert profiled.stdout == run(*command, **options).stdout != ""
    assert report()["lost_events"] == 0


def test_sqlite():
    rows = "with recursive n(i) as (values(1) union select i + 1 from n where i < 500) "
    same_under_tare("sqlite3", "-init", "/dev/null", ":memory:", rows + "select upper(i) from n")
    assert calls()["sqlite3_step"] == 501


def test_lua():
    same_under_tare("lua5.4", "-e", """
        for i = 1, 300 do pcall(error, "thrown") end
        local next_one = coroutine.wrap(function() while true do coroutine.yield(7) end end)
        for i = 1, 200 do print(next_one()) end""")
    assert (calls()["lua_error"], calls()["lua_resume"]) == (300, 200)


def callgrind_calls(program, *arguments):
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=out", "--demangle=no",
        "--compress-strings=no", "--separate-recs=1", program, *arguments)
    counts = Counter()
    for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", Path("out").read_text(), re.M):
        counts[name] += int(count)
    return counts


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_counts_equal_callgrinds(compiler):
    program = build(WORKLOADS / "json_roundtrip.cpp", compiler=compiler)
    wanted = callgrind_calls(program, 1)
    same_under_tare(program, 1)
    # Each tool may choose another of a function's names.
    symbols = map(str.split, run("nm", "--defined-only", program).stdout.splitlines())
    address = {name: at for at, _, name in symbols}
    found = {address.get(name): count for name, count in calls().items()}
    own = {name: count for name, count in wanted.items()
           if "nlohmann" in name and not name.endswith(".cold")}
    assert len(own) > 20
    assert {name: found.get(address[name]) for name in own} == own


def python_results(run_it, suite):
    output = run_it("/usr/bin/python3", "-m", "test", "--junit-xml", Path("results").resolve(),
                    suite, status=None, timeout=900)
    cases = ElementTree.parse("results").iter("testcase")
    results = {case.get("name"): sorted({child.tag for child in case} & VERDICTS) for case in cases}
    assert results, output.stdout
    return results


@pytest.mark.real
@pytest.mark.parametrize("suite", QUICK_SUITES + SLOW_SUITES,
                         ids=[f"quick-{suite}" for suite in QUICK_SUITES] + SLOW_SUITES)
def test_cpython(suite):
    assert python_results(record, suite) == python_results(run, suite)
    assert calls()["_PyEval_EvalFrameDefault"] > 0


@pytest.mark.real
def test_quick_gxx_writes_the_same_object():
    command = ["g++", "-O2", "-c", WORKLOADS / "json_roundtrip.cpp", "-o"]
    run(*command, "alone.o")
    record(*command, "profiled.o")
    assert Path("profiled.o").read_bytes() == Path("alone.o").read_bytes()
    assert sum(calls("--process", "cc1plus").values()) > 10**7


@pytest.mark.real
def test_quick_git(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        for field, value in {"NAME": "t", "EMAIL": "t@example.org", "DATE": "@0 +0000"}.items():
            monkeypatch.setenv(f"GIT_{role}_{field}", value)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    shutil.copytree(ROOT / "tests/cases", "files")
    same_under_tare("sh", "-ec", """
        rm -rf first second; cp -r files first; cd first
        git init -qb main; git add .; git commit -qm one
        git checkout -qb side; sed -i s/CHECK/check/ *.c; git commit -qam two
        git checkout -q main; git mv parts pieces; git commit -qm three; git merge -q --no-edit side
        git gc -q --aggressive; git clone -q --no-local . ../second; cd ../second
        git fsck; git log --stat --topo-order; git grep --threads=2 -c check
        git blame red_zone_leaf.c""")
    assert sum(calls("--process", "git").values()) > 10**5


@pytest.mark.real
def test_node():
    Path("script.js").write_text((WORKLOADS / "records.js").read_text() + """
        const {Worker} = require("worker_threads"), zlib = require("zlib");
        console.log(sum, require("crypto").createHash("sha256").update(String(sum)).digest("hex"));
        console.log(zlib.gunzipSync(zlib.gzipSync("a".repeat(1e6))).length);
        console.log(String(require("child_process").execSync("echo child")));
        try { (function deep() { deep(); })(); } catch (error) { console.log(error.name); }
        new Worker("require('worker_threads').parentPort.postMessage(6 * 7)", {eval: true})
            .on("message", console.log);""")
    same_under_tare("node", "script.js")
    assert calls()["uv_run"] > 0
