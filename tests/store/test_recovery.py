"""A store that is older than its history seals nothing until an operator has recovered."""

import datetime
import shutil
from contextlib import closing

import pytest
from sqlalchemy import delete, text

from shipseal.gate.admin import keys
from shipseal.gate.transaction import utc_now
from shipseal.store import copying, tables
from shipseal.store.database import Database
from tests.pages.office import Office
from tests.support.builds import APPROVAL_POLICY
from tests.support.codes import failure_of


def roll_back(gate, backup="gate.backup"):
    """Put an older store in place behind the gate's back, as a copied file or a failover does."""
    with (
        closing(Database(f"sqlite:///{gate.folder / backup}")) as old,
        old.read() as source,
        gate.gate.database.write() as db,
    ):
        for table in tables.metadata.sorted_tables:
            db.execute(delete(table))
        copying.copy_rows(source, db)


def forget(gate):
    """Leave the home as one that was itself restored from the same day."""
    gate.home.log_mark.path.unlink()


def review(gate, release, *flags, **options):
    return gate.run("review", release, *gate.build().flags, *flags, **options)


def verifies(gate, seal, trust):
    flags = ("--seal-only", "--trust", trust, "--release", seal.partition("-")[0])
    return gate.run("verify", f"{seal}-production.seal", *flags).code == 0


def backed_up(gate):
    service = gate.service()
    assert review(gate, f"{service}@1.0").code == 0
    (gate.folder / "gate.backup").unlink(missing_ok=True)
    gate.ok("store", "backup", "gate.backup")
    return service


def test_lost_revocations_and_keys_come_back_from_a_trust_file(anywhere):
    gate, shop = anywhere, backed_up(anywhere)
    for version in ("1.1", "1.2"):
        assert review(gate, f"{shop}@{version}").code == 0
        gate.ok("key", "rotate")
    for version in ("1.0", "1.1"):
        gate.ok("revoke", f"{shop}@{version}", "--reason", "It leaks.")
    newest = gate.trust_file()
    kept = newest.read_bytes()
    roll_back(gate)

    refused = review(gate, f"{shop}@2.0")
    assert (refused.code, "store recover" in refused.err) == (5, True), refused.err
    assert [gate.run(*each).code for each in (("doctor",), ("log", "verify"))] == [1, 1]
    assert gate.run("trust", "export", "--out", newest).code == 5
    assert newest.read_bytes() == kept

    done = gate.ok("store", "recover", newest)
    assert done["revocations"] == [f"{shop}@{v} in production" for v in ("1.0", "1.1")]
    assert (len(done["keys"]), done["gaps"]) == (3, [])
    assert "log.recovered" in gate.run("log", "export").out
    assert review(gate, f"{shop}@2.0", "--trust", newest).code == 0
    gate.ok("trust", "export", "--out", newest)
    good = [verifies(gate, f"{shop}-{v}", newest) for v in ("1.0", "1.1", "1.2", "2.0")]
    assert good == [False, False, True, True]
    for version in ("1.0", "1.1"):
        again = review(gate, f"{shop}@{version}")
        assert (again.code, "never sealed again" in again.out + again.err) == (1, True)
    assert gate.ok("log", "verify")["records"]["revocations of lost seals"] == 1
    assert gate.ok("doctor", "--trust", newest)["healthy"]
    before = gate.state()
    assert gate.ok("store", "recover", newest)["revocations"] == []
    assert gate.state() == before


def test_a_trust_file_alone_shows_the_loss_and_the_home_remembers_it(anywhere):
    gate, shop = anywhere, backed_up(anywhere)
    assert review(gate, f"{shop}@1.1").code == 0
    newest = gate.trust_file()
    roll_back(gate)
    forget(gate)
    # The log grows past the file's, so its size no longer tells.
    for _ in range(8):
        gate.service()
    assert gate.run("doctor", "--trust", newest).code == 1
    assert review(gate, f"{shop}@1.1", "--trust", newest).code == 5
    assert review(gate, f"{shop}@1.1").code == 5
    assert gate.ok("store", "recover", "--trust", newest)["lost_log_size"]
    assert review(gate, f"{shop}@1.2", "--trust", newest).code == 0


