"""What a recheck leaves behind: records beside the seals, log entries and webhook events."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, update

from shipseal.errors import RefusedError
from shipseal.gate.admin.log import check_log
from shipseal.model.identity import Right
from shipseal.store import search_index, tables
from tests.advisories.watch import SCANNED
from tests.support.codes import raises_code
from tests.support.osv import affected, catalog, record, span

CVE = "CVE-2031-0001"
HIT = record(aliases=[CVE])
WITHDRAWN = HIT | {"withdrawn": "2031-02-01T00:00:00Z"}
OTHER = record("OTHER-1", affected("elsewhere", span("introduced 0")))


def test_a_hit_is_recorded_once_beside_a_seal_that_stays_as_it_was(watch):
    watch.ship()
    watch.listen()
    seals, logged = watch.rows(tables.seals), len(watch.rows(tables.log_entries))
    watch.recheck(OTHER)
    assert (watch.rows(tables.rechecks), watch.found(CVE)) == ([], [])
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: watch.recheck(HIT).outcome, range(4))) == {"fail"}
    assert len(watch.rows(tables.log_entries)) == logged + 1
    assert watch.rows(tables.seals) == seals
    # Under another of its names, or once it is exploited, it is the same hit.
    watch.recheck(record("GHSA-1", aliases=[CVE]), catalog(CVE))
    assert watch.events() == [("release.affected", "TEST-1")]
    assert watch.found(CVE) == watch.found("TEST-1") == ["shop@1"]
    with watch.gate.database.write() as db:
        search_index.rebuild(db)
    assert watch.found(CVE) == ["shop@1"]


def test_only_a_change_to_the_same_record_takes_a_hit_back(watch):
    watch.ship()
    watch.recheck(HIT | {"database_specific": {"severity": "LOW"}}, catalog(CVE))
    (one,) = watch.recheck(OTHER).releases
    assert [hit.id for hit in one.earlier] == watch.open_hits() == ["TEST-1"]
    watch.recheck(record("TEST-1", affected("quill")))
    assert watch.open_hits() == ["TEST-1"]
    watch.recheck(WITHDRAWN)
    assert (watch.open_hits(), watch.found(CVE), len(watch.rows(tables.rechecks))) == ([], [], 2)


def test_only_an_admin_of_the_release_plants_or_clears_a_hit(watch):
    watch.ship()
    watch.add("most", "read", "review", "record", "approve", "deploy")
    watch.add("neighbour", "read", Right("admin", services=("cart",)))
    others = [{"by": "most"}, {"by": "neighbour"}, {"by": "most for owner"}, {"dry_run": True}]
    for fields in others:
        (one,) = watch.recheck(HIT, **fields).releases
        assert (one.outcome, one.recorded) == ("fail", False)
    assert watch.rows(tables.rechecks) == watch.rows(tables.recheck_marks) == []
    assert watch.recheck(HIT).releases[0].recorded
    for fields in others:
        watch.recheck(WITHDRAWN, **fields)
    assert watch.open_hits() == ["TEST-1"]


def test_a_hit_that_was_waived_is_told_when_its_waiver_expires(watch):
    watch.ship()
    watch.listen()
    watch.policy(SCANNED + watch.waiver(CVE))
    watch.recheck(HIT)
    assert watch.events() == []
    watch.let_pass(days=2)
    for _ in range(2):
        watch.recheck(HIT)
        assert watch.events() == [("waiver.expired", CVE)]


@pytest.mark.parametrize(
    "change", [delete(tables.rechecks), update(tables.rechecks).values(version="2")]
)
def test_the_log_shows_a_record_that_was_removed_or_moved(watch, change):
    watch.ship()
    watch.recheck(HIT)
    check_log(watch.gate, watch.caller("owner"), "")
    with watch.gate.database.write() as db:
        db.execute(change)
    with raises_code("store_damaged", RefusedError, "recheck"):
        check_log(watch.gate, watch.caller("owner"), "")
