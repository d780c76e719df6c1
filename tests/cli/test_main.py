import os
import subprocess
import sys

import click
import pytest

from shipseal import __version__
from shipseal.cli import main, output
from shipseal.errors import Exit, RefusedError, ServiceError
from tests.support.cli import run
from tests.support.codes import failure_of
from tests.support.programs import program


@pytest.fixture
def command(monkeypatch):
    """Registers a function as `shipseal trial`."""

    def register(body):
        trial = click.Command(
            "trial", callback=lambda json: body(), params=[click.Option(["--json"], is_flag=True)]
        )
        monkeypatch.setattr(main, "trial", trial, raising=False)
        monkeypatch.setitem(main.COMMANDS, "trial", "shipseal.cli.main:trial")

    return register


def raising(error):
    def body():
        raise error

    return body


def command_paths(group=main.cli, path=()):
    for name in group.list_commands(None):
        yield (*path, name)
        if isinstance(found := group.get_command(None, name), click.Group):
            yield from command_paths(found, (*path, name))


@pytest.mark.parametrize("path", list(command_paths()), ids=" ".join)
def test_help_ends_with_an_example(path):
    result = run(*path, "-h")
    _, heading, examples = result.out.rpartition("Example")
    assert result.code == 0 and heading
    assert f"shipseal {' '.join(path)}" in examples
    assert "\n\n" not in examples.strip()


def test_version():
    assert run("--version").out == f"shipseal {__version__}\n"


def test_no_command_is_wrong_usage():
    result = run()
    assert result.code == 2 and "Commands:" in result.err


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (RefusedError("it differs", remedy="Build again."), 1, "it differs"),
        (ExceptionGroup("", [OSError(), ExceptionGroup("", [ServiceError("down")])]), 5, "down"),
        (PermissionError(13, "Permission denied", "bom.json"), 2, "bom.json: Permission denied"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (BaseExceptionGroup("", [KeyboardInterrupt()]), 130, "interrupted"),
        (KeyError("secret"), 2, "an internal error stopped the command (KeyError)"),
        (SystemExit(None), 2, "an internal error stopped the command (SystemExit)"),
    ],
)
def test_a_failure_is_explained_without_a_traceback(command, error, code, message):
    command(raising(error))
    remedy = getattr(error, "remedy", "")
    plain, as_json = (
        run("trial", *more, env={"SHIPSEAL_DEBUG": None}) for more in ((), ["--json"])
    )
    assert (plain.code, as_json.code, plain.out) == (code, code, "")
    assert plain.err.startswith(f"error: {message}\n{remedy}") and "Traceback" not in plain.err
    assert as_json.json.keys() == {"error", "remedy", "code"} and as_json.json["error"] == message


def test_debugging_shows_the_traceback(command):
    command(raising(KeyError("secret")))
    result = run("trial", env={"SHIPSEAL_DEBUG": "1"})
    assert result.code == 2 and "Traceback" in result.err


def test_wrong_usage_is_a_json_document_too():
    result = run("complation", "--json")
    assert failure_of(result) == (2, "usage")
    assert "'completion'" in result.json["error"]


def test_a_late_failure_prints_no_second_document(command):
    def body():
        output.print_json({"outcome": "fail"})
        raise RefusedError("late")

    command(body)
    result = run("trial", "--json")
    assert (result.code, result.json) == (1, {"outcome": "fail"})


@pytest.mark.parametrize(
    "body", [lambda: Exit.WAITING, lambda: sys.exit(4), lambda: click.get_current_context().exit(4)]
)
def test_a_commands_exit_code_is_kept(command, body):
    command(body)
    assert run("trial").code == 4


def test_a_closed_pipe_ends_quietly_and_is_no_success():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        done = subprocess.run(
            [sys.executable, "-m", "shipseal", "--version"], stdout=pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")


def test_no_color_wins():
    assert "\x1b[" in run("nothing", env={"FORCE_COLOR": "1"}).err
    assert "\x1b[" not in run("nothing", env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).err


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_completion_scripts(shell):
    assert f"_SHIPSEAL_COMPLETE={shell}_complete" in run("completion", shell).out


def test_bash_completes_an_option():
    script = run("completion", "bash").out + (
        "COMP_WORDS=(shipseal check --inv); COMP_CWORD=2\n"
        '_shipseal_completion "$0"; echo "${COMPREPLY[@]}"'
    )
    done = subprocess.run(
        [program("bash"), "-c", script, program("shipseal")], capture_output=True, text=True
    )
    assert done.stdout == "--inventory\n"