def test_a_loss_that_no_file_covers_must_be_accepted(embedded):
    gate, shop = embedded, backed_up(embedded)
    gate.service()
    older = gate.trust_file()
    gate.ok("revoke", f"{shop}@1.0", "--reason", "It leaks.")
    newest = gate.trust_file()
    roll_back(gate)
    before = gate.state()
    for files in ((), (older,)):
        result = gate.run("store", "recover", *files, "--json")
        assert (result.code, result.json["code"]) == (1, "recovery_incomplete")
        assert gate.state() == before
    assert gate.ok("store", "recover", older, "--accept-loss")["gaps"]
    assert review(gate, f"{shop}@1.1").code == 0

    # A file that turns up later is neither overwritten nor passed over.
    assert gate.run("trust", "export", "--out", newest).code == 5
    assert review(gate, f"{shop}@1.2", "--trust", newest).code == 5
    assert f"{shop}@1.0" in gate.run("doctor", "--trust", newest).out
    assert gate.ok("store", "recover", newest)["revocations"]


def test_a_key_file_that_the_store_lacks_shows_the_loss(embedded):
    gate, shop = embedded, backed_up(embedded)
    old = gate.ok("trust", "export", "--pem")
    key = gate.ok("key", "rotate")["id"]
    roll_back(gate)
    forget(gate)
    assert key[:16] in review(gate, f"{shop}@1.1").err
    assert gate.run("store", "recover").code == 1
    gate.ok("store", "recover", "--accept-loss")
    assert gate.ok("trust", "export", "--pem") != old
    assert gate.home.key_path(key).exists()
    assert review(gate, f"{shop}@1.1").code == 0
    gate.ok("log", "verify")


def test_a_revoked_key_stays_revoked_and_a_lost_one_is_replaced(embedded):
    gate, shop = embedded, backed_up(embedded)
    gate.ok("key", "revoke", gate.ok("trust", "export")["keys"][0]["id"])
    assert review(gate, f"{shop}@1.1").code == 0
    newest = gate.trust_file()
    lost = next(k for k in gate.ok("trust", "export")["keys"] if not k["not_after"])
    roll_back(gate)
    gate.home.key_path(lost["id"]).unlink()
    gate.ok("store", "recover", newest)
    assert review(gate, f"{shop}@1.2").code == 0
    trust = gate.trust_file()
    assert [verifies(gate, f"{shop}-1.{n}", trust) for n in range(3)] == [False, True, True]
    gate.ok("log", "verify")


def test_each_tenant_needs_its_own_file(embedded):
    gate, roles = embedded, ("admin", "record", "review")
    theirs = gate.identity("person", *roles, flags=("--tenant", "acme"))
    policy = ("--policy", f"{backed_up(gate)}.toml")
    assert review(gate, "blog@1.0", *policy, who=theirs).code == 0
    gate.ok("revoke", "blog@1.0", "--reason", "It leaks.", who=theirs)
    gate.ok("trust", "export", "--out", "acme.json", who=theirs)
    own = gate.trust_file()
    roll_back(gate)
    assert "tenant acme" in gate.run("store", "recover", own).err
    gate.ok("store", "recover", own, "acme.json")
    assert review(gate, "blog@1.0", *policy, who=theirs).code == 1
    assert gate.ok("trust", "export")["revocations"] == []
    gate.ok("log", "verify", who=theirs)
    with gate.gate.database.write() as db:
        db.execute(text("DELETE FROM lost_revocations"))
    result = gate.run("log", "verify", "--json", who=theirs)
    assert failure_of(result) == (1, "store_damaged")
    assert "revocation of blog@1.0" in result.json["error"]


