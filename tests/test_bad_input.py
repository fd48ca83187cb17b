"""A mistake gets one line that names the cause, and loses nothing."""
import os
from pathlib import Path

import pytest
from harness import calls, record, refusal, tare


@pytest.fixture
def earlier(obedient):
    """A profile that must still be there, untouched and alone, when the test ends."""
    record(obedient, "work")
    before = Path("tare.data").read_bytes()
    yield
    assert Path("tare.data").read_bytes() == before
    assert [path.name for path in Path().glob("*tare.data*")] == ["tare.data"]


@pytest.mark.parametrize("command", ["no-such-command", "./no/such/file", ""])
def test_a_missing_command(earlier, command):
    assert command in refusal("run", "--", command, status=127)


def test_a_command_that_cannot_be_run(earlier):
    Path("plain").write_text("echo\n")
    Path("folder").mkdir()
    for name in ("./plain", "./folder"):
        message = refusal("run", name, status=126)
        assert name in message and "Permission denied" in message


def test_a_script_whose_interpreter_is_missing(earlier):
    Path("script").write_text("#!/no/such/shell\n")
    Path("script").chmod(0o755)
    assert "script" in refusal("run", "./script", status=127)


@pytest.mark.parametrize("arguments, named", [
    ([], "CMD"), (["--colck", "ticks", "true"], "--clock"), (["--clock", "tick", "true"], "ticks"),
    (["--rate", "fast", "true"], "fast"), (["--max-nodes", "-1", "true"], "-1"), (["-o"], "value")])
def test_bad_usage(earlier, arguments, named):
    assert named in refusal("run", *arguments, status=125)


@pytest.mark.parametrize("output", ["no/such/folder/p", "folder", "/proc/p", "plain/p", ""])
def test_an_output_that_cannot_be_written_stops_the_run_before_it_starts(output):
    Path("folder").mkdir()
    Path("plain").touch()
    assert output in refusal("run", "-o", output, "touch", "ran", status=125)
    assert sorted(os.listdir()) == ["folder", "plain"]


def test_an_output_that_is_no_ordinary_file_is_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    record("true", output="pipe", status=None)
    os.close(reader)
    assert Path("pipe").is_fifo()


def test_the_previous_profile_is_kept(obedient):
    for rounds in (1, 2, 3):
        record(obedient, *["work"] * rounds)
    assert (calls("tare.data.old")["step"], calls()["step"]) == (2000, 3000)
    assert sorted(os.listdir()) == ["tare.data", "tare.data.old"]


@pytest.mark.parametrize("command", [["report"], ["export", "--format=folded"]], ids=lambda c: c[0])
def test_a_file_that_is_not_a_profile(command):
    Path("empty").touch()
    Path("words").write_text("This is no profile.\n" * 10)
    for name in ("missing", "empty", "words", "/usr/bin/env", "/usr", "/dev/zero"):
        assert name in refusal(*command, name)


def test_with_no_profile_the_error_says_how_to_make_one():
    message = refusal("report")
    assert "tare.data" in message and "tare run" in message


def test_a_profile_opens_without_its_program(obedient):
    Path("odd name;\x1b[2J").write_bytes(obedient.read_bytes())
    Path("odd name;\x1b[2J").chmod(0o755)
    assert "\x1b" not in tare("run", "./odd name;\x1b[2J", "work").stderr
    Path("odd name;\x1b[2J").unlink()
    assert calls()["step"] == 1000
