"""How `deployed` and `observe` make one record of what runs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from operator import call

import pytest
from msgspec.structs import replace
from sqlalchemy import text

from shipseal.canonical import canonical, decode, sha256
from shipseal.errors import DeniedError, InputError, NotFoundError, RefusedError
from shipseal.gate.admin.log import check_store
from shipseal.gate.deployments.ledger import Ledger
from shipseal.gate.releases import search
from shipseal.messages.search import FindQuery
from shipseal.model.identity import Right
from shipseal.model.origin import Origin, ResolvedImage, checked_origin, read_index
from shipseal.model.records import LogEntry
from shipseal.store import log, search_index
from tests.gate.driver import Driver
from tests.pages.office import image, pod_image

ONE, TWO, SIDE, STRAY = map(image, ("one", "two", "side", "stray"))
#: The other tests, and the gate's model test, run the same queries on PostgreSQL.
logic = pytest.mark.sqlite_only


@pytest.fixture
def gate(tmp_path, new_store):
    """`shop` 1 and 2 ship an image each, and `docs` 1 ships files."""
    with closing(Driver(tmp_path, new_store)) as gate:
        gate.policy("[tests]\n")
        for release, images in (("shop@1", [ONE]), ("shop@2", [TWO]), ("docs@1", [])):
            gate.review(release, images=images)
        yield gate


def runs(gate, **filters):
    found = gate.running(**filters).running
    return {f"{each.service}@{each.version}": ",".join(each.clusters) for each in found}


def actions(answer):
    return [f"{each.subject} {each.action}" for each in answer.changes]


def ledger(gate):
    entries = gate.read(lambda db: list(log.entries(db)))
    return Ledger(decode(entry, LogEntry, "an entry") for entry in entries)


@logic
def test_going_back_is_a_rollback_and_going_forward_again_is_none(gate):
    steps = [actions(gate.deployed(f"shop@{version}")) for version in "12112"]
    assert steps == [
        ["shop@1 deployed"],
        ["shop@2 deployed in place of 1"],
        ["shop@1 rolled back from 2"],
        [],
        ["shop@2 deployed in place of 1"],
    ]


@logic
def test_versions_with_no_order_roll_back_by_when_they_were_sealed(gate):
    for version in ("f00dfac", "0ddba11"):
        gate.review(f"api@{version}")
    steps = [gate.deployed(f"api@{v}").changes[0].kind for v in ("f00dfac", "0ddba11", "f00dfac")]
    assert steps == ["deployed", "deployed", "rollback"]


def test_jobs_that_say_the_same_at_once_make_one_change(gate):
    calls = [partial(gate.deployed, "docs@1"), partial(gate.observe, ONE)] * 4
    with ThreadPoolExecutor(len(calls)) as threads:
        made = [each.kind for answer in threads.map(call, calls) for each in answer.changes]
    assert sorted(made) == ["deployed", "started"]


@logic
def test_a_canary_runs_alongside_until_it_is_promoted(gate):
    gate.deployed("shop@1")
    gate.next_second()
    gate.deployed("shop@2", alongside=True)
    _, canary = gate.running().running
    gate.next_second()
    assert actions(gate.deployed("shop@2")) == ["shop@2 deployed in place of 1"]
    assert gate.running().running == (canary,)


def test_a_rollout_that_lags_is_no_rollback_and_an_undo_in_the_cluster_is_one(gate):
    gate.observe(ONE)
    gate.deployed("shop@2")
    assert actions(gate.observe(ONE, TWO)) == ["shop@1 seen running"]
    assert gate.deployed("shop@2").changes == ()
    gate.observe(TWO)
    assert actions(gate.observe(ONE, TWO)) == ["shop@1 seen rolled back from 2"]
    gate.observe(ONE)
    assert actions(gate.deployed("shop@1")) == ["shop@1 rolled back from 2"]


@logic
def test_a_pod_list_speaks_only_for_its_own_cluster_and_for_images(gate):
    gate.deployed("docs@1")
    gate.deployed("shop@2")
    since = gate.running(service="shop").running[0].since
    gate.next_second()
    gate.observe(ONE, cluster="us")
    assert runs(gate) == {"docs@1": "default", "shop@1": "us", "shop@2": "default"}
    gate.observe(TWO, cluster="eu")
    assert runs(gate) == {"docs@1": "default", "shop@1": "us", "shop@2": "eu"}
    assert gate.running(service="shop").running[1].since == since
    assert gate.deployed("shop@2").changes == ()
    gate.observe(cluster="us", retire=True)
    gate.observe(STRAY)
    assert runs(gate) == {"docs@1": "default", "shop@2": "eu"}
    assert [each.name for each in gate.running().clusters] == ["default", "eu"]
    gate.deployed("docs", stopped=True)
    assert gate.deployed("docs", stopped=True).changes == ()
    assert runs(gate) == {"shop@2": "eu"}


@logic
def test_a_pod_list_that_tells_nothing_new_only_moves_the_time_that_it_was_seen(gate):
    gate.observe(ONE, STRAY)
    size, later = gate.log_size(), gate.next_second()
    mirrored = image("stray", "mirror.example.org/app")
    assert gate.observe(image("one", "mirror.example.org/other"), mirrored).changes == ()
    assert (gate.log_size(), gate.running().clusters[0].last_seen) == (size, later)


@logic
def test_a_revoked_release_goes_on_running_and_cannot_be_deployed(gate):
    gate.deployed("shop@1")
    gate.revoke("shop@1")
    (unsealed,) = gate.observe(ONE, ignore_images=("*",)).unsealed
    assert (unsealed.cause, unsealed.release) == ("revoked", "shop@1")
    gate.revoke_key()
    for release in ("shop@1", "shop@2", "shop@3"):
        with pytest.raises(RefusedError) as refusal:
            gate.deployed(release)
        assert refusal.value.code == "deployment_refused"
    refused = [each.cause for each in ledger(gate).deployments if each.kind == "refused"]
    assert refused == ["revoked", "key_revoked", "not_sealed"]
    assert [(each.version, each.standing) for each in gate.running().running] == [("1", "revoked")]


@logic
def test_a_seal_counts_only_in_its_own_environment_and_tenant(gate):
    gate.add("other", "deploy", "read", tenant="other")
    for fields in ({"environment": "staging"}, {"by": "other"}):
        seen = gate.observe(ONE, **fields)
        assert (seen.running, [each.cause for each in seen.unsealed]) == ((), ["not_sealed"])
    assert [each.environment for each in gate.running().unsealed] == ["staging"]
    assert [each.environment for each in gate.running("other").unsealed] == ["production"]


@logic
def test_an_index_is_matched_through_either_digest(gate):
    both = pod_image(STRAY)
    seen = gate.observe(replace(both, digests=(*both.digests, *pod_image(ONE).digests)))
    assert (seen.unsealed, runs(gate)) == ((), {"shop@1": "default"})


def test_an_image_that_several_releases_share_does_not_make_them_all_run(gate):
    app = [image(f"cart {n}") for n in range(3)]
    for release, own in (("cart@1", app[0]), ("cart@2", app[1]), ("mail@1", app[2])):
        gate.review(release, images=[own, SIDE])
    gate.review("shop@3", images=[TWO])
    for release in ("mail@1", "cart@2", "shop@2"):
        gate.deployed(release)
    assert gate.observe(app[0], SIDE, TWO).unsealed == ()
    assert set(runs(gate)) == {"cart@1", "shop@2"}


@logic
def test_an_image_that_has_not_started_is_checked_and_not_recorded(gate):
    pending = (pod_image(each, started=False) for each in (TWO, STRAY, "app:latest"))
    seen = gate.observe(ONE, *pending)
    assert [(e.cause, e.since) for e in seen.unsealed] == [("not_sealed", ""), ("no_digest", "")]
    assert (set(runs(gate)), gate.running().unsealed) == ({"shop@1"}, ())


@logic
def test_what_is_left_out_is_named_in_the_log(gate):
    dns = pod_image(image("dns"), namespaces=("kube-system",))
    spread = pod_image(STRAY, namespaces=("kube-system", "shop"))
    ours, proxy = pod_image(ONE, namespaces=("kube-system",)), image("p", "mesh.example.org/proxy")
    patterns = {"ignore_namespaces": ("kube-*",), "ignore_images": ("mesh.example.org/*",)}
    seen = gate.observe(dns, spread, ours, proxy, **patterns)
    assert ([e.image for e in seen.unsealed], set(seen.ignored)) == (
        [STRAY],
        {dns.reference, proxy},
    )
    assert set(runs(gate)) == {"shop@1"}
    gate.observe(spread, ours)
    named = [(each.ignored_namespaces, each.ignored_images) for each in ledger(gate).reports]
    assert named == [tuple(patterns.values()), ((), ())]


@logic
def test_a_request_that_is_refused_changes_nothing(gate):
    gate.observe(ONE, cluster="eu")
    gate.add("shop-ci", Right("deploy", ("shop",), ("production",)))
    before = gate.log_size(), gate.running().running
    for error, request in (
        (InputError, lambda: gate.observe(cluster="eu")),
        (InputError, lambda: gate.observe(STRAY, cluster="eu", ignore_images=("*",))),
        (InputError, lambda: gate.observe("bad name\x1b")),
        (InputError, lambda: gate.observe(*(f"app:{n}" for n in range(5001)))),
        (NotFoundError, lambda: gate.observe(cluster="ue", retire=True)),
        (InputError, lambda: gate.deployed("shop", stopped=True)),
        (NotFoundError, lambda: gate.deployed("shpo", stopped=True)),
        (InputError, lambda: gate.deployed("shop@2", reason="password=hunter22")),
        (InputError, lambda: gate.running(at="yesterday")),
        (NotFoundError, lambda: gate.running(environment="prod")),
        (DeniedError, lambda: gate.observe(TWO, by="shop-ci")),
        (DeniedError, lambda: gate.deployed("docs@1", "shop-ci")),
        (DeniedError, lambda: gate.running("shop-ci")),
    ):
        with pytest.raises(error):
            request()
    assert (gate.log_size(), gate.running().running) == before


def test_a_reader_of_one_service_is_told_that_images_are_not_listed(gate):
    gate.deployed("docs@1")
    gate.observe(ONE, STRAY)
    gate.add("writer", Right("read", ("docs",)))
    answer = gate.running("writer")
    assert (runs(gate, by="writer"), answer.unsealed) == ({"docs@1": "default"}, ())
    assert (answer.all_services, gate.running().all_services) == (False, True)
    found = gate.find("quill", "owner", running=True)
    assert (found.found, found.searched, found.unscanned, found.unsealed) == (2, 2, 2, 1)


def test_a_moment_is_a_time_in_any_zone_or_the_end_of_a_day(gate):
    gate.pass_days(1)
    first = gate.next_second()
    gate.deployed("shop@1")
    gate.pass_days(1)
    gate.deployed("shop@2")
    gate.pass_days(1)
    for at, expected in (
        (first, {"shop@1"}),
        (first[:10], {"shop@1"}),
        (first.replace("Z", "+01:00"), set()),
        ("0001-01-01", set()),
        ("9999-12-31", {"shop@2"}),
    ):
        assert set(runs(gate, at=at)) == expected, at


def test_the_check_of_the_log_catches_an_edited_row(gate):
    gate.deployed("shop@1")
    gate.observe(TWO, STRAY)
    counts = gate.check_log().records
    assert [counts[kind] for kind in ("deployments", "runs", "cluster reports")] == [4, 3, 1]
    for edit in (
        "UPDATE deployments SET version = '9' WHERE kind = 'deployed'",
        "UPDATE deployments SET document = (SELECT document FROM deployments WHERE kind = 'ended')",
        "DELETE FROM deployments WHERE kind = 'deployed'",
        "UPDATE runs SET until = ''",
        "DELETE FROM runs WHERE image != ''",
        "UPDATE cluster_reports SET cluster = 'eu'",
    ):
        # The refusal rolls the edit back.
        with pytest.raises(RefusedError) as refusal, gate.gate.database.write() as db:
            check_edited(db, edit)
        assert refusal.value.code == "store_damaged", edit
        gate.check_log()


def check_edited(db, edit):
    db.execute(text(edit))
    check_store(db)


def index_of(*references, **fields):
    """An index that lists these images, and the reference of its own digest."""
    listed = [{"digest": each.partition("@")[2]} for each in references]
    index = canonical({"schemaVersion": 2, "manifests": listed, **fields})
    return index, f"registry.example.org/app@sha256:{sha256(index)}"


def test_a_platform_of_a_sealed_index_runs_as_its_release(gate):
    index, reference = index_of(SIDE)
    origin = Origin(resolved=(read_index(index),), indexes=(index,))
    gate.review("shop@3", images=[reference], origin=origin)
    with gate.gate.database.write() as db:
        search_index.rebuild(db)
    assert (gate.observe(SIDE).unsealed, runs(gate)) == ((), {"shop@3": "default"})
    found = gate.read(search.find, gate.caller("owner"), FindQuery(text=SIDE, running=True))
    assert [each.version for each in found.releases] == ["3"]
    gate.policy("[tests]\n", "staging")
    assert [each.cause for each in gate.observe(SIDE, environment="staging").unsealed] == [
        "not_sealed"
    ]
    gate.revoke("shop@3")
    assert [each.cause for each in gate.observe(SIDE).unsealed] == ["revoked"]


@logic
def test_a_recorders_word_makes_no_image_a_platform_of_a_sealed_index(gate):
    (index, reference), (other, _) = index_of(SIDE), index_of(STRAY)
    claimed = ResolvedImage(sha256(index), pod_image(STRAY).digests)
    origin = Origin(resolved=(claimed, read_index(other)), indexes=(index, other))
    gate.review("shop@3", images=[reference], origin=origin)
    assert [each.image for each in gate.observe(STRAY).unsealed] == [STRAY]


def test_an_index_that_holds_a_secret_is_not_recorded():
    index, _ = index_of(SIDE, annotations={"source": "https://ci:hunter2secret@example.org/app"})
    assert not checked_origin(Origin(resolved=(read_index(index),), indexes=(index,))).indexes
