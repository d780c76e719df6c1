"""Setting and unsetting policies, and saying what that changes. Every version is kept."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import asdict

from shipseal.errors import InputError, NotFoundError
from shipseal.gate import events
from shipseal.gate.admin import policies
from shipseal.gate.reviews import lifecycle
from shipseal.gate.transaction import Gate, Transaction
from shipseal.messages.api import NewPolicy
from shipseal.messages.policies import PolicyBatch, PolicyChange, PolicyChanges, PolicySet
from shipseal.model.identity import SEE, Caller, Role
from shipseal.model.names import check_name
from shipseal.policy.diff import changed_settings
from shipseal.policy.layers import Layer, flatten, refuse_breaches, refuse_dropped_tables
from shipseal.policy.parse import parse_policy
from shipseal.policy.strictness import weakenings
from shipseal.store import blobs, reviews
from shipseal.store import policies as versions
from shipseal.store.database import DbConnection

#: An environment, and a service or the empty text.
_Scope = tuple[str, str]
#: The new text of each scope, or None to unset it.
_Edits = Mapping[_Scope, Layer | None]


def set_policy(gate: Gate, caller: Caller, new: NewPolicy) -> PolicySet:
    """Set an environment's or a service's policy, and queue the reviews that it affects."""
    scope = _allowed(caller, ("admin",), new.environment, new.service)
    with gate.transaction(caller.tenant, caller.actor) as transaction:
        changes = _plan(transaction.db, caller.tenant, _edits([new]), _guarded([new]))
        _carry_out(transaction, _edits([new]))
        return PolicySet(**asdict(policies.show(transaction.db, caller, *scope)), policies=changes)


def apply(gate: Gate, caller: Caller, batch: PolicyBatch) -> PolicyChanges:
    """Set several policies in one transaction. A text that is already in force is left alone."""
    for new in batch.policies:
        _allowed(caller, SEE if batch.dry_run else ("admin",), new.environment, new.service)
    if not batch.policies:
        raise InputError("no policy was given")
    edits, guarded = _edits(batch.policies), _guarded(batch.policies)
    if batch.dry_run:
        with gate.database.read() as db:
            return PolicyChanges(_plan(db, caller.tenant, edits, guarded), dry_run=True)
    with gate.transaction(caller.tenant, caller.actor) as transaction:
        changes = _plan(transaction.db, caller.tenant, edits, guarded)
        stored = _in_force(transaction.db, caller.tenant, edits)
        _carry_out(transaction, {s: new for s, new in edits.items() if _differ(stored.get(s), new)})
        return PolicyChanges(changes)


def unset(gate: Gate, caller: Caller, environment: str, service: str) -> PolicyChanges:
    """Take a policy out of force. A service is then judged by its environment's."""
    scope = _allowed(caller, ("admin",), environment, service)
    with gate.transaction(caller.tenant, caller.actor) as transaction:
        if scope not in _in_force(transaction.db, caller.tenant, {scope: None}):
            raise NotFoundError(
                f"{' in '.join(filter(None, (service, environment)))} has no policy of its own",
                remedy="`shipseal policy list` shows those that are set.",
                code="no_policy",
            )
        changes = _plan(transaction.db, caller.tenant, {scope: None}, set())
        _carry_out(transaction, {scope: None})
        return PolicyChanges(changes)


def keep_for_one_run(transaction: Transaction, environment: str, service: str, given: bytes) -> str:
    """Store the policy that an embedded review brought, and return the digest that names it.

    The locks of the environment's stored policy bind it too.
    """
    own = Layer("the given policy", given)
    above = _in_force(transaction.db, transaction.tenant, {(environment, ""): None}).get(
        (environment, "")
    )
    effective = flatten(above, own, service)
    if above:
        refuse_breaches(effective.breaches, own, above.name)
    return _keep(transaction, (environment, service), effective.content, events.PolicyGiven)


def _allowed(caller: Caller, roles: tuple[Role, ...], environment: str, service: str) -> _Scope:
    check_name("environment", environment)
    caller.require(roles, check_name("service", service) if service else "", environment)
    return environment, service


def _edits(given: Sequence[NewPolicy]) -> _Edits:
    edits = {(new.environment, new.service): Layer(new.name, new.content) for new in given}
    if len(edits) < len(given):
        raise InputError("two policies were given for one environment and service")
    return edits


