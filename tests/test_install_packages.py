"""The script behind make's targets installs only what is missing. Its tools are stand-ins here."""
import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT, run


@pytest.fixture
def install():
    shutil.copy(ROOT / "scripts/install-packages", ".")
    Path("packages.txt").write_text("one  old provided\none  new\ntwo  old\n"
                                    "three  old daemon\nservers  old daemon unwanted\n")
    for name, script in {
        "id": "echo 1000",
        "sudo": 'echo "$@" >>asked; ! echo "$@" | grep -q "install.* daemon"',
        "dpkg-query": "echo installed old; echo 'installed x y, provided (= 1)'; echo removed new",
    }.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)

    def on(system, job, **options):
        Path("os-release").write_text(system)
        environment = {"PATH": f"{Path.cwd()}:{os.defpath}", "OS_RELEASE": "./os-release",
                       "SYSTEMD_RUN": "systemd"}
        return run("./install-packages", job, env=environment, **options).stdout
    return on


def test_only_missing_packages_are_installed_and_named(install):
    assert install("ID=debian VERSION_ID=12", "one") == "Installing missing packages: new\n"
    assert Path("asked").read_text().endswith("--no-install-recommends new\n")


def test_sudo_is_not_used_when_nothing_is_missing(install):
    assert install("ID=debian VERSION_ID=12", "two") == ""
    assert not Path("asked").exists()


def test_another_distribution_gets_the_list(install):
    assert "new old provided" in install("ID=fedora VERSION_ID=40", "one")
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
