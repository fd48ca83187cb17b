"""Each way of installing tare gives something that works away from the checkout."""
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, report, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not for installing")

USER = """
#include <tare.h>
int main(void) {
    for (int i = 0; i < 5; i++) { TARE_SCOPE("round"); TARE_COUNT("things", 2); }
    return 0;
}"""


@pytest.fixture(scope="module")
def prefix():
    """A staged installation, since moved to where any user can read it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        run("cmake", "--install", BUILD, "--prefix", "/opt/tare",
            env=os.environ | {"DESTDIR": f"{folder}/stage"})
        yield Path(folder, "stage/opt/tare").rename(Path(folder, "moved"))


def assert_profiles_sqlite(tool):
    """As an ordinary user."""
    with tempfile.TemporaryDirectory() as home:
        options = {"cwd": home, "env": {"HOME": home, "PATH": os.defpath}}
        if os.getuid() == 0:
            shutil.chown(home, "nobody")
            options |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        assert run(tool, "run", "sqlite3", ":memory:", "select 6 * 7", **options).stdout == "42\n"
        functions = json.loads(run(tool, "report", "--json", **options).stdout)["functions"]
    assert any(entry["symbol"] == "sqlite3_step" and entry["calls"] for entry in functions)


def assert_counts_things(program, **environment):
    run(program, env={"TARE_OUTPUT": "tare.data", **environment})
    assert report()["counters"] == {"things": 10}


def cmake_user(finding, *flags, target="tare::tare", language="C"):
    source = Path("user.c" if language == "C" else "user.cpp")
    source.write_text(USER)
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(user {language})
        {finding}
        add_executable(user {source})
        target_link_libraries(user PRIVATE {target})""")
    run("cmake", "-S.", "-Bbuild", "-GNinja", *flags)
    run("cmake", "--build", "build", timeout=600)
    return "build/user"


def test_a_moved_tree_profiles_a_program(prefix):
    assert_profiles_sqlite(prefix / "bin/tare")


def test_the_tool_works_through_a_symbolic_link(prefix):
    (prefix.parent / "link").symlink_to(prefix / "bin/tare")
    assert_profiles_sqlite(prefix.parent / "link")


def test_nothing_installed_refers_to_the_checkout(prefix):
    texts = [*prefix.glob("lib*/cmake/tare/*"), *prefix.glob("lib*/pkgconfig/*")]
    assert texts and [path for path in texts if str(ROOT) in path.read_text()] == []
    for binary in [prefix / "bin/tare", *prefix.rglob("*.so")]:
        assert not re.search("RPATH|RUNPATH", run("readelf", "--dynamic", binary).stdout)


def test_the_manuals_are_where_their_readers_look(prefix):
    assert "--clock" in run("man", "-M", prefix / "share/man", "tare-run").stdout
    assert (prefix / "share/bash-completion/completions/tare").is_file()
    assert (prefix / "share/zsh/site-functions/_tare").is_file()


@pytest.mark.parametrize("linking", [[], ["--static"]], ids=["shared", "static"])
def test_pkg_config(prefix, linking):
    description = next(prefix.glob("lib*/pkgconfig/tare.pc"))
    flags = run("pkg-config", "--cflags", "--libs", *linking, description).stdout.split()
    Path("user.c").write_text(USER)
    run("gcc", "user.c", *linking, *flags)
    assert_counts_things("./a.out", LD_LIBRARY_PATH=description.parent.parent)


@pytest.mark.parametrize("target, language", [("tare::tare", "C"), ("tare::shared", "CXX")])
def test_find_package(prefix, target, language):
    assert_counts_things(cmake_user("find_package(tare 1 REQUIRED)",
                                    f"-DCMAKE_PREFIX_PATH={prefix}", target=target,
                                    language=language))


def test_fetch_content_needs_no_package():
    for name in ("cmake", "include", "src"):
        shutil.copytree(ROOT / name, Path("origin", name))
    shutil.copy(ROOT / "CMakeLists.txt", "origin")
    run("sh", "-ec", "git init -qb main; git add .; git -c user.name=t -c user.email=t commit -qmt",
        cwd="origin", env={"PATH": os.defpath})
    finding = f"""include(FetchContent)
        FetchContent_Declare(tare GIT_REPOSITORY {Path("origin").resolve().as_uri()} GIT_TAG main)
        FetchContent_MakeAvailable(tare)"""
    assert_counts_things(cmake_user(finding, "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"))


def test_the_debian_package():
    with tempfile.TemporaryDirectory() as root:
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd())
        [package] = Path().glob("tare_*.deb")
        needs = run("dpkg-deb", "--field", package, "Depends").stdout
        for library in ("libc6", "libdw1", "libelf1", "libjansson4", "libzydis", "zlib1g"):
            assert library in needs
        run("dpkg-deb", "--extract", package, root)
        os.chmod(root, 0o755)
        for name in "man/man1/tare.1.gz", "doc/tare/changelog.gz", "lintian/overrides/tare":
            assert Path(root, "usr/share", name).is_file()
        assert_profiles_sqlite(Path(root, "usr/bin/tare"))
