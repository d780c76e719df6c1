"""The records are checked against the log, in both directions, by each tenant's auditor."""

import contextlib
import json

import pytest
from sqlalchemy import delete, insert, select, text, update

from shipseal.errors import RefusedError
from shipseal.gate.admin import log
from shipseal.server.pages import log as log_page
from shipseal.store import tables
from tests.pages.office import Office
from tests.support import cli, deployment
from tests.support.builds import APPROVAL_POLICY
from tests.support.codes import failure_of, raises_code


@pytest.fixture(scope="module")
def gate(tmp_path_factory, new_store):
    """A gate with each kind of record, and a second tenant with a seal of its own."""
    with deployment.embedded(tmp_path_factory.mktemp("records"), new_store()) as gate:
        build, person = gate.build(), gate.identity("person", "approve")
        gate.set_policy("shop", "[tests]\n")
        gate.set_policy("bank", APPROVAL_POLICY)
        for version in ("1.0", "1.1"):
            gate.ok("review", f"shop@{version}", *build.flags)
        gate.ok("revoke", "shop@1.1", "--reason", "It leaks.")
        gate.ok("key", "rotate")
        assert gate.run("review", "shop@2.0", *gate.build(failed=1).flags).code == 1
        waiting = gate.run("review", "bank@1.0", *build.flags, "--json").json
        decision = (waiting["id"], "--digest", waiting["digest"])
        gate.run("reject", *decision, "--comment", "Not yet.", who=person)
        gate.ok("withdraw", waiting["id"], who=person)
        waiting = gate.run("review", "bank@1.0", "--json").json
        gate.ok("approve", waiting["id"], "--digest", waiting["digest"], who=person)
        gate.ok("identity", "remove", gate.identity("service", "read"))
        roles = ("admin", "record", "review")
        gate.tenant = gate.identity("person", *roles, flags=("--tenant", "acme"))
        gate.ok("review", "blog@1.0", *build.flags, "--policy", "shop.toml", who=gate.tenant)
        yield gate


@contextlib.contextmanager
def damaged(gate, harm):
    """Harm the store for a while."""
    database = gate.gate.database
    with database.write() as db:
        saved = {t: db.execute(select(t)).mappings().all() for t in tables.metadata.sorted_tables}
        harm(db)
    try:
        yield
    finally:
        with database.write() as db:
            for table, rows in saved.items():
                db.execute(delete(table))
                if rows:
                    db.execute(insert(table), [dict(row) for row in rows])


def sql(*statements):
    return lambda db: [db.execute(text(each)) for each in statements]


def edit(table, where, old, new, *statements):
    """Replace text in the documents of some rows."""

    def harm(db):
        for document in db.scalars(select(table.c.document).where(text(where))).all():
            assert old.encode() in document
            edited = document.replace(old.encode(), new.encode())
            db.execute(update(table).where(table.c.document == document), {"document": edited})
        sql(*statements)(db)

    return harm


def flip(field):
    """Change one digest of a seal's record."""

    def harm(db):
        where = "service = 'shop' AND version = '1.0'"
        old = json.loads(db.scalar(select(tables.seals.c.document).where(text(where))))[field]
        edit(tables.seals, where, old, old[::-1])(db)

    return harm


def copy(table, **changes):
    def harm(db):
        row = dict(db.execute(select(table).limit(1)).mappings().one())
        db.execute(insert(table), row | changes)

    return harm


SEALED_NOW = "UPDATE reviews SET state = 'sealed' WHERE state = 'refused'"
HARMS = {
    "entry 4 is filed": sql("UPDATE log_entries SET tenant = 'acme' WHERE position = 4"),
    "entries were dropped": sql("DELETE FROM log_entries"),
    "stored tree": sql("DELETE FROM log_nodes WHERE id = 0"),
    "tree or size": sql("UPDATE log_head SET size = size + 1"),
    "shop@1.0 in production is in the log": sql("DELETE FROM seals WHERE version = '1.0'"),
    "shop@9 in production is in the store": copy(tables.seals, id=99, version="9", service="shop"),
    "in its revocation": sql("UPDATE seals SET revoked = false"),
    "in its order": sql("UPDATE seals SET version_order = document"),
    "1.0 in production differs from the log in its contents": flip("artifacts_sha256"),
    "differs from the log in its contents": flip("verdict_sha256"),
    "its contents": flip("key_id"),
    "is damaged": flip("seal_sha256"),
    "in its state": sql(SEALED_NOW),
    "its state": edit(tables.reviews, "version = '2.0'", '"refused"', '"sealed"', SEALED_NOW),
    "is in the log, and not": sql("DELETE FROM reviews WHERE state = 'refused'"),
    "the review new is in the store": copy(tables.reviews, id="new"),
    "decision 1 of bank@1.0": sql("DELETE FROM approvals"),
    "decision 3 of bank@1.0": copy(tables.approvals, id=99),
    "in its withdrawal": sql("UPDATE approvals SET withdrawn = ''"),
    "in its seal": sql("UPDATE reviews SET seal_sha256 = ''"),
    "in its decision": edit(tables.approvals, "withdrawn != ''", '"reject"', '"approve"'),
    "in its identity": sql("UPDATE approvals SET identity = 'another'"),
    "version 1 of the policy for bank": sql("DELETE FROM policies WHERE service = 'bank'"),
    "in its text": sql("UPDATE policies SET sha256 = (SELECT min(sha256) FROM policies)"),
    "in its rights": edit(tables.identities, "name = 'person-1'", '"approve"', '"admin"'),
    "the identity person-1 is in the log": sql("DELETE FROM identities WHERE name = 'person-1'"),
    "in its credentials": copy(tables.credentials, handle="https://issuer.example.org"),
    "in its end": sql("UPDATE keys SET not_after = '2999-01-01T00:00:00Z' WHERE not_after != ''"),
    "the key other is in the store": copy(tables.keys, id="other", use="card", not_after="1"),
}


