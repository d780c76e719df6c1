"""`shipseal audit` and the Python API, against a running reviewer and a home of 0.1.0."""

import datetime
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from sqlalchemy import update

import shipseal
from shipseal.audit.saving import staged
from shipseal.errors import InputError, RefusedError, ServiceError
from shipseal.store.tables import log_entries
from tests.audit.quarter import rows
from tests.store.test_recovery import backed_up, review, roll_back
from tests.support import cli
from tests.support.codes import raises_code
from tests.support.deployment import embedded, served

ALWAYS = ("--since", "2020-01-01", "--until", "2099-12-31")
RELEASED = Path(__file__).parents[1] / "compatibility" / "stored" / "0.1.0"


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_home_of_the_first_release_audits(tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    home = {"SHIPSEAL_HOME": folder / "home"}
    assert cli.run("audit", *ALWAYS, "--out", "audit", cwd=folder, env=home).code == 0
    standings = [("1.0", "standing"), ("1.1", "standing"), ("1.2", "revoked")]
    assert rows(folder / "audit", "releases", "version", "standing") == standings
    assert (
        cli.run("log", "verify", "audit/log.jsonl", "--trust", "trust.json", cwd=folder).code == 0
    )

    monkeypatch.setenv("SHIPSEAL_HOME", str(folder / "home"))
    made = shipseal.export_audit(
        folder / "again", since=datetime.date(2020, 1, 1), until="2099-12-31", service="shop"
    )
    assert (made.counts["releases"], made.proof) == (3, "signed_statement")
    assert shipseal.verify_audit(made.folder, trust=folder / "trust.json") == made
    (made.folder / "access.csv").unlink()
    with raises_code("audit_altered", shipseal.RefusedError, r"access\.csv"):
        shipseal.verify_audit(made.folder, trust=folder / "trust.json")


def test_a_limited_reader_exports_from_a_running_reviewer(tmp_path, new_store):
    with served(tmp_path, new_store()) as gate:
        shop, other = gate.service(), gate.service()
        reader = gate.identity("person", "read", flags=("--service", shop))
        trust, before = gate.trust_file(), gate.state()
        made = gate.ok("audit", *ALWAYS, "--out", "audit", who=reader)
        assert gate.run("audit", *ALWAYS, "--out", "x", "--service", other, who=reader).code == 5
        assert gate.state() == before
    assert rows(tmp_path / "audit", "policies", "service") == [(shop,)]
    assert not (tmp_path / "x").exists()
    checked = cli.run("audit", "verify", "audit", "--trust", trust, "--json", cwd=tmp_path)
    assert checked.json == {"verified": True, **made}


@pytest.mark.sqlite_only
def test_a_store_that_lost_history_is_audited_only_once_recovered_and_says_so(tmp_path):
    with embedded(tmp_path) as gate:
        shop = backed_up(gate)
        assert review(gate, f"{shop}@1.1").code == 0
        gate.ok("revoke", f"{shop}@1.0", "--reason", "It leaks.")
        lost = gate.trust_file()
        roll_back(gate)
        export = ("audit", *ALWAYS, "--out", "audit")
        assert gate.run(*export, "--json").json["code"] == "store_behind"
        gate.ok("store", "recover", lost)
        gate.ok(*export)
        checked = gate.ok("audit", "verify", "audit", "--trust", lost)
    assert any("backup" in note for note in checked["notes"])
    assert rows(tmp_path / "audit", "releases", "version", "standing") == [("1.0", "revoked")]


@pytest.mark.parametrize(
    "words",
    [
        ("--out", "audit"),
        (*ALWAYS, "--out", "audit", "--since", "2021-01-01"),
        (*ALWAYS, "--out", "audit", "--env", ""),
        (*ALWAYS, "--out", "."),
        (*ALWAYS, "--out", "where-no-gate-is"),
        ("--env", "staging", "verify", "audit", "--trust", "trust.json"),
    ],
)
def test_wrong_usage_writes_nothing(tmp_path, words):
    assert cli.run("audit", *words, cwd=tmp_path).code == 2
    assert tree(tmp_path) == {}


def test_an_export_replaces_an_empty_folder_or_its_own_untouched_earlier_one(told, copy):
    (empty := copy.parent / "empty").mkdir()
    for out in (empty, copy):
        told.export(out)
    assert sorted(path.name for path in copy.parent.iterdir()) == ["audit", "empty", "trust.json"]
    assert (empty / "releases.csv").read_bytes() == (copy / "releases.csv").read_bytes()


@pytest.mark.parametrize("kept", ["notes.txt", "releases.csv", "audit.json", "another period"])
def test_an_export_destroys_nothing(told, copy, kept):
    asked = {"until": "2091-05-31"} if kept == "another period" else {}
    if not asked:
        (copy / kept).write_text("mine")
    before = tree(copy.parent)
    for out in (copy, copy.parent, copy.parent / "trust.json"):
        with pytest.raises(InputError):
            told.export(out, **asked)
    assert tree(copy.parent) == before


def test_a_failed_export_leaves_no_folder(told, tmp_path):
    with zipfile.ZipFile(escaping := BytesIO(), "w") as archive:
        archive.writestr("../../../outside", "")
    for data in (told.archive()[:-99], escaping.getvalue()):
        with pytest.raises(ServiceError), staged(data, tmp_path / "new" / "audit"):
            pass
    with pytest.raises(KeyboardInterrupt), staged(told.archive(), tmp_path / "new" / "audit"):
        raise KeyboardInterrupt
    assert tree(tmp_path) == {}


def test_the_gate_signs_no_audit_of_a_damaged_log(gate):
    with gate.gate.database.write() as db:
        db.execute(update(log_entries).where(log_entries.c.position == 3).values(entry=b"{}"))
    with pytest.raises(RefusedError) as refused:
        gate.archive(service="shop")
    assert refused.value.code == "store_damaged"
