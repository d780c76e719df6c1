"""Features that are each sound, used together."""

import base64
import json
import shutil
from functools import partial

import pytest

from shipseal.cli.commands import review as command_review
from shipseal.gate.admin import keys
from shipseal.gate.reviews import decisions
from shipseal.messages.api import Decision
from shipseal.model.identity import Caller
from shipseal.store import identities
from tests.support import deployment
from tests.support.builds import APPROVAL_POLICY, POLICY, junit
from tests.support.codes import failure_of
from tests.system.test_approvals import approve, ask, at_rest

PROMOTION = '[promotion]\nfrom = "staging"\n'
STAGING = ("--env", "staging")


def staged(gate, *flags, policy=PROMOTION):
    """A service whose 1.0 is sealed in staging, its build, and that seal."""
    service, build = gate.service(policy), gate.build()
    gate.set_policy(service, POLICY, "staging")
    return service, build, ask(gate, service, build, "1.0", *STAGING, *flags).json["seal"]


def revoke_sealing_key(gate):
    listed = gate.ok("trust", "export")["keys"]
    gate.ok(
        "key", "revoke", next(k["id"] for k in listed if k["use"] == "seal" and not k["not_after"])
    )


def test_promotion_lets_no_file_ship_under_an_exclusion_that_staging_lacked(served):
    service, build, _ = staged(served)
    (build.dist / "hook.sh").write_text("never in staging")
    result = ask(served, service, build, "1.0", "--exclude", "*.sh")
    assert (result.code, result.json["rules"][0]["items"]) == (1, ["*.sh"])


@pytest.mark.parametrize("again", [(), ("--exclude", "*.map")])
def test_promotion_may_exclude_as_much_as_staging_or_less(served, again):
    service, build, _ = staged(served, "--exclude", "*.map")
    assert ask(served, service, build, "1.0", *again).code == 0


def test_a_seal_whose_key_is_revoked_promotes_nothing(embedded):
    service, build, _ = staged(embedded)
    revoke_sealing_key(embedded)
    assert ask(embedded, service, build).code == 1
    embedded.ok("review", f"{service}@1.0", *STAGING)
    assert ask(embedded, service, build).code == 0


def test_what_the_gate_judged_itself_stays_the_baseline_when_its_key_is_revoked(embedded):
    service = embedded.service("[changes]\n")
    assert ask(embedded, service, embedded.build(components={"left-pad": "2.0"})).code == 0
    revoke_sealing_key(embedded)
    result = ask(embedded, service, embedded.build(components={"left-pad": "1.0"}), "1.1")
    assert (result.code, result.json["baseline"]) == (1, "1.0")


def test_a_seal_that_was_taken_in_is_no_baseline_once_its_key_is_revoked(embedded, tmp_path):
    service, person = embedded.service(), embedded.identity("person", "approve")
    assert ask(embedded, service).code == 0
    copy = tmp_path / "copy"
    shutil.copytree(embedded.home.keys, copy / "home" / embedded.home.keys.name)
    embedded.ok("store", "backup", copy / "home" / embedded.home.database.name)
    with deployment.embedded(copy) as other:
        seal = copy / ask(other, service, None, "1.1").json["seal"]

    embedded.set_policy(service, APPROVAL_POLICY)
    assert ask(embedded, service, None, "1.2", "--previous", seal).json["baseline"] == "1.1"
    review = ask(embedded, service, None, "1.3").json
    revoke_sealing_key(embedded)

    assert (review["baseline"], approve(embedded, review, person).code) == ("1.1", 1)
    review = at_rest(embedded, review)
    assert (review["state"], review["baseline"]) == ("needs_approval", "1.0")
    assert approve(embedded, review, person).json["state"] == "sealed"


@pytest.mark.parametrize("trust_file", [False, True])
def test_a_key_that_is_rotated_during_the_wait_does_not_fail_it(anywhere, monkeypatch, trust_file):
    service, gate = anywhere.service(APPROVAL_POLICY), anywhere.gate
    owner, person = (
        Caller((gate.database.query(partial(identities.by_name, tenant="default", name=name)),))
        for name in ("owner", anywhere.identity("person", "approve"))
    )
    trust = anywhere.trust_file()

    def rotate_and_approve(review, _):
        keys.rotate(gate, owner, "seal")
        trust.write_bytes(gate.database.query(partial(keys.trust_of, tenant="default")).to_json())
        decisions.decide(
            gate, person, review.id, Decision(decision="approve", digest=review.digest)
        )

    monkeypatch.setattr(command_review, "say_waiting", rotate_and_approve)
    result = ask(anywhere, service, None, "1.0", "--wait", *("--trust", trust) * trust_file)
    assert result.code == 0, result.err