def test_a_sound_store_is_verified_and_says_what_was_checked(gate):
    counts = {"seals": 4, "reviews": 6, "approvals": 2, "policies": 3, "identities": 4, "keys": 3}
    assert gate.ok("log", "verify")["records"] == counts
    assert "seals (4), reviews (6)" in gate.run("log", "verify").out
    theirs = gate.ok("log", "verify", "--since", "blog-1.0-production.seal", who=gate.tenant)
    own = {"seals": 1, "reviews": 1, "policies": 1, "identities": 1, "keys": 3}
    assert (theirs["tenant"], theirs["records"]) == ("acme", own)


@pytest.mark.parametrize("said", HARMS)
def test_each_harm_is_found_and_named(gate, said):
    with damaged(gate, HARMS[said]):
        result, doctor = gate.run("log", "verify", "--json"), gate.run("doctor")
    code = "log_altered" if said == "entries were dropped" else "store_damaged"
    assert (failure_of(result), said in result.err) == ((1, code), True), result.err
    assert (doctor.code, said in doctor.out) == (1, True), doctor.err


def test_an_auditor_learns_of_its_own_records_and_of_no_others(gate):
    with damaged(gate, sql("DELETE FROM seals")):
        theirs = gate.run("log", "verify", who=gate.tenant)
    assert (theirs.code, "blog@1.0" in theirs.err, "shop" in theirs.err) == (1, True, False)
    with damaged(gate, sql("DELETE FROM seals WHERE tenant = 'default'")):
        assert gate.run("log", "verify", who=gate.tenant).code == 0
    with damaged(gate, sql("UPDATE log_entries SET tenant = 'hidden' WHERE tenant = 'acme'")):
        theirs = gate.run("log", "verify", who=gate.tenant)
    assert (theirs.code, "filed" in theirs.err, "hidden" in theirs.err) == (1, True, False)


def test_a_missing_head_is_named_and_starts_no_new_history(gate):
    with damaged(gate, sql("DELETE FROM log_head")):
        before = gate.state()
        for command in (("log", "verify"), ("list",), ("init",)):
            result = gate.run(*command, "--json")
            assert failure_of(result) == (1, "store_damaged")
            assert "log_head has 0 rows" in result.json["error"]
        doctor = gate.run("doctor")
        assert (doctor.code, "log_head has 0 rows" in doctor.out) == (1, True)
        with raises_code("store_damaged", RefusedError, r"0 rows"):
            gate.gate.database.query(log.check_store)
        assert gate.state() == before


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig"])
def test_an_export_verifies_as_a_shell_saves_it(gate, tmp_path, encoding):
    export = tmp_path / "log.jsonl"
    export.write_bytes(gate.run("log", "export").out.replace("\n", "\r\n").encode(encoding))
    result = cli.run("log", "verify", export, "--trust", gate.trust_file(), "--since", export)
    assert (result.code, "none was checked" in result.out) == (0, True), result.err


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM log_entries",
        "DELETE FROM log_head",
        "DELETE FROM identities WHERE name = 'reviewer'",
        "UPDATE log_entries SET tenant = 'acme' WHERE position = 1",
    ],
)
def test_the_log_page_does_not_vouch_for_a_damaged_store(served, harm):
    client = Office(served.gate, served.reviewer).client("owner")
    assert "These records agree with it" in client.get("/log").text
    with damaged(served, sql(harm)):
        page = client.get("/log")
    assert (page.status_code, "Not verified" in page.text) == (200, True)


def test_the_page_of_a_long_log_says_what_it_has_not_checked(served, monkeypatch):
    monkeypatch.setattr(log_page, "CHECKED_UNASKED", 1)
    page = Office(served.gate, served.reviewer).client("owner").get("/log").text
    assert ("Not checked yet" in page, "records agree with it" in page) == (True, False)
