"""The script behind make's targets installs only what is missing. Its tools are stand-ins here."""
import os
import shutil
from pathlib import Path
from subprocess import STDOUT

import pytest
from harness import ROOT, run


@pytest.fixture
def install():
    shutil.copy(ROOT / "scripts/install-packages", ".")
    Path("packages.txt").write_text("one  old provided\none  new\ntwo  old absent?\n"
                                    "three  old daemon\nservers  old daemon unwanted\n"
                                    "four  absent|new absent|old absent\nbuild  libzydis-dev\n")
    for family in ("fedora", "arch"):
        Path(f"packages-{family}.txt").write_text(f"one  old {family}-new\n")
    for name, script in {
        "id": "echo 1000",
        "sudo": 'echo "$@" >>asked; ! echo "$@" | grep -q "install.* daemon"',
        "dpkg-query": "echo installed old; echo 'installed x y, provided (= 1)'; echo removed new",
        "apt-cache": '[ $2 = absent ] || printf "$2:\\n  Installed: (none)\\n  Candidate: 3.2\\n"',
        "rpm": "[ $3 = old ]",
        "pacman": 'shift; printf "%s\\n" "$@" | grep -vx old',
    }.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)

    def on(system, job, **options):
        Path("os-release").write_text(system)
        environment = {"PATH": f"{Path.cwd()}:{os.defpath}", "OS_RELEASE": "./os-release",
                       "SYSTEMD_RUN": "systemd"}
        return run("./install-packages", job, env=environment, stderr=STDOUT, **options).stdout
    return on


@pytest.mark.parametrize("system", ["ID=debian", "ID=ubuntu", "ID=pop ID_LIKE='ubuntu debian'"])
def test_only_missing_packages_are_installed_and_named(install, system):
    assert install(system, "one") == "Installing missing packages: new\n"
    assert Path("asked").read_text().endswith("--no-install-recommends new\n")


def test_sudo_is_not_used_when_nothing_is_missing(install):
    assert install("ID=debian VERSION_ID=12", "two") == ""
    assert not Path("asked").exists()


def test_another_name_is_taken_where_the_first_is_unknown(install):
    assert install("ID=debian", "four") == (
        "This system has no package absent; what needs it will fail.\n"
        "Installing missing packages: new\n")


def test_a_system_with_an_old_zydis_is_sent_to_the_archive(install):
    assert "'make dist'" in install("ID=ubuntu", "build", status=1)
    assert " install " not in Path("asked").read_text()


@pytest.mark.parametrize("system, advice", [
    ("ID=fedora", "sudo dnf install fedora-new\n"),
    ("ID=manjaro ID_LIKE=arch", "sudo pacman -S --needed arch-new\n"),
    ("ID=gentoo", "new old provided\n")])
def test_another_distribution_gets_the_command_or_the_list(install, system, advice):
    assert install(system, "one").endswith(advice)
    assert not Path("asked").exists()


@pytest.mark.parametrize("systemd", [True, False])
def test_a_new_server_is_left_off_even_when_installing_fails(install, systemd):
    if systemd:
        Path("systemd").mkdir()
    install("ID=debian VERSION_ID=12", "three", status=1)
    before, after = Path("asked").read_text().split(" install ")
    assert (" mask --runtime daemon" in before) == (" unmask --runtime daemon" in after) == systemd
    assert after.endswith("service daemon stop\nupdate-rc.d daemon disable\n")
    assert " old" not in before + after and "unwanted" not in before + after