def _guarded(given: Sequence[NewPolicy]) -> set[_Scope]:
    return {(new.environment, new.service) for new in given if not new.replace}


def _differ(old: Layer | None, new: Layer | None) -> bool:
    return (old and old.content) != (new and new.content)


def _in_force(db: DbConnection, tenant: str, edits: _Edits) -> dict[_Scope, Layer]:
    """Read the stored policies that these edits touch, or are layered with."""
    environments = {environment for environment, _ in edits}
    return {
        (one.environment, one.service): policies.layer_of(db, one)
        for one in versions.in_force(db, tenant)
        if one.environment in environments
    }


def _plan(
    db: DbConnection, tenant: str, edits: _Edits, guarded: set[_Scope]
) -> tuple[PolicyChange, ...]:
    """Check the edits, and say what they change. Raises InputError if a policy would be invalid."""
    before = _in_force(db, tenant, edits)
    after = {scope: layer for scope, layer in {**before, **edits}.items() if layer}
    reached = {scope for scope in after if (scope[0], "") in edits} | edits.keys()
    changes = []
    for scope in sorted(reached):
        environment, service = scope
        above, own = after.get((environment, "")), after.get(scope) if service else None
        tried = flatten(above, own, service).breaches if above or own else ()
        if above and own and scope in edits:
            refuse_breaches(tried, own, f"the policy of {environment}")
            if scope in guarded:
                refuse_dropped_tables(above._replace(name=f"the policy of {environment}"), own)
        change = _change(scope, _text(before, scope, stored=True), _text(after, scope), tried)
        if scope in edits or change.changes or tried:
            changes.append(change)
    return tuple(changes)


def _text(layers: Mapping[_Scope, Layer], scope: _Scope, *, stored: bool = False) -> bytes | None:
    """Give an environment's policy with all its waivers, or a service's effective one."""
    environment, service = scope
    above, own = layers.get((environment, "")), layers.get(scope) if service else None
    if not (above or own):
        return None
    try:
        if above and not service:
            parse_policy(above.content, above.name)
            return above.content
        return flatten(above, own, service).content
    except InputError:
        # A stored policy that today's rules refuse must not stand in the way of its mending.
        if stored:
            return None
        raise


def _change(
    scope: _Scope, old: bytes | None, new: bytes | None, tried: tuple[str, ...]
) -> PolicyChange:
    weaker: tuple[str, ...] = ()
    if old is None or new is None:
        changes: tuple[str, ...] = ("it is new" if new else "no policy is left",)
    else:
        changes = changed_settings(old, new, scope[1] or None)
        weaker = tuple(weakenings(policies.parsed(old), policies.parsed(new)))
    return PolicyChange(
        environment=scope[0], service=scope[1], changes=changes, weaker=weaker, overruled=tried
    )


def _carry_out(transaction: Transaction, edits: _Edits) -> None:
    """Store the edits, and queue each waiting review whose own effective policy they changed."""
    before = dict(_awaited_policies(transaction, edits))
    for scope, layer in edits.items():
        event = events.PolicySet if layer else events.PolicyUnset
        _keep(transaction, scope, layer.content if layer else None, event)
    for (environment, service), digest in list(_awaited_policies(transaction, edits)):
        if digest != before[environment, service]:
            why = "The policy changed."
            lifecycle.wake(transaction, why, environment=environment, service=service)


def _awaited_policies(transaction: Transaction, edits: _Edits) -> Iterator[tuple[_Scope, str]]:
    """Yield the effective policy's digest wherever a review waits for approval."""
    db, tenant = transaction.db, transaction.tenant
    for environment in sorted({environment for environment, _ in edits}):
        waiting = reviews.in_states(db, tenant, ("needs_approval",), environment=environment)
        for service in sorted({review.request.service for review in waiting}):
            try:
                yield (environment, service), policies.find(db, tenant, environment, service).sha256
            except (NotFoundError, InputError):
                yield (environment, service), ""


def _keep(
    transaction: Transaction, scope: _Scope, content: bytes | None, event: type[events.PolicySet]
) -> str:
    sha256 = "" if content is None else blobs.put(transaction.db, content)
    fields = {"environment": scope[0], "service": scope[1], "sha256": sha256}
    version = versions.Version(**fields, set_by=transaction.actor, time=transaction.time)
    versions.add(transaction.db, transaction.tenant, version, one_run=event is events.PolicyGiven)
    transaction.log(event(**fields))
    return sha256
