"""The /api operations. Each use case checks the caller's rights itself."""

from collections.abc import Callable

from msgspec.structs import replace

from shipseal.errors import InputError
from shipseal.gate.access import identities
from shipseal.gate.admin import (
    keys,
    log,
    log_entries,
    policies,
    policy_changes,
    recovery,
    waivers,
    webhooks,
)
from shipseal.gate.deployments import deployed, observe
from shipseal.gate.deployments.queries import running
from shipseal.gate.rechecks.recheck import recheck
from shipseal.gate.releases import compare, history, sealing, search
from shipseal.gate.reviews import decisions, lifecycle, queries, submit
from shipseal.limits import LIMITS
from shipseal.messages import api
from shipseal.messages.audit import AuditRequest
from shipseal.messages.deployments import NewDeployment, Observation, RunningQuery
from shipseal.messages.notices import NewWebhook
from shipseal.messages.policies import PolicyBatch
from shipseal.messages.rechecks import RecheckRequest
from shipseal.messages.search import FindQuery
from shipseal.model.identity import Caller
from shipseal.model.names import DEFAULT_ENVIRONMENT
from shipseal.model.review import Review
from shipseal.packages.changes import Changes
from shipseal.server.calls import Call
from shipseal.store.database import DbConnection
from shipseal.store.reviews import StoredReview


def _changes(call: Call) -> Changes | None:
    with call.gate.database.read() as db:
        review = lifecycle.visible(db, call.caller, call["id"])
        baseline = compare.baseline_of(db, review)
    if baseline is None or review.judgement is None:
        return None
    manifests = baseline.manifest_sha256, review.judgement.inputs.manifest_sha256
    return compare.compare(call.gate.database, *manifests).changes


def _view(call: Call, review: StoredReview) -> Review:
    return call.gate.database.query(queries.view, review)


def _review(db: DbConnection, caller: Caller, review_id: str) -> Review:
    return queries.view(db, lifecycle.visible(db, caller, review_id))


def _review_of(db: DbConnection, caller: Caller, *release: str) -> Review:
    return queries.view(db, queries.review_of_release(db, caller, *release))


def _release(call: Call) -> tuple[str, str, str]:
    return call["service"], call["version"], call["environment"] or DEFAULT_ENVIRONMENT


def _rotate(call: Call) -> str:
    asked = call.body(api.KeyChange)
    return keys.rotate(
        call.gate, call.caller, asked.use, asked.successor, old_key_lost=asked.old_key_lost
    )


def _audit(call: Call) -> object:
    # Its templates would slow the start of every embedded command.
    from shipseal.audit.export import export_audit

    return export_audit(call.gate, call.caller, call.query(AuditRequest), LIMITS.audit_bytes)


def _position(call: Call) -> int:
    text = call["start"] or "0"
    if not text.isdecimal() or len(text) > 18:
        raise InputError("start must be a position in the log")
    return int(text)


OPERATIONS: dict[str, Callable[[Call], object]] = {
    "GET /me": lambda c: c.caller.identity,
    "GET /reviews": lambda c: c.read(queries.listing, c.query(api.ReviewQuery, "state")),
    "GET /reviews/{id}": lambda c: c.read(_review, c["id"]),
    "GET /reviews/{id}/changes": _changes,
    "GET /reviews/{id}/seal": lambda c: c.read(queries.seal_of, c["id"]),
    "GET /reviews/{id}/reports/{sha256}": lambda c: c.read(queries.report_of, c["id"], c["sha256"]),
    "POST /reviews/{id}/decision": lambda c: _view(
        c, c.run(decisions.decide, c["id"], c.body(api.Decision))
    ),
    "POST /reviews/{id}/withdraw": lambda c: _view(
        c, c.run(decisions.withdraw, c["id"], c.body(api.Withdrawal))
    ),
    "POST /reviews/{id}/cancel": lambda c: _view(c, c.run(submit.cancel, c["id"])),
    "GET /releases": lambda c: c.read(queries.releases, c["service"]),
    "POST /releases": lambda c: c.run(sealing.adopt, c.body(api.PreviousSeal)),
    "GET /releases/{service}/{version}": lambda c: c.read(compare.stored_release, *_release(c)),
    "GET /releases/{service}/{version}/review": lambda c: c.read(_review_of, *_release(c)),
    "GET /releases/{service}/{version}/manifest": lambda c: c.read(
        compare.manifest_of_release, *_release(c)
    ),
    "POST /releases/{service}/{version}/revoke": lambda c: c.run(
        sealing.revoke, c["service"], c["version"], c.body(api.Revoke)
    ),
    "GET /baseline": lambda c: c.read(compare.next_baseline, *_release(c)),
    "GET /find": lambda c: replace(
        c.read(search.find, c.query(FindQuery)), store_behind=c.gate.is_behind()
    ),
    "POST /rechecks": lambda c: c.run(recheck, c.body(RecheckRequest)),
    "POST /deployments": lambda c: c.run(deployed.deployed, c.body(NewDeployment)),
    "POST /observations": lambda c: c.run(observe.observe, c.body(Observation)),
    "GET /running": lambda c: replace(
        c.read(running, c.query(RunningQuery), c.gate.clock()), store_behind=c.gate.is_behind()
    ),
    "GET /policy": lambda c: c.read(
        policies.show, c["environment"] or DEFAULT_ENVIRONMENT, c["service"], c["sha256"]
    ),
    "POST /policy": lambda c: c.run(policy_changes.set_policy, c.body(api.NewPolicy)),
    "DELETE /policy": lambda c: c.run(policy_changes.unset, c["environment"], c["service"]),
    "GET /policies": lambda c: c.read(policies.listing),
    "POST /policies": lambda c: c.run(policy_changes.apply, c.body(PolicyBatch)),
    "GET /waivers": lambda c: c.run(waivers.listing, c["expiring"]),
    "GET /standing": lambda c: c.read(history.standing, c["environment"] or DEFAULT_ENVIRONMENT),
    "GET /identities": lambda c: c.run(identities.listing, c["tenant"]),
    "POST /identities": lambda c: c.run(identities.add, c.body(api.NewIdentity)),
    "DELETE /identities/{name}": lambda c: c.run(identities.remove, c["name"], c["tenant"]),
    "POST /identities/{name}/remove": lambda c: c.run(
        identities.remove_parts, c["name"], c.body(api.IdentityParts)
    ),
    "POST /grants/revoke": lambda c: c.run(identities.revoke_grant, c.body(api.GrantRevocation)),
    "GET /webhooks": lambda c: c.read(webhooks.webhooks),
    "POST /webhooks": lambda c: c.run(webhooks.add_webhook, c.body(NewWebhook)),
    "DELETE /webhooks/{id}": lambda c: c.run(webhooks.remove_webhook, c["id"]),
    "GET /trust": lambda c: c.run(keys.current_trust, c["known"]),
    "GET /keys/successions": lambda c: c.gate.database.query(keys.successions),
    "POST /keys/rotate": _rotate,
    "POST /keys/check": lambda c: c.run(keys.check_signer),
    "POST /keys/{id}/revoke": lambda c: c.run(
        keys.revoke, c["id"], c.body(api.KeyRevocation).successor if c.data else ""
    ),
    "GET /log": lambda c: c.read(log_entries.whole_log, _position(c)),
    "POST /log/check": lambda c: c.run(log.check_log, c.body(api.LogCheckRequest).since),
    "GET /audit": _audit,
    "POST /recover": lambda c: c.run(recovery.recover, c.body(api.RecoveryRequest)),
}
