"""The settings are read in one place."""

import ast
from pathlib import Path

import shipseal
from shipseal.settings import Settings

SOURCE = Path(shipseal.__file__).parent
#: The modules that read other programs' variables, or hand the environment to a child process.
OTHERS_VARIABLES = {
    "cli/github.py",
    "cli/main.py",
    "cli/output.py",
    "client/ci_platforms.py",
    "client/ci_tokens.py",
    "client/commits.py",
    "client/registry/logins.py",
    "files/set_aside.py",
    "hosting/background.py",
    "telemetry/export.py",
    "telemetry/logs.py",
    "trust/signers/pkcs11.py",
    "trust/signers/vault.py",
    "workflows/session.py",
}


def test_only_the_settings_read_a_shipseal_variable():
    readers = set()
    for path in SOURCE.rglob("*.py"):
        if "environ" not in (text := path.read_text()) and "getenv" not in text:
            continue
        nodes, name = list(ast.walk(ast.parse(text))), path.relative_to(SOURCE).as_posix()
        if any(
            {getattr(n, "attr", ""), getattr(n, "id", "")} & {"environ", "getenv"} for n in nodes
        ):
            readers.add(name)
        for node in nodes if name in OTHERS_VARIABLES else ():
            if isinstance(node, ast.Call | ast.Subscript):
                code = ast.unparse(node)
                assert not (code.startswith("os.environ") and "'SHIPSEAL_" in code), name
    assert readers - OTHERS_VARIABLES == {"settings.py"}


def test_only_the_entry_points_and_the_guard_on_outputs_read_the_settings():
    readers = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if "Settings.read(" in path.read_text()
    }
    assert {name for name in readers if not name.startswith("api/")} == {
        "cli/main.py",
        "files/outputs.py",
    }


def test_a_flag_beats_its_variable_and_no_secret_is_shown(monkeypatch):
    for name, value in {"REVIEWER": "a", "TOOLS": "b", "TOKEN": "hidden", "DEBUG": "0"}.items():
        monkeypatch.setenv(f"SHIPSEAL_{name}", value)
    settings = Settings.read().with_flags(reviewer="flag", tools=None)
    assert (settings.reviewer, settings.tools, settings.debug) == ("flag", "b", False)
    assert "hidden" not in f"{settings} {settings!r}"
