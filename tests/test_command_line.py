"""Help, mistakes, manual pages and completions, for every command that the tool lists."""
import re
import shlex

import pytest
from harness import BUILD, record, refusal, report, run, tare
from profiles import shop
from terminal import Terminal

COMMANDS = re.findall(r"^  (\w+)  ", tare("--help").stdout, re.M)
MANUAL = BUILD / "manual"
every_command = pytest.mark.parametrize("command", COMMANDS)


def options_of(command):
    return re.findall(r"^  (?:-\w, |    )(--[\w-]+)", tare(command, "--help").stdout, re.M)


def test_the_promised_commands_are_listed():
    assert set(COMMANDS) >= {"run", "report", "export", "boot", "attach", "top", "ctl", "prof",
                             "merge", "diff", "compare"}


def test_version():
    assert re.fullmatch(r"tare \d+\.\d+\.\d+\n", tare("--version").stdout)


def test_no_command_is_bad_usage():
    assert tare(status=2).stderr == tare("--help").stdout


@every_command
def test_help_fits_a_terminal_and_has_an_example(command):
    text = tare(command, "--help").stdout
    prose, example = text.split("\nExample:\n")
    assert text == tare("help", command).stdout
    assert f"tare {command}" in example
    assert [line for line in prose.splitlines() if len(line) > 80] == []


@every_command
def test_no_option_or_letter_is_declared_twice(command):
    names = options_of(command) + re.findall(r"^  (-\w), ", tare(command, "-h").stdout, re.M)
    assert sorted(names) == sorted(set(names))


@every_command
def test_a_mistyped_option_gets_the_nearest(command):
    status = 125 if command in ("run", "boot") else 2
    assert "did you mean '--help'?" in refusal(command, "--hepl", status=status)


def test_a_mistyped_command_gets_the_nearest():
    assert "did you mean 'report'?" in refusal("reprot")
    assert "tare --help" in refusal("\x1b[2J\nxyzzy")


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in tare("--help", stdout=full, status=2).stderr


@every_command
def test_the_manual_page_has_every_option(command):
    page = MANUAL / f"tare-{command}.1"
    run("mandoc", "-Tlint", "-Werror", page)
    shown = run("man", "--warnings", "-l", page)
    assert shown.stderr == ""
    assert [option for option in options_of(command) if option not in shown.stdout] == []
    assert f"tare-{command}(1)" in run("man", "-l", MANUAL / "tare.1").stdout


def bash_completes(*words):
    script = f"""source {MANUAL}/tare.bash; COMP_WORDS=(tare {shlex.join(words)})
                 COMP_CWORD={len(words)}; _tare; echo "${{COMPREPLY[@]}}" """
    return run("bash", "-c", script).stdout.split()


@every_command
def test_bash_completes_every_option(command):
    assert command in bash_completes(command[:2])
    assert bash_completes(command, "--") == options_of(command)


def test_bash_completes_choices_and_programs():
    assert bash_completes("export", "--format", "fol") == ["folded"]
    assert bash_completes("run", "--clock", "=", "ti") == ["ticks"]
    assert "sqlite3" in bash_completes("run", "-o", "out", "--", "sqlit")
    assert bash_completes("run", "ls", "--") == []


@pytest.mark.parametrize("typed, completed", [
    ("rep", "report"), ("report --js", "--json"), ("export --format fol", "folded"),
    ("run -q --clock=ti", "--clock=ticks"), ("run -o out sqlit", "sqlite3"),
    ("run -- sqlit", "sqlite3"), ("help mer", "merge")])
def test_zsh_completes(typed, completed):
    with Terminal("zsh", "-f") as zsh:
        zsh.type(f"fpath+=({MANUAL}); autoload compinit; compinit -uD; "
                 'tare() { echo "ran <${@[-1]}>" }; echo $((6 * 7))\n')
        zsh.expect("42\r")
        zsh.type(f"tare {typed}\t\n")
        assert zsh.expect(r"ran <.*>").endswith(f"<{completed}>")


def test_a_number_may_carry_its_unit():
    shop().save()
    assert "below 2.5%" in tare("report", "--tree", "--threshold", "2.5%").stdout
    tare("top", "--interval", "2s")
    assert "needs a number" in refusal("top", "--interval", "2ms")


def test_a_missing_choice_is_listed():
    assert "choose from html, folded" in refusal("export")


def test_a_command_is_shown_as_it_could_be_typed():
    words = ["sh", "-c", "exit 0", "it's", "", "a=b/c.d", "$*"]
    record(*words)
    assert report()["command"].startswith("sh -c 'exit 0' ")
    for described in report(), *report()["processes"]:
        assert shlex.split(described["command"]) == words