def test_a_waiting_review_is_not_sealed_by_an_approval_either(embedded):
    gate, person = embedded, embedded.identity("person", "approve")
    waiting = review(gate, f"{gate.service(APPROVAL_POLICY)}@1.0", "--json").json
    gate.ok("store", "backup", "gate.backup")
    gate.ok("reject", waiting["id"], "--digest", waiting["digest"], "--comment", "No.", who=person)
    roll_back(gate)
    before = gate.state()
    result = gate.run("approve", waiting["id"], "--digest", waiting["digest"], who=person)
    assert (result.code, gate.state()) == (5, before)


@pytest.mark.parametrize("current", [True, False])
def test_only_an_older_backup_needs_a_recovery(embedded, new_store, current):
    gate, shop = embedded, backed_up(embedded)
    if not current:
        gate.service()
    trust = gate.trust_file()
    gate.gate.database.close()
    gate.home.database.unlink(missing_ok=True)
    env = {"SHIPSEAL_DATABASE_URL": new_store()}
    restored = gate.run("store", "restore", "gate.backup", env=env)
    assert (restored.code, "older" in restored.err) == (0, not current)
    assert review(gate, f"{shop}@1.1", "--trust", trust, env=env).code == (0 if current else 5)


def test_the_file_of_another_gate_recovers_nothing(embedded, served):
    before = embedded.state()
    assert embedded.run("store", "recover", served.trust_file()).code == 2
    assert embedded.state() == before


def test_a_mark_that_is_torn_or_old_stops_nothing(embedded):
    mark = embedded.home.log_mark
    old = shutil.copy(mark.path, embedded.folder)
    shop = embedded.service()
    for version, content in enumerate((b"", mark.path.read_bytes()[:40], None)):
        mark.path.write_bytes(content) if content is not None else shutil.copy(old, mark.path)
        assert review(embedded, f"{shop}@1.{version}").code == 0
        assert mark.read() == embedded.ok("trust", "export")["checkpoint"]


@pytest.mark.parametrize("rotations", [1, 2])
def test_a_rotation_under_a_clock_that_is_ahead(embedded, monkeypatch, rotations):
    gate, shop = embedded, backed_up(embedded)
    owner = Office(gate.gate, "").caller("owner")
    with monkeypatch.context() as patch:
        patch.setattr(gate.gate, "clock", lambda: utc_now() + datetime.timedelta(days=400))
        for _ in range(rotations):
            keys.rotate(gate.gate, owner, "seal")
    # The second one takes its date from the first, as an earlier version's took it from the clock.
    if rotations == 2:
        blocked = review(gate, f"{shop}@1.1")
        assert (blocked.code, "key rotate" in blocked.err) == (5, True)
        assert "key rotate" in gate.run("doctor").out
        gate.ok("key", "rotate")
        ends = [key["not_after"] for key in gate.ok("trust", "export")["keys"]]
        assert max(ends) < (utc_now() + datetime.timedelta(days=1)).isoformat()
    assert review(gate, f"{shop}@1.1").code == 0
    trust = gate.trust_file()
    assert verifies(gate, f"{shop}-1.0", trust) and verifies(gate, f"{shop}-1.1", trust)
    assert gate.ok("doctor")["healthy"]


def test_answers_from_a_store_that_lost_history_say_so(embedded):
    gate, shop = embedded, backed_up(embedded)
    questions = (("running",), ("find", "left-pad"))
    assert [gate.ok(*each)["store_behind"] for each in questions] == [False, False]
    gate.ok("deployed", f"{shop}@1.0")
    trust = gate.trust_file()
    roll_back(gate)
    for question in questions:
        assert gate.ok(*question)["store_behind"]
        assert "store recover" in gate.run(*question).out
    gate.ok("store", "recover", trust)
    assert [gate.ok(*each)["store_behind"] for each in questions] == [False, False]
