"""No command's output destroys a file, and a rerun replaces what the last run wrote."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import shipseal
from shipseal.files import output_kinds
from shipseal.files.outputs import check_output
from shipseal.model.review import STATE_EXIT_CODES
from shipseal.render.render import render
from tests.support import deployment, sheets
from tests.support.builds import junit
from tests.support.codes import failure_of
from tests.support.commands import every_command
from tests.support.evidence import trivy
from tests.support.judging import waiver
from tests.support.servers import free_port
from tests.support.trees import read_tree

STORED = Path(__file__).parents[1] / "compatibility/stored/0.1.0"
FORMATS = (".txt", ".md", ".html", ".xml", ".json")
CHECK = "check --inventory build0/items.json --policy policy.toml"
#: Each option that names an output: the words before its path, and the file of its own kind.
OUTPUTS = {
    "check --report": (f"{CHECK} --report", "report"),
    "confirm --out": ("confirm items.json --out", "confirmation"),
    "eval --out": ("eval --cases 9 --inventories-only --max-p95-ms 1e9 --out", "evaluation"),
    "identity add --key-out": ("identity add new --kind person --role approve --key-out", None),
    "key generate --out": ("key generate --out", None),
    "key generate --public-out": ("key generate --public-out", "public key"),
    "key generate --trust-out": ("key generate --trust-out", "trust file"),
    "log export --out": ("log export --out", "log export"),
    "policy init file": ("policy init", None),
    "policy init --out": ("policy init --out", None),
    "review --out": ("review shop@1.0 --out", "seal"),
    "review --report": ("review shop@1.0 --report", "report"),
    "show --out": ("show shop@1.0 --out", "seal"),
    "show --report": ("show shop@1.0 --report", "report"),
    "show --vex-out": ("show waived@1.0 --vex-out", "OpenVEX"),
    "store backup file": ("store backup", None),
    "trust export --out": ("trust export --out", "trust file"),
    "trust export --pem --out": ("trust export --pem --out", "public key"),
}
FOLDERS = {"audit --out", "show --evidence-out", "show --sbom-out", "tls --out"}
#: Paths that are only read: these options on any command, and these arguments.
INPUTS = {
    *("--artifact", "--client-ca", "--evidence", "--inventory", "--policy", "--previous"),
    *("--public-key", "--since", "--tls-cert", "--tls-key", "--trust"),
    *("confirm file", "diff new", "diff old", "inspect file", "log verify file"),
    *("policy apply folder", "policy diff files", "policy try file", "policy try seals"),
    *("policy set file", "store restore file", "verify paths", "verify seal"),
    "store recover files",
    "audit verify folder",
    *("--advisories", "--kev"),
    *("attach seal", "--manifests"),
}


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """A home in which shop@1.0 is sealed, and waived@1.0 with a waived vulnerability."""
    with deployment.embedded(tmp_path_factory.mktemp("outputs")) as gate:
        gate.flags = gate.build().flags
        (gate.folder / "policy.toml").write_text("[tests]\n")
        (gate.folder / "items.json").write_text('{"items": [{"name": "a", "version": "1"}]}')
        gate.ok("policy", "set", "policy.toml")
        gate.ok("review", "shop@1.0", *gate.flags, "--out", "good.seal")
        gate.set_policy("waived", "[vulnerabilities]\n" + waiver("CVE-2031-1", "2999-01-01"))
        scan = gate.folder / "trivy.json"
        scan.write_text(json.dumps(trivy("CVE-2031-1", "click", "8.2.0", "pip", Severity="HIGH")))
        gate.ok("review", "waived@1.0", *gate.flags[:2], "--evidence", scan)
        yield gate


@pytest.fixture(scope="module")
def precious(gate):
    """One file of each kind that a user may have."""
    gate.run(*CHECK.split(), "--report", "verdict.xml")
    public = gate.run("trust", "export", "--pem").out.encode()
    return {
        "private key": gate.home.owner_key.read_bytes(),
        "key pair": public + gate.home.owner_key.read_bytes(),
        "public key": public,
        "test report": junit().encode(),
        "notes": b"## Notes\n\nRules: none.\n",
        "inventory": (gate.folder / "items.json").read_bytes(),
        "report": (gate.folder / "verdict.xml").read_bytes(),
        "backup": (STORED / "gate.backup").read_bytes(),
        "log export": (STORED / "log.jsonl").read_bytes(),
        "seal": (STORED / "shop-1.0.seal").read_bytes(),
        "trust file": (STORED / "trust.json").read_bytes(),
    }


def set_aside(folder):
    return [path.read_bytes() for path in folder.rglob("*.set-aside")]


def test_every_path_that_a_command_takes_is_known_as_an_input_or_tested_as_an_output():
    paths = {
        (f"{' '.join(words)} {param.opts[0]}", param.opts[0])
        for words, command in every_command()
        for param in command.params
        if isinstance(param.type, click.Path | click.File)
        or getattr(param, "metavar", "") in ("FILE", "FOLDER")
    }
    unknown = {whole for whole, option in paths if not {whole, option} & INPUTS}
    assert unknown - {*OUTPUTS, *FOLDERS} == set()


@pytest.mark.parametrize("option", OUTPUTS)
def test_no_output_replaces_a_file_of_another_kind(gate, precious, tmp_path, option):
    words, own = OUTPUTS[option]
    file, link = tmp_path / "file.json", tmp_path / "link.json"
    link.symlink_to(file)
    for kind in precious.keys() - {own}:
        file.write_bytes(precious[kind])
        for path in (file, link):
            result = gate.run(*words.split(), path)
            assert (result.code, str(path) in result.err) == (2, True), (kind, result.err)
            assert (file.read_bytes(), link.is_symlink()) == (precious[kind], True)


@pytest.mark.parametrize("option", OUTPUTS)
def test_no_output_touches_the_home(gate, option):
    keys = read_tree(gate.home.keys)
    places = ("shipseal.db", "shipseal.db-wal", "setup.lock", "services.json", "keys/new.json")
    for path in (*(gate.home.path / name for name in places), *gate.home.keys.iterdir()):
        assert gate.run(*OUTPUTS[option][0].split(), path).code == 2
    assert read_tree(gate.home.keys) == keys
    assert gate.ok("log", "verify")["verified"]


@pytest.mark.parametrize("option", [name for name, (_, own) in OUTPUTS.items() if own])
def test_an_output_replaces_an_empty_file_and_then_its_own(gate, tmp_path, option):
    (path := tmp_path / "out.json").touch()
    for _ in range(2):
        result = gate.run(*OUTPUTS[option][0].split(), path)
        assert result.code != 2 and path.stat().st_size, result.err


@pytest.mark.parametrize("extension", FORMATS)
def test_a_report_is_recognised_in_every_state(tmp_path, extension):
    for state in STATE_EXIT_CODES:
        for verdict, message in ((None, ""), (sheets.verdict(sheets.PASSED), "It is so.")):
            data = render(sheets.reviewed(state, verdict, message=message), extension)
            for saved in (data, b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")):
                (tmp_path / "report").write_bytes(saved)
                check_output(tmp_path / "report", output_kinds.REPORT)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_report_of_the_first_release_is_replaced(gate, tmp_path, extension):
    earlier = Path(__file__).with_name("reports-0.1.0") / f"verdict{extension}"
    path = Path(shutil.copy(earlier, tmp_path))
    assert gate.run(*CHECK.split(), "--report", path).code == 3
    assert path.read_bytes() != earlier.read_bytes()


def test_folders_of_outputs_keep_what_they_hold(gate, tmp_path):
    for name in ("junit.xml", "ca.crt"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        gate.ok("show", "shop@1.0", "--evidence-out", tmp_path)
    assert gate.run("tls", "localhost", "--out", tmp_path).code == 2
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == [junit(), "mine", "mine"]
    assert gate.run("show", "shop@1.0", "--evidence-out", gate.home.keys).code == 2


def test_one_file_cannot_take_two_outputs(gate):
    for command in ("review", "show"):
        assert gate.run(command, "shop@1.0", "--out", "a.json", "--report", "a.json").code == 2
    assert gate.run("key", "generate", "--out", "k.pem", "--public-out", "policy.toml").code == 2
    assert not {"a.json", "k.pem"} & {path.name for path in gate.folder.iterdir()}


@pytest.mark.parametrize("slip", [("shop@9",), ("shop@1.0", "--env", "a", "--env", "b")])
def test_a_failed_review_sets_the_earlier_seal_aside_once(gate, tmp_path, slip):
    seal = (gate.folder / "good.seal").read_bytes()
    for name in ("a.seal", "a.seal", "b.seal"):
        (tmp_path / name).write_bytes(seal)
        result = gate.run("review", *slip, "--out", tmp_path / name)
        assert result.code != 0 and str(next(tmp_path.rglob("*.set-aside"))) in result.err
        assert (list(tmp_path.rglob("*.seal")), set_aside(tmp_path)) == ([], [seal])


def test_a_rerun_that_gets_the_same_seal_sets_nothing_aside(gate, tmp_path):
    for command in ("review", "review", "show"):
        result = gate.run(command, "shop@1.0", "--out", tmp_path / "a.seal")
        assert (result.code, result.err) == (0, "")
    assert [path.name for path in tmp_path.iterdir()] == ["a.seal"]


def test_a_seal_that_was_set_aside_is_never_an_artifact(gate, tmp_path):
    build = gate.build()
    for dist in (build.dist, Path(shutil.copytree(build.dist, tmp_path / "dist"))):
        out = Path(shutil.copy(gate.folder / "good.seal", dist / "a.seal"))
        flags = (*build.flags[:4], "--artifact", dist, "--out", out)
        gate.ok("review", "inside@1.0", *flags)
        assert sorted(path.name for path in dist.iterdir()) == ["a.seal", "app.bin"]
    assert len(set_aside(tmp_path / "state")) == 1
    shutil.copytree(gate.folder / ".shipseal-set-aside", build.dist / ".shipseal-set-aside")
    assert "set aside" in gate.run("record", "inside@2.0", *build.flags).err


def test_a_failed_show_keeps_a_good_seal_and_sets_a_revoked_one_aside(gate, tmp_path):
    good, dead = Path(shutil.copy(gate.folder / "good.seal", tmp_path)), tmp_path / "dead.seal"
    gate.ok("review", "cart@1.0", *gate.flags, "--out", dead)
    seal = dead.read_bytes()
    gate.ok("revoke", "cart@1.0", "--reason", "It leaks.")
    for release in ("shop@9", "cart@1.0"):
        assert gate.run("show", release, "--out", good).code != 0
    unreachable = ("--reviewer", f"http://127.0.0.1:{free_port()}")
    assert gate.run("show", "shop@1.0", "--out", good, *unreachable).code == 5
    assert gate.run("show", "cart@1.0", "--out", dead).code == 1
    assert (good.exists(), dead.exists(), set_aside(tmp_path)) == (True, False, [seal])


def test_show_sets_aside_a_seal_whose_key_was_revoked(embedded):
    release = f"{embedded.service()}@1.0"
    embedded.ok("review", release, *embedded.build().flags, "--out", "a.seal")
    keys = embedded.ok("trust", "export")["keys"]
    embedded.ok("key", "revoke", next(key["id"] for key in keys if key["use"] == "seal"))
    assert embedded.run("show", release, "--out", "a.seal").code == 1
    assert (list(embedded.folder.glob("*.seal")), len(set_aside(embedded.folder))) == ([], 1)


def test_a_review_whose_reader_has_gone_keeps_its_seal(gate, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "shipseal", "review", "shop@1.0", "--out", "a.seal"]
    settings = os.environ | {"SHIPSEAL_HOME": str(gate.home.path)}
    with os.fdopen(writer) as closed:
        assert subprocess.run(command, stdout=closed, env=settings, cwd=tmp_path).returncode == 141
    assert (tmp_path / "a.seal").read_bytes() == (gate.folder / "good.seal").read_bytes()


def test_on_a_full_disk_it_says_that_the_version_is_sealed(gate, tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    out = Path(shutil.copy(gate.folder / "good.seal", tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        result = gate.run("review", "full@1.0", *gate.flags, "--out", out, "--json")
    assert failure_of(result) == (2, "invalid") and "full@1.0 is sealed" in result.json["error"]
    assert (out.exists(), len(set_aside(tmp_path))) == (False, 1)
    fetch = result.json["remedy"].split("`")[1].replace("FILE", str(out))
    assert gate.ok(*fetch.split()[1:])["state"] == "sealed" and out.exists()


def test_the_python_api_saves_by_the_same_rules(gate, precious, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIPSEAL_HOME", str(gate.home.path))
    sealed, path = shipseal.review("shop@1.0"), tmp_path / "file"
    path.write_bytes(precious["private key"])
    with pytest.raises(shipseal.InputError):
        sealed.save(path)
    assert path.read_bytes() == precious["private key"]
    path.write_bytes(precious["seal"])
    assert sealed.save(path).read_bytes() == sealed.seal
    assert set_aside(tmp_path) == [precious["seal"]]