def test_an_old_trust_file_does_not_bring_back_a_key_that_the_home_revoked(embedded):
    service, build, seal = staged(embedded)
    old = next(k["id"] for k in embedded.ok("trust", "export")["keys"] if k["use"] == "seal")
    embedded.ok("key", "rotate")
    trust = embedded.trust_file()
    embedded.ok("key", "revoke", old)
    before = embedded.state()
    result = ask(embedded, service, build, "1.0", "--previous", seal, "--trust", trust)
    assert (result.code, "revoked" in result.err, embedded.state()) == (1, True, before)


def test_one_tenants_seal_is_no_promotion_in_another(embedded):
    service, build, seal = staged(embedded)
    other = embedded.identity("person", "admin", "record", "review", flags=("--tenant", "other"))
    flags = ("--policy", embedded.folder / "promotion.toml", "--trust", embedded.trust_file())
    flags[1].write_text(PROMOTION)
    before = embedded.state()
    result = ask(embedded, service, build, "1.0", *flags, "--previous", seal, who=other)
    assert (result.code, "tenant" in result.err, embedded.state()) == (1, True, before)


@pytest.mark.parametrize("given", [False, True])
def test_a_previous_seal_that_the_policy_has_no_use_for_is_an_error(embedded, given):
    service, build, seal = staged(embedded, policy="[changes]\n")
    flags = ("--policy", embedded.folder / "changes.toml") if given else ()
    (embedded.folder / "changes.toml").write_text("[changes]\n")
    result = ask(embedded, service, build, "1.0", *flags, "--previous", seal)
    assert failure_of(result) == (2, "invalid")
    assert all(word in result.json["error"] for word in ("baseline", "promotion"))

    embedded.set_policy(service, PROMOTION)
    assert ask(embedded, service, build, "1.0", "--previous", seal).code == 0


def test_check_takes_no_other_services_seal_as_its_baseline(embedded):
    service, build, seal = staged(embedded)
    flags = (*build.flags[:4], "--policy", f"{service}.toml", "--previous", seal)
    assert embedded.run("check", *flags, "--release", service).code == 0
    result = embedded.run("check", *flags, "--release", "another")
    assert (result.code, service in result.err) == (2, True)


def test_a_report_does_not_turn_a_review_to_another_build(served):
    service = served.service()
    served.ok("record", f"{service}@1.0", *served.build().flags, "--build", "8")
    waiting = served.run("review", f"{service}@1.0", "--build", "9", "--json").json
    report = {"raw": base64.b64encode(junit(2).encode()).decode(), "filename": "more.xml"}
    message = {"messageId": "1", "role": "ROLE_USER", "taskId": waiting["id"], "parts": [report]}
    before = served.state()
    answer = served.a2a("SendMessage", {"message": message})
    assert at_rest(served, waiting)["state"] == "needs_evidence"
    assert ("build 9" in answer.text, served.state()) == (True, before)


@pytest.mark.parametrize(
    ("added", "code"),
    [("GPL-3.0-only", 4), ("MIT AND GPL-3.0-only", 4), ("GPL-3.0-only OR MIT", 0), ("ISC", 0)],
)
def test_a_licence_that_the_baseline_only_offered_is_new(served, added, code):
    service, build = served.service(), served.build()
    licences = ["MIT OR GPL-3.0-only", "ISC AND Zlib", added]
    items = [{"name": f"p{n}", "version": "1", "license": text} for n, text in enumerate(licences)]
    build.inventory.write_text(json.dumps({"items": items[:2]}))
    assert ask(served, service, build).code == 0
    served.set_policy(service, '[approvals]\nwhen = ["new-license"]\n')
    build.inventory.write_text(json.dumps({"items": items}))
    assert ask(served, service, build, "1.1").code == code
